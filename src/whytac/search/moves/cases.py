"""Case analysis on variables, on what a `match` inspects, on comparisons and on derivations."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

from whytac.corpus import labels
from whytac.corpus.symbols import TermKind, get_base_name
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, create_move, define_generator
from whytac.search.moves.induction import list_inductive_variables, score_recursion_variables
from whytac.search.moves.normalization import count_cases, create_inversion, create_split
from whytac.search.step import Tactic
from whytac.search.terms import Term, is_comparison

_MAX_SPLITS, _MAX_JOINT_SPLITS, _MAX_CASES = 5, 3, 250
# Deciders of equality for the standard library's types.
_EQUALITY_DECIDERS = {
    "Coq.Init.Datatypes.nat": "Nat.eq_dec",
    "Coq.Numbers.BinNums.Z": "Z.eq_dec",
    "Coq.Numbers.BinNums.N": "N.eq_dec",
    "Coq.Numbers.BinNums.positive": "Pos.eq_dec",
}


def _generate_specified_splits(view: GoalView, term: Term) -> Iterator[Move]:
    """Yield a `destruct` of the `reflect` or `BoolSpec` lemma of the test `term`, by its name."""
    if term.kind != TermKind.CONST or not term.arguments:
        return
    arguments = [*map(view.format_argument, term.arguments)]
    name = view.scope.get_head_name(term)
    if all(arguments) and view.scope.declarations.has_global(f"{name}_spec"):
        instance = f"(@{name}_spec {' '.join(arguments)})"
        view.terms_by_text[instance] = term
        yield create_split(view, Tactic("destruct", (instance,)))


def _list_inspected_arguments(view: GoalView, call: Term) -> list[Term]:
    """Return a list with the argument that the function of `call` inspects first, if any."""
    definition = view.scope.get_definition(call) if call.variables else None
    indices = definition.matched_indices[:1] if definition else ()
    return [call.arguments[index] for index in indices if index < len(call.arguments)]


def _list_blocking_terms(view: GoalView) -> list[Term]:
    """Return the closed terms that a `match` inspects, directly or in a function's body."""
    blocking = []
    for term in view.subterms:
        if term.kind == TermKind.CASE:
            blocking.append(term.arguments[0])
    for term in view.subterms:
        blocking += [inner for inner in _list_inspected_arguments(view, term) if inner.arguments]
    excluded = (TermKind.CASE, TermKind.CONSTRUCT)
    return [
        term
        for term in dict.fromkeys(blocking)
        if term.kind not in excluded and not term.free_depth and not view.is_parameter_term(term)
    ]


@define_generator("case-split")
def generate_case_splits(view: GoalView) -> Iterator[Move]:
    """Yield a `destruct` of each term that blocks evaluation, and of each comparison."""
    scrutinees = {term.arguments[0] for term in view.subterms if term.kind == TermKind.CASE}
    blocking = _list_blocking_terms(view)[:_MAX_SPLITS]
    # Once such a variable is split, a call on it evaluates with no split of its own.
    split_variables = {term.name for term in scrutinees if term.is_variable}
    blocking.sort(key=lambda term: not term.is_variable and bool(term.variables & split_variables))
    for term in blocking:
        specified = list(_generate_specified_splits(view, term))
        yield from specified
        if argument := view.format_argument(term):
            clause = "" if term.is_variable else "eqn:?"
            move = create_split(view, Tactic("destruct", (argument,), clause=clause))
            move.evidence = {"its generator: has a specification": len(specified)}
            yield move
        for inner in _list_inspected_arguments(view, term) if term in scrutinees else ():
            if inner.is_variable:
                yield create_split(view, Tactic("destruct", (inner.name,)))
    comparisons = (term for term in view.subterms if is_comparison(term) and term not in blocking)
    for term in itertools.islice(comparisons, _MAX_SPLITS):
        yield from _generate_specified_splits(view, term)


@define_generator("destruction")
def generate_destructions(view: GoalView) -> Iterator[Move]:
    """Yield a `destruct` of variables, defined propositions, repeated calls and equalities."""
    if view.conclusion.is_product:
        return
    scores = score_recursion_variables(view)
    variables = [entry for entry in view.variables if entry.name in view.used_variables]
    for entry in list_inductive_variables(view, scores)[:_MAX_SPLITS]:
        yield create_split(view, Tactic("destruct", (entry.name,)))
    blocking = [e.name for e in list_inductive_variables(view, scores) if scores.get(e.name)]
    fresh = [name for name in blocking if not view.count_splits(name)][:_MAX_JOINT_SPLITS]
    if len(fresh) > 1 and math.prod(count_cases(view, name) for name in fresh) <= _MAX_CASES:
        move = create_split(view, Tactic("destruct", tuple(fresh), ", "))
        move.evidence = {"its generator: several variables": 1}
        yield move
    for entry in view.propositions[: 2 * _MAX_SPLITS]:
        if entry.type.kind == TermKind.CONST and not entry.type.has_head(labels.NOT):
            yield create_move(Tactic("destruct", (entry.name,)))
    for entry in view.variables[:_MAX_SPLITS]:
        if entry.name not in view.used_variables and entry.type.arguments:
            yield create_move(Tactic("destruct", (entry.name,)))
    counts = Counter(argument for term in view.subterms for argument in term.arguments)
    calls = (
        term
        for term, count in counts.most_common()
        if count > 1 and term.kind in (TermKind.CONST, TermKind.VAR) and term.arguments
        if term.variables and not term.free_depth and not view.is_parameter_term(term)
    )
    texts = filter(None, map(view.format_argument, calls))
    for text in itertools.islice(texts, _MAX_SPLITS):
        yield create_split(view, Tactic("destruct", (text,), clause="eqn:?"))
    pairs = (
        pair for pair in itertools.combinations(variables[::-1], 2) if pair[0].type is pair[1].type
    )
    for first, second in itertools.islice(pairs, _MAX_SPLITS):
        type_name = get_base_name(first.type.name)
        decider = _EQUALITY_DECIDERS.get(first.type.name, f"{type_name}_eq_dec")
        if first.type.kind in (TermKind.IND, TermKind.CONST) and view.scope.declarations.has_global(
            decider
        ):
            yield create_move(Tactic("destruct", (f"({decider} {first.name} {second.name})",)))


@define_generator("inversion")
def generate_inversions(view: GoalView) -> Iterator[Move]:
    """Yield an inversion of each derivation."""
    if view.conclusion.is_product:
        return
    for entry in view.propositions:
        if entry.is_derivation:
            move = create_move(*create_inversion(entry.name))
            has_constructor = any(term.kind == TermKind.CONSTRUCT for term in entry.type.arguments)
            move.case_count = count_cases(view, entry.name) if has_constructor else 1
            move.normalization_count = 1
            yield move
