"""The premise index: matching the lemmas in scope against a goal, and resolving their names."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from whytac.base.hashing import hash_text
from whytac.base.kernels import concatenate_records, kernel, no_alloc_kernel
from whytac.base.lookup import find_equal_range
from whytac.corpus.nodes import Connective, StateBatch, StateEncoder, hash_label
from whytac.corpus.symbols import TermKind, get_base_name
from whytac.corpus.tree_kernels import BLOOM_BITS, BLOOM_SHIFT
from whytac.rules.term_matching import (
    MAX_PATTERN_VARIABLES,
    find_conclusion,
    find_operand,
    match_pattern,
)
from whytac.rules.unary import count_rigid_nodes
from whytac.tactics.templates import PremiseUsage

# The usages that match a pattern of the statement: CONCLUSION, LEFT and RIGHT.
PATTERN_USAGE_COUNT = int(PremiseUsage.DEFINITION)
# The bit that a bound variable sets in `symbol_bloom`. A matching term need not have it.
_BOUND_VARIABLE_BIT = 1 << (hash_label("rel") >> BLOOM_SHIFT) % BLOOM_BITS
_MAX_MATCHED_GOAL_NODES = 400
_MAX_MATCH_SIZE = 99
# Not every relation other than `=` and `<->` supports rewriting, so its operands count for less.
_OTHER_RELATION_DIVISOR = 3

# The subterm at `node` of a lemma's statement, with `size` rigid nodes and head symbol `head`.
_PATTERN_DTYPE = np.dtype(
    [(field, np.int64) for field in ("head", "symbol_bloom", "lemma", "node", "usage", "size")]
)
# A lemma is in scope in the file's proofs `since <= index < until`. A library's has `since < 0`.
PREMISE_DTYPE = np.dtype(
    [(field, np.int64) for field in ("name", "base_name_hash", "since", "until")]
)


class Statements(NamedTuple):
    """Encoded lemmas. Each has a tree, a `PREMISE_DTYPE` row, a name and a library."""

    trees: StateBatch
    rows: np.ndarray
    names: list[str]
    libraries: list[str]


def encode_lemma_statements(encoder: StateEncoder, lemmas: np.ndarray) -> Statements:
    """Return the encoded statements of `lemmas`, which are rows of `encoder.corpus.lemmas`."""
    corpus = encoder.corpus
    names = [corpus.texts[name] for name in lemmas["name"].tolist()]
    rows = np.zeros(len(lemmas), PREMISE_DTYPE)
    rows["name"] = [hash_text(name) for name in names]
    rows["base_name_hash"] = [hash_text(get_base_name(name)) for name in names]
    rows["since"], rows["until"] = lemmas["since"], lemmas["until"]
    return Statements(
        trees=encoder.encode_statements(lemmas["statement"]),
        rows=rows,
        names=names,
        libraries=[corpus.files[file].library for file in lemmas["file"].tolist()],
    )


class NameResolver(Protocol):
    """Gives the name by which a tactic in the current proof refers to a global."""

    def resolve_constant(self, symbol: str) -> str:
        """Return the name to write for `symbol`, a constant that occurs in a goal."""

    def resolve_lemma(self, library: str, name: str, last_written: str) -> str:
        """Return the name to write for the lemma with path `library.name`.

        `last_written` is the file's latest spelling of a global with the same base name, or "".
        """


class PremiseIndex:
    """The lemmas of `groups`, numbered consecutively and indexed by head symbol and base name.

    Of two lemmas with the same name, the later hides the earlier. In all methods, `proof_index`
    counts the file's proofs before the current one, and determines which lemmas are in scope.
    """

    def __init__(self, groups: Sequence[Statements]) -> None:
        node_counts = np.concatenate([np.diff(group.trees.offsets) for group in groups])
        self.trees = StateBatch(
            nodes=concatenate_records([group.trees.nodes for group in groups]),
            offsets=np.concatenate([[0], np.cumsum(node_counts)]).astype(np.int64),
        )
        self.rows = concatenate_records([group.rows for group in groups])
        self.names = [name for group in groups for name in group.names]
        self.libraries = [library for group in groups for library in group.libraries]
        patterns = _extract_patterns(self.trees)
        self._patterns = patterns[np.argsort(patterns["head"], kind="stable")]
        self._pattern_heads = self._patterns["head"].copy()
        self._base_name_order = np.argsort(self.rows["base_name_hash"], kind="stable")
        self._sorted_base_names = self.rows["base_name_hash"][self._base_name_order]

    def get_written_name(self, lemma: int, resolver: NameResolver, last_written: str = "") -> str:
        """Return the name to write in a tactic for the lemma at index `lemma`."""
        name = self.names[lemma]
        if self.rows["since"][lemma] >= 0:
            return name
        return resolver.resolve_lemma(self.libraries[lemma], name, last_written)

    def match_premises(self, nodes: np.ndarray, proof_index: int) -> np.ndarray:
        """Return match sizes, [lemma, usage], against the goal of the state `nodes`.

        A match size is the number of goal nodes that the pattern fixes, or 0 if it has no match. It
        is reduced for an operand of a relation other than `=` and `<->`.
        """
        return _compute_match_sizes(
            self.trees, self.rows, self._patterns, self._pattern_heads, nodes, proof_index
        )

    def resolve_lemmas(
        self, tactics: np.ndarray, match_sizes: np.ndarray, proof_index: int
    ) -> None:
        """Set `lemma` in each record of `tactics` to the lemma in scope that its global names.

        Among those with its base name, prefer an equal name, then a match, then the latest.
        """
        _resolve_lemmas(
            self.rows,
            self._base_name_order,
            self._sorted_base_names,
            tactics,
            match_sizes,
            proof_index,
        )


@kernel
def _extract_patterns(trees: StateBatch) -> np.ndarray:
    """Return a `_PATTERN_DTYPE` row for each statement's conclusion and its two operands.

    A pattern whose head is a bound variable is omitted.
    """
    patterns, pattern_count = np.empty(PATTERN_USAGE_COUNT * len(trees.offsets), _PATTERN_DTYPE), 0
    for lemma in range(len(trees.offsets) - 1):
        nodes = trees.nodes[trees.offsets[lemma] : trees.offsets[lemma + 1]]
        for usage in range(PATTERN_USAGE_COUNT):
            if usage == PremiseUsage.CONCLUSION:
                node = find_conclusion(nodes, 0)
            else:
                node = find_operand(nodes, 0, PremiseUsage.RIGHT.value - usage)
            if node < 0 or nodes[node].kind == TermKind.REL:
                continue
            pattern = patterns[pattern_count]
            pattern.head = nodes[node].name
            pattern.symbol_bloom = nodes[node].symbol_bloom & ~_BOUND_VARIABLE_BIT
            pattern.lemma, pattern.node, pattern.usage = lemma, node, usage
            pattern.size = count_rigid_nodes(nodes, node)
            pattern_count += 1
    return patterns[:pattern_count]


@no_alloc_kernel
def get_max_match_size(match_sizes: np.ndarray, lemma: int) -> int:
    """Return the maximum of row `lemma` of `match_sizes`, which is [lemma, usage]."""
    return int(
        max(
            match_sizes[lemma, PremiseUsage.CONCLUSION.value],
            match_sizes[lemma, PremiseUsage.LEFT.value],
            match_sizes[lemma, PremiseUsage.RIGHT.value],
        )
    )


@no_alloc_kernel
def _is_in_scope(premises: np.ndarray, lemma: int, proof_index: int) -> bool:
    """Return whether `premises[lemma]` is in scope in the file's proof at `proof_index`."""
    return bool(premises[lemma].since <= proof_index < premises[lemma].until)


@kernel
def _compute_match_sizes(
    trees: StateBatch,
    premises: np.ndarray,
    patterns: np.ndarray,
    pattern_heads: np.ndarray,
    nodes: np.ndarray,
    proof_index: int,
) -> np.ndarray:
    """Return int16 match sizes, [lemma, usage], of `patterns` in the goal of the state `nodes`.

    `patterns` is sorted by head symbol, and `pattern_heads` is that column. A conclusion must
    match the whole goal, and an operand may match any subterm.
    """
    match_sizes = np.zeros((len(premises), PATTERN_USAGE_COUNT), np.int16)
    bindings = np.empty((MAX_PATTERN_VARIABLES, 2), np.int64)
    for term in range(min(nodes[0].end, _MAX_MATCHED_GOAL_NODES)):
        start, stop = find_equal_range(pattern_heads, nodes[term].name)
        for pattern in patterns[start:stop]:
            lemma, is_conclusion = pattern.lemma, pattern.usage == PremiseUsage.CONCLUSION
            if pattern.symbol_bloom & ~nodes[term].symbol_bloom or (is_conclusion and term > 0):
                continue
            if match_sizes[lemma, pattern.usage] or not _is_in_scope(premises, lemma, proof_index):
                continue
            statement = trees.nodes[trees.offsets[lemma] : trees.offsets[lemma + 1]]
            if match_pattern(statement, pattern.node, nodes, term, bindings, 0) < 0:
                continue
            relation = statement[find_conclusion(statement, 0)].name
            size = min(pattern.size, _MAX_MATCH_SIZE)
            if is_conclusion or relation in (Connective.EQ, Connective.IFF):
                match_sizes[lemma, pattern.usage] = size
            else:
                match_sizes[lemma, pattern.usage] = 1 + size // _OTHER_RELATION_DIVISOR
            # `apply` accepts either side of an equivalence as the conclusion.
            if term == 0 and relation == Connective.IFF:
                match_sizes[lemma, PremiseUsage.CONCLUSION.value] = size
    return match_sizes


@kernel
def _resolve_lemmas(
    premises: np.ndarray,
    base_name_order: np.ndarray,
    sorted_base_names: np.ndarray,
    tactics: np.ndarray,
    match_sizes: np.ndarray,
    proof_index: int,
) -> None:
    """Set `lemma` in each record of `tactics`, as `PremiseIndex.resolve_lemmas` specifies.

    `sorted_base_names` is `premises["base_name_hash"][base_name_order]`.
    """
    for tactic in tactics:
        start, stop = find_equal_range(sorted_base_names, tactic.base_name_hash)
        best_priority = 0
        for lemma in base_name_order[start:stop]:
            has_equal_name = premises[lemma].name == tactic.name
            priority = 2 * has_equal_name + (get_max_match_size(match_sizes, lemma) > 0)
            if priority >= best_priority and _is_in_scope(premises, lemma, proof_index):
                tactic.lemma, best_priority = lemma, priority
