"""The predicates of outcome rules on real goals: when each holds, and what it then says."""

import subprocess
from contextlib import contextmanager

import pytest

import whytac
from whytac.context.notation import LiveNotation
from whytac.corpus.environment import TacticSuccess
from whytac.ranking.policy import OutcomeRule
from whytac.search.config import SearchConfig
from whytac.search.exploration import list_generators, rank_generators
from whytac.search.move import Phase, create_move
from whytac.search.moves.standard import generate_standard_tactics
from whytac.search.predicates import wording
from whytac.search.predicates.effects import Effect
from whytac.search.predicates.registry import BITS, PREDICATES
from whytac.search.scope import SearchScope
from whytac.search.scoring.written_terms import register_written_term
from whytac.search.solver import Solver
from whytac.service.rule_listing import list_learned_rules
from whytac.suggesting.reasons import RuleFormatter

PRELUDE = """Require Import Lia.
Fixpoint shift n total := match n with 0 => total | S m => shift m (S total) end.
Definition pick (b : bool) (n : nat) := if b then n else 0.
Definition small n := n < 5.
Inductive odd : nat -> Prop := one : odd 1 | more n : odd n -> odd (S (S n)).
Definition symmetric A (f : A -> A -> A) := forall a b, f a b = f b a.
Axiom shift_law : symmetric nat shift.
Axiom shift_zero : forall n, shift n 0 = n.
Goal forall (f : nat -> bool) (n m : nat), """


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with whytac.Session(tmp_path_factory.mktemp("predicates") / "Scratch.v") as session:
        yield session


@contextmanager
def open_ranker(session, proof):
    source = f"{PRELUDE}{proof}"
    session.move_to(source, source.count("\n") + 1, None)
    with session.context.open_proof_context() as context:
        environment = context.environment
        goal = context.get_traced_goals(environment.root)[0]
        solver = Solver(SearchScope(context), SearchConfig())
        yield solver.create_ranker(goal, environment.focus_goal(environment.root, 0))


def describe_condition(session, proof, tactic, predicate):
    """Return the English of `predicate` for `tactic` after `proof`, or None if it does not hold."""
    with open_ranker(session, proof) as ranker:
        view, context = ranker.view, ranker.view.scope.context
        register_written_term(view, tactic)
        (ranked,) = ranker.rank_moves(generate_standard_tactics, [create_move(tactic)])
        (outcome,) = context.environment.try_tactics(view.state, [tactic], timeout=5)
        subgoals = outcome.subgoals if isinstance(outcome, TacticSuccess) else ()
        facts = ranker.rank_result(ranked, subgoals).facts if subgoals else ranked.facts
        notation = LiveNotation(context, view.traced, view.state, view.query)
        effect = Effect(view, subgoals, 1) if subgoals else None
        formatter = RuleFormatter(view, notation, ranked.action, effect)
        rule = OutcomeRule(family=ranked.action.family, required=(predicate,))
        # The bits that rank a step agree with the tests that explain it.
        assert formatter.is_match(rule) == bool(facts & BITS[predicate])
        return formatter.describe_rule(rule).english if formatter.is_match(rule) else None


SHIFT = "shift n m = n + m. intros."
REVERTING = "revert m; induction n"
STEP_CASE = "shift n 1 = S n. induction n as [|k known]; intros. reflexivity."


@pytest.mark.parametrize(
    ("proof", "tactic", "predicate", "expected"),
    [
        (SHIFT, "induction n", "recurses_on", "`shift` recurses on `n`"),
        (SHIFT, "induction m", "recurses_on", None),
        (SHIFT, REVERTING, "generalizes_changing", "`m` changes in the recursive call of `shift`"),
        (SHIFT, "induction n", "generalizes_changing", None),
        ("n + m = m + n. intros.", REVERTING, "generalizes_changing", None),
        (SHIFT, "simpl", "reduces", None),
        ("shift (S n) m = m. intros.", "simpl", "reduces", "`shift (S n) m` reduces"),
        ("shift 1 m = S m. intros.", "reflexivity", "sides_convertible", "equal after computation"),
        ("shift n 1 = S n. intros.", "reflexivity", "sides_convertible", None),
        ("(if f n then n else m) > 0. intros.", "destruct (f n)", "blocks_match", "stuck on `f n`"),
        ("(if f n then n else m) > 0. intros.", "destruct n", "blocks_match", None),
        ("pick (f n) m <= m. intros.", "destruct (f n)", "is_inspected_by", "`pick` is defined by"),
        (STEP_CASE, "rewrite known", "is_induction_hypothesis", "`known` is the induction"),
        ("n = m -> m = n. intros.", "rewrite H", "is_induction_hypothesis", None),
        ("odd (S (S n)). intros.", "constructor", "constructor_concludes", "constructor `more`"),
        ("odd n. intros.", "constructor", "constructor_concludes", None),
        ("odd (n + n) -> False. intros.", "induction H", "forgets_index", "the index `n + n`"),
        ("odd n -> n > 0. intros.", "induction H", "forgets_index", None),
        ("odd 0 -> False. intros.", "inversion H", "has_constructor_index", "`H` is about `0`"),
        ("S n = 0 -> False. intros.", "discriminate", "hypothesis_clashes", "`H` equates two"),
        ("shift m 0 > n. intros.", "rewrite shift_zero", "left_matches", "matches `shift m 0`"),
        ("shift m 1 > n. intros.", "rewrite shift_zero", "left_matches", None),
        ("shift m 1 = n. intros.", "rewrite shift_law", "left_matches", None),
        ("small n. intros.", "unfold small", "heads_goal", "the definition `small`"),
        ("n < m -> n < 2 * m. intros.", "lia", "is_linear_arithmetic", "linear arithmetic"),
        ("n < m -> n < n * m. intros.", "lia", "is_linear_arithmetic", None),
        ("n < 3 -> n < m. intros.", "lia", "unknowns_constrained", None),
        ("n = m -> f n = f m. intros.", "congruence", "sides_equated", "the hypotheses equate"),
        ("shift n m = 0 -> shift (S n) 0 = shift n m. intros.", "simpl", "exposes_side", None),
        ("shift n 1 = m -> shift (S n) 0 = m. intros.", "simpl", "exposes_side", "a side of `H`"),
        ("n < 2 * m -> n < Nat.pow 2 n. intros.", "lia", "is_linear_arithmetic", None),
        ("0 <= Nat.pow n 2. intros.", "lia", "is_linear_arithmetic", None),
        ("n = m -> n <> m \\/ n = m. intros.", "right", "right_disjunct_follows", "is immediate"),
        ("n = m -> n <> m \\/ n = m. intros.", "left", "left_disjunct_follows", None),
        ("0 <= m -> m = n. intros.", "inversion H", "has_constructor_index", None),
        ("m <= 0 -> m = n. intros.", "inversion H", "has_constructor_index", "`H` is about `0`"),
    ],
)
def test_predicate(session, proof, tactic, predicate, expected):
    english = describe_condition(session, proof, tactic, predicate)
    assert english is None if expected is None else expected in english


def test_every_predicate_has_general_english():
    arguments = wording.get_placeholders("rewrite $L in $H2")
    assert all("{" not in wording.describe_predicate(name, arguments) for name in PREDICATES)


def test_exported_clauses_match_in_prolog_as_in_the_scorer(session, tmp_path):
    with open_ranker(session, "odd n -> n = m -> shift (S n) m = n + m. intros.") as ranker:
        generators = [*list_generators(*Phase), generate_standard_tactics]
        moves = rank_generators(ranker, generators)[::4]
        rules = [ranker.scorer.match_rules(move.action.family, move.facts) for move in moves]
    clauses = [list_learned_rules(include_all=True).format_program()]
    for index, move in enumerate(moves):
        for name in (name for name, bit in BITS.items() if move.facts & bit):
            literal = wording.format_literal(name).replace("(G", "(S").replace("(S", f"({index}")
            clauses.append(f":- assertz({literal}).")
        goal = f'member(F, ["{move.action.family}", "any tactic"]), good({index}, F, {index})'
        clauses.append(f":- aggregate_all(count, ({goal}), Count), writeln(Count).")
    (path := tmp_path / "rules.pl").write_text("\n".join(clauses))
    process = subprocess.run(
        ["swipl", "-g", "halt", path], capture_output=True, text=True, check=True
    )
    assert [*map(int, process.stdout.split())] == [*map(len, rules)] and any(rules)
    assert process.stderr == ""
