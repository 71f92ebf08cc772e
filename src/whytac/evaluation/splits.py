"""The protocols: the training, validation and test steps, and the precedents of each."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from whytac.base.errors import WhytacError
from whytac.corpus.locations import StepLocations
from whytac.corpus.sampling import hash_proofs_to_unit_interval, split_train_validation
from whytac.corpus.tables import Corpus, CorpusFile
from whytac.evaluation import leakage
from whytac.ranking.visibility import VisibilityPolicy, is_dependency, is_not_dependent

TRAINING_THEORIES = ("Structures",)
VALIDATION_THEORIES = ("PArith", "Relations", "Bool", "Logic", "Lists")
TEST_THEORIES = ("rtauto", "FSets", "Wellfounded", "funind", "btauto", "nsatz", "MSets")
TRANSFER_THEORIES = (*TRAINING_THEORIES, *VALIDATION_THEORIES, *TEST_THEORIES)
# Of the proofs, for each role of the random protocol.
_RANDOM_FRACTION = 0.1
# Of a project's steps.
_PROJECT_TEST_FRACTION = 0.3
# One each for training, validation and testing.
_MIN_PROOFS = 3


@dataclass(frozen=True, kw_only=True)
class Split:
    """Sorted step indices for each role. Only `precedent_steps` may contain a test step."""

    # The paper's method induces rules from the first, and prunes them on the second.
    paper_training_steps: np.ndarray
    paper_validation_steps: np.ndarray
    # The default learner fits on `training_steps` minus `validation_steps`.
    training_steps: np.ndarray
    validation_steps: np.ndarray
    test_steps: np.ndarray
    precedent_steps: np.ndarray
    # If set, a state's precedents are those in the files that its file requires, and in the
    # earlier proofs of its file. Otherwise they are all of `precedent_steps`.
    is_online: bool

    @property
    def visibility(self) -> VisibilityPolicy:
        """The other files that supply precedents during prediction."""
        return is_dependency if self.is_online else _is_always_visible

    @property
    def training_visibility(self) -> VisibilityPolicy:
        """The other files that supply precedents during training."""
        return is_dependency if self.is_online else is_not_dependent

    @property
    def training_precedent_steps(self) -> np.ndarray:
        """`precedent_steps` without the test steps."""
        return np.setdiff1d(self.precedent_steps, self.test_steps)


class PrecedentLocator:
    """Gives the step locations to which a split's `visibility` is applied during prediction."""

    def __init__(self, corpus: Corpus, split: Split) -> None:
        self._locations = StepLocations.from_corpus(corpus)
        self._proof_hashes = leakage.compute_proof_hashes(corpus) if split.is_online else None

    def get_locations(self, file_index: int) -> StepLocations:
        """Return the locations; in an online split, copies of that file's proofs are hidden."""
        if self._proof_hashes is None:
            return self._locations
        file_hashes = self._proof_hashes[self._locations.proofs["file"] == file_index]
        is_copy = leakage.find_copies(self._proof_hashes, file_hashes)
        return leakage.hide_proofs(self._locations, is_copy)


def _is_always_visible(_file: CorpusFile, _other: CorpusFile) -> bool:
    """Return True: the visibility policy that hides nothing."""
    return True


def select_theory_steps(corpus: Corpus, theories: Collection[str], role: str) -> np.ndarray:
    """Return the steps of `corpus` in `theories`. If there is none, the error names `role`."""
    steps = corpus.select_steps(lambda file: file.theory in theories)
    if len(steps) == 0:
        raise WhytacError(
            f"the corpus has no step in this protocol's {role} theories: {', '.join(theories)}"
        )
    return steps


def _build_offline_split(
    corpus: Corpus, training: np.ndarray, validation: np.ndarray, test: np.ndarray, seed: int
) -> Split:
    """Return a split in which the precedents of every test state are the `training` steps."""
    return Split(
        paper_training_steps=training,
        paper_validation_steps=validation,
        training_steps=np.union1d(training, validation),
        validation_steps=split_train_validation(corpus, validation, seed)[1],
        test_steps=test,
        precedent_steps=training,
        is_online=False,
    )


def _require_enough_proofs(proof_count: int) -> None:
    """Raise `WhytacError` unless `proof_count` allows one proof for each role."""
    if proof_count < _MIN_PROOFS:
        raise WhytacError(
            f"the corpus has too few proofs to split: expected {_MIN_PROOFS}, got {proof_count}"
        )


def split_transfer(corpus: Corpus, seed: int) -> Split:
    """Return the paper's split by theory."""
    training = select_theory_steps(corpus, TRAINING_THEORIES, "training")
    validation = select_theory_steps(corpus, VALIDATION_THEORIES, "validation")
    test = select_theory_steps(corpus, TEST_THEORIES, "test")
    return _build_offline_split(corpus, training, validation, test, seed)


def split_random(corpus: Corpus, seed: int) -> Split:
    """Return a split with a random tenth of the proofs each for training, validation and test."""
    proof_ranks = np.argsort(np.argsort(hash_proofs_to_unit_interval(corpus, seed)))
    proofs_per_role = max(len(proof_ranks) * _RANDOM_FRACTION, 1)
    roles = np.floor(proof_ranks / proofs_per_role)[corpus.steps["proof"]]
    training, validation, test = (np.flatnonzero(roles == role) for role in range(3))
    _require_enough_proofs(sum(len(steps) > 0 for steps in (training, validation, test)))
    return _build_offline_split(corpus, training, validation, test, seed + 1)


def split_online(corpus: Corpus, seed: int) -> Split:
    """Return the online split: the paper's test theories, with all other steps for training."""
    transfer_split, all_steps = split_transfer(corpus, seed), np.arange(len(corpus.steps))
    training_steps = np.setdiff1d(all_steps, transfer_split.test_steps)
    return replace(
        transfer_split,
        training_steps=training_steps,
        validation_steps=split_train_validation(corpus, training_steps, seed)[1],
        precedent_steps=all_steps,
        is_online=True,
    )


def split_project(corpus: Corpus, project_steps: np.ndarray, seed: int) -> Split:
    """Return an online split that tests on the last proofs of `project_steps`.

    Each file is ordered after those that it requires.
    """
    dependency_counts = np.array([len(file.requires) for file in corpus.files])
    order = np.argsort(dependency_counts[corpus.step_files[project_steps]], kind="stable")
    ordered_steps = project_steps[order]
    proofs = corpus.steps["proof"][ordered_steps]
    _require_enough_proofs(len(np.unique(proofs)))
    proof_starts = np.flatnonzero(np.diff(proofs)) + 1
    target = (1 - _PROJECT_TEST_FRACTION) * len(project_steps)
    boundary = proof_starts[np.searchsorted(proof_starts, target).clip(1, len(proof_starts) - 1)]
    earlier_steps = np.sort(ordered_steps[:boundary])
    training, validation = split_train_validation(corpus, earlier_steps, seed)
    return Split(
        paper_training_steps=training,
        paper_validation_steps=validation,
        training_steps=earlier_steps,
        validation_steps=validation,
        test_steps=np.sort(ordered_steps[boundary:]),
        precedent_steps=np.arange(len(corpus.steps)),
        is_online=True,
    )


PROTOCOLS: dict[str, Callable[[Corpus, int], Split]] = {
    "transfer": split_transfer,
    "random": split_random,
    "online": split_online,
}
