"""The rule heads of the default learner: which get rules, in which rounds, on which candidates."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from whytac.base.kernels import kernel
from whytac.base.lookup import create_hash_table, find_hash_slot
from whytac.learning.training_set import IS_CORRECT, TrainingSet
from whytac.rules.clause import Rule
from whytac.tactics.templates import is_family, parse_template

# How often a head must be correct to get a bias weight, and to get rules with a body.
_MIN_CORRECT_FOR_BIAS, _MIN_CORRECT_FOR_RULES = 2, 4
# A template that has this fraction of its family's correct candidates replaces the family.
_DOMINANT_FRACTION = 0.85
_EVEN_ROUNDS, _ODD_ROUNDS, _ALL_ROUNDS = (0,), (1,), (0, 1)
_HASH_SLOTS_PER_KEY = 4


class Head(NamedTuple):
    """A head that gets rules."""

    # The rule with this head and no body.
    bias_rule: Rule
    # The indices of its candidates in the training states.
    candidates: np.ndarray
    # It gets rules in a round if `round_index % 2` is one of these.
    round_parities: tuple[int, ...]


def select_heads(
    training_set: TrainingSet, is_training: np.ndarray
) -> tuple[list[Rule], list[Head]]:
    """Return the bias rules and the heads that get rules, from the states in `is_training`."""
    is_training_candidate = is_training[training_set.compute_state_indices()]
    is_correct = is_training_candidate & (training_set.label_flags & IS_CORRECT > 0)
    correct_counts = Counter(training_set.head_keys[is_correct].ravel().tolist())
    bias_rules = {
        key: rule
        for key, rule in training_set.bias_rules.items()
        if correct_counts[key] >= _MIN_CORRECT_FOR_BIAS
    }
    schedule = _schedule_heads(bias_rules, correct_counts)
    candidates, offsets = _group_candidates(
        training_set.head_keys, is_training_candidate, np.array(list(schedule), np.int64)
    )
    heads = [
        Head(bias_rule=bias_rules[key], candidates=candidates[start:stop], round_parities=parities)
        for (key, parities), (start, stop) in zip(
            schedule.items(), itertools.pairwise(offsets), strict=True
        )
    ]
    return list(bias_rules.values()), heads


def _schedule_heads(
    bias_rules: dict[int, Rule], correct_counts: Counter[int]
) -> dict[int, tuple[int, ...]]:
    """Return the round parities of each head that gets rules, by head key.

    A family and its templates alternate, or else both would learn each rule.
    """
    frequent_heads = {
        key: rule
        for key, rule in bias_rules.items()
        if correct_counts[key] >= _MIN_CORRECT_FOR_RULES
    }
    family_keys = {
        rule.tactic: key for key, rule in frequent_heads.items() if is_family(rule.tactic)
    }
    schedule: dict[int, tuple[int, ...]] = dict.fromkeys(family_keys.values(), _EVEN_ROUNDS)
    for key, rule in frequent_heads.items():
        if not is_family(rule.tactic):
            family_key = family_keys.get(parse_template(rule.tactic).family, key)
            threshold = _DOMINANT_FRACTION * correct_counts[family_key]
            is_dominant = not rule.name and correct_counts[key] >= threshold
            if is_dominant:
                schedule.pop(family_key, None)
            schedule[key] = _ALL_ROUNDS if is_dominant else _ODD_ROUNDS
    return schedule


@kernel
def _group_candidates(
    head_keys: np.ndarray, is_included: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the included candidates of each of `keys` as CSR: `candidates`, `offsets[key + 1]`.

    `head_keys` is `[candidate, granularity]`, and `is_included` is `[candidate]`.
    """
    table = create_hash_table(_HASH_SLOTS_PER_KEY * len(keys))
    # [slot]: the index in `keys`, or `len(keys)` for any other key.
    key_indices = np.full(len(table), len(keys))
    for index, key in enumerate(keys):
        slot = find_hash_slot(table, key)
        table[slot], key_indices[slot] = key, index
    counts = np.zeros(len(keys) + 2, np.int64)
    for candidate in np.flatnonzero(is_included):
        for key in head_keys[candidate]:
            counts[key_indices[find_hash_slot(table, key)] + 1] += 1
    offsets = np.cumsum(counts)[:-1]
    candidates, next_positions = np.empty(offsets[-1], np.int32), offsets.copy()
    for candidate in np.flatnonzero(is_included):
        for key in head_keys[candidate]:
            index = key_indices[find_hash_slot(table, key)]
            if index < len(keys):
                candidates[next_positions[index]] = candidate
                next_positions[index] += 1
    return candidates, offsets
