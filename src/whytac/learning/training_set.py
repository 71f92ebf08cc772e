"""The default learner's training data: states, their candidates, and which is correct."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from whytac.base.errors import WhytacError
from whytac.base.kernels import concatenate_records
from whytac.base.workers import Workers
from whytac.corpus.nodes import StateBatch
from whytac.corpus.symbols import get_base_name
from whytac.corpus.tables import CorpusFile
from whytac.ranking.examples import Query
from whytac.ranking.generator import CandidateGenerator, compute_tactic_keys
from whytac.ranking.neighbors import NeighborSearcher
from whytac.ranking.replay import CorpusReplay
from whytac.ranking.score import RuleActivations, RuleIndex, compute_activations
from whytac.ranking.weight_table import KeyGranularity
from whytac.rules.clause import Rule

# The bits of `label_flags`. A group is a state's candidates with one family and first argument.
# The candidate is the label; it is in the label's group; and the higher bits are its group index.
IS_CORRECT, IS_GROUP_CORRECT, GROUP_SHIFT = 1, 2, 2
_STATES_PER_JOB = 2000
# States are concatenated in batches, because the memory of many small arrays is never released.
_STATES_PER_BATCH = 100


class TrainingSet(NamedTuple):
    """State `i` has the candidates from `candidate_offsets[i]` to `candidate_offsets[i + 1]`."""

    # [state]: its step in the corpus.
    steps: np.ndarray
    states: StateBatch
    candidate_offsets: np.ndarray
    # [candidate, ...], as in `Candidates`.
    head_keys: np.ndarray
    arguments: np.ndarray
    bins: np.ndarray
    # [candidate]
    label_flags: np.ndarray
    # For the key of each head that is correct somewhere, the rule with that head and no body.
    bias_rules: dict[int, Rule]

    @property
    def candidate_count(self) -> int:
        """The number of candidates in all states."""
        return len(self.label_flags)

    def compute_state_indices(self) -> np.ndarray:
        """Return the state index of each candidate."""
        states = np.arange(len(self.steps), dtype=np.int32)
        return np.repeat(states, np.diff(self.candidate_offsets))

    def match_rules(self, rule_index: RuleIndex, workers: Workers) -> RuleActivations:
        """Return the rules of `rule_index` that match each candidate."""

        def match_states(start: int) -> RuleActivations:
            """Return the activations in up to `_STATES_PER_JOB` states from index `start`."""
            span = slice(start, start + _STATES_PER_JOB + 1)
            return compute_activations(
                self.states.nodes,
                self.states.offsets[span],
                self.candidate_offsets[span],
                self.head_keys,
                self.arguments,
                self.bins,
                rule_index,
            )

        parts = workers.map_threads(match_states, range(0, len(self.steps), _STATES_PER_JOB))
        return RuleActivations(
            offsets=_concatenate_offsets([part.offsets for part in parts]),
            rules=concatenate_records([part.rules for part in parts]),
        )


def collect_training_set(
    replay: CorpusReplay,
    steps: np.ndarray,
    build_library: Callable[[CorpusFile], NeighborSearcher],
    use_earlier_proofs: bool,
    workers: Workers,
) -> TrainingSet:
    """Return the training set of `steps`.

    `build_library(file)` gives the precedents in other files. With `use_earlier_proofs`, the
    earlier proofs of a state's file are precedents too.
    """
    corpus = replay.corpus

    def collect_file(file_steps: np.ndarray) -> TrainingSet:
        """Return the training set of `file_steps`, which are all in one file."""
        library = build_library(corpus.files[corpus.step_files[file_steps[0]]])
        contexts = replay.generate_contexts(file_steps, library, use_earlier_proofs)
        parts = itertools.starmap(_collect_state, contexts)
        batches = itertools.batched(parts, _STATES_PER_BATCH, strict=False)
        return functools.reduce(_extend_in_place, map(_concatenate_sets, batches))

    file_groups, training_set = replay.group_by_file(steps), None
    workers.progress("Gathering candidates", 0, len(file_groups))
    for done_count, part in enumerate(workers.imap_threads(collect_file, file_groups), 1):
        training_set = _extend_in_place(training_set, part) if training_set else part
        workers.progress("Gathering candidates", done_count, len(file_groups))
    if training_set is None:
        raise WhytacError("every proof state is too large to learn from")
    return training_set


def _collect_state(generator: CandidateGenerator, query: Query) -> TrainingSet:
    """Return the training set of the one state of `query`. Its label may be no candidate."""
    label = query.corpus.texts[query.corpus.steps["label"][query.step]]
    candidates = generator.generate_candidates(query, [label])
    label_index, count = int(candidates.requested_indices[0]), candidates.generated_count
    group_keys = compute_tactic_keys(
        candidates.tactics, KeyGranularity.FAMILY_AND_FIRST_ARGUMENT.value
    )
    label_flags = np.unique(group_keys, return_inverse=True)[1].astype(np.uint16) << GROUP_SHIFT
    bias_rules = {}
    if label_index >= 0:
        label_flags[label_index] |= IS_CORRECT
        label_flags[group_keys == group_keys[label_index]] |= IS_GROUP_CORRECT
    if 0 <= label_index < count:
        template, arguments = generator.get_template_instance(
            query, candidates.tactics[label_index]
        )
        global_name = dict(zip(template.slot_names, arguments, strict=True)).get("L", "")
        rules = (
            Rule(tactic=template.family, body=()),
            Rule(tactic=template.text, body=()),
            Rule(tactic=template.text, body=(), name=get_base_name(global_name)),
        )
        bias_rules = dict(zip(candidates.heads[label_index].tolist(), rules, strict=True))
    return TrainingSet(
        steps=np.array([query.step]),
        states=StateBatch(nodes=candidates.nodes, offsets=np.array([0, len(candidates.nodes)])),
        candidate_offsets=np.array([0, count]),
        head_keys=candidates.heads[:count],
        arguments=candidates.arguments[:count],
        bins=candidates.bins[:count],
        label_flags=label_flags[:count],
        bias_rules=bias_rules,
    )


def _concatenate_offsets(offset_arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Return the CSR offsets of the concatenation of arrays that have `offset_arrays`."""
    lengths = (offsets[1:] - offsets[:-1] for offsets in offset_arrays)
    return np.cumsum(np.concatenate([[0], *lengths]))


def _concatenate_sets(
    parts: Sequence[TrainingSet],
    concatenate: Callable[[Sequence[np.ndarray]], np.ndarray] = concatenate_records,
) -> TrainingSet:
    """Return one training set of all `parts`, joining the large arrays with `concatenate`."""
    return TrainingSet(
        steps=concatenate_records([part.steps for part in parts]),
        states=StateBatch(
            nodes=concatenate([part.states.nodes for part in parts]),
            offsets=_concatenate_offsets([part.states.offsets for part in parts]),
        ),
        candidate_offsets=_concatenate_offsets([part.candidate_offsets for part in parts]),
        head_keys=concatenate([part.head_keys for part in parts]),
        arguments=concatenate([part.arguments for part in parts]),
        bins=concatenate([part.bins for part in parts]),
        label_flags=concatenate([part.label_flags for part in parts]),
        # The key 0 stands for the global of a tactic that has none.
        bias_rules={
            key: rule for part in reversed(parts) for key, rule in part.bias_rules.items() if key
        },
    )


def _extend_in_place(training_set: TrainingSet, part: TrainingSet) -> TrainingSet:
    """Return `training_set` followed by `part`, reusing its arrays: a copy would double memory."""
    return _concatenate_sets([training_set, part], _append_in_place)


def _append_in_place(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Return the first of the two `arrays`, resized to end with the second."""
    first, second = arrays
    result, length = first if first.flags.owndata else first.copy(), len(first)
    result.resize((length + len(second), *second.shape[1:]), refcheck=False)
    result[length:] = second
    return result
