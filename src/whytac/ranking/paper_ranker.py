"""The paper preset's ranker: the tactics of k-NN, with those that a rule accepts first."""

from collections.abc import Iterator, Sequence

import numpy as np

from whytac.corpus.locations import StepLocations
from whytac.corpus.nodes import StateBatch, StateEncoder
from whytac.corpus.tables import Corpus, CorpusFile
from whytac.premises.index import NameResolver, PremiseIndex
from whytac.ranking import knn
from whytac.ranking.compiled_model import CompiledModel
from whytac.ranking.examples import Query
from whytac.ranking.features import compute_tactician_features
from whytac.ranking.ranker import RankedTactic, RecordedStep
from whytac.ranking.similarity import SimilarityScorer
from whytac.ranking.visibility import VisibilityPolicy, compute_step_visibility
from whytac.rules.clause import Rule
from whytac.tactics.templates import TemplateInstance, parse_template

# Avoids division by zero where no state shares a feature with the query.
_MIN_BEST_SIMILARITY = 1e-9


class PaperRanker:
    """A `Ranker` for `file` that uses the last of `models`.

    Its states are numbered with the model's steps first, and then the file's.
    """

    def __init__(
        self, models: Sequence[CompiledModel], file: CorpusFile, visibility: VisibilityPolicy
    ) -> None:
        self.model = model = models[-1]
        steps = np.arange(len(model.locations.steps))
        self._is_model_step_visible = compute_step_visibility(
            file, model.locations, steps, visibility
        )
        self.tactics = knn.TacticTable()
        self._model_labels = self._intern_labels(model.locations)
        self.rule_filter = knn.RuleFilter(model.rules, self.tactics)

    def _intern_labels(self, locations: StepLocations) -> np.ndarray:
        """Return the tactic id of each step in `locations`."""
        return self.tactics.intern_step_tactics(locations, self.model.settings.orthogonal)

    def enter_proof(
        self,
        corpus: Corpus,
        unchanged_step_count: int,
        premises: PremiseIndex,
        resolver: NameResolver,
    ) -> None:
        """Prepare for the proof after those in `corpus`, by indexing all their steps."""
        assert self.model.index, "a model of the paper preset has a step index"
        file_index = knn.build_step_index(StateEncoder(corpus), np.arange(len(corpus.steps)))
        visible = np.concatenate([self._is_model_step_visible, np.ones(len(corpus.steps), bool)])
        self.similarity = SimilarityScorer([self.model.index, file_index], visible)
        self._file_locations = StepLocations.from_corpus(corpus)
        file_labels = self._intern_labels(self._file_locations)
        self.labels = np.concatenate([self._model_labels, file_labels])

    def get_recorded_step(self, state: int) -> RecordedStep:
        """Return the recorded step of the state at index `state`."""
        if state < len(self._model_labels):
            return RecordedStep.from_locations(self.model.locations, state)
        return RecordedStep.from_locations(self._file_locations, state - len(self._model_labels))

    def rank(self, query: Query, requested: Sequence[str] = ()) -> PaperRanking:
        """Return the ranking at `query`, which also scores the tactic texts `requested`."""
        return PaperRanking(self, query, requested)


class PaperRanking:
    """A score is the nearest state's similarity relative to the best, plus 1 if a rule accepts."""

    def __init__(self, ranker: PaperRanker, query: Query, requested: Sequence[str]) -> None:
        self._ranker, settings = ranker, ranker.model.settings
        states = StateBatch(nodes=query.nodes, offsets=np.array([0, len(query.nodes)]))
        features = compute_tactician_features(states).keys
        self._nearest_states, similarities = knn.preselect_tactics(
            ranker.similarity,
            ranker.labels,
            features,
            settings.preselected_count,
            settings.uses_jaccard,
        )
        preselected_ids = ranker.labels[self._nearest_states].tolist()
        requested_ids = [ranker.tactics.intern_tactic(text) for text in requested]
        self._tactic_ids = list(dict.fromkeys([*preselected_ids, *requested_ids]))
        rule_filter, count = ranker.rule_filter, len(preselected_ids)
        self._is_matched = rule_filter.evaluate(states, np.array([self._tactic_ids], np.int64))[0]
        self._is_accepted = np.isin(self._tactic_ids, rule_filter.rule_tactics[self._is_matched])
        self._similarities = np.zeros(len(self._tactic_ids))
        self._similarities[:count] = similarities / similarities.max(initial=_MIN_BEST_SIMILARITY)
        self._order = knn.sort_accepted_first(self._is_accepted[:count]).tolist()
        self.requested: list[RankedTactic | None] = [
            self._create_ranked_tactic(self._tactic_ids.index(tactic_id))
            for tactic_id in requested_ids
        ]

    def _create_ranked_tactic(self, index: int) -> RankedTactic:
        """Return the result for the candidate at `index`."""
        rank = self._order.index(index) if index < len(self._order) else len(self._order)
        return RankedTactic(
            tactic=self._ranker.tactics.texts[self._tactic_ids[index]],
            score=float(self._similarities[index] + self._is_accepted[index]),
            # k-NN estimates no probabilities. This series decreases with the rank and sums to 1.
            probability=1 / ((rank + 1) * (rank + 2)),
            candidate_index=index,
        )

    def __iter__(self) -> Iterator[RankedTactic]:
        """Yield the preselected tactics, best first."""
        return map(self._create_ranked_tactic, self._order)

    def list_continuations(self) -> list[tuple[list[str], float]]:
        """Return nothing: the paper's method looks only at a neighbor's own step."""
        return []

    def get_template_instance(self, ranked: RankedTactic) -> TemplateInstance:
        """Return `ranked` as a template with no slot."""
        template = parse_template(ranked.tactic.replace("$", "$$"))
        return TemplateInstance(template=template, arguments=())

    def find_similar_steps(self, ranked: RankedTactic) -> Iterator[RecordedStep]:
        """Yield the step of the nearest state with the tactic `ranked`, if it was preselected."""
        index = ranked.candidate_index
        return map(self._ranker.get_recorded_step, self._nearest_states[index : index + 1].tolist())

    def select_rules(self, ranked: RankedTactic, *, is_matched: bool) -> list[Rule]:
        """Return the rules for `ranked` that match this state, or those that do not."""
        ranker = self._ranker
        has_tactic = ranker.rule_filter.rule_tactics == self._tactic_ids[ranked.candidate_index]
        indices = np.flatnonzero(has_tactic & (self._is_matched == is_matched))
        return [ranker.model.rules[index] for index in indices]

    def list_components(self, ranked: RankedTactic) -> dict[str, float]:
        """Return the named components whose sum is the score of `ranked`."""
        return {
            "rules": float(self._is_accepted[ranked.candidate_index]),
            "similar states": float(self._similarities[ranked.candidate_index]),
        }
