"""Accuracy, F-1 and thresholds, against hand computations."""

import numpy as np
import pytest
from corpus_fixtures import ZERO, build_corpus

from whytac.corpus.tables import CorpusFile, concatenate_corpora
from whytac.evaluation import checking, metrics
from whytac.evaluation.metrics import NOT_RANKED
from whytac.learning.preselection import Preselection

IS_CORRECT = np.array([[0, 1, 0], [0, 0, 0], [1, 0, 0]], bool)


def test_confusion_counts_and_f1():
    is_accepted = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 0]], bool)
    counts = metrics.count_confusion(is_accepted, IS_CORRECT)
    assert counts.tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 1]]
    assert metrics.compute_f1(counts.sum(axis=0)) == pytest.approx(2 / 5)
    assert metrics.compute_f1(np.zeros(3)) == 0


def test_label_ranks_count_from_one():
    assert metrics.compute_label_ranks(IS_CORRECT).tolist() == [2, NOT_RANKED, 1]


def test_best_threshold_maximizes_f1_and_ignores_padding():
    scores = np.array([[3.0, 2, 0], [1, 1, 0], [2, 0, -np.inf]])
    assert metrics.find_best_threshold(scores, IS_CORRECT) == 2
    assert metrics.find_best_threshold(np.full((3, 3), -np.inf), IS_CORRECT) == np.inf


def test_metrics_are_pooled_over_steps_and_given_by_theory():
    corpus = concatenate_corpora([build_corpus(ZERO)] * 4)
    corpus.files = [CorpusFile(library="L", path=f"{theory}/L.v") for theory in "AAAB"]
    outcomes = metrics.StepOutcomes(
        ranks=np.array([1, 3, NOT_RANKED, 1]),
        confusion_counts=np.array([[1, 0, 0], [0, 1, 1], [0, 0, 0], [1, 0, 0]]),
    )
    pooled, first, second = metrics.generate_metrics(corpus, np.arange(4), {"knn": outcomes})
    assert (pooled.theory, pooled.steps, pooled.f1) == ("all", 4, 0.6667)
    assert pooled.top == [0.5] * 2 + [0.75] * 8
    assert (first.theory, first.top1, first.top10, first.f1) == ("A", 0.3333, 0.6667, 0.5)
    assert pooled.top1_interval[0] < pooled.top1 < pooled.top1_interval[1]
    assert second.top1_interval == (1, 1)


@pytest.mark.parametrize(
    ("match_equivalents", "expected_rank", "expected_counts"),
    [(False, NOT_RANKED, [0, 1, 1]), (True, 1, [1, 1, 0])],
)
def test_checked_outcomes_count_only_suggestions(match_equivalents, expected_rank, expected_counts):
    test = Preselection(steps=np.arange(4), labels=np.ones(4, int), tactics=np.array([[0, 1]] * 4))
    # Coq was not stopped at step 3.
    suggestions = {0: [("label",)], 1: [("other",)], 2: [("other", "label")]}
    ranks, counts = checking.compute_checked_outcomes(
        test,
        ["other", "label"],
        np.full(4, 2),
        np.ones((4, 2), bool),
        suggestions,
        match_equivalents=match_equivalents,
    )
    assert ranks.tolist() == [1, NOT_RANKED, expected_rank, 2]
    assert counts.tolist() == [[1, 0, 0], [0, 1, 1], expected_counts, [1, 1, 0]]
