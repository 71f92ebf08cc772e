import itertools

import numpy as np
import pytest

from whytac.ranking.alignment import HYPOTHESIS_FEATURE_COUNT
from whytac.ranking.examples import ExampleIndex
from whytac.ranking.features import CHANNEL_COUNT, Features
from whytac.ranking.neighbors import CHANNEL_WEIGHTS, NeighborSearcher, VoteColumn
from whytac.ranking.similarity import SimilarityScorer, build_index, select_best_per_group
from whytac.ranking.tactic_records import TACTIC_DTYPE
from whytac.tactics.templates import MAX_SLOTS

FEATURE_COUNT = 80


def generate_states(state_count):
    """Return a random boolean matrix, [state, feature], and a random visibility mask."""
    random = np.random.default_rng(0)
    return random.random((state_count, FEATURE_COUNT)) < 0.4, random.random(state_count) < 0.7


def index_states(matrix, keys, channels):
    batches = [
        Features(keys=keys[np.nonzero(part)[1]], offsets=np.append(0, part.sum(axis=1).cumsum()))
        for part in np.array_split(matrix, 3)
    ]
    return build_index(batches, channels)


@pytest.mark.parametrize("jaccard", [False, True])
def test_similarity_equals_the_dense_computation(jaccard):
    matrix, visible = generate_states(60)
    keys = CHANNEL_COUNT * np.arange(FEATURE_COUNT)
    scorer = SimilarityScorer([index_states(p, keys, 1) for p in np.split(matrix, [25])], visible)
    idf = np.log((1 + visible.sum()) / (1 + matrix[visible].sum(axis=0)))
    for query in matrix[::13]:
        shared = matrix & query
        expected = shared.sum(axis=1) / (matrix | query).sum(axis=1) if jaccard else shared @ idf
        scores = scorer.compute_similarity(keys[query], jaccard)
        assert scores == pytest.approx(np.where(visible, expected, -1), rel=2e-3)


@pytest.mark.parametrize(("state_count", "count"), [(4, 5), (256, 5), (700, 8)])
def test_neighbors_and_votes_equal_the_dense_computation(state_count, count):
    matrix, visible = generate_states(state_count)
    keys, random = np.arange(FEATURE_COUNT), np.random.default_rng(1)
    index = ExampleIndex(
        steps=np.arange(state_count),
        states=index_states(matrix, keys, CHANNEL_COUNT),
        tactics=np.zeros(state_count, TACTIC_DTYPE),
        argument_features=np.zeros((state_count, MAX_SLOTS, HYPOTHESIS_FEATURE_COUNT), np.int16),
        texts={},
    )
    query = random.random(FEATURE_COUNT) < 0.5
    weights = random.integers(50, 500, FEATURE_COUNT, np.int32) * query
    rows, votes = NeighborSearcher([index], visible).find_neighbors(
        keys[query], weights[query], count
    )

    channels = np.equal.outer(keys % CHANNEL_COUNT, np.arange(CHANNEL_COUNT)).astype(float)
    shared, total = (matrix * weights) @ channels, 1 + weights @ channels
    unshared = np.maximum(matrix @ channels * total / (query @ channels) - shared, 0)
    similarities = (shared / (total + unshared / 2)) @ CHANNEL_WEIGHTS.T
    expected = np.zeros((state_count, len(VoteColumn)))
    for metric, scores in enumerate(similarities.T):
        nearest = list(itertools.islice(filter(visible.item, np.argsort(-scores)), count))
        exponentials = np.exp(scores[nearest] / 0.07)
        expected[nearest, metric] = exponentials / exponentials.sum()
        if metric == VoteColumn.OVERALL:
            expected[nearest, VoteColumn.CLOSENESS] = scores[nearest] ** 6
    assert sorted(rows) == np.flatnonzero(expected.any(axis=1)).tolist()
    assert votes == pytest.approx(expected[rows], rel=1e-3)


def test_best_per_group_skips_negative_scores_and_prefers_the_last_of_equal_ones():
    scores, groups = np.array([3.0, 5, 3, -1, 4, 1]), np.array([0, 1, 0, 2, 1, 3])
    assert select_best_per_group(scores, groups, 4, 10).tolist() == [1, 2, 5]
    assert select_best_per_group(scores, groups, 4, 2).tolist() == [1, 2]
