"""Grows one rule greedily, one refinement at a time, for second-order boosting.

Each example is a candidate with a negative gradient `g = y - p` and a Hessian `h = p * (1 - p)`.
The examples are in two folds, from different files or proofs, and a rule must help in both. With
`G1` and `G2` the sums of `g` over the covered examples of the folds, a rule's gain is
`4 * G1 * G2 / (sum(h) + L2_REGULARIZATION)`, reduced by a penalty for its length.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from whytac.base.kernels import kernel, no_alloc_kernel, to_int64
from whytac.learning.refinement_space import (
    MAX_BOUND_VARIABLES,
    MAX_REFINEMENTS,
    NO_VARIABLE,
    SUPPORT_KIND,
    RefinementSpace,
    create_bound_rows,
    estimate_length,
    is_negatable,
    is_support_condition,
    refine_rule,
)
from whytac.learning.saturation import KIND_COUNT, find_allowed_refinements, find_true_refinements
from whytac.rules.matcher import MatchBuffers, create_match_buffers

# The fraction of the gain that each condition costs. A negation is harder to read, and costs more.
CONDITION_PENALTY, _NEGATION_PENALTY = 0.07, 0.12
# Added to every Hessian sum, so that a rule needs many examples to have a high gain.
L2_REGULARIZATION = 6.0
# Scales the negative gain of a rule that fails in a fold, which only orders such rules.
_DISAGREEMENT_SCALE = 1e-3

EXAMPLE_DTYPE = np.dtype(
    [
        ("state", np.int32),
        ("fold", np.int32),
        # The node of each bound variable.
        ("bound_nodes", np.int32, MAX_BOUND_VARIABLES),
        ("negative_gradient", np.float32),
        ("hessian", np.float32),
        # A bit for each support condition that holds.
        ("support_mask", np.int32),
    ]
)
# The columns of a statistics vector. Columns 0 and 1 are the gradient sums of the folds.
_HESSIAN, _COUNT, _STATISTIC_COUNT = 2, 3, 4
# The columns of a refinement.
VARIABLE_COLUMN, KIND_COLUMN, BIT_COLUMN, NEGATION_COLUMN, _COLUMN_COUNT = range(5)
_BITS_PER_MASK = 64


class GrownRule(NamedTuple):
    """A rule as its refinements, with its `gain` and its Newton step `weight`."""

    # [refinement, (variable, kind, bit, is negated)]
    refinements: np.ndarray
    # [example]
    is_covered: np.ndarray
    gain: float
    weight: float


class _Buffers(NamedTuple):
    """Work arrays. Both masks are `[variable or NO_VARIABLE, kind]`."""

    matching: MatchBuffers
    allowed_masks: np.ndarray
    true_masks: np.ndarray
    # The statistics of the covered examples.
    totals: np.ndarray
    # [variable, kind, bit]: the statistics of those that the refinement keeps.
    histogram: np.ndarray


@no_alloc_kernel
def _build_histogram(
    space: RefinementSpace,
    examples: np.ndarray,
    is_covered: np.ndarray,
    pattern: np.ndarray,
    bound_count: int,
    last_refinement: np.ndarray,
    buffers: _Buffers,
) -> None:
    """Clear `is_covered[example]` where `pattern` or `last_refinement` fails, and sum the rest.

    The sums go into `buffers.totals` and `buffers.histogram`.
    """
    allowed_masks, true_masks = buffers.allowed_masks, buffers.true_masks
    find_allowed_refinements(pattern, space.bias, allowed_masks)
    allowed_masks[NO_VARIABLE, : SUPPORT_KIND + 1] = -1
    buffers.histogram[:] = 0
    buffers.totals[:] = 0
    variable, kind, bit, is_negated = last_refinement
    if is_negated:
        allowed_masks[variable, kind] |= 1 << bit
    for index, example in enumerate(examples):
        if not is_covered[index]:
            continue
        for bound_variable in range(bound_count):
            buffers.matching.bindings[bound_variable] = example.bound_nodes[bound_variable]
        state = to_int64(example.state)
        is_match = find_true_refinements(
            space.bottoms, state, pattern, bound_count, allowed_masks, true_masks, buffers.matching
        )
        for initial_kind in range(SUPPORT_KIND):
            true_masks[NO_VARIABLE, initial_kind] = space.initial_masks[state, initial_kind]
        true_masks[NO_VARIABLE, SUPPORT_KIND] = example.support_mask
        # Negations and support conditions are not part of `pattern`.
        holds = true_masks[variable, kind] >> bit & 1
        is_kept = holds if is_support_condition(variable, kind) else not (is_negated and holds)
        is_covered[index] = is_match and is_kept
        if is_covered[index]:
            _add_example(
                buffers, len(pattern), example.fold, example.negative_gradient, example.hessian
            )


@no_alloc_kernel
def _accumulate_example(
    statistics: np.ndarray, fold: int, negative_gradient: float, hessian: float
) -> None:
    """Add one example to the vector `statistics[_STATISTIC_COUNT]`."""
    statistics[fold] += negative_gradient
    statistics[_HESSIAN] += hessian
    statistics[_COUNT] += 1


@no_alloc_kernel
def _add_example(
    buffers: _Buffers, variable_count: int, fold: int, negative_gradient: float, hessian: float
) -> None:
    """Add the example just matched to the totals, and to each allowed refinement that holds."""
    _accumulate_example(buffers.totals, fold, negative_gradient, hessian)
    for index in range(variable_count + 1):
        variable = index if index < variable_count else NO_VARIABLE
        for kind in range(KIND_COUNT):
            mask = buffers.true_masks[variable, kind] & buffers.allowed_masks[variable, kind]
            while mask:
                statistics = buffers.histogram[variable, kind, trailing_zeros(mask)]
                _accumulate_example(statistics, fold, negative_gradient, hessian)
                mask &= mask - 1


@no_alloc_kernel
def compute_gain(first_sum: float, second_sum: float, hessian_sum: float, sign: int) -> float:
    """Return the gain of a weight with `sign`, from the negative gradient sums of the two folds.

    If the sums are equal, it is the usual `G**2 / (H + lambda)`; if they differ, it is less. It is
    at most 0 unless both have that sign.
    """
    first_sum, second_sum = sign * first_sum, sign * second_sum
    smaller_sum = min(first_sum, second_sum)
    if smaller_sum > 0:
        numerator = 4 * first_sum * second_sum
    else:
        numerator = -_DISAGREEMENT_SCALE * abs(smaller_sum)
    return numerator / (hessian_sum + L2_REGULARIZATION)


@no_alloc_kernel
def _find_best_refinement(
    buffers: _Buffers, bound_count: int, sign: int, refinement: np.ndarray
) -> tuple[float, float]:
    """Write to `refinement` the best one that keeps some covered examples, but not all.

    Return its penalized gain, or minus infinity if there is none, and its penalty factor.
    """
    totals, best_gain, best_factor = buffers.totals, -np.inf, 0.0
    for variable in range(NO_VARIABLE + 1):
        for kind in range(KIND_COUNT):
            for bit in range(_BITS_PER_MASK * (buffers.allowed_masks[variable, kind] != 0)):
                kept = buffers.histogram[variable, kind, bit]
                if not 0 < kept[_COUNT] < totals[_COUNT]:
                    continue
                length_factor = 1 - CONDITION_PENALTY * estimate_length(variable, kind, bit)
                for is_negated in range(1 + is_negatable(variable, kind, bit, bound_count)):
                    factor = length_factor - _NEGATION_PENALTY * is_negated
                    first_sum, second_sum, hessian_sum = kept[0], kept[1], kept[_HESSIAN]
                    if is_negated:
                        first_sum, second_sum = totals[0] - first_sum, totals[1] - second_sum
                        hessian_sum = totals[_HESSIAN] - hessian_sum
                    gain = compute_gain(first_sum, second_sum, hessian_sum, sign) * factor
                    if gain > best_gain:
                        best_gain, best_factor = gain, factor
                        refinement[VARIABLE_COLUMN], refinement[KIND_COLUMN] = variable, kind
                        refinement[BIT_COLUMN], refinement[NEGATION_COLUMN] = bit, is_negated
    return best_gain, best_factor


@kernel
def grow_rule(
    space: RefinementSpace, examples: np.ndarray, bound_regions: np.ndarray, sign: int
) -> GrownRule:
    """Return the rule with the highest gain found for a weight with `sign`; its gain may be 0.

    `examples` are of `EXAMPLE_DTYPE`, and `bound_regions` has the region of each bound variable.
    """
    masks = np.zeros((2, NO_VARIABLE + 1, KIND_COUNT), np.int64)
    totals = np.zeros(_STATISTIC_COUNT, np.float32)
    histogram = np.zeros(
        (NO_VARIABLE + 1, KIND_COUNT, _BITS_PER_MASK, _STATISTIC_COUNT), np.float32
    )
    buffers = _Buffers(create_match_buffers(), masks[0], masks[1], totals, histogram)
    rows, bound_count = create_bound_rows(bound_regions), len(bound_regions)
    # Row 0 is a refinement that excludes nothing.
    refinements = np.zeros((MAX_REFINEMENTS + 1, _COLUMN_COUNT), np.int64)
    row_count, penalty_factor, is_covered = bound_count, 1.0, np.ones(len(examples), np.bool_)
    best_gain, best_length, best_coverage, best_weight = 0.0, 0, is_covered.copy(), 0.0
    # A rule with support conditions alone would say nothing about the state.
    tests_state = False
    for length in range(MAX_REFINEMENTS + 1):
        _build_histogram(
            space, examples, is_covered, rows[:row_count], bound_count, refinements[length], buffers
        )
        first_sum, second_sum, hessian_sum, _ = buffers.totals
        gain = compute_gain(first_sum, second_sum, hessian_sum, sign) * penalty_factor
        if tests_state and gain > best_gain:
            best_gain, best_length, best_coverage = gain, length, is_covered.copy()
            best_weight = (first_sum + second_sum) / (hessian_sum + L2_REGULARIZATION)
        if length == MAX_REFINEMENTS:
            break
        refinement = refinements[length + 1]
        next_gain, factor = _find_best_refinement(buffers, bound_count, sign, refinement)
        is_worse = length > 1 and tests_state and next_gain * penalty_factor < best_gain
        if next_gain == -np.inf or is_worse:
            break
        penalty_factor *= factor
        variable, kind, bit, is_negated = refinement
        tests_state |= not is_support_condition(variable, kind)
        if not is_negated:
            row_count = refine_rule(rows, row_count, variable, kind, bit, space.label_hashes)
    return GrownRule(refinements[1 : best_length + 1], best_coverage, best_gain, best_weight)
