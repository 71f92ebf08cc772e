"""The paper's induction: clauses that cover a seed and other positives, and no negative.

A beam search starts from the empty clause, and adds one refinement from the seed's bottom clause at
each level. A clause is a sequence of patterns, of which only the last is still refined. So only the
last is matched, and only in the examples that the parent clause covered.
"""

from typing import NamedTuple

import numpy as np

from whytac.base.kernels import combine_hashes, kernel, no_alloc_kernel
from whytac.learning.beam_options import (
    MAX_VARIABLES,
    NEW_PATTERN,
    OPTION_DTYPE,
    adds_variable,
    compute_clause_score,
    count_example,
    list_options,
    score_options,
)
from whytac.learning.saturation import (
    KIND_COUNT,
    LABELS_PER_MASK,
    TERM_REGION_COUNT,
    BottomClauses,
    add_variable,
    apply_refinement,
    find_allowed_refinements,
    find_true_refinements,
)
from whytac.learning.vocabulary import LanguageBias
from whytac.rules.matcher import LABEL, REGION, ROW_WIDTH, MatchBuffers, create_match_buffers

_MAX_DEPTH = 10
# The first level is wide, to hold every single node whose label is rare enough to start from.
_WIDE_BEAM, _NARROW_BEAM = 20, 5
# Consecutive levels that may exclude no negative.
_MAX_STALLED_LEVELS = 3
# Refinements are scored on this many covered negatives, the nearest first.
_MAX_SAMPLED_NEGATIVES = 40
_MAX_OPTIONS_PER_CLAUSE = 1024
# The fraction of a clause's score that each literal costs.
_LENGTH_PENALTY = 0.02
_POSITIVE_WEIGHT, _NEGATIVE_WEIGHT, _SOFT_POSITIVE_WEIGHT, _SOFT_NEGATIVE_WEIGHT = 2, -24, 1, -12
_UNLIMITED = 2**31

_CLAUSE_DTYPE = np.dtype(
    [
        (field, np.int64)
        for field in ("last_pattern_start", "row_count", "positive_weight", "literals_hash")
    ]
)


class _Beam(NamedTuple):
    """The clauses of one level."""

    # [clause] of `_CLAUSE_DTYPE`.
    clauses: np.ndarray
    # [clause, variable, ROW_WIDTH]
    rows: np.ndarray
    # [clause, example]: False once the clause is known not to cover the example.
    may_cover: np.ndarray


class ExampleStates(NamedTuple):
    """A task's state indices. A clause must cover no negative, and as many positives as it can.

    Many clauses do that equally well. Soft examples choose among them: further states with the same
    label, and with other labels.
    """

    positives: np.ndarray
    negatives: np.ndarray
    soft_positives: np.ndarray
    soft_negatives: np.ndarray


class _Examples(NamedTuple):
    """The seed, the other positives, the soft positives, the negatives and the soft negatives."""

    # [example]: its state index.
    states: np.ndarray
    # [example]: positive if it should be covered.
    weights: np.ndarray
    # [example, the seed's bit for a label]: the example's bit for it, or one that is never set.
    # A row is -1 until it is needed.
    label_bits: np.ndarray


class _Buffers(NamedTuple):
    """Work arrays. Both masks are `[variable or NEW_PATTERN, kind]`."""

    matching: MatchBuffers
    allowed_masks: np.ndarray
    true_masks: np.ndarray


@kernel
def _create_beam(example_count: int) -> _Beam:
    """Return a beam of `_WIDE_BEAM` empty clauses, which may cover all `example_count` examples."""
    rows = np.zeros((_WIDE_BEAM, MAX_VARIABLES, ROW_WIDTH), np.int64)
    may_cover = np.ones((_WIDE_BEAM, example_count), np.bool_)
    return _Beam(np.zeros(_WIDE_BEAM, _CLAUSE_DTYPE), rows, may_cover)


@no_alloc_kernel
def _translate_label_bits(bottoms: BottomClauses, examples: _Examples, example: int) -> None:
    """Set `examples.label_bits[example, bit]` to the example's bit for the seed's label `bit`.

    A label that the example lacks gets a bit that is never set.
    """
    example_labels = bottoms.label_hashes[examples.states[example]]
    seed_labels = bottoms.label_hashes[examples.states[0]]
    for seed_bit in range(LABELS_PER_MASK):
        if seed_labels[seed_bit] < 0:
            break
        bit = 0
        while bit < LABELS_PER_MASK and 0 <= example_labels[bit] != seed_labels[seed_bit]:
            bit += 1
        examples.label_bits[example, seed_bit] = bit


@no_alloc_kernel
def _match_state(
    bottoms: BottomClauses, state: int, pattern: np.ndarray, buffers: _Buffers
) -> bool:
    """Return whether `pattern` holds in `state`; if so, fill `buffers.true_masks`."""
    for region in range(TERM_REGION_COUNT):
        buffers.true_masks[NEW_PATTERN, region] = bottoms.region_labels[state, region]
    return len(pattern) == 0 or find_true_refinements(
        bottoms, state, pattern, 0, buffers.allowed_masks, buffers.true_masks, buffers.matching
    )


@no_alloc_kernel
def _expand_clause(
    bottoms: BottomClauses,
    bias: LanguageBias,
    examples: _Examples,
    beam: _Beam,
    clause_index: int,
    buffers: _Buffers,
    options: np.ndarray,
) -> tuple[int, float, bool]:
    """Update the coverage of a clause of `beam`, and write its scored refinements to `options`.

    Return the option count, the estimated negative weight that the clause covers, and whether it
    covers no hard negative.
    """
    clause, may_cover = beam.clauses[clause_index], beam.may_cover[clause_index]
    pattern = beam.rows[clause_index, clause.last_pattern_start : clause.row_count]
    find_allowed_refinements(pattern, bias, buffers.allowed_masks)
    if not _match_state(bottoms, examples.states[0], pattern, buffers):
        return 0, np.inf, False
    may_add_variable = clause.row_count < MAX_VARIABLES
    option_count = list_options(
        len(pattern), may_add_variable, buffers.allowed_masks, buffers.true_masks, options
    )
    options = options[:option_count]
    for option in options:
        option.positive_weight, option.negative_weight = _POSITIVE_WEIGHT, 0
    clause.positive_weight, is_consistent = _POSITIVE_WEIGHT, True
    negative_weight, sampled_count, tested_weight, untested_weight = 0, 0, 0, 0
    for example in range(1, len(examples.states)):
        weight = examples.weights[example]
        if not may_cover[example]:
            continue
        if sampled_count == _MAX_SAMPLED_NEGATIVES:
            untested_weight -= weight
            continue
        tested_weight += max(-weight, 0)
        may_cover[example] = _match_state(bottoms, examples.states[example], pattern, buffers)
        if may_cover[example]:
            negative_weight += max(-weight, 0)
            sampled_count += weight < 0
            clause.positive_weight += max(weight, 0)
            is_consistent = is_consistent and weight != _NEGATIVE_WEIGHT
            if examples.label_bits[example, 0] < 0:
                _translate_label_bits(bottoms, examples, example)
            count_example(options, buffers.true_masks, examples.label_bits[example], weight)
    sampling_scale = 1 + untested_weight / max(tested_weight, 1)
    score_options(options, negative_weight, sampling_scale)
    seed_labels = bottoms.label_hashes[examples.states[0]]
    for option in options:
        option.parent = clause_index
        literal_hash = _hash_literal(pattern, option.variable, option.kind, option.bit, seed_labels)
        # A sum does not depend on the order of the literals; the division prevents an overflow.
        option.literals_hash = clause.literals_hash + literal_hash // _MAX_DEPTH
    return option_count, negative_weight * sampling_scale, is_consistent


@no_alloc_kernel
def _hash_literal(
    pattern: np.ndarray, variable: int, kind: int, bit: int, label_hashes: np.ndarray
) -> int:
    """Return a hash of a refinement of `pattern` that does not depend on the variable's index."""
    operand = label_hashes[bit] if adds_variable(variable, kind) else bit
    variable_hash = 0
    if variable != NEW_PATTERN:
        variable_hash = combine_hashes(pattern[variable, REGION], pattern[variable, LABEL])
    return combine_hashes(combine_hashes(variable_hash, kind), operand)


@no_alloc_kernel
def _select_next_beam(
    label_hashes: np.ndarray,
    options: np.ndarray,
    best_score: float,
    beam: _Beam,
    next_beam: _Beam,
    width: int,
) -> int:
    """Fill `next_beam` with the best distinct `options` that could exceed `best_score`.

    Return its size, at most `width`. `label_hashes[bit]` are the seed's labels.
    """
    size = 0
    while size < width:
        best = -1
        for index in range(len(options)):
            is_viable = options[index].score > 0 and options[index].positive_weight > best_score
            if is_viable and (best < 0 or options[index].score > options[best].score):
                best = index
        if best < 0:
            break
        option, clause = options[best], next_beam.clauses[size]
        for other in options:
            has_same_literals = other.literals_hash == option.literals_hash
            if has_same_literals and other.negative_weight == option.negative_weight:
                other.score = -1.0
        parent, rows = beam.clauses[option.parent], next_beam.rows[size]
        for row in range(parent.row_count):
            for column in range(ROW_WIDTH):
                rows[row, column] = beam.rows[option.parent, row, column]
        for example in range(next_beam.may_cover.shape[1]):
            next_beam.may_cover[size, example] = beam.may_cover[option.parent, example]
        clause.literals_hash, clause.positive_weight = option.literals_hash, option.positive_weight
        if option.variable == NEW_PATTERN:
            clause.last_pattern_start, label = parent.row_count, label_hashes[option.bit]
            clause.row_count = add_variable(rows, parent.row_count, option.kind, label)
        else:
            clause.last_pattern_start = start = parent.last_pattern_start
            pattern, row_count = rows[start:], parent.row_count - start
            clause.row_count = start + apply_refinement(
                pattern, row_count, option.variable, option.kind, option.bit, label_hashes
            )
        size += 1
    return size


@kernel
def _search_best_clause(
    bottoms: BottomClauses,
    bias: LanguageBias,
    examples: _Examples,
    width: int,
    buffers: _Buffers,
    options: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best consistent clause's `[variable, ROW_WIDTH]` rows, and `is_covered[example]`.

    There are no rows if a beam of `width` finds no clause. `options` is a work array.
    """
    example_count = len(examples.states)
    beam, next_beam = _create_beam(example_count), _create_beam(example_count)
    best_rows, is_covered = beam.rows[0, :0].copy(), np.zeros(example_count, np.bool_)
    seed_labels = bottoms.label_hashes[examples.states[0]]
    beam_size, best_score, min_negative_weight, stalled_levels = 1, 0.0, np.inf, 0
    for depth in range(_MAX_DEPTH + 1):
        option_count, stalled_levels = 0, stalled_levels + 1
        for index in range(beam_size):
            clause = beam.clauses[index]
            if depth > 0 and clause.positive_weight <= best_score:
                continue
            free_options = options[option_count : option_count + _MAX_OPTIONS_PER_CLAUSE]
            added_count, negative_weight, is_consistent = _expand_clause(
                bottoms, bias, examples, beam, index, buffers, free_options
            )
            option_count += added_count * (negative_weight > 0 or depth == 0)
            score = compute_clause_score(clause.positive_weight, negative_weight)
            score *= 1 - _LENGTH_PENALTY * depth
            if depth > 0 and is_consistent and score > best_score:
                best_score, best_rows = score, beam.rows[index, : clause.row_count].copy()
                is_covered = beam.may_cover[index].copy()
            if negative_weight < min_negative_weight:
                min_negative_weight, stalled_levels = negative_weight, 0
        if stalled_levels > _MAX_STALLED_LEVELS:
            break
        level_width = width if depth else _WIDE_BEAM
        beam_size = _select_next_beam(
            seed_labels, options[:option_count], best_score, beam, next_beam, level_width
        )
        beam, next_beam = next_beam, beam
    return best_rows, is_covered


@kernel
def _build_examples(task: ExampleStates, positives: np.ndarray, max_soft_count: int) -> _Examples:
    """Return `positives`, the negatives of `task`, and `max_soft_count` of each soft kind."""
    groups = (
        positives,
        task.soft_positives[:max_soft_count],
        task.negatives,
        task.soft_negatives[:max_soft_count],
    )
    group_weights = np.array(
        [_POSITIVE_WEIGHT, _SOFT_POSITIVE_WEIGHT, _NEGATIVE_WEIGHT, _SOFT_NEGATIVE_WEIGHT]
    )
    weights = np.repeat(group_weights, np.array([len(group) for group in groups]))
    label_bits = np.full((len(weights), LABELS_PER_MASK), -1, np.int8)
    return _Examples(np.concatenate(groups), weights, label_bits)


@kernel
def induce_clauses(bottoms: BottomClauses, bias: LanguageBias, task: ExampleStates) -> np.ndarray:
    """Return `[clause, variable, ROW_WIDTH]` rows that cover the positives of `task`.

    Each positive that no earlier clause covers is a seed in turn. Unused rows have the label 0.
    """
    masks = np.zeros((2, NEW_PATTERN + 1, KIND_COUNT), np.int64)
    buffers = _Buffers(create_match_buffers(), masks[0], masks[1])
    options = np.empty(_WIDE_BEAM * _MAX_OPTIONS_PER_CLAUSE, OPTION_DTYPE)
    positives, clause_count = task.positives, 0
    clauses = np.zeros((len(positives), MAX_VARIABLES, ROW_WIDTH), np.int64)
    while len(positives):
        examples = _build_examples(task, positives, _UNLIMITED)
        rows, is_covered = _search_best_clause(
            bottoms, bias, examples, _NARROW_BEAM, buffers, options
        )
        if len(rows) == 0:
            # Soft examples may have led the search away from the only consistent clauses. Or those
            # need several literals to exclude a negative, and a narrow beam dropped them as ties.
            examples = _build_examples(task, positives, 0)
            rows, is_covered = _search_best_clause(
                bottoms, bias, examples, _WIDE_BEAM, buffers, options
            )
        clauses[clause_count, : len(rows)] = rows
        clause_count += len(rows) > 0
        is_covered[0] = True
        positives = positives[~is_covered[: len(positives)]]
    return clauses[:clause_count]
