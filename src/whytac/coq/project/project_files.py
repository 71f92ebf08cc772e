"""Parsing `_CoqProject` files and dune stanzas into command-line options for Coq."""

import itertools
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from whytac.base.errors import WhytacError
from whytac.base.files import read_source
from whytac.coq.syntax.side_effects import is_writing_option

# The flags that decide what a file means or whether it compiles, with their argument counts. The
# others only control a build, and some of them write files.
_ARGUMENT_COUNTS = {
    **dict.fromkeys(("-noinit", "-nois", "-impredicative-set", "-indices-matter"), 0),
    **dict.fromkeys(("-type-in-type", "-allow-sprop", "-disallow-sprop"), 0),
    **dict.fromkeys(("-allow-rewrite-rules",), 0),
    **dict.fromkeys(("-I", "-w", "-set", "-unset", "-compat", "-mangle-names"), 1),
    **dict.fromkeys(("-ri", "-require-import", "-re", "-require-export"), 1),
    **dict.fromkeys(("-Q", "-R", "-rifrom", "-require-import-from"), 2),
    **dict.fromkeys(("-refrom", "-require-export-from"), 2),
}
_S_EXPRESSION_TOKEN = re.compile(r';[^\n]*|"(?:\\.|[^"\\])*"|[()]|[^\s()";]+')

type SExpression = str | list[SExpression]


@dataclass(kw_only=True)
class ProjectOptions:
    """Parsed options. Each of `load_paths` is `-Q` or `-R`, a directory and a logical name."""

    load_paths: list[tuple[str, Path, str]] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    warning_flags: list[str] = field(default_factory=list)
    other_arguments: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class DuneTheory:
    """The `coq.theory` or `rocq.theory` stanza of a `dune` file."""

    name: str
    includes_subdirectories: bool
    options: ProjectOptions


def _parse_options(arguments: Iterable[str], path: Path) -> ProjectOptions:
    """Return the options in `arguments`, from the file `path`. Directories are relative to it."""
    options, remaining = ProjectOptions(), iter(arguments)
    for flag in remaining:
        if flag not in _ARGUMENT_COUNTS:
            options.other_arguments.append(flag)
            continue
        count = _ARGUMENT_COUNTS[flag]
        values = list(itertools.islice(remaining, count))
        if len(values) < count:
            raise WhytacError(f"{path}: {flag} expects {count} values, got {len(values)}")
        if flag in ("-Q", "-R"):
            options.load_paths.append((flag, (path.parent / values[0]).resolve(), values[1]))
        elif flag == "-I":
            options.flags += [flag, str((path.parent / values[0]).resolve())]
        elif flag == "-w":
            options.warning_flags += [flag, *values]
        elif flag != "-set" or not is_writing_option(values[0].partition("=")[0].split()):
            options.flags += [flag, *values]
    return options


def parse_coq_project(path: Path) -> ProjectOptions:
    """Return the options in the `_CoqProject` or `_RocqProject` file at `path`."""
    lexer = shlex.shlex(read_source(path), posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.escape = True, '"', ""
    arguments: list[str] = []
    try:
        for token in lexer:
            arguments += shlex.split(lexer.get_token() or "") if token == "-arg" else [token]
    except ValueError as error:
        raise WhytacError(f"{path}: {str(error).lower()}") from error
    return _parse_options(arguments, path)


def parse_dune_theory(path: Path) -> DuneTheory | None:
    """Return the theory that the `dune` file at `path` declares, or None if it declares none."""
    stanzas = _index_fields(_parse_s_expressions(path))
    theory = _index_fields(stanzas.get("coq.theory") or stanzas.get("rocq.theory") or [])
    if not (name := next(_iterate_atoms(theory.get("name", [])), None)):
        return None
    return DuneTheory(
        name=name,
        includes_subdirectories=stanzas.get("include_subdirs") == ["qualified"],
        options=_parse_options(_iterate_atoms(theory.get("flags", [])), path),
    )


def parse_dune_environment(path: Path) -> ProjectOptions:
    """Return the Coq flags that the `env` stanza at `path` sets for dune's default profile."""
    profiles = _index_fields(_index_fields(_parse_s_expressions(path)).get("env", []))
    fields = _index_fields(profiles.get("dev") or profiles.get("_") or [])
    coq_fields = _index_fields(fields.get("coq") or fields.get("rocq") or [])
    return _parse_options(_iterate_atoms(coq_fields.get("flags", [])), path)


def _parse_s_expressions(path: Path) -> list[SExpression]:
    """Return the top-level S-expressions of the file at `path`."""
    stack: list[list[SExpression]] = [[]]
    for token in _S_EXPRESSION_TOKEN.findall(read_source(path)):
        if token == "(":
            stack.append([])
        elif token == ")" and len(stack) > 1:
            completed = stack.pop()
            stack[-1].append(completed)
        elif token[0] != ";":
            stack[-1].append(token.strip('"'))
    if len(stack) > 1:
        raise WhytacError(f"{path}: a parenthesis is never closed")
    return stack[0]


def _index_fields(items: list[SExpression]) -> dict[str, list[SExpression]]:
    """Return the tail of each list among `items`, keyed by the head of that list."""
    return {str(item[0]): item[1:] for item in items if isinstance(item, list) and item}


def _iterate_atoms(items: list[SExpression]) -> Iterator[str]:
    """Yield the atoms of `items` at any depth, in order."""
    for item in items:
        yield from [item] if isinstance(item, str) else _iterate_atoms(item)
