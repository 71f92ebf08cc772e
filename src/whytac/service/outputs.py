"""Checks that an output replaces only what whytac wrote. Each runs before anything is written."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

from whytac.base import archive
from whytac.base.errors import WhytacError
from whytac.base.files import wrap_os_errors, write_atomically

MANIFEST_NAME = ".whytac-manifest"
_MANIFEST_HEADER = b"whytac manifest 1\n"


def require_replaceable(path: Path, expected: str, is_output: Callable[[Path], bool]) -> None:
    """Raise `WhytacError` unless `path` is absent, an empty file, or a file that `is_output`.

    `expected` describes such a file in the message.
    """
    with wrap_os_errors(path, "read"):
        if not path.exists(follow_symlinks=False):
            return
        if path.is_file() and (path.stat().st_size == 0 or is_output(path)):
            return
    raise WhytacError(f"{path}: it exists and is not {expected}, so it will not be replaced")


def require_replaceable_archive(path: Path, kind: str) -> None:
    """Raise `WhytacError` if writing an archive of `kind` to `path` would replace another file."""
    require_replaceable(
        path, f"a whytac {kind}", lambda file: archive.read_archive_kind(file) == kind
    )


class OutputDirectory:
    """A directory for the files `file_names`, which the constructor checks can all be written.

    A manifest in the directory lists the digest of every file that whytac wrote there. A CSV or
    Prolog file cannot be recognized by its format, and one that the user edited is the user's.
    """

    def __init__(self, path: Path, file_names: Iterable[str]) -> None:
        self.path, self._manifest_path = path, path / MANIFEST_NAME
        if path.exists(follow_symlinks=False) and not path.is_dir():
            raise WhytacError(f"{path}: it exists and is not a directory")
        require_replaceable_archive(self._manifest_path, "manifest")
        with wrap_os_errors(self._manifest_path, "read"):
            manifest = self._manifest_path.read_bytes() if self._manifest_path.exists() else b""
        self._entries = set(manifest.splitlines(keepends=True))
        for name in file_names:
            require_replaceable(path / name, "an unmodified output of whytac", self._is_listed)

    def write_file(self, name: str, text: str) -> Path:
        """Write `text` to the file `name`, and return its path."""
        content = text.encode()
        entry = _format_entry(name, content)
        if not self._entries:
            write_atomically(self._manifest_path, _MANIFEST_HEADER)
        # The entry precedes the file, so that an interrupted run can be repeated.
        if entry not in self._entries:
            with wrap_os_errors(self._manifest_path, "write"):
                with self._manifest_path.open("ab") as manifest:
                    manifest.write(entry)
                self._entries.add(entry)
        write_atomically(self.path / name, content)
        return self.path / name

    def _is_listed(self, file: Path) -> bool:
        """Return whether the manifest lists `file` with its current content."""
        return _format_entry(file.name, file.read_bytes()) in self._entries


def _format_entry(name: str, content: bytes) -> bytes:
    """Return the manifest line for the file `name` with `content`."""
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode()
