"""The goals of the inductive prover, and the steps that Coq has run at them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from whytac.corpus.environment import StateId
from whytac.discovery.view import Proposal, SequentView
from whytac.search.script import ProofScript


class Attempt(NamedTuple):
    """A `proposal` that works, and the goals that it leaves."""

    proposal: Proposal
    children: list[GoalNode]


@dataclass(eq=False, kw_only=True)
class GoalNode:
    """The goal of `view`, which is alone in focus at `state`."""

    view: SequentView
    state: StateId
    parent: GoalNode | None = None
    # Whether it is part of the proof of a conjecture, and not of the user's goal.
    is_in_lemma: bool = False
    # Those that have been run, and the source of more.
    attempts: list[Attempt] = field(default_factory=list)
    pending: Iterator[Attempt] | None = None
    proof: ProofScript | None = None
    # The highest cost limit with which it has not been solved.
    failed_cost_limit: float = -math.inf
    # Whether a higher one would try more steps.
    is_limited: bool = True

    def iterate_ancestry(self) -> Iterator[GoalNode]:
        """Yield this node, and then its ancestors."""
        node: GoalNode | None = self
        while node:
            yield node
            node = node.parent
