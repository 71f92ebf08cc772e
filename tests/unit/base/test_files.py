import os

import pytest

from whytac.base import files, limits
from whytac.base.errors import WhytacError


def test_write_atomically_creates_parent_and_leaves_no_temporary_file(tmp_path):
    path = tmp_path / "directory" / "output"
    files.write_atomically(path, b"first")
    files.write_atomically(path, b"second")
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"second")


def test_failed_atomic_write_keeps_previous_content(tmp_path):
    path = tmp_path / "output"
    path.write_text("previous")
    with (
        pytest.raises(WhytacError, match="output: cannot write it: disk full"),
        files.atomic_write_path(path) as temporary_path,
    ):
        temporary_path.write_text("partial")
        raise OSError("disk full")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "previous")


def test_read_source_strips_byte_order_mark_and_preserves_invalid_utf8(tmp_path):
    (tmp_path / "A.v").write_bytes(b"\xef\xbb\xbf(* \xe9 *)\r\n")
    text = files.read_source(tmp_path / "A.v")
    assert text.encode(errors="surrogateescape") == b"(* \xe9 *)\r\n"


def test_read_source_rejects_oversized_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 4)
    (tmp_path / "A.v").write_text("12345")
    with pytest.raises(WhytacError, match="larger than the limit"):
        files.read_source(tmp_path / "A.v")


def test_evict_oldest_keeps_newest_entries_and_hidden_files(tmp_path):
    for modification_time, name in enumerate([".temporary", "c", "a", "b"]):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (modification_time, modification_time))
    files.evict_oldest(tmp_path, 2)
    assert {path.name for path in tmp_path.iterdir()} == {".temporary", "a", "b"}


@pytest.mark.parametrize(
    ("name", "is_source"), [("main.py", True), ("Recorder.v", True), ("main.pyc", False)]
)
def test_code_version_depends_only_on_sources(tmp_path, name, is_source):
    (tmp_path / "package" / "nested").mkdir(parents=True)
    (tmp_path / "package" / "__init__.py").touch()
    previous_version = files.compute_code_version("package", root=tmp_path)
    (tmp_path / "package" / "nested" / name).write_text("changed")
    assert (files.compute_code_version("package", root=tmp_path) != previous_version) == is_source


def test_code_version_raises_for_package_without_sources():
    with pytest.raises(ValueError, match="package 'missing': expected sources"):
        files.compute_code_version("base", "missing")
