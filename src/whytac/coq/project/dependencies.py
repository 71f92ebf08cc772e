"""A project's source files, and the dependencies between them."""

import graphlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from whytac.base.errors import WhytacError
from whytac.base.files import compute_digest, get_file_stamp, read_source
from whytac.coq.project.installation import Installation, list_installed_libraries
from whytac.coq.project.layout import Project
from whytac.coq.project.loaded_files import LoadedFile, find_loaded_files
from whytac.coq.syntax.requirements import RequiredName, parse_requirements
from whytac.corpus.symbols import get_base_name


class DirectDependencies(NamedTuple):
    """What one source text requires, itself or through the files that it loads."""

    # Covers the text, the loaded files, the external libraries, the flags and the Coq installation.
    digest: str
    project_files: list[Path]
    external_libraries: list[str]
    loaded_files: dict[str, LoadedFile]
    # Whether a name matches no library, or no file to load.
    has_missing: bool


class DependencyGraph:
    """A snapshot of a project's dependencies. Create another to see later changes.

    `files` maps the logical name of each project library to its source, and `external_libraries`
    that of each library that is only used in compiled form to its `.vo` file.
    """

    def __init__(self, coq: Installation, project: Project) -> None:
        self.coq, self.project = coq, project
        bindings = () if project.is_installed else project.bindings
        self.files = {
            project.get_library_name(file): file
            for binding in bindings
            for file in binding.find_files(".v")
        }
        self.external_libraries = list_installed_libraries(coq) | {
            project.get_library_name(file): str(file)
            for binding in bindings
            if not project.is_loose and not any(binding.find_files(".v"))
            for file in binding.find_files(".vo")
        }
        self._libraries_by_base_name = defaultdict(list)
        for library in {*self.files, *self.external_libraries}:
            self._libraries_by_base_name[get_base_name(library)].append(library)
        self._direct: dict[Path, DirectDependencies] = {}
        self._keys: dict[Path, str] = {}

    def resolve_name(self, required: RequiredName, requirer: Path) -> list[str]:
        """Return the libraries that `required` may denote in the file `requirer`.

        Project libraries shadow external ones.
        """
        root, name = required
        candidates = sorted(
            library
            for library in self._libraries_by_base_name[get_base_name(name)]
            if f".{library}".endswith(f".{name}") and self.files.get(library) != requirer
        )

        def is_accessible(library: str) -> bool:
            """Return whether the binding of the project's `library` lets `required` denote it."""
            binding = self.project.find_binding(self.files[library])
            allows_suffix = binding is not None and binding.flag == "-R"
            return library.startswith(f"{root}.") if root else library == name or allows_suffix

        internal = [library for library in candidates if library in self.files]
        external = [library for library in candidates if library not in self.files]
        external_under_root = [library for library in external if library.startswith(f"{root}.")]
        return [*filter(is_accessible, internal)] or external_under_root or external

    def _list_load_path(self) -> list[Path]:
        """Return the directories that contain a library, the project's first."""
        external_files = map(Path, self.external_libraries.values())
        return list(dict.fromkeys(file.parent for file in (*self.files.values(), *external_files)))

    def analyze_source(self, file: Path, source: str) -> DirectDependencies:
        """Return the direct dependencies that `file` has if its text is `source`."""
        requirements = parse_requirements(source)
        working_directories = self.project.root, file.parent
        lookups = find_loaded_files(requirements, working_directories, self._list_load_path)
        loaded_files = {name: loaded for name, loaded in lookups.items() if loaded}
        resolutions = [
            self.resolve_name(required, file)
            for part in (requirements, *(loaded.requirements for loaded in loaded_files.values()))
            for required in part.libraries
        ]
        libraries = [library for resolution in resolutions for library in resolution]
        external = [library for library in libraries if library not in self.files]
        stamps = [get_file_stamp(Path(self.external_libraries[library])) for library in external]
        sources = [source, *(loaded.source for loaded in loaded_files.values())]
        return DirectDependencies(
            digest=compute_digest(sources, stamps, self.project.flags, self.coq.fingerprint),
            project_files=[self.files[library] for library in libraries if library in self.files],
            external_libraries=external,
            loaded_files=loaded_files,
            has_missing=not all(resolutions) or len(loaded_files) < len(lookups),
        )

    def analyze_file(self, file: Path) -> DirectDependencies:
        """Return the direct dependencies of `file` as it is saved."""
        if file not in self._direct:
            self._direct[file] = self.analyze_source(file, read_source(file))
        return self._direct[file]

    def get_dependencies(self, file: Path) -> list[Path]:
        """Return the project files that `file` requires directly."""
        return self.analyze_file(file).project_files

    def _build_subgraph(self, files: Iterable[Path]) -> dict[Path, list[Path]]:
        """Return the direct dependencies of `files` and of their transitive dependencies."""
        graph: dict[Path, list[Path]] = {}
        pending = list(files)
        while pending:
            file = pending.pop()
            if file not in graph:
                graph[file] = self.get_dependencies(file)
                pending += graph[file]
        return graph

    def get_transitive_closure(self, files: Iterable[Path]) -> list[Path]:
        """Return `files` and all project files that they require, sorted by path."""
        return sorted(self._build_subgraph(files))

    def sort_topologically(self, files: Iterable[Path]) -> Iterator[list[Path]]:
        """Yield the transitive closure of `files` in levels that require only earlier levels."""
        sorter = graphlib.TopologicalSorter(self._build_subgraph(files))
        try:
            sorter.prepare()
        except graphlib.CycleError as error:
            cycle = " -> ".join(file.name for file in error.args[1])
            raise WhytacError(f"these files require each other: {cycle}") from error
        while level := sorted(sorter.get_ready()):
            yield level
            sorter.done(*level)

    def list_dependents(self, file: Path) -> list[Path]:
        """Return the project files that require or load `file`, transitively, in build order.

        Files that cannot compile whatever `file` contains, because they require an unreadable file
        or a cycle, are omitted.
        """
        direct_dependents = defaultdict(list)
        for other in self.files.values():
            with suppress(WhytacError):
                direct = self.analyze_file(other)
                loaded_paths = (loaded.path.resolve() for loaded in direct.loaded_files.values())
                for dependency in (*direct.project_files, *loaded_paths):
                    direct_dependents[dependency].append(other)
        dependents, pending = set[Path](), list(direct_dependents[file])
        while pending:
            if (dependent := pending.pop()) not in dependents:
                with suppress(WhytacError):
                    self.compute_key(dependent)
                    dependents.add(dependent)
                    pending += direct_dependents[dependent]
        levels = self.sort_topologically(dependents)
        return [other for level in levels for other in level if other in dependents]

    def compute_key(self, file: Path) -> str:
        """Return a digest that changes exactly when `file`, a dependency, or Coq changes."""
        if file not in self._keys:
            for level in self.sort_topologically([file]):
                for other in (other for other in level if other not in self._keys):
                    direct = self.analyze_file(other)
                    keys = [self._keys[dependency] for dependency in direct.project_files]
                    library = self.project.get_library_name(other)
                    self._keys[other] = compute_digest(direct.digest, library, keys)
        return self._keys[file]
