"""Featurizing recorded steps: as examples to retrieve, and as queries to rank tactics for."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whytac.base.workers import split_range
from whytac.corpus.nodes import StateBatch, StateEncoder, find_hypothesis_roots
from whytac.corpus.tables import Corpus
from whytac.ranking.alignment import HYPOTHESIS_FEATURE_COUNT, fill_argument_features
from whytac.ranking.features import (
    CHANNEL_COUNT,
    Features,
    compute_history_keys,
    compute_nameless_features,
)
from whytac.ranking.knn import BATCH_SIZE
from whytac.ranking.similarity import InvertedIndex, build_index
from whytac.ranking.tactic_records import TACTIC_DTYPE, TacticRecord, encode_tactic
from whytac.rules.unary import encode_states_with_predicates
from whytac.tactics.templates import MAX_SLOTS, TemplateInstance, abstract_tactic

# How many of the steps that led to a state are part of its query.
MAX_ANCESTORS = 8
_MAX_CACHED_CONTEXTS = 1000


class ExampleIndex(NamedTuple):
    """Recorded steps in corpus order, searchable by the features of their states."""

    # [example]: its step in the corpus.
    steps: np.ndarray
    states: InvertedIndex
    # [example]: `TACTIC_DTYPE`
    tactics: np.ndarray
    # [example, slot, hypothesis feature]
    argument_features: np.ndarray
    # The text of each hash in `tactics`.
    texts: dict[int, str]


class StateNames(NamedTuple):
    """The local names that a tactic can use at a state."""

    # By hypothesis name, oldest first.
    is_proposition: dict[str, bool]
    # The goal's leading products; an implication has an empty name.
    binders: list[str]


class Query(NamedTuple):
    """A state to rank tactics for, with the steps that led to it."""

    # It has the state's terms, and the state itself as row `step` of its steps.
    corpus: Corpus
    step: int
    nodes: np.ndarray
    features: np.ndarray
    names: StateNames
    # `TACTIC_DTYPE`, latest first, with hypothesis arguments as indices in this state's context.
    ancestors: np.ndarray
    # The text of each hash in `ancestors`.
    texts: dict[int, str]

    @property
    def hypotheses(self) -> dict[int, str]:
        """The name of each hypothesis by its root node, oldest first."""
        roots = find_hypothesis_roots(self.nodes).tolist()
        return dict(zip(roots, self.names.is_proposition, strict=True))

    @property
    def has_no_binders(self) -> bool:
        """Whether the goal has no leading `forall` or implication."""
        return not self.names.binders

    def get_symbols(self, mask: np.ndarray) -> list[str]:
        """Return the distinct symbols of the nodes in `mask`, in preorder."""
        symbols = self.corpus.terms["symbol"][self.nodes["term"][mask]]
        return [self.corpus.symbols[symbol] for symbol in dict.fromkeys(symbols.tolist())]


def _iterate_state_names(corpus: Corpus, steps: np.ndarray) -> Iterator[StateNames]:
    """Yield the names at each of `steps`, reusing the contexts that nearby steps share."""
    contexts: dict[int, dict[str, bool]] = {-1: {}}
    for goal, context in corpus.steps[steps][["goal", "context"]].tolist():
        if len(contexts) > _MAX_CACHED_CONTEXTS:
            contexts = {-1: {}}
        added, prefix = [], context
        while prefix not in contexts:
            prefix, name, _, _, is_proposition = corpus.hypotheses[prefix].item()
            added.append((corpus.symbols[name][1:], bool(is_proposition)))
        if added:
            contexts[context] = contexts[prefix] | dict(reversed(added))
        yield StateNames(is_proposition=contexts[context], binders=corpus.get_binder_names(goal))


class StepFeaturizer:
    """Builds queries and example indexes from `steps`, a range of whole proofs of a corpus.

    In all methods, `positions` are indices into `steps`.
    """

    def __init__(self, encoder: StateEncoder, steps: range) -> None:
        self._encoder, self._steps, self._texts = encoder, steps, dict[int, str]()
        corpus = encoder.corpus
        rows = corpus.steps[steps.start : steps.stop]
        # History uses tactics as written, because a step's label would leak the next step's.
        self._written_instances: list[TemplateInstance | None] = []
        written_records, label_records = [], []
        state_names = _iterate_state_names(corpus, np.arange(steps.start, steps.stop))
        for names, text_ids in zip(state_names, rows[["tactic", "label"]].tolist(), strict=True):
            instances = [abstract_tactic(corpus.texts[i], *names) for i in dict.fromkeys(text_ids)]
            hypothesis_names = list(names.is_proposition)
            records = [encode_tactic(item, hypothesis_names, self._texts) for item in instances]
            self._written_instances.append(instances[0])
            written_records.append(records[0])
            label_records.append(records[-1])
        self._labels = np.array(label_records, TACTIC_DTYPE)
        self._parents = np.maximum(rows["previous"] - steps.start, -1)
        self._history_keys = compute_history_keys(
            np.array(written_records, TACTIC_DTYPE),
            self._parents,
            rows["subgoals"].copy(),
            corpus.branch_indices[steps.start : steps.stop],
        )

    def _encode_states(self, positions: np.ndarray) -> tuple[StateBatch, Features]:
        """Return the nodes and the nameless features of the states at `positions`."""
        states = encode_states_with_predicates(self._encoder, positions + self._steps.start)
        return states, compute_nameless_features(states, self._history_keys[positions])

    def generate_queries(self, positions: np.ndarray) -> Iterator[Query]:
        """Yield the query for the state at each of `positions`."""
        corpus = self._encoder.corpus
        for batch in split_range(len(positions), BATCH_SIZE):
            batch_positions = positions[batch]
            states, features = self._encode_states(batch_positions)
            state_names = _iterate_state_names(corpus, batch_positions + self._steps.start)
            for index, names in enumerate(state_names):
                position = int(batch_positions[index])
                yield Query(
                    corpus=corpus,
                    step=self._steps[position],
                    nodes=states.get_state(index),
                    features=features.get_features(index),
                    names=names,
                    ancestors=self._encode_ancestors(position, list(names.is_proposition)),
                    texts=self._texts,
                )

    def _encode_ancestors(self, position: int, hypothesis_names: list[str]) -> np.ndarray:
        """Return the records of the steps that led to the state at `position`, latest first."""
        records: list[TacticRecord] = []
        while (position := int(self._parents[position])) >= 0 and len(records) < MAX_ANCESTORS:
            instance = self._written_instances[position]
            records.append(encode_tactic(instance, hypothesis_names, self._texts))
        return np.array(records, TACTIC_DTYPE)

    def build_example_index(self, positions: np.ndarray) -> ExampleIndex:
        """Return an index of the steps at `positions` whose labels have a template."""
        positions = positions[self._labels["template"][positions] != 0]
        tactics = self._labels[positions]
        shape = len(positions), MAX_SLOTS, HYPOTHESIS_FEATURE_COUNT
        argument_features = np.zeros(shape, np.int16)

        def featurize_batch(batch: range) -> Features:
            """Fill `argument_features[batch]`, and return the features of those states."""
            states, features = self._encode_states(positions[batch])
            span = slice(batch.start, batch.stop)
            fill_argument_features(states, tactics[span], argument_features[span])
            return features

        feature_batches = map(featurize_batch, split_range(len(positions), BATCH_SIZE))
        return ExampleIndex(
            steps=positions + self._steps.start,
            states=build_index(feature_batches, CHANNEL_COUNT),
            tactics=tactics,
            argument_features=argument_features,
            texts=self._texts,
        )
