"""The tactics that k-NN preselects at recorded steps, on which the paper measures rules."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from whytac.base.workers import Workers, split_range
from whytac.corpus.nodes import StateEncoder
from whytac.ranking import knn
from whytac.ranking.features import compute_tactician_features
from whytac.ranking.settings import Settings
from whytac.ranking.similarity import SimilarityScorer

_STEPS_PER_BATCH = 200


class Preselection(NamedTuple):
    """Steps with their candidate tactics. Tactics are indices into a `TacticTable`."""

    steps: np.ndarray
    # [step]: the correct tactic.
    labels: np.ndarray
    # [step, rank]: the candidates, padded with -1.
    tactics: np.ndarray

    @property
    def is_correct(self) -> np.ndarray:
        """The `[step, rank]` mask of the candidates that are their step's label."""
        return np.asarray(self.tactics == self.labels[:, None])


def preselect_at_steps(
    encoder: StateEncoder,
    steps: np.ndarray,
    labels: np.ndarray,
    get_scorer: Callable[[int], SimilarityScorer],
    precedent_labels: np.ndarray,
    settings: Settings,
    workers: Workers,
) -> Preselection:
    """Return the tactics that k-NN preselects at `steps`, whose correct tactics are `labels`.

    `get_scorer(step)` scores the precedents that are visible from a step, and `precedent_labels`
    are the tactics of all precedents.
    """
    tactics = np.full((len(steps), settings.preselected_count), -1)

    def fill_rows(rows: range) -> None:
        """Write `tactics[rows]`."""
        features = compute_tactician_features(encoder.encode_states(steps[rows]))
        for state, row in enumerate(rows):
            neighbors, _ = knn.preselect_tactics(
                get_scorer(steps[row]),
                precedent_labels,
                features.get_features(state),
                settings.preselected_count,
                settings.uses_jaccard,
            )
            tactics[row, : len(neighbors)] = precedent_labels[neighbors]

    batches = split_range(len(steps), _STEPS_PER_BATCH)
    workers.map("Finding neighbours", fill_rows, batches, local=True)
    return Preselection(steps=steps, labels=labels, tactics=tactics)
