"""The backtracking pattern matcher that learning, pruning, ranking and explaining all use.

A compiled pattern is `rows`, an int64[variables, ROW_WIDTH] array in search order. `nodes` is the
`NODE_DTYPE` array of one state, with `unary_mask` set.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from whytac.base import limits
from whytac.base.kernels import kernel, no_alloc_kernel
from whytac.corpus.nodes import NodeRegion, StateBatch, hash_label
from whytac.rules.binary import (
    CONVERSE,
    NO_RELATION,
    BinaryPredicate,
    evaluate_relation,
    find_next_candidate,
)
from whytac.rules.clause import MAX_ARGUMENTS, Body, Literal, Pattern, Variable
from whytac.rules.predicates import PREDICATES, PREDICATES_BY_TEST
from whytac.rules.term_matching import SUBSTITUTION_SHAPE
from whytac.rules.unary import UnaryPredicate

# The columns of a row: the variable's region, its label hash or 0, and its required unary
# predicates; the earlier row and the relation that enumerate its candidate nodes; and, for each
# row up to and including this one, the mask of the required relations from that row to this one.
REGION, LABEL, UNARY_MASK, SOURCE_ROW, SOURCE_RELATION, RELATION_MASKS = range(6)
ROW_WIDTH = RELATION_MASKS + limits.MAX_RULE_VARIABLES


class MatchBuffers(NamedTuple):
    """The matcher's reusable int64 work arrays."""

    # [MAX_RULE_VARIABLES]: the node bound to each row.
    bindings: np.ndarray
    # [1]: the unused part of `MAX_MATCH_STEPS`.
    remaining_steps: np.ndarray
    # The substitution array of `match_pattern`.
    substitution: np.ndarray


class CompiledRules(NamedTuple):
    """Compiled rule bodies, in which equal patterns are stored once."""

    # [total rows, ROW_WIDTH], with CSR offsets [patterns + 1].
    rows: np.ndarray
    row_offsets: np.ndarray
    # [patterns, MAX_ARGUMENTS]: the tactic argument bound to each leading row, padded with -1.
    arguments: np.ndarray
    # CSR offsets [bodies + 1] into `conjuncts`. Each is a pattern index, or `~index` if negated.
    conjunct_offsets: np.ndarray
    conjuncts: np.ndarray


@kernel
def create_match_buffers() -> MatchBuffers:
    """Return new, zeroed work arrays. Each thread needs its own."""
    return MatchBuffers(
        np.zeros(limits.MAX_RULE_VARIABLES, np.int64),
        np.zeros(1, np.int64),
        np.zeros(SUBSTITUTION_SHAPE, np.int64),
    )


@no_alloc_kernel
def _is_valid_binding(nodes: np.ndarray, rows: np.ndarray, row: int, buffers: MatchBuffers) -> bool:
    """Return whether `buffers.bindings[row]` satisfies `rows[row]`, given the earlier bindings."""
    index = buffers.bindings[row]
    node, label, unary_mask = nodes[index], rows[row, LABEL], rows[row, UNARY_MASK]
    if label != 0 and label != node.category and label != node.name:
        return False
    if node.region != rows[row, REGION] or node.unary_mask & unary_mask != unary_mask:
        return False
    for earlier in range(row + 1):
        relation_mask, relation = rows[row, RELATION_MASKS + earlier], 0
        while relation_mask:
            if relation_mask & 1 and not evaluate_relation(
                nodes, relation, buffers.bindings[earlier], index, buffers.substitution
            ):
                return False
            relation_mask, relation = relation_mask >> 1, relation + 1
    return True


@no_alloc_kernel
def _search_bindings(
    nodes: np.ndarray, rows: np.ndarray, fixed_count: int, row: int, buffers: MatchBuffers
) -> bool:
    """Resume backtracking at `row`, and return whether all `rows` were bound in `buffers`.

    The first `fixed_count` bindings never change. Return False when no steps remain.
    """
    bindings, remaining_steps = buffers.bindings, buffers.remaining_steps[0]
    while fixed_count <= row < len(rows) and remaining_steps > 0:
        remaining_steps -= 1
        relation = rows[row, SOURCE_RELATION]
        source = 0 if relation == NO_RELATION else bindings[rows[row, SOURCE_ROW]]
        bindings[row] = find_next_candidate(
            nodes, relation, source, rows[row, REGION], bindings[row]
        )
        if bindings[row] < 0:
            row -= 1
        elif _is_valid_binding(nodes, rows, row, buffers):
            row += 1
            if row < len(rows):
                bindings[row] = -1
    buffers.remaining_steps[0] = remaining_steps
    return row == len(rows)


@no_alloc_kernel
def find_first_match(
    nodes: np.ndarray, rows: np.ndarray, fixed_count: int, buffers: MatchBuffers
) -> bool:
    """Return whether `rows[variables, ROW_WIDTH]` matches `nodes`, and set `buffers.bindings`.

    The caller sets the first `fixed_count` bindings; a negative one never matches.
    """
    for row in range(fixed_count):
        if buffers.bindings[row] < 0 or not _is_valid_binding(nodes, rows, row, buffers):
            return False
    buffers.remaining_steps[0] = limits.MAX_MATCH_STEPS
    if fixed_count < len(rows):
        buffers.bindings[fixed_count] = -1
    return _search_bindings(nodes, rows, fixed_count, fixed_count, buffers)


@no_alloc_kernel
def find_next_match(
    nodes: np.ndarray, rows: np.ndarray, fixed_count: int, buffers: MatchBuffers
) -> bool:
    """Advance `buffers.bindings` to the next match, and return whether there is one.

    Call it after a successful `find_first_match` with the same arguments.
    """
    return _search_bindings(nodes, rows, fixed_count, len(rows) - 1, buffers)


@no_alloc_kernel
def evaluate_pattern(
    nodes: np.ndarray,
    rules: CompiledRules,
    pattern: int,
    argument_nodes: np.ndarray,
    buffers: MatchBuffers,
) -> bool:
    """Return whether the pattern with index `pattern` in `rules` matches `nodes`.

    `argument_nodes[MAX_ARGUMENTS]` has the root node of each tactic argument, or -1.
    """
    fixed_count = 0
    while fixed_count < MAX_ARGUMENTS and rules.arguments[pattern, fixed_count] >= 0:
        buffers.bindings[fixed_count] = argument_nodes[rules.arguments[pattern, fixed_count]]
        fixed_count += 1
    rows = rules.rows[rules.row_offsets[pattern] : rules.row_offsets[pattern + 1]]
    return find_first_match(nodes, rows, fixed_count, buffers)


@no_alloc_kernel
def evaluate_body(
    nodes: np.ndarray,
    rules: CompiledRules,
    body: int,
    argument_nodes: np.ndarray,
    memo: np.ndarray,
    buffers: MatchBuffers,
) -> bool:
    """Return whether `nodes` satisfies the body with index `body` in `rules`.

    `argument_nodes[MAX_ARGUMENTS]` has the root node of each tactic argument, or -1.
    `memo[patterns]` caches the results of patterns without arguments; reset it to -1 per state.
    """
    for conjunct in rules.conjuncts[
        rules.conjunct_offsets[body] : rules.conjunct_offsets[body + 1]
    ]:
        pattern, is_negated = max(conjunct, ~conjunct), conjunct < 0
        is_match = memo[pattern]
        if is_match < 0:
            is_match = evaluate_pattern(nodes, rules, pattern, argument_nodes, buffers)
            if rules.arguments[pattern, 0] < 0:
                memo[pattern] = is_match
        if is_match == is_negated:
            return False
    return True


@kernel
def evaluate_rules(
    batch: StateBatch, rules: CompiledRules, body_groups: np.ndarray, is_requested: np.ndarray
) -> np.ndarray:
    """Return bool[states, bodies]: which states of `batch` satisfy which argument-free `rules`.

    `body_groups[bodies]` has column indices of `is_requested[states, groups]`. An entry is
    evaluated only if its group is requested for its state, and is otherwise False.
    """
    buffers, argument_nodes = create_match_buffers(), np.full(MAX_ARGUMENTS, -1, np.int64)
    is_satisfied = np.zeros((len(batch.offsets) - 1, len(body_groups)), np.bool_)
    for state in range(len(is_satisfied)):
        nodes = batch.nodes[batch.offsets[state] : batch.offsets[state + 1]]
        memo = np.full(len(rules.arguments), -1, np.int8)
        for body, group in enumerate(body_groups):
            if is_requested[state, group]:
                is_satisfied[state, body] = evaluate_body(
                    nodes, rules, body, argument_nodes, memo, buffers
                )
    return is_satisfied


def build_relation_matrix(pattern: Pattern) -> list[list[int]]:
    """Return the mask of the relations that `pattern` requires from each variable to each other."""
    matrix = [[0] * len(pattern.variables) for _ in pattern.variables]
    for literal in pattern.literals:
        if isinstance(relation := PREDICATES[literal.predicate].test, BinaryPredicate):
            first, second = literal.variables
            matrix[first][second] |= 1 << relation
            matrix[second][first] |= 1 << CONVERSE[relation]
    return matrix


def build_unary_masks(pattern: Pattern) -> list[int]:
    """Return the mask of the unary predicates that `pattern` requires of each variable."""
    masks = [0] * len(pattern.variables)
    for literal in pattern.literals:
        if isinstance(bit := PREDICATES[literal.predicate].test, UnaryPredicate):
            masks[literal.variables[0]] |= bit
    return masks


@functools.lru_cache(maxsize=2**15)
def compile_pattern(pattern: Pattern) -> tuple[np.ndarray, list[int]]:
    """Return the rows of `pattern`, and the variable index of each row.

    Tactic arguments come first, and then greedily the most constrained variable.
    """
    relations, unary_masks = build_relation_matrix(pattern), build_unary_masks(pattern)
    order: list[int] = []

    def select_relation(variable: int) -> tuple[int, int]:
        """Return the most selective relation from an earlier row to `variable`, and that row."""
        masks = (relations[earlier][variable] for earlier in order)
        lowest_bits = [
            ((mask & -mask).bit_length() - 1, row) for row, mask in enumerate(masks) if mask
        ]
        return min(lowest_bits, default=(NO_RELATION, 0))

    def estimate_search_cost(variable: int) -> tuple[int, ...]:
        """Return a sort key that is lower if `variable` is likely to have fewer candidate nodes."""
        if variable < len(pattern.arguments):
            return ()
        relation, _ = select_relation(variable)
        return relation, -unary_masks[variable].bit_count(), pattern.variables[variable].region

    rows = np.zeros((len(pattern.variables), ROW_WIDTH), np.int64)
    for row in rows:
        remaining = (index for index in range(len(rows)) if index not in order)
        variable = min(remaining, key=estimate_search_cost)
        row[SOURCE_RELATION], row[SOURCE_ROW] = select_relation(variable)
        order.append(variable)
        label = pattern.variables[variable].label
        row[REGION] = pattern.variables[variable].region
        row[LABEL] = hash_label(label) if label else 0
        row[UNARY_MASK] = unary_masks[variable]
        row[RELATION_MASKS : RELATION_MASKS + len(order)] = [
            relations[earlier][variable] for earlier in order
        ]
    return rows, order


def decompile_pattern(
    rows: np.ndarray, label_names: dict[int, str], arguments: tuple[int, ...] = ()
) -> Pattern:
    """Return the pattern that `rows` encodes, with its leading variables bound to `arguments`.

    `label_names` maps each label hash to its text.
    """
    variables, literals = [], []
    table = rows.tolist()
    for index, row in enumerate(table):
        label = label_names[row[LABEL]] if row[LABEL] else ""
        variables.append(Variable(region=NodeRegion(row[REGION]), label=label))
        for bit in _find_set_bits(row[UNARY_MASK]):
            name, _ = PREDICATES_BY_TEST[1 << bit, row[REGION]]
            literals.append(Literal(predicate=name, variables=(index,)))
        for earlier in range(index):
            for relation in _find_set_bits(row[RELATION_MASKS + earlier]):
                name, is_swapped = PREDICATES_BY_TEST[relation, table[earlier][REGION], row[REGION]]
                pair = (index, earlier) if is_swapped else (earlier, index)
                literals.append(Literal(predicate=name, variables=pair))
    return Pattern(variables=tuple(variables), literals=tuple(literals), arguments=arguments)


def _find_set_bits(mask: int) -> list[int]:
    """Return the positions of the set bits of `mask`, in ascending order."""
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def remove_negation(pattern: Pattern) -> Pattern:
    """Return `pattern` with `negated` set to False."""
    return msgspec.structs.replace(pattern, negated=False) if pattern.negated else pattern


def compile_rules(bodies: Sequence[Body]) -> CompiledRules:
    """Return `bodies` compiled for `evaluate_body` and `evaluate_rules`, with the same indices."""
    pattern_indices: dict[Pattern, int] = {}
    conjuncts = []
    for body in bodies:
        # Patterns without arguments are memoized, so they are evaluated first; then the smallest.
        for pattern in sorted(
            body, key=lambda pattern: (bool(pattern.arguments), len(pattern.variables))
        ):
            index = pattern_indices.setdefault(remove_negation(pattern), len(pattern_indices))
            conjuncts.append(~index if pattern.negated else index)
    rows = [compile_pattern(pattern)[0] for pattern in pattern_indices]
    arguments = np.full((len(pattern_indices), MAX_ARGUMENTS), -1, np.int64)
    for pattern, index in pattern_indices.items():
        arguments[index, : len(pattern.arguments)] = pattern.arguments
    return CompiledRules(
        rows=np.concatenate([np.empty((0, ROW_WIDTH), np.int64), *rows]),
        row_offsets=np.cumsum([0, *map(len, rows)]),
        arguments=arguments,
        conjunct_offsets=np.cumsum([0, *map(len, bodies)]),
        conjuncts=np.array(conjuncts, np.int64),
    )


def find_match(
    nodes: np.ndarray, pattern: Pattern, argument_nodes: Sequence[int] = ()
) -> list[int] | None:
    """Return the node of each variable in the first match of `pattern` in `nodes`, or None.

    `argument_nodes` has the root node of each tactic argument. `pattern.negated` is ignored.
    """
    rows, order = compile_pattern(pattern)
    buffers, fixed_count = create_match_buffers(), len(pattern.arguments)
    buffers.bindings[:fixed_count] = [argument_nodes[argument] for argument in pattern.arguments]
    if not find_first_match(nodes, rows, fixed_count, buffers):
        return None
    return [int(buffers.bindings[order.index(variable)]) for variable in range(len(order))]
