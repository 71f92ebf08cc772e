"""The input of a job: a stored corpus, source files to record, or the standard library."""

import functools
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from whytac.base import limits
from whytac.base.errors import WhytacError
from whytac.base.files import compute_digest, get_file_stamp
from whytac.base.workers import Workers
from whytac.coq.project import installation
from whytac.coq.project.layout import Binding
from whytac.coq.recording import batch
from whytac.coq.recording.batch import Recording, RecordingSummary, SourceFile
from whytac.corpus.outcomes import Outcomes
from whytac.corpus.tables import Corpus
from whytac.evaluation.sources import find_matching_source
from whytac.ranking.settings import BUNDLED_MODEL_PATH
from whytac.service.outputs import require_replaceable_archive

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class CorpusSource:
    """A corpus file at `stored_path`, or else the `recording` of `sources`."""

    # Changes whenever the corpus does.
    key: str
    stored_path: Path | None = None
    recording: Recording | None = None
    sources: Sequence[SourceFile] = ()

    def load_corpus(self) -> Corpus:
        """Read the corpus from disk and return it."""
        if self.stored_path:
            return Corpus.load(self.stored_path)
        assert self.recording
        return self.recording.load_corpus()

    def find_source(self, corpus: Corpus, file_index: int) -> Path:
        """Return the source file that `corpus.files[file_index]` was recorded from."""
        if self.stored_path:
            return find_matching_source(corpus, file_index, [Path.cwd(), self.stored_path.parent])
        path = corpus.files[file_index].path
        return next(source.file for source in self.sources if source.display_path == path)


def open_corpus_source(
    path: PathLike | None,
    workers: Workers,
    bindings: Sequence[Binding] = (),
    theories: Sequence[str] = (),
) -> CorpusSource:
    """Return the corpus file at `path`, or record the source file or directory at `path`.

    If `path` is None, record `theories` of the standard library, or all of it if that is empty.
    """
    if path is None:
        sources = batch.find_standard_sources(installation.find_installation(), theories)
    elif (path := Path(path)).is_file() and path.suffix != ".v":
        return CorpusSource(key=compute_digest(get_file_stamp(path.resolve())), stored_path=path)
    else:
        sources = batch.find_sources([path], installation.find_installation(), bindings)
    recording = batch.record_sources(sources, workers)
    return CorpusSource(key=recording.key, recording=recording, sources=sources)


def require_valid_budget(budget: float) -> None:
    """Raise `WhytacError` unless `budget` is a finite number of seconds, at least 0."""
    if not 0 <= budget < math.inf:
        raise WhytacError(f"budget={budget!r}: expected a finite number of seconds, at least 0")


def _collect_outcomes(
    corpus: Corpus,
    source: CorpusSource,
    bindings: Sequence[Binding],
    budget: float,
    workers: Workers,
) -> list[Outcomes]:
    """Return the outcomes of `budget` seconds of steps in `corpus`, by the bundled model."""
    # These load Numba, which recording does not need.
    from whytac.context.models import load_bundled_policy
    from whytac.learning.outcomes.rounds import OutcomeCollector, OutcomeSource

    outcome_source = OutcomeSource(functools.partial(source.find_source, corpus), bindings, budget)
    collector = OutcomeCollector(corpus, outcome_source, BUNDLED_MODEL_PATH, 0, workers)
    collector.run_round(load_bundled_policy(), collector.remaining_seconds)
    return [outcomes for outcomes in collector.outcomes if outcomes.goals]


def extract(
    paths: Sequence[PathLike],
    output: PathLike,
    *,
    stdlib: bool = False,
    theories: Sequence[str] = (),
    bindings: Sequence[Binding] = (),
    seconds: float = limits.SENTENCE_TIMEOUT,
    budget: float = 0.0,
    workers: Workers | None = None,
) -> RecordingSummary:
    """Record `paths`, or the standard library, into the corpus file `output`; return the counts.

    `seconds` is the timeout of one sentence. For `budget` seconds, candidate steps are run in Coq
    at recorded goals, and their outcomes are stored too.
    """
    require_valid_budget(budget)
    if bool(paths) == (stdlib or bool(theories)):
        raise WhytacError("expected either files or directories to record, or the standard library")
    output = Path(output)
    require_replaceable_archive(output, "corpus")
    coq = installation.find_installation()
    sources = (
        batch.find_sources([*map(Path, paths)], coq, bindings)
        if paths
        else batch.find_standard_sources(coq, theories)
    )
    workers = workers or Workers()
    recording = batch.record_sources(sources, workers, seconds)
    # If recording failed completely, an existing corpus is not replaced by an empty one.
    if recording.summary.steps or not recording.summary.failed or not output.exists():
        corpus = recording.load_corpus()
        if budget and len(corpus.steps):
            source = CorpusSource(key=recording.key, recording=recording, sources=sources)
            corpus.outcomes = _collect_outcomes(corpus, source, bindings, budget, workers)
        corpus.save(output)
    return recording.summary
