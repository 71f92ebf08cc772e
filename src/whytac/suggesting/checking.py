"""Runs ranked tactics in Coq, and decides which of them users see and in what order."""

import dataclasses
import itertools
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from whytac.base import limits
from whytac.base.cancellation import CancellationCheck, never_cancel
from whytac.coq.environment import CoqEnvironment
from whytac.corpus.environment import (
    ProofEnvironment,
    StateId,
    TacticOutcome,
    TacticSuccess,
    TacticTimeout,
)
from whytac.corpus.goal import is_progress
from whytac.search.internals import mentions_generated_equation
from whytac.suggesting.audit import StepAudit, StepAuditor
from whytac.tactics import properties
from whytac.tactics.lexer import get_token_texts

CLOSERS = properties.get_keywords(properties.TacticProperty.CLOSER)
# The first `MIN_CANDIDATES` are always run; later ones only while there are too few results.
MIN_CANDIDATES, MAX_CANDIDATES = 6, 80
_BATCH_SIZE = 6
# Tactics whose lengths fall in the same interval of this many tokens count as equally short.
_TOKENS_PER_LENGTH_CLASS = 3


class SuggestionTimeouts(NamedTuple):
    """Timeouts in seconds. `total` applies to each of running moves and checking them.

    `lookahead` is that of the search for a proof, where no single step closes the goal.
    """

    per_tactic: float = limits.TACTIC_TIMEOUT
    total: float = 1.0
    lookahead: float = 2.0


_DEFAULT_TIMEOUTS = SuggestionTimeouts()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Candidate:
    """A tactic with its score. `proof` is a script that begins with it, if one is known."""

    tactic: str
    score: float
    # Whether a rule supports it well enough for it to be shown although it is unsafe.
    has_rule: bool = False
    proof: str = ""


@dataclasses.dataclass(frozen=True, kw_only=True)
class CheckedCandidate:
    """A candidate that users see. `equivalent_tactics` are all those run with the same subgoals."""

    candidate: Candidate
    outcome: TacticSuccess
    audit: StepAudit
    equivalent_tactics: tuple[str, ...]

    @property
    def closes_goal(self) -> bool:
        """Whether no subgoal is left and `Qed` can still succeed."""
        return not self.outcome.subgoals and self.audit.allows_qed


class Auditor(Protocol):
    """The part of `StepAuditor` that checking needs."""

    def audit(self, outcome: TacticSuccess) -> StepAudit:
        """Return the findings about the step that had this `outcome`."""


def check_candidates(
    environment: CoqEnvironment,
    state: StateId,
    ranked: Iterable[Candidate],
    closers: Iterable[Candidate],
    *,
    top: int,
    timeouts: SuggestionTimeouts = _DEFAULT_TIMEOUTS,
    check_cancelled: CancellationCheck = never_cancel,
    auditor: StepAuditor | None = None,
) -> list[CheckedCandidate]:
    """Return the `top` candidates that users see for the only goal in focus at `state`, in order.

    `ranked` is best first, and is consumed lazily. `closers` are run whatever their score, and
    are shown only if they close the goal.
    """
    auditor = auditor or StepAuditor(environment, state)
    state = environment.reject_unused_names(state)
    checker = CandidateChecker(environment, state, timeouts, check_cancelled, auditor)
    return checker.select_results(ranked, closers, top)


class CandidateChecker:
    """Keeps, for each distinct list of subgoals, the most elementary candidate that yields it.

    A candidate with a less severe audit wins over a more elementary one.
    """

    def __init__(
        self,
        environment: ProofEnvironment,
        state: StateId,
        timeouts: SuggestionTimeouts,
        check_cancelled: CancellationCheck,
        auditor: Auditor,
    ) -> None:
        self._environment, self._state, self._auditor = environment, state, auditor
        self._timeouts, self._check_cancelled = timeouts, check_cancelled
        self._goal = environment.get_goals(state, notation=True)[0]
        self._hypothesis_names = {hypothesis.name for hypothesis in self._goal.hypotheses}
        self._deadline = time.monotonic() + timeouts.total
        self._tried_tactics: set[str] = set()
        # Keyed by the canonical text of each subgoal, so `()` holds the one that leaves none.
        self._results: dict[tuple[str, ...], CheckedCandidate] = {}

    def select_results(
        self, ranked: Iterable[Candidate], closers: Iterable[Candidate], top: int
    ) -> list[CheckedCandidate]:
        """Return the best `top` results: those that close the goal or begin a proof first."""
        self._check_batch(list(closers), must_close=True)
        remaining = itertools.islice(ranked, MAX_CANDIDATES)
        leading = itertools.islice(remaining, MIN_CANDIDATES)
        for batch in itertools.batched(leading, _BATCH_SIZE, strict=False):
            self._check_batch(batch)
        while (
            len(self._results) < top
            and not self._is_past_deadline()
            and (batch := tuple(itertools.islice(remaining, _BATCH_SIZE)))
        ):
            self._check_batch(batch)
        return sorted(
            self._results.values(),
            key=lambda result: (not result.closes_goal, not result.candidate.proof),
        )[:top]

    def _is_past_deadline(self) -> bool:
        """Return whether there is a result and the total timeout has expired."""
        return bool(self._results) and time.monotonic() > self._deadline

    def _can_improve_closer(self, closer: Candidate) -> bool:
        """Return whether no tactic preferable to `closer` closes the goal without a warning."""
        best = self._results.get(())
        if best is None or best.audit != StepAudit():
            return True
        return self._get_preference_key(closer) < self._get_preference_key(best.candidate)

    def _check_batch(self, batch: Sequence[Candidate], *, must_close: bool = False) -> None:
        """Run the untried candidates of `batch`, and record those that users may see.

        They share one `per_tactic` timeout, so that a batch delays cancellation no more than one
        tactic does. Those that exceed their share are run again alone.
        """
        batch = [candidate for candidate in batch if candidate.tactic not in self._tried_tactics]
        if not batch or self._is_past_deadline():
            return
        slow_candidates = []
        for candidate, outcome in zip(batch, self._run_tactics(batch), strict=True):
            if isinstance(outcome, TacticTimeout) and len(batch) > 1:
                slow_candidates.append(candidate)
            elif isinstance(outcome, TacticSuccess) and must_close and outcome.subgoals:
                continue
            else:
                self._tried_tactics.add(candidate.tactic)
                if isinstance(outcome, TacticSuccess):
                    self._record_success(candidate, outcome)
        for candidate in slow_candidates:
            if not must_close or self._can_improve_closer(candidate):
                self._check_batch([candidate], must_close=must_close)

    def _run_tactics(self, batch: Sequence[Candidate]) -> list[TacticOutcome]:
        """Return the outcome of each candidate of `batch`, from one call to the environment."""
        self._check_cancelled()
        return self._environment.try_tactics(
            self._state,
            [candidate.tactic for candidate in batch],
            timeout=self._timeouts.per_tactic / len(batch),
            notation=True,
        )

    def _record_success(self, candidate: Candidate, outcome: TacticSuccess) -> None:
        """Add `candidate` to the results if it makes progress, and is safe or has a rule."""
        if not is_progress(self._goal, outcome.subgoals):
            return
        is_unsafe = properties.is_unsafe(candidate.tactic, self._hypothesis_names)
        if outcome.subgoals and is_unsafe and not (candidate.has_rule or candidate.proof):
            return
        if not outcome.subgoals:
            # Every closing step is a proof, so none is preferred for beginning one.
            candidate = dataclasses.replace(candidate, proof="")
        key = tuple(subgoal.canonical_text for subgoal in outcome.subgoals)
        best = self._results.get(key)
        tactics = (*(best.equivalent_tactics if best else ()), candidate.tactic)
        is_preferred = not best or (
            self._get_preference_key(candidate) < self._get_preference_key(best.candidate)
        )
        # An audit takes several calls to Coq, so it is skipped where it cannot change the result.
        if is_preferred or (best and best.audit != StepAudit()):
            self._check_cancelled()
            audit = self._auditor.audit(outcome)
            if audit.error:
                return
            if not best or (audit.severity, not is_preferred) < (best.audit.severity, True):
                best = CheckedCandidate(
                    candidate=candidate, outcome=outcome, audit=audit, equivalent_tactics=()
                )
        assert best, "a first candidate is always preferred"
        self._results[key] = dataclasses.replace(best, equivalent_tactics=tactics)

    def _get_level(self, candidate: Candidate) -> int:
        """Return the automation level of `candidate`."""
        return properties.get_automation_level(candidate.tactic, self._hypothesis_names)

    def _get_preference_key(self, candidate: Candidate) -> tuple[float, ...]:
        """Return a key that is lowest for the simple, explained, short and high-scoring."""
        level = self._get_level(candidate)
        return (
            mentions_generated_equation(candidate.tactic),
            not candidate.proof,
            level > properties.AutomationLevel.ELEMENTARY and not candidate.has_rule,
            ";" in candidate.tactic,
            level,
            not candidate.has_rule,
            len(get_token_texts(candidate.tactic)) // _TOKENS_PER_LENGTH_CLASS,
            # `constructor` also closes `x = x`, and its score varies with the model.
            candidate.tactic != "reflexivity",
            -candidate.score,
        )
