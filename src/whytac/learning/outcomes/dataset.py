"""The outcomes of many files as one table of examples."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whytac.base.hashing import hash_text
from whytac.corpus.outcomes import BITS_PER_WORD, OutcomeGoal, OutcomeLabel, Outcomes
from whytac.ranking.policy import OutcomeRule
from whytac.search.predicates.registry import PREDICATES
from whytac.search.scoring.scorer import ANY_FAMILY

PREDICATE_NAMES = list(PREDICATES)
PREDICATE_COLUMNS = {name: column for column, name in enumerate(PREDICATE_NAMES)}
_COPYING_GENERATORS = ("ranker", "analogy", "file-closer")
# What one call to Coq takes besides its tactic.
_CALL_MICROSECONDS = 2000
# Each proof is in one fold. Rules grow on the first two, which must agree.
FOLD_COUNT, HELD_OUT_FOLD = 3, 2


@dataclass(frozen=True, kw_only=True)
class OutcomeDataset:
    """The steps of some `Outcomes`, in order. Text columns index `texts`."""

    texts: list[str]
    # [step]: `OUTCOME_DTYPE`, with goals numbered across files.
    steps: np.ndarray
    # bool[step, predicate], in Fortran order.
    facts: np.ndarray
    # float[step, text]: the value of each named evidence.
    evidence: sparse.csr_array
    # [step]
    folds: np.ndarray
    # The step indices of each family, and all of them for `ANY_FAMILY`.
    rows_by_family: dict[str, np.ndarray]

    @functools.cached_property
    def is_good(self) -> np.ndarray:
        """Whether each step is good."""
        return np.asarray(self.steps["label"] >= OutcomeLabel.GOOD)

    @functools.cached_property
    def _is_closable(self) -> np.ndarray:
        """Whether each step is at a goal that some step closes."""
        goals = self.steps["goal"]
        return np.isin(goals, goals[self.steps["label"] == OutcomeLabel.CLOSES])

    @functools.cached_property
    def credits(self) -> np.ndarray:
        """Each step's share of the one unit that the distinct good tactics of its goal divide.

        A proof needs only one of them, so a tactic that is good only where many are is worth
        little. Where tactics close the goal, they alone divide it, in proportion to their speeds.
        """
        steps, is_closing = self.steps, self.steps["label"] == OutcomeLabel.CLOSES
        speeds = 1 / (steps["microseconds"] + _CALL_MICROSECONDS)
        weights = np.where(self._is_closable, is_closing * speeds, self.is_good)
        good = np.flatnonzero(weights)
        _, distinct = np.unique(steps[["goal", "tactic"]][good], return_index=True)
        totals = np.bincount(steps["goal"][good[distinct]], weights[good[distinct]])
        weights[good] = np.minimum(weights[good] / totals[steps["goal"][good]], 1.0)
        return weights

    @functools.cached_property
    def is_examined(self) -> np.ndarray:
        """False for a step that left subgoals at a goal that another step closed.

        No proof was sought below such a step, so its label says little.
        """
        is_decided = np.isin(self.steps["label"], (OutcomeLabel.BAD, OutcomeLabel.CLOSES))
        return np.asarray(~self._is_closable | is_decided)

    @functools.cached_property
    def is_copied(self) -> np.ndarray:
        """Whether each step's text is from another proof. Such a step often fails by its names."""
        copying = [self.texts.index(name) for name in _COPYING_GENERATORS if name in self.texts]
        return np.isin(self.steps["generator"], copying)

    def match_rule(self, rule: OutcomeRule) -> np.ndarray:
        """Return the indices of the steps that `rule` matches."""
        rows = self.rows_by_family.get(rule.family, np.empty(0, np.int64))
        for names, expected in ((rule.required, True), (rule.forbidden, False)):
            for name in names:
                rows = rows[self.facts[rows, PREDICATE_COLUMNS[name]] == expected]
        return rows


def _decode_facts(outcomes: Outcomes) -> np.ndarray:
    """Return bool[step, predicate]. A predicate that `outcomes` lacks holds of no step."""
    facts = np.zeros((len(outcomes.facts), len(PREDICATE_NAMES)), bool)
    for index, name in enumerate(outcomes.predicates):
        if name in PREDICATE_COLUMNS:
            word, bit = divmod(index, BITS_PER_WORD)
            facts[:, PREDICATE_COLUMNS[name]] = outcomes.facts[:, word] >> bit & 1
    return facts


def build_dataset(
    files: Sequence[Outcomes],
    is_excluded: Callable[[str, OutcomeGoal], bool] = lambda _library, _goal: False,
) -> OutcomeDataset:
    """Return the steps of `files`, which is not empty, except at goals for which `is_excluded`."""
    text_indices: dict[str, int] = {}
    tables, names, folds, is_kept = [], [], list[int](), list[bool]()
    for outcomes in files:
        indices = [text_indices.setdefault(text, len(text_indices)) for text in outcomes.texts]
        new_indices, steps = np.array(indices, np.int32), outcomes.steps
        for column in ("tactic", "family", "generator", "timing_group"):
            steps[column] = new_indices[steps[column]]
        steps["goal"] += len(folds)
        tables.append(steps)
        names.append(new_indices[outcomes.evidence_names])
        folds += [hash_text(f"{outcomes.library} {g.lemma}") % FOLD_COUNT for g in outcomes.goals]
        is_kept += [not is_excluded(outcomes.library, goal) for goal in outcomes.goals]
    steps, texts = np.concatenate(tables), list(text_indices)
    offsets = np.concatenate([[0], np.cumsum(steps["evidence_count"], dtype=np.int64)])
    values = np.concatenate([outcomes.evidence_values for outcomes in files])
    evidence = sparse.csr_array((values, np.concatenate(names), offsets), (len(steps), len(texts)))
    rows = np.flatnonzero(np.array(is_kept, bool)[steps["goal"]])
    steps = steps[rows]
    families = {
        texts[family]: np.flatnonzero(steps["family"] == family)
        for family in np.unique(steps["family"]).tolist()
    }
    return OutcomeDataset(
        texts=texts,
        steps=steps,
        facts=np.asfortranarray(np.concatenate([*map(_decode_facts, files)])[rows]),
        evidence=evidence[rows],
        folds=np.array(folds, np.int64)[steps["goal"]],
        rows_by_family=dict(sorted(families.items())) | {ANY_FAMILY: np.arange(len(steps))},
    )
