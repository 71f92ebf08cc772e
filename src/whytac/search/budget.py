"""The resources that a search may use."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(kw_only=True)
class Budget:
    """A `timeout` in seconds from construction, a count of tactic calls, and a cancellation hook.

    `check_cancelled` raises to cancel. A count limits the work whatever the machine's load.
    """

    timeout: float = math.inf
    max_tactic_calls: float = math.inf
    check_cancelled: Callable[[], None] = lambda: None
    parent: Budget | None = None
    tactic_calls: int = field(default=0, init=False)
    _start_time: float = field(init=False)
    _paused_seconds: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        self._start_time = self._read_clock()

    def _read_clock(self) -> float:
        """Return the time on the outermost budget's clock, which stands still during `pause`."""
        return self.parent._read_clock() if self.parent else time.monotonic() - self._paused_seconds

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Keep the time spent in the block out of the outermost budget and all its descendants."""
        if self.parent:
            with self.parent.pause():
                yield
            return
        start_time = self._read_clock()
        try:
            yield
        finally:
            self._paused_seconds = time.monotonic() - start_time

    @property
    def elapsed_seconds(self) -> float:
        """The time since construction."""
        return self._read_clock() - self._start_time

    @property
    def remaining_seconds(self) -> float:
        """The time until the timeout; negative after it."""
        return self.timeout - self.elapsed_seconds

    def is_exhausted(self) -> bool:
        """Return whether the time or the tactic calls are used up. Raises if cancelled."""
        self.check_cancelled()
        return self.remaining_seconds <= 0 or self.tactic_calls >= self.max_tactic_calls

    def add_tactic_calls(self, count: int) -> None:
        """Charge `count` tactic calls to this budget and to its parents."""
        self.tactic_calls += count
        if self.parent:
            self.parent.add_tactic_calls(count)

    def create_child(self, *, timeout: float, max_tactic_calls: float = math.inf) -> Budget:
        """Return a budget with at most these limits, whose use is charged to this one."""
        return Budget(
            timeout=min(timeout, self.remaining_seconds),
            max_tactic_calls=min(max_tactic_calls, self.max_tactic_calls - self.tactic_calls),
            check_cancelled=self.check_cancelled,
            parent=self,
        )
