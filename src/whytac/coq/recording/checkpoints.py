"""The records of a document's history."""

from typing import NamedTuple

from whytac.coq.recording.scope import Scope
from whytac.coq.recording.trace import Trace
from whytac.coq.syntax.instrumentation import InstrumentationLevel
from whytac.coq.syntax.sentences import Sentence
from whytac.corpus.builder import BuilderSavepoint


class OpenProof(NamedTuple):
    """A proof in progress. `statement_index` is the index of its statement in the history."""

    name: str
    line: int
    statement_index: int
    trace: Trace = Trace()
    # The tactic of `Proof with`.
    default_tactic: str = ""
    # The levels at which its tactic sentences ran.
    levels: frozenset[InstrumentationLevel] = frozenset()
    # One of its sentences failed, so its remaining steps are skipped and it ends as admitted.
    is_broken: bool = False


class RecordedProof(NamedTuple):
    """How a saved proof was recorded: its levels, and the line and cause of each skipped state."""

    levels: frozenset[InstrumentationLevel]
    skipped_states: list[tuple[int, str]]


class Savepoint(NamedTuple):
    """A point to roll back to: Coq's count of persistent sentences, and the builder's sizes."""

    position: int
    builder: BuilderSavepoint


class Checkpoint(NamedTuple):
    """A document's state after `sentence`."""

    sentence: Sentence
    # A digest of the text of all sentences so far.
    key: str
    savepoint: Savepoint
    saved_proof_count: int = 0
    # The open proofs, outermost first.
    proofs: tuple[OpenProof, ...] = ()
    scope: Scope = Scope()
    # The sentences, free of side effects, that reproduce this step in a Coq without the recorder.
    executed: tuple[str, ...] = ()
    error: str | None = None
    recorded_proof: RecordedProof | None = None
    # A statement failed, so Coq has no proof for the steps and the terminator that follow it.
    is_in_orphan_proof: bool = False
