"""What `prove --write` changes, and that the project still compiles."""

import codecs
from contextlib import closing

import pytest
from helpers import is_compilable, write_files
from prove_helpers import FEW_CALLS, assert_all_proved, list_statuses, prove_source

import whytac
from whytac.context.edits import TextEdit, apply_edits
from whytac.coq.open_file import OpenFile
from whytac.proving.jobs import prove_location
from whytac.proving.regressions import find_edit_regression


def test_only_the_hole_changes(tmp_path):
    template = (
        codecs.BOM_UTF8 + b"(* caf\xe9 *)\r\nLemma one : True.\r\nProof.\r\n"
        b"\t%s (* a *).\r\n(* b *) %s (* c *). (* end *)"
    )
    results, path = prove_source(tmp_path, template % (b"admit", b"Admitted"))
    tactic = results[0].script.partition(" (* a *)")[0].encode()
    assert path.read_bytes() == template % (tactic, b"Qed")


def test_a_read_only_file_is_refused_before_the_search(tmp_path):
    path = write_files(tmp_path, {"Locked.v": "Goal True. Admitted."})
    path.chmod(0o444)
    results = []
    with whytac.Session(path) as session, pytest.raises(whytac.WhytacError, match="read-only"):
        session.prove(write=True, on_result=results.append)
    assert results == []


def test_a_file_that_changed_meanwhile_is_not_written(tmp_path):
    path = write_files(tmp_path, {"Busy.v": "Goal True. Admitted."})
    with whytac.Session(path) as session, pytest.raises(whytac.WhytacError, match="it changed"):
        session.prove(write=True, on_result=lambda _result: path.write_text("(* new work *)"))
    assert path.read_text() == "(* new work *)"


def test_admitted_stays_while_a_hole_is_left(tmp_path):
    source = "Goal True /\\ False. Proof. split. admit. admit. Admitted."
    results, path = prove_source(tmp_path, source, max_calls=FEW_CALLS)
    assert [(result.status, result.written) for result in results] == [
        ("proved", True),
        ("refuted", False),
    ]
    assert path.read_text().endswith("admit. Admitted.") and is_compilable(path)


def test_an_aborted_proof_stays_aborted(tmp_path):
    ending = " Abort.\nDefinition given_up : bool. Proof. exact true. Admitted.\nCheck given_up."
    results, path = prove_source(tmp_path, "Lemma draft : 0 = 0. Proof. admit." + ending)
    assert list_statuses(results) == [("draft", "proved")]
    assert path.read_text().endswith(ending) and is_compilable(path)


UNIVERSES = """Definition Small := Type. Definition Large := Type.
Lemma before : True. Admitted.
Lemma lift (T : Small) (t : T) : exists U : Large, inhabited U. Admitted.
Lemma after : 0 = 0. Admitted.
"""
CONTRADICTS_LIFT = "Definition nested : Small := Large.\n"


def test_a_proof_adds_no_universe_constraint_that_a_later_line_contradicts(tmp_path):
    results, path = prove_source(tmp_path, UNIVERSES + CONTRADICTS_LIFT, max_calls=FEW_CALLS)
    assert results[0].written and results[2].written and is_compilable(path)
    assert results[1].written == results[1].proved == ("Admitted" not in path.read_text())


def test_a_file_that_requires_the_proved_one_still_compiles(tmp_path):
    client = {"Client.v": "Require Import Holes.\n" + CONTRADICTS_LIFT}
    results, path = prove_source(tmp_path, UNIVERSES, client, max_calls=FEW_CALLS)
    assert results[0].written and results[2].written
    assert is_compilable(path) and is_compilable(tmp_path / "Client.v")


def test_a_definition_stays_opaque_if_later_code_needs_that(tmp_path):
    source = """Definition zero : { n : nat | n = 0 }. Proof. exists 0. Admitted.
    Goal True. Fail assert (proj1_sig zero = 0) by reflexivity. exact I. Qed."""
    results, path = prove_source(tmp_path, source)
    assert_all_proved(results, path)


def test_a_proof_at_the_cursor_goes_after_the_proof_command(tmp_path):
    source = "Lemma a : True.\nProof.\nAdmitted.\n"
    with whytac.Session(write_files(tmp_path, {"Cursor.v": source})) as session:
        location = session.move_to(source, 1, None)
        result, edits = prove_location(session.context, source, location, timeout=30)
    assert apply_edits(source, edits) == f"Lemma a : True.\nProof.\n  {result.script}\nQed.\n"


def test_an_edit_is_checked_against_the_rest_of_the_file(tmp_path):
    source = "Definition n := 1.\nCheck missing.\nCheck eq_refl : n = 1."
    with closing(OpenFile(write_files(tmp_path, {"Edited.v": source}))) as file:
        start = source.index("1")
        assert find_edit_regression(file, source, [TextEdit(start, start + 1, "0 + 1")]) is None
        assert "line 3" in find_edit_regression(file, source, [TextEdit(start, start + 1, "20")])
