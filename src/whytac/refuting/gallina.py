"""Fragments of Gallina for tests. Names are qualified, because the user's file may shadow them."""

from collections.abc import Sequence

BOOL, TRUE, FALSE, NAT, ZERO, SUCCESSOR, LIST, NIL, CONS, PAIR, PRODUCT = (
    f"Init.Datatypes.{name}"
    for name in ("bool", "true", "false", "nat", "O", "S", "list", "nil", "cons", "pair", "prod")
)


def format_conjunction(conditions: Sequence[str]) -> str:
    """Return the short-circuit conjunction of the boolean `conditions`."""
    result = conditions[-1] if conditions else TRUE
    for condition in reversed(conditions[:-1]):
        result = f"(if {condition} then {result} else {FALSE})"
    return result


def format_disjunction(conditions: Sequence[str]) -> str:
    """Return the short-circuit disjunction of the boolean `conditions`."""
    result = conditions[-1] if conditions else FALSE
    for condition in reversed(conditions[:-1]):
        result = f"(if {condition} then {TRUE} else {result})"
    return result


def format_negation(condition: str) -> str:
    """Return the negation of the boolean `condition`."""
    return f"(Init.Datatypes.negb {condition})"


def format_numeral(number: int) -> str:
    """Return `number` as a `nat`, without notation."""
    return f"({SUCCESSOR} " * number + ZERO + ")" * number


def format_list(element_type: str, elements: Sequence[str]) -> str:
    """Return the list of `elements`."""
    prefix = "".join(f"(@{CONS} {element_type} {element} " for element in elements)
    return f"{prefix}(@{NIL} {element_type}){')' * len(elements)}"


def format_case(subject: object, pattern: str, body: str, *, is_exhaustive: bool) -> str:
    """Return the boolean that is `body` if `subject` matches `pattern`, and otherwise false."""
    default = "" if is_exhaustive else f"| _ => {FALSE} "
    return f"(match {subject} return {BOOL} with {pattern} => {body} {default}end)"
