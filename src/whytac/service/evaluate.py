"""Measures the ranking methods and the prover under a protocol."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from whytac.base.errors import WhytacError
from whytac.base.workers import Workers
from whytac.coq.project.layout import Binding
from whytac.corpus.tables import Corpus, concatenate_corpora
from whytac.evaluation import splits, theorem_selection
from whytac.evaluation.checking import SourceFiles
from whytac.evaluation.fold_models import FoldModels, Method
from whytac.evaluation.leakage import exclude_lemmas_from_own_proofs
from whytac.evaluation.prediction import Evaluation, evaluate_split
from whytac.evaluation.suggestions import SuggestionEvaluation, evaluate_goals
from whytac.evaluation.theorems import ProofEvaluation, attempt_theorems
from whytac.ranking.compiled_model import open_model
from whytac.ranking.model import Model
from whytac.ranking.settings import BUNDLED_MODEL_PATH, JACCARD_SETTINGS, Settings
from whytac.service.inputs import PathLike, open_corpus_source


def evaluate(
    protocol: Literal["transfer", "random", "online"],
    corpus: PathLike | None = None,
    *,
    settings: Settings | None = None,
    checked: bool = False,
    bindings: Sequence[Binding] = (),
    workers: Workers | None = None,
) -> Evaluation:
    """Return every method's accuracy under `protocol`.

    `corpus` is a corpus file or a project's directory; by default the standard library. `settings`
    are those of the paper's method and k-NN; the random protocol defaults to the talk's. `checked`
    adds the methods that run Coq, which need the sources.
    """
    if protocol not in splits.PROTOCOLS:
        raise WhytacError(f"protocol={protocol!r}: expected one of {', '.join(splits.PROTOCOLS)}")
    workers = workers or Workers()
    settings = settings or (JACCARD_SETTINGS if protocol == "random" else Settings("paper"))
    theories = splits.TRANSFER_THEORIES if protocol == "transfer" else ()
    source = open_corpus_source(corpus, workers, bindings, theories)
    loaded_corpus, base_model = source.load_corpus(), None
    exclude_lemmas_from_own_proofs(loaded_corpus)
    standard_theories = _get_standard_theories(loaded_corpus)
    has_paper_split = all(
        standard_theories.intersection(role)
        for role in (splits.TRAINING_THEORIES, splits.TEST_THEORIES)
    )
    if protocol != "online" or has_paper_split:
        split = splits.PROTOCOLS[protocol](loaded_corpus, settings.seed)
    else:
        project_steps = np.arange(len(loaded_corpus.steps))
        # The bundled model was learned from the standard library, so it cannot be tested on it.
        if not standard_theories:
            bundled_corpus = Model.load(BUNDLED_MODEL_PATH).stored_corpus.corpus
            loaded_corpus = concatenate_corpora([loaded_corpus, bundled_corpus])
            base_model = open_model(BUNDLED_MODEL_PATH)[0]
        split = splits.split_project(loaded_corpus, project_steps, settings.seed)
    source_files = None
    if checked:
        test_files = np.unique(loaded_corpus.step_files[split.test_steps]).tolist()
        paths = {index: source.find_source(loaded_corpus, index) for index in test_files}
        source_files = SourceFiles(paths=paths, bindings=bindings)
    return evaluate_split(loaded_corpus, split, settings, workers, base_model, source_files)


def _get_standard_theories(corpus: Corpus) -> set[str]:
    """Return the theories of the standard library that have a recorded file in `corpus`."""
    return {file.theory for file in corpus.files if file.path and file.is_standard}


def evaluate_proving(
    corpus: PathLike | None = None,
    *,
    table: PathLike | None = None,
    count: int = 300,
    method: Method = "default",
    timeout: float = 10.0,
    seed: int = 0,
    bindings: Sequence[Binding] = (),
    workers: Workers | None = None,
) -> ProofEvaluation:
    """Attempt theorems of `corpus` for `timeout` seconds each, and return the results.

    The theorems are those of `table`, a TSV with the columns `file` and `theorem`, or else `count`
    drawn at random.
    """
    workers = workers or Workers()
    models, sources = _prepare_theorems(corpus, table, count, method, seed, bindings, workers)
    return attempt_theorems(models, sources, timeout, workers)


def evaluate_suggesting(
    corpus: PathLike | None = None,
    *,
    table: PathLike | None = None,
    count: int = 300,
    method: Method = "default",
    seed: int = 0,
    bindings: Sequence[Binding] = (),
    workers: Workers | None = None,
) -> SuggestionEvaluation:
    """Run `suggest` in proofs of `corpus`, chosen as in `evaluate_proving`; return the results."""
    workers = workers or Workers()
    models, sources = _prepare_theorems(corpus, table, count, method, seed, bindings, workers)
    return evaluate_goals(models, sources, workers)


def _prepare_theorems(
    corpus: PathLike | None,
    table: PathLike | None,
    count: int,
    method: Method,
    seed: int,
    bindings: Sequence[Binding],
    workers: Workers,
) -> tuple[FoldModels, SourceFiles]:
    """Select the theorems of `table`, or `count` random ones; return their models and sources."""
    source = open_corpus_source(corpus, workers, bindings)
    loaded_corpus = source.load_corpus()
    exclude_lemmas_from_own_proofs(loaded_corpus)
    find_source = functools.cache(functools.partial(source.find_source, loaded_corpus))
    proofs = (
        theorem_selection.read_theorem_table(Path(table), loaded_corpus)
        if table
        else theorem_selection.sample_theorems(loaded_corpus, find_source, count, seed)
    )
    paths = {index: find_source(index) for index in loaded_corpus.proofs["file"][proofs].tolist()}
    models = FoldModels(loaded_corpus, source.key, proofs, method, workers)
    return models, SourceFiles(paths=paths, bindings=bindings)
