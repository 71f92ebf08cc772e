"""From outcomes to a policy: reasons, further rules by boosting, weights and run times."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from whytac.learning.outcomes.dataset import OutcomeDataset
from whytac.learning.outcomes.reasons import learn_reasons, measure_rule
from whytac.learning.outcomes.regression import StageRegression
from whytac.ranking.policy import OutcomeRule, Policy, Stage
from whytac.search.scoring.scorer import get_rule_key

_BOOSTING_ROUNDS = 5
_WEIGHT_DECIMALS, _SECONDS_DECIMALS = 3, 5
# A timing group or a generator needs this many observations for an estimate.
_MIN_OBSERVATIONS = 10
# A generator's score is this quantile of its best move's, over the goals where it has a move.
_GENERATOR_QUANTILE = 0.85


class FittedPolicy(NamedTuple):
    """A `policy`; the same without the held-out proofs; and the loss of that one on them."""

    policy: Policy
    validation_policy: Policy
    loss: float


def compute_held_out_loss(dataset: OutcomeDataset, policy: Policy) -> float:
    """Return the log loss of `policy` on the held-out proofs of `dataset`, over both stages."""
    return sum(StageRegression(dataset, stage, policy).compute_held_out_loss() for stage in Stage)


def fit_policy(dataset: OutcomeDataset, base: Policy, *, has_rules: bool = True) -> FittedPolicy:
    """Return `base` with the weights, and the rules if `has_rules`, that `dataset` adds to it."""
    stages = [StageRegression(dataset, stage, base) for stage in Stage]
    rules = {get_rule_key(rule): rule for rule in (learn_reasons(dataset) if has_rules else ())}
    for round_index in range(_BOOSTING_ROUNDS + 1 if has_rules else 1):
        for stage in stages:
            for rule in stage.grow_rules() if round_index else ():
                rules.setdefault(get_rule_key(rule), rule)
            stage.fit_weights([*rules.values()])
    # The later stage may have added rules that the earlier has not fitted.
    stages[Stage.BEFORE].fit_weights([*rules.values()])
    loss = sum(stage.compute_held_out_loss() for stage in stages)
    validation_policy = _assemble_policy(dataset, base, [*rules.values()], stages)
    for stage in stages:
        stage.fit_weights([*rules.values()], uses_held_out=True)
    policy = _assemble_policy(dataset, base, [*rules.values()], stages)
    return FittedPolicy(policy, validation_policy, loss)


def _assemble_policy(
    dataset: OutcomeDataset,
    base: Policy,
    rules: Sequence[OutcomeRule],
    stages: Sequence[StageRegression],
) -> Policy:
    """Return `base` plus the last fit of `stages`, which was of `rules` on `dataset`."""
    merged = {get_rule_key(rule): rule for rule in base.rules}
    for rule, *weights in zip(rules, *(s.rule_weights for s in stages), strict=True):
        # A rule of `base` keeps its statistics, unless it becomes a reason here.
        old = merged.get(key := get_rule_key(rule))
        kept = old if old and old.is_reason >= rule.is_reason else measure_rule(dataset, rule)
        merged[key] = msgspec.structs.replace(
            kept, weights=_add_weights(old.weights if old else None, *weights)
        )
    before, after = (stage.evidence_weights for stage in stages)
    evidence = {
        name: _add_weights(base.evidence.get(name), before.get(name, 0.0), after.get(name, 0.0))
        for name in sorted(before | after)
    }
    return Policy(
        rules=[*merged.values()],
        evidence=base.evidence | evidence,
        seconds=base.seconds | _measure_seconds(dataset),
        generator_scores=base.generator_scores
        | _measure_generators(dataset, stages[Stage.BEFORE].scores),
    )


def _add_weights(
    base: tuple[float, float] | None, before: float, after: float
) -> tuple[float, float]:
    """Return the pair of weights `base`, or zeros, plus `before` and `after`."""
    base = base or (0.0, 0.0)
    return round(base[0] + before, _WEIGHT_DECIMALS), round(base[1] + after, _WEIGHT_DECIMALS)


def _measure_seconds(dataset: OutcomeDataset) -> dict[str, float]:
    """Return the mean run time of each timing group that was run often enough."""
    groups, counts = dataset.steps["timing_group"], dataset.steps["multiplicity"]
    totals = np.bincount(groups, counts)
    seconds = np.bincount(groups, counts * 1e-6 * dataset.steps["microseconds"])
    return {
        dataset.texts[group]: round(float(seconds[group] / totals[group]), _SECONDS_DECIMALS)
        for group in np.flatnonzero(np.bincount(groups) >= _MIN_OBSERVATIONS).tolist()
    }


def _measure_generators(dataset: OutcomeDataset, scores: np.ndarray) -> dict[str, float]:
    """Return `Policy.generator_scores`, given the `scores` of the steps before they were run."""
    quantiles = {}
    for generator in np.unique(dataset.steps["generator"]).tolist():
        rows = np.flatnonzero(dataset.steps["generator"] == generator)
        _, starts = np.unique(dataset.steps["goal"][rows], return_index=True)
        if len(starts) >= _MIN_OBSERVATIONS:
            quantile = np.quantile(np.maximum.reduceat(scores[rows], starts), _GENERATOR_QUANTILE)
            quantiles[dataset.texts[generator]] = round(float(quantile), _WEIGHT_DECIMALS)
    return quantiles
