"""The default preset's ranker: candidates ordered by the sum of their rule and feature weights."""

from collections.abc import Iterator, Sequence

import numpy as np

from whytac.base.lookup import find_hash_slot
from whytac.corpus.locations import StepLocations
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.sampling import subsample_repeated_steps
from whytac.corpus.tables import Corpus, CorpusFile
from whytac.premises.index import NameResolver, PremiseIndex
from whytac.ranking.compiled_model import CompiledModel
from whytac.ranking.examples import ExampleIndex, Query, StepFeaturizer
from whytac.ranking.generator import CandidateGenerator, Candidates, compute_tactic_keys
from whytac.ranking.neighbors import NeighborSearcher, VoteColumn
from whytac.ranking.ranker import RankedTactic, Ranking, RecordedStep
from whytac.ranking.replay import build_library_searcher
from whytac.ranking.score import apply_softmax
from whytac.ranking.visibility import VisibilityPolicy
from whytac.ranking.weight_table import KeyGranularity
from whytac.tactics.templates import TemplateInstance

_MAX_CONTINUATIONS, _CONTINUATION_LENGTH = 16, 14
# Each batch of new proofs gets an index. At this many, they are rebuilt as one.
_MAX_FILE_INDEXES = 24
# Precedents are ordered by closeness, and by this factor on their votes where that is equal.
_VOTE_TIE_BREAK_FACTOR = 1e-3
# Precedents are sought at each of these in turn.
_PRECEDENT_GRANULARITIES = (KeyGranularity.EXACT, KeyGranularity.TEMPLATE_AND_GLOBAL)


class DefaultRanker:
    """A `Ranker` for `file` that sums the scores of `models`, with the examples that it may see."""

    def __init__(
        self, models: Sequence[CompiledModel], file: CorpusFile, visibility: VisibilityPolicy
    ) -> None:
        self._models = models
        sources = [(model.examples, model.locations) for model in models if model.examples]
        self._library = build_library_searcher(sources, file, visibility)
        # Indexes of consecutive ranges of the file's steps, each with the stop of its range.
        self._file_indexes: list[tuple[int, ExampleIndex]] = []

    def enter_proof(
        self,
        corpus: Corpus,
        unchanged_step_count: int,
        premises: PremiseIndex,
        resolver: NameResolver,
    ) -> None:
        """Prepare for the proof after those in `corpus`, reusing the indexes of unchanged steps."""
        reusable = [entry for entry in self._file_indexes if 0 < entry[0] <= unchanged_step_count]
        self._file_indexes = reusable if len(reusable) < _MAX_FILE_INDEXES else []
        start, stop = self._file_indexes[-1][0] if self._file_indexes else 0, len(corpus.steps)
        if start < stop or not self._file_indexes:
            positions = subsample_repeated_steps(corpus, np.arange(start, stop)) - start
            featurizer = StepFeaturizer(StateEncoder(corpus), range(start, stop))
            self._file_indexes.append((stop, featurizer.build_example_index(positions)))
        indexes = [index for _, index in self._file_indexes]
        visible = np.ones(sum(len(index.steps) for index in indexes), bool)
        self._generator = CandidateGenerator(
            library=self._library,
            file=NeighborSearcher(indexes, visible),
            premises=premises,
            proof_index=len(corpus.proofs),
            resolver=resolver,
        )
        self._file_locations = StepLocations.from_corpus(corpus)

    def rank(self, query: Query, requested: Sequence[str] = ()) -> Ranking:
        """Return the ranking at `query`, which also scores the tactic texts `requested`."""
        candidates = self._generator.generate_candidates(query, requested)
        return _DefaultRanking(
            self._models, self._generator, self._file_locations, candidates, requested
        )


class _DefaultRanking:
    """The `Ranking` of `candidates`, whose scores are summed over `models`."""

    def __init__(
        self,
        models: Sequence[CompiledModel],
        generator: CandidateGenerator,
        file_locations: StepLocations,
        candidates: Candidates,
        requested: Sequence[str],
    ) -> None:
        self._models, self._generator, self._file_locations = models, generator, file_locations
        self._candidates = candidates
        model_scores = [model.scorer.score_candidates(candidates)[0] for model in models]
        self._scores = np.sum(model_scores, axis=0)
        self._probabilities = self._scores.copy()
        apply_softmax(self._probabilities)
        self._lemmas = candidates.tactics["lemma"]
        self.requested = [
            self._create_ranked_tactic(text, index) if index >= 0 else None
            for text, index in zip(requested, candidates.requested_indices.tolist(), strict=True)
        ]

    def _create_ranked_tactic(self, text: str, index: int) -> RankedTactic:
        """Return the result for the candidate at `index`, which is written `text`."""
        return RankedTactic(
            tactic=text,
            score=self._scores.item(index),
            probability=self._probabilities.item(index),
            candidate_index=index,
            lemma=self._lemmas.item(index),
        )

    def __iter__(self) -> Iterator[RankedTactic]:
        """Yield the generated tactics, best first."""
        for text, index in self._generator.sort_candidates(self._candidates, self._scores):
            yield self._create_ranked_tactic(text, index)

    def get_template_instance(self, ranked: RankedTactic) -> TemplateInstance:
        """Return the template and the arguments of `ranked`."""
        tactic = self._candidates.tactics[ranked.candidate_index]
        return self._generator.get_template_instance(self._candidates.query, tactic)

    def list_continuations(self) -> list[tuple[list[str], float]]:
        """Return the tactics that followed each of the most similar states, with its weight."""
        examples, scores = self._list_neighbors()
        nearest = np.argsort(-scores, kind="stable")[:_MAX_CONTINUATIONS].tolist()
        return [
            (locations.list_later_tactics(step, _CONTINUATION_LENGTH), scores.item(index))
            for index in nearest
            for locations, step in [self._locate_example(*examples[index])]
        ]

    def _locate_example(self, searcher: NeighborSearcher, row: int) -> tuple[StepLocations, int]:
        """Return the locations that hold the example at `row` of `searcher`, and its step there."""
        position, step = searcher.locate_row(row)
        is_in_file = searcher is self._generator.file
        return self._file_locations if is_in_file else self._models[position].locations, step

    def _list_neighbors(self) -> tuple[list[tuple[NeighborSearcher, int]], np.ndarray]:
        """Return the searcher and the row of each neighbor of the state, and their closeness."""
        candidates, file, library = self._candidates, self._generator.file, self._generator.library
        groups = (file, candidates.file_neighbors), (library, candidates.library_neighbors)
        examples = [(searcher, row) for searcher, group in groups for row in group.rows.tolist()]
        votes = np.concatenate([group.votes for _, group in groups])
        return examples, votes[:, VoteColumn.CLOSENESS] + _VOTE_TIE_BREAK_FACTOR * votes.sum(axis=1)

    def find_similar_steps(self, ranked: RankedTactic) -> Iterator[RecordedStep]:
        """Yield the recorded step of each example for `ranked`."""
        for searcher, row in self._find_examples(ranked.candidate_index):
            yield RecordedStep.from_locations(*self._locate_example(searcher, row))

    def _find_examples(self, index: int) -> Iterator[tuple[NeighborSearcher, int]]:
        """Yield the searcher and row of each example that used a tactic like candidate `index`.

        These are its neighbors, nearest first, and then its latest uses. Some may repeat.
        """
        candidates, file, library = self._candidates, self._generator.file, self._generator.library
        examples, scores = self._list_neighbors()
        for granularity in _PRECEDENT_GRANULARITIES:
            key = compute_tactic_keys(candidates.tactics[index : index + 1], granularity.value)[0]
            neighbor_keys = compute_tactic_keys(candidates.neighbor_tactics, granularity.value)
            matching = np.flatnonzero(neighbor_keys == key)
            yield from (examples[neighbor] for neighbor in matching[np.argsort(-scores[matching])])
            for searcher in (file, library):
                slot = find_hash_slot(searcher.counts.keys, key)
                if searcher.counts.keys[slot]:
                    yield searcher, int(searcher.counts.last_rows[slot])
