"""The search against real Coq. Budgets count tactic calls, not seconds."""

import math
from contextlib import closing, contextmanager

import pytest
from helpers import is_compilable, write_files

from whytac.context.file_context import FileContext
from whytac.coq.open_file import OpenFile
from whytac.corpus.environment import TacticFailure, TacticRejected, TacticSuccess, TacticTimeout
from whytac.discovery import portfolio
from whytac.discovery.portfolio import find_script
from whytac.ranking.compiled_model import open_model
from whytac.ranking.settings import BUNDLED_MODEL_PATH
from whytac.search.budget import Budget
from whytac.search.config import SearchConfig
from whytac.search.minimizer import generate_hint_reductions, measure_proof
from whytac.search.script import ProofScript
from whytac.search.solver import warm_up_search
from whytac.search.statistics import SearchStatistics
from whytac.search.step import Tactic

PRELUDE = """Require Import Arith Lia List RelationClasses. Import ListNotations.
Fixpoint twice n := match n with 0 => 0 | S k => S (S (twice k)) end.
Fixpoint shift n total := match n with 0 => total | S m => shift m (S total) end.
Fixpoint drop_key k l :=
  match l with [] => [] | h :: t => if h =? k then t else h :: drop_key k t end.
Inductive chain : nat -> nat -> Prop :=
| chain_end n : chain n n
| chain_link n m : chain (S (S n)) m -> chain n m.
Inductive zipped : list nat -> list nat -> Prop :=
| zipped_nil : zipped [] []
| zipped_cons a p q : zipped p q -> zipped (a :: p) (S a :: q).
Parameters (T : Type) (f g h : T -> T) (both : T -> T -> T) (good : T -> Prop).
Axiom swap : forall x, g (f x) = f (g x).
Axiom absorb : forall x, f (h x) = f x.
Axiom unrelated : forall x, both x x = g x.
Definition preserved (k : T -> T) := forall x, good x -> good (k x).
"""
MAX_TACTIC_CALLS = 3000


@pytest.fixture(scope="module")
def open_proof(tmp_path_factory):
    layers = open_model(BUNDLED_MODEL_PATH)
    with closing(OpenFile(tmp_path_factory.mktemp("search") / "Scratch.v")) as file:
        context = FileContext(file, lambda: layers)

        @contextmanager
        def open_last_proof(source):
            sentences = file.load(PRELUDE + source)
            context.document.advance_to(sentences)
            with context.open_proof_context() as proof_context:
                yield proof_context

        yield open_last_proof


def search(open_proof, source, **options):
    with open_proof(source) as context:
        warm_up_search(context)
        root = context.environment.root
        (goal,) = context.get_traced_goals(root)
        budget = Budget(max_tactic_calls=MAX_TACTIC_CALLS)
        script = find_script(context, root, goal, budget=budget, **options)
        return script and "\n".join(script.format_lines(str))


@pytest.mark.parametrize(
    ("source", "generator_name"),
    [
        ("Goal forall n total, shift n (S total) = S (shift n total).", "induction"),
        ("Goal forall a b, twice a = twice b -> a = b.", "induction"),
        ("Goal forall n m, chain n m -> n <= m.", "induction"),
        ("Goal forall k l, length (drop_key k l) <= length l.", "case-split"),
        ("Goal forall a p q, zipped (a :: p) q -> q <> [].", "inversion"),
        (
            "Goal forall (w : nat -> nat) n m, (forall i, w i < w (S (S i))) -> chain n m -> "
            "w n <= w m.",
            "induction",
        ),
        (
            "Parameter below : T -> T -> Prop. Declare Instance trans : Transitive below.\n"
            "Goal forall a b, below a (f b) -> (forall x, below (f x) x) -> below a b.",
            None,
        ),
        (
            "Ltac factorize := exists 7, 11; lia.\n"
            "Goal exists p q, 1 < p /\\ 1 < q /\\ p * q = 40 + 37.",
            "unused-tactic",
        ),
        ("Goal exists n, twice n = 6.", "witness"),
        ("Goal forall k, preserved k -> preserved (fun x => k (k x)).", None),
        ("Goal forall a b, both (g (f (h a))) b = both (f (g a)) b.", None),
    ],
)
def test_theorem_is_proved_within_the_call_budget(
    open_proof, tmp_path, monkeypatch, source, generator_name
):
    # A recorded tactic may do the same as the generator's move.
    config = SearchConfig(generator_costs={"ranker": math.inf})
    monkeypatch.setattr(portfolio, "get_config", lambda _variant: config)
    statistics = SearchStatistics()
    # Only variant 0 runs the inductive prover, which would precede the generator under test.
    script = search(open_proof, source, observer=statistics, variant=1)
    assert script and is_compilable(
        write_files(tmp_path, {"Proved.v": f"{PRELUDE}{source}\n{script}\nQed."})
    )
    assert generator_name is None or statistics.generators[generator_name].proofs == 1
    assert "unrelated" not in script and "pose proof" not in script


def test_similar_proof_is_replayed_with_mapped_names(open_proof):
    source = """Parameters (lo hi : T -> T) (p q : T -> Prop).
    Axiom lo_step : forall x, p (lo (f (g (h x)))) -> q (lo x). Axiom lo_base : forall x, p (lo x).
    Axiom hi_step : forall x, p (hi (f (g (h x)))) -> q (hi x). Axiom hi_base : forall x, p (hi x).
    Opaque twice. Definition hidden (P : Prop) := twice 0 = 0 -> P.
    Lemma lo_fact x : hidden (q (lo x)).
    Proof. intros _. assert (E := lo_base (f (g (h x)))). exact (lo_step x E). Qed.
    Lemma hi_fact x : hidden (q (hi x))."""
    statistics = SearchStatistics()
    assert search(open_proof, source, observer=statistics)
    assert statistics.generators["analogy"].proofs == 1


def test_edit_that_needs_backtracking_across_sentences_is_refused(open_proof):
    source = """Inductive choice (n : nat) : Prop :=
    | first_choice : n = 1 -> choice n | second_choice : n = 2 -> choice n. Goal choice 2."""
    closing = (ProofScript((Tactic("reflexivity"),)),)
    with open_proof(source) as context:
        environment = context.environment
        seconds = [
            measure_proof(environment, environment.root, ProofScript((Tactic(name),), closing))
            for name in ("constructor", "apply second_choice")
        ]
    assert [value is not None for value in seconds] == [False, True]


def test_hints_are_reduced_to_those_in_the_trace(open_proof):
    hints = Tactic("eauto using", ("absorb", "swap", "unrelated"), ", ")
    with open_proof("Lemma commute x : g (f x) = f (g x).") as context:
        environment = context.environment
        (reduced,) = generate_hint_reductions(
            environment, Budget(), ProofScript((hints,)), environment.root
        )
    assert reduced.steps == ["eauto using swap"]


def test_existential_variable_of_the_goal_is_not_a_hole_of_the_tactic(open_proof):
    with open_proof("Goal exists j k : nat, j = k. do 2 eexists.") as context:
        environment = context.environment
        (outcome,) = environment.try_tactics(environment.root, ["apply eq_refl"], timeout=5)
    assert isinstance(outcome, TacticSuccess)


def test_excluded_lemma_is_never_used(open_proof):
    source = "Goal forall x, g (f x) = f (g x)."
    assert "swap" in search(open_proof, source)
    assert search(open_proof, source, is_excluded="swap".__eq__) is None


def test_rejected_script_is_replaced_by_another(open_proof):
    offered = []

    def accept(script):
        offered.append(script.format_tactic())
        return len(offered) == 2

    assert search(open_proof, "Goal forall a b : nat, a = b -> b = a \\/ a <= b.", accept=accept)
    assert len(set(offered)) == 2


def test_script_names_what_it_mentions(open_proof):
    script = search(open_proof, "Goal forall l k, length (drop_key k l) <= length l.")
    assert "destruct (Nat.eqb_spec a k)" in script or "destruct (a =? k)" in script
    assert "induction l as [| a l IHl]" in script


def test_batch_reports_each_kind_of_outcome(open_proof):
    tactics = ["fail", "repeat pose proof I", "no_such_tactic", "split +", "admit", "split"]
    with open_proof("Lemma pair (n : nat) (H : n = 0) : n <= 1 /\\ True.") as context:
        environment = context.environment
        (goal,) = environment.get_goals(environment.root)
        outcomes = environment.try_tactics(environment.root, tactics, timeout=1)
        (fast,) = environment.try_tactics(
            environment.root, ["split"], timeout=60, strict=False, known_goal=goal
        )
        assert fast.subgoals == outcomes[-1].subgoals == environment.get_goals(fast.state)
    expected = [TacticFailure, TacticTimeout, TacticFailure, TacticFailure, TacticRejected]
    assert [type(outcome) for outcome in outcomes] == [*expected, TacticSuccess]
    assert [subgoal.hypotheses for subgoal in fast.subgoals] == [goal.hypotheses] * 2
