"""Which holes `prove` finds and attempts, and the scripts that it gives them."""

import pytest
from helpers import is_compilable, run_whytac_json
from prove_helpers import FEW_CALLS, assert_all_proved, list_statuses, prove_source


def test_the_example_is_finished_and_then_compiles(exercises):
    results = run_whytac_json("prove", exercises, "--write", "--explain", "--timeout", "30")[
        "results"
    ]
    assert [(result["line"], result["status"]) for result in results] == [
        (15, "proved"),
        (21, "proved"),
        (26, "proved"),
    ]
    assert any(step["rule"] for step in results[2]["steps"])
    assert "dmit" not in exercises.read_text() and is_compilable(exercises)


def test_every_syntactic_form_of_a_hole_is_closed(tmp_path):
    proofs = [
        "Proof. Admitted.",
        "Admitted.",
        "Proof.\n  split.\n  - admit.\n  - give_up.\nAdmitted.",
        "Proof.\n  split. admit. admit.\nAdmitted.",
        "Proof.\n  split. 2: admit. admit.\nAdmitted.",
        "Proof.\n  split; admit.\nAdmitted.",
        "Proof.\n  split; [ admit | admit ].\nAdmitted.",
        "Proof.\n  split.\n  - destruct a.\n    + reflexivity.\nAdmitted.",
        "Proof.\n  split.\nQed.",
        "Proof.\n  assert (flip true = false) by admit.\n  admit.\nAdmitted.",
        "Proof.\n  split.",
        "Proof.\n  split.",
    ]
    source = "Definition flip (b : bool) := if b then false else true.\n" + "\n".join(
        f"Lemma both{index} a : flip (flip a) = a /\\ flip a = flip a.\n{proof}"
        for index, proof in enumerate(proofs)
    )
    results, path = prove_source(tmp_path, source)
    assert_all_proved(results, path)
    assert path.read_text().count("Qed.") == len(proofs)


@pytest.mark.parametrize(
    "source",
    [
        """From Coq Require Import ssreflect.
        Lemma a (p q : bool) : andb p q = andb q p. Proof. by admit. Admitted.
        Lemma b (p : bool) : p = p /\\ True. Proof. have H : 0 = 0 by admit. by split; admit.
        Admitted.""",
        """From Ltac2 Require Import Ltac2.
        Lemma a (p : bool) : True /\\ p = p /\\ 1 = 1. Proof. repeat split. Qed.
        Lemma b (p : bool) : True /\\ p = p. Proof. split. admit. admit. Admitted.
        Lemma c (p : bool) : True /\\ p = p. Proof. split > [ admit | admit ]. Admitted.
        Lemma d (p : bool) : True /\\ p = p. Proof. split. Admitted.""",
        """Require Import Program.
        Obligation Tactic := idtac.
        Program Definition two : { n : nat | n > 1 } := 2.
        Next Obligation. Admitted.""",
        """Class Idempotent (f : bool -> bool) := { twice : forall b, f (f b) = f b }.
        #[export] Instance : Idempotent (fun b => b). Admitted.""",
        "Lemma a n : n + 0 = n with b m : 0 + m = m. Proof. Admitted.",
        """Set Nested Proofs Allowed.
        Lemma outer (b : bool) : True /\\ orb b b = b.
        Proof. split. - admit.
        Lemma inner c : orb c c = c. Proof. destruct c; reflexivity. Qed.
        - Lemma second : 2 = 2. Admitted. pose proof second. pose proof inner. admit.
        Admitted.""",
    ],
    ids=["ssreflect", "ltac2", "obligation", "instance", "mutual", "nested"],
)
def test_each_kind_of_proof_is_finished(tmp_path, source):
    assert_all_proved(*prove_source(tmp_path, source))


def test_by_admit_gets_one_by(tmp_path):
    source = """From Coq Require Import ssreflect.
    Lemma a (p q : Prop) (H : p) (I : q) : q. Proof. by admit. Admitted."""
    results, path = prove_source(tmp_path, source)
    assert_all_proved(results, path)
    assert path.read_text().count("by ") == 1


def test_an_admit_inside_a_user_tactic_is_a_hole(tmp_path):
    source = """Ltac later := admit. Ltac postpone x := generalize x; later.
    Lemma a : 1 = 1. Proof. later. Admitted.
    Lemma b : True /\\ 2 = 2. Proof. split; later. Admitted.
    Lemma c (n : nat) : n = n /\\ True. Proof. split. postpone (* why *) n. admit. Admitted.
    Lemma d : 0 = 1. Proof. later. Admitted."""
    results, path = prove_source(tmp_path, source, max_calls=FEW_CALLS)
    assert list_statuses(results) == [*((name, "proved") for name in "abcc"), ("d", "refuted")]
    assert path.read_text().count("Qed.") == 3 and "(* why *)" in path.read_text()
    assert is_compilable(path)


def test_plain_data_is_skipped(tmp_path):
    source = """Definition flag : bool. Admitted.
    Definition map2 (A : Type) (f : A -> A) : list A -> list A. Admitted.
    Definition claim (n : nat) : Prop. Admitted.
    Definition carrier : Type. Admitted.
    Definition first (A : Type) (x : A) : A. Proof. admit. Admitted.
    Definition maybe : option { n : nat | n > 0 }. Admitted.
    Definition tagged : nat * { n : nat | n > 0 }. Admitted.
    Inductive tuple : nat -> Type := empty : tuple 0 | more n : bool -> tuple n -> tuple (S n).
    Definition reverse n : tuple n -> tuple n. Admitted.
    Goal nat. Admitted.
    Definition witness : { n : nat | True }. Proof. unshelve eexists. admit. exact I. Admitted.
    Lemma flag_value : flag = true. Admitted."""
    results, path = prove_source(tmp_path, source, max_calls=FEW_CALLS)
    assert [result.status for result in results] == ["skipped"] * 10 + ["unproved"]
    assert all("plain data" in result.reason for result in results[:-1])
    assert path.read_text() == source


def test_a_type_with_a_specification_is_proved(tmp_path):
    source = """Require Import Bool.
    Definition decide (b : bool) : { b = true } + { b = false }. Admitted.
    Definition copy (n : nat) : { m : nat | m = n }. Admitted.
    Definition Decision (P : Prop) := { P } + { ~ P }.
    Definition decide_true : Decision True. Admitted.
    Lemma reflects : reflect True true. Admitted.
    Record Laws (f : nat -> nat) : Type := { fixes : f 0 = 0; again : f 1 = 1 }.
    Definition laws : Laws (fun n => n). Admitted.
    Definition three : { n : nat | n = 3 }. Proof. exists 3. admit. Admitted.
    Implicit Types x : nat.
    Definition either : forall b : bool, { b = b } + { False }. Admitted.
    Check eq_refl : 3 = 3."""
    results, path = prove_source(tmp_path, source)
    assert_all_proved(results, path)
    assert path.read_text().count("Defined.") == 6


def test_a_proof_keeps_only_the_lemmas_that_it_needs(tmp_path):
    source = """Parameters (T : Type) (f g h : T -> T) (both : T -> T -> T).
    Axiom swap : forall x, g (f x) = f (g x).
    Axiom drop : forall x, f (h x) = f x.
    Axiom idle : forall x, both x x = g x.
    Lemma chain a b c : g (f (h a)) = c -> both c (g (f (h b))) = both (g (f a)) (f (g b)).
    Proof. Admitted."""
    (result,), path = prove_source(tmp_path, source)
    assert result.proved and is_compilable(path)
    assert {"swap", "drop"} <= set(result.assumes) and "idle" not in result.script


def test_an_induction_is_generalized(tmp_path):
    source = """Fixpoint count n sum := match n with 0 => sum | S m => count m (S sum) end.
    Lemma shifted n sum : count n (S sum) = S (count n sum). Proof. Admitted."""
    assert_all_proved(*prove_source(tmp_path, source))
