"""A candidate's statistics as binned features. A model has a weight for each feature and bin."""

from enum import IntEnum

import numpy as np

from whytac.base.kernels import kernel, no_alloc_kernel
from whytac.premises.index import PATTERN_USAGE_COUNT, get_max_match_size
from whytac.ranking.candidates import MAX_RETRIEVED_GLOBALS, CandidateStatistics
from whytac.ranking.neighbors import CountColumn, VoteColumn
from whytac.ranking.weight_table import (
    GRANULARITY_COUNT,
    KeyGranularity,
    compute_tactic_key,
    get_weight,
)
from whytac.rules.support import SUPPORT_CONDITIONS
from whytac.tactics.templates import PremiseUsage, SlotKind

BIN_COUNT = 32
_BINS_PER_DOUBLING = 2


class CandidateKind(IntEnum):
    """What a candidate takes as arguments. Each kind has its own feature weights."""

    PLAIN = 0
    WITH_HYPOTHESIS = 1
    WITH_GLOBAL = 2


class AncestorColumn(IntEnum):
    """The columns of `CandidateStatistics.ancestors`: how an ancestor step is weighted."""

    PARENT = 0
    # Halved for each step further back.
    DECAYED = 1


_Key, _Vote, _Count = KeyGranularity, VoteColumn, CountColumn
# For each field of `CandidateStatistics`, the features that read it: name, granularity and column.
# Stored models contain these names. The text before the colon names a component of the score.
_TABLE_FEATURES: dict[str, dict[str, tuple[KeyGranularity, int]]] = {
    "library_votes": {
        "similar library states: exact, overall": (_Key.EXACT, _Vote.OVERALL),
        "similar library states: exact, goal": (_Key.EXACT, _Vote.GOAL),
        "similar library states: exact, outline": (_Key.EXACT, _Vote.STRUCTURE),
        "similar library states: exact, history": (_Key.EXACT, _Vote.HISTORY),
        "similar library states: exact, closeness": (_Key.EXACT, _Vote.CLOSENESS),
        "similar library states: template, overall": (_Key.TEMPLATE, _Vote.OVERALL),
        "similar library states: template, outline": (_Key.TEMPLATE, _Vote.STRUCTURE),
        "similar library states: template, history": (_Key.TEMPLATE, _Vote.HISTORY),
        "similar library states: family, overall": (_Key.FAMILY, _Vote.OVERALL),
        "similar library states: family, outline": (_Key.FAMILY, _Vote.STRUCTURE),
        "similar library states: family, history": (_Key.FAMILY, _Vote.HISTORY),
        "similar library states: global, overall": (_Key.GLOBAL, _Vote.OVERALL),
        "similar library states: global, goal": (_Key.GLOBAL, _Vote.GOAL),
        "similar library states: gist, overall": (_Key.FAMILY_AND_FIRST_ARGUMENT, _Vote.OVERALL),
        "similar library states: gist, closeness": (
            _Key.FAMILY_AND_FIRST_ARGUMENT,
            _Vote.CLOSENESS,
        ),
        "similar library states: hypothesis, overall": (_Key.HYPOTHESIS, _Vote.OVERALL),
    },
    "file_votes": {
        "similar states in this file: exact, overall": (_Key.EXACT, _Vote.OVERALL),
        "similar states in this file: exact, goal": (_Key.EXACT, _Vote.GOAL),
        "similar states in this file: exact, outline": (_Key.EXACT, _Vote.STRUCTURE),
        "similar states in this file: exact, history": (_Key.EXACT, _Vote.HISTORY),
        "similar states in this file: exact, closeness": (_Key.EXACT, _Vote.CLOSENESS),
        "similar states in this file: template, overall": (_Key.TEMPLATE, _Vote.OVERALL),
        "similar states in this file: template, outline": (_Key.TEMPLATE, _Vote.STRUCTURE),
        "similar states in this file: template, history": (_Key.TEMPLATE, _Vote.HISTORY),
        "similar states in this file: family, overall": (_Key.FAMILY, _Vote.OVERALL),
        "similar states in this file: family, outline": (_Key.FAMILY, _Vote.STRUCTURE),
        "similar states in this file: family, history": (_Key.FAMILY, _Vote.HISTORY),
        "similar states in this file: global, overall": (_Key.GLOBAL, _Vote.OVERALL),
        "similar states in this file: global, goal": (_Key.GLOBAL, _Vote.GOAL),
        "similar states in this file: gist, overall": (
            _Key.FAMILY_AND_FIRST_ARGUMENT,
            _Vote.OVERALL,
        ),
        "similar states in this file: gist, closeness": (
            _Key.FAMILY_AND_FIRST_ARGUMENT,
            _Vote.CLOSENESS,
        ),
        "similar states in this file: hypothesis, overall": (_Key.HYPOTHESIS, _Vote.OVERALL),
    },
    "library_counts": {
        "use in libraries: use, often": (_Key.TEMPLATE_AND_GLOBAL, _Count.TOTAL),
        "use in libraries: template, often": (_Key.TEMPLATE, _Count.TOTAL),
        "use in libraries: global, often": (_Key.GLOBAL, _Count.TOTAL),
    },
    "file_counts": {
        "use in this file: use, often": (_Key.TEMPLATE_AND_GLOBAL, _Count.TOTAL),
        "use in this file: use, lately": (_Key.TEMPLATE_AND_GLOBAL, _Count.RECENT),
        "use in this file: template, often": (_Key.TEMPLATE, _Count.TOTAL),
        "use in this file: template, lately": (_Key.TEMPLATE, _Count.RECENT),
        "use in this file: global, often": (_Key.GLOBAL, _Count.TOTAL),
        "use in this file: global, lately": (_Key.GLOBAL, _Count.RECENT),
        "use in this file: family, often": (_Key.FAMILY, _Count.TOTAL),
        "use in this file: family, lately": (_Key.FAMILY, _Count.RECENT),
    },
    "ancestors": {
        "the steps before: exact, last": (_Key.EXACT, AncestorColumn.PARENT),
        "the steps before: exact, lately": (_Key.EXACT, AncestorColumn.DECAYED),
        "the steps before: global, lately": (_Key.GLOBAL, AncestorColumn.DECAYED),
        "the steps before: hypothesis, lately": (_Key.HYPOTHESIS, AncestorColumn.DECAYED),
        "the steps before: template, lately": (_Key.TEMPLATE, AncestorColumn.DECAYED),
        "the steps before: family, lately": (_Key.FAMILY, AncestorColumn.DECAYED),
    },
}
# For each field of `CandidateStatistics`, the bin of the value 1.
_UNIT_BINS = {
    "library_votes": 26,
    "file_votes": 26,
    "library_counts": 1,
    "file_counts": 14,
    "ancestors": 26,
}
# [feature, 4]: the index of its table in `CandidateStatistics`, granularity, column and unit bin.
_TABLE_LOOKUPS = np.array(
    [
        (CandidateStatistics._fields.index(table), granularity, column, _UNIT_BINS[table])
        for table, features in _TABLE_FEATURES.items()
        for granularity, column in features.values()
    ],
    np.int64,
)
FEATURE_NAMES = (
    *(name for features in _TABLE_FEATURES.values() for name in features),
    "the lemma: origin",
    "the lemma: fit",
    "the lemma: rank",
    "names introduced: against binders",
)
_ORIGIN_COLUMN = FEATURE_NAMES.index("the lemma: origin")
_MATCH_SIZE_COLUMN = FEATURE_NAMES.index("the lemma: fit")
_RETRIEVAL_RANK_COLUMN = FEATURE_NAMES.index("the lemma: rank")
_INTRODUCED_COLUMN = FEATURE_NAMES.index("names introduced: against binders")
# After its feature bins, a candidate has its kind and a bit for each support condition it meets.
KIND_COLUMN, SUPPORT_COLUMN = len(FEATURE_NAMES), len(FEATURE_NAMES) + 1
WEIGHTS_SHAPE = (len(CandidateKind), len(FEATURE_NAMES), BIN_COUNT)

# Origin: one bin for a library's lemma, and then the age in proofs of one from the current file.
_LIBRARY_ORIGIN_BIN, _AGE_UNIT_BIN = 1, 2
# Match size and retrieval rank each use the upper half of the bins for a second class of usage.
_UPPER_HALF = BIN_COUNT // 2
_MAX_MATCH_SIZE_BIN = _UPPER_HALF - 2
# Introduced names: a grid of the goal's binder count by the excess of names over binders.
_MAX_BINDER_COUNT, _MAX_EXCESS = 4, 2
_EXCESS_BIN_COUNT = 2 * _MAX_EXCESS + 1


def _compute_support_threshold(feature_name: str, threshold: float) -> tuple[int, int]:
    """Return the column of the table feature `feature_name`, and the bin of `threshold` in it."""
    column = FEATURE_NAMES.index(feature_name)
    *_, unit_bin = _TABLE_LOOKUPS[column]
    return column, int(np.floor(_BINS_PER_DOUBLING * np.log2(threshold)) + unit_bin)


# [support condition, 2]: a feature's column, and the lowest bin that meets the condition.
_SUPPORT_THRESHOLDS = np.array(
    [
        _compute_support_threshold(condition.feature, condition.threshold)
        for condition in SUPPORT_CONDITIONS.values()
    ],
    np.int64,
)


@no_alloc_kernel
def _compute_log_bin(value: float, unit_bin: int) -> int:
    """Return 0 unless `value` is positive, and otherwise its logarithmic bin; 1 has `unit_bin`."""
    if value <= 0:
        return 0
    return min(max(int(np.floor(_BINS_PER_DOUBLING * np.log2(value))) + unit_bin, 1), BIN_COUNT - 1)


@no_alloc_kernel
def _compute_origin_bin(since: int, proof_index: int) -> int:
    """Return the origin bin of a lemma in scope from proof `since`, or -1 for a library's."""
    if since < 0:
        return _LIBRARY_ORIGIN_BIN
    return _compute_log_bin(1.0 + proof_index - since, _AGE_UNIT_BIN)


@no_alloc_kernel
def _compute_match_size_bin(match_sizes: np.ndarray, lemma: int, usage: int) -> int:
    """Return the bin of `match_sizes[lemma, usage]`, or of the row's maximum for other usages."""
    has_pattern = usage < PATTERN_USAGE_COUNT
    size = match_sizes[lemma, usage] if has_pattern else get_max_match_size(match_sizes, lemma)
    size_bin = 1 + min(_compute_log_bin(float(size), 1), _MAX_MATCH_SIZE_BIN)
    return size_bin if has_pattern else size_bin + _UPPER_HALF


@no_alloc_kernel
def _compute_retrieval_rank_bin(tactics: np.ndarray, row: int, retrieved: np.ndarray) -> int:
    """Return the bin of the rank of the global of `tactics[row]` in `retrieved`, [usage, rank]."""
    tactic, rank = tactics[row], MAX_RETRIEVED_GLOBALS
    for index in range(MAX_RETRIEVED_GLOBALS):
        entry = retrieved[tactic.usage, index]
        if entry.base_name_hash == tactic.base_name_hash and entry.lemma == tactic.lemma:
            rank = index
    return 1 + rank + _UPPER_HALF * int(tactic.usage == PremiseUsage.DEFINITION)


@no_alloc_kernel
def _compute_introduced_bin(introduced_count: int, binder_count: int) -> int:
    """Return the bin of an `intros` of `introduced_count` names at a goal with `binder_count`."""
    excess = min(max(introduced_count - binder_count, -_MAX_EXCESS), _MAX_EXCESS)
    return 1 + _EXCESS_BIN_COUNT * min(binder_count, _MAX_BINDER_COUNT) + excess + _MAX_EXCESS


@kernel
def compute_feature_bins(
    tactics: np.ndarray,
    statistics: CandidateStatistics,
    premises: np.ndarray,
    match_sizes: np.ndarray,
    retrieved: np.ndarray,
    proof_index: int,
    binder_count: int,
) -> np.ndarray:
    """Return uint8 [candidate, column]: feature bins, then `KIND_COLUMN` and `SUPPORT_COLUMN`.

    Bin 0 means that a feature is absent. `tactics` is [candidate], `premises` is [lemma],
    `match_sizes` is [lemma, usage] and `retrieved` is [usage, rank].
    """
    bins = np.zeros((len(tactics), SUPPORT_COLUMN + 1), np.uint8)
    keys = np.empty(GRANULARITY_COUNT, np.int64)
    for row, tactic in enumerate(tactics):
        for granularity in range(GRANULARITY_COUNT):
            keys[granularity] = compute_tactic_key(tactics, row, granularity)
        for feature in range(len(_TABLE_LOOKUPS)):
            table, granularity, column, unit_bin = _TABLE_LOOKUPS[feature]
            weight = get_weight(statistics[table], keys[granularity], column)
            bins[row, feature] = _compute_log_bin(weight, unit_bin)
        lemma, usage, name_count = tactic.lemma, tactic.usage, tactic.introduced_count
        if lemma >= 0:
            bins[row, _ORIGIN_COLUMN] = _compute_origin_bin(premises[lemma].since, proof_index)
            bins[row, _MATCH_SIZE_COLUMN] = _compute_match_size_bin(match_sizes, lemma, usage)
        if usage != PremiseUsage.OTHER:
            bins[row, _RETRIEVAL_RANK_COLUMN] = _compute_retrieval_rank_bin(tactics, row, retrieved)
        if name_count:
            bins[row, _INTRODUCED_COLUMN] = _compute_introduced_bin(name_count, binder_count)
        if tactic.base_name_hash:
            bins[row, KIND_COLUMN] = CandidateKind.WITH_GLOBAL.value
        elif tactic.slots[0] != SlotKind.NONE:
            bins[row, KIND_COLUMN] = CandidateKind.WITH_HYPOTHESIS.value
        for bit in range(len(_SUPPORT_THRESHOLDS)):
            is_met = bins[row, _SUPPORT_THRESHOLDS[bit, 0]] >= _SUPPORT_THRESHOLDS[bit, 1]
            bins[row, SUPPORT_COLUMN] |= is_met << bit
    return bins
