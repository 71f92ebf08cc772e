"""Search, hash table and top-k kernels for one-dimensional arrays.

NumPy has some of these, but loading a kernel that calls them, or NumPy's `sum` or `max`, imports
scipy.linalg, which would delay every short run.
"""

import numpy as np

from whytac.base.kernels import kernel, no_alloc_kernel

# The low bits of a key are not uniform: `hash_text` always sets bit 0.
_DISCARDED_KEY_BITS = 8


@kernel
def find_nonzero(mask: np.ndarray) -> np.ndarray:
    """Return the ascending int64 indices of the nonzero elements of `mask[n]`."""
    return np.array([index for index in range(len(mask)) if mask[index]])


@no_alloc_kernel
def find_equal_range(sorted_keys: np.ndarray, key: int) -> tuple[int, int]:
    """Return (start, stop) of the run of elements equal to `key` in integer `sorted_keys[n]`."""
    return _find_upper_bound(sorted_keys, key - 1), _find_upper_bound(sorted_keys, key)


@no_alloc_kernel
def _find_upper_bound(sorted_keys: np.ndarray, key: int) -> int:
    """Return the index of the first element of `sorted_keys[n]` greater than `key`, or n."""
    low, high = 0, len(sorted_keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if sorted_keys[middle] <= key else (low, middle)
    return low


@kernel
def create_hash_table(key_count: int) -> np.ndarray:
    """Return an empty open-addressing table, int64[capacity], for up to `key_count` nonzero keys.

    The capacity is a power of two that keeps the load factor under 0.8. 0 marks an empty slot.
    """
    capacity = 2
    while capacity < key_count + key_count // 4 + 1:
        capacity *= 2
    return np.zeros(capacity, np.int64)


@no_alloc_kernel
def find_hash_slot(table: np.ndarray, key: int) -> int:
    """Return the slot of `table[capacity]` that contains `key`, or the empty slot for it."""
    slot = (key >> _DISCARDED_KEY_BITS) & (len(table) - 1)
    while table[slot] != 0 and table[slot] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def select_top_indices(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the at most `count` highest non-negative elements of `scores[n]`.

    They are in descending order of score. Of equal scores, the higher index comes first.
    """
    top_indices, top_scores = np.full(count, -1), np.full(count, -1.0)
    for index in range(len(scores) * (count > 0) - 1, -1, -1):
        if scores[index] >= 0 and scores[index] > top_scores[-1]:
            insert_by_score(top_indices, top_scores, index, scores[index])
    return top_indices[: len(find_nonzero(top_indices >= 0))]


@no_alloc_kernel
def insert_by_score(items: np.ndarray, scores: np.ndarray, item: int, score: float) -> None:
    """Insert `item` and `score` into `items[k]` and descending `scores[k]`, dropping the last."""
    index = len(items) - 1
    while index > 0 and scores[index - 1] < score:
        items[index], scores[index] = items[index - 1], scores[index - 1]
        index -= 1
    items[index], scores[index] = item, score
