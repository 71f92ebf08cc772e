"""Writing to the terminal: results on standard output, and all else on standard error."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from rich.console import Console
from rich.text import Text

from whytac.base.workers import ProgressCallback

stdout_console = Console(highlight=False, markup=False, emoji=False)
_stderr_console = Console(highlight=False, markup=False, emoji=False, stderr=True, soft_wrap=True)

# Control characters would let a file's text command the terminal; surrogates cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MIN_WRAP_WIDTH = 20


def make_text(text: str, style: str = "") -> Text:
    """Return `text` in `style`, with its unprintable characters replaced."""
    # As a span, because the style of a whole `Text` would spread to what is appended to it.
    return Text.assemble((_UNPRINTABLE.sub("\ufffd", text), style))


def highlight_code(text: str, style: str = "") -> Text:
    """Return `text` with what is between backticks coloured. They stay, for plain output."""
    styled = make_text(text, style)
    styled.highlight_regex("`[^`]*`", "cyan")
    return styled


def print_stdout(text: Text | str = "", *, indent: int = 0, label: str = "") -> None:
    """Print `indent` spaces, `label` and `text`, whose wrapped lines align after the label."""
    text = make_text(text) if isinstance(text, str) else text
    margin = indent + len(label)
    width = max(stdout_console.width - margin, _MIN_WRAP_WIDTH)
    for index, line in enumerate(text.wrap(stdout_console, width)):
        line.rstrip()
        prefix = make_text(" " * indent + label, "dim") if index == 0 else Text(" " * margin)
        print_unwrapped(prefix + line if line else Text())


def print_unwrapped(text: Text) -> None:
    """Print `text` on standard output without breaking its lines, so that it can be copied."""
    stdout_console.print(text, soft_wrap=True)


def print_stderr(message: str) -> None:
    """Print `message` on standard error."""
    _stderr_console.print(make_text(message))


def write_json(value: object) -> None:
    """Write `value` to standard output as one line of JSON."""
    try:
        encoded = msgspec.json.encode(value)
    except UnicodeEncodeError:
        encoded = msgspec.json.encode(_replace_surrogates(msgspec.to_builtins(value)))
    sys.stdout.buffer.write(encoded + b"\n")


def _replace_surrogates(value: object) -> object:
    """Return `value` with U+FFFD for each byte of a file or a path that was not UTF-8."""
    match value:
        case str():
            return _SURROGATE.sub("\ufffd", value)
        case list() | tuple():
            return [_replace_surrogates(item) for item in value]
        case dict():
            return {key: _replace_surrogates(item) for key, item in value.items()}
    return value


class _StderrHandler(logging.Handler):
    """Prints log messages on standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print the message of `record`."""
        print_stderr(record.getMessage())


def log_to_stderr() -> None:
    """Print whytac's log messages of level INFO and above on standard error."""
    logger = logging.getLogger("whytac")
    logger.addHandler(_StderrHandler())
    logger.setLevel(logging.INFO)


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that draws a bar on a terminal, and elsewhere prints each phase's name."""
    if not _stderr_console.is_terminal:
        announced_phases = set()

        def announce_phase(phase: str, _completed: int, _total: int) -> None:
            """Print `phase` the first time that it is reported."""
            if phase not in announced_phases:
                announced_phases.add(phase)
                print_stderr(f"{phase}...")

        yield announce_phase
        return
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    bar = progress.Progress(
        *columns, console=_stderr_console, transient=True, redirect_stdout=False
    )
    task = bar.add_task("")

    def update_bar(phase: str, completed: int, total: int) -> None:
        """Show `completed` of `total` for `phase`, and hide the bar at its end."""
        if completed == 0:
            bar.reset(task)
        bar.update(task, description=phase, completed=completed, total=total)
        (bar.start if completed < total else bar.stop)()

    try:
        yield update_bar
    finally:
        bar.stop()
