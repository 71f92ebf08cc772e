"""Parses the lists of names that Coq's `Search` and `Print Assumptions` print."""

import re

from whytac.tactics.lexer import NAME_PATTERN

_LISTED_NAME = re.compile(
    rf"^({NAME_PATTERN}(?:\.{NAME_PATTERN})*)(?: ?:|$| is assumed| relies on)", re.MULTILINE
)


def parse_listed_names(output: str) -> list[str]:
    """Return the distinct names that start an entry in `output`."""
    return list(dict.fromkeys(_LISTED_NAME.findall(output)))


def parse_axioms(output: str) -> list[str]:
    """Return the axioms and admitted constants in the `output` of `Print Assumptions`."""
    return parse_listed_names(output.partition("Axioms:")[2].partition("\nTheory:")[0])
