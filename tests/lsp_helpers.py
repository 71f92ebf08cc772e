"""A real client of the language server, and a document that it has open."""

import asyncio
import re
import uuid

import pytest_lsp
from helpers import WHYTAC, find_toplevel_pids
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

CURSOR = "‸"


@pytest_lsp.fixture(config=ClientServerConfig(server_command=[*WHYTAC, "lsp"]))
async def client(lsp_client: LanguageClient):
    """Yield an initialized client that collects the server's edits in `applied_edits`."""
    lsp_client.applied_edits = []

    @lsp_client.feature(types.WORKSPACE_APPLY_EDIT)
    def apply_edit(params):
        lsp_client.applied_edits.append(params.edit)
        return types.ApplyWorkspaceEditResult(applied=True)

    capabilities = client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities=capabilities))
    yield
    if not lsp_client.stopped:
        await lsp_client.shutdown_session()


def split_lines(text):
    """Return the lines of `text` as the protocol defines them, with their terminators."""
    return re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)


def get_position(text, offset):
    """Return the protocol position of the character `offset` in `text`."""
    lines = split_lines(text[:offset])
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


def get_offset(text, position):
    """Return the character offset of the protocol `position` in `text`."""
    return next(i for i in range(len(text) + 1) if get_position(text, i) == position)


def list_messages(client):
    """Return the text of each message that the server has shown through `client`."""
    return [message.message for message in client.messages]


async def wait_until(predicate, timeout=120):
    """Poll `predicate` until it holds, for at most `timeout` seconds."""
    async with asyncio.timeout(timeout):
        while not predicate():
            await asyncio.sleep(0.05)


class Document:
    """An open document. `CURSOR` in `marked_text` marks the position of its requests."""

    def __init__(self, client, directory, marked_text, name=None):
        self.client, self.name = client, name or f"Unsaved{uuid.uuid4().hex}"
        self.path = directory / f"{self.name}.v"
        self.identifier = types.TextDocumentIdentifier(self.path.as_uri())
        self.move_cursor(marked_text)
        item = types.TextDocumentItem(self.identifier.uri, "coq", 1, self.text)
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def move_cursor(self, marked_text):
        self.text = marked_text.replace(CURSOR, "")
        self.cursor = get_position(marked_text, marked_text.index(CURSOR))

    def send_change(self, change):
        identifier = types.VersionedTextDocumentIdentifier(2, self.identifier.uri)
        params = types.DidChangeTextDocumentParams(identifier, [change])
        self.client.text_document_did_change(params)

    def set_text(self, marked_text):
        self.move_cursor(marked_text)
        self.send_change(types.TextDocumentContentChangeWholeDocument(self.text))

    def apply_edits(self, edits):
        """Return the text after `edits`, a workspace edit or a list of text edits."""
        text = self.text
        for edit in reversed(
            edits if isinstance(edits, list) else edits.changes[self.identifier.uri]
        ):
            start, end = (get_offset(self.text, p) for p in (edit.range.start, edit.range.end))
            text = text[:start] + edit.new_text + text[end:]
        return text

    def request_actions(self, message_id=None):
        cursor_range = types.Range(self.cursor, self.cursor)
        params = types.CodeActionParams(self.identifier, cursor_range, types.CodeActionContext([]))
        return self.send_request(types.TEXT_DOCUMENT_CODE_ACTION, params, message_id)

    async def list_edited_texts(self):
        # The last action is the command that finishes the goal.
        return [self.apply_edits(action.edit) for action in (await self.request_actions())[:-1]]

    def request_completions(self):
        params = types.CompletionParams(self.identifier, self.cursor)
        return self.send_request(types.TEXT_DOCUMENT_COMPLETION, params)

    def request_hover(self, message_id=None):
        params = types.HoverParams(self.identifier, self.cursor)
        return self.send_request(types.TEXT_DOCUMENT_HOVER, params, message_id)

    def request_proof(self, message_id=None):
        arguments = [self.identifier.uri, self.cursor.line, self.cursor.character]
        params = types.ExecuteCommandParams(command="whytac.prove", arguments=arguments)
        return self.send_request(types.WORKSPACE_EXECUTE_COMMAND, params, message_id)

    def send_request(self, method, params, message_id=None):
        return asyncio.ensure_future(
            self.client.protocol.send_request_async(method, params, message_id)
        )

    def find_coq_pids(self):
        return find_toplevel_pids(self.name)
