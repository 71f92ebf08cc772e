"""Selects the paper's examples: clusters of positives, and their nearest negatives."""

import functools
import itertools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from whytac.base.lookup import select_top_indices
from whytac.base.workers import Workers, split_range
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.sampling import subsample_repeated_steps
from whytac.ranking import knn
from whytac.ranking.similarity import SimilarityScorer, build_index

# Features are hashed into this many dimensions for k-means, which needs dense vectors.
_DIMENSION_COUNT = 64
# The low bits of a feature hash are not random; a higher one gives the sign in its dimension.
_FEATURE_SHIFT, _SIGN_BIT = 8, 20
# Vectors are scaled up, because the solver rounds distances to integers.
_VECTOR_SCALE = 1000
# The cost of k-means grows with points times clusters, so a larger set is bisected first.
_MAX_CLUSTERED_POINTS = 256
_KMEANS_ITERATIONS = 10
_SOFT_NEGATIVES_PER_NEGATIVE, _NEGATIVES_PER_SOFT_POSITIVE = 12, 2
_POSITIVES_PER_BATCH = 500


class Task(NamedTuple):
    """An induction problem for a `tactic` index. Examples are indices into the training steps."""

    tactic: int
    positives: tuple[int, ...]
    # The nearest first, as the search expects.
    negatives: tuple[int, ...]
    # Other states with that tactic, and without it. They only choose among consistent clauses.
    soft_positives: tuple[int, ...]
    soft_negatives: tuple[int, ...]


class ExampleSelector:
    """Builds tasks from `steps`, whose tactic indices are `labels`, for `neg <= max_negatives`."""

    def __init__(
        self,
        encoder: StateEncoder,
        steps: np.ndarray,
        labels: np.ndarray,
        max_negatives: int,
        workers: Workers,
    ) -> None:
        self._labels, self._max_negatives = labels, max_negatives
        batches = list(knn.compute_feature_batches(encoder, steps))
        self._features = [
            batch.get_features(state)
            for batch in batches
            for state in range(len(batch.offsets) - 1)
        ]
        # Scores a state against all of `steps`.
        self.scorer = SimilarityScorer(
            [build_index(batches, channels=1)], np.ones(len(steps), bool)
        )
        self._positives = np.searchsorted(steps, subsample_repeated_steps(encoder.corpus, steps))
        self._positives_by_tactic: dict[int, list[int]] = defaultdict(list)
        for positive in self._positives.tolist():
            self._positives_by_tactic[int(labels[positive])].append(positive)
        index_batches = split_range(len(self._positives), _POSITIVES_PER_BATCH)
        negatives = workers.map(
            "Finding negatives", self._find_negatives, index_batches, local=True
        )
        self._nearest_negatives = dict(
            zip(self._positives.tolist(), itertools.chain.from_iterable(negatives), strict=True)
        )
        self._clusters: dict[tuple[int, int], list[list[int]]] = {}

    def _find_negatives(self, indices: range) -> list[list[int]]:
        """Return, for the positives at `indices`, the most similar examples with another tactic."""
        negatives = []
        for positive in self._positives[indices]:
            scores = self.scorer.compute_similarity(self._features[positive], uses_jaccard=True)
            scores[self._labels == self._labels[positive]] = -1
            negatives.append(select_top_indices(scores, self._max_negatives).tolist())
        return negatives

    def build_tasks(self, pos: int, neg: int, seed: int) -> list[Task]:
        """Return a task for each cluster of up to `pos` positives, with `neg` negatives each."""
        if (pos, seed) not in self._clusters:
            self._clusters[pos, seed] = sorted(
                cluster
                for positives in self._positives_by_tactic.values()
                for cluster in self._cluster_examples(positives, pos, seed)
            )
        shuffled = np.random.default_rng(seed).permutation(self._positives)

        # Their counts are proportional to `neg`, so with no negatives no other tactic is seen.
        @functools.cache
        def select_soft_examples(tactic: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
            """Return the soft positives and the soft negatives of `tactic`."""
            same_tactic = shuffled[self._labels[shuffled] == tactic]
            sample = shuffled[: _SOFT_NEGATIVES_PER_NEGATIVE * neg]
            return (
                tuple(same_tactic[: neg // _NEGATIVES_PER_SOFT_POSITIVE].tolist()),
                tuple(sample[self._labels[sample] != tactic].tolist()),
            )

        tasks = []
        for cluster in self._clusters[pos, seed]:
            nearest = (self._nearest_negatives[positive][:neg] for positive in cluster)
            negatives_by_rank = itertools.chain.from_iterable(zip(*nearest, strict=True))
            tactic = int(self._labels[cluster[0]])
            soft_positives, soft_negatives = select_soft_examples(tactic)
            tasks.append(
                Task(
                    tactic=tactic,
                    positives=tuple(cluster),
                    negatives=tuple(dict.fromkeys(negatives_by_rank)),
                    soft_positives=soft_positives,
                    soft_negatives=soft_negatives,
                )
            )
        return tasks

    def _cluster_examples(self, examples: list[int], max_size: int, seed: int) -> list[list[int]]:
        """Return a partition of `examples` into clusters of at most `max_size`, by k-means."""
        if len(examples) <= max_size:
            return [examples]
        if max_size == 1:
            return [[example] for example in examples]
        # It is slow to import, and the paper's best setting does not need it.
        from k_means_constrained import KMeansConstrained

        part_size = max_size
        if len(examples) > max(_MAX_CLUSTERED_POINTS, 2 * max_size):
            part_size = max_size * math.ceil(len(examples) / (2 * max_size))
        part_count = math.ceil(len(examples) / part_size)
        kmeans = KMeansConstrained(
            part_count, size_max=part_size, n_init=1, max_iter=_KMEANS_ITERATIONS, random_state=seed
        )
        assignments = kmeans.fit_predict(np.array([*map(self._compute_vector, examples)]))
        parts = [np.array(examples)[assignments == part].tolist() for part in range(part_count)]
        return [
            cluster
            for part in filter(None, parts)
            for cluster in self._cluster_examples(part, max_size, seed)
        ]

    def _compute_vector(self, example: int) -> np.ndarray:
        """Return the features of `example`, hashed with signs into a dense vector."""
        hashes = self._features[example] >> _FEATURE_SHIFT
        signs = 1 - 2 * (hashes >> _SIGN_BIT & 1)
        vector = np.bincount(hashes % _DIMENSION_COUNT, signs, _DIMENSION_COUNT)
        return np.asarray(_VECTOR_SCALE * vector / math.sqrt(len(hashes)))
