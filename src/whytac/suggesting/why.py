"""Explains why one tactic fits a goal, or which condition it lacks."""

import itertools
import re

from whytac.base import limits
from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.context.notation import format_goal
from whytac.coq.environment import CoqEnvironment
from whytac.corpus.environment import StateId, TacticFailure, TacticSuccess, TacticTimeout
from whytac.suggesting.advisor import Advisor
from whytac.suggesting.audit import StepAuditor
from whytac.suggesting.diagnosis.engine import diagnose_tactic
from whytac.suggesting.engine import SCORE_DIGITS, SuggestionEngine, round_components
from whytac.suggesting.records import TacticExplanation
from whytac.tactics.lexer import normalize_tactic
from whytac.tactics.validation import REJECTION_MESSAGE, is_allowed_tactic

_MAX_RANK = 30
_UNKNOWN_NAME = re.compile("was not found in the current environment|No such hypothesis")


def explain_tactic(
    context: ProofContext, goal: TracedGoal, state: StateId, line: int, tactic: str
) -> TacticExplanation:
    """Return what Coq and the rules say of `tactic` on `goal`, alone in focus at `state`."""
    engine, environment = SuggestionEngine(context, goal, state), context.environment
    result = TacticExplanation(lemma=context.proof.name, line=line, tactic=tactic, goal=engine.goal)
    is_refused = _add_outcome(result, environment, state, engine.auditor)
    _add_rules(result, engine)
    if is_refused or result.leaves:
        result.diagnoses = diagnose_tactic(context, goal, state, engine.auditor, result)
    return result


def _add_rules(result: TacticExplanation, engine: SuggestionEngine) -> None:
    """Store in `result` the score of its tactic, and the rules for and against it."""
    tactic = result.tactic
    # No rule is about an unbound name, or about a tactic that bypasses the kernel.
    if _UNKNOWN_NAME.search(result.error or "") or not is_allowed_tactic(tactic):
        return
    is_working, advisor = result.error is None, engine.advisor
    if not (assessment := advisor.assess_tactic(tactic, is_run=is_working)):
        return
    result.score = round(sum(assessment.components.values()), SCORE_DIGITS)
    result.parts = round_components(assessment.components)
    result.against = list(assessment.opposing)
    if is_working:
        result.rules = list(assessment.supporting)
        result.accepted = assessment.rule_weight > 0 and bool(result.rules)
        result.rank = _find_rank(advisor, tactic)
        (result.precedents,) = engine.find_precedents([(tactic, not result.leaves)])
    if not result.rules:
        result.nearest = advisor.find_closest_rule(tactic)


def _add_outcome(
    result: TacticExplanation, environment: CoqEnvironment, state: StateId, auditor: StepAuditor
) -> bool:
    """Run the tactic of `result` at `state`, and store its subgoals or its error there.

    Return whether that error is a message from Coq.
    """
    timeout = limits.REQUESTED_TACTIC_TIMEOUT
    match environment.try_tactics(state, [result.tactic], timeout=timeout, notation=True)[0]:
        case TacticSuccess() as outcome:
            audit = auditor.audit(outcome)
            result.error, result.warnings = audit.error, audit.format_warnings()
            result.assumes = list(audit.assumptions)
            result.closes_goal = audit.allows_qed and not outcome.subgoals
            if audit.error is None:
                result.leaves = [format_goal(subgoal) for subgoal in outcome.subgoals]
        case TacticFailure(reason=reason):
            message = environment.get_error_message(state, result.tactic, timeout=timeout)
            result.error = " ".join((message or reason).split())
            return message is not None
        case TacticTimeout():
            result.error = f"Coq was stopped after {timeout:g} s"
        case _:
            result.error = REJECTION_MESSAGE
    return False


def _find_rank(advisor: Advisor, tactic: str) -> int | None:
    """Return the position of `tactic` before any is run, from 1, or None past `_MAX_RANK`."""
    expected = normalize_tactic(tactic)
    positions = enumerate(itertools.islice(advisor.list_unchecked(), _MAX_RANK), 1)
    return next((n for n, item in positions if normalize_tactic(item.tactic) == expected), None)
