"""All predicates, and their evaluation as the bits of an integer."""

from collections.abc import Iterator

from whytac.search.goal_view import GoalView
from whytac.search.predicates import (
    arithmetic,
    computation,
    data,
    derivations,
    effects,
    goal,
    statements,
)
from whytac.search.predicates.definition import Domain, OutcomePredicate, PredicateTable
from whytac.search.scoring.action import Action, Subject, SubjectKind

PREDICATES: dict[str, OutcomePredicate] = {
    predicate.name: predicate
    for module in (goal, arithmetic, computation, data, statements, derivations, effects)
    for table in vars(module).values()
    if isinstance(table, PredicateTable)
    for predicate in table
}
BITS = {name: 1 << index for index, name in enumerate(PREDICATES)}
# The names of the predicates that can be tested only after a step has run.
EFFECTS = frozenset(name for name, item in PREDICATES.items() if item.domain is Domain.EFFECT)
_TESTS = {
    domain: [(BITS[p.name], p.test) for p in PREDICATES.values() if p.domain is domain]
    for domain in Domain
}


def compute_facts(domain: Domain, *arguments: object) -> int:
    """Return the bits of the predicates of `domain` that hold of `arguments`."""
    return sum(bit for bit, test in _TESTS[domain] if test(*arguments))


def iterate_subject_domains(subject: Subject) -> Iterator[tuple[Domain, object]]:
    """Yield each domain whose predicates apply to `subject`, with the argument of their tests."""
    if subject.term:
        is_definition = subject.kind is SubjectKind.DEFINITION
        yield Domain.DEFINITION if is_definition else Domain.TERM, subject.term
    if subject.entry:
        yield Domain.HYPOTHESIS if subject.fact else Domain.VARIABLE, subject.entry
    if subject.fact:
        yield Domain.STATEMENT, subject


def find_witnesses(
    predicate: OutcomePredicate, view: GoalView, action: Action, effect: effects.Effect | None
) -> object:
    """Return the result of the test of `predicate` on a step; false if it does not apply to it."""
    if predicate.domain is Domain.GOAL:
        return predicate.test(view)
    if predicate.domain is Domain.EFFECT:
        return effect and predicate.test(effect)
    arguments = dict(iterate_subject_domains(action.subject) if action.subject else ())
    argument = (arguments | {Domain.ACTION: action}).get(predicate.domain)
    return argument and predicate.test(view, argument)
