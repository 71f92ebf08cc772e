"""Opening the theorems of a corpus in their source file, with their proofs hidden."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whytac.base.errors import WhytacError
from whytac.base.files import read_source
from whytac.context.file_context import FileContext
from whytac.coq.recording.trace import TraceStep
from whytac.coq.syntax.sentences import Sentence
from whytac.corpus.tables import Corpus
from whytac.tactics.lexer import tokenize


class RecordedTheorem(NamedTuple):
    """A theorem whose statement starts on `line`."""

    name: str
    line: int
    # The line and column of its first step, if it has a step.
    first_step_position: tuple[int, int] | None = None


def get_recorded_theorem(corpus: Corpus, proof: int) -> RecordedTheorem:
    """Return the theorem of the proof at index `proof` in `corpus`."""
    _, name, line = corpus.proofs[proof].item()
    start, stop = np.searchsorted(corpus.steps["proof"], [proof, proof + 1])
    position = corpus.steps[start][["line", "column"]].item() if start < stop else None
    return RecordedTheorem(name=corpus.texts[name], line=line, first_step_position=position)


class TheoremFile:
    """The saved file of `context`. Opening its theorems in order runs it once."""

    def __init__(self, context: FileContext) -> None:
        self.context, self.source = context, read_source(context.file.path)
        self.sentences = context.file.load(self.source)

    def open_theorem(self, theorem: RecordedTheorem) -> list[Sentence]:
        """Run the file through the statement of `theorem` and its `Proof`; return what was run."""
        sentences, document = self.sentences, self.context.document
        end = self._find_statement(theorem) + 1
        prefix = [
            *sentences[:end],
            *filter(None, map(_get_proof_opening, sentences[end : end + 1])),
        ]
        document.advance_to(prefix)
        if document.proof is None or document.proof.is_broken:
            raise self.context.file.resolve_error(list(document.get_errors())[-1])
        return prefix

    def read_author_steps(self, theorem: RecordedTheorem) -> Sequence[TraceStep]:
        """Run the proof of `theorem` and return its steps. Call `open_theorem` afterwards."""
        document, steps = self.context.document, tuple[TraceStep, ...]()
        for count in range(self._find_statement(theorem) + 1, len(self.sentences)):
            document.advance_to(self.sentences, count=count)
            if document.proof is None:
                break
            steps = document.proof.trace.steps
            if self.sentences[count].keyword in ("Qed", "Defined"):
                break
        return steps

    def _find_statement(self, theorem: RecordedTheorem) -> int:
        """Return the index of the sentence that states `theorem`.

        Of those on its line that open a proof of its name, it is the last before its first step.
        """
        document, statement_index = self.context.document, None
        end_position = theorem.first_step_position or (theorem.line + 1, 0)
        for index, sentence in enumerate(self.sentences):
            if sentence.line == theorem.line and (sentence.line, sentence.column) < end_position:
                document.advance_to(self.sentences[: index + 1])
                proof = document.proof
                # The history has an entry before the first sentence.
                if proof and proof.name == theorem.name and proof.statement_index == index + 1:
                    statement_index = index
        if statement_index is None:
            errors = map(self.context.file.resolve_error, document.get_errors())
            raise next(errors, WhytacError(f"line {theorem.line} does not state this theorem"))
        return statement_index


def _get_proof_opening(sentence: Sentence) -> Sentence | None:
    """Return `sentence` if it is a `Proof` command, without its default tactic; else None.

    `Proof using` is part of the statement, while `Proof with` would reveal the author's proof.
    """
    if sentence.keyword != "Proof":
        return None
    for token in tokenize(sentence.text):
        if token.text == "with":
            return sentence._replace(text=sentence.text[: token.start].rstrip() + ".")
    return sentence
