"""The paper's method: Tactician's k-NN preselects tactics, and rules reorder them."""

from collections.abc import Iterator, Sequence

import numpy as np

from whytac.base.workers import split_range
from whytac.corpus.locations import StepLocations
from whytac.corpus.nodes import StateBatch, StateEncoder
from whytac.corpus.tables import Corpus
from whytac.ranking.features import Features, compute_tactician_features
from whytac.ranking.similarity import (
    InvertedIndex,
    SimilarityScorer,
    build_index,
    select_best_per_group,
)
from whytac.rules.clause import Rule
from whytac.rules.matcher import compile_rules, evaluate_rules
from whytac.tactics.lexer import normalize_tactic

# States are encoded this many at a time, which bounds memory use.
BATCH_SIZE = 500


def compute_feature_batches(encoder: StateEncoder, steps: np.ndarray) -> Iterator[Features]:
    """Yield the Tactician features of the states of `steps`, `BATCH_SIZE` states at a time."""
    for batch in split_range(len(steps), BATCH_SIZE):
        yield compute_tactician_features(encoder.encode_states(steps[batch]))


def build_step_index(encoder: StateEncoder, steps: np.ndarray) -> InvertedIndex:
    """Return an index of the Tactician features of the states of `steps`."""
    return build_index(compute_feature_batches(encoder, steps), channels=1)


class TacticTable:
    """Assigns ids to tactic texts. Texts that differ only in white space have the same id."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._ids: dict[str, int] = {}

    def intern_tactic(self, text: str) -> int:
        """Return the id of `text`, which is appended to `texts` if it is new."""
        tactic_id = self._ids.setdefault(normalize_tactic(text), len(self._ids))
        if tactic_id == len(self.texts):
            self.texts.append(text)
        return tactic_id

    def intern_step_tactics(
        self, corpus: Corpus | StepLocations, orthogonal: bool = True
    ) -> np.ndarray:
        """Return the id of each step's label if `orthogonal`, and else of its written tactic."""
        column = corpus.steps["label" if orthogonal else "tactic"]
        text_ids, inverse = np.unique(column, return_inverse=True)
        tactic_ids = np.array([self.intern_tactic(corpus.texts[i]) for i in text_ids], np.int64)
        return tactic_ids[inverse]


def preselect_tactics(
    scorer: SimilarityScorer,
    tactic_ids: np.ndarray,
    query: np.ndarray,
    count: int,
    uses_jaccard: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest state for each of the `count` best tactics, and its similarity.

    `tactic_ids` has the tactic of each state of `scorer`, and `query` is an array of features.
    """
    scores = scorer.compute_similarity(query, uses_jaccard)
    states = select_best_per_group(scores, tactic_ids, int(tactic_ids.max(initial=-1)) + 1, count)
    return states, scores[states]


class RuleFilter:
    """Evaluates `rules`, which have no arguments. `rule_tactics` has each one's id in `tactics`."""

    def __init__(self, rules: Sequence[Rule], tactics: TacticTable) -> None:
        self.rule_tactics = np.array([tactics.intern_tactic(r.tactic) for r in rules], np.int64)
        self._compiled_rules = compile_rules([rule.body for rule in rules])
        self._group_tactics, self._rule_groups = np.unique(self.rule_tactics, return_inverse=True)

    def evaluate(self, states: StateBatch, preselected: np.ndarray) -> np.ndarray:
        """Return [state, rule]: whether it matches and its tactic is in `preselected[state]`."""
        is_preselected = np.array([np.isin(self._group_tactics, row) for row in preselected], bool)
        return evaluate_rules(states, self._compiled_rules, self._rule_groups, is_preselected)


def sort_accepted_first(accepted: np.ndarray) -> np.ndarray:
    """Return the stable order that puts the mask `accepted` first: the paper's Algorithm 1."""
    return np.argsort(~accepted, axis=-1, kind="stable")
