"""Checking that a suggestion's edit breaks nothing that compiled, at an editor's speed.

The warm Coq runs the rest of the proof with and without the edit. An edit can affect later text
only through the lemma's signature: its section variables, its universe constraints, and its body
if that is transparent. If the signature of an admitted lemma may differ, the file and its
dependents are compiled. In a finished proof that is too common to wait for, so the edit is refused.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from whytac.context.file_context import FileContext
from whytac.coq.process.toplevel import Reply
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence
from whytac.proving.regressions import find_edit_regression
from whytac.service.edit_sites import EditSite, is_site_malformed
from whytac.service.records import TextEdit

# Seconds for a sentence of the original proof, and for one after the edit or of whytac's own.
_ORIGINAL_TIMEOUT, _EDITED_TIMEOUT = 0.5, 2.0
# The numbers of goals and of fresh universes, which differ from run to run.
_GENERATED_ID = re.compile(r"(?<=\(ID )\d+|(?<=\w\.)\d+\b")


class _Ending(Enum):
    """Why the original proof was run no further."""

    # A sentence fails, or the file ends: nothing later compiles.
    ERROR = auto()
    # A sentence is too slow to run at every request.
    TIMEOUT = auto()
    TERMINATOR = auto()


class _Baseline(NamedTuple):
    """The original proof from the edit site on, as far as Coq accepts it."""

    # The sentences after the edit site, without the one that ended the run.
    texts: list[str]
    ending: _Ending
    # The sentence that closes the proof after `texts`.
    terminator: str = "Admitted."
    goals: str = ""
    signature: str | None = None


class EditChecker:
    """Checks edits of the file of `context`, and remembers which sentences were slow."""

    def __init__(self, context: FileContext) -> None:
        self._context = context
        # Each is the name of a proof, and the text of one of its sentences.
        self._slow_sentences: set[tuple[str, str]] = set()

    def check_edits(
        self, source: str, site: EditSite, edits: Sequence[tuple[TextEdit, list[str]]]
    ) -> list[bool]:
        """Return, for each of `edits` at `site`, whether everything still compiles as far.

        Each edit comes with its new sentences, as `build_suggestion_edit` returns them.
        """
        sentences = self._context.file.load(source)
        if is_site_malformed(site, sentences):
            return [True] * len(edits)
        document = self._context.document
        document.advance_to(sentences, count=site.sentence_index)
        with document.temporary_state():
            self._enable_fatal_warnings()
            baseline = self._run_original(sentences, site)
            if isinstance(baseline, bool):
                return [baseline] * len(edits)
            results = [self._run_edited(texts, baseline) for _, texts in edits]
        return [
            not find_edit_regression(self._context.file, source, [edit])
            if result is None
            else result
            for (edit, _), result in zip(edits, results, strict=True)
        ]

    @property
    def _proof_name(self) -> str:
        """The name of the proof that is open at the edit site."""
        proof = self._context.document.proof
        assert proof, "an edit site is in a proof"
        return proof.name

    def _send(self, text: str, timeout: float = _EDITED_TIMEOUT) -> Reply:
        """Run the sentence `text` without its side effects on files, and return Coq's reply."""
        document = self._context.document
        text = document.launch.sanitize(text)
        return document.send(text, timeout) if text.strip() else Reply(output="")

    def _enable_fatal_warnings(self) -> None:
        """Make the warnings that the project's flags turn into errors fatal in the warm Coq."""
        command = self._context.document.launch.verifier_command
        flags = ",".join(command[i + 1] for i, flag in enumerate(command[:-1]) if flag == "-w")
        if "+" in flags:
            self._send(f'Set Warnings "{flags}".')

    def _run_original(self, sentences: Sequence[Sentence], site: EditSite) -> _Baseline | bool:
        """Run the original proof from `site` on, and undo it.

        If the sentence that the edits change does not run, return the result for all of them.
        """
        texts: list[str] = []
        with self._context.document.temporary_state():
            for index, sentence, is_terminator in _iterate_proof(sentences, site.sentence_index):
                is_replaced = site.is_in_sentence and index == site.sentence_index
                ending = self._run_sentence(sentence, is_terminator and not is_replaced)
                if is_replaced and ending:
                    return ending == _Ending.ERROR
                if ending == _Ending.ERROR:
                    break
                if ending:
                    terminator = sentence.text if ending == _Ending.TERMINATOR else "Admitted."
                    return _Baseline(
                        texts=texts,
                        ending=ending,
                        terminator=terminator,
                        goals=self._show_goals(),
                        signature=self._compute_signature(terminator, ending),
                    )
                if not is_replaced:
                    texts.append(sentence.text)
        return _Baseline(texts=texts, ending=_Ending.ERROR)

    def _run_sentence(self, sentence: Sentence, is_terminator: bool) -> _Ending | None:
        """Run `sentence`, and return why the run ends there, if it does. A terminator is undone."""
        document, key = self._context.document, (self._proof_name, sentence.text)
        if key in self._slow_sentences:
            return _Ending.TIMEOUT
        savepoint = document.create_savepoint()
        reply = self._send(sentence.text, _ORIGINAL_TIMEOUT)
        if reply.timed_out:
            self._slow_sentences.add(key)
            return _Ending.TIMEOUT
        if reply.error:
            return _Ending.ERROR
        if is_terminator:
            document.rollback(savepoint)
            return _Ending.TERMINATOR
        return None

    def _run_edited(self, new_texts: Sequence[str], baseline: _Baseline) -> bool | None:
        """Run `new_texts` and then `baseline.texts`, and return whether the edit is safe.

        It is unsafe if a sentence fails, or if the goals differ where the baseline timed out. It is
        safe if the baseline ends in an error, or if the proof's signature is unchanged. Otherwise
        return None, for unknown, if the proof is admitted, and False if not.
        """
        with self._context.document.temporary_state():
            if any(self._send(text).error for text in (*new_texts, *baseline.texts)):
                return False
            if baseline.ending == _Ending.ERROR:
                return True
            if baseline.ending == _Ending.TIMEOUT and self._show_goals() != baseline.goals:
                return False
            signature = self._compute_signature(baseline.terminator, baseline.ending)
        if signature is not None and signature == baseline.signature:
            return True
        return None if _is_admitted(baseline.terminator, baseline.ending) else False

    def _show_goals(self) -> str:
        """Return the current goals as Coq prints them."""
        return _normalize_ids(self._send("Show.").output)

    def _compute_signature(self, terminator: str, ending: _Ending) -> str | None:
        """Close the proof with `terminator`, and return what later text can observe of it.

        Return None if Coq refuses a step of this.
        """
        if terminator.startswith("Abort"):
            return ""
        # `Admitted` keeps only the universe constraints of the statement.
        texts = [] if _is_admitted(terminator, ending) else ["Show Universes."]
        texts += [*["Show Proof."] * ("Defined" in terminator), terminator]
        if sections := self._context.document.history[-1].scope.sections:
            texts += [
                *(f"End {name}." for name in reversed(sections)),
                f"Check @{self._proof_name}.",
            ]
        outputs = []
        for text in texts:
            reply = self._send(text)
            if reply.error:
                return None
            outputs.append(reply.output)
        return _normalize_ids("\n".join(outputs))


def _is_admitted(terminator: str, ending: _Ending) -> bool:
    """Return whether the user's own `terminator` was reached, and is `Admitted`."""
    return ending == _Ending.TERMINATOR and terminator.startswith("Admitted")


def _iterate_proof(
    sentences: Sequence[Sentence], start_index: int
) -> Iterator[tuple[int, Sentence, bool]]:
    """Yield the index of each complete sentence from `start_index` on, and the sentence.

    Also yield whether it terminates the proof that is open at `start_index`.
    """
    depth = 1
    for index in range(start_index, len(sentences)):
        sentence = sentences[index]
        if sentence.is_complete:
            depth += commands.opens_proof(sentence)
            depth -= commands.closes_proof(sentence)
            yield index, sentence, depth == 0


def _normalize_ids(output: str) -> str:
    """Return Coq's `output` with its generated ids numbered in order of appearance."""
    ids: dict[str, int] = {}
    return _GENERATED_ID.sub(lambda match: str(ids.setdefault(match[0], len(ids))), output)
