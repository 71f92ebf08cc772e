"""Querying Coq for the lemmas in scope, and caching those of each library."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from whytac.base.errors import SourceError
from whytac.base.files import (
    compute_code_version,
    compute_digest,
    get_cache_directory,
    get_file_stamp,
)
from whytac.base.workers import ProgressCallback, ignore_progress
from whytac.coq.protocol import QueryRunner, UnreadableStateError, query_names
from whytac.coq.recording.state_parser import StateParser
from whytac.coq.versions import canonicalize_library
from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.tables import CorpusFile
from whytac.tactics.lexer import NAME_PATTERN

RECORDING_VERSION = compute_code_version("coq", "base", "tactics", "corpus")
_NAME_LINE = re.compile(rf"^ *({NAME_PATTERN}(?:\.{NAME_PATTERN})*)$", re.MULTILINE)
_PROGRESS_LABEL = "Listing the lemmas of libraries"
_RECORDER_LIBRARY_PREFIXES = ("WhyTac.", "Ltac2.")


class PrintedLemma(NamedTuple):
    """A lemma's shortest name, its full path, and its statement as Coq prints it."""

    name: str
    path: str
    statement: str


def list_loaded_libraries(coq: QueryRunner) -> list[str]:
    """Return the logical names of the libraries that `coq` has loaded, in load order."""
    return _NAME_LINE.findall(coq.run_query("Print Libraries."))


def search_names(coq: QueryRunner, relation: str, libraries: Sequence[str]) -> list[str]:
    """Return the shortest name of each global `inside` or `outside` (`relation`) `libraries`."""
    return _NAME_LINE.findall(coq.run_query(f"Search _ {relation} {' '.join(libraries)}."))


def query_statements(coq: QueryRunner, names: Sequence[str]) -> Iterator[PrintedLemma]:
    """Yield those of `names` that are proofs, except any whose statement Coq cannot print."""
    try:
        answers = list(query_names(coq, "statements", names))
    except SourceError:
        # One statement that overflows Coq's stack fails the whole query.
        if len(names) > 1:
            yield from query_statements(coq, names[: len(names) // 2])
            yield from query_statements(coq, names[len(names) // 2 :])
        return
    for name, answer in answers:
        symbol, _, statement = answer.partition(" ")
        yield PrintedLemma(name=name, path=symbol.partition(".")[2], statement=statement)


def cache_library_lemmas(
    parser: StateParser, compiled: Mapping[str, str], progress: ProgressCallback = ignore_progress
) -> dict[str, Path]:
    """Return the path of a cached corpus of each loaded library's lemmas, by canonical name.

    `compiled` maps each library to its `.vo` file.
    """
    coq, directory = parser.coq, get_cache_directory("lemmas")
    paths = {
        library: directory
        / compute_digest(RECORDING_VERSION, library, get_file_stamp(Path(compiled[library])))
        for library in list_loaded_libraries(coq)
        if library in compiled and not library.startswith(_RECORDER_LIBRARY_PREFIXES)
    }
    missing = sorted(library for library, path in paths.items() if not path.exists())
    statements = defaultdict(list)
    if missing:
        progress(_PROGRESS_LABEL, 0, len(missing))
        for lemma in query_statements(coq, search_names(coq, "inside", missing)):
            library = lemma.path
            while library and library not in paths:
                library = library.rpartition(".")[0]
            statements[library].append((lemma.path[len(library) + 1 :], lemma.statement))
    parser.resolve_names(statement for pairs in statements.values() for _, statement in pairs)
    for completed_count, library in enumerate(missing, 1):
        builder = CorpusBuilder()
        for name, statement in sorted(statements[library]):
            with suppress(UnreadableStateError):
                builder.declare_lemma(name, parser.parse_statement(statement, builder), since=-1)
        builder.build(CorpusFile(library=canonicalize_library(library))).save(paths[library])
        progress(_PROGRESS_LABEL, completed_count, len(missing))
    return {canonicalize_library(library): path for library, path in paths.items()}
