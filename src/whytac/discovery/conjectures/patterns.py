"""The generalizations of a stuck call that may be the left side of a rewrite rule."""

import itertools
from collections import Counter
from typing import NamedTuple

from whytac.discovery import matching
from whytac.discovery.theory import Theory
from whytac.refuting import terms
from whytac.refuting.screening.sequents import Variables
from whytac.refuting.terms import Term

_MAX_FUNCTION_COUNT = 4
_MAX_VARIABLES = 4


class Pattern(NamedTuple):
    """A `term` with `function_count` functions and constructors, and the types of its variables.

    The variables are named by their types, so that equal patterns of different goals are equal.
    """

    term: Term
    variables: tuple[tuple[Term, Term], ...]
    function_count: int
    # Whether it seldom has a law: it has many functions, or a fixed accumulator.
    is_large: bool


class _Cut(NamedTuple):
    """The top of a term, with a `sequence` node around each subterm that is cut off."""

    term: Term
    function_count: int


def list_patterns(theory: Theory, call: Term, variables: Variables) -> list[Pattern]:
    """Return the patterns of which the recursive `call` is an instance, the most general first."""
    patterns: dict[Pattern, None] = {}
    has_accumulator = (definition := theory.get_definition(call)) and definition.changing_indices
    for cut in sorted(_list_cuts(theory, call, _MAX_FUNCTION_COUNT), key=lambda item: item[1]):
        linear, shared = (_fill_holes(theory, cut, variables, is_linear=b) for b in (True, False))
        if linear and (cut.function_count > 1 or has_accumulator):
            patterns[linear] = None
        if shared and shared != linear:
            patterns[shared] = None
    if theory.is_arithmetic(call):
        # `lia` knows these laws. One that removes a constructor may still let a hypothesis match.
        kept = (item for item in patterns if _count_calls(theory, item.term) == 1)
        return [item._replace(is_large=True) for item in kept]
    return [*patterns]


def _count_calls(theory: Theory, term: Term) -> int:
    """Return how many nodes of `term` are defined functions."""
    return len([*filter(theory.get_definition, terms.iterate_subterms(term))])


def _list_cuts(theory: Theory, term: Term, max_count: int) -> list[_Cut]:
    """Return the cuts of `term` that keep its head, and at most `max_count` nodes in all."""
    type_count = theory.count_type_parameters(term.name)
    options = []
    for index, argument in enumerate(term.arguments[type_count:], type_count):
        is_kept = max_count > 1 and _may_interact(theory, term, index)
        inner = _list_cuts(theory, argument, max_count - 1) if is_kept else []
        options.append([_Cut(Term("sequence", (argument,)), 0), *inner])
    function = terms.apply_term(term.head, term.arguments[:type_count])
    cuts = []
    for arguments in itertools.product(*options):
        if (count := 1 + sum(item.function_count for item in arguments)) <= max_count:
            cuts.append(_Cut(terms.apply_term(function, [item.term for item in arguments]), count))
    return cuts


def _may_interact(theory: Theory, term: Term, index: int) -> bool:
    """Return whether the head of `term` may have a law with that of its argument at `index`."""
    argument, definition = term.arguments[index], theory.get_definition(term)
    if theory.is_constructor(argument):
        return True
    if not definition or not argument.arguments or not theory.get_definition(argument):
        return False
    is_simpler = theory.get_precedence(argument) < theory.get_precedence(term)
    return index in (definition.recursive_index, *definition.matched_indices) or is_simpler


def _fill_holes(
    theory: Theory, cut: _Cut, variables: Variables, *, is_linear: bool
) -> Pattern | None:
    """Return `cut` with a variable for each hole; for equal holes the same, unless `is_linear`."""
    types: dict[Term, Term | None] = {}
    assigned, counts = dict[Term, Term](), Counter[Term | None]()

    def fill_term(term: Term) -> Term:
        if term.kind != "sequence":
            return Term("app", tuple(map(fill_term, term.children))) if term.kind == "app" else term
        (subterm,) = term.children
        if is_linear or subterm not in assigned:
            type_ = _infer_type(theory, subterm, variables)
            counts[type_] += 1
            assigned[subterm] = terms.create_local(f"{type_}#{counts[type_]}")
            types[assigned[subterm]] = type_
        return assigned[subterm]

    term = fill_term(cut.term)
    typed = tuple(sorted((variable, type_) for variable, type_ in types.items() if type_))
    is_usable = len(typed) == len(types) <= _MAX_VARIABLES
    is_large = _count_calls(theory, term) > 2 or cut.function_count > 3
    is_large &= not (is_linear and cut.function_count == 3 and get_continuation(theory, term))
    is_large |= _has_fixed_accumulator(theory, term)
    return Pattern(term, typed, cut.function_count, is_large) if is_usable else None


def get_continuation(theory: Theory, pattern: Term) -> Term | None:
    """Return `rest`, if `pattern` is like `f (g start rest) state` and `f` changes its state."""
    definition, argument = theory.get_definition(pattern), theory.get_decreasing_argument(pattern)
    if not definition or not definition.changing_indices or not argument:
        return None
    rest = argument.arguments[-1] if theory.is_recursive_call(argument) else None
    is_passed = rest and rest != theory.get_decreasing_argument(argument)
    return rest if rest and is_passed and terms.is_variable(rest.text) else None


def _has_fixed_accumulator(theory: Theory, pattern: Term) -> bool:
    """Return whether a call in `pattern` has more than a variable as its accumulator."""
    return any(
        index not in definition.matched_indices and not terms.is_variable(argument.text)
        for call in terms.iterate_subterms(pattern)
        if (definition := theory.get_definition(call))
        for index, argument in enumerate(call.arguments)
        if index in definition.changing_indices
    )


def _infer_type(theory: Theory, term: Term, variables: Variables) -> Term | None:
    """Return the type of `term`, which may be a `fun`, if that mentions only types."""
    if term.kind == "fun":
        variable, domain, body = term.children
        result = _infer_type(theory, body, {**variables, variable: domain})
        return result and Term("forall", (terms.create_name("_"), domain, result))
    type_ = theory.reader.infer_type(term, variables)
    return type_ if type_ and matching.is_closed(type_) else None
