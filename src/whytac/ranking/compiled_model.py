"""The runtime form of a model, which is compiled once and then mapped from the cache."""

import functools
import logging
from pathlib import Path

import msgspec
import numpy as np

from whytac.base.array_cache import load_or_compute
from whytac.base.files import compute_code_version, compute_digest, get_file_stamp
from whytac.corpus.locations import StepLocations
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.sampling import subsample_repeated_steps
from whytac.ranking import knn
from whytac.ranking.examples import ExampleIndex, StepFeaturizer
from whytac.ranking.model import Model
from whytac.ranking.policy import Policy
from whytac.ranking.score import Scorer, index_rules
from whytac.ranking.settings import BUNDLED_MODEL_PATH, Settings
from whytac.ranking.similarity import InvertedIndex
from whytac.rules.clause import Rule

CODE_VERSION = compute_code_version("base", "tactics", "corpus", "rules", "premises", "ranking")
# Compiling a model with more steps than this takes long enough to be announced.
_LARGE_MODEL_STEP_COUNT = 20_000


class CompiledModel(msgspec.Struct, dict=True):
    """A model ready to rank. The default preset has `examples`, and the paper preset `index`."""

    settings: Settings
    locations: StepLocations
    scorer: Scorer
    # MessagePack. Few rules are ever displayed, so each is decoded on demand.
    encoded_rules: list[bytes]
    examples: ExampleIndex | None = None
    # The Tactician features of all steps.
    index: InvertedIndex | None = None
    # The MessagePack of the model's policy, if it has one.
    encoded_policy: bytes | None = None

    @functools.cached_property
    def policy(self) -> Policy | None:
        """The model's policy, decoded."""
        encoded = self.encoded_policy
        return msgspec.msgpack.decode(encoded, type=Policy) if encoded else None

    @functools.cached_property
    def rules(self) -> list[Rule]:
        """All the rules, decoded."""
        return [msgspec.msgpack.decode(encoded, type=Rule) for encoded in self.encoded_rules]


def compile_model(model: Model) -> CompiledModel:
    """Return `model` with its rules compiled and its steps indexed."""
    corpus = model.stored_corpus.corpus
    compiled = CompiledModel(
        settings=model.settings,
        locations=StepLocations.from_corpus(corpus),
        scorer=Scorer(rule_index=index_rules(model.rules), feature_weights=model.feature_weights),
        encoded_rules=[msgspec.msgpack.encode(rule) for rule in model.rules],
        encoded_policy=msgspec.msgpack.encode(model.policy) if model.policy else None,
    )
    encoder, steps = StateEncoder(corpus), np.arange(len(corpus.steps))
    if model.settings.preset == "paper":
        compiled.index = knn.build_step_index(encoder, steps)
    else:
        featurizer = StepFeaturizer(encoder, range(len(steps)))
        compiled.examples = featurizer.build_example_index(subsample_repeated_steps(corpus, steps))
    return compiled


def open_model(path: Path) -> list[CompiledModel]:
    """Return the model stored at `path`, preceded by the bundled model if it adds to that."""

    def compile_file() -> CompiledModel:
        """Return the compiled form of the model at `path`."""
        model = Model.load(path)
        if len(model.stored_corpus.corpus.steps) > _LARGE_MODEL_STEP_COUNT:
            logging.getLogger("whytac").info("Indexing the model once; this takes about 10 s.")
        return compile_model(model)

    is_bundled = path == BUNDLED_MODEL_PATH
    cache_name = "bundled-model" if is_bundled else "models"
    cache_key = compute_digest(CODE_VERSION, get_file_stamp(path.resolve()))
    compiled = load_or_compute(cache_name, cache_key, CompiledModel, compile_file)
    if compiled.settings.adds_to_bundled and not is_bundled:
        return [*open_model(BUNDLED_MODEL_PATH), compiled]
    return [compiled]
