"""Predicates on a hypothesis that is a derivation: a proof of an inductive predicate."""

from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.predicates.definition import Domain, PredicateTable, get_first
from whytac.search.scoring.action import Action
from whytac.search.terms import Term

ON_HYPOTHESIS, ON_ACTION = PredicateTable(Domain.HYPOTHESIS), PredicateTable(Domain.ACTION)


@ON_HYPOTHESIS.define(
    "is_recursive_derivation", "{subject} is built by the recursive rules of {predicate}"
)
def find_recursive_predicate(view: GoalView, entry: ContextEntry) -> Term | None:
    """Return the type of `entry` if it is a recursive inductive predicate."""
    return entry.type if entry.is_derivation and view.scope.may_be_recursive(entry.type) else None


@ON_HYPOTHESIS.define("is_flat_derivation", "{subject} holds by one of the rules of {predicate}")
def find_flat_predicate(view: GoalView, entry: ContextEntry) -> Term | None:
    """Return the type of `entry` if it is an inductive predicate that is not recursive."""
    is_flat = entry.is_derivation and not view.scope.may_be_recursive(entry.type)
    return entry.type if is_flat else None


@ON_HYPOTHESIS.define(
    "has_constructor_index",
    "{subject} is about {term}, whose form decides which rules can derive it",
)
def find_constructor_index(view: GoalView, entry: ContextEntry) -> Term | None:
    """Return the first index of the derivation `entry` that starts with a constructor."""
    return get_first(term for term in view.list_indices(entry) if term.kind == TermKind.CONSTRUCT)


@ON_HYPOTHESIS.define(
    "indices_are_variables", "the indices of {subject} are variables, and the goal mentions one"
)
def has_variable_indices(view: GoalView, entry: ContextEntry) -> bool:
    """Return whether all indices of the derivation `entry` are variables, one in the goal."""
    indices = view.list_indices(entry)
    is_relevant = any(term.name in view.conclusion.variables for term in indices)
    return is_relevant and all(term.is_variable for term in indices)


def _find_compound_index(view: GoalView, action: Action) -> Term | None:
    """Return an index that is not a variable, if `action` is an induction on a derivation."""
    entry = action.subject.entry if action.subject else None
    indices = view.list_indices(entry) if entry and action.family.startswith("induction") else ()
    return get_first(term for term in indices if not term.is_variable)


ON_ACTION.add(
    "remembers_index",
    "{index} of {subject} is not a variable, so it is remembered",
    lambda view, action: action.remembers and _find_compound_index(view, action),
)
ON_ACTION.add(
    "forgets_index",
    "{index} of {subject} is not a variable, so induction forgets it",
    lambda view, action: not action.remembers and _find_compound_index(view, action),
    is_explanatory=False,
)
