"""Goals, suggestions and explanations as terminal text."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence

from rich.text import Text

from whytac.rendering import phrases
from whytac.rendering.counterexamples import format_counterexample
from whytac.rendering.terminal import highlight_code, make_text, print_stdout
from whytac.service.records import (
    Counterexample,
    Diagnosis,
    FalseGoal,
    GoalSuggestions,
    GoalText,
    Highlight,
    Precedent,
    RuleMatch,
    SkippedItem,
    Suggestion,
    TacticExplanation,
)

_MAX_SUBGOALS, _MAX_RULES = 3, 3
_HIGHLIGHT_STYLE = "bold underline yellow"
_GOAL_SEPARATOR = "=" * 28
_INDENT, _DETAIL_INDENT, _LABEL_WIDTH = 2, 5, 9


def _print_detail(label: str, text: Text | str) -> None:
    """Print `text` under a suggestion, with `label` in a column of its own."""
    print_stdout(text, indent=_DETAIL_INDENT, label=label.ljust(_LABEL_WIDTH))


def _print_heading(file: str, line: int, lemma: str) -> None:
    """Print the location of a goal."""
    print_stdout(make_text(f"{file}:{line}", "bold") + make_text(f"  in {lemma}"))


def _highlight_subterms(term: str, subterms: Iterable[str]) -> Text:
    """Return `term` with each of `subterms` highlighted. An empty one means all of `term`."""
    styled = make_text(term)
    for subterm in subterms:
        pattern = rf"(?<![\w']){re.escape(subterm or term)}(?![\w'])"
        styled.highlight_regex(pattern, _HIGHLIGHT_STYLE)
    return styled


def print_goal(goal: GoalText, highlights: Sequence[Highlight]) -> None:
    """Print `goal` as Coq does, with the subterms of `highlights` highlighted."""
    for (type_, body), group in itertools.groupby(goal.hypotheses, key=lambda h: (h.type, h.body)):
        names = [hypothesis.name for hypothesis in group]
        subterms = (highlight.text for highlight in highlights if highlight.hypothesis in names)
        binder = make_text(", ".join(names) + (f" := {body}" if body else "") + " : ")
        print_stdout(binder + _highlight_subterms(type_, subterms), indent=_INDENT)
    print_stdout(make_text(_GOAL_SEPARATOR, "dim"), indent=_INDENT)
    subterms = (highlight.text for highlight in highlights if not highlight.hypothesis)
    print_stdout(_highlight_subterms(goal.conclusion, subterms), indent=_INDENT)
    print_stdout()


def _print_rule(label: str, rule: RuleMatch, show_prolog: bool) -> None:
    """Print `rule` in English with its precision, and with `show_prolog` as a clause too."""
    precision = make_text(f"({phrases.describe_precision(rule)})", "dim")
    _print_detail(label, highlight_code(f"{rule.english} ") + precision)
    if show_prolog:
        _print_detail("", make_text(rule.prolog, "magenta"))


def _print_precedent(precedents: Sequence[Precedent]) -> None:
    """Print the first of `precedents`, if there is one."""
    if precedents:
        _print_detail("like", highlight_code(phrases.format_precedent(precedents[0])))


def _print_subgoals(subgoals: Sequence[GoalText], parent: GoalText) -> None:
    """Print the first few `subgoals`, each with the hypotheses that `parent` does not have."""
    for goal in subgoals[:_MAX_SUBGOALS]:
        added = [f"{h.name} : {h.type}" for h in goal.hypotheses if h not in parent.hypotheses]
        context = make_text(f"   with {'; '.join(added)}" if added else "", "dim")
        _print_detail("leaves", make_text(goal.conclusion) + context)
    if len(subgoals) > _MAX_SUBGOALS:
        _print_detail("", f"and {len(subgoals) - _MAX_SUBGOALS} more")


def _print_warnings(warnings: Iterable[str]) -> None:
    """Print each of `warnings`."""
    for warning in warnings:
        _print_detail("warning", highlight_code(warning, "yellow"))


def _print_score(score: float, components: Mapping[str, float]) -> None:
    """Print `score` with the `components` that add up to it."""
    _print_detail("score", f"{score:.1f}: {phrases.format_score_components(components)}")


def _print_suggestion(rank: int, suggestion: Suggestion, goal: GoalText, show_prolog: bool) -> None:
    """Print `suggestion` for `goal`, with its best rule, a precedent and its subgoals."""
    heading = (
        make_text(f"{suggestion.tactic}.", "bold")
        + make_text("  closes the goal" * suggestion.closes_goal, "green")
        + make_text(f"  {phrases.BEGINS_PROOF}" * bool(suggestion.proof), "green")
        + make_text(f"  ({phrases.RISKY})" * suggestion.risky, "red")
    )
    print_stdout(heading, indent=_INDENT, label=f"{rank}. ")
    if suggestion.rules:
        _print_rule("because", suggestion.rules[0], show_prolog)
    else:
        print_stdout(phrases.NO_RULE, indent=_DETAIL_INDENT)
    _print_precedent(suggestion.precedents)
    _print_subgoals(suggestion.leaves or [], goal)
    _print_warnings(suggestion.warnings)


def _print_counterexample(counterexample: Counterexample) -> None:
    """Print the values of `counterexample`."""
    for index, line in enumerate(format_counterexample(counterexample)):
        _print_detail("" if index else "false if", line)


def _print_false_goal(false_goal: FalseGoal) -> None:
    """Print that the goal is false, since when, and for which values."""
    message = "This goal is false, so no step can prove it."
    if false_goal.is_statement_false:
        message += " So is the statement."
    elif step := false_goal.unsafe_step:
        message += f" It was lost at `{step.tactic}`, on line {step.line}."
    print_stdout(highlight_code(message, "red"), indent=_INDENT)
    _print_counterexample(false_goal.counterexample)
    print_stdout()


def print_suggestions(
    file: str, result: GoalSuggestions, *, show_prolog: bool, show_scores: bool
) -> None:
    """Print the goal of `result`, which is in `file`, and its suggestions."""
    _print_heading(file, result.line, result.lemma)
    if result.goal is None:
        message = "No goal is open here. With no line, whytac goes to each `admit`."
        print_stdout(highlight_code(message), indent=_INDENT)
        return
    best_rules = result.suggestions[0].rules if result.suggestions else []
    print_goal(result.goal, best_rules[0].marks if best_rules else [])
    if result.first:
        message = f"This goal is not in focus yet: write `{' '.join(result.first)}` first."
        print_stdout(highlight_code(message), indent=_INDENT)
    if result.false_goal:
        _print_false_goal(result.false_goal)
    if result.hint:
        print_stdout(highlight_code(result.hint, "green"), indent=_INDENT)
    for rank, suggestion in enumerate(result.suggestions, 1):
        _print_suggestion(rank, suggestion, result.goal, show_prolog)
        if show_scores:
            _print_score(suggestion.score, suggestion.parts)
    if not result.suggestions:
        print_stdout("No candidate makes progress here.", indent=_INDENT)


def print_skipped_item(file: str, item: SkippedItem) -> None:
    """Print the location of `item`, which is in `file`, and why it is skipped."""
    _print_heading(file, item.line, item.lemma)
    print_stdout(make_text(f"Skipped: {item.reason}", "yellow"), indent=_INDENT)


def _print_diagnosis(diagnosis: Diagnosis, goal: GoalText) -> None:
    """Print the message of `diagnosis`, which is about `goal`, its counterexample and its fixes."""
    print_stdout()
    print_stdout(highlight_code(diagnosis.message), indent=_INDENT)
    if diagnosis.counterexample:
        _print_counterexample(diagnosis.counterexample)
    for fix in diagnosis.fixes:
        _print_detail("fix", highlight_code(phrases.describe_fix(fix), "green"))
        _print_subgoals(fix.leaves, goal)
        _print_warnings(fix.warnings)


def print_explanation(file: str, explanation: TacticExplanation, *, show_prolog: bool) -> None:
    """Print the goal of `explanation`, the outcome in Coq, its diagnoses, and the rules."""
    _print_heading(file, explanation.line, explanation.lemma)
    goal, closest = explanation.goal, explanation.nearest
    highlighted_rules = [closest.rule] if closest else explanation.rules
    print_goal(goal, highlighted_rules[0].marks if highlighted_rules else [])
    print_stdout(phrases.describe_outcome(explanation), indent=_INDENT)
    _print_subgoals([subgoal for subgoal in explanation.leaves or [] if subgoal != goal], goal)
    _print_warnings(explanation.warnings)
    for diagnosis in explanation.diagnoses:
        _print_diagnosis(diagnosis, goal)
    print_stdout()
    summary = f"`{explanation.tactic}`: {phrases.describe_acceptance(explanation)}"
    rank = f" It is ranked {explanation.rank}." if explanation.rank else ""
    print_stdout(highlight_code(summary + rank), indent=_INDENT)
    if explanation.closes_goal and not explanation.accepted:
        print_stdout(phrases.NOT_CHOSEN, indent=_INDENT)
    for label, rules in (("because", explanation.rules), ("against", explanation.against)):
        for rule in rules[: _MAX_RULES if explanation.accepted else 1]:
            _print_rule(label, rule, show_prolog)
    if closest:
        _print_rule("nearest", closest.rule, show_prolog)
        mismatch = f"; {closest.instead}" if closest.instead else ""
        _print_detail("needs", highlight_code(closest.needs + mismatch))
    _print_precedent(explanation.precedents)
    if explanation.score is not None:
        _print_score(explanation.score, explanation.parts)
