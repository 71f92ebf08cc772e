"""Searching one hole in several processes, each with its own Coq and search variant.

A worker sends requests, and the main process answers them between its own tactic calls. So every
solution is verified by the main process, as one of its own would be.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, NamedTuple

from whytac.base.cancellation import POLL_INTERVAL, CancellationCheck, CancelledError
from whytac.base.errors import WhytacError
from whytac.context.file_context import FileContext, ProofContext
from whytac.context.locations import ProofLocation
from whytac.context.models import find_model
from whytac.coq.open_file import OpenFile
from whytac.coq.project.layout import Binding
from whytac.coq.protocol import UnreadableStateError
from whytac.coq.syntax.sentences import Sentence
from whytac.corpus.environment import StateId, StateUnavailableError
from whytac.proving.assumptions import list_admitted_names
from whytac.proving.hole_solver import HoleSolution, HoleSolver
from whytac.ranking.compiled_model import open_model
from whytac.tactics.lexer import get_token_texts

# The only message that is not the reply to a request: the current task is over.
_STOP = "stop"
_WORKER_PROGRAM = f"from {__name__} import run_worker; run_worker({{}})"


type _Connection = Connection[Any, Any]


class FileConfig(NamedTuple):
    """What a worker needs to open the file at `path`, whose text is `source`."""

    path: Path
    source: str
    bindings: Sequence[Binding]
    model: Path | None


class _Task(NamedTuple):
    """One hole. `history` has the sentences that bring Coq to its `location`."""

    file: FileConfig
    history: list[Sentence]
    location: ProofLocation
    sentences: Sequence[Sentence]
    only_first: bool
    excluded_names: set[str]
    timeout: float
    # The other keyword arguments of `HoleSolver`.
    options: dict[str, Any]
    variant: int


class _WorkerSolvedError(Exception):
    """Ends the search of the main process, because a worker's `solution` was accepted."""

    def __init__(self, solution: HoleSolution) -> None:
        self.solution = solution


class SearchWorkers:
    """`count` worker processes for `file`. Each exits when this process does."""

    def __init__(self, file: FileConfig, count: int) -> None:
        self.file = file
        self.connections: list[_Connection] = []
        self._processes: list[subprocess.Popen[bytes]] = []
        for _ in range(count):
            connection, worker_connection = Pipe()
            with worker_connection:
                descriptor = worker_connection.fileno()
                # In a session of its own, so that Ctrl-C reaches only the main process.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _WORKER_PROGRAM.format(descriptor)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[descriptor],
                    start_new_session=True,
                )
            self.connections.append(connection)
            self._processes.append(process)

    def create_solver(self, context: ProofContext, timeout: float, **options: Any) -> HoleSolver:
        """Return a solver that races against these workers, if any; see `HoleSolver`."""
        if not self.connections:
            return HoleSolver(context, timeout, **options)
        return _ParallelSolver(self, context, timeout, **options)

    def close(self) -> None:
        """Kill the workers."""
        for process in self._processes:
            process.kill()
            process.communicate()
        for connection in self.connections:
            connection.close()


class _ParallelSolver(HoleSolver):
    """A `HoleSolver` that races against `workers`. The first accepted solution wins."""

    def __init__(
        self,
        workers: SearchWorkers,
        context: ProofContext,
        timeout: float,
        *,
        check_cancelled: CancellationCheck,
        **options: Any,
    ) -> None:
        self._workers, self._check_cancelled, self._options = workers, check_cancelled, options
        self._serve_requests: Callable[[float], None] = lambda _timeout: None
        super().__init__(
            context, timeout, check_cancelled=lambda: self._serve_requests(0.0), **options
        )

    def solve_hole(
        self,
        location: ProofLocation,
        sentences: Sequence[Sentence],
        only_first: bool = False,
        *,
        accept: Callable[[HoleSolution], bool] = lambda _solution: True,
        is_excluded: Callable[[str], bool] = lambda _name: False,
        inspect_goal: Callable[[StateId, int], None] = lambda _state, _goal_index: None,
    ) -> HoleSolution | None:
        """Return the first accepted solution from any process, or None; see `HoleSolver`."""
        document, budget = self._environment.document, self._budgets[0]
        task = _Task(
            file=self._workers.file,
            history=[checkpoint.sentence for checkpoint in document.history[1:]],
            location=location,
            sentences=sentences,
            only_first=only_first,
            excluded_names=set(filter(is_excluded, list_admitted_names(document))),
            timeout=0.0,
            options=self._options,
            variant=0,
        )
        # A request from a worker that is not `active` is about an earlier task.
        pending, active = list(self._workers.connections), list[_Connection]()

        def handle_request(connection: _Connection) -> None:
            """Read one request from `connection`, and answer it."""
            match connection.recv():
                case ("start",):
                    variant = self._workers.connections.index(connection) + 1
                    active.append(connection)
                    connection.send(
                        task._replace(timeout=budget.remaining_seconds, variant=variant)
                    )
                case ("inspect", state, goal_index) if connection in active:
                    inspect_goal(state, goal_index)
                    connection.send(None)
                case ("accept", solution) if connection in active:
                    is_accepted = accept(solution)
                    names = get_token_texts("\n".join(solution.lines))
                    with suppress(EOFError, ConnectionError):
                        connection.send((is_accepted, set(filter(is_excluded, names))))
                        if is_accepted and solution.is_complete:
                            # The same solution, with its steps explained.
                            solution = connection.recv()[1] or solution
                    if is_accepted and solution.is_complete:
                        raise _WorkerSolvedError(solution)
                case ("finish", _) if connection in active:
                    pending.remove(connection)

        def serve_requests(timeout: float) -> None:
            """Answer the requests that arrive within `timeout` seconds."""
            self._check_cancelled()
            readable = wait(pending, timeout)
            for connection in [c for c in pending if c in readable]:
                try:
                    with budget.pause():
                        handle_request(connection)
                except EOFError, ConnectionError:
                    pending.remove(connection)

        self._serve_requests = serve_requests
        try:
            solution = super().solve_hole(
                location,
                sentences,
                only_first,
                accept=accept,
                is_excluded=is_excluded,
                inspect_goal=inspect_goal,
            )
            while solution is None and pending and budget.remaining_seconds > 0:
                serve_requests(POLL_INTERVAL)
        except _WorkerSolvedError as result:
            return result.solution
        finally:
            for connection in active:
                with suppress(ConnectionError):
                    connection.send(_STOP)
        return solution


class _Worker:
    """The loop of a worker process, whose `connection` leads to the main process."""

    def __init__(self, connection: _Connection) -> None:
        self._connection = connection
        self._context: FileContext | None = None

    def run_tasks(self) -> None:
        """Request and run tasks until the process is killed."""
        while True:
            self._connection.send(("start",))
            while (task := self._connection.recv()) == _STOP:
                pass
            solution = None
            with suppress(CancelledError, WhytacError, UnreadableStateError, StateUnavailableError):
                solution = self._run_task(task)
            self._connection.send(("finish", solution))

    def _check_cancelled(self) -> None:
        """Raise if the main process has ended the task."""
        if self._connection.poll():
            raise CancelledError

    def _send_request(self, *request: object) -> Any:
        """Return the main process's reply to `request`. Raise if it has ended the task."""
        self._connection.send(request)
        if (reply := self._connection.recv()) == _STOP:
            raise CancelledError
        return reply

    def _run_task(self, task: _Task) -> HoleSolution | None:
        """Move Coq to the hole of `task`, and return its accepted solution or None."""
        if self._context is None:
            file = OpenFile(task.file.path, task.file.bindings)
            models = open_model(task.file.model or find_model(file.path.parent))
            file.load(task.file.source)
            file.check_cancelled = self._check_cancelled
            self._context = FileContext(file, lambda: models, uses_installed_libraries=True)
        self._context.document.advance_to(task.history)

        def accept(solution: HoleSolution) -> bool:
            """Return whether the main process accepts `solution`, and exclude what it rules out."""
            is_accepted, excluded_names = self._send_request("accept", solution)
            task.excluded_names.update(excluded_names)
            return bool(is_accepted)

        with self._context.open_proof_context() as context:
            solver = HoleSolver(
                context,
                task.timeout,
                check_cancelled=self._check_cancelled,
                variant=task.variant,
                **task.options,
            )
            return solver.solve_hole(
                task.location,
                task.sentences,
                task.only_first,
                accept=accept,
                is_excluded=task.excluded_names.__contains__,
                inspect_goal=lambda state, index: self._send_request("inspect", state, index),
            )


def _exit_with_parent() -> None:
    """End this process when its standard input closes, as it does even if the parent is killed."""
    sys.stdin.buffer.read()
    os._exit(0)


def run_worker(descriptor: int) -> None:
    """Serve the main process at the other end of the socket `descriptor`."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        _Worker(Connection(descriptor)).run_tasks()
    os._exit(0)
