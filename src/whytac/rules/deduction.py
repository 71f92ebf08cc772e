"""Syntactic one-step deduction from a state's hypotheses, without reduction.

`nodes` is one state's `NODE_DTYPE` array, and `substitution` the work array of `match_pattern`.
"""

import numpy as np

from whytac.base.kernels import no_alloc_kernel
from whytac.corpus.nodes import Connective, NodeRegion, Operand, get_child_from_end
from whytac.corpus.symbols import TermKind
from whytac.rules.term_matching import find_conclusion, match_pattern


@no_alloc_kernel
def is_assumed(nodes: np.ndarray, term: int) -> bool:
    """Return whether the type of another hypothesis equals the subterm `nodes[term]`."""
    other = nodes[term].next_equal
    while other != term and not (
        nodes[other].region == NodeRegion.HYP and nodes[other].root_index == other
    ):
        other = nodes[other].next_equal
    return bool(other != term)


@no_alloc_kernel
def are_premises_assumed(
    nodes: np.ndarray, statement: int, substitution: np.ndarray, bound_count: int
) -> bool:
    """Return whether each premise of `nodes[statement]` matches some hypothesis.

    The first `bound_count` rows of `substitution` constrain every match.
    """
    while nodes[statement].kind in (TermKind.FORALL, TermKind.ARROW):
        if nodes[statement].kind == TermKind.ARROW and not _has_matching_hypothesis(
            nodes, statement + 1, substitution, bound_count
        ):
            return False
        statement = nodes[statement + 1].end
    return True


@no_alloc_kernel
def _has_matching_hypothesis(
    nodes: np.ndarray, premise: int, substitution: np.ndarray, bound_count: int
) -> bool:
    """Return whether a hypothesis matches `nodes[premise]` under `substitution[:bound_count]`."""
    root = nodes[0].end
    while nodes[root].region == NodeRegion.HYP:
        if (
            nodes[root].root_index == root
            and match_pattern(nodes, premise, nodes, root, substitution, bound_count) >= 0
        ):
            return True
        root = nodes[root].end
    return False


@no_alloc_kernel
def is_subgoal(nodes: np.ndarray, index: int) -> bool:
    """Return whether `intro`, `split`, `left` and `right` can reduce the goal to `nodes[index]`."""
    while index > 0:
        parent = nodes[nodes[index].parent]
        is_body = (
            parent.kind in (TermKind.FORALL, TermKind.ARROW) and parent.end == nodes[index].end
        )
        if not (is_body or (parent.name in (Connective.AND, Connective.OR) and parent.arity == 2)):
            return False
        index = nodes[index].parent
    return True


@no_alloc_kernel
def is_provable_in_one_step(nodes: np.ndarray, subgoal: int, substitution: np.ndarray) -> bool:
    """Return whether the goal subterm `nodes[subgoal]` has an immediate proof.

    It has one if it is a reflexive equation, equals the premise of an enclosing implication, or
    matches the conclusion of a hypothesis whose premises are all assumed.
    """
    node, ancestor = nodes[subgoal], nodes[subgoal].parent
    if node.name == Connective.EQ and node.arity >= 2:
        left = get_child_from_end(nodes, subgoal, Operand.LEFT.value)
        right = get_child_from_end(nodes, subgoal, Operand.RIGHT.value)
        if nodes[left].hash == nodes[right].hash:
            return True
    while ancestor >= 0:
        if nodes[ancestor].kind == TermKind.ARROW and nodes[ancestor + 1].hash == node.hash:
            return True
        ancestor = nodes[ancestor].parent
    root = nodes[0].end
    while nodes[root].region == NodeRegion.HYP:
        conclusion = find_conclusion(nodes, root)
        if nodes[root].is_proposition and nodes[conclusion].kind != TermKind.REL:
            bound_count = match_pattern(nodes, conclusion, nodes, subgoal, substitution, 0)
            if bound_count >= 0 and are_premises_assumed(nodes, root, substitution, bound_count):
                return True
        root = nodes[root].end
    return False
