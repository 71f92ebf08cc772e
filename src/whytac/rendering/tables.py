"""The results of the project-wide jobs as terminal text."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.table import Column, Table

from whytac.rendering.terminal import (
    make_text,
    print_stderr,
    print_stdout,
    print_unwrapped,
    stdout_console,
)

if TYPE_CHECKING:
    from whytac.service.doctor import DiagnosticCheck
    from whytac.service.job_records import (
        Evaluation,
        ProofEvaluation,
        RecordingSummary,
        SuggestionEvaluation,
    )
    from whytac.service.learn import TrainingResult

_TRAINING_VERBS = {
    "learned": "Learned",
    "updated": "Updated the precedents, and kept",
    "unchanged": "Nothing changed:",
}


def print_diagnostic_checks(checks: Sequence[DiagnosticCheck]) -> None:
    """Print a line for each of `checks`."""
    for check in checks:
        status = make_text("ok      ", "green") if check.ok else make_text("missing ", "red")
        print_unwrapped(status + make_text(f"{check.what}: {check.detail}"))


def print_recording_summary(summary: RecordingSummary) -> None:
    """Print the failures and the counts of `summary` on standard error."""
    for status, failures in (("skipped", summary.skipped), ("failed", summary.failed)):
        # One file that does not compile fails all that require it, for the same reason.
        files_by_reason = defaultdict(list)
        for failure in failures:
            files_by_reason[failure.reason].append(failure.file)
        for reason, files in files_by_reason.items():
            print_stderr(f"{status}: {', '.join(files)}: {reason}")
    optional_counts = {
        "files unchanged": summary.reused_files,
        "files failed": len(summary.failed),
        "proofs as whole sentences": summary.unsplit_proofs,
        "proofs not in full": summary.unrecorded_proofs,
    }
    notes = "".join(f"; {name}: {count}" for name, count in optional_counts.items() if count)
    totals = f"steps: {summary.steps:,}; proofs: {summary.proofs:,}; files: {summary.files:,}"
    print_stderr(f"Recorded {totals}{notes}.")


def print_training_result(result: TrainingResult, *, adds_to_bundled: bool) -> None:
    """Print what `learn` did, and the path of the model."""
    counts = f"{result.rules:,} rules from {result.steps:,} steps"
    suffix = ", on top of the bundled model's" if adds_to_bundled else ""
    print_stdout(f"{_TRAINING_VERBS[result.work]} {counts}{suffix}.")
    if result.outcomes:
        print_stdout(f"The model has Coq's outcomes at {result.outcomes:,} goals.")
    if result.rules == 0:
        print_stdout(
            "A rule needs several uses of its tactic. The proofs still serve as precedents."
        )
    print_unwrapped(make_text(f"The model is {result.model}"))


def _format_accuracy(accuracy: float, interval: tuple[float, float]) -> str:
    """Return `accuracy` as a percentage, with half the width of `interval` in points."""
    half_width = (interval[1] - interval[0]) / 2
    return f"{accuracy:.1%} ±{100 * half_width:4.1f}"


def print_evaluation(evaluation: Evaluation) -> None:
    """Print the table of `evaluation`, with a row for each theory and method."""
    columns = (Column(name, justify="right") for name in ("steps", "top-1", "top-10", "F-1"))
    table = Table("theory", "method", *columns, box=None)
    for row in evaluation.results:
        table.add_row(
            make_text(row.theory),
            row.method,
            f"{row.steps:,}",
            _format_accuracy(row.top1, row.top1_interval),
            _format_accuracy(row.top10, row.top10_interval),
            f"{row.f1:.3f}",
        )
    stdout_console.print(table)
    print_stdout("\n± is half the width of a 95% bootstrap interval over lemmas.")
    print_stdout(
        f"A high-precision rule supports {evaluation.explained:.0%} of the default method's first "
        f"suggestions ({evaluation.explained_by_state:.0%} by the state alone); "
        f"the median rule shown has {evaluation.conditions:g} conditions."
    )
    if evaluation.reached is not None:
        print_stdout(
            f"Coq was stopped at {evaluation.reached:.0%} of the states; "
            "the rest count as unchecked."
        )


def print_proof_evaluation(evaluation: ProofEvaluation) -> None:
    """Print a line for each theorem of `evaluation`, and the fraction proved."""
    for result in evaluation.results:
        status = "proved" if result.proved else ""
        print_stdout(f"{status:6} {result.seconds:5.1f} s  {result.file}  {result.lemma}")
    interval = "95% interval {:.1%} to {:.1%}".format(*evaluation.interval)
    total = len(evaluation.results)
    print_stdout(f"\n{evaluation.method} proved {evaluation.proved:.1%} of {total} ({interval}).")


def print_suggestion_evaluation(evaluation: SuggestionEvaluation) -> None:
    """Print the shares of `evaluation`."""
    print_stdout(
        f"At {len(evaluation.results):,} goals, the first suggestion has the text of the author's "
        f"step at {evaluation.exact:.1%}. It closes the goal, or leaves what that step left, at "
        f"{evaluation.effect:.1%}."
    )
    precision = evaluation.precision
    median = "" if precision is None else f", whose median precision is {precision:.0%}"
    print_stdout(f"At {evaluation.explained:.0%} it has a rule{median}.")
