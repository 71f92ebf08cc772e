"""Moving the helper lemmas that a written proof asserts to `Lemma`s above it."""

import logging
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whytac.context.edits import TextEdit, apply_edits, detect_newline
from whytac.context.patched_source import MAX_LINE_WIDTH, PatchedSource
from whytac.coq.open_file import OpenFile
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence
from whytac.proving.regressions import find_edit_regression
from whytac.proving.results import HelperLemma
from whytac.search.script import wrap_sentence
from whytac.tactics.lexer import find_comment_end

_logger = logging.getLogger(__name__)
_SPACES, _BLANK_LINE = re.compile(r"[ \t]*"), re.compile(r"[ \t]*\r?\n")
_LEADING_CLEAR = re.compile(r"\Aclear\b[^.;]*\.\s+")


class _Assertion(NamedTuple):
    """The sentences from `first` to `last` assert and prove `lemma`, below `statement`."""

    lemma: HelperLemma
    statement: int
    first: int
    last: int


def lift_lemmas(file: OpenFile, written: PatchedSource, lemmas: Sequence[HelperLemma]) -> str:
    """Return the text of `written`, with the assertions of `lemmas` in its edits as `Lemma`s.

    A proof keeps its assertions if `file` or a dependent would not compile otherwise.
    """
    source, spans, shift = written.format_text(), [], 0
    for edit in written.edits:
        spans.append(range(edit.start + shift, edit.start + shift + len(edit.text)))
        shift += len(edit.text) - (edit.end - edit.start)
    sentences = file.load(source)
    by_proof: dict[int, list[_Assertion]] = {}
    for assertion in _find_assertions(sentences, lemmas):
        if any(sentences[assertion.first].start in span for span in spans):
            by_proof.setdefault(assertion.statement, []).append(assertion)

    def list_edits(proofs: Sequence[list[_Assertion]]) -> list[TextEdit]:
        declared: set[HelperLemma] = set()
        return [
            edit for item in proofs for edit in _move_assertions(source, sentences, item, declared)
        ]

    accepted = [*by_proof.values()]
    if accepted and find_edit_regression(file, source, list_edits(accepted)):
        accepted = []
        for assertions in by_proof.values():
            if not find_edit_regression(file, source, list_edits([*accepted, assertions])):
                accepted.append(assertions)
    lifted = {assertion.lemma for assertions in accepted for assertion in assertions}
    if names := [lemma.name for lemma in dict.fromkeys(lemmas) if lemma not in lifted]:
        _logger.warning("%s could not be lifted, and stay as `assert`s", ", ".join(names))
    return apply_edits(source, list_edits(accepted))


def _find_assertions(
    sentences: Sequence[Sentence], lemmas: Sequence[HelperLemma]
) -> Iterator[_Assertion]:
    """Yield each assertion of one of `lemmas` that a proof in braces follows."""
    by_text = {f"assert ({item.name} : {item.statement}).": item for item in lemmas}
    statement_index = 0
    for index, sentence in enumerate(sentences[:-1]):
        statement_index = index if commands.opens_proof(sentence) else statement_index
        lemma = by_text.get(" ".join(sentence.text.split()))
        if lemma and sentences[index + 1].text == "{":
            depth = 0
            for last in range(index + 1, len(sentences)):
                depth += sentences[last].text.endswith("{") - (sentences[last].text == "}")
                if not depth:
                    yield _Assertion(lemma, statement_index, index, last)
                    break


def _move_assertions(
    source: str,
    sentences: Sequence[Sentence],
    assertions: Sequence[_Assertion],
    declared: set[HelperLemma],
) -> list[TextEdit]:
    """Return the edits that move one proof's `assertions`; one in `declared` is only removed."""
    declarations, removals = [], []
    for lemma, _, first, last in assertions:
        start, end = sentences[first + 2].start, sentences[last - 1].end
        column = start - source.rfind("\n", 0, start) - 1
        body = textwrap.dedent(
            " " * column + "\n".join(source[start:end].splitlines()).expandtabs(1)
        )
        if lemma not in declared:
            declared.add(lemma)
            proof = textwrap.indent(_LEADING_CLEAR.sub("", body), "  ")
            declarations.append(f"{_format_header(lemma)}\nProof.\n{proof}\nQed.\n")
        removals.append(TextEdit(sentences[first].start, sentences[last + 1].start, ""))
    statement = sentences[assertions[0].statement]
    previous_end = sentences[assertions[0].statement - 1].end if assertions[0].statement else 0
    offset = _find_next_line(source, previous_end) if previous_end else 0
    indentation = source[source.rfind("\n", 0, statement.start) + 1 : statement.start]
    text = textwrap.indent("\n".join(declarations), "" if indentation.strip() else indentation)
    if text:
        text = "\n" * bool(offset) + text + "\n" * (not _BLANK_LINE.match(source, offset))
    return [TextEdit(offset, offset, text.replace("\n", detect_newline(source))), *removals]


def _find_next_line(source: str, offset: int) -> int:
    """Return the start of the line after `offset` of `source`, or of any code before that.

    A comment on the line of `offset` stays there, and a later one stays with the next sentence.
    """
    while (spaces := _SPACES.match(source, offset)) and source.startswith("(*", spaces.end()):
        offset = find_comment_end(source, spaces.end()) or len(source)
    line_end = _BLANK_LINE.match(source, offset)
    return line_end.end() if line_end else offset


def _format_header(lemma: HelperLemma) -> str:
    """Return the sentence that states `lemma`."""
    return "\n".join(wrap_sentence(f"Lemma {lemma.name} : {lemma.statement}.", MAX_LINE_WIDTH))
