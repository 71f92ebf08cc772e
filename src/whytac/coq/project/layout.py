"""A project's layout: the directories of its libraries, their logical names, and its flags."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from whytac.base.errors import WhytacError
from whytac.base.files import read_source
from whytac.coq import versions
from whytac.coq.project import project_files
from whytac.coq.project.installation import Installation, list_installed_libraries
from whytac.coq.syntax.requirements import parse_requirements
from whytac.corpus.symbols import get_base_name

DATA_DIRECTORY = ".whytac"
_PROJECT_FILE_NAMES = ("_RocqProject", "_CoqProject")
_SKIPPED_DIRECTORIES = {"_build", "_opam", "node_modules"}
_INSTALLED_LAYOUT, _LOOSE_LAYOUT = "installed", "loose files"


class Binding(NamedTuple):
    """A load path entry, `-Q directory name` or `-R directory name`.

    Under `-R`, a library may also be required by a suffix of its name.
    """

    flag: str
    directory: Path
    name: str
    recursive: bool = True

    def get_library_name(self, file: Path) -> str | None:
        """Return the logical name of `file`, or None if this entry does not cover it."""
        if not file.is_relative_to(self.directory) or not (
            self.recursive or file.parent == self.directory
        ):
            return None
        parts = file.relative_to(self.directory).with_suffix("").parts
        return ".".join(filter(None, (self.name, *parts)))

    def find_files(self, suffix: str) -> Iterator[Path]:
        """Yield the files under this entry whose names end in `suffix`."""
        return find_files(self.directory, suffix, self.recursive)


@dataclass(frozen=True, kw_only=True)
class Project:
    """A set of libraries and how Coq compiles them. `layout` says how it was recognized."""

    layout: str
    root: Path
    bindings: tuple[Binding, ...]
    flags: tuple[str, ...] = ()
    warning_flags: tuple[str, ...] = ()
    # The files and directories that the project file lists, if any.
    listed_paths: tuple[Path, ...] = ()
    # The files from which these fields were parsed.
    configuration_files: tuple[Path, ...] = ()

    @property
    def is_installed(self) -> bool:
        """Whether this is a library of the Coq installation."""
        return self.layout == _INSTALLED_LAYOUT

    @property
    def is_loose(self) -> bool:
        """Whether this is a directory without a project file."""
        return self.layout == _LOOSE_LAYOUT

    def find_binding(self, file: Path) -> Binding | None:
        """Return the innermost binding that covers `file`, or None."""
        covering = [binding for binding in self.bindings if binding.get_library_name(file)]
        return max(reversed(covering), key=lambda entry: len(entry.directory.parts), default=None)

    def get_library_name(self, file: Path) -> str:
        """Return the logical name of `file`, or its stem if no binding covers it."""
        binding = self.find_binding(file)
        return (binding and binding.get_library_name(file)) or file.stem

    def contains_file(self, file: Path) -> bool:
        """Return whether `file` is listed in the project file or, with no list, is bound."""
        if self.listed_paths:
            return any(file.is_relative_to(path) for path in self.listed_paths)
        return self.find_binding(file) is not None


def find_files(directory: Path, suffix: str, recursive: bool = True) -> Iterator[Path]:
    """Yield the files under `directory` that end in `suffix`, sorted.

    Hidden files are skipped, because editors use them for locks and backups. So are names that
    start with `#`, hidden directories and `_SKIPPED_DIRECTORIES`.
    """
    for parent, subdirectories, names in os.walk(directory):
        visible = (n for n in subdirectories if n[0] != "." and n not in _SKIPPED_DIRECTORIES)
        subdirectories[:] = sorted(visible) if recursive else []
        for name in sorted(names):
            if name.endswith(suffix) and name[0] not in ".#":
                yield Path(parent, name)


def find_project(directory: Path, coq: Installation, explicit: Sequence[Binding] = ()) -> Project:
    """Return the project of the files in `directory`. `explicit` bindings override any other."""
    if explicit:
        for binding in explicit:
            if not binding.directory.is_dir():
                raise WhytacError(f"{binding.flag} {binding.directory}: no such directory")
        bindings = tuple(entry._replace(directory=entry.directory.resolve()) for entry in explicit)
        root = Path(os.path.commonpath([binding.directory for binding in bindings]))
        return Project(layout="-Q and -R", root=root, bindings=bindings)
    if project := _find_installed_project(directory, coq):
        return project
    for root in (directory, *directory.parents):
        # A dune project's _CoqProject is for editors, and points into dune's build directory.
        if (root / "dune-project").is_file() and (project := _load_dune_project(root)):
            return project
        for name in _PROJECT_FILE_NAMES:
            if (root / name).is_file():
                return _load_coq_project(root / name)
    binding = Binding(flag="-Q", directory=directory, name="", recursive=False)
    return Project(layout=_LOOSE_LAYOUT, root=directory, bindings=(binding,))


def _find_installed_project(directory: Path, coq: Installation) -> Project | None:
    """Return the installed library that contains `directory`, or None."""
    roots = {
        coq.where / path: name for name, path in versions.get_library_roots(coq.version).items()
    }
    user_contrib = coq.where / "user-contrib"
    if user_contrib in directory.parents:
        name = directory.relative_to(user_contrib).parts[0]
        roots[user_contrib / name] = name
    for root, name in roots.items():
        if directory.is_relative_to(root):
            binding = Binding(flag=_infer_binding_flag(root, name, coq), directory=root, name=name)
            return Project(layout=_INSTALLED_LAYOUT, root=root, bindings=(binding,))
    return None


@functools.cache
def _infer_binding_flag(root: Path, name: str, coq: Installation) -> str:
    """Return `-Q` or `-R`, whichever the installed library `name` at `root` was built with.

    It matters because under `-R` the library's `List` would shadow the standard one.
    """
    inside, outside = set[str](), set[str]()
    for library in list_installed_libraries(coq):
        (inside if library.startswith(f"{name}.") else outside).add(get_base_name(library))
    if name in versions.get_library_roots(coq.version) or inside.isdisjoint(outside):
        return "-R"
    unique_names = inside - outside
    uses_partial_name = any(
        get_base_name(required.name) in unique_names and not required.name.startswith(f"{name}.")
        for file in find_files(root, ".v")
        for required in parse_requirements(read_source(file)).libraries
        if not required.root
    )
    return "-R" if uses_partial_name else "-Q"


def _load_coq_project(path: Path) -> Project:
    """Return the project that the `_CoqProject` or `_RocqProject` file at `path` describes."""
    options = project_files.parse_coq_project(path)
    load_paths = options.load_paths or [("-Q", path.parent, "")]
    paths = ((path.parent / argument).resolve() for argument in options.other_arguments if argument)
    return Project(
        layout=path.name,
        root=path.parent,
        bindings=tuple(
            Binding(flag=flag, directory=directory, name=name)
            for flag, directory, name in load_paths
        ),
        flags=tuple(options.flags),
        warning_flags=tuple(options.warning_flags),
        listed_paths=tuple(entry for entry in paths if entry.suffix == ".v" or entry.is_dir()),
        configuration_files=(path,),
    )


def _load_dune_project(root: Path) -> Project | None:
    """Return the project of the `dune` files under `root`, or None if they declare no theory.

    The stanzas are parsed, because running dune would build in the user's tree.
    """
    paths = tuple(file for file in find_files(root, "dune") if file.name == "dune")
    bindings, all_options = [], []
    for path in paths:
        all_options.append(project_files.parse_dune_environment(path))
        if theory := project_files.parse_dune_theory(path):
            recursive = theory.includes_subdirectories
            bindings.append(
                Binding(flag="-R", directory=path.parent, name=theory.name, recursive=recursive)
            )
            all_options.append(theory.options)
    if not bindings:
        return None
    flag_lists = dict.fromkeys(tuple(options.flags) for options in all_options)
    return Project(
        layout="dune",
        root=root,
        bindings=tuple(bindings),
        flags=tuple(flag for flags in flag_lists for flag in flags),
        warning_flags=tuple(flag for options in all_options for flag in options.warning_flags),
        configuration_files=paths,
    )
