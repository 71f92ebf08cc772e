"""Recognizing false subgoals during a search, within a share of its time."""

import math
import re
import time

from whytac.corpus.goal import Goal
from whytac.refuting.screening.screen import GoalScreen, Verdict
from whytac.search.budget import Budget
from whytac.tactics.properties import is_unsafe

# Tests take at most this share of the time after the initial seconds.
_TIME_SHARE, _INITIAL_SECONDS = 0.12, 0.15
# After this many goals in a row that could not be tested, the share is the lower one.
_MAX_UNKNOWN_COUNT, _REDUCED_TIME_SHARE = 12, 0.02
_INDUCTION_SUBJECT = re.compile(r"\b(?:induction|destruct|elim|case):? ([\w']+)")
# These may also forget something, or ask for more than the goal does.
_WEAKENING_TACTIC = re.compile(
    r"\b(?:e?apply|generalize|specialize|e?destruct \((?!.*(?:eqn:|_spec|_dec)))"
)


def may_be_unsafe(goal: Goal, tactic: str, subgoal_count: int) -> bool:
    """Return whether `tactic`, with `subgoal_count` subgoals at `goal`, may leave a false one."""
    induction = _INDUCTION_SUBJECT.search(tactic)
    subject = induction[1] if induction else None
    is_on_derivation = any(e.name == subject and e.is_proposition for e in goal.hypotheses)
    has_side_condition = subgoal_count > 1 and "rewrite" in tactic
    names = [entry.name for entry in goal.hypotheses]
    is_weakening = is_unsafe(tactic, names) and not tactic.startswith("inversion")
    return (
        is_weakening
        or is_on_derivation
        or has_side_condition
        or bool(_WEAKENING_TACTIC.search(tactic))
    )


class FalseGoalFilter:
    """Tests subgoals of `root` with `screen`; within a share of the time of `budget`, if given."""

    def __init__(self, screen: GoalScreen, root: Goal, budget: Budget | None = None) -> None:
        self._screen, self._root, self._budget = screen, root, budget
        self._verdicts: dict[Goal, Verdict] = {}
        self._seconds, self._unknown_count = 0.0, 0

    def is_false(self, goal: Goal) -> bool:
        """Return whether `goal` fails a test. It is False if there is no time for one.

        It is also False below a root that fails, whose proof must use a false assumption.
        """
        if self._test_goal(goal) is not Verdict.FAILED:
            return False
        return self._test_goal(self._root) not in (Verdict.FAILED, None)

    def _test_goal(self, goal: Goal) -> Verdict | None:
        """Return the verdict on `goal`, or None if there is no time for its test."""
        share = _TIME_SHARE if self._unknown_count < _MAX_UNKNOWN_COUNT else _REDUCED_TIME_SHARE
        elapsed_seconds = self._budget.elapsed_seconds if self._budget else math.inf
        has_time = self._seconds < share * (elapsed_seconds - _INITIAL_SECONDS)
        if goal not in self._verdicts and has_time:
            start_time, verdict = time.monotonic(), self._screen.test_goal(goal)
            self._seconds += time.monotonic() - start_time
            self._unknown_count = self._unknown_count + 1 if verdict is Verdict.UNKNOWN else 0
            if not self._screen.is_past_deadline:
                self._verdicts[goal] = verdict
        return self._verdicts.get(goal)
