"""Saying that the goal at the cursor is false, and which earlier step made it so."""

import time
from collections.abc import Iterator
from contextlib import closing

from msgspec.structs import replace

from whytac.context.file_context import FileContext
from whytac.context.locations import ProofLocation
from whytac.coq.environment import CoqEnvironment
from whytac.coq.recording.trace import Trace, TraceStep
from whytac.coq.syntax.instrumentation import InstrumentationLevel
from whytac.coq.verifier import ProofVerifier
from whytac.refuting.hole_refuter import refute_location
from whytac.refuting.tester import GoalTester
from whytac.search.false_goals import may_be_unsafe
from whytac.suggesting.records import FalseGoal, UnsafeStep

# For the goal at the cursor, and for all the earlier goals together.
_TEST_TIMEOUT, _HISTORY_TIMEOUT = 0.4, 3.0
_ROUND_COUNT = 5


def describe_false_goal(context: FileContext, location: ProofLocation) -> FalseGoal | None:
    """Return why the goal at `location`, where Coq is, is false; None if no test refutes it."""
    document = context.document
    sentences = [checkpoint.sentence for checkpoint in document.history[1:]]
    first_goal = location._replace(goal_indices=location.goal_indices[:1])
    with closing(ProofVerifier(document.launch, context.file.check_cancelled)) as verifier:
        counterexample = refute_location(
            context,
            verifier,
            sentences,
            first_goal,
            timeout=_TEST_TIMEOUT,
            round_count=_ROUND_COUNT,
            only_first=True,
        ).counterexample
    if not counterexample or not document.proof:
        return None
    is_enclosed = location.admit is not None and location.admit.start > 0
    proof, (goal_index, *_) = document.proof, location.goal_indices
    # The trace has no parents for steps that were not recorded, or inside one sentence.
    is_traced = InstrumentationLevel.PLAIN not in proof.levels and not is_enclosed
    result, deadline = FalseGoal(counterexample=counterexample), time.monotonic() + _HISTORY_TIMEOUT
    with document.temporary_state():
        tester = GoalTester(CoqEnvironment(document))
        for step in _iterate_ancestors(proof.trace, goal_index) if is_traced else ():
            timeout = min(_TEST_TIMEOUT, deadline - time.monotonic())
            if step.state is None or timeout <= 0:
                return result
            verdict = tester.test_goal(
                step.state, timeout=timeout, round_count=_ROUND_COUNT, describe=False
            )
            if not verdict.is_refuted:
                is_cause = verdict.has_passed and may_be_unsafe(
                    step.state, step.tactic, step.subgoals
                )
                cause = UnsafeStep(tactic=step.tactic, line=step.line, column=step.column)
                return replace(result, unsafe_step=cause if is_cause else None)
    has_root = not proof.trace.steps or proof.trace.get_parent_index(goal_index) >= 0
    return replace(result, is_statement_false=is_traced and has_root)


def _iterate_ancestors(trace: Trace, goal_index: int) -> Iterator[TraceStep]:
    """Yield the steps of `trace` that led to the open goal at `goal_index`, the latest first."""
    index = trace.get_parent_index(goal_index)
    while index >= 0:
        yield trace.steps[index]
        index = trace.steps[index].previous
