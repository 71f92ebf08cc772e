"""The learned ranker's tactics."""

import re
from collections.abc import Iterator

from whytac.search.goal_view import GoalView
from whytac.search.move import Move, create_move, define_generator, encode_rate

# Normalization introduces everything, and an induction reverts what it needs.
_PLAIN_INTRODUCTION = re.compile(r"intros?(?: [\w'?]+)*")
_NAMING_PATTERN = re.compile(r" as \[[\w'?| ]*\]")


@define_generator("ranker")
def generate_ranked_moves(view: GoalView) -> Iterator[Move]:
    """Yield the ranker's tactics. Those that differ only in the names they give are one move."""
    for ranked in view.ranked_tactics:
        if not (view.conclusion.is_product and _PLAIN_INTRODUCTION.fullmatch(ranked.tactic)):
            evidence = {"authors' choices: text": encode_rate(ranked.probability)}
            yield create_move(_NAMING_PATTERN.sub("", ranked.tactic), evidence=evidence)
