"""A paper rule at one state: its conditions in the user's terms, and the subterms that match.

The paper preset's rules use only `REPRESENTATION_PREDICATES` and `FEATURE_PREDICATES`, on labelled
nodes of the goal and the hypotheses. They have no tactic arguments, negation or support conditions.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from whytac.explaining import english, lexicon
from whytac.explaining.descriptions import (
    NodeDescription,
    Notation,
    StateDescription,
    UnexplainableError,
)
from whytac.explaining.highlight import Highlight
from whytac.explaining.literal_english import describe_literal
from whytac.rules.binary import BinaryPredicate
from whytac.rules.clause import Literal, Pattern, Rule
from whytac.rules.matcher import find_match
from whytac.rules.predicates import PREDICATES

# The clause for one of these names the head of its last node, and so expresses that node's label.
_HEAD_PREDICATES = frozenset({"goal_above", "hyp_above", "goal_child", "hyp_child", "refers_to"})
_CHILD_PREDICATES = frozenset({"goal_child", "hyp_child"})
# These hold between a node and itself.
_REFLEXIVE_PREDICATES = frozenset({"same_name", "same_hyp"})


class RuleExplainer:
    """Explains the paper preset's rules at the state that is encoded as `nodes`."""

    def __init__(self, nodes: np.ndarray, notation: Notation) -> None:
        self._state = StateDescription(nodes, notation)

    def explain_rule(self, rule: Rule) -> tuple[str, list[Highlight]] | None:
        """Return why `rule` holds and the subterms involved, or None if no true sentence does."""
        self._state.mentions.clear()
        try:
            clauses = [
                clause
                for pattern in english.sort_patterns_for_display(rule.body)
                for clause in self._describe_pattern(pattern)
            ]
        except UnexplainableError:
            return None
        return english.join_clauses(clauses), self._get_highlights()

    def find_failing_patterns(self, rule: Rule) -> list[Pattern]:
        """Return the patterns of `rule` that do not hold here."""
        return [p for p in rule.body if self._find_match(p) is None]

    def describe_mismatch(self, pattern: Pattern) -> tuple[str, list[Highlight]]:
        """Return what the state has in place of the failing `pattern`; the text may be empty."""
        self._state.mentions.clear()
        differences = (self._compare_nodes(pattern, literal) for literal in pattern.literals)
        try:
            return next(filter(None, differences), ""), self._get_highlights()
        except UnexplainableError:
            return "", []

    def _get_highlights(self) -> list[Highlight]:
        """Return the distinct subterms that were mentioned since `mentions` was cleared."""
        mentions = dict.fromkeys(self._state.mentions)
        return [Highlight(hypothesis=name, text=text) for name, text in mentions]

    def _find_match(self, pattern: Pattern) -> list[NodeDescription] | None:
        """Return the node of each variable in the first match of `pattern`, or None."""
        match = find_match(self._state.nodes, pattern)
        return None if match is None else [*map(self._state.get_node, match)]

    def _describe_pattern(self, pattern: Pattern) -> list[str]:
        """Return true clauses that express `pattern`, or raise `UnexplainableError`."""
        nodes = self._find_match(pattern)
        if nodes is None:
            raise UnexplainableError("the pattern has no match")
        return self._describe_match(pattern, self._find_distinct_match(pattern) or nodes)

    def _find_distinct_match(self, pattern: Pattern) -> list[NodeDescription] | None:
        """Return a match in which no reflexive predicate relates a node to itself, or None."""
        distinctions = tuple(
            Literal(predicate="dif", variables=literal.variables)
            for literal in pattern.literals
            if literal.predicate in _REFLEXIVE_PREDICATES
        )
        literals = pattern.literals + distinctions
        return self._find_match(msgspec.structs.replace(pattern, literals=literals))

    def _describe_match(self, pattern: Pattern, nodes: Sequence[NodeDescription]) -> list[str]:
        """Return the clauses for `pattern`, whose variables are bound to `nodes`."""
        literals = english.sort_literals_for_display(pattern)
        clauses = []
        for index, (variable, node) in enumerate(zip(pattern.variables, nodes, strict=True)):
            mentions = [literal for literal in literals if index in literal.variables]
            is_constant = lexicon.is_identifier(variable.label) and not node.children
            is_named = any(_is_head_named(literal, index, node) for literal in mentions)
            if not node.is_root and not is_named and (is_constant or not mentions):
                clauses.append(f"{node:location} contains {node:head}")
            elif not is_named:
                clauses.append(f"{node} is {_get_complement(variable.label, node)}")
        for literal in literals:
            operands = [nodes[variable] for variable in literal.variables]
            clauses += describe_literal(literal.predicate, *operands)
        return clauses

    def _compare_nodes(self, pattern: Pattern, literal: Literal) -> str:
        """Return where the two terms that `literal` wants equal differ, or an empty string."""
        if PREDICATES[literal.predicate].test is not BinaryPredicate.EQUAL:
            return ""
        literals = tuple(other for other in pattern.literals if other != literal)
        nodes = self._find_match(msgspec.structs.replace(pattern, literals=literals))
        if nodes is None:
            return ""
        first, second = (nodes[variable] for variable in literal.variables)
        roots = self._state.hypothesis_roots
        return self._describe_difference(first, roots if second.index in roots else [second.index])

    def _describe_difference(self, term: NodeDescription, alternatives: Sequence[int]) -> str:
        """Return the first difference from `term` of the alternative that agrees longest."""
        nodes, best = self._state.nodes, (0, False, -1)
        for index in alternatives:
            if index <= term.index < nodes["end"][index]:
                continue
            length = min(nodes["end"][term.index] - term.index, nodes["end"][index] - index)
            expected, actual = (nodes[start : start + length] for start in (term.index, index))
            differences = np.flatnonzero(
                (expected["name"] != actual["name"]) | (expected["arity"] != actual["arity"])
            )
            if len(differences):
                best = max(best, (int(differences[0]), bool(nodes["is_proposition"][index]), index))
        offset, _, index = best
        if offset == 0:
            return ""
        alternative, its_part, term_part = (
            self._state.get_node(node) for node in (index, index + offset, term.index + offset)
        )
        if its_part.text == term_part.text:
            return ""
        return (
            f"{alternative} differs: it has {its_part.quote()} where {term} has {term_part.quote()}"
        )


def _is_head_named(literal: Literal, variable: int, node: NodeDescription) -> bool:
    """Return whether the clause for `literal` names the head of `node`, bound to `variable`."""
    if literal.predicate == "refers_to":
        return literal.variables[0] == variable
    if literal.variables[0] == variable:
        return literal.predicate in _CHILD_PREDICATES and node.is_name and not node.is_root
    return literal.predicate in _HEAD_PREDICATES


def _get_complement(label: str, node: NodeDescription) -> str:
    """Return what follows "is" for `node`, which has `label`."""
    is_atom = node.is_name and not node.children
    return lexicon.get_noun_phrase(label) if is_atom else lexicon.get_complement(label)
