"""Premise selection by symbol overlap, and instances of a statement at a state's subterms."""

import numpy as np

from whytac.base.kernels import kernel
from whytac.base.lookup import find_nonzero, select_top_indices
from whytac.corpus.nodes import Connective, NodeRegion, StateBatch
from whytac.corpus.symbols import GLOBAL_KINDS, TermKind
from whytac.premises.index import PremiseIndex
from whytac.rules.term_matching import MAX_PATTERN_VARIABLES, has_matching_premise, match_pattern
from whytac.rules.unary import count_rigid_nodes

# The factor on the IDF of a lemma's symbol, by where the state has that symbol.
_GOAL_SYMBOL_FACTOR = 1.0
_HYPOTHESIS_SYMBOL_FACTOR = 0.7
_ABSENT_SYMBOL_FACTOR = -0.6
# Added to a positive score if the lemma is in the current file.
_CURRENT_FILE_BONUS = 1.5
_PROPOSITIONAL_CONNECTIVES = (Connective.AND, Connective.OR, Connective.NOT, Connective.IFF)
_MAX_INSTANCES = 64


class PremiseSelector:
    """Ranks the lemmas in scope in the file's proof at `proof_index` by their global symbols.

    A symbol is weighted by its inverse document frequency (IDF) among all `premises`.
    """

    def __init__(self, premises: PremiseIndex, proof_index: int) -> None:
        self.premises, rows = premises, premises.rows
        self.is_in_scope = (rows["since"] <= proof_index) & (proof_index < rows["until"])
        self._occurrence_lemmas, symbols = _list_symbol_occurrences(premises.trees)
        self._symbols, self._occurrence_symbols, lemma_counts = np.unique(
            symbols, return_inverse=True, return_counts=True
        )
        self._symbol_weights = np.log((1 + len(rows)) / lemma_counts)

    def select_premises(self, nodes: np.ndarray, count: int) -> list[int]:
        """Return the indices of up to `count` lemmas relevant to the state `nodes`, best first."""
        if len(self._symbols) == 0:
            return []
        factors = np.full(len(self._symbols), _ABSENT_SYMBOL_FACTOR)
        is_global = np.isin(nodes["kind"], list(GLOBAL_KINDS))
        for region, factor in (
            (NodeRegion.HYP, _HYPOTHESIS_SYMBOL_FACTOR),
            (NodeRegion.GOAL, _GOAL_SYMBOL_FACTOR),
        ):
            symbols = nodes["name"][(nodes["region"] == region) & is_global]
            indices = np.searchsorted(self._symbols, symbols) % len(self._symbols)
            factors[indices[self._symbols[indices] == symbols]] = factor
        rows = self.premises.rows
        occurrence_weights = (factors * self._symbol_weights)[self._occurrence_symbols]
        scores = np.bincount(self._occurrence_lemmas, occurrence_weights, len(rows))
        scores += _CURRENT_FILE_BONUS * (rows["since"] >= 0) * (scores > 0)
        scores[~self.is_in_scope | (scores <= 0)] = -1
        return list(select_top_indices(scores, count).tolist())


@kernel
def _list_symbol_occurrences(trees: StateBatch) -> tuple[np.ndarray, np.ndarray]:
    """Return lemma indices and symbol hashes, both [pair], for each lemma's distinct globals."""
    lemmas, symbols = np.empty(len(trees.nodes), np.int64), np.empty(len(trees.nodes), np.int64)
    pair_count = 0
    for lemma in range(len(trees.offsets) - 1):
        lemma_start = pair_count
        for node in trees.nodes[trees.offsets[lemma] : trees.offsets[lemma + 1]]:
            if node.kind in (TermKind.CONST, TermKind.IND, TermKind.CONSTRUCT):
                lemmas[pair_count], symbols[pair_count] = lemma, node.name
                first_index = lemma_start
                while symbols[first_index] != node.name:
                    first_index += 1
                pair_count += first_index == pair_count
    return lemmas[:pair_count], symbols[:pair_count]


@kernel
def find_instances(statement: np.ndarray, root: int, nodes: np.ndarray) -> np.ndarray:
    """Return instantiations of the leading `forall`s of the tree at `statement[root]`.

    Each makes some subterm of the statement occur in the state `nodes`. The result is
    [instance, 1 + variable]: the match size, and then an index into `nodes` for each variable.
    """
    binders, variable_count, body = np.empty(MAX_PATTERN_VARIABLES, np.int64), 0, root
    while statement[body].kind == TermKind.FORALL and variable_count < MAX_PATTERN_VARIABLES:
        binders[variable_count] = body
        variable_count, body = variable_count + 1, statement[body + 1].end
    instances, instance_count = np.empty((_MAX_INSTANCES, 1 + variable_count), np.int64), 0
    bindings = np.empty((MAX_PATTERN_VARIABLES, 2), np.int64)
    if variable_count == 0:
        return instances[:0]
    for pattern in range(body, statement[root].end):
        head = statement[pattern]
        if head.arity == 0 or head.kind == TermKind.REL or head.name in _PROPOSITIONAL_CONNECTIVES:
            continue
        for term in range(len(nodes)):
            if nodes[term].name != head.name or instance_count == _MAX_INSTANCES:
                continue
            binding_count = match_pattern(statement, pattern, nodes, term, bindings, 0)
            assigned_count = 0
            for variable in range(variable_count):
                for binding in range(binding_count):
                    if bindings[binding, 0] == binders[variable]:
                        value = term
                        while nodes[value].hash != bindings[binding, 1]:
                            value += 1
                        instances[instance_count, 1 + variable] = value
                        assigned_count += 1
            instances[instance_count, 0] = count_rigid_nodes(statement, pattern)
            instance_count += assigned_count == variable_count
    return instances[:instance_count]


@kernel
def find_matching_hypotheses(statement: np.ndarray, root: int, nodes: np.ndarray) -> np.ndarray:
    """Return the roots of the hypotheses in `nodes` that match a premise of `statement[root]`."""
    is_match = np.zeros(len(nodes), np.bool_)
    bindings = np.empty((MAX_PATTERN_VARIABLES, 2), np.int64)
    for index, node in enumerate(nodes):
        is_match[index] = node.is_proposition and has_matching_premise(
            statement, root, nodes, index, bindings
        )
    return find_nonzero(is_match)
