"""The entry point: choosing the diagnoses to try for a tactic's outcome."""

import time
from collections.abc import Iterator
from contextlib import suppress

from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.context.records import GoalText
from whytac.coq.protocol import UnreadableStateError
from whytac.corpus.environment import StateId, StateUnavailableError
from whytac.search.scope import SearchScope
from whytac.search.scoring.call import parse_call
from whytac.suggesting.audit import StepAuditor
from whytac.suggesting.diagnosis.false_goals import FalseGoalFinder
from whytac.suggesting.diagnosis.generalization import diagnose_fixed_variable
from whytac.suggesting.diagnosis.imports import diagnose_missing_library
from whytac.suggesting.diagnosis.induction_hypotheses import diagnose_induction_hypothesis
from whytac.suggesting.diagnosis.instances import diagnose_missing_instance
from whytac.suggesting.diagnosis.mismatches import diagnose_mismatch
from whytac.suggesting.diagnosis.names import diagnose_unbound_name, find_unbound_name
from whytac.suggesting.diagnosis.request import DiagnosisRequest
from whytac.suggesting.diagnosis.rewriting import diagnose_hidden_term, diagnose_misdirected_rewrite
from whytac.suggesting.diagnosis.step import (
    TacticStep,
    find_failing_step,
    introduce_subject,
    iterate_occurrences,
)
from whytac.suggesting.diagnosis.syntax import split_steps
from whytac.suggesting.records import Diagnosis, TacticExplanation

# No check starts later than this many seconds after the first.
_TOTAL_TIMEOUT = 10.0
# For a step in which all names are bound, the most specific first. None runs after a fix is found.
_FAILURE_DIAGNOSERS = (
    diagnose_missing_library,
    diagnose_missing_instance,
    diagnose_hidden_term,
    diagnose_induction_hypothesis,
    diagnose_misdirected_rewrite,
    diagnose_mismatch,
)


def diagnose_tactic(
    context: ProofContext,
    goal: TracedGoal,
    state: StateId,
    auditor: StepAuditor,
    explanation: TacticExplanation,
) -> list[Diagnosis]:
    """Return the diagnoses for the outcome in `explanation`, those with a fix first.

    Its tactic has failed in Coq or left subgoals on `goal`, which is alone in focus at `state`.
    """
    request = DiagnosisRequest(
        scope=SearchScope(context),
        environment=context.environment,
        auditor=auditor,
        traced=goal,
        state=state,
        line=explanation.line,
        tactic=explanation.tactic,
        deadline=time.monotonic() + _TOTAL_TIMEOUT,
    )
    diagnoses: list[Diagnosis] = []
    # A goal past a limit, or a replay that times out, costs only the remaining diagnoses.
    with suppress(UnreadableStateError, StateUnavailableError):
        diagnoses.extend(
            _diagnose_failure(request, explanation.error)
            if explanation.error
            else _diagnose_success(request, explanation.leaves or [])
        )
    return sorted(diagnoses, key=lambda diagnosis: not diagnosis.fixes)


def _diagnose_failure(request: DiagnosisRequest, error: str) -> Iterator[Diagnosis]:
    """Yield the diagnoses of the tactic of `request`, which fails with `error`."""
    if not (step := find_failing_step(request, error)):
        return
    if name := find_unbound_name(step):
        yield from diagnose_unbound_name(step, name)
        return
    for diagnose in _FAILURE_DIAGNOSERS:
        diagnoses = [*diagnose(step)]
        yield from diagnoses
        if any(diagnosis.fixes for diagnosis in diagnoses):
            return


def _find_case_split(request: DiagnosisRequest) -> TacticStep | None:
    """Return the tactic's first `induction` or `destruct`, if its subject is a name or a number."""
    for index, call in enumerate(map(parse_call, split_steps(request.tactic))):
        if call.name.startswith(("induction", "destruct")):
            step = next(iterate_occurrences(request, index), None)
            return step and introduce_subject(step)
    return None


def _diagnose_success(request: DiagnosisRequest, leaves: list[GoalText]) -> Iterator[Diagnosis]:
    """Yield the diagnoses of the tactic of `request`, which works and has the subgoals `leaves`."""
    split = _find_case_split(request)
    yield from FalseGoalFinder(request, leaves).diagnose_subgoals(split)
    if split and split.call.name.startswith("induction"):
        yield from diagnose_fixed_variable(split)
