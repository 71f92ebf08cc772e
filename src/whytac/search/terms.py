"""Terms as Python trees, for the move generators."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from whytac.corpus import labels
from whytac.corpus.symbols import GLOBAL_KINDS, TermKind, get_symbol_kind
from whytac.corpus.tables import Corpus

_PRODUCTS = (TermKind.FORALL, TermKind.ARROW)
_COMPARISON_SUFFIXES = ("eqb", "leb", "ltb", "geb", "gtb", "compare", "_bool")
_BINDS_LAST_CHILD = (TermKind.FORALL, TermKind.LAMBDA, TermKind.LET)


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class Term:
    """A head with its `arguments`. Equal terms of one `TermTable` are the same object."""

    kind: TermKind
    # A global's full path, a variable's name, or a binder's name.
    name: str
    arguments: tuple[Term, ...]
    # Its `hash` in the nodes of every goal that has it.
    key: int
    size: int
    # The largest de Bruijn index that points outside it; 0 if it is closed.
    free_depth: int
    # The context variables that occur in it.
    variables: frozenset[str]

    @property
    def is_variable(self) -> bool:
        """Whether it is a context variable with no arguments."""
        return self.kind == TermKind.VAR and not self.arguments

    @property
    def is_product(self) -> bool:
        """Whether it is a `forall` or an implication."""
        return self.kind in _PRODUCTS

    @property
    def is_equation(self) -> bool:
        """Whether it is a Leibniz equality."""
        return self.name == labels.EQ and len(self.arguments) == 3

    def get_conclusion(self) -> Term:
        """Return what is left after all its leading products."""
        term = self
        while term.is_product:
            term = term.arguments[1]
        return term

    def iterate_subterms(self) -> Iterator[Term]:
        """Yield each distinct subterm once, in preorder."""
        stack, visited = [self], set()
        while stack:
            term = stack.pop()
            if term not in visited:
                visited.add(term)
                yield term
                stack += reversed(term.arguments)

    def has_head(self, *paths: str) -> bool:
        """Return whether its head is a global with one of these `paths`."""
        return self.kind in GLOBAL_KINDS and self.name in paths


def is_variable_equation(term: Term) -> bool:
    """Return whether `term` equates a variable with a term that does not contain it."""
    if not term.is_equation:
        return False
    _, left, right = term.arguments
    return any(
        a.is_variable and a.name not in b.variables for a, b in ((left, right), (right, left))
    )


def is_comparison(term: Term) -> bool:
    """Return whether the head of `term` is named as the boolean comparisons are."""
    return term.name.endswith(_COMPARISON_SUFFIXES)


def match_term(
    pattern: Term, term: Term, binder_count: int, bindings: dict[int, Term], depth: int = 0
) -> bool:
    """Return whether `term` is an instance of `pattern`, which is under `binder_count` binders.

    `bindings` maps each binder, numbered from the outermost, to its value, and is extended.
    `depth` counts the binders that were entered inside `pattern`.
    """
    if pattern.free_depth <= depth:
        return pattern is term
    if pattern.kind == TermKind.REL and int(pattern.name) > depth:
        binder = binder_count - (int(pattern.name) - depth)
        if pattern.arguments:
            # The head must be a variable, applied to matching arguments.
            return term.kind == TermKind.VAR and _match_arguments(
                pattern, term, binder_count, bindings, depth
            )
        return not term.free_depth and bindings.setdefault(binder, term) is term
    has_same_head = pattern.kind == term.kind and (
        pattern.kind in _BINDS_LAST_CHILD or pattern.name == term.name
    )
    return has_same_head and _match_arguments(pattern, term, binder_count, bindings, depth)


def _match_arguments(
    pattern: Term, term: Term, binder_count: int, bindings: dict[int, Term], depth: int
) -> bool:
    """Return whether the arguments of `term` match those of `pattern`; see `match_term`."""
    last_index = len(pattern.arguments) - 1 if pattern.kind in _BINDS_LAST_CHILD else -1
    return len(pattern.arguments) == len(term.arguments) and all(
        match_term(
            inner, term.arguments[index], binder_count, bindings, depth + (index == last_index)
        )
        for index, inner in enumerate(pattern.arguments)
    )


class TermTable:
    """Converts flat nodes to `Term`s, each distinct subterm once."""

    def __init__(self) -> None:
        self._terms: dict[int, Term] = {}

    def convert_term(self, corpus: Corpus, nodes: np.ndarray, root: int) -> Term:
        """Return the term at `nodes[root]`, whose symbols are in `corpus`."""
        if term := self._terms.get(int(nodes["hash"][root])):
            return term
        span = nodes[root : nodes["end"][root]]
        stack: list[Term] = []
        for key, row, arity in reversed(span[["hash", "term", "arity"]].tolist()):
            arguments = tuple(stack.pop() for _ in range(arity))
            if key not in self._terms:
                self._terms[key] = _create_term(corpus.get_symbol(row), key, arguments)
            stack.append(self._terms[key])
        return stack[0]


def _create_term(symbol: str, key: int, arguments: tuple[Term, ...]) -> Term:
    """Return the term that applies `symbol` to `arguments`."""
    kind, name = get_symbol_kind(symbol), symbol[1:]
    depths = [argument.free_depth for argument in arguments]
    if kind in _BINDS_LAST_CHILD:
        depths[-1] -= 1
    elif kind == TermKind.FIX:
        depths = [depth - len(arguments) for depth in depths]
    elif kind == TermKind.REL:
        depths.append(int(name))
    variables = frozenset([name] if kind == TermKind.VAR else [])
    return Term(
        kind=kind,
        name=name,
        arguments=arguments,
        key=key,
        size=1 + sum(argument.size for argument in arguments),
        free_depth=max([0, *depths]),
        variables=variables.union(*(argument.variables for argument in arguments)),
    )
