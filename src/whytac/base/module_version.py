"""A cache key for a module that covers every module that it imports, directly or not."""

import functools
import re
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path

from whytac.base.files import compute_digest

_IMPORT_ROOT = Path(__file__).parents[2]
# Every run computes these keys, so sources are scanned instead of parsed. A false match, such as
# a line of a docstring, can only add a dependency.
_IMPORT_STATEMENT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


def _generate_imported_names(source: str, package: str) -> Iterator[str]:
    """Yield the absolute dotted name of everything that `source`, a module of `package`, imports.

    `from a import b` yields both `a` and `a.b`, since `b` may be a submodule.
    """
    for parent, imported in _IMPORT_STATEMENT.findall(source):
        names = re.findall(r"\w[\w.]*", imported)
        if parent:
            absolute_parent = resolve_name(parent, package)
            names = [absolute_parent, *(f"{absolute_parent}.{name}" for name in names)]
        yield from names


@functools.cache
def _scan_module(module: str, import_root: Path) -> tuple[str, frozenset[str]] | None:
    """Return the source digest of `module` and its imports from its own top-level package.

    Return None if `module` is not a module or a package under `import_root`.
    """
    components = module.split(".")
    base_path = import_root.joinpath(*components)
    for path, package in (
        (base_path / "__init__.py", module),
        (base_path.with_suffix(".py"), module.rpartition(".")[0]),
    ):
        if path.is_file():
            source = path.read_text("utf-8")
            names = _generate_imported_names(source, package)
            imports = frozenset(name for name in names if name.partition(".")[0] == components[0])
            return compute_digest(source), imports
    return None


@functools.cache
def compute_module_version(module: str, import_root: Path = _IMPORT_ROOT) -> str:
    """Return a digest of `module` and of the modules of its project that it transitively imports.

    `module` is a dotted name under the directory `import_root`. Sources are read once per process.
    """
    digests: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in digests and (scan := _scan_module(name, import_root)):
            digests[name], imports = scan
            pending += imports
    return compute_digest(sorted(digests.items()))
