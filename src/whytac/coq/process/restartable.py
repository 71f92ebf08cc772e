"""A Coq with the recorder loaded, which supports rollback and is restarted after a crash."""

from contextlib import suppress

from whytac.base import limits
from whytac.base.cancellation import CancellationCheck, never_cancel
from whytac.base.errors import WhytacError
from whytac.coq.process.toplevel import Alarm, CoqDiedError, Reply, Toplevel
from whytac.coq.project.workspace import LaunchConfig
from whytac.coq.protocol import RECORDER

_PRELUDE = (
    f"Require {RECORDER}.",
    "Set Silent.",
    "Set Printing All.",
    "Set Printing Width 1000000000.",
    "Set Printing Depth 1000000000.",
    "Set Search Output Name Only.",
)


class RestartableToplevel:
    """A `Toplevel` with a log of its persistent sentences, which a restart replays.

    `timeout` is the default for a sentence, in seconds.
    """

    def __init__(
        self,
        launch: LaunchConfig,
        timeout: float,
        check_cancelled: CancellationCheck = never_cancel,
    ) -> None:
        self._launch, self._timeout, self._check_cancelled = launch, timeout, check_cancelled
        self._log: list[str] = []
        self._start_toplevel()

    def _start_toplevel(self) -> None:
        """Start a Coq, load the recorder, and replay the log."""
        self._toplevel = toplevel = Toplevel(self._launch.command, self._check_cancelled)
        try:
            for command in _PRELUDE:
                if error := toplevel.run(command, limits.SENTENCE_TIMEOUT).error:
                    raise WhytacError(f"Coq could not load whytac's recorder: {error}")
            # Entry `i` is Coq's state id after the first `i` sentences of the log.
            states = [toplevel.state]
            for text in self._log:
                toplevel.run(text, self._timeout)
                states.append(toplevel.state)
            self._states = states
        except CoqDiedError as error:
            raise WhytacError(f"{self._launch.path}: Coq keeps crashing: {error}") from None
        except BaseException:
            toplevel.close()
            raise

    @property
    def toplevel(self) -> Toplevel:
        """The running Coq. A dead one is restarted here, so that cancelling never waits for it."""
        if self._toplevel.is_closed:
            self._start_toplevel()
        return self._toplevel

    @property
    def position(self) -> int:
        """The number of persistent sentences that have run."""
        return len(self._log)

    def send(
        self,
        text: str,
        timeout: float | None = None,
        *,
        persistent: bool = True,
        alarm: Alarm | None = None,
    ) -> Reply:
        """Run the sentence `text`, and return Coq's reply. A crash is the reply's error.

        If `text` succeeds and is `persistent`, it is added to the replay log.
        """
        toplevel = self.toplevel
        try:
            reply = toplevel.run(text, timeout or self._timeout, alarm)
        except CoqDiedError as error:
            return Reply(output="", error=f"Coq crashed: {error}", crashed=True)
        if persistent and not reply.error:
            self._log.append(text)
            self._states.append(toplevel.state)
        return reply

    def rollback(self, position: int) -> None:
        """Undo all but the first `position` persistent sentences. This is not cancellable."""
        del self._log[position:], self._states[position + 1 :]
        with suppress(CoqDiedError):
            self._toplevel.rollback(self._states[-1])

    def close(self) -> None:
        """Kill Coq."""
        self._toplevel.close()
