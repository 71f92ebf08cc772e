"""The models of the prove protocol, whose rules were not learned from the theorems attempted."""

import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from whytac.base.array_cache import load_or_compute
from whytac.base.errors import WhytacError
from whytac.base.files import compute_code_version, compute_digest
from whytac.base.workers import Workers
from whytac.context.models import load_bundled_policy, replace_policy
from whytac.corpus.locations import StepLocations
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.outcomes import OutcomeGoal
from whytac.corpus.sampling import split_train_validation
from whytac.corpus.tables import Corpus, CorpusFile
from whytac.evaluation import leakage
from whytac.learning.boosting import ROUND_COUNT
from whytac.learning.default import DefaultLearner
from whytac.learning.outcomes.dataset import build_dataset
from whytac.learning.outcomes.fitting import fit_policy
from whytac.ranking import knn
from whytac.ranking.binned_features import WEIGHTS_SHAPE
from whytac.ranking.compiled_model import CompiledModel, open_model
from whytac.ranking.model import Model
from whytac.ranking.policy import Policy
from whytac.ranking.replay import CorpusReplay
from whytac.ranking.score import Scorer, index_rules
from whytac.ranking.settings import BUNDLED_MODEL_PATH, Settings
from whytac.ranking.visibility import is_dependency

Method = Literal["default", "default-no-rules", "knn"]
# Theorems are sampled from these. They are one fold, and the rest of the library is the other.
SAMPLED_THEORIES = (
    *("Lists", "Bool", "Arith", "PArith", "NArith", "ZArith", "QArith"),
    *("Sets", "Sorting", "Relations", "Wellfounded", "Logic", "MSets", "FSets"),
)
_CACHE_KIND, _SEED = "folds", 0
_CODE_VERSION = compute_code_version(
    "base", "tactics", "corpus", "rules", "premises", "ranking", "learning", "evaluation"
)


def is_in_sampled_fold(file: CorpusFile) -> bool:
    """Return whether `file` is in `SAMPLED_THEORIES`, or outside the standard library."""
    return file.theory in SAMPLED_THEORIES or not file.is_standard


class ModelReference(NamedTuple):
    """Identifies, to another process, the cached model for the theorems of one file."""

    cache_key: str
    # For each component of the model, a mask of its proofs that copy a proof of the file.
    copy_masks: list[np.ndarray]
    policy: Policy

    def load_components(self) -> list[CompiledModel]:
        """Return the components of the model, with the copies hidden."""
        components = _load_components(self.cache_key)
        hidden = [
            msgspec.structs.replace(model, locations=leakage.hide_proofs(model.locations, is_copy))
            for model, is_copy in zip(components, self.copy_masks, strict=True)
        ]
        return replace_policy(hidden, self.policy)


class FoldModels:
    """Builds and caches the models that rank by `method` for the `evaluated_proofs` of `corpus`.

    `corpus_key` identifies `corpus` in the cache.
    """

    def __init__(
        self,
        corpus: Corpus,
        corpus_key: str,
        evaluated_proofs: Sequence[int],
        method: Method,
        workers: Workers,
    ) -> None:
        if not evaluated_proofs:
            raise WhytacError("there are no theorems to attempt")
        self.corpus, self.evaluated_proofs = corpus, sorted(set(evaluated_proofs))
        self.method, self._corpus_key, self._workers = method, corpus_key, workers
        self._proof_hashes = leakage.compute_proof_hashes(corpus)

    @functools.cached_property
    def _bundled_corpus(self) -> Corpus:
        """The proofs and the outcomes that the bundled model was learned from."""
        return Model.load(BUNDLED_MODEL_PATH).stored_corpus.corpus

    @functools.cached_property
    def _policy(self) -> Policy:
        """The bundled policy, fitted again if it saw an evaluated proof or must have no rules."""
        corpus, has_rules = self._bundled_corpus, self.method == "default"
        evaluated_hashes = self._proof_hashes[self.evaluated_proofs]
        copies = corpus.proofs[leakage.find_copies(self._bundled_proof_hashes, evaluated_hashes)]
        seen = {
            (corpus.files[file].library, corpus.texts[name]) for file, name, _ in copies.tolist()
        }

        def is_seen(library: str, goal: OutcomeGoal) -> bool:
            return (library, goal.lemma) in seen

        has_seen = any(
            is_seen(item.library, goal) for item in corpus.outcomes for goal in item.goals
        )
        if has_rules and not has_seen:
            return load_bundled_policy()
        dataset = build_dataset(corpus.outcomes, is_seen)
        return fit_policy(dataset, Policy(), has_rules=has_rules).policy

    @functools.cached_property
    def _bundled_proof_hashes(self) -> np.ndarray:
        """The hashes of the bundled model's proofs."""
        return leakage.compute_proof_hashes(self._bundled_corpus)

    def prepare_model(self, file_index: int) -> ModelReference:
        """Cache the model for the theorems of the file at `file_index`, and return a reference."""
        corpus = self.corpus
        # k-NN learns nothing, so one model serves both folds.
        is_sampled_fold = is_in_sampled_fold(corpus.files[file_index]) or self.method == "knn"
        key = compute_digest(_CODE_VERSION, self._corpus_key, is_sampled_fold, self.method)
        model = load_or_compute(
            _CACHE_KIND, key, CompiledModel, lambda: self._build_model(is_sampled_fold)
        )
        component_hashes = [self._proof_hashes]
        if model.settings.adds_to_bundled:
            component_hashes.insert(0, self._bundled_proof_hashes)
        file_hashes = self._proof_hashes[corpus.proofs["file"] == file_index]
        return ModelReference(
            cache_key=key,
            copy_masks=[leakage.find_copies(hashes, file_hashes) for hashes in component_hashes],
            policy=self._policy,
        )

    def _build_model(self, is_sampled_fold: bool) -> CompiledModel:
        """Return a model with every step as a precedent, and rules learned on the other fold.

        Outside the standard library, the rules are those of the bundled model.
        """
        corpus, method, all_steps = self.corpus, self.method, np.arange(len(self.corpus.steps))
        model = CompiledModel(
            settings=Settings(),
            locations=StepLocations.from_corpus(corpus),
            scorer=Scorer(
                rule_index=index_rules([]), feature_weights=np.zeros(WEIGHTS_SHAPE, np.float32)
            ),
            encoded_rules=[],
        )
        if method == "knn":
            index = knn.build_step_index(StateEncoder(corpus), all_steps)
            return msgspec.structs.replace(model, settings=Settings("paper"), index=index)
        replay = CorpusReplay(corpus)
        if any(file.is_standard for file in corpus.files if file.path):
            steps = corpus.select_steps(lambda file: is_in_sampled_fold(file) != is_sampled_fold)
            if len(steps) == 0:
                raise WhytacError("the corpus has no proofs outside the theorems' fold to train on")
            learner = DefaultLearner(
                replay=replay,
                examples=replay.build_example_index(steps),
                visibility=is_dependency,
                workers=self._workers,
            )
            weights = learner.learn_weights(
                learner.build_training_set(steps, _SEED),
                split_train_validation(corpus, steps, _SEED)[1],
                _SEED,
                ROUND_COUNT if method == "default" else 0,
            )
            model = msgspec.structs.replace(
                model,
                settings=Settings(from_scratch=True),
                scorer=weights.build_scorer(),
                encoded_rules=[*map(msgspec.msgpack.encode, weights.rules)],
            )
        return msgspec.structs.replace(model, examples=replay.build_example_index(all_steps))


def _raise_cache_miss() -> CompiledModel:
    """Raise `WhytacError` for a model that `prepare_model` cached and that is gone."""
    raise WhytacError("the cache was emptied during the evaluation")


@functools.lru_cache(maxsize=2)
def _load_components(cache_key: str) -> list[CompiledModel]:
    """Return the model cached under `cache_key`, after the bundled one if it adds to that."""
    model = load_or_compute(_CACHE_KIND, cache_key, CompiledModel, _raise_cache_miss)
    return [*open_model(BUNDLED_MODEL_PATH), model] if model.settings.adds_to_bundled else [model]
