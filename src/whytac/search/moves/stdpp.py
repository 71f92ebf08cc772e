"""The solvers and simplifiers of std++, for goals about its sets and finite maps."""

from collections.abc import Iterator

from whytac.search.goal_view import GoalView
from whytac.search.move import Move, create_library_move, define_generator

_SET_OPERATIONS = frozenset(
    f"stdpp.base.{name}"
    for name in ("elem_of", "subseteq", "union", "intersection", "difference", "disjoint")
)
_LOOKUP, _DECIDE = "stdpp.base.lookup", "stdpp.base.decide"


@define_generator("stdpp")
def generate_stdpp_moves(view: GoalView) -> Iterator[Move]:
    """Yield the std++ tactics for the operations that the goal mentions."""
    paths = view.global_paths
    if not _SET_OPERATIONS.isdisjoint(paths):
        yield create_library_move(0.8, "set_solver", max_subgoals=0)
    if _LOOKUP in paths:
        introduction = ["intros"] * view.conclusion.is_product
        yield create_library_move(0.6, *introduction, "by simplify_map_eq")
        yield create_library_move(0.2, "simplify_map_eq")
    if _DECIDE in paths:
        yield create_library_move(0.5, "case_decide")
