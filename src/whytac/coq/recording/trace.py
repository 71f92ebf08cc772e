"""Turning the recorder's messages into the steps that remain in a proof, each with its parent."""

from dataclasses import dataclass
from typing import NamedTuple

from whytac.coq.protocol import parse_goal, parse_messages
from whytac.coq.syntax.instrumentation import SENTENCE_START, Instrumented
from whytac.coq.syntax.sentences import Sentence
from whytac.corpus.goal import Goal

NO_PARENT = -1
_MAX_SUBGOALS = 100_000


class TraceStep(NamedTuple):
    """One atomic tactic applied to one goal. `subgoals` is the number of goals that it left."""

    line: int
    column: int
    tactic: str
    label: str
    # None if printing the goal timed out.
    state: Goal | None
    # The index in the trace of the step that produced the goal, or `NO_PARENT`.
    previous: int
    subgoals: int


class Trace(NamedTuple):
    """A proof so far. `parent_indices` has, for each open goal, the step that produced it."""

    steps: tuple[TraceStep, ...] = ()
    parent_indices: tuple[int, ...] = (NO_PARENT,)

    def get_parent_index(self, goal_index: int) -> int:
        """Return the index of the step that produced the goal at `goal_index`, or `NO_PARENT`."""
        is_tracked = goal_index < len(self.parent_indices)
        return self.parent_indices[goal_index] if is_tracked else NO_PARENT

    def focus_goal(self, goal_index: int) -> Trace:
        """Return the trace with the goal at `goal_index` moved to the front."""
        others = self.remove_goal(goal_index).parent_indices
        return self._replace(parent_indices=(self.get_parent_index(goal_index), *others))

    def remove_goal(self, goal_index: int) -> Trace:
        """Return the trace without the goal at `goal_index`."""
        indices = self.parent_indices
        return self._replace(parent_indices=indices[:goal_index] + indices[goal_index + 1 :])


@dataclass(kw_only=True)
class _StepRun:
    """What the recorder reported for one run of the step `step_id` on one goal."""

    step_id: int
    state: Goal | None = None
    label: str | None = None
    subgoal_count: int = 0


def _parse_surviving_runs(output: str) -> list[_StepRun]:
    """Return the runs in `output` that Coq did not backtrack over.

    An `undo` message cancels the latest run of its step, and all later runs.
    """
    runs: list[_StepRun] = []
    for kind, content in parse_messages(output):
        if kind == "enter" and content.isdigit():
            runs.append(_StepRun(step_id=int(content)))
        elif not runs:
            continue
        elif kind == "undo":
            while runs and str(runs.pop().step_id) != content:
                pass
        elif kind == "state":
            runs[-1].state = parse_goal(content)
        elif kind == "label":
            runs[-1].label = content
        elif kind == "subgoals" and content.strip().isdecimal():
            runs[-1].subgoal_count = min(int(content), _MAX_SUBGOALS)
    return runs


def extend_trace(
    trace: Trace, sentence: Sentence, instrumented: Instrumented, output: str
) -> Trace:
    """Return `trace` with the steps that `sentence`, run as `instrumented`, reported in `output`.

    Coq does not say which goal a step took, so it is the first that can have reached the step.
    """
    steps = list(trace.steps)
    # For each open goal: its parent's index in `steps`, and that parent's id in this sentence.
    goals = [(parent_index, SENTENCE_START) for parent_index in trace.parent_indices]
    for run in _parse_surviving_runs(output):
        written = instrumented.steps.get(run.step_id)
        if written is None:
            continue
        indices = range(instrumented.first_goal, len(goals))
        goal_index = next((i for i in indices if goals[i][1] in written.upstream), len(goals))
        line, column = sentence.get_position(written.offset)
        step = TraceStep(
            line=line,
            column=column,
            tactic=written.text,
            label=run.label or written.text,
            state=run.state,
            previous=goals[goal_index][0] if goal_index < len(goals) else NO_PARENT,
            subgoals=run.subgoal_count,
        )
        goals[goal_index : goal_index + 1] = [(len(steps), run.step_id)] * run.subgoal_count
        steps.append(step)
    return Trace(steps=tuple(steps), parent_indices=tuple(index for index, _ in goals))
