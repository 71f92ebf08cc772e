"""Proof states as flat arrays of nodes in preorder: the input of every kernel.

A state is its goal, then each hypothesis's type and body, then one node for the parent step.
Node indices are relative to the start of their state. A node's descendants are the following nodes
before its `end`, and two subterms are equal when their `hash` is. Names are hashes too, so states
from different corpora can be compared.
"""

import functools
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from whytac.base import limits
from whytac.base.errors import WhytacError
from whytac.base.hashing import hash_text
from whytac.base.kernels import kernel, no_alloc_kernel, to_int64
from whytac.corpus import labels
from whytac.corpus.symbols import BINDER_KINDS, TermKind, get_base_name, get_symbol_kind
from whytac.corpus.tables import Corpus
from whytac.corpus.tree_kernels import (
    SYMBOL_DTYPE,
    EncoderTables,
    collect_context_rows,
    compute_context_sizes,
    compute_term_sizes,
    fill_tree,
    link_circular_lists,
    resolve_variables,
)
from whytac.tactics.lexer import get_tactic_name

# Recording enforces `MAX_STATE_NODES`; this looser bound limits memory use on a crafted corpus.
_MAX_ENCODED_NODES = 2 * limits.MAX_STATE_NODES
_DE_BRUIJN_MODULUS = 2**31


class NodeRegion(IntEnum):
    """The part of a state that contains a node. Stored rules contain these integers."""

    GOAL = 0
    HYP = 1
    # The parent step, which produced the goal.
    STEP = 2
    # A lemma or definition that a tactic names. It is visible only to that tactic's rules.
    GLOBAL = 3


class Operand(IntEnum):
    """A side of a binary relation, as the number of arguments that follow it.

    Pass `.value` to a kernel: the member itself would compile a second specialization.
    """

    RIGHT = 0
    LEFT = 1


NODE_DTYPE = np.dtype(
    [
        # The hashes of the node's two labels; see labels.py.
        ("category", np.int64),
        ("name", np.int64),
        # The hash of the identifier's last component, which functors do not change.
        ("base_name_hash", np.int64),
        ("hash", np.int64),
        # A Bloom filter of the identifiers in the subterm.
        ("symbol_bloom", np.int64),
        # The `UnaryPredicate` flags that are true of this node; see rules/unary.py.
        ("unary_mask", np.int64),
        ("term", np.int32),
        ("parent", np.int32),
        ("end", np.int32),
        ("arity", np.int32),
        # The root of the goal, or of the type of the hypothesis that contains the node.
        ("root_index", np.int32),
        # A bound variable's binder, or the hypothesis that a variable names; otherwise -1.
        ("binder_index", np.int32),
        # On the root of a hypothesis or a global: the first node that names it, or -1.
        ("first_use_index", np.int32),
        # Circular lists of the state's nodes with an equal `hash`, and with an equal `name`.
        ("next_equal", np.int32),
        ("next_named", np.int32),
        ("kind", np.uint8),
        ("region", np.uint8),
        # These two are set on the root of a hypothesis. `is_new` means that the parent step's
        # context has no hypothesis with this name and type.
        ("is_proposition", np.bool_),
        ("is_new", np.bool_),
    ],
    align=True,
)


class StateBatch(NamedTuple):
    """Concatenated states: state `i` is `nodes[offsets[i] : offsets[i + 1]]`."""

    nodes: np.ndarray
    offsets: np.ndarray

    @property
    def state_count(self) -> int:
        """The number of states in the batch."""
        return len(self.offsets) - 1

    def view_as(self, dtype: np.dtype) -> StateBatch:
        """Return this batch with `nodes` reinterpreted as `dtype`, without copying."""
        return StateBatch(nodes=self.nodes.view(dtype), offsets=self.offsets)

    def get_state(self, index: int) -> np.ndarray:
        """Return a view of the nodes of state `index`."""
        return self.nodes[self.offsets[index] : self.offsets[index + 1]]


def hash_label(label: str) -> int:
    """Return the hash of `label` that nodes carry. Its Coq and Prolog forms hash equally."""
    return hash_text(labels.convert_to_atom(label))


class Connective(IntEnum):
    """The `name` hashes of the logical connectives."""

    EQ = hash_label(labels.EQ)
    IFF = hash_label(labels.IFF)
    NOT = hash_label(labels.NOT)
    AND = hash_label(labels.AND)
    OR = hash_label(labels.OR)
    EXISTS = hash_label(labels.EXISTS)
    FALSE = hash_label(labels.FALSE)


def get_step_label(tactic: str) -> str:
    """Return the label of the parent step `tactic`: `after.<name>`, or `after.start` for ""."""
    return f"after.{get_tactic_name(tactic) or 'start'}"


@functools.lru_cache(maxsize=2**16)
def encode_symbol(symbol: str) -> tuple[int, ...]:
    """Return the `SYMBOL_DTYPE` row of `symbol`."""
    kind, identifier = get_symbol_kind(symbol), labels.get_identifier(symbol)
    de_bruijn_index = int(symbol[1:]) if kind == TermKind.REL and symbol[1:10].isdecimal() else 0
    return (
        hash_label(labels.get_category(symbol)),
        hash_label(identifier),
        hash_text(get_base_name(identifier)),
        # Binder names are omitted, so that alpha-equivalent terms have equal hashes.
        hash_text(symbol[0] if kind in BINDER_KINDS else symbol),
        kind,
        de_bruijn_index % _DE_BRUIJN_MODULUS,
    )


class StateEncoder:
    """Encodes the proof states and the statements of `corpus` as node arrays."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._tables = EncoderTables(
            symbols=np.array([encode_symbol(symbol) for symbol in corpus.symbols], SYMBOL_DTYPE),
            terms=corpus.terms,
            child_offsets=corpus.child_offsets,
            children=corpus.children,
            term_sizes=compute_term_sizes(corpus.child_offsets, corpus.children),
            hypotheses=corpus.hypotheses,
        )
        self._context_sizes = compute_context_sizes(corpus.hypotheses, self._tables.term_sizes)

    def count_nodes(self, steps: np.ndarray) -> np.ndarray:
        """Return the node count of the state of each step index in `steps`."""
        rows = self.corpus.steps[steps]
        return np.asarray(
            self._tables.term_sizes[rows["goal"]] + self._context_sizes[rows["context"]] + 1
        )

    def encode_states(self, steps: Iterable[int] | np.ndarray) -> StateBatch:
        """Return the state of each step index in `steps`, with every `unary_mask` still 0."""
        steps = np.asarray(steps, np.int64)
        rows = self.corpus.steps[steps]
        parent_rows, is_initial = self.corpus.steps[rows["previous"]], rows["previous"] < 0
        parent_labels = [
            hash_label(get_step_label(self.corpus.texts[tactic] if tactic >= 0 else ""))
            for tactic in np.where(is_initial, -1, parent_rows["tactic"]).tolist()
        ]
        parent_contexts = np.where(is_initial, rows["context"], parent_rows["context"])
        batch = _allocate_batch(self.count_nodes(steps))
        _fill_states(self._tables, rows, parent_contexts, np.array(parent_labels, np.int64), batch)
        return batch

    def encode_statements(self, terms: np.ndarray) -> StateBatch:
        """Return a batch with one `GLOBAL` tree for each term index in `terms`."""
        batch = _allocate_batch(self._tables.term_sizes[terms])
        _fill_statements(self._tables, terms.astype(np.int64), batch)
        return batch

    @functools.cached_property
    def label_names(self) -> dict[int, str]:
        """The text of every label that the corpus's nodes can have, by its hash."""
        symbols, texts = self.corpus.symbols, self.corpus.texts
        tactics = [texts[index] for index in np.unique(self.corpus.steps["tactic"]).tolist()]
        names = {
            *map(labels.get_identifier, symbols),
            *map(labels.get_category, symbols),
            *map(get_step_label, ["", *tactics]),
        }
        return {hash_label(name): name for name in sorted(names)}


def _allocate_batch(node_counts: np.ndarray) -> StateBatch:
    """Return a zeroed batch of states with `node_counts`; raise WhytacError if one is too large."""
    if np.any(node_counts > _MAX_ENCODED_NODES):
        raise WhytacError(
            f"the corpus has a state of {node_counts.max()} nodes: "
            f"expected at most {limits.MAX_STATE_NODES}"
        )
    offsets = np.concatenate([[0], np.cumsum(node_counts, dtype=np.int64)])
    return StateBatch(nodes=np.zeros(offsets[-1], NODE_DTYPE), offsets=offsets)


@kernel
def _fill_statements(tables: EncoderTables, terms: np.ndarray, batch: StateBatch) -> None:
    """Write the tree of each of `terms[n]` to the corresponding entry of `batch`."""
    for index, term in enumerate(terms):
        nodes = batch.nodes[batch.offsets[index] : batch.offsets[index + 1]]
        fill_tree(tables, term, nodes, 0, NodeRegion.GLOBAL.value, 0)
        nodes[0].is_proposition = True


@kernel
def _fill_states(
    tables: EncoderTables,
    steps: np.ndarray,
    parent_contexts: np.ndarray,
    parent_labels: np.ndarray,
    batch: StateBatch,
) -> None:
    """Write the state of each step row of `steps[n]` to the corresponding entry of `batch`.

    `parent_contexts[n]` and `parent_labels[n]` are the context and label hash of each parent step.
    """
    for index, step in enumerate(steps):
        nodes = batch.nodes[batch.offsets[index] : batch.offsets[index + 1]]
        end = fill_tree(tables, to_int64(step.goal), nodes, 0, NodeRegion.GOAL.value, 0)
        context = collect_context_rows(tables.hypotheses, step.context)
        parent_context = collect_context_rows(tables.hypotheses, parent_contexts[index])
        roots, region = np.empty(len(context), np.int64), NodeRegion.HYP.value
        for position, hypothesis in enumerate(context):
            root = roots[position] = end
            end = fill_tree(tables, to_int64(hypothesis.type), nodes, root, region, root)
            if hypothesis.body >= 0:
                end = fill_tree(tables, to_int64(hypothesis.body), nodes, end, region, root)
            nodes[root].is_proposition = hypothesis.is_proposition
            nodes[root].is_new = True
            for previous in parent_context:
                if previous.name == hypothesis.name and previous.type == hypothesis.type:
                    nodes[root].is_new = False
        link_circular_lists(nodes[:end])
        resolve_variables(tables, nodes[:end], context, roots)
        fill_leaf(nodes, end, NodeRegion.STEP.value, parent_labels[index])


@no_alloc_kernel
def fill_leaf(nodes: np.ndarray, index: int, region: int, label_hash: int) -> None:
    """Make `nodes[index]` a childless root in `region` with `label_hash` and no corpus term."""
    node = nodes[index]
    node.category = node.name = node.base_name_hash = node.hash = label_hash
    node.term = node.parent = node.binder_index = node.first_use_index = -1
    node.root_index = node.next_equal = node.next_named = index
    node.end, node.region, node.kind = index + 1, region, TermKind.CONST.value


@no_alloc_kernel
def get_child_from_end(nodes: np.ndarray, parent: int, offset: int) -> int:
    """Return the index of the child of `nodes[parent]` with `offset` later siblings, or -1."""
    if nodes[parent].arity <= offset:
        return -1
    child = parent + 1
    for _ in range(nodes[parent].arity - offset - 1):
        child = nodes[child].end
    return child


def find_hypothesis_roots(nodes: np.ndarray) -> np.ndarray:
    """Return the root index of each hypothesis of the state `nodes`, oldest first."""
    return np.flatnonzero(
        (nodes["region"] == NodeRegion.HYP) & (nodes["root_index"] == np.arange(len(nodes)))
    )
