"""Checks the set-up on this machine, and says how to fix what is missing."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from whytac.base.errors import WhytacError
from whytac.base.files import get_cache_directory, wrap_os_errors
from whytac.context.models import find_model
from whytac.coq.project import installation
from whytac.coq.project.layout import Binding, find_project


class DiagnosticCheck(msgspec.Struct, frozen=True, kw_only=True):
    """The result of checking the component `what`. If it is `needed`, nothing works without it."""

    what: str
    ok: bool
    needed: bool
    detail: str


def _check_cache() -> str:
    """Return a description of the cache directory; raise if it is not writable."""
    directory = get_cache_directory()
    with wrap_os_errors(directory, "write in"), tempfile.TemporaryFile(dir=directory):
        return f"{directory} (WHYTAC_CACHE moves it)"


def _check_coq() -> str:
    """Return the name and path of Coq; raise if there is no usable one."""
    coq = installation.find_installation()
    return f"{coq.name} at {coq.executable}"


def _check_recorder() -> str:
    """Return the path of the compiled recorder; raise if it does not compile."""
    return f"compiled as {installation.find_installation().recorder}"


def _check_project(bindings: Sequence[Binding]) -> str:
    """Return the layout and load path of the current project, with the extra `bindings`."""
    project = find_project(Path.cwd(), installation.find_installation(), bindings)
    load_path = ", ".join(
        f'{binding.flag} {binding.directory} "{binding.name}"' for binding in project.bindings
    )
    return f"{project.layout} in {project.root}: {load_path}"


def _check_standard_library() -> str:
    """Return the directory of the standard library's sources; raise if they are missing."""
    return str(installation.find_installation().find_standard_library())


def _check_model() -> str:
    """Return the path and rule count of the current directory's model; raise if it is damaged."""
    # It imports Numba, which the other checks do not need.
    from whytac.ranking.model import Model

    path = find_model(Path.cwd())
    try:
        model = Model.load(path)
    except WhytacError as error:
        raise WhytacError(f"{error}. `whytac learn` rebuilds a project's model.") from None
    return f"{path}: {sum(bool(rule.body) for rule in model.rules)} rules"


def doctor(bindings: Sequence[Binding] = ()) -> list[DiagnosticCheck]:
    """Return the result of each set-up check. `bindings` add to the project's load path."""
    checks: list[tuple[str, bool, Callable[[], str]]] = [
        ("cache", True, _check_cache),
        ("Coq", True, _check_coq),
        ("recorder", True, _check_recorder),
        ("project", True, functools.partial(_check_project, bindings)),
        ("standard library", False, _check_standard_library),
        ("model", True, _check_model),
    ]
    results: list[DiagnosticCheck] = []
    for component, is_needed, run_check in checks:
        try:
            is_ok, detail = True, run_check()
        except WhytacError as error:
            is_repeated = any(result.detail == str(error) for result in results)
            is_ok, detail = False, "see above" if is_repeated else str(error)
        results.append(DiagnosticCheck(what=component, ok=is_ok, needed=is_needed, detail=detail))
    return results
