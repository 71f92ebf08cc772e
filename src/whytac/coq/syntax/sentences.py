"""Splitting source text into sentences, as far as text alone determines them.

A notation can contain a dot. `recording/splitter.py` corrects the result for those.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from whytac.coq.syntax.controls import parse_control_flags, skip_blanks
from whytac.tactics.lexer import NAME_PATTERN, find_comment_end, is_name, tokenize

# Bullets and braces end without a dot.
_BULLET_OR_BRACE = re.compile(r"-+|\++|\*+|[{}]")
_SELECTOR_TOKEN = re.compile(rf"\d+|[\[\],!-]|{NAME_PATTERN}(?:\.{NAME_PATTERN})*")
_COMMENT_STRING_OR_DOTS = re.compile(r'\(\*|"[^"]*"?|\.+')
_LEGACY_ATTRIBUTES = {
    *("Local", "Global", "Polymorphic", "Monomorphic", "Program"),
    *("Cumulative", "NonCumulative", "Private"),
}


class Sentence(NamedTuple):
    """One command, tactic, bullet or brace. `line` and `column` count from 1.

    `start` is an offset in characters. `is_complete` is false only at the end of a file that stops
    inside a sentence, a comment or a string.
    """

    text: str
    start: int
    line: int
    column: int
    is_complete: bool = True

    @property
    def end(self) -> int:
        """The offset after the last character."""
        return self.start + len(self.text)

    @property
    def is_bullet_or_brace(self) -> bool:
        """Whether the sentence ends without a dot."""
        return self.is_complete and not self.text.endswith(".")

    @property
    def keyword(self) -> str:
        """The first name after any control flags and attributes, or else `Fail` or `Succeed`."""
        return _find_keyword(self.text)

    def get_position(self, offset: int) -> tuple[int, int]:
        """Return the line and column of `offset`, which is relative to `text`."""
        newline_count = self.text.count("\n", 0, offset)
        if newline_count == 0:
            return self.line, self.column + offset
        return self.line + newline_count, offset - self.text.rfind("\n", 0, offset)


def iterate_command_tokens(text: str) -> Iterator[str]:
    """Yield the tokens of the sentence `text`, from the first name after flags and attributes."""
    tokens = (token.text for token in tokenize(text[parse_control_flags(text)[1] :]))
    depth = 0
    for token in tokens:
        depth += (token == "[") - (token == "]")
        if depth == 0 and is_name(token) and token not in _LEGACY_ATTRIBUTES:
            yield from itertools.chain([token], tokens)


@functools.lru_cache(maxsize=2**16)
def _find_keyword(text: str) -> str:
    """Return `Sentence.keyword` for the sentence `text`."""
    undoing_flags = (flag.name for flag in parse_control_flags(text)[0] if flag.undoes_command)
    return next(itertools.chain(undoing_flags, iterate_command_tokens(text)), "")


def _skip_goal_selector(source: str, offset: int) -> int:
    """Return the offset after the goal selector at `offset`, such as `2:`, or else `offset`."""
    end = offset
    if source[offset : offset + 1] in "0123456789[!" or source.startswith("all", offset):
        while token := _SELECTOR_TOKEN.match(source, end):
            end = skip_blanks(source, token.end())
    return skip_blanks(source, end + 1) if end > offset and source.startswith(":", end) else offset


def _find_sentence_end(source: str, start: int, extra_endings: tuple[str, ...]) -> int | None:
    """Return the end offset of the sentence at `start`, or None if `source` ends inside it."""
    offset = _skip_goal_selector(source, parse_control_flags(source, start)[1])
    if (bullet := _BULLET_OR_BRACE.match(source, offset)) and (
        offset == start or bullet[0] in "{}"
    ):
        return bullet.end()
    while match := _COMMENT_STRING_OR_DOTS.search(source, offset):
        offset = match.end()
        if match[0] == "(*":
            offset = find_comment_end(source, match.start()) or len(source)
        elif source[offset : offset + 1] in " \t\r\n" and (
            match[0] in (".", "...") or source.endswith(extra_endings, start, offset)
        ):
            return offset
    return None


def _iterate_sentences(source: str, extra_endings: tuple[str, ...]) -> Iterator[Sentence]:
    """Yield the result of `split_sentences` lazily."""
    line, line_start, previous_start = 1, 0, 0
    start = skip_blanks(source, 0)
    while start < len(source):
        line += source.count("\n", previous_start, start)
        line_start = max(line_start, source.rfind("\n", previous_start, start) + 1)
        end = _find_sentence_end(source, start, extra_endings)
        text, column = source[start:end], start - line_start + 1
        yield Sentence(text=text, start=start, line=line, column=column, is_complete=bool(end))
        previous_start, start = start, skip_blanks(source, start + len(text))


def split_sentences(source: str, extra_endings: tuple[str, ...] = ()) -> list[Sentence]:
    """Return the sentences of `source`.

    A sentence is a bullet or a brace, or ends where white space follows `.` or `...`. White space
    after one of `extra_endings`, which end in dots, also ends a sentence.
    """
    return list(_iterate_sentences(source, extra_endings))


def find_commands(source: str, words: re.Pattern[str]) -> Iterator[Sentence]:
    """Yield every fragment of `source` that contains one of `words` and may start a command.

    It also splits after `..`, which a notation can make the end of a token and then a final dot.
    So no command is missed, whichever notations are in scope.
    """
    if offsets := [match.start() for match in words.finditer(source)]:
        for fragment in _iterate_sentences(source, ("..",)):
            if words.search(fragment.text):
                yield fragment
            if fragment.end > offsets[-1]:
                return
