"""The paper's method: example selection, induction, pruning and merging."""

from collections.abc import Sequence

import numpy as np

from whytac.base.workers import Workers
from whytac.corpus.nodes import StateEncoder
from whytac.learning.coverage import RuleCoverage
from whytac.learning.examples import ExampleSelector, Task
from whytac.learning.induction import Inducer
from whytac.learning.preselection import Preselection, preselect_at_steps
from whytac.learning.vocabulary import VOCABULARIES
from whytac.ranking.knn import TacticTable
from whytac.ranking.settings import Settings
from whytac.rules.clause import Rule
from whytac.rules.subsumption import remove_subsumed_rules


class PaperLearner:
    """Learns from `training_steps`.

    Its methods accept settings that differ from `settings` in `pos`, in the vocabulary, or by a
    smaller `neg`, and share work between those.
    """

    def __init__(
        self,
        encoder: StateEncoder,
        training_steps: np.ndarray,
        settings: Settings,
        workers: Workers,
    ) -> None:
        self.encoder, self.training_steps = encoder, training_steps
        self._settings, self._workers = settings, workers
        self.tactics = TacticTable()
        # [step of the corpus]: its index in `tactics`.
        self.labels = self.tactics.intern_step_tactics(encoder.corpus, settings.orthogonal)
        self._selector = ExampleSelector(
            encoder, training_steps, self.labels[training_steps], settings.neg, workers
        )
        self._inducers: dict[str, Inducer] = {}

    def build_tasks(self, settings: Settings) -> list[Task]:
        """Return the induction tasks for `settings`."""
        return self._selector.build_tasks(settings.pos, settings.neg, settings.seed)

    def get_inducer(self, vocabulary: str) -> Inducer:
        """Return the inducer for `vocabulary`. Only the latest is kept, to bound memory."""
        if vocabulary not in self._inducers:
            inducer = Inducer(
                self.encoder, self.training_steps, VOCABULARIES[vocabulary], self._workers
            )
            self._inducers = {vocabulary: inducer}
        return self._inducers[vocabulary]

    def induce_rules(self, settings: Settings) -> list[Rule]:
        """Return the distinct rules of all tasks for `settings`."""
        tasks = self.build_tasks(settings)
        solutions = self.get_inducer(settings.vocabulary).solve_tasks(tasks)
        distinct_rules = dict.fromkeys(
            (task.tactic, body)
            for task, bodies in zip(tasks, solutions, strict=True)
            for body in bodies
        )
        return [
            Rule(tactic=self.tactics.texts[tactic], body=body) for tactic, body in distinct_rules
        ]

    def preselect_tactics(self, steps: np.ndarray) -> Preselection:
        """Return the tactics that k-NN over the training steps preselects at `steps`."""
        return preselect_at_steps(
            self.encoder,
            steps,
            self.labels[steps],
            lambda _step: self._selector.scorer,
            self.labels[self.training_steps],
            self._settings,
            self._workers,
        )

    def compute_coverage(self, rules: Sequence[Rule], preselection: Preselection) -> RuleCoverage:
        """Return the steps of `preselection` at which each of `rules` matches."""
        return RuleCoverage(rules, self.tactics, self.encoder, preselection, self._workers)


def prune_rules(coverage: RuleCoverage, rule_indices: np.ndarray, qualt: float) -> list[Rule]:
    """Return the rules at `rule_indices` with a precision of at least `qualt`, none subsumed.

    Pruning comes first, so that no rule is removed for a more general one that is then pruned.
    """
    precise_indices = coverage.select_precise_rules(rule_indices, qualt)
    return remove_subsumed_rules(coverage.get_measured_rules(precise_indices))


def learn_rules(
    encoder: StateEncoder,
    training_steps: np.ndarray,
    validation_steps: np.ndarray,
    settings: Settings,
    workers: Workers,
) -> list[Rule]:
    """Return the rules induced from `training_steps` and pruned on `validation_steps`."""
    learner = PaperLearner(encoder, training_steps, settings, workers)
    rules = learner.induce_rules(settings)
    coverage = learner.compute_coverage(rules, learner.preselect_tactics(validation_steps))
    return prune_rules(coverage, np.arange(len(rules)), settings.qualt)
