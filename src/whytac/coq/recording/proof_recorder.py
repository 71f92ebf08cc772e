"""Running the sentences of a proof so that they report their steps, and storing those steps."""

import re
from collections.abc import Callable, Sequence

from whytac.base.files import compute_digest
from whytac.coq.process.toplevel import Reply
from whytac.coq.protocol import UnreadableStateError, parse_messages
from whytac.coq.recording.cache import RecordingCache
from whytac.coq.recording.checkpoints import OpenProof, RecordedProof
from whytac.coq.recording.state_parser import StateParser
from whytac.coq.recording.trace import NO_PARENT, Trace, extend_trace
from whytac.coq.syntax import commands
from whytac.coq.syntax.instrumentation import (
    InstrumentationLevel,
    Instrumented,
    generate_instrumentations,
)
from whytac.coq.syntax.sentences import Sentence
from whytac.tactics.lexer import strip_comments

_PROOF_WITH = re.compile(r".*?\bProof\b.*?\bwith (.*)\.$")
_FOCUS = re.compile(r"(\d+) ?: ?\{")
# The timeout of `observe` in ltac2/Recorder.v, in seconds.
_OBSERVATION_TIMEOUT = 1.0
# A sentence that times out is run again uninstrumented if recording can have taken this share.
_MIN_RECORDING_FRACTION = 0.1
_FALLBACK_LEVELS = {
    InstrumentationLevel.SPLIT: InstrumentationLevel.WHOLE,
    InstrumentationLevel.WHOLE: InstrumentationLevel.PLAIN,
}


class ProofRecorder:
    """Runs sentences through `send`, each at the finest instrumentation level that works.

    `timeout` is that of `send`, in seconds.
    """

    def __init__(
        self, send: Callable[[str], Reply], cache: RecordingCache | None, timeout: float
    ) -> None:
        self._send, self._cache, self._timeout = send, cache, timeout
        # The finest level allowed for each proof that failed at a finer one, by statement index.
        self._level_limits: dict[int, InstrumentationLevel] = {}
        # The statement indices of the proofs that failed at every level.
        self._exhausted_indices: set[int] = set()

    def _get_level_limit(self, proof: OpenProof) -> InstrumentationLevel:
        """Return the finest level at which the sentences of `proof` may run."""
        return self._level_limits.get(proof.statement_index, InstrumentationLevel.SPLIT)

    def lower_level(self, proof: OpenProof) -> bool:
        """Limit the failed `proof` to a coarser level, and return whether it should be run again.

        Instrumentation may have changed the effect of an earlier sentence. If it cannot have, the
        error is the user's, and the limit is removed so that the corrected proof is split again.
        """
        limit = self._get_level_limit(proof)
        if limit in _FALLBACK_LEVELS and proof.trace.steps:
            self._level_limits[proof.statement_index] = _FALLBACK_LEVELS[limit]
            return True
        if self._level_limits.pop(proof.statement_index, None):
            self._exhausted_indices.add(proof.statement_index)
        return False

    def find_restart_index(self, proofs: Sequence[OpenProof], index: int) -> int:
        """Return the history index to resume from, after a change past `index` inside `proofs`.

        A proof that failed at every level last ran unrecorded, so it must restart at its statement.
        """
        indices = self._exhausted_indices.intersection(proof.statement_index for proof in proofs)
        index = min(indices, default=index)
        self._exhausted_indices = {other for other in self._exhausted_indices if other < index}
        self._level_limits = {i: level for i, level in self._level_limits.items() if i <= index}
        return index

    def run_sentence(
        self, sentence: Sentence, proof: OpenProof, history_key: str
    ) -> tuple[OpenProof, Reply]:
        """Run `sentence` in `proof`, and return the updated proof and Coq's reply.

        `history_key` identifies all sentences before it.
        """
        if sentence.is_bullet_or_brace or sentence.keyword in commands.COMMAND_KEYWORDS:
            reply = self._send(sentence.text)
            return proof if reply.error else _apply_command(proof, sentence), reply
        level, instrumented, reply = self._run_tactic(sentence, proof, history_key)
        if reply.error:
            return proof, reply
        trace = extend_trace(proof.trace, sentence, instrumented, reply.output)
        if sentence.keyword in commands.ADMIT_TACTICS:
            trace = trace.remove_goal(instrumented.first_goal)
        return proof._replace(trace=trace, levels=proof.levels | {level}), reply

    def _run_tactic(
        self, sentence: Sentence, proof: OpenProof, history_key: str
    ) -> tuple[InstrumentationLevel, Instrumented, Reply]:
        """Run the tactic `sentence`; return the last level tried, its text, and Coq's reply."""
        finest = self._get_level_limit(proof)
        if InstrumentationLevel.LTAC2 in proof.levels and finest != InstrumentationLevel.PLAIN:
            finest = InstrumentationLevel.LTAC2
        variants = generate_instrumentations(sentence.text, proof.default_tactic, finest)
        key = compute_digest(history_key, sentence.text, finest.value)
        if cached := self._cache and self._cache.get(key):
            level, output = cached
            instrumented = next(variant for other, variant in variants if other == level)
            return level, instrumented, self._send(sentence.text)._replace(output=output)
        reply = Reply(output="")
        for level, instrumented in variants:
            # A timeout at one level would recur at the next, unless recording itself caused it.
            if level == InstrumentationLevel.PLAIN or not reply.timed_out:
                reply = self._send(instrumented.text)
                if not reply.error or (reply.timed_out and not self._is_recording_slow(reply)):
                    break
        if self._cache and not reply.error and level != InstrumentationLevel.PLAIN:
            self._cache.put(key, level, reply.output)
        return level, instrumented, reply

    def _is_recording_slow(self, reply: Reply) -> bool:
        """Return whether recording its states may be why the sentence of `reply` timed out."""
        state_count = sum(kind == "enter" for kind, _ in parse_messages(reply.output))
        return state_count * _OBSERVATION_TIMEOUT > self._timeout * _MIN_RECORDING_FRACTION


def _apply_command(proof: OpenProof, sentence: Sentence) -> OpenProof:
    """Return `proof` after `sentence`, which succeeded and is not a tactic."""
    keyword = sentence.keyword
    if keyword == "Proof" and (match := _PROOF_WITH.match(strip_comments(sentence.text))):
        return proof._replace(default_tactic=match[1])
    if sentence.is_bullet_or_brace and (match := _FOCUS.fullmatch(strip_comments(sentence.text))):
        return proof._replace(trace=proof.trace.focus_goal(int(match[1]) - 1))
    if keyword == "Restart":
        return proof._replace(trace=Trace())
    if keyword == "Undo":
        # The steps that it undid are unknown, so all earlier steps are dropped.
        return proof._replace(trace=Trace(), levels=proof.levels | {InstrumentationLevel.PLAIN})
    return proof


def store_proof(proof: OpenProof, parser: StateParser) -> RecordedProof:
    """Add the steps of `proof` to `parser.builder`, and return its levels and skipped states.

    `parser` must have resolved the names in those steps.
    """
    builder = parser.builder
    builder.begin_proof(proof.name, proof.line)
    skipped_states, rows = [], {NO_PARENT: NO_PARENT}
    for index, step in enumerate(proof.trace.steps):
        parent_row = rows[step.previous]
        try:
            state = parser.parse_state(step.state)
        except UnreadableStateError as error:
            skipped_states.append((step.line, str(error)))
            rows[index] = parent_row
        else:
            rows[index] = builder.step_count
            builder.add_step(
                step.line, step.column, step.tactic, step.label, *state, parent_row, step.subgoals
            )
    return RecordedProof(levels=proof.levels, skipped_states=skipped_states)
