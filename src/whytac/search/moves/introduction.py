"""Moves on the conclusion's head: simplification, constructors and congruence."""

from collections.abc import Iterator

from whytac.corpus import labels
from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, create_move, define_generator
from whytac.search.moves.normalization import create_simplification
from whytac.search.step import Tactic

_MAX_CONSTRUCTORS = 24


@define_generator("introduction")
def generate_introductions(view: GoalView) -> Iterator[Move]:
    """Yield the moves that the head of the conclusion calls for."""
    conclusion = view.conclusion
    yield create_move(create_simplification(view))
    yield create_move("simpl")
    if conclusion.is_product:
        return
    if conclusion.has_head(labels.OR):
        yield from (create_move(name) for name in ("left", "right"))
    elif conclusion.is_equation:
        _, left, right = conclusion.arguments
        if left.name == right.name and left.arguments:
            yield create_move("f_equal")
        yield create_move("symmetry")
    elif conclusion.kind == TermKind.IND and not conclusion.has_head(labels.EXISTS):
        for constructor in view.scope.get_constructors(conclusion)[:_MAX_CONSTRUCTORS]:
            name = (constructor.name,)
            yield create_move(Tactic("apply", name, alternatives=("constructor",)))
            yield create_move(Tactic("eapply", name), "try eassumption")
    elif conclusion.kind == TermKind.CONST:
        yield create_move("split")
        yield create_move("constructor")
        yield create_move("econstructor")
        yield from (create_move(name) for name in ("left", "right"))
        yield create_move("repeat intro")
        yield create_move("f_equiv" if view.scope.has_tactic("f_equiv") else "symmetry")
    if not conclusion.has_head(labels.FALSE) and view.propositions:
        yield create_move("exfalso")
