"""A disk cache for values that contain large arrays, which are memory-mapped on loading.

An entry is the length of its MessagePack metadata, that metadata, and then the arrays' bytes.
"""

import mmap
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from numpy.lib.format import descr_to_dtype

from whytac.base.files import evict_oldest, get_cache_directory, write_atomically

MAX_ENTRIES_PER_KIND = 8
_ALIGNMENT = 64
_LENGTH_PREFIX_BYTES = 8


def load_or_compute[T](kind: str, key: str, value_type: type[T], compute: Callable[[], T]) -> T:
    """Return the `value_type` cached as `key` in the cache directory `kind`.

    If the entry is missing or unreadable, store and return the result of `compute()`.
    """
    entry_path = get_cache_directory(kind) / key
    try:
        with entry_path.open("rb") as file:
            return _decode_entry(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), value_type)
    except OSError, ValueError, TypeError, msgspec.DecodeError:
        value = compute()
    write_atomically(entry_path, _encode_entry(value))
    evict_oldest(entry_path.parent, MAX_ENTRIES_PER_KIND)
    return value


def _pad_to_alignment(content: bytes) -> bytes:
    """Return `content`, zero-padded to a multiple of `_ALIGNMENT` bytes."""
    return content + bytes(-len(content) % _ALIGNMENT)


def _encode_entry(value: object) -> bytes:
    """Return the bytes of the cache entry for `value`."""
    buffers: list[bytes] = []

    def append_array(array: np.ndarray) -> tuple[Any, ...]:
        """Append the bytes of `array` to `buffers`, and return its dtype, shape and offset."""
        offset = sum(map(len, buffers))
        buffers.append(_pad_to_alignment(array.tobytes()))
        return array.dtype.descr if array.dtype.names else array.dtype.str, array.shape, offset

    metadata = msgspec.msgpack.encode(value, enc_hook=append_array)
    header = _pad_to_alignment(len(metadata).to_bytes(_LENGTH_PREFIX_BYTES) + metadata)
    return b"".join([header, *buffers])


def _decode_entry[T](content: mmap.mmap, value_type: type[T]) -> T:
    """Return the `value_type` in the cache entry `content`. Its arrays are views of `content`."""
    metadata_end = _LENGTH_PREFIX_BYTES + int.from_bytes(content[:_LENGTH_PREFIX_BYTES])
    buffers_start = metadata_end + -metadata_end % _ALIGNMENT

    def map_array(_target_type: type, descriptor: Any) -> np.ndarray:
        """Return the view of `content` with the dtype, shape and offset in `descriptor`."""
        dtype, shape, offset = descriptor
        if isinstance(dtype, list):
            dtype = [(name, code, *map(tuple, subshape)) for name, code, *subshape in dtype]
        return np.ndarray(shape, descr_to_dtype(dtype), content, buffers_start + offset)

    metadata = content[_LENGTH_PREFIX_BYTES:metadata_end]
    return msgspec.msgpack.decode(metadata, type=value_type, dec_hook=map_array)
