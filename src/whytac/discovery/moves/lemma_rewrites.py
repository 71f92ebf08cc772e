"""Rewriting with conjectured equations: those that simplify a stuck call, and commutative laws."""

from collections.abc import Iterator

from whytac.discovery import matching
from whytac.discovery.conjectures.patterns import Pattern, list_patterns
from whytac.discovery.rules import is_induction_name
from whytac.discovery.view import Proposal, SequentView
from whytac.refuting import terms
from whytac.refuting.screening.sequents import Sequent
from whytac.refuting.terms import Term

_REWRITE_COST, _LEMMA_COST, _LARGE_LEMMA_COST = 0.03, 0.25, 0.4


def _list_targets(view: SequentView) -> list[tuple[Pattern, str]]:
    """Return the patterns of the goal's calls, each with the hypothesis that has it or else ""."""
    theory, targets = view.theory, dict[tuple[Pattern, str], None]()
    for name, proposition in {"": view.conclusion, **view.facts}.items():
        for term in reversed(matching.list_subterms([proposition])):
            if theory.is_recursive_call(term) and theory.is_call(term):
                for pattern in list_patterns(theory, term, view.variables):
                    targets[pattern, name] = None
    return sorted(targets, key=lambda item: (is_induction_name(item[1]), item[0].function_count))


def _create_proposal(
    view: SequentView, pattern: Pattern, equation: Sequent, target: str, cost: float
) -> Proposal | None:
    """Return the rewrite of `target` with `equation`, or None if that is what is being proved."""
    if view.lemma and view.lemma.subsumes(view.theory, equation):
        return None
    lemma, _ = view.workspace.lemmas.add_conjecture(equation)
    step = view.simplify_after(view.create_rewrite(lemma.name, target=target))
    return Proposal(step=step, cost=_REWRITE_COST, lemma=lemma, lemma_cost=cost, mark=pattern)


def generate_lemma_rewrites(view: SequentView, *, is_large: bool = False) -> Iterator[Proposal]:
    """Yield rewrites with the equations for small patterns or, with `is_large`, for the others."""
    solved: list[Pattern] = []
    for pattern, target in _list_targets(view):
        if pattern.is_large > is_large or any(_is_covered(pattern, item) for item in solved):
            continue
        # An induction hypothesis only follows the rewrites of the conclusion.
        if is_induction_name(target) and pattern not in view.marks:
            continue
        if equation := view.workspace.equations.find_equation(pattern, view.variables):
            cost = _LARGE_LEMMA_COST if is_large else _LEMMA_COST
            if proposal := _create_proposal(view, pattern, equation, target, cost):
                solved.append(pattern)
                if is_large == pattern.is_large:
                    yield proposal


def _is_covered(pattern: Pattern, other: Pattern) -> bool:
    """Return whether the equation for `other` rewrites a part of `pattern`."""
    subterms = matching.list_occurrences(pattern.term)
    matches = matching.iterate_matches(other.term, subterms, dict(other.variables), {})
    return next(matches, None) is not None


def generate_permutations(view: SequentView) -> Iterator[Proposal]:
    """Yield a swap of two operands that sorts them, if the sides differ only in their order."""
    sides = view.theory.get_sides(view.conclusion)
    if not sides or matching.count_names(sides[0]) != matching.count_names(sides[1]):
        return
    for term in reversed(matching.list_subterms(sides)):
        if proposal := _create_swap(view, term):
            yield proposal
            return


def _create_swap(view: SequentView, term: Term) -> Proposal | None:
    """Return the rewrite of `term`, `f a b` or `f a (f b c)`, that puts a smaller `b` first."""
    theory = view.theory
    operands = theory.get_data_arguments(term)
    if len(operands) != 2 or not theory.is_recursive_call(term) or theory.is_arithmetic(term):
        return None
    function = Term("app", term.children[:-2]) if len(term.children) > 3 else term.head
    is_nested = operands[1].children[:-2] == term.children[:-2] and operands[1].kind == "app"
    values = [operands[0], *operands[1].arguments[-2:]] if is_nested else [*operands]
    types = [theory.get_data_type(value, view.variables) for value in values]
    first, second = ((matching.count_nodes(value), str(value)) for value in values[:2])
    if not all(types) or types[0] != types[1] or first <= second:
        return None
    variables = [terms.create_local(f"#{index}") for index in range(len(values))]

    def combine_operands(*items: Term) -> Term:
        inner = terms.apply_term(function, items[1:]) if is_nested else items[1]
        return terms.apply_term(function, [items[0], inner])

    context = {**view.variables, **dict(zip(variables, filter(None, types), strict=True))}
    left, right = (
        combine_operands(*variables),
        combine_operands(variables[1], variables[0], *variables[2:]),
    )
    equation = view.workspace.equations.create_equation(left, right, context)
    if not equation or (view.lemma and view.lemma.subsumes(theory, equation)):
        return None
    lemma, sources = view.workspace.lemmas.add_conjecture(equation)
    instance = lemma.format_instance(sources, dict(zip(variables, values, strict=True)))
    step = view.simplify_after(view.create_rewrite(instance))
    return Proposal(step=step, cost=_REWRITE_COST, lemma=lemma, lemma_cost=_LEMMA_COST)
