"""Running a program in a temporary directory, so that it never outlives this process."""

import os
import select
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from whytac.base.cancellation import POLL_INTERVAL, CancellationCheck, never_cancel
from whytac.base.files import wrap_os_errors

# Its input closes when this process ends, even by `kill -9`. A looping Coq would not notice that.
_WATCHDOG_SCRIPT = 'read -r _; kill -s KILL -- "-$1"; rm -rf -- "$2"'
# Coq handles SIGALRM only inside a `timeout`; anywhere else the signal must not kill it.
_IGNORE_ALARM_SCRIPT = 'trap "" ALRM; exec "$@"'
# By default Coq page-faults through a minor heap of 256 MB, which is much of a short run's time.
_MEMORY_SETTINGS = {
    "OCAMLRUNPARAM": "s=4M,o=200,i=4M,a=2",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
_READ_BYTES = 1 << 16


class SupervisedProcess:
    """Runs `command` in a temporary directory, which receives the caches of `lia` and the like.

    `input` and `output` are its pipes; `output` includes standard error.
    """

    def __init__(self, command: Sequence[str]) -> None:
        directory = tempfile.mkdtemp(prefix="whytac-")
        with wrap_os_errors(Path(command[0]), "run"):
            self.process = subprocess.Popen(
                ["/bin/sh", "-c", _IGNORE_ALARM_SCRIPT, "whytac", *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=directory,
                env=_MEMORY_SETTINGS | dict(os.environ) | {"TMPDIR": directory},
                bufsize=0,
                start_new_session=True,
            )
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG_SCRIPT, "whytac", str(self.process.pid), directory],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def close(self) -> int:
        """Kill the program, delete its directory, and return its exit status."""
        if self._watchdog.returncode is None:
            self._watchdog.communicate()
        self.input.close()
        self.output.close()
        return self.process.wait()


def run_and_get_error(
    command: Sequence[str], check_cancelled: CancellationCheck = never_cancel
) -> str | None:
    """Run `command` to completion. Return its output if it fails, and None if it succeeds."""
    program, output = SupervisedProcess(command), bytearray()
    try:
        while True:
            check_cancelled()
            if select.select([program.output], [], [], POLL_INTERVAL)[0]:
                if not (chunk := program.output.read(_READ_BYTES)):
                    break
                output += chunk
        status = program.process.wait()
    finally:
        program.close()
    if status == 0:
        return None
    return output.decode(errors="replace").strip() or f"the exit status was {status}"
