"""Finding the recorded examples nearest to a state, and the weights of their votes."""

import functools
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from whytac.base.kernels import concatenate_records, kernel, no_alloc_kernel
from whytac.base.lookup import insert_by_score
from whytac.ranking.examples import ExampleIndex
from whytac.ranking.features import CHANNEL_COUNT
from whytac.ranking.similarity import SimilarityScorer
from whytac.ranking.weight_table import (
    STATE_INDEPENDENT_GRANULARITY_COUNT,
    KeyGranularity,
    build_weight_table,
    get_top_rows,
)


class VoteColumn(IntEnum):
    """The columns of `Neighbors.votes`: a share for each similarity metric, then `CLOSENESS`."""

    OVERALL = 0
    GOAL = 1
    STRUCTURE = 2
    HISTORY = 3
    # A power of the overall similarity. It is not normalized, so it detects near duplicates.
    CLOSENESS = 4


class CountColumn(IntEnum):
    """The columns of `NeighborSearcher.counts`: how one use of a tactic is weighted."""

    TOTAL = 0
    RECENT = 1
    # A short tactic counts for more, because it transfers better to other proofs.
    BREVITY = 2


# [metric, channel]: the metrics are those of `VoteColumn`, and the channels those of `Channel`.
CHANNEL_WEIGHTS = np.array(
    [
        (0.40, 0.20, 0.20, 0.20),
        (0.85, 0.05, 0.05, 0.05),
        (0.10, 0.05, 0.60, 0.25),
        (0.15, 0.05, 0.10, 0.70),
    ],
    np.float32,
)
_METRIC_COUNT = len(CHANNEL_WEIGHTS)
_SOFTMAX_TEMPERATURE = 0.07
_CLOSENESS_EXPONENT = 6
# The factor, in the Jaccard denominator, on features that the example has and the query lacks.
_UNSHARED_FEATURE_FACTOR = np.float32(0.5)
# Keeps a state that shares no feature above the initial score of 0, so that it can be selected.
_MIN_SIMILARITY = np.float32(1e-6)
# A use that is `age` steps old has the weight `1 / (1 + age / _RECENCY_SCALE) ** 2`.
_RECENCY_SCALE = 40
# A use has the weight `min(1, _SHORT_TOKEN_COUNT / token_count) ** _BREVITY_EXPONENT`.
_SHORT_TOKEN_COUNT, _BREVITY_EXPONENT = 2, 3
# How many of the top keys, by granularity and column, give a candidate at every state.
_FREQUENT_TACTIC_LIMITS = {
    (KeyGranularity.TEMPLATE, CountColumn.TOTAL): 40,
    (KeyGranularity.TEMPLATE, CountColumn.BREVITY): 88,
    (KeyGranularity.TEMPLATE_AND_GLOBAL, CountColumn.TOTAL): 16,
    (KeyGranularity.TEMPLATE_AND_GLOBAL, CountColumn.RECENT): 24,
}
# States are scored in blocks of this size, in loops that the compiler vectorizes.
_BLOCK_SIZE = 256


class Neighbors(NamedTuple):
    """The examples nearest to a query."""

    # [neighbor]: rows of the `NeighborSearcher`.
    rows: np.ndarray
    # [neighbor, VoteColumn]
    votes: np.ndarray


class NeighborSearcher:
    """k-NN search over the examples of `indexes`, whose rows are numbered consecutively.

    Only the rows in the mask `visible` are returned or counted; `rows` lists those.
    """

    def __init__(self, indexes: Sequence[ExampleIndex], visible: np.ndarray) -> None:
        self.indexes, self.visible, self.rows = indexes, visible, np.flatnonzero(visible)
        self.tactics = concatenate_records([index.tactics for index in indexes])
        self._argument_features = concatenate_records([item.argument_features for item in indexes])
        state_indexes = [index.states for index in indexes]
        feature_counts = concatenate_records([index.feature_counts for index in state_indexes])
        self._feature_counts = feature_counts.T.astype(np.float32, "C")
        self.similarity = SimilarityScorer(state_indexes, visible)
        ages = np.arange(len(self.rows), dtype=np.float32)[::-1]
        token_counts = np.maximum(self.tactics["token_count"][self.rows], _SHORT_TOKEN_COUNT)
        weights = np.ones((len(self.rows), len(CountColumn)), np.float32)
        weights[:, CountColumn.RECENT] = 1 / (1 + ages / _RECENCY_SCALE) ** 2
        weights[:, CountColumn.BREVITY] = (
            _SHORT_TOKEN_COUNT / token_counts.astype(np.float32)
        ) ** _BREVITY_EXPONENT
        self.counts = build_weight_table(
            self.tactics, self.rows, weights, STATE_INDEPENDENT_GRANULARITY_COUNT
        )

    def find_neighbors(self, query: np.ndarray, weights: np.ndarray, count: int) -> Neighbors:
        """Return the union of each metric's `count` examples nearest to the features `query`.

        `weights` has an integer for each feature.
        """
        shared_weights = self.similarity.sum_shared_weights(query, weights)
        nearest, similarities = _find_nearest_states(
            shared_weights, self._feature_counts, self.visible, query, weights, count
        )
        rows, votes = _compute_votes(nearest, similarities)
        return Neighbors(rows=rows, votes=votes)

    @functools.cached_property
    def frequent_tactic_rows(self) -> np.ndarray:
        """The latest row of each of the most frequently or recently used tactics."""
        return np.concatenate(
            [
                get_top_rows(self.counts, granularity.value, column.value, limit)
                for (granularity, column), limit in _FREQUENT_TACTIC_LIMITS.items()
            ]
        )

    def take_examples(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return copies of the tactic records at `rows`, and of their argument features."""
        return self.tactics.take(rows), self._argument_features.take(rows, axis=0)

    def locate_row(self, row: int) -> tuple[int, int]:
        """Return the position in `indexes` of the index with `row`, and the row's corpus step."""
        for position, index in enumerate(self.indexes):
            if row < len(index.steps):
                return position, int(index.steps[row])
            row -= len(index.steps)
        raise IndexError(f"row is out of range: expected fewer than {len(self.visible)} rows")


@kernel
def _find_nearest_states(
    shared_weights: np.ndarray,
    feature_counts: np.ndarray,
    visible: np.ndarray,
    query: np.ndarray,
    weights: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` nearest visible states and their similarities, both [metric, rank].

    `shared_weights` and `feature_counts` are [channel, state], and `query` and `weights` are
    [feature]. The states are padded with -1, and the latest wins a tie.
    """
    query_weights = np.ones(CHANNEL_COUNT, np.float32)
    query_counts = np.zeros(CHANNEL_COUNT, np.float32)
    for feature, key in enumerate(query):
        query_weights[key % CHANNEL_COUNT] += weights[feature]
        query_counts[key % CHANNEL_COUNT] += 1
    mean_weights = query_weights / np.maximum(query_counts, np.float32(1))
    nearest = np.full((_METRIC_COUNT, count), -1)
    similarities = np.zeros((_METRIC_COUNT, count), np.float32)
    channel_scores = np.empty((CHANNEL_COUNT, _BLOCK_SIZE), np.float32)
    block_scores = np.empty(_BLOCK_SIZE, np.float32)
    for stop in range(len(visible), 0, -_BLOCK_SIZE):
        start = max(stop - _BLOCK_SIZE, 0)
        for channel in range(CHANNEL_COUNT):
            _fill_jaccard_scores(
                shared_weights[channel][start:stop],
                feature_counts[channel][start:stop],
                query_weights[channel],
                mean_weights[channel],
                channel_scores[channel],
            )
        for metric in range(_METRIC_COUNT):
            threshold = similarities[metric, -1]
            if _fill_metric_scores(channel_scores, metric, block_scores[: stop - start], threshold):
                for state in range(stop - 1, start - 1, -1):
                    score = block_scores[state - start]
                    if score > similarities[metric, -1] and visible[state]:
                        insert_by_score(nearest[metric], similarities[metric], state, float(score))
    return nearest, similarities


@no_alloc_kernel
def _fill_jaccard_scores(
    shared_weights: np.ndarray,
    feature_counts: np.ndarray,
    query_weight: float,
    mean_weight: float,
    scores: np.ndarray,
) -> None:
    """Write to `scores` each state's weighted Jaccard index with the query, in one channel.

    The arrays are [state]. A feature that the query lacks is assumed to have `mean_weight`.
    """
    for state in range(len(shared_weights)):
        shared = np.float32(shared_weights[state])
        unshared = np.maximum(feature_counts[state] * mean_weight - shared, np.float32(0))
        scores[state] = shared / (query_weight + _UNSHARED_FEATURE_FACTOR * unshared)


@no_alloc_kernel
def _fill_metric_scores(
    channel_scores: np.ndarray, metric: int, scores: np.ndarray, threshold: float
) -> bool:
    """Write to `scores`, [state], the sum of `channel_scores`, [channel, state], under `metric`.

    Return whether any score exceeds `threshold`.
    """
    exceeds_threshold = False
    for state in range(len(scores)):
        score = _MIN_SIMILARITY
        for channel in range(CHANNEL_COUNT):
            score += CHANNEL_WEIGHTS[metric, channel] * channel_scores[channel, state]
        scores[state] = score
        exceeds_threshold |= bool(score > threshold)
    return exceeds_threshold


@kernel
def _compute_votes(nearest: np.ndarray, similarities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct states in `nearest`, and their votes as [neighbor, VoteColumn].

    Both arguments are [metric, rank]. A metric's votes are the softmax of its similarities.
    """
    rows, row_count = np.empty(nearest.size, np.int64), 0
    votes = np.zeros((nearest.size, _METRIC_COUNT + 1), np.float32)
    for metric in range(_METRIC_COUNT):
        logits = (similarities[metric] - similarities[metric, 0]) / _SOFTMAX_TEMPERATURE
        weights, total_weight = np.exp(logits) * (nearest[metric] >= 0), 0.0
        for weight in weights:
            total_weight += weight
        for rank in range(nearest.shape[1]):
            if nearest[metric, rank] < 0:
                break
            neighbor = 0
            while neighbor < row_count and rows[neighbor] != nearest[metric, rank]:
                neighbor += 1
            rows[neighbor], row_count = nearest[metric, rank], max(row_count, neighbor + 1)
            votes[neighbor, metric] = weights[rank] / total_weight
            if metric == VoteColumn.OVERALL:
                closeness = similarities[metric, rank] ** _CLOSENESS_EXPONENT
                votes[neighbor, VoteColumn.CLOSENESS.value] = closeness
    return rows[:row_count], votes[:row_count]
