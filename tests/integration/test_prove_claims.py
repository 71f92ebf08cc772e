"""When a proof counts: admitted lemmas, `Proof using`, guards and shared witnesses."""

import pytest
from helpers import is_compilable
from prove_helpers import FEW_CALLS, assert_all_proved, list_statuses, prove_source

ADMITTED_LEMMA = "Lemma assumed : forall n, Nat.odd (n * S n) = false. Admitted.\n"
NEEDS_ADMITTED_LEMMA = "Lemma user m : Nat.odd (m * m * S (m * m)) = false. Admitted.\n"


@pytest.mark.parametrize(
    ("source", "other_files"),
    [
        (ADMITTED_LEMMA, {}),
        (ADMITTED_LEMMA.replace("Admitted", "Proof. reflexivity. Qed"), {}),
        ("Require Import Base.\n", {"Base.v": ADMITTED_LEMMA}),
        (
            f"""Module Type S. Axiom relay : forall n, Nat.odd (n * S n) = false. End S.
            Module M : S. {ADMITTED_LEMMA} Definition relay := assumed. End M. Import M.\n""",
            {},
        ),
    ],
    ids=["admitted", "broken", "imported", "sealed"],
)
def test_a_proof_that_needs_an_admitted_lemma_is_conditional(tmp_path, source, other_files):
    source += NEEDS_ADMITTED_LEMMA
    (result,), path = prove_source(tmp_path, source, other_files, lemma="user", max_calls=FEW_CALLS)
    assert (result.status, result.proved, result.written) == ("conditional", False, False)
    assert [name.rpartition(".")[2] for name in result.admitted] == ["assumed"]
    assert result.assumes == result.admitted and result.script and path.read_text() == source


def test_a_refuted_goal_names_the_admitted_lemma_that_proves_it(tmp_path):
    other_files = {"Base.v": "Lemma wrong : forall n, S n = n + 2. Admitted."}
    source = "Require Import Base.\nLemma user m : S (m * m) = m * m + 2. Admitted."
    (result,), path = prove_source(tmp_path, source, other_files, allow_admitted=True, timeout=2500)
    assert (result.status, result.script, path.read_text()) == ("refuted", "", source)
    assert [name.rpartition(".")[2] for name in result.admitted] == ["wrong"]


def test_a_conditional_proof_is_written_on_request(tmp_path):
    source = ADMITTED_LEMMA + NEEDS_ADMITTED_LEMMA
    (result,), path = prove_source(
        tmp_path, source, lemma="user", max_calls=FEW_CALLS, allow_admitted=True
    )
    assert (result.status, result.written) == ("conditional", True)
    assert path.read_text().endswith("Qed.\n") and is_compilable(path)


@pytest.mark.parametrize("hint", ["", "#[export] Hint Resolve derived : core."])
def test_admitted_lemmas_are_avoided_through_lemmas_and_hints(tmp_path, hint):
    source = f"""Lemma assumed a b : andb a b = andb b a. Admitted.
    Lemma derived a b : andb a b = andb b a. Proof. apply assumed. Qed.
    {hint}
    Lemma user a b : andb a b = andb b a. Admitted."""
    (result,), _ = prove_source(tmp_path, source, lemma="user")
    assert (result.status, result.assumes) == ("proved", [])


def test_an_admitted_hint_makes_a_proof_conditional(tmp_path):
    source = """Parameter P : Prop. Lemma assumed : P. Admitted.
    #[export] Hint Resolve assumed : core.
    Lemma user : P \\/ False. Admitted."""
    (result,), _ = prove_source(tmp_path, source, lemma="user", max_calls=FEW_CALLS)
    assert (result.status, result.admitted) == ("conditional", ["assumed"])


def test_axioms_are_usable_and_named_while_other_holes_are_left(tmp_path):
    source = """Parameter P : nat -> Prop. Axiom base : P 0. Conjecture step : P 1.
    Definition size : nat -> nat. Admitted.
    Lemma first : P 0. Admitted.
    Lemma second : P 0 /\\ P 1 /\\ size 0 = size 0 /\\ False.
    Proof. split; [| split; [| split]]. apply first. admit. admit. admit. Admitted."""
    results, _ = prove_source(tmp_path, source, max_calls=FEW_CALLS)
    statuses = [result.status for result in results]
    assert statuses == ["skipped", "proved", "proved", "proved", "refuted"]
    assert {"base", "step"} <= set(results[2].assumes) and "size" in results[3].assumes


SECTION = """Section Pair. Variables (x y : nat). Hypotheses (forward : x = y) (backward : y = x).
%s
End Pair.
"""


@pytest.mark.parametrize(
    "lemma",
    [
        "Lemma l : y = x. Proof using forward. Admitted.",
        "Lemma l : y = x /\\ y = x. Proof using forward. split. admit. admit. Admitted.",
        'Set Default Proof Using "Type". Lemma l : y + 0 = y /\\ x = x. Proof. Admitted.',
        'Set Default Proof Using "Type". Lemma l : y = x. Admitted.',
        "Lemma l : x + 0 = x. Proof. Admitted.",
        "Lemma l : x = x. Proof with auto. admit. Admitted.",
        "Lemma l : x = x. Proof. clear backward. Admitted.",
    ],
)
def test_a_lemma_in_a_section_keeps_its_type(tmp_path, lemma):
    reference = f"Module Before. {SECTION % lemma} End Before.\n"
    check = "Check (fun b : bool => if b then @Before.l else @l)."
    source = reference + SECTION % lemma + check
    results, path = prove_source(tmp_path, source, line=source.count("\n") - 1)
    assert all(result.proved for result in results)
    assert path.read_text().startswith(reference) and is_compilable(path)
    assert "dmit" not in path.read_text().removeprefix(reference)


def test_a_forbidden_hypothesis_proves_nothing(tmp_path):
    source = SECTION % "Lemma l : y = x /\\ False. Proof using Type. split. admit. admit. Admitted."
    results, path = prove_source(tmp_path, source, timeout=1)
    assert [result.status for result in results] == ["unproved", "refuted"]
    assert path.read_text() == source


def test_an_unguarded_recursive_call_is_rejected(tmp_path):
    source = """Lemma never : forall n : nat, S n = 0. Proof. fix again 1. intro n. Admitted.
    Fixpoint twice (b : bool) (n : nat) {struct n} : n * 1 = n. Proof. Admitted."""
    results, path = prove_source(tmp_path, source, max_calls=FEW_CALLS)
    assert list_statuses(results) == [("never", "unproved"), ("twice", "proved")]
    assert is_compilable(path)


def test_the_decreasing_argument_may_be_inferred(tmp_path):
    source = """Fixpoint unit_law (m n k : nat) : n + 0 = n.
    Proof. destruct n. reflexivity. simpl. rewrite (unit_law m n k). Admitted."""
    assert_all_proved(*prove_source(tmp_path, source))


WITNESSES = """Parameters (P Q : nat -> Prop).
Lemma shared : P 1 -> P 2 -> %s -> exists n, P n /\\ Q n.
Proof. intros. eexists. split. %s Admitted."""


@pytest.mark.parametrize("holes", ["- admit. - admit.", "all: admit.", ""])
def test_goals_that_share_an_existential_variable_are_solved_together(tmp_path, holes):
    assert_all_proved(*prove_source(tmp_path, WITNESSES % ("Q 2", holes)))


def test_a_witness_that_fails_a_later_hole_is_not_written(tmp_path):
    source = WITNESSES % ("Q 1", "- admit. - admit.")
    (first, second), path = prove_source(tmp_path, source, max_calls=FEW_CALLS)
    assert first.written == second.written == (path.read_text() != source)
    assert is_compilable(path)


def test_no_witness_is_chosen_for_a_goal_that_stays_unproved(tmp_path):
    source = WITNESSES % ("Q 4", "- admit. - admit.")
    results, path = prove_source(tmp_path, source, max_calls=FEW_CALLS)
    assert [result.status for result in results] == ["unproved"] * 2
    assert path.read_text() == source
