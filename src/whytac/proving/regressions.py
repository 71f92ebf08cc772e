"""Checking that edits leave a file, and the files that require it, compiling as far as before."""

import functools
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from whytac.context.edits import TextEdit, apply_edits
from whytac.context.patched_source import PatchedSource
from whytac.coq.open_file import OpenFile
from whytac.coq.project.compiler import CompileError
from whytac.coq.verifier import ProofVerifier, VerifierCrashedError


class RegressionChecker:
    """Compares patched versions of `file` with the unedited `original`, using `verifier`.

    The original is compiled only if a patched version has an error.
    """

    def __init__(self, file: OpenFile, original: PatchedSource, verifier: ProofVerifier) -> None:
        self._file, self._original, self._verifier = file, original, verifier

    def find_regression(self, source: PatchedSource) -> str | None:
        """Return the first failure that the edits of `source` cause, or None."""
        if not source.edits:
            return None
        try:
            # The verifier goes on after an error, so an earlier one cannot mask a regression.
            for index, message in self._verifier.run_sentences(source.sentences):
                sentence = source.sentences[index]
                if sentence.end not in self._original_error_offsets:
                    return f"line {sentence.line} would no longer compile: {message}"
        except VerifierCrashedError as error:
            return str(error)
        return self._find_dependent_regression(source) if self._file.list_dependents() else None

    def _find_dependent_regression(self, source: PatchedSource) -> str | None:
        """Return the first failure that `source` causes in a file that requires it, or None."""
        for path, error in self._file.compile_with_dependents(source.format_text()).items():
            if error is None:
                continue
            old_error = self._original_compile_errors.get(path)
            # Edits move the positions in the file itself, which the verifier has checked.
            is_moved = path == self._file.path.resolve()
            if old_error is None or (not is_moved and error[:2] < old_error[:2]):
                return f"{path.name}:{error.line} would no longer compile: {error.message}"
        return None

    @functools.cached_property
    def _original_error_offsets(self) -> set[int]:
        """The end offsets of the sentences that fail without any edit."""
        sentences = self._original.sentences
        return {sentences[index].end for index, _ in self._verifier.run_sentences(sentences)}

    @functools.cached_property
    def _original_compile_errors(self) -> dict[Path, CompileError | None]:
        """The first error of the file and of each dependent without any edit."""
        return self._file.compile_with_dependents(self._original.original)


def find_edit_regression(file: OpenFile, source: str, edits: Sequence[TextEdit]) -> str | None:
    """Return the first failure that `edits` of `source` cause in `file` or a dependent, or None."""
    sentences = []
    for sentence in file.load(apply_edits(source, edits)):
        end = sentence.end
        for edit in edits:
            if edit.start < end:
                end = max(edit.end, end - len(edit.text) + edit.end - edit.start)
        sentences.append(sentence._replace(start=end - len(sentence.text)))
    patched = PatchedSource(original=source, sentences=sentences, edits=tuple(edits))
    original = PatchedSource(original=source, sentences=file.load(source))
    with closing(ProofVerifier(file.document.launch, file.check_cancelled)) as verifier:
        return RegressionChecker(file, original, verifier).find_regression(patched)
