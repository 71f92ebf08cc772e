"""Learns a model from a project, source files or a corpus, unless it is up to date."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock

from whytac.base import archive
from whytac.base.errors import WhytacError
from whytac.base.files import (
    compute_code_version,
    compute_digest,
    get_cache_directory,
    get_file_stamp,
    write_atomically,
)
from whytac.base.workers import Workers
from whytac.context.models import get_project_model_path
from whytac.coq.project import installation
from whytac.coq.project.layout import Binding, find_project
from whytac.coq.recording.batch import RecordingSummary
from whytac.ranking.settings import BUNDLED_MODEL_PATH, Settings
from whytac.service.inputs import CorpusSource, PathLike, open_corpus_source, require_valid_budget
from whytac.service.outputs import require_replaceable_archive

# Seconds for running steps in Coq.
DEFAULT_BUDGET, STANDARD_LIBRARY_BUDGET = 60.0, 3600.0
_MANIFEST_KIND = "model-manifest"


class TrainingResult(msgspec.Struct, kw_only=True):
    """The step and rule counts of the model at the path `model`.

    `work` is "learned"; "updated", if only the precedents were replaced; or "unchanged".
    """

    steps: int
    rules: int
    model: str
    work: str
    # The number of goals at which steps were run in Coq.
    outcomes: int = 0
    recording: RecordingSummary | None = None


class _ModelManifest(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The cached inputs and counts of a model file, which tell whether it is up to date."""

    method_key: str
    corpus_key: str
    model_stamp: tuple[str, int, int]
    step_count: int
    rule_count: int
    outcome_count: int


class _LearningJob(NamedTuple):
    """The inputs of one run of the learners."""

    source: CorpusSource
    validation: CorpusSource | None
    settings: Settings
    budget: float
    bindings: Sequence[Binding]
    workers: Workers


def learn(
    path: PathLike | None = None,
    output: PathLike | None = None,
    *,
    settings: Settings = Settings(),  # noqa: B008 (it is frozen)
    validate: PathLike | None = None,
    stdlib: bool = False,
    relearn: bool = False,
    budget: float | None = None,
    bindings: Sequence[Binding] = (),
    workers: Workers | None = None,
) -> TrainingResult:
    """Learn a model from `path`, write it to `output`, and return its counts.

    `path` defaults to the current project, and `output` to that project's model. If the project has
    changed little since its last model, the rules are kept unless `relearn` is set.
    The default preset runs steps in Coq for `budget` seconds, and learns from their outcomes.
    """
    if budget is None:
        budget = STANDARD_LIBRARY_BUDGET if stdlib else DEFAULT_BUDGET
    require_valid_budget(budget)
    workers = workers or Workers()
    if stdlib and (path or not output):
        raise WhytacError("learning the standard library takes no path, and needs an output (-o)")
    if path is None and not stdlib:
        path = _find_project_root(Path.cwd(), bindings)
    if output:
        require_replaceable_archive(Path(output), "model")
    source = open_corpus_source(path, workers, bindings)
    model_path = (
        Path(output)
        if output
        else _prepare_project_model(
            Path.cwd() if source.stored_path else Path(path or ""), bindings
        )
    )
    validation = open_corpus_source(validate, workers, bindings) if validate else None
    method_key = _compute_method_key(settings, validation, budget)
    manifest_path = get_cache_directory("learned") / compute_digest(str(model_path.resolve()))
    with FileLock(manifest_path.with_suffix(".lock")):
        manifest = None if relearn else _load_manifest(manifest_path, model_path, method_key)
        work = "unchanged"
        if manifest is None or manifest.corpus_key != source.key:
            # An explicit output is always learned in full, so that a command has one result.
            may_update = manifest is not None and not output
            job = _LearningJob(source, validation, settings, budget, bindings, workers)
            result = _write_model(job, model_path, may_update=may_update)
            work = result.work
            manifest = _ModelManifest(
                method_key=method_key,
                corpus_key=source.key,
                model_stamp=get_file_stamp(model_path.resolve()),
                step_count=result.steps,
                rule_count=result.rules,
                outcome_count=result.outcomes,
            )
            archive.save_archive(manifest_path, _MANIFEST_KIND, manifest)
    return TrainingResult(
        steps=manifest.step_count,
        rules=manifest.rule_count,
        model=str(model_path),
        work=work,
        outcomes=manifest.outcome_count,
        recording=source.recording.summary if source.recording else None,
    )


def _compute_method_key(settings: Settings, validation: CorpusSource | None, budget: float) -> str:
    """Return a digest of everything that a model depends on, except its training corpus."""
    return compute_digest(
        settings,
        budget,
        validation and validation.key,
        get_file_stamp(BUNDLED_MODEL_PATH) if settings.adds_to_bundled else None,
        compute_code_version(
            "base", "tactics", "corpus", "rules", "premises", "ranking", "search", "learning"
        ),
    )


def _find_project_root(path: Path, bindings: Sequence[Binding]) -> Path:
    """Return the root directory of the project that contains the file or directory `path`."""
    path = path.resolve()
    directory = path if path.is_dir() else path.parent
    return find_project(directory, installation.find_installation(), bindings).root


def _prepare_project_model(path: Path, bindings: Sequence[Binding]) -> Path:
    """Return the model path of the project that contains `path`, and have Git ignore it.

    An installed library is never written to, so its model goes under the current directory.
    """
    root = _find_project_root(path, bindings)
    is_installed = root.is_relative_to(installation.find_installation().where)
    model_path = get_project_model_path(Path.cwd() if is_installed else root)
    if not (gitignore_path := model_path.with_name(".gitignore")).exists():
        write_atomically(gitignore_path, b"*\n")
    return model_path


def _load_manifest(path: Path, model_path: Path, method_key: str) -> _ModelManifest | None:
    """Return the manifest at `path` if it matches `method_key` and the file at `model_path`."""
    with suppress(WhytacError):
        manifest = archive.load_archive(path, _MANIFEST_KIND, _ModelManifest)
        model_stamp = get_file_stamp(model_path.resolve())
        if manifest.method_key == method_key and manifest.model_stamp == model_stamp:
            return manifest
    return None


def _write_model(job: _LearningJob, model_path: Path, *, may_update: bool) -> TrainingResult:
    """Write the model of `job` to `model_path`, and return its counts.

    With `may_update`, the existing model keeps its rules if the corpus has changed little.
    """
    # These take most of a second to import, which an unchanged project does not need.
    from whytac.learning.outcomes.rounds import OutcomeSource
    from whytac.learning.pipeline import add_policy, learn_model, update_precedents
    from whytac.ranking.model import Model

    source, validation, settings, budget, bindings, workers = job
    corpus = source.load_corpus()
    failures = source.recording.summary.failed if source.recording else []
    if len(corpus.steps) == 0 and failures:
        raise WhytacError(f"nothing could be recorded: {failures[0].file}: {failures[0].reason}")
    updated_model = update_precedents(Model.load(model_path), corpus) if may_update else None
    model = updated_model or learn_model(
        corpus, validation.load_corpus() if validation else None, settings, workers
    )
    if not updated_model and settings.preset == "default":
        find_source = functools.partial(source.find_source, corpus)
        model = add_policy(model, corpus, OutcomeSource(find_source, bindings, budget), workers)
    model.save(model_path)
    return TrainingResult(
        steps=len(corpus.steps),
        rules=sum(bool(rule.body) for rule in model.rules),
        model=str(model_path),
        outcomes=sum(len(outcomes.goals) for outcomes in model.stored_corpus.outcomes),
        work="updated" if updated_model else "learned",
    )
