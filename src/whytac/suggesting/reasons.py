"""Outcome rules at one goal: which of them explain a step, and what they say there."""

from collections.abc import Iterable, Iterator

from whytac.context.notation import LiveNotation
from whytac.context.records import RuleMatch
from whytac.corpus.nodes import Connective
from whytac.corpus.symbols import TermKind
from whytac.explaining.highlight import Highlight
from whytac.ranking.policy import OutcomeRule, Stage
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.predicates import wording
from whytac.search.predicates.effects import Effect
from whytac.search.predicates.registry import PREDICATES, find_witnesses
from whytac.search.scoring.action import Action, SubjectKind
from whytac.search.scoring.scorer import MIN_HELD_OUT_MATCHES, get_display_weight
from whytac.search.terms import Term

# A longer term is called "a term", and the highlight shows it.
_MAX_TERM_LENGTH = 60
# The witness for one of these fields is named by its head.
_HEAD_FIELDS = ("function", "constructor", "definition", "predicate")
_IS_EQUATION = "is_equation"
# The English of these predicates presupposes that the conclusion is an equation.
_EQUATION_PREDICATES = frozenset(
    {"sides_convertible", "sides_equated", "sides_share_constructor", "sides_share_function"}
)


def select_reasons(rules: Iterable[OutcomeRule]) -> list[OutcomeRule]:
    """Return `rules`, which are reasons, the most precise first.

    One whose conditions are all in a more precise reason adds nothing, and is left out.
    """
    reasons = list[OutcomeRule]()
    for rule in sorted(rules, key=lambda rule: -rule.precision):
        if not any({*rule.required} <= {*other.required} for other in reasons):
            reasons.append(rule)
    return reasons


class RuleFormatter:
    """Words rules for the step `action` at the goal of `view`. `effect` is what it left, if any."""

    def __init__(
        self, view: GoalView, notation: LiveNotation, action: Action, effect: Effect | None
    ) -> None:
        self._view, self._notation, self.action, self._effect = view, notation, action, effect
        self._marks: list[Highlight] = []

    def find_witnesses(self, name: str) -> object:
        """Return a false value unless the predicate `name` holds of the step."""
        return find_witnesses(PREDICATES[name], self._view, self.action, self._effect)

    def is_match(self, rule: OutcomeRule) -> bool:
        """Return whether the conditions of `rule` hold of the step."""
        holds = self.find_witnesses
        return all(map(holds, rule.required)) and not any(map(holds, rule.forbidden))

    def is_displayable_match(self, rule: OutcomeRule) -> bool:
        """Return whether `rule` matches, and negates no condition on sides that the goal lacks."""
        has_sides = self._view.conclusion.get_conclusion().is_equation
        return self.is_match(rule) and (
            has_sides or _EQUATION_PREDICATES.isdisjoint(rule.forbidden)
        )

    def get_arguments(self) -> dict[str, str]:
        """Return the words for the subject and the target of the step."""
        arguments, subject = wording.get_placeholders(self.action.family), self.action.subject
        if subject and subject.kind is SubjectKind.TERM and subject.term:
            arguments["subject"] = self.describe_term(subject.term)
        elif subject:
            arguments["subject"] = f"`{subject.name}`"
        if subject and subject.fact and not subject.fact.is_equation:
            arguments["side"] = "operand"
        if self.action.target:
            arguments["target"] = f"`{self.action.target.name}`"
        return arguments

    def describe_rule(self, rule: OutcomeRule) -> RuleMatch:
        """Return the record for `rule`. Conditions that hold are worded with their witnesses."""
        self._marks = []
        arguments, subject = self.get_arguments(), self.action.subject
        for entry in (subject and subject.entry, self.action.target):
            if entry and entry.is_proposition:
                self._marks.append(Highlight(entry.name, ""))
        required = list(rule.required)
        if subject and subject.fact and _IS_EQUATION in required and self.is_match(rule):
            # A noun says this condition.
            is_iff = subject.fact.conclusion["name"] == Connective.IFF
            arguments["subject"] = f"the {'equivalence' if is_iff else 'equation'} `{subject.name}`"
            required = [name for name in required if name != _IS_EQUATION] or required
        conditions = [
            *(self._describe_predicate(name, arguments) for name in required),
            *wording.describe_negations(rule.forbidden, arguments),
        ]
        return RuleMatch(
            prolog=wording.format_outcome_clause(rule),
            english=wording.join_conditions(conditions),
            precision=rule.precision,
            matches=rule.matches,
            base_rate=rule.base_rate,
            weight=get_display_weight(rule),
            marks=list(dict.fromkeys(self._marks)),
        )

    def _describe_predicate(self, name: str, arguments: dict[str, str]) -> str:
        """Return the predicate `name` in English, with its witnesses if it holds."""
        result, fields = self.find_witnesses(name), PREDICATES[name].witness_fields
        witnesses = result if isinstance(result, tuple) else (result,) * bool(result)
        words = map(self._describe_witness, fields, witnesses, strict=False)
        return wording.describe_predicate(name, arguments | dict(zip(fields, words, strict=False)))

    def _describe_witness(self, field: str, witness: object) -> str:
        """Return the words for the `witness` that fills `field`."""
        if not isinstance(witness, Term):
            text = witness.name if isinstance(witness, ContextEntry) else str(witness)
            self._marks += [Highlight(text, "")] * (field == "hypothesis")
        elif field in _HEAD_FIELDS:
            head = self._notation.format_head(self._view.find_node(witness))
            text = head or self._view.scope.get_head_name(witness)
        else:
            return "the index " * (field == "index") + self.describe_term(witness)
        return f"the {field} " * (field in ("constructor", "definition")) + f"`{text}`"

    def describe_term(self, term: Term, start: int = 0) -> str:
        """Return `term` in the user's notation, and highlight its first node from `start`."""
        node = self._view.find_node(term, start)
        if not (text := term.name if term.is_variable else self._notation.format_node(node)):
            return "a term"
        root = int(self._view.query.nodes["root_index"][node])
        self._marks.append(Highlight(self._view.query.hypotheses.get(root, ""), text))
        if len(text) > _MAX_TERM_LENGTH:
            return "a `match`" if term.kind == TermKind.CASE else "a term"
        return f"`{text}`"


def iterate_negative_rules(rules: Iterable[OutcomeRule], stage: Stage) -> Iterator[OutcomeRule]:
    """Yield the `rules` that count against their step and that held-out proofs bear out."""
    for rule in sorted(rules, key=lambda rule: rule.weights[stage]):
        is_validated = rule.matches >= MIN_HELD_OUT_MATCHES and rule.precision < rule.base_rate
        if rule.weights[stage] < 0 and is_validated:
            yield rule
