"""Source reading, atomic writes, and the cache directory with its keys."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from whytac.base import limits
from whytac.base.errors import WhytacError

_PACKAGE_ROOT = Path(__file__).parents[1]
_SOURCE_SUFFIXES = (".py", ".v")
# A temporary name ends with this much of the target's name, to fit the file system's limit.
_MAX_NAME_SUFFIX_LENGTH = 100


@contextmanager
def wrap_os_errors(path: Path, action: str) -> Iterator[None]:
    """Convert an OSError in the block to a WhytacError that names `path` and the verb `action`."""
    try:
        yield
    except OSError as error:
        raise WhytacError(f"{path}: cannot {action} it: {error.strerror or error}") from error


def read_source(path: Path) -> str:
    """Return the text of `path`, without a byte order mark; raise WhytacError if it is too large.

    Bytes that are not UTF-8, which Coq allows in comments, are decoded as surrogates.
    """
    with wrap_os_errors(path, "read"), path.open("rb") as file:
        content = file.read(limits.MAX_FILE_BYTES + 1)
    if len(content) > limits.MAX_FILE_BYTES:
        raise WhytacError(f"{path}: larger than the limit of {limits.MAX_FILE_BYTES >> 20} MB")
    return content.decode("utf-8-sig", "surrogateescape")


@contextmanager
def atomic_write_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, and rename it to `path` if the block does not raise."""
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.{path.name[-_MAX_NAME_SUFFIX_LENGTH:]}")
    with wrap_os_errors(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary_path
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Create or replace `path` with `content`. A failure leaves `path` unchanged."""
    with atomic_write_path(path) as temporary_path, temporary_path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def get_cache_directory(*components: str) -> Path:
    """Create and return the subdirectory `components` of `$WHYTAC_CACHE` or the user's cache."""
    cache_root = Path(os.environ.get("WHYTAC_CACHE") or user_cache_path("whytac")).resolve()
    directory = cache_root.joinpath(*components)
    with wrap_os_errors(directory, "create"):
        directory.mkdir(parents=True, exist_ok=True)
    return directory


def evict_oldest(directory: Path, max_entries: int) -> None:
    """Delete all but the `max_entries` most recently written non-hidden files of `directory`."""
    with wrap_os_errors(directory, "clean"), suppress(FileNotFoundError):
        entries = sorted(directory.glob("[!.]*"), key=lambda entry: entry.stat().st_mtime)
        for entry in entries[:-max_entries]:
            entry.unlink(missing_ok=True)


def compute_digest(*values: object) -> str:
    """Return a hexadecimal cache key for `values`, whose `repr` must be stable across runs."""
    return hashlib.blake2b(ascii(values).encode(), digest_size=12).hexdigest()


def get_file_stamp(path: Path) -> tuple[str, int, int]:
    """Return `path` as text, its size, and its modification time in nanoseconds."""
    with wrap_os_errors(path, "read"):
        status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns


def compute_code_version(*packages: str, root: Path = _PACKAGE_ROOT) -> str:
    """Return a digest of the Python and Coq sources of `packages`, directories under `root`.

    Raise ValueError if a package has no sources: a stale name would stop invalidating its cache.
    """
    sources: list[Path] = []
    for package in packages:
        paths = [path for path in (root / package).rglob("*.*") if path.suffix in _SOURCE_SUFFIXES]
        if not paths:
            raise ValueError(f"package {package!r}: expected sources in {root / package}, got none")
        sources += paths
    return compute_digest([path.read_bytes() for path in sorted(sources)])
