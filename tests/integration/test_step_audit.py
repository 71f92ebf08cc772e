"""`suggest` and `why` say that a tactic closes a goal only if `Qed` can still succeed."""

import pytest
from helpers import is_compilable, write_files

import whytac
from whytac.suggesting.checking import SuggestionTimeouts

SECTION = """Require Import Lia.
Section Bounds. Variables x y : nat. Hypotheses (weak : x < S y) (strong : x <= y).
Lemma helper : x <= y + 0. Proof. rewrite <- plus_n_O. exact strong. Qed.
"""
PARITY = """Inductive even : nat -> Prop := even_O : even 0 | even_S n : odd n -> even (S n)
with odd : nat -> Prop := odd_S n : even n -> odd (S n).
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with whytac.Session(tmp_path_factory.mktemp("audit") / "Scratch.v") as session:
        # Results must not depend on the machine's load.
        session.timeouts = SuggestionTimeouts(per_tactic=5.0, total=60.0)
        yield session


def suggest_at_end(session, source):
    return session.suggest(source.count("\n") + 1, text=source)[0].suggestions


def explain_at_end(session, source, tactic):
    return session.why(tactic, source.count("\n") + 1, text=source)


@pytest.mark.parametrize(
    "opening",
    [
        "Lemma goal : x <= y. Proof using weak.",
        'Set Default Proof Using "Type". Lemma goal : x <= y + x. Proof.',
    ],
)
def test_a_closer_respects_proof_using(session, tmp_path, opening):
    best = suggest_at_end(session, SECTION + opening)[0]
    assert best.closes_goal
    assert is_compilable(
        write_files(tmp_path, {"A.v": f"{SECTION}{opening} {best.tactic}. Qed. End Bounds."})
    )


@pytest.mark.parametrize(
    ("tactic", "name"),
    [
        ("auto", "strong"),
        ("destruct strong", "strong"),
        ("rewrite plus_n_O; apply helper", "helper"),
    ],
)
def test_why_names_what_proof_using_excludes(session, tactic, name):
    explanation = explain_at_end(
        session, SECTION + "Lemma goal : x <= y. Proof using weak.", tactic
    )
    assert f"it uses `{name}`" in explanation.error
    assert not explanation.accepted and not explanation.closes_goal


@pytest.mark.parametrize(
    ("source", "tactic"),
    [
        ("Goal forall l : list nat, l = nil. fix again 1. intro l.", "apply again"),
        ("Fixpoint same (n m : nat) : n = m. Proof.", "apply same"),
        (
            PARITY + "Lemma a n (H : even n) : n = 7 with b n (H : odd n) : n = 7. Proof.",
            "exact (a n H)",
        ),
        ("CoInductive loop : Prop := turn : loop -> loop. Goal loop. cofix again.", "assumption"),
        ("CoInductive loop : Prop := turn : loop -> loop. CoFixpoint again : loop. Proof.", "auto"),
    ],
)
def test_a_circular_step_does_not_close_the_goal(session, source, tactic):
    assert "guard condition" in explain_at_end(session, source, tactic).error
    closers = [s.tactic for s in suggest_at_end(session, source) if s.closes_goal]
    assert all("constructor" in closer or "turn" in closer for closer in closers)


@pytest.mark.parametrize(
    "source",
    [
        "Goal forall n m, n * m >= 0. fix again 1. intros [|n] m. admit.\nidtac.",
        "Fixpoint again (n m : nat) : n * m >= 0. Proof. destruct n. admit.\nidtac.",
    ],
)
def test_a_structural_recursive_call_closes_the_goal(session, source):
    tactic = "destruct (again n m); apply le_0_n"
    assert explain_at_end(session, source, tactic).closes_goal


def test_no_step_closes_a_goal_after_a_circular_one(session):
    source = "Goal forall n : nat, n = 1 /\\ n = n. fix again 1. intro n. split. apply again."
    explanation = explain_at_end(session, source, "reflexivity")
    assert not explanation.closes_goal and "an earlier step" in explanation.warnings[0]


@pytest.mark.parametrize(
    ("source", "tactic"),
    [
        ("Goal exists k, k = 2 /\\ k > 7. eexists. split.", "reflexivity"),
        ("Goal exists k, k > 7 /\\ k = 2. eexists. split. admit.\nidtac.", "reflexivity"),
        (
            "Goal exists j k, (j = k /\\ j >= 0) /\\ j > 7 /\\ k < 7."
            " do 2 eexists. split; [|split].",
            "split; [reflexivity|]",
        ),
        ("Goal exists k, k > 7. unshelve eexists.", "exact 0"),
    ],
)
def test_instantiating_a_shared_evar_is_unsafe(session, source, tactic):
    explanation = explain_at_end(session, source, tactic)
    assert not explanation.closes_goal
    assert "another goal shares" in explanation.warnings[0]
    suggestions = suggest_at_end(session, source)
    assert suggestions and not any(suggestion.closes_goal for suggestion in suggestions)
    assert all(s.risky and s.warnings for s in suggestions if not s.leaves)


def test_instantiating_an_unshared_evar_closes_the_goal(session):
    source = "Goal exists j k, j = 2 /\\ k > 7. do 2 eexists. split."
    best = suggest_at_end(session, source)[0]
    assert (best.closes_goal, best.risky, best.warnings) == (True, False, [])


def test_a_closer_names_the_admitted_lemmas_behind_it(tmp_path):
    library = """Lemma unproved : forall n, n * n = n. Admitted.
    Lemma derived n : n = n * n. Proof. symmetry. apply unproved. Qed.
    #[export] Hint Resolve derived : core."""
    source = "Require Import Base.\nLemma goal k : k = k * k. Proof."
    with whytac.Session(write_files(tmp_path, {"User.v": source, "Base.v": library})) as session:
        best = session.suggest()[0].suggestions[0]
        assert session.why("auto", 2).assumes == ["unproved"]
    assert best.assumes == ["unproved"] and "`unproved`" in best.warnings[0]
