"""The language server's requests, messages and cancellation, through a real client."""

import asyncio
import os
import signal

import lsp_helpers
import psutil
import pytest
from lsp_helpers import Document, get_position, list_messages, wait_until
from lsprotocol import types

client = lsp_helpers.client

SOURCE = """Lemma broken : 0 = 1. Proof. reflexivity. Qed.
Lemma relay (P Q : Prop) (given : P) (onward : P -> Q) : P /\\ Q.
Proof. split.
  - (* \U0001f642 *) a‸dmit.
  - apply onward; assumption.
Admitted.
"""
LOOP = "do 1000000 (do 1000000 idtac)"
LOOPING_SOURCE = f"Goal True. Proof. Admitted.\nGoal 0 = 0. Proof. {LOOP}. ‸Admitted."
BEFORE_LOOP = LOOPING_SOURCE.replace("‸", "").replace("Admitted", "‸Admitted", 1)
# Far below the timeout of a sentence, which would also end a loop.
RESPONSE_TIMEOUT = 30


async def start_looping_request(client, directory, send_request):
    """Return the document, and the request `loop` once Coq is busy with it."""
    document = Document(client, directory, BEFORE_LOOP)
    await document.request_actions()
    (coq,) = map(psutil.Process, document.find_coq_pids())
    idle_seconds = coq.cpu_times().user
    document.move_cursor(LOOPING_SOURCE)
    request = send_request(document, "loop")
    await wait_until(lambda: coq.cpu_times().user > idle_seconds + 0.3)
    return document, request


async def test_code_action_replaces_the_admit_and_names_a_broken_proof_once(client, tmp_path):
    document = Document(client, tmp_path, SOURCE)
    first = (await document.request_actions())[0]
    (edit,) = first.edit.changes[document.identifier.uri]
    assert edit.range == types.Range(types.Position(3, 13), types.Position(3, 18))
    assert edit.new_text in ("assumption", "exact given", "apply given")
    assert "`given`" in first.title
    document.cursor = types.Position(0, 0)
    assert not await document.request_actions()
    document.move_cursor(SOURCE)
    await document.request_actions()
    (message,) = (text for text in list_messages(client) if "broken" in text)
    assert ".v:1: broken:" in message and "Unable to unify" in message


async def test_completion_replaces_the_typed_prefix_or_the_admit(client, tmp_path):
    document = Document(client, tmp_path, SOURCE)
    items = await document.request_completions()
    assert {item.filter_text for item in items} == {"admit"}
    document.set_text("Goal forall n : nat, n = n.\nProof. intros. ref‸\nQed.")
    item = (await document.request_completions())[0]
    assert document.apply_edits([item.text_edit]).endswith("intros. reflexivity.\nQed.")
    assert (
        item.filter_text.startswith("ref") and "relates `n` to itself" in item.documentation.value
    )


async def test_hover_explains_a_tactic_inside_a_sentence(client, tmp_path):
    document = Document(client, tmp_path, SOURCE)
    document.cursor = types.Position(4, 20)
    hover = await document.request_hover()
    assert "`given` is exactly the goal" in hover.contents.value
    assert hover.range == types.Range(types.Position(4, 18), types.Position(4, 28))


async def test_line_separators_do_not_shift_incremental_changes(client, tmp_path):
    comment = "(* a\fb\u2028c\x85d\re *)\n"
    document = Document(client, tmp_path, f"{comment}Goal 1 = 2.\nProof. ‸admit. Admitted.")
    start = document.text.index("2")
    replaced = types.Range(*(get_position(document.text, i) for i in (start, start + 1)))
    document.send_change(types.TextDocumentContentChangePartial(range=replaced, text="1"))
    document.text = document.text.replace("2", "1")
    expected = f"{comment}Goal 1 = 1.\nProof. reflexivity. Admitted."
    assert (await document.list_edited_texts())[0] == expected


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "Base"), ("Check typo.", "Base.v does not compile")]
)
async def test_unusable_dependency_is_reported_until_fixed(client, tmp_path, content, cause):
    if content:
        (tmp_path / "Base.v").write_text(content)
    document = Document(client, tmp_path, "Require Import Base.\nGoal one = 1.\nProof. ‸")
    assert not await document.request_actions()
    (message,) = (text for text in list_messages(client) if ".v:" in text)
    assert ".v:1:" in message and cause in message
    (tmp_path / "Base.v").write_text("Definition one := 1.")
    assert "closes the goal" in (await document.request_actions())[0].title


async def test_documents_are_independent_and_recover_from_a_crash(client, tmp_path):
    first, second = Document(client, tmp_path, SOURCE), Document(client, tmp_path, "Goal True.‸")
    expected, _ = await asyncio.gather(first.request_actions(), second.request_actions())
    os.kill(*first.find_coq_pids(), signal.SIGKILL)
    assert (await first.request_actions())[0].title == expected[0].title
    client.text_document_did_close(types.DidCloseTextDocumentParams(second.identifier))
    await wait_until(lambda: not second.find_coq_pids())


@pytest.mark.parametrize("send_request", [Document.request_actions, Document.request_proof])
async def test_cancellation_interrupts_a_looping_tactic(client, tmp_path, send_request):
    document, request = await start_looping_request(client, tmp_path, send_request)
    client.cancel_request(types.CancelParams("loop"))
    with pytest.raises(Exception, match="cancel"):
        await request
    document.move_cursor(BEFORE_LOOP)
    assert await asyncio.wait_for(document.request_actions(), RESPONSE_TIMEOUT)


async def test_edit_ends_the_work_on_the_stale_text(client, tmp_path):
    document, request = await start_looping_request(client, tmp_path, Document.request_actions)
    document.set_text(LOOPING_SOURCE.replace(LOOP, "idtac"))
    async with asyncio.timeout(RESPONSE_TIMEOUT):
        assert not await request
        assert "closes the goal" in (await document.request_actions())[0].title


async def test_shutdown_stops_a_looping_tactic(client, tmp_path):
    document, request = await start_looping_request(client, tmp_path, Document.request_actions)
    async with asyncio.timeout(RESPONSE_TIMEOUT):
        await client.shutdown_session()
        await asyncio.gather(request, return_exceptions=True)
        await wait_until(lambda: not document.find_coq_pids())
    assert client._server.returncode == 0


async def test_finishing_a_goal_ends_the_proof(client, tmp_path):
    document = Document(client, tmp_path, SOURCE)
    assert (await document.request_actions())[-1].title == "Finish this goal"
    await document.request_proof()
    (edit,) = client.applied_edits
    assert document.apply_edits(edit).endswith("assumption.\nQed.\n")
    (reports,) = client.progress_reports.values()
    assert [report.kind for report in reports] == ["begin", "end"]


async def test_conditional_proof_is_shown_and_not_applied(client, tmp_path):
    source = "Parameter P : Prop.\nLemma unproved : P. Admitted.\nGoal P. Proof. ‸Admitted."
    await Document(client, tmp_path, source).request_proof()
    assert not client.applied_edits
    assert "admitted lemmas: unproved" in list_messages(client)[-1]


async def test_progress_button_cancels_the_search(client, tmp_path):
    document = Document(
        client, tmp_path, "Goal forall m n, m * m = 2 * n * n -> n = 0. a‸dmit. Admitted."
    )
    search = document.request_proof()
    await client.wait_for_notification(types.PROGRESS)
    (token,) = client.progress_reports
    client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams(token))
    await search
    assert not client.applied_edits
    assert not any("no proof" in text for text in list_messages(client))
