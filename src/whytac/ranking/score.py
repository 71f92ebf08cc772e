"""A candidate's score: the weights of its binned features, plus those of the rules that match.

The score is the log odds of that tactic against all the tactics that are not candidates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whytac.base.hashing import hash_text
from whytac.base.kernels import kernel, no_alloc_kernel
from whytac.base.lookup import create_hash_table, find_hash_slot
from whytac.ranking.binned_features import KIND_COLUMN, SUPPORT_COLUMN
from whytac.ranking.generator import Candidates
from whytac.ranking.weight_table import KeyGranularity, make_key
from whytac.rules.clause import Rule
from whytac.rules.matcher import CompiledRules, compile_rules, create_match_buffers, evaluate_body
from whytac.rules.support import encode_support_mask
from whytac.tactics.templates import is_family, parse_template

# Most lookups are of heads that have no rule, and a sparse table ends those quickly.
_SLOTS_PER_HEAD = 4


class RuleIndex(NamedTuple):
    """Compiled rules, in a hash table by head key."""

    compiled_rules: CompiledRules
    # [slot]
    heads: np.ndarray
    # [slot, 2]: the start and stop in `rule_indices` of the rules with that head.
    spans: np.ndarray
    rule_indices: np.ndarray
    # [rule]
    weights: np.ndarray
    # [rule]: a bit for each support condition that it requires.
    support_masks: np.ndarray


class RuleActivations(NamedTuple):
    """The rules that match candidate `i` are `rules[offsets[i]:offsets[i + 1]]`."""

    offsets: np.ndarray
    rules: np.ndarray

    def get_rules(self, candidate: int) -> list[int]:
        """Return the indices of the rules that match the candidate at index `candidate`."""
        return list(self.rules[self.offsets[candidate] : self.offsets[candidate + 1]].tolist())


def get_head_granularity(rule: Rule) -> KeyGranularity:
    """Return whether the head of `rule` is a family, a template, or a template with a global."""
    if is_family(rule.tactic):
        return KeyGranularity.FAMILY
    return KeyGranularity.TEMPLATE_AND_GLOBAL if rule.name else KeyGranularity.TEMPLATE


def compute_head_key(rule: Rule) -> int:
    """Return the tactic key of the candidates to which `rule` applies."""
    granularity = get_head_granularity(rule)
    if granularity == KeyGranularity.FAMILY:
        return make_key(hash_text(rule.tactic), 0, granularity.value)
    name_hash = hash_text(rule.name) if rule.name else 0
    return make_key(parse_template(rule.tactic).key, name_hash, granularity.value)


def index_rules(rules: Sequence[Rule]) -> RuleIndex:
    """Return `rules` compiled and indexed by head key. They keep their indices."""
    keys = np.array([compute_head_key(rule) for rule in rules], np.int64)
    rule_indices = np.argsort(keys, kind="stable")
    head_keys, starts, counts = np.unique(keys[rule_indices], return_index=True, return_counts=True)
    heads = create_hash_table(_SLOTS_PER_HEAD * len(head_keys))
    spans = np.zeros((len(heads), 2), np.int64)
    for key, start, count in zip(head_keys, starts, counts, strict=True):
        slot = find_hash_slot(heads, key)
        heads[slot], spans[slot] = key, (start, start + count)
    return RuleIndex(
        compiled_rules=compile_rules([rule.body for rule in rules]),
        heads=heads,
        spans=spans,
        rule_indices=rule_indices,
        weights=np.array([rule.weight for rule in rules], np.float32),
        support_masks=np.array([encode_support_mask(rule.backing) for rule in rules], np.uint8),
    )


@kernel
def compute_activations(
    nodes: np.ndarray,
    node_offsets: np.ndarray,
    candidate_offsets: np.ndarray,
    heads: np.ndarray,
    arguments: np.ndarray,
    bins: np.ndarray,
    index: RuleIndex,
) -> RuleActivations:
    """Return the rules of `index` that match each candidate of a run of states.

    Both offset arrays are [state + 1]. `heads`, `arguments` and `bins` have a row for each
    candidate, as in `Candidates`. The result counts candidates from `candidate_offsets[0]`.
    """
    first_candidate, rule_count = candidate_offsets[0], len(index.rule_indices)
    offsets = np.zeros(candidate_offsets[-1] - first_candidate + 1, np.int64)
    matched, match_count = np.empty(len(offsets) + rule_count, np.int32), 0
    memo, buffers = np.empty(len(index.compiled_rules.arguments), np.int8), create_match_buffers()
    for state in range(len(node_offsets) - 1):
        state_nodes = nodes[node_offsets[state] : node_offsets[state + 1]]
        memo[:] = -1
        for candidate in range(candidate_offsets[state], candidate_offsets[state + 1]):
            if match_count + rule_count > len(matched):
                matched = np.concatenate((matched, matched))
            for granularity in range(heads.shape[1]):
                slot = find_hash_slot(index.heads, heads[candidate, granularity])
                for position in range(index.spans[slot, 0], index.spans[slot, 1]):
                    rule = matched[match_count] = index.rule_indices[position]
                    unmet_support = index.support_masks[rule] & ~bins[candidate, SUPPORT_COLUMN]
                    match_count += unmet_support == 0 and evaluate_body(
                        state_nodes, index.compiled_rules, rule, arguments[candidate], memo, buffers
                    )
            offsets[candidate - first_candidate + 1] = match_count
    return RuleActivations(offsets, matched[:match_count].copy())


@no_alloc_kernel
def sum_feature_weights(bins: np.ndarray, candidate: int, weights: np.ndarray) -> float:
    """Return the sum of `weights`, [kind, feature, bin], over the features of `bins[candidate]`."""
    kind, total = bins[candidate, KIND_COLUMN], 0.0
    for feature in range(weights.shape[1]):
        total += weights[kind, feature, bins[candidate, feature]]
    return total


@kernel
def sum_scores(
    bins: np.ndarray,
    feature_weights: np.ndarray,
    activations: RuleActivations,
    rule_weights: np.ndarray,
) -> np.ndarray:
    """Return the float32 score of each candidate.

    `bins` is [candidate, column], `feature_weights` [kind, feature, bin] and `rule_weights` [rule].
    """
    scores = np.empty(len(bins), np.float32)
    for candidate in range(len(bins)):
        score = sum_feature_weights(bins, candidate, feature_weights)
        for position in range(activations.offsets[candidate], activations.offsets[candidate + 1]):
            score += rule_weights[activations.rules[position]]
        scores[candidate] = score
    return scores


@no_alloc_kernel
def apply_softmax(scores: np.ndarray) -> None:
    """Replace `scores`, [candidate], by probabilities, with a score of 0 for "no candidate"."""
    max_score = 0.0
    for score in scores:
        max_score = max(max_score, score)
    total = np.exp(-max_score)
    for index in range(len(scores)):
        scores[index] = np.exp(scores[index] - max_score)
        total += scores[index]
    for index in range(len(scores)):
        scores[index] /= total


class Scorer(NamedTuple):
    """The rules and feature weights of one model."""

    rule_index: RuleIndex
    # [kind, feature, bin]
    feature_weights: np.ndarray

    def score_candidates(self, candidates: Candidates) -> tuple[np.ndarray, RuleActivations]:
        """Return the score of each of `candidates`, and the rules that match it."""
        nodes, heads, bins = candidates.nodes, candidates.heads, candidates.bins
        offsets = np.array([0, len(nodes)]), np.array([0, len(heads)])
        activations = compute_activations(
            nodes, *offsets, heads, candidates.arguments, bins, self.rule_index
        )
        scores = sum_scores(bins, self.feature_weights, activations, self.rule_index.weights)
        return scores, activations
