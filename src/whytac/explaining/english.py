"""A rule's conditions in English, with no particular match in view."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from whytac.corpus import labels
from whytac.corpus.nodes import NodeRegion
from whytac.explaining import lexicon, wording
from whytac.rules.clause import Literal, Pattern
from whytac.rules.predicates import PREDICATES
from whytac.rules.unary import STATEMENT_PREDICATES
from whytac.tactics.templates import SLOT_NAMES, SlotKind

ROOT_PREDICATES = frozenset({"is_goal_root", "is_hyp_root"})
_STATEMENT_LINKS = frozenset({"rewrites_in", "rewrites_back_in", "applies_in"})
# These hold only between two distinct nodes, and `eq_hyp_term` only between two hypotheses.
_IRREFLEXIVE_PREDICATES = _STATEMENT_LINKS | {"eq_goal_term", "eq_hyp_term", "same_name"}
_EQUATION_ATOMS = frozenset({labels.convert_to_atom(labels.EQ), labels.convert_to_atom(labels.IFF)})
_NEGATION_PREFIX = "it is not the case that "
_SUBJECT = re.compile(r"(?:(?:hypothesis )?`[^`]*`|the goal) (?!and |in |\()")
_FIELD_INDEX = re.compile(r"\{(\d)")
# `H` and `L` are left for a tactic's arguments.
_LETTERS = "ABCDEFGIJKMNOPQR"


def sort_patterns_for_display(body: Iterable[Pattern]) -> list[Pattern]:
    """Return the patterns about the arguments, then those about the state, then negated ones."""
    return sorted(
        body,
        key=lambda pattern: (pattern.negated, not pattern.arguments, pattern.variables[0].region),
    )


def sort_literals_for_display(pattern: Pattern) -> list[Literal]:
    """Return the literals that need a clause, a variable's link before its other conditions."""
    return sorted(
        (literal for literal in pattern.literals if literal.predicate not in ROOT_PREDICATES),
        key=lambda literal: (max(literal.variables), -len(literal.variables)),
    )


def _find_root_variables(pattern: Pattern) -> set[int]:
    """Return the variables of `pattern` that can only be the goal, a hypothesis or a lemma."""
    roots = set(range(len(pattern.arguments)))
    for literal in pattern.literals:
        predicate = literal.predicate
        is_unary = len(literal.variables) == 1
        if predicate == "refers_to":
            roots.add(literal.variables[1])
        elif predicate in ROOT_PREDICATES | _STATEMENT_LINKS or (
            is_unary and PREDICATES[predicate].test in STATEMENT_PREDICATES
        ):
            roots.update(literal.variables)
    return roots


@dataclass(frozen=True, kw_only=True)
class _Field:
    """Fills the template fields of one variable; see wording.py."""

    verbalizer: _PatternVerbalizer
    variable: int
    determiner: str
    is_other: bool = False

    def __format__(self, kind: str) -> str:
        """Return the noun phrase for the field `kind`."""
        return self.verbalizer.format_field(self, kind)


class _PatternVerbalizer:
    """Words one pattern of a rule whose tactic has the arguments `names`.

    `letters` names the variables that several clauses mention. `equation_arguments` are the indices
    of the arguments that the rule requires to conclude with an equation or an equivalence.
    """

    def __init__(
        self,
        pattern: Pattern,
        names: Sequence[str],
        letters: Iterator[str],
        equation_arguments: Collection[int],
    ) -> None:
        self._pattern, self._letters = pattern, letters
        self._equation_variables = {
            variable
            for variable, argument in enumerate(pattern.arguments)
            if argument in equation_arguments
        }
        self._literals = sort_literals_for_display(pattern)
        self._roots = _find_root_variables(pattern)
        self._nouns = {
            root: "the goal"
            for root in self._roots
            if pattern.variables[root].region == NodeRegion.GOAL
        }
        self._data_variables = set()
        for variable, argument in enumerate(pattern.arguments):
            name = names[argument] if argument < len(names) else f"argument {argument + 1}"
            self._nouns[variable] = f"`{name}`"
            if name in SLOT_NAMES[SlotKind.VARIABLE]:
                self._data_variables.add(variable)
        # The variables that stand for one known node. The others are quantified.
        self._anchors = frozenset(self._nouns)

    def get_clauses(self) -> list[str]:
        """Return clauses whose conjunction is true wherever the pattern holds."""
        pattern = self._pattern
        if pattern.variables[0].region == NodeRegion.STEP:
            return [
                wording.describe_last_step(pattern.variables[0].label, holds=not pattern.negated)
            ]
        labelled = [variable for variable in sorted(self._anchors) if self._get_label(variable)]
        if not labelled and not self._literals:
            return [self._describe_existence()]
        holds = not pattern.negated or len(labelled) + len(self._literals) > 1
        clauses = [self._describe_label(variable, holds=holds) for variable in labelled]
        clauses += [self._describe_literal(literal, holds=holds) for literal in self._literals]
        return [_NEGATION_PREFIX + " and ".join(clauses)] if pattern.negated and holds else clauses

    def format_field(self, field: _Field, kind: str) -> str:
        """Return the phrase for `field`. The first mention of a variable includes its label."""
        variable = field.variable
        in_goal = self._pattern.variables[variable].region == NodeRegion.GOAL
        if variable in self._nouns:
            return (
                "the type of " * (not kind and variable in self._data_variables)
                + (self._nouns[variable])
            )
        mention_count = sum(variable in literal.variables for literal in self._literals)
        self._nouns[variable] = f"`{next(self._letters)}`" if mention_count > 1 else "it"
        letter = f" {self._nouns[variable]}" * (mention_count > 1)
        determiner, label = field.determiner, self._get_label(variable)
        if variable in self._roots:
            relative = f" that is {self._get_complement(label)}" if label else ""
            return f"{determiner} {'other ' * field.is_other}hypothesis{letter}{relative}"
        noun = f"{self._get_noun(label) if label else 'term'}{letter}"
        if kind == "head":
            return f"{determiner} {noun}"
        if in_goal:
            return f"{determiner} {'other ' * field.is_other}{noun} in the goal"
        return f"{determiner} {noun} in {'another' if field.is_other else 'a'} hypothesis"

    def _get_label(self, variable: int) -> str:
        """Return the label of `variable`, which is empty if it has none."""
        return self._pattern.variables[variable].label

    def _get_noun(self, label: str) -> str:
        """Return the noun for `label`, qualified as the pattern's polarity requires."""
        return lexicon.get_noun(label) + self._get_negation_qualifier(label)

    def _get_complement(self, label: str) -> str:
        """Return the complement for `label`, qualified as the pattern's polarity requires."""
        return lexicon.get_complement(label) + self._get_negation_qualifier(label)

    def _get_negation_qualifier(self, label: str) -> str:
        """Return the qualifier for `label` if the pattern is negated, and otherwise nothing."""
        exception = lexicon.CATEGORY_EXCEPTIONS.get(label)
        return f" (other than {exception})" if exception and self._pattern.negated else ""

    def _describe_existence(self) -> str:
        """Return the clause for a pattern that asks only for one node, with a label or without."""
        variable, negated = self._pattern.variables[0], self._pattern.negated
        if 0 in self._anchors or not variable.label:
            if variable.region == NodeRegion.GOAL or 0 in self._anchors:
                return f"there is {'no' if negated else 'a'} goal"
            return f"the context is {'empty' if negated else 'not empty'}"
        hypothesis = "no hypothesis" if negated else "some hypothesis"
        if 0 in self._roots:
            return f"{hypothesis} is {'itself ' * negated}{self._get_complement(variable.label)}"
        phrase = lexicon.get_noun_phrase(variable.label) + self._get_negation_qualifier(
            variable.label
        )
        if variable.region != NodeRegion.GOAL:
            return f"{hypothesis} contains {phrase}"
        return f"the goal contains {f'no {self._get_noun(variable.label)}' if negated else phrase}"

    def _describe_label(self, variable: int, *, holds: bool) -> str:
        """Return the clause for the label of an anchored `variable`, negated unless it `holds`."""
        field = _Field(verbalizer=self, variable=variable, determiner="")
        complement = self._get_complement(self._get_label(variable))
        return f"{field} {'is' if holds else 'is not itself'} {complement}"

    def _describe_literal(self, literal: Literal, *, holds: bool) -> str:
        """Return the clause for `literal`; unless it `holds`, that no nodes satisfy it."""
        first = literal.variables[0]
        templates = wording.WORDINGS[literal.predicate]
        if first in self._roots:
            templates = wording.ROOT_WORDINGS.get(literal.predicate, templates)
        if self._is_equation(literal):
            templates = wording.EQUATION_WORDINGS.get(literal.predicate, templates)
        template, determiners = templates.affirmed, ["some", "some"]
        if not holds and _FIELD_INDEX.search(template) and first not in self._anchors:
            determiners = ["no", "any"]
        elif not holds:
            template, determiners = templates.negated, ["any", "any"]
        regions = {self._pattern.variables[v].region for v in literal.variables}
        # "Other" goes with the variable that is mentioned second, unless that one is anchored.
        other = first if literal.variables[-1] in self._nouns else literal.variables[-1]
        needs_other = literal.predicate in _IRREFLEXIVE_PREDICATES and len(regions) == 1
        fields = (
            _Field(
                verbalizer=self,
                variable=variable,
                determiner=determiner,
                is_other=needs_other and variable == other,
            )
            for variable, determiner in zip(literal.variables, determiners, strict=False)
        )
        return template.format(*fields)

    def _is_equation(self, literal: Literal) -> bool:
        """Return whether the first node of `literal` is known to have a left and a right side."""
        variable = literal.variables[0]
        is_about_term = literal.predicate in wording.TERM_SIDE_PREDICATES
        if self._equation_variables:
            return not is_about_term and variable in self._equation_variables
        return labels.convert_to_atom(self._get_label(variable)) in _EQUATION_ATOMS or (
            not is_about_term
            and any(
                other.predicate == "is_equation" and other.variables == (variable,)
                for other in self._pattern.literals
            )
        )


def verbalize_body(
    body: Sequence[Pattern], names: Sequence[str], *, backing: Sequence[str] = ()
) -> str:
    """Return what `body` and the support conditions in `backing` require, as one sentence.

    `names` are the tactic's arguments.
    """
    letters, equation_arguments = itertools.cycle(_LETTERS), _find_equation_arguments(body)
    clauses = (
        clause
        for pattern in sort_patterns_for_display(body)
        for clause in _PatternVerbalizer(pattern, names, letters, equation_arguments).get_clauses()
    )
    return join_clauses(clauses, backing)


def _find_equation_arguments(body: Sequence[Pattern]) -> set[int]:
    """Return the indices of the tactic's arguments of which `body` affirms `is_equation`."""
    return {
        pattern.arguments[literal.variables[0]]
        for pattern in body
        for literal in pattern.literals
        if not pattern.negated
        and literal.predicate == "is_equation"
        and literal.variables[0] < len(pattern.arguments)
    }


def join_clauses(clauses: Iterable[str], backing: Sequence[str] = ()) -> str:
    """Return the distinct `clauses` and the support conditions in `backing` as one sentence.

    Consecutive clauses with the same subject name it once.
    """
    groups: list[list[str]] = []
    subject = ""
    for clause in dict.fromkeys(clauses):
        match = _SUBJECT.match(clause)
        if match and match[0] == subject:
            groups[-1].append(clause.removeprefix(subject))
        else:
            subject = match[0] if match else ""
            groups.append([clause])
    parts = [_join_with_and(group) for group in groups]
    # "And" would blur where a negation or a shared subject ends.
    if all(len(group) == 1 and not group[0].startswith(_NEGATION_PREFIX) for group in groups):
        parts = [_join_with_and(parts) or "always"]
    return "; ".join([*parts, *(wording.SUPPORT_WORDINGS[name] for name in backing)])


def _join_with_and(items: Sequence[str]) -> str:
    """Return `items` as an English list: "a and b", or "a, b, and c"."""
    return " and ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])}, and {items[-1]}"
