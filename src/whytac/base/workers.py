"""Parallel execution of independent tasks, locally or on a Dask cluster, with progress reports."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from whytac.base.errors import WhytacError

# Receives a description of the work, the count of completed tasks, and the total count.
ProgressCallback = Callable[[str, int, int], None]

_PARENT_POLL_SECONDS = 0.2
_SCHEDULER_TIMEOUT = 10


def ignore_progress(_description: str, _completed_count: int, _total_count: int) -> None:
    """Do nothing: the default `ProgressCallback`."""


def _start_parent_watchdog(parent_pid: int) -> None:
    """Start a thread that exits this worker process when the process `parent_pid` has ended.

    Otherwise a worker whose parent was killed would keep running, with its Coq process.
    """

    def exit_when_orphaned() -> None:
        """Block until the parent process changes, then exit this process."""
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=exit_when_orphaned, daemon=True).start()


@dataclass(frozen=True)
class Workers:
    """Runs tasks on `jobs` local cores (None for all), or on the Dask `scheduler` address.

    Results do not depend on either setting.
    """

    jobs: int | None = None
    scheduler: str | None = None
    progress: ProgressCallback = ignore_progress

    def map[Task, Result](
        self,
        description: str,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        *,
        processes: bool = False,
        local: bool = False,
    ) -> list[Result]:
        """Return `function(task)` for all `tasks` in order, reporting progress as `description`.

        Threads, the default, suit kernels, which release the GIL, and waiting for a subprocess.
        Set `processes` for CPU-bound Python code, and `local` to bypass the cluster.
        """
        results: list[Result] = []
        if not tasks:
            return results
        self.progress(description, 0, len(tasks))
        with self._open_pool(len(tasks), processes=processes, local=local) as parallel_map:
            for result in parallel_map(function, tasks):
                results.append(result)
                self.progress(description, len(results), len(tasks))
        return results

    def map_threads[Task, Result](
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        """Return `function(task)` for all `tasks` in order, using local threads and no progress."""
        return list(self.imap_threads(function, tasks))

    def imap_threads[Task, Result](
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[Result]:
        """Yield the results of `map_threads(function, tasks)` in order, as they become ready."""
        with ThreadPoolExecutor(self.jobs or os.process_cpu_count()) as executor:
            yield from executor.map(function, tasks)

    @contextmanager
    def _open_pool(
        self, task_count: int, *, processes: bool, local: bool
    ) -> Iterator[Callable[[Any, Any], Iterable[Any]]]:
        """Yield an order-preserving `map` for `task_count` tasks. The flags are those of `map`."""
        use_cluster = self.scheduler is not None and not local
        if not use_cluster and 1 in (task_count, self.jobs):
            yield map
            return
        import joblib

        with ExitStack() as stack:
            if use_cluster:
                stack.enter_context(self._connect_to_scheduler())
                options: dict[str, Any] = {"backend": "dask", "n_jobs": -1}
            else:
                options = {"backend": "threading", "n_jobs": self.jobs or -1}
                if processes:
                    options |= {"backend": "loky", "initializer": _start_parent_watchdog}
                    options |= {"initargs": (os.getpid(),)}
            stack.enter_context(joblib.parallel_config(**options))
            parallel = joblib.Parallel(return_as="generator", batch_size=1)
            yield lambda function, tasks: parallel(map(joblib.delayed(function), tasks))

    def _connect_to_scheduler(self) -> Any:
        """Return a Dask client connected to `scheduler`, or raise WhytacError."""
        try:
            from distributed import Client
        except ImportError as error:
            raise WhytacError("--scheduler needs Dask: install whytac's `cluster` extra") from error
        try:
            return Client(self.scheduler, timeout=_SCHEDULER_TIMEOUT)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise WhytacError(f"no Dask scheduler at {self.scheduler}: {error}") from error


def split_range(count: int, chunk_size: int) -> list[range]:
    """Return `range(count)` as consecutive ranges of at most `chunk_size` elements."""
    return [range(start, min(start + chunk_size, count)) for start in range(0, count, chunk_size)]
