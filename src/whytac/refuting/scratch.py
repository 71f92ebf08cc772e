"""A temporary state of the user's Coq with no open proof or section, in which tests run."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from whytac.context.section_variables import run_on_goal
from whytac.coq.process.toplevel import Reply
from whytac.coq.protocol import RECORDER, parse_goals
from whytac.coq.recording.document import Document
from whytac.corpus.goal import Goal, Hypothesis
from whytac.refuting.errors import OutOfTimeError, UntestableError

_STATEMENT_NAME = "whytac_statement"
# A query is cheap, so it is not interrupted merely because the deadline is near.
_QUERY_TIMEOUT = 1.0
_MAX_QUOTED_CHARACTERS = 200


def list_closing_commands(document: Document) -> list[str]:
    """Return the commands that leave the proofs and then the sections open in `document`."""
    sections = document.history[-1].scope.sections
    return ["Abort All.", *(f"End {name}." for name in reversed(sections))]


def generalize_goal(goal: Goal, section_variables: tuple[Hypothesis, ...] = ()) -> str:
    """Return the conclusion of `goal` quantified over its context, except `section_variables`."""
    binders = [
        f"let {entry.name} : {entry.type} := {entry.body} in "
        if entry.body
        else f"forall {entry.name} : {entry.type}, "
        for entry in goal.hypotheses
        if entry not in section_variables
    ]
    return "".join(binders) + goal.conclusion


class ScratchState:
    """Runs commands in `document` until `deadline`, a value of `time.monotonic`."""

    def __init__(self, document: Document) -> None:
        self.document, self.deadline = document, math.inf

    @property
    def remaining_seconds(self) -> float:
        """The time until the deadline."""
        return self.deadline - time.monotonic()

    @contextmanager
    def limit_time(self, timeout: float) -> Iterator[None]:
        """Move the deadline to at most `timeout` seconds from now, and restore it on exit."""
        previous = self.deadline
        self.deadline = min(time.monotonic() + timeout, previous)
        try:
            yield
        finally:
            self.deadline = previous

    @contextmanager
    def open_goal(self, goal: Goal, timeout: float) -> Iterator[str]:
        """Leave the open proofs and sections, and yield the closed statement of `goal`.

        The deadline is `timeout` seconds from now. On exit, Coq is back in its previous state.
        """
        self.deadline = time.monotonic() + timeout
        savepoint = self.document.create_savepoint()
        try:
            abort, *section_ends = list_closing_commands(self.document)
            self.run_command(abort)
            self.run_command('Set Warnings "-all".')
            yield (
                self._close_sections(goal, section_ends) if section_ends else generalize_goal(goal)
            )
        finally:
            self.document.rollback(savepoint)

    def _close_sections(self, goal: Goal, section_ends: list[str]) -> str:
        """Run `section_ends`, and return `goal` generalized over all variables of the sections.

        A definition in a section is tied to its variables until the section ends.
        """
        reply = run_on_goal(self.document.send, "Prop", f"{RECORDER}.report_goals")
        variables = tuple(entry for item in parse_goals(reply.output) for entry in item.hypotheses)
        statement = f"Lemma {_STATEMENT_NAME} : {generalize_goal(goal, variables)}."
        commands = ["Set Keep Admitted Variables.", statement, "Proof using All.", "Admitted."]
        for command in (*commands, *section_ends, 'Set Warnings "-all".'):
            self.run_command(command)
        return self.run_query(f"Check @{_STATEMENT_NAME}.").partition(":")[2].strip()

    def send(self, command: str, timeout: float, *, persistent: bool = False) -> Reply:
        """Return the reply to `command`, run for `timeout` seconds or until the deadline."""
        self.check_deadline()
        timeout = max(min(timeout, self.remaining_seconds), 0.01)
        return self.document.send(command, timeout, persistent=persistent)

    def run_command(self, command: str) -> None:
        """Run `command` and keep its effect. Raise `UntestableError` if it fails."""
        self._require_output(command, persistent=True)

    def run_query(self, command: str) -> str:
        """Return the output of `command`. Raise `UntestableError` if it fails."""
        return self._require_output(command, persistent=False)

    def _require_output(self, command: str, *, persistent: bool) -> str:
        """Return the output of `command`, or raise `UntestableError` with Coq's error."""
        self.check_deadline()
        reply = self.document.send(command, _QUERY_TIMEOUT, persistent=persistent)
        if reply.error:
            message = " ".join(reply.error.split())[-_MAX_QUOTED_CHARACTERS:]
            raise UntestableError(f"Coq rejects its test: {message}")
        return reply.output.replace("<infomsg>", "").replace("</infomsg>", "")

    def check_deadline(self) -> None:
        """Raise `OutOfTimeError` if the deadline has passed."""
        if self.remaining_seconds <= 0:
            raise OutOfTimeError
