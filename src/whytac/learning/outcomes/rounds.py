"""Learning a policy in rounds: label more goals with the best policy so far, and fit again."""

import itertools
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from whytac.base.workers import Workers
from whytac.context.models import load_bundled_policy
from whytac.coq.project.layout import Binding
from whytac.corpus.outcomes import Outcomes
from whytac.corpus.tables import Corpus
from whytac.learning.outcomes import collection
from whytac.learning.outcomes.dataset import build_dataset
from whytac.learning.outcomes.fitting import compute_held_out_loss, fit_policy
from whytac.learning.outcomes.planning import plan_tasks
from whytac.ranking.model import Model
from whytac.ranking.policy import Policy

# A budget is split into rounds of at least this many seconds.
_MIN_ROUND_SECONDS, _MAX_ROUNDS = 300, 3
# No task is quicker, so this bounds the count that a round can reach.
_MIN_TASK_SECONDS = 1.0


class OutcomeSource(NamedTuple):
    """Where steps are run, and for how many seconds in all. `find_source` takes a file index."""

    find_source: Callable[[int], Path]
    bindings: Sequence[Binding]
    budget: float


class OutcomeCollector:
    """Labels goals of `corpus` with the ranker of the model at `model_path`.

    Results that an earlier run cached are in `outcomes` at once, and count against the budget.
    """

    def __init__(
        self, corpus: Corpus, source: OutcomeSource, model_path: Path, seed: int, workers: Workers
    ) -> None:
        self._source, self._model_path, self._workers = source, model_path, workers
        self._job_count = workers.jobs or os.process_cpu_count() or 1
        planned = plan_tasks(corpus, source.find_source, seed) if source.budget else []
        stored = {(item.library, goal.lemma) for item in corpus.outcomes for goal in item.goals}
        self.outcomes, self.remaining_seconds = list(corpus.outcomes), source.budget
        self._tasks = []
        for task in planned:
            if any((task.library, theorem.name) in stored for theorem, _ in task.theorems):
                continue
            if self.remaining_seconds > 0 and (result := collection.load_cached_result(task)):
                self.outcomes.append(result.outcomes)
                self.remaining_seconds -= result.seconds / self._job_count
            else:
                self._tasks.append(task)

    def run_round(self, policy: Policy, seconds: float) -> bool:
        """Label goals for `seconds`, searching by `policy`. Return whether any task was run."""
        setup = collection.LabellingSetup(
            self._model_path, self._source.bindings, policy, deadline=time.time() + seconds
        )
        count = int(self._job_count * (1 + seconds / _MIN_TASK_SECONDS)) if seconds > 0 else 0
        results = collection.run_tasks(self._tasks[:count], setup, self._workers)
        pairs = itertools.zip_longest(self._tasks, results)
        self._tasks = [task for task, result in pairs if result is None]
        self.outcomes += [result.outcomes for result in results if result]
        self.remaining_seconds -= seconds
        return any(results)


def learn_policy(
    corpus: Corpus, model: Model, source: OutcomeSource, workers: Workers
) -> tuple[Policy | None, list[Outcomes]]:
    """Return a policy for `corpus`, and the outcomes behind it. `model` was learned from `corpus`.

    The policy adds to the bundled one, except on the standard library, where it replaces that.
    It is None if held-out proofs show no gain. Rounds end once they stop lowering the loss there.
    """
    is_standard = all(file.is_standard for file in corpus.files if file.path)
    is_replacement = is_standard and model.settings.from_scratch
    base = Policy() if is_replacement else load_bundled_policy()
    best, validation_policy = None, base
    with tempfile.TemporaryDirectory(prefix="whytac-") as directory:
        model_path = Path(directory, "ranker.model")
        if source.budget:
            model.save(model_path)
        collector = OutcomeCollector(corpus, source, model_path, model.settings.seed, workers)
        round_count = min(
            max(int(collector.remaining_seconds / _MIN_ROUND_SECONDS), 1), _MAX_ROUNDS
        )
        for rounds_left in range(round_count, 0, -1):
            seconds = collector.remaining_seconds / rounds_left
            has_run = collector.run_round(best or load_bundled_policy(), seconds)
            outcomes = [item for item in collector.outcomes if item.goals]
            if not outcomes or (best and not has_run):
                break
            dataset = build_dataset(outcomes)
            fitted = fit_policy(dataset, base)
            if fitted.loss >= compute_held_out_loss(dataset, validation_policy):
                break
            best, validation_policy = fitted.policy, fitted.validation_policy
    return best, outcomes
