"""A file as far as Coq has run it, with its proofs recorded.

Recording a library and following a file in an editor use this same class, so the states that a
model learns from and those that it is asked about have the same form.

An error costs only its sentence, or the proof that contains it. A broken proof's remaining steps
are skipped, and it is admitted where it ends, so that later sentences can still use its lemma.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from whytac.base import limits
from whytac.base.cancellation import CancellationCheck, never_cancel
from whytac.base.errors import SourceError
from whytac.base.files import compute_digest
from whytac.coq.process.restartable import RestartableToplevel
from whytac.coq.process.toplevel import Alarm, Reply
from whytac.coq.project.workspace import LaunchConfig
from whytac.coq.recording import scope
from whytac.coq.recording.cache import RecordingCache
from whytac.coq.recording.checkpoints import Checkpoint, OpenProof, Savepoint
from whytac.coq.recording.proof_recorder import ProofRecorder, store_proof
from whytac.coq.recording.scope import Scope, ScopeSnapshot
from whytac.coq.recording.state_parser import StateParser
from whytac.coq.syntax import commands, declarations
from whytac.coq.syntax.sentences import Sentence, iterate_command_tokens
from whytac.coq.versions import canonicalize_library
from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.tables import Corpus, CorpusFile

_INCOMPLETE_MESSAGE = "the file ends inside this sentence, or inside a comment or a string in it"
_MAX_QUOTED_CHARACTERS = 60


class Document:
    """A Coq process that runs the sentences of one file, each for at most `timeout` seconds.

    `history[i]` is the state after `i` sentences, and `failures` lists those with an error.
    `report_progress` receives the number of sentences run.
    """

    def __init__(
        self,
        launch: LaunchConfig,
        timeout: float = limits.SENTENCE_TIMEOUT,
        *,
        cache: RecordingCache | None = None,
        report_progress: Callable[[int], None] = lambda _sentence_count: None,
        check_cancelled: CancellationCheck = never_cancel,
    ) -> None:
        self.launch, self._cache, self._report_progress = launch, cache, report_progress
        self.builder = CorpusBuilder()
        self.state_parser = StateParser(self, self.builder)
        self._coq = RestartableToplevel(launch, timeout, check_cancelled)
        self._recorder = ProofRecorder(self.send, cache, timeout)
        start = Sentence(text="", start=0, line=1, column=1)
        self.history = [Checkpoint(sentence=start, key="", savepoint=self.create_savepoint())]
        self.failures: list[Checkpoint] = []
        # The reply to each sentence that timed out, by `Checkpoint.key`. It survives a rewind.
        self._timeouts: dict[str, Reply] = {}
        # The last argument of `advance_to`, of which the history is a prefix.
        self._sentences: Sequence[Sentence] = ()
        # The last snapshot, with the `scope_checkpoint` at which it was taken.
        self._snapshot: tuple[Checkpoint, ScopeSnapshot] | None = None

    def close(self) -> None:
        """Stop Coq, and save the recording cache."""
        self._coq.close()
        if self._cache:
            self._cache.save()

    @property
    def pid(self) -> int:
        """The process id of Coq."""
        return self._coq.toplevel.pid

    @property
    def proof(self) -> OpenProof | None:
        """The innermost open proof, if any."""
        proofs = self.history[-1].proofs
        return proofs[-1] if proofs else None

    @property
    def scope_checkpoint(self) -> Checkpoint:
        """The last checkpoint at which the global names or the open proofs may have changed."""
        return self.history[self.history[-1].scope.last_change_index]

    def get_errors(self) -> Iterator[SourceError]:
        """Yield the error of each failed sentence, in order."""
        for checkpoint in self.failures:
            yield SourceError(self.launch.path, checkpoint.sentence.line, checkpoint.error or "")

    def advance_to(
        self,
        sentences: Sequence[Sentence],
        after_each: Callable[[], None] = lambda: None,
        *,
        count: int | None = None,
    ) -> None:
        """Bring Coq to the end of the first `count` of `sentences`, or of all of them.

        Only sentences from the first changed one on are run, with a call of `after_each` after
        each. Passing the same list again, unchanged or extended, skips the comparison.
        """
        count = len(sentences) if count is None else min(count, len(sentences))
        shared_count = min(count, len(self.history) - 1)
        if sentences is not self._sentences:
            indices = range(shared_count)
            changed = (i for i in indices if sentences[i] != self.history[i + 1].sentence)
            shared_count = next(changed, shared_count)
        if shared_count < len(self.history) - 1:
            proofs = self.history[shared_count].proofs
            shared_count = self._recorder.find_restart_index(proofs, shared_count)
        self._rewind_history(shared_count)
        self._sentences = sentences
        while len(self.history) <= count:
            self._run_sentence(sentences[len(self.history) - 1])
            self._report_progress(len(self.history) - 1)
            after_each()

    def send(
        self,
        text: str,
        timeout: float | None = None,
        *,
        persistent: bool = True,
        alarm: Alarm | None = None,
    ) -> Reply:
        """Run `text` without its side effects, and return the reply; see `RestartableToplevel`."""
        return self._coq.send(
            self.launch.sanitize(text), timeout, persistent=persistent, alarm=alarm
        )

    def run_query(self, command: str) -> str:
        """Return the output of whytac's own `command`. Raise `SourceError` if it fails."""
        reply = self.send(command, limits.SENTENCE_TIMEOUT, persistent=False)
        if reply.error:
            cause = f"Coq refused whytac's `{command[:_MAX_QUOTED_CHARACTERS]}`: {reply.error}"
            raise SourceError(self.launch.path, self.history[-1].sentence.line, cause)
        return reply.output

    def create_savepoint(self) -> Savepoint:
        """Return the current state of Coq and of the builder, for `rollback`."""
        return Savepoint(position=self._coq.position, builder=self.builder.create_savepoint())

    def rollback(self, savepoint: Savepoint) -> None:
        """Undo what was sent or recorded since `savepoint`, without changing the history."""
        self.builder.rollback(savepoint.builder)
        self._coq.rollback(savepoint.position)

    @contextmanager
    def temporary_state(self) -> Iterator[None]:
        """Undo on exit what the block sent or recorded. The block must not call `advance_to`."""
        savepoint = self.create_savepoint()
        try:
            yield
        finally:
            self.rollback(savepoint)
            self.state_parser.clear_name_cache(self.history[-1].scope.sections)

    def _rewind_history(self, count: int) -> None:
        """Return to the state after the first `count` sentences of the history."""
        while len(self.history) > count + 1:
            if self.history.pop().error:
                self.failures.pop()
        self.rollback(self.history[-1].savepoint)
        self.state_parser.clear_name_cache(self.history[-1].scope.sections)

    def _run_sentence(self, sentence: Sentence) -> None:
        """Run `sentence` and append its checkpoint, or rewind to run its proof again."""
        previous = self.history[-1]
        state = Checkpoint(
            sentence=sentence,
            key=compute_digest(previous.key, sentence.text),
            savepoint=previous.savepoint,
            proofs=previous.proofs,
            scope=previous.scope,
        )
        text = self.launch.sanitize(sentence.text)
        is_in_broken_proof = bool(state.proofs) and state.proofs[-1].is_broken
        result: Checkpoint | None
        if not sentence.is_complete:
            result = _mark_broken(state)._replace(error=_INCOMPLETE_MESSAGE)
        elif not text.strip() or commands.changes_output(sentence):
            # The user's output settings would change what the recorder prints.
            result = state._replace(is_in_orphan_proof=previous.is_in_orphan_proof)
        elif previous.is_in_orphan_proof and commands.closes_proof(sentence):
            result = state
        elif (previous.is_in_orphan_proof or is_in_broken_proof) and commands.is_proof_step(
            sentence
        ):
            result = state._replace(is_in_orphan_proof=previous.is_in_orphan_proof)
        elif is_in_broken_proof and commands.closes_proof(sentence):
            result = self._close_broken_proof(state)
        else:
            result = self._execute_sentence(state, text)
            if result and previous.is_in_orphan_proof and not commands.opens_proof(sentence):
                # Commands such as `Open Scope` may stand inside a proof.
                is_setting = sentence.keyword in commands.SETTING_KEYWORDS
                result = result._replace(is_in_orphan_proof=result.is_in_orphan_proof or is_setting)
        if result:
            self._append_checkpoint(result)

    def _append_checkpoint(self, state: Checkpoint) -> None:
        """Complete `state` with Coq's open proofs and a savepoint, and add it to the history."""
        coq, index = self._coq.toplevel, len(self.history)
        proofs, new_scope = state.proofs[: coq.open_proofs], state.scope
        if coq.open_proofs > len(proofs):
            line = state.sentence.line
            proofs += (OpenProof(name=coq.proof_name, line=line, statement_index=index),)
        if len(proofs) != len(self.history[-1].proofs) or not (
            proofs and commands.is_proof_step(state.sentence)
        ):
            new_scope = new_scope._replace(last_change_index=index)
        checkpoint = state._replace(
            savepoint=self.create_savepoint(),
            saved_proof_count=self.builder.proof_count,
            proofs=proofs,
            scope=new_scope,
        )
        self.history.append(checkpoint)
        if checkpoint.error:
            self.failures.append(checkpoint)

    def _execute_sentence(self, state: Checkpoint, text: str) -> Checkpoint | None:
        """Send `text` for the sentence of `state`, and return the updated state.

        Return None if the history was rewound to run the proof at a coarser level.
        """
        sentence, keyword = state.sentence, state.sentence.keyword
        if state.key in self._timeouts:
            return self._recover_from_error(state, text, self._timeouts[state.key])
        if not state.proofs:
            if keyword in commands.SCOPE_KEYWORDS:
                state = state._replace(scope=self._end_segment(state.scope))
            reply = self.send(text)
        else:
            proof = state.proofs[-1]
            if keyword in commands.PROOF_TERMINATORS:
                state = state._replace(scope=self._persist_snapshot(state))
            if keyword in commands.PROOF_SAVERS:
                # Afterwards the lemma's own name could shadow another.
                goals = (step.state for step in proof.trace.steps if step.state)
                self.state_parser.resolve_goal_names(goals)
            proof, reply = self._recorder.run_sentence(
                sentence._replace(text=text), proof, self.history[-1].key
            )
            state = state._replace(proofs=(*state.proofs[:-1], proof))
        if reply.timed_out:
            self._timeouts[state.key] = reply._replace(output="")
        if reply.error:
            return self._recover_from_error(state, text, reply)
        state = state._replace(
            executed=(*state.executed, text),
            scope=state.scope.apply_command(sentence, self.builder.scope_change_count),
        )
        if self._coq.toplevel.open_proofs < len(state.proofs):
            if keyword in commands.PROOF_SAVERS:
                recorded = store_proof(state.proofs[-1], self.state_parser)
                state = state._replace(recorded_proof=recorded)
            self.state_parser.invalidate_name(state.proofs[-1].name)
        elif keyword not in commands.NON_DEFINING_KEYWORDS and (
            not state.proofs or keyword in commands.COMMAND_KEYWORDS
        ):
            self.state_parser.clear_name_cache(state.scope.sections)
        return state

    def _recover_from_error(self, state: Checkpoint, text: str, reply: Reply) -> Checkpoint | None:
        """Return the state after `text` failed with `reply`, or None; see `_execute_sentence`."""
        sentence, proofs = state.sentence, state.proofs
        is_statement = commands.opens_proof(sentence)
        if proofs and (
            sentence.keyword in commands.BLOCK_KEYWORDS
            or (is_statement and not self._allows_nested_proofs())
        ):
            # The open proof has no terminator. If it is broken, it has been reported already.
            error = state.error or (None if proofs[-1].is_broken else reply.error)
            return self._execute_sentence(
                self._close_broken_proof(state)._replace(error=error), text
            )
        may_retry = proofs and not (is_statement or reply.timed_out or proofs[-1].is_broken)
        if may_retry and self._recorder.lower_level(proofs[-1]):
            self._rewind_history(proofs[-1].statement_index)
            return None
        state = state._replace(error=self._format_error(text, reply))
        if not proofs or is_statement:
            # Outside a proof, a command that whytac does not know may be a statement too.
            return state._replace(is_in_orphan_proof=not commands.closes_proof(sentence))
        if commands.closes_proof(sentence):
            return self._close_broken_proof(state)
        return _mark_broken(state)

    def _allows_nested_proofs(self) -> bool:
        """Return whether Coq accepts a statement inside the open proof."""
        savepoint = self.create_savepoint()
        error = self.send("Goal Prop.").error
        self.rollback(savepoint)
        return error is None

    def _format_error(self, text: str, reply: Reply) -> str | None:
        """Return the error of `reply` with terms in the user's notation, by resending `text`."""
        if reply.timed_out or reply.crashed:
            return reply.error
        savepoint = self.create_savepoint()
        self.send("Unset Printing All.")
        error = self.send(text).error or reply.error
        self.rollback(savepoint)
        return error

    def _close_broken_proof(self, state: Checkpoint) -> Checkpoint:
        """End the innermost proof of `state`, and return the updated state.

        The proof is admitted, or aborted if its text aborts it or if it cannot be admitted.
        """
        state = state._replace(scope=self._persist_snapshot(state))
        tokens = list(iterate_command_tokens(state.sentence.text))
        ending = "Abort." if tokens[:1] == ["Abort"] else "Admitted."
        if tokens[:2] == ["Abort", "All"]:
            ending = "Abort All."
        if self.send(ending).error:
            self.send(ending := "Abort.")
        self.state_parser.invalidate_name(state.proofs[-1].name)
        return state._replace(proofs=state.proofs[:-1], executed=(*state.executed, ending))

    def _end_segment(self, current: Scope) -> Scope:
        """Declare the lemmas of the segment if it has proofs; return the scope of the next one."""
        if self.builder.proof_count > current.first_proof:
            self.declare_lemmas()
            current = current.clear_staleness()
        return current._replace(start=len(self.history) + 1, first_proof=self.builder.proof_count)

    def _persist_snapshot(self, state: Checkpoint) -> Scope:
        """Return the scope of `state`, whose proof is about to end, with its snapshot persisted.

        If the lemmas were listed for this proof, a new segment starts at its statement. The next
        proof with a hole then costs only the lemmas in between.
        """
        start = state.proofs[0].statement_index
        is_listed = self._snapshot is not None and self._snapshot[0] is self.scope_checkpoint
        if (
            not is_listed
            or state.scope.start >= start
            or self.scope_checkpoint is not self.history[start]
        ):
            return state.scope
        self.declare_lemmas()
        first_proof = self.builder.proof_count
        return state.scope.clear_staleness()._replace(start=start, first_proof=first_proof)

    def declare_lemmas(self) -> None:
        """Add the file's lemmas that came into scope in the current segment to the builder."""
        current = self.history[-1].scope
        if self._snapshot is None or self._snapshot[0] is not self.scope_checkpoint:
            declared = list(self._iterate_declarations(current.start))
            snapshot = scope.take_snapshot(current, declared, self.state_parser)
            self._snapshot = self.scope_checkpoint, snapshot
        scope.declare_lemmas(self._snapshot[1], current, self.state_parser)

    def _iterate_declarations(self, start: int) -> Iterator[tuple[list[str] | None, int]]:
        """Yield the names that each command from `history[start]` on declares, or None if unknown.

        Each comes with the number of proofs saved once the command and its proof are complete.
        """
        for index in range(max(start, 1), len(self.history)):
            checkpoint, previous_proofs = self.history[index], self.history[index - 1].proofs
            count = checkpoint.saved_proof_count
            is_aborted = any(text.startswith("Abort") for text in checkpoint.executed[:1])
            for proof in previous_proofs:
                is_open = any(p.statement_index == proof.statement_index for p in checkpoint.proofs)
                if not is_open and not is_aborted:
                    statement = self.history[proof.statement_index].sentence
                    yield [proof.name, *(declarations.parse_declared_names(statement) or ())], count
            opens_proof = checkpoint.proofs and checkpoint.proofs[-1].statement_index == index
            is_step = previous_proofs and commands.is_proof_step(checkpoint.sentence)
            if checkpoint.executed and not (opens_proof or is_step):
                yield declarations.parse_declared_names(checkpoint.sentence), count
        # A proof without a terminator may just have been admitted.
        yield [proof.name for proof in self.history[-1].proofs], self.builder.proof_count

    def build_corpus(self, requires: Sequence[str]) -> Corpus:
        """Return the corpus of all that is recorded, for a file that `requires` those libraries."""
        file = CorpusFile(
            library=canonicalize_library(self.launch.library),
            # A stored path must be valid UTF-8.
            path=self.launch.path.encode(errors="replace").decode(),
            requires=tuple(requires),
        )
        return self.builder.build(file)


def _mark_broken(state: Checkpoint) -> Checkpoint:
    """Return `state` with its innermost proof, if it has one, marked as broken."""
    broken = [proof._replace(is_broken=True) for proof in state.proofs[-1:]]
    return state._replace(proofs=(*state.proofs[:-1], *broken))
