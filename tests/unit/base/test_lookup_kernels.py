import numpy as np
import pytest

from whytac.base import lookup
from whytac.base.hashing import hash_text
from whytac.base.kernels import concatenate_records

pytestmark = pytest.mark.parametrize("size", [0, 1, 50])


def generate_integers(size):
    return np.random.default_rng(size).integers(-3, 10, size)


def test_find_nonzero_matches_numpy(size):
    mask = generate_integers(size) > 3
    assert lookup.find_nonzero(mask).tolist() == np.flatnonzero(mask).tolist()


def test_find_equal_range_matches_numpy(size):
    keys = np.sort(generate_integers(size))
    for key in range(-4, 11):
        expected = np.searchsorted(keys, key, "left"), np.searchsorted(keys, key, "right")
        assert lookup.find_equal_range(keys, key) == expected


@pytest.mark.parametrize("count", [0, 5, 100])
def test_select_top_indices_matches_reversed_stable_sort(size, count):
    scores = generate_integers(size).astype(float)
    order = np.argsort(scores, kind="stable")[::-1]
    expected = order[scores[order] >= 0][:count]
    assert lookup.select_top_indices(scores, count).tolist() == expected.tolist()


def test_full_hash_table_finds_present_and_absent_keys(size):
    keys, table = [hash_text(str(index)) for index in range(size)], lookup.create_hash_table(size)
    for key in keys:
        table[lookup.find_hash_slot(table, key)] = key
    assert [table[lookup.find_hash_slot(table, key)] for key in keys] == keys
    assert table[lookup.find_hash_slot(table, hash_text("absent"))] == 0


def test_concatenate_records_matches_numpy(size):
    records = np.zeros(size, [("key", np.int64), ("flag", np.bool_)])
    records["key"] = generate_integers(size)
    arrays = [records, np.ones(2, records.dtype)]
    np.testing.assert_array_equal(concatenate_records(arrays), np.concatenate(arrays), strict=True)
