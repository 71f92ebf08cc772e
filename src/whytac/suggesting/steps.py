"""Explains the steps of a proof that the search found."""

from collections.abc import Sequence

from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import ParentStep, TracedGoal
from whytac.context.records import ExplainedStep, RuleMatch
from whytac.coq.protocol import UnreadableStateError
from whytac.corpus.environment import StateId
from whytac.suggesting.engine import SuggestionEngine


def explain_steps(
    context: ProofContext, state: StateId, goal: TracedGoal, tactics: Sequence[str]
) -> list[ExplainedStep]:
    """Return each of `tactics` with its best rule. They close `goal`, alone in focus at `state`."""
    environment, parents, steps = context.environment, [goal.parent], []
    for tactic in tactics:
        goals = environment.get_goals(state)
        goal = TracedGoal(goal=goals[0], parent=parents.pop(0) if parents else None)
        steps.append(
            ExplainedStep(tactic=tactic, rule=_find_best_rule(context, goal, state, tactic))
        )
        state = environment.apply_tactic(state, tactic)
        count = len(environment.get_goals(state)) - len(goals) + 1
        parents[:0] = [
            ParentStep(source=goal, tactic=tactic, branch_index=index, subgoal_count=count)
            for index in range(count)
        ]
    return steps


def _find_best_rule(
    context: ProofContext, goal: TracedGoal, state: StateId, tactic: str
) -> RuleMatch | None:
    """Return the best rule for `tactic` at `goal`; None if there is none or it is past a limit."""
    try:
        engine = SuggestionEngine(context, goal, state)
    except UnreadableStateError:
        return None
    assessment = engine.advisor.assess_tactic(tactic, is_run=True)
    return next(iter(assessment.supporting), None) if assessment else None
