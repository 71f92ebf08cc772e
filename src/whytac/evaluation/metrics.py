"""Top-k accuracy and F-1 by theory, with bootstrap intervals over lemmas."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec
import numpy as np

from whytac.corpus.tables import Corpus

NOT_RANKED = 10**6
MAX_K = 10
DECIMALS = 4
_RESAMPLE_COUNT = 1000
_INTERVAL_QUANTILES = (0.025, 0.975)


class StepOutcomes(NamedTuple):
    """One method's results at each test step."""

    # [step]: the label's rank from 1, or `NOT_RANKED`.
    ranks: np.ndarray
    # [step, 3]: true positives, false positives and false negatives among preselected tactics.
    confusion_counts: np.ndarray


class PredictionMetrics(msgspec.Struct, frozen=True, kw_only=True):
    """One method on one theory. `top[k - 1]` is the top-k accuracy; intervals are at 95%."""

    theory: str
    method: str
    steps: int
    top1: float
    top10: float
    f1: float
    top: list[float]
    top1_interval: tuple[float, float]
    top10_interval: tuple[float, float]
    f1_interval: tuple[float, float]


def count_confusion(is_accepted: np.ndarray, is_correct: np.ndarray) -> np.ndarray:
    """Return `[step, (TP, FP, FN)]` counts from two masks of shape `[step, tactic]`."""
    masks = is_accepted & is_correct, is_accepted & ~is_correct, ~is_accepted & is_correct
    return np.stack([mask.sum(axis=1) for mask in masks], axis=1)


def compute_f1(confusion_counts: np.ndarray) -> np.ndarray:
    """Return F-1 from `confusion_counts`, whose last axis is (TP, FP, FN); 0 if all are 0."""
    true_positives, false_positives, false_negatives = np.moveaxis(confusion_counts, -1, 0)
    denominator = 2 * true_positives + false_positives + false_negatives
    return np.asarray(2 * true_positives / np.maximum(denominator, 1))


def compute_label_ranks(is_correct: np.ndarray) -> np.ndarray:
    """Return the rank from 1 of the first True in each row of `is_correct`, or `NOT_RANKED`."""
    return np.where(is_correct.any(axis=1), is_correct.argmax(axis=1) + 1, NOT_RANKED)


def find_best_threshold(scores: np.ndarray, is_correct: np.ndarray) -> float:
    """Return the threshold for which accepting `scores >= threshold` maximizes F-1.

    Padding has a score of minus infinity, and is ignored.
    """
    scores, is_correct = scores[np.isfinite(scores)], is_correct[np.isfinite(scores)]
    if len(scores) == 0:
        return np.inf
    negated_thresholds, threshold_indices = np.unique(-scores, return_inverse=True)
    true_positives = np.cumsum(np.bincount(threshold_indices, is_correct))
    accepted_counts = np.cumsum(np.bincount(threshold_indices))
    f1_scores = 2 * true_positives / (accepted_counts + is_correct.sum())
    return float(-negated_thresholds[np.argmax(f1_scores)])


def _compute_interval(samples: np.ndarray) -> tuple[float, float]:
    """Return the central 95% interval of `samples`."""
    low, high = np.quantile(samples, _INTERVAL_QUANTILES).round(DECIMALS).tolist()
    return low, high


def generate_metrics(
    corpus: Corpus, steps: np.ndarray, outcomes_by_method: Mapping[str, StepOutcomes]
) -> Iterator[PredictionMetrics]:
    """Yield each method's metrics on `steps`: pooled as the theory "all", then for each theory."""
    theories = np.array([file.theory for file in corpus.files])[corpus.step_files[steps]]
    for theory in ["all", *sorted(set(theories.tolist()), key=str.lower)]:
        in_theory = (theories == theory) | (theory == "all")
        _, lemma_indices = np.unique(corpus.steps["proof"][steps[in_theory]], return_inverse=True)
        lemma_count = lemma_indices.max() + 1
        # [resample, lemma]: how often the lemma is drawn.
        multiplicities = np.random.default_rng(0).multinomial(
            lemma_count, np.full(lemma_count, 1 / lemma_count), _RESAMPLE_COUNT
        )
        for method, outcomes in outcomes_by_method.items():
            ranks, counts = outcomes.ranks[in_theory], outcomes.confusion_counts[in_theory]
            columns = np.ones(len(ranks)), ranks <= 1, ranks <= MAX_K, *counts.T
            lemma_sums = np.stack(
                [np.bincount(lemma_indices, column) for column in columns], axis=1
            )
            step_counts, top1_counts, top10_counts, *confusion = (multiplicities @ lemma_sums).T
            top = [round(float(np.mean(ranks <= k)), DECIMALS) for k in range(1, MAX_K + 1)]
            yield PredictionMetrics(
                theory=theory,
                method=method,
                steps=len(ranks),
                top1=top[0],
                top10=top[-1],
                f1=round(float(compute_f1(counts.sum(axis=0))), DECIMALS),
                top=top,
                top1_interval=_compute_interval(top1_counts / step_counts),
                top10_interval=_compute_interval(top10_counts / step_counts),
                f1_interval=_compute_interval(compute_f1(np.stack(confusion, axis=1))),
            )
