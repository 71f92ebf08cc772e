"""Solves the paper's tasks in batches: from examples to the rule bodies of each task."""

import functools
import itertools
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from whytac.base.workers import Workers, split_range
from whytac.corpus.nodes import StateEncoder
from whytac.learning.beam_search import ExampleStates, induce_clauses
from whytac.learning.examples import Task
from whytac.learning.saturation import BottomClauses, assign_label_bits, saturate_states
from whytac.learning.vocabulary import PAPER_KINDS, LanguageBias, Vocabulary, build_language_bias
from whytac.rules.binary import NO_RELATION
from whytac.rules.clause import Body, build_body
from whytac.rules.matcher import LABEL, ROW_WIDTH, SOURCE_RELATION, decompile_pattern
from whytac.rules.unary import encode_states_with_predicates

# Tasks run in batches whose examples have about this many nodes, some 400 bytes each.
_NODES_PER_BATCH = 1_500_000
_TASKS_PER_JOB = 64
# By a node's `kind`, which is one byte.
_IS_PAPER_KIND = np.isin(np.arange(256), PAPER_KINDS)


class _Job(NamedTuple):
    """The tasks that one worker solves, as state indices into `bottoms`."""

    bottoms: BottomClauses
    bias: LanguageBias
    tasks: list[ExampleStates]


def _solve_job(job: _Job) -> list[tuple[list[bytes], float]]:
    """Return, for each task of `job`, the bytes of each clause's rows, and the CPU seconds."""
    results = []
    for task in job.tasks:
        start_time = time.thread_time()
        clauses = [
            rows[rows[:, LABEL] != 0].tobytes()
            for rows in induce_clauses(job.bottoms, job.bias, task)
        ]
        results.append((clauses, time.thread_time() - start_time))
    return results


def _index_tasks(tasks: Sequence[Task], examples: np.ndarray) -> list[ExampleStates]:
    """Return `tasks` with each example replaced by its index in the sorted array `examples`."""
    find_indices = functools.cache(lambda subset: np.asarray(np.searchsorted(examples, subset)))
    return [
        ExampleStates(
            positives=find_indices(task.positives),
            negatives=find_indices(task.negatives),
            soft_positives=find_indices(task.soft_positives),
            soft_negatives=find_indices(task.soft_negatives),
        )
        for task in tasks
    ]


class Inducer:
    """Solves tasks over `steps`. It caches solutions and bottom clauses, which a grid reuses."""

    def __init__(
        self, encoder: StateEncoder, steps: np.ndarray, vocabulary: Vocabulary, workers: Workers
    ) -> None:
        self._encoder, self._steps = encoder, steps
        self._vocabulary, self._workers = vocabulary, workers
        self._bias = build_language_bias(vocabulary.predicates)
        self._node_counts = encoder.count_nodes(steps)
        # By the hash of a task, which is far smaller than the task.
        self._solutions: dict[int, list[Body]] = {}
        self._cpu_seconds: dict[int, float] = {}
        self._decoded_bodies: dict[bytes, Body] = {}
        self._last_saturation: tuple[np.ndarray, BottomClauses] | None = None

    def solve_tasks(self, tasks: Sequence[Task]) -> list[list[Body]]:
        """Return the rule bodies that each of `tasks` yields."""
        unsolved_tasks = [task for task in tasks if hash(task) not in self._solutions]
        for examples, batch in self._generate_batches(unsolved_tasks):
            bottoms, indexed = self._saturate_examples(examples), _index_tasks(batch, examples)
            jobs = [
                _Job(bottoms=bottoms, bias=self._bias, tasks=indexed[span.start : span.stop])
                for span in split_range(len(batch), _TASKS_PER_JOB)
            ]
            job_results = self._workers.map("Learning rules", _solve_job, jobs)
            results = itertools.chain.from_iterable(job_results)
            for task, (clauses, cpu_seconds) in zip(batch, results, strict=True):
                self._cpu_seconds[hash(task)] = cpu_seconds
                self._solutions[hash(task)] = [*map(self._decode_body, clauses)]
        return [self._solutions[hash(task)] for task in tasks]

    def get_cpu_seconds(self, tasks: Sequence[Task]) -> float:
        """Return the CPU time that the search took on `tasks`, which must have been solved."""
        return sum(self._cpu_seconds[hash(task)] for task in tasks)

    def _saturate_examples(self, examples: np.ndarray) -> BottomClauses:
        """Return the bottom clauses of `examples`, reusing those of the last call if it can."""
        if self._last_saturation is None or not np.array_equal(self._last_saturation[0], examples):
            states = encode_states_with_predicates(self._encoder, self._steps[examples])
            masks, hashes = assign_label_bits(states, self._vocabulary.anonymous, _IS_PAPER_KIND)
            self._last_saturation = examples, saturate_states(states, masks, hashes, self._bias)
        return self._last_saturation[1]

    def _generate_batches(self, tasks: list[Task]) -> Iterator[tuple[np.ndarray, list[Task]]]:
        """Yield sorted examples of about `_NODES_PER_BATCH` nodes, with the `tasks` they serve."""
        if self._node_counts.sum() <= _NODES_PER_BATCH:
            yield np.arange(len(self._steps)), tasks
            return
        examples, batch, node_count = set[int](), list[Task](), 0
        for index, task in enumerate(tasks):
            new_examples = {*task.positives, *task.negatives}
            new_examples = new_examples.union(task.soft_positives, task.soft_negatives) - examples
            examples |= new_examples
            batch.append(task)
            node_count += self._node_counts[list(new_examples)].sum()
            if node_count >= _NODES_PER_BATCH or index == len(tasks) - 1:
                yield np.array(sorted(examples)), batch
                examples, batch, node_count = set(), [], 0

    def _decode_body(self, clause: bytes) -> Body:
        """Return the rule body whose matcher rows have the bytes `clause`."""
        if clause not in self._decoded_bodies:
            rows = np.frombuffer(clause, np.int64).reshape(-1, ROW_WIDTH)
            patterns = np.split(rows, np.flatnonzero(rows[:, SOURCE_RELATION] == NO_RELATION)[1:])
            self._decoded_bodies[clause] = build_body(
                decompile_pattern(pattern, self._encoder.label_names) for pattern in patterns
            )
        return self._decoded_bodies[clause]
