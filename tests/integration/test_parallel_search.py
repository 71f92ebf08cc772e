"""`prove` with worker processes."""

import os
import subprocess
import uuid

import psutil
from helpers import WHYTAC, find_toplevel_pids, is_compilable, wait_until, write_files

import whytac
from whytac.proving import hole_solver

SOURCE = """Lemma both (P Q : Prop) : P -> Q -> P /\\ Q.
Proof. intros. split. - admit. - admit. Admitted.
Definition flag : bool. Admitted.
Lemma last : forall n, n + 0 = n. Admitted.
"""


def list_worker_processes(parent_pid):
    return [
        process
        for process in psutil.process_iter(["ppid", "cmdline"])
        if process.info["ppid"] == parent_pid and "run_worker" in str(process.info["cmdline"])
    ]


def test_proofs_of_a_worker_are_verified_explained_and_written(tmp_path, monkeypatch):
    # The search of the main process finds nothing, so every proof is the worker's.
    monkeypatch.setattr(hole_solver, "find_script", lambda *_arguments, **_options: None)
    path = write_files(tmp_path, {"Parallel.v": SOURCE})
    with whytac.Session(path) as session:
        results = session.prove(jobs=2, timeout=300, write=True, explain=True)
        assert not list_worker_processes(os.getpid())
    assert [result.status for result in results] == ["proved", "proved", "skipped", "proved"]
    assert results[0].steps
    assert path.read_text().count("Qed.") == 2 and is_compilable(path)


def test_no_worker_outlives_a_killed_main_process(tmp_path):
    name = f"Hard{uuid.uuid4().hex}"
    source = """Lemma easy : True. Admitted.
    Lemma hard : forall m n, m * m = 2 * n * n -> n = 0. Admitted."""
    path = write_files(tmp_path, {f"{name}.v": source})
    with subprocess.Popen([*WHYTAC, "prove", path, "--jobs", "2", "--timeout", "300"]) as process:
        try:
            (worker,) = wait_until(lambda: list_worker_processes(process.pid))
            wait_until(lambda: {c.pid for c in worker.children()} & {*find_toplevel_pids(name)})
        finally:
            process.kill()
    wait_until(lambda: not find_toplevel_pids(name))
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
