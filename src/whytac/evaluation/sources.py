"""Finds the source file that a file of a stored corpus was recorded from."""

import bisect
import itertools
from collections.abc import Sequence
from pathlib import Path

from whytac.base.errors import WhytacError
from whytac.base.files import read_source
from whytac.coq.project import installation
from whytac.coq.versions import canonicalize_library
from whytac.corpus.tables import Corpus
from whytac.tactics.lexer import get_token_texts, tokenize


def find_matching_source(corpus: Corpus, file_index: int, directories: Sequence[Path]) -> Path:
    """Return the first source file that contains the recorded steps of the file at `file_index`.

    The candidates are its path under each of `directories`, then the installed library of its
    name. Raise `WhytacError` if none contains them.
    """
    file = corpus.files[file_index]
    libraries = installation.list_installed_libraries(installation.find_installation())
    candidates = [directory.resolve() / file.path for directory in directories] + [
        Path(compiled_path).with_suffix(".v")
        for name, compiled_path in libraries.items()
        if canonicalize_library(name) == file.library
    ]
    reasons = []
    for path in dict.fromkeys(candidates):
        if not path.is_file():
            reasons.append(f"{path} does not exist")
        elif (line := find_mismatched_line(corpus, file_index, read_source(path))) is None:
            return path
        else:
            reasons.append(f"{path} differs from the recorded steps at line {line}")
    raise WhytacError(
        f"no source for {file.path} of the corpus: {'; '.join(reasons)}. Run in the directory "
        "that the corpus was extracted from, or extract it again."
    )


def compute_line_offsets(source: str) -> list[int]:
    """Return the offset at which each line of `source` starts; line 1 is at index 0."""
    return [0, *itertools.accumulate(len(line) + 1 for line in source.split("\n")[:-1])]


def find_mismatched_line(corpus: Corpus, file_index: int, source: str) -> int | None:
    """Return the first line where `source` lacks a recorded tactic of the file at `file_index`.

    Return None if each tactic is at its recorded position, ignoring comments and white space.
    """
    tokens = list(tokenize(source))
    token_starts = [token.start for token in tokens]
    compact_source = "".join(token.text for token in tokens).encode(errors="replace").decode()
    compact_starts = [0, *itertools.accumulate(len(token.text) for token in tokens)]
    line_offsets = compute_line_offsets(source)
    steps = corpus.steps[corpus.step_files == file_index]
    for line, column, tactic in sorted(set(steps[["line", "column", "tactic"]].tolist())):
        if not 1 <= line <= len(line_offsets):
            return int(line)
        token_index = bisect.bisect_left(token_starts, line_offsets[line - 1] + column - 1)
        # The default tactic of `Proof with` is recorded at the `...` that runs it.
        expected = "".join(get_token_texts(corpus.texts[tactic])), "..."
        if not compact_source.startswith(expected, compact_starts[token_index]):
            return int(line)
    return None
