"""The indices of a derivation that a case split on it forgets."""

from whytac.search.style import format_in_notation
from whytac.search.terms import Term
from whytac.suggesting.diagnosis.step import TacticStep


def list_forgotten_indices(step: TacticStep) -> list[Term]:
    """Return the indices of the subject of the case split `step` that are not variables."""
    subjects = (entry for entry in step.goal.hypotheses if entry.name == step.call.argument)
    if not any(entry.is_proposition for entry in subjects):
        return []
    indices = step.view.list_indices(step.view.context[step.call.argument])
    return [term for term in dict.fromkeys(indices) if not term.is_variable]


def list_remembering_steps(step: TacticStep, indices: list[Term]) -> list[str]:
    """Return replacements for `step` that keep an equation for each of `indices`, the best first.

    The last has kernel terms, for an index whose notation hides an argument.
    """
    view, environment = step.view, step.request.environment
    kernel_terms = [*map(view.format_argument, indices)]
    if not all(kernel_terms):
        return []
    clauses = [
        f"as {view.create_fresh_name(f'index{suffix}')} eqn:{view.create_fresh_name(f'E{suffix}')}"
        for suffix in ([""] if len(indices) == 1 else range(1, len(indices) + 1))
    ]
    printed_terms = [format_in_notation(environment, step.state, term) for term in kernel_terms]
    return [
        "".join(f"remember {t} {clause}; " for t, clause in zip(terms, clauses, strict=True))
        + step.text
        for terms in (printed_terms, kernel_terms)
    ]
