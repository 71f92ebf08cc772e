"""Moves, and the named generators that propose them."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from whytac.search.step import Step, Tactic, format_step
from whytac.tactics.lexer import get_tactic_name

if TYPE_CHECKING:
    from whytac.search.goal_view import GoalView

# Rates well below this are as little evidence as a rate of 0.
_MIN_RATE = 0.003


class Phase(Enum):
    """When the search tries a generator's moves."""

    # At a goal's first visit, before anything else.
    QUICK = auto()
    # At the first visit too. These preserve provability, so only the first that works is kept.
    SAFE = auto()
    # By their scores. Each is followed by `auto`.
    UNSAFE = auto()
    # By their scores, and exactly as they are written: they continue a known proof.
    REPLAY = auto()


@dataclass(kw_only=True, slots=True)
class Move:
    """A step to try at a goal."""

    step: Step
    # The step counts as failed if it leaves more subgoals; 0 means that it must close the goal.
    max_subgoals: int = 32
    # What only its generator knows of it, by a name of the form "component: detail". The policy
    # learns a weight for each name.
    evidence: Mapping[str, float] | None = None
    # Moves with the same `timing_group` take similar times; by default, the first tactic's name.
    timing_group: str = ""
    # The number of cases that a split has, before any is closed.
    case_count: int = 1
    # How many tactics at the end of `step` only normalize its subgoals.
    normalization_count: int = 0
    # For a tactic that the standard library lacks: a guess at the probability that it is good. It
    # bounds the move's score from below, until the policy has outcomes for its generator.
    estimate: float = 0.0
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.text = format_step(self.step)
        self.timing_group = self.timing_group or get_tactic_name(self.step[0].name)


def encode_rate(rate: float) -> float:
    """Return the value that a probability or a `rate` has as evidence; 0 for a rate of 0."""
    return math.log1p(rate / _MIN_RATE)


def create_move(
    *tactics: str | Tactic, max_subgoals: int = 32, evidence: Mapping[str, float] | None = None
) -> Move:
    """Return the move that runs `tactics` in sequence."""
    step = tuple(Tactic(tactic) if isinstance(tactic, str) else tactic for tactic in tactics)
    return Move(step=step, max_subgoals=max_subgoals, evidence=evidence)


def create_library_move(estimate: float, *tactics: str | Tactic, max_subgoals: int = 32) -> Move:
    """Return the move that runs `tactics` in sequence, with this `Move.estimate`."""
    evidence = {"its generator: estimate": math.log(estimate)}
    move = create_move(*tactics, max_subgoals=max_subgoals, evidence=evidence)
    move.estimate = estimate
    return move


@dataclass(frozen=True, kw_only=True)
class MoveGenerator:
    """`name` keys statistics and learned weights. `generate` yields like moves best first."""

    name: str
    phase: Phase
    generate: Callable[[GoalView], Iterable[Move]]


def define_generator(
    name: str, phase: Phase = Phase.UNSAFE
) -> Callable[[Callable[[GoalView], Iterable[Move]]], MoveGenerator]:
    """Return a decorator that makes a function into a `MoveGenerator` with these fields."""
    return lambda generate: MoveGenerator(name=name, phase=phase, generate=generate)
