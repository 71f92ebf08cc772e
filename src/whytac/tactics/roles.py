"""Heuristic classification of a tactic's tokens: tactic names, arguments and introduced names."""

import functools
from enum import Enum, auto

from whytac.tactics.lexer import Token, is_name, tokenize

INTRO_TACTICS = {"intro", "intros", "eintros", "introv"}
# Another tactic name follows each of these.
_TACTICALS = {"now", "repeat", "try", "by", "do", "progress", "unshelve", "simple", "functional"}
# Later words of multi-word tactic names, such as `pose proof`.
_NAME_CONTINUATIONS = {"proof", "dependent", "induction", "destruction", "inversion", "equality"}
_HIGHER_ORDER_TACTICS = {"solve", "first", "intuition", "firstorder", "match", "lazymatch", "let"}
# These take `name : type` or `name := term`.
_BINDING_TACTICS = {"assert", "eassert", "enough", "set", "pose", "evar", "have", "suff"}
_NEW_NAME_KEYWORDS = {"as", "eqn", "into"}
_KEYWORDS = {"in", "using", "by", "with", "at", "until", "after", "before", "fun", "forall", ";"}


class TokenRole(Enum):
    """The syntactic role of a token in a tactic."""

    # Keywords, punctuation and literals.
    OTHER = auto()
    TACTIC_NAME = auto()
    # The first identifier among the arguments, such as `f` in `apply (f x)`.
    MAIN_ARGUMENT = auto()
    # Any other identifier in a term.
    TERM = auto()
    # A name that the tactic introduces.
    NEW_NAME = auto()


@functools.lru_cache(maxsize=2**16)
def assign_token_roles(tactic: str) -> list[tuple[Token, TokenRole]]:
    """Return each token of `tactic` with its role. At most one is the `MAIN_ARGUMENT`."""
    tokens = list(tokenize(tactic))
    texts = ["", *(token.text for token in tokens), ""]
    is_arrow_intro_pattern = {"fun", "match", "lazymatch"}.isdisjoint(texts)
    roles, tactic_name, expected_role = [], "", TokenRole.TACTIC_NAME
    for previous, text, following in zip(texts, texts[1:], texts[2:], strict=False):
        role = TokenRole.OTHER
        if expected_role == TokenRole.TACTIC_NAME and is_name(text):
            role, tactic_name = TokenRole.TACTIC_NAME, text
            name_continues = following in _NAME_CONTINUATIONS or text == "dependent"
            if text in INTRO_TACTICS:
                expected_role = TokenRole.NEW_NAME
            elif text not in _TACTICALS and not name_continues:
                is_compound = text in _HIGHER_ORDER_TACTICS or ";" in texts
                expected_role = TokenRole.TERM if is_compound else TokenRole.MAIN_ARGUMENT
        elif text in _NEW_NAME_KEYWORDS or (text == "=>" and is_arrow_intro_pattern):
            expected_role = TokenRole.NEW_NAME
        elif text in _KEYWORDS:
            expected_role = TokenRole.TACTIC_NAME if text in (";", "by") else TokenRole.TERM
        elif (
            tactic_name in _BINDING_TACTICS
            and is_name(text)
            and previous in (tactic_name, "(")
            and following in (":", ":=")
        ):
            is_first_argument = expected_role == TokenRole.MAIN_ARGUMENT
            role = TokenRole.NEW_NAME if is_first_argument else TokenRole.TERM
            expected_role = TokenRole.TERM
        elif is_name(text) and previous != "%" and (previous, following) != ("(", ":="):
            role = expected_role
            if role == TokenRole.MAIN_ARGUMENT and role in roles:
                role = TokenRole.TERM
        roles.append(role)
    return list(zip(tokens, roles, strict=True))
