"""Finding a solver of the standard library that would close a goal, but is not imported."""

from collections.abc import Callable
from contextlib import suppress

from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.refuting.errors import OutOfTimeError, UntestableError
from whytac.refuting.scratch import ScratchState
from whytac.search.goal_view import GoalView
from whytac.search.predicates import arithmetic
from whytac.search.scope import SearchScope

IMPORT_TIMEOUT, _SOLVER_TIMEOUT = 5.0, 0.5
# Each solver has its module, and a test for the goals that are worth the time of that import.
_SOLVERS: dict[str, tuple[str, Callable[[GoalView], object]]] = {
    "lia": ("Lia", lambda view: arithmetic.is_linear(view) or arithmetic.find_constraint(view)),
    "nia": ("Lia", arithmetic.find_nonlinear_term),
    "lra": ("Lra", arithmetic.is_real),
}
SOLVER_MODULES = {tactic: module for tactic, (module, _) in _SOLVERS.items()}


def format_import(module: str) -> str:
    """Return the command that imports `module` of the standard library."""
    return f"Require Import {module}."


def describe_missing_import(context: ProofContext, goal: TracedGoal) -> str | None:
    """Return a sentence that names an import with which Coq has closed `goal`, or None.

    Coq's state is unchanged afterwards.
    """
    view = GoalView(SearchScope(context), goal, ())
    scratch = ScratchState(context.environment.document)
    for tactic, (module, is_relevant) in _SOLVERS.items():
        if goal.goal.has_evars or not is_relevant(view) or view.scope.has_tactic(tactic):
            continue
        command = format_import(module)
        with (
            suppress(OutOfTimeError, UntestableError),
            scratch.open_goal(goal.goal, IMPORT_TIMEOUT) as statement,
        ):
            scratch.send(command, IMPORT_TIMEOUT, persistent=True)
            proof = f"Definition whytac_proof : {statement} := ltac:(intros; {tactic})."
            if not scratch.send(proof, _SOLVER_TIMEOUT).error:
                return f"With `{command}` above the lemma, `{tactic}` closes the goal."
    return None
