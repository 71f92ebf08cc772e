"""A tactic that works, but leaves a goal with a counterexample."""

import re
import time
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from whytac.context.records import GoalText
from whytac.corpus.goal import Goal
from whytac.corpus.symbols import TermKind
from whytac.refuting.tester import QUICK_ROUND_COUNT, GoalTester, GoalVerdict
from whytac.search.scoring.call import parse_call
from whytac.suggesting.diagnosis.indices import list_forgotten_indices, list_remembering_steps
from whytac.suggesting.diagnosis.request import DiagnosisRequest
from whytac.suggesting.diagnosis.step import TacticStep, iterate_occurrences
from whytac.suggesting.diagnosis.syntax import split_steps
from whytac.suggesting.records import Diagnosis, Fix
from whytac.tactics.properties import is_unsafe

# Timeouts in seconds for testing all the subgoals of a tactic. The second is for `apply` and
# `rewrite`, which are too common for the editor to wait long on each.
_TEST_TIMEOUT, _COMMON_STEP_TIMEOUT = 2.0, 0.4
# Beside the unsafe tactics, these can make a provable goal unprovable.
_LOSSY_TACTICS = frozenset({"generalize", "specialize"})
_OTHER_DISJUNCT = {"left": "right", "right": "left"}


def _get_test_timeout(request: DiagnosisRequest, subgoal_count: int) -> float:
    """Return the time for testing the subgoals; 0 if the tactic preserves provability."""
    steps = split_steps(request.tactic)
    names = {parse_call(step).name for step in steps}
    if (
        is_unsafe(request.tactic, [entry.name for entry in request.traced.goal.hypotheses])
        or not names.isdisjoint(_LOSSY_TACTICS)
        or any(map(_needs_equation, steps))
    ):
        return _TEST_TIMEOUT
    has_side_condition = names <= {"rewrite", "rewrite <-"} and subgoal_count > 1
    return _COMMON_STEP_TIMEOUT if "apply" in names or has_side_condition else 0.0


def _needs_equation(tactic: str) -> bool:
    """Return whether `tactic` destructs a compound term, and keeps no equation for it."""
    call = parse_call(tactic)
    return (
        call.name == "destruct"
        and call.argument[:1] == "("
        and not re.search(r"\b(eqn|case_eq)\b", tactic)
    )


class FalseGoalFinder:
    """Tests what the working tactic of `request` leaves. `leaves` are those subgoals as text."""

    def __init__(self, request: DiagnosisRequest, leaves: list[GoalText]) -> None:
        self._request, self._leaves = request, leaves
        self._tester = GoalTester(request.environment)

    def diagnose_subgoals(self, split: TacticStep | None) -> Iterator[Diagnosis]:
        """Yield a diagnosis if a subgoal is false. `split` is the tactic's case split, if any.

        A constructor that an induction forgets is reported also if a subgoal cannot be tested.
        """
        request = self._request
        indices = list_forgotten_indices(split) if split else []
        timeout = _TEST_TIMEOUT if indices else _get_test_timeout(request, len(self._leaves))
        if not timeout:
            return
        verdicts = self._test_subgoals(request.tactic, timeout, describe=True)
        if not verdicts or not verdicts[-1].is_refuted:
            is_untested = any(verdict.untestable_reason for verdict in verdicts)
            has_constructor = any(term.kind == TermKind.CONSTRUCT for term in indices)
            if split and split.call.name != "destruct" and is_untested and has_constructor:
                yield self._describe_forgetting(split, "can leave a false goal")
            return
        original = self._test_goal(request.traced.goal, _TEST_TIMEOUT, describe=True)
        if original.is_refuted:
            message = "The goal is false already, so an earlier step or the statement is wrong."
            yield Diagnosis(
                kind="false_goal", message=message, counterexample=original.counterexample
            )
            return
        subgoal = self._leaves[len(verdicts) - 1]
        effect = f"leaves the false goal `{subgoal.conclusion}`"
        diagnosis = (
            self._describe_forgetting(split, effect)
            if split and indices
            else Diagnosis(
                kind="false_subgoal",
                message=f"It works, but it {effect}.",
                fixes=self._find_fixes(self._iterate_alternatives()),
            )
        )
        yield replace(diagnosis, subgoal=subgoal, counterexample=verdicts[-1].counterexample)

    def _test_goal(self, goal: Goal, timeout: float, *, describe: bool) -> GoalVerdict:
        """Return the verdict of a quick test of `goal`, which takes at most `timeout` seconds."""
        self._request.disable_notation()
        return self._tester.test_goal(
            goal, timeout=timeout, round_count=QUICK_ROUND_COUNT, describe=describe
        )

    def _test_subgoals(self, tactic: str, timeout: float, *, describe: bool) -> list[GoalVerdict]:
        """Return the verdicts on the subgoals of `tactic`, up to a refutation or the `timeout`."""
        outcome = self._request.run_tactic(self._request.state, tactic)
        verdicts: list[GoalVerdict] = []
        deadline = time.monotonic() + timeout
        for subgoal in outcome.subgoals if outcome else ():
            remaining_seconds = deadline - time.monotonic()
            if remaining_seconds <= 0 or (verdicts and verdicts[-1].is_refuted):
                break
            verdicts.append(self._test_goal(subgoal, remaining_seconds, describe=describe))
        return verdicts

    def _find_fixes(self, tactics: Iterable[str]) -> list[Fix]:
        """Return the fix for the first of `tactics` that works and leaves no refuted subgoal."""
        for tactic in tactics:
            if fixes := [*self._request.iterate_fixes([tactic])]:
                verdicts = self._test_subgoals(tactic, _TEST_TIMEOUT, describe=False)
                if not any(verdict.is_refuted for verdict in verdicts):
                    return fixes
        return []

    def _describe_forgetting(self, split: TacticStep, effect: str) -> Diagnosis:
        """Return the diagnosis that `split` forgets an index, which has `effect`, a verb phrase."""
        indices, call = list_forgotten_indices(split), split.call
        terms = " and ".join(map(split.describe_term, indices))
        replacements = [f"inversion {call.argument}"] * (call.name == "destruct")
        replacements += list_remembering_steps(split, indices)
        remedy = "use `inversion`" if call.name == "destruct" else "`remember` it first"
        message = (
            f"`{call.name.split()[0]}` forgets that `{call.argument}` is about {terms}, which "
            f"{effect}, so {remedy}."
        )
        fixes = self._find_fixes(map(split.substitute_step, replacements))
        return Diagnosis(kind="forgotten_index", message=message, fixes=fixes)

    def _iterate_alternatives(self) -> Iterator[str]:
        """Yield the tactic with the other disjunct chosen, or with an equation kept."""
        steps = split_steps(self._request.tactic)
        for index, text in enumerate(steps):
            replacement = _OTHER_DISJUNCT.get(text)
            occurrences = iterate_occurrences(self._request, index)
            if _needs_equation(text) and (step := next(occurrences, None)):
                replacement = f"{text} eqn:{step.view.create_fresh_name('E')}"
            if replacement:
                yield "; ".join([*steps[:index], replacement, *steps[index + 1 :]])
