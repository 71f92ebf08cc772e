"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from typer import Option

from whytac.base.errors import WhytacError

if TYPE_CHECKING:
    from whytac.base.workers import Workers
    from whytac.service.configuration import Binding, Settings

type Command = Callable[..., None]

_paper_option = functools.partial(Option, rich_help_panel="The paper's method")
_worker_option = functools.partial(Option, rich_help_panel="Where the work runs")
_LOAD_PATH_FLAGS = ("-Q", "-R")
# No argument of a program can contain NUL, so it can join the values of `-Q` and `-R`.
_SEPARATOR = "\0"

Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Prolog = Annotated[bool, Option("--prolog", help="Show each rule in Prolog too.")]
ModelPath = Annotated[
    Path | None, Option("--model", help="Instead of the project's or the bundled one.")
]
LoadPath = Annotated[
    list[str] | None,
    Option(*_LOAD_PATH_FLAGS, metavar="DIR NAME", help="As for Coq; it overrides the project's."),
]
Stdlib = Annotated[bool, Option("--stdlib", help="The installed standard library.")]
Jobs = Annotated[
    int | None, _worker_option("--jobs", "-j", min=1, help="Cores to use; by default all.")
]
Scheduler = Annotated[
    str | None, _worker_option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
Seed = Annotated[
    int, Option("--seed", min=0, max=2**31, help="The same seed gives the same result.")
]


class PaperOptions(NamedTuple):
    """The options of the paper's method. Each sets the field of `Settings` with its name."""

    vocabulary: Annotated[
        Literal["AF", "AR", "OF", "OR"],
        _paper_option("--vocabulary", help="Anonymous or original; with features or not."),
    ] = "AF"
    pos: Annotated[int, _paper_option("--pos", min=1, help="Positive examples in a cluster.")] = 1
    neg: Annotated[
        int, _paper_option("--neg", min=0, max=10_000, help="Negative examples for each positive.")
    ] = 32
    qualt: Annotated[
        float, _paper_option("--qualt", min=0, max=1, help="The minimum precision of a rule.")
    ] = 0.18
    orthogonal: Annotated[
        bool,
        _paper_option(
            "--orthogonal/--no-orthogonal", help="Label a step by simple automation that closes it."
        ),
    ] = True
    knn: Annotated[
        Literal["tfidf", "jaccard"] | None,
        _paper_option("--knn", help="The paper's k-NN (50 tactics) or the talk's (10)."),
    ] = None

    def create_settings(self, **defaults: Any) -> Settings:
        """Return the `Settings` with these options, and `defaults` for the fields left unset."""
        from whytac.service.configuration import Settings

        values = {name: value for name, value in self._asdict().items() if value is not None}
        return Settings(**defaults | values)


def add_paper_options(*, omit: Collection[str] = ()) -> Callable[[Command], Command]:
    """Return a decorator that expands a command's `paper` parameter into its options.

    The fields of `PaperOptions` in `omit` get no option, and keep their defaults.
    """
    added = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in inspect.signature(PaperOptions).parameters.values()
        if parameter.name not in omit
    ]

    def decorate(command: Command) -> Command:
        """Return `command` with the signature from which Typer derives the options."""

        def run_command(**arguments: Any) -> None:
            """Call `command` with the added options collected in `paper`."""
            values = {parameter.name: arguments.pop(parameter.name) for parameter in added}
            command(**arguments, paper=PaperOptions(**values))

        kept = [p for p in inspect.signature(command).parameters.values() if p.name != "paper"]
        run_command.__doc__ = command.__doc__
        run_command.__signature__ = inspect.Signature([*kept, *added])  # type: ignore[attr-defined]
        run_command.__annotations__ = {p.name: p.annotation for p in (*kept, *added)}
        return run_command

    return decorate


def join_load_path_arguments(arguments: Sequence[str]) -> list[str]:
    """Return `arguments` with each `-Q DIR NAME` or `-R DIR NAME` as an option with one value.

    Typer has no option that repeats and takes two values.
    """
    joined, remaining = [], list(arguments)
    while remaining and remaining[0] != "--":
        if remaining[0] in _LOAD_PATH_FLAGS:
            joined += ["-Q", _SEPARATOR.join(remaining[:3])]
            del remaining[:3]
        else:
            joined.append(remaining.pop(0))
    return joined + remaining


def parse_bindings(load_path: Sequence[str] | None) -> list[Binding]:
    """Return a `Binding` for each value that `join_load_path_arguments` made."""
    from whytac.service.configuration import Binding

    triples = [value.split(_SEPARATOR) for value in load_path or ()]
    if any(len(triple) != 3 for triple in triples):
        raise WhytacError("-Q and -R each take a directory and a name")
    return [
        Binding(flag=flag, directory=Path(directory), name=name)
        for flag, directory, name in triples
    ]


@contextmanager
def open_workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """Yield `Workers` that show their progress on standard error."""
    from whytac.base.workers import Workers
    from whytac.rendering.terminal import show_progress

    with show_progress() as report_progress:
        yield Workers(jobs=jobs, scheduler=scheduler, progress=report_progress)
