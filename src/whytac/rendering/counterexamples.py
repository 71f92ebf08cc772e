"""The results of refuting, as terminal text."""

from collections.abc import Sequence

from whytac.rendering.terminal import make_text, print_stdout, print_unwrapped
from whytac.service.records import Counterexample, RefutationResult

# By status: the text after the lemma's name, and its style.
_HEADINGS = {
    "refuted": ("refuted in {:.1f} s", "red"),
    "not_refuted": ("no counterexample found in {:.1f} s", "green"),
    "untestable": ("cannot be tested", "yellow"),
}


def format_counterexample(counterexample: Counterexample) -> list[str]:
    """Return a line for each variable of `counterexample`, and for each evaluated side."""
    lines = [f"{item.name} := {item.value}" for item in counterexample.assignment]
    lines += [f"{item.term}  evaluates to  {item.value}" for item in counterexample.evaluations]
    return lines or ["The goal is false as it stands."]


def print_result(file: str, result: RefutationResult) -> None:
    """Print the status of `result`, a position of `file`, with its counterexample or counts."""
    template, style = _HEADINGS[result.status]
    print_stdout(
        make_text(f"{file}:{result.line}", "bold")
        + make_text(f"  {result.lemma}  ")
        + make_text(template.format(result.seconds), style)
    )
    if counterexample := result.counterexample:
        for line in format_counterexample(counterexample):
            print_unwrapped(make_text(f"  {line}"))
    elif result.cases:
        counts = f"{result.cases_meeting_premises:,} of {result.cases:,} cases met the premises."
        print_stdout(make_text(counts), indent=2)
    if result.reason:
        print_stdout(make_text(f"Reason: {result.reason}", "yellow"), indent=2)


def print_summary(file: str, results: Sequence[RefutationResult]) -> None:
    """Print how many of `results` for `file` are refuted, and how many cannot be tested."""
    if not results:
        print_stdout(f"{file} has no admit and no unfinished proof. Name a line as {file}:LINE.")
        return
    refuted_count = sum(result.refuted for result in results)
    untestable_count = sum(result.status == "untestable" for result in results)
    suffix = f"; {untestable_count} cannot be tested" if untestable_count else ""
    print_stdout(f"\nRefuted {refuted_count} of {len(results)}{suffix}.")
