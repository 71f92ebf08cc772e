"""How a predicate is defined: its stored name, what it is about, its English and its test."""

import string
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Domain(Enum):
    """What a predicate is about, which determines the arguments of its test."""

    # (view)
    GOAL = auto()
    # (view, term): the tactic's argument is a variable or a term of the goal.
    TERM = auto()
    # (view, entry): it is a variable.
    VARIABLE = auto()
    # (view, entry): it is a hypothesis.
    HYPOTHESIS = auto()
    # (view, subject): it is a hypothesis or a lemma.
    STATEMENT = auto()
    # (view, term): it is a definition, of which `term` is an occurrence.
    DEFINITION = auto()
    # (view, action): the whole step.
    ACTION = auto()
    # (effect): the subgoals that the step left.
    EFFECT = auto()


@dataclass(frozen=True, kw_only=True)
class OutcomePredicate:
    """A condition on a step. Stored rules and outcomes contain its `name`.

    In `english`, `{subject}` and `{target}` are the tactic's arguments, and `{side}` is what the
    subject's operands are called. `test` returns a false value if the predicate does not hold.
    Otherwise it returns the witness for the other field of `english`, a tuple if there are several,
    or any true value if there is none.
    """

    name: str
    domain: Domain
    english: str
    test: Callable[..., object]
    # False if it may rank a step but not explain one, as the age of a hypothesis does.
    is_explanatory: bool = True

    @property
    def witness_fields(self) -> list[str]:
        """The fields of `english` that its witnesses fill, in order."""
        fields = (field for _, field, _, _ in string.Formatter().parse(self.english))
        return [field for field in fields if field and field not in ("subject", "target", "side")]


class PredicateTable(list[OutcomePredicate]):
    """The predicates of one `domain` that a module defines."""

    def __init__(self, domain: Domain) -> None:
        super().__init__()
        self._domain = domain

    def add(
        self, name: str, english: str, test: Callable[..., object], *, is_explanatory: bool = True
    ) -> None:
        """Append the predicate with these fields."""
        self.append(
            OutcomePredicate(
                name=name,
                domain=self._domain,
                english=english,
                test=test,
                is_explanatory=is_explanatory,
            )
        )

    def define[Test: Callable[..., Any]](
        self, name: str, english: str, *, is_explanatory: bool = True
    ) -> Callable[[Test], Test]:
        """Return a decorator that appends the predicate whose test is the decorated function."""

        def add_test(test: Test) -> Test:
            self.add(name, english, test, is_explanatory=is_explanatory)
            return test

        return add_test


def get_first[T](items: Iterable[T]) -> T | None:
    """Return the first of `items`, or None."""
    return next(iter(items), None)
