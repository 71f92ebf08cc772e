"""Running the open proof again from its statement, with changes, in a temporary state."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from whytac.coq.environment import CoqEnvironment
from whytac.coq.recording.document import Document
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence
from whytac.suggesting.diagnosis.request import DiagnosisRequest


def list_proof_sentences(document: Document) -> list[Sentence]:
    """Return the statement of the open proof of `document`, and its steps so far.

    Commands whose effect outlasts the proof are left out, because `Abort` does not undo them.
    """
    assert document.proof, "callers have an open proof"
    statement, *rest = document.history[document.proof.statement_index :]
    steps = (item.sentence for item in rest if item.executed)
    return [statement.sentence, *filter(commands.is_proof_step, steps)]


@contextmanager
def abort_proof(request: DiagnosisRequest) -> Iterator[None]:
    """Leave the open proof. On exit, Coq is back in its previous state."""
    document = request.environment.document
    request.disable_notation()
    with document.temporary_state():
        document.send("Abort.")
        yield


def replay_sentences(
    request: DiagnosisRequest, sentences: Iterable[Sentence]
) -> DiagnosisRequest | None:
    """Run `sentences`, which open a proof, and return `request` for that proof.

    Call it inside `abort_proof`. Return None if a sentence fails, or at the deadline.
    """
    document = request.environment.document
    for sentence in sentences:
        timeout = request.remaining_seconds
        if not timeout or document.send(sentence.text, timeout).error:
            return None
    return request.replace_environment(CoqEnvironment(document))
