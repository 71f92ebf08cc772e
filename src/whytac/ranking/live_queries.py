"""Queries for states that are not in a recorded corpus, from a state and its ancestor steps."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whytac.corpus.incremental import IncrementalCorpus
from whytac.corpus.tables import ProofState
from whytac.ranking.examples import Query, StateNames
from whytac.ranking.features import compute_history_keys, compute_nameless_features
from whytac.ranking.tactic_records import TACTIC_DTYPE, encode_tactic
from whytac.rules.unary import encode_states_with_predicates
from whytac.tactics.templates import TemplateInstance, abstract_tactic


class AncestorStep(NamedTuple):
    """`tactic` at `state` left `subgoal_count` goals, and the history follows `branch_index`."""

    state: ProofState
    tactic: str
    branch_index: int
    subgoal_count: int


class LiveQueryBuilder:
    """Builds the same queries as `StepFeaturizer`, for states whose terms are in `corpus`."""

    def __init__(self, corpus: IncrementalCorpus) -> None:
        self._corpus = corpus
        self._contexts: dict[int, dict[str, bool]] = {}
        self._get_names = functools.cache(self._compute_names)
        self._get_instance = functools.cache(self._abstract_tactic)

    def build_query(self, state: ProofState, ancestors: Sequence[AncestorStep]) -> Query:
        """Return the query for `state`, reached by at most `MAX_ANCESTORS` steps, oldest first."""
        names, texts = self._get_names(state), dict[int, str]()
        hypothesis_names = list(names.is_proposition)
        instances = [self._get_instance(step.state, step.tactic) for step in ancestors]
        # The last row is the step at `state` itself, which has no tactic yet.
        records = [encode_tactic(item, hypothesis_names, texts) for item in (*instances, None)]
        tactics = np.array(records, TACTIC_DTYPE)
        history_keys = compute_history_keys(
            tactics,
            np.arange(-1, len(ancestors), dtype=np.int32),
            np.array([*(step.subgoal_count for step in ancestors), 0], np.int32),
            np.array([0, *(step.branch_index for step in ancestors)], np.int64),
        )
        step_index = self._add_state(state, ancestors[-1] if ancestors else None)
        encoder = self._corpus.get_encoder()
        states = encode_states_with_predicates(encoder, [step_index])
        return Query(
            corpus=encoder.corpus,
            step=step_index,
            nodes=states.nodes,
            features=compute_nameless_features(states, history_keys[-1:]).keys,
            names=names,
            ancestors=tactics.take(np.arange(len(ancestors))[::-1]),
            texts=texts,
        )

    def _add_state(self, state: ProofState, parent: AncestorStep | None) -> int:
        """Add `state` and its `parent` step to the corpus, and return the index of `state`."""
        if parent is None:
            return self._corpus.add_state(state)
        parent_index = self._corpus.add_state(
            parent.state, tactic=parent.tactic, subgoal_count=parent.subgoal_count
        )
        return self._corpus.add_state(state, parent=parent_index, branch_index=parent.branch_index)

    def _compute_names(self, state: ProofState) -> StateNames:
        """Return the hypothesis and binder names of `state`."""
        corpus = self._corpus.get_encoder().corpus
        if state.context not in self._contexts:
            hypotheses = corpus.get_context(state.context)
            self._contexts[state.context] = {item.name: item.is_proposition for item in hypotheses}
        return StateNames(
            is_proposition=self._contexts[state.context],
            binders=corpus.get_binder_names(state.goal),
        )

    def _abstract_tactic(self, state: ProofState, tactic: str) -> TemplateInstance | None:
        """Return the template instance of `tactic` at `state`, if it has one."""
        return abstract_tactic(tactic, *self._get_names(state))
