"""The boosting gain, and the rule grown from it, against hand computations."""

import numpy as np
import pytest
from corpus_fixtures import EQ, NAT, SUCCESSOR, ZERO, append_step

from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.tables import CorpusFile
from whytac.learning.rule_grower import CONDITION_PENALTY, L2_REGULARIZATION, compute_gain
from whytac.learning.rule_search import RuleSearch
from whytac.learning.training_set import TrainingSet
from whytac.ranking.binned_features import SUPPORT_COLUMN
from whytac.rules.clause import MAX_ARGUMENTS, Rule
from whytac.rules.matcher import find_match
from whytac.rules.unary import encode_states_with_predicates

STATE_COUNT = 40
# The goal is `0 = 0` in these states, and `0 = S 0` in the others.
IS_REFLEXIVE = np.arange(STATE_COUNT) < STATE_COUNT // 2
BIAS_RULE = Rule(tactic="reflexivity", body=())


@pytest.mark.parametrize(
    ("first_sum", "second_sum", "sign", "expected_numerator"),
    [(3.0, 3.0, 1, 6**2), (1.0, 5.0, 1, 4 * 5), (-3.0, -3.0, -1, 6**2), (0.0, 5.0, 1, 0)],
)
def test_gain_is_the_newton_gain_reduced_by_fold_disagreement(
    first_sum, second_sum, sign, expected_numerator
):
    expected = expected_numerator / (4 + L2_REGULARIZATION)
    assert compute_gain(first_sum, second_sum, 4.0, sign) == pytest.approx(expected)


@pytest.mark.parametrize(("first_sum", "second_sum"), [(-1.0, 50.0), (-3.0, -3.0)])
def test_gain_is_negative_if_a_fold_has_the_wrong_sign(first_sum, second_sum):
    assert compute_gain(first_sum, second_sum, 4.0, 1) < 0


@pytest.fixture(scope="module")
def search():
    """A search over one candidate in each state, which is correct where `IS_REFLEXIVE`."""
    builder = CorpusBuilder()
    for index, is_reflexive in enumerate(IS_REFLEXIVE):
        builder.begin_proof(f"proof{index}", index + 1)
        append_step(builder, (EQ, NAT, ZERO, ZERO if is_reflexive else (SUCCESSOR, ZERO)))
    encoder = StateEncoder(builder.build(CorpusFile(library="Sample", path="Sample.v")))
    steps = np.arange(STATE_COUNT)
    training_set = TrainingSet(
        steps=steps,
        states=encode_states_with_predicates(encoder, steps),
        candidate_offsets=np.arange(STATE_COUNT + 1),
        head_keys=None,
        arguments=np.full((STATE_COUNT, MAX_ARGUMENTS), -1, np.int32),
        bins=np.zeros((STATE_COUNT, SUPPORT_COLUMN + 1), np.uint8),
        label_flags=IS_REFLEXIVE.astype(np.uint16),
        bias_rules={},
    )
    return RuleSearch(training_set, encoder, np.ones(STATE_COUNT, bool))


@pytest.mark.parametrize("sign", [1, -1])
def test_grown_rule_has_the_hand_computed_coverage_gain_and_weight(search, sign):
    sample = search.sample_candidates(
        BIAS_RULE, np.arange(STATE_COUNT), np.ones(STATE_COUNT), IS_REFLEXIVE, False, 0
    )
    sample.examples["fold"] = np.arange(STATE_COUNT) % 2
    # Every candidate has the probability 1/2.
    grown = search.grow_rule(sample, IS_REFLEXIVE - 0.5, np.full(STATE_COUNT, 0.25), sign)
    expected_coverage = (IS_REFLEXIVE if sign > 0 else ~IS_REFLEXIVE).tolist()
    gradient_sum, hessian_sum = sign * 20 * 0.5, 20 * 0.25 + L2_REGULARIZATION
    assert grown.is_covered.tolist() == expected_coverage
    assert grown.weight == pytest.approx(gradient_sum / hessian_sum)
    assert len(grown.refinements) == 1
    length = (1 - grown.gain / (gradient_sum**2 / hessian_sum)) / CONDITION_PENALTY
    # A unary predicate has the length 1, and a new variable 1.1.
    assert length == pytest.approx(1.0 if sign > 0 else 1.1)
    (pattern,) = search.decode_rule(BIAS_RULE, grown.refinements, grown.weight).body
    states = map(search.training_set.states.get_state, range(STATE_COUNT))
    assert [bool(find_match(nodes, pattern)) for nodes in states] == expected_coverage
