"""Mapping the hypotheses that a recorded tactic used to the most similar ones of another state."""

import numpy as np

from whytac.base.kernels import combine_hashes, kernel, no_alloc_kernel
from whytac.corpus.nodes import NodeRegion, StateBatch
from whytac.ranking.features import compute_nameless_hashes, compute_nameless_label
from whytac.rules.term_matching import find_conclusion
from whytac.rules.unary import UnaryPredicate
from whytac.tactics.templates import MAX_SLOTS, SlotKind

# The name-independent features of a hypothesis: hashes of its type, of its conclusion's head and
# of the position of its first use; its unary predicates; and its index from either end.
HYPOTHESIS_FEATURE_COUNT = 6
_TYPE, _HEAD, _FIRST_USE, _PREDICATES, _FROM_END, _FROM_START = range(HYPOTHESIS_FEATURE_COUNT)
_COMPARED_PREDICATES = sum(
    predicate
    for predicate in UnaryPredicate
    if UnaryPredicate.NEWEST <= predicate <= UnaryPredicate.SAME_CONSTRUCTOR
)
# What equality of each feature adds to the similarity of two hypotheses.
_TYPE_SCORE, _HEAD_SCORE, _FIRST_USE_SCORE, _INDEX_SCORE = 5, 3, 3, 2
# This is reduced by 1 for each predicate that differs, down to 0.
_PREDICATES_SCORE = 8
_LARGEST_INT16_PRIME = 32749


@no_alloc_kernel
def _reduce_to_int16(key: int) -> int:
    """Return a hash of the 64-bit `key` that fits in an int16."""
    return (key >> 8) % _LARGEST_INT16_PRIME


@kernel
def find_hypothesis_slots(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each hypothesis's root and the `SlotKind` it can fill: [hypothesis], oldest first."""
    roots = np.array(
        [
            index
            for index in range(len(nodes))
            if nodes[index].region == NodeRegion.HYP and nodes[index].root_index == index
        ]
    )
    slot_kinds = np.empty(len(roots), np.int64)
    for hypothesis, root in enumerate(roots):
        slot_kinds[hypothesis] = (
            SlotKind.PROPOSITION.value if nodes[root].is_proposition else SlotKind.VARIABLE.value
        )
    return roots, slot_kinds


@kernel
def compute_hypothesis_features(nodes: np.ndarray) -> np.ndarray:
    """Return the int16 features, [hypothesis, feature], of the state `nodes`, oldest first."""
    hashes, roots = compute_nameless_hashes(nodes), find_hypothesis_slots(nodes)[0]
    features = np.zeros((len(roots), HYPOTHESIS_FEATURE_COUNT), np.int16)
    for hypothesis, root in enumerate(roots):
        first_use, use_hash = nodes[root].first_use_index, 0
        if first_use >= 0 and nodes[first_use].parent >= 0:
            parent = nodes[first_use].parent
            parent_hash = combine_hashes(
                compute_nameless_label(nodes, parent), nodes[parent].region
            )
            use_hash = combine_hashes(parent_hash, nodes[parent].end - first_use)
        row = features[hypothesis]
        row[_TYPE], row[_FIRST_USE] = _reduce_to_int16(hashes[root]), _reduce_to_int16(use_hash)
        row[_HEAD] = _reduce_to_int16(compute_nameless_label(nodes, find_conclusion(nodes, root)))
        predicates = nodes[root].unary_mask & _COMPARED_PREDICATES
        row[_PREDICATES] = predicates // UnaryPredicate.NEWEST.value
        row[_FROM_END], row[_FROM_START] = len(roots) - 1 - hypothesis, hypothesis
    return features


@kernel
def fill_argument_features(
    states: StateBatch, tactics: np.ndarray, argument_features: np.ndarray
) -> None:
    """Write the features of each hypothesis argument of `tactics[state]`, at that state.

    `argument_features` is [state, slot, feature]. A state is skipped unless one of the first two
    arguments is a hypothesis.
    """
    for state, tactic in enumerate(tactics):
        if max(tactic.arguments[0], tactic.arguments[1]) < 0:
            continue
        nodes = states.nodes[states.offsets[state] : states.offsets[state + 1]]
        features = compute_hypothesis_features(nodes)
        for slot in range(MAX_SLOTS):
            hypothesis = tactic.arguments[slot]
            if hypothesis >= 0:
                for feature in range(HYPOTHESIS_FEATURE_COUNT):
                    argument_features[state, slot, feature] = features[hypothesis, feature]


@no_alloc_kernel
def compute_hypothesis_similarity(first: np.ndarray, second: np.ndarray) -> int:
    """Return the nonnegative similarity of two hypotheses, each given as [feature]."""
    differing_bits, score = np.int64(first[_PREDICATES] ^ second[_PREDICATES]), _PREDICATES_SCORE
    while differing_bits and score > 0:
        differing_bits, score = differing_bits & (differing_bits - 1), score - 1
    score += _TYPE_SCORE * (first[_TYPE] == second[_TYPE])
    score += _HEAD_SCORE * (first[_HEAD] == second[_HEAD])
    score += _FIRST_USE_SCORE * (first[_FIRST_USE] == second[_FIRST_USE])
    score += _INDEX_SCORE * (first[_FROM_END] == second[_FROM_END])
    score += _INDEX_SCORE * (first[_FROM_START] == second[_FROM_START])
    return int(score)


@kernel
def align_arguments(
    tactics: np.ndarray,
    argument_features: np.ndarray,
    hypothesis_features: np.ndarray,
    slot_kinds: np.ndarray,
) -> None:
    """Replace each hypothesis argument in `tactics` by the state's most similar hypothesis.

    `argument_features` is [tactic, slot, feature]. The state has `hypothesis_features`,
    [hypothesis, feature], and `slot_kinds`, [hypothesis]. A tactic's arguments are distinct, the
    newest hypothesis wins a tie, and a slot that none can fill gets -1.
    """
    for row, tactic in enumerate(tactics):
        for slot in range(MAX_SLOTS):
            best_hypothesis, best_score = -1, -1
            if tactic.slots[slot] in (SlotKind.PROPOSITION, SlotKind.VARIABLE):
                for hypothesis in range(len(slot_kinds)):
                    is_available = slot_kinds[hypothesis] == tactic.slots[slot]
                    for earlier_slot in range(slot):
                        is_available = is_available and tactic.arguments[earlier_slot] != hypothesis
                    if not is_available:
                        continue
                    score = compute_hypothesis_similarity(
                        argument_features[row, slot], hypothesis_features[hypothesis]
                    )
                    if score >= best_score:
                        best_hypothesis, best_score = hypothesis, score
            tactic.arguments[slot] = best_hypothesis
