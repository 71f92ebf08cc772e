"""Compiling one file with Coq's batch compiler."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from whytac.base import limits
from whytac.base.cancellation import CancellationCheck
from whytac.coq.process import supervision
from whytac.coq.project.installation import Installation

_ERROR = re.compile(
    r'^(?:File "(?P<file>.*)", line (?P<line>\d+), characters (?P<column>-?\d+).*:\n)?Error:',
    re.MULTILINE,
)


class CompileError(NamedTuple):
    """Coq's first error in a file. `line` counts from 1, and `column` counts bytes from 0.

    Both are 0 if the error has no position in the file.
    """

    line: int
    column: int
    message: str

    def __str__(self) -> str:
        """Return the message, after its line if it has one."""
        return f"line {self.line}: {self.message}" if self.line else self.message


def parse_compile_error(output: str, file: Path) -> CompileError:
    """Return the error at the end of the compiler's `output` for `file`."""
    *_, match = None, *_ERROR.finditer(output)
    message = (output[match.end() :] if match else output).strip()
    if match is None or match["file"] != str(file):
        return CompileError(line=0, column=0, message=message)
    return CompileError(line=int(match["line"]), column=int(match["column"]), message=message)


def compile_file(
    coq: Installation, arguments: Sequence[str], file: Path, check_cancelled: CancellationCheck
) -> CompileError | None:
    """Compile `file` into its own directory, with `arguments`. Return the error, if any."""
    timeout = ("-set", f"Default Timeout={limits.SENTENCE_TIMEOUT:.0f}")
    command = [*coq.get_command("compile"), *arguments, *timeout, "-q", "-noglob", str(file)]
    output = supervision.run_and_get_error(command, check_cancelled)
    return None if output is None else parse_compile_error(output, file)
