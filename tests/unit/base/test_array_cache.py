from unittest.mock import Mock

import numpy as np
import pytest

from whytac.base.array_cache import MAX_ENTRIES_PER_KIND, load_or_compute

RECORD_DTYPE = np.dtype([("flag", np.uint8), ("pair", np.int64, (2,))], align=True)


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYTAC_CACHE", str(tmp_path))
    return tmp_path / "kind"


def test_second_lookup_loads_equal_arrays_without_computing():
    expected = [np.arange(6.0).reshape(2, 3), np.array([(1, (2, 3))], RECORD_DTYPE), np.empty(0)]
    compute = Mock(return_value=expected)
    load_or_compute("kind", "key", list[np.ndarray], compute)
    actual = load_or_compute("kind", "key", list[np.ndarray], compute)
    assert compute.call_count == 1
    for actual_array, expected_array in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(actual_array, expected_array, strict=True)


@pytest.mark.parametrize("length", [0, 10, 200])
def test_truncated_entry_is_recomputed(cache_directory, length):
    compute = Mock(return_value=np.arange(100))
    load_or_compute("kind", "key", np.ndarray, compute)
    entry_path = cache_directory / "key"
    entry_path.write_bytes(entry_path.read_bytes()[:length])
    assert load_or_compute("kind", "key", np.ndarray, compute).tolist() == list(range(100))
    assert compute.call_count == 2


def test_entry_count_is_bounded(cache_directory):
    for index in range(MAX_ENTRIES_PER_KIND + 2):
        load_or_compute("kind", str(index), int, int)
    assert len(list(cache_directory.iterdir())) == MAX_ENTRIES_PER_KIND
