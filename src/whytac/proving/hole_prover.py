"""The outcome for one hole: a counterexample, a verified proof, or a hint."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from whytac.context.patched_source import PatchedSource
from whytac.coq.protocol import UnreadableStateError
from whytac.corpus.environment import StateUnavailableError
from whytac.proving.hole_search import EvarEffect, HoleSearch, SkippedHoleError
from whytac.proving.results import ProofResult
from whytac.refuting.hole_refuter import refute_location
from whytac.refuting.records import Counterexample
from whytac.refuting.tester import FULL_ROUND_COUNT, QUICK_ROUND_COUNT
from whytac.search.missing_imports import describe_missing_import

# The test for a counterexample before the search gets this times the square root of the timeout.
# So does the search for a false admitted lemma behind a refuted goal.
_TEST_TIMEOUT_FACTOR = 0.1


class HoleOutcome(NamedTuple):
    """A `result`, and the `source` with the solution if it is to be applied."""

    result: ProofResult
    source: PatchedSource | None = None
    # Set for a solution of a goal with existential variables.
    effect: EvarEffect | None = None


def prove_hole(search: HoleSearch, timeout: float) -> HoleOutcome:
    """Return the outcome of at most `timeout` seconds of tests and of `search`."""
    proof = search.context.document.proof
    assert proof, "a hole is in an open proof"
    result = ProofResult(
        file=str(search.context.file.path), lemma=proof.name, line=search.location.line
    )
    end_seconds = search.history.seconds + timeout
    test_timeout = min(_TEST_TIMEOUT_FACTOR * math.sqrt(timeout), timeout / 10)
    try:
        if counterexample := _find_counterexample(search, test_timeout, QUICK_ROUND_COUNT):
            search.search_from_admitted(test_timeout)
        else:
            search.search_solution(end_seconds - search.history.seconds)
    except SkippedHoleError as error:
        return HoleOutcome(replace(result, status="skipped", reason=str(error)))
    except (UnreadableStateError, StateUnavailableError) as error:
        reason = f"its goal is past a limit: {error}"
        return HoleOutcome(replace(result, status="skipped", reason=reason))
    if counterexample is None and search.best is None:
        # The search has left the time that it reserves for editing a proof.
        remaining_seconds = end_seconds - search.history.seconds
        counterexample = _find_counterexample(search, remaining_seconds, FULL_ROUND_COUNT)
    result.seconds = round(search.history.seconds, 2)
    if counterexample:
        return HoleOutcome(_add_refutation(search, result, counterexample))
    if search.best is None:
        hint, partial = _find_hint(search), search.get_partial_proof()
        return HoleOutcome(
            replace(result, refusal=search.history.refusal, hint=hint, partial=partial)
        )
    solution, verified, effect = search.best
    search.history.solution = solution
    admitted = verified.assumptions.admitted
    result = replace(
        result,
        proved=not admitted,
        status="conditional" if admitted else "proved",
        script="\n".join(solution.lines),
        assumes=verified.assumptions.names,
        admitted=admitted,
        steps=solution.steps,
        lemmas=[*solution.lemmas],
        reason=verified.reason,
    )
    if admitted and not search.options.allow_admitted:
        return HoleOutcome(result)
    return HoleOutcome(result=result, source=verified.source, effect=effect)


def _find_counterexample(
    search: HoleSearch, timeout: float, round_count: int
) -> Counterexample | None:
    """Return a verified counterexample to the hole of `search`, or None.

    The test ends after `timeout` seconds or `round_count` batches.
    """
    if timeout <= 0 or search.history.solution:
        return None
    result = refute_location(
        search.context,
        search.verifier,
        search.source.sentences,
        search.location,
        timeout=timeout,
        round_count=round_count,
        only_first=search.only_first,
    )
    search.history.seconds += result.seconds
    return result.counterexample


def _find_hint(search: HoleSearch) -> str | None:
    """Return the import that would close the goal at which `search` ended, or None."""
    if search.last_goal is None:
        return None
    with search.context.open_proof_context() as context:
        return describe_missing_import(context, search.last_goal)


def _add_refutation(
    search: HoleSearch, result: ProofResult, counterexample: Counterexample
) -> ProofResult:
    """Return `result` with `counterexample`, and the assumptions of any proof of `search`."""
    result = replace(result, status="refuted", counterexample=counterexample)
    if search.best is None:
        return result
    assumptions = search.best.verified.assumptions
    reason = "So something that it depends on is false too."
    return replace(result, assumes=assumptions.names, admitted=assumptions.admitted, reason=reason)
