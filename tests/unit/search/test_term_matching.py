"""First-order matching of a hypothesis's premise against a closed term."""

import functools

import pytest

from whytac.corpus.symbols import TermKind
from whytac.search.terms import _create_term, match_term


@functools.cache
def create_term(kind, name, *arguments):
    return _create_term(chr(kind) + name, 0, arguments)


VARIABLE = functools.partial(create_term, TermKind.VAR)
BOUND = functools.partial(create_term, TermKind.REL)
RELATION = functools.partial(create_term, TermKind.IND, "R")
LAMBDA = functools.partial(create_term, TermKind.LAMBDA, "z", create_term(TermKind.IND, "T"))
X, Y = VARIABLE("x"), VARIABLE("y")


@pytest.mark.parametrize(
    ("pattern", "term", "expected"),
    [
        (RELATION(BOUND("2"), BOUND("1")), RELATION(X, Y), {0: X, 1: Y}),
        (RELATION(BOUND("1"), BOUND("1")), RELATION(X, X), {1: X}),
        (RELATION(BOUND("1"), BOUND("1")), RELATION(X, Y), None),
        (RELATION(Y, BOUND("1")), RELATION(X, Y), None),
        (LAMBDA(RELATION(BOUND("1"), BOUND("2"))), LAMBDA(RELATION(BOUND("1"), X)), {1: X}),
        # A binder's value cannot contain a variable that is bound inside the term.
        (LAMBDA(RELATION(X, BOUND("2"))), LAMBDA(RELATION(X, BOUND("1"))), None),
    ],
)
def test_pattern_under_two_binders(pattern, term, expected):
    bindings = {}
    assert (bindings if match_term(pattern, term, 2, bindings) else None) == expected
