"""The source locations of recorded steps."""

from typing import NamedTuple

import msgspec
import numpy as np

from whytac.corpus.tables import Corpus, CorpusFile


class Precedent(msgspec.Struct, frozen=True):
    """A recorded step whose state is similar to the user's."""

    lemma: str
    file: str
    line: int
    tactic: str


class StepLocations(NamedTuple):
    """The tables of a corpus that give each step's file, lemma and line, without its terms."""

    files: list[CorpusFile]
    texts: list[str]
    proofs: np.ndarray
    steps: np.ndarray

    @staticmethod
    def from_corpus(corpus: Corpus) -> StepLocations:
        """Return the locations of the steps of `corpus`, sharing its tables."""
        return StepLocations(
            files=corpus.files, texts=corpus.texts, proofs=corpus.proofs, steps=corpus.steps
        )

    def get_precedent(self, step: int) -> Precedent:
        """Return the location and the label tactic of the step with index `step`."""
        row = self.steps[step]
        proof = self.proofs[row["proof"]]
        return Precedent(
            lemma=self.texts[proof["name"]],
            file=self.files[proof["file"]].path,
            line=int(row["line"]),
            tactic=self.texts[row["label"]],
        )

    def list_later_tactics(self, step: int, count: int) -> list[str]:
        """Return the written tactics of up to `count` steps of one proof, from `step` on."""
        rows = self.steps[step : step + count]
        return [self.texts[text] for text in rows["tactic"][rows["proof"] == rows["proof"][0]]]

    def get_step_files(self, steps: np.ndarray) -> np.ndarray:
        """Return the file index of each step index in `steps`."""
        file_indices: np.ndarray = self.proofs["file"][self.steps["proof"][steps]]
        return file_indices
