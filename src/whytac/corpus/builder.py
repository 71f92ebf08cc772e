"""Incremental construction of one file's corpus, with savepoints and rollback."""

from array import array
from collections.abc import Hashable
from typing import Any

import numpy as np

from whytac.corpus.schema import (
    HYPOTHESIS_DTYPE,
    LEMMA_DTYPE,
    PROOF_DTYPE,
    STEP_DTYPE,
    TERM_DTYPE,
    convert_to_rows,
    get_column_count,
)
from whytac.corpus.tables import Corpus, CorpusFile

# The length of each of a builder's tables.
BuilderSavepoint = tuple[int, ...]
# The largest int32: the `until` of a lemma that stays in scope, and the cap on term sizes.
UNBOUNDED = 2**31 - 1


def _intern_key(indices: dict[Any, int], key: Hashable) -> int:
    """Return the index of `key` in `indices`, assigning the next index if it is new."""
    return indices.setdefault(key, len(indices))


class CorpusBuilder:
    """Accumulates the hash-consed terms, contexts, proofs, steps and lemmas of one file."""

    def __init__(self) -> None:
        self._symbol_indices: dict[str, int] = {}
        self._text_indices: dict[str, int] = {}
        self._term_indices: dict[tuple[int, ...], int] = {}
        self._hypothesis_indices: dict[tuple[int, ...], int] = {}
        self._term_rows, self._children, self._term_sizes = array("i"), array("i"), array("q")
        self._hypothesis_rows, self._proof_rows, self._step_rows = (array("i") for _ in range(3))
        self._scope_changes: list[tuple[str, int, int]] = []

    def _get_tables(self) -> tuple[Any, ...]:
        """Return every append-only container that `rollback` must truncate."""
        return (
            self._symbol_indices,
            self._text_indices,
            self._term_indices,
            self._hypothesis_indices,
            self._term_rows,
            self._children,
            self._term_sizes,
            self._hypothesis_rows,
            self._proof_rows,
            self._step_rows,
            self._scope_changes,
        )

    def intern_symbol(self, symbol: str) -> int:
        """Return the index of `symbol`, adding it if it is new."""
        return _intern_key(self._symbol_indices, symbol)

    def intern_term(self, symbol_and_children: tuple[int, ...]) -> int:
        """Return the index of the term (symbol index, *child term indices), adding it if new."""
        term = self._term_indices.get(symbol_and_children)
        if term is None:
            term = self._term_indices[symbol_and_children] = len(self._term_indices)
            symbol, *children = symbol_and_children
            self._term_rows.extend((symbol, len(children)))
            self._children.extend(children)
            size = 1 + sum(map(self._term_sizes.__getitem__, children))
            self._term_sizes.append(min(UNBOUNDED, size))
        return term

    def get_term_size(self, term: int) -> int:
        """Return the node count of `term` as a tree without sharing, capped at `UNBOUNDED`."""
        return self._term_sizes[term]

    def intern_hypothesis(
        self, context: int, name: str, type_term: int, body_term: int, is_proposition: bool
    ) -> int:
        """Return the index of `context` extended with the hypothesis `name`, adding it if new.

        `context` is -1 for the empty context, and `body_term` is -1 except in a local definition.
        """
        row = (context, self.intern_symbol("v" + name), type_term, body_term, is_proposition)
        if row not in self._hypothesis_indices:
            self._hypothesis_rows.extend(row)
        return _intern_key(self._hypothesis_indices, row)

    @property
    def proof_count(self) -> int:
        """The number of proofs begun."""
        return len(self._proof_rows) // get_column_count(PROOF_DTYPE)

    @property
    def step_count(self) -> int:
        """The number of steps in all proofs."""
        return len(self._step_rows) // get_column_count(STEP_DTYPE)

    def begin_proof(self, name: str, line: int) -> None:
        """Add the proof of `name`, stated at `line`. Later steps belong to it."""
        self._proof_rows.extend((0, _intern_key(self._text_indices, name), line))

    def add_step(
        self,
        line: int,
        column: int,
        tactic: str,
        label: str,
        goal: int,
        context: int,
        previous: int,
        subgoal_count: int,
    ) -> None:
        """Append to the current proof a step that runs `tactic` on the term `goal` in `context`.

        `label` is the tactic text to predict, and `previous` the parent step's index or -1.
        """
        texts = _intern_key(self._text_indices, tactic), _intern_key(self._text_indices, label)
        self._step_rows.extend(
            (self.proof_count - 1, line, column, *texts, goal, context, previous, subgoal_count)
        )

    def declare_lemma(self, name: str, statement: int, since: int) -> None:
        """Bind `name` to the term `statement` from the proof index `since` on.

        A negative `statement` removes the name from scope.
        """
        _intern_key(self._text_indices, name)
        self._scope_changes.append((name, statement, since))

    def get_declarations(self, first_change: int = 0) -> dict[str, int]:
        """Return the latest statement of each name in the scope changes from `first_change` on."""
        return {name: statement for name, statement, _ in self._scope_changes[first_change:]}

    @property
    def scope_change_count(self) -> int:
        """The number of `declare_lemma` calls in effect."""
        return len(self._scope_changes)

    def create_savepoint(self) -> BuilderSavepoint:
        """Return a savepoint for `rollback`."""
        return tuple(map(len, self._get_tables()))

    def rollback(self, savepoint: BuilderSavepoint) -> None:
        """Discard everything that was added after `savepoint` was created."""
        for table, length in zip(self._get_tables(), savepoint, strict=True):
            if isinstance(table, dict):
                for _ in range(len(table) - length):
                    table.popitem()
            else:
                del table[length:]

    def build(self, file: CorpusFile) -> Corpus:
        """Return a copy of the current content as a corpus whose only file is `file`."""
        lemmas, next_change = [], dict[str, int]()
        for name, statement, since in reversed(self._scope_changes):
            if statement >= 0:
                until = next_change.get(name, UNBOUNDED)
                lemmas.append((0, self._text_indices[name], statement, since, until))
            next_change[name] = since
        return Corpus(
            files=[file],
            symbols=list(self._symbol_indices),
            texts=list(self._text_indices),
            children=np.array(self._children, np.int32),
            terms=convert_to_rows(np.asarray(self._term_rows), TERM_DTYPE),
            hypotheses=convert_to_rows(np.asarray(self._hypothesis_rows), HYPOTHESIS_DTYPE),
            proofs=convert_to_rows(np.asarray(self._proof_rows), PROOF_DTYPE),
            steps=convert_to_rows(np.asarray(self._step_rows), STEP_DTYPE),
            lemmas=convert_to_rows(np.asarray(lemmas[::-1]), LEMMA_DTYPE),
        )
