"""Result records that suggesting and proving share. Importing them does not load Numba."""

from typing import Literal

import msgspec

from whytac.explaining.highlight import Highlight


class HypothesisText(msgspec.Struct, frozen=True, kw_only=True):
    """A context entry as Coq prints it. `body` is the value of a local definition."""

    name: str
    type: str
    body: str | None = None


class GoalText(msgspec.Struct, frozen=True, kw_only=True):
    """A goal as Coq prints it."""

    conclusion: str
    hypotheses: list[HypothesisText]


class RuleMatch(msgspec.Struct, frozen=True, kw_only=True):
    """A rule at one goal, with the subterms that satisfy it in `marks`.

    `precision` is the share of its `matches`, in held-out proofs, at which the step was good; or,
    if it `predicts` a choice, at which the author chose it. `base_rate` is that share without the
    rule's conditions.
    """

    prolog: str
    english: str
    precision: float
    matches: int
    base_rate: float
    weight: float
    marks: list[Highlight] = []
    predicts: Literal["outcome", "choice"] = "outcome"


class ExplainedStep(msgspec.Struct, frozen=True, kw_only=True):
    """One tactic of a found proof, with the best rule that supports it if there is one."""

    tactic: str
    rule: RuleMatch | None
