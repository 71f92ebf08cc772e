"""Selects the theorems of the prove protocol: from a table, or at random."""

import csv
import functools
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from whytac.base.errors import WhytacError
from whytac.base.files import read_source
from whytac.coq.syntax import commands, sentences
from whytac.corpus.sampling import hash_proofs_to_unit_interval
from whytac.corpus.tables import Corpus
from whytac.evaluation.fold_models import is_in_sampled_fold
from whytac.tactics.lexer import get_token_texts

_NAMED_THEOREM_KEYWORDS = commands.THEOREM_KEYWORDS - {"Goal"}


def read_theorem_table(path: Path, corpus: Corpus) -> list[int]:
    """Return the indices of the proofs that the TSV at `path` names by `file` and `theorem`.

    Of several proofs with one name in a file, the one nearest to the optional column `line` is
    meant, or else the first. Other columns are ignored.
    """
    rows = csv.DictReader(read_source(path).splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    if not {"file", "theorem"} <= set(rows.fieldnames or ()):
        raise WhytacError(f"{path}: its header must have the columns `file` and `theorem`")
    proof_indices = defaultdict[tuple[str, str], list[int]](list)
    for index, (file_index, name, _) in enumerate(corpus.proofs.tolist()):
        proof_indices[corpus.files[file_index].path, corpus.texts[name]].append(index)
    proofs = []
    for row in rows:
        file, theorem = (row["file"] or "").strip(), (row["theorem"] or "").strip()
        if (file, theorem) not in proof_indices:
            raise WhytacError(f"{path}:{rows.line_num}: no tactic proof of `{theorem}` in {file}")
        line, indices = (row.get("line") or "").strip() or "0", proof_indices[file, theorem]
        if not line.isdecimal():
            raise WhytacError(f"{path}:{rows.line_num}: `line` must be a number, not {line!r}")
        proofs.append(indices[np.abs(corpus.proofs["line"][indices] - int(line)).argmin()])
    return proofs


def sample_theorems(
    corpus: Corpus, find_source: Callable[[int], Path], count: int, seed: int
) -> list[int]:
    """Return the indices of up to `count` random proofs of named theorems in the sampled fold.

    `find_source` returns the source path for a file index.
    """
    get_theorems = functools.cache(lambda index: _find_theorems(read_source(find_source(index))))
    has_steps = np.isin(np.arange(len(corpus.proofs)), corpus.steps["proof"])
    proofs: list[int] = []
    for proof in np.argsort(hash_proofs_to_unit_interval(corpus, seed)).tolist():
        if len(proofs) == count:
            break
        file_index, name, line = corpus.proofs[proof].item()
        is_eligible = has_steps[proof] and is_in_sampled_fold(corpus.files[file_index])
        if is_eligible and (corpus.texts[name], line) in get_theorems(file_index):
            proofs.append(proof)
    return proofs


def _find_theorems(source: str) -> set[tuple[str, int]]:
    """Return the name and line of each named theorem statement in `source`."""
    theorems = set()
    for sentence in sentences.split_sentences(source):
        if sentence.keyword in _NAMED_THEOREM_KEYWORDS:
            tokens = get_token_texts(sentence.text)
            name_index = tokens.index(sentence.keyword) + 1
            theorems |= {(name, sentence.line) for name in tokens[name_index : name_index + 1]}
    return theorems
