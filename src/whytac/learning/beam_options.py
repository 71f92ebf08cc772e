"""The options of the beam search: the refinements of one clause, with their coverage and score."""

import numpy as np

from whytac.base.kernels import no_alloc_kernel
from whytac.learning.saturation import KIND_COUNT, TERM_REGION_COUNT, RefinementKind

MAX_VARIABLES = 8
# The variable index of a refinement that starts a new pattern. Its kind is then the region.
NEW_PATTERN = MAX_VARIABLES
# `parent` is the index of the refined clause in the beam. The weights are those of the examples
# that the refined clause covers, and `literals_hash` identifies its set of literals.
OPTION_DTYPE = np.dtype(
    [
        *((field, np.int64) for field in ("parent", "variable", "kind", "bit")),
        *((field, np.int64) for field in ("positive_weight", "negative_weight", "literals_hash")),
        ("score", np.float64),
    ]
)
_TIE_BREAK_SCALE = 1e-9
# Higher than every kind index.
_NEW_PATTERN_TIE_BREAK = 100


@no_alloc_kernel
def adds_variable(variable: int, kind: int) -> bool:
    """Return whether the refinement `kind` of `variable` adds a variable, labeled by its bit."""
    return variable == NEW_PATTERN or kind >= RefinementKind.NEW_VARIABLE


@no_alloc_kernel
def list_options(
    variable_count: int,
    may_add_variable: bool,
    allowed_masks: np.ndarray,
    seed_masks: np.ndarray,
    options: np.ndarray,
) -> int:
    """Write the allowed refinements that hold in the seed to `options`, and return their count.

    Both masks are `[variable or NEW_PATTERN, kind]`. `allowed_masks` is narrowed to those written.
    """
    option_count = 0
    for index in range(variable_count + may_add_variable):
        variable = index if index < variable_count else NEW_PATTERN
        kind_count = KIND_COUNT if may_add_variable else RefinementKind.NEW_VARIABLE.value
        for kind in range(TERM_REGION_COUNT if variable == NEW_PATTERN else kind_count):
            allowed_masks[variable, kind] |= -(variable == NEW_PATTERN)
            allowed_masks[variable, kind] &= seed_masks[variable, kind]
            mask, bit = allowed_masks[variable, kind], 0
            while mask and option_count < len(options):
                if mask & 1:
                    option = options[option_count]
                    option.variable, option.kind, option.bit = variable, kind, bit
                    option_count += 1
                mask, bit = mask >> 1, bit + 1
    return option_count


@no_alloc_kernel
def count_example(
    options: np.ndarray, true_masks: np.ndarray, label_bits: np.ndarray, weight: int
) -> None:
    """Add an example's signed `weight` to each of `options` that is in its `true_masks`.

    `true_masks` is `[variable, kind]`, and `label_bits[seed's bit]` is the example's bit.
    """
    for option in options:
        bit = label_bits[option.bit] if adds_variable(option.variable, option.kind) else option.bit
        is_covered = true_masks[option.variable, option.kind] >> bit & 1
        option.negative_weight += is_covered * max(-weight, 0)
        option.positive_weight += is_covered * max(weight, 0)


@no_alloc_kernel
def compute_clause_score(positive_weight: int, negative_weight: float) -> float:
    """Return `positive_weight` times the weighted precision, so at most `positive_weight`."""
    return positive_weight * positive_weight / (positive_weight + negative_weight)


@no_alloc_kernel
def score_options(options: np.ndarray, parent_negative_weight: int, sampling_scale: float) -> None:
    """Set the score of each of `options`, with its negative weight times `sampling_scale`.

    An option that neither lowers `parent_negative_weight` nor adds a variable scores below 0.
    """
    for option in options:
        negative_weight = option.negative_weight * sampling_scale
        option.score = compute_clause_score(option.positive_weight, negative_weight)
        excludes_nothing = option.negative_weight == parent_negative_weight > 0
        if excludes_nothing and not adds_variable(option.variable, option.kind):
            option.score = -1.0
        option.score -= _TIE_BREAK_SCALE * _get_tie_break(option.variable, option.kind, option.bit)


@no_alloc_kernel
def _get_tie_break(variable: int, kind: int, bit: int) -> int:
    """Return a rank that is lower for constraining a pattern than for extending it."""
    if variable == NEW_PATTERN:
        return _NEW_PATTERN_TIE_BREAK + kind
    if kind >= RefinementKind.NEW_VARIABLE:
        return kind
    return bit if kind >= RefinementKind.RELATION else 0
