"""The AND/OR graph of a search: goals, and the steps that reduce them to subgoals."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from whytac.context.goal_encoder import TracedGoal
from whytac.corpus.environment import StateId
from whytac.search.move import MoveGenerator
from whytac.search.step import Step

if TYPE_CHECKING:
    from whytac.search.scoring.ranker import GoalRanker, RankedMove


class PendingMove(NamedTuple):
    """An entry in a node's heap: a move to try or, if `ranked` is None, a generator to run."""

    cost: float
    entry_id: int
    generator: MoveGenerator
    ranked: RankedMove | None = None
    # How many times the move has timed out at this node.
    timeout_count: int = 0


@dataclass(eq=False, kw_only=True)
class Node:
    """One goal, or several that share existential variables. Only they are in focus at `state`."""

    goals: tuple[TracedGoal, ...]
    state: StateId
    parent: Edge | None = None
    # The number of steps other than safe ones on the path that created it.
    depth: int = 0
    # The cost of the cheapest active path from the root.
    cost: float = math.inf
    # Whether an equivalent node is already being searched. Its unsafe moves are then deferred.
    is_duplicate: bool = False
    # Set at its first visit.
    ranker: GoalRanker | None = None
    pending: list[PendingMove] = field(default_factory=list)
    tried_texts: set[tuple[str, bool]] = field(default_factory=set)
    # The subgoals of its edges, so that two moves with one result make one edge.
    results: set[tuple[str, ...]] = field(default_factory=set)
    # The sum of the probabilities of its edges, and their number for each `Action.key`.
    total_probability: float = 0.0
    action_counts: Counter[object] = field(default_factory=Counter)
    edges: list[Edge] = field(default_factory=list)
    # The edges whose first unsolved child this is.
    waiting_edges: list[Edge] = field(default_factory=list)
    # The edges of its proof, in the order in which they run; empty while it is unsolved.
    solution: list[Edge] = field(default_factory=list)
    # Its latest entry in the search's queue, or -1. Older entries are stale.
    queue_entry_id: int = -1

    def iterate_ancestry(self) -> Iterator[Node]:
        """Yield this node, and then its ancestors up to the root."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent.source if node.parent else None


@dataclass(eq=False, kw_only=True)
class Edge:
    """`step` reduces `source` to `children`. `cost` is that of the path through it."""

    source: Node
    step: Step
    generator_name: str
    # The text of its move, which lacks the lookahead of `step`.
    move_text: str = ""
    # The goals that the step leaves in place of its own; negative if it closed others too.
    subgoal_count: int
    cost: float
    # Whether a child may be false although `source` is true.
    may_be_unsafe: bool = False
    is_safe: bool = False
    # Whether its step splits the goal, and closes some of the cases itself.
    has_closed_case: bool = False
    # Whether a child has failed a test.
    is_refuted: bool = False
    children: list[Node] = field(default_factory=list)
