"""Case analysis on what blocks evaluation, and inversion of derivations."""

from collections.abc import Iterator
from typing import NamedTuple

from whytac.discovery import matching
from whytac.discovery.moves.normalization import has_constructor_index
from whytac.discovery.rules import is_induction_name
from whytac.discovery.view import Proposal, SequentView
from whytac.refuting import terms
from whytac.refuting.terms import Term
from whytac.search.moves.normalization import create_inversion
from whytac.search.step import Tactic

_SPLIT_COST, _UNROLLING_COST, _INVERSION_COST = 0.02, 0.5, 0.15
_MAX_LATE_SPLITS = 3


class _Blocker(NamedTuple):
    """A `term` whose constructor is needed. `is_recursive` is about its type."""

    term: Term
    is_recursive: bool


def _list_inspected_terms(view: SequentView, term: Term, *, is_explicit: bool) -> list[Term]:
    """Return what `term` inspects if it is a `match`; unless `is_explicit`, also otherwise."""
    theory = view.theory
    if term.head.kind == "match":
        return [term.head.children[0]]
    if is_explicit:
        return []
    if sides := theory.get_sides(term):
        return [
            item
            for pair in (sides, sides[::-1])
            for item in _list_deciding_terms(view, term, *pair)
        ]
    definition = theory.get_definition(term)
    is_nonrecursive = definition and definition.recursive_index is None
    indices = definition.matched_indices[:1] if definition and is_nonrecursive else ()
    arguments = (term.arguments[index] for index in indices if index < len(term.arguments))
    return [item for item in arguments if not _is_tuple_call(view, item)]


def _is_tuple_call(view: SequentView, term: Term) -> bool:
    """Return whether `term` is a call whose result has one constructor, as under a projection."""
    theory = view.theory
    type_ = theory.get_data_type(term, view.variables) if theory.is_call(term) else None
    return type_ is not None and theory.is_tuple_type(type_)


def _list_deciding_terms(view: SequentView, equation: Term, side: Term, other: Term) -> list[Term]:
    """Return the term whose cases decide `equation`, between `side` and `other`, if one is clear.

    That is an arithmetic test, or the variable of a call that is assumed to equal a compound value.
    """
    theory = view.theory
    if _find_specification(view, side):
        return [side]
    is_compound = theory.is_constructor(other) and theory.get_data_arguments(other)
    variable = theory.get_decreasing_argument(side) if is_compound else None
    is_decisive = variable and terms.is_variable(variable.text) and equation != view.conclusion
    return [variable] if variable and is_decisive else []


def _list_blockers(view: SequentView, *, is_explicit: bool = False) -> list[_Blocker]:
    """Return the inspected terms, those of the conclusion first, and inner ones before outer."""
    theory, fixed = view.theory, view.theory.scope.section_variables
    inspected = (
        item
        for term in view.subterms
        for item in _list_inspected_terms(view, term, is_explicit=is_explicit)
        if matching.is_closed(item) and not theory.is_constructor(item)
    )
    blockers = [
        _Blocker(term, theory.is_recursive_type(type_))
        for term in dict.fromkeys(inspected)
        if (type_ := theory.get_data_type(term, view.variables)) and theory.is_inductive_type(type_)
        if matching.format_term(term) not in fixed
    ]
    finite = {item.term for item in blockers if not item.is_recursive}
    return sorted(
        blockers, key=lambda item: not finite.isdisjoint(matching.list_occurrences(item.term)[1:])
    )


def _find_specification(view: SequentView, term: Term) -> str | None:
    """Return the lemma that relates the arithmetic test `term` to a proposition, if it has one."""
    theory = view.theory
    if not theory.is_arithmetic(term) or not term.name.endswith(("eqb", "leb", "ltb")):
        return None
    names = (f"{term.name}_spec", f"Nat.{term.name.rpartition('.')[2]}_spec")
    return next(filter(theory.scope.declarations.has_global, names), None)


def _create_split(view: SequentView, term: Term, cost: float) -> Proposal:
    """Return the case analysis on `term`, which keeps what each case says about it."""
    text = matching.format_term(term)
    if terms.is_variable(term.text):
        step = view.simplify_after(Tactic("destruct", (text,)))
        return Proposal(step=step, cost=cost, split_name=text)
    if specification := _find_specification(view, term):
        instance = terms.apply_term(terms.create_name(specification), term.arguments)
        split = Tactic("destruct", (matching.format_term(instance),))
    else:
        split = Tactic("destruct", (text,), clause="eqn:?")
    return Proposal(step=view.simplify_after(split), cost=cost, mark=term)


def _get_split_depth(view: SequentView, variable: Term) -> int:
    """Return how many splits of recursive types led to `variable`."""
    return view.split_depths.get(matching.format_term(variable), 0)


def has_nonrecursive_inspection(view: SequentView) -> bool:
    """Return whether a function with no recursion inspects a variable of a recursive type."""
    calls = (term for term in view.subterms if view.theory.get_definition(term))
    inspected = {
        item for call in calls for item in _list_inspected_terms(view, call, is_explicit=False)
    }
    return any(
        item.is_recursive and terms.is_variable(item.term.text) and item.term in inspected
        for item in _list_blockers(view)
    )


def generate_splits(view: SequentView, *, is_explicit: bool = False) -> Iterator[Proposal]:
    """Yield the first split that cannot go on forever: of a finite type, or of a new variable.

    With `is_explicit`, only a `match` that the goal shows is considered.
    """
    blockers = [
        item
        for item in _list_blockers(view, is_explicit=is_explicit)
        if view.marks.count(item.term) < 2
    ]
    finite = [item.term for item in blockers if not item.is_recursive]
    variables = [item.term for item in blockers if terms.is_variable(item.term.text)]
    unsplit = [item for item in variables if not _get_split_depth(view, item)]
    for term in [*unsplit, *finite][:1]:
        yield _create_split(view, term, _SPLIT_COST)


def generate_reducing_splits(view: SequentView) -> Iterator[Proposal]:
    """Yield a split that lets a call reduce at once.

    It is of a call that a function with no recursion inspects, or of a variable that a function
    recurses on and inspects beside a constructor.
    """
    theory = view.theory
    facts = (fact for name, fact in view.facts.items() if not is_induction_name(name))
    subterms = matching.list_subterms([view.conclusion, *facts])
    for term in filter(theory.get_definition, subterms):
        calls = filter(theory.is_call, _list_inspected_terms(view, term, is_explicit=False))
        if (call := next(calls, None)) and call not in view.marks:
            yield _create_split(view, call, _SPLIT_COST)
            return
    for term in subterms:
        variable, definition = theory.get_decreasing_argument(term), theory.get_definition(term)
        if not variable or not definition or theory.is_arithmetic(term):
            continue
        inspected = (
            item for i, item in enumerate(term.arguments) if i in definition.matched_indices
        )
        is_new = terms.is_variable(variable.text) and not _get_split_depth(view, variable)
        if is_new and any(map(theory.is_constructor, inspected)):
            yield _create_split(view, variable, _SPLIT_COST)
            return


def generate_late_splits(view: SequentView) -> Iterator[Proposal]:
    """Yield splits of what a function recurses on, of variables again, and of recursive calls."""
    theory, blockers = (
        view.theory,
        [item.term for item in _list_blockers(view) if item.is_recursive],
    )
    critical = []
    for term in (*blockers, *view.subterms):
        while (argument := theory.get_decreasing_argument(term)) and not theory.is_arithmetic(term):
            term = argument
            critical.append(term)
    flags = (
        term
        for term in view.subterms
        if terms.is_variable(term.text)
        and (type_ := theory.get_data_type(term, view.variables))
        and theory.is_inductive_type(type_)
        and not theory.is_recursive_type(type_)
    )
    variables = [
        item
        for item in dict.fromkeys([*blockers, *critical, *flags])
        if terms.is_variable(item.text)
    ]
    variables.sort(key=lambda item: _get_split_depth(view, item))
    for variable in variables[:_MAX_LATE_SPLITS]:
        yield _create_split(
            view, variable, _UNROLLING_COST * (0.2 + _get_split_depth(view, variable))
        )
    for term in [item for item in blockers if item not in variables][:1]:
        yield _create_split(view, term, _UNROLLING_COST)


def generate_inversions(view: SequentView) -> Iterator[Proposal]:
    """Yield inversions, newest first, of derivations with a constructor index or no recursion."""
    theory = view.theory
    for name, fact in reversed(view.facts.items()):
        is_nonrecursive = theory.is_derivation(fact) and not theory.is_recursive_type(fact)
        if is_nonrecursive or has_constructor_index(view, fact):
            repeat_count = view.marks.count(mark := ("inverted", fact.name))
            step = view.simplify_after(*create_inversion(name))
            yield Proposal(step=step, cost=_INVERSION_COST * (1 + 2 * repeat_count), mark=mark)
