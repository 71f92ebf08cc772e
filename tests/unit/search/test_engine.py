"""The search engine on a scripted environment, in which a goal is just a name."""

import itertools
import math
from dataclasses import replace

import pytest
from scipy.special import logit

from whytac.context.goal_encoder import TracedGoal
from whytac.corpus.environment import TacticFailure, TacticSuccess, TacticTimeout
from whytac.corpus.goal import Goal, Hypothesis
from whytac.ranking.policy import Policy
from whytac.search.budget import Budget
from whytac.search.config import SearchConfig, get_config
from whytac.search.engine import ProofSearch
from whytac.search.move import MoveGenerator, Phase, create_move
from whytac.search.scoring.ranker import create_unranked_move
from whytac.search.solver import build_script
from whytac.search.statistics import SearchStatistics


class ScriptedEnvironment:
    """`rules[conclusion][tactic]` lists the subgoals. `durations` makes a tactic slow."""

    def __init__(self, rules, durations=None):
        self.rules, self.durations, self.calls = rules, durations or {}, []

    def try_tactics(self, state, tactics, *, timeout, known_goal, **_options):
        outcomes = []
        for text in tactics:
            tactic = text.removesuffix("; auto")
            self.calls.append((known_goal.conclusion, tactic))
            subgoals = self.rules.get(known_goal.conclusion, {}).get(tactic)
            if self.durations.get(tactic, 0) > timeout:
                outcomes.append(TacticTimeout(seconds=timeout))
            elif subgoals is None:
                outcomes.append(TacticFailure())
            else:
                goals = tuple(g if isinstance(g, Goal) else Goal(conclusion=g) for g in subgoals)
                outcomes.append(TacticSuccess(state=(*state, tactic), subgoals=goals))
        return outcomes

    def focus_goal(self, state, goal_index):
        return (*state, str(goal_index))


class ScriptedRanker:
    """Scores each move by the probability in its evidence, whether or not it has run."""

    def __init__(self, traced, _state):
        self.traced, self.is_normalizable = traced, False

    def generate_moves(self, generator):
        return list(generator.generate(self.traced))

    def rank_moves(self, generator, moves):
        penalty = 2 * self.is_normalizable
        return [
            replace(
                create_unranked_move(generator, move), score=logit(move.evidence["p"]) - penalty
            )
            for move in moves
        ]

    def rank_result(self, ranked, _subgoals):
        return ranked


def create_generator(probabilities, phase=Phase.UNSAFE):
    moves = [create_move(tactic, evidence={"p": p}) for tactic, p in probabilities.items()]
    return MoveGenerator(name=phase.name, phase=phase, generate=lambda _view: moves)


def generate_proofs(environment, *generators, budget=None, **options):
    search = ProofSearch(
        environment,
        (),
        TracedGoal(goal=Goal(conclusion="root")),
        generators=generators,
        create_ranker=ScriptedRanker,
        policy=options.pop("policy", Policy()),
        config=options.pop("config", SearchConfig()),
        budget=budget or Budget(max_tactic_calls=500),
        **options,
    )
    for edges in search.generate_proofs():
        yield [step.removesuffix("; auto") for step in build_script(edges).steps]


def test_every_subgoal_is_solved_in_order():
    rules = {"root": {"split": ["A", "B"]}, "A": {"a": []}, "B": {"reduce": ["C"]}, "C": {"c": []}}
    generator = create_generator(dict.fromkeys(("split", "a", "reduce", "c"), 0.2))
    proofs = generate_proofs(ScriptedEnvironment(rules), generator)
    assert next(proofs) == ["split", "a", "reduce", "c"]


def test_search_continues_after_a_rejected_proof():
    rules = {"root": {"split": ["A", "B"]}, "A": {"a": [], "z": []}, "B": {"b": [], "y": []}}
    generator = create_generator({"split": 0.5, "a": 0.4, "b": 0.4, "y": 0.001, "z": 0.001})
    proofs = list(generate_proofs(ScriptedEnvironment(rules), generator))
    assert proofs[0] == ["split", "a", "b"] and len(proofs) > 1 and proofs[1] != proofs[0]


def test_only_the_first_safe_move_is_followed():
    environment = ScriptedEnvironment({"root": {"first": ["A"], "second": ["B"]}})
    safe = create_generator({"first": 0.9, "second": 0.9}, Phase.SAFE)
    assert list(generate_proofs(environment, safe)) == []
    assert {conclusion for conclusion, _ in environment.calls} == {"root", "A"}


def test_unsafe_moves_are_still_tried_after_a_safe_move():
    environment = ScriptedEnvironment({"root": {"normalize": ["A"], "finish": []}})
    generators = create_generator({"normalize": 0.9}, Phase.SAFE), create_generator({"finish": 0.5})
    assert next(generate_proofs(environment, *generators)) == ["finish"]
    assert environment.calls.index(("root", "normalize")) < environment.calls.index(
        ("root", "finish")
    )


def test_cycle_terminates_without_exhausting_the_budget():
    environment = ScriptedEnvironment({"root": {"flip": ["A"]}, "A": {"flip": ["root"]}})
    assert list(generate_proofs(environment, create_generator({"flip": 0.9}))) == []
    assert environment.calls == [("root", "flip"), ("A", "flip")]


def test_tactic_call_budget_bounds_an_infinite_search():
    rules = {"root" + "'" * depth: {"grow": ["root" + "'" * (depth + 1)]} for depth in range(99)}
    environment, budget = ScriptedEnvironment(rules), Budget(max_tactic_calls=20)
    assert list(generate_proofs(environment, create_generator({"grow": 0.9}), budget=budget)) == []
    assert len(environment.calls) == budget.tactic_calls == 20


@pytest.mark.parametrize(("seconds", "is_proved"), [(0.5, True), (60, False)])
def test_timed_out_move_is_retried_with_longer_timeouts(seconds, is_proved):
    environment = ScriptedEnvironment({"root": {"slow": []}}, {"slow": seconds})
    proofs = list(generate_proofs(environment, create_generator({"slow": 0.5})))
    assert bool(proofs) == is_proved and 1 < len(environment.calls) < 6


def test_proof_of_a_renamed_goal_is_reused():
    def create_goal(name):
        return Goal(conclusion=f"P {name}", hypotheses=(Hypothesis(name=name, type="nat"),))

    rules = {
        "root": {"split": [create_goal("x"), create_goal("y")]},
        "P x": {"finish x": []},
        "P y": {"finish y": []},
    }
    generator = create_generator({"split": 0.5, "finish x": 0.5})
    proofs = generate_proofs(ScriptedEnvironment(rules), generator)
    assert next(proofs) == ["split", "finish x", "finish y"]


def test_disabled_generator_never_runs():
    environment = ScriptedEnvironment({"root": {"replay": []}})
    generator = create_generator({"replay": 0.9}, Phase.REPLAY)
    config = SearchConfig(generator_costs={"REPLAY": math.inf})
    assert list(generate_proofs(environment, generator, config=config)) == []
    assert environment.calls == []


def test_slow_tactic_is_tried_after_a_quick_one_of_equal_score():
    environment = ScriptedEnvironment({})
    policy = Policy(seconds={"slow": 0.04, "quick": 0.0001})
    list(generate_proofs(environment, create_generator({"slow": 0.5, "quick": 0.5}), policy=policy))
    assert environment.calls == [("root", "quick"), ("root", "slow")]


def test_observer_counts_calls_and_successes():
    statistics = SearchStatistics()
    environment = ScriptedEnvironment({"root": {"works": []}})
    next(
        generate_proofs(
            environment, create_generator({"fails": 0.6, "works": 0.5}), observer=statistics
        )
    )
    totals = statistics.generators["UNSAFE"]
    assert (totals.calls, totals.successes, totals.timeouts) == (2, 1, 0)


def test_cancellation_propagates():
    def cancel():
        raise InterruptedError

    budget = Budget(check_cancelled=cancel)
    with pytest.raises(InterruptedError):
        next(generate_proofs(ScriptedEnvironment({}), create_generator({"a": 1}), budget=budget))


def test_variants_are_distinct():
    configs = [get_config(variant) for variant in range(12)]
    assert all(first != second for first, second in itertools.combinations(configs, 2))


def test_unlikely_move_at_the_root_is_not_starved_by_an_endless_likely_path():
    rules = {"root" + "'" * depth: {"grow": ["root" + "'" * (depth + 1)]} for depth in range(99)}
    rules["root"]["finish"] = []
    generator = create_generator({"grow": 0.95, "finish": 0.001})

    def count_calls(depth_costs):
        environment = ScriptedEnvironment(rules)
        config = SearchConfig(depth_costs=depth_costs)
        assert next(generate_proofs(environment, generator, config=config)) == ["finish"]
        return len(environment.calls)

    assert 2 * count_calls((0.0, 1.5)) < count_calls((0.0,))


def test_sibling_of_a_rejected_closer_is_still_followed():
    rules = {
        "root": {"split": ["A", "B"]},
        "A": {"reduce": ["C"], "cheat": []},
        "B": {"late": [], "later": []},
        "C": {"finish": []},
    }
    priors = {"split": 0.5, "reduce": 0.5, "cheat": 0.45, "finish": 0.5}
    priors |= {"late": 1e-4, "later": 1e-7}
    proofs = list(generate_proofs(ScriptedEnvironment(rules), create_generator(priors)))
    assert proofs[0] == ["split", "cheat", "late"]
    assert any("finish" in proof for proof in proofs[1:])
