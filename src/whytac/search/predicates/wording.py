"""Outcome rules as Prolog clauses, and as English that is not about one goal."""

from collections.abc import Iterable, Mapping, Sequence

from whytac.explaining.prolog import quote_string
from whytac.ranking.policy import OutcomeRule
from whytac.search.predicates.definition import Domain
from whytac.search.predicates.registry import PREDICATES

_INDEFINITE_WITNESSES = {
    "constructor": "a constructor",
    "definition": "a definition",
    "index": "an index",
    "predicate": "an inductive predicate",
    "function": "a function",
    "hypothesis": "a hypothesis",
    "side": "side",
    "term": "some term",
    "variable": "a variable",
}


def get_placeholders(family: str) -> dict[str, str]:
    """Return the words for the `subject` and the `target` of any step of `family`."""
    names = [f"`{word[1:]}`" for word in family.split() if word.startswith("$")]
    defaults = {"subject": "its argument", "target": "its target"}
    return defaults | dict(zip(defaults, names, strict=False))


def join_conditions(conditions: Sequence[str]) -> str:
    """Return the conjunction of the English `conditions`."""
    return ", and ".join(conditions)


def describe_predicate(name: str, arguments: Mapping[str, str]) -> str:
    """Return the predicate `name` in English, with `arguments` and no particular witness."""
    return PREDICATES[name].english.format_map(_INDEFINITE_WITNESSES | dict(arguments))


def describe_negations(names: Iterable[str], arguments: Mapping[str, str]) -> list[str]:
    """Return, for each predicate of `names`, English that says that its test fails."""
    return [f"whytac does not find that {describe_predicate(name, arguments)}" for name in names]


def describe_rule(rule: OutcomeRule) -> str:
    """Return the conditions of `rule` in English."""
    arguments = get_placeholders(rule.family)
    required = (describe_predicate(name, arguments) for name in rule.required)
    return join_conditions([*required, *describe_negations(rule.forbidden, arguments)])


def format_literal(name: str) -> str:
    """Return the predicate `name` applied to the step `S` or its goal `G`, and its witnesses."""
    predicate = PREDICATES[name]
    subject = "G" if predicate.domain is Domain.GOAL else "S"
    return f"{name}({', '.join([subject, *'_' * len(predicate.witness_fields)])})"


def format_outcome_clause(rule: OutcomeRule) -> str:
    """Return `rule` as a clause for `good(G, Family, S)`: the step `S` is good at the goal `G`."""
    literals = [
        *map(format_literal, rule.required),
        *(f"\\+ {format_literal(name)}" for name in rule.forbidden),
    ]
    return f"good(G, {quote_string(rule.family)}, S) :- {', '.join(literals)}."


def format_outcome_program(rules: Sequence[OutcomeRule]) -> str:
    """Return the clauses of `rules`, after a declaration of each predicate that they use."""
    names = sorted({name for rule in rules for name in (*rule.required, *rule.forbidden)})
    arguments = {"subject": "the argument of S", "target": "the target of S"}
    lines = [
        "",
        "% good(G, Family, S): the step S is good at the goal G. Assert facts to query it.",
    ]
    for name in names:
        arity = 1 + len(PREDICATES[name].witness_fields)
        lines.append(f":- dynamic {name}/{arity}. % {describe_predicate(name, arguments)}")
    lines.append(":- style_check(-singleton).")
    for rule in rules:
        lines.append(f"% precision {rule.precision:.2f} in {rule.matches} matches")
        lines.append(format_outcome_clause(rule))
    return "\n".join([*lines, ""]) if rules else ""
