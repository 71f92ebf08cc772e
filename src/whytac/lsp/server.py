"""The server's state: the texts of the open documents, their sessions, and the errors shown."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.uris import to_fs_path

from whytac.base.errors import SourceError, WhytacError
from whytac.base.files import compute_digest, get_cache_directory
from whytac.lsp.snapshot import Snapshot
from whytac.service.session_pool import SessionPool

if TYPE_CHECKING:
    from whytac.service.editor import EditorSession


def get_path(uri: str) -> Path:
    """Return the path of the document `uri`. One that was never saved is in an empty directory."""
    if uri.startswith("file:") and (path := to_fs_path(uri)):
        return Path(path)
    return get_cache_directory("untitled") / f"Untitled{compute_digest(uri)}.v"


class _Protocol(LanguageServerProtocol):
    """Replaces two of pygls's built-in handlers."""

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(
        self, params: types.DidChangeTextDocumentParams
    ) -> Generator[Any, Any]:
        """Apply the changes here, because pygls would split lines with `str.splitlines`."""
        document = self.workspace.get_text_document(params.text_document.uri)
        text = document.source
        for change in params.content_changes:
            text = Snapshot(text, document.position_codec).apply_change(change)
        params.content_changes = [types.TextDocumentContentChangeWholeDocument(text=text)]
        yield from super().lsp_text_document__did_change(params)

    @lsp_method(types.WORKSPACE_EXECUTE_COMMAND)
    async def lsp_workspace__execute_command(self, params: types.ExecuteCommandParams) -> Any:  # type: ignore[override]
        """Run the command in the request's own task, so that `$/cancelRequest` reaches it."""
        handler, arguments, keywords = next(super().lsp_workspace__execute_command(params))
        return await handler(*arguments, **keywords)


class Server(LanguageServer):
    """A language server with a session for each recently used document."""

    def __init__(self) -> None:
        super().__init__("whytac", metadata.version("whytac"), protocol_cls=_Protocol)
        self.sessions = SessionPool()
        # By URI: the cause of each error that was shown, with its line (0 if it has none).
        self._shown_errors = defaultdict[str, dict[str, int]](dict)

    def get_snapshot(self, uri: str) -> Snapshot:
        """Return the current text of the document `uri`."""
        document = self.workspace.get_text_document(uri)
        return Snapshot(document.source, document.position_codec)

    def show_message(self, text: str, level: types.MessageType = types.MessageType.Info) -> None:
        """Show `text` to the user."""
        self.window_show_message(types.ShowMessageParams(type=level, message=f"whytac: {text}"))

    def close_document(self, uri: str) -> None:
        """Cancel the work on `uri`, and release its session."""
        self.sessions.close(get_path(uri))
        self._shown_errors.pop(uri, None)

    async def query_session[T](
        self, uri: str, snapshot: Snapshot, function: Callable[[EditorSession], T]
    ) -> T | None:
        """Return the result of `function` on the session of `uri`, or None if it fails.

        Its error, and those of the sentences that Coq ran, are shown to the user. This raises
        `CancelledError` if the document changes from `snapshot` first.
        """

        def run_query(session: EditorSession) -> tuple[T | None, Sequence[WhytacError], int]:
            """Return the result, the errors, and the last line that Coq ran."""
            result = function(session)
            return result, session.list_errors(), session.get_last_line()

        try:
            result, errors, last_line = await self.sessions.run_job(
                get_path(uri), snapshot.source, run_query
            )
        except WhytacError as error:
            result, errors, last_line = None, [error], 0
        self._show_new_errors(uri, errors, last_line)
        return result

    def _show_new_errors(self, uri: str, errors: Sequence[WhytacError], last_line: int) -> None:
        """Show those of `errors` that are new, and forget the fixed ones before `last_line`.

        Editors send a request at every move of the cursor, so an error must not be repeated.
        """
        shown = self._shown_errors[uri]
        current = {cause: line for cause, line in shown.items() if line >= last_line}
        for error in errors:
            cause, line = str(error), 0
            if isinstance(error, SourceError):
                cause, line = error.cause, error.line
            if cause not in shown:
                self.show_message(str(error), types.MessageType.Warning)
            current[cause] = line
        self._shown_errors[uri] = current
