"""Deterministic subsampling and splitting of a corpus's steps."""

import numpy as np

from whytac.base.hashing import HASH_BITS, hash_text
from whytac.corpus.tables import Corpus, count_previous_occurrences

# One tactic in the source may run on hundreds of nearly equal goals; only this many are kept.
MAX_GOALS_PER_STEP = 6
VALIDATION_FRACTION = 0.15


def subsample_repeated_steps(
    corpus: Corpus, steps: np.ndarray, max_goals: int = MAX_GOALS_PER_STEP
) -> np.ndarray:
    """Return the step indices `steps`, with at most `max_goals`, evenly spaced, per location."""
    rows = corpus.steps[steps]
    locations = np.stack([rows["proof"], rows["line"], rows["column"]], axis=1)
    _, groups, group_sizes = np.unique(locations, axis=0, return_inverse=True, return_counts=True)
    is_selected = count_previous_occurrences(groups) * max_goals % group_sizes[groups] < max_goals
    selected_steps: np.ndarray = steps[is_selected]
    return selected_steps


def hash_proofs_to_unit_interval(corpus: Corpus, seed: int) -> np.ndarray:
    """Return a float in [0, 1) per proof of `corpus`, from only `seed`, its path and its name."""
    keys = (
        f"{seed} {corpus.files[file].path} {corpus.texts[name]}"
        for file, name, _ in corpus.proofs.tolist()
    )
    return np.array([hash_text(key) / 2**HASH_BITS for key in keys], float)


def split_train_validation(
    corpus: Corpus, steps: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the step indices `steps` as (training, validation), split by proof using `seed`.

    Both are non-empty if `steps` come from at least two proofs.
    """
    hashes = hash_proofs_to_unit_interval(corpus, seed)[corpus.steps["proof"][steps]]
    proof_hashes = np.unique(hashes)
    proof_count = len(proof_hashes)
    validation_count = min(max(1, round(VALIDATION_FRACTION * proof_count)), proof_count - 1)
    is_validation = hashes < proof_hashes[validation_count]
    return steps[~is_validation], steps[is_validation]
