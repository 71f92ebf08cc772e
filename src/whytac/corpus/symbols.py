"""A symbol names a node of a term: one letter for its kind, then its name (`cCoq.Init.Nat.add`)."""

from enum import IntEnum


class TermKind(IntEnum):
    """A term constructor. The value is the code of a stored symbol's first letter."""

    CONST = ord("c")
    IND = ord("i")
    CONSTRUCT = ord("k")
    VAR = ord("v")
    REL = ord("r")
    EVAR = ord("e")
    SORT = ord("s")
    FORALL = ord("p")
    # A non-dependent product. It does not count in de Bruijn indices, so that the
    # two sides of `forall n, P n -> P n` are the same term.
    ARROW = ord("h")
    LAMBDA = ord("l")
    LET = ord("d")
    # An application of something other than a name, which is then the first child.
    APP = ord("a")
    CASE = ord("m")
    FIX = ord("f")
    CAST = ord("t")
    ARRAY = ord("y")
    LITERAL = ord("n")


BINDER_KINDS = frozenset({TermKind.FORALL, TermKind.ARROW, TermKind.LAMBDA, TermKind.LET})
GLOBAL_KINDS = frozenset({TermKind.CONST, TermKind.IND, TermKind.CONSTRUCT})
# The child counts that validation guarantees.
ARITIES = {TermKind.FORALL: 2, TermKind.ARROW: 2, TermKind.LAMBDA: 2, TermKind.LET: 3}


def get_symbol_kind(symbol: str) -> TermKind:
    """Return the kind that the first letter of `symbol` encodes."""
    return TermKind(ord(symbol[0]))


def get_base_name(qualified_name: str) -> str:
    """Return the last dot-separated component of `qualified_name`."""
    return qualified_name.rpartition(".")[2]
