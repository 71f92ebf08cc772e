"""The sessions of the files that a server has open, each with a thread of its own."""

import asyncio
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whytac.base.cancellation import CancelledError

if TYPE_CHECKING:
    from whytac.service.editor import EditorSession

# Each session has a Coq process. The least recently used one is closed first.
MAX_SESSIONS = 4
# How long `close_all` waits for sessions to save their caches, in seconds.
_CLOSE_TIMEOUT = 0.4


@dataclass(kw_only=True)
class _Job[T]:
    """A call of `function` on the session of a file whose content is `text`."""

    text: str
    function: Callable[[EditorSession], T]
    future: Future[T] = field(default_factory=Future)
    is_cancelled: bool = False


class _SessionThread(threading.Thread):
    """Runs the jobs of the file at `path` in order. `text` is the file's current content.

    It is a daemon, because compiling a kernel cannot be cancelled and must not delay an exit.
    """

    def __init__(self, path: Path, model: Path | None, text: str) -> None:
        super().__init__(daemon=True)
        self.text, self._path, self._model = text, path, model
        self.jobs = queue.Queue[_Job[Any]]()
        self._session: EditorSession | None = None
        self._is_closed = False
        self.start()

    def run(self) -> None:
        """Run jobs until `close` is called, and then close the session."""
        try:
            while True:
                job = self.jobs.get()
                if job.future.set_running_or_notify_cancel():
                    try:
                        job.future.set_result(self._run_job(job))
                    except Exception as error:
                        job.future.set_exception(error)
        except queue.ShutDown:
            if self._session:
                self._session.close()

    def _run_job[T](self, job: _Job[T]) -> T:
        """Return the result of `job`. Raise `CancelledError` as soon as it is not needed."""

        def check_cancelled() -> None:
            """Raise if `job` was cancelled, its text is stale, or the file was closed."""
            if job.is_cancelled or self._is_closed or job.text != self.text:
                raise CancelledError

        check_cancelled()
        if self._session is None:
            # Imported here, so that a server answers its first message without waiting for them.
            from whytac.service.startup import start_session

            session = start_session(self._path, model=self._model, text=job.text)
            from whytac.service.editor import EditorSession

            self._session = EditorSession(session)
        with self._session.cancellable(check_cancelled):
            return job.function(self._session)

    def close(self) -> None:
        """Cancel all jobs, and let the thread end. This does not wait."""
        self._is_closed = True
        self.jobs.shutdown()


class SessionPool:
    """At most `MAX_SESSIONS` sessions, by path. `model` overrides each project's own."""

    def __init__(self, model: Path | None = None) -> None:
        self._model = model
        self._threads: dict[Path, _SessionThread] = {}

    async def run_job[T](self, path: Path, text: str, function: Callable[[EditorSession], T]) -> T:
        """Call `function` in the thread of `path`, whose content is now `text`; return its result.

        Cancelling the awaiting task stops the job. If the text changes or the file is closed
        first, this raises `CancelledError`.
        """
        thread = self._threads.pop(path, None) or _SessionThread(path, self._model, text)
        self._threads[path], thread.text = thread, text
        for evicted_path in list(self._threads)[:-MAX_SESSIONS]:
            self.close(evicted_path)
        job = _Job(text=text, function=function)
        thread.jobs.put(job)
        try:
            return await asyncio.wrap_future(job.future)
        finally:
            job.is_cancelled = True

    def update_text(self, path: Path, text: str) -> None:
        """Cancel the jobs of `path` that are about another content than `text`."""
        if thread := self._threads.get(path):
            thread.text = text

    def close(self, path: Path) -> None:
        """Cancel the jobs of `path`, and close its session in the background."""
        if thread := self._threads.pop(path, None):
            thread.close()

    def close_all(self) -> None:
        """Close every session, and wait briefly for them to end."""
        threads, deadline = list(self._threads.values()), time.monotonic() + _CLOSE_TIMEOUT
        for path in list(self._threads):
            self.close(path)
        for thread in threads:
            thread.join(deadline - time.monotonic())
