import codecs
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from helpers import list_steps, record_path, write_files

STYLES = Path(__file__).parents[1] / "data" / "Styles.v"
CLEAN = """(* caf\u00e9 *)
Lemma swap (A B : Prop) : A /\\ B -> B /\\ A.
Proof.
  intros [a b].
  split; assumption.
Qed.
"""


@pytest.fixture(scope="module")
def steps_by_lemma(tmp_path_factory):
    recording = record_path(Path(shutil.copy(STYLES, tmp_path_factory.mktemp("styles"))))
    assert recording.summary.failed == []
    by_lemma = defaultdict(list)
    for step in list_steps(recording):
        by_lemma[step.lemma].append(step)
    return by_lemma


@pytest.mark.parametrize(
    ("lemma", "tactics"),
    [
        ("sequenced", ["intros [a b]", "split", "exact b", "exact a"]),
        ("selected", ["split", "reflexivity", "exact I"]),
        ("undone", ["split", "constructor", "constructor"]),
        ("defaulted", ["intro", "split", "assumption", "assumption"]),
        ("admitted", []),
        ("aborted", []),
        ("in_section", ["left", "exact holds"]),
        ("in_functor", ["exists M.point", "trivial"]),
        ("mutual", ["intros", "exact I", "intros", "exact I"]),
        ("positive_obligation_1", ["apply le_n"]),
        ("reflected", ["case=> a b", "split", "by []", "by []"]),
        ("second", ["split; exact I"]),
    ],
)
def test_only_the_steps_of_the_final_proof_are_recorded(steps_by_lemma, lemma, tactics):
    assert [step.tactic for step in steps_by_lemma[lemma]] == tactics


def test_a_step_has_its_state_and_its_label(steps_by_lemma):
    step = steps_by_lemma["sequenced"][2]
    assert (step.label, step.goal, step.line, step.column) == ("assumption", "B", 5, 30)
    assert [(h.name, h.type, h.is_proposition) for h in step.hypotheses] == [
        *(("A", "Prop", False), ("B", "Prop", False), ("a", "A", True), ("b", "B", True))
    ]


def test_lemmas_are_in_scope_only_after_their_proofs(project):
    corpus = record_path(project / "theories" / "Stack.v").load_corpus()
    since = {corpus.texts[row["name"]]: row["since"] for row in corpus.lemmas}
    assert (since["onto_empty"], since["height_onto"], since["eq_sym"]) == (1, 3, -1)


def test_lemma_scope_starts_at_its_declaration_not_at_a_use_of_its_name(tmp_path):
    source = """Require Import Program.Tactics.
    Lemma first (later : True) (assumed : True) (paired : True) : True. auto. Qed.
    Lemma later : 1 = 1. Abort.
    Lemma later : 1 = 1. auto. Qed.
    Axiom assumed : 2 = 2.
    Lemma single (n : nat) : True with paired (n : nat) : True. all: exact I. Qed.
    Local Obligation Tactic := idtac.
    Program Definition deferred : 3 = 3 := _. Next Obligation. auto. Qed.
    Inductive holds : Prop := always.
    Goal True. auto. Qed.
    Module M. Lemma first : 4 = 4. auto. Qed. Goal True. auto. Qed. End M.
    """
    corpus = record_path(write_files(tmp_path, {"Scopes.v": source})).load_corpus()
    scope_starts = [
        (corpus.texts[row["name"]], row["since"]) for row in corpus.lemmas if row["since"] >= 0
    ]
    expected = [("first", 1), ("later", 2), ("assumed", 2), ("paired", 3), ("single", 3)]
    expected += [("deferred", 4), ("always", 4), ("holds_ind", 4), ("first", 6)]
    assert [entry for entry in scope_starts if entry[0] in dict(expected)] == sorted(
        expected, key=lambda entry: entry[::-1]
    )


def test_a_library_required_after_a_proof_does_not_count_for_the_file(tmp_path):
    source = "Require Bool. Goal True. auto. Qed. Require List. Goal True. auto. Qed."
    requires = (
        record_path(write_files(tmp_path, {"Late.v": source})).load_corpus().files[0].requires
    )
    assert "Coq.Bool.Bool" in requires and "Coq.Lists.List" not in requires


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("  ", "\t\t").encode(),
        CLEAN.rstrip().encode(),
        CLEAN.encode("latin-1"),
    ],
)
def test_encoding_and_white_space_do_not_change_the_steps(tmp_path, content):
    clean = list_steps(record_path(write_files(tmp_path, {"clean/Swap.v": CLEAN})))
    assert len(clean) == 4
    assert (
        list_steps(record_path(write_files(tmp_path, {"mes thé ories/Swap.v": content}))) == clean
    )


def test_an_error_and_a_timeout_are_reported_and_other_proofs_are_recorded(tmp_path):
    looping = "Goal True. Proof. repeat pose proof I. Qed.\nLemma after : True. exact I. Qed."
    write_files(tmp_path, {"Broken.v": "\nCheck nonsense.", "Fine.v": CLEAN, "Loop.v": looping})
    recording = record_path(tmp_path, timeout=1)
    reasons = {failure.file: failure.reason for failure in recording.summary.failed}
    assert reasons.keys() == {"Broken.v", "Loop.v"}
    assert reasons["Broken.v"].startswith("line 2") and "stopped" in reasons["Loop.v"]
    assert {step.lemma for step in list_steps(recording)} == {"swap", "after"}


@pytest.mark.parametrize(
    ("statement", "limit"),
    [
        ("let n := ltac:(let v := eval compute in (100 * 100) in exact v) in True", "deeper"),
        (f"forall {' '.join(f'x{n}' for n in range(2000))} : nat, True", "hypotheses"),
    ],
    ids=["deep", "wide"],
)
def test_a_state_past_a_limit_is_skipped_alone(tmp_path, statement, limit):
    source = f"Lemma large : {statement}.\nProof. intros. exact I. Qed.\n{CLEAN}"
    recording = record_path(write_files(tmp_path, {"Large.v": source}))
    assert recording.summary.failed == []
    assert any(limit in failure.reason for failure in recording.summary.skipped)
    assert sum(step.lemma == "swap" for step in list_steps(recording)) == 4


def test_lia_leaves_no_cache_in_the_users_tree(tmp_path):
    source = "Require Import Lia. Lemma small n : n < S n. Proof. lia. Qed."
    assert len(list_steps(record_path(write_files(tmp_path, {"Quiet.v": source})))) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["Quiet.v"]
