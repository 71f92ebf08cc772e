"""The global names that a command declares, as far as its text shows them."""

import itertools

from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence, iterate_command_tokens
from whytac.tactics.lexer import is_name

_ASSUMPTION_KEYWORDS = {
    *("Variable", "Variables", "Hypothesis", "Hypotheses", "Context"),
    *("Axiom", "Axioms", "Parameter", "Parameters", "Conjecture", "Conjectures"),
}
_TYPE_KEYWORDS = {"Inductive", "CoInductive", "Variant", "Record", "Structure", "Class"}
# These are followed by the name that they declare.
_NAMING_KEYWORDS = commands.THEOREM_KEYWORDS | {
    *("Definition", "Fixpoint", "CoFixpoint", "Let", "Instance", "Function", "Equations"),
    *("Coercion", "Canonical", "Scheme"),
}
_NON_DECLARING_KEYWORDS = commands.PROOF_LOCAL_KEYWORDS | commands.SETTING_KEYWORDS


def _parse_assumed_names(tokens: list[str]) -> list[str]:
    """Return the names before each `:` of `a b : T` or `(a b : T) {c : U}`."""
    names, depth, is_in_type = [], 0, False
    for token in tokens:
        depth += (token in ("(", "{")) - (token in (")", "}"))
        if token == ":":
            if depth == 0:
                break
            is_in_type = True
        elif depth == 0:
            is_in_type = False
        if is_name(token) and not is_in_type:
            names.append(token)
    return names


def parse_declared_names(sentence: Sentence) -> list[str] | None:
    """Return a superset of the names that `sentence` declares, or None if they are unknown.

    Names that Coq derives from these by adding a suffix, such as `nat_ind`, are not included.
    """
    keyword = sentence.keyword
    if keyword in _NON_DECLARING_KEYWORDS:
        return []
    tokens = list(iterate_command_tokens(sentence.text))
    if keyword in _ASSUMPTION_KEYWORDS:
        # A backquote generalizes, and may declare unnamed instances.
        return None if "`" in tokens else _parse_assumed_names(tokens[1:])
    if keyword in _TYPE_KEYWORDS:
        markers = {keyword, "with", ":=", "|", "{", ";", "]"}
    elif keyword in _NAMING_KEYWORDS and is_name(tokens[1]) and "for" not in tokens[2:3]:
        markers = {keyword, "with", "Fixpoint", "CoFixpoint", "Structure"}
    elif keyword in commands.PROOF_TERMINATORS:
        markers = {"Save", "Defined"}
    elif keyword == "Add":
        markers = {"as", "Ring", "Field", "Morphism"}
    else:
        return None
    pairs = itertools.pairwise(tokens)
    names = [token for previous, token in pairs if previous in markers and is_name(token)]
    return names + [f"Build_{name}" for name in names if keyword in _TYPE_KEYWORDS]
