"""Helpers that create input files and run whytac, Coq and Prolog."""

import functools
import json
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from unittest import mock

from whytac.base.workers import Workers
from whytac.coq.project import installation
from whytac.coq.recording import batch
from whytac.proving import hole_solver
from whytac.search.budget import Budget
from whytac.service.export import export_steps

WHYTAC = [sys.executable, "-m", "whytac"]


def write_files(directory, contents_by_name):
    """Write the files under `directory`, dedenting `str` contents, and return the first path."""
    for name, content in contents_by_name.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
    return Path(directory, next(iter(contents_by_name)))


def record_path(path, bindings=(), timeout=60):
    """Record the Coq file or directory `path` with one worker, and return the recording."""
    sources = batch.find_sources([path], installation.find_installation(), bindings)
    return batch.record_sources(sources, Workers(jobs=1), timeout)


def list_steps(recording):
    """Return the steps of `recording` as `whytac export` represents them."""
    return list(export_steps(recording.load_corpus(), None))


def run_whytac(*arguments, **subprocess_options):
    """Run `whytac` with `arguments`, and return the completed process with its output as text."""
    command = [*WHYTAC, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **subprocess_options)


def run_whytac_json(*arguments, status=0, **subprocess_options):
    """Run `whytac` with `--json`, assert that it exits with `status`, and parse its output."""
    process = run_whytac(*arguments, "--json", **subprocess_options)
    assert process.returncode == status, process.stderr
    return json.loads(process.stdout)


def limit_tactic_calls(count):
    """Return a context manager in which the search of each hole ends after `count` tactic calls.

    Unlike a short timeout, this limit does not depend on the machine's load.
    """
    create_budget = functools.partial(Budget, max_tactic_calls=count)
    return mock.patch.object(hole_solver, "Budget", create_budget)


def is_compilable(path):
    """Compile the Coq file `path` in its directory, and return whether that succeeded."""
    command = [*installation.find_installation().get_command("compile"), path.name]
    return subprocess.run(command, cwd=path.parent, capture_output=True).returncode == 0


def run_prolog(directory, program, goal):
    """Return what `goal` prints. Assert that `program` loads in SWI-Prolog with no warning."""
    path = write_files(directory, {"program.pl": program.encode()})
    process = subprocess.run(
        ["swipl", "-q", "-g", goal, "-t", "halt", path], capture_output=True, text=True
    )
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


def find_toplevel_pids(substring):
    """Return the IDs of the Coq toplevel processes whose command line contains `substring`."""
    pids = []
    for cmdline_path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            arguments = cmdline_path.read_bytes()
        except OSError:
            continue
        if substring.encode() in arguments and b"-emacs" in arguments:
            pids.append(int(cmdline_path.parent.name))
    return pids


def wait_until(predicate, timeout=120):
    """Poll `predicate` for at most `timeout` seconds, and return its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"the predicate is still false after {timeout} s"
        time.sleep(0.05)
    return result
