"""The steps at which rules for whole tactics match, counted as the paper does."""

from collections.abc import Sequence

import numpy as np

from whytac.base.workers import Workers, split_range
from whytac.corpus.nodes import StateEncoder
from whytac.learning.precision import attach_statistics, compute_precision
from whytac.learning.preselection import Preselection
from whytac.ranking import knn
from whytac.rules.clause import MAX_EXAMPLES, Rule
from whytac.rules.unary import encode_states_with_predicates

_BITS_PER_BYTE = 8
# Each batch fills whole bytes.
_STEPS_PER_BATCH = 25 * _BITS_PER_BYTE


class RuleCoverage:
    """For each of `rules`, the steps of `preselection` where it matches a preselected tactic."""

    def __init__(
        self,
        rules: Sequence[Rule],
        tactics: knn.TacticTable,
        encoder: StateEncoder,
        preselection: Preselection,
        workers: Workers,
    ) -> None:
        self._rules, self._preselection = rules, preselection
        rule_filter = knn.RuleFilter(rules, tactics)
        self._rule_tactics = rule_filter.rule_tactics
        steps, labels, preselected = preselection
        # [rule, step], packed.
        self._match_bits = np.zeros((len(rules), -(-len(steps) // _BITS_PER_BYTE)), np.uint8)

        def match_batch(rows: range) -> np.ndarray:
            """Set the bits of the steps at `rows`; return `[(matched, correct), rule]` counts."""
            states = encode_states_with_predicates(encoder, steps[rows])
            is_match = rule_filter.evaluate(states, preselected[rows])
            packed, start = np.packbits(is_match, axis=0).T, rows.start // _BITS_PER_BYTE
            self._match_bits[:, start : start + packed.shape[1]] = packed
            is_correct = is_match & (labels[rows, None] == self._rule_tactics)
            return np.array([is_match.sum(axis=0), is_correct.sum(axis=0)], np.int32)

        batches = split_range(len(steps), _STEPS_PER_BATCH)
        batch_counts = workers.map("Trying rules", match_batch, batches, local=True)
        counts: np.ndarray = sum(batch_counts, np.zeros((2, len(rules)), np.int64))
        self._match_counts, correct_counts = counts
        self._precisions = compute_precision(correct_counts, self._match_counts)

    def select_precise_rules(self, rule_indices: np.ndarray, min_precision: float) -> np.ndarray:
        """Return those of `rule_indices` whose precision is at least `min_precision`."""
        return np.asarray(rule_indices[self._precisions[rule_indices] >= min_precision])

    def get_measured_rules(
        self, rule_indices: np.ndarray, decimals: int | None = None
    ) -> list[Rule]:
        """Return the rules at `rule_indices` with their statistics, rounded to `decimals`."""
        preselected = self._preselection.tactics
        tactic_count = int(self._rule_tactics.max(initial=0)) + 1
        correct_counts, preselected_counts = (
            np.bincount(preselected[mask], minlength=tactic_count)[:tactic_count]
            for mask in (self._preselection.is_correct, preselected >= 0)
        )
        base_rates = compute_precision(correct_counts, preselected_counts)
        return [
            attach_statistics(
                self._rules[index],
                precision=self._precisions[index],
                match_count=self._match_counts[index],
                base_rate=float(base_rates[self._rule_tactics[index]]),
                example_steps=self._find_correct_steps(index)[:MAX_EXAMPLES],
                decimals=decimals,
            )
            for index in rule_indices
        ]

    def _find_correct_steps(self, rule_index: int) -> np.ndarray:
        """Return the steps where the rule at `rule_index` matches and its tactic is the label."""
        steps, labels, _ = self._preselection
        is_match = np.unpackbits(self._match_bits[rule_index], count=len(steps)).astype(bool)
        return np.asarray(steps[is_match & (labels == self._rule_tactics[rule_index])])

    def find_accepted_tactics(self, rule_indices: np.ndarray) -> np.ndarray:
        """Return the `[step, rank]` mask of the tactics that a rule at `rule_indices` accepts."""
        preselected = self._preselection.tactics
        if len(rule_indices) == 0:
            return np.zeros(preselected.shape, bool)
        rule_indices = rule_indices[np.argsort(self._rule_tactics[rule_indices])]
        tactics, group_starts = np.unique(self._rule_tactics[rule_indices], return_index=True)
        tactic_bits = np.bitwise_or.reduceat(self._match_bits[rule_indices], group_starts)
        groups = np.searchsorted(tactics, preselected).clip(max=len(tactics) - 1)
        byte_indices, bit_indices = np.divmod(np.arange(len(preselected))[:, None], _BITS_PER_BYTE)
        # `packbits` puts the first step in the highest bit.
        bits = tactic_bits[groups, byte_indices] >> (_BITS_PER_BYTE - 1 - bit_indices) & 1
        return np.asarray((tactics[groups] == preselected) & (bits == 1))
