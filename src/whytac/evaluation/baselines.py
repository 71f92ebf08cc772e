"""The methods that rank whole tactics: by frequency, by k-NN, and by the paper's rules."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whytac.base.workers import Workers
from whytac.corpus.nodes import StateEncoder
from whytac.evaluation import metrics
from whytac.evaluation.metrics import NOT_RANKED, StepOutcomes
from whytac.evaluation.splits import PrecedentLocator, Split
from whytac.learning.coverage import RuleCoverage
from whytac.learning.preselection import Preselection, preselect_at_steps
from whytac.ranking import knn
from whytac.ranking.settings import Settings
from whytac.ranking.similarity import SimilarityScorer
from whytac.ranking.visibility import compute_visibility_mask
from whytac.rules.clause import Rule

# Steps come in order, so each thread needs only its current file and proof.
_CACHE_SIZE = 8


class MethodScores(NamedTuple):
    """One method's output at the steps of `preselection`."""

    preselection: Preselection
    # [step]: the label's rank from 1, or `NOT_RANKED`.
    ranks: np.ndarray
    # [step, preselected tactic]; minus infinity for padding.
    scores: np.ndarray


def accept_above_threshold(validation: MethodScores, test: MethodScores) -> np.ndarray:
    """Return a mask of `test.scores` that reach the threshold with the best `validation` F-1."""
    threshold = metrics.find_best_threshold(validation.scores, validation.preselection.is_correct)
    return test.scores >= threshold


def compute_outcomes(validation: MethodScores, test: MethodScores) -> StepOutcomes:
    """Return the outcomes at the `test` steps, with the threshold tuned on `validation`."""
    is_accepted = accept_above_threshold(validation, test)
    return StepOutcomes(
        ranks=test.ranks,
        confusion_counts=metrics.count_confusion(is_accepted, test.preselection.is_correct),
    )


class Baselines:
    """Preselects tactics by k-NN under `split`, and evaluates the methods that rank those."""

    def __init__(
        self, encoder: StateEncoder, split: Split, settings: Settings, workers: Workers
    ) -> None:
        self._encoder, self._corpus = encoder, encoder.corpus
        self._split, self._settings, self._workers = split, settings, workers
        self.tactics = knn.TacticTable()
        self.locator = PrecedentLocator(encoder.corpus, split)
        self._labels = self.tactics.intern_step_tactics(encoder.corpus, settings.orthogonal)
        self._precedent_labels = self._labels[split.precedent_steps]
        self._index = knn.build_step_index(encoder, split.precedent_steps)
        self._is_test_precedent = np.isin(split.precedent_steps, split.test_steps)
        self._get_file_mask = functools.lru_cache(_CACHE_SIZE)(self._compute_file_mask)
        self._get_proof_scorer = functools.lru_cache(_CACHE_SIZE)(self._build_proof_scorer)

    def _compute_file_mask(self, file_index: int) -> np.ndarray:
        """Return a mask of the precedent steps in other files that the file may use."""
        locations = self.locator.get_locations(file_index)
        is_visible = compute_visibility_mask(
            self._corpus.files[file_index], locations.files, self._split.visibility
        )
        return np.asarray(is_visible[locations.get_step_files(self._split.precedent_steps)])

    def _build_proof_scorer(self, proof: int, is_test: bool) -> SimilarityScorer:
        """Return a scorer over the precedents of `proof`; test steps among them if `is_test`."""
        corpus, steps = self._corpus, self._split.precedent_steps
        file_index = int(corpus.proofs["file"][proof])
        is_visible = self._get_file_mask(file_index) & (is_test | ~self._is_test_precedent)
        if self._split.is_online:
            is_in_file = corpus.step_files[steps] == file_index
            is_visible |= is_in_file & (corpus.steps["proof"][steps] < proof)
        return SimilarityScorer([self._index], is_visible)

    def _get_step_scorer(self, step: int, is_test: bool) -> SimilarityScorer:
        """Return the scorer of the proof that contains `step`."""
        return self._get_proof_scorer(int(self._corpus.steps["proof"][step]), is_test)

    def preselect_tactics(self, steps: np.ndarray, *, is_test: bool) -> Preselection:
        """Return k-NN's tactics at `steps`. Test steps are precedents only if `is_test`."""
        return preselect_at_steps(
            self._encoder,
            steps,
            self._labels[steps],
            functools.partial(self._get_step_scorer, is_test=is_test),
            self._precedent_labels,
            self._settings,
            self._workers,
        )

    def _score_by_frequency(self, preselection: Preselection, *, is_test: bool) -> MethodScores:
        """Return the ranking of tactics by their frequency among each step's precedents."""
        steps, labels, tactics = preselection
        ranks, scores = np.empty(len(steps), int), np.empty(tactics.shape)
        proofs = self._corpus.steps["proof"][steps]
        for rows in np.split(np.arange(len(proofs)), np.flatnonzero(np.diff(proofs)) + 1):
            is_visible = self._get_step_scorer(steps[rows[0]], is_test).visible
            counts = np.bincount(
                self._precedent_labels[is_visible], minlength=len(self.tactics.texts)
            )
            used_tactics = np.flatnonzero(counts)
            ranked_tactics = used_tactics[np.argsort(-counts[used_tactics], kind="stable")]
            tactic_ranks = np.full(len(counts), NOT_RANKED)
            tactic_ranks[ranked_tactics] = np.arange(1, len(ranked_tactics) + 1)
            ranks[rows], scores[rows] = tactic_ranks[labels[rows]], -tactic_ranks[tactics[rows]]
        return MethodScores(
            preselection=preselection, ranks=ranks, scores=np.where(tactics >= 0, scores, -np.inf)
        )

    def evaluate_without_rules(
        self, validation: Preselection, test: Preselection
    ) -> dict[str, StepOutcomes]:
        """Return the `test` outcomes of the methods "frequency" and "knn"."""
        return {
            "frequency": compute_outcomes(
                self._score_by_frequency(validation, is_test=False),
                self._score_by_frequency(test, is_test=True),
            ),
            "knn": compute_outcomes(_score_by_knn(validation), _score_by_knn(test)),
        }

    def evaluate_rules(self, rules: Sequence[Rule], test: Preselection) -> StepOutcomes:
        """Return the `test` outcomes of k-NN with the tactics that `rules` accept moved first."""
        coverage = RuleCoverage(rules, self.tactics, self._encoder, test, self._workers)
        is_accepted = coverage.find_accepted_tactics(np.arange(len(rules)))
        order = knn.sort_accepted_first(is_accepted)
        return StepOutcomes(
            ranks=metrics.compute_label_ranks(np.take_along_axis(test.is_correct, order, axis=1)),
            confusion_counts=metrics.count_confusion(is_accepted, test.is_correct),
        )


def _score_by_knn(preselection: Preselection) -> MethodScores:
    """Return the order of `preselection` itself as a ranking."""
    positions = np.arange(preselection.tactics.shape[1], dtype=float)
    return MethodScores(
        preselection=preselection,
        ranks=metrics.compute_label_ranks(preselection.is_correct),
        scores=np.where(preselection.tactics >= 0, -positions, -np.inf),
    )
