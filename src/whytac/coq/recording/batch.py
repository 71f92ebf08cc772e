"""Recording many files into a corpus: in parallel, and each only if it has changed."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec

from whytac.base import archive, limits
from whytac.base.errors import SourceError, WhytacError
from whytac.base.files import compute_digest, get_cache_directory, read_source
from whytac.base.workers import Workers
from whytac.coq.project.imported_notations import find_imported_notations
from whytac.coq.project.installation import Installation
from whytac.coq.project.layout import Binding, find_files, find_project
from whytac.coq.project.workspace import LaunchConfig, Workspace
from whytac.coq.recording import lemmas
from whytac.coq.recording.document import Document
from whytac.coq.recording.splitter import SentenceSplitter
from whytac.coq.syntax.dot_notations import DotNotation
from whytac.coq.syntax.instrumentation import InstrumentationLevel
from whytac.coq.syntax.sentences import Sentence
from whytac.coq.versions import canonicalize_library
from whytac.corpus.tables import Corpus, concatenate_corpora

_MANIFEST_KIND = "manifest"


class RecordingFailure(msgspec.Struct, frozen=True, kw_only=True):
    """Why a `file`, or one state in it, was not recorded."""

    file: str
    reason: str


class RecordingSummary(msgspec.Struct, kw_only=True):
    """The counts and failures of a recording."""

    files: int = 0
    steps: int = 0
    # Saved tactic proofs; those recorded as whole sentences; those not recorded in full.
    proofs: int = 0
    unsplit_proofs: int = 0
    unrecorded_proofs: int = 0
    # Files that had not changed since they were last recorded.
    reused_files: int = 0
    failed: list[RecordingFailure] = []
    # States past a limit.
    skipped: list[RecordingFailure] = []

    def add(self, other: RecordingSummary) -> None:
        """Add each count and list of `other` to this summary."""
        for field in self.__struct_fields__:
            setattr(self, field, getattr(self, field) + getattr(other, field))


class SourceFile(NamedTuple):
    """A `file` to record, with its name in the corpus and the workspace of its project."""

    file: Path
    display_path: str
    workspace: Workspace


class Recording(NamedTuple):
    """A finished recording, whose corpus is in the cache files `parts`."""

    summary: RecordingSummary
    # Changes exactly when the corpus does.
    key: str
    parts: list[Path]

    def load_corpus(self) -> Corpus:
        """Return the concatenation of the parts."""
        return concatenate_corpora([Corpus.load(part) for part in self.parts])


class _CacheManifest(msgspec.Struct, kw_only=True):
    """Describes a file's cached corpus. It is written last, so it implies a complete recording."""

    summary: RecordingSummary
    # Empty if there is no corpus.
    key: str = ""
    # The cached corpus of each loaded library's lemmas.
    library_paths: dict[str, str] = {}


class _RecordingTask(NamedTuple):
    """The arguments for recording one file, possibly in another process."""

    launch: LaunchConfig
    file: Path
    imported_notations: frozenset[DotNotation]
    timeout: float
    key: str
    corpus_path: Path

    @property
    def manifest_path(self) -> Path:
        """The path of the `_CacheManifest`."""
        return self.corpus_path.with_suffix(".manifest")


def find_sources(
    paths: Sequence[Path], coq: Installation, bindings: Sequence[Binding] = ()
) -> list[SourceFile]:
    """Return the files in `paths`, and for a directory those files that belong to their project."""
    get_project = functools.cache(lambda directory: find_project(directory, coq, bindings))
    get_workspace = functools.cache(lambda project: Workspace(coq, project))
    sources: dict[Path, SourceFile] = {}
    for argument in paths:
        path = argument.resolve()
        if not path.exists():
            raise WhytacError(f"{argument}: no such file or directory")
        if path.is_file() and path.suffix != ".v":
            raise WhytacError(f"{argument}: not a Coq source file (.v)")
        files = [path]
        if path.is_dir():
            files = [f for f in find_files(path, ".v") if get_project(f.parent).contains_file(f)]
        if not files:
            raise WhytacError(f"{argument}: no Coq source files (.v) in this directory")
        for file in files:
            project = get_project(file.parent)
            roots = (root for root in (project.root, path, file.parent) if root in file.parents)
            root = path if path.is_dir() and project.is_loose else next(roots)
            sources[file] = SourceFile(
                file=file,
                display_path=file.relative_to(root).as_posix(),
                workspace=get_workspace(project),
            )
    return sorted(sources.values(), key=lambda source: (source.display_path, source.file))


def find_standard_sources(coq: Installation, theories: Sequence[str] = ()) -> list[SourceFile]:
    """Return the files of these `theories` of the standard library, or of all.

    `Init` is excluded, because the recorder depends on it.
    """
    root = coq.find_standard_library()
    available = sorted({file.parent.name for file in root.glob("*/*.v")} - {"Init"})
    if unknown := set(theories) - set(available):
        names = ", ".join(available)
        raise WhytacError(f"no theory {min(unknown)} in the standard library: {names}")
    return find_sources([root / theory for theory in theories or available], coq)


def record_sources(
    sources: Sequence[SourceFile], workers: Workers, timeout: float = limits.SENTENCE_TIMEOUT
) -> Recording:
    """Return the recording of `sources`, with `timeout` seconds for each sentence.

    A file with an error is named in the summary, and its other proofs are still recorded.
    """
    summary, tasks = RecordingSummary(), {}
    for source in sources:
        try:
            tasks[source] = _create_task(source, timeout)
        except WhytacError as error:
            summary.add(_summarize_failure(source.display_path, str(error)))
    manifests = {source: _load_current_manifest(task) for source, task in tasks.items()}
    outdated = [source for source, manifest in manifests.items() if manifest is None]
    summary.reused_files = len(tasks) - len(outdated)
    for source, reason in _build_dependencies(outdated, workers).items():
        outdated.remove(source)
        summary.add(_summarize_failure(source.display_path, reason))
    # The largest go first, so that no core is idle while one finishes at the end.
    outdated.sort(key=lambda source: -source.file.stat().st_size)
    outdated_tasks = [tasks[source] for source in outdated]
    new_manifests = workers.map("Recording", _record_file, outdated_tasks, processes=True)
    manifests.update(zip(outdated, new_manifests, strict=True))

    parts, keys, library_paths = [], [], dict[str, str]()
    for source, manifest in manifests.items():
        if manifest is not None:
            summary.add(manifest.summary)
            library_paths |= manifest.library_paths
            if manifest.key:
                parts.append(tasks[source].corpus_path)
                keys.append(manifest.key)
    parts += [Path(library_paths[library]) for library in sorted(library_paths)]
    return Recording(summary=summary, key=compute_digest(keys, library_paths), parts=parts)


def _create_task(source: SourceFile, timeout: float) -> _RecordingTask:
    """Return the task that records `source`."""
    file, graph = source.file, source.workspace.dependencies
    key = compute_digest(graph.compute_key(file), lemmas.RECORDING_VERSION, timeout)
    direct = graph.analyze_file(file)
    launch = source.workspace.create_launch_config(file, source.display_path, direct.loaded_files)
    corpus_name = compute_digest(str(file), launch.path, launch.command)
    return _RecordingTask(
        launch=launch,
        file=file,
        imported_notations=find_imported_notations(graph, direct),
        timeout=timeout,
        key=key,
        corpus_path=get_cache_directory("recordings") / corpus_name,
    )


def _load_current_manifest(task: _RecordingTask) -> _CacheManifest | None:
    """Return the manifest of an earlier run of `task`, or None if it is outdated or incomplete."""
    try:
        manifest = archive.load_archive(task.manifest_path, _MANIFEST_KIND, _CacheManifest)
    except WhytacError:
        return None
    paths = (task.corpus_path, *map(Path, manifest.library_paths.values()))
    return manifest if manifest.key == task.key and all(map(Path.exists, paths)) else None


def _build_dependencies(sources: list[SourceFile], workers: Workers) -> dict[SourceFile, str]:
    """Build what `sources` require, and return the cause for each with a broken dependency."""
    requirements: dict[Workspace, dict[SourceFile, list[Path]]] = defaultdict(dict)
    for source in sources:
        workspace = source.workspace
        requirements[workspace][source] = workspace.dependencies.get_dependencies(source.file)
    causes: dict[SourceFile, str] = {}
    for workspace, required in requirements.items():
        failures = workspace.build([file for files in required.values() for file in files], workers)
        for source, files in required.items():
            if cause := next((failures[file] for file in files if file in failures), None):
                causes[source] = cause
    return causes


def _record_file(task: _RecordingTask) -> _CacheManifest:
    """Run `task`, save the corpus and its manifest in the cache, and return the manifest."""
    try:
        with closing(Document(task.launch, task.timeout)) as document:
            splitter = SentenceSplitter(document, task.imported_notations)
            requires = _run_file(document, splitter.split_source(read_source(task.file)))
            summary = _summarize_document(document)
            if document.proof:
                document.send("Abort All.")
            if document.builder.proof_count > document.history[-1].scope.first_proof:
                document.declare_lemmas()
            paths = lemmas.cache_library_lemmas(document.state_parser, task.launch.compiled)
            corpus = document.build_corpus([library for library in paths if library in requires])
    except WhytacError as error:
        return _CacheManifest(summary=_summarize_failure(task.launch.path, str(error)))
    library_paths = {library: str(path) for library, path in paths.items()}
    manifest = _CacheManifest(summary=summary, key=task.key, library_paths=library_paths)
    task.manifest_path.unlink(missing_ok=True)
    corpus.save(task.corpus_path)
    archive.save_archive(task.manifest_path, _MANIFEST_KIND, manifest)
    return manifest


def _run_file(document: Document, sentences: list[Sentence]) -> set[str]:
    """Run all `sentences`, and return the libraries that are loaded in every saved proof.

    A corpus has one list of libraries for a whole file, so a later `Require` must not be in it.
    """
    for count in range(len(sentences) + 1):
        document.advance_to(sentences, count=count)
        if document.builder.proof_count:
            break
    libraries = lemmas.list_loaded_libraries(document)
    document.advance_to(sentences)
    return set(map(canonicalize_library, libraries))


def _summarize_failure(path: str, reason: str) -> RecordingSummary:
    """Return the summary of the file `path`, which could not be recorded for `reason`."""
    return RecordingSummary(files=1, failed=[RecordingFailure(file=path, reason=reason)])


def _summarize_document(document: Document) -> RecordingSummary:
    """Return the summary of the file that `document` has run. It names only the first error."""
    path = document.launch.path
    recorded = (checkpoint.recorded_proof for checkpoint in document.history)
    proofs = [proof for proof in recorded if proof and proof.levels]
    error = next(document.get_errors(), None)
    if document.proof and not error:
        error = SourceError(path, document.proof.line, "this proof is never closed")
    unsplit_levels = {InstrumentationLevel.WHOLE, InstrumentationLevel.LTAC2}
    return RecordingSummary(
        files=1,
        steps=document.builder.step_count,
        proofs=len(proofs),
        unsplit_proofs=sum(bool(proof.levels & unsplit_levels) for proof in proofs),
        unrecorded_proofs=sum(
            InstrumentationLevel.PLAIN in proof.levels or bool(proof.skipped_states)
            for proof in proofs
        ),
        failed=[RecordingFailure(file=path, reason=f"line {error.line}: {error.cause}")]
        if error
        else [],
        skipped=[
            RecordingFailure(file=path, reason=f"line {line}: a state with {cause}")
            for proof in proofs
            for line, cause in dict.fromkeys(proof.skipped_states)
        ],
    )
