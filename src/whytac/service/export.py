"""Exports the steps of a corpus as records, or as JSON Lines."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from whytac.base.files import atomic_write_path
from whytac.corpus.printing import TermPrinter
from whytac.corpus.tables import Corpus
from whytac.service.inputs import PathLike
from whytac.service.outputs import require_replaceable

# A printer caches every term that it has printed, so it is replaced to bound memory.
_STEPS_PER_PRINTER = 5000


class ExportedHypothesis(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A hypothesis with its terms printed. `body` is None unless it is a local definition."""

    name: str
    type: str
    body: str | None
    is_proposition: bool


class ExportedStep(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A recorded step. `label` is `tactic`, or the simple automation that also closes the goal."""

    file: str
    lemma: str
    line: int
    column: int
    tactic: str
    label: str
    goal: str
    hypotheses: list[ExportedHypothesis]


def steps_in(corpus: PathLike) -> Iterator[ExportedStep]:
    """Return an iterator over all steps of the corpus file `corpus`."""
    return export_steps(Corpus.load(Path(corpus)), None)


def export_steps(corpus: Corpus, step_indices: Sequence[int] | None) -> Iterator[ExportedStep]:
    """Yield the steps of `corpus` at `step_indices`, or all of them if that is None."""
    rows = corpus.steps if step_indices is None else corpus.steps[list(step_indices)]
    proofs = corpus.proofs.tolist()
    for index, (proof, line, column, tactic, label, goal, context, *_) in enumerate(rows.tolist()):
        if index % _STEPS_PER_PRINTER == 0:
            format_term = functools.cache(TermPrinter(corpus).format_term)
        hypotheses = [
            ExportedHypothesis(
                name=name,
                type=format_term(type_),
                body=format_term(body) if body >= 0 else None,
                is_proposition=is_proposition,
            )
            for name, type_, body, is_proposition in corpus.get_context(context)
        ]
        file_index, lemma_name, _ = proofs[proof]
        yield ExportedStep(
            file=corpus.files[file_index].path,
            lemma=corpus.texts[lemma_name],
            line=line,
            column=column,
            tactic=corpus.texts[tactic],
            label=corpus.texts[label],
            goal=format_term(goal),
            hypotheses=hypotheses,
        )


def export_jsonl(corpus: PathLike, output: PathLike | BinaryIO) -> int:
    """Write one JSON line per step of `corpus` to `output`, and return the step count.

    An existing file is replaced only if it is such an export.
    """
    if not isinstance(output, str | os.PathLike):
        return _write_steps(steps_in(corpus), output)
    require_replaceable(Path(output), "a whytac JSON Lines export", _is_step_export)
    steps = steps_in(corpus)
    with atomic_write_path(Path(output)) as temporary_path, temporary_path.open("wb") as file:
        return _write_steps(steps, file)


def _write_steps(steps: Iterator[ExportedStep], file: BinaryIO) -> int:
    """Write each of `steps` to `file` as a JSON line, and return the step count."""
    step_count = 0
    for step in steps:
        file.write(msgspec.json.encode(step) + b"\n")
        step_count += 1
    return step_count


def _is_step_export(path: Path) -> bool:
    """Return whether every line of the file at `path` is an `ExportedStep` in JSON."""
    decoder = msgspec.json.Decoder(ExportedStep)
    with path.open("rb") as file:
        try:
            for line in file:
                decoder.decode(line)
        except msgspec.DecodeError, UnicodeDecodeError:
            return False
    return True
