"""Exit statuses, and the reporting of a failure as a message or as one JSON value."""

import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum

from typer import TyperException

from whytac.base.errors import SourceError, WhytacError


class ExitStatus(IntEnum):
    """The exit statuses of the `whytac` command."""

    SUCCESS = 0
    # The job ran, but a file failed or a hole is left.
    INCOMPLETE = 1
    # The input or the installation cannot be used.
    ERROR = 2
    INTERRUPTED = 130


def describe_error(error: BaseException) -> dict[str, object]:
    """Return the JSON object of `error`. `file` and `line` are null unless it has a location."""
    match error:
        case SourceError():
            return {"message": error.cause, "file": error.file, "line": error.line}
        case WhytacError():
            message = str(error)
        case TyperException():
            message = error.format_message()
        case KeyboardInterrupt():
            message = "interrupted"
        case _:
            message = f"internal error: {error!r}"
    return {"message": message, "file": None, "line": None}


@contextmanager
def report_failure(
    as_json: bool, partial_output: Mapping[str, object] | None = None
) -> Iterator[None]:
    """Report an exception from the block, and exit with its status.

    With `as_json`, standard output gets the error and the fields of `partial_output`, which the
    block fills with its results as it goes.
    """
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        from whytac.rendering.terminal import print_stderr, write_json

        is_interrupt = isinstance(error, KeyboardInterrupt)
        details = describe_error(error)
        if isinstance(error, WhytacError):
            print_stderr(f"whytac: {error}")
        elif is_interrupt or isinstance(error, TyperException):
            print_stderr(f"whytac: {details['message']}")
        elif isinstance(error, BrokenPipeError):
            # Typer ends the program quietly.
            raise
        else:
            traceback.print_exc()
        if as_json:
            write_json({"error": details, **(partial_output or {})})
        sys.exit(ExitStatus.INTERRUPTED if is_interrupt else ExitStatus.ERROR)
