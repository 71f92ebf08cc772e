"""Comparing one state with many, through an inverted index of their features.

Consecutive states of a proof share most features, so the index stores runs of states. A weight
is added to a run with two writes to a difference array, whose prefix sums are the scores.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from whytac.base.kernels import kernel, no_alloc_kernel
from whytac.base.lookup import find_equal_range, select_top_indices
from whytac.ranking.features import CHANNEL_COUNT, Features

# Weights are fixed-point integers with this denominator, so that prefix sums are exact.
_WEIGHT_SCALE = 1024


class InvertedIndex(NamedTuple):
    """Feature `keys[i]` occurs in the runs of states `runs[offsets[i]:offsets[i + 1]]`."""

    keys: np.ndarray
    offsets: np.ndarray
    # [run, 2]: the first state, and the state after the last.
    runs: np.ndarray
    # [state, channel]
    feature_counts: np.ndarray


@kernel
def _find_runs(features: Features, channel_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the maximal runs of consecutive states that share a feature.

    Return their features, [run], their bounds, [run, 2], and feature counts, [state, channel].
    """
    keys, offsets = features
    feature_counts = np.zeros((len(offsets) - 1, channel_count), np.int32)
    run_keys, runs = np.empty(len(keys), np.int64), np.empty((len(keys), 2), np.int32)
    run_indices, run_count = np.empty(len(keys), np.int64), 0
    for state in range(len(feature_counts)):
        # This advances through the sorted features of the previous state.
        previous = offsets[max(state - 1, 0)]
        for index in range(offsets[state], offsets[state + 1]):
            feature_counts[state, keys[index] % CHANNEL_COUNT] += 1
            while previous < offsets[state] and keys[previous] < keys[index]:
                previous += 1
            if previous < offsets[state] and keys[previous] == keys[index]:
                run_indices[index] = run_indices[previous]
            else:
                run_indices[index] = run_count
                run_keys[run_count], runs[run_count, 0] = keys[index], state
                run_count += 1
            runs[run_indices[index], 1] = state + 1
    return run_keys[:run_count].copy(), runs[:run_count].copy(), feature_counts


def build_index(batches: Iterable[Features], channels: int) -> InvertedIndex:
    """Return an index of the states of all `batches`, whose features use `channels` channels."""
    keys, runs = [np.empty(0, np.int64)], [np.empty((0, 2), np.int32)]
    feature_counts, state_count = [np.empty((0, channels), np.int32)], 0
    for batch in batches:
        batch_keys, batch_runs, batch_counts = _find_runs(batch, channels)
        keys.append(batch_keys)
        runs.append(batch_runs + np.int32(state_count))
        feature_counts.append(batch_counts)
        state_count += len(batch_counts)
    run_keys = np.concatenate(keys)
    order = np.argsort(run_keys, kind="stable")
    distinct_keys, starts = np.unique(run_keys[order], return_index=True)
    return InvertedIndex(
        keys=distinct_keys,
        offsets=np.append(starts, len(order)),
        runs=np.concatenate(runs)[order],
        feature_counts=np.concatenate(feature_counts),
    )


@no_alloc_kernel
def _add_document_frequencies(
    index: InvertedIndex,
    query: np.ndarray,
    visible_prefix_sums: np.ndarray,
    cache: np.ndarray,
    frequencies: np.ndarray,
) -> None:
    """Add to `frequencies[i]` the number of visible states in `index` with feature `query[i]`.

    `visible_prefix_sums` is [state + 1]. `cache` has, for each of `index.keys`, 0 or its frequency
    plus 1, because successive queries share most features.
    """
    for position in range(len(query)):
        start, stop = find_equal_range(index.keys, query[position])
        for feature in range(start, stop):
            if cache[feature] == 0:
                frequency = 0
                for run in index.runs[index.offsets[feature] : index.offsets[feature + 1]]:
                    frequency += visible_prefix_sums[run[1]] - visible_prefix_sums[run[0]]
                # Written only when complete, because other threads read it.
                cache[feature] = frequency + 1
            frequencies[position] += cache[feature] - 1


@no_alloc_kernel
def _add_run_weights(
    index: InvertedIndex,
    query: np.ndarray,
    weights: np.ndarray,
    differences: np.ndarray,
    state_offset: int,
) -> None:
    """Add `weights[i]` to each run of feature `query[i]` in the difference array `differences`.

    `differences` is [channel, state + 1], and the states of `index` start at `state_offset`.
    """
    for position in range(len(query)):
        start, stop = find_equal_range(index.keys, query[position])
        weight = weights[position]
        channel = differences[query[position] % CHANNEL_COUNT][state_offset:]
        runs = index.runs[index.offsets[start] : index.offsets[stop]]
        for run in range(len(runs)):
            # Unsigned indices avoid Numba's check for negative ones.
            channel[np.uint32(runs[run, 0])] += weight
            channel[np.uint32(runs[run, 1])] -= weight


@no_alloc_kernel
def _accumulate_rows(differences: np.ndarray) -> None:
    """Replace each row of the matrix `differences` by its prefix sums."""
    for row in differences:
        total = 0
        for column in range(len(row)):
            total += row[column]
            row[column] = total


class SimilarityScorer:
    """Scores a query against the states of `indexes`, which are numbered consecutively.

    `visible` is a mask over those states. A query is a sorted array of distinct features.
    """

    def __init__(self, indexes: Sequence[InvertedIndex], visible: np.ndarray) -> None:
        self.indexes, self.visible = indexes, visible
        state_counts = [len(index.feature_counts) for index in indexes]
        self._state_offsets = np.cumsum([0, *state_counts[:-1]]).tolist()
        self._visible_prefix_sums = np.concatenate([[0], np.cumsum(visible)]).astype(np.int32)
        self._frequency_caches = [np.zeros(len(index.keys), np.int32) for index in indexes]

    def compute_idf(self, query: np.ndarray) -> np.ndarray:
        """Return each feature's `ln((1 + N) / (1 + df))` among visible states, in fixed point."""
        frequencies, prefix_sums = np.zeros(len(query), np.int64), self._visible_prefix_sums
        for index, offset, cache in zip(
            self.indexes, self._state_offsets, self._frequency_caches, strict=True
        ):
            _add_document_frequencies(index, query, prefix_sums[offset:], cache, frequencies)
        weights: np.ndarray = np.log((1 + prefix_sums[-1]) / (1 + frequencies)) * _WEIGHT_SCALE
        return weights.round().astype(np.int32)

    def sum_shared_weights(self, query: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the summed `weights` of the features that each state shares with `query`.

        The result is [channel, state + 1]; its last column is padding.
        """
        channel_count = self.indexes[0].feature_counts.shape[1]
        sums = np.zeros((channel_count, len(self.visible) + 1), np.int32)
        for index, offset in zip(self.indexes, self._state_offsets, strict=True):
            _add_run_weights(index, query, weights, sums, offset)
        _accumulate_rows(sums)
        return sums

    def compute_similarity(self, query: np.ndarray, uses_jaccard: bool) -> np.ndarray:
        """Return each state's Jaccard index with `query`, or else its shared IDF; -1 if hidden.

        The indexes must have one channel.
        """
        if uses_jaccard:
            shared = self.sum_shared_weights(query, np.ones(len(query), np.int32))[0, :-1]
            counts = np.concatenate([index.feature_counts[:, 0] for index in self.indexes])
            scores = shared / (counts + len(query) - shared)
        else:
            scores = self.sum_shared_weights(query, self.compute_idf(query))[0, :-1] / _WEIGHT_SCALE
        return np.where(self.visible, scores, -1.0)


@kernel
def select_best_per_group(
    scores: np.ndarray, groups: np.ndarray, group_count: int, count: int
) -> np.ndarray:
    """Return the index of the best state of each of the `count` best groups, best first.

    `scores` and `groups` are [state]. Negative scores are skipped, and the last state wins a tie.
    """
    best_states = np.full(group_count, -1)
    for state in range(len(scores)):
        if scores[state] >= 0:
            best_state = best_states[groups[state]]
            if best_state < 0 or scores[state] >= scores[best_state]:
                best_states[groups[state]] = state
    best_scores = np.full(len(scores), -1.0)
    for state in best_states:
        if state >= 0:
            best_scores[state] = scores[state]
    return select_top_indices(best_scores, count)
