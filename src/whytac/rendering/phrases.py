"""Short phrases that the terminal and the editor both use."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from whytac.corpus.locations import Precedent
from whytac.suggesting.records import Fix, Suggestion, TacticExplanation
from whytac.tactics.lexer import strip_comments
from whytac.tactics.validation import REJECTION_MESSAGE

NO_RULE = "No rule explains this step."
NOT_CHOSEN = "It works all the same: the rules cover the common reasons, not all of them."
BEGINS_PROOF = "begins a proof"
RISKY = "can make the goal unprovable"
# Score components of a smaller magnitude would print as zero.
_MIN_COMPONENT_MAGNITUDE = 0.05
_MIN_PRINTED_RATE = 0.01


class RuleStatistics(Protocol):
    """A record with the measurements of a rule; see `RuleMatch`."""

    @property
    def precision(self) -> float:
        """The share of `matches` that were good steps, or the author's choice."""

    @property
    def predicts(self) -> str:
        """Which of the two `precision` counts: "outcome" or "choice"."""

    @property
    def matches(self) -> int:
        """The number of matches in held-out proofs."""

    @property
    def base_rate(self) -> float:
        """The precision without the rule's conditions."""

    @property
    def weight(self) -> float:
        """The amount that the rule adds to a score."""


def describe_precision(rule: RuleStatistics) -> str:
    """Return a phrase on how often the tactic of `rule` was right, with the rule and without.

    It has no rates if `rule` never matched, or has a negative weight that its rates contradict.
    """
    if rule.matches == 0:
        return "never matched in held-out proofs"
    if rule.weight < 0 and rule.precision >= rule.base_rate > 0:
        return "this offsets part of the score from other rules and precedents"
    base_rate = f"{rule.base_rate:.0%}" if rule.base_rate >= _MIN_PRINTED_RATE else "under 1%"
    verb = "chosen" if rule.predicts == "choice" else "good"
    precision = f"{verb} in {rule.precision:.0%} of {rule.matches:,} held-out matches"
    return f"{precision}; {base_rate} without the rule"


def describe_effect(result: Suggestion | TacticExplanation | Fix) -> str:
    """Return a verb phrase for what the tactic of `result`, which Coq accepts, does to the goal."""
    if result.closes_goal:
        return "closes the goal"
    count = len(result.leaves or [])
    return f"leaves {count} goal{'s' * (count > 1)}" if count else "leaves no subgoal"


def describe_fix(fix: Fix) -> str:
    """Return a sentence, without its capital, on the edit of `fix` and its effect."""
    effect = describe_effect(fix)
    if fix.action == "replace_tactic":
        return f"`{fix.text}` {effect}."
    if fix.action == "insert_command":
        edit = f"add `{fix.text}.` before line {fix.line}"
    else:
        edit = f"on line {fix.line}, write `{fix.text}` for `{strip_comments(fix.replaces or '')}`"
    return f"{edit}; then `{fix.tactic}` {effect}."


def format_precedent(precedent: Precedent) -> str:
    """Return the tactic of `precedent` with its lemma, file and line."""
    return f"`{precedent.tactic}` in {precedent.lemma}, {precedent.file}:{precedent.line}"


def format_score_components(components: Mapping[str, float]) -> str:
    """Return the `components` that do not round to zero, the highest first."""
    weights = sorted(((weight, name) for name, weight in components.items()), reverse=True)
    return ", ".join(
        f"{name} {weight:+.1f}"
        for weight, name in weights
        if abs(weight) >= _MIN_COMPONENT_MAGNITUDE
    )


def describe_assumptions(names: Sequence[str]) -> str:
    """Return a sentence that lists the `names` of admitted lemmas and axioms."""
    return f"It depends on an admitted lemma or an axiom: {', '.join(names)}."


def describe_acceptance(explanation: TacticExplanation) -> str:
    """Return a sentence, without its capital, on whether the tactic is accepted."""
    if explanation.error:
        return "it is not accepted, since it does not work here."
    if explanation.accepted:
        return "the rules accept it here."
    if explanation.rules:
        return "the rules against it outweigh those for it."
    return "the rules do not accept it here."


def describe_outcome(explanation: TacticExplanation) -> str:
    """Return a sentence on what Coq did with the tactic."""
    if explanation.error == REJECTION_MESSAGE:
        return f"It was not run: {explanation.error}."
    if explanation.error:
        return f"In Coq it fails: {explanation.error}"
    is_unchanged = explanation.leaves == [explanation.goal]
    return f"In Coq it {'changes nothing' if is_unchanged else describe_effect(explanation)}."
