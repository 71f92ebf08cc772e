"""Generalizing a stuck goal for as long as it passes the tests."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whytac.discovery import matching
from whytac.discovery.conjectures.equations import CONFIRMATION_CASE_COUNT
from whytac.discovery.theory import Theory
from whytac.refuting import terms
from whytac.refuting.screening.screen import DEFAULT_CASE_COUNT, Verdict
from whytac.refuting.screening.sequents import Sequent
from whytac.refuting.terms import Term

# A term with more occurrences is generalized at all of them, or not at all.
_MAX_OCCURRENCES = 6
_MAX_SUBTERMS = 40


class Generalization(NamedTuple):
    """A `sequent` that gives the goal when its new variables are replaced by their `values`."""

    sequent: Sequent
    values: dict[Term, Term]

    @property
    def propositions(self) -> tuple[Term, ...]:
        """The premises, and then the conclusion."""
        return *self.sequent.premises, self.sequent.conclusion

    def count_occurrences(self, term: Term) -> int:
        """Return how often `term` occurs in the premises and the conclusion."""
        return sum(matching.list_occurrences(item).count(term) for item in self.propositions)

    def replace_term(
        self, term: Term, type_: Term, selected: Sequence[int] | None = None
    ) -> Generalization:
        """Return this with a new variable of `type_` for `term`, at the `selected` occurrences."""
        variable, indices = terms.create_local(f"#{len(self.sequent.variables)}"), itertools.count()

        def get_replacement() -> Term:
            return variable if selected is None or next(indices) in selected else term

        *premises, conclusion = (
            matching.replace_occurrences(item, term, get_replacement) for item in self.propositions
        )
        sequent = Sequent({**self.sequent.variables, variable: type_}, tuple(premises), conclusion)
        value = matching.substitute_variables(term, self.values)
        return Generalization(sequent, self.values | {variable: value})

    def replace_premises(self, premises: Sequence[Term]) -> Generalization:
        """Return this with `premises` instead of its own."""
        return self._replace(sequent=self.sequent._replace(premises=tuple(premises)))


class Generalizer:
    """Makes greedy changes to sequents of `theory`. Each keeps a sequent passing its tests."""

    def __init__(self, theory: Theory) -> None:
        self._theory = theory

    def passes_tests(self, candidate: Generalization, case_count: int = DEFAULT_CASE_COUNT) -> bool:
        """Return whether no case violates `candidate`, and some meet premises that can be met."""
        sequent = candidate.sequent.drop_unused_variables()
        is_contradiction = self._theory.get_connective(sequent.conclusion) == "False"
        expected = Verdict.VACUOUS if is_contradiction else Verdict.PASSED
        return self._theory.screen.test_sequent(sequent, case_count) is expected

    def list_generalizations(self, sequent: Sequent) -> list[Generalization]:
        """Return the generalizations of `sequent`, the simplest first, or none if it fails.

        Its first premises are dropped first. A premise may allow a term to be generalized, or
        prevent that, so premises are dropped both before and after terms are.
        """
        start = Generalization(sequent, {})
        if not self.passes_tests(start):
            return []
        reduced = self._drop_premises(start)
        results = {}
        for candidate in (reduced, start)[: 1 + (reduced != start)]:
            if general := self.generalize_fully(candidate):
                results[general.propositions] = general
        return sorted(results.values(), key=self.measure_complexity)

    def generalize_fully(self, candidate: Generalization) -> Generalization | None:
        """Return `candidate` made as general as it can be, or None if more cases then refute it."""
        candidate = self._drop_premises(self._replace_terms(candidate))
        candidate = self._separate_occurrences(self._replace_terms(candidate))
        return candidate if self.passes_tests(candidate, CONFIRMATION_CASE_COUNT) else None

    def measure_complexity(self, candidate: Generalization) -> tuple[int, int]:
        """Return the deepest nesting of calls in `candidate`, and its size."""

        def measure_nesting(term: Term) -> int:
            inner = max(map(measure_nesting, term.children), default=0)
            is_call = self._theory.is_call(term) or self._theory.is_derivation(term)
            return inner + (term.kind == "app" and is_call)

        propositions = candidate.propositions
        return max(map(measure_nesting, propositions)), sum(map(matching.count_nodes, propositions))

    def list_data_terms(self, candidate: Generalization) -> list[tuple[Term, Term]]:
        """Return the subterms that are data but no truth value, with types, the largest first."""
        theory, typed = self._theory, []
        matches = (t for t in matching.list_subterms(candidate.propositions) if t.kind == "match")
        branch_constants = {item.children[1] for match in matches for item in match.children[2:]}
        for term in matching.list_subterms(candidate.propositions):
            type_ = theory.get_data_type(term, candidate.sequent.variables)
            is_flag = term.kind == "name" and theory.is_constructor(term)
            if (
                type_
                and term not in branch_constants
                and not (is_flag and not theory.is_recursive_type(type_))
            ):
                typed.append((term, type_))
        return sorted(typed, key=lambda pair: -matching.count_nodes(pair[0]))[:_MAX_SUBTERMS]

    def _drop_premises(self, candidate: Generalization) -> Generalization:
        """Return `candidate` without the premises that it does not need."""
        for premise in candidate.sequent.premises:
            others = [item for item in candidate.sequent.premises if item != premise]
            if self.passes_tests(reduced := candidate.replace_premises(others)):
                candidate = reduced
        return candidate

    def _replace_terms(self, candidate: Generalization) -> Generalization:
        """Return `candidate` with a variable for each term whose structure it does not need."""
        sides = {s for item in candidate.sequent.premises for s in self._theory.get_sides(item)}
        for term, type_ in self.list_data_terms(candidate):
            # A variable for a whole side would only hide a premise, which is dropped instead.
            roots = candidate.propositions[-1:] if term in sides else candidate.propositions
            is_eligible = not terms.is_variable(term.text) and term in matching.list_subterms(roots)
            if is_eligible and self.passes_tests(replaced := candidate.replace_term(term, type_)):
                candidate = replaced
        return candidate

    def _separate_occurrences(self, candidate: Generalization) -> Generalization:
        """Return `candidate` with new variables for some occurrences of its repeated terms."""
        for term, type_ in self.list_data_terms(candidate):
            subsets = _generate_subsets(candidate.count_occurrences(term), term)
            variants = (candidate.replace_term(term, type_, subset) for subset in subsets)
            candidate = next(filter(self.passes_tests, variants), candidate)
        return candidate


def _generate_subsets(count: int, term: Term) -> Iterator[tuple[int, ...]]:
    """Yield the proper subsets, of two or more, of the `count` occurrences of `term`."""
    # For a variable, a subset and its complement give the same statement.
    first = int(terms.is_variable(term.text))
    for length in range(2, count if count <= _MAX_OCCURRENCES else 0):
        yield from itertools.combinations(range(first, count), length)
