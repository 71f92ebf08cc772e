"""Finds rules for one head: samples its candidates, grows rules on them, and decodes those."""

from collections import Counter, defaultdict
from typing import NamedTuple

import msgspec
import numpy as np

from whytac.base.kernels import kernel
from whytac.corpus.labels import BASIC_GLOBALS, CATEGORIES
from whytac.corpus.nodes import NodeRegion, StateBatch, StateEncoder, hash_label
from whytac.corpus.symbols import TermKind
from whytac.learning.heads import Head
from whytac.learning.refinement_space import (
    NO_VARIABLE,
    SUPPORT_KIND,
    RefinementSpace,
    compute_initial_masks,
    create_bound_rows,
    refine_rule,
)
from whytac.learning.rule_grower import EXAMPLE_DTYPE, GrownRule, grow_rule
from whytac.learning.saturation import LABELS_PER_MASK, saturate_states
from whytac.learning.training_set import IS_CORRECT, TrainingSet
from whytac.learning.vocabulary import DEFAULT_PREDICATES, build_language_bias
from whytac.ranking.binned_features import SUPPORT_COLUMN
from whytac.rules.clause import (
    MAX_ARGUMENTS,
    Pattern,
    Rule,
    Variable,
    build_body,
    split_connected_patterns,
)
from whytac.rules.matcher import decompile_pattern
from whytac.rules.support import SUPPORT_CONDITIONS
from whytac.tactics.templates import SlotKind, parse_template

# A candidate is sampled with probability `importance * scale`, where the scale gives about
# `_SAMPLE_SIZE` candidates but is at most `_MAX_SAMPLING_SCALE`.
_SAMPLE_SIZE, _MAX_SAMPLING_SCALE, _MIN_TOTAL_IMPORTANCE = 3000, 100, 1e-6
# The signs of the rules that a head may get in one round.
_RULE_SIGNS = (1, 1, -1, 1)
_MIN_GAIN = 2.5
# A new rule starts with this fraction of its Newton step, which is clipped first.
_SHRINKAGE, _MAX_NEWTON_STEP = 0.25, 2
# Each fold has half of the correct candidates, give or take this fraction of them.
_MAX_FOLD_IMBALANCE = 0.3
# A label must occur in this fraction of the files, or a rule could identify a file by it.
_MIN_FILE_FRACTION = 0.25
_MAX_STATES_FOR_LABELS = 8000
_GENERIC_LABELS = {hash_label(label) for label in (*CATEGORIES.values(), *BASIC_GLOBALS)}
# The bound variables after the tactic's arguments.
_FIXED_BOUND_REGIONS = (NodeRegion.GOAL, NodeRegion.STEP)


class CandidateSample(NamedTuple):
    """An importance sample of one head's candidates."""

    # [bound variable]
    bound_regions: np.ndarray
    # [sampled candidate] of `EXAMPLE_DTYPE`.
    examples: np.ndarray
    # [candidate]
    is_sampled: np.ndarray
    # [sampled candidate]
    inclusion_probabilities: np.ndarray


class RuleSearch:
    """Grows rules on the states of `training_set` in the mask `is_training`."""

    def __init__(
        self, training_set: TrainingSet, encoder: StateEncoder, is_training: np.ndarray
    ) -> None:
        self.training_set, self.is_training = training_set, is_training
        self.state_indices = training_set.compute_state_indices()
        self._label_names, corpus, states = encoder.label_names, encoder.corpus, training_set.states
        files = corpus.step_files[training_set.steps]
        self._fold_groupings = files, corpus.steps["proof"][training_set.steps]
        label_hashes = _select_common_labels(states, np.flatnonzero(is_training), files)
        label_masks, self._step_nodes = _compute_label_masks(states, label_hashes)
        bias = build_language_bias(DEFAULT_PREDICATES)
        no_state_labels = np.empty((0, LABELS_PER_MASK), np.int64)
        bottoms = saturate_states(states, label_masks, no_state_labels, bias)
        self._space = RefinementSpace(
            bottoms=bottoms,
            bias=bias,
            label_hashes=label_hashes,
            initial_masks=compute_initial_masks(bottoms),
        )

    def learn_corrections(
        self, head: Head, *, probabilities: np.ndarray, use_support: bool, seed: int
    ) -> list[Rule]:
        """Return rules for `head` that reduce the loss of `probabilities[candidate]`.

        They may have support conditions if `use_support` is set.
        """
        predicted = probabilities[head.candidates]
        targets = self.training_set.label_flags[head.candidates] & IS_CORRECT
        importances = np.abs(targets - predicted) + predicted * (1 - predicted)
        sample = self.sample_candidates(
            head.bias_rule, head.candidates, importances, targets > 0, use_support, seed
        )
        predicted, targets = predicted[sample.is_sampled], targets[sample.is_sampled]
        rules, exhausted_signs = [], set()
        for sign in _RULE_SIGNS:
            if sign in exhausted_signs:
                continue
            grown = self.grow_rule(sample, targets - predicted, predicted * (1 - predicted), sign)
            if grown.gain < _MIN_GAIN:
                exhausted_signs.add(sign)
                continue
            weight = float(np.clip(grown.weight, -_MAX_NEWTON_STEP, _MAX_NEWTON_STEP))
            rules.append(self.decode_rule(head.bias_rule, grown.refinements, weight * _SHRINKAGE))
            scaled = predicted * np.exp(weight * grown.is_covered)
            predicted = scaled / (1 - predicted + scaled)
        return rules

    def sample_candidates(
        self,
        bias_rule: Rule,
        candidates: np.ndarray,
        importances: np.ndarray,
        is_correct: np.ndarray,
        use_support: bool,
        seed: int,
    ) -> CandidateSample:
        """Return a sample of the `candidates` of `bias_rule`, in proportion to `importances`.

        `importances` and `is_correct` have one entry for each of `candidates`.
        """
        scale = _SAMPLE_SIZE / max(importances.sum(), _MIN_TOTAL_IMPORTANCE)
        probabilities = np.minimum(1, importances * min(scale, _MAX_SAMPLING_SCALE))
        random = np.random.default_rng([seed, candidates[0]])
        is_sampled = random.random(len(probabilities), np.float32) < probabilities
        candidates, bound_regions = candidates[is_sampled], _get_bound_regions(bias_rule)
        argument_count = len(bound_regions) - len(_FIXED_BOUND_REGIONS)
        examples = np.zeros(len(candidates), EXAMPLE_DTYPE)
        examples["state"] = self.state_indices[candidates]
        # The goal, which follows the arguments, is node 0.
        bound_nodes = examples["bound_nodes"]
        bound_nodes[:, :argument_count] = self.training_set.arguments[candidates, :argument_count]
        bound_nodes[:, argument_count + 1] = self._step_nodes[examples["state"]]
        examples["fold"] = self._assign_folds(examples["state"], is_correct[is_sampled], random)
        examples["support_mask"] = self.training_set.bins[candidates, SUPPORT_COLUMN] * use_support
        return CandidateSample(
            bound_regions=bound_regions,
            examples=examples,
            is_sampled=is_sampled,
            inclusion_probabilities=probabilities[is_sampled],
        )

    def grow_rule(
        self,
        sample: CandidateSample,
        negative_gradients: np.ndarray,
        hessians: np.ndarray,
        sign: int,
    ) -> GrownRule:
        """Return the best rule found on `sample` for a weight with `sign`.

        `negative_gradients` and `hessians` have one entry for each sampled candidate.
        """
        sample.examples["negative_gradient"] = negative_gradients / sample.inclusion_probabilities
        sample.examples["hessian"] = hessians / sample.inclusion_probabilities
        return grow_rule(self._space, sample.examples, sample.bound_regions, sign)

    def decode_rule(self, bias_rule: Rule, refinements: np.ndarray, weight: float) -> Rule:
        """Return `bias_rule` with `weight` and the conditions of a `GrownRule`'s `refinements`."""
        variables, kinds, bits, negation_flags = refinements.T
        is_support = (variables == NO_VARIABLE) & (kinds == SUPPORT_KIND)
        is_negated, bound_regions = negation_flags > 0, _get_bound_regions(bias_rule)
        patterns = self._decode_patterns(refinements[~is_support & ~is_negated], bound_regions)
        for refinement in refinements[is_negated]:
            (pattern,) = self._decode_patterns(refinement[None], bound_regions)
            patterns.append(msgspec.structs.replace(pattern, negated=True))
        support = tuple(list(SUPPORT_CONDITIONS)[bit] for bit in sorted(bits[is_support]))
        return msgspec.structs.replace(
            bias_rule, body=build_body(patterns), weight=weight, backing=support
        )

    def _assign_folds(
        self, states: np.ndarray, is_correct: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Return the fold of each candidate in `states`, balancing those that are `is_correct`.

        Files are kept whole if the folds can then be balanced, and otherwise proofs are.
        """
        for grouping in self._fold_groupings:
            distinct_groups, groups = np.unique(grouping[states], return_inverse=True)
            groups = random.permutation(len(distinct_groups))[groups]
            correct_counts = np.bincount(groups, is_correct)
            total = correct_counts.sum()
            folds = (np.cumsum(correct_counts) - correct_counts / 2 > total / 2)[groups]
            if abs(folds[is_correct].sum() - total / 2) <= _MAX_FOLD_IMBALANCE * total:
                break
        return np.asarray(folds)

    def _decode_patterns(self, refinements: np.ndarray, bound_regions: np.ndarray) -> list[Pattern]:
        """Return the connected patterns that `refinements` build, ignoring their negation flags."""
        rows, row_count = create_bound_rows(bound_regions), len(bound_regions)
        for variable, kind, bit, _ in refinements.tolist():
            row_count = refine_rule(rows, row_count, variable, kind, bit, self._space.label_hashes)
        arguments = tuple(range(len(bound_regions) - len(_FIXED_BOUND_REGIONS)))
        conjunction = decompile_pattern(rows[:row_count], self._label_names, arguments)
        patterns = split_connected_patterns(
            conjunction.variables, conjunction.literals, len(conjunction.arguments)
        )
        return [pattern for pattern in patterns if not _is_unrefined(pattern)]


def _get_bound_regions(rule: Rule) -> np.ndarray:
    """Return the regions of the bound variables of `rule`: arguments, goal and previous step."""
    slots = parse_template(rule.tactic).slots[:MAX_ARGUMENTS]
    regions = [NodeRegion.GLOBAL if slot == SlotKind.GLOBAL else NodeRegion.HYP for slot in slots]
    return np.array([*regions, *_FIXED_BOUND_REGIONS], np.int64)


def _is_unrefined(pattern: Pattern) -> bool:
    """Return whether `pattern` is only the bound variable of the goal or of the previous step."""
    if pattern.variables == (Variable(region=NodeRegion.GOAL),):
        return [literal.predicate for literal in pattern.literals] == ["is_goal_root"]
    return pattern.variables == (Variable(region=NodeRegion.STEP),)


def _select_common_labels(
    states: StateBatch, state_indices: np.ndarray, files: np.ndarray
) -> np.ndarray:
    """Return `[region, bit]` hashes of the most common labels at `state_indices`, padded with -1.

    `files[state]` is a state's file. Variable names are excluded, so renaming changes no match.
    """
    labels_by_file, step_label_counts = defaultdict[int, set[int]](set), Counter[int]()
    for state in state_indices[:: len(state_indices) // _MAX_STATES_FOR_LABELS + 1]:
        nodes = states.get_state(state)
        terms = nodes[nodes["region"] <= NodeRegion.HYP]
        labels_by_file[files[state]].update(
            terms["category"].tolist(), terms["name"][terms["kind"] != TermKind.VAR].tolist()
        )
        step_label_counts.update(nodes["name"][nodes["region"] == NodeRegion.STEP].tolist())
    file_counts = Counter(label for labels in labels_by_file.values() for label in labels)
    term_label_counts = {
        label: count
        for label, count in file_counts.items()
        if count >= _MIN_FILE_FRACTION * len(labels_by_file) or label in _GENERIC_LABELS
    }
    label_hashes = np.full((len(NodeRegion), LABELS_PER_MASK), -1)
    for region in NodeRegion:
        counts = step_label_counts if region == NodeRegion.STEP else term_label_counts
        # Bit 0 is "any label".
        labels = [0, *sorted(counts, key=lambda label: (-counts[label], label))][:LABELS_PER_MASK]
        label_hashes[region, : len(labels)] = labels
    return label_hashes


@kernel
def _compute_label_masks(
    states: StateBatch, label_hashes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `label_masks[node]` over `label_hashes[region, bit]`, and `step_nodes[state]`.

    The second is the index, within the state, of the node for the previous step.
    """
    label_masks = np.ones(len(states.nodes), np.int64)
    step_nodes = np.zeros(len(states.offsets) - 1, np.int32)
    for state in range(len(step_nodes)):
        for index in range(states.offsets[state], states.offsets[state + 1]):
            node = states.nodes[index]
            if node.region == NodeRegion.STEP:
                step_nodes[state] = index - states.offsets[state]
            for bit in range(1, LABELS_PER_MASK * (node.region != NodeRegion.GLOBAL)):
                has_label = label_hashes[node.region, bit] in (node.category, node.name)
                label_masks[index] |= has_label << bit
    return label_masks, step_nodes
