"""The `ProofEnvironment` of the proof that is open in a `Document`."""

import itertools
import math
import re
import time
from collections.abc import Sequence

from whytac.base import limits
from whytac.coq import protocol
from whytac.coq.cursor import StateCursor
from whytac.coq.process.toplevel import Alarm, Reply
from whytac.coq.protocol import RECORDER
from whytac.coq.recording.document import Document
from whytac.coq.syntax.instrumentation import InstrumentationLevel
from whytac.corpus.environment import (
    StateId,
    StateUnavailableError,
    TacticFailure,
    TacticOutcome,
    TacticRejected,
    TacticSuccess,
    TacticTimeout,
)
from whytac.corpus.goal import Goal
from whytac.tactics.lexer import get_tactic_name
from whytac.tactics.properties import parenthesize_tactic
from whytac.tactics.validation import is_allowed_tactic

_BULLET_HINT = re.compile(r"Focus next goal with bullet ([-+*]+)\.|Try unfocusing with \"(})\"")
_UNKNOWN_NAME = re.compile(r"The reference (\S+) was not found")
_MAX_UNFOCUS_STEPS = 50
# With this, an intro pattern that was written for another type fails instead of warning.
_REJECT_UNUSED_NAMES = 'Set Warnings "+unused-intro-pattern".'
# Added to the timeouts of a batch's tactics, for parsing the batch.
_BATCH_OVERHEAD_SECONDS = 1.0
_FORMAT_TIMEOUT = 1.0


class CoqEnvironment:
    """Implements `ProofEnvironment`. Text reaches Coq only as a validated tactic.

    A state is the sequence of sentences that leads to it from `root`, the document's state at
    construction. Construct it inside `Document.temporary_state`, which undoes all that it ran.
    """

    root: StateId = ()

    def __init__(self, document: Document) -> None:
        self.document = document
        # Tactics that Coq cannot parse, and the global names that it could not resolve in any.
        self._invalid_tactics: set[str] = set()
        self._unknown_names: set[str] = set()
        proof = document.proof
        may_be_ltac2 = proof is not None and (
            InstrumentationLevel.LTAC2 in proof.levels
            or not self._is_sentence_accepted("1: ltac:(idtac).")
        )
        self._is_ltac2 = may_be_ltac2 and self._is_sentence_accepted("all: ltac1:(idtac).")
        if self._is_ltac2:
            # Ltac2's grammar has no `N: {`.
            document.send('Proof Mode "Classic".')
        self._cursor = StateCursor(document)

    def _is_sentence_accepted(self, sentence: str) -> bool:
        """Return whether Coq accepts a `sentence` that has no effect on its state."""
        return self.document.send(sentence, persistent=False).error is None

    def _run_query_tactic(self, selector: str, tactic: str, timeout: float) -> Reply:
        """Run a `tactic` that only prints, on the goals of `selector`, and return Coq's reply."""
        return self.document.send(f"{selector}: {tactic}.", timeout, persistent=False)

    def adapt_to_proof_mode(self, tactic: str) -> str:
        """Return the Ltac1 `tactic` as it must be written in this proof."""
        return f"ltac1:{parenthesize_tactic(tactic)}" if self._is_ltac2 else tactic

    def get_goals(self, state: StateId, *, notation: bool = False) -> tuple[Goal, ...]:
        """Return the goals in focus, as kernel terms or in the user's `notation`."""
        self._cursor.move_to(state, notation=notation, may_stop_short=True)
        sentence = self._cursor.format_sentence("all", f"{RECORDER}.report_goals; gfail 0")
        reply = self.document.send(f"Fail {sentence}", persistent=False)
        return protocol.parse_goals(reply.output)

    def apply_tactic(self, state: StateId, tactic: str, goal_index: int = 0) -> StateId:
        """Return the state after a tactic that is known to succeed on that goal."""
        if not is_allowed_tactic(tactic):
            raise StateUnavailableError(f"`{tactic}` is not an allowed tactic")
        return (*state, f"{goal_index + 1}: ( {tactic} ).")

    def focus_goal(self, state: StateId, goal_index: int) -> StateId:
        """Return the state in which only the goal at `goal_index` is in focus."""
        return (*state, f"{goal_index + 1}: {{")

    def reject_unused_names(self, state: StateId) -> StateId:
        """Return `state` with an intro pattern that has too many names made an error."""
        return (*state, _REJECT_UNUSED_NAMES)

    def focus_next_goal(self, state: StateId) -> tuple[StateId, list[str]]:
        """If no goal is in focus, move to the next by the bullets and braces that Coq proposes.

        Return the resulting state, and those bullets and braces.
        """
        sentences: list[str] = []
        while len(sentences) < _MAX_UNFOCUS_STEPS:
            self._cursor.move_to((*state, *sentences))
            error = self._run_query_tactic("1", "idtac", limits.SENTENCE_TIMEOUT).error
            hint = _BULLET_HINT.search(error or "")
            if not hint:
                break
            sentences.append(hint[1] or hint[2])
        return (*state, *sentences), sentences

    def try_tactics(
        self,
        state: StateId,
        tactics: Sequence[str],
        *,
        timeout: float,
        goal_index: int = 0,
        notation: bool = False,
        strict: bool = True,
        total_timeout: float = math.inf,
        known_goal: Goal | None = None,
    ) -> list[TacticOutcome]:
        """Run each tactic separately on one goal, for `timeout` seconds each; return the outcomes.

        See `ProofEnvironment.try_tactics`. The tactics share one sentence where they can.
        """
        # Printed text changes when an existential variable is instantiated, but the term does not.
        known_goal = None if strict or (known_goal and known_goal.has_evars) else known_goal
        deadline = time.monotonic() + total_timeout
        self._cursor.move_to(state, notation=notation, may_stop_short=not strict)
        outcomes: dict[str, TacticOutcome] = {}
        for tactic in tactics:
            if not is_allowed_tactic(tactic):
                outcomes[tactic] = TacticRejected()
            elif self._is_invalid(tactic):
                outcomes[tactic] = TacticFailure()
        batches = [[tactic for tactic in dict.fromkeys(tactics) if tactic not in outcomes]]
        while batches:
            if not (batch := batches.pop()):
                continue
            alarm = Alarm(
                marker=protocol.TACTIC_START_MARKER, timeout=timeout, final_deadline=deadline
            )
            completed = self._run_batch(state, batch, alarm, goal_index, strict, known_goal)
            outcomes.update(zip(batch, completed, strict=False))
            if not completed and len(batch) > 1:
                # A tactic that Coq cannot parse or resolve fails its whole sentence.
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            elif not completed:
                outcomes[batch[0]] = TacticFailure()
                self._cache_invalid_tactic(batch[0])
            elif strict or not isinstance(last := completed[-1], TacticSuccess) or last.subgoals:
                batches.append(batch[len(completed) :])
            else:
                return [
                    outcomes[tactic]
                    for tactic in tactics[: tactics.index(batch[len(completed) - 1]) + 1]
                ]
        return [outcomes[tactic] for tactic in tactics]

    def _is_invalid(self, tactic: str) -> bool:
        """Return whether `tactic` is known to fail before it runs, at any goal."""
        name = get_tactic_name(tactic.removeprefix("solve ["))
        return tactic in self._invalid_tactics or name in self._unknown_names

    def _cache_invalid_tactic(self, tactic: str) -> None:
        """Note that `tactic` failed before it ran, and whether its name is undefined."""
        name = get_tactic_name(tactic.removeprefix("solve ["))
        error = self.run_scope_query(f"Check ltac:( first [ exact Prop | {name} ] ).").error or ""
        if _UNKNOWN_NAME.findall(error) == [name]:
            self._unknown_names.add(name)
        self._invalid_tactics.add(tactic)

    def _run_batch(
        self,
        state: StateId,
        tactics: Sequence[str],
        alarm: Alarm,
        goal_index: int,
        strict: bool,
        known_goal: Goal | None,
    ) -> list[TacticOutcome]:
        """Run `tactics` in one sentence, and return the outcomes of those that Coq started."""
        batch = protocol.format_batch(tactics, strict=strict, only_changes=known_goal is not None)
        # Without `Fail`, Coq handles the failure in time proportional to the length of the file.
        reply = self.document.send(
            f"Fail {self._cursor.format_sentence(str(goal_index + 1), batch)}",
            alarm.timeout * len(tactics) + _BATCH_OVERHEAD_SECONDS,
            persistent=False,
            alarm=alarm,
        )
        if reply.crashed and not strict:
            # Bisecting the batch would restart Coq, and replay the file, several times.
            return [TacticFailure(reason="Coq crashed")] * len(tactics)
        outcomes: list[TacticOutcome] = []
        durations = (end - start for start, end in itertools.pairwise(alarm.get_boundaries()))
        results = protocol.parse_batch(reply.output, known_goal)
        for tactic, (status, subgoals), seconds in zip(tactics, results, durations, strict=False):
            if status == "failed":
                outcome = TacticTimeout if seconds >= alarm.timeout else TacticFailure
                outcomes.append(outcome(seconds=seconds))
            elif status == "open" and not any(subgoal.has_evars for subgoal in subgoals):
                reason = "it leaves a hole that is no goal"
                outcomes.append(TacticFailure(reason=reason, seconds=seconds))
            else:
                after = self.apply_tactic(state, tactic, goal_index)
                self._cursor.record_duration(after, seconds)
                outcomes.append(TacticSuccess(state=after, subgoals=subgoals, seconds=seconds))
        return outcomes

    def get_error_message(
        self, state: StateId, tactic: str, *, timeout: float, goal_index: int = 0
    ) -> str | None:
        """Return Coq's error message for `tactic`, in the user's notation.

        Return None if `tactic` succeeds, or if it fails `is_allowed_tactic` and so is not run.
        """
        if not is_allowed_tactic(tactic):
            return None
        self._cursor.move_to(state, notation=True)
        error = self._run_query_tactic(str(goal_index + 1), f"( {tactic} )", timeout).error
        self._cursor.undo_commands()
        return error

    def get_output(self, state: StateId, tactic: str, *, timeout: float) -> str:
        """Return what `tactic` prints at the first goal, or an empty string if it fails."""
        if not is_allowed_tactic(tactic):
            return ""
        self._cursor.move_to(state)
        reply = self._run_query_tactic("1", f"( {tactic} )", timeout)
        self._cursor.undo_commands()
        return "" if reply.error else reply.output

    def format_term(self, state: StateId, term: str, goal_index: int = 0) -> str | None:
        """Return a kernel term in the user's notation, or None if it is ill-formed in the goal."""
        self._cursor.move_to(state, notation=True)
        tactic = f"{RECORDER}.report_term uconstr:( {term} )"
        reply = self._run_query_tactic(str(goal_index + 1), tactic, _FORMAT_TIMEOUT)
        messages = protocol.parse_messages(reply.output)
        return messages[-1][1] if messages else None

    def run_query(self, state: StateId, command: str) -> Reply:
        """Run whytac's own `command` at `state`, undo it, and return Coq's reply."""
        self._cursor.move_to(state)
        reply = self.document.send(command, persistent=False)
        self._cursor.undo_commands()
        return reply

    def run_scope_query(self, command: str) -> Reply:
        """Return the reply to whytac's own `command`, which is read-only and state-independent."""
        return self.document.send(command, limits.REQUESTED_TACTIC_TIMEOUT, persistent=False)

    def find_shortest_names(self, names: Sequence[str]) -> dict[str, str]:
        """Return the shortest valid name of each of `names` that is a suffix of a global's path."""
        answers = protocol.query_names(self.document, "shortest_names", names)
        return {name: printed.strip("()@") for name, printed in answers}
