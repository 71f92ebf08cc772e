"""Where two terms differ that a tactic needs to be equal."""

import operator
from collections.abc import Callable

from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import GoalView
from whytac.search.terms import Term
from whytac.suggesting.reasons import RuleFormatter

_NEEDS_HYPOTHESIS = ("goal_is_assumed", "is_goal", "concludes_goal", "hypothesis_concludes")
_NEEDS_EQUAL_SIDES = ("sides_identical", "sides_convertible")


def _is_numeral(term: Term) -> bool:
    """Return whether `term` consists only of constructors, as a printed number does."""
    return all(subterm.kind == TermKind.CONSTRUCT for subterm in term.iterate_subterms())


def find_difference(
    first: Term, second: Term, *, is_equal: Callable[[Term, Term], bool] = operator.is_
) -> tuple[Term, Term, int]:
    """Return the leftmost subterms at which `first` and `second` differ, and the nodes before.

    Subterms for which `is_equal` holds do not differ. Two numerals differ as a whole.
    """
    if _is_numeral(first) and _is_numeral(second):
        return first, second, 0
    if first.kind == second.kind and (first.name == second.name or first.is_product):
        count = 1
        for left, right in zip(first.arguments, second.arguments, strict=False):
            if not is_equal(left, right):
                left, right, inner_count = find_difference(left, right, is_equal=is_equal)
                return left, right, count + inner_count
            count += left.size
    return first, second, 0


def describe_difference(view: GoalView, formatter: RuleFormatter, predicate: str) -> str:
    """Return what the goal has where the failing `predicate` needs equal terms, or else ""."""
    conclusion, subject = view.conclusion, formatter.action.subject
    if predicate in _NEEDS_EQUAL_SIDES and conclusion.is_equation:
        left, right, _ = find_difference(*conclusion.arguments[1:])
        sides = map(formatter.describe_term, (left, right))
        return "the left side has {} where the right has {}".format(*sides)
    entries = [entry for entry in view.propositions if not subject or entry is subject.entry]
    differences = [(entry, *find_difference(entry.type, conclusion)) for entry in entries]
    if predicate not in _NEEDS_HYPOTHESIS or not differences:
        return ""
    entry, actual, expected, shared_count = max(differences, key=lambda item: item[-1])
    if not shared_count or actual is expected:
        return ""
    words = formatter.describe_term(actual, entry.root), formatter.describe_term(expected)
    return "hypothesis `{}` differs: it has {} where the goal has {}".format(entry.name, *words)
