"""Saturation: the refinements of a pattern that still hold in an example.

The bottom clause of an example is every literal that is true of it, far too many to list. It is
kept as masks instead: for each node and relation, the labels of the related nodes. The refinements
of a pattern are then the union of a few masks over the pattern's matches.

A pattern is the matcher's `[variable, ROW_WIDTH]` array of rows. A refinement is a variable, a kind
and a bit, so a set of refinements is a `[variable, KIND_COUNT]` array of masks.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from whytac.base import limits
from whytac.base.kernels import kernel, no_alloc_kernel
from whytac.corpus.nodes import NodeRegion, StateBatch
from whytac.learning.vocabulary import LanguageBias
from whytac.rules.binary import NO_RELATION, BinaryPredicate, evaluate_relation, find_next_candidate
from whytac.rules.matcher import (
    LABEL,
    REGION,
    RELATION_MASKS,
    SOURCE_RELATION,
    SOURCE_ROW,
    UNARY_MASK,
    MatchBuffers,
    create_match_buffers,
    find_first_match,
    find_next_match,
)

# A label mask has one bit for each of this many labels.
LABELS_PER_MASK = 63
# A new variable is in the goal or in a hypothesis.
TERM_REGION_COUNT = 2
# An edge type is `relation * TERM_REGION_COUNT + target region`. Only the relations up to
# `DIFFERENT` may introduce a variable; the rest join two existing ones.
_EDGE_TYPE_COUNT = (int(BinaryPredicate.DIFFERENT) + 1) * TERM_REGION_COUNT
# These bound the work on large states. They can hide a refinement, but never make a rule wrong:
# the matcher always decides what a rule covers.
_MAX_MATCHES, _MAX_RELATED_NODES = 48, 400


class RefinementKind(IntEnum):
    """The first kind index of each group of refinements."""

    # The bit is a unary predicate.
    UNARY = 0
    # The bit is a label.
    LABEL = 1
    # Plus the index of an earlier variable. The bit is a relation from that variable.
    RELATION = 2
    # Plus an edge type. The bit is the new variable's label.
    NEW_VARIABLE = 2 + limits.MAX_RULE_VARIABLES


KIND_COUNT = int(RefinementKind.NEW_VARIABLE) + _EDGE_TYPE_COUNT


class BottomClauses(NamedTuple):
    """The bottom clause of each state, whose nodes are `nodes[offsets[i] : offsets[i + 1]]`."""

    nodes: np.ndarray
    offsets: np.ndarray
    # [node]: a mask of its labels.
    label_masks: np.ndarray
    # [node, column]: a mask of the labels reached by the edge type of that column.
    reachable_labels: np.ndarray
    # [region of the node, column]: the edge type. About half of all edge types are never allowed,
    # and leaving those out halves `reachable_labels`, the largest array.
    edge_types: np.ndarray
    # [state, bit]: the hash of the label that the bit stands for, or -1.
    label_hashes: np.ndarray
    # [state, term region]: a mask of the labels in that region.
    region_labels: np.ndarray


def saturate_states(
    states: StateBatch, label_masks: np.ndarray, label_hashes: np.ndarray, bias: LanguageBias
) -> BottomClauses:
    """Return the bottom clauses of `states` under `bias`, with the given label fields."""
    relations, regions = np.divmod(np.arange(_EDGE_TYPE_COUNT), TERM_REGION_COUNT)
    is_forbidden = bias.relation_masks[:, regions] >> relations & 1 == 0
    column_count = (~is_forbidden).sum(axis=1).max()
    bottoms = BottomClauses(
        nodes=states.nodes,
        offsets=states.offsets,
        label_masks=label_masks,
        reachable_labels=np.zeros((len(label_masks), column_count), np.int64),
        edge_types=np.argsort(is_forbidden, axis=1, kind="stable")[:, :column_count].copy(),
        label_hashes=label_hashes,
        region_labels=np.zeros((states.state_count, TERM_REGION_COUNT), np.int64),
    )
    _fill_reachable_labels(bottoms, bias)
    return bottoms


@kernel
def assign_label_bits(
    states: StateBatch, anonymous: bool, is_labeled_kind: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `label_masks[node]` and `label_hashes[state, bit]`, with bits assigned per state.

    A node has a label if `is_labeled_kind[node.kind]`: its category if `anonymous`, else its name.
    """
    label_masks = np.zeros(len(states.nodes), np.int64)
    label_hashes = np.full((len(states.offsets) - 1, LABELS_PER_MASK), -1)
    for state in range(len(label_hashes)):
        for index in range(states.offsets[state], states.offsets[state + 1]):
            node = states.nodes[index]
            if node.region <= NodeRegion.HYP and is_labeled_kind[node.kind]:
                label = node.category if anonymous else node.name
                for bit in range(LABELS_PER_MASK):
                    if label_hashes[state, bit] in (-1, label):
                        label_hashes[state, bit], label_masks[index] = label, 1 << bit
                        break
    return label_masks, label_hashes


@kernel
def _fill_reachable_labels(bottoms: BottomClauses, bias: LanguageBias) -> None:
    """Fill the label masks `bottoms.reachable_labels` and `bottoms.region_labels`.

    The first, `[node, column]`, gets the labels of the nodes reached by that column's edge type, if
    `bias` allows it. The second, `[state, region]`, gets the labels that occur in the region.
    """
    substitution = create_match_buffers().substitution
    for state in range(len(bottoms.region_labels)):
        span = slice(bottoms.offsets[state], bottoms.offsets[state + 1])
        nodes, label_masks = bottoms.nodes[span], bottoms.label_masks[span]
        reachable_labels = bottoms.reachable_labels[span]
        for origin in range(len(nodes)):
            origin_region = nodes[origin].region
            if origin_region <= NodeRegion.HYP:
                bottoms.region_labels[state, origin_region] |= label_masks[origin]
            elif nodes[origin].parent >= 0:
                continue
            for column, edge_type in enumerate(bottoms.edge_types[origin_region]):
                relation, region = edge_type // TERM_REGION_COUNT, edge_type % TERM_REGION_COUNT
                is_allowed = bias.relation_masks[origin_region, region] >> relation & 1
                if label_masks[origin] and is_allowed:
                    reachable_labels[origin, column] = _collect_related_labels(
                        nodes, label_masks, origin, relation, region, substitution
                    )


@no_alloc_kernel
def _collect_related_labels(
    nodes: np.ndarray,
    label_masks: np.ndarray,
    origin: int,
    relation: int,
    region: int,
    substitution: np.ndarray,
) -> int:
    """Return the union of `label_masks[node]` over the nodes in `region` related to `origin`.

    `nodes` are those of one state, and `substitution` is a buffer for `evaluate_relation`.
    """
    if relation == BinaryPredicate.DIFFERENT and nodes[origin].region != region:
        return 0
    labels, node = 0, -1
    for _ in range(_MAX_RELATED_NODES):
        node = find_next_candidate(nodes, relation, origin, region, node)
        if node < 0:
            break
        adds_label = label_masks[node] & ~labels and nodes[node].region == region
        if adds_label and evaluate_relation(nodes, relation, origin, node, substitution):
            labels |= label_masks[node]
    return labels


@no_alloc_kernel
def find_true_refinements(
    bottoms: BottomClauses,
    state: int,
    pattern: np.ndarray,
    bound_count: int,
    allowed_masks: np.ndarray,
    true_masks: np.ndarray,
    buffers: MatchBuffers,
) -> bool:
    """Return whether `pattern` holds in `state`; if so, set the refinements that also hold.

    Those go into `true_masks[variable, kind]`. Relations between existing variables are tested only
    if they are in `allowed_masks`. The first `bound_count` variables are bound in `buffers`.
    """
    offset = bottoms.offsets[state]
    nodes = bottoms.nodes[offset : bottoms.offsets[state + 1]]
    if not find_first_match(nodes, pattern, bound_count, buffers):
        return False
    true_masks[: len(pattern)] = 0
    for _ in range(_MAX_MATCHES):
        for variable in range(len(pattern)):
            node, masks = buffers.bindings[variable], true_masks[variable]
            masks[RefinementKind.UNARY.value] |= nodes[node].unary_mask
            masks[RefinementKind.LABEL.value] |= bottoms.label_masks[offset + node]
            for column, edge_type in enumerate(bottoms.edge_types[nodes[node].region]):
                labels = bottoms.reachable_labels[offset + node, column]
                masks[RefinementKind.NEW_VARIABLE.value + edge_type] |= labels
            for earlier in range(variable):
                kind = RefinementKind.RELATION.value + earlier
                untested, relation = allowed_masks[variable, kind] & ~masks[kind], 0
                while untested:
                    if untested & 1 and evaluate_relation(
                        nodes, relation, buffers.bindings[earlier], node, buffers.substitution
                    ):
                        masks[kind] |= 1 << relation
                    untested, relation = untested >> 1, relation + 1
        if bound_count == len(pattern) or not find_next_match(nodes, pattern, bound_count, buffers):
            break
    return True


@no_alloc_kernel
def find_allowed_refinements(pattern: np.ndarray, bias: LanguageBias, masks: np.ndarray) -> None:
    """Set `masks[variable, kind]` to the refinements that `bias` allows and `pattern` lacks."""
    masks[:] = 0
    for variable in range(len(pattern)):
        row = pattern[variable]
        unary_mask = bias.unary_masks[row[REGION]] & ~row[UNARY_MASK]
        masks[variable, RefinementKind.UNARY.value] = unary_mask
        masks[variable, RefinementKind.LABEL.value] = -1 if row[LABEL] == 0 else 0
        for earlier in range(variable):
            relations = bias.relation_masks[pattern[earlier, REGION], row[REGION]]
            kind = RefinementKind.RELATION.value + earlier
            masks[variable, kind] = relations & ~row[RELATION_MASKS + earlier]
        masks[variable, RefinementKind.NEW_VARIABLE.value :] = -1


@no_alloc_kernel
def add_variable(rows: np.ndarray, row_count: int, region: int, label: int) -> int:
    """Write an unrelated variable at `rows[row_count]`, and return the new row count."""
    rows[row_count] = 0
    rows[row_count, REGION], rows[row_count, LABEL], rows[row_count, SOURCE_RELATION] = (
        region,
        label,
        NO_RELATION,
    )
    return row_count + 1


@no_alloc_kernel
def apply_refinement(
    rows: np.ndarray, row_count: int, variable: int, kind: int, bit: int, label_hashes: np.ndarray
) -> int:
    """Refine the pattern `rows[:row_count]` in place, and return the new row count.

    If the refinement adds a label, that is `label_hashes[bit]`.
    """
    if kind == RefinementKind.UNARY:
        rows[variable, UNARY_MASK] |= 1 << bit
    elif kind == RefinementKind.LABEL:
        rows[variable, LABEL] = label_hashes[bit]
    elif kind < RefinementKind.NEW_VARIABLE:
        earlier = kind - RefinementKind.RELATION.value
        rows[variable, RELATION_MASKS + earlier] |= 1 << bit
        if bit < rows[variable, SOURCE_RELATION]:
            rows[variable, SOURCE_ROW], rows[variable, SOURCE_RELATION] = earlier, bit
    else:
        relation, region = divmod(kind - RefinementKind.NEW_VARIABLE.value, TERM_REGION_COUNT)
        add_variable(rows, row_count, region, label_hashes[bit])
        rows[row_count, SOURCE_ROW], rows[row_count, SOURCE_RELATION] = variable, relation
        rows[row_count, RELATION_MASKS + variable] = 1 << relation
        return row_count + 1
    return row_count
