"""A lexer for Coq's comments, strings and identifiers. It has no knowledge of notations."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

NAME_PATTERN = r"[^\W\d][\w']*"
_TOKEN = re.compile(
    rf"""\(\* | "[^"]*"? | {NAME_PATTERN}(?:\.{NAME_PATTERN})* | \d+ | \.+
    | \|\| | \|- | <-> | <- | -> | := | => | [^ \t\r\n]""",
    re.VERBOSE,
)
_COMMENT_DELIMITER_OR_STRING = re.compile(r'\(\*|\*\)|"[^"]*"?')
_NAME_START = re.compile(r"[^\W\d]")


class Token(NamedTuple):
    """A token's text, and its character offsets in the source. `end` is exclusive."""

    text: str
    start: int
    end: int


def find_comment_end(text: str, start: int) -> int | None:
    """Return the offset after the comment that opens at `text[start]`, or None if unterminated.

    Comments nest, and delimiters inside a string are ignored.
    """
    depth = 0
    for match in _COMMENT_DELIMITER_OR_STRING.finditer(text, start):
        depth += (match[0] == "(*") - (match[0] == "*)")
        if depth == 0:
            return match.end()
    return None


def tokenize(text: str) -> Iterator[Token]:
    """Yield the tokens of `text` without comments. An unterminated one is a last token `(*`."""
    position = 0
    while match := _TOKEN.search(text, position):
        position = match.end()
        if match[0] != "(*":
            yield Token(text=match[0], start=match.start(), end=position)
        elif comment_end := find_comment_end(text, match.start()):
            position = comment_end
        else:
            yield Token(text="(*", start=match.start(), end=len(text))
            return


def get_token_texts(text: str) -> list[str]:
    """Return the text of each token of `text`."""
    return [token.text for token in tokenize(text)]


def is_name(token_text: str) -> bool:
    """Return whether `token_text` is an identifier, qualified or not. The wildcard `_` is not."""
    return token_text != "_" and _NAME_START.match(token_text) is not None


def strip_comments(text: str) -> str:
    """Return `text` as valid UTF-8, with whitespace and comments between tokens as one space."""
    segments, position = [], 0
    for token in tokenize(text):
        segments.append(" " * (0 < position < token.start) + token.text)
        position = token.end
    return "".join(segments).encode(errors="replace").decode()


def splice_text(text: str, edits: Iterable[tuple[str, int, int]]) -> str:
    """Return `text` with `edits` applied. Each is (replacement, start, end), in ascending order."""
    segments, position = [], 0
    for replacement, start, end in edits:
        segments += [text[position:start], replacement]
        position = end
    return "".join([*segments, text[position:]])


def normalize_tactic(tactic: str) -> str:
    """Return the tokens of `tactic` joined by spaces: a key that ignores layout and comments."""
    return " ".join(get_token_texts(tactic))


@functools.lru_cache(maxsize=2**16)
def get_tactic_name(tactic: str) -> str:
    """Return the first identifier in `tactic`, or "" if there is none."""
    return next((token.text for token in tokenize(tactic) if is_name(token.text)), "")
