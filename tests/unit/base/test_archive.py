import lzma

import msgspec
import numpy as np
import pytest

from whytac.base import archive, limits
from whytac.base.errors import WhytacError


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64, np.bool_])
@pytest.mark.parametrize("shape", [(0,), (7,), (3, 4), (0, 2)])
def test_archive_round_trips_arrays(tmp_path, dtype, shape):
    expected = np.random.default_rng(0).integers(-(10**6), 10**6, shape).astype(dtype)
    archive.save_archive(tmp_path / "sample", "sample", {"values": expected})
    actual = archive.load_archive(tmp_path / "sample", "sample", dict[str, np.ndarray])
    np.testing.assert_array_equal(actual["values"], expected, strict=True)


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"whytac model 1\n", "model"), (b"Lemma a : True.\n", None), (b"whytac a b\n", None)],
)
def test_read_archive_kind_parses_header(tmp_path, content, expected):
    (tmp_path / "file").write_bytes(content)
    assert archive.read_archive_kind(tmp_path / "file") == expected


@pytest.mark.parametrize(
    ("encoded", "message"),
    [
        (["|O", [1], bytes(8)], r"dtype: expected one of .* got '\|O'"),
        (["<i4", [3], bytes(8)], "shape"),
    ],
)
def test_load_archive_rejects_invalid_array(tmp_path, encoded, message):
    path = tmp_path / "sample"
    path.write_bytes(b"whytac sample 1\n" + lzma.compress(msgspec.msgpack.encode(encoded)))
    with pytest.raises(WhytacError, match=f"damaged sample: .*{message}"):
        archive.load_archive(path, "sample", np.ndarray)


def test_load_archive_rejects_oversized_payload(tmp_path, monkeypatch):
    archive.save_archive(tmp_path / "sample", "sample", bytes(1000))
    monkeypatch.setattr(limits, "MAX_ARCHIVE_BYTES", 100)
    with pytest.raises(WhytacError, match="larger than 100 bytes"):
        archive.load_archive(tmp_path / "sample", "sample", bytes)


def test_require_indices_reports_field_range_and_value():
    archive.require_indices(np.array([-1, 0, 1]), -1, np.arange(3), "parent")
    with pytest.raises(ValueError, match=r"parent\[2\]: expected -1 <= index < 2, got 2"):
        archive.require_indices(np.array([-1, 0, 2]), -1, np.arange(3), "parent")
