"""The tactic that is being diagnosed, and checking its replacements in Coq."""

import dataclasses
import time
from collections.abc import Iterator, Sequence

from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.context.notation import format_goal
from whytac.coq.environment import CoqEnvironment
from whytac.corpus.environment import StateId, TacticSuccess
from whytac.search.scope import SearchScope
from whytac.suggesting.audit import StepAuditor
from whytac.suggesting.records import Fix

# The timeout of one tactic, in seconds.
CHECK_TIMEOUT = 1.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class DiagnosisRequest:
    """`tactic`, at `line`, on `traced`, which is alone in focus at `state` of `environment`.

    Checks that start after `deadline`, a value of `time.monotonic`, time out at once.
    """

    scope: SearchScope
    environment: CoqEnvironment
    auditor: StepAuditor
    traced: TracedGoal
    state: StateId
    line: int
    tactic: str
    deadline: float

    @property
    def context(self) -> ProofContext:
        """The open proof."""
        return self.scope.context

    @property
    def remaining_seconds(self) -> float:
        """The time until the deadline."""
        return max(self.deadline - time.monotonic(), 0.0)

    def replace_environment(self, environment: CoqEnvironment) -> DiagnosisRequest:
        """Return this request for `environment`, in which the proof has been replayed."""
        auditor = StepAuditor(environment, self.state, self.context.project_libraries)
        return dataclasses.replace(self, environment=environment, auditor=auditor)

    def disable_notation(self) -> None:
        """Make Coq print kernel terms, as queries about declarations and the tester require."""
        self.environment.get_goals(self.state)

    def run_tactic(self, state: StateId, tactic: str) -> TacticSuccess | None:
        """Return the outcome of `tactic` at `state`, in kernel terms, or None if it fails."""
        (outcome,) = self.environment.try_tactics(
            state, [tactic], timeout=CHECK_TIMEOUT, total_timeout=self.remaining_seconds
        )
        return outcome if isinstance(outcome, TacticSuccess) else None

    def get_error(self, state: StateId, tactic: str) -> str:
        """Return Coq's error for `tactic` at `state` on one line, or "" if there is none."""
        error = self.environment.get_error_message(state, tactic, timeout=CHECK_TIMEOUT)
        return " ".join((error or "").split())

    def iterate_fixes(self, tactics: Sequence[str]) -> Iterator[Fix]:
        """Yield a fix for each of `tactics` that works instead of `tactic` and passes its audit.

        Those that leave no subgoal come first; otherwise the order is that of `tactics`.
        """
        tactics = list(dict.fromkeys(tactics))
        outcomes = self.environment.try_tactics(
            self.state,
            tactics,
            timeout=CHECK_TIMEOUT,
            notation=True,
            total_timeout=self.remaining_seconds,
        )
        pairs = zip(tactics, outcomes, strict=True)
        successes = [(text, item) for text, item in pairs if isinstance(item, TacticSuccess)]
        for tactic, outcome in sorted(successes, key=lambda pair: bool(pair[1].subgoals)):
            audit = self.auditor.audit(outcome)
            if audit.error is None:
                yield Fix(
                    action="replace_tactic",
                    text=self.environment.adapt_to_proof_mode(tactic),
                    line=self.line,
                    replaces=self.tactic,
                    closes_goal=audit.allows_qed and not outcome.subgoals,
                    leaves=[*map(format_goal, outcome.subgoals)],
                    warnings=audit.format_warnings(),
                )
