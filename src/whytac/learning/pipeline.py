"""Learns a model from a corpus with either preset, or updates a model's precedents."""

from collections.abc import Callable, Iterable

import msgspec
import numpy as np

from whytac.base.errors import WhytacError
from whytac.base.workers import Workers
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.sampling import split_train_validation
from whytac.corpus.tables import Corpus, concatenate_corpora
from whytac.learning import paper
from whytac.learning.boosting import LearnedWeights, learn_weights
from whytac.learning.default import DefaultLearner
from whytac.learning.outcomes.rounds import OutcomeSource, learn_policy
from whytac.ranking.compiled_model import open_model
from whytac.ranking.model import Model, group_weights_by_feature
from whytac.ranking.replay import CorpusReplay
from whytac.ranking.settings import BUNDLED_MODEL_PATH, Settings
from whytac.ranking.visibility import is_not_dependent
from whytac.rules.clause import Rule

# The rules of a model are kept until its corpus has grown or shrunk by this fraction.
_MAX_SIZE_CHANGE = 0.2


def learn_model(
    corpus: Corpus, validation: Corpus | None, settings: Settings, workers: Workers
) -> Model:
    """Return a model of `corpus`, with no policy yet.

    Its rules are measured on `validation`, or on a part of `corpus`.
    """
    step_count = len(corpus.steps)
    if step_count == 0:
        raise WhytacError("there are no finished tactic proofs to learn from")
    if validation is None:
        full_corpus = corpus
        training_steps, validation_steps = split_train_validation(
            corpus, np.arange(step_count), settings.seed
        )
    elif len(validation.steps) == 0:
        raise WhytacError("there are no finished tactic proofs to validate on")
    else:
        full_corpus = concatenate_corpora([corpus, validation])
        training_steps, validation_steps = np.split(np.arange(len(full_corpus.steps)), [step_count])
    if settings.preset == "paper":
        encoder, feature_weights = StateEncoder(full_corpus), {}
        rules = paper.learn_rules(encoder, training_steps, validation_steps, settings, workers)
    else:
        weights = _learn_default(full_corpus, step_count, validation_steps, settings, workers)
        rules, feature_weights = weights.rules, group_weights_by_feature(weights.feature_weights)
    return Model(
        settings=settings,
        # The model keeps no step of a validation corpus.
        rules=_map_examples(rules, lambda step: step if step < step_count else None),
        evidence=feature_weights,
        stored_corpus=corpus.drop_lemmas().to_stored(),
        steps_learned=step_count,
    )


def add_policy(model: Model, corpus: Corpus, source: OutcomeSource, workers: Workers) -> Model:
    """Return `model`, of `corpus`, with the outcomes of steps run in `source` and their policy."""
    policy, outcomes = learn_policy(corpus, model, source, workers)
    stored_corpus = msgspec.structs.replace(model.stored_corpus, outcomes=outcomes)
    return msgspec.structs.replace(model, stored_corpus=stored_corpus, policy=policy)


def _learn_default(
    corpus: Corpus,
    precedent_count: int,
    validation_steps: np.ndarray,
    settings: Settings,
    workers: Workers,
) -> LearnedWeights:
    """Return the default preset's weights. The first `precedent_count` steps are precedents."""
    base_model = open_model(BUNDLED_MODEL_PATH)[0] if settings.adds_to_bundled else None
    replay = CorpusReplay(corpus)
    training_set = DefaultLearner(
        replay=replay,
        examples=replay.build_example_index(np.arange(precedent_count)),
        visibility=is_not_dependent,
        workers=workers,
        base_model=base_model,
    ).build_training_set(np.arange(len(corpus.steps)), settings.seed)
    # Frees the precedents, before boosting needs the memory.
    del replay
    return learn_weights(
        training_set,
        np.isin(training_set.steps, validation_steps),
        StateEncoder(corpus),
        workers,
        seed=settings.seed,
        base_scorer=base_model.scorer if base_model else None,
    )


def update_precedents(model: Model, corpus: Corpus) -> Model | None:
    """Return `model` with the edited `corpus` as its precedents, or None after a large edit."""
    if abs(len(corpus.steps) - model.steps_learned) > _MAX_SIZE_CHANGE * model.steps_learned:
        return None
    old_keys = _compute_step_keys(model.stored_corpus.corpus)
    new_steps = {key: step for step, key in enumerate(_compute_step_keys(corpus))}
    return msgspec.structs.replace(
        model,
        rules=_map_examples(model.rules, lambda step: new_steps.get(old_keys[step])),
        stored_corpus=msgspec.structs.replace(
            corpus.drop_lemmas().to_stored(), outcomes=model.stored_corpus.outcomes
        ),
    )


def _map_examples(rules: Iterable[Rule], map_step: Callable[[int], int | None]) -> list[Rule]:
    """Return `rules` with `map_step` applied to their example steps; None removes an example."""
    return [
        msgspec.structs.replace(
            rule, examples=tuple(step for step in map(map_step, rule.examples) if step is not None)
        )
        for rule in rules
    ]


def _compute_step_keys(corpus: Corpus) -> list[tuple[str, str, int, str]]:
    """Return each step's file, lemma, index in its proof and tactic, which survive other edits."""
    proof_keys = [
        (corpus.files[file].path, corpus.texts[name]) for file, name, _ in corpus.proofs.tolist()
    ]
    proofs, tactics = corpus.steps["proof"], corpus.steps["tactic"]
    indices_in_proof = np.arange(len(proofs)) - np.searchsorted(proofs, proofs)
    rows = zip(proofs.tolist(), indices_in_proof.tolist(), tactics.tolist(), strict=True)
    return [(*proof_keys[proof], index, corpus.texts[tactic]) for proof, index, tactic in rows]
