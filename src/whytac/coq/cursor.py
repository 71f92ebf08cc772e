"""Moving Coq among the states of an open proof, by rollback and replay."""

import math
import time

from whytac.base import limits
from whytac.coq.recording.document import Document
from whytac.corpus.environment import StateId, StateUnavailableError

_ENABLE_NOTATION = "Unset Printing All."
_FOCUS_SUFFIX = ": {"
# A rollback takes time proportional to the length of the file, and a sentence a round trip. So the
# last steps to a state are run inside each query instead, while they take less than a rollback
# and this much more.
_INLINE_SECONDS = 0.003


class StateCursor:
    """Tracks Coq's state. A state is its sentences: `N: ( TACTIC ).`, `N: {`, or commands."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._current: StateId = ()
        # The sentences from `_current` to the state that was last asked for.
        self._remaining: StateId = ()
        # Entry `i` is the savepoint after the first `i` sentences of `_current`.
        self._savepoints = [document.create_savepoint()]
        self._durations: dict[StateId, float] = {}
        self._rollback_seconds = 0.0

    def record_duration(self, state: StateId, seconds: float) -> None:
        """Note that the last sentence of `state` is a tactic that takes `seconds`."""
        self._durations[state] = seconds

    def undo_commands(self) -> None:
        """Undo whatever was sent to Coq since the last `move_to`."""
        self._document.rollback(self._savepoints[-1])

    def move_to(
        self, state: StateId, *, notation: bool = False, may_stop_short: bool = False
    ) -> None:
        """Roll Coq back to its common prefix with `state`, and replay the rest of `state`.

        With `may_stop_short`, quick steps may be left for `format_sentence` to include.
        """
        target = (*state, _ENABLE_NOTATION) if notation else state
        shared_count = 0
        for old, new in zip(self._current, target, strict=False):
            if old != new:
                break
            shared_count += 1
        if shared_count < len(self._current):
            start_time = time.monotonic()
            self._document.rollback(self._savepoints[shared_count])
            self._rollback_seconds = time.monotonic() - start_time
            self._current = self._current[:shared_count]
            del self._savepoints[shared_count + 1 :]
        end = self._find_inline_start(target, shared_count) if may_stop_short else len(target)
        self._remaining = target[end:]
        for sentence in target[shared_count:end]:
            if error := self._document.send(sentence, limits.REQUESTED_TACTIC_TIMEOUT).error:
                raise StateUnavailableError(f"replaying `{sentence}` failed: {error}")
            self._current = (*self._current, sentence)
            self._savepoints.append(self._document.create_savepoint())

    def _find_inline_start(self, state: StateId, minimum: int) -> int:
        """Return the index, from `minimum` on, of the first sentence of `state` to run inline."""
        start, allowance = len(state), self._rollback_seconds + _INLINE_SECONDS
        while start > minimum:
            if not state[start - 1].endswith(_FOCUS_SUFFIX):
                allowance -= self._durations.get(state[:start], math.inf)
            if allowance < 0:
                break
            start -= 1
        return start

    def format_sentence(self, selector: str, tactic: str) -> str:
        """Return a sentence that runs `tactic` on the `selector` goals of the last target state."""
        tactic = tactic if selector == "all" else f"only {selector}: ( {tactic} )"
        for sentence in reversed(self._remaining):
            goal_number, _, step = sentence.partition(": ")
            if step == "{":
                tactic = f"only {goal_number}: ( {tactic} )"
            else:
                tactic = f"( only {goal_number}: once {step.removesuffix('.')} ); ( {tactic} )"
        return f"all: ( {tactic} )."
