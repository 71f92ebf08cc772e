"""Appending the globals that tactics name to a state's nodes, so that rules can match them."""

import numpy as np

from whytac.base.kernels import kernel, no_alloc_kernel
from whytac.corpus.nodes import NodeRegion, StateBatch, fill_leaf
from whytac.corpus.symbols import TermKind
from whytac.rules.term_matching import MAX_PATTERN_VARIABLES
from whytac.rules.unary import annotate_statement


@kernel
def append_globals(
    state: np.ndarray,
    trees: StateBatch,
    lemmas: np.ndarray,
    base_name_hashes: np.ndarray,
    needs_statement: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes of `state` followed by a tree for each global, and those trees' roots.

    The last three arrays are [global]. `lemmas` indexes `trees`, or is -1 for a global that is
    not a lemma. A lemma with `needs_statement` gets its whole statement. Every other global is
    one leaf, which for a lemma has the unary predicates of the statement.
    """
    capacity = len(state) + len(lemmas)
    for lemma in lemmas:
        capacity += trees.offsets[lemma + 1] - trees.offsets[lemma] if lemma >= 0 else 0
    nodes, roots = np.empty(capacity, state.dtype), np.empty(len(lemmas), np.int64)
    bindings, root = np.empty((MAX_PATTERN_VARIABLES, 2), np.int64), len(state)
    for index in range(len(state)):
        nodes[index] = state[index]
    for index, lemma in enumerate(lemmas):
        roots[index], statement_mask = root, 0
        if lemma >= 0:
            _copy_tree(trees.nodes[trees.offsets[lemma] : trees.offsets[lemma + 1]], nodes, root)
            annotate_statement(nodes, root, bindings)
            statement_mask = nodes[root].unary_mask
        if lemma < 0 or not needs_statement[index]:
            # The state's last node is a leaf, which initializes the fields that `fill_leaf` skips.
            nodes[root] = state[-1]
            fill_leaf(nodes, root, NodeRegion.GLOBAL.value, base_name_hashes[index])
            nodes[root].first_use_index = _find_first_use(state, base_name_hashes[index])
            annotate_statement(nodes, root, bindings)
            nodes[root].unary_mask |= statement_mask
        root = nodes[root].end
    return nodes[:root].copy(), roots


@no_alloc_kernel
def _copy_tree(tree: np.ndarray, nodes: np.ndarray, root: int) -> None:
    """Copy the nodes of `tree` to `nodes[root:]`, and shift their node indices by `root`."""
    for index in range(len(tree)):
        nodes[root + index] = tree[index]
        node = nodes[root + index]
        node.end, node.root_index = node.end + root, root
        node.next_equal = node.next_named = root + index
        node.parent += root * (node.parent >= 0)
        node.binder_index += root * (node.binder_index >= 0)


@no_alloc_kernel
def _find_first_use(state: np.ndarray, base_name_hash: int) -> int:
    """Return the index of the first global in `state` with `base_name_hash`, or -1."""
    for index in range(len(state) - 1):
        is_global = state[index].kind in (TermKind.CONST, TermKind.IND, TermKind.CONSTRUCT)
        if is_global and state[index].base_name_hash == base_name_hash:
            return index
    return -1
