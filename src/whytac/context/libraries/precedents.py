"""Choosing the installed libraries whose proofs a file learns from, and loading their indexes."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from whytac.base.errors import WhytacError
from whytac.context.libraries.package import Package
from whytac.context.libraries.recording_job import start_job
from whytac.coq.project.installation import find_installation, list_installed_libraries
from whytac.coq.recording.document import Document
from whytac.coq.syntax.requirements import parse_requirements
from whytac.corpus.tables import CorpusFile
from whytac.ranking.compiled_model import CompiledModel

_DISABLING_VARIABLE = "WHYTAC_NO_LIBRARY_PRECEDENTS"
# The most libraries of one package that are recorded on behalf of one file.
_MAX_LIBRARIES = 48
_logger = logging.getLogger(__name__)


def select_libraries(document: Document, loaded: Sequence[str]) -> dict[Package, list[str]]:
    """Return the installed, non-standard libraries among `loaded` to record, by their package.

    `loaded` is in load order. Those that `document` requires directly come first, then the latest.
    """
    candidates = [name for name in reversed(loaded) if not CorpusFile(library=name).is_standard]
    if not candidates:
        return {}
    source = "\n".join(checkpoint.sentence.text for checkpoint in document.history[1:])
    suffixes = tuple(f".{required.name}" for required in parse_requirements(source).libraries)
    installed, selected = list_installed_libraries(find_installation()), defaultdict(list)
    for library in sorted(candidates, key=lambda name: not f".{name}".endswith(suffixes)):
        # A project's own library may have the name of an installed one.
        path = installed.get(library)
        if "." in library and path and path == document.launch.compiled.get(library):
            selected[Package(Path(path).parents[library.count(".") - 1])].append(library)
    return {package: libraries[:_MAX_LIBRARIES] for package, libraries in selected.items()}


class LibraryPrecedents:
    """The indexes of the installed packages that one open file loads."""

    def __init__(self) -> None:
        self._loaded: Sequence[str] = ()
        self._selected: dict[Package, list[str]] = {}
        # By index key, so that an unchanged index remains the same object.
        self._models: dict[str, CompiledModel] = {}
        self._has_started_job = False

    def load_models(self, document: Document, loaded: Sequence[str]) -> list[CompiledModel]:
        """Return a model for each package of the libraries `loaded`, with what is indexed so far.

        If more remains to be recorded, start the background job. This never waits for it.
        """
        if os.environ.get(_DISABLING_VARIABLE):
            return []
        if loaded != self._loaded:
            self._loaded, self._selected = loaded, select_libraries(document, loaded)
            self._has_started_job = False
        try:
            manifests = {package: package.load_manifest() for package in self._selected}
            self._models = {
                key: self._models.get(key) or package.load_index(key)
                for package, manifest in manifests.items()
                if (key := manifest.index_key)
            }
            # Once only, so that a job that crashes is not started again by each request.
            if not self._has_started_job and any(
                package.list_pending(manifest, self._selected[package])
                for package, manifest in manifests.items()
            ):
                self._has_started_job = start_job(self._selected)
        except (WhytacError, OSError) as error:
            _logger.warning("The proofs of installed libraries are not available: %s", error)
        return list(self._models.values())
