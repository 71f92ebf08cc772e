"""Starting a session so that Coq's start overlaps with the import of the ranker."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from whytac.base.workers import Workers
from whytac.coq.open_file import OpenFile
from whytac.coq.project.layout import Binding

if TYPE_CHECKING:
    from whytac.service.session import Session


def start_session(
    path: Path,
    *,
    model: Path | None = None,
    bindings: Sequence[Binding] = (),
    workers: Workers | None = None,
    text: str | None = None,
) -> Session:
    """Return a session whose Coq is already loading what `text`, or the saved file, requires."""
    file = OpenFile(path, bindings, workers)
    file.preload_imports(text)
    try:
        from whytac.service.session import Session

        return Session(file, model)
    except BaseException:
        file.close()
        raise
