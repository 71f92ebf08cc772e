"""The Coq installation on the PATH, and the recorder compiled for it."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from whytac.base.errors import WhytacError
from whytac.base.files import (
    compute_digest,
    get_cache_directory,
    get_file_stamp,
    wrap_os_errors,
    write_atomically,
)
from whytac.coq import versions
from whytac.coq.versions import Version

_INSTALL_INSTRUCTIONS = (
    "Install it with `sudo apt-get install coq` (Debian, Ubuntu), `brew install rocq` (macOS) or "
    "`opam install rocq-prover`, and make sure that `rocq` or `coqc` is on the PATH."
)


@dataclass(frozen=True, kw_only=True)
class Installation:
    """`executable` is `rocq` or `coqc`, and `where` is the output of `coqc -where`."""

    executable: Path
    release: str
    where: Path

    @property
    def version(self) -> Version:
        """The major and minor number of `release`."""
        major, minor = re.findall(r"\d+", self.release)[:2]
        return int(major), int(minor)

    @property
    def name(self) -> str:
        """The product name and the release, such as `Rocq 9.2`."""
        return f"{'Coq' if self.version < versions.FIRST_ROCQ else 'Rocq'} {self.release}"

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest that changes with the installation, for the cache keys of compiled files."""
        prelude = self.where / "theories/Init/Prelude.vo"
        return compute_digest(
            self.release, get_file_stamp(self.executable.resolve()), get_file_stamp(prelude)
        )

    def get_command(self, program: str) -> list[str]:
        """Return the command line that starts `program`, which is `compile` or `repl`."""
        return _get_command(self.executable, program)

    def list_library_directories(self) -> list[tuple[Path, str]]:
        """Return each directory of Coq's default load path, with its logical name."""
        search_path = os.environ.get("ROCQPATH") or os.environ.get("COQPATH", "")
        unnamed = [self.where / "user-contrib", *map(Path, filter(None, search_path.split(":")))]
        core_name, core_directory = next(iter(versions.get_library_roots(self.version).items()))
        return [(self.where / core_directory, core_name), *((p.resolve(), "") for p in unnamed)]

    def find_standard_library(self) -> Path:
        """Return the directory of the standard library's sources. Raise if they are missing."""
        *_, relative_path = versions.get_library_roots(self.version).values()
        directory = self.where / relative_path
        if not any(directory.glob("*/*.v")):
            raise WhytacError(
                f"the standard library's sources are not in {directory}. Install them "
                "with `sudo apt-get install libcoq-stdlib` or `opam install rocq-stdlib`."
            )
        return directory

    @functools.cached_property
    def recorder(self) -> Path:
        """The path of the compiled recorder, which is built on first use."""
        source = resources.files("whytac.coq").joinpath("ltac2/Recorder.v").read_text("utf-8")
        cache_directory = get_cache_directory("recorder", compute_digest(self.fingerprint, source))
        compiled = cache_directory / "Recorder.vo"
        if not compiled.exists():
            with tempfile.TemporaryDirectory(prefix="whytac-") as directory:
                write_atomically(Path(directory, "Recorder.v"), source.encode())
                command = [*self.get_command("compile"), "-Q", ".", "WhyTac", "Recorder.v"]
                _run_command(command, "whytac needs Coq's Ltac2 library", directory)
                write_atomically(compiled, Path(directory, "Recorder.vo").read_bytes())
        return compiled


def _get_command(executable: Path, program: str) -> list[str]:
    """Return the command line that starts `program` in the installation of `executable`."""
    if executable.name == "rocq":
        return [str(executable), program]
    return [str(executable.with_name(versions.LEGACY_PROGRAMS[program]))]


def _run_command(command: list[str], requirement: str, directory: str | None = None) -> str:
    """Return the output of `command` in `directory`. If it fails, raise with `requirement`."""
    with wrap_os_errors(Path(command[0]), "run"):
        result = subprocess.run(
            command, cwd=directory, capture_output=True, text=True, errors="replace"
        )
    if result.returncode != 0:
        cause = result.stderr.strip()
        raise WhytacError(f"{requirement}, but `{' '.join(command)}` failed: {cause}")
    return result.stdout.strip()


def find_installation() -> Installation:
    """Return the first installation on the PATH, whether it is named `rocq` or `coqc`."""
    for directory in os.get_exec_path():
        if path := shutil.which("rocq", path=directory) or shutil.which("coqc", path=directory):
            return _inspect_executable(Path(path).absolute())
    raise WhytacError(f"Coq was not found. {_INSTALL_INSTRUCTIONS}")


@functools.cache
def _inspect_executable(executable: Path) -> Installation:
    """Return the installation of `executable`. Raise if it is broken or too old."""
    compiler, requirement = _get_command(executable, "compile"), "whytac needs a working Coq"
    output = _run_command([*compiler, "--print-version"], requirement)
    if not (release := re.match(r"\d+\.\d+\S*", output)):
        raise WhytacError(f"{executable}: expected a version number, got {output!r}")
    where = Path(_run_command([*compiler, "-where"], requirement)).resolve()
    coq = Installation(executable=executable, release=release[0], where=where)
    if coq.version < versions.MIN_VERSION:
        minimum = ".".join(map(str, versions.MIN_VERSION))
        raise WhytacError(
            f"{coq.name} is too old: whytac needs {minimum} or later. {_INSTALL_INSTRUCTIONS}"
        )
    return coq


@functools.cache
def list_installed_libraries(coq: Installation) -> dict[str, str]:
    """Return the `.vo` file of each library in the default load path of `coq`, by logical name.

    The paths are strings, because there are thousands and every command waits for them.
    """
    paths: dict[str, str] = {}
    for directory, root in coq.list_library_directories():
        for parent, _, names in os.walk(directory):
            prefix = f"{root}{parent.removeprefix(str(directory))}/".replace("/", ".").lstrip(".")
            for name in names:
                if name.endswith(".vo"):
                    paths[prefix + name.removesuffix(".vo")] = f"{parent}/{name}"
    return paths
