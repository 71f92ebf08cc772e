"""The default learner's boosting: each round gives the heads rules against the current errors."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from whytac.base.kernels import combine_hashes
from whytac.base.workers import Workers
from whytac.corpus.nodes import StateEncoder
from whytac.learning.coverage_rules import find_unexplained_predictions, learn_coverage_rules
from whytac.learning.heads import Head, select_heads
from whytac.learning.optimizer import WeightOptimizer
from whytac.learning.precision import measure_rules, select_top_candidates
from whytac.learning.rule_search import RuleSearch
from whytac.learning.training_set import TrainingSet
from whytac.ranking.score import Scorer, index_rules, sum_scores
from whytac.rules.clause import Rule

ROUND_COUNT = 14
# The first rules are learned without the binned features. They then say when a tactic applies, and
# not only where the precedents are wrong.
_RULES_ONLY_ROUND_COUNT = 2
# The rounds after which coverage rules are learned, and whether those may have support conditions.
_COVERAGE_ROUNDS = {3: False, 7: False, 11: True, 13: True}
_RULES_ONLY_LEARNING_RATE_SCALE = 4.0
_FINAL_LEARNING_RATE_SCALES = (1.0, 0.5, 0.2)
# A positive rule is dropped unless its validation precision exceeds this multiple of its base rate.
_MIN_LIFT = 1.2
# With fewer validation states than the first, that test needs as many matches as the second.
_LARGE_VALIDATION_SIZE, _MIN_MATCHES_TO_DROP = 2000, 10
_MIN_ABSOLUTE_WEIGHT = 0.05
_WEIGHT_DECIMALS = 3


class LearnedWeights(NamedTuple):
    """Weighted rules, including bias rules, and `[candidate kind, feature, bin]` weights."""

    rules: list[Rule]
    feature_weights: np.ndarray

    def build_scorer(self) -> Scorer:
        """Return a scorer with these weights."""
        return Scorer(rule_index=index_rules(self.rules), feature_weights=self.feature_weights)


class _Ensemble:
    """The rules so far, fitted on the states in the mask `is_training`, on top of `base_scorer`."""

    def __init__(
        self,
        training_set: TrainingSet,
        is_training: np.ndarray,
        workers: Workers,
        seed: int,
        base_scorer: Scorer | None,
    ) -> None:
        self._training_set, self._training_states = training_set, np.flatnonzero(is_training)
        self._workers, self._base_scorer = workers, base_scorer
        self._random = np.random.default_rng(seed)
        # By head and conditions.
        self._rules: dict[object, Rule] = {}
        self._base_scores = np.zeros(training_set.candidate_count, np.float32)
        if base_scorer:
            self._base_scores += sum_scores(
                training_set.bins,
                np.zeros_like(base_scorer.feature_weights),
                training_set.match_rules(base_scorer.rule_index, workers),
                base_scorer.rule_index.weights,
            )
        self.optimizer = WeightOptimizer(training_set, self._base_scores)

    def get_rules(self) -> list[Rule]:
        """Return the rules with their current weights."""
        weights = self.optimizer.rule_weights.tolist()
        return [
            msgspec.structs.replace(rule, weight=round(weight, _WEIGHT_DECIMALS))
            for rule, weight in zip(self._rules.values(), weights, strict=True)
        ]

    def run_epochs(self, *learning_rate_scales: float) -> None:
        """Run one epoch of the optimizer for each of `learning_rate_scales`."""
        for scale in learning_rate_scales:
            self.optimizer.run_epoch(self._training_states, self._random, scale)

    def enable_features(self) -> None:
        """Start to fit the feature weights, and add those of the base model to the scores."""
        optimizer = self.optimizer
        if self._base_scorer and not optimizer.fits_features:
            self._base_scores += sum_scores(
                self._training_set.bins,
                self._base_scorer.feature_weights,
                optimizer.activations,
                np.zeros_like(optimizer.rule_weights),
            )
        optimizer.fits_features = True

    def add_rules(self, rules: Iterable[Rule]) -> None:
        """Add those of `rules` that are new, and run one epoch."""
        old_count = len(self._rules)
        for rule in rules:
            self._rules.setdefault((rule.head, rule.body, rule.backing), rule)
        rule_index = index_rules([*self._rules.values()][old_count:])
        activations = self._training_set.match_rules(rule_index, self._workers)
        self.optimizer.add_rules(activations, rule_index.weights)
        self.run_epochs(1.0 if self.optimizer.fits_features else _RULES_ONLY_LEARNING_RATE_SCALE)

    def select_top_candidates(self, state_mask: np.ndarray) -> np.ndarray:
        """Return a mask of the best candidates in `state_mask`, ranked without the new rules."""
        optimizer, training_set = self.optimizer, self._training_set
        is_bias = np.array([not rule.body for rule in self._rules.values()], np.float32)
        scores = self._base_scores + sum_scores(
            training_set.bins,
            optimizer.feature_weights,
            optimizer.activations,
            optimizer.rule_weights * is_bias,
        )
        return select_top_candidates(scores, training_set.candidate_offsets, state_mask)

    def measure_rules(self, is_counted: np.ndarray) -> list[Rule]:
        """Return the rules with their statistics on the candidates in the mask `is_counted`."""
        activations = self.optimizer.activations
        return measure_rules(self.get_rules(), activations, self._training_set, is_counted)


def learn_weights(
    training_set: TrainingSet,
    is_validation: np.ndarray,
    encoder: StateEncoder,
    workers: Workers,
    *,
    seed: int = 0,
    round_count: int = ROUND_COUNT,
    base_scorer: Scorer | None = None,
) -> LearnedWeights:
    """Return rules and feature weights for `training_set`, which add to `base_scorer`.

    The states in the mask `is_validation` only measure, prune and shrink. If `round_count` is 0,
    the only rules are bias rules.
    """
    is_training = ~is_validation
    ensemble = _Ensemble(training_set, is_training, workers, seed, base_scorer)
    bias_rules, heads = select_heads(training_set, is_training)
    if round_count == 0:
        ensemble.enable_features()
    ensemble.add_rules(msgspec.structs.replace(rule, weight=0.0) for rule in bias_rules)
    if round_count:
        search = RuleSearch(training_set, encoder, is_training)
        _run_rounds(ensemble, heads, search, round_count, seed, workers)
        # The bottom clauses are large.
        del search
    ensemble.enable_features()
    ensemble.run_epochs(1.0)
    rules = ensemble.measure_rules(ensemble.select_top_candidates(is_validation))
    if is_validation.sum() >= _LARGE_VALIDATION_SIZE:
        min_matches = 0
    else:
        # With a base model to fall back on, one match is enough evidence against a rule.
        min_matches = 1 if base_scorer else _MIN_MATCHES_TO_DROP
    is_dropped = [rule.matches >= min_matches and _lacks_lift(rule) for rule in rules]
    ensemble.optimizer.freeze_at_zero(np.array(is_dropped, bool))
    ensemble.run_epochs(*_FINAL_LEARNING_RATE_SCALES)
    if base_scorer:
        ensemble.optimizer.fit_shrinkage(is_validation)
    return LearnedWeights(
        rules=[
            msgspec.structs.replace(rule, weight=refitted_rule.weight)
            for rule, refitted_rule in zip(rules, ensemble.get_rules(), strict=True)
            if not rule.body or abs(refitted_rule.weight) >= _MIN_ABSOLUTE_WEIGHT
        ],
        feature_weights=ensemble.optimizer.feature_weights.copy(),
    )


def _run_rounds(
    ensemble: _Ensemble,
    heads: Sequence[Head],
    search: RuleSearch,
    round_count: int,
    seed: int,
    workers: Workers,
) -> None:
    """Add rules for `heads` to `ensemble` in `round_count` boosting rounds."""
    optimizer = ensemble.optimizer
    for round_index in range(round_count):
        workers.progress("Learning rules", round_index, round_count)
        round_seed = combine_hashes(seed, round_index)
        if round_index == _RULES_ONLY_ROUND_COUNT:
            ensemble.enable_features()
            ensemble.run_epochs(1.0)
        learn_for_head = functools.partial(
            search.learn_corrections,
            probabilities=optimizer.compute_probabilities(),
            use_support=optimizer.fits_features,
            seed=round_seed,
        )
        round_heads = [head for head in heads if round_index % 2 in head.round_parities]
        ensemble.add_rules(itertools.chain(*workers.map_threads(learn_for_head, round_heads)))
        if round_index in _COVERAGE_ROUNDS:
            is_counted = ensemble.select_top_candidates(search.is_training)
            is_unexplained = find_unexplained_predictions(
                ensemble.measure_rules(is_counted),
                optimizer.activations,
                optimizer.compute_probabilities(),
                search.training_set.candidate_offsets,
            )
            learn_for_head = functools.partial(
                learn_coverage_rules,
                search=search,
                is_counted=is_counted,
                is_unexplained=is_unexplained,
                use_support=_COVERAGE_ROUNDS[round_index],
                seed=round_seed,
            )
            ensemble.add_rules(itertools.chain(*workers.map_threads(learn_for_head, heads)))
    workers.progress("Learning rules", round_count, round_count)


def _lacks_lift(rule: Rule) -> bool:
    """Return whether `rule` has a body and a positive weight, but at most `_MIN_LIFT`."""
    return bool(rule.body) and rule.weight > 0 and rule.precision <= _MIN_LIFT * rule.base_rate


def refit_rules_only(
    rules: Sequence[Rule],
    training_set: TrainingSet,
    is_validation: np.ndarray,
    workers: Workers,
    seed: int = 0,
) -> LearnedWeights:
    """Return those of `rules` that have no support condition, refitted without feature weights."""
    ensemble = _Ensemble(training_set, ~is_validation, workers, seed, None)
    ensemble.add_rules(rule for rule in rules if not rule.backing)
    ensemble.run_epochs(_RULES_ONLY_LEARNING_RATE_SCALE, *_FINAL_LEARNING_RATE_SCALES)
    return LearnedWeights(
        rules=ensemble.get_rules(), feature_weights=ensemble.optimizer.feature_weights
    )
