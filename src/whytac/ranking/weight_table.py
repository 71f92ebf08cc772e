"""A hash table that sums weights per tactic key, at several key granularities at once."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from whytac.base.kernels import combine_hashes, kernel, no_alloc_kernel, to_int64
from whytac.base.lookup import create_hash_table, find_hash_slot, find_nonzero, select_top_indices
from whytac.tactics.templates import MAX_SLOTS, SlotKind


class KeyGranularity(IntEnum):
    """What two tactic records must share to have the same key. Rule heads use the first three."""

    FAMILY = 0
    TEMPLATE = 1
    TEMPLATE_AND_GLOBAL = 2
    GLOBAL = 3
    # The remaining keys contain hypothesis indices, which are comparable only within one state.
    EXACT = 4
    HYPOTHESIS = 5
    FAMILY_AND_FIRST_ARGUMENT = 6


GRANULARITY_COUNT = len(KeyGranularity)
STATE_INDEPENDENT_GRANULARITY_COUNT = int(KeyGranularity.EXACT)
# A key's low bits are its granularity. The next bit is set, because 0 marks an empty slot.
_GRANULARITY_BITS = 3
_NONZERO_BIT = 1 << _GRANULARITY_BITS
_TAG_MASK = 2 * _NONZERO_BIT - 1
# Multiplies a row index, to order equal sums by recency.
_TIE_BREAK_FACTOR = 1e-9


class WeightTable(NamedTuple):
    """An open-addressing hash table from tactic keys to summed weights."""

    keys: np.ndarray
    # [slot, column]
    sums: np.ndarray
    # [slot]: the index of the last tactic record that had the key.
    last_rows: np.ndarray


@no_alloc_kernel
def make_key(first: int, second: int, granularity: int) -> int:
    """Return a nonzero hash of `first` and `second`, with `granularity` in its low bits."""
    high_bits = combine_hashes(first, second) >> _GRANULARITY_BITS << _GRANULARITY_BITS
    return high_bits | granularity | _NONZERO_BIT


@no_alloc_kernel
def compute_tactic_key(tactics: np.ndarray, row: int, granularity: int) -> int:
    """Return the key of `tactics[row]`, or 0 if it lacks the argument that `granularity` needs."""
    tactic = tactics[row]
    if granularity == KeyGranularity.FAMILY:
        return make_key(tactic.family, 0, granularity)
    if granularity == KeyGranularity.TEMPLATE:
        return make_key(tactic.template, 0, granularity)
    if granularity == KeyGranularity.TEMPLATE_AND_GLOBAL:
        return make_key(tactic.template, tactic.base_name_hash, granularity)
    if granularity == KeyGranularity.GLOBAL:
        return make_key(tactic.base_name_hash, 0, granularity) if tactic.base_name_hash else 0
    if granularity == KeyGranularity.FAMILY_AND_FIRST_ARGUMENT:
        is_global = tactic.slots[0] == SlotKind.GLOBAL
        argument = tactic.base_name_hash if is_global else to_int64(tactic.arguments[0])
        return make_key(tactic.family, argument, granularity)
    if granularity == KeyGranularity.HYPOTHESIS:
        hypothesis = tactic.arguments[0] if tactic.arguments[0] >= 0 else tactic.arguments[1]
        return make_key(to_int64(hypothesis), 0, granularity) if hypothesis >= 0 else 0
    arguments_hash = tactic.base_name_hash
    for slot in range(MAX_SLOTS):
        arguments_hash = combine_hashes(arguments_hash, to_int64(tactic.arguments[slot]))
    return make_key(tactic.template, arguments_hash, granularity)


@kernel
def build_weight_table(
    tactics: np.ndarray, rows: np.ndarray, weights: np.ndarray, granularity_count: int
) -> WeightTable:
    """Return a table that adds `weights[i]` under each key of the record `tactics[rows[i]]`.

    `weights` is [i, column]. Keys are made at the first `granularity_count` granularities.
    """
    keys = create_hash_table(len(rows) * granularity_count)
    sums = np.zeros((len(keys), weights.shape[1]), np.float32)
    last_rows = np.zeros(len(keys), np.int32)
    for index, row in enumerate(rows):
        for granularity in range(granularity_count):
            key = compute_tactic_key(tactics, row, granularity)
            if key:
                slot = find_hash_slot(keys, key)
                keys[slot], last_rows[slot] = key, row
                for column in range(weights.shape[1]):
                    sums[slot, column] += weights[index, column]
    return WeightTable(keys, sums, last_rows)


@no_alloc_kernel
def get_weight(table: WeightTable, key: int, column: int) -> float:
    """Return the sum in `column` under `key`, or 0 if `key` is 0 or absent."""
    return float(table.sums[find_hash_slot(table.keys, key), column]) if key else 0.0


@kernel
def get_top_rows(table: WeightTable, granularity: int, column: int, count: int) -> np.ndarray:
    """Return the last row of each of the `count` keys at `granularity` with the highest sums.

    They are in descending order of their sum in `column`, and for equal sums the latest first.
    """
    slots = find_nonzero(table.keys & _TAG_MASK == granularity | _NONZERO_BIT)
    scores = table.sums[slots, column] + _TIE_BREAK_FACTOR * table.last_rows[slots]
    rows: np.ndarray = table.last_rows[slots[select_top_indices(scores, count)]].astype(np.int64)
    return rows
