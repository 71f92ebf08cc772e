"""Locations in a file's proofs: the `admit`s of a sentence, and the goal at a cursor."""

import bisect
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from whytac.base.cancellation import CancellationCheck, never_cancel
from whytac.base.errors import SourceError
from whytac.context.file_context import FileContext
from whytac.coq.environment import CoqEnvironment
from whytac.coq.protocol import RECORDER, parse_goals
from whytac.coq.recording.document import Document
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence
from whytac.tactics.lexer import Token, tokenize

_UNFINISHED_PROOF_ERROR = re.compile(
    "incomplete proof|given up goals|Nested proofs|Open proofs remain|in progress"
    "|cannot be unfocused"
)


class ProofLocation(NamedTuple):
    """Coq's position: before the sentence at `sentence_index`, or inside it at its `admit`."""

    sentence_index: int
    line: int
    # `admit`, `give_up`, or a user's tactic that runs one of them.
    admit: Token | None = None
    # The goals in focus that the location refers to, from 0.
    goal_indices: tuple[int, ...] = (0,)


def get_offset(source: str, line: int, column: int | None, file: str) -> int:
    """Return the offset in `source` of `line` and `column`, or of the line's end if that is None.

    Raises a SourceError for `file` if the position does not exist.
    """
    lines = source.split("\n")
    if not 1 <= line <= len(lines) or column == 0:
        count = len(lines) - (not lines[-1])
        cause = f"no such position; lines and columns count from 1, and the file has {count} lines"
        raise SourceError(file, line, cause)
    width = len(lines[line - 1].removesuffix("\r"))
    line_start = sum(len(text) + 1 for text in lines[: line - 1])
    return line_start + (width if column is None else min(width, column - 1))


def find_admits(sentence: Sentence) -> list[Token]:
    """Return the `admit` and `give_up` tokens of `sentence`, or none if it is a command."""
    mentions_admit = any(name in sentence.text for name in commands.ADMIT_TACTICS)
    if not mentions_admit or sentence.keyword in commands.COMMAND_KEYWORDS:
        return []
    return [token for token in tokenize(sentence.text) if token.text in commands.ADMIT_TACTICS]


def is_bare_admit(sentence: Sentence, admit: Token) -> bool:
    """Return whether `sentence` contains nothing but `admit` and its final period."""
    return admit.start == 0 and sentence.text[admit.end :].strip() in (".", "...")


def replace_admit(sentence: Sentence, admit: Token, tactic: str) -> Sentence:
    """Return `sentence` with the token `admit` replaced by `tactic`."""
    text = sentence.text[: admit.start] + tactic + sentence.text[admit.end :]
    return sentence._replace(text=text)


def is_proof_opener(sentence: Sentence) -> bool:
    """Return whether `sentence` is `Proof`, `Proof using` or `Proof with`, and not `Proof term`."""
    return sentence.keyword == "Proof" and not commands.closes_proof(sentence)


def is_unfinished_proof_error(message: str) -> bool:
    """Return whether Coq's error `message` says only that a proof has not been finished."""
    return _UNFINISHED_PROOF_ERROR.search(message) is not None


def enter_admit(
    document: Document, sentences: Sequence[Sentence], index: int, admit: Token
) -> ProofLocation | None:
    """Move `document` from before `sentences[index]` to the goals that reach its `admit`.

    Return their location, or None if no goal reaches it.
    """
    sentence = sentences[index]
    line = sentence.get_position(admit.start)[0]
    if is_bare_admit(sentence, admit):
        return ProofLocation(sentence_index=index, line=line, admit=admit)
    with document.temporary_state():
        adapt = CoqEnvironment(document).adapt_to_proof_mode
    # The goals are shelved, because `by` and `solve` fail if a goal stays open.
    reporting = replace_admit(sentence, admit, adapt(f"({RECORDER}.report_goals; shelve)"))
    unshelving = sentence._replace(text="Unshelve.")
    with document.temporary_state():
        reply = document.send(reporting.text)
        admitted_goals = set(parse_goals(reply.output))
        document.send(unshelving.text)
        goals = CoqEnvironment(document).get_goals(CoqEnvironment.root)
    indices = {goal: goal_index for goal_index, goal in enumerate(goals) if goal in admitted_goals}
    if reply.error or not indices:
        return None
    shelving = replace_admit(sentence, admit, adapt("shelve"))
    document.advance_to([*sentences[:index], shelving, unshelving])
    return ProofLocation(
        sentence_index=index, line=line, admit=admit, goal_indices=tuple(sorted(indices.values()))
    )


def raise_first_error(context: FileContext) -> None:
    """Raise the first error so far that belongs to no proof or statement, if there is one."""
    document = context.document
    for before, after in itertools.pairwise(document.history if document.failures else []):
        if after.error and not before.proofs and not commands.opens_proof(after.sentence):
            error = SourceError(document.launch.path, after.sentence.line, after.error)
            raise context.file.resolve_error(error)


def move_to_offset(
    context: FileContext,
    source: str,
    offset: int,
    *,
    whole_line: bool = False,
    after_each: CancellationCheck = never_cancel,
) -> ProofLocation:
    """Move Coq to `offset` in `source`, and return the location. Call `after_each` per sentence.

    A hole at `offset`, or with `whole_line` earlier on its line, takes precedence. An offset
    between a statement and its `Proof` moves past the `Proof`.
    """
    sentences = [sentence for sentence in context.file.load(source) if sentence.is_complete]
    range_start = source.rfind("\n", 0, offset) + 1 if whole_line else offset
    touched_indices = range(
        bisect.bisect_left(sentences, range_start, key=lambda sentence: sentence.end),
        bisect.bisect_right(sentences, offset, key=lambda sentence: sentence.start),
    )
    admits = [(i, admit) for i in touched_indices for admit in find_admits(sentences[i])]
    hole_indices = [i for i, _ in admits] or [
        i for i in touched_indices if sentences[i].keyword == "Admitted"
    ]
    index = bisect.bisect_right(sentences, offset, key=lambda sentence: sentence.end)
    document = context.document
    document.advance_to(sentences[: hole_indices[0] if hole_indices else index], after_each)
    if not hole_indices and document.proof and any(map(is_proof_opener, sentences[index:][:1])):
        document.advance_to(sentences[: index + 1], after_each)
    location = enter_admit(document, sentences, *admits[0]) if admits and document.proof else None
    return location or ProofLocation(
        sentence_index=len(document.history) - 1, line=source.count("\n", 0, offset) + 1
    )


def require_open_proof(context: FileContext, location: ProofLocation) -> None:
    """Raise a SourceError unless Coq, which is at `location`, is in a proof that has no error."""
    proof = context.document.proof
    if context.document.history[-1].is_in_orphan_proof or (proof and proof.is_broken):
        raise context.file.resolve_error(list(context.document.get_errors())[-1])
    if proof is None:
        cause = "this position is outside any proof"
        raise SourceError(str(context.file.path), location.line, cause)
