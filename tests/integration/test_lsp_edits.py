"""No edit that the language server offers breaks compilation or has an invalid range."""

import re

import lsp_helpers
import pytest
from helpers import is_compilable
from lsp_helpers import CURSOR, Document

from whytac.service.edit_checker import EditChecker
from whytac.service.edit_sites import EditSite
from whytac.service.records import TextEdit
from whytac.service.session import Session

client = lsp_helpers.client

PROOF = """Goal forall n : nat, n = n /\\ True.
(* why *) Proof.
  intros n. idtac "a b". (* a (* b *) *) split.
  - admit.
  - try admit.
Admitted.
"""
SECTION = """Section Numbers.
Variable n : nat.
Hypothesis positive : 0 < n.
Lemma same : n = n.
Proof. ‸admit. Admitted.
End Numbers.
"""


def assert_compiles(path, text):
    path.write_text(text)
    assert is_compilable(path), text


async def test_edits_at_any_cursor_keep_the_file_compiling(client, tmp_path):
    document, edited_texts = Document(client, tmp_path, CURSOR + PROOF), set()
    for match in re.finditer(
        r"\s\(\* why|why|Proof|oof|(?<=Proof\.)|tros|b\"|b \*|  - admit|dmit", PROOF
    ):
        document.move_cursor(PROOF[: match.start()] + CURSOR + PROOF[match.start() :])
        edited_texts.update(await document.list_edited_texts())
        for item in await document.request_completions():
            edited_texts.add(document.apply_edits([item.text_edit]))
    assert any("- reflexivity." in text for text in edited_texts)
    for text in edited_texts:
        assert text.startswith(PROOF[: PROOF.index("Proof.") + len("Proof.")])
        assert '"a b"' in text and "(* a (* b *) *)" in text
    modules = (
        f"Module M{index}.\n{text}\nEnd M{index}.\n" for index, text in enumerate(edited_texts)
    )
    assert_compiles(tmp_path / "Edited.v", "".join(modules))


async def test_step_before_an_admit_admits_each_subgoal(client, tmp_path):
    source = """Goal forall P Q : Prop, (P /\\ Q) /\\ True.
    Proof. intros. split.
    - ‸admit.
    - exact I.
    Admitted."""
    edited_texts = await Document(client, tmp_path, source).list_edited_texts()
    assert any("- split. { admit. } { admit. }\n" in text for text in edited_texts)


@pytest.mark.parametrize("user", ["none", "same file", "dependent"])
async def test_section_variable_is_dropped_only_if_no_later_code_breaks(client, tmp_path, user):
    usage = "Check same 1 : 0 < 1 -> 1 = 1.\n"
    source = SECTION + usage * (user == "same file")
    assert_compiles(tmp_path / "Numbers.v", source.replace(CURSOR, ""))
    if user == "dependent":
        assert_compiles(tmp_path / "User.v", f"Require Import Numbers.\n{usage}")
    document = Document(client, tmp_path, source, name="Numbers")
    edited_texts = await document.list_edited_texts()
    assert any("reflexivity" in text for text in edited_texts) == (user == "none")
    for text in edited_texts:
        assert_compiles(tmp_path / "Numbers.v", text)
        assert user != "dependent" or is_compilable(tmp_path / "User.v"), text


async def test_looping_sentence_after_the_cursor_does_not_block_suggestions(client, tmp_path):
    source = "Goal True /\\ True. split. ‸admit. do 1000000 (do 1000000 idtac). Admitted."
    (action, *_) = await Document(client, tmp_path, source).request_actions()
    assert "closes the goal" in action.title


@pytest.mark.parametrize("flags", ["", "-arg -w -arg +deprecated"])
def test_warning_counts_if_the_project_makes_it_an_error(tmp_path, flags):
    (tmp_path / "_CoqProject").write_text(f"-Q . Sample\n{flags}\n")
    source = '#[deprecated(since="1")] Ltac finish := exact I. Goal True. Proof. Admitted.'
    offset = source.index("Admitted")
    site = EditSite(sentence_index=3, start=offset, end=offset)
    edits = [
        (TextEdit(start=offset, end=offset, text=f"{text} "), [text])
        for text in ("finish.", "exact I.")
    ]
    with Session(tmp_path / "Deprecated.v") as session:
        assert EditChecker(session.context).check_edits(source, site, edits) == [not flags, True]


@pytest.mark.parametrize(("terminator", "is_offered"), [("Admitted", True), ("Qed", False)])
def test_universe_constraint_is_judged_without_compiling_the_file(
    tmp_path, monkeypatch, terminator, is_offered
):
    monkeypatch.delattr("whytac.service.edit_checker.find_edit_regression")
    source = f"Universes i j. Goal True. Proof. exact I. {terminator}. Constraint j < i."
    offset, sentence = source.index("exact"), "pose (Type@{i} : Type@{j})."
    edit = TextEdit(start=offset, end=offset, text=f"{sentence} ")
    site = EditSite(sentence_index=3, start=offset, end=offset)
    with Session(tmp_path / "Sample.v") as session:
        results = EditChecker(session.context).check_edits(source, site, [(edit, [sentence])])
    assert results == [is_offered]
