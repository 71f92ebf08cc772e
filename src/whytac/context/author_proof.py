"""Reaching the goals of an author's proof, in a proof of the same theorem that has no step yet."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import ParentStep, TracedGoal
from whytac.coq.recording.trace import NO_PARENT, TraceStep
from whytac.corpus.environment import StateId, StateUnavailableError
from whytac.corpus.goal import Goal


class AuthorGoal(NamedTuple):
    """`traced` is alone in focus at `state`. The author ran `step` there, which left `subgoals`."""

    state: StateId
    traced: TracedGoal
    step: TraceStep
    subgoals: tuple[Goal, ...]
    # The goals of all later steps in its branch.
    descendants: tuple[Goal, ...]


class AuthorProof:
    """The recorded `steps` of the theorem that is open in `context`."""

    def __init__(self, context: ProofContext, steps: Sequence[TraceStep]) -> None:
        self._environment, self._steps = context.environment, steps
        self._children = defaultdict[int, list[int]](list)
        for index, step in enumerate(steps):
            self._children[step.previous].append(index)

    def sample_goals(self, seed: str) -> Iterator[AuthorGoal]:
        """Yield the results of `reach_goal` in a random order."""
        indices = list(range(len(self._steps)))
        random.Random(seed).shuffle(indices)
        return filter(None, map(self.reach_goal, indices))

    def reach_goal(self, step_index: int) -> AuthorGoal | None:
        """Return the goal of the step at `step_index`, or None if a replay does not lead to it.

        Also return None if it has an existential variable, or if its step did not change it.
        """
        target, children = self._steps[step_index], self._children[step_index]
        if not target.state or target.state.has_evars or target.subgoals != len(children):
            return None
        if target.state in self._list_goals(children):
            return None
        path = [step_index]
        while self._steps[path[-1]].previous != NO_PARENT:
            path.append(self._steps[path[-1]].previous)
        environment, state = self._environment, self._environment.root
        traced: TracedGoal | None = None
        with suppress(StateUnavailableError):
            for step in (self._steps[index] for index in reversed(path)):
                tactic = self._steps[step.previous].tactic
                state = environment.apply_tactic(state, tactic) if traced else state
                goals = environment.get_goals(state)
                if step.state is None or step.state not in goals:
                    return None
                index = goals.index(step.state)
                state = environment.focus_goal(state, index) if len(goals) > 1 else state
                parent = traced and ParentStep(traced, tactic, index, len(goals))
                traced = TracedGoal(goal=step.state, parent=parent)
            assert traced, "the path has a step"
            descendants = list(self._children[step_index])
            for index in descendants:
                descendants.extend(self._children[index])
            return AuthorGoal(
                state=state,
                traced=traced,
                step=self._steps[step_index],
                subgoals=self._list_goals(self._children[step_index]),
                descendants=self._list_goals(descendants),
            )
        return None

    def _list_goals(self, step_indices: Sequence[int]) -> tuple[Goal, ...]:
        """Return the recorded goals of the steps at `step_indices`."""
        return tuple(filter(None, (self._steps[index].state for index in step_indices)))
