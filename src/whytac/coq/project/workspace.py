"""Building a file's dependencies outside the user's tree, and the command lines that use them.

Coq's load path points only at a mirror of the project in the cache. A library there is a copy of
the user's compiled file if that is up to date, and is otherwise compiled from a copy of its source.
"""

import functools
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from whytac.base.cancellation import CancellationCheck, never_cancel
from whytac.base.files import (
    atomic_write_path,
    compute_digest,
    get_cache_directory,
    get_file_stamp,
    read_source,
    wrap_os_errors,
    write_atomically,
)
from whytac.base.workers import Workers
from whytac.coq.project.compiler import compile_file
from whytac.coq.project.dependencies import DependencyGraph
from whytac.coq.project.installation import Installation
from whytac.coq.project.layout import Project, find_files
from whytac.coq.project.loaded_files import LoadedFile, write_loaded_copies
from whytac.coq.syntax.side_effects import remove_side_effects

# The start of a `.vo` file identifies the version of Coq that wrote it.
_VO_HEADER_BYTES = 8
_NO_WARNINGS = ("-w", "-all")


class LaunchConfig(NamedTuple):
    """All that is needed to run one file, on any machine that shares the file system."""

    # The toplevel with the recorder in its load path, and without warnings.
    command: tuple[str, ...]
    # The toplevel with the project's warning flags, and without the recorder.
    verifier_command: tuple[str, ...]
    library: str
    # The file's name in messages and in the corpus.
    path: str
    # The `.vo` file of every library that the file could require, by logical name.
    compiled: dict[str, str]
    # For each argument of `Load`, the path of a copy of that file without side effects.
    loaded_copies: dict[str, str]

    def sanitize(self, text: str) -> str:
        """Return the sentence `text` without side effects on files; see `remove_side_effects`.

        A command that only writes files becomes blank, and `Load` reads a sanitized copy.
        """
        return remove_side_effects(text, self.loaded_copies)


class _BuildTask(NamedTuple):
    """An outdated library. If `reuses_user_build`, the user's `.vo` file is copied."""

    file: Path
    reuses_user_build: bool
    stamp: str


def make_identifier(name: str) -> str:
    """Return `name` if it is an identifier, or else a substitute. Coq refuses a file `hw-1.v`."""
    return name if name.replace("'", "_").isidentifier() else "_" + compute_digest(name)


class Workspace:
    """A snapshot of a project, with its mirror. Create another to see later changes."""

    def __init__(self, coq: Installation, project: Project) -> None:
        self.coq, self.project = coq, project
        self.dependencies = DependencyGraph(coq, project)
        self.mirror = get_cache_directory(
            "builds", compute_digest(coq.fingerprint, project.bindings)
        )

    def get_relative_path(self, file: Path) -> Path:
        """Return the path of the copy of `file`, relative to a build directory."""
        if binding := self.project.find_binding(file):
            index = self.project.bindings.index(binding)
            return Path(str(index), file.relative_to(binding.directory))
        return Path(file.name)

    def _get_mirror_path(self, file: Path, suffix: str) -> Path:
        """Return the path in the mirror of the source `file`, with its suffix replaced."""
        return self.mirror / self.get_relative_path(file).with_suffix(suffix)

    def create_load_path(self, build_directory: Path) -> list[str]:
        """Create a directory in `build_directory` for each binding; return `-Q` and `-R` flags."""
        arguments = []
        for index, binding in enumerate(self.project.bindings):
            directory = binding.directory
            has_sources = self.project.is_loose or any(binding.find_files(".v"))
            if has_sources and not self.project.is_installed:
                directory = build_directory / str(index)
                directory.mkdir(exist_ok=True)
            arguments += [binding.flag, str(directory), binding.name]
        return arguments

    @functools.cached_property
    def _arguments(self) -> tuple[str, ...]:
        """The project's flags other than `-w`, and the load path of the mirror."""
        return *self.project.flags, *self.create_load_path(self.mirror)

    @functools.cached_property
    def _compiled_paths(self) -> dict[str, str]:
        """The value of `LaunchConfig.compiled`."""
        return self.dependencies.external_libraries | {
            library: str(self._get_mirror_path(file, ".vo"))
            for library, file in self.dependencies.files.items()
        }

    def create_launch_config(
        self, file: Path, display_path: str, loaded_files: Mapping[str, LoadedFile]
    ) -> LaunchConfig:
        """Return the configuration that runs `file`, whose text loads `loaded_files`."""
        library = self.project.get_library_name(file)
        top_name = ".".join(map(make_identifier, library.split(".")))
        command = (*self.coq.get_command("repl"), *self._arguments, "-top", top_name)
        return LaunchConfig(
            command=(*command, *_NO_WARNINGS, "-Q", str(self.coq.recorder.parent), "WhyTac"),
            verifier_command=(*command, *self.project.warning_flags),
            library=library,
            path=display_path,
            compiled=self._compiled_paths,
            loaded_copies=write_loaded_copies(loaded_files),
        )

    def build(
        self,
        files: Sequence[Path],
        workers: Workers,
        check_cancelled: CancellationCheck = never_cancel,
    ) -> dict[Path, str]:
        """Update `files` and their dependencies in the mirror.

        Return the cause for each that could not be built: its own error or that of a dependency.
        """
        failures: dict[Path, str] = {}
        tasks: dict[Path, _BuildTask] = {}
        lock = FileLock(self.mirror / "lock")
        build_library = functools.partial(self._build_library, check_cancelled=check_cancelled)
        with (
            wrap_os_errors(self.mirror, "build in"),
            lock.acquire(cancel_check=check_cancelled),  # type: ignore[arg-type]
        ):
            self._remove_deleted_libraries()
            for level in self.dependencies.sort_topologically(files):
                outdated = []
                for file in level:
                    required = self.dependencies.get_dependencies(file)
                    if causes := [failures[other] for other in required if other in failures]:
                        failures[file] = causes[0]
                        continue
                    tasks[file] = self._create_task(file, [tasks[other] for other in required])
                    stamp_path = self._get_mirror_path(file, ".stamp")
                    if not stamp_path.exists() or stamp_path.read_text() != tasks[file].stamp:
                        outdated.append(tasks[file])
                errors = workers.map("Building", build_library, outdated, local=True)
                failures |= {
                    task.file: error for task, error in zip(outdated, errors, strict=True) if error
                }
            for file in failures:
                self._invalidate_build(file)
        return failures

    def _create_task(self, file: Path, dependency_tasks: Sequence[_BuildTask]) -> _BuildTask:
        """Return how to build `file`, given how its direct dependencies were built."""
        reuses_user_build = all(
            task.reuses_user_build for task in dependency_tasks
        ) and self._is_user_build_usable(file)
        stamp = compute_digest(
            self.dependencies.compute_key(file),
            reuses_user_build and get_file_stamp(file.with_suffix(".vo")),
            [task.stamp for task in dependency_tasks],
        )
        return _BuildTask(file=file, reuses_user_build=reuses_user_build, stamp=stamp)

    def _invalidate_build(self, file: Path) -> None:
        """Replace the library of `file` by an empty file, which Coq cannot load.

        Deleting it would let Coq load another library of the same name.
        """
        self._get_mirror_path(file, ".stamp").unlink(missing_ok=True)
        write_atomically(self._get_mirror_path(file, ".vo"), b"")

    def _remove_deleted_libraries(self) -> None:
        """Delete each library in the mirror whose source no longer exists."""
        expected_paths = set(self._compiled_paths.values())
        for compiled in find_files(self.mirror, ".vo"):
            if str(compiled) not in expected_paths:
                compiled.with_suffix(".stamp").unlink(missing_ok=True)
                compiled.unlink()

    def _is_user_build_usable(self, file: Path) -> bool:
        """Return whether the `.vo` file next to `file` is up to date and safe to load."""
        compiled, direct = file.with_suffix(".vo"), self.dependencies.analyze_file(file)
        if not compiled.is_file() or direct.loaded_files:
            return False
        with compiled.open("rb") as library, self.coq.recorder.open("rb") as recorder:
            if library.read(_VO_HEADER_BYTES) != recorder.read(_VO_HEADER_BYTES):
                return False
        inputs = [file, *(dependency.with_suffix(".vo") for dependency in direct.project_files)]
        external = self.dependencies.external_libraries
        inputs += [Path(external[library]) for library in direct.external_libraries]
        is_newest = all(compiled.stat().st_mtime_ns >= path.stat().st_mtime_ns for path in inputs)
        # A library can export an option that makes its importers write files.
        source = read_source(file)
        return is_newest and remove_side_effects(source, {}) == source

    def _build_library(self, task: _BuildTask, check_cancelled: CancellationCheck) -> str | None:
        """Run `task`, and return a message if its file does not compile."""
        file, copy = task.file, self._get_mirror_path(task.file, ".v")
        copy.with_suffix(".stamp").unlink(missing_ok=True)
        if task.reuses_user_build:
            with atomic_write_path(copy.with_suffix(".vo")) as temporary_path:
                shutil.copyfile(file.with_suffix(".vo"), temporary_path)
        else:
            write_source_copy(
                copy, read_source(file), self.dependencies.analyze_file(file).loaded_files
            )
            arguments = (*self._arguments, *_NO_WARNINGS)
            if error := compile_file(self.coq, arguments, copy, check_cancelled):
                return f"{file.name} does not compile: {error}"
        write_atomically(copy.with_suffix(".stamp"), task.stamp.encode())
        return None


def write_source_copy(path: Path, source: str, loaded_files: Mapping[str, LoadedFile]) -> None:
    """Write `source`, which loads `loaded_files`, to `path` without its side effects."""
    sanitized = remove_side_effects(source, write_loaded_copies(loaded_files))
    write_atomically(path, sanitized.encode(errors="surrogateescape"))
