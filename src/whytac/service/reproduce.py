"""Runs every experiment of the paper and the talk. Each stage is cached, so a run can resume."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from whytac.base.array_cache import load_or_compute
from whytac.base.files import compute_code_version, compute_digest, wrap_os_errors
from whytac.base.workers import Workers
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.tables import Corpus
from whytac.evaluation import report, splits
from whytac.evaluation.grid import GridSearch, GridSweep, evaluate_rule_sets
from whytac.evaluation.metrics import PredictionMetrics
from whytac.evaluation.report import ReproductionResults, SampleRule
from whytac.evaluation.splits import Split
from whytac.learning.paper import learn_rules
from whytac.ranking.settings import Settings, Vocabulary
from whytac.rules.clause import Rule
from whytac.service.inputs import PathLike, open_corpus_source
from whytac.service.outputs import OutputDirectory
from whytac.service.rule_listing import build_rule_entry

_SAMPLE_TACTICS = (
    *("assumption", "reflexivity", "trivial", "auto"),
    *("intros", "simpl", "split", "intuition"),
)
_SAMPLE_RULES_PER_TACTIC = 2
_STAGE_PACKAGES = (
    *("base", "tactics", "corpus", "rules", "premises"),
    *("ranking", "learning", "evaluation", "service"),
)


def reproduce(
    output_directory: PathLike,
    corpus: PathLike | None = None,
    *,
    seed: int = 0,
    workers: Workers | None = None,
) -> Path:
    """Write the report on `corpus` in `output_directory`, and return the path of its page.

    `corpus` defaults to the standard library.
    """
    output_directory, workers = Path(output_directory), workers or Workers()
    # An unusable directory is refused before the experiments, which take long, and again after.
    OutputDirectory(output_directory, report.FILE_NAMES)
    with wrap_os_errors(output_directory, "create"):
        output_directory.mkdir(parents=True, exist_ok=True)
    source = open_corpus_source(corpus, workers)
    results = _Experiments(source.load_corpus(), source.key, seed, workers).run_all()
    directory = OutputDirectory(output_directory, report.FILE_NAMES)
    for name, text in report.render_report(results).items():
        directory.write_file(name, text)
    return output_directory / report.PAGE_NAME


class _Experiments:
    """The experiments on one corpus, whose cache key is `corpus_key`."""

    def __init__(self, corpus: Corpus, corpus_key: str, seed: int, workers: Workers) -> None:
        self._corpus, self._seed, self._workers = corpus, seed, workers
        self._encoder, self._split = StateEncoder(corpus), splits.split_transfer(corpus, seed)
        self._cache_key = compute_digest(corpus_key, seed, compute_code_version(*_STAGE_PACKAGES))

    def run_all(self) -> ReproductionResults:
        """Return the results of all stages, running those that are not cached."""
        corpus, split, seed = self._corpus, self._split, self._seed
        sweeps = self._sweep_grid()
        best_rules = {vocabulary: sweep.rules for vocabulary, sweep in sweeps.items()}
        return ReproductionResults(
            step_counts={
                "all": len(corpus.steps),
                "training": len(split.paper_training_steps),
                "validation": len(split.paper_validation_steps),
                "test": len(split.test_steps),
            },
            dependent_file_count=_count_dependent_test_files(corpus),
            grid=[point for sweep in sweeps.values() for point in sweep.points],
            best=[sweep.best for sweep in sweeps.values()],
            test=self._evaluate_paper_method(
                "The test theories", split, Settings("paper", seed=seed), report.PRESET, best_rules
            ),
            without_orthogonalization=self._evaluate_paper_method(
                "Written labels", split, Settings("paper", seed=seed, orthogonal=False), "AF", {}
            ),
            talk=self._evaluate_paper_method(
                "The talk",
                splits.split_random(corpus, seed),
                Settings("paper", seed=seed, knn="jaccard"),
                "AF",
                {},
            ),
            sample_rules=_select_sample_rules(sweeps["AF"].rules),
        )

    def _run_stage[T](self, stage_name: str, result_type: type[T], compute: Callable[[], T]) -> T:
        """Return the cached result of the stage `stage_name`, or else that of `compute`."""
        self._workers.progress(stage_name, 0, 1)
        kind = f"experiment-{compute_digest(stage_name)}"
        return load_or_compute(kind, self._cache_key, result_type, compute)

    def _sweep_grid(self) -> dict[str, GridSweep]:
        """Return the grid search's results for each vocabulary."""
        get_search = functools.cache(
            lambda: GridSearch(self._encoder, self._split, self._seed, self._workers)
        )

        def sweep_vocabulary(vocabulary: Vocabulary) -> GridSweep:
            """Return the sweep of `vocabulary`. The search is built only on a cache miss."""
            return self._run_stage(
                f"The grid for {vocabulary}",
                GridSweep,
                lambda: get_search().sweep_vocabulary(vocabulary),
            )

        return {vocabulary: sweep_vocabulary(vocabulary) for vocabulary in get_args(Vocabulary)}

    def _evaluate_paper_method(
        self,
        stage_name: str,
        split: Split,
        settings: Settings,
        method_name: str,
        other_rule_sets: dict[str, list[Rule]],
    ) -> list[PredictionMetrics]:
        """Return test metrics for the baselines, `other_rule_sets`, and rules from `settings`.

        The last are reported as `method_name`.
        """

        def compute_metrics() -> list[PredictionMetrics]:
            """Learn the rules, and return the metrics of every rule set."""
            encoder, workers = self._encoder, self._workers
            rules = learn_rules(
                encoder, split.paper_training_steps, split.paper_validation_steps, settings, workers
            )
            rule_sets = other_rule_sets | {method_name: rules}
            return evaluate_rule_sets(encoder, split, settings, rule_sets, workers)

        return self._run_stage(stage_name, list[PredictionMetrics], compute_metrics)


def _count_dependent_test_files(corpus: Corpus) -> int:
    """Return how many files of the test theories require a file of the training theories."""
    training_libraries = {
        file.library for file in corpus.files if file.theory in splits.TRAINING_THEORIES
    }
    return sum(
        file.theory in splits.TEST_THEORIES and not training_libraries.isdisjoint(file.requires)
        for file in corpus.files
    )


def _select_sample_rules(rules: Sequence[Rule]) -> list[SampleRule]:
    """Return, for each of `_SAMPLE_TACTICS`, the rules with the highest precision² × matches."""
    ranked_rules = sorted(rules, key=lambda rule: -(rule.precision**2) * rule.matches)
    selected_rules = []
    for tactic in _SAMPLE_TACTICS:
        tactic_rules = [rule for rule in ranked_rules if rule.tactic == tactic]
        selected_rules += tactic_rules[:_SAMPLE_RULES_PER_TACTIC]
    return [
        SampleRule(
            tactic=entry.tactic,
            prolog=entry.prolog,
            english=entry.english,
            precision=round(entry.precision, 4),
            matches=entry.matches,
        )
        for entry in map(build_rule_entry, selected_rules)
    ]
