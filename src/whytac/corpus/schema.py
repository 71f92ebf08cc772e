"""The row types of a corpus's tables, and the references between them. Column order is stored."""

from typing import NamedTuple

import numpy as np


def _create_row_dtype(*columns: str) -> np.dtype:
    """Return a structured dtype with one int32 field for each of `columns`."""
    return np.dtype([(column, np.int32) for column in columns])


# The children of a term are the next `arity` entries of `children`, in the order of the terms.
TERM_DTYPE = _create_row_dtype("symbol", "arity")
# A context is identified by its last hypothesis; `before` is the context without that hypothesis.
HYPOTHESIS_DTYPE = _create_row_dtype("before", "name", "type", "body", "is_proposition")
PROOF_DTYPE = _create_row_dtype("file", "name", "line")
# `previous` is the parent step, which produced this step's goal. `subgoals` is a count.
STEP_DTYPE = _create_row_dtype(
    "proof", "line", "column", "tactic", "label", "goal", "context", "previous", "subgoals"
)
# A lemma is in scope in the proofs of its file with `since <= index < until`, indexed within the
# file. If `since` is -1, it is in scope in the files that require its file.
LEMMA_DTYPE = _create_row_dtype("file", "name", "statement", "since", "until")

# The keys are stored.
TABLE_DTYPES = {
    "terms": TERM_DTYPE,
    "hypotheses": HYPOTHESIS_DTYPE,
    "proofs": PROOF_DTYPE,
    "steps": STEP_DTYPE,
    "lemmas": LEMMA_DTYPE,
}


class ForeignKey(NamedTuple):
    """A column of indices into the corpus attribute `target`. A nullable one may contain -1."""

    target: str
    is_nullable: bool = False


FOREIGN_KEYS = {
    "terms": {"symbol": ForeignKey(target="symbols")},
    "hypotheses": {
        "before": ForeignKey(target="hypotheses", is_nullable=True),
        "name": ForeignKey(target="symbols"),
        "type": ForeignKey(target="terms"),
        "body": ForeignKey(target="terms", is_nullable=True),
    },
    "proofs": {"file": ForeignKey(target="files"), "name": ForeignKey(target="texts")},
    "steps": {
        "proof": ForeignKey(target="proofs"),
        "tactic": ForeignKey(target="texts"),
        "label": ForeignKey(target="texts"),
        "goal": ForeignKey(target="terms"),
        "context": ForeignKey(target="hypotheses", is_nullable=True),
        "previous": ForeignKey(target="steps", is_nullable=True),
    },
    "lemmas": {
        "file": ForeignKey(target="files"),
        "name": ForeignKey(target="texts"),
        "statement": ForeignKey(target="terms"),
    },
}


def get_column_count(row_dtype: np.dtype) -> int:
    """Return the number of fields of `row_dtype`."""
    return len(row_dtype.names or ())


def convert_to_rows(values: np.ndarray, row_dtype: np.dtype) -> np.ndarray:
    """Return a copy of the row-major integer `values` as a 1-D array of `row_dtype`."""
    return np.array(values, np.int32).reshape(-1).view(row_dtype)


def convert_to_matrix(rows: np.ndarray) -> np.ndarray:
    """Return the structured array `rows` as int32[row count, column count]."""
    return np.ascontiguousarray(rows).view(np.int32).reshape(-1, get_column_count(rows.dtype))
