"""A fresh Coq, without whytac's recorder and with the project's flags, that verifies proofs."""

import itertools
import operator
from collections.abc import Sequence
from typing import NamedTuple

from whytac.base import limits
from whytac.base.cancellation import CancellationCheck, never_cancel
from whytac.base.errors import WhytacError
from whytac.coq.process.toplevel import CoqDiedError, Reply, Toplevel
from whytac.coq.project.workspace import LaunchConfig
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence, split_sentences

# The user's settings must not truncate or wrap the output of a query, nor make it an error.
_QUERY_SETTINGS = (
    'Set Warnings "-all".',
    "Set Printing All.",
    "Set Printing Width 1000000000.",
    "Set Printing Depth 1000000000.",
    "Set Search Output Name Only.",
)


class VerifierCrashedError(WhytacError):
    """The verifier's Coq died. The next call starts another."""


class SentenceError(NamedTuple):
    """Coq's `message` for the sentence at `sentence_index`."""

    sentence_index: int
    message: str


class _Checkpoint(NamedTuple):
    """The verifier's state after a sentence."""

    state: int = 0
    open_proof_count: int = 0
    # The fewest proofs that were open at any time during the sentence.
    min_open_proof_count: int = 0
    # The nesting depths, from 1, of the open proofs that have an error.
    broken_depths: frozenset[int] = frozenset()


class ProofVerifier:
    """Runs sentences incrementally. A proof with an error is skipped to its end and admitted.

    Coq is started on first use, and again after `close`.
    """

    def __init__(
        self, launch: LaunchConfig, check_cancelled: CancellationCheck = never_cancel
    ) -> None:
        self._launch, self._check_cancelled = launch, check_cancelled
        self._toplevel: Toplevel | None = None
        self._texts: list[str] = []
        # Entry `i` is the checkpoint after the first `i` of `_texts`.
        self._checkpoints: list[_Checkpoint] = []
        self._errors: list[SentenceError] = []

    def close(self) -> None:
        """Stop Coq."""
        if self._toplevel:
            self._toplevel.close()

    def _get_toplevel(self) -> Toplevel:
        """Return the running Coq. If there is none, start one that has run no sentence."""
        if self._toplevel is None or self._toplevel.is_closed:
            self._toplevel = Toplevel(self._launch.verifier_command, self._check_cancelled)
            self._texts, self._errors = [], []
            self._checkpoints = [_Checkpoint(state=self._toplevel.state)]
        return self._toplevel

    def send(self, command: str) -> Reply:
        """Run `command` and return Coq's reply. The next `run_sentences` undoes it."""
        try:
            return self._get_toplevel().run(command, limits.SENTENCE_TIMEOUT)
        except CoqDiedError as error:
            raise VerifierCrashedError(f"{self._launch.path}: Coq crashed: {error}") from None

    def configure_queries(self) -> None:
        """Make Coq print complete kernel terms, one per line, until the next `run_sentences`."""
        for command in _QUERY_SETTINGS:
            self.send(command)

    def run_sentences(self, sentences: Sequence[Sentence]) -> list[SentenceError]:
        """Bring Coq to the state after exactly `sentences`, and return all their errors.

        The prefix that they share with the previous call is not run again.
        """
        toplevel = self._get_toplevel()
        texts = list(map(operator.attrgetter("text"), sentences))
        is_changed = map(operator.ne, texts, self._texts, strict=False)
        changed_indices = itertools.compress(itertools.count(), is_changed)
        shared_count = next(changed_indices, min(len(texts), len(self._texts)))
        del self._texts[shared_count:], self._checkpoints[shared_count + 1 :]
        self._errors = [error for error in self._errors if error.sentence_index < shared_count]
        try:
            toplevel.rollback(self._checkpoints[-1].state)
        except CoqDiedError as error:
            raise VerifierCrashedError(f"{self._launch.path}: Coq crashed: {error}") from None
        for sentence in sentences[shared_count:]:
            self._run_sentence(sentence)
        return list(self._errors)

    def verify_proof(self, prefix: Sequence[Sentence], script: str) -> str | None:
        """Return Coq's error for `script` and `Qed` after `prefix`, or None if it accepts them."""
        try:
            self.run_sentences(prefix)
            if not self.is_in_valid_proof:
                return "no proof is open, or the open proof has an error"
            errors = self.run_sentences([*prefix, *split_sentences(f"{script}\nQed.")])
        except VerifierCrashedError as error:
            return str(error)
        return next((message for index, message in errors if index >= len(prefix)), None)

    @property
    def is_in_valid_proof(self) -> bool:
        """Whether the last `run_sentences` ended inside a proof that has no error."""
        checkpoint = self._checkpoints[-1]
        return checkpoint.open_proof_count not in {0, *checkpoint.broken_depths}

    def find_proof_end(self, sentences: Sequence[Sentence], index: int) -> int:
        """Return the index of the sentence that ends the proof open before `sentences[index]`.

        For an unfinished proof, that is the next statement or `End`, or else `len(sentences)`.
        """
        self.run_sentences(sentences[:index])
        depth = self._checkpoints[-1].open_proof_count
        for end_index in range(index, len(sentences)):
            self._run_sentence(sentences[end_index])
            if self._checkpoints[-1].min_open_proof_count < depth:
                return end_index
        return len(sentences)

    def _run_sentence(self, sentence: Sentence) -> None:
        """Run or skip `sentence`, and record its checkpoint and its first error."""
        toplevel, before = self._get_toplevel(), self._checkpoints[-1]
        depth, broken_depths = before.open_proof_count, before.broken_depths
        is_skipped = depth in broken_depths and (
            commands.is_proof_step(sentence) or commands.closes_proof(sentence)
        )
        error = None if is_skipped else self._send_sentence(sentence)
        min_count = min(depth, toplevel.open_proofs)
        if depth and (error or is_skipped):
            is_unterminated = sentence.keyword in commands.BLOCK_KEYWORDS or (
                commands.opens_proof(sentence) and not self._allows_nested_proofs()
            )
            broken_depths |= {depth}
            if is_unterminated or commands.closes_proof(sentence):
                if sentence.keyword == "Abort" or self.send("Admitted.").error:
                    self.send("Abort.")
                broken_depths, min_count = broken_depths - {depth}, toplevel.open_proofs
            if is_unterminated:
                self._send_sentence(sentence)
        if error is not None:
            self._errors.append(SentenceError(sentence_index=len(self._texts), message=error))
        self._texts.append(sentence.text)
        self._checkpoints.append(
            _Checkpoint(
                state=toplevel.state,
                open_proof_count=toplevel.open_proofs,
                min_open_proof_count=min_count,
                broken_depths=broken_depths,
            )
        )

    def _send_sentence(self, sentence: Sentence) -> str | None:
        """Run the user's `sentence` without its file output, and return Coq's error, if any."""
        if not sentence.is_complete:
            return "the file ends inside this sentence, or inside a comment or a string"
        text = self._launch.sanitize(sentence.text)
        return self.send(text).error if text.strip() else None

    def _allows_nested_proofs(self) -> bool:
        """Return whether the flag `Nested Proofs Allowed` is set."""
        return " is on" in self.send("Test Nested Proofs Allowed.").output
