"""A `Document` recovers from errors, and runs no command that writes a file."""

from contextlib import closing

import pytest
from helpers import is_compilable, record_path, write_files

from whytac.coq.open_file import OpenFile

NESTED = "Set Nested Proofs Allowed."


@pytest.fixture(scope="module")
def open_file(tmp_path_factory):
    with closing(OpenFile(tmp_path_factory.mktemp("document") / "Sample.v")) as file:
        yield file


def run_source(file, source):
    sentences = file.load(source)
    file.document.advance_to(sentences)
    return file.document


@pytest.mark.parametrize(
    ("source", "failed_sentences"),
    [
        ("Lemma a : False. Proof. oops. - split. Qed. Check a.", ["oops."]),
        ("Lemma a : False. Proof. Qed. Check a.", ["Qed."]),
        ("Lemma a : False. Proof I. Check a.", ["Proof I."]),
        ("Lemma a : False. oops. Abort. Fail Check a.", ["oops."]),
        ("Lemma a : False. oops. Definition k := 0. auto. Qed. Check (a, k).", ["oops."]),
        ("Lemma a : oops. Proof. split. Qed. Fail Check a.", ["Lemma a : oops."]),
        (
            "Lemma a : False. Definition b : nat. exact 0. Defined. Check (a, eq_refl : b = 0).",
            ["Definition b : nat."],
        ),
        ("Section S. Lemma a : False. oops. End S. Check a.", ["oops."]),
        (
            f"{NESTED} Lemma a : False. oops. Lemma b : True. split. Qed. x. Qed. Check (a, b).",
            ["oops."],
        ),
        (
            f"{NESTED} Lemma a : True. Lemma b : False. oops. Qed. split. Qed. Check (a, b).",
            ["oops."],
        ),
        (f"{NESTED} Lemma a : True. Goal oops. split. Qed. split. Qed. Check a.", ["Goal oops."]),
        (f"{NESTED} Goal True. Goal False. oops. Abort All. Check 0.", ["oops."]),
        (
            """Require Import Program.Tactics. Local Obligation Tactic := idtac.
            Program Definition p : {n | n = 0} * {n | n = 1} := (0, 1).
            Next Obligation. oops. Qed. Next Obligation. reflexivity. Qed. Check p.""",
            ["oops."],
        ),
    ],
)
def test_an_error_affects_only_its_proof(open_file, tmp_path, source, failed_sentences):
    document = run_source(open_file, source)
    assert [checkpoint.sentence.text for checkpoint in document.failures] == failed_sentences
    assert document.proof is None
    executed = [text for checkpoint in document.history for text in checkpoint.executed]
    assert is_compilable(write_files(tmp_path, {"Replay.v": "\n".join(executed)}))


def test_a_corrected_proof_has_no_error_and_is_recorded(open_file):
    run_source(open_file, "Goal True /\\ True. split. oops. Qed.")
    document = run_source(open_file, "Goal True /\\ True. split. all: exact I. Qed.")
    assert (document.failures, document.builder.step_count) == ([], 3)


def test_lemmas_are_queried_once_however_many_holes_follow(open_file, monkeypatch):
    source = "".join(f"Lemma l{i} : {i} = {i}. auto. Qed. Goal False. Admitted. " for i in range(4))
    sentences, queries = open_file.load(source), []
    document = open_file.document
    run_query = document.run_query
    monkeypatch.setattr(document, "run_query", lambda text: queries.append(text) or run_query(text))
    for count in range(4, len(sentences), 5):
        document.advance_to(sentences, count=count)
        with document.temporary_state():
            document.declare_lemmas()
            corpus = document.build_corpus([])
    since = {corpus.texts[row["name"]]: row["since"] for row in corpus.lemmas}
    assert [since[f"l{i}"] for i in range(4)] == [1, 2, 3, 4]
    assert sum('"l0"' in query for query in queries) == 1


def test_no_command_writes_outside_the_scratch_directory(tmp_path):
    target = tmp_path / "target"
    target.mkdir()
    writers = f"""Require Extraction. Require Import Lia.
    Time Redirect (* c *) "{target}/a" Definition NAME := 1.
    Timeout 9 Extraction(* c *)"{target}/b.ml" NAME.
    Succeed Print Universes "{target}/c.dot".
    Export Set Dump Arith "{target}/d".
    Time Cd "{target}". Separate Extraction NAME. Redirect "e" Print NAME.
    Redirect "{target}/f" Lemma NAME_is : NAME = 1. assert_fails (exfalso; lia).
    Redirect "{target}/g" reflexivity. Redirect "{target}/h" Qed.
    """
    files = {
        "project/Use.v": f"""Require Import Base. Load "{tmp_path}/outside/Outer.v".
        {writers.replace("NAME", "own")} Check (base_is, inner_is, own_is).""",
        "project/Base.v": writers.replace("NAME", "base"),
        "outside/Outer.v": f'Cd "{tmp_path}/outside". Time Load "./Inner".',
        "outside/Inner.v": writers.replace("NAME", "inner"),
    }
    path = write_files(tmp_path, files)
    summary = record_path(path).summary
    assert (summary.failed, summary.steps) == ([], 2)
    with closing(OpenFile(path)) as file:
        assert run_source(file, path.read_text()).failures == []
        assert file.document.send(f'Redirect "{target}/i" Check 0.').error is None
        assert file.compile_with_dependents(path.read_text()) == {path: None}
    written = {str(file.relative_to(tmp_path)) for file in tmp_path.rglob("*") if file.is_file()}
    assert written == files.keys()
