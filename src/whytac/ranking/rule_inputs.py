"""What rules read of each candidate: its head keys, and the nodes of its arguments."""

import numpy as np

from whytac.base.kernels import kernel
from whytac.corpus.nodes import StateBatch
from whytac.premises.global_nodes import append_globals
from whytac.ranking.alignment import find_hypothesis_slots
from whytac.ranking.weight_table import KeyGranularity, compute_tactic_key
from whytac.rules.clause import MAX_ARGUMENTS
from whytac.tactics.templates import SlotKind

# Rule heads have the granularities FAMILY, TEMPLATE and TEMPLATE_AND_GLOBAL.
HEAD_GRANULARITY_COUNT = 3


def encode_rule_inputs(
    tactics: np.ndarray, state: np.ndarray, statements: StateBatch
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the nodes, arguments and heads of `Candidates` for the records `tactics` at `state`.

    A lemma's tree is copied from `statements` only if a tactic uses it together with a
    proposition. Otherwise the lemma is one leaf.
    """
    lemmas, base_name_hashes, needs_statement, global_indices = _collect_globals(tactics)
    nodes, global_roots = append_globals(
        state, statements, lemmas, base_name_hashes, needs_statement
    )
    return nodes, *_compute_arguments_and_heads(tactics, state, global_roots, global_indices)


@kernel
def _collect_globals(tactics: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Find the distinct globals of the records `tactics`.

    Return their lemma indices, base name hashes and whether rules need their statements, each
    [global]; and then the index of each tactic's global or -1, [tactic].
    """
    lemmas, base_name_hashes = np.empty(len(tactics), np.int64), np.empty(len(tactics), np.int64)
    needs_statement, global_indices = np.zeros(len(tactics), np.bool_), np.full(len(tactics), -1)
    count = 0
    for row, tactic in enumerate(tactics):
        if tactic.base_name_hash:
            lemmas[count], base_name_hashes[count], index = tactic.lemma, tactic.base_name_hash, 0
            while lemmas[index] != tactic.lemma or base_name_hashes[index] != tactic.base_name_hash:
                index += 1
            global_indices[row], count = index, max(count, index + 1)
            needs_statement[index] |= (
                tactic.slots[0] == SlotKind.PROPOSITION or tactic.slots[1] == SlotKind.PROPOSITION
            )
    return lemmas[:count], base_name_hashes[:count], needs_statement[:count], global_indices


@kernel
def _compute_arguments_and_heads(
    tactics: np.ndarray, state: np.ndarray, global_roots: np.ndarray, global_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return argument roots, [tactic, slot] or -1, and head keys, [tactic, granularity] or 0.

    `global_roots` is [global], and `global_indices` is [tactic].
    """
    hypothesis_roots = find_hypothesis_slots(state)[0]
    arguments = np.full((len(tactics), MAX_ARGUMENTS), -1, np.int32)
    heads = np.zeros((len(tactics), HEAD_GRANULARITY_COUNT), np.int64)
    for row, tactic in enumerate(tactics):
        for slot in range(MAX_ARGUMENTS):
            if tactic.slots[slot] == SlotKind.GLOBAL:
                arguments[row, slot] = global_roots[global_indices[row]]
            elif tactic.arguments[slot] >= 0:
                arguments[row, slot] = hypothesis_roots[tactic.arguments[slot]]
        for granularity in range(HEAD_GRANULARITY_COUNT):
            if granularity != KeyGranularity.TEMPLATE_AND_GLOBAL or tactic.base_name_hash != 0:
                heads[row, granularity] = compute_tactic_key(tactics, row, granularity)
    return arguments, heads
