"""Iteration over the holes and the broken proofs of a file."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from whytac.base.cancellation import CancellationCheck, never_cancel
from whytac.base.errors import SourceError
from whytac.context.file_context import FileContext
from whytac.context.locations import (
    ProofLocation,
    enter_admit,
    find_admits,
    is_unfinished_proof_error,
)
from whytac.coq.environment import CoqEnvironment
from whytac.coq.recording.checkpoints import OpenProof
from whytac.coq.recording.document import Document
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence, iterate_command_tokens
from whytac.tactics.lexer import Token, is_name, splice_text, tokenize

# How `Show Existentials` marks a goal that `admit` has closed.
GIVEN_UP_MARKER = "(given up"


class BrokenProof(NamedTuple):
    """A proof that is treated as admitted, because its sentence at `line` fails with `error`."""

    lemma: str
    line: int
    error: str


class _SentenceFailedError(Exception):
    """Stops `Document.advance_to` after a sentence that failed."""


def find_broken_proofs(document: Document) -> list[BrokenProof]:
    """Return the broken proofs among the sentences that `document` has run."""
    pairs = itertools.pairwise(document.history if document.failures else [])
    return [
        proof
        for before, after in pairs
        if after.error
        and not is_unfinished_proof_error(after.error)
        and (proof := _create_broken_proof(before.proofs, after.sentence, after.error))
    ]


def _create_broken_proof(
    proofs: Sequence[OpenProof], sentence: Sentence, error: str
) -> BrokenProof | None:
    """Return the proof that `error` in `sentence` breaks, where `proofs` are open, or None."""
    if commands.opens_proof(sentence) and not is_unfinished_proof_error(error):
        keyword, *following = iterate_command_tokens(sentence.text)
        is_named = keyword != "Goal" and any(map(is_name, following[:1]))
        lemma = following[0] if is_named else keyword
    elif proofs:
        lemma = proofs[-1].name
    else:
        return None
    return BrokenProof(lemma=lemma, line=sentence.line, error=error)


def visit_holes(
    context: FileContext,
    sentences: Sequence[Sentence],
    *,
    check_cancelled: CancellationCheck = never_cancel,
) -> Iterator[ProofLocation | BrokenProof]:
    """Yield each hole and broken proof of `sentences`, in order, with Coq at the hole."""
    offset = 0
    finder = HoleFinder(context, sentences, check_cancelled)
    while next_item := finder.find_next(offset):
        item, offset = next_item
        yield item


class HoleFinder:
    """Finds the holes of `sentences`: each `admit`, and the end of each unfinished proof.

    Coq is queried only at an `admit`, at an `Admitted`, at an error, and at the end of the file.
    """

    def __init__(
        self,
        context: FileContext,
        sentences: Sequence[Sentence],
        check_cancelled: CancellationCheck = never_cancel,
    ) -> None:
        self._context, self._check_cancelled = context, check_cancelled
        self._sentences = sentences
        # Only the last sentence can be incomplete.
        self._count = len(sentences) - (bool(sentences) and not sentences[-1].is_complete)

    @property
    def _document(self) -> Document:
        """The file's current document."""
        return self._context.document

    def find_next(self, offset: int) -> tuple[ProofLocation | BrokenProof, int] | None:
        """Return the first item at or after `offset` and the offset to resume from, or None.

        Coq is left at a hole. If a command outside any proof, other than a statement, fails on the
        way to an item, its error is raised instead.
        """
        if not self._count or offset > self._sentences[self._count - 1].end:
            return None
        command_error: SourceError | None = None
        while True:
            start_index = bisect.bisect_right(
                self._sentences, offset, hi=self._count, key=lambda sentence: sentence.end
            )
            index, error = self._advance_until_failure(
                start_index, self._find_stop(start_index, offset)
            )
            proofs = self._document.history[index].proofs
            if error and not _create_broken_proof(proofs, self._sentences[index], error):
                line = self._sentences[index].line
                command_error = command_error or SourceError(
                    self._document.launch.path, line, error
                )
                item, offset = None, self._sentences[index].end
            else:
                item, offset = self._inspect_stop(start_index, index, offset, error)
            if item and command_error:
                raise self._context.file.resolve_error(command_error)
            if item:
                return item, offset
            if index == self._count:
                return None

    def _find_stop(self, start_index: int, offset: int) -> int:
        """Return the first index from `start_index` with `admit` or `Admitted` from `offset` on."""
        for index in range(start_index, self._count):
            sentence = self._sentences[index]
            is_admitted = "Admitted" in sentence.text and sentence.keyword == "Admitted"
            if (is_admitted and sentence.start >= offset) or _find_admit(sentence, offset):
                return index
        return self._count

    def _move_before(self, index: int) -> None:
        """Move Coq to the state before the sentence at `index`."""
        self._document.advance_to(self._sentences, self._check_cancelled, count=index)

    def _advance_until_failure(self, start_index: int, stop_index: int) -> tuple[int, str | None]:
        """Run to `stop_index`, or to the first failure from `start_index` on.

        Return the index of that sentence, and its error if it failed.
        """
        document = self._document

        def stop_after_failure() -> None:
            """Raise if the last sentence failed and is not before `start_index`."""
            self._check_cancelled()
            if document.history[-1].error and len(document.history) > start_index + 1:
                raise _SentenceFailedError

        with suppress(_SentenceFailedError):
            document.advance_to(self._sentences, stop_after_failure, count=stop_index)
        for index, checkpoint in enumerate(document.history[start_index + 1 :], start_index):
            if checkpoint.error:
                return index, checkpoint.error
        return stop_index, None

    def _inspect_stop(
        self, start_index: int, index: int, offset: int, error: str | None
    ) -> tuple[ProofLocation | BrokenProof | None, int]:
        """Return the item, if any, up to the stop or `error` at `index`, and the next offset."""
        is_file_end = index == self._count
        sentence = self._sentences[index - is_file_end]
        proofs = self._document.history[index].proofs
        broken_proof = None
        if error:
            broken_proof = _create_broken_proof(proofs, sentence, error)
            if not is_unfinished_proof_error(error):
                return broken_proof, sentence.end
        admit = None if error or is_file_end else _find_admit(sentence, offset)
        if is_file_end:
            next_offset = sentence.end + 1
        elif error:
            next_offset = sentence.end
        else:
            next_offset = sentence.start + (admit.end if admit else 1)
        is_visited = error is not None and sentence.start < offset
        if not proofs or proofs[-1].is_broken or is_visited:
            return None, next_offset
        first_index = max(start_index, proofs[-1].statement_index)
        if hidden := self._find_hidden_admit(range(first_index, index), offset):
            return hidden
        self._move_before(index)
        if admit:
            return enter_admit(self._document, self._sentences, index, admit), next_offset
        if self._has_goals():
            line = self._get_end_line(index)
            return ProofLocation(sentence_index=index, line=line), next_offset
        is_saver = sentence.keyword in commands.PROOF_SAVERS
        return (broken_proof if is_saver and not self._count_given_up() else None), next_offset

    def _get_end_line(self, index: int) -> int:
        """Return the line to report for the goals left before the sentence at `index`."""
        if index < self._count and self._sentences[index].keyword in commands.PROOF_TERMINATORS:
            return self._sentences[index].line
        last = self._sentences[index - 1]
        return last.get_position(len(last.text))[0] if index == self._count else last.line

    def _has_goals(self) -> bool:
        """Return whether the open proof has a goal left, in focus or not."""
        with self._document.temporary_state():
            environment = CoqEnvironment(self._document)
            return bool(environment.get_goals(environment.focus_next_goal(environment.root)[0]))

    def _count_given_up(self) -> int:
        """Return the number of goals that the open proof has given up."""
        reply = self._document.send("Show Existentials.", persistent=False)
        return reply.output.count(GIVEN_UP_MARKER)

    def _find_hidden_admit(self, indices: range, offset: int) -> tuple[ProofLocation, int] | None:
        """Return the first location in `indices` where a user's tactic gives up a goal, or None.

        Also return the offset after that tactic. Tactics before `offset` are ignored.
        """
        tactic_indices = [index for index in indices if _may_hide_admit(self._sentences[index])]
        if not tactic_indices:
            return None
        self._move_before(indices.stop)
        if not self._count_given_up():
            return None
        for index in tactic_indices:
            sentence = self._sentences[index]
            self._move_before(index)
            for token in self._find_admitting_tokens(sentence):
                if sentence.start + token.start >= offset and (
                    location := enter_admit(self._document, self._sentences, index, token)
                ):
                    return location, sentence.start + token.end
        return None

    def _find_admitting_tokens(self, sentence: Sentence) -> list[Token]:
        """Return the tokens by which `sentence`, the next one to run, gives up goals.

        They are the occurrences of one name, or else one token that spans the whole tactic.
        """
        count_before = self._count_given_up()

        def gives_up(text: str) -> bool | None:
            """Return whether running `text` gives up a goal, or None if it fails."""
            with self._document.temporary_state():
                if self._document.send(text).error:
                    return None
                return self._count_given_up() > count_before

        if not gives_up(sentence.text):
            return []
        tokens = list(tokenize(sentence.text))
        for name in dict.fromkeys(token.text for token in reversed(tokens) if is_name(token.text)):
            occurrences = [token for token in tokens if token.text == name]
            changes = (("shelve", token.start, token.end) for token in occurrences)
            if gives_up(splice_text(sentence.text, changes)) is False:
                return occurrences
        tactic = sentence.text[: tokens[-1].start]
        return [Token(text=tactic, start=0, end=len(tactic))]


def _find_admit(sentence: Sentence, offset: int) -> Token | None:
    """Return the first `admit` of `sentence` at or after the file's `offset`, or None."""
    admits = find_admits(sentence)
    return next((admit for admit in admits if sentence.start + admit.start >= offset), None)


def _may_hide_admit(sentence: Sentence) -> bool:
    """Return whether `sentence` is a tactic without a literal `admit`."""
    is_command = sentence.is_bullet_or_brace or sentence.keyword in commands.COMMAND_KEYWORDS
    return not is_command and not find_admits(sentence)
