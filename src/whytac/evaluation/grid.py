"""The paper's experiments: a grid search on the validation steps, and rule sets on test steps."""

import itertools
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from whytac.base.workers import Workers
from whytac.corpus.nodes import StateEncoder
from whytac.evaluation import metrics
from whytac.evaluation.baselines import Baselines
from whytac.evaluation.metrics import PredictionMetrics
from whytac.evaluation.splits import Split
from whytac.learning import paper
from whytac.ranking.settings import Settings, Vocabulary
from whytac.rules.clause import Rule

POS_VALUES = (1, 2, 4, 8, 16, 32)
NEG_VALUES = (0, 1, 2, 4, 8, 16, 32, 64)
QUALT_VALUES = (0.0, 0.06, 0.12, 0.18, 0.24, 0.30)


class GridPoint(msgspec.Struct, frozen=True, kw_only=True):
    """One setting, with its rule count, its validation F-1, and the CPU time of its tasks."""

    vocabulary: str
    pos: int
    neg: int
    qualt: float
    rules: int
    f1: float
    seconds: float


class GridSweep(msgspec.Struct, frozen=True, kw_only=True):
    """All settings of one vocabulary, the one with the best F-1, and that one's rules."""

    points: list[GridPoint]
    best: GridPoint
    rules: list[Rule]


class GridSearch:
    """Searches the grid on `split`. All vocabularies share examples, clusters and preselections."""

    def __init__(self, encoder: StateEncoder, split: Split, seed: int, workers: Workers) -> None:
        self._settings = Settings("paper", seed=seed, neg=max(NEG_VALUES))
        self._learner = paper.PaperLearner(
            encoder, split.paper_training_steps, self._settings, workers
        )
        self._validation = self._learner.preselect_tactics(split.paper_validation_steps)

    def sweep_vocabulary(self, vocabulary: Vocabulary) -> GridSweep:
        """Return the results of every setting. A rule that several induce is evaluated once."""
        learner, validation = self._learner, self._validation
        rule_ids: dict[Rule, int] = {}
        induced_ids, cpu_seconds = {}, {}
        for pos, neg in itertools.product(POS_VALUES, NEG_VALUES):
            settings = msgspec.structs.replace(
                self._settings, vocabulary=vocabulary, pos=pos, neg=neg
            )
            ids = [
                rule_ids.setdefault(rule, len(rule_ids)) for rule in learner.induce_rules(settings)
            ]
            induced_ids[pos, neg] = np.array(ids, np.int64)
            cpu_seconds[pos, neg] = learner.get_inducer(vocabulary).get_cpu_seconds(
                learner.build_tasks(settings)
            )
        coverage, points = learner.compute_coverage(list(rule_ids), validation), []
        for pos, neg, qualt in itertools.product(POS_VALUES, NEG_VALUES, QUALT_VALUES):
            # A subsumed rule accepts nothing that another does not, so merging cannot change F-1.
            kept_ids = coverage.select_precise_rules(induced_ids[pos, neg], qualt)
            counts = metrics.count_confusion(
                coverage.find_accepted_tactics(kept_ids), validation.is_correct
            )
            points.append(
                GridPoint(
                    vocabulary=vocabulary,
                    pos=pos,
                    neg=neg,
                    qualt=qualt,
                    rules=len(kept_ids),
                    f1=round(float(metrics.compute_f1(counts.sum(axis=0))), metrics.DECIMALS),
                    seconds=round(cpu_seconds[pos, neg], 3),
                )
            )
        best = max(points, key=lambda point: point.f1)
        rules = paper.prune_rules(coverage, induced_ids[best.pos, best.neg], best.qualt)
        return GridSweep(points=points, best=best, rules=rules)


def evaluate_rule_sets(
    encoder: StateEncoder,
    split: Split,
    settings: Settings,
    rule_sets: Mapping[str, Sequence[Rule]],
    workers: Workers,
) -> list[PredictionMetrics]:
    """Return the test metrics of the baselines, and of k-NN reordered by each of `rule_sets`."""
    baselines = Baselines(encoder, split, settings, workers)
    validation = baselines.preselect_tactics(split.paper_validation_steps, is_test=False)
    test = baselines.preselect_tactics(split.test_steps, is_test=True)
    outcomes = baselines.evaluate_without_rules(validation, test)
    outcomes |= {name: baselines.evaluate_rules(rules, test) for name, rules in rule_sets.items()}
    return list(metrics.generate_metrics(encoder.corpus, split.test_steps, outcomes))
