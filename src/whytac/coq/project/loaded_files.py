"""The files that a source includes with `Load`, and copies of them that write no files."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from whytac.base.files import compute_digest, get_cache_directory, read_source, write_atomically
from whytac.coq.syntax.requirements import Requirements, parse_requirements
from whytac.coq.syntax.side_effects import remove_side_effects


class LoadedFile(NamedTuple):
    """A file that `Load` includes, with its text and the requirements of that text."""

    path: Path
    source: str
    requirements: Requirements


def _expand_path(text: str) -> Path:
    """Return the path `text` with `~` and environment variables expanded, as Coq does."""
    return Path(os.path.expanduser(os.path.expandvars(text)))  # noqa: PTH111 (it never raises)


def find_loaded_files(
    requirements: Requirements,
    working_directories: Sequence[Path],
    list_load_path: Callable[[], Iterable[Path]],
) -> dict[str, LoadedFile | None]:
    """Return the file of each name that `requirements` load, transitively; None if it is missing.

    A file comes after those that it loads. Names are looked up from `working_directories`, which
    are where the user may run Coq, and from the targets of `Cd`, and then in the load path.
    """
    files: dict[str, LoadedFile | None] = {}
    directories, visited_names = list(working_directories), set[str]()

    def visit(current: Requirements) -> None:
        """Add the files that `current` loads to `files`."""
        for target in current.directories:
            changed = [directory / _expand_path(target) for directory in directories]
            directories[:0] = dict.fromkeys(path.resolve() for path in changed if path.is_dir())
        for name in current.loaded_names:
            if name in visited_names:
                continue
            visited_names.add(name)
            relative_path = _expand_path(name.removesuffix(".v") + ".v")
            paths = (directory / relative_path for directory in (*directories, *list_load_path()))
            file = None
            if path := next(filter(Path.is_file, paths), None):
                source = read_source(path)
                file = LoadedFile(path=path, source=source, requirements=parse_requirements(source))
                visit(file.requirements)
            files[name] = file

    visit(requirements)
    return files


def write_loaded_copies(files: Mapping[str, LoadedFile]) -> dict[str, str]:
    """Cache a copy without side effects of each of `files`, and return its path by name."""
    copies: dict[str, str] = {}
    for name, file in files.items():
        source = remove_side_effects(file.source, copies)
        path = get_cache_directory("loaded", compute_digest(source)) / file.path.name
        if not path.exists():
            write_atomically(path, source.encode(errors="surrogateescape"))
        copies[name] = str(path)
    return copies
