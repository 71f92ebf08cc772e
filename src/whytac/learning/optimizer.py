"""Fits the weights of rules and binned features, so that the correct candidate ranks first.

The loss is the cross-entropy of a softmax over a state's candidates and a "none of these" class
whose score is 0. Adagrad minimizes it, one state at a time, in a seeded order.
"""

import math
from typing import NamedTuple

import numpy as np

from whytac.base.kernels import kernel
from whytac.learning.training_set import IS_CORRECT, TrainingSet
from whytac.ranking.binned_features import KIND_COLUMN, WEIGHTS_SHAPE
from whytac.ranking.score import RuleActivations, apply_softmax, sum_feature_weights, sum_scores

# The weight vector has the flattened feature weights, then the rule weights.
_FEATURE_WEIGHT_COUNT = math.prod(WEIGHTS_SHAPE)
LEARNING_RATE = 0.035
# Each step pulls a weight towards 0 by this times the weight and the gradient's magnitude.
WEIGHT_DECAY = 0.05
# Initial value of Adagrad's sum of squared gradients.
INITIAL_ACCUMULATOR = 1.0
# A candidate whose gradient is smaller than this is skipped.
_MIN_GRADIENT = 2e-4
# `fit_shrinkage` minimizes `validation_loss + _SHRINKAGE_PENALTY * factor**2` over these factors.
_SHRINKAGE_FACTORS = np.linspace(0.25, 1, 7, dtype=np.float32)
_SHRINKAGE_PENALTY = 3.0


class _Problem(NamedTuple):
    """The arrays of a `TrainingSet` that the loss needs, with base scores and rule activations."""

    candidate_offsets: np.ndarray
    bins: np.ndarray
    label_flags: np.ndarray
    base_scores: np.ndarray
    activations: RuleActivations


class WeightOptimizer:
    """Weights for `training_set`, which start at 0.

    They add to `base_scores[candidate]`, which the caller may change in place between epochs.
    """

    def __init__(self, training_set: TrainingSet, base_scores: np.ndarray) -> None:
        # Until this is set, only the rule weights are fitted.
        self.fits_features = False
        self._problem = _Problem(
            candidate_offsets=training_set.candidate_offsets,
            bins=training_set.bins,
            label_flags=training_set.label_flags,
            base_scores=base_scores,
            activations=RuleActivations(
                offsets=np.zeros(len(base_scores) + 1, np.int64), rules=np.empty(0, np.int32)
            ),
        )
        self._weights = np.zeros(_FEATURE_WEIGHT_COUNT, np.float32)
        self._accumulators = np.full(_FEATURE_WEIGHT_COUNT, INITIAL_ACCUMULATOR, np.float32)

    @property
    def feature_weights(self) -> np.ndarray:
        """A `[candidate kind, feature, bin]` view of the feature weights."""
        return self._weights[:_FEATURE_WEIGHT_COUNT].reshape(WEIGHTS_SHAPE)

    @property
    def rule_weights(self) -> np.ndarray:
        """A `[rule]` view of the rule weights, in the order in which the rules were added."""
        return self._weights[_FEATURE_WEIGHT_COUNT:]

    @property
    def activations(self) -> RuleActivations:
        """The added rules that match each candidate."""
        return self._problem.activations

    def add_rules(self, activations: RuleActivations, initial_weights: np.ndarray) -> None:
        """Add rules with `initial_weights`. `activations` numbers them from 0."""
        # In place, because this is the largest array.
        rules = self.activations.rules
        rules.resize(len(rules) + len(activations.rules), refcheck=False)
        _merge_activations(self.activations, activations, len(self.rule_weights))
        new_accumulators = np.full_like(initial_weights, INITIAL_ACCUMULATOR)
        self._weights = np.concatenate([self._weights, initial_weights])
        self._accumulators = np.concatenate([self._accumulators, new_accumulators])

    def freeze_at_zero(self, rule_mask: np.ndarray) -> None:
        """Set the weights of the rules in `rule_mask` to 0, and keep them there."""
        self.rule_weights[rule_mask] = 0
        self._accumulators[_FEATURE_WEIGHT_COUNT:][rule_mask] = np.inf

    def run_epoch(
        self, states: np.ndarray, random: np.random.Generator, learning_rate_scale: float = 1.0
    ) -> None:
        """Take one Adagrad step for each of the state indices `states`, in a `random` order."""
        _run_adagrad(
            self._problem,
            random.permutation(states),
            self._weights,
            self.feature_weights,
            self._accumulators,
            LEARNING_RATE * learning_rate_scale,
            0 if self.fits_features else _FEATURE_WEIGHT_COUNT,
        )

    def fit_shrinkage(self, is_validation: np.ndarray) -> None:
        """Scale all weights by the factor that is best on the states in the mask `is_validation`.

        On a small project, the unscaled weights would degrade the base model.
        """
        scores, base_scores = self._compute_scores(), self._problem.base_scores
        losses = [
            _compute_loss(self._problem, base_scores + factor * scores, is_validation)
            + _SHRINKAGE_PENALTY * factor**2
            for factor in _SHRINKAGE_FACTORS
        ]
        self._weights *= _SHRINKAGE_FACTORS[np.argmin(losses)]

    def _compute_scores(self) -> np.ndarray:
        """Return each candidate's sum of weights, without its base score."""
        bins = self._problem.bins
        return sum_scores(bins, self.feature_weights, self.activations, self.rule_weights)

    def compute_probabilities(self) -> np.ndarray:
        """Return each candidate's probability of being the correct one in its state."""
        scores: np.ndarray = self._compute_scores() + self._problem.base_scores
        _apply_softmax_by_state(scores, self._problem.candidate_offsets)
        return scores


def _compute_loss(problem: _Problem, scores: np.ndarray, state_mask: np.ndarray) -> float:
    """Return the cross-entropy of `scores[candidate]`, summed over the states in `state_mask`."""
    loss = 0.0
    for state in np.flatnonzero(state_mask):
        span = slice(problem.candidate_offsets[state], problem.candidate_offsets[state + 1])
        correct_scores = scores[span][problem.label_flags[span] & IS_CORRECT > 0]
        loss += np.logaddexp.reduce(scores[span], initial=0) - correct_scores[:1].sum()
    return loss


@kernel
def _merge_activations(target: RuleActivations, added: RuleActivations, rule_offset: int) -> None:
    """Append each candidate's `added` rules, plus `rule_offset`, to its rules in `target`.

    `target.rules` already has the merged length, and is filled backwards.
    """
    end = len(target.rules)
    for candidate in range(len(target.offsets) - 2, -1, -1):
        stop = end
        for index in range(added.offsets[candidate + 1] - 1, added.offsets[candidate] - 1, -1):
            target.rules[end - 1], end = added.rules[index] + rule_offset, end - 1
        for index in range(target.offsets[candidate + 1] - 1, target.offsets[candidate] - 1, -1):
            target.rules[end - 1], end = target.rules[index], end - 1
        target.offsets[candidate + 1] = stop


@kernel
def _apply_softmax_by_state(scores: np.ndarray, candidate_offsets: np.ndarray) -> None:
    """Apply softmax in place to `scores[candidate]`, by `candidate_offsets[state + 1]`."""
    for state in range(len(candidate_offsets) - 1):
        apply_softmax(scores[candidate_offsets[state] : candidate_offsets[state + 1]])


@kernel
def _run_adagrad(
    problem: _Problem,
    states: np.ndarray,
    weights: np.ndarray,
    feature_weights: np.ndarray,
    accumulators: np.ndarray,
    learning_rate: float,
    frozen_count: int,
) -> None:
    """Update `weights[weight]` and `accumulators[weight]` by one step for each of `states`.

    `feature_weights` is a `[candidate kind, feature, bin]` view of the start of `weights`. The
    first `frozen_count` weights do not change.
    """
    candidate_offsets, bins, label_flags, base_scores, activations = problem
    _, feature_count, bin_count = feature_weights.shape
    negative_gradients = np.zeros(len(weights), np.float32)
    # The weights that have a gradient in the current state, as a mask and as a list.
    is_active = np.zeros(len(weights), np.bool_)
    active_weights = np.empty(len(weights) + 1, np.int64)
    for state in states:
        start, active_count = candidate_offsets[state], 0
        probabilities = base_scores[start : candidate_offsets[state + 1]].copy()
        for candidate in range(start, start + len(probabilities)):
            score = sum_feature_weights(bins, candidate, feature_weights)
            for index in range(activations.offsets[candidate], activations.offsets[candidate + 1]):
                score += weights[_FEATURE_WEIGHT_COUNT + activations.rules[index]]
            probabilities[candidate - start] += score
        apply_softmax(probabilities)
        for position, probability in enumerate(probabilities):
            candidate = start + position
            residual = (label_flags[candidate] & IS_CORRECT) - probability
            if abs(residual) < _MIN_GRADIENT:
                continue
            # One loop runs over the candidate's features and then over its rules.
            first_rule = activations.offsets[candidate]
            for index in range(first_rule - feature_count, activations.offsets[candidate + 1]):
                feature = index - first_rule + feature_count
                if feature < feature_count:
                    row = bins[candidate, KIND_COLUMN] * feature_count + feature
                    weight = row * bin_count + bins[candidate, feature]
                else:
                    weight = _FEATURE_WEIGHT_COUNT + activations.rules[index]
                negative_gradients[weight] += residual
                active_weights[active_count] = weight
                active_count += not is_active[weight]
                is_active[weight] = True
        for weight in active_weights[:active_count]:
            negative_gradient = negative_gradients[weight] * (weight >= frozen_count)
            direction = negative_gradient - WEIGHT_DECAY * abs(negative_gradient) * weights[weight]
            accumulators[weight] += direction * direction
            weights[weight] += learning_rate * direction / np.sqrt(accumulators[weight])
            negative_gradients[weight], is_active[weight] = 0, False
