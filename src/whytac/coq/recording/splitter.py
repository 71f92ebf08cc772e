"""Splitting a file into sentences exactly as Coq does, when notations contain a dot.

A notation such as `lam x . b` or `a .+. b` puts a dot and a space inside a sentence. Whether it
applies depends on Coq's grammar at that point, so Coq decides each dot that one could explain.
"""

from whytac.base.files import compute_digest
from whytac.coq.recording.document import Document
from whytac.coq.syntax import commands
from whytac.coq.syntax.dot_notations import ANY_DOT_NOTATION, DotNotation, find_dot_notations
from whytac.coq.syntax.sentences import Sentence, split_sentences

# A syntax error wherever it stands. Coq quotes the line of the first error that it finds.
_CONTINUATION = ") whytac_continuation ."
_GRAMMAR_KEYWORDS = commands.SCOPE_KEYWORDS | {
    *("Notation", "Infix", "Reserved", "Tactic", "Ltac2", "Enable", "Disable"),
    *("Require", "From", "Load", "Set", "Unset"),
}
# These contain no term, and some would take effect even under `Fail`.
_TERMLESS_KEYWORDS = commands.PROOF_TERMINATORS | {
    *("Require", "From", "Import", "Export", "Load", "Section", "End"),
    *("Undo", "Restart", "Reset", "Back", "BackTo"),
}


class SentenceSplitter:
    """Splits texts of the file of `document`, whose dependencies declare `imported_notations`."""

    def __init__(self, document: Document, imported_notations: frozenset[DotNotation]) -> None:
        self._document, self._imported_notations = document, imported_notations
        # Whether a text continues, by a digest of the commands that set the grammar, and that text.
        self._decisions: dict[tuple[str, str], bool] = {}

    def split_source(self, source: str) -> list[Sentence]:
        """Return the sentences of `source`. This may move the document to any point in them."""
        notations = self._imported_notations | find_dot_notations(source)
        # A token that ends in a dot may be followed directly by the final dot.
        tokens = {notation.token for notation in notations}
        if ANY_DOT_NOTATION not in notations:
            tokens.discard(".")
        fragments = split_sentences(source, tuple(f"{token}." for token in tokens))
        if not notations:
            return fragments
        sentences: list[Sentence] = []
        pending, grammar_key = None, ""
        for fragment in fragments:
            sentence = fragment
            if pending:
                text = source[pending.start : fragment.end]
                sentence = pending._replace(text=text, is_complete=fragment.is_complete)
            if fragment.is_bullet_or_brace:
                continues = pending is not None
            else:
                continues = (
                    sentence.is_complete
                    and any(notation.may_continue(sentence.text) for notation in notations)
                    and self._is_sentence_continued(sentences, sentence, grammar_key)
                )
            pending = sentence if continues else None
            if not continues:
                sentences.append(sentence)
                if sentence.keyword in _GRAMMAR_KEYWORDS:
                    grammar_key = compute_digest(grammar_key, sentence.text)
        if pending:
            sentences.append(pending._replace(text=source[pending.start :], is_complete=False))
        return sentences

    def _is_sentence_continued(
        self, preceding: list[Sentence], candidate: Sentence, grammar_key: str
    ) -> bool:
        """Return whether Coq's parser, after the sentences `preceding`, reads past `candidate`."""
        document, key = self._document, (grammar_key, candidate.text)
        if key in self._decisions:
            return self._decisions[key]
        text = document.launch.sanitize(candidate.text)
        if candidate.keyword in _TERMLESS_KEYWORDS or not text.strip():
            return False
        document.advance_to(preceding)
        # Only parsing matters: `Timeout` starts after it, and `Fail` discards any effect.
        reply = document.send(f"Fail Timeout 1 {text}\n{_CONTINUATION}", persistent=False)
        continues = f"\n> {_CONTINUATION}" in reply.output
        # A failed declaration can start to work without a change to its own text.
        failed_keywords = {checkpoint.sentence.keyword for checkpoint in document.failures}
        if failed_keywords.isdisjoint(_GRAMMAR_KEYWORDS):
            self._decisions[key] = continues
        return continues
