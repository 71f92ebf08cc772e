"""Refuting the goals at one location of a file, with verification."""

import time
from collections.abc import Sequence

import msgspec

from whytac.context.file_context import FileContext
from whytac.context.locations import ProofLocation
from whytac.coq.environment import CoqEnvironment
from whytac.coq.protocol import UnreadableStateError
from whytac.coq.syntax.sentences import Sentence
from whytac.coq.verifier import ProofVerifier
from whytac.corpus.environment import StateUnavailableError
from whytac.corpus.goal import Goal
from whytac.refuting.records import RefutationResult
from whytac.refuting.scratch import list_closing_commands
from whytac.refuting.tester import FULL_ROUND_COUNT, GoalTester, GoalVerdict
from whytac.refuting.verification import verify_counterexample


def refute_location(
    context: FileContext,
    verifier: ProofVerifier,
    sentences: Sequence[Sentence],
    location: ProofLocation,
    *,
    timeout: float,
    round_count: int = FULL_ROUND_COUNT,
    only_first: bool = False,
) -> RefutationResult:
    """Test the goals at `location` of `sentences`, where Coq is, until one is refuted.

    The goals share `timeout` seconds. Without an `admit`, they are those in focus, or with
    `only_first` the first of those. `verifier` must accept the disproof.
    """
    document = context.document
    assert document.proof, "a location is in an open proof"
    result = RefutationResult(
        file=str(context.file.path), lemma=document.proof.name, line=location.line
    )
    with document.temporary_state():
        environment = CoqEnvironment(document)
        try:
            goals = _list_goals(environment, location)[: 1 if only_first else None]
            result.reason = None if goals else "there is no goal left here"
        except (UnreadableStateError, StateUnavailableError) as error:
            goals, result.reason = [], f"its goal is past a limit: {error}"
        tester = GoalTester(environment)
        for index, goal in enumerate(goals):
            start_time, share = time.monotonic(), (timeout - result.seconds) / (len(goals) - index)
            verdict = tester.test_goal(goal, timeout=max(share, 0.0), round_count=round_count)
            result.seconds = round(result.seconds + time.monotonic() - start_time, 3)
            result.cases += verdict.case_count
            result.cases_meeting_premises += verdict.met_count
            result.reason = _describe_limitation(verdict) or result.reason
            if counterexample := verdict.counterexample:
                prefix, closing = (
                    sentences[: location.sentence_index],
                    list_closing_commands(document),
                )
                error_message = verify_counterexample(verifier, prefix, closing, counterexample)
                if error_message is None:
                    fields = msgspec.structs.asdict(counterexample)
                    return msgspec.structs.replace(
                        result, refuted=True, status="refuted", reason=None, **fields
                    )
                result.reason = f"a disproof was found, but rejected: {error_message}"
    result.status = "not_refuted" if result.cases else "untestable"
    return result


def _list_goals(environment: CoqEnvironment, location: ProofLocation) -> list[Goal]:
    """Return the goals that reach the `admit` of `location`, or else the next ones in focus."""
    if location.admit:
        goals = environment.get_goals(environment.root)
        return [goals[index] for index in location.goal_indices if index < len(goals)]
    return list(environment.get_goals(environment.focus_next_goal(environment.root)[0]))


def _describe_limitation(verdict: GoalVerdict) -> str | None:
    """Return what prevented or weakened the test that gave `verdict`, or None."""
    if verdict.untestable_reason:
        return verdict.untestable_reason
    if verdict.unconfirmed_count:
        return f"a bounded search left cases undecided: {verdict.unconfirmed_count}"
    if verdict.slow_batch_count:
        return "some cases were too slow to evaluate"
    return None
