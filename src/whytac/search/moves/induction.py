"""Induction on variables and on derivations, with the other variables generalized."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.move import Move, create_move, define_generator
from whytac.search.moves.normalization import create_split
from whytac.search.step import Tactic

_MAX_VARIABLES = 4
# The induction principle for a type, other than its structural one.
_PRINCIPLES = {
    "Coq.Init.Datatypes.nat": "lt_wf_ind",
    "Coq.Init.Datatypes.list": "rev_ind",
    "Coq.Numbers.BinNums.positive": "Pos.peano_ind",
    "Coq.Numbers.BinNums.N": "N.peano_ind",
}
# The score of a variable that a function recurses on, by where that application is.
_IN_CONCLUSION, _IN_HYPOTHESIS = 1.0, 0.6


def score_recursion_variables(view: GoalView) -> dict[str, float]:
    """Return, for each variable, how strongly evaluation of the goal is blocked on it."""
    scores, in_conclusion = defaultdict[str, float](float), set(view.conclusion_subterms)
    for term in view.subterms:
        if not term.variables or not (definition := view.scope.get_definition(term)):
            continue
        weight = _IN_CONCLUSION if term in in_conclusion else _IN_HYPOTHESIS
        for index, argument in enumerate(term.arguments):
            if argument.is_variable and index == definition.recursive_index:
                scores[argument.name] += weight
            elif argument.is_variable and index in definition.matched_indices:
                scores[argument.name] += weight / 2
    return scores


def _list_generalized(view: GoalView, fixed: Collection[str]) -> list[str]:
    """Return the variables in use other than `fixed`, and the hypotheses that depend on them."""
    used, kept, reverted = view.used_variables, set(fixed), list[str]()
    for entry in reversed(view.context.values()):
        if entry.name in kept:
            kept |= entry.dependencies
    for entry in view.context.values():
        is_value = entry.name in used and entry in view.variables and not entry.has_body
        is_dependent = not entry.dependencies.isdisjoint(reverted)
        is_movable = entry.name not in kept and (is_value or is_dependent)
        if is_movable and not entry.is_section_variable:
            reverted.append(entry.name)
    return reverted


def _create_reversion(
    view: GoalView,
    subject: ContextEntry,
    *,
    fixed: Collection[str] = (),
    cleared: Collection[str] = (),
) -> list[Tactic]:
    """Return a list with the `revert` that generalizes an induction on `subject`, if it has one.

    It leaves out the variables in `fixed`, and the hypotheses in `cleared`.
    """
    generalized = _list_generalized(view, {subject.name, *subject.type.variables, *fixed})
    names = tuple(name for name in generalized if name not in cleared)
    return [Tactic("revert", names, has_optional_arguments=True)] * bool(names)


def _count_unrollings(view: GoalView, entry: ContextEntry) -> float:
    """Return how many splits led to the variable `entry`; infinity for a parameter.

    Unrolling a recursive type always closes a base case, and seldom helps.
    """
    is_parameter = entry.is_section_variable or entry.name in view.parameters
    return math.inf if is_parameter else view.count_splits(entry.name)


def list_inductive_variables(view: GoalView, scores: Mapping[str, float]) -> list[ContextEntry]:
    """Return the variables in use whose types may be inductive, the highest `scores` first."""
    entries = (
        entry
        for entry in reversed(view.variables)
        if entry.name in view.used_variables and entry.type.kind in (TermKind.IND, TermKind.CONST)
    )
    return sorted(entries, key=lambda e: (-scores.get(e.name, 0.0), _count_unrollings(view, e)))


def _generate_structural(view: GoalView) -> Iterator[Move]:
    """Yield inductions on the variables that functions recurse on, and then on others."""
    scores = score_recursion_variables(view)
    candidates = list_inductive_variables(view, scores)
    candidates = [entry for entry in candidates if view.scope.may_be_recursive(entry.type)]
    for entry in candidates[:_MAX_VARIABLES]:
        reversion, induction = _create_reversion(view, entry), Tactic("induction", (entry.name,))
        # A function is seldom what changes in a recursive call.
        functions = [variable.name for variable in view.variables if variable.type.is_product]
        of_data = _create_reversion(view, entry, fixed=functions)
        yield create_split(view, *of_data, induction)
        if reversion != of_data:
            yield create_split(view, *reversion, induction)
        yield create_move(*reversion, induction)
        if reversion:
            yield create_split(view, induction)
        if principle := _PRINCIPLES.get(entry.type.name):
            using = Tactic("induction", (entry.name,), clause=f"using {principle}")
            yield create_move(*reversion, using)
        if outer := [e.name for e in view.local_propositions if e.is_induction_hypothesis]:
            # An auxiliary fact is proved more easily without the enclosing induction's hypotheses.
            reversion = _create_reversion(view, entry, fixed=functions, cleared=outer)
            yield create_split(view, Tactic("clear", tuple(outer)), *reversion, induction)


def _generate_on_derivations(view: GoalView) -> Iterator[Move]:
    """Yield an induction on each derivation, remembering the indices that are not variables."""
    derivations = (entry for entry in reversed(view.local_propositions) if entry.is_derivation)
    for entry in (entry for entry in derivations if view.scope.may_be_recursive(entry.type)):
        compound = [term for term in view.list_indices(entry) if not term.is_variable]
        induction = Tactic("induction", (entry.name,))
        if not compound:
            yield create_split(view, *_create_reversion(view, entry), induction)
            continue
        yield create_move(*_create_reversion(view, entry), induction)
        remembering, equations = [], []
        for index, term in enumerate(compound):
            equations.append(view.create_fresh_name(f"E{index or ''}"))
            clause = f"as {view.create_fresh_name(f'i{index or ""}')} eqn:{equations[-1]}"
            remembering.append(Tactic("remember", (view.format_argument(term),), clause=clause))
        if all(tactic.arguments[0] for tactic in remembering):
            # Once remembered, the variables of an index no longer occur in the derivation.
            fixed = frozenset().union(
                *(t.variables for t in entry.type.arguments if t not in compound)
            )
            reverted = [name for name in _list_generalized(view, fixed) if name != entry.name]
            reversion = Tactic("revert", (*reverted, *equations), has_optional_arguments=True)
            yield create_move(*remembering, reversion, induction)


def _generate_functional(view: GoalView) -> Iterator[Move]:
    """Yield `functional induction` for each call of a function that `Function` defined."""
    for term in view.conclusion_subterms:
        is_call = term.kind == TermKind.CONST and term.arguments
        if is_call and view.scope.declarations.has_global(
            f"{view.scope.get_head_name(term)}_equation"
        ):
            yield create_move(Tactic("functional induction", (view.format_argument(term),)))


@define_generator("induction")
def generate_inductions(view: GoalView) -> Iterator[Move]:
    """Yield the structural, derivation and functional inductions for an introduced goal."""
    if not view.conclusion.is_product and not view.goal.has_evars:
        yield from _generate_structural(view)
        yield from _generate_on_derivations(view)
        yield from _generate_functional(view)
