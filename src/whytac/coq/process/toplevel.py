"""One running `coqtop -emacs`: a sentence goes in, and its output comes back.

After each sentence Coq prints `<prompt>NAME < STATE |OPEN PROOFS| DEPTH < </prompt>`. Every
installation has this program, and the prompt has not changed between versions.
"""

import math
import os
import re
import select
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from whytac.base.cancellation import POLL_INTERVAL, CancellationCheck, never_cancel
from whytac.base.errors import WhytacError
from whytac.coq.process.supervision import SupervisedProcess

_PROMPT = re.compile(r"<prompt>(\S+) < (\d+) \|(\S*)\| \d+ < </prompt>")
_ERROR = re.compile(r"(?:^|\n)(?:Error:|Anomaly|User interrupt\.)")
# How often SIGINT is sent before Coq is killed, after a timeout and after a cancellation.
_TIMEOUT_INTERRUPT_COUNT, _CANCEL_INTERRUPT_COUNT = 10, 2
_INTERRUPT_TIMEOUT = 0.3
# For starting Coq, and for `BackTo`.
_CONTROL_TIMEOUT = 60
_READ_BYTES = 1 << 16
# The length of the end of Coq's output that holds the echo, or the cause of a crash.
_TAIL_BYTES = 1000
# A tactic may have a `timeout` of its own, which takes the first signal.
_ALARM_REPEAT_SECONDS = 0.02
_MIN_PART_SECONDS = 0.001
# An interrupt kills Coq if it lands between two sentences. Output is the sign that one is ending,
# so a timeout waits for a silence of this length, but no longer than the grace period.
_SILENCE_SECONDS, _GRACE_SECONDS = 0.01, 0.05


class CoqDiedError(Exception):
    """Coq crashed, or ignored an interrupt and was killed."""


class Reply(NamedTuple):
    """The output of one sentence, and the error message if it failed.

    If `timed_out` or `crashed`, the message is whytac's own and not Coq's.
    """

    output: str
    error: str | None = None
    timed_out: bool = False
    crashed: bool = False


@dataclass(kw_only=True)
class Alarm:
    """Times the parts of one sentence, each of which starts by printing `marker`.

    A part that runs longer than `timeout` seconds gets SIGALRM, which ends its Ltac `timeout`.
    """

    marker: bytes
    timeout: float
    # Parts that start after this time get almost none.
    final_deadline: float = math.inf
    deadline: float = math.inf
    start_times: list[float] = field(default_factory=list)
    end_time: float = 0.0

    def observe_output(self, chunk: bytes) -> None:
        """Record the start of each part whose marker is in `chunk`."""
        self.end_time = time.monotonic()
        if count := chunk.count(self.marker):
            self.start_times += [self.end_time] * count
            remaining = max(self.final_deadline - self.end_time, _MIN_PART_SECONDS)
            self.deadline = self.end_time + min(self.timeout, remaining)

    def get_boundaries(self) -> list[float]:
        """Return the start time of each part, and then the end time of the last."""
        return [*self.start_times, self.end_time]


class Toplevel:
    """The Coq process of `command`. `check_cancelled` is polled while a sentence runs.

    `state`, `proof_name` and `open_proofs` (a count) are those of Coq's last prompt.
    """

    def __init__(
        self, command: Sequence[str], check_cancelled: CancellationCheck = never_cancel
    ) -> None:
        self._check_cancelled = check_cancelled
        self._program = SupervisedProcess([*command, "-q", "-emacs"])
        self._input, self._output = self._program.input.fileno(), self._program.output.fileno()
        os.set_blocking(self._input, False)
        self._unsent, self._received, self._exchange_count = b"", bytearray(), 0
        self.state, self.proof_name, self.open_proofs = 0, "", 0
        self.is_closed = False
        try:
            self._run_sentence("", _CONTROL_TIMEOUT, check_cancelled=check_cancelled)
        except CoqDiedError as error:
            raise WhytacError(f"Coq did not start: {error}") from None
        except BaseException:
            self.close()
            raise

    @property
    def pid(self) -> int:
        """The process id of Coq."""
        return self._program.process.pid

    def run(self, sentence: str, timeout: float, alarm: Alarm | None = None) -> Reply:
        """Return the reply to `sentence`, run for at most `timeout` seconds. A failure is undone.

        On cancellation or `KeyboardInterrupt` the sentence is undone and the exception propagates.
        If Coq cannot be interrupted promptly it is killed, and `is_closed` becomes true.
        """
        self._check_cancelled()
        previous_state = self.state
        try:
            return self._run_sentence(sentence, timeout, alarm, self._check_cancelled)
        except CoqDiedError:
            raise
        except BaseException:
            self._abort_sentence(previous_state)
            raise

    def rollback(self, state: int) -> None:
        """Return Coq to the earlier `state`. Cleanup code calls this, so it is not cancellable."""
        if state == self.state:
            return
        try:
            error = self._run_sentence(f"BackTo {state}.", _CONTROL_TIMEOUT).error
        except KeyboardInterrupt:
            self._abort_sentence(state)
            raise
        if error:
            self._raise_died(f"`BackTo {state}` failed: {error}")

    def close(self) -> None:
        """Kill Coq."""
        self.is_closed = True
        self._program.close()

    def _run_sentence(
        self,
        sentence: str,
        timeout: float,
        alarm: Alarm | None = None,
        check_cancelled: CancellationCheck = never_cancel,
    ) -> Reply:
        """Run `sentence`, interrupt it after `timeout` seconds, and return the parsed reply."""
        if self.is_closed:
            raise CoqDiedError("the process was killed")
        self._received.clear()
        previous_state = self.state
        timed_out = not self._send_and_read(sentence, timeout, alarm, check_cancelled)
        if timed_out:
            self._interrupt(_TIMEOUT_INTERRUPT_COUNT, check_cancelled)
        output = self._parse_output()
        if self.state != previous_state:
            return Reply(output=output)
        if timed_out:
            return Reply(
                output=output, error=f"Coq was stopped after {timeout:g} s", timed_out=True
            )
        if match := _ERROR.search(output):
            message = output[match.start() :].strip().removeprefix("Error:").strip()
            return Reply(output=output, error=message)
        return Reply(output=output)

    def _parse_output(self) -> str:
        """Update the state from the last prompt received, and return the text before the first."""
        text = self._received.decode(errors="replace")
        name, state, proofs = _PROMPT.findall(text, text.rfind("<prompt>"))[-1]
        self.state, self.open_proofs = int(state), len(proofs.split("|")) if proofs else 0
        self.proof_name = name if proofs else ""
        return text.partition("<prompt>")[0]

    def _abort_sentence(self, state: int) -> None:
        """Stop the running sentence, if there is one, and return Coq to `state` or kill it."""
        if self.is_closed:
            return
        try:
            with suppress(CoqDiedError):
                # Coq may be idle or about to finish, and then SIGINT would kill it.
                if not self._send_and_read("", _GRACE_SECONDS):
                    self._interrupt(_CANCEL_INTERRUPT_COUNT)
                self._parse_output()
                self.rollback(state)
        except KeyboardInterrupt:
            self.close()
            raise

    def _send_and_read(
        self,
        sentence: str,
        timeout: float,
        alarm: Alarm | None = None,
        check_cancelled: CancellationCheck = never_cancel,
    ) -> bool:
        """Send `sentence` and read its output. Return whether it ended within `timeout` seconds.

        Counting prompts would lose synchronization whenever Coq and whytac disagree on where a
        sentence ends. So two sentences follow that are syntax errors: the first ends whatever Coq
        is still reading, and the second is echoed in its error message.
        """
        self._exchange_count += 1
        marker = b") whytac_%d ." % self._exchange_count
        echo = b"\n> " + marker
        self._unsent += sentence.encode(errors="surrogateescape") + b"\n) .\n" + marker + b"\n"
        now = time.monotonic()
        deadline, next_poll = now + timeout, now + POLL_INTERVAL
        hard_deadline = deadline + _GRACE_SECONDS
        while not (self._received.endswith(b"</prompt>") and echo in self._received[-_TAIL_BYTES:]):
            if now >= deadline:
                return False
            if now >= next_poll:
                check_cancelled()
                next_poll = now + POLL_INTERVAL
            if self._unsent:
                self._write_input()
            writers = [self._input] if self._unsent else []
            wake_time = min(deadline, next_poll, alarm.deadline if alarm else math.inf)
            wait = max(0.0, wake_time - time.monotonic())
            readable, _, _ = select.select([self._output], writers, [], wait)
            now = time.monotonic()
            if readable:
                chunk = os.read(self._output, _READ_BYTES)
                self._received += chunk
                if alarm:
                    alarm.observe_output(chunk)
                if not chunk:
                    self._raise_died(self._received[-_TAIL_BYTES:].decode(errors="replace"))
                deadline = max(deadline, min(now + _SILENCE_SECONDS, hard_deadline))
            if alarm and now >= alarm.deadline:
                self._program.process.send_signal(signal.SIGALRM)
                alarm.deadline = now + _ALARM_REPEAT_SECONDS
        return True

    def _write_input(self) -> None:
        """Write as much of the unsent input as the pipe accepts."""
        try:
            self._unsent = self._unsent[os.write(self._input, self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent = b""

    def _interrupt(self, max_count: int, check_cancelled: CancellationCheck = never_cancel) -> None:
        """Send SIGINT until Coq is at its prompt. Kill it after `max_count` signals."""
        for _ in range(max_count):
            self._program.process.send_signal(signal.SIGINT)
            if self._send_and_read("", _INTERRUPT_TIMEOUT, check_cancelled=check_cancelled):
                return
        self._raise_died("it ignored an interrupt")

    def _raise_died(self, output: str) -> None:
        """Kill Coq, and raise `CoqDiedError` with what follows the last prompt in `output`."""
        self.is_closed = True
        status = self._program.close()
        cause = output.rpartition("</prompt>")[2].strip()
        raise CoqDiedError(cause or f"it ended with status {status}")
