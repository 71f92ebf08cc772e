"""The detached, low-priority process that records and indexes installed libraries."""

import fcntl
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from whytac.base.files import get_cache_directory
from whytac.base.workers import Workers
from whytac.context.libraries.package import CACHE_KIND, LibraryStatus, Manifest, Package
from whytac.coq.project.installation import find_installation
from whytac.coq.project.layout import Binding
from whytac.coq.recording.batch import Recording, find_sources, record_sources

_PROGRAM = f"from {__name__} import run_job; run_job()"
_NICENESS = 19
# The job exits if recording one file and indexing take longer, in seconds.
_FILE_TIMEOUT = 1800
# A package is indexed again once it has this multiple of the indexed steps, so that the total time
# of indexing is linear.
_REINDEX_FACTOR = 1.3
_logger = logging.getLogger(__name__)


def get_lock_path() -> Path:
    """Return the file that a running job holds an exclusive `flock` on. It has the job's PID."""
    return get_cache_directory(CACHE_KIND) / "lock"


def start_job(libraries: Mapping[Package, Sequence[str]]) -> bool:
    """Start recording the `libraries` of each package in order; return False if a job is active."""
    with get_lock_path().open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        arguments = (
            argument
            for package, names in libraries.items()
            for argument in (str(package.directory), " ".join(names))
        )
        # The job inherits the lock, and so holds it until it exits, however that happens.
        with get_lock_path().with_name("log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        lock.truncate(0)
        lock.write(f"{process.pid}\n")
    os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
    # Without this, a finished job would remain a zombie for as long as an editor is open.
    threading.Thread(target=process.wait, daemon=True).start()
    return True


def run_job() -> None:
    """Record what `start_job` passed in `sys.argv`. Each Coq's watchdog ends it with the job."""
    for directory, names in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        _record_package(Package(Path(directory)), names.split())
    # The process ID may be reused, so it must not outlast the job.
    get_lock_path().write_text("")


def _record_package(package: Package, libraries: Sequence[str]) -> None:
    """Record the pending ones of `libraries`, and add them to the index of `package`."""
    manifest = package.load_manifest()
    manifest.statuses = {
        library: status
        for library, status in manifest.statuses.items()
        if status.stamp == package.compute_stamp(library)
    }
    pending = package.list_pending(manifest, libraries)
    indexed = [library for library, status in manifest.statuses.items() if status.is_indexed]
    recordings = {library: _record_library(package, library) for library in indexed}
    indexed_step_count = _count_steps(recordings)
    for library in pending:
        signal.alarm(_FILE_TIMEOUT)
        status = LibraryStatus(stamp=package.compute_stamp(library))
        status = manifest.statuses.setdefault(library, status)
        status.attempt_count += 1
        package.save_manifest(manifest)
        recordings[library] = _record_library(package, library)
        status.attempt_count = 0
        step_count = _count_steps(recordings)
        if library == pending[-1] or step_count > indexed_step_count * _REINDEX_FACTOR:
            _update_index(package, manifest, recordings)
            indexed_step_count = step_count
        package.save_manifest(manifest)


def _count_steps(recordings: Mapping[str, Recording]) -> int:
    """Return the total step count of `recordings`."""
    return sum(recording.summary.steps for recording in recordings.values())


def _record_library(package: Package, library: str) -> Recording:
    """Return the recording of `library`, which runs Coq only if it is not cached."""
    coq, directory, path = find_installation(), package.directory, package.get_source_path(library)
    # Only a package under Coq's own directory is recognized without a binding.
    binding = Binding(flag="-R", directory=directory, name=directory.name)
    bindings = [] if directory.is_relative_to(coq.where) else [binding]
    (source,) = find_sources([path], coq, bindings)
    display_path = path.relative_to(directory.parent).as_posix()
    recording = record_sources([source._replace(display_path=display_path)], Workers(jobs=1))
    for failure in recording.summary.failed:
        _logger.warning("%s: %s", failure.file, failure.reason)
    return recording


def _update_index(
    package: Package, manifest: Manifest, recordings: Mapping[str, Recording]
) -> None:
    """Index `recordings`, which are by library, and make `manifest` refer to the result."""
    if _count_steps(recordings):
        manifest.index_key = package.save_index(list(recordings.values()))
    for library in recordings:
        manifest.statuses[library].is_indexed = True
