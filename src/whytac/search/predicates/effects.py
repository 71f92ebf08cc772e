"""Predicates on the subgoals that a step left. They read printed terms, and parse nothing."""

import functools
import math
from collections import Counter
from collections.abc import Sequence

from whytac.corpus.goal import Goal
from whytac.corpus.symbols import TermKind
from whytac.search.file_proofs import IDENTIFIER
from whytac.search.goal_view import GoalView
from whytac.search.predicates.definition import Domain, PredicateTable, get_first
from whytac.search.terms import Term

ON_EFFECT = PredicateTable(Domain.EFFECT)
# Bounds on `Effect.growth`, and the value below which the goal counts as smaller.
_MIN_GROWTH, _MAX_GROWTH, _SHRINKING = -1.0, 2.0, -0.2
# The least change in `_measure_overlap` that counts.
_MIN_OVERLAP_GAIN = 0.15
_MAX_COMPARED_HYPOTHESES = 12


@functools.lru_cache(maxsize=2**12)
def _count_identifiers(term: str) -> Counter[str]:
    """Return how often each identifier occurs in the printed `term`."""
    return Counter(IDENTIFIER.findall(term))


def _measure_overlap(first: str, second: str) -> float:
    """Return the Jaccard index of the identifiers of two printed terms, as multisets."""
    left, right = _count_identifiers(first), _count_identifiers(second)
    return (left & right).total() / max((left | right).total(), 1)


def _split_application(term: str) -> list[str]:
    """Return the head and the arguments of the printed `term`."""
    parts, depth = list[str](), 0
    for word in (term[1:-1] if term.startswith("(") else term).split():
        if depth:
            parts[-1] += f" {word}"
        else:
            parts.append(word)
        depth += word.count("(") - word.count(")")
    return parts


def _measure_side_overlap(goal: Goal) -> float:
    """Return the overlap of the sides of the conclusion of `goal`, or 0 if it is no equation."""
    parts = _split_application(goal.conclusion)
    return _measure_overlap(*parts[2:]) if len(parts) == 4 and parts[0].endswith("eq") else 0.0


def _find_closest_hypothesis(goal: Goal) -> tuple[float, str]:
    """Return the largest overlap of a recent hypothesis with the conclusion, and its name."""
    entries = [entry for entry in goal.hypotheses if entry.is_proposition]
    overlaps = (
        (_measure_overlap(entry.type, goal.conclusion), entry.name)
        for entry in entries[-_MAX_COMPARED_HYPOTHESES:]
    )
    return max(overlaps, default=(0.0, ""))


class Effect:
    """A step that reduced the goal of `view` to `subgoals`, out of `case_count` cases."""

    def __init__(self, view: GoalView, subgoals: Sequence[Goal], case_count: int) -> None:
        self.view, self.goal, self.subgoals, self.case_count = view, view.goal, subgoals, case_count

    @functools.cached_property
    def growth(self) -> float:
        """The logarithm of the largest factor by which the changed parts of a subgoal grew."""
        old, growths = set(self.goal.hypotheses), []
        for subgoal in self.subgoals:
            new = set(subgoal.hypotheses)
            old_size, new_size = (
                len(goal.conclusion) + sum(len(e.type) for e in changed if e.is_proposition)
                for goal, changed in ((self.goal, old - new), (subgoal, new - old))
            )
            growths.append(math.log(new_size / old_size))
        return min(max(_MIN_GROWTH, *growths), _MAX_GROWTH)

    def count_in_subgoals(self, identifier: str) -> int:
        """Return the largest number of occurrences of `identifier` in a subgoal's conclusion."""
        return max(_count_identifiers(goal.conclusion)[identifier] for goal in self.subgoals)


for _name, _english, _test in (
    (
        "leaves_evars",
        "it leaves an existential variable",
        lambda e: any(g.has_evars for g in e.subgoals) and not e.goal.has_evars,
    ),
    (
        "exposes_fix",
        "it exposes a `fix`",
        lambda e: any(g.has_fix for g in e.subgoals) and not e.goal.has_fix,
    ),
    (
        "keeps_conclusion",
        "it leaves the conclusion as it is",
        lambda e: any(g.conclusion == e.goal.conclusion for g in e.subgoals),
    ),
    (
        "leaves_false",
        "it leaves `False` to prove",
        lambda e: any(g.conclusion == "False" for g in e.subgoals),
    ),
    (
        "leaves_one_case",
        "only one of its cases is left",
        lambda e: len(e.subgoals) == 1 < e.case_count,
    ),
):
    ON_EFFECT.add(_name, _english, _test, is_explanatory=False)
ON_EFFECT.add(
    "shrinks_goal",
    "what is left to prove is smaller",
    lambda effect: effect.growth < _SHRINKING and len(effect.subgoals) == 1,
)


@ON_EFFECT.define("removes_match", "it gets rid of an `if` or a `match` in the goal")
def removes_match(effect: Effect) -> bool:
    """Return whether each subgoal's conclusion has fewer matches than the goal's."""
    return effect.count_in_subgoals("match") < _count_identifiers(effect.goal.conclusion)["match"]


@ON_EFFECT.define("removes_function", "{function} disappears from the goal")
def find_removed_function(effect: Effect) -> Term | None:
    """Return a call, below the conclusion's head, of a function that no subgoal concludes about."""
    view = effect.view
    calls = (t for t in view.conclusion_subterms[1:] if t.kind == TermKind.CONST and t.arguments)
    return get_first(t for t in calls if not effect.count_in_subgoals(view.scope.get_head_name(t)))


@ON_EFFECT.define("adds_function", "it brings in a new function", is_explanatory=False)
def adds_function(effect: Effect) -> bool:
    """Return whether a subgoal's conclusion has a global that the goal and its context lack."""
    for subgoal in effect.subgoals:
        names = set(_count_identifiers(subgoal.conclusion))
        names.difference_update(entry.name for entry in subgoal.hypotheses)
        if names.difference(*map(_count_identifiers, effect.goal.iterate_terms())):
            return True
    return False


@ON_EFFECT.define("aligns_sides", "the two sides become more alike")
def aligns_sides(effect: Effect) -> bool:
    """Return whether the sides of an equation overlap more in the only subgoal."""
    if len(effect.subgoals) > 1 or not effect.view.conclusion.is_equation:
        return False
    gain = _measure_side_overlap(effect.subgoals[0]) - _measure_side_overlap(effect.goal)
    return gain >= _MIN_OVERLAP_GAIN


@ON_EFFECT.define("approaches_hypothesis", "the goal and {hypothesis} become more alike")
def find_approached_hypothesis(effect: Effect) -> str | None:
    """Return a hypothesis of the goal that overlaps the only subgoal more than any did before."""
    overlap, name = _find_closest_hypothesis(effect.subgoals[0])
    is_closer = overlap >= max(_find_closest_hypothesis(effect.goal)[0] + _MIN_OVERLAP_GAIN, 0.6)
    return name if is_closer and len(effect.subgoals) == 1 and name in effect.view.context else None


@ON_EFFECT.define("exposes_side", "afterwards a side of {hypothesis} occurs in the goal")
def find_enabled_equation(effect: Effect) -> str | None:
    """Return an equation of the goal with a compound side that only a subgoal's conclusion has."""
    return get_first(
        entry.name
        for subgoal in effect.subgoals
        for entry in subgoal.hypotheses[-_MAX_COMPARED_HYPOTHESES:]
        if entry.type.startswith("(@eq ") and entry.name in effect.view.context
        for side in _split_application(entry.type)[2:]
        if " " in side
        and side in " ".join(subgoal.conclusion.split())
        and side not in " ".join(effect.goal.conclusion.split())
    )
