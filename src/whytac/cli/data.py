"""The commands about corpora and models: extract, export, learn and rules."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Exit, Option

from whytac.base import limits
from whytac.cli import options
from whytac.cli.failures import ExitStatus
from whytac.cli.options import (
    Jobs,
    Json,
    LoadPath,
    ModelPath,
    PaperOptions,
    Scheduler,
    Seed,
    Stdlib,
)

_RULES_PER_TACTIC = 3


def run_extract(
    output: Annotated[Path, Option("--output", "-o", metavar="CORPUS")],
    paths: Annotated[
        list[Path] | None, Argument(metavar="PATH...", help="Files and directories.")
    ] = None,
    stdlib: Stdlib = False,
    theories: Annotated[
        list[str] | None, Option("--theory", help="Only these of its theories, such as Lists.")
    ] = None,
    timeout: Annotated[
        float, Option("--timeout", min=0.1, metavar="S", help="Seconds for one sentence.")
    ] = limits.SENTENCE_TIMEOUT,
    budget: Annotated[
        float, Option("--budget", min=0, metavar="S", help="Seconds to store Coq's outcomes too.")
    ] = 0,
    load_path: LoadPath = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Record proof steps into a corpus."""
    from whytac.rendering import tables, terminal
    from whytac.service.inputs import extract

    bindings = options.parse_bindings(load_path)
    with options.open_workers(jobs, scheduler) as workers:
        summary = extract(
            paths or (),
            output,
            stdlib=stdlib,
            theories=theories or (),
            bindings=bindings,
            seconds=timeout,
            budget=budget,
            workers=workers,
        )
    tables.print_recording_summary(summary)
    if as_json:
        terminal.write_json(summary)
    if summary.failed:
        raise Exit(ExitStatus.INCOMPLETE)


@options.add_paper_options(omit=("qualt", "knn"))
def run_export(
    corpus: Annotated[Path, Argument(metavar="CORPUS")],
    output_format: Annotated[
        Literal["jsonl", "aleph"], Option("--format", help="Steps, or learning tasks.")
    ] = "jsonl",
    output: Annotated[
        Path | None, Option("--output", "-o", help="A file for jsonl; a directory for aleph.")
    ] = None,
    task_count: Annotated[
        int | None, Option("--tasks", min=1, help="For aleph: only this many, at random.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
    *,
    paper: PaperOptions,
) -> None:
    """Write a corpus for other tools."""
    from whytac.rendering.terminal import print_stderr, write_json

    if output_format == "aleph":
        if output is None:
            raise BadParameter("--format aleph needs an output directory (-o)")
        from whytac.service.aleph import export_aleph

        settings = paper.create_settings(preset="paper", seed=seed)
        unit, count = "tasks", export_aleph(corpus, output, settings=settings, count=task_count)
    else:
        from whytac.service.export import export_jsonl

        unit, count = "steps", export_jsonl(corpus, output or sys.stdout.buffer)
    if output:
        print_stderr(f"Wrote {count:,} {unit} to {output}.")
    if output and as_json:
        write_json({unit: count})


@options.add_paper_options()
def run_learn(
    path: Annotated[
        Path | None, Argument(metavar="[PATH | CORPUS]", help="By default, the current project.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="MODEL", help="By default, the project's own."),
    ] = None,
    preset: Annotated[
        Literal["default", "paper"],
        Option("--preset", help="Weighted rules with arguments, or the paper's method."),
    ] = "default",
    validation_corpus: Annotated[
        Path | None,
        Option("--validate", metavar="CORPUS", help="By default, part of the input is held out."),
    ] = None,
    stdlib: Stdlib = False,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not build on the bundled model.")
    ] = False,
    relearn: Annotated[
        bool, Option("--relearn", help="Learn the rules again even if little has changed.")
    ] = False,
    budget: Annotated[
        float | None,
        Option(
            "--budget",
            min=0,
            metavar="S",
            help="Seconds for running steps in Coq; 60 by default, or 3600 with --stdlib.",
        ),
    ] = None,
    seed: Seed = 0,
    load_path: LoadPath = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    paper: PaperOptions,
) -> None:
    """Learn rules. With no arguments, for the current project; suggest then uses them."""
    from whytac.rendering import tables, terminal
    from whytac.service.learn import learn

    if preset != "paper" and paper.create_settings() != PaperOptions().create_settings():
        raise BadParameter("the options of the paper's method need --preset paper")
    settings = paper.create_settings(preset=preset, seed=seed, from_scratch=from_scratch or stdlib)
    bindings = options.parse_bindings(load_path)
    with options.open_workers(jobs, scheduler) as workers:
        result = learn(
            path,
            output,
            settings=settings,
            validate=validation_corpus,
            stdlib=stdlib,
            relearn=relearn,
            budget=budget,
            bindings=bindings,
            workers=workers,
        )
    if result.recording:
        tables.print_recording_summary(result.recording)
    if as_json:
        terminal.write_json(result)
    else:
        tables.print_training_result(result, adds_to_bundled=settings.adds_to_bundled)
    if result.recording and result.recording.failed:
        raise Exit(ExitStatus.INCOMPLETE)


def run_rules(
    model: ModelPath = None,
    tactic: Annotated[
        str | None, Option("--tactic", help="All the rules for this one, such as 'rewrite'.")
    ] = None,
    include_all: Annotated[
        bool, Option("--all", help="Also the rules that only rank, and are never a reason.")
    ] = False,
    output_format: Annotated[
        Literal["text", "prolog", "html", "json"], Option("--format")
    ] = "text",
    rules_path: Annotated[
        Path | None, Option("--try", metavar="RULES.pl", help="Measure hand-written rules instead.")
    ] = None,
    corpus: Annotated[
        Path | None, Option("--corpus", help="Where to try them; by default the standard library.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the rule book."""
    from whytac.rendering import rule_book, terminal
    from whytac.service import rule_listing

    with options.open_workers() as workers:
        listing = (
            rule_listing.measure_written_rules(rules_path, corpus, tactic, workers)
            if rules_path
            else rule_listing.list_learned_rules(
                model, tactic, include_all=include_all or output_format == "prolog"
            )
        )
    if as_json or output_format == "json":
        terminal.write_json({"rules": listing.entries})
    elif output_format == "text":
        rule_book.print_rules(listing, None if tactic or rules_path else _RULES_PER_TACTIC)
    else:
        render = rule_book.render_prolog if output_format == "prolog" else rule_book.render_html
        sys.stdout.buffer.write(render(listing).encode())
