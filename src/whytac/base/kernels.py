"""Decorators and helpers for kernels: the functions that Numba compiles."""

import functools
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from whytac.base.files import get_cache_directory
from whytac.base.hashing import HASH_BITS
from whytac.base.module_version import compute_module_version

_START_MESSAGE = (
    "Compiling the kernels that this job is the first to need; that takes up to a minute."
)
_LOG_INTERVAL_SECONDS = 8
# Odd multipliers of a xorshift-multiply hash.
_FIRST_MULTIPLIER, _SECOND_MULTIPLIER = 0x2545F4914F6CDD1D, 0x1B873593A5C3F9E7
_HASH_MASK: int = 2**HASH_BITS - 1


class _CompilationLogger(event.Listener):  # type: ignore[misc]
    """Logs the start of kernel compilation, and then its progress at intervals."""

    def __init__(self) -> None:
        self._started_count, self._last_log_time = 0, 0.0

    def on_start(self, compile_event: Any) -> None:
        """Count `compile_event` if it is for a whytac kernel, and log a message if one is due."""
        if not compile_event.data["dispatcher"].py_func.__module__.startswith("whytac."):
            return
        count = self._started_count
        if count == 0 or time.monotonic() - self._last_log_time > _LOG_INTERVAL_SECONDS:
            message = f"Still compiling: {count} are done." if count else _START_MESSAGE
            logging.getLogger("whytac").info(message)
            self._last_log_time = time.monotonic()
        self._started_count += 1

    def on_end(self, _compile_event: Any) -> None:
        """Do nothing; Numba's listener interface requires this method."""


event.register("numba:compile", _CompilationLogger())


class _KernelCache:
    """A lazily opened proxy for Numba's disk cache of `function`, in whytac's cache directory.

    Numba invalidates an entry only when the kernel's own file changes, so the directory name is a
    digest that also covers the imported modules.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @functools.cached_property
    def _numba_cache(self) -> Any:
        """Numba's `FunctionCache` for the kernel."""
        # Numba reads this setting only while it constructs a cache, so its other users are
        # unaffected.
        previous_directory = numba.config.CACHE_DIR
        version = compute_module_version(self._function.__module__)
        numba.config.CACHE_DIR = str(get_cache_directory("kernels", version))
        try:
            return FunctionCache(self._function)
        finally:
            numba.config.CACHE_DIR = previous_directory

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the cached compilation for `signature` in the target `context`, or None.

        Numba's own method first imports the whole compiler, which takes a third of a short run.
        Compiled code needs only the memory manager.
        """
        rtsys.initialize(context)
        return self._numba_cache._load_overload(signature, context)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numba_cache, name)


def _create_dispatcher[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Return a disk-cached Numba dispatcher for `function`, with extra `numba.njit` `options`."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(F, dispatcher)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Return `function`, compiled on its first call. It releases the GIL and checks no bounds."""
    return _create_dispatcher(function)


def no_alloc_kernel[F: Callable[..., Any]](function: F) -> F:
    """Return `function` as a `kernel` without reference counting: it cannot create arrays."""
    return _create_dispatcher(function, _nrt=False)


# Widens an integer argument in a kernel, so that the callee is compiled for one signature only.
to_int64 = cast(Callable[[Any], int], np.int64)


def concatenate_records(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Return the structured `arrays` concatenated along axis 0. A single array is not copied.

    They are copied as bytes, because NumPy would copy records field by field.
    """
    if len(arrays) == 1:
        return arrays[0]
    content = np.concatenate([array.reshape(-1).view(np.uint8) for array in arrays])
    return content.view(arrays[0].dtype).reshape(-1, *arrays[0].shape[1:])


@no_alloc_kernel
def combine_hashes(first: int, second: int) -> int:
    """Return a non-negative `HASH_BITS`-bit hash of the ordered pair (`first`, `second`)."""
    mixed = (first ^ (first >> 29)) * _FIRST_MULTIPLIER + second
    return ((mixed ^ (mixed >> 32)) * _SECOND_MULTIPLIER) & _HASH_MASK
