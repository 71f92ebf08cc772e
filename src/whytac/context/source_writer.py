"""Writing a user's source file, keeping its links, owner and mode."""

import codecs
import os
import shutil
import stat
import uuid
from pathlib import Path

from whytac.base.errors import WhytacError
from whytac.base.files import (
    atomic_write_path,
    get_cache_directory,
    read_source,
    wrap_os_errors,
    write_atomically,
)

_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def require_writable(path: Path) -> None:
    """Raise a WhytacError if `path` is read-only, even for a user who could override that."""
    with wrap_os_errors(path, "write"):
        mode = path.stat().st_mode
    if not mode & _WRITE_BITS or not os.access(path, os.W_OK):
        raise WhytacError(f"{path}: cannot write it: the file is read-only")


def write_source(path: Path, original: str, patched: str) -> None:
    """Replace the text `original` of `path` by `patched`, or raise if it has changed meanwhile."""
    path = path.resolve()
    require_writable(path)
    with wrap_os_errors(path, "write"):
        old_content, status = path.read_bytes(), path.stat()
        if read_source(path) != original:
            raise WhytacError(f"{path}: it changed while whytac was proving, so it was not written")
        byte_order_mark = codecs.BOM_UTF8 if old_content.startswith(codecs.BOM_UTF8) else b""
        content = byte_order_mark + patched.encode(errors="surrogateescape")
        if status.st_nlink == 1 and _can_recreate(path, status):
            _replace_file(path, content, status)
        else:
            _overwrite_file(path, old_content, content)


def _can_recreate(path: Path, status: os.stat_result) -> bool:
    """Return whether this process can create a file next to `path` with the owner in `status`."""
    is_owner = status.st_uid == os.geteuid() and status.st_gid in (os.getegid(), *os.getgroups())
    return (is_owner or os.geteuid() == 0) and os.access(path.parent, os.W_OK)


def _replace_file(path: Path, content: bytes, status: os.stat_result) -> None:
    """Atomically replace `path` by a file with `content` and the metadata in `status`."""
    with atomic_write_path(path) as temporary_path, temporary_path.open("wb") as file:
        os.chown(temporary_path, status.st_uid, status.st_gid)
        shutil.copystat(path, temporary_path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _overwrite_file(path: Path, old_content: bytes, content: bytes) -> None:
    """Write `content` into the inode of `path`, so that its hard links and its owner are kept.

    That is not atomic, so a backup of `old_content` exists for as long as the file may be damaged.
    """
    directory = path.parent if os.access(path.parent, os.W_OK) else get_cache_directory("backups")
    backup_path = directory / f"{path.name}.{uuid.uuid4().hex[:8]}.bak"
    write_atomically(backup_path, old_content)
    with path.open("r+b") as file:
        descriptor = file.fileno()
        try:
            # Growing it first, with blanks, makes a full disk fail before any byte is changed.
            padding = b" " * (len(content) - len(old_content))
            while padding:
                padding = padding[os.pwrite(descriptor, padding, len(content) - len(padding)) :]
            os.fsync(descriptor)
        except BaseException:
            file.truncate(len(old_content))
            backup_path.unlink()
            raise
        file.write(content)
        file.truncate()
        os.fsync(descriptor)
    backup_path.unlink()
