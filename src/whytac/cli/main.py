"""The `whytac` command."""

import gc
import itertools
import os
import signal
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import Annotated

import typer

from whytac.cli import assist, data, options, research
from whytac.cli.failures import ExitStatus, describe_error, report_failure

_GC_THRESHOLD = 100_000

app = typer.Typer(
    help="Tactic suggestions for Coq and Rocq, each explained by a learned rule.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_requested: bool) -> None:
    """Print the version and exit, if `--version` was passed."""
    if is_requested:
        print(f"whytac {metadata.version('whytac')}")
        raise typer.Exit


@app.callback()
def _configure_logging(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Send whytac's log to standard error. Typer calls this before each command."""
    from whytac.rendering.terminal import log_to_stderr

    log_to_stderr()


def run_language_server(
    model: options.ModelPath = None,
    _stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = False,
) -> None:
    """Serve an editor over standard input and output."""
    from whytac.lsp.handlers import run_server

    run_server(model)


def run_doctor(load_path: options.LoadPath = None, as_json: options.Json = False) -> None:
    """Check the installation, and say how to fix what is missing."""
    from whytac.base.errors import WhytacError
    from whytac.rendering import tables, terminal
    from whytac.service.doctor import doctor

    checks = doctor(options.parse_bindings(load_path))
    fatal = next((check for check in checks if check.needed and not check.ok), None)
    if not as_json:
        tables.print_diagnostic_checks(checks)
    elif fatal:
        error = describe_error(WhytacError(fatal.detail))
        terminal.write_json({"error": error, "findings": checks})
    else:
        terminal.write_json({"findings": checks})
    if not all(check.ok for check in checks):
        raise typer.Exit(ExitStatus.ERROR if fatal else ExitStatus.INCOMPLETE)


app.command("suggest")(assist.run_suggest)
app.command("why")(assist.run_why)
app.command("prove")(assist.run_prove)
app.command("refute")(assist.run_refute)
app.command("learn")(data.run_learn)
app.command("rules")(data.run_rules)
app.command("extract")(data.run_extract)
app.command("export")(data.run_export)
app.command("evaluate")(research.run_evaluate)
app.command("reproduce")(research.run_reproduce)
app.command("lsp")(run_language_server)
app.command("doctor")(run_doctor)


def is_json_requested(arguments: Sequence[str]) -> bool:
    """Return whether `arguments` select JSON output. They need not be otherwise valid."""
    flags = list(itertools.takewhile(lambda argument: argument != "--", arguments))
    return (
        "--json" in flags
        or "--format=json" in flags
        or ("--format", "json") in itertools.pairwise(flags)
    )


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    # Imports make many objects and no garbage; and BLAS threads would only compete with ours.
    gc.set_threshold(_GC_THRESHOLD)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments = options.join_load_path_arguments(sys.argv[1:])
    as_json = is_json_requested(arguments)
    try:
        with report_failure(as_json):
            # Outside standalone mode, Typer raises usage errors instead of printing them, and
            # returns the exit status. It turns KeyboardInterrupt into a status too.
            status = app(arguments, prog_name="whytac", standalone_mode=not as_json)
            if status == ExitStatus.INTERRUPTED:
                raise KeyboardInterrupt
            sys.exit(status)
    finally:
        # Nothing is left that needs collecting, and that would take a tenth of a second.
        gc.freeze()
