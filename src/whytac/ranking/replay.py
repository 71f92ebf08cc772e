"""Replaying a corpus: each recorded state with what was available when its proof was written."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from whytac.corpus.locations import StepLocations
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.sampling import subsample_repeated_steps
from whytac.corpus.symbols import get_base_name
from whytac.corpus.tables import Corpus, CorpusFile
from whytac.premises.index import PremiseIndex, Statements, encode_lemma_statements
from whytac.ranking.examples import ExampleIndex, Query, StepFeaturizer
from whytac.ranking.generator import CandidateGenerator
from whytac.ranking.neighbors import NeighborSearcher
from whytac.ranking.visibility import (
    VisibilityPolicy,
    compute_earlier_proof_mask,
    compute_step_visibility,
)


def build_library_searcher(
    sources: Sequence[tuple[ExampleIndex, StepLocations]],
    file: CorpusFile,
    visibility: VisibilityPolicy,
) -> NeighborSearcher:
    """Return a searcher over the examples in `sources` that `visibility` lets `file` use."""
    masks = [
        compute_step_visibility(file, locations, index.steps, visibility)
        for index, locations in sources
    ]
    return NeighborSearcher([index for index, _ in sources], np.concatenate(masks))


class CorpusReplay:
    """Builds example indexes, queries and candidate generators for the steps of `corpus`."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.encoder = corpus, StateEncoder(corpus)
        self.featurizer = StepFeaturizer(self.encoder, range(len(corpus.steps)))
        # A file without a path has the lemmas that its library exports.
        self._library_file_indices = {
            file.library: index for index, file in enumerate(corpus.files) if not file.path
        }
        self._get_library_statements = functools.cache(
            functools.partial(_encode_file_statements, self.encoder)
        )
        self._libraries = {file.library for file in corpus.files}

    def build_example_index(self, steps: np.ndarray) -> ExampleIndex:
        """Return an index of `steps`, with repeated steps subsampled."""
        return self.featurizer.build_example_index(subsample_repeated_steps(self.corpus, steps))

    def group_by_file(self, steps: np.ndarray) -> list[np.ndarray]:
        """Return the sorted `steps` split into one array for each file."""
        files = self.corpus.step_files[steps]
        return np.split(steps, np.flatnonzero(np.diff(files)) + 1) if len(steps) else []

    def generate_contexts(
        self, steps: np.ndarray, library: NeighborSearcher, use_earlier_proofs: bool
    ) -> Iterator[tuple[CandidateGenerator, Query]]:
        """Yield a generator and a query for each of `steps`, which are sorted and of one file.

        The examples are those of `library`, and with `use_earlier_proofs` also the file's.
        """
        corpus, file_index = self.corpus, int(self.corpus.step_files[steps[0]])
        first_proof = int(np.searchsorted(corpus.proofs["file"], file_index))
        premises = self._build_premise_index(file_index)
        is_example = (corpus.step_files == file_index) & use_earlier_proofs
        examples = self.build_example_index(np.flatnonzero(is_example))
        step_proofs = corpus.steps["proof"]
        resolver = OfflineNameResolver(
            current_library=corpus.files[file_index].library, libraries=self._libraries
        )
        queries = self.featurizer.generate_queries(steps)
        for proof, group in itertools.groupby(queries, lambda query: int(step_proofs[query.step])):
            visible = compute_earlier_proof_mask(step_proofs[examples.steps], proof)
            generator = CandidateGenerator(
                library=library,
                file=NeighborSearcher([examples], visible),
                premises=premises,
                proof_index=proof - first_proof,
                resolver=resolver,
            )
            for query in group:
                yield generator, query

    def _build_premise_index(self, file_index: int) -> PremiseIndex:
        """Return the lemmas of the file at `file_index`, after those of its required libraries."""
        groups = [
            self._get_library_statements(self._library_file_indices[library])
            for library in self.corpus.files[file_index].requires
            if library in self._library_file_indices
        ]
        return PremiseIndex([*groups, _encode_file_statements(self.encoder, file_index)])


def _encode_file_statements(encoder: StateEncoder, file_index: int) -> Statements:
    """Return the statements of the lemmas of the corpus file at `file_index`."""
    lemmas = encoder.corpus.lemmas
    return encode_lemma_statements(encoder, lemmas[lemmas["file"] == file_index])


class OfflineNameResolver(NamedTuple):
    """A `NameResolver` without Coq. It assumes open modules and imported `libraries`."""

    current_library: str
    libraries: set[str]

    def resolve_constant(self, symbol: str) -> str:
        """Return the path of `symbol` within another library, and otherwise its base name."""
        library = path = symbol[1:]
        while library and library not in self.libraries:
            library = library.rpartition(".")[0]
        if library in ("", self.current_library):
            return get_base_name(path)
        return path[len(library) + 1 :]

    def resolve_lemma(self, library: str, name: str, last_written: str) -> str:
        """Return `last_written` if it and `name` differ only in qualification; else `name`."""
        is_same = f".{name}".endswith(f".{last_written}") or last_written.endswith(f".{name}")
        return last_written if is_same else name
