"""The features by which states are compared. A feature is a hash whose low bits are its channel.

The paper preset uses Tactician's features. The default preset uses nameless features, which do
not change when variables are renamed.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from whytac.base.kernels import combine_hashes, kernel, no_alloc_kernel
from whytac.corpus.nodes import NodeRegion, StateBatch
from whytac.corpus.symbols import TermKind


class Channel(IntEnum):
    """A group of features that is compared separately."""

    GOAL = 0
    HYPOTHESES = 1
    # The goal and the new hypotheses, with their identifiers anonymized.
    STRUCTURE = 2
    # The steps that led to the state.
    HISTORY = 3


CHANNEL_COUNT = len(Channel)
# History features do not distinguish branch indices or subgoal counts above these.
MAX_BRANCH_INDEX = 3
_MAX_SUBGOAL_COUNT = 4
# The columns of `compute_history_keys` that a child step reads from its parent's row.
_FAMILY_COLUMN, _TACTIC_COLUMN, _TWO_FAMILIES_COLUMN = 0, 2, 4
_HISTORY_KEY_COUNT = 7
# Depth limits: for structure features, and for the features of nodes near a root.
_STRUCTURE_DEPTH, _SHALLOW_DEPTH = 3, 2
_MAX_TACTICIAN_FEATURES_PER_NODE, _MAX_NAMELESS_FEATURES_PER_NODE = 4, 8
# Salts that keep different kinds of feature apart.
_NEW_HYPOTHESIS_SALT, _SHARED_SUBTERM_SALT, _PREDICATE_MASK_SALT = 1, 2, 3
_FAMILY_SALT, _TEMPLATE_SALT = 0, 1
_ARGUMENT_ROLE = 1


class Features(NamedTuple):
    """State `i` has the sorted, distinct features `keys[offsets[i]:offsets[i + 1]]`."""

    keys: np.ndarray
    offsets: np.ndarray

    def get_features(self, state: int) -> np.ndarray:
        """Return the features of the state at index `state`."""
        return self.keys[self.offsets[state] : self.offsets[state + 1]]


@no_alloc_kernel
def _append_feature(keys: np.ndarray, count: int, key: int, channel: int) -> int:
    """Write `key`, with `channel` in its low bits, to `keys[count]`. Return `count + 1`."""
    keys[count] = key - key % CHANNEL_COUNT + channel
    return count + 1


@no_alloc_kernel
def _is_atom(nodes: np.ndarray, index: int) -> bool:
    """Return whether `nodes[index]` is a leaf, or an identifier applied to arguments."""
    return nodes[index].arity == 0 or nodes[index].kind in (
        TermKind.CONST,
        TermKind.IND,
        TermKind.CONSTRUCT,
        TermKind.VAR,
        TermKind.REL,
    )


@no_alloc_kernel
def _hash_shape(nodes: np.ndarray, root: int, depths: np.ndarray) -> int:
    """Return a hash of the top `_STRUCTURE_DEPTH` levels of a tree, with all its atoms equal.

    `depths` is [node].
    """
    shape, index = 0, root
    while index < nodes[root].end:
        category = 0 if _is_atom(nodes, index) else nodes[index].category
        shape = combine_hashes(combine_hashes(shape, category), nodes[index].arity)
        index = nodes[index].end if depths[index] + 1 >= _STRUCTURE_DEPTH else index + 1
    return shape


@kernel
def compute_tactician_features(states: StateBatch) -> Features:
    """Return each state's atoms, head-argument pairs, atoms with their root paths, and shapes.

    A feature's hash includes its region and its number of occurrences. All are in one channel.
    """
    keys = np.empty(_MAX_TACTICIAN_FEATURES_PER_NODE * len(states.nodes), np.int64)
    offsets = np.zeros_like(states.offsets)
    for state in range(len(offsets) - 1):
        nodes = states.nodes[states.offsets[state] : states.offsets[state + 1] - 1]
        occurrences = np.sort(_list_tactician_occurrences(nodes))
        key_count, run_length = offsets[state], 0
        for index, occurrence in enumerate(occurrences):
            run_length += 1
            if index + 1 == len(occurrences) or occurrences[index + 1] != occurrence:
                key = combine_hashes(occurrence, run_length)
                key_count, run_length = _append_feature(keys, key_count, key, Channel.GOAL.value), 0
        keys[offsets[state] : key_count].sort()
        offsets[state + 1] = key_count
    return Features(keys[: offsets[-1]].copy(), offsets)


@kernel
def _list_tactician_occurrences(nodes: np.ndarray) -> np.ndarray:
    """Return a hash for each occurrence of a Tactician feature in one state's term `nodes`."""
    paths, depths = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.int64)
    occurrences, count = np.empty(_MAX_TACTICIAN_FEATURES_PER_NODE * len(nodes), np.int64), 0
    for index, node in enumerate(nodes):
        if node.parent >= 0:
            parent = nodes[node.parent]
            if _is_atom(nodes, node.parent):
                role, pair = _ARGUMENT_ROLE, combine_hashes(parent.name, node.name)
                occurrences[count] = combine_hashes(pair, node.region)
                count += 1
            else:
                role = combine_hashes(parent.category, node.end == parent.end)
            paths[index] = combine_hashes(paths[node.parent], role)
            depths[index] = depths[node.parent] + 1
        if _is_atom(nodes, index):
            atom_with_path = combine_hashes(combine_hashes(paths[index], node.arity > 0), node.name)
            occurrences[count] = combine_hashes(node.name, node.region)
            occurrences[count + 1] = combine_hashes(atom_with_path, node.region)
            count += 2
    for index, node in enumerate(nodes):
        if node.parent < 0:
            occurrences[count] = combine_hashes(_hash_shape(nodes, index, depths), node.region)
            count += 1
    return occurrences[:count]


@no_alloc_kernel
def compute_nameless_label(nodes: np.ndarray, index: int) -> int:
    """Return the base name hash of `nodes[index]`, or for a variable a hash of its type's head."""
    if nodes[index].kind != TermKind.VAR:
        return int(nodes[index].base_name_hash)
    type_root = nodes[index].binder_index
    has_named_type = type_root >= 0 and nodes[type_root].kind != TermKind.VAR
    type_hash = nodes[type_root].base_name_hash if has_named_type else 0
    return combine_hashes(nodes[index].category, type_hash)


@kernel
def compute_nameless_hashes(nodes: np.ndarray) -> np.ndarray:
    """Return a hash of the subterm at each node, [node], that is invariant under renaming."""
    hashes = np.empty(len(nodes), np.int64)
    for index in range(len(nodes)):
        hashes[index] = compute_nameless_label(nodes, index)
    for index in range(len(nodes) - 1, -1, -1):
        parent = nodes[index].parent
        if parent >= 0:
            hashes[parent] = combine_hashes(hashes[parent], hashes[index])
    return hashes


@kernel
def compute_history_keys(
    tactics: np.ndarray, parents: np.ndarray, subgoal_counts: np.ndarray, branch_indices: np.ndarray
) -> np.ndarray:
    """Return hashes, [step, key], of the last one to three tactics that led to each step.

    All arguments are [step]. `parents` is the earlier step that produced a step's goal, or -1,
    and `branch_indices` is that goal's index among the parent's subgoals.
    """
    keys = np.zeros((len(tactics), _HISTORY_KEY_COUNT), np.int64)
    for step, parent in enumerate(parents):
        if parent < 0:
            continue
        parent_tactic, parent_keys = tactics[parent], keys[parent]
        branch = combine_hashes(
            min(branch_indices[step], MAX_BRANCH_INDEX),
            min(subgoal_counts[parent], _MAX_SUBGOAL_COUNT),
        )
        family = combine_hashes(parent_tactic.family, _FAMILY_SALT)
        template = combine_hashes(parent_tactic.template, _TEMPLATE_SALT)
        tactic = combine_hashes(template, parent_tactic.base_name_hash)
        family_branch = combine_hashes(family, branch)
        two_families = combine_hashes(family, parent_keys[_FAMILY_COLUMN])
        two_tactics = combine_hashes(combine_hashes(tactic, branch), parent_keys[_TACTIC_COLUMN])
        three_families = combine_hashes(family_branch, parent_keys[_TWO_FAMILIES_COLUMN])
        row = family, template, tactic, family_branch, two_families, two_tactics, three_families
        for column, key in enumerate(row):
            keys[step, column] = key
    return keys


@kernel
def compute_nameless_features(states: StateBatch, history_keys: np.ndarray) -> Features:
    """Return the nameless features of `states`, whose unary predicates must already be set.

    `history_keys` is [state, key].
    """
    capacity = _MAX_NAMELESS_FEATURES_PER_NODE * len(states.nodes) + history_keys.size
    keys, offsets = np.empty(capacity, np.int64), np.zeros_like(states.offsets)
    for state in range(len(offsets) - 1):
        nodes = states.nodes[states.offsets[state] : states.offsets[state + 1] - 1]
        count = _append_term_features(nodes, keys, offsets[state])
        for key in history_keys[state]:
            count = _append_feature(keys, count, key, Channel.HISTORY.value)
        distinct_keys = np.unique(keys[offsets[state] : count])
        offsets[state + 1] = offsets[state] + len(distinct_keys)
        keys[offsets[state] : offsets[state + 1]] = distinct_keys
    return Features(keys[: offsets[-1]].copy(), offsets)


@kernel
def _append_term_features(nodes: np.ndarray, keys: np.ndarray, count: int) -> int:
    """Write the nameless features of one state's term `nodes` to `keys[count:]`.

    Return the new count. The features may contain duplicates.
    """
    hashes = compute_nameless_hashes(nodes)
    paths, depths = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.int64)
    for index, node in enumerate(nodes):
        is_in_goal, is_root = node.region == NodeRegion.GOAL, node.parent < 0
        root = nodes[node.root_index]
        channel = Channel.GOAL.value if is_in_goal else Channel.HYPOTHESES.value
        label, parent_label = compute_nameless_label(nodes, index), 0
        paths[index] = combine_hashes(node.region, node.category)
        if not is_root:
            parent_label = compute_nameless_label(nodes, node.parent)
            depths[index] = depths[node.parent] + 1
            is_last_child = node.end == nodes[node.parent].end
            edge = combine_hashes(paths[node.parent], is_last_child)
            paths[index] = combine_hashes(edge, node.category)
        pair, is_shallow = combine_hashes(parent_label, label), depths[index] <= _SHALLOW_DEPTH
        count = _append_feature(keys, count, pair, channel)
        if is_in_goal or is_root:
            count = _append_feature(keys, count, combine_hashes(hashes[index], is_root), channel)
        if is_in_goal:
            count = _append_feature(keys, count, label, channel)
        if root.is_new and is_shallow:
            key = combine_hashes(pair, _NEW_HYPOTHESIS_SALT)
            count = _append_feature(keys, count, key, channel)
        if (is_in_goal or root.is_new) and depths[index] <= _STRUCTURE_DEPTH:
            count = _append_feature(keys, count, paths[index], Channel.STRUCTURE.value)
        if is_in_goal and is_shallow and nodes[node.next_equal].region == NodeRegion.HYP:
            key = combine_hashes(paths[index], _SHARED_SUBTERM_SALT)
            count = _append_feature(keys, count, key, Channel.STRUCTURE.value)
        if is_root and root.is_proposition:
            key = combine_hashes(node.unary_mask, _PREDICATE_MASK_SALT)
            count = _append_feature(keys, count, key, Channel.STRUCTURE.value)
    return count
