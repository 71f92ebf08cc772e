"""Suggestions and proofs in the tactic languages of Iris, Equations, std++ and MathComp."""

import pytest
from helpers import write_files
from prove_helpers import assert_all_proved, prove_source

import whytac
from whytac.coq.project import installation
from whytac.rendering import markdown
from whytac.search.ssreflect import find_ssreflect_spelling
from whytac.suggesting import lookahead
from whytac.suggesting.checking import SuggestionTimeouts

SEPARATOR = "-" * 38
IRIS_HEADER = """From iris.proofmode Require Import tactics.
Section logic. Context {PROP : bi}. Implicit Types A B C : PROP.
"""
MATHCOMP_HEADER = "From mathcomp Require Import ssreflect ssrfun ssrbool eqtype ssrnat seq.\n"


def require_library(name):
    """Return a mark that skips a test unless the library `name` is installed."""
    installed = installation.list_installed_libraries(installation.find_installation())
    return pytest.mark.skipif(name not in installed, reason=f"{name} is not installed")


@pytest.fixture
def suggest(tmp_path, monkeypatch):
    """Return a function from a source to its results, with timeouts that allow for load."""
    monkeypatch.setattr(lookahead, "_MAX_MOVE_TIMEOUT", 0.5)

    def suggest_source(source):
        with whytac.Session(write_files(tmp_path, {"Goals.v": source})) as session:
            session.timeouts = SuggestionTimeouts(per_tactic=2.0, total=10.0)
            return session.suggest(top=8)

    return suggest_source


def list_tactics(result):
    """Return the suggested tactics of `result`."""
    return [suggestion.tactic for suggestion in result.suggestions]


@require_library("iris.proofmode.tactics")
def test_iris_suggestions_name_hypotheses_and_hide_internals(suggest):
    wand, entry = suggest(
        IRIS_HEADER
        + """Lemma wand A B C : □ C -∗ (A -∗ B) -∗ A -∗ B.
        Proof. iIntros "#kept step start". Admitted.
        Lemma entry A (F : nat -> PROP) : A ∗ (∃ k, F k) -∗ ∀ n, F (S n).
        Proof. Admitted. End logic."""
    )
    lines = ['"kept" : C', f"{SEPARATOR}□", '"step" : A -∗ B', '"start" : A', f"{SEPARATOR}∗", "B"]
    assert wand.goal.conclusion.splitlines() == lines
    applied = wand.suggestions[list_tactics(wand).index('iApply "step"')]
    assert f'    "start" : A\n    {SEPARATOR}∗\n    A' in markdown.format_suggestion(applied)
    shown = " ".join(map(markdown.format_suggestion, wand.suggestions))
    assert not any(word in shown for word in ("envs_", "env_", "tac_", "bi_car"))
    assert {"red", "split", "constructor", "destruct PROP"}.isdisjoint(list_tactics(wand))
    assert 'iIntros "[HA [%k HF]] %n"' in list_tactics(entry)
    assert {"apply from_sep", "induction PROP"}.isdisjoint(list_tactics(entry))


@require_library("iris.proofmode.tactics")
def test_iris_proofs_stay_in_the_proof_mode(tmp_path):
    source = """Lemma split A B C : (A -∗ B) -∗ (A -∗ C) -∗ A ∗ A -∗ C ∗ B. Proof. Admitted.
        End logic."""
    results, path = prove_source(tmp_path, IRIS_HEADER + source)
    assert_all_proved(results, path)
    assert "iIntros" in path.read_text() and "iApply" in path.read_text()


@require_library("Equations.Prop.Equations")
def test_equations_functions_get_simp_and_funelim(suggest):
    unfolded, general = suggest(
        """From Equations Require Import Equations.
        Equations half (n : nat) : nat := half 0 := 0; half 1 := 0; half (S (S n)) := S (half n).
        Lemma step n : half (S (S n)) <= S n. Proof. Admitted.
        Lemma bound n : half n <= n. Proof. Admitted."""
    )
    assert "simp half" in list_tactics(unfolded)
    assert "rewrite half_equation_3" not in list_tactics(unfolded)
    assert "funelim (half n)" in list_tactics(general)


@require_library("stdpp.sets")
def test_set_solver_closes_a_goal_about_sets(suggest):
    (result,) = suggest(
        """From stdpp Require Import sets.
        Lemma difference `{Set_ A C} (X Y : C) : X ∖ Y ⊆ Y ∪ X. Proof. Admitted."""
    )
    assert (result.suggestions[0].tactic, result.suggestions[0].closes_goal) == ("set_solver", True)


@require_library("stdpp.gmap")
def test_set_solver_is_preferred_to_general_automation(suggest):
    (result,) = suggest(
        """From stdpp Require Import gmap.
        Lemma meet (A B : gset nat) : A ∩ B ⊆ B ∪ A. Proof. Admitted."""
    )
    assert result.suggestions[0].tactic == "set_solver"


@require_library("mathcomp.ssreflect.seq")
def test_mathcomp_proofs_use_views(tmp_path):
    source = "Lemma views (f : nat -> nat) m n b : b && (m == n) -> f n = f m. Proof. Admitted."
    results, path = prove_source(tmp_path, MATHCOMP_HEADER + source)
    assert_all_proved(results, path)
    assert "/andP" in path.read_text() and "/eqP" in path.read_text()


@require_library("mathcomp.ssreflect.seq")
def test_ssreflect_spellings_are_checked_in_coq(tmp_path):
    source = MATHCOMP_HEADER + "Lemma swap m n (bound : n < 3) : m + n = n + m.\nProof.\nAdmitted."
    with whytac.Session(write_files(tmp_path, {"Swap.v": source})) as session:
        session.move_to(source, 3, None)
        with session.context.open_proof_context() as context:
            spellings = {
                step: find_ssreflect_spelling(context.environment, (), step, timeout=5)
                for step in ("rewrite <- addnC", "induction m", "induction n")
            }
    assert spellings["rewrite <- addnC"][0] == "by rewrite -addnC"
    assert (
        spellings["induction m"][0] == "elim: m" and len(spellings["induction m"][1].subgoals) == 2
    )
    assert spellings["induction n"] is None


def test_an_imported_alias_replaces_a_qualified_name(tmp_path):
    library = """Module Theory. Parameter f : nat -> nat. Axiom fixed : forall n, f (f n) = n.
        Module Exports. Definition fixed := fixed. End Exports. End Theory."""
    source = """Require Import Library. Import Theory.Exports.
        Lemma twice n : Theory.f (Theory.f n) = n. Proof. Admitted."""
    with whytac.Session(write_files(tmp_path, {"Use.v": source, "Library.v": library})) as session:
        session.move_to(source, 2, source.splitlines()[1].index("Admitted"))
        with session.context.open_proof_context() as context:
            assert context.encoder.resolve_lemma("Library", "Theory.fixed", "") == "fixed"
