"""Ranks the candidates of recorded steps with the default method and its ablations."""

import itertools
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from whytac.base.workers import Workers
from whytac.evaluation.baselines import MethodScores
from whytac.evaluation.checking import StepCandidates
from whytac.evaluation.metrics import MAX_K, NOT_RANKED
from whytac.evaluation.splits import PrecedentLocator, Split
from whytac.learning.preselection import Preselection
from whytac.ranking.examples import Query
from whytac.ranking.generator import CandidateGenerator, Candidates
from whytac.ranking.replay import CorpusReplay, build_library_searcher
from whytac.ranking.score import RuleActivations, Scorer
from whytac.rules.clause import Rule, sort_rules_for_display
from whytac.suggesting.checking import CLOSERS, MAX_CANDIDATES
from whytac.tactics.lexer import normalize_tactic

# The score of a preselected tactic that cannot be a candidate. Padding has minus infinity.
_NON_CANDIDATE_SCORE = -1e9


class AdditiveModel(NamedTuple):
    """Components whose scores are summed. `rules` are those of all `scorers`, concatenated."""

    scorers: list[Scorer]
    rules: list[Rule]

    def score_candidates(self, candidates: Candidates) -> tuple[np.ndarray, list[RuleActivations]]:
        """Return the score of each of `candidates`, and each component's rule activations."""
        scores, activations = zip(
            *(scorer.score_candidates(candidates) for scorer in self.scorers), strict=True
        )
        return np.sum(scores, axis=0), list(activations)

    def get_rule_indices(self, activations: list[RuleActivations], candidate: int) -> list[int]:
        """Return the indices into `rules` of those that match the candidate at `candidate`."""
        indices, offset = [], 0
        for scorer, component_activations in zip(self.scorers, activations, strict=True):
            indices += [offset + index for index in component_activations.get_rules(candidate)]
            offset += len(scorer.rule_index.weights)
        return indices


@dataclass(kw_only=True)
class Predictions:
    """The scores of each method. The other fields are about the method "default", by step."""

    scores_by_method: dict[str, MethodScores]
    # The rule that is shown with the first suggestion.
    shown_rules: dict[int, Rule] = field(default_factory=dict)
    candidates_to_check: dict[int, StepCandidates] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """Predicts steps of `replay` under `split` with each of `models`, which include "default"."""

    replay: CorpusReplay
    split: Split
    locator: PrecedentLocator
    models: Mapping[str, AdditiveModel]
    # By the tactic indices of a `Preselection`.
    tactic_texts: Sequence[str]
    workers: Workers

    def predict_steps(
        self, preselection: Preselection, precedent_steps: np.ndarray, *, keep_candidates: bool
    ) -> Predictions:
        """Return the predictions at the steps of `preselection`, from `precedent_steps`.

        They have `candidates_to_check` only if `keep_candidates` is set.
        """
        replay, corpus = self.replay, self.replay.corpus
        example_index = replay.build_example_index(precedent_steps)
        predictions = Predictions(
            scores_by_method={
                method: MethodScores(
                    preselection=preselection,
                    ranks=np.empty(len(preselection.steps), int),
                    scores=np.full(preselection.tactics.shape, -np.inf),
                )
                for method in self.models
            }
        )

        def predict_file(steps: np.ndarray) -> None:
            """Add the predictions at `steps`, which are all in one file."""
            file_index = int(corpus.step_files[steps[0]])
            library = build_library_searcher(
                [(example_index, self.locator.get_locations(file_index))],
                corpus.files[file_index],
                self.split.visibility,
            )
            for generator, query in replay.generate_contexts(steps, library, self.split.is_online):
                self._predict_step(generator, query, preselection, predictions)
                if keep_candidates:
                    candidates = self._collect_candidates(generator, query)
                    predictions.candidates_to_check[int(query.step)] = candidates

        file_steps = replay.group_by_file(preselection.steps)
        self.workers.map("Predicting", predict_file, file_steps, local=True)
        return predictions

    def _predict_step(
        self,
        generator: CandidateGenerator,
        query: Query,
        preselection: Preselection,
        predictions: Predictions,
    ) -> None:
        """Write each method's label rank and scores at the step of `query` into `predictions`."""
        row, texts = int(np.searchsorted(preselection.steps, query.step)), self.tactic_texts
        candidates = generator.generate_candidates(
            query, [texts[tactic] for tactic in preselection.tactics[row] if tactic >= 0]
        )
        label = normalize_tactic(texts[preselection.labels[row]])
        for method, model in self.models.items():
            scores, activations = model.score_candidates(candidates)
            result = predictions.scores_by_method[method]
            result.ranks[row] = _find_rank(label, generator.sort_candidates(candidates, scores))
            generated_scores = scores[: candidates.generated_count]
            log_normalizer = np.logaddexp.reduce(generated_scores, initial=0)
            requested = candidates.requested_indices
            result.scores[row, : len(requested)] = np.where(
                requested >= 0, scores[requested] - log_normalizer, _NON_CANDIDATE_SCORE
            )
            if method == "default" and candidates.generated_count:
                indices = model.get_rule_indices(activations, int(np.argmax(generated_scores)))
                matched_rules = (model.rules[index] for index in indices)
                positive_rules = (rule for rule in matched_rules if rule.body and rule.weight > 0)
                for rule in sort_rules_for_display(positive_rules)[:1]:
                    predictions.shown_rules[int(query.step)] = rule

    def _collect_candidates(self, generator: CandidateGenerator, query: Query) -> StepCandidates:
        """Return the default method's ranking and closers at `query`, as `suggest` checks them."""
        model, candidates = self.models["default"], generator.generate_candidates(query, CLOSERS)
        scores, activations = model.score_candidates(candidates)
        ranked = [*itertools.islice(generator.sort_candidates(candidates, scores), MAX_CANDIDATES)]
        closers = zip(CLOSERS, candidates.requested_indices.tolist(), strict=True)
        selected = [*ranked, *((tactic, index) for tactic, index in closers if index >= 0)]
        rule_indices = [model.get_rule_indices(activations, index) for _, index in selected]
        return StepCandidates(
            tactics=[sys.intern(tactic) for tactic, _ in selected],
            ranked_count=len(ranked),
            scores=scores[[index for _, index in selected]],
            rule_offsets=np.cumsum([0, *map(len, rule_indices)], dtype=np.int32),
            rule_indices=np.fromiter(itertools.chain.from_iterable(rule_indices), np.int32),
        )


def _find_rank(label: str, ranked_candidates: Iterable[tuple[str, int]]) -> int:
    """Return the rank from 1 of the normalized tactic `label`, or `NOT_RANKED` past `MAX_K`."""
    for rank, (tactic, _) in enumerate(itertools.islice(ranked_candidates, MAX_K), 1):
        if normalize_tactic(tactic) == label:
            return rank
    return NOT_RANKED
