"""Writing a source file keeps its links, owner and mode, and its text if the disk is full."""

import errno
import os

import pytest

from whytac.base.errors import WhytacError
from whytac.context.source_writer import write_source


@pytest.fixture(params=[False, True], ids=["one link", "hard link"])
def paths(request, tmp_path):
    """A source file, and then its hard link if it has one."""
    path = tmp_path / "Source.v"
    path.write_text("old text")
    if request.param:
        (tmp_path / "Twin.v").hardlink_to(path)
    return sorted(tmp_path.iterdir())


@pytest.mark.parametrize("text", ["short", "a longer text than before"])
def test_every_link_gets_the_new_text(paths, tmp_path, text):
    symbolic_link = tmp_path / "Z.v"
    symbolic_link.symlink_to(paths[0])
    write_source(symbolic_link, "old text", text)
    assert symbolic_link.is_symlink()
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        [*paths, symbolic_link], text
    )


def test_the_owner_and_the_mode_are_kept(paths):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(paths[0], *owner)
    paths[0].chmod(0o640)
    write_source(paths[0], "old text", "new text")
    status = paths[0].stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o640)


def test_a_read_only_file_is_refused(paths):
    paths[0].chmod(0o444)
    with pytest.raises(WhytacError, match="read-only"):
        write_source(paths[0], "old text", "new text")
    assert paths[0].read_text() == "old text"


def test_a_full_disk_leaves_the_old_text(paths, tmp_path, monkeypatch):
    def fail_if_grown(descriptor):
        if os.fstat(descriptor).st_size > len("old text"):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_if_grown)
    with pytest.raises(WhytacError, match="No space"):
        write_source(paths[0], "old text", "a longer text than before")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        paths, "old text"
    )
