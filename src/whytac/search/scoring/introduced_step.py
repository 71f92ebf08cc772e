"""A written step, restated for the goal that the search would have.

Authors split on a quantified variable before they introduce it, while the search introduces
everything and then reverts. Rules are about the search's form.
"""

from typing import NamedTuple

from whytac.context.goal_encoder import ParentStep, TracedGoal
from whytac.corpus.environment import ProofEnvironment, StateId
from whytac.search.scoring.action import Action
from whytac.search.scoring.call import parse_call
from whytac.search.scoring.ranker import GoalRanker


class IntroducedStep(NamedTuple):
    """`tactic` for `traced` at `state`, which leaves the `generalized` names quantified."""

    state: StateId
    traced: TracedGoal
    tactic: str
    generalized: frozenset[str] = frozenset()

    def is_same(self, ranker: GoalRanker, action: Action) -> bool:
        """Return whether `action`, at the goal of `ranker`, does what this step does."""
        variables = {entry.name for entry in ranker.view.variables} & ranker.view.used_variables
        is_general = self.generalized & variables <= action.reverted
        return is_general and action.key == ranker.actions.resolve_step(self.tactic).key


def introduce_all(
    environment: ProofEnvironment, state: StateId, traced: TracedGoal
) -> tuple[StateId, TracedGoal]:
    """Return the state and the goal after `intros` on `traced`, which is in focus at `state`."""
    state = environment.apply_tactic(state, "intros")
    return state, TracedGoal(environment.get_goals(state)[0], ParentStep(traced, "intros", 0, 1))


def introduce_goal(
    environment: ProofEnvironment, state: StateId, traced: TracedGoal, tactic: str
) -> IntroducedStep:
    """Return the equivalent, after `intros`, of `tactic` at `state`; or it, if there is none."""
    call, source = parse_call(tactic), traced.goal
    step = IntroducedStep(state, traced, tactic)
    is_split = call.name in ("induction", "destruct") and not call.remembers
    if not is_split or not source.conclusion.startswith("(forall"):
        return step
    state, traced = introduce_all(environment, state, traced)
    introduced = traced.goal
    entries = introduced.hypotheses[len(source.hypotheses) :]
    names, subject = [entry.name for entry in entries], call.argument
    if subject.isdecimal():
        # `induction 1` is on the first premise.
        premises = [entry.name for entry in entries if entry.is_proposition]
        subject = next(iter(premises[int(subject) - 1 :]), "")
    if all(entry.name != subject for entry in introduced.hypotheses):
        return step
    later = names[names.index(subject) + 1 :] if subject in names else names
    return IntroducedStep(
        state=state,
        traced=traced,
        tactic=f"{call.name} {subject}",
        generalized=call.reverted.union(later if call.name == "induction" else ()),
    )
