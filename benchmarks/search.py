"""Attempt the theorems of a table, and report each move generator's calls, time and proofs.

    python benchmarks/search.py [--table TSV] [--timeout SECONDS] [-o JSON] PROJECT=CORPUS...

Each theorem is attempted as by `whytac evaluate --protocol prove`. PROJECT is a value of the
table's column `project`, and CORPUS is that project as `whytac extract` recorded it.
"""

import argparse
import dataclasses
import functools
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import msgspec

import whytac
from whytac.discovery.portfolio import find_script
from whytac.evaluation.theorems import TheoremResult
from whytac.proving import hole_solver
from whytac.search.statistics import GeneratorStatistics, SearchStatistics


class ProjectResult(NamedTuple):
    """The attempts in the project `name`, and the totals of each generator over them."""

    name: str
    theorems: list[TheoremResult]
    generators: dict[str, GeneratorStatistics]


def attempt_project(argument: str, table: Path, timeout: float) -> ProjectResult:
    """Attempt, on one core, the rows of `table` for an `argument` of the form PROJECT=CORPUS."""
    name, _, corpus = argument.partition("=")
    header, *rows = table.read_text().splitlines()
    statistics = SearchStatistics()
    observed_search = functools.partial(find_script, observer=statistics)
    with (
        tempfile.NamedTemporaryFile("w", suffix=".tsv") as selection,
        mock.patch.object(hole_solver, "find_script", observed_search),
    ):
        selected = (row for row in rows if row.startswith(f"{name}\t"))
        print(header, *selected, sep="\n", file=selection, flush=True)
        evaluation = whytac.evaluate_proving(
            corpus, table=selection.name, timeout=timeout, workers=whytac.Workers(jobs=1)
        )
    return ProjectResult(name, evaluation.results, dict(statistics.generators))


def print_report(projects: list[ProjectResult]) -> None:
    """Print the proved count of each project, the scripts' style, and the generators' totals."""
    totals = defaultdict[str, Counter[str]](Counter)
    for project in projects:
        proved_count = sum(theorem.proved for theorem in project.theorems)
        print(f"{project.name}: {proved_count} of {len(project.theorems)}")
        for name, statistics in project.generators.items():
            totals[name].update(dataclasses.asdict(statistics))
    theorems = [theorem for project in projects for theorem in project.theorems]
    scripts = [theorem.script for theorem in theorems if theorem.proved]
    line_lengths = [len(line) for script in scripts for line in script.splitlines()]
    print(f"Proved: {len(scripts)} of {len(theorems)}")
    print(f"With `pose proof`: {sum('pose proof' in script for script in scripts)}")
    print(f"Longest line: {max(line_lengths, default=0)}")
    print(f"Longest search: {max(theorem.seconds for theorem in theorems)} s\n")
    print("| Generator | Calls | Applied | Seconds | In proofs |\n|---|--:|--:|--:|--:|")
    for name, total in sorted(totals.items(), key=lambda item: -item[1]["proofs"]):
        print(
            f"| {name} | {total['calls']:,} | {total['successes']:,} | {total['seconds']:.0f} "
            f"| {total['proofs'] / max(len(scripts), 1):.0%} |"
        )


def main() -> None:
    """Run the benchmark, one project on each core."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", metavar="PROJECT=CORPUS")
    parser.add_argument("--table", type=Path, default=Path(__file__).with_name("tuning.tsv"))
    parser.add_argument("--timeout", type=float, default=10.0)
    parser.add_argument("-o", "--output", type=Path, help="a JSON file for every attempt")
    options = parser.parse_args()
    attempt = functools.partial(attempt_project, table=options.table, timeout=options.timeout)
    projects = whytac.Workers().map("Proving", attempt, options.projects, processes=True)
    if options.output:
        options.output.write_bytes(msgspec.json.encode(projects))
    print_report(projects)


if __name__ == "__main__":
    main()
