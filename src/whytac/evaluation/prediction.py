"""The prediction protocols: trains every method on a split, and measures it on the test steps."""

import dataclasses

import msgspec
import numpy as np

from whytac.base.workers import Workers
from whytac.corpus.tables import Corpus
from whytac.evaluation import checking, metrics
from whytac.evaluation.baselines import Baselines, accept_above_threshold, compute_outcomes
from whytac.evaluation.checking import SourceFiles
from whytac.evaluation.metrics import DECIMALS, PredictionMetrics, StepOutcomes
from whytac.evaluation.predictor import AdditiveModel, Predictions, Predictor
from whytac.evaluation.splits import Split
from whytac.learning import paper
from whytac.learning.boosting import LearnedWeights, refit_rules_only
from whytac.learning.default import DefaultLearner
from whytac.ranking.compiled_model import CompiledModel
from whytac.ranking.replay import CorpusReplay
from whytac.ranking.settings import Settings
from whytac.rules.clause import is_high_precision

# Thresholds are tuned on at most this many validation steps.
_MAX_VALIDATION_STEPS = 4000
# For each method that runs Coq: whether a suggestion with the label's subgoals counts as the label.
_CHECKED_METHODS = {"default-checked": False, "default-checked-equivalent": True}


class Evaluation(msgspec.Struct, kw_only=True):
    """The metrics of every method, and statistics of the default method's explanations."""

    results: list[PredictionMetrics]
    # The fraction of first suggestions that are shown with a high-precision rule.
    explained: float
    # The same, counting only rules that have no support condition.
    explained_by_state: float
    # The median length of the rule shown.
    conditions: float
    # The fraction of the test states at which Coq could be stopped, if it was run.
    reached: float | None = None


def train_default_models(
    replay: CorpusReplay,
    split: Split,
    base_model: CompiledModel | None,
    seed: int,
    workers: Workers,
) -> dict[str, AdditiveModel]:
    """Return the default model, which adds to `base_model`, and its two ablations, by method."""
    standalone_learner = DefaultLearner(
        replay=replay,
        examples=replay.build_example_index(split.training_precedent_steps),
        visibility=split.training_visibility,
        workers=workers,
        use_earlier_proofs=split.is_online,
    )
    # The base model's precedents are already in the corpus, where k-NN uses them too.
    base_weights = base_model and msgspec.structs.replace(base_model, examples=None)
    learner = dataclasses.replace(standalone_learner, base_model=base_weights)
    training_set = learner.build_training_set(split.training_steps, seed)
    default_model = _build_model(
        learner.learn_weights(training_set, split.validation_steps, seed), base_model
    )
    is_validation = np.isin(training_set.steps, split.validation_steps)
    return {
        "default": default_model,
        "default-no-rules": _build_model(
            standalone_learner.learn_weights(
                training_set, split.validation_steps, seed, round_count=0
            )
        ),
        "default-rules-only": _build_model(
            refit_rules_only(default_model.rules, training_set, is_validation, workers, seed)
        ),
    }


def _build_model(weights: LearnedWeights, base_model: CompiledModel | None = None) -> AdditiveModel:
    """Return the model that adds `weights` to `base_model`, or consists of `weights` alone."""
    if base_model is None:
        return AdditiveModel(scorers=[weights.build_scorer()], rules=weights.rules)
    return AdditiveModel(
        scorers=[base_model.scorer, weights.build_scorer()],
        rules=[*base_model.rules, *weights.rules],
    )


def evaluate_split(
    corpus: Corpus,
    split: Split,
    settings: Settings,
    workers: Workers,
    base_model: CompiledModel | None = None,
    sources: SourceFiles | None = None,
) -> Evaluation:
    """Train every method on `split`, and return its metrics on the test steps.

    `settings` are those of the paper's method, and the default method adds to `base_model`. If the
    `sources` of the test files are given, the methods that run Coq are included.
    """
    replay = CorpusReplay(corpus)
    baselines = Baselines(replay.encoder, split, settings, workers)
    shuffled_steps = np.random.default_rng(settings.seed).permutation(split.validation_steps)
    validation_steps = np.sort(shuffled_steps[:_MAX_VALIDATION_STEPS])
    validation = baselines.preselect_tactics(validation_steps, is_test=False)
    test = baselines.preselect_tactics(split.test_steps, is_test=True)
    paper_rules = paper.learn_rules(
        replay.encoder, split.paper_training_steps, split.paper_validation_steps, settings, workers
    )
    outcomes = baselines.evaluate_without_rules(validation, test)
    outcomes["paper"] = baselines.evaluate_rules(paper_rules, test)

    predictor = Predictor(
        replay=replay,
        split=split,
        locator=baselines.locator,
        models=train_default_models(replay, split, base_model, settings.seed, workers),
        tactic_texts=baselines.tactics.texts,
        workers=workers,
    )
    validation_predictions = predictor.predict_steps(
        validation, split.training_precedent_steps, keep_candidates=False
    )
    test_predictions = predictor.predict_steps(
        test, split.precedent_steps, keep_candidates=sources is not None
    )
    for method, test_scores in test_predictions.scores_by_method.items():
        validation_scores = validation_predictions.scores_by_method[method]
        outcomes[method] = compute_outcomes(validation_scores, test_scores)
    reached = None
    if sources is not None:
        checked_outcomes, reached = _evaluate_checked(
            predictor, validation_predictions, test_predictions, sources
        )
        outcomes |= checked_outcomes

    shown_rules, step_count = test_predictions.shown_rules.values(), len(split.test_steps)
    precise_rules = [*filter(is_high_precision, shown_rules)]
    state_rules = [rule for rule in precise_rules if not rule.backing]
    return Evaluation(
        results=list(metrics.generate_metrics(corpus, split.test_steps, outcomes)),
        explained=round(len(precise_rules) / step_count, DECIMALS),
        explained_by_state=round(len(state_rules) / step_count, DECIMALS),
        conditions=float(np.median([rule.length for rule in shown_rules] or [0])),
        reached=reached,
    )


def _evaluate_checked(
    predictor: Predictor, validation: Predictions, test: Predictions, sources: SourceFiles
) -> tuple[dict[str, StepOutcomes], float]:
    """Return the outcomes of `_CHECKED_METHODS`, and the fraction of `test` steps reached."""
    scores = test.scores_by_method["default"]
    is_accepted = accept_above_threshold(validation.scores_by_method["default"], scores)
    suggestions = checking.check_steps(
        predictor.replay.corpus,
        test.candidates_to_check,
        predictor.models["default"].rules,
        sources,
        predictor.workers,
    )
    outcomes = {
        method: checking.compute_checked_outcomes(
            scores.preselection,
            predictor.tactic_texts,
            scores.ranks,
            is_accepted,
            suggestions,
            match_equivalents=match_equivalents,
        )
        for method, match_equivalents in _CHECKED_METHODS.items()
    }
    return outcomes, round(len(suggestions) / len(scores.ranks), DECIMALS)
