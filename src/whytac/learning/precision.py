"""The precision of rules, and its measurement on the candidates of a training set."""

from collections.abc import Sequence

import msgspec
import numpy as np

from whytac.base.kernels import combine_hashes, kernel
from whytac.learning.training_set import GROUP_SHIFT, IS_CORRECT, IS_GROUP_CORRECT, TrainingSet
from whytac.ranking.score import RuleActivations, get_head_granularity
from whytac.ranking.weight_table import KeyGranularity
from whytac.rules.clause import MAX_EXAMPLES, Rule

PRECISION_DECIMALS = 4
# As in the paper, rules are measured on the candidates that precedents rank highest in each state.
_TOP_CANDIDATE_COUNT = 50
# The low bits of `combine_hashes` are the least random.
_HASH_SHIFT = 8


def compute_precision(correct_counts: np.ndarray, match_counts: np.ndarray) -> np.ndarray:
    """Return `correct_counts / match_counts` elementwise, and 0 where there is no match."""
    return np.asarray(correct_counts / np.maximum(match_counts, 1))


def attach_statistics(
    rule: Rule,
    *,
    precision: float,
    match_count: int,
    base_rate: float,
    example_steps: np.ndarray,
    decimals: int | None,
) -> Rule:
    """Return `rule` with these statistics, its rates rounded to `decimals` unless that is None."""
    precision, base_rate = (
        float(rate) if decimals is None else round(float(rate), decimals)
        for rate in (precision, base_rate)
    )
    return msgspec.structs.replace(
        rule,
        precision=precision,
        matches=int(match_count),
        base_rate=base_rate,
        examples=tuple(example_steps.tolist()),
    )


@kernel
def select_top_candidates(
    scores: np.ndarray, candidate_offsets: np.ndarray, is_selected_state: np.ndarray
) -> np.ndarray:
    """Return a `[candidate]` mask of the best `_TOP_CANDIDATE_COUNT` in each selected state.

    `scores` is `[candidate]`, `candidate_offsets` `[state + 1]`, `is_selected_state` `[state]`.
    """
    is_top = np.zeros(len(scores), np.bool_)
    for state in np.flatnonzero(is_selected_state):
        start, stop = candidate_offsets[state], candidate_offsets[state + 1]
        order = np.argsort(-scores[start:stop], kind="mergesort")
        is_top[start + order[:_TOP_CANDIDATE_COUNT]] = True
    return is_top


def measure_rules(
    rules: Sequence[Rule],
    activations: RuleActivations,
    training_set: TrainingSet,
    is_counted: np.ndarray,
) -> list[Rule]:
    """Return `rules` with their statistics on the candidates in the mask `is_counted`.

    A family's rule counts once for each first argument, and is correct if that argument is. The
    base rate of a rule is the precision of its head's bias rule, which must be among `rules`.
    """
    granularities = map(get_head_granularity, rules)
    is_family = np.array([value == KeyGranularity.FAMILY for value in granularities], bool)
    state_indices = training_set.compute_state_indices()
    match_counts, correct_counts, example_states = _count_matches(
        activations, is_family, training_set.label_flags, state_indices, is_counted
    )
    precisions = compute_precision(correct_counts, match_counts)
    base_rates = {rule.head: precisions[index] for index, rule in enumerate(rules) if not rule.body}
    return [
        attach_statistics(
            rule,
            precision=precisions[index],
            match_count=match_counts[index],
            base_rate=base_rates.get(rule.head, 0.0),
            example_steps=training_set.steps[states[states >= 0] if rule.body else states[:0]],
            decimals=PRECISION_DECIMALS,
        )
        for index, (rule, states) in enumerate(zip(rules, example_states, strict=True))
    ]


@kernel
def _count_matches(
    activations: RuleActivations,
    is_family: np.ndarray,
    label_flags: np.ndarray,
    state_indices: np.ndarray,
    is_counted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `match_counts[rule]`, `correct_counts[rule]` and `example_states[rule, :]`.

    `is_family` is `[rule]`, and the later arrays are `[candidate]`. The examples are up to
    `MAX_EXAMPLES` states where the rule is correct, padded with -1.
    """
    match_counts = np.zeros(len(is_family), np.int64)
    correct_counts = np.zeros(len(is_family), np.int64)
    example_states = np.full((len(is_family), MAX_EXAMPLES), -1)
    groups = label_flags >> GROUP_SHIFT
    last_states = np.full(groups.max() + 1, -1)
    for candidate in np.flatnonzero(is_counted):
        state, group = state_indices[candidate], groups[candidate]
        is_first_of_group, last_states[group] = last_states[group] != state, state
        start, stop = activations.offsets[candidate], activations.offsets[candidate + 1]
        for rule in activations.rules[start:stop]:
            if is_family[rule] and not is_first_of_group:
                continue
            match_counts[rule] += 1
            if label_flags[candidate] & (IS_GROUP_CORRECT if is_family[rule] else IS_CORRECT):
                # Reservoir sampling, so that the examples come from all over the corpus.
                slot = count = int(correct_counts[rule])
                if count >= MAX_EXAMPLES:
                    slot = (combine_hashes(rule, count) >> _HASH_SHIFT) % (count + 1)
                if slot < MAX_EXAMPLES:
                    example_states[rule, slot] = state
                correct_counts[rule] += 1
    return match_counts, correct_counts, example_states
