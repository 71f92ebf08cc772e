"""Support conditions: rule literals that test a tactic's precedents instead of the state."""

from collections.abc import Iterable
from typing import NamedTuple


class SupportCondition(NamedTuple):
    """True of a candidate whose ranking feature named `feature` is at least `threshold`."""

    feature: str
    threshold: float


# The keys are stored in `Rule.backing`. A candidate has one bit per condition, in a single byte.
SUPPORT_CONDITIONS = {
    "like_earlier": SupportCondition(
        feature="similar states in this file: exact, overall", threshold=0.25
    ),
    "twin_earlier": SupportCondition(
        feature="similar states in this file: exact, closeness", threshold=0.03
    ),
    "like_library": SupportCondition(
        feature="similar library states: exact, overall", threshold=0.125
    ),
    "twin_library": SupportCondition(
        feature="similar library states: exact, closeness", threshold=0.03
    ),
    "same_history": SupportCondition(
        feature="similar states in this file: exact, history", threshold=0.25
    ),
    "used_lately": SupportCondition(feature="use in this file: use, lately", threshold=0.5),
    "in_use": SupportCondition(feature="the steps before: hypothesis, lately", threshold=0.25),
    "repeated": SupportCondition(feature="the steps before: exact, last", threshold=0.5),
}


def encode_support_mask(names: Iterable[str]) -> int:
    """Return a mask with bit `i` set if the `i`th of `SUPPORT_CONDITIONS` is in `names`."""
    return sum(1 << list(SUPPORT_CONDITIONS).index(name) for name in set(names))
