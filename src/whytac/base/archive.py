"""The file format of corpora and models: a header line, then xz-compressed MessagePack.

An archive contains no code. The header is `whytac KIND VERSION`. An array is stored as its dtype,
its shape and its bytes, shuffled by byte position in the element because that compresses better.
"""

import lzma
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from whytac.base import limits
from whytac.base.errors import WhytacError
from whytac.base.files import wrap_os_errors, write_atomically

# Version 2 added optional fields, so a version 1 file needs no conversion.
FORMAT_VERSION = 2
_SUPPORTED_DTYPES = ("<i4", "<i8", "<f4", "<f8", "|b1")
_MAX_HEADER_BYTES = 100
_FAST_PRESET, _HIGH_COMPRESSION_PRESET = 0, 6


def _encode_array(array: np.ndarray) -> tuple[str, tuple[int, ...], bytes]:
    """Return the dtype string, the shape and the shuffled bytes of `array`."""
    element_bytes = np.ascontiguousarray(array).reshape(-1, 1).view(np.uint8)
    return array.dtype.str, array.shape, element_bytes.T.tobytes()


def _decode_array(_target_type: type, encoded: Any) -> np.ndarray:
    """Return the array that `_encode_array` converted to `encoded`."""
    dtype, shape, content = msgspec.convert(encoded, tuple[str, list[int], bytes])
    if dtype not in _SUPPORTED_DTYPES:
        raise ValueError(f"array dtype: expected one of {_SUPPORTED_DTYPES}, got {dtype!r}")
    byte_planes = np.frombuffer(content, np.uint8).reshape(np.dtype(dtype).itemsize, -1)
    return byte_planes.T.copy().view(dtype).reshape(shape)


def save_archive(path: Path, kind: str, value: object, *, high_compression: bool = False) -> None:
    """Write `value` atomically to `path` as an archive of `kind`, such as "corpus".

    `high_compression` selects slower, stronger compression.
    """
    payload = msgspec.msgpack.encode(value, enc_hook=_encode_array)
    header = f"whytac {kind} {FORMAT_VERSION}\n".encode()
    preset = _HIGH_COMPRESSION_PRESET if high_compression else _FAST_PRESET
    write_atomically(path, header + lzma.compress(payload, preset=preset))


def read_archive_kind(path: Path) -> str | None:
    """Return the kind in the header of `path`, or None if the file is not a whytac archive.

    Raise WhytacError if the file is unreadable or its version exceeds `FORMAT_VERSION`.
    """
    with wrap_os_errors(path, "read"), path.open("rb") as file:
        match file.readline(_MAX_HEADER_BYTES).split():
            case [b"whytac", kind, version] if version.isdigit():
                if int(version) > FORMAT_VERSION:
                    raise WhytacError(
                        f"{path}: written by a newer whytac (format {int(version)}, "
                        f"expected at most {FORMAT_VERSION}); upgrade whytac"
                    )
                return kind.decode(errors="replace")
    return None


def load_archive[T](path: Path, kind: str, value_type: type[T]) -> T:
    """Return the content of the archive `path`, decoded as `value_type`.

    Raise WhytacError if it is not of `kind` or is invalid. Stored records validate themselves on
    construction by raising ValueError.
    """
    actual_kind = read_archive_kind(path)
    if actual_kind != kind:
        detail = f", but a {actual_kind}" if actual_kind else ""
        raise WhytacError(f"{path}: not a whytac {kind}{detail}")
    with wrap_os_errors(path, "read"):
        compressed = path.read_bytes().partition(b"\n")[2]
    try:
        decompressor = lzma.LZMADecompressor()
        payload = decompressor.decompress(compressed, max_length=limits.MAX_ARCHIVE_BYTES)
        require_condition(
            decompressor.eof,
            f"the payload is truncated, or larger than {limits.MAX_ARCHIVE_BYTES} bytes",
        )
        return msgspec.msgpack.decode(payload, type=value_type, dec_hook=_decode_array)
    except (lzma.LZMAError, msgspec.DecodeError, ValueError) as error:
        raise WhytacError(f"{path}: damaged {kind}: {error}") from error


def require_condition(condition: object, message: str) -> None:
    """Raise `ValueError(message)` if `condition` is false."""
    if not condition:
        raise ValueError(message)


def require_indices(indices: np.ndarray, start: int, stop: int | np.ndarray, field: str) -> None:
    """Raise a ValueError that names `field` unless `start <= indices < stop` elementwise.

    Kernels do not check bounds, so every stored index must pass this check.
    """
    is_valid = (indices >= start) & (indices < stop)
    if not is_valid.all():
        row = int(np.argmin(is_valid))
        row_stop = np.broadcast_to(stop, indices.shape)[row]
        raise ValueError(
            f"{field}[{row}]: expected {start} <= index < {row_stop}, got {indices[row]}"
        )


def require_table(table: np.ndarray, column_count: int, field: str) -> None:
    """Raise a ValueError that names `field` unless `table` is int32[rows, `column_count`]."""
    require_condition(
        table.dtype == np.int32 and table.ndim == 2 and table.shape[1] == column_count,
        f"{field}: expected int32 of shape (rows, {column_count}), "
        f"got {table.dtype} of shape {table.shape}",
    )
