"""Edits of a text."""

from collections.abc import Iterable
from typing import NamedTuple

from whytac.tactics.lexer import splice_text


class TextEdit(NamedTuple):
    """The replacement of the characters from `start` to `end` by `text`."""

    start: int
    end: int
    text: str

    def apply_to(self, source: str) -> str:
        """Return `source` after this edit."""
        return apply_edits(source, [self])


def apply_edits(source: str, edits: Iterable[TextEdit]) -> str:
    """Return `source` after `edits`, which are disjoint and in ascending order."""
    return splice_text(source, ((edit.text, edit.start, edit.end) for edit in edits))


def detect_newline(source: str) -> str:
    """Return the line terminator that `source` uses."""
    return "\r\n" if "\r\n" in source else "\n"
