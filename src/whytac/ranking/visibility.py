"""Which recorded steps a proof state may use as examples, in training, evaluation and live use.

A state sees the proofs that end before its own begins in the same file, and all the proofs of
each other file that a `VisibilityPolicy` admits. Anything more would leak the answer.
"""

from collections.abc import Callable, Sequence

import numpy as np

from whytac.corpus.locations import StepLocations
from whytac.corpus.tables import CorpusFile

# `policy(file, other)` is whether the states of `file` may use the steps of `other`.
VisibilityPolicy = Callable[[CorpusFile, CorpusFile], bool]


def is_dependency(file: CorpusFile, other: CorpusFile) -> bool:
    """Return whether `file` requires `other`."""
    return other.library in file.requires


def is_dependency_or_standard(file: CorpusFile, other: CorpusFile) -> bool:
    """Return whether `file` requires `other`, or only `other` is in the standard library."""
    return is_dependency(file, other) or (other.is_standard and not file.is_standard)


def is_not_dependent(file: CorpusFile, other: CorpusFile) -> bool:
    """Return whether `other` is a different file that does not require `file`.

    This is the policy of live use: a user's file comes after every library in a model.
    """
    return other.library != file.library and file.library not in other.requires


def compute_visibility_mask(
    file: CorpusFile, others: Sequence[CorpusFile], policy: VisibilityPolicy
) -> np.ndarray:
    """Return, for each of `others`, whether `policy` lets `file` use its steps."""
    return np.array([policy(file, other) for other in others], bool)


def compute_step_visibility(
    file: CorpusFile, locations: StepLocations, steps: np.ndarray, policy: VisibilityPolicy
) -> np.ndarray:
    """Return, for each of `steps` in `locations`, whether `policy` lets `file` use it."""
    is_visible = compute_visibility_mask(file, locations.files, policy)
    return np.asarray(is_visible[locations.get_step_files(steps)])


def compute_earlier_proof_mask(step_proofs: np.ndarray, proof: int) -> np.ndarray:
    """Return which steps of a file, given by their proof indices, are visible within `proof`."""
    return step_proofs < proof
