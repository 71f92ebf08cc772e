"""The stored weights that are learned from Coq's outcomes. Models contain these field names.

A step has two scores, each the log odds that it is the one to take: one before Coq has run it, and
one given that it worked and left subgoals. Every weight is a pair, indexed by `Stage`.
"""

import math
from enum import IntEnum

import msgspec

from whytac.base.archive import require_condition


class Stage(IntEnum):
    """Whether a step is scored before Coq has run it, or after it has worked."""

    BEFORE = 0
    AFTER = 1


class OutcomeRule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Adds `weights` to a step of `family` that has all of `required` and none of `forbidden`.

    `precision` is the share of good steps among its `matches`, and `base_rate` that share for the
    whole family, both in proofs that the rule was not learned from.
    """

    family: str
    required: tuple[str, ...]
    forbidden: tuple[str, ...] = ()
    weights: tuple[float, float] = (0.0, 0.0)
    precision: float = 0.0
    matches: int = 0
    base_rate: float = 0.0
    # Whether it may be shown as the reason for a step.
    is_reason: bool = False


class Policy(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The rules and evidence weights that rank steps. Construction validates the numbers."""

    rules: list[OutcomeRule] = []
    evidence: dict[str, tuple[float, float]] = {}
    # The mean run time of each timing group.
    seconds: dict[str, float] = {}
    # For each move generator, a score that its best move seldom exceeds.
    generator_scores: dict[str, float] = {}

    def __post_init__(self) -> None:
        pairs = [*self.evidence.values(), *(rule.weights for rule in self.rules)]
        numbers = [*(weight for pair in pairs for weight in pair), *self.generator_scores.values()]
        require_condition(all(map(math.isfinite, numbers)), "policy: expected finite weights")
        require_condition(
            all(0 <= seconds < math.inf for seconds in self.seconds.values()),
            "policy.seconds: expected finite values of at least 0",
        )
