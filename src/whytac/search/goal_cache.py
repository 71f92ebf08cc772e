"""Recognizing a goal that the search has met before, up to names and unused hypotheses."""

import re
from collections import defaultdict
from typing import NamedTuple

from whytac.corpus.goal import UNQUALIFIED_NAME, Goal, anonymize_binders
from whytac.search.graph import Node
from whytac.search.move import Move, MoveGenerator, Phase
from whytac.search.scoring.ranker import RankedMove, create_unranked_move
from whytac.search.step import rename_step

# The engine itself makes these moves, from the cache.
REUSE = MoveGenerator(name="reuse", phase=Phase.REPLAY, generate=lambda _view: ())
_COST_TOLERANCE = 1.0


class _Signature(NamedTuple):
    """A goal with its variables numbered by first occurrence, and its unused variables dropped."""

    conclusion: str
    propositions: frozenset[str]
    # The name of each variable and proposition in the goal, by its canonical text.
    names: dict[str, str]


def _compute_signature(goal: Goal) -> _Signature:
    """Return the signature of `goal`."""
    declared = {hypothesis.name for hypothesis in goal.hypotheses}
    placeholders: dict[str, str] = {}

    def replace_name(match: re.Match[str]) -> str:
        name = match[0]
        return placeholders.setdefault(name, f"#{len(placeholders)}") if name in declared else name

    conclusion = UNQUALIFIED_NAME.sub(replace_name, anonymize_binders(goal.conclusion))
    propositions = {
        UNQUALIFIED_NAME.sub(replace_name, anonymize_binders(hypothesis.type)): hypothesis.name
        for hypothesis in goal.hypotheses
        if hypothesis.is_proposition
    }
    variables = {placeholder: name for name, placeholder in placeholders.items()}
    return _Signature(conclusion, frozenset(propositions), propositions | variables)


class GoalCache:
    """The nodes of one search, by the signature of their first goal."""

    def __init__(self) -> None:
        self._signatures: dict[Node, _Signature] = {}
        self._equivalent = defaultdict[tuple[object, ...], list[Node]](list)
        self._solved = defaultdict[str, list[Node]](list)

    def _get_equivalent(self, node: Node) -> list[Node]:
        """Return the nodes that equal `node` up to names and unused variables, itself included."""
        signature = self._signatures[node]
        return self._equivalent[signature.conclusion, signature.propositions, len(node.goals)]

    def add_node(self, node: Node) -> bool:
        """Register `node` at its first visit. Return whether it repeats an unsolved goal.

        That is an equivalent node on a path that costs at most `_COST_TOLERANCE` more.
        """
        self._signatures[node] = _compute_signature(node.goals[0].goal)
        others = self._get_equivalent(node)
        is_repeat = any(other.cost <= node.cost + _COST_TOLERANCE for other in others)
        others.append(node)
        return is_repeat and not any(other.solution for other in others)

    def add_solution(self, node: Node) -> list[Node]:
        """Register that `node` is solved, and return the equivalent nodes that are not."""
        self._solved[self._signatures[node].conclusion].append(node)
        return [other for other in self._get_equivalent(node) if not other.solution]

    def clear_solutions(self) -> None:
        """Stop offering the proofs found so far."""
        self._solved.clear()

    def suggest_moves(self, node: Node) -> list[RankedMove]:
        """Return the first step, renamed, of the nearest solved goal with the same conclusion.

        Its subgoals then match solved goals in turn, so the whole proof is replayed.
        """
        signature = self._signatures[node]
        if not self._solved.get(signature.conclusion):
            return []
        solved = min(
            self._solved[signature.conclusion],
            key=lambda other: len(self._signatures[other].propositions - signature.propositions),
        )
        source = self._signatures[solved]
        renaming = {old: signature.names.get(key, old) for key, old in source.names.items()}
        return [
            create_unranked_move(REUSE, Move(step=rename_step(solved.solution[0].step, renaming)))
        ]
