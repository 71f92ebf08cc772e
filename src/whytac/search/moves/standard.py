"""The standard tactics, on the newest hypotheses and variables, whether or not they fit.

The search does without them. `suggest` offers them, and their failures show the learner when a
tactic does not work.
"""

from collections.abc import Iterator

from whytac.search.goal_view import GoalView
from whytac.search.move import Move, Phase, create_move, define_generator
from whytac.search.step import Tactic

_MAX_HYPOTHESES, _MAX_VARIABLES = 4, 2
_PLAIN_TACTICS = "intros split left right constructor eexists f_equal simpl subst symmetry exfalso"
_CLOSERS = "congruence tauto ring"
_ON_VARIABLE = ("destruct", "induction", "exists")
_ON_HYPOTHESIS = ("apply", "rewrite", "rewrite <-", "destruct", "inversion", "injection")


@define_generator("standard", Phase.REPLAY)
def generate_standard_tactics(view: GoalView) -> Iterator[Move]:
    """Yield each standard tactic, exactly as a user would write it."""
    yield from map(create_move, _PLAIN_TACTICS.split())
    yield from (create_move(name, max_subgoals=0) for name in _CLOSERS.split())
    if view.scope.has_tactic("lia"):
        yield create_move("lia", max_subgoals=0)
    for entry in view.local_propositions[:_MAX_HYPOTHESES]:
        yield from (create_move(Tactic(name, (entry.name,))) for name in _ON_HYPOTHESIS)
        if entry.is_derivation:
            yield create_move(Tactic("induction", (entry.name,)))
    for entry in view.variables[:_MAX_VARIABLES]:
        yield from (create_move(Tactic(name, (entry.name,))) for name in _ON_VARIABLE)
