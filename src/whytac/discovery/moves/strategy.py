"""The order in which the kinds of step are proposed at a normalized goal."""

from collections.abc import Iterator

from whytac.discovery.conjectures.patterns import Pattern
from whytac.discovery.moves import conclusions, hypotheses, splits
from whytac.discovery.moves.induction import generate_inductions
from whytac.discovery.moves.lemma_applications import (
    generate_contradictions,
    generate_generalizations,
    generate_identifications,
)
from whytac.discovery.moves.lemma_rewrites import generate_lemma_rewrites, generate_permutations
from whytac.discovery.view import Proposal, SequentView
from whytac.refuting import terms


def _has_constant_accumulator(view: SequentView) -> bool:
    """Return whether a call has a constant where its function changes that argument."""
    theory = view.theory
    return any(
        not any(theory.get_data_type(v, view.variables) for v in terms.list_variables(argument))
        for term in view.subterms
        if theory.is_recursive_call(term) and not theory.is_arithmetic(term)
        if (definition := theory.get_definition(term))
        for index, argument in enumerate(term.arguments)
        if index in definition.changing_indices
    )


def generate_proposals(view: SequentView, *, is_lemma_root: bool) -> Iterator[Proposal]:
    """Yield the steps for `view`, the most promising first. Each kind is computed on demand."""
    if not view.is_below_induction:
        if any(isinstance(mark, Pattern) for mark in view.marks) or _has_constant_accumulator(view):
            yield from generate_lemma_rewrites(view)
        if view.split_depths or splits.has_nonrecursive_inspection(view):
            yield from splits.generate_splits(view)
        if not is_lemma_root:
            yield from splits.generate_splits(view, is_explicit=True)
            yield from generate_permutations(view)
        yield from generate_inductions(view)
    yield from hypotheses.generate_hypothesis_uses(view)
    if view.is_below_induction:
        yield from generate_contradictions(view)
    yield from splits.generate_splits(view)
    yield from conclusions.generate_congruences(view)
    yield from generate_identifications(view)
    yield from generate_lemma_rewrites(view)
    yield from generate_permutations(view)
    yield from hypotheses.generate_forward_steps(view)
    yield from conclusions.generate_introductions(view)
    yield from splits.generate_inversions(view)
    yield from splits.generate_reducing_splits(view)
    yield from generate_generalizations(view)
    yield from generate_lemma_rewrites(view, is_large=True)
    yield from hypotheses.generate_equation_rewrites(view)
    yield from splits.generate_late_splits(view)
    if view.is_below_induction:
        yield from generate_inductions(view)
