"""Learning from an installed library in the background."""

import fcntl
import os
import signal
import subprocess

import pytest
from helpers import find_toplevel_pids, wait_until, write_files

import whytac
from whytac.context.libraries import recording_job
from whytac.context.libraries.package import Package
from whytac.coq.project import installation
from whytac.coq.project.layout import Binding

LIBRARY = """
    Inductive good : nat -> Prop := zero : good 0 | next n : good n -> good (S n).
    Ltac climb := repeat apply next; exact zero.
    Lemma good_two : good 2. Proof. climb. Qed.
    Lemma good_three : good 3. Proof. climb. Qed.
"""
CLIENT = "From Ladder Require Import Rungs.\nLemma good_four : good 4.\nProof.\nAdmitted.\n"


def is_job_finished():
    """Return whether no process holds the recording job's lock."""
    with recording_job.get_lock_path().open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def install_library(package, source):
    """Write and compile `source` as the library `Rungs` of `package`."""
    path = write_files(package.directory, {"Rungs.v": source})
    compiler = installation.find_installation().get_command("compile")
    subprocess.run([*compiler, "-Q", package.directory, "Ladder", path], check=True)


def list_precedent_files(session):
    """Return the files of the precedents of `climb` at the first hole of `session`."""
    suggestions = session.suggest(top=10, check=False)[0].suggestions
    return {p.file for s in suggestions if s.tactic == "climb" for p in s.precedents}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Install the package `Ladder` in a temporary load path, and enable library precedents."""
    monkeypatch.setenv("COQPATH", str(tmp_path / "installed"))
    monkeypatch.delenv("WHYTAC_NO_LIBRARY_PRECEDENTS")
    package = Package(tmp_path / "installed" / "Ladder")
    install_library(package, LIBRARY)
    installation.list_installed_libraries.cache_clear()
    yield package
    installation.list_installed_libraries.cache_clear()
    wait_until(is_job_finished)


@pytest.fixture
def session(tmp_path, package):
    """Return a session on a file that requires `package`."""
    with whytac.Session(write_files(tmp_path, {"user/Client.v": CLIENT})) as session:
        yield session


def test_later_requests_use_what_the_job_recorded(session, tmp_path):
    assert list_precedent_files(session) == set()
    wait_until(is_job_finished)
    assert list_precedent_files(session) == {"Ladder/Rungs.v"}

    job_pid = recording_job.get_lock_path().read_text()
    with whytac.Session(session.file) as later_session:
        assert list_precedent_files(later_session) == {"Ladder/Rungs.v"}
    assert recording_job.get_lock_path().read_text() == job_pid

    # A file with the library's own name must not see its later proofs.
    source = LIBRARY.replace("Proof. climb. Qed.", "Proof. Admitted.")
    bindings = [Binding(flag="-Q", directory=tmp_path / "checkout", name="Ladder")]
    with whytac.Session(write_files(tmp_path, {"checkout/Rungs.v": source}), None, bindings) as own:
        assert list_precedent_files(own) == set()


def test_no_job_starts_if_disabled_or_locked(session, package, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("WHYTAC_NO_LIBRARY_PRECEDENTS", "1")
        session.suggest(check=False)
    with recording_job.get_lock_path().open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        session.suggest(check=False)
    assert is_job_finished() and package.load_manifest().statuses == {}
    session.suggest(check=False)
    wait_until(is_job_finished)
    assert package.load_manifest().statuses["Ladder.Rungs"].is_indexed


def test_killed_job_leaves_no_coq_and_is_resumed(package):
    install_library(package, LIBRARY + "Fail Timeout 1 Check ltac:(do 2000000000 idtac).")
    assert recording_job.start_job({package: ["Ladder.Rungs"]})
    job_pid = int(recording_job.get_lock_path().read_text())
    assert os.getpriority(os.PRIO_PROCESS, job_pid) == 19
    wait_until(lambda: find_toplevel_pids("Ladder.Rungs"))
    os.kill(job_pid, signal.SIGKILL)
    wait_until(lambda: is_job_finished() and not find_toplevel_pids("Ladder.Rungs"))
    assert package.list_pending(package.load_manifest(), ["Ladder.Rungs"]) == ["Ladder.Rungs"]

    assert recording_job.start_job({package: ["Ladder.Rungs"]})
    wait_until(is_job_finished)
    manifest = package.load_manifest()
    assert len(package.load_index(manifest.index_key).locations.proofs) == 2

    install_library(package, LIBRARY + "Lemma good_one : good 1. Proof. climb. Qed.")
    assert package.list_pending(manifest, ["Ladder.Rungs", "Ladder.Absent"]) == ["Ladder.Rungs"]
