"""One step of the diagnosed tactic, with the goal that the steps before it leave."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator

from whytac.context.goal_encoder import TracedGoal
from whytac.context.notation import LiveNotation
from whytac.corpus.environment import StateId
from whytac.corpus.goal import Goal
from whytac.search.goal_view import GoalView
from whytac.search.scoring.call import TacticCall, parse_call
from whytac.search.terms import Term
from whytac.suggesting.diagnosis.request import DiagnosisRequest
from whytac.suggesting.diagnosis.syntax import split_steps
from whytac.suggesting.records import Fix
from whytac.tactics.lexer import is_name

# Fixes are sought with this many of the newest hypotheses.
MAX_HYPOTHESES = 10


@dataclasses.dataclass(frozen=True, kw_only=True)
class TacticStep:
    """The step `text`, between the steps `before` and `after`, on `goal`.

    `goal` is alone in focus at `state`. `error` is Coq's message if the step fails there.
    """

    request: DiagnosisRequest
    before: tuple[str, ...]
    text: str
    after: tuple[str, ...]
    state: StateId
    goal: Goal
    error: str = ""

    @property
    def call(self) -> TacticCall:
        """The name, the first argument and the target of the step."""
        return parse_call(self.text)

    @functools.cached_property
    def view(self) -> GoalView:
        """The terms of the goal."""
        self.request.disable_notation()
        return GoalView(self.request.scope, TracedGoal(self.goal), self.state)

    @functools.cached_property
    def _notation(self) -> LiveNotation:
        """The printer for the goal's subterms."""
        return LiveNotation(self.request.context, self.view.traced, self.state, self.view.query)

    def describe_term(self, term: Term, start: int = 0) -> str:
        """Return the first occurrence of `term` from node `start`, quoted, in user's notation."""
        text = self._notation.format_node(self.view.find_node(term, start))
        return f"`{text}`" if text else "a term"

    def list_propositions(self) -> list[str]:
        """Return the names of the newest hypotheses that are proofs, newest first."""
        names = [entry.name for entry in reversed(self.goal.hypotheses) if entry.is_proposition]
        return names[:MAX_HYPOTHESES]

    def prepend_tactic(self, tactic: str) -> TacticStep | None:
        """Return this step after `tactic`, or None unless that leaves exactly one goal."""
        outcome = self.request.run_tactic(self.state, tactic)
        if not outcome or len(outcome.subgoals) != 1:
            return None
        return dataclasses.replace(
            self, before=(*self.before, tactic), state=outcome.state, goal=outcome.subgoals[0]
        )

    def substitute_step(self, replacement: str) -> str:
        """Return the whole tactic with `replacement` instead of this step."""
        return "; ".join((*self.before, replacement, *self.after))

    def find_fixes(self, replacements: Iterable[str], count: int = 1) -> list[Fix]:
        """Return the best `count` fixes that put one of `replacements` instead of this step."""
        tactics = [*map(self.substitute_step, replacements)]
        return [*itertools.islice(self.request.iterate_fixes(tactics), count)]


def iterate_occurrences(request: DiagnosisRequest, index: int) -> Iterator[TacticStep]:
    """Yield the step at `index` of the tactic of `request`, once for each goal that reaches it."""
    steps = split_steps(request.tactic)
    before, after = tuple(steps[:index]), tuple(steps[index + 1 :])
    create_step = functools.partial(
        TacticStep, request=request, before=before, text=steps[index], after=after
    )
    if not before:
        yield create_step(state=request.state, goal=request.traced.goal)
    elif outcome := request.run_tactic(request.state, "; ".join(before)):
        for goal_index, goal in enumerate(request.environment.get_goals(outcome.state)):
            state = request.environment.focus_goal(outcome.state, goal_index)
            yield create_step(state=state, goal=goal)


def find_failing_step(request: DiagnosisRequest, error: str) -> TacticStep | None:
    """Return the first failing step of the tactic of `request`, which as a whole has `error`."""
    step_count = len(split_steps(request.tactic))
    for index in range(step_count):
        for step in iterate_occurrences(request, index):
            if message := error if step_count == 1 else request.get_error(step.state, step.text):
                return dataclasses.replace(step, error=message)
    return None


def introduce_subject(step: TacticStep) -> TacticStep | None:
    """Return the case split `step` after the `intros` that it implies, with its subject named.

    Return None if its subject is neither a name nor the number of a premise.
    """
    subject, known_count = step.call.argument, len(step.goal.hypotheses)
    if any(entry.name == subject for entry in step.goal.hypotheses):
        return step
    is_binder = is_name(subject) or subject.isdecimal()
    if not is_binder or not (introduced := step.prepend_tactic(f"intros until {subject}")):
        return None
    names = [entry.name for entry in introduced.goal.hypotheses[known_count:]]
    if not names:
        return None
    return dataclasses.replace(
        introduced,
        before=(*step.before, f"intros {' '.join(names)}"),
        text=step.text.replace(subject, names[-1], 1) if subject.isdecimal() else step.text,
    )
