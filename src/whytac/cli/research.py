"""The commands that measure: evaluate and reproduce."""

import functools
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from whytac.cli import options
from whytac.cli.options import Jobs, Json, LoadPath, PaperOptions, Scheduler, Seed

_prove_option = functools.partial(Option, rich_help_panel="The prove and suggest protocols")
CorpusPath = Annotated[
    Path | None, Argument(metavar="[CORPUS]", help="Or a project; by default the standard library.")
]


@options.add_paper_options()
def run_evaluate(
    protocol: Annotated[
        Literal["transfer", "random", "online", "prove", "suggest"], Option("--protocol")
    ],
    corpus: CorpusPath = None,
    checked: Annotated[
        bool, Option("--checked", help="Also measure the default with Coq trying its candidates.")
    ] = False,
    theorems_path: Annotated[
        Path | None,
        _prove_option("--theorems", metavar="TSV", help="With the columns file and theorem."),
    ] = None,
    theorem_count: Annotated[
        int, _prove_option("--count", min=1, help="Or this many at random.")
    ] = 300,
    timeout: Annotated[
        float, _prove_option("--timeout", min=0, metavar="S", help="Seconds for each theorem.")
    ] = 10,
    method: Annotated[
        Literal["default", "default-no-rules", "knn"],
        _prove_option("--method", help="What ranks the tactics."),
    ] = "default",
    seed: Seed = 0,
    load_path: LoadPath = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    paper: PaperOptions,
) -> None:
    """Measure the methods side by side, under a protocol."""
    from whytac.rendering import tables, terminal
    from whytac.service.evaluate import evaluate, evaluate_proving, evaluate_suggesting

    bindings = options.parse_bindings(load_path)
    with options.open_workers(jobs, scheduler) as workers:
        if protocol == "prove":
            proofs = evaluate_proving(
                corpus,
                table=theorems_path,
                count=theorem_count,
                method=method,
                timeout=timeout,
                seed=seed,
                bindings=bindings,
                workers=workers,
            )
            (terminal.write_json if as_json else tables.print_proof_evaluation)(proofs)
            return
        if protocol == "suggest":
            goals = evaluate_suggesting(
                corpus,
                table=theorems_path,
                count=theorem_count,
                method=method,
                seed=seed,
                bindings=bindings,
                workers=workers,
            )
            (terminal.write_json if as_json else tables.print_suggestion_evaluation)(goals)
            return
        default_knn = "jaccard" if protocol == "random" else "tfidf"
        settings = paper.create_settings(preset="paper", seed=seed, knn=default_knn)
        evaluation = evaluate(
            protocol, corpus, settings=settings, checked=checked, bindings=bindings, workers=workers
        )
        (terminal.write_json if as_json else tables.print_evaluation)(evaluation)


def run_reproduce(
    output_directory: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="For the report and its data.")
    ],
    corpus: CorpusPath = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Run every experiment of the paper and the talk. An interrupted run resumes."""
    from whytac.rendering.terminal import write_json
    from whytac.service.reproduce import reproduce

    with options.open_workers(jobs, scheduler) as workers:
        report_path = reproduce(output_directory, corpus, seed=seed, workers=workers)
    if as_json:
        write_json({"report": str(report_path)})
    else:
        print(f"The report is {report_path}")
