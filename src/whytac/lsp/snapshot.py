"""Conversion between the protocol's positions and offsets into a text."""

import bisect
import itertools
import re

from lsprotocol import types
from pygls.workspace import PositionCodec

# The protocol's line terminators. `str.splitlines` also splits at a form feed, U+2028 and others.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]*\Z")


class Snapshot:
    """One version of a document's `text`. `codec` counts the code units of a column.

    `source` is the text for Coq. Some editors send the byte-order mark, and there it is a space,
    so that every offset stays valid.
    """

    def __init__(self, text: str, codec: PositionCodec) -> None:
        self.text, self._codec = text, codec
        self.source = f" {text[1:]}" if text.startswith("\ufeff") else text
        self._lines: list[str] = _LINE.findall(text)
        if not text.endswith(("\r", "\n")) and text:
            # The pattern also matches the empty string after an unterminated last line.
            self._lines.pop()
        self._line_offsets = [0, *itertools.accumulate(map(len, self._lines[:-1]))]

    def get_offset(self, position: types.Position) -> int:
        """Return the offset of `position`, clamped to the end of its line or of the text."""
        if position.line >= len(self._lines):
            return len(self.text)
        line = self._lines[position.line].rstrip("\r\n")
        unit_counts = itertools.accumulate(map(self._codec.client_num_units, line))
        column = sum(count <= position.character for count in unit_counts)
        return self._line_offsets[position.line] + column

    def get_position(self, offset: int) -> types.Position:
        """Return the position of the character at `offset`."""
        line = bisect.bisect_right(self._line_offsets, offset) - 1
        prefix = self.text[self._line_offsets[line] : offset]
        return types.Position(line=line, character=self._codec.client_num_units(prefix))

    def get_range(self, start: int, end: int) -> types.Range:
        """Return the range between the offsets `start` and `end`."""
        return types.Range(start=self.get_position(start), end=self.get_position(end))

    def apply_change(self, change: types.TextDocumentContentChangeEvent) -> str:
        """Return the text after `change`."""
        if isinstance(change, types.TextDocumentContentChangeWholeDocument):
            return change.text
        start, end = self.get_offset(change.range.start), self.get_offset(change.range.end)
        return self.text[:start] + change.text + self.text[end:]
