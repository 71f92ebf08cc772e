"""The optimizer, against a loss that is written here and differentiated numerically."""

import numpy as np
import pytest

from whytac.learning.optimizer import (
    INITIAL_ACCUMULATOR,
    LEARNING_RATE,
    WEIGHT_DECAY,
    WeightOptimizer,
)
from whytac.learning.training_set import TrainingSet
from whytac.ranking.binned_features import KIND_COLUMN, SUPPORT_COLUMN, WEIGHTS_SHAPE
from whytac.ranking.score import RuleActivations

# [candidate, rule], for one state with three candidates.
RULE_MATCHES = np.array([[1, 0, 1], [0, 1, 1], [0, 0, 0]])
RULE_WEIGHTS = np.array([0.5, -0.25, 1.0], np.float32)
BASE_SCORES = np.array([0.1, -0.2, 0.3], np.float32)
STATES = np.array([0])


def build_activations(matches):
    offsets = np.cumsum([0, *matches.sum(axis=1)])
    return RuleActivations(offsets=offsets, rules=np.nonzero(matches)[1].astype(np.int32))


def create_optimizer(correct_index):
    """Candidate `i` has the kind 0, and the bin `i` of every feature."""
    bins = np.repeat(np.arange(3, dtype=np.uint8)[:, None], SUPPORT_COLUMN + 1, axis=1)
    bins[:, KIND_COLUMN] = 0
    training_set = TrainingSet(
        steps=STATES,
        states=None,
        candidate_offsets=np.array([0, 3]),
        head_keys=None,
        arguments=None,
        bins=bins,
        label_flags=(np.arange(3) == correct_index).astype(np.uint16),
        bias_rules={},
    )
    optimizer = WeightOptimizer(training_set, BASE_SCORES.copy())
    # In two parts, so that the activations are merged.
    optimizer.add_rules(build_activations(RULE_MATCHES[:, :1]), RULE_WEIGHTS[:1])
    optimizer.add_rules(build_activations(RULE_MATCHES[:, 1:]), RULE_WEIGHTS[1:])
    return optimizer


def compute_loss(scores, correct_index):
    correct_score = 0 if correct_index is None else scores[correct_index]
    return np.log(1 + np.exp(scores).sum()) - correct_score


def estimate_gradient(function, point, step=1e-5):
    deltas = step * np.eye(len(point))
    return np.array([function(point + d) - function(point - d) for d in deltas]) / (2 * step)


def compute_first_update(weights, gradient):
    direction = -gradient - WEIGHT_DECAY * np.abs(gradient) * weights
    return weights + LEARNING_RATE * direction / np.sqrt(INITIAL_ACCUMULATOR + direction**2)


def test_probabilities_are_a_softmax_with_a_class_of_score_zero():
    exponentials = np.exp([1.6, 0.55, 0.3])
    expected = exponentials / (1 + exponentials.sum())
    assert create_optimizer(0).compute_probabilities() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("correct_index", [0, 2, None])
def test_rule_update_follows_the_finite_difference_gradient(correct_index):
    optimizer = create_optimizer(correct_index)
    optimizer.run_epoch(STATES, np.random.default_rng(0))
    gradient = estimate_gradient(
        lambda weights: compute_loss(BASE_SCORES + RULE_MATCHES @ weights, correct_index),
        RULE_WEIGHTS,
    )
    expected = compute_first_update(RULE_WEIGHTS, gradient)
    assert optimizer.rule_weights == pytest.approx(expected, abs=1e-6)
    assert not optimizer.feature_weights.any()


def test_feature_update_follows_the_finite_difference_gradient():
    optimizer = create_optimizer(1)
    optimizer.fits_features = True
    optimizer.run_epoch(STATES, np.random.default_rng(0))
    gradient = estimate_gradient(
        lambda scores: compute_loss(scores, 1), BASE_SCORES + RULE_MATCHES @ RULE_WEIGHTS
    )
    expected = np.zeros(WEIGHTS_SHAPE)
    expected[0, :, :3] = compute_first_update(0, gradient)
    assert optimizer.feature_weights == pytest.approx(expected, abs=1e-6)


def test_frozen_rule_stays_at_zero():
    optimizer = create_optimizer(0)
    optimizer.freeze_at_zero(np.array([True, False, False]))
    optimizer.run_epoch(STATES, np.random.default_rng(0))
    assert optimizer.rule_weights[0] == 0
    assert optimizer.rule_weights[2] > RULE_WEIGHTS[2]


@pytest.mark.parametrize(("state_count", "expected_factor"), [(1, 0.25), (100, 1.0)])
def test_shrinkage_keeps_weights_only_if_validation_supports_them(state_count, expected_factor):
    training_set = TrainingSet(
        steps=np.arange(state_count),
        states=None,
        candidate_offsets=np.arange(state_count + 1),
        head_keys=None,
        arguments=None,
        bins=np.zeros((state_count, SUPPORT_COLUMN + 1), np.uint8),
        label_flags=np.ones(state_count, np.uint16),
        bias_rules={},
    )
    optimizer = WeightOptimizer(training_set, np.zeros(state_count, np.float32))
    optimizer.add_rules(build_activations(np.ones((state_count, 1), int)), np.ones(1, np.float32))
    optimizer.fit_shrinkage(np.ones(state_count, bool))
    assert optimizer.rule_weights.tolist() == [expected_factor]
