"""Relations between two nodes: their evaluation, and the enumeration of related nodes.

`nodes` is the `NODE_DTYPE` array of one state, `relation` a `BinaryPredicate` value, and
`substitution` the work array of `match_pattern`.
"""

from enum import IntEnum

import numpy as np

from whytac.base.kernels import no_alloc_kernel
from whytac.corpus.nodes import NodeRegion, Operand
from whytac.rules.term_matching import find_occurrence, find_operand, has_matching_premise


class BinaryPredicate(IntEnum):
    """The relation of a second node to a first. The most selective relations come first."""

    PARENT = 0
    REFERENT = 1
    CHILD = 2
    LATER_SIBLING = 3
    EARLIER_SIBLING = 4
    EQUAL = 5
    REFERENCE = 6
    ANCESTOR = 7
    SAME_NAME = 8
    DESCENDANT = 9
    SAME_HYPOTHESIS = 10
    SIMILAR = 11
    OTHER_HYPOTHESIS = 12
    DIFFERENT = 13
    # Between two statements: the first's left side, right side or a premise matches in the second.
    REWRITES = 14
    REWRITES_BACK = 15
    APPLIES_IN = 16
    REWRITTEN_BY = 17
    REWRITTEN_BACK_BY = 18
    APPLIED_TO_BY = 19


BINARY_PREDICATE_COUNT = len(BinaryPredicate)
_CONVERSE_PAIRS = (
    (BinaryPredicate.PARENT, BinaryPredicate.CHILD),
    (BinaryPredicate.REFERENT, BinaryPredicate.REFERENCE),
    (BinaryPredicate.LATER_SIBLING, BinaryPredicate.EARLIER_SIBLING),
    (BinaryPredicate.ANCESTOR, BinaryPredicate.DESCENDANT),
    (BinaryPredicate.REWRITES, BinaryPredicate.REWRITTEN_BY),
    (BinaryPredicate.REWRITES_BACK, BinaryPredicate.REWRITTEN_BACK_BY),
    (BinaryPredicate.APPLIES_IN, BinaryPredicate.APPLIED_TO_BY),
)
CONVERSE = (
    {relation: relation for relation in BinaryPredicate}
    | dict(_CONVERSE_PAIRS)
    | {second: first for first, second in _CONVERSE_PAIRS}
)
_CONVERSE_OFFSET = BinaryPredicate.REWRITTEN_BY - BinaryPredicate.REWRITES
# A pseudo-relation for `find_next_candidate` that enumerates every node of a region.
NO_RELATION = BINARY_PREDICATE_COUNT
# Two subterms are not `SIMILAR` if they differ in this many identifiers.
_DISSIMILAR_NAME_COUNT = 2


@no_alloc_kernel
def evaluate_relation(
    nodes: np.ndarray, relation: int, first: int, second: int, substitution: np.ndarray
) -> bool:
    """Return whether `nodes[second]` is related to `nodes[first]` by `relation`."""
    first_node, second_node = nodes[first], nodes[second]
    if relation == BinaryPredicate.PARENT:
        return bool(first_node.parent == second)
    if relation == BinaryPredicate.CHILD:
        return bool(second_node.parent == first)
    if relation == BinaryPredicate.REFERENT:
        return _refers_to(nodes, first, second)
    if relation == BinaryPredicate.REFERENCE:
        return _refers_to(nodes, second, first)
    if relation == BinaryPredicate.LATER_SIBLING:
        return bool(
            first_node.parent == second_node.parent and first_node.parent >= 0 and first < second
        )
    if relation == BinaryPredicate.EARLIER_SIBLING:
        return bool(
            first_node.parent == second_node.parent and first_node.parent >= 0 and second < first
        )
    if relation == BinaryPredicate.EQUAL:
        is_distinct = first_node.root_index != second_node.root_index or (
            first_node.region == NodeRegion.GOAL and first != second
        )
        return bool(first_node.hash == second_node.hash and is_distinct)
    if relation == BinaryPredicate.ANCESTOR:
        return bool(second < first < second_node.end)
    if relation == BinaryPredicate.DESCENDANT:
        return bool(first < second < first_node.end)
    if relation == BinaryPredicate.SAME_NAME:
        return bool(first_node.name == second_node.name)
    if relation in (BinaryPredicate.SAME_HYPOTHESIS, BinaryPredicate.OTHER_HYPOTHESIS):
        in_hypotheses = first_node.region == NodeRegion.HYP and second_node.region == NodeRegion.HYP
        return bool(
            in_hypotheses
            and (first_node.root_index == second_node.root_index)
            == (relation == BinaryPredicate.SAME_HYPOTHESIS)
        )
    if relation == BinaryPredicate.DIFFERENT:
        return first != second
    if relation == BinaryPredicate.SIMILAR:
        return _are_similar(nodes, first, second)
    if relation >= BinaryPredicate.REWRITTEN_BY:
        return (
            find_use_in_hypothesis(nodes, relation - _CONVERSE_OFFSET, second, first, substitution)
            >= 0
        )
    return find_use_in_hypothesis(nodes, relation, first, second, substitution) >= 0


@no_alloc_kernel
def _refers_to(nodes: np.ndarray, index: int, statement: int) -> bool:
    """Return whether `nodes[index]` names the hypothesis or global at `nodes[statement]`."""
    first_use = nodes[statement].first_use_index
    return bool(first_use >= 0 and nodes[index].name == nodes[first_use].name)


@no_alloc_kernel
def find_use_in_hypothesis(
    nodes: np.ndarray, relation: int, statement: int, target: int, substitution: np.ndarray
) -> int:
    """Return the node of the hypothesis `nodes[target]` where `nodes[statement]` applies, or -1.

    `relation` is `REWRITES`, `REWRITES_BACK` or `APPLIES_IN`.
    """
    are_propositions = nodes[statement].is_proposition and nodes[target].is_proposition
    if not are_propositions or statement == target or nodes[target].region != NodeRegion.HYP:
        return -1
    if relation == BinaryPredicate.APPLIES_IN:
        return target if has_matching_premise(nodes, statement, nodes, target, substitution) else -1
    operand = Operand.LEFT.value if relation == BinaryPredicate.REWRITES else Operand.RIGHT.value
    return find_occurrence(
        nodes, find_operand(nodes, statement, operand), nodes, target, substitution
    )


@no_alloc_kernel
def _are_similar(nodes: np.ndarray, first: int, second: int) -> bool:
    """Return whether the goal subterms `first` and `second` differ in at most one identifier.

    They must be disjoint and unequal.
    """
    first_node, second_node = nodes[first], nodes[second]
    differing_bits = first_node.symbol_bloom ^ second_node.symbol_bloom
    if (
        differing_bits & (differing_bits - 1)
        or first_node.region != NodeRegion.GOAL
        or second_node.region != NodeRegion.GOAL
    ):
        return False
    if first_node.hash == second_node.hash or not (
        first_node.end <= second or second_node.end <= first
    ):
        return False
    count = _count_missing_names(nodes, first, second) + _count_missing_names(nodes, second, first)
    return count < _DISSIMILAR_NAME_COUNT


@no_alloc_kernel
def _count_missing_names(nodes: np.ndarray, root: int, other_root: int) -> int:
    """Return how many identifiers under `root` are absent under `other_root`, capped at 2."""
    missing_count, missing_name = 0, 0
    for index in range(root, nodes[root].end):
        if nodes[index].name == missing_name:
            continue
        other = other_root
        while other < nodes[other_root].end and nodes[other].name != nodes[index].name:
            other += 1
        if other == nodes[other_root].end:
            missing_count, missing_name = missing_count + 1, nodes[index].name
            if missing_count == _DISSIMILAR_NAME_COUNT:
                break
    return missing_count


@no_alloc_kernel
def find_next_candidate(
    nodes: np.ndarray, relation: int, source: int, region: int, current: int
) -> int:
    """Return the node after `current` that `relation` may relate to `nodes[source]`, or -1.

    Pass -1 as `current` to start. The enumeration is a superset of the related nodes in `region`.
    """
    is_first, node = current < 0, nodes[source]
    if relation == BinaryPredicate.PARENT:
        return node.parent if is_first else -1
    if relation == BinaryPredicate.ANCESTOR:
        return int(node.parent if is_first else nodes[current].parent)
    if relation == BinaryPredicate.REFERENT and region == NodeRegion.HYP:
        return node.binder_index if is_first else -1
    if relation in (
        BinaryPredicate.CHILD,
        BinaryPredicate.LATER_SIBLING,
        BinaryPredicate.EARLIER_SIBLING,
    ):
        parent = source if relation == BinaryPredicate.CHILD else node.parent
        candidate = parent + 1 if is_first else nodes[current].end
        return candidate if parent >= 0 and candidate < nodes[parent].end else -1
    if relation == BinaryPredicate.DESCENDANT:
        candidate = (source if is_first else current) + 1
        return candidate if candidate < node.end else -1
    if relation == BinaryPredicate.EQUAL:
        candidate = nodes[source if is_first else current].next_equal
        return candidate if candidate != source else -1
    if relation in (BinaryPredicate.SAME_NAME, BinaryPredicate.REFERENCE):
        list_head = source if relation == BinaryPredicate.SAME_NAME else node.first_use_index
        candidate = list_head if is_first else nodes[current].next_named
        return candidate if is_first or candidate != list_head else -1
    if relation == BinaryPredicate.SAME_HYPOTHESIS:
        candidate = node.root_index if is_first else current + 1
        return (
            candidate
            if candidate < len(nodes) and nodes[candidate].root_index == node.root_index
            else -1
        )
    candidate = current + 1
    while candidate < len(nodes) and nodes[candidate].region < region:
        candidate = nodes[candidate].end
    return candidate if candidate < len(nodes) and nodes[candidate].region == region else -1
