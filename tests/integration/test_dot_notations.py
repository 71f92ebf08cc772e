"""Files whose notations contain a dot are split as Coq splits them."""

import subprocess
from contextlib import closing

import pytest
from helpers import is_compilable, list_steps, record_path, write_files

import whytac
from whytac.coq.open_file import OpenFile
from whytac.coq.project import installation
from whytac.coq.syntax.dot_notations import find_dot_notations
from whytac.coq.syntax.sentences import split_sentences

NOTATIONS = """
Notation "'every' x . p" := (forall x : nat, p) (at level 200, x name).
Infix ".*." := Nat.mul (at level 40, left associativity).
Notation "x ^." := (S x) (at level 1).
Notation "<< x ... y >>" := (x, y) (x at level 0, y at level 0).
"""
SENTENCES = [
    "Definition a := every x. x .*. 1 = x.",
    "Definition b := every x .\n  every y . (* c. *) { z | z = x } -> x = y.",
    "Definition c := 0^..",
    "Definition d := << 1 ... 2 >>.",
    "Lemma e : every n . n^. = S n.",
    "assert (every m . m = m) by reflexivity.",
    "-",
    "reflexivity.",
    "Qed.",
]
USES = " ".join(SENTENCES)


def assert_splits_uses(path, header):
    with closing(OpenFile(path)) as file:
        sentences = file.load(f"{header}\n{USES}")
        assert [sentence.text for sentence in sentences[-len(SENTENCES) :]] == SENTENCES
        file.document.advance_to(sentences)
        assert list(file.document.get_errors()) == []


@pytest.mark.parametrize("header", [NOTATIONS, "Require Import Middle.", "Load Syntax."])
def test_notations_of_the_file_or_the_project(tmp_path, header):
    write_files(tmp_path, {"Syntax.v": NOTATIONS, "Middle.v": f"Require Export Syntax. {USES}"})
    assert_splits_uses(tmp_path / "Use.v", header.replace("Import Middle", "Middle. Import Syntax"))


@pytest.mark.parametrize("has_source", [True, False])
def test_notations_of_an_installed_library(tmp_path, monkeypatch, has_source):
    source = write_files(tmp_path, {"installed/Dotted/Syntax.v": NOTATIONS})
    compiler = installation.find_installation().get_command("compile")
    subprocess.run([*compiler, "-Q", source.parent, "Dotted", source], check=True)
    if not has_source:
        source.unlink()
    for variable in ("COQPATH", "ROCQPATH"):
        monkeypatch.setenv(variable, str(tmp_path / "installed"))
    installation.list_installed_libraries.cache_clear()
    try:
        assert_splits_uses(tmp_path / "Use.v", "From Dotted Require Import Syntax.")
    finally:
        installation.list_installed_libraries.cache_clear()


def test_a_dot_ends_the_sentence_where_the_notation_is_out_of_scope(tmp_path):
    source = f"""Definition f (every : nat -> nat) x := every x. Module M. {NOTATIONS} End M.
    Import M. Check every x. x = x. Check every x."""
    with closing(OpenFile(tmp_path / "Use.v")) as file:
        first, *_, joined, last = file.load(source)
    assert first.text.endswith(":= every x.") and joined.text == "Check every x. x = x."
    assert (last.text, last.is_complete) == ("Check every x.", False)


def test_the_standard_library_declares_no_dot_notation():
    """`find_imported_notations` relies on this."""
    coq = installation.find_installation()
    roots = {coq.where / "theories", coq.find_standard_library()}
    texts = [file.read_text(errors="replace") for root in roots for file in root.rglob("*.v")]
    sentences = (s for text in filter(find_dot_notations, texts) for s in split_sentences(text))
    assert texts and not any(find_dot_notations(sentence.text) for sentence in sentences)


def test_extract_suggest_and_prove(tmp_path):
    source = f"{NOTATIONS}{USES}\nLemma hole : every n . 0 .*. n = 0.\nProof.\nAdmitted.\n"
    path = write_files(tmp_path, {"Use.v": source})
    recording = record_path(path)
    assert recording.summary.failed == []
    assert list_steps(recording)[0].tactic == "assert (every m . m = m) by reflexivity"
    with whytac.Session(path) as session:
        (goal,) = session.suggest()
        assert goal.lemma == "hole" and goal.suggestions
        assert [result.proved for result in session.prove(write=True)] == [True]
    assert "Admitted" not in path.read_text() and is_compilable(path)
