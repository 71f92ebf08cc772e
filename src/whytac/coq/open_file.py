"""A user's file in a running Coq, which is restarted when the file's dependencies change."""

import itertools
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from whytac.base.cancellation import POLL_INTERVAL, CancellationCheck, CancelledError, never_cancel
from whytac.base.errors import SourceError, WhytacError
from whytac.base.files import compute_digest, get_file_stamp, read_source
from whytac.base.workers import Workers
from whytac.coq.project import installation, trial_build
from whytac.coq.project.compiler import CompileError
from whytac.coq.project.imported_notations import find_imported_notations
from whytac.coq.project.layout import Binding, find_project
from whytac.coq.project.workspace import Workspace
from whytac.coq.recording.cache import RecordingCache
from whytac.coq.recording.document import Document
from whytac.coq.recording.lemmas import RECORDING_VERSION
from whytac.coq.recording.splitter import SentenceSplitter
from whytac.coq.syntax.requirements import REQUIREMENT_WORDS
from whytac.coq.syntax.sentences import Sentence, find_commands

_SENTENCES_PER_REPORT = 200
_HEADER_KEYWORDS = {"Require", "From", "Import", "Export", "Open", "Set"}


@dataclass(frozen=True, kw_only=True)
class _DependencySnapshot:
    """The dependencies that were found for the commands `requirements`."""

    requirements: str
    workspace: Workspace
    required_files: list[Path]
    # The stamp of each path on which the analysis depended, or None where there was no file.
    stamps: dict[Path, object]
    has_missing: bool

    def is_current(self, requirements: str) -> bool:
        """Return whether an analysis of `requirements` would give the same result now."""
        return (
            requirements == self.requirements
            and not self.has_missing
            and all(_get_optional_stamp(path) == stamp for path, stamp in self.stamps.items())
        )


def _get_optional_stamp(path: Path) -> object:
    """Return the stamp of `path`, or None if it does not exist."""
    return get_file_stamp(path) if path.exists() else None


class OpenFile:
    """The file at `path`, with a `Document` that runs it and a build of its dependencies.

    Assign `check_cancelled` to make builds and running sentences cancellable.
    """

    def __init__(
        self, path: Path, bindings: Sequence[Binding] = (), workers: Workers | None = None
    ) -> None:
        self.path, self.bindings, self.workers = path, bindings, workers or Workers()
        self.check_cancelled: CancellationCheck = never_cancel
        self._document: Document | None = None
        self._splitter: SentenceSplitter | None = None
        # Identifies the launch configuration and the libraries of the running document.
        self._document_key: object = None
        self._snapshot: _DependencySnapshot | None = None
        self._build_failures: dict[Path, str] = {}
        # The last text that was loaded, its `Require` and `Load` commands, and its sentences.
        self._source: str | None = None
        self._requirements = ""
        self._sentences: list[Sentence] | None = None
        self._preload_thread: threading.Thread | None = None
        self._is_closing = self._is_preloading = self._is_preload_stale = False

    @property
    def document(self) -> Document:
        """The running Coq. `load` may replace it."""
        assert self._document, "call `load` first"
        return self._document

    @property
    def workspace(self) -> Workspace:
        """The project as it was when `load` last analyzed it."""
        assert self._snapshot, "call `load` first"
        return self._snapshot.workspace

    def _poll_cancellation(self) -> None:
        """Raise to end the current work. A preload outlives the request that waits for it."""
        if not self._is_preloading:
            self.check_cancelled()
        elif self._is_closing or self._is_preload_stale:
            raise CancelledError

    def preload_imports(self, source: str | None = None) -> None:
        """Run the header of `source`, or of the saved file, in a background thread.

        Errors are ignored, because `load` meets them again.
        """

        def run_header() -> None:
            """Load the source, and run its leading imports."""
            try:
                with suppress(WhytacError, CancelledError):
                    sentences = self._load_source(
                        read_source(self.path) if source is None else source
                    )
                    header = itertools.takewhile(lambda s: s.keyword in _HEADER_KEYWORDS, sentences)
                    count = max(len(list(header)), len(self.document.history) - 1)
                    self.document.advance_to(sentences, count=count)
            finally:
                self._is_preloading = False
            # `close` does not wait for this thread.
            if self._is_closing and self._document:
                self._document.close()

        self._is_preloading = True
        self._preload_thread = threading.Thread(target=run_header, daemon=True)
        self._preload_thread.start()

    def close(self) -> None:
        """Stop Coq, or make a running preload do so."""
        self._is_closing = True
        if self._preload_thread and self._preload_thread.is_alive():
            return
        if self._document:
            self._document.close()
        self._document = self._document_key = self._snapshot = None

    def load(self, source: str) -> list[Sentence]:
        """Build what `source` requires, and return its sentences as Coq splits them.

        This may replace the document, or move it to any point. Do not modify the result.
        """
        while self._preload_thread and self._preload_thread.is_alive():
            self._is_preload_stale = self._source not in (None, source)
            self.check_cancelled()
            self._preload_thread.join(POLL_INTERVAL)
        return self._load_source(source)

    def _load_source(self, source: str) -> list[Sentence]:
        """Return the sentences of `source` as `load` does, without waiting for a preload."""
        if source != self._source:
            commands = find_commands(source, REQUIREMENT_WORDS)
            self._requirements = "\n".join(command.text for command in commands)
            self._source, self._sentences = source, None
        if not (self._snapshot and self._snapshot.is_current(self._requirements)):
            self._update_dependencies(self._requirements)
        if self._sentences is None:
            assert self._splitter
            self._sentences = self._splitter.split_source(source)
        return self._sentences

    def _create_workspace(self) -> Workspace:
        """Return a new snapshot of the file's project."""
        coq = installation.find_installation()
        return Workspace(coq, find_project(self.path.resolve().parent, coq, self.bindings))

    def _update_dependencies(self, requirements: str) -> None:
        """Analyze the commands `requirements`. If the result changed, build it and restart Coq."""
        if self._snapshot and self._snapshot.has_missing:
            installation.list_installed_libraries.cache_clear()
        workspace, file = self._create_workspace(), self.path.resolve()
        graph, project = workspace.dependencies, workspace.project
        direct = graph.analyze_source(file, requirements)
        required_files = graph.get_transitive_closure(direct.project_files)
        analyses = [direct, *map(graph.analyze_file, required_files)]
        # A directory's stamp changes when a file is created in it.
        paths = [file.parent, project.root, *project.configuration_files, *required_files]
        for analysis in analyses:
            paths += [loaded.path for loaded in analysis.loaded_files.values()]
            paths += [Path(graph.external_libraries[name]) for name in analysis.external_libraries]
        snapshot = _DependencySnapshot(
            requirements=requirements,
            workspace=workspace,
            required_files=required_files,
            stamps={path: _get_optional_stamp(path) for path in paths},
            has_missing=any(analysis.has_missing for analysis in analyses),
        )
        launch = workspace.create_launch_config(file, str(self.path), direct.loaded_files)
        keys = [graph.compute_key(required) for required in required_files]
        # Of all the libraries in `launch.compiled`, only those that are required matter.
        document_key = compute_digest(
            launch._replace(compiled={}),
            keys,
            [snapshot.stamps[Path(launch.compiled[name])] for name in direct.external_libraries],
        )
        if document_key != self._document_key:
            failures = workspace.build(required_files, self.workers, self._poll_cancellation)
            notations = find_imported_notations(graph, direct)
            cache_name = compute_digest(RECORDING_VERSION, document_key, direct.digest)
            previous = self._document
            self._document = Document(
                launch,
                cache=RecordingCache(cache_name),
                report_progress=self._report_progress,
                check_cancelled=self._poll_cancellation,
            )
            self._splitter, self._sentences = SentenceSplitter(self._document, notations), None
            self._document_key, self._build_failures = document_key, failures
            if previous:
                previous.close()
        self._snapshot = snapshot

    def _report_progress(self, sentence_count: int) -> None:
        """Report now and then that the document has run `sentence_count` sentences."""
        if self._sentences and sentence_count % _SENTENCES_PER_REPORT == 0:
            self.workers.progress("Running the file", sentence_count, len(self._sentences))

    def resolve_error(self, error: SourceError) -> SourceError:
        """Return `error`, with the build error as its cause if a required file is broken."""
        graph, file = self.workspace.dependencies, self.path.resolve()
        for checkpoint in self.document.failures if self._build_failures else ():
            if (checkpoint.sentence.line, checkpoint.error) == (error.line, error.cause):
                for required in graph.analyze_source(file, checkpoint.sentence.text).project_files:
                    if required in self._build_failures:
                        return SourceError(error.file, error.line, self._build_failures[required])
        return error

    def get_required_sources(self) -> dict[str, Path]:
        """Return the source of each project library that the loaded text transitively requires."""
        assert self._snapshot, "call `load` first"
        project = self.workspace.project
        return {project.get_library_name(file): file for file in self._snapshot.required_files}

    def list_dependents(self) -> list[Path]:
        """Return the project files that now require this one, transitively, in build order."""
        return self._create_workspace().dependencies.list_dependents(self.path.resolve())

    def compile_with_dependents(self, source: str) -> dict[Path, CompileError | None]:
        """Compile `source` as this file and then its dependents, and return the error of each.

        The project's own flags apply, and the results are discarded.
        """
        return trial_build.compile_with_dependents(
            self._create_workspace(),
            self.path.resolve(),
            source,
            self.workers,
            self._poll_cancellation,
        )
