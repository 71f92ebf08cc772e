"""The form in which Coq runs a move, and whether its result is of any use."""

from collections.abc import Collection, Sequence

from whytac.corpus.goal import Goal
from whytac.search.move import Move, MoveGenerator, Phase
from whytac.search.step import Step, Tactic, format_step

LOOKAHEAD = Tactic("auto", alternatives=("assumption", "reflexivity"))


def add_lookahead(generator: MoveGenerator, move: Move) -> Step:
    """Return the step of `move`, followed by `auto` if it is unsafe and may leave subgoals.

    That closes trivial subgoals in the same call, so they are never printed or visited.
    """
    is_extended = generator.phase is Phase.UNSAFE and move.max_subgoals > 0
    return (*move.step, LOOKAHEAD) if is_extended else move.step


def format_attempt(move: Move, step: Step) -> str:
    """Return the tactic that Coq runs for `move`, whose tactics with any lookahead are `step`."""
    return f"solve [ {move.text} ]" if move.max_subgoals == 0 else format_step(step)


def _get_assumptions(goal: Goal) -> set[tuple[str, str | None]]:
    """Return the type and the body of each hypothesis of `goal`."""
    return {(hypothesis.type, hypothesis.body) for hypothesis in goal.hypotheses}


def makes_progress(goal: Goal, subgoals: Sequence[Goal], ancestors: Collection[str]) -> bool:
    """Return whether none of `subgoals` repeats `goal`, or has a canonical text in `ancestors`.

    A subgoal with the conclusion of `goal` and no new assumption counts as a repeat.
    """
    for subgoal in subgoals:
        is_weaker = (
            subgoal.conclusion == goal.conclusion
            and not goal.has_evars
            and _get_assumptions(subgoal) <= _get_assumptions(goal)
        )
        if is_weaker or subgoal.canonical_text in ancestors:
            return False
    return True
