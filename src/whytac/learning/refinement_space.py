"""The refinements from which the default learner grows a rule.

A rule starts with bound variables, whose nodes are given: the tactic's arguments, the goal and the
previous step. Besides the refinements of `saturation`, there are initial refinements, which add a
variable that need not be related to another, and support conditions.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from whytac.base.kernels import kernel, no_alloc_kernel
from whytac.corpus.labels import EQ
from whytac.corpus.nodes import NodeRegion, hash_label
from whytac.learning.saturation import (
    TERM_REGION_COUNT,
    BottomClauses,
    RefinementKind,
    add_variable,
    apply_refinement,
)
from whytac.learning.vocabulary import LanguageBias
from whytac.rules.binary import BinaryPredicate
from whytac.rules.clause import MAX_ARGUMENTS
from whytac.rules.matcher import REGION, ROW_WIDTH, UNARY_MASK
from whytac.rules.unary import STATEMENT_PREDICATES, UnaryPredicate


class Compound(IntEnum):
    """A second refinement that comes with an initial one, because they only have gain together."""

    NONE = 0
    # The node is an argument of a constant or of an equation, which is added with it.
    UNDER_CONSTANT = 1
    UNDER_EQUATION = 2
    EQUAL_TO_GOAL = 3


# [kind, (region, unary mask, compound)]
_INITIAL_REFINEMENTS = np.array(
    [
        *(
            (NodeRegion.GOAL, unary_mask, Compound.NONE)
            for unary_mask in (
                0,
                UnaryPredicate.CONCLUSION,
                UnaryPredicate.PREMISE,
                UnaryPredicate.SCRUTINEE,
                UnaryPredicate.FOLLOWS,
            )
        ),
        *(
            (NodeRegion.HYP, unary_mask, Compound.NONE)
            for unary_mask in (
                0,
                UnaryPredicate.ROOT,
                UnaryPredicate.SCRUTINEE,
                *STATEMENT_PREDICATES,
            )
        ),
        *((region, 0, Compound.UNDER_CONSTANT) for region in (NodeRegion.GOAL, NodeRegion.HYP)),
        (NodeRegion.HYP, 0, Compound.UNDER_EQUATION),
        (NodeRegion.HYP, UnaryPredicate.ROOT, Compound.EQUAL_TO_GOAL),
    ],
    np.int64,
)
# [compound, (label, unary mask)] of the parent that it adds; the label is 0 if it adds none.
_COMPOUND_PARENTS = np.array(
    [(0, 0), (hash_label("const"), 0), (hash_label(EQ), UnaryPredicate.ROOT), (0, 0)]
)
MAX_REFINEMENTS = 4
MAX_BOUND_VARIABLES = MAX_ARGUMENTS + 2
# A refinement adds at most two variables.
_MAX_VARIABLES = MAX_BOUND_VARIABLES + 2 * MAX_REFINEMENTS
# The variable index of an initial refinement or a support condition.
NO_VARIABLE = _MAX_VARIABLES
# The kind, after those of the initial refinements, whose bits are support conditions.
SUPPORT_KIND = len(_INITIAL_REFINEMENTS)
# The lengths that `estimate_length` adds up. An ordinary condition has length 1.
_SUPPORT_LENGTH, _NEW_VARIABLE_LENGTH, _RELATED_LABEL_LENGTH = 2.0, 0.1, 0.5


class RefinementSpace(NamedTuple):
    """The refinements that hold in each training state."""

    bottoms: BottomClauses
    bias: LanguageBias
    # [region, bit]: the hash of the label, the same in all states. Bit 0 is "any label".
    label_hashes: np.ndarray
    # [state, kind]: a mask of the labels with which that initial refinement holds.
    initial_masks: np.ndarray


@no_alloc_kernel
def is_support_condition(variable: int, kind: int) -> bool:
    """Return whether the refinement `kind` of `variable` is a support condition."""
    return variable == NO_VARIABLE and kind == SUPPORT_KIND


@kernel
def compute_initial_masks(bottoms: BottomClauses) -> np.ndarray:
    """Return `[state, kind]` masks of the labels with which each initial refinement holds."""
    masks = np.zeros((len(bottoms.offsets) - 1, len(_INITIAL_REFINEMENTS)), np.int64)
    for state in range(len(masks)):
        goal = bottoms.offsets[state]
        for index in range(goal, bottoms.offsets[state + 1]):
            node = bottoms.nodes[index]
            for kind in range(len(_INITIAL_REFINEMENTS)):
                region, unary_mask, compound = _INITIAL_REFINEMENTS[kind]
                holds = node.region == region and node.unary_mask & unary_mask == unary_mask
                parent_label, parent_mask = _COMPOUND_PARENTS[compound]
                if parent_label:
                    parent = bottoms.nodes[goal + max(node.parent, 0)]
                    holds = holds and node.parent >= 0 and parent.category == parent_label
                    holds = holds and parent.unary_mask & parent_mask == parent_mask
                elif compound == Compound.EQUAL_TO_GOAL:
                    holds = holds and node.hash == bottoms.nodes[goal].hash
                if holds:
                    masks[state, kind] |= bottoms.label_masks[index]
    return masks


@kernel
def create_bound_rows(bound_regions: np.ndarray) -> np.ndarray:
    """Return `[_MAX_VARIABLES, ROW_WIDTH]` rows that start with a variable for each region."""
    rows = np.zeros((_MAX_VARIABLES, ROW_WIDTH), np.int64)
    for variable, region in enumerate(bound_regions):
        add_variable(rows, variable, region, 0)
        rows[variable, UNARY_MASK] = UnaryPredicate.ROOT.value * (region == NodeRegion.GOAL)
    return rows


@no_alloc_kernel
def _get_new_variable_kind(relation: int, region: int) -> int:
    """Return the kind of the refinement that adds a variable in `region` by `relation`."""
    return RefinementKind.NEW_VARIABLE.value + TERM_REGION_COUNT * relation + region


@no_alloc_kernel
def refine_rule(
    rows: np.ndarray, row_count: int, variable: int, kind: int, bit: int, label_hashes: np.ndarray
) -> int:
    """Apply a refinement to the pattern `rows[:row_count]`, and return the new row count.

    `label_hashes` is `[region, bit]`. A support condition leaves the pattern unchanged.
    """
    if variable != NO_VARIABLE:
        labels = label_hashes[rows[variable, REGION]]
        return apply_refinement(rows, row_count, variable, kind, bit, labels)
    if kind == SUPPORT_KIND:
        return row_count
    region, unary_mask, compound = _INITIAL_REFINEMENTS[kind]
    parent_label, parent_mask = _COMPOUND_PARENTS[compound]
    labels = label_hashes[region]
    if parent_label:
        add_variable(rows, row_count, region, parent_label)
        rows[row_count, UNARY_MASK] = parent_mask
        child_kind = _get_new_variable_kind(BinaryPredicate.CHILD.value, region)
        return apply_refinement(rows, row_count + 1, row_count, child_kind, bit, labels)
    if compound == Compound.EQUAL_TO_GOAL:
        goal = 0
        while rows[goal, REGION] != NodeRegion.GOAL:
            goal += 1
        equal_kind = _get_new_variable_kind(BinaryPredicate.EQUAL.value, region)
        apply_refinement(rows, row_count, goal, equal_kind, bit, labels)
    else:
        add_variable(rows, row_count, region, labels[bit])
    rows[row_count, UNARY_MASK] = unary_mask
    return row_count + 1


@no_alloc_kernel
def estimate_length(variable: int, kind: int, bit: int) -> float:
    """Return about how many conditions a refinement adds for a reader of the rule."""
    if is_support_condition(variable, kind):
        return _SUPPORT_LENGTH
    if variable == NO_VARIABLE:
        _, unary_mask, compound = _INITIAL_REFINEMENTS[kind]
        condition_count = (
            (bit > 0) + (unary_mask > UnaryPredicate.ROOT) + (compound != Compound.NONE)
        )
        return _NEW_VARIABLE_LENGTH + max(1, int(condition_count))
    if kind >= RefinementKind.NEW_VARIABLE:
        return 1 + _NEW_VARIABLE_LENGTH + _RELATED_LABEL_LENGTH * (bit > 0)
    return 1.0


@no_alloc_kernel
def is_negatable(variable: int, kind: int, bit: int, bound_count: int) -> bool:
    """Return whether the negation of a refinement is allowed: only if it is easy to read.

    The first `bound_count` variables are the bound ones.
    """
    if is_support_condition(variable, kind):
        return False
    if variable == NO_VARIABLE:
        _, unary_mask, compound = _INITIAL_REFINEMENTS[kind]
        is_one_condition = bit == 0 or unary_mask <= UnaryPredicate.ROOT
        return bool(is_one_condition and _COMPOUND_PARENTS[compound, 0] == 0)
    relation = (kind - RefinementKind.NEW_VARIABLE.value) // TERM_REGION_COUNT
    return variable < bound_count and (
        kind < RefinementKind.NEW_VARIABLE
        or relation in (BinaryPredicate.CHILD, BinaryPredicate.DESCENDANT)
    )
