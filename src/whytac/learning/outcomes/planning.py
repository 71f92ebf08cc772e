"""Choosing the recorded goals to label, in an order of which any prefix is a varied sample.

A goal is drawn more often if it is in a rare situation, such as a stuck `match`. So is one in an
inductive proof, above all the goal of the induction itself.
"""

import itertools
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whytac.base.errors import WhytacError
from whytac.base.files import compute_digest, read_source
from whytac.base.workers import split_range
from whytac.context.recorded_theorems import RecordedTheorem, get_recorded_theorem
from whytac.corpus import labels
from whytac.corpus.nodes import Connective, NodeRegion, StateBatch, StateEncoder, hash_label
from whytac.corpus.symbols import TermKind
from whytac.corpus.tables import Corpus, count_previous_occurrences
from whytac.rules.unary import UnaryPredicate, encode_states_with_predicates
from whytac.search.scoring.call import parse_call

# A task runs its file once for this many goals, of which few may be in one proof.
_GOALS_PER_TASK, _MAX_GOALS_PER_PROOF = 24, 4
_STATES_PER_BATCH = 2000
# However long the budget, this keeps a model's outcomes under about 11 MB.
_MAX_TASKS = 320
# Larger goals are slow to work on, and are not where users are stuck.
_MAX_NODE_COUNT = 600
_HYPOTHESIS_SITUATIONS = (
    UnaryPredicate.DISTINCT_CONSTRUCTORS,
    UnaryPredicate.SAME_CONSTRUCTOR,
    UnaryPredicate.CONTRADICTED,
)
_COMMON_PREDICATES = [*Connective, *map(hash_label, (labels.TRUE, "Coq.Init.Peano.le"))]


class LabellingTask(NamedTuple):
    """The theorems of the file `library` at `path`, in order, each with its steps to label."""

    path: Path
    library: str
    theorems: list[tuple[RecordedTheorem, list[int]]]
    # A digest of the sources of the file, and of the corpus's files that it requires.
    source_key: str


def _find_situations(batch: StateBatch) -> np.ndarray:
    """Return bool[state, situation] for the states of `batch`."""
    nodes, starts = batch.nodes, batch.offsets[:-1]
    masks, is_in_goal = nodes["unary_mask"], nodes["region"] == NodeRegion.GOAL
    is_root = masks & UnaryPredicate.ROOT > 0
    is_hypothesis = is_root & nodes["is_proposition"]
    is_predicate = (nodes["kind"] == TermKind.IND) & ~np.isin(nodes["name"], _COMMON_PREDICATES)
    # A scrutinee under a binder cannot be split on.
    is_scrutinee = (masks & UnaryPredicate.SCRUTINEE > 0) & (nodes["kind"] != TermKind.REL)
    is_equation = nodes["name"] == Connective.EQ
    is_index = np.zeros(len(nodes), bool)
    parents = np.repeat(starts, np.diff(batch.offsets)) + nodes["parent"]
    is_index[~is_root] = (is_hypothesis & is_predicate)[parents[~is_root]]
    node_tests = [
        *(is_hypothesis & (masks & predicate > 0) for predicate in _HYPOTHESIS_SITUATIONS),
        *(is_root & is_in_goal & (nodes["name"] == name) for name in Connective),
        *(is_hypothesis & (nodes["name"] == name) for name in (Connective.AND, Connective.OR)),
        is_hypothesis & (nodes["name"] == Connective.EXISTS),
        is_hypothesis & is_predicate,
        is_root & is_in_goal & (masks & UnaryPredicate.FOLLOWS > 0),
        is_root & is_in_goal & (masks & UnaryPredicate.SIDES_SAME_HEAD > 0) & is_equation,
        is_index & (nodes["kind"] == TermKind.CONSTRUCT),
        is_root & is_in_goal & is_predicate,
        *[is_scrutinee & is_in_goal & (nodes["arity"] > 0)] * 2,
        is_scrutinee & is_in_goal & (nodes["arity"] == 0),
        is_scrutinee & ~is_in_goal,
    ]
    return np.stack([np.logical_or.reduceat(test, starts) for test in node_tests], axis=1)


def _compute_sampling_weights(corpus: Corpus) -> np.ndarray:
    """Return the sampling weight of each step: higher for the rarer situations of its goal."""
    encoder, steps = StateEncoder(corpus), corpus.steps
    rows = np.flatnonzero(encoder.count_nodes(np.arange(len(steps))) <= _MAX_NODE_COUNT)
    weights = np.zeros(len(steps))
    if not len(rows):
        return weights
    batches = (rows[batch] for batch in split_range(len(rows), _STATES_PER_BATCH))
    situations = np.concatenate(
        [_find_situations(encode_states_with_predicates(encoder, b)) for b in batches]
    )
    names = np.array([parse_call(corpus.texts[index]).name for index in steps["tactic"].tolist()])
    is_inductive = np.isin(steps["proof"], steps["proof"][names == "induction"])
    # Few files of the standard library can decide arithmetic, so their inequalities count more.
    has_lia = np.array(["Coq.micromega.Lia" in file.requires for file in corpus.files])
    is_order = np.array([symbol.endswith((".le", ".lt")) for symbol in corpus.symbols])
    is_arithmetic = has_lia[corpus.step_files] & is_order[corpus.terms["symbol"][steps["goal"]]]
    # Inductive proofs are where users are stuck.
    proof_situations = [is_arithmetic] * 2 + [names == "induction"] * 4 + [is_inductive] * 2
    situations = np.column_stack(
        [situations, *(mask[rows] for mask in proof_situations), np.ones(len(rows))]
    )
    weights[rows] = situations @ (1 / np.maximum(situations.sum(axis=0), 1))
    return weights


def _find_sources(corpus: Corpus, find_source: Callable[[int], Path]) -> dict[int, Path]:
    """Return, by index, the path that `find_source` gives for each recorded file of `corpus`."""
    paths = {}
    for index, file in enumerate(corpus.files):
        try:
            if file.path:
                paths[index] = find_source(index)
        except WhytacError as error:
            logging.getLogger("whytac").debug("No outcomes for %s: %s", file.path, error)
    return paths


def plan_tasks(
    corpus: Corpus, find_source: Callable[[int], Path], seed: int
) -> list[LabellingTask]:
    """Return tasks for the files of `corpus` whose sources exist, in the order to run them."""
    generator, weights = np.random.default_rng(seed), _compute_sampling_weights(corpus)
    proofs = corpus.steps["proof"]
    steps = np.flatnonzero(weights)
    steps = steps[np.argsort(generator.exponential(1 / weights[steps]))]
    steps = steps[count_previous_occurrences(proofs[steps]) < _MAX_GOALS_PER_PROOF]
    steps_by_file = defaultdict[int, list[int]](list)
    for step in steps.tolist():
        steps_by_file[int(corpus.step_files[step])].append(step)
    theory_sizes = Counter(corpus.files[index].theory for index in steps_by_file)
    indices_in_proof, keyed_tasks = count_previous_occurrences(proofs), []
    paths = _find_sources(corpus, find_source)
    digests = {corpus.files[i].library: compute_digest(read_source(paths[i])) for i in paths}
    for file_index, file_steps in steps_by_file.items():
        file = corpus.files[file_index]
        if not (path := paths.get(file_index)):
            continue
        key = compute_digest([(name, digests.get(name)) for name in (file.library, *file.requires)])
        for count, batch in enumerate(
            itertools.batched(file_steps, _GOALS_PER_TASK, strict=False), 1
        ):
            theorems = [
                (get_recorded_theorem(corpus, proof), indices_in_proof[list(group)].tolist())
                for proof, group in itertools.groupby(sorted(batch), key=proofs.item)
            ]
            # For diversity, a file's later tasks and a large theory's get a lower priority.
            priority = weights[list(batch)].sum() / math.sqrt(
                count * math.sqrt(theory_sizes[file.theory])
            )
            keyed_tasks.append((-priority, LabellingTask(path, file.library, theorems, key)))
    return [task for _, task in sorted(keyed_tasks, key=lambda pair: pair[0])[:_MAX_TASKS]]
