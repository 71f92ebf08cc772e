"""Kernels that expand seed tactics into the candidates to score at a state.

The seeds are recorded tactics whose arguments have been aligned to the state. The best supported
ones are also tried with other hypotheses, and with the lemmas that match the goal.
"""

from typing import NamedTuple

import numpy as np

from whytac.base.kernels import combine_hashes, kernel, no_alloc_kernel, to_int64
from whytac.base.lookup import create_hash_table, find_hash_slot, find_nonzero, select_top_indices
from whytac.corpus.symbols import TermKind
from whytac.premises.index import PATTERN_USAGE_COUNT
from whytac.ranking.alignment import find_hypothesis_slots
from whytac.ranking.neighbors import CountColumn
from whytac.ranking.weight_table import (
    KeyGranularity,
    WeightTable,
    compute_tactic_key,
    get_weight,
    make_key,
)
from whytac.rules.unary import UnaryPredicate
from whytac.tactics.templates import MAX_SLOTS, PremiseUsage, SlotKind

_MAX_CANDIDATES = 1024
# How many seeds are tried with other hypotheses, in how many leading slots, and with how many.
_MAX_VARIED_SEEDS, _VARIED_SLOT_COUNT, _MAX_HYPOTHESES_PER_SLOT = 28, 2, 7
# How many globals are tried in the best, second and third template of each premise usage.
_GLOBALS_PER_TEMPLATE = (14, 8, 4)
MAX_RETRIEVED_GLOBALS = _GLOBALS_PER_TEMPLATE[0]
_USAGE_COUNT = len(PremiseUsage)

# A lemma's retrieval score has these factors on the logarithms of its match size and use counts.
_MATCH_SIZE_FACTOR, _LIBRARY_USE_FACTOR = 3, 0.4
# A seed's support has these factors on the square roots of its use counts, and on its votes.
_LIBRARY_COUNT_FACTOR, _FILE_COUNT_FACTOR, _VOTE_FACTOR = 0.3, 0.01, 0.1
# A hypothesis's priority is its index in the context, plus these if it is salient or new.
_SALIENT_BONUS, _NEW_BONUS = 6, 4
_SALIENT_PREDICATES = int(
    UnaryPredicate.CONCLUDES_GOAL
    | UnaryPredicate.LEFT_IN_GOAL
    | UnaryPredicate.RIGHT_IN_GOAL
    | UnaryPredicate.IN_GOAL
    | UnaryPredicate.DISTINCT_CONSTRUCTORS
    | UnaryPredicate.SAME_CONSTRUCTOR
)

# The fields of a tactic record that identify its global.
GLOBAL_DTYPE = np.dtype([(field, np.int64) for field in ("name", "base_name_hash", "lemma")])


class CandidateStatistics(NamedTuple):
    """The weights of tactic keys at one state: neighbors' votes, use counts, and ancestor steps."""

    library_votes: WeightTable
    file_votes: WeightTable
    library_counts: WeightTable
    file_counts: WeightTable
    ancestors: WeightTable


@kernel
def retrieve_lemmas(
    premises: np.ndarray, match_sizes: np.ndarray, statistics: CandidateStatistics, proof_index: int
) -> np.ndarray:
    """Return the best matching lemmas as `GLOBAL_DTYPE`, [usage, rank], padded with zeros.

    `match_sizes` is [lemma, usage]. Large matches, frequent use and a recent declaration in the
    file rank first. The row for `PremiseUsage.DEFINITION` is left for the caller to fill.
    """
    retrieved = np.zeros((PATTERN_USAGE_COUNT + 1, MAX_RETRIEVED_GLOBALS), GLOBAL_DTYPE)
    for usage in range(PATTERN_USAGE_COUNT):
        lemmas = find_nonzero(match_sizes[:, usage] > 0)
        scores = np.empty(len(lemmas))
        for index, lemma in enumerate(lemmas):
            premise = premises[lemma]
            key = make_key(premise.base_name_hash, 0, KeyGranularity.GLOBAL.value)
            library_count = get_weight(statistics.library_counts, key, CountColumn.TOTAL.value)
            file_count = get_weight(statistics.file_counts, key, CountColumn.TOTAL.value)
            score = _MATCH_SIZE_FACTOR * np.log(1.0 + match_sizes[lemma, usage])
            score += _LIBRARY_USE_FACTOR * np.log1p(library_count)
            score += np.log1p(file_count)
            if premise.since >= 0:
                score += 1 + 1 / np.sqrt(1.0 + proof_index - premise.since)
            scores[index] = score
        for rank, index in enumerate(select_top_indices(scores, MAX_RETRIEVED_GLOBALS)):
            entry, premise = retrieved[usage, rank], premises[lemmas[index]]
            entry.name, entry.base_name_hash = premise.name, premise.base_name_hash
            entry.lemma = lemmas[index]
    return retrieved


@kernel
def _select_hypotheses(
    nodes: np.ndarray, roots: np.ndarray, slot_kinds: np.ndarray, slot_kind: int
) -> np.ndarray:
    """Return the context indices of the hypotheses to try in a slot of `slot_kind`, best first.

    `roots` and `slot_kinds` are [hypothesis]. A hypothesis whose type is a sort is skipped.
    """
    priorities = np.full(len(roots), -1.0)
    for hypothesis, root in enumerate(roots):
        node = nodes[root]
        if slot_kinds[hypothesis] == slot_kind and node.kind != TermKind.SORT:
            is_salient = node.unary_mask & _SALIENT_PREDICATES != 0
            bonus = _SALIENT_BONUS * is_salient + _NEW_BONUS * node.is_new
            priorities[hypothesis] = hypothesis + bonus
    return select_top_indices(priorities, _MAX_HYPOTHESES_PER_SLOT)


@no_alloc_kernel
def compute_candidate_key(tactics: np.ndarray, row: int) -> int:
    """Return a nonzero hash of the template, arguments and resolved lemma of `tactics[row]`."""
    exact_key = compute_tactic_key(tactics, row, KeyGranularity.EXACT.value)
    return combine_hashes(exact_key, to_int64(tactics[row].lemma)) | 1


@no_alloc_kernel
def _insert_key(seen_keys: np.ndarray, key: int) -> bool:
    """Add `key` to the hash table `seen_keys`, and return whether it was absent."""
    slot = find_hash_slot(seen_keys, key)
    was_absent, seen_keys[slot] = seen_keys[slot] == 0, key
    return bool(was_absent)


@no_alloc_kernel
def _commit_candidate(
    candidates: np.ndarray, candidate_count: int, seen_keys: np.ndarray, named_binder_mask: int
) -> int:
    """Keep `candidates[candidate_count]` if it is valid and not in `seen_keys`.

    Return the new candidate count. A valid candidate names only binders in `named_binder_mask`
    and has a distinct hypothesis in each hypothesis slot; its key is added to `seen_keys`.
    """
    candidate = candidates[candidate_count]
    if candidate.binder_mask & ~named_binder_mask or candidate_count + 1 >= len(candidates):
        return candidate_count
    for slot in range(MAX_SLOTS):
        if candidate.slots[slot] in (SlotKind.PROPOSITION, SlotKind.VARIABLE):
            if candidate.arguments[slot] < 0:
                return candidate_count
            for earlier_slot in range(slot):
                if candidate.arguments[earlier_slot] == candidate.arguments[slot]:
                    return candidate_count
    key = compute_candidate_key(candidates, candidate_count)
    return candidate_count + _insert_key(seen_keys, key)


@kernel
def _sort_by_support(seeds: np.ndarray, statistics: CandidateStatistics) -> np.ndarray:
    """Return the indices of the records `seeds`, in descending order of their counts and votes."""
    max_library_count = 1.0
    for row in range(len(seeds)):
        key = compute_tactic_key(seeds, row, KeyGranularity.TEMPLATE.value)
        library_count = get_weight(statistics.library_counts, key, CountColumn.BREVITY.value)
        max_library_count = max(max_library_count, library_count)
    scores = np.empty(len(seeds))
    for row, seed in enumerate(seeds):
        # A global that is not replaced by retrieval is part of what must be supported.
        if seed.base_name_hash != 0 and seed.usage == PremiseUsage.OTHER:
            key = compute_tactic_key(seeds, row, KeyGranularity.TEMPLATE_AND_GLOBAL.value)
        else:
            key = compute_tactic_key(seeds, row, KeyGranularity.TEMPLATE.value)
        library_count = get_weight(statistics.library_counts, key, CountColumn.BREVITY.value)
        file_count = get_weight(statistics.file_counts, key, CountColumn.TOTAL.value)
        score = _LIBRARY_COUNT_FACTOR * np.sqrt(library_count / max_library_count)
        score += _FILE_COUNT_FACTOR * np.sqrt(file_count)
        for column in range(statistics.file_votes.sums.shape[1]):
            library_vote = get_weight(statistics.library_votes, key, column)
            score += _VOTE_FACTOR * (library_vote + get_weight(statistics.file_votes, key, column))
        scores[row] = score
    return np.argsort(-scores, kind="mergesort")


@kernel
def expand_seeds(
    seeds: np.ndarray,
    nodes: np.ndarray,
    retrieved: np.ndarray,
    statistics: CandidateStatistics,
    named_binder_mask: int,
) -> np.ndarray:
    """Return the distinct records of `seeds` valid at the state `nodes`, then their variants.

    `retrieved` is `GLOBAL_DTYPE`, [usage, rank]. `named_binder_mask` has a bit for each binder of
    the goal that has a name.
    """
    candidates, count = np.empty(_MAX_CANDIDATES, seeds.dtype), 0
    seen_keys = create_hash_table(_MAX_CANDIDATES)
    for seed in seeds:
        candidates[count] = seed
        count = _commit_candidate(candidates, count, seen_keys, named_binder_mask)
    roots, slot_kinds = find_hypothesis_slots(nodes)
    propositions = _select_hypotheses(nodes, roots, slot_kinds, SlotKind.PROPOSITION.value)
    variables = _select_hypotheses(nodes, roots, slot_kinds, SlotKind.VARIABLE.value)
    varied_keys, varied_counts = create_hash_table(2 * len(seeds)), np.zeros(_USAGE_COUNT, np.int64)
    for row in _sort_by_support(seeds, statistics):
        seed = seeds[row]
        varied_count = varied_counts[seed.usage]
        if seed.usage != PremiseUsage.OTHER:
            is_full = varied_count >= len(_GLOBALS_PER_TEMPLATE)
            if is_full or not _insert_key(varied_keys, seed.template):
                continue
            for entry in retrieved[seed.usage, : _GLOBALS_PER_TEMPLATE[varied_count]]:
                if entry.name:
                    candidates[count] = seed
                    candidate = candidates[count]
                    candidate.name, candidate.base_name_hash = entry.name, entry.base_name_hash
                    candidate.lemma = entry.lemma
                    count = _commit_candidate(candidates, count, seen_keys, named_binder_mask)
        else:
            if varied_count >= _MAX_VARIED_SEEDS or max(seed.arguments[0], seed.arguments[1]) < 0:
                continue
            key = compute_tactic_key(seeds, row, KeyGranularity.TEMPLATE_AND_GLOBAL.value)
            if not _insert_key(varied_keys, key):
                continue
            for slot in range(_VARIED_SLOT_COUNT):
                if seed.arguments[slot] < 0:
                    continue
                is_proposition = seed.slots[slot] == SlotKind.PROPOSITION
                for hypothesis in propositions if is_proposition else variables:
                    candidates[count] = seed
                    _assign_argument(candidates[count].arguments, slot, hypothesis)
                    count = _commit_candidate(candidates, count, seen_keys, named_binder_mask)
        varied_counts[seed.usage] += 1
    return candidates[:count].copy()


@no_alloc_kernel
def _assign_argument(arguments: np.ndarray, slot: int, hypothesis: int) -> None:
    """Set `arguments[slot]` to `hypothesis`, by a swap if another slot already has it."""
    for other_slot in range(MAX_SLOTS):
        if arguments[other_slot] == hypothesis:
            arguments[other_slot] = arguments[slot]
    arguments[slot] = hypothesis
