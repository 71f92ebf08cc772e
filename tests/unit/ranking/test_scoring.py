import numpy as np
import pytest
from scipy.special import softmax

from whytac.ranking.binned_features import BIN_COUNT, KIND_COLUMN, SUPPORT_COLUMN, WEIGHTS_SHAPE
from whytac.ranking.score import RuleActivations, apply_softmax, sum_scores


@pytest.mark.parametrize("scores", [[], [0], [1.5, -2, 0.25], [900, 899], [-900, -901]])
def test_softmax_includes_a_zero_score_for_no_candidate(scores):
    probabilities = np.array(scores, np.float32)
    apply_softmax(probabilities)
    assert probabilities == pytest.approx(softmax([*scores, 0])[:-1], abs=1e-6)


def test_score_is_the_sum_of_feature_weights_and_matched_rule_weights():
    random = np.random.default_rng(0)
    bins = random.integers(0, BIN_COUNT, (3, SUPPORT_COLUMN + 1), np.uint8)
    bins[:, KIND_COLUMN] = [2, 0, 1]
    weights = random.normal(size=WEIGHTS_SHAPE).astype(np.float32)
    activations = RuleActivations(
        offsets=np.array([0, 2, 2, 3]), rules=np.array([0, 1, 1], np.int32)
    )
    scores = sum_scores(bins, weights, activations, np.array([10, 100], np.float32))
    terms = weights[bins[:, [KIND_COLUMN]], np.arange(KIND_COLUMN), bins[:, :KIND_COLUMN]]
    assert scores == pytest.approx(terms.sum(axis=1) + np.array([110, 0, 100]), rel=1e-4)
