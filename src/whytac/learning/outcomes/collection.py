"""Labelling theorems of a corpus in its source files: in parallel, within a time, and resumably."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from whytac.base import archive
from whytac.base.errors import WhytacError
from whytac.base.files import compute_code_version, compute_digest, get_cache_directory
from whytac.base.workers import Workers
from whytac.context.file_context import FileContext
from whytac.context.models import replace_policy
from whytac.context.recorded_theorems import RecordedTheorem, TheoremFile
from whytac.coq.open_file import OpenFile
from whytac.coq.project.installation import find_installation
from whytac.coq.project.layout import Binding
from whytac.coq.protocol import UnreadableStateError
from whytac.corpus.environment import StateUnavailableError
from whytac.corpus.outcomes import Outcomes
from whytac.learning.outcomes.encoding import OutcomeEncoder
from whytac.learning.outcomes.labeller import LabelledGoal, TheoremLabeller
from whytac.learning.outcomes.planning import LabellingTask
from whytac.ranking.compiled_model import open_model
from whytac.ranking.policy import Policy
from whytac.ranking.visibility import is_dependency_or_standard
from whytac.search.solver import warm_up_search

_ARCHIVE_KIND = "outcomes"
_CODE_VERSION = compute_code_version(
    "tactics", "corpus", "rules", "premises", "ranking", "search", "learning"
)


class LabellingSetup(NamedTuple):
    """What all tasks share. The model at `model_path` supplies the ranker and its precedents."""

    model_path: Path
    bindings: Sequence[Binding]
    policy: Policy
    # No theorem is started after this value of `time.time`.
    deadline: float


def _get_cache_path(task: LabellingTask) -> Path:
    """Return the path at which the outcomes of `task` are cached."""
    key = compute_digest(_CODE_VERSION, find_installation().release, task.source_key, task.theorems)
    return get_cache_directory(_ARCHIVE_KIND) / key


class TaskResult(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The `outcomes` of a task that ran for `seconds`."""

    outcomes: Outcomes
    seconds: float


def load_cached_result(task: LabellingTask) -> TaskResult | None:
    """Return the result that an earlier run cached for `task`, or None."""
    with suppress(WhytacError):
        return archive.load_archive(_get_cache_path(task), _ARCHIVE_KIND, TaskResult)
    return None


def run_tasks(
    tasks: Sequence[LabellingTask], setup: LabellingSetup, workers: Workers
) -> list[TaskResult | None]:
    """Return the result of each of `tasks`; None for those that the deadline did not reach."""
    return workers.map(
        "Running steps", _run_task, [(task, setup) for task in tasks], processes=True, local=True
    )


def _run_task(arguments: tuple[LabellingTask, LabellingSetup]) -> TaskResult | None:
    """Return the result of a task, which is cached if it is whole; None after the deadline."""
    task, setup = arguments
    if (start_time := time.time()) >= setup.deadline:
        return None
    components = replace_policy(open_model(setup.model_path), setup.policy)
    encoder, finished_count = OutcomeEncoder(task.library), 0
    try:
        with closing(OpenFile(task.path, setup.bindings)) as file:
            theorem_file = TheoremFile(
                FileContext(file, lambda: components, is_dependency_or_standard)
            )
            for theorem, step_indices in task.theorems:
                if time.time() >= setup.deadline:
                    break
                with suppress(StateUnavailableError, UnreadableStateError):
                    for goal in _label_theorem(theorem_file, theorem, step_indices):
                        encoder.add_goal(theorem, goal)
                finished_count += 1
    except WhytacError as error:
        logging.getLogger("whytac").warning(
            "%s: its later steps were not run: %s", task.path, error
        )
    result = TaskResult(outcomes=encoder.build_outcomes(), seconds=time.time() - start_time)
    if finished_count == len(task.theorems):
        archive.save_archive(_get_cache_path(task), _ARCHIVE_KIND, result)
    return result


def _label_theorem(
    file: TheoremFile, theorem: RecordedTheorem, step_indices: Sequence[int]
) -> Iterator[LabelledGoal]:
    """Yield the goals that are labelled for the steps at `step_indices` of `theorem`, in `file`."""
    steps = file.read_author_steps(theorem)
    file.open_theorem(theorem)
    with file.context.open_proof_context() as context:
        warm_up_search(context)
        labeller = TheoremLabeller(context, steps)
        for step_index in step_indices:
            yield from labeller.generate_goals(step_index) if step_index < len(steps) else ()
