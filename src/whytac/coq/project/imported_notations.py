"""Collecting the dot notations of all that a file requires or loads, from their sources."""

import functools
from pathlib import Path

from whytac.base.errors import WhytacError
from whytac.base.files import get_file_stamp, read_source
from whytac.coq.project.dependencies import DependencyGraph, DirectDependencies
from whytac.coq.syntax.dot_notations import ANY_DOT_NOTATION, DotNotation, find_dot_notations
from whytac.coq.syntax.requirements import RequiredName, parse_requirements
from whytac.coq.versions import canonicalize_library

# Coq's own libraries declare none, and nearly every file requires many of them.
_LIBRARIES_WITHOUT_DOT_NOTATIONS = ("Coq.", "Ltac2.")


@functools.lru_cache(maxsize=2**12)
def _scan_file(path: Path, _stamp: object) -> tuple[frozenset[DotNotation], list[RequiredName]]:
    """Return the dot notations and the required names of the source file at `path`."""
    source = read_source(path)
    return find_dot_notations(source), parse_requirements(source).libraries


def find_imported_notations(
    graph: DependencyGraph, direct: DirectDependencies
) -> frozenset[DotNotation]:
    """Return a superset of the dot notations that the dependencies `direct` can put in scope."""
    notations, libraries = set[DotNotation](), list[str]()
    files = graph.get_transitive_closure(direct.project_files)
    for file in files:
        notations |= _scan_file(file, get_file_stamp(file))[0]
    for dependencies in (direct, *map(graph.analyze_file, files)):
        libraries += dependencies.external_libraries
        for loaded in dependencies.loaded_files.values():
            notations |= find_dot_notations(loaded.source)
    visited = set[str]()
    while libraries:
        library = libraries.pop()
        is_standard = canonicalize_library(library).startswith(_LIBRARIES_WITHOUT_DOT_NOTATIONS)
        if is_standard or library in visited or library in graph.files:
            continue
        visited.add(library)
        path = Path(graph.external_libraries[library]).with_suffix(".v")
        try:
            declared, required_names = _scan_file(path, get_file_stamp(path))
        except WhytacError:
            notations.add(ANY_DOT_NOTATION)
            continue
        notations |= declared
        for required in required_names:
            libraries += graph.resolve_name(required, path)
    return frozenset(notations)
