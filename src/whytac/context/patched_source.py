"""A source text with scripts in its holes, and the layout of those scripts."""

import bisect
import itertools
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from whytac.context.edits import TextEdit, apply_edits, detect_newline
from whytac.context.locations import ProofLocation, is_bare_admit
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence, split_sentences
from whytac.tactics.lexer import Token, tokenize

MAX_LINE_WIDTH = 100
_INDENT = "  "
# The most columns that wrapping leaves free for the user's text after an edit.
_MAX_RESERVED_COLUMNS = 30


def _get_line_prefix(source: str, offset: int) -> str:
    """Return the text of `source` from the start of the line to `offset`."""
    return source[source.rfind("\n", 0, offset) + 1 : offset]


def _get_indentation(source: str, offset: int) -> str:
    """Return the leading whitespace of the line of `source` that contains `offset`."""
    prefix = _get_line_prefix(source, offset)
    return prefix[: len(prefix) - len(prefix.lstrip())]


def _find_comments(text: str) -> list[str]:
    """Return the comments between the tokens of `text`, which starts and ends with a token."""
    tokens = list(tokenize(text))
    separators = (text[a.end : b.start].strip() for a, b in itertools.pairwise(tokens))
    return [separator for separator in separators if separator]


@dataclass(frozen=True, kw_only=True)
class PatchedSource:
    """An `original` text with `edits`, and the `sentences` of the result. It is immutable.

    Offsets and lines are those of `original`, so an edit neither moves nor splits the other
    sentences again. A new or changed sentence is positioned by its end: its `end`, and the offset
    of any token after the edit, are valid in `original`.
    """

    original: str
    sentences: Sequence[Sentence]
    # Disjoint, and in ascending order.
    edits: tuple[TextEdit, ...] = ()

    def format_text(self) -> str:
        """Return the text after all the edits."""
        return apply_edits(self.original, self.edits)

    def _splice_sentences(
        self, edit: TextEdit, indices: range, texts: Sequence[str], *, goes_first: bool = False
    ) -> Self:
        """Return this source with `edit`, which replaces the sentences at `indices` by `texts`.

        With `goes_first`, it precedes the earlier insertions at its offset.
        """
        anchor = self.sentences[indices.stop - 1]
        new_sentences = [anchor._replace(text=text, start=anchor.end - len(text)) for text in texts]
        find_index = bisect.bisect_left if goes_first else bisect.bisect_right
        edit_index = find_index(self.edits, edit[:2], key=lambda other: other[:2])
        return type(self)(
            original=self.original,
            sentences=[
                *self.sentences[: indices.start],
                *new_sentences,
                *self.sentences[indices.stop :],
            ],
            edits=(*self.edits[:edit_index], edit, *self.edits[edit_index:]),
        )

    def _replace_token(self, index: int, token: Token, text: str) -> Self:
        """Return this source with `token` of sentence `index` replaced by the one-line `text`."""
        sentence = self.sentences[index]
        start, end = sentence.start + token.start, sentence.start + token.end
        edit = TextEdit(start=start, end=end, text=self._wrap_text(text, start, end))
        new_text = sentence.text[: token.start] + text + sentence.text[token.end :]
        return self._splice_sentences(edit, range(index, index + 1), [new_text])

    def _wrap_text(self, text: str, start: int, end: int) -> str:
        """Return `text`, broken at spaces if it overflows the line between `start` and `end`."""
        prefix = _get_line_prefix(self.original, start).expandtabs()
        suffix = self.original[end : end + MAX_LINE_WIDTH].partition("\n")[0].rstrip()
        # A space in a string literal must stay.
        if len(prefix + text + suffix) <= MAX_LINE_WIDTH or '"' in text:
            return text
        lines = textwrap.wrap(
            text,
            width=MAX_LINE_WIDTH - min(len(suffix), _MAX_RESERVED_COLUMNS),
            initial_indent=prefix,
            subsequent_indent=_get_indentation(self.original, start) + _INDENT,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return detect_newline(self.original).join(lines).removeprefix(prefix)

    def replace_keyword(self, index: int, text: str) -> Self:
        """Return this source with the keyword of sentence `index` replaced by `text`."""
        sentence = self.sentences[index]
        token = next(token for token in tokenize(sentence.text) if token.text == sentence.keyword)
        return self._replace_token(index, token, text)

    def insert_command(self, index: int, command: str, statement_index: int) -> Self:
        """Return this source with `command` before sentence `index`, on a line of its own.

        The line is indented like the sentence at `statement_index`.
        """
        indentation = _get_indentation(self.original, self.sentences[statement_index].start)
        offset = self.sentences[index - 1].end
        text = detect_newline(self.original) + indentation + command
        return self._splice_sentences(
            TextEdit(start=offset, end=offset, text=text),
            range(index, index),
            [command],
            goes_first=index == statement_index + 1,
        )

    def get_script_width(self, location: ProofLocation) -> int:
        """Return the number of columns that are left for a script on new lines at `location`."""
        return MAX_LINE_WIDTH - len(self._get_script_indentation(location).expandtabs())

    def _get_script_indentation(self, location: ProofLocation) -> str:
        """Return the indentation of a script that starts on a new line at `location`."""
        index = location.sentence_index
        if location.admit:
            return _get_indentation(self.original, self.sentences[index].start) + _INDENT
        previous = self.sentences[index - 1]
        if previous.is_bullet_or_brace or previous.keyword in commands.COMMAND_KEYWORDS:
            return _get_indentation(self.original, previous.start) + _INDENT
        return _get_indentation(self.original, previous.end)

    def fill_hole(self, location: ProofLocation, lines: Sequence[str]) -> Self:
        """Return this source with `lines` in the hole at `location`.

        For an `admit` inside a larger sentence, `lines` holds that whole sentence.
        """
        index, admit = location.sentence_index, location.admit
        if admit and not is_bare_admit(self.sentences[index], admit):
            (text,) = lines
            suffix_length = len(self.sentences[index].text) - admit.end
            tactic = text[admit.start : len(text) - suffix_length]
            return self._replace_token(index, admit, tactic)
        texts = [sentence.text for sentence in split_sentences("\n".join(lines))]
        if admit:
            sentence = self.sentences[index]
            lines = [*lines[:-1], " ".join([lines[-1], *_find_comments(sentence.text)])]
            text = self._format_script(location, lines, sentence.start, "")
            edit = TextEdit(start=sentence.start, end=sentence.end, text=text)
            return self._splice_sentences(edit, range(index, index + 1), texts)
        previous = self.sentences[index - 1]
        if sibling := self._find_sibling_bullet(index, texts[0]):
            line_start = detect_newline(self.original) + _get_indentation(
                self.original, sibling.start
            )
            text = "".join(line_start + line for line in lines)
            edit = TextEdit(start=previous.end, end=previous.end, text=text)
            return self._splice_sentences(edit, range(index, index), texts)
        continues_line = previous.is_bullet_or_brace or (
            len(lines) == 1
            and texts[0].endswith(".")
            and previous.keyword not in commands.THEOREM_KEYWORDS | {"Proof"}
        )
        text = self._format_script(location, lines, previous.end, " " if continues_line else None)
        edit = TextEdit(start=previous.end, end=previous.end, text=text)
        return self._splice_sentences(edit, range(index, index), texts)

    def _find_sibling_bullet(self, index: int, text: str) -> Sentence | None:
        """Return the last bullet `text` of the proof before sentence `index`, if it is a bullet."""
        if text.strip("-+*"):
            return None
        proof_sentences = itertools.takewhile(
            lambda sentence: sentence.keyword not in commands.THEOREM_KEYWORDS | {"Proof"},
            reversed(self.sentences[:index]),
        )
        return next((sentence for sentence in proof_sentences if sentence.text == text), None)

    def _format_script(
        self, location: ProofLocation, lines: Sequence[str], offset: int, separator: str | None
    ) -> str:
        """Return the text to insert at `offset` for `lines`, aligned under the first.

        They follow `separator` on the current line, unless it is None or they do not fit there.
        """
        newline = detect_newline(self.original)
        prefix = _get_line_prefix(self.original, offset) + (separator or "")
        indentation = self._get_script_indentation(location)
        overflows = len(prefix.expandtabs()) + max(map(len, lines)) > MAX_LINE_WIDTH
        if separator is None or (overflows and len(indentation) < len(prefix)):
            return "".join(newline + indentation + line for line in lines)
        alignment = "".join(character if character == "\t" else " " for character in prefix)
        return separator + (newline + alignment).join(lines)
