"""Suggestions and explanations for an editor, as Markdown in which the user's text stays text."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from whytac.rendering import phrases
from whytac.service.records import Diagnosis, GoalText, RuleMatch, Suggestion, TacticExplanation

_SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]<>!&#|~]")
_MAX_RULES = 2


def escape_prose(text: str) -> str:
    """Return `text` with Markdown's syntax escaped, except for code between paired backticks."""
    parts = text.split("`")
    return "".join(
        f"`{part}`"
        if index % 2 and index < len(parts) - 1
        else _SPECIAL_CHARACTER.sub(r"\\\g<0>", part)
        for index, part in enumerate(parts)
    )


def _describe_rule(rule: RuleMatch) -> str:
    """Return a sentence that gives `rule` as a reason, with its precision."""
    return f"Because {rule.english} ({phrases.describe_precision(rule)})."


def _format_document(paragraphs: Iterable[str], subgoals: Sequence[GoalText] | None) -> str:
    """Return the escaped `paragraphs`, and then the conclusions of `subgoals` as a code block."""
    conclusions = [textwrap.indent(goal.conclusion, "    ") for goal in subgoals or ()]
    is_multiline = any("\n" in conclusion for conclusion in conclusions)
    code_block = ("\n\n" if is_multiline else "\n").join(conclusions)
    return "\n\n".join(filter(None, [*map(escape_prose, paragraphs), code_block]))


def format_title(suggestion: Suggestion) -> str:
    """Return one line of plain text with the tactic of `suggestion`, its effect and its reason."""
    notes = ["closes the goal"] * suggestion.closes_goal + [phrases.RISKY] * suggestion.risky
    notes += [phrases.BEGINS_PROOF] * bool(suggestion.proof)
    notes += [warning.removesuffix(".") for warning in suggestion.warnings]
    notes += [f"because {rule.english}" for rule in suggestion.rules[:1]] or ["no rule supports it"]
    return f"{suggestion.tactic}. ({'; '.join(notes)})"


def format_suggestion(suggestion: Suggestion) -> str:
    """Return the reason for `suggestion`, a precedent, its effect and its subgoals."""
    effect = phrases.describe_effect(suggestion) + f", and {phrases.RISKY}" * suggestion.risky
    effect += f", and {phrases.BEGINS_PROOF}" * bool(suggestion.proof)
    paragraphs = [_describe_rule(rule) for rule in suggestion.rules[:1]] or [phrases.NO_RULE]
    paragraphs += [f"Like {phrases.format_precedent(p)}." for p in suggestion.precedents[:1]]
    paragraphs += [f"It {effect}.", *suggestion.warnings]
    return _format_document(paragraphs, suggestion.leaves)


def _iterate_paragraphs(diagnosis: Diagnosis) -> Iterator[str]:
    """Yield the message of `diagnosis`, its counterexample and each of its fixes."""
    yield diagnosis.message
    if diagnosis.counterexample and diagnosis.counterexample.assignment:
        values = (f"`{item.name} := {item.value}`" for item in diagnosis.counterexample.assignment)
        yield f"Counterexample: {', '.join(values)}."
    for fix in diagnosis.fixes:
        yield " ".join([f"Fix: {phrases.describe_fix(fix)}", *fix.warnings])


def format_explanation(explanation: TacticExplanation) -> str:
    """Return the diagnoses of `explanation`, its rules or failing condition, and its outcome."""
    paragraphs = [f"`{explanation.tactic}`: {phrases.describe_acceptance(explanation)}"]
    paragraphs += (text for item in explanation.diagnoses for text in _iterate_paragraphs(item))
    paragraphs += map(_describe_rule, explanation.rules[:_MAX_RULES])
    if closest := explanation.nearest:
        mismatch = f"; {closest.instead}" if closest.instead else ""
        paragraphs.append(f"The nearest rule needs that {closest.needs}{mismatch}.")
    paragraphs += [phrases.describe_outcome(explanation), *explanation.warnings]
    return _format_document(paragraphs, explanation.leaves)
