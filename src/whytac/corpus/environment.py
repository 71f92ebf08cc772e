"""The interface through which tactics are run on an open proof, and its outcomes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from whytac.corpus.goal import Goal

# An opaque, immutable handle on a proof state. It stays valid while its environment is open.
type StateId = tuple[str, ...]


class StateUnavailableError(Exception):
    """Replaying the tactics that lead to a state failed or timed out."""


@dataclass(frozen=True, kw_only=True, slots=True)
class TacticSuccess:
    """The tactic replaced its goal by `subgoals`; `state` is the proof state after it."""

    state: StateId
    subgoals: tuple[Goal, ...]
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True, slots=True)
class TacticFailure:
    """Coq refused the tactic. `reason` is set where whytac knows more than that."""

    reason: str = "it does not apply here"
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True, slots=True)
class TacticTimeout:
    """The tactic was interrupted after `seconds`."""

    seconds: float


@dataclass(frozen=True, kw_only=True, slots=True)
class TacticRejected:
    """The text failed validation, and never reached Coq."""

    seconds: float = 0.0


type TacticOutcome = TacticSuccess | TacticFailure | TacticTimeout | TacticRejected


class ProofEnvironment(Protocol):
    """An open proof whose states can be visited in any order.

    A method that takes a `state` raises `StateUnavailableError` if it cannot be reached again.
    """

    def get_goals(self, state: StateId, *, notation: bool = False) -> tuple[Goal, ...]:
        """Return the goals in focus, as kernel terms or in the user's `notation`."""

    def try_tactics(
        self,
        state: StateId,
        tactics: Sequence[str],
        *,
        timeout: float,
        goal_index: int = 0,
        notation: bool = False,
        strict: bool = True,
        total_timeout: float = math.inf,
        known_goal: Goal | None = None,
    ) -> list[TacticOutcome]:
        """Run each tactic separately on one goal, for `timeout` seconds each; return the outcomes.

        With `strict`, a tactic fails if it admits a goal, and the goals that it shelves count as
        subgoals. Without, which is faster, it fails if it makes no progress, and the outcomes end
        at the first tactic that closes the goal. Tactics that start after `total_timeout` seconds
        time out at once. Passing the goal as `known_goal` saves printing its hypotheses again.
        """

    def apply_tactic(self, state: StateId, tactic: str, goal_index: int = 0) -> StateId:
        """Return the state after a tactic that is known to succeed on that goal."""

    def focus_goal(self, state: StateId, goal_index: int) -> StateId:
        """Return the state in which only the goal at `goal_index` is in focus."""

    def get_output(self, state: StateId, tactic: str, *, timeout: float) -> str:
        """Return what `tactic` prints at the first goal, or an empty string if it fails."""
        ...

    def format_term(self, state: StateId, term: str, goal_index: int = 0) -> str | None:
        """Return a kernel term in the user's notation, or None if it is ill-formed in the goal."""
