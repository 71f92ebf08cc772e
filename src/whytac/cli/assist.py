"""The commands about one file: suggest, why, prove and refute."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, BadParameter, Exit, Option

from whytac.cli import options
from whytac.cli.failures import ExitStatus, report_failure
from whytac.cli.options import Json, LoadPath, ModelPath, Prolog

if TYPE_CHECKING:
    from whytac.service.records import GoalSuggestions, ProofResult, RefutationResult, SkippedItem
    from whytac.service.session import Session

_LOCATION = re.compile(r"(.*?)(?::(\d{1,9}))?(?::(\d{1,9}))?", re.DOTALL)
_LOCATION_HELP = "A line without a column means its end."


class _Location(NamedTuple):
    """The parts of `FILE[:LINE[:COL]]`."""

    file: str
    line: int | None
    column: int | None


def _parse_location(text: str) -> _Location:
    """Return the file, line and column in `text`, of the form `FILE[:LINE[:COL]]`."""
    match = _LOCATION.fullmatch(text)
    assert match, "every text matches"
    line, column = (int(digits) if digits else None for digits in match.group(2, 3))
    return _Location(file=match[1], line=line, column=column)


@contextmanager
def _open_session(file: str, model: Path | None, load_path: list[str] | None) -> Iterator[Session]:
    """Yield a session for `file` that shows its progress on standard error."""
    from whytac.service.startup import start_session

    bindings = options.parse_bindings(load_path)
    with (
        options.open_workers() as workers,
        start_session(Path(file), model=model, bindings=bindings, workers=workers) as session,
    ):
        yield session


def run_suggest(
    location: Annotated[str, Argument(metavar="FILE[:LINE[:COL]]", help=_LOCATION_HELP)],
    top: Annotated[int, Option("--top", min=1, help="How many suggestions to show.")] = 5,
    lookahead: Annotated[
        float, Option("--lookahead", min=0, metavar="S", help="Seconds to search for a proof.")
    ] = 2.0,
    check: Annotated[bool, Option("--check/--no-check", help="Try each candidate in Coq.")] = True,
    show_prolog: Prolog = False,
    show_scores: Annotated[bool, Option("--scores", help="Show the parts of each score.")] = False,
    model: ModelPath = None,
    load_path: LoadPath = None,
    as_json: Json = False,
) -> None:
    """Suggest tactics at a line; with no line, at each admit and unfinished proof."""
    from whytac.rendering import goals, terminal

    file, line, column = _parse_location(location)
    results: list[GoalSuggestions] = []
    skipped: list[SkippedItem] = []
    output = {"goals": results, "skipped": skipped}

    def add_result(result: GoalSuggestions) -> None:
        """Collect `result`, and print it unless the output is JSON."""
        if not as_json:
            if results or skipped:
                terminal.print_stdout()
            goals.print_suggestions(file, result, show_prolog=show_prolog, show_scores=show_scores)
        results.append(result)

    def add_skipped(item: SkippedItem) -> None:
        """Collect `item`, and print it unless the output is JSON."""
        if not as_json:
            if results or skipped:
                terminal.print_stdout()
            goals.print_skipped_item(file, item)
        skipped.append(item)

    with report_failure(as_json, output), _open_session(file, model, load_path) as session:
        session.timeouts = session.timeouts._replace(lookahead=lookahead)
        session.suggest(
            line, column, top=top, check=check, on_result=add_result, on_skipped=add_skipped
        )
    if as_json:
        terminal.write_json(output)
    elif not results and not skipped:
        terminal.print_stdout(
            f"{file} has no admit and no unfinished proof. Name a line as {file}:LINE."
        )
    if skipped and line is None:
        raise Exit(ExitStatus.INCOMPLETE)


def run_why(
    location: Annotated[str, Argument(metavar="FILE:LINE[:COL]", help=_LOCATION_HELP)],
    tactic: Annotated[str, Argument(metavar="TACTIC", help="Such as 'apply H'.")],
    show_prolog: Prolog = False,
    model: ModelPath = None,
    load_path: LoadPath = None,
    as_json: Json = False,
) -> None:
    """Say why a tactic fits at a line, or which condition fails."""
    from whytac.rendering import goals, terminal

    file, line, column = _parse_location(location)
    if line is None:
        raise BadParameter(f"expected a line number, as in {file}:12")
    with _open_session(file, model, load_path) as session:
        explanation = session.why(tactic, line, column)
    if as_json:
        terminal.write_json(explanation)
    else:
        goals.print_explanation(file, explanation, show_prolog=show_prolog)


def run_prove(
    location: Annotated[str, Argument(metavar="FILE[:LINE]", help="With a line, only its gaps.")],
    lemma: Annotated[
        str | None, Option("--lemma", metavar="NAME", help="Only this lemma's gaps.")
    ] = None,
    timeout: Annotated[
        float, Option("--timeout", min=0, metavar="S", help="Seconds for each gap.")
    ] = 10,
    write: Annotated[bool, Option("--write", help="Put the proofs in the file.")] = False,
    allow_admitted: Annotated[
        bool, Option("--allow-admitted", help="Also write proofs that need an admitted lemma.")
    ] = False,
    lift_lemmas: Annotated[
        bool, Option("--lift-lemmas", help="Write each helper lemma as a Lemma above its proof.")
    ] = False,
    explain: Annotated[bool, Option("--explain", help="Give each step's reason.")] = False,
    jobs: Annotated[int, Option("--jobs", "-j", min=1, help="Processes that search each gap.")] = 1,
    model: ModelPath = None,
    load_path: LoadPath = None,
    as_json: Json = False,
) -> None:
    """Search for proofs of a file's gaps."""
    from whytac.rendering import proofs, terminal

    file, line, _ = _parse_location(location)
    results: list[ProofResult] = []

    def add_result(result: ProofResult) -> None:
        """Collect `result`, and print it unless the output is JSON."""
        results.append(result)
        if not as_json:
            proofs.print_result(file, result)

    with (
        report_failure(as_json, {"results": results}),
        _open_session(file, model, load_path) as session,
    ):
        from whytac.service.records import ProvingError, ProvingInterrupted

        try:
            results[:] = session.prove(
                lemma,
                line=line,
                timeout=timeout,
                write=write,
                allow_admitted=allow_admitted,
                lift_lemmas=lift_lemmas,
                explain=explain,
                jobs=jobs,
                on_result=add_result,
            )
        except (ProvingError, ProvingInterrupted) as error:
            results[:] = error.results
            if results and not as_json:
                proofs.print_summary(file, results, write=write)
            raise
    if as_json:
        terminal.write_json({"results": results})
    else:
        proofs.print_summary(file, results, write=write)
    accepted_statuses = ("proved", "conditional") if allow_admitted else ("proved",)
    if any(result.status not in accepted_statuses for result in results):
        raise Exit(ExitStatus.INCOMPLETE)


def run_refute(
    location: Annotated[
        str, Argument(metavar="FILE[:LINE]", help="With a line, the goal at its end.")
    ],
    lemma: Annotated[
        str | None, Option("--lemma", metavar="NAME", help="Only this lemma's gaps.")
    ] = None,
    timeout: Annotated[
        float, Option("--timeout", min=0, metavar="S", help="Seconds for each gap.")
    ] = 10,
    load_path: LoadPath = None,
    as_json: Json = False,
) -> None:
    """Search for counterexamples to a file's gaps, or to the goal at a line."""
    from whytac.rendering import counterexamples, terminal

    file, line, _ = _parse_location(location)
    results: list[RefutationResult] = []

    def add_result(result: RefutationResult) -> None:
        """Collect `result`, and print it unless the output is JSON."""
        results.append(result)
        if not as_json:
            counterexamples.print_result(file, result)

    with (
        report_failure(as_json, {"results": results}),
        _open_session(file, None, load_path) as session,
    ):
        session.refute(lemma, line=line, timeout=timeout, on_result=add_result)
    if as_json:
        terminal.write_json({"results": results})
    else:
        counterexamples.print_summary(file, results)
    if any(result.refuted for result in results):
        raise Exit(ExitStatus.INCOMPLETE)
