"""An append-only corpus whose states are encoded at a cost independent of its size."""

import numpy as np

from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.nodes import StateEncoder, encode_symbol
from whytac.corpus.schema import HYPOTHESIS_DTYPE, LEMMA_DTYPE, PROOF_DTYPE, STEP_DTYPE, TERM_DTYPE
from whytac.corpus.tables import Corpus, ProofState
from whytac.corpus.tree_kernels import SYMBOL_DTYPE, EncoderTables

_INITIAL_CAPACITY = 256


class _DynamicArray:
    """A one-dimensional array with amortized constant-time appends.

    `buffer` has the `length` elements, and then at least one zero.
    """

    def __init__(self, dtype: np.dtype | type) -> None:
        self.buffer, self.length = np.zeros(_INITIAL_CAPACITY, dtype), 0

    def append(self, value: object) -> None:
        """Add `value` at the end."""
        self.buffer[self.length] = value
        self.length += 1
        if self.length == len(self.buffer):
            self.buffer = np.concatenate([self.buffer, np.zeros_like(self.buffer)])

    def get_view(self) -> np.ndarray:
        """Return the current elements without copying. Later appends do not change the view."""
        return self.buffer[: self.length]


class _PrecomputedEncoder(StateEncoder):
    """A `StateEncoder` that is given its derived tables instead of computing them."""

    def __init__(self, corpus: Corpus, tables: EncoderTables, context_sizes: np.ndarray) -> None:
        self.corpus, self._tables, self._context_sizes = corpus, tables, context_sizes


class IncrementalCorpus(CorpusBuilder):
    """A builder that extends a `StateEncoder`'s tables with each term and hypothesis it interns.

    It has states instead of proofs, and does not support `rollback`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._symbols: list[str] = []
        self._tactics: list[str] = []
        self._symbol_table = _DynamicArray(SYMBOL_DTYPE)
        self._term_table, self._size_table = _DynamicArray(TERM_DTYPE), _DynamicArray(np.int64)
        self._child_table, self._child_offsets = _DynamicArray(np.int32), _DynamicArray(np.int64)
        self._child_offsets.append(0)
        self._hypothesis_table = _DynamicArray(HYPOTHESIS_DTYPE)
        self._context_sizes = _DynamicArray(np.int64)
        self._step_table, self._branch_indices = _DynamicArray(STEP_DTYPE), _DynamicArray(np.int64)

    def intern_symbol(self, symbol: str) -> int:
        """Return the index of `symbol`, adding it if it is new."""
        index = super().intern_symbol(symbol)
        if index == len(self._symbols):
            self._symbols.append(symbol)
            self._symbol_table.append(encode_symbol(symbol))
        return index

    def intern_term(self, symbol_and_children: tuple[int, ...]) -> int:
        """Return the index of the term (symbol index, *child term indices), adding it if new."""
        term = super().intern_term(symbol_and_children)
        if term == self._term_table.length:
            symbol, *children = symbol_and_children
            self._term_table.append((symbol, len(children)))
            self._size_table.append(self.get_term_size(term))
            for child in children:
                self._child_table.append(child)
            self._child_offsets.append(self._child_table.length)
        return term

    def intern_hypothesis(
        self, context: int, name: str, type_term: int, body_term: int, is_proposition: bool
    ) -> int:
        """Return the index of `context` extended with the hypothesis `name`, adding it if new."""
        index = super().intern_hypothesis(context, name, type_term, body_term, is_proposition)
        if index == self._hypothesis_table.length:
            symbol = self.intern_symbol("v" + name)
            self._hypothesis_table.append((context, symbol, type_term, body_term, is_proposition))
            size = sum(self.get_term_size(term) for term in (type_term, body_term) if term >= 0)
            self._context_sizes.append(self._context_sizes.buffer[context] + size)
        return index

    def add_state(
        self,
        state: ProofState,
        *,
        tactic: str = "",
        subgoal_count: int = 0,
        parent: int = -1,
        branch_index: int = 0,
    ) -> int:
        """Append a step at which `tactic` left `subgoal_count` goals of `state`; return its index.

        `state` is the subgoal at `branch_index` of the step `parent`.
        """
        step = self._step_table.length
        self._tactics.append(tactic)
        self._step_table.append((-1, 0, 0, step, step, *state, parent, subgoal_count))
        self._branch_indices.append(branch_index)
        return step

    def get_encoder(self) -> StateEncoder:
        """Return an encoder over a view of the current tables, in constant time."""
        corpus = Corpus(
            files=[],
            symbols=self._symbols,
            texts=self._tactics,
            children=self._child_table.get_view(),
            terms=self._term_table.get_view(),
            hypotheses=self._hypothesis_table.get_view(),
            proofs=np.empty(0, PROOF_DTYPE),
            steps=self._step_table.get_view(),
            lemmas=np.empty(0, LEMMA_DTYPE),
        )
        corpus.child_offsets = self._child_offsets.get_view()
        corpus.branch_indices = self._branch_indices.get_view()
        tables = EncoderTables(
            symbols=self._symbol_table.get_view(),
            terms=corpus.terms,
            child_offsets=corpus.child_offsets,
            children=corpus.children,
            term_sizes=self._size_table.get_view(),
            hypotheses=corpus.hypotheses,
        )
        # The buffer's trailing zero is the size of context -1, the empty one.
        return _PrecomputedEncoder(corpus, tables, self._context_sizes.buffer)
