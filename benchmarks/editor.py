"""Measures the language server through a real client."""

import asyncio
import random
import statistics
import sys
import time

import psutil
from lsprotocol import types
from measurement import BYTES_PER_MEGABYTE, Measurement
from pygls.lsp.client import LanguageClient

from whytac.coq.syntax import commands, sentences

POSITION_COUNT = 50
# One edit in this many inserts `TACTIC_EDIT`, and the others a space.
EDITS_PER_TACTIC, TACTIC_EDIT = 10, "idtac. "


class EditorClient:
    """A client of a new server, with `text` open as the file at `path`."""

    def __init__(self, path, text):
        self.client, self.uri, self.text = LanguageClient("benchmark", "1"), path.as_uri(), text
        self.client.feature(types.WINDOW_SHOW_MESSAGE)(lambda _message: None)

    async def __aenter__(self):
        await self.client.start_io(sys.executable, "-m", "whytac", "lsp")
        await self.client.initialize_async(
            types.InitializeParams(capabilities=types.ClientCapabilities())
        )
        item = types.TextDocumentItem(uri=self.uri, language_id="coq", version=1, text=self.text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(text_document=item))
        return self

    async def __aexit__(self, *_exception):
        await self.client.shutdown_async(None)
        self.client.exit(None)
        await self.client.stop()

    def insert_text(self, position, text):
        """Notify the server that `text` was inserted at `position`."""
        change = types.TextDocumentContentChangePartial(
            range=types.Range(start=position, end=position), text=text
        )
        document = types.VersionedTextDocumentIdentifier(version=2, uri=self.uri)
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(text_document=document, content_changes=[change])
        )

    async def request_actions(self, position):
        """Return the latency of a code action request at `position`, and the actions."""
        start_time = time.perf_counter()
        actions = await self.client.text_document_code_action_async(
            types.CodeActionParams(
                text_document=types.TextDocumentIdentifier(uri=self.uri),
                range=types.Range(start=position, end=position),
                context=types.CodeActionContext(diagnostics=[]),
            )
        )
        return time.perf_counter() - start_time, actions


def get_server_megabytes():
    """Return the resident memory of the language server that this process started."""
    (server,) = (child for child in psutil.Process().children() if "lsp" in child.cmdline())
    return server.memory_info().rss / BYTES_PER_MEGABYTE


async def measure_first_response(name, directory):
    """Return, as `name`, the time from the server's start to its first suggestion."""
    text = "Require Import ZArith.\nOpen Scope Z_scope.\nGoal forall a b, a + b - b = a.\nProof. "
    start_time = time.perf_counter()
    async with EditorClient(directory / "First.v", text) as editor:
        _, actions = await editor.request_actions(types.Position(line=3, character=len("Proof. ")))
        assert len(actions) > 1, "expected a suggestion besides the action that proves the goal"
        return Measurement(
            name=name, seconds=time.perf_counter() - start_time, megabytes=get_server_megabytes()
        )


async def measure_long_file(long_file, directory, edit_count):
    """Return the latencies in a copy of `long_file`, and the memory during `edit_count` edits.

    The copy has another name, so that the whole model is visible.
    """
    text = long_file.read_text()
    tactics = [
        sentence
        for sentence in sentences.split_sentences(text)
        if sentence.keyword not in commands.COMMAND_KEYWORDS and sentence.text[0].islower()
    ]
    sample = sorted(random.Random(0).sample(tactics, POSITION_COUNT), key=lambda s: s.start)
    first_latencies, repeat_latencies, megabytes = [], [], []
    async with EditorClient(directory / "Long.v", text) as editor:
        for sentence in sample:
            position = types.Position(line=sentence.line - 1, character=sentence.column - 1)
            first_latencies.append((await editor.request_actions(position))[0])
            repeat_latencies.append((await editor.request_actions(position))[0])
        cursor = types.Position(line=position.line, character=position.character + len(TACTIC_EDIT))
        for index in range(edit_count):
            editor.insert_text(position, " " if index % EDITS_PER_TACTIC else TACTIC_EDIT)
            await editor.request_actions(cursor)
            megabytes.append(get_server_megabytes())
    latencies = {
        "moving on 60 lines, median": statistics.median(first_latencies),
        "Coq at the position, median": statistics.median(repeat_latencies),
        "Coq at the position, 95th percentile": statistics.quantiles(repeat_latencies, n=20)[-1],
    }
    return [
        Measurement(name=f"lsp: {name}", seconds=value) for name, value in latencies.items()
    ] + [
        Measurement(name=f"lsp: after {count} edits and requests", megabytes=megabytes[count - 1])
        for count in (edit_count // 10, edit_count)
    ]


def measure_editor(inputs, edit_count=1000):
    """Yield the server's measurements on the benchmark `inputs`."""
    for name in ("lsp: first response with ZArith, cold", "lsp: first response with ZArith"):
        yield asyncio.run(measure_first_response(name, inputs.directory))
    yield from asyncio.run(measure_long_file(inputs.long_file, inputs.directory, edit_count))
