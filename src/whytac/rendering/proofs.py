"""The results of proving, as terminal text and as an editor's message."""

from collections import Counter
from collections.abc import Sequence

from whytac.rendering.counterexamples import format_counterexample
from whytac.rendering.goals import print_goal
from whytac.rendering.terminal import highlight_code, make_text, print_stdout, print_unwrapped
from whytac.service.records import ExplainedStep, PartialProof, ProofResult

_MAX_OPEN_GOALS = 3
# By status: the text after the lemma's name, and its style.
_HEADINGS = {
    "proved": ("proved in {:.1f} s", "green"),
    "conditional": ("conditional, found in {:.1f} s", "yellow"),
    "refuted": ("refuted in {:.1f} s", "red"),
    "unproved": ("not proved in {:.1f} s", "red"),
    "skipped": ("skipped", "yellow"),
}


def list_notes(result: ProofResult) -> list[str]:
    """Return a sentence for each thing that qualifies `result`: assumptions and reasons."""
    notes = []
    if result.admitted:
        notes.append(f"It depends on admitted lemmas: {', '.join(result.admitted)}.")
    if axioms := [name for name in result.assumes if name not in result.admitted]:
        notes.append(f"It depends on axioms: {', '.join(axioms)}.")
    if result.refusal:
        notes.append(f"A proof was found, but rejected: {result.refusal}")
    if result.reason:
        notes.append(f"Reason: {result.reason}" if result.status == "skipped" else result.reason)
    if result.hint:
        notes.append(result.hint)
    return notes


def _list_counterexample_lines(result: ProofResult) -> list[str]:
    """Return the lines that show the counterexample of `result`, if it has one."""
    return format_counterexample(result.counterexample) if result.counterexample else []


def _describe_step(step: ExplainedStep) -> str:
    """Return a sentence with the tactic of `step` and the rule that supports it."""
    if step.rule:
        return f"`{step.tactic}` because {step.rule.english}."
    return f"`{step.tactic}` was found by search; no rule supports it."


def _print_partial_proof(partial: PartialProof) -> None:
    """Print the script of `partial`, and its first goals with their conjectures."""
    print_stdout("Partial proof:", indent=2)
    for line in partial.script.splitlines():
        print_unwrapped(make_text(f"    {line}"))
    for number, item in enumerate(partial.goals[:_MAX_OPEN_GOALS], 1):
        print_stdout(
            make_text(f"\nGoal {number} of {len(partial.goals)} that is left:", "bold"), indent=2
        )
        print_goal(item.goal, [])
        for lemma in item.conjectures:
            print_stdout("This conjecture passed the tests, and would close it:", indent=2)
            print_stdout(make_text(f"{lemma.name} : {lemma.statement}", "green"), indent=4)


def print_result(file: str, result: ProofResult) -> None:
    """Print the status of `result`, a hole of `file`, with its script, notes and steps."""
    template, style = _HEADINGS[result.status]
    print_stdout(
        make_text(f"{file}:{result.line}", "bold")
        + make_text(f"  {result.lemma}  ")
        + make_text(template.format(result.seconds), style)
    )
    for line in [*result.script.splitlines(), *_list_counterexample_lines(result)]:
        print_unwrapped(make_text(f"  {line}"))
    if result.partial:
        _print_partial_proof(result.partial)
    for note in list_notes(result):
        print_stdout(make_text(note, "yellow"), indent=2)
    for description in dict.fromkeys(map(_describe_step, result.steps)):
        print_stdout(highlight_code(description), indent=2, label="step: ")


def print_summary(file: str, results: Sequence[ProofResult], *, write: bool) -> None:
    """Print how many of `results` have each status, and what was or could be written to `file`."""
    if not results:
        print_stdout(f"{file} has no admit and no unfinished proof.")
        return
    counts = Counter(result.status for result in results)
    others = "".join(
        f"; {counts[s]} {s}" for s in ("conditional", "refuted", "skipped") if counts[s]
    )
    sentences = [f"Proved {counts['proved']} of {len(results)}{others}."]
    if any(result.written for result in results):
        sentences.append(f"{file} is updated.")
    elif counts["proved"] and not write:
        sentences.append("--write puts them in the file.")
    if any(result.status == "conditional" and not result.written for result in results):
        sentences.append("A conditional proof is written only with --write --allow-admitted.")
    print_stdout("\n" + " ".join(sentences))


def format_editor_message(result: ProofResult) -> str:
    """Return what an editor says about `result`; nothing if it is proved without qualification."""
    opening = {
        "proved": [],
        "conditional": [f"this proof is conditional, so it was not applied: {result.script}"],
        "refuted": [f"this goal is false: {'; '.join(_list_counterexample_lines(result))}"],
        "unproved": [f"found no proof in {result.seconds:.0f} s."],
        "skipped": [f"skipped {result.lemma}."],
    }
    conjectures = [
        f"This conjecture would help: {lemma.statement}."
        for item in (result.partial.goals if result.partial else ())
        for lemma in item.conjectures[:1]
    ]
    return " ".join([*opening[result.status], *list_notes(result), *conjectures[:1]])
