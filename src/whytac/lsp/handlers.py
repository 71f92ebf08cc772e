"""The protocol's handlers: code actions, completion, hover, and the command that proves a goal."""

import asyncio
import gc
import logging
import re
import signal
import uuid
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsprotocol import types

from whytac.base.cancellation import CancelledError
from whytac.lsp.server import Server, get_path
from whytac.lsp.snapshot import Snapshot
from whytac.service.session_pool import SessionPool

if TYPE_CHECKING:
    from whytac.service.editor import EditorSession
    from whytac.service.records import SuggestionEdit, TextEdit

PROVE_COMMAND = "whytac.prove"
_PROVE_TIMEOUT = 10.0
# Each answer leaves a few cycles that hold large arrays, so old generations are collected often.
_GC_THRESHOLDS = (20_000, 2, 2)
# What may lie between the cursor and the text that a completion replaces.
_COMPLETION_PADDING = re.compile(r"[ \t]*|\.+")

server = Server()


def _create_workspace_edit(
    uri: str, snapshot: Snapshot, edits: Iterable[TextEdit]
) -> types.WorkspaceEdit:
    """Return `edits`, whose offsets are into `snapshot`, as an edit of the document `uri`."""
    changes = [
        types.TextEdit(range=snapshot.get_range(edit.start, edit.end), new_text=edit.text)
        for edit in edits
    ]
    return types.WorkspaceEdit(changes={uri: changes})


def _create_markdown(text: str) -> types.MarkupContent:
    """Return `text` marked as Markdown."""
    return types.MarkupContent(kind=types.MarkupKind.Markdown, value=text)


async def _query_unless_stale[T](
    uri: str, snapshot: Snapshot, function: Callable[[EditorSession], T]
) -> T | None:
    """Return the result of `Server.query_session`, or None if the document changes first."""
    with suppress(CancelledError):
        return await server.query_session(uri, snapshot, function)
    return None


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
async def handle_open(params: types.DidOpenTextDocumentParams) -> None:
    """Start the document's session before the first request needs it."""
    uri = params.text_document.uri
    # The document may already be closed again when this task starts.
    if uri in server.workspace.text_documents:
        snapshot = server.get_snapshot(uri)
        await _query_unless_stale(uri, snapshot, lambda session: session.warm_up(snapshot.source))


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def handle_change(params: types.DidChangeTextDocumentParams) -> None:
    """Cancel the work on the document's previous text."""
    uri = params.text_document.uri
    server.sessions.update_text(get_path(uri), server.get_snapshot(uri).source)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def handle_close(params: types.DidCloseTextDocumentParams) -> None:
    """Release the document's session."""
    server.close_document(params.text_document.uri)


@server.feature(types.SHUTDOWN)
def handle_shutdown(_params: None) -> None:
    """Cancel all work, and stop every Coq."""
    server.sessions.close_all()


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
async def list_code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    """Return an action for each suggestion at the cursor, and one that searches for a proof."""
    uri, position, kind = (
        params.text_document.uri,
        params.range.start,
        types.CodeActionKind.QuickFix,
    )
    if params.context.only and kind not in params.context.only:
        return []
    snapshot = server.get_snapshot(uri)
    offset = snapshot.get_offset(position)
    suggestions = await _query_unless_stale(
        uri, snapshot, lambda session: session.suggest_edits(snapshot.source, offset)
    )
    if suggestions is None:
        return []
    from whytac.rendering import markdown

    actions = [
        types.CodeAction(
            title=markdown.format_title(suggestion),
            kind=kind,
            edit=_create_workspace_edit(uri, snapshot, [edit]),
        )
        for suggestion, edit, _ in suggestions
    ]
    command = types.Command(
        title="Finish this goal",
        command=PROVE_COMMAND,
        arguments=[uri, position.line, position.character],
    )
    return [*actions, types.CodeAction(title=command.title, kind=kind, command=command)]


def _create_completion_item(
    snapshot: Snapshot, offset: int, rank: int, suggested: SuggestionEdit
) -> types.CompletionItem | None:
    """Return the item of `suggested`, or None if its edit is not at the cursor's `offset`."""
    from whytac.rendering import markdown, phrases

    suggestion, edit, replaces_admit = suggested
    # The protocol requires a range on one line that contains the cursor.
    leading, trailing = snapshot.text[offset : edit.start], snapshot.text[edit.end : offset]
    if not _COMPLETION_PADDING.fullmatch(leading + trailing):
        return None
    start, end = min(edit.start, offset), max(edit.end, offset)
    label = f"{suggestion.tactic}."
    return types.CompletionItem(
        label=label,
        kind=types.CompletionItemKind.Function,
        detail=phrases.describe_effect(suggestion),
        documentation=_create_markdown(markdown.format_suggestion(suggestion)),
        sort_text=f"{rank:02}",
        # Clients hide an item unless this matches the text between `start` and the cursor.
        filter_text=snapshot.text[edit.start : end] if replaces_admit else label,
        text_edit=types.TextEdit(
            range=snapshot.get_range(start, end), new_text=leading + edit.text + trailing
        ),
    )


@server.feature(types.TEXT_DOCUMENT_COMPLETION)
async def list_completions(params: types.CompletionParams) -> list[types.CompletionItem]:
    """Return the suggestions at the cursor. Each replaces an `admit`, or what was typed so far."""
    uri = params.text_document.uri
    snapshot = server.get_snapshot(uri)
    offset = snapshot.get_offset(params.position)
    suggestions = await _query_unless_stale(
        uri,
        snapshot,
        lambda session: session.suggest_edits(snapshot.source, offset, is_completion=True),
    )
    items = (
        _create_completion_item(snapshot, offset, rank, suggested)
        for rank, suggested in enumerate(suggestions or ())
    )
    return [item for item in items if item]


@server.feature(types.TEXT_DOCUMENT_HOVER)
async def explain_hovered_step(params: types.HoverParams) -> types.Hover | None:
    """Return the explanation of the tactic under the cursor, if there is one."""
    uri = params.text_document.uri
    snapshot = server.get_snapshot(uri)
    offset = snapshot.get_offset(params.position)
    step = await _query_unless_stale(
        uri, snapshot, lambda session: session.explain_step(snapshot.source, offset)
    )
    if step is None:
        return None
    from whytac.rendering import markdown

    return types.Hover(
        contents=_create_markdown(markdown.format_explanation(step.explanation)),
        range=snapshot.get_range(step.start, step.end),
    )


@asynccontextmanager
async def _show_cancellable_progress(title: str, task: asyncio.Task[Any]) -> AsyncIterator[None]:
    """Show `title` during the block, if the client can, with a button that cancels `task`."""
    window = server.client_capabilities.window
    if not (window and window.work_done_progress):
        yield
        return
    token, progress = str(uuid.uuid4()), server.work_done_progress
    await progress.create_async(token)
    progress.tokens[token].add_done_callback(lambda _future: task.cancel())
    progress.begin(token, types.WorkDoneProgressBegin(title=title, cancellable=True))
    try:
        yield
    finally:
        progress.end(token, types.WorkDoneProgressEnd())


@server.command(PROVE_COMMAND)
async def prove_goal(uri: str, line: int, character: int) -> None:
    """Search for a proof of the goal at that position, and apply it or say why not."""
    snapshot = server.get_snapshot(uri)
    offset = snapshot.get_offset(types.Position(line=line, character=character))
    search = asyncio.create_task(
        server.query_session(
            uri,
            snapshot,
            lambda session: session.prove_goal(snapshot.source, offset, timeout=_PROVE_TIMEOUT),
        )
    )
    try:
        async with _show_cancellable_progress("Searching for a proof", search):
            await asyncio.wait([search])
    finally:
        search.cancel()
    try:
        proof = None if search.cancelled() else search.result()
    except CancelledError:
        server.show_message("the search was stopped, because the document changed.")
        return
    if proof is None:
        return
    from whytac.rendering import proofs

    result, edits = proof
    if edits and server.get_snapshot(uri).text != snapshot.text:
        server.show_message(f"the text changed, so this proof was not applied: {result.script}")
        return
    if edits:
        edit = _create_workspace_edit(uri, snapshot, edits)
        await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit=edit))
    if message := proofs.format_editor_message(result):
        server.show_message(message, types.MessageType.Warning)


class _MessageHandler(logging.Handler):
    """Shows whytac's log to the user, such as that the kernels are being compiled."""

    def emit(self, record: logging.LogRecord) -> None:
        """Show the message of `record`."""
        server.show_message(record.getMessage())


def run_server(model: Path | None) -> None:
    """Serve one client on standard input and output. `model` overrides each project's own."""
    gc.set_threshold(*_GC_THRESHOLDS)
    # After an exception, pygls would wait for its thread that is blocked on standard input.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_DFL)
    server.sessions = SessionPool(model)
    logging.getLogger("whytac").handlers = [_MessageHandler()]
    try:
        server.start_io()
    finally:
        server.sessions.close_all()
