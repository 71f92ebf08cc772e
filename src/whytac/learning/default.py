"""The default preset: which states it trains on, and the precedents of each."""

from dataclasses import dataclass

import numpy as np

from whytac.base.workers import Workers
from whytac.corpus.locations import StepLocations
from whytac.corpus.sampling import subsample_repeated_steps
from whytac.corpus.tables import CorpusFile
from whytac.learning.boosting import ROUND_COUNT, LearnedWeights, learn_weights
from whytac.learning.training_set import TrainingSet, collect_training_set
from whytac.ranking.compiled_model import CompiledModel
from whytac.ranking.examples import ExampleIndex
from whytac.ranking.neighbors import NeighborSearcher
from whytac.ranking.replay import CorpusReplay, build_library_searcher
from whytac.ranking.visibility import VisibilityPolicy

# These bound time and memory; further steps serve only as precedents.
_MAX_STATES, _MAX_TOTAL_NODES, _MAX_NODES_PER_STATE = 38_000, 3_800_000, 3_000
_MAX_GOALS_PER_STEP = 3
# A step's sampling weight is its file's step count to the negative of this power, so that the
# sample has many proof styles.
_FILE_SIZE_EXPONENT = 0.4


def _sample_steps(replay: CorpusReplay, steps: np.ndarray, seed: int) -> np.ndarray:
    """Return a sorted random subset of `steps` that is within the limits on states and nodes."""
    steps = subsample_repeated_steps(replay.corpus, steps, _MAX_GOALS_PER_STEP)
    node_counts, files = replay.encoder.count_nodes(steps), replay.corpus.step_files[steps]
    file_sizes = np.bincount(files)[files]
    sort_keys = np.random.default_rng(seed).random(len(steps)) * file_sizes**_FILE_SIZE_EXPONENT
    order = np.argsort(sort_keys)
    order = order[node_counts[order] <= _MAX_NODES_PER_STATE][:_MAX_STATES]
    return np.asarray(np.sort(steps[order[np.cumsum(node_counts[order]) <= _MAX_TOTAL_NODES]]))


@dataclass(frozen=True, kw_only=True)
class DefaultLearner:
    """Learns from the corpus of `replay` weights that add to `base_model`, if there is one.

    A state's precedents are those of `examples` and `base_model` that `visibility` allows, and with
    `use_earlier_proofs` the earlier proofs of its file.
    """

    replay: CorpusReplay
    examples: ExampleIndex
    visibility: VisibilityPolicy
    workers: Workers
    use_earlier_proofs: bool = True
    base_model: CompiledModel | None = None

    def _build_library(self, file: CorpusFile) -> NeighborSearcher:
        """Return a searcher over the precedents that `file` has in other files."""
        indexes = [(self.examples, StepLocations.from_corpus(self.replay.corpus))]
        if self.base_model and self.base_model.examples:
            indexes.insert(0, (self.base_model.examples, self.base_model.locations))
        return build_library_searcher(indexes, file, self.visibility)

    def build_training_set(self, steps: np.ndarray, seed: int) -> TrainingSet:
        """Return the training set of a sample of `steps`."""
        sampled_steps = _sample_steps(self.replay, steps, seed)
        return collect_training_set(
            self.replay, sampled_steps, self._build_library, self.use_earlier_proofs, self.workers
        )

    def learn_weights(
        self,
        training_set: TrainingSet,
        validation_steps: np.ndarray,
        seed: int,
        round_count: int = ROUND_COUNT,
    ) -> LearnedWeights:
        """Return weights fitted on `training_set`, and measured on its `validation_steps`."""
        return learn_weights(
            training_set,
            np.isin(training_set.steps, validation_steps),
            self.replay.encoder,
            self.workers,
            seed=seed,
            round_count=round_count,
            base_scorer=self.base_model.scorer if self.base_model else None,
        )
