"""Prints rules in the paper's Prolog syntax.

`tac(State, Tactic)` is the head. A tactic with slots has a third argument, the list of the
positions that fill them. Two nodes with the same identifier, or in the same hypothesis, share a
variable in their node literals.
"""

import itertools
import re
import string
from collections.abc import Iterator, Sequence

from whytac.corpus import labels
from whytac.corpus.nodes import NodeRegion
from whytac.explaining.english import sort_patterns_for_display
from whytac.rules.clause import MAX_ARGUMENTS, Pattern, Rule
from whytac.rules.predicates import PREDICATES
from whytac.tactics.templates import SlotKind, parse_template

# In a printed program, this line separates the background knowledge from the rules.
RULES_HEADER = "% The rules."
_PLAIN_ATOM = re.compile(r"[a-z][A-Za-z0-9_]*")
# These are written as a shared variable, not as a literal.
_SHARING_PREDICATES = ("same_name", "same_hyp")


def _quote(text: str, delimiter: str) -> str:
    """Return `text` between two of `delimiter`, with all but plain ASCII escaped in hexadecimal."""
    characters = (
        character
        if " " <= character <= "~" and character not in ("\\", delimiter)
        else f"\\x{ord(character):x}\\"
        for character in text
    )
    return delimiter + "".join(characters) + delimiter


def quote_string(text: str) -> str:
    """Return `text` as a Prolog string."""
    return _quote(text, '"')


def quote_atom(text: str) -> str:
    """Return `text` as a Prolog atom, in quotes only if it needs them."""
    return text if _PLAIN_ATOM.fullmatch(text) else _quote(text, "'")


def quote_label(label: str) -> str:
    """Return a node's `label` as a Prolog atom in the paper's spelling."""
    return quote_atom(labels.convert_to_atom(label))


def _generate_variable_names() -> Iterator[str]:
    """Yield `A` to `Z`, then `A1` to `Z1`, and so on."""
    for suffix in itertools.count():
        yield from (letter + str(suffix or "") for letter in string.ascii_uppercase)


def _assign_shared_names(
    pattern: Pattern, predicate: str, fresh_names: Iterator[str]
) -> dict[int, str]:
    """Return a Prolog name by variable, one name for each group that `predicate` connects."""
    names: dict[int, str] = {}
    for literal in pattern.literals:
        if literal.predicate == predicate:
            merged = [names[variable] for variable in literal.variables if variable in names]
            members = [variable for variable, name in names.items() if name in merged]
            shared_name = merged[0] if merged else next(fresh_names)
            names |= dict.fromkeys([*members, *literal.variables], shared_name)
    return names


def _format_literals(
    pattern: Pattern, state: str, arguments: Sequence[str], fresh_names: Iterator[str]
) -> list[str]:
    """Return the Prolog goals of `pattern`. `state` and `arguments` are the head's variables."""
    positions = [arguments[index] for index in pattern.arguments]
    positions += itertools.islice(fresh_names, len(pattern.variables) - len(positions))
    identifiers, hypotheses = (
        _assign_shared_names(pattern, predicate, fresh_names) for predicate in _SHARING_PREDICATES
    )
    goals = []
    for index, (variable, position) in enumerate(zip(pattern.variables, positions, strict=True)):
        label = quote_label(variable.label) if variable.label else "_"
        name, hypothesis = identifiers.get(index, "_"), hypotheses.get(index, "_")
        if variable.region == NodeRegion.STEP:
            goals.append(f"last_step({label}, {state})")
        elif variable.region == NodeRegion.GOAL:
            goals.append(f"goal_node({label}, {state}, {position}, {name})")
        elif index >= len(pattern.arguments) or (label, name, hypothesis) != ("_", "_", "_"):
            goals.append(f"hyp_node({label}, {state}, {hypothesis}, {position}, {name})")
        for literal in pattern.literals:
            if max(literal.variables) == index and literal.predicate not in _SHARING_PREDICATES:
                terms = [state] if PREDICATES[literal.predicate].takes_state else []
                terms += (positions[operand] for operand in literal.variables)
                goals.append(f"{literal.predicate}({', '.join(terms)})")
    return goals or ["true"]


def format_clause(rule: Rule) -> str:
    """Return `rule` as one Prolog clause on one line."""
    fresh_names, slots = _generate_variable_names(), parse_template(rule.tactic).slots
    used_counts = (index + 1 for pattern in rule.body for index in pattern.arguments)
    argument_count = min(max([len(slots), *used_counts]), MAX_ARGUMENTS)
    state, *arguments = itertools.islice(fresh_names, 1 + argument_count)
    subject, argument_list = f"{state}, {quote_string(rule.tactic)}", f"[{', '.join(arguments)}]"
    head = f"tac({subject}, {argument_list})" if arguments else f"tac({subject})"
    goals = []
    if rule.name:
        slot_variables = zip(arguments, slots, strict=False)
        lemma = next((name for name, slot in slot_variables if slot == SlotKind.GLOBAL), "_")
        goals.append(f"is_named({state}, {lemma}, {quote_atom(rule.name)})")
    for pattern in sort_patterns_for_display(rule.body):
        literals = _format_literals(pattern, state, arguments, fresh_names)
        goals += [f"\\+ ({', '.join(literals)})"] if pattern.negated else literals
    goals += (f"backed({name}, {subject}, {argument_list})" for name in rule.backing)
    return f"{head} :- {', '.join(goals)}." if goals else f"{head}."
