"""The policy learner, on outcomes whose true concept is known."""

import math

import msgspec
import numpy as np
import pytest
from outcome_fixtures import FAMILY, create_outcomes

from whytac.base import archive
from whytac.base.errors import WhytacError
from whytac.corpus.outcomes import OutcomeLabel, Outcomes
from whytac.learning.outcomes.dataset import HELD_OUT_FOLD, build_dataset
from whytac.learning.outcomes.fitting import compute_held_out_loss, fit_policy
from whytac.ranking.policy import OutcomeRule, Policy, Stage
from whytac.search.predicates.registry import BITS
from whytac.search.scoring.scorer import MIN_HELD_OUT_MATCHES, PolicyScorer, convert_to_cost


def get_true_probability(holding):
    if "recurses_on" not in holding:
        return 0.03
    return 0.9 if "generalizes_changing" in holding else 0.4


def list_reasons(policy):
    return [rule.required for rule in policy.rules if rule.is_reason]


def compute_probability(policy, *names):
    facts, evidence = sum(BITS[name] for name in names), [("the tactic itself: any", 1.0)]
    score = PolicyScorer(policy).compute_score(Stage.BEFORE, FAMILY, facts, evidence)
    return math.exp(-convert_to_cost(score))


@pytest.fixture(scope="module")
def dataset():
    return build_dataset([create_outcomes(get_true_probability)])


def test_reasons_are_the_true_concept_and_have_no_idle_condition(dataset):
    policy = fit_policy(dataset, Policy()).policy
    assert list_reasons(policy) == [("recurses_on",), ("recurses_on", "generalizes_changing")]
    assert compute_probability(policy, "is_record") < 0.1
    assert compute_probability(policy, "recurses_on", "generalizes_changing") > 0.8
    assert policy.seconds == {"split": 0.002}


def test_the_distinct_good_steps_of_a_goal_share_one_credit():
    dataset = build_dataset([create_outcomes(get_true_probability)])
    steps = dataset.steps
    steps["goal"][:10], steps["tactic"][:10] = [0] * 5 + [1] * 5, [0, 0, 1, 2, 3] * 2
    steps["goal"][10:] += 2
    bad, unknown, good, closes = OutcomeLabel
    steps["label"][:10] = [good, good, good, unknown, bad, closes, bad, closes, good, unknown]
    steps["microseconds"][5:10] = [0, 0, 4000, 0, 0]
    assert dataset.credits[:10] == pytest.approx([0.5, 0.5, 0.5, 0, 0, 0.75, 0, 0.25, 0, 0])


def test_precision_is_the_share_of_good_steps_among_held_out_matches(dataset):
    for rule in fit_policy(dataset, Policy()).policy.rules:
        rows = dataset.match_rule(rule)
        rows = rows[dataset.folds[rows] == HELD_OUT_FOLD]
        assert rule.matches == len(rows)
        assert rule.precision == pytest.approx(dataset.is_good[rows].mean(), abs=1e-3)
        assert not rule.is_reason or (
            rule.matches >= MIN_HELD_OUT_MATCHES and min(rule.weights) > 0
        )


@pytest.mark.parametrize("seed", range(5))
def test_noise_gives_no_reason(seed):
    dataset = build_dataset([create_outcomes(lambda _holding: 0.3, seed=seed)])
    assert list_reasons(fit_policy(dataset, Policy()).policy) == []


def test_a_perfect_rule_with_few_held_out_matches_is_no_reason():
    dataset = build_dataset([create_outcomes(lambda holding: "recurses_on" in holding, 60)])
    assert list_reasons(fit_policy(dataset, Policy()).policy) == []


def test_a_circumstance_ranks_but_is_no_reason():
    dataset = build_dataset([create_outcomes(lambda holding: 0.9 * ("is_parameter" in holding))])
    policy = fit_policy(dataset, Policy()).policy
    assert list_reasons(policy) == []
    assert compute_probability(policy, "is_parameter") > 10 * compute_probability(policy)


def test_rules_lower_the_held_out_loss(dataset):
    with_rules, without = (fit_policy(dataset, Policy(), has_rules=flag) for flag in (True, False))
    assert without.policy.rules == [] and with_rules.loss < 0.7 * without.loss
    loss = compute_held_out_loss(dataset, with_rules.validation_policy)
    assert loss == pytest.approx(with_rules.loss, rel=0.01)


def test_excluded_goals_have_no_influence():
    outcomes, other = (create_outcomes(get_true_probability, seed=seed) for seed in (0, 1))
    other.library = "Other"
    excluded = build_dataset([outcomes, other], lambda library, _goal: library == "Other")
    assert fit_policy(excluded, Policy()) == fit_policy(build_dataset([outcomes]), Policy())


def test_a_policy_adds_to_its_base(dataset):
    inherited = OutcomeRule(family="split", required=("goal_is_conjunction",), weights=(1.0, 1.0))
    base = Policy(rules=[inherited], evidence={"the tactic itself: any": (-1.0, -1.0)})
    policy = fit_policy(dataset, base).policy
    assert inherited in policy.rules
    assert compute_probability(policy, "recurses_on") == pytest.approx(0.4, abs=0.1)


def test_a_rule_with_an_unknown_predicate_is_refused():
    with pytest.raises(WhytacError, match="from_the_future"):
        PolicyScorer(Policy(rules=[OutcomeRule(family="auto", required=("from_the_future",))]))


def test_stored_outcomes_open_whole(tmp_path):
    outcomes = create_outcomes(get_true_probability, 30)
    archive.save_archive(tmp_path / "stored", "outcomes", outcomes)
    loaded = archive.load_archive(tmp_path / "stored", "outcomes", Outcomes)
    for field in Outcomes.__struct_fields__:
        np.testing.assert_equal(getattr(loaded, field), getattr(outcomes, field))


@pytest.mark.parametrize("column", [0, 1, 2, 3, 4, 5, 8])
def test_an_invalid_stored_index_is_refused(column):
    outcomes = create_outcomes(get_true_probability, 30)
    table = outcomes.table.copy()
    table[3, column] = 1000
    with pytest.raises(ValueError, match=r"outcomes\."):
        Outcomes(**msgspec.structs.asdict(outcomes) | {"table": table})
