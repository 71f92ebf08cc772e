"""How the versions of Coq and Rocq differ, as data."""

import functools

Version = tuple[int, int]

MIN_VERSION: Version = (8, 16)
FIRST_ROCQ: Version = (9, 0)

# For each subcommand of `rocq`, the program that it replaced.
LEGACY_PROGRAMS = {"compile": "coqc", "repl": "coqtop"}

# One model serves every version, so the paths of the standard library are all spelled as in
# 8.16. The first four entries merge aliases: convertible constants with different paths.
_ROCQ_ROOTS = {"Corelib", "Stdlib"}
_RENAMED_PREFIXES = {
    "Coq.Arith.PeanoNat.Nat.": "Coq.Init.Nat.",
    "Coq.PArith.BinPosDef.": "Coq.PArith.BinPos.",
    "Coq.NArith.BinNatDef.": "Coq.NArith.BinNat.",
    "Coq.ZArith.BinIntDef.": "Coq.ZArith.BinInt.",
    "Coq.BinNums.PosDef.": "Coq.PArith.BinPos.",
    "Coq.BinNums.NatDef.": "Coq.NArith.BinNat.",
    "Coq.BinNums.IntDef.": "Coq.ZArith.BinInt.",
    "Coq.Lists.ListDef.": "Coq.Lists.List.",
    "Coq.Init.Sumbool.": "Coq.Bool.Sumbool.",
}


def get_library_roots(version: Version) -> dict[str, str]:
    """Return the directory in `coqc -where` of each standard library root, the main one last."""
    if version < FIRST_ROCQ:
        return {"Coq": "theories"}
    return {"Corelib": "theories", "Stdlib": "user-contrib/Stdlib"}


def canonicalize_library(library: str) -> str:
    """Return the logical name `library` with the root that it has in Coq 8.16."""
    root, dot, rest = library.partition(".")
    return "Coq" + dot + rest if root in _ROCQ_ROOTS else library


@functools.lru_cache(maxsize=2**16)
def canonicalize_path(path: str) -> str:
    """Return the full `path` of a global as it is spelled in Coq 8.16, without aliases."""
    path = canonicalize_library(path)
    for old, new in _RENAMED_PREFIXES.items():
        if path.startswith(old):
            return new + path[len(old) :]
    return path
