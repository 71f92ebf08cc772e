"""The corpus: recorded steps, their proof states and the lemmas in scope, as integer tables.

Equal subterms and equal context prefixes are stored once. A row refers only to earlier rows of its
own table, so no stored structure can be cyclic. The index -1 means "none". See schema.py.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from whytac.base import archive
from whytac.base.archive import require_condition, require_indices, require_table
from whytac.corpus.outcomes import Outcomes
from whytac.corpus.schema import (
    FOREIGN_KEYS,
    TABLE_DTYPES,
    convert_to_matrix,
    convert_to_rows,
    get_column_count,
)
from whytac.corpus.symbols import ARITIES, TermKind, get_symbol_kind


class CorpusFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A recorded file, or a required library, which has only lemmas and no `path`.

    `library` and the entries of `requires` are logical names. The field names are stored.
    """

    library: str
    path: str = ""
    requires: tuple[str, ...] = ()

    @property
    def is_standard(self) -> bool:
        """Whether the file is in Coq's standard library."""
        return self.library.startswith("Coq.")

    @property
    def theory(self) -> str:
        """The first component of `path`, without `.v`."""
        return self.path.partition("/")[0].removesuffix(".v")


class CorpusHypothesis(NamedTuple):
    """A context entry. `type` and `body` are term indices; `body` is -1 if there is none."""

    name: str
    type: int
    body: int
    is_proposition: bool


class ProofState(NamedTuple):
    """A goal's term index and context index. Equal states of one file have equal indices."""

    goal: int
    context: int


class Corpus:
    """The tables of `TABLE_DTYPES`, with the lists and the `children` array that they index."""

    def __init__(
        self,
        *,
        files: list[CorpusFile],
        symbols: list[str],
        texts: list[str],
        children: np.ndarray,
        terms: np.ndarray,
        hypotheses: np.ndarray,
        proofs: np.ndarray,
        steps: np.ndarray,
        lemmas: np.ndarray,
        outcomes: Sequence[Outcomes] = (),
    ) -> None:
        self.files, self.symbols, self.texts, self.children = files, symbols, texts, children
        self.terms, self.hypotheses = terms, hypotheses
        self.proofs, self.steps, self.lemmas = proofs, steps, lemmas
        self.outcomes = list(outcomes)

    @functools.cached_property
    def child_offsets(self) -> np.ndarray:
        """The CSR offsets of each term's entries in `children`: int64[term count + 1]."""
        return np.concatenate([[0], np.cumsum(self.terms["arity"], dtype=np.int64)])

    @functools.cached_property
    def step_files(self) -> np.ndarray:
        """The file index of each step."""
        file_indices: np.ndarray = self.proofs["file"][self.steps["proof"]]
        return file_indices

    @functools.cached_property
    def branch_indices(self) -> np.ndarray:
        """For each step, the number of earlier steps with the same parent step."""
        return count_previous_occurrences(self.steps["previous"])

    def get_symbol(self, term: int) -> str:
        """Return the symbol at the root of `term`."""
        return self.symbols[int(self.terms["symbol"][term])]

    def get_children(self, term: int) -> list[int]:
        """Return the term indices of the children of `term`."""
        return list(self.children[self.child_offsets[term] : self.child_offsets[term + 1]].tolist())

    def get_context(self, context: int) -> list[CorpusHypothesis]:
        """Return the hypotheses of the context with index `context`, oldest first."""
        hypotheses = []
        while context >= 0:
            context, name, type_term, body_term, is_proposition = self.hypotheses[context].item()
            hypotheses.append(
                CorpusHypothesis(
                    name=self.symbols[name][1:],
                    type=type_term,
                    body=body_term,
                    is_proposition=bool(is_proposition),
                )
            )
        return hypotheses[::-1]

    def get_binder_names(self, term: int) -> list[str]:
        """Return the names bound by the outer products of `term`, with "" for an implication."""
        names = []
        while ord((symbol := self.get_symbol(term))[0]) in (TermKind.FORALL, TermKind.ARROW):
            names.append(symbol[1:])
            term = self.get_children(term)[1]
        return names

    def drop_lemmas(self) -> Corpus:
        """Return a corpus without the lemmas and the terms that only they use.

        Step indices are unchanged; term indices are not.
        """
        # The extra last element is the target of the index -1.
        is_used = np.zeros(len(self.terms) + 1, bool)
        frontier = np.concatenate(
            [self.steps["goal"], self.hypotheses["type"], self.hypotheses["body"]]
        )
        parents = _get_parent_indices(self.terms["arity"])
        while len(frontier):
            is_used[frontier] = True
            frontier = self.children[is_used[parents] & ~is_used[self.children]]
        is_used[-1] = False
        new_indices = np.where(is_used, np.cumsum(is_used) - 1, -1).astype(np.int32)
        steps, hypotheses = self.steps.copy(), self.hypotheses.copy()
        for column in (steps["goal"], hypotheses["type"], hypotheses["body"]):
            column[:] = new_indices[column]
        return Corpus(
            files=self.files,
            symbols=self.symbols,
            texts=self.texts,
            children=new_indices[self.children[is_used[parents]]],
            terms=self.terms[is_used[:-1]],
            hypotheses=hypotheses,
            proofs=self.proofs,
            steps=steps,
            lemmas=self.lemmas[:0],
            outcomes=self.outcomes,
        )

    def select_steps(self, file_predicate: Callable[[CorpusFile], bool]) -> np.ndarray:
        """Return the indices of the steps whose file satisfies `file_predicate`."""
        is_selected = np.array([file_predicate(file) for file in self.files], dtype=bool)
        return np.flatnonzero(is_selected[self.step_files])

    def to_stored(self) -> StoredCorpus:
        """Return this corpus in its serializable form."""
        tables = {name: getattr(self, name).copy() for name in TABLE_DTYPES}
        _toggle_delta_encoding(tables)
        return StoredCorpus(
            files=self.files,
            symbols=self.symbols,
            texts=self.texts,
            children=_get_parent_indices(self.terms["arity"]) - self.children,
            tables={name: convert_to_matrix(table) for name, table in tables.items()},
            outcomes=self.outcomes,
        )

    def save(self, path: Path) -> None:
        """Write this corpus atomically to the archive `path`."""
        archive.save_archive(path, "corpus", self.to_stored())

    @staticmethod
    def load(path: Path) -> Corpus:
        """Return the corpus in the archive `path`, or raise WhytacError if it is invalid."""
        return archive.load_archive(path, "corpus", StoredCorpus).corpus


class StoredCorpus(msgspec.Struct, dict=True, forbid_unknown_fields=True):
    """The serialized form of a corpus. Construction raises ValueError if any index is invalid.

    References within one table are delta-encoded, to compress well. The field names are stored.
    """

    files: list[CorpusFile]
    symbols: list[str]
    texts: list[str]
    children: np.ndarray
    tables: dict[str, np.ndarray]
    outcomes: list[Outcomes] = []

    def __post_init__(self) -> None:
        _ = self.corpus

    @functools.cached_property
    def corpus(self) -> Corpus:
        """The decoded and validated corpus."""
        require_condition(
            self.tables.keys() == TABLE_DTYPES.keys(),
            f"tables: expected the keys {sorted(TABLE_DTYPES)}, got {sorted(self.tables)}",
        )
        tables = {}
        for name, row_dtype in TABLE_DTYPES.items():
            require_table(self.tables[name], get_column_count(row_dtype), name)
            tables[name] = convert_to_rows(self.tables[name], row_dtype)
        _toggle_delta_encoding(tables)
        corpus = Corpus(
            files=self.files,
            symbols=self.symbols,
            texts=self.texts,
            children=_decode_children(self.children, tables["terms"]["arity"]),
            outcomes=self.outcomes,
            **tables,
        )
        _validate_references(corpus)
        _validate_terms(corpus)
        return corpus


def count_previous_occurrences(values: np.ndarray) -> np.ndarray:
    """Return, for each element of `values[n]`, the number of earlier equal elements."""
    order, counts = np.argsort(values, kind="stable"), np.empty(len(values), np.int64)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def _get_parent_indices(arities: np.ndarray) -> np.ndarray:
    """Return the parent term of each entry of `children`, given each term's `arities`."""
    return np.repeat(np.arange(len(arities), dtype=np.int32), arities)


def _toggle_delta_encoding(tables: dict[str, np.ndarray]) -> None:
    """Convert the self-references of `tables` in place, from indices to deltas or the reverse."""
    for name, column in (("hypotheses", "before"), ("steps", "previous")):
        tables[name][column] = np.arange(len(tables[name])) - tables[name][column]


def _decode_children(deltas: np.ndarray, arities: np.ndarray) -> np.ndarray:
    """Return the child indices for the stored `deltas`, each a parent's index minus its child's.

    Raise ValueError unless they agree with `arities` and each child precedes its parent.
    """
    require_condition(
        deltas.dtype == np.int32 and deltas.ndim == 1,
        f"children: expected a 1-D int32 array, got {deltas.dtype} of shape {deltas.shape}",
    )
    require_condition(
        np.all(arities >= 0) and arities.sum() == len(deltas),
        f"terms.arity: expected non-negative values with sum {len(deltas)}, "
        f"got minimum {arities.min(initial=0)} and sum {arities.sum()}",
    )
    parents = _get_parent_indices(arities)
    children: np.ndarray = parents - deltas
    require_indices(children, 0, parents, "children")
    return children


def _validate_references(corpus: Corpus) -> None:
    """Raise ValueError if a foreign key of `corpus` is out of range, or its rows are unsorted."""
    for name, foreign_keys in FOREIGN_KEYS.items():
        table = getattr(corpus, name)
        for column, (target, is_nullable) in foreign_keys.items():
            stop = np.arange(len(table)) if target == name else len(getattr(corpus, target))
            require_indices(table[column], -1 if is_nullable else 0, stop, f"{name}.{column}")
    for name, column in (("proofs", "file"), ("steps", "proof")):
        keys = getattr(corpus, name)[column]
        if len(descents := np.flatnonzero(np.diff(keys) < 0)):
            row = descents[0] + 1
            raise ValueError(
                f"{name}.{column}[{row}]: expected at least {keys[row - 1]}, got {keys[row]}"
            )


def _validate_terms(corpus: Corpus) -> None:
    """Raise ValueError if `corpus` has a symbol of unknown kind, or a binder of the wrong arity."""
    prefixes = {chr(kind) for kind in TermKind}
    for index, symbol in enumerate(corpus.symbols):
        if symbol[:1] not in prefixes:
            raise ValueError(
                f"symbols[{index}]: expected a first letter in {''.join(sorted(prefixes))!r}, "
                f"got {symbol[:1]!r}"
            )
    symbol_arities = [ARITIES.get(get_symbol_kind(symbol), -1) for symbol in corpus.symbols]
    expected, actual = np.array(symbol_arities, int)[corpus.terms["symbol"]], corpus.terms["arity"]
    if len(invalid_rows := np.flatnonzero((expected >= 0) & (expected != actual))):
        row = invalid_rows[0]
        raise ValueError(f"terms.arity[{row}]: expected {expected[row]}, got {actual[row]}")


def concatenate_corpora(corpora: Sequence[Corpus]) -> Corpus:
    """Return one corpus with the rows of `corpora` in order. Only strings are deduplicated."""
    string_indices: dict[str, dict[str, int]] = {"symbols": {}, "texts": {}}
    tables = {name: [np.empty(0, row_dtype)] for name, row_dtype in TABLE_DTYPES.items()}
    offsets = dict.fromkeys([*TABLE_DTYPES, "files"], 0)
    children = [np.empty(0, np.int32)]
    for corpus in corpora:
        new_indices = {
            name: np.array(
                [indices.setdefault(text, len(indices)) for text in getattr(corpus, name)], np.int32
            )
            for name, indices in string_indices.items()
        }
        for name, foreign_keys in FOREIGN_KEYS.items():
            table = getattr(corpus, name).copy()
            for column, (target, _) in foreign_keys.items():
                old_indices = table[column]
                if target in new_indices:
                    table[column] = new_indices[target][old_indices]
                else:
                    table[column] = np.where(old_indices < 0, -1, old_indices + offsets[target])
            tables[name].append(table)
        children.append(corpus.children + np.int32(offsets["terms"]))
        for name in offsets:
            offsets[name] += len(getattr(corpus, name))
    return Corpus(
        files=[file for corpus in corpora for file in corpus.files],
        symbols=list(string_indices["symbols"]),
        texts=list(string_indices["texts"]),
        children=np.concatenate(children),
        outcomes=[outcomes for corpus in corpora for outcomes in corpus.outcomes],
        **{name: np.concatenate(chunks) for name, chunks in tables.items()},
    )
