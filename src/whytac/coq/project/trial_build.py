"""Compiling a changed text of a file, and then its dependents, in a temporary build directory."""

import tempfile
from pathlib import Path

from whytac.base.cancellation import CancellationCheck
from whytac.base.files import read_source
from whytac.base.workers import Workers
from whytac.coq.project.compiler import CompileError, compile_file
from whytac.coq.project.workspace import Workspace, make_identifier, write_source_copy


def compile_with_dependents(
    workspace: Workspace,
    file: Path,
    source: str,
    workers: Workers,
    check_cancelled: CancellationCheck,
) -> dict[Path, CompileError | None]:
    """Compile `source` as `file`, and then each dependent, under the project's own flags.

    Return the error of each of those files, or None if it compiled, in build order. Neither the
    user's tree nor the mirror receives any result of `source`.
    """
    graph, project = workspace.dependencies, workspace.project
    direct = {file: graph.analyze_source(file, source)}
    direct |= {other: graph.analyze_file(other) for other in graph.list_dependents(file)}
    required = {other for entry in direct.values() for other in entry.project_files}
    unaffected = graph.get_transitive_closure(required - direct.keys())
    failures = workspace.build(unaffected, workers, check_cancelled)
    results: dict[Path, CompileError | None] = {}
    with tempfile.TemporaryDirectory(prefix="whytac-") as name:
        directory = Path(name)
        arguments = [*project.flags, *project.warning_flags, *workspace.create_load_path(directory)]
        for other in unaffected:
            compiled = workspace.get_relative_path(other).with_suffix(".vo")
            (directory / compiled).parent.mkdir(parents=True, exist_ok=True)
            (directory / compiled).symlink_to(workspace.mirror / compiled)
        for target, dependencies in direct.items():
            causes = [failures[other] for other in dependencies.project_files if other in failures]
            if causes:
                results[target] = CompileError(line=0, column=0, message=causes[0])
                failures[target] = causes[0]
                continue
            copy = directory / workspace.get_relative_path(target)
            copy = copy.with_stem(make_identifier(copy.stem))
            loaded_files = {
                key: loaded._replace(source=source) if loaded.path.resolve() == file else loaded
                for key, loaded in dependencies.loaded_files.items()
            }
            write_source_copy(copy, source if target == file else read_source(target), loaded_files)
            results[target] = compile_file(workspace.coq, arguments, copy, check_cancelled)
            if results[target]:
                failures[target] = f"{target.name} does not compile: {results[target]}"
    return results
