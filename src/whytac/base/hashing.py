"""Stable integer hashes of text."""

import functools
import hashlib

HASH_BITS = 62


@functools.lru_cache(maxsize=2**17)
def hash_text(text: str) -> int:
    """Return a positive `HASH_BITS`-bit hash of `text` that is the same in every run.

    Kernels compare these hashes instead of strings.
    """
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> (64 - HASH_BITS) | 1
