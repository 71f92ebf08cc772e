"""Finding declarations of notations with a token that looks like the end of a sentence."""

import re
from typing import NamedTuple

from whytac.coq.syntax.controls import STRING_PATTERN
from whytac.tactics.lexer import NAME_PATTERN

# A declaration up to its `:=` or its final dot. Matches inside comments are harmless.
_DECLARATION_HEAD = re.compile(
    r'(?:Notation|Infix)\b((?:"[^"]*"|\(\*.*?\*\)|[^".:]|:(?!=))*+)', re.DOTALL
)
_STRING = re.compile(STRING_PATTERN)
# The other words of a notation's string are its tokens.
_PLACEHOLDER = re.compile(rf"{NAME_PATTERN}|\.\.")


class DotNotation(NamedTuple):
    """A `token` that ends in a dot, and the token before it in its notation, or else `""`."""

    token: str
    previous_token: str

    def may_continue(self, text: str) -> bool:
        """Return whether this notation could make the final dot of `text` part of a term."""
        return text.rstrip(".").endswith(self.token.rstrip(".")) and self.previous_token in text


# Stands for the notations of a library whose source is not available.
ANY_DOT_NOTATION = DotNotation(token=".", previous_token="")


def find_dot_notations(source: str) -> frozenset[DotNotation]:
    """Return a superset of the notations with a token that ends in a dot that `source` declares."""
    notations = set()
    for head in _DECLARATION_HEAD.findall(source):
        for string in _STRING.findall(head):
            previous_token = ""
            for word in string[1:-1].split():
                if not _PLACEHOLDER.fullmatch(word):
                    token = word[1:-1] if len(word) > 2 and word[0] == word[-1] == "'" else word
                    if token.endswith(".") and token != "..":
                        notations.add(DotNotation(token=token, previous_token=previous_token))
                    previous_token = token
    return frozenset(notations)
