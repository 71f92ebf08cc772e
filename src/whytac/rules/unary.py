"""Predicates on one node. They are evaluated once per state, as the bits of `unary_mask`.

`nodes` is one state's `NODE_DTYPE` array, and `substitution` the work array of `match_pattern`.
"""

from enum import IntEnum

import numpy as np

from whytac.base.kernels import kernel, no_alloc_kernel
from whytac.corpus.nodes import (
    Connective,
    NodeRegion,
    Operand,
    StateBatch,
    StateEncoder,
    get_child_from_end,
)
from whytac.corpus.symbols import TermKind
from whytac.corpus.tables import Corpus
from whytac.rules.deduction import (
    are_premises_assumed,
    is_assumed,
    is_provable_in_one_step,
    is_subgoal,
)
from whytac.rules.term_matching import (
    SUBSTITUTION_SHAPE,
    find_conclusion,
    find_occurrence,
    find_operand,
    is_instance,
    match_pattern,
)

RECENT_HYPOTHESIS_COUNT = 3
# `fits_closely` requires a matching pattern with at least this many rigid nodes.
MIN_CLOSE_MATCH_NODES = 4


class UnaryPredicate(IntEnum):
    """The bits of a node's `unary_mask`. predicates.py gives each a Prolog name and a meaning."""

    ROOT = 1 << 0
    CONCLUSION = 1 << 1
    PREMISE = 1 << 2
    IMPLICATION = 1 << 3
    SCRUTINEE = 1 << 4
    LAST_ARGUMENT = 1 << 5
    SECOND_LAST_ARGUMENT = 1 << 6
    LEAF = 1 << 7
    # These apply to the root of a hypothesis or a global.
    PROPOSITION = 1 << 8
    DATA = 1 << 9
    NEWEST = 1 << 10
    RECENT = 1 << 11
    NEW = 1 << 12
    IN_GOAL = 1 << 13
    CONCLUDES_GOAL = 1 << 14
    LEFT_IN_GOAL = 1 << 15
    RIGHT_IN_GOAL = 1 << 16
    CLOSE_MATCH = 1 << 17
    DETERMINED = 1 << 18
    PREMISES_ASSUMED = 1 << 19
    HAS_PREMISE = 1 << 20
    EQUATION = 1 << 21
    SHRINKS = 1 << 22
    DISTINCT_CONSTRUCTORS = 1 << 23
    SAME_CONSTRUCTOR = 1 << 24
    UNDER_FUNCTION = 1 << 25
    INSPECTED = 1 << 26
    CONTRADICTED = 1 << 27
    # These apply to any node.
    SIDES_EQUAL = 1 << 28
    SIDES_SAME_HEAD = 1 << 29
    FOLLOWS = 1 << 30
    # These apply to the goal's root.
    HAS_SIBLING_GOALS = 1 << 31
    LATER_GOAL = 1 << 32
    CONCLUSION_UNCHANGED = 1 << 33


STATEMENT_PREDICATES = tuple(
    predicate
    for predicate in UnaryPredicate
    if UnaryPredicate.PROPOSITION <= predicate <= UnaryPredicate.CONTRADICTED
)


def encode_states_with_predicates(
    encoder: StateEncoder, steps: np.ndarray | range | list[int]
) -> StateBatch:
    """Return the state of each step index in `steps`, with `unary_mask` set for the matcher."""
    batch = encoder.encode_states(steps)
    _annotate_states(batch)
    goal_masks = _compute_parent_step_masks(encoder.corpus, np.asarray(steps, int))
    batch.nodes["unary_mask"][batch.offsets[:-1]] |= goal_masks
    return batch


def _compute_parent_step_masks(corpus: Corpus, steps: np.ndarray) -> np.ndarray:
    """Return, for each of `steps`, the predicate bits that relate its goal to its parent step."""
    rows = corpus.steps[steps]
    parent_rows = corpus.steps[rows["previous"]]
    masks = (
        UnaryPredicate.HAS_SIBLING_GOALS.value * (parent_rows["subgoals"] > 1)
        | UnaryPredicate.LATER_GOAL.value * (corpus.branch_indices[steps] > 0)
        | UnaryPredicate.CONCLUSION_UNCHANGED.value * (parent_rows["goal"] == rows["goal"])
    )
    return np.where(rows["previous"] >= 0, masks, 0)


@kernel
def _annotate_states(batch: StateBatch) -> None:
    """Set the `unary_mask` of every term node of `batch`, except for the parent-step bits."""
    substitution = np.empty(SUBSTITUTION_SHAPE, np.int64)
    for state in range(len(batch.offsets) - 1):
        nodes = batch.nodes[batch.offsets[state] : batch.offsets[state + 1]]
        newer_count = 0
        # The last node is the parent step, which is not a term.
        for index in range(len(nodes) - 2, -1, -1):
            node = nodes[index]
            node.unary_mask |= _compute_local_mask(nodes, index)
            if node.root_index == index:
                _mark_premises_and_conclusion(nodes, index)
            if node.root_index == index and node.region == NodeRegion.HYP:
                annotate_statement(nodes, index, substitution)
                node.unary_mask |= (
                    UnaryPredicate.NEWEST.value * (newer_count == 0)
                    | UnaryPredicate.RECENT.value * (newer_count < RECENT_HYPOTHESIS_COUNT)
                    | UnaryPredicate.NEW.value * node.is_new
                    | UnaryPredicate.CONTRADICTED.value * _is_contradicted(nodes, index)
                    | UnaryPredicate.DATA.value * (not node.is_proposition)
                )
                newer_count += 1
            if node.region == NodeRegion.GOAL and node.kind == TermKind.VAR:
                _mark_variable_usage(nodes, index)
        _mark_provable_subgoals(nodes, substitution)


@no_alloc_kernel
def _is_contradicted(nodes: np.ndarray, root: int) -> bool:
    """Return whether the hypothesis `nodes[root]` is `False` or negates another hypothesis."""
    is_negation = nodes[root].name == Connective.NOT and nodes[root].arity == 1
    return bool(
        nodes[root].name == Connective.FALSE or (is_negation and is_assumed(nodes, root + 1))
    )


@no_alloc_kernel
def _mark_provable_subgoals(nodes: np.ndarray, substitution: np.ndarray) -> None:
    """Set `FOLLOWS` on the subgoals in `nodes` that are provable in one step, and propagate it.

    A conjunction needs the bit on both children, and any other binary node on one.
    """
    for index in range(nodes[0].end - 1, -1, -1):
        if not is_subgoal(nodes, index):
            continue
        follows = is_provable_in_one_step(nodes, index, substitution)
        if nodes[index].arity == 2:
            left = nodes[index + 1].unary_mask & UnaryPredicate.FOLLOWS.value != 0
            right = nodes[nodes[index + 1].end].unary_mask & UnaryPredicate.FOLLOWS.value != 0
            follows |= (left and right) or (nodes[index].name != Connective.AND and (left or right))
        nodes[index].unary_mask |= UnaryPredicate.FOLLOWS.value * follows


@no_alloc_kernel
def _mark_variable_usage(nodes: np.ndarray, variable: int) -> None:
    """Set `UNDER_FUNCTION` and `INSPECTED` on the hypothesis that `nodes[variable]` names."""
    hypothesis, parent = nodes[variable].binder_index, nodes[variable].parent
    if hypothesis >= 0 and parent >= 0:
        is_argument = nodes[parent].kind == TermKind.CONST
        is_scrutinee = nodes[variable].unary_mask & UnaryPredicate.SCRUTINEE.value > 0
        nodes[hypothesis].unary_mask |= UnaryPredicate.UNDER_FUNCTION.value * is_argument
        nodes[hypothesis].unary_mask |= UnaryPredicate.INSPECTED.value * is_scrutinee


@no_alloc_kernel
def _compute_local_mask(nodes: np.ndarray, index: int) -> int:
    """Return the predicate bits that depend only on `nodes[index]`, its children and its parent."""
    node = nodes[index]
    mask = UnaryPredicate.LEAF.value * (node.arity == 0)
    mask |= UnaryPredicate.IMPLICATION.value * (node.kind == TermKind.ARROW)
    if node.arity >= 2 and node.kind in (TermKind.CONST, TermKind.IND, TermKind.VAR):
        left = nodes[get_child_from_end(nodes, index, Operand.LEFT.value)]
        right = nodes[get_child_from_end(nodes, index, Operand.RIGHT.value)]
        mask |= UnaryPredicate.SIDES_EQUAL.value * (left.hash == right.hash)
        mask |= UnaryPredicate.SIDES_SAME_HEAD.value * (left.name == right.name and left.arity > 0)
    if node.parent < 0:
        return int(mask | UnaryPredicate.ROOT.value * (node.root_index == index))
    parent = nodes[node.parent]
    if parent.kind == TermKind.CASE and index == node.parent + 1:
        mask |= UnaryPredicate.SCRUTINEE.value
    if node.end == parent.end:
        mask |= UnaryPredicate.LAST_ARGUMENT.value
    elif nodes[node.end].end == parent.end:
        mask |= UnaryPredicate.SECOND_LAST_ARGUMENT.value
    return int(mask)


@no_alloc_kernel
def _mark_premises_and_conclusion(nodes: np.ndarray, statement: int) -> None:
    """Set `PREMISE` on each premise of `nodes[statement]`, and `CONCLUSION` on its conclusion."""
    while nodes[statement].kind in (TermKind.FORALL, TermKind.ARROW):
        is_implication = nodes[statement].kind == TermKind.ARROW
        nodes[statement + 1].unary_mask |= UnaryPredicate.PREMISE.value * is_implication
        statement = nodes[statement + 1].end
    nodes[statement].unary_mask |= UnaryPredicate.CONCLUSION.value


@no_alloc_kernel
def _find_goal_match(nodes: np.ndarray, root: int, substitution: np.ndarray) -> tuple[int, int]:
    """Return (a subterm of the statement `nodes[root]`, the goal node that matches it) or (-1, -1).

    The conclusion is tried against the whole goal, then its left and right sides against subterms.
    """
    conclusion = find_conclusion(nodes, root)
    if is_instance(nodes, conclusion, nodes, 0, substitution):
        return conclusion, 0
    for operand in (Operand.LEFT.value, Operand.RIGHT.value):
        pattern = find_operand(nodes, root, operand)
        occurrence = find_occurrence(nodes, pattern, nodes, 0, substitution)
        if occurrence >= 0:
            return pattern, occurrence
    return -1, -1


@no_alloc_kernel
def count_rigid_nodes(nodes: np.ndarray, pattern: int) -> int:
    """Return the number of nodes of the subterm `nodes[pattern]` that are not bound variables."""
    count = 0
    for index in range(pattern, nodes[pattern].end):
        count += nodes[index].kind != TermKind.REL
    return count


@no_alloc_kernel
def annotate_statement(nodes: np.ndarray, root: int, substitution: np.ndarray) -> None:
    """Set on `nodes[root]` the predicate bits that apply to both hypotheses and globals."""
    mask = UnaryPredicate.IN_GOAL.value * (0 <= nodes[root].first_use_index < nodes[0].end)
    if nodes[root].is_proposition:
        mask |= UnaryPredicate.PROPOSITION.value | _compute_structure_mask(nodes, root)
        mask |= _compute_goal_match_mask(nodes, root, substitution)
    nodes[root].unary_mask |= mask


@no_alloc_kernel
def _compute_structure_mask(nodes: np.ndarray, root: int) -> int:
    """Return the predicate bits of the statement `nodes[root]` that do not depend on the goal."""
    mask, conclusion = 0, root
    while nodes[conclusion].kind in (TermKind.FORALL, TermKind.ARROW):
        mask |= UnaryPredicate.HAS_PREMISE.value * (nodes[conclusion].kind == TermKind.ARROW)
        conclusion = nodes[conclusion + 1].end
    left = find_operand(nodes, root, Operand.LEFT.value)
    right = find_operand(nodes, root, Operand.RIGHT.value)
    if left < 0:
        return int(mask)
    mask |= UnaryPredicate.SHRINKS.value * (nodes[right].end - right < right - left)
    is_equation = nodes[conclusion].name in (Connective.EQ, Connective.IFF)
    mask |= UnaryPredicate.EQUATION.value * is_equation
    are_constructors = (
        nodes[left].kind == TermKind.CONSTRUCT and nodes[right].kind == TermKind.CONSTRUCT
    )
    if nodes[root].name == Connective.EQ and are_constructors:
        if nodes[left].name == nodes[right].name:
            mask |= UnaryPredicate.SAME_CONSTRUCTOR.value
        else:
            mask |= UnaryPredicate.DISTINCT_CONSTRUCTORS.value
    return int(mask)


@no_alloc_kernel
def _compute_goal_match_mask(nodes: np.ndarray, root: int, substitution: np.ndarray) -> int:
    """Return the predicate bits that describe how the statement `nodes[root]` matches the goal."""
    pattern, occurrence = _find_goal_match(nodes, root, substitution)
    if pattern < 0:
        return 0
    mask = UnaryPredicate.CONCLUDES_GOAL.value * (pattern == find_conclusion(nodes, root))
    for operand, bit in (
        (Operand.LEFT.value, UnaryPredicate.LEFT_IN_GOAL.value),
        (Operand.RIGHT.value, UnaryPredicate.RIGHT_IN_GOAL.value),
    ):
        operand_node = find_operand(nodes, root, operand)
        mask |= bit * (find_occurrence(nodes, operand_node, nodes, 0, substitution) >= 0)
    is_close_match = count_rigid_nodes(nodes, pattern) >= MIN_CLOSE_MATCH_NODES
    bound_count = match_pattern(nodes, pattern, nodes, occurrence, substitution, 0)
    premises_assumed = are_premises_assumed(nodes, root, substitution, bound_count)
    variable_count, binder = 0, root
    while nodes[binder].kind in (TermKind.FORALL, TermKind.ARROW):
        variable_count += nodes[binder].kind == TermKind.FORALL
        binder = nodes[binder + 1].end
    return int(
        mask
        | UnaryPredicate.CLOSE_MATCH.value * is_close_match
        | UnaryPredicate.DETERMINED.value * (bound_count == variable_count)
        | UnaryPredicate.PREMISES_ASSUMED.value * premises_assumed
    )
