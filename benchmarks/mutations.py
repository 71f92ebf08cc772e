"""Break library lemmas by seeded mutations, and count how many `whytac refute` refutes.

    python benchmarks/mutations.py [--count 200] [--timeout 1] [--seed 0]

The original lemmas are tested too, and the exit status is 1 if one of them is refuted. A mutant is
well typed, but it may still be true.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import whytac
from whytac.coq.listings import parse_listed_names
from whytac.coq.open_file import OpenFile
from whytac.coq.protocol import query_names
from whytac.coq.recording.document import Document
from whytac.refuting.errors import UntestableError
from whytac.refuting.parser import parse_term
from whytac.refuting.terms import Term


class Library(NamedTuple):
    """The `modules` to sample after `header`, and their `share` of all lemmas."""

    name: str
    header: str
    modules: str
    share: float


LIBRARIES = (
    Library("Lists", "Require Import List.", "List", 0.25),
    Library("Arith", "Require Import Arith.", "PeanoNat", 0.2),
    Library("ZArith", "Require Import ZArith.", "BinInt Zdiv Zorder", 0.2),
    Library("std++", "From stdpp Require Import list.", "stdpp.list stdpp.option", 0.2),
    Library("Flocq", "From Flocq Require Import Zaux Digits.", "Zaux Digits", 0.15),
)
CONSTANT_CHANGES = {
    "O": "S O",
    "Z0": "Zpos xH",
    "N0": "Npos xH",
    "xH": "xO xH",
    "true": "false",
    "false": "true",
}
SYMMETRIC_HEADS = {"eq", "iff", "and", "or"}


def generate_mutants(term: Term) -> Iterator[Term]:
    """Yield `term` with two operands swapped, a premise dropped, or a constant changed."""
    qualifier, dot, base_name = term.text.rpartition(".")
    if base_name in CONSTANT_CHANGES:
        names = (qualifier + dot + name for name in CONSTANT_CHANGES[base_name].split())
        yield parse_term(" ".join(names))
    if term.kind == "forall" and term.children[0].text == "_":
        yield term.children[2]
    if len(term.arguments) > 1 and term.name not in SYMMETRIC_HEADS:
        *others, left, right = term.children
        if left != right:
            yield Term("app", (*others, right, left))
    for index, child in enumerate(term.children):
        for mutant in generate_mutants(child):
            yield Term(term.kind, (*term.children[:index], mutant, *term.children[index + 1 :]))


def sample_statements(
    document: Document, library: Library, count: int, generator: random.Random
) -> list[tuple[str, str]]:
    """Return `count` statements of `library`, each with one well-typed mutant."""
    names = sorted(parse_listed_names(document.run_query(f"Search _ inside {library.modules}.")))
    generator.shuffle(names)
    pairs: list[tuple[str, str]] = []
    for _, answer in query_names(document, "statements", names):
        try:
            statement = parse_term(answer.partition(" ")[2])
        except UntestableError:
            continue
        mutants = list(generate_mutants(statement))
        generator.shuffle(mutants)
        valid = (item for item in mutants if not document.send(f"Check ({item} : Prop).").error)
        if mutant := next(valid, None):
            pairs.append((str(statement), str(mutant)))
        if len(pairs) == count:
            break
    return pairs


def measure_library(
    library: Library, count: int, timeout: float, seed: int, path: Path
) -> tuple[Counter[str], Counter[str]]:
    """Return the counts of each status for the originals and the mutants, tested in `path`."""
    with closing(OpenFile(path)) as file:
        sentences = file.load(library.header)
        file.document.advance_to(sentences)
        pairs = sample_statements(file.document, library, count, random.Random(seed))
    lemmas = [
        f"Lemma {prefix}_{index} : {statement}. Admitted."
        for index, pair in enumerate(pairs)
        for prefix, statement in zip(("original", "mutant"), pair, strict=True)
    ]
    with whytac.Session(path) as session:
        results = session.refute(text="\n".join([library.header, *lemmas]), timeout=timeout)
    originals, mutants = (
        Counter[str](result.status for result in results if result.lemma.startswith(prefix))
        for prefix in ("original", "mutant")
    )
    return originals, mutants


def main() -> int:
    """Print a Markdown table with a row per library, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="lemmas over all libraries")
    parser.add_argument("--timeout", type=float, default=1.0, help="seconds for each statement")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Library | Mutants | Refuted | None found | Cannot be tested | Originals refuted |")
    print("|---|---|---|---|---|---|")
    unsound_count = 0
    with tempfile.TemporaryDirectory() as directory:
        for library in LIBRARIES:
            count, path = max(round(options.count * library.share), 1), Path(directory, "Mutants.v")
            originals, mutants = measure_library(
                library, count, options.timeout, options.seed, path
            )
            counts = [mutants[status] for status in ("refuted", "not_refuted", "untestable")]
            cells = [library.name, mutants.total(), *counts, originals["refuted"]]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
            unsound_count += originals["refuted"]
    return int(unsound_count > 0)


if __name__ == "__main__":
    sys.exit(main())
