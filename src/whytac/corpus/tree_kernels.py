"""Kernels that expand a corpus's shared terms into preorder arrays of `nodes.NODE_DTYPE`.

`nodes` is always the one-dimensional node array of a single state or statement.
"""

from typing import NamedTuple

import numpy as np

from whytac.base.kernels import combine_hashes, kernel, no_alloc_kernel
from whytac.base.lookup import create_hash_table, find_hash_slot
from whytac.corpus.symbols import TermKind

# Sharing can make a term's tree exponentially large, so sizes saturate.
_MAX_TERM_SIZE = 2**31
# A symbol's Bloom filter bit is its hash without the low bits, modulo the filter's width.
BLOOM_SHIFT, BLOOM_BITS = 8, 63

# The node fields that depend only on the symbol.
SYMBOL_DTYPE = np.dtype(
    [
        (field, np.int64)
        for field in ("category", "name", "base_name_hash", "hash", "kind", "de_bruijn_index")
    ]
)


class EncoderTables(NamedTuple):
    """A corpus's arrays, with a `SYMBOL_DTYPE` row per symbol and the tree size of each term."""

    symbols: np.ndarray
    terms: np.ndarray
    child_offsets: np.ndarray
    children: np.ndarray
    term_sizes: np.ndarray
    hypotheses: np.ndarray


@kernel
def compute_term_sizes(child_offsets: np.ndarray, children: np.ndarray) -> np.ndarray:
    """Return each term's tree size, int64[terms], from CSR `child_offsets[terms + 1]`."""
    sizes = np.ones(len(child_offsets) - 1, np.int64)
    for term in range(len(sizes)):
        for offset in range(child_offsets[term], child_offsets[term + 1]):
            sizes[term] = min(sizes[term] + sizes[children[offset]], _MAX_TERM_SIZE)
    return sizes


@kernel
def compute_context_sizes(hypotheses: np.ndarray, term_sizes: np.ndarray) -> np.ndarray:
    """Return the node count of the context that ends at each row of `hypotheses[n]`.

    The result is int64[n + 1], so that index -1, the empty context, has size 0.
    """
    sizes = np.zeros(len(hypotheses) + 1, np.int64)
    for index, hypothesis in enumerate(hypotheses):
        sizes[index] = sizes[hypothesis.before] + term_sizes[hypothesis.type]
        if hypothesis.body >= 0:
            sizes[index] += term_sizes[hypothesis.body]
    return sizes


@no_alloc_kernel
def fill_tree(
    tables: EncoderTables, term: int, nodes: np.ndarray, start: int, region: int, root_index: int
) -> int:
    """Write `term` in preorder to `nodes[start:end]`, and return `end`.

    `region` and `root_index` are copied to every node.
    """
    end = start + tables.term_sizes[term]
    nodes[start].term, nodes[start].parent = term, -1
    for index in range(start, end):
        node = nodes[index]
        symbol = tables.symbols[tables.terms[node.term].symbol]
        node.category, node.name = symbol.category, symbol.name
        node.base_name_hash, node.hash, node.kind = symbol.base_name_hash, symbol.hash, symbol.kind
        node.region, node.root_index = region, root_index
        node.symbol_bloom = 1 << ((symbol.name >> BLOOM_SHIFT) % BLOOM_BITS)
        node.end, node.arity = index + tables.term_sizes[node.term], tables.terms[node.term].arity
        node.next_equal = node.next_named = index
        node.first_use_index = -1
        node.binder_index = _find_binder(nodes, index, symbol.de_bruijn_index)
        # Setting the children's `term` here makes a stack unnecessary.
        child = index + 1
        for offset in range(tables.child_offsets[node.term], tables.child_offsets[node.term + 1]):
            nodes[child].term, nodes[child].parent = tables.children[offset], index
            child += tables.term_sizes[tables.children[offset]]
    for index in range(end - 1, start, -1):
        parent = nodes[nodes[index].parent]
        parent.hash = combine_hashes(parent.hash, nodes[index].hash)
        parent.symbol_bloom |= nodes[index].symbol_bloom
    return int(end)


@no_alloc_kernel
def _find_binder(nodes: np.ndarray, variable: int, de_bruijn_index: int) -> int:
    """Return the ancestor of `nodes[variable]` that binds its 1-based `de_bruijn_index`, or -1.

    A fixpoint binds one variable per child. Other binders scope over their last child only.
    """
    child, remaining = variable, de_bruijn_index
    while remaining > 0 and nodes[child].parent >= 0:
        parent = nodes[child].parent
        kind = nodes[parent].kind
        if kind == TermKind.FIX:
            remaining -= nodes[parent].arity
        elif kind in (TermKind.FORALL, TermKind.LAMBDA, TermKind.LET):
            remaining -= nodes[child].end == nodes[parent].end
        if remaining <= 0:
            return int(parent)
        child = parent
    return -1


@kernel
def collect_context_rows(hypotheses: np.ndarray, context: int) -> np.ndarray:
    """Return the rows of the table `hypotheses[n]` that form `context`, oldest first."""
    count, row = 0, context
    while row >= 0:
        count, row = count + 1, hypotheses[row].before
    rows = np.empty(count, hypotheses.dtype)
    for index in range(count - 1, -1, -1):
        rows[index] = hypotheses[context]
        context = hypotheses[context].before
    return rows


@kernel
def link_circular_lists(nodes: np.ndarray) -> None:
    """Link `nodes[n]` in preorder: equal hashes by `next_equal`, equal names by `next_named`."""
    hashes, names = create_hash_table(len(nodes)), create_hash_table(len(nodes))
    last_by_hash, last_by_name = np.empty_like(hashes), np.empty_like(names)
    for index, node in enumerate(nodes):
        slot = find_hash_slot(hashes, node.hash)
        if hashes[slot]:
            last = nodes[last_by_hash[slot]]
            node.next_equal, last.next_equal = last.next_equal, index
        hashes[slot], last_by_hash[slot] = node.hash, index
        slot = find_hash_slot(names, node.name)
        if names[slot]:
            last = nodes[last_by_name[slot]]
            node.next_named, last.next_named = last.next_named, index
        names[slot], last_by_name[slot] = node.name, index


@no_alloc_kernel
def resolve_variables(
    tables: EncoderTables, nodes: np.ndarray, context: np.ndarray, roots: np.ndarray
) -> None:
    """Set `binder_index` on each named variable in `nodes`, and its hypothesis's first use.

    `context[h]` has the state's hypothesis rows, and `roots[h]` their root nodes.
    """
    for index in range(len(nodes)):
        if nodes[index].kind != TermKind.VAR:
            continue
        for position in range(len(context)):
            if tables.symbols[context[position].name].name == nodes[index].name:
                nodes[index].binder_index = roots[position]
                if nodes[roots[position]].first_use_index < 0:
                    nodes[roots[position]].first_use_index = index
                break
