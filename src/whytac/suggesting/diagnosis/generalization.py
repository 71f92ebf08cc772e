"""Generalizing the variables that an induction would leave fixed."""

import dataclasses
from collections.abc import Collection, Iterator

from whytac.corpus.goal import UNQUALIFIED_NAME
from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import GoalView
from whytac.search.predicates.computation import find_fixed_change
from whytac.search.scoring.action import ActionResolver
from whytac.search.terms import Term
from whytac.suggesting.diagnosis.step import TacticStep
from whytac.suggesting.records import Diagnosis


def format_names(names: Collection[str]) -> str:
    """Return `names`, quoted and joined by "and"."""
    return " and ".join(f"`{name}`" for name in names)


def list_generalizations(step: TacticStep, variables: Collection[str]) -> list[str]:
    """Return replacements for the induction `step` that generalize `variables`, the best first.

    Each introduces them again, so that the cases have the same names in their contexts. The list
    is empty if the subject of the induction depends on one of `variables`.
    """
    names: list[str] = []
    for entry in step.goal.hypotheses:
        dependencies = UNQUALIFIED_NAME.findall(f"{entry.type} {entry.body or ''}")
        if entry.name in variables or any(name in names for name in dependencies):
            names.append(entry.name)
    if step.call.argument in names:
        return []
    # The first fails if Coq gives one of `names` to a constructor's argument.
    return [
        f"revert {' '.join(names)}; {step.text}; intros {' '.join(names)}",
        f"{step.text} in {', '.join(names)} |- *",
    ]


def _get_recursion_variable(view: GoalView, call: Term) -> str:
    """Return the variable on which `call` recurses, or "" if there is none."""
    definition = view.scope.get_definition(call)
    if not definition or (index := definition.recursive_index) is None:
        return ""
    return next((term.name for term in call.arguments[index : index + 1] if term.is_variable), "")


def _find_changing_variables(step: TacticStep) -> dict[str, str]:
    """Return the variables that a recursion on the subject of `step` changes, with the reasons."""
    view, reasons = step.view, dict[str, str]()
    action = ActionResolver(view).resolve_step(f"induction {step.call.argument}")
    while pair := find_fixed_change(view, dataclasses.replace(action, reverted=frozenset(reasons))):
        variable, function = pair[0].name, view.scope.get_head_name(pair[1])
        reasons[variable] = f"changes in the recursive call of `{function}`"
    return reasons


def _find_coupled_variables(step: TacticStep) -> dict[str, str]:
    """Return the variables that a premise couples to the subject of `step`, with the reasons.

    Such a premise equates a recursion on the variable with a recursion on the subject.
    """
    view, subject = step.view, step.call.argument
    premises = [entry.type for entry in view.local_propositions]
    premises += [t.arguments[0] for t in view.conclusion_subterms if t.kind == TermKind.ARROW]
    equations: dict[str, Term] = {}
    for premise in (premise for premise in premises if premise.is_equation):
        names = {_get_recursion_variable(view, side) for side in premise.arguments[1:]}
        if subject in names:
            equations |= dict.fromkeys(names - {subject, ""}, premise)
    return {
        name: f"must change together with `{subject}` in {step.describe_term(equation)}"
        for name, equation in equations.items()
    }


def diagnose_fixed_variable(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield a diagnosis if the induction `step` fixes a variable that changes with its subject."""
    step.request.disable_notation()
    reasons = _find_changing_variables(step) | _find_coupled_variables(step)
    names = [name for name in reasons if not step.view.context[name].is_section_variable]
    if names and (fixes := step.find_fixes(list_generalizations(step, names))):
        message = (
            f"`{names[0]}` {reasons[names[0]]}, but the induction hypothesis will be fixed to "
            f"this `{names[0]}`, so generalize {format_names(names)} first."
        )
        yield Diagnosis(kind="fixed_variable", message=message, fixes=fixes)
