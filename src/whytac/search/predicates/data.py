"""Predicates on a variable or a term that a tactic splits on, generalizes or gives as a witness."""

from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.predicates.definition import Domain, PredicateTable, get_first
from whytac.search.terms import Term, is_comparison

ON_TERM, ON_VARIABLE = PredicateTable(Domain.TERM), PredicateTable(Domain.VARIABLE)

ON_TERM.add(
    "is_test",
    "{subject} is a comparison, with one case for each result",
    lambda _view, t: is_comparison(t),
)
ON_TERM.add(
    "is_in_conclusion",
    "{subject} occurs in the goal",
    lambda view, term: term in view.conclusion_subterms,
    is_explanatory=False,
)
ON_VARIABLE.add(
    "is_parameter",
    "{subject} is a parameter",
    lambda view, entry: entry.is_section_variable or entry.name in view.parameters,
    is_explanatory=False,
)
ON_VARIABLE.add(
    "is_part_of_split",
    "{subject} is a part of a value that was split before",
    lambda view, entry: view.count_splits(entry.name),
    is_explanatory=False,
)
ON_VARIABLE.add(
    "is_binary_number",
    "{subject} is a binary number",
    lambda _view, entry: entry.type.name.startswith("Coq.Numbers.BinNums."),
    is_explanatory=False,
)


@ON_TERM.define("is_on_both_sides", "{subject} occurs on both sides of the goal")
def is_on_both_sides(view: GoalView, term: Term) -> bool:
    """Return whether `term` occurs in both sides of an equation or an equivalence."""
    conclusion = view.conclusion
    sides = (
        conclusion.arguments[-2:]
        if conclusion.is_equation or conclusion.name.endswith(".iff")
        else ()
    )
    return bool(sides) and all(term in side.iterate_subterms() for side in sides)


@ON_TERM.define("links_hypothesis", "{subject} occurs both in the goal and in {hypothesis}")
def find_linked_hypothesis(view: GoalView, term: Term) -> ContextEntry | None:
    """Return the newest hypothesis that has `term`, if the conclusion has it too."""
    entries = view.local_propositions if term in view.conclusion_subterms else ()
    return get_first(entry for entry in entries if term in entry.type.iterate_subterms())


@ON_TERM.define("is_hypothesis_argument", "{hypothesis} states a property of {subject}")
def find_property(view: GoalView, term: Term) -> ContextEntry | None:
    """Return the newest hypothesis that applies a predicate directly to `term`."""
    entries = (entry for entry in view.local_propositions if not entry.type.is_product)
    return get_first(entry for entry in entries if term in entry.type.arguments)


def _count_flat_constructors(view: GoalView, entry: ContextEntry) -> int:
    """Return the constructor count of the type of `entry`, or 0 if that is not flat data."""
    is_flat = entry.type.kind == TermKind.IND and not view.scope.may_be_recursive(entry.type)
    is_used = entry.name in view.used_variables
    return len(view.scope.get_constructors(entry.type)) if is_flat and is_used else 0


ON_VARIABLE.add(
    "has_finite_cases",
    "{subject} is in use, and its type has only a few cases",
    lambda view, entry: _count_flat_constructors(view, entry) > 1,
)
ON_VARIABLE.add(
    "is_record",
    "{subject} is a pair or a record, whose fields can be named",
    lambda view, entry: _count_flat_constructors(view, entry) == 1,
)
