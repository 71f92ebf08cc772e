"""What Coq knows about the constants, inductive types, tactics and hint databases in scope."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from whytac.coq.environment import CoqEnvironment
from whytac.coq.syntax.term_parser import TERM_TOKEN
from whytac.coq.versions import canonicalize_library
from whytac.tactics.lexer import NAME_PATTERN

_QUALIFIED_NAME = rf"{NAME_PATTERN}(?:\.{NAME_PATTERN})*"
_CONSTRUCTOR = re.compile(rf"^ *\| ({_QUALIFIED_NAME})((?: \S+)*?) =>", re.MULTILINE)
_SIGNATURE = re.compile(rf"^ *({_QUALIFIED_NAME})((?: \S+)*) *$", re.MULTILINE)
_LOCATED_TACTIC = re.compile(rf"Ltac\s+({_QUALIFIED_NAME})")
_DATABASE = re.compile(rf"In the database ({NAME_PATTERN})")
_TAG = re.compile(r"</?infomsg>")


class Definition(NamedTuple):
    """The shape of a transparent constant's body. Indices count its parameters from 0."""

    # The parameter that it recurses on, or None if it is not a fixpoint.
    recursive_index: int | None
    # The parameters that a `match` in it inspects, in the order of those matches.
    matched_indices: tuple[int, ...]
    # The other parameters for which a recursive call passes a different value.
    changing_indices: frozenset[int] = frozenset()


class Constructor(NamedTuple):
    """A constructor's name, and the number of its arguments after the type's parameters."""

    name: str
    arity: int


def parse_definition(body: str) -> Definition:
    """Return the parameters that `body` recurses on, matches on and changes.

    `body` is a term as Coq prints it under `Set Printing All`.
    """
    tokens = TERM_TOKEN.findall(body)
    parameters: list[str] = []
    index, recursive_name, function_name, fixed_count = 0, None, "", 0
    while tokens[index] in ("fun", "fix") and recursive_name is None:
        is_fix = tokens[index] == "fix"
        function_name, fixed_count = tokens[index + 1] if is_fix else "", len(parameters)
        index += 1 + is_fix
        if tokens[index] != "(":
            parameters += tokens[index : tokens.index(":", index)]
            index = _find_closer(tokens, index, "=>")
        while tokens[index] == "(":
            parameters += tokens[index + 1 : tokens.index(":", index)]
            index = _find_closer(tokens, index + 1, ")") + 1
        if is_fix:
            # Coq omits `{struct x}` if there is only one parameter.
            recursive_name = tokens[index + 2] if tokens[index] == "{" else parameters[-1]
        index += 1
    scrutinees = [tokens[position + 1] for position, token in enumerate(tokens) if token == "match"]
    return Definition(
        recursive_index=parameters.index(recursive_name) if recursive_name in parameters else None,
        matched_indices=tuple(
            parameters.index(n) for n in dict.fromkeys(scrutinees) if n in parameters
        ),
        changing_indices=frozenset(
            position
            for start in range(index, len(tokens))
            if tokens[start] == function_name
            for position, argument in zip(
                range(fixed_count, len(parameters)),
                _iterate_arguments(tokens, start + 1),
                strict=False,
            )
            if parameters[position] not in (argument, recursive_name)
        ),
    )


def _iterate_arguments(tokens: list[str], start: int) -> Iterator[str]:
    """Yield the first token of each argument of the call whose first argument is at `start`."""
    while start < len(tokens) and tokens[start] not in (")", "|", "end", "with", "in"):
        yield tokens[start]
        start = (_find_closer(tokens, start + 1, ")") if tokens[start] == "(" else start) + 1


def _find_closer(tokens: list[str], start: int, closer: str) -> int:
    """Return the index of the first `closer` from `start` on that is outside parentheses."""
    depth = 0
    for index in range(start, len(tokens)):
        if depth == 0 and tokens[index] == closer:
            return index
        depth += tokens[index].endswith("(") - (tokens[index] == ")")
    raise ValueError(f"expected {closer!r} after token {start}")


class Declarations:
    """Cached queries about the scope of one open proof. Names are as they are written there."""

    def __init__(self, environment: CoqEnvironment) -> None:
        self._environment = environment
        self.get_definition = functools.cache(self._query_definition)
        self.get_constructors = functools.cache(self._query_constructors)
        self.is_recursive = functools.cache(self._query_is_recursive)
        self.is_project_tactic = functools.cache(self._query_is_project_tactic)
        self.has_global = functools.cache(self._query_has_global)

    def _run_query(self, command: str) -> str:
        """Return the output of `command`, or an empty string if it fails."""
        reply = self._environment.run_scope_query(command)
        return "" if reply.error else _TAG.sub("", reply.output)

    def _query_definition(self, name: str) -> Definition | None:
        """Return the parsed body of the constant `name`, or None if it is opaque or unparsable."""
        output = self._run_query(f"Eval cbv delta [ {name} ] in @{name}.")
        body = output.partition("=")[2].rpartition("\n     : ")[0].strip()
        with contextlib.suppress(ValueError, IndexError):
            return parse_definition(body) if body.lstrip("@") != name else None
        return None

    def _query_constructors(self, name: str) -> list[Constructor]:
        """Return the constructors of the inductive type `name`."""
        matches = _CONSTRUCTOR.findall(self._run_query(f"Show Match {name}."))
        return [Constructor(constructor, len(names.split())) for constructor, names in matches]

    def _query_is_recursive(self, name: str) -> bool:
        """Return whether the inductive type `name` occurs in an argument of its constructors."""
        constructors = self.get_constructors(name)
        types = (self._run_query(f"Check @{constructor.name}.") for constructor in constructors)
        return any(TERM_TOKEN.findall(type_.replace("@", "")).count(name) > 1 for type_ in types)

    @functools.cached_property
    def tactic_arities(self) -> dict[str, int]:
        """The arity of each imported Ltac definition."""
        signatures = _SIGNATURE.findall(self._run_query("Print Ltac Signatures."))
        return {name: len(parameters.split()) for name, parameters in signatures if "." not in name}

    def _query_is_project_tactic(self, tactic: str) -> bool:
        """Return whether `tactic` is defined outside the standard library."""
        path = _LOCATED_TACTIC.search(self._run_query(f"Locate Ltac {tactic}."))
        return bool(path and not canonicalize_library(path[1]).startswith(("Coq.", "Ltac2.")))

    @functools.cached_property
    def hint_databases(self) -> list[str]:
        """The names of the hint databases."""
        return _DATABASE.findall(self._run_query("Print Hint True."))

    def _query_has_global(self, name: str) -> bool:
        """Return whether `name` refers to a constant, an inductive type or a constructor."""
        return bool(self._environment.find_shortest_names([name]))

    def is_section_variable(self, name: str) -> bool:
        """Return whether `name` is a variable or a hypothesis of an open section."""
        return self._run_query(f"Locate {name}.").startswith("Variable")
