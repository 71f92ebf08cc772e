"""One-way matching of a statement against a term. The statement's binders are the variables.

Every `*nodes` parameter is a one-dimensional `NODE_DTYPE` array, and terms are indices into it.
`substitution` is an int64[MAX_PATTERN_VARIABLES, 2] work array, which matching overwrites.
"""

import numpy as np

from whytac.base.kernels import no_alloc_kernel
from whytac.corpus.nodes import get_child_from_end
from whytac.corpus.symbols import TermKind

# Any further variables match anything, and their occurrences need not agree.
MAX_PATTERN_VARIABLES = 32
# The columns of a substitution: a variable's binder node, and the hash of its value.
_BINDER, _VALUE_HASH = range(2)
SUBSTITUTION_SHAPE = (MAX_PATTERN_VARIABLES, 2)


@no_alloc_kernel
def find_conclusion(nodes: np.ndarray, statement: int) -> int:
    """Return the index of the body of `nodes[statement]` under its `forall`s and implications."""
    while nodes[statement].kind in (TermKind.FORALL, TermKind.ARROW):
        statement = nodes[statement + 1].end
    return statement


@no_alloc_kernel
def find_operand(nodes: np.ndarray, statement: int, operand: int) -> int:
    """Return the index of one side of the conclusion of `nodes[statement]`.

    `operand` is an `Operand` value. Return -1 if the conclusion has fewer than two arguments.
    """
    conclusion = find_conclusion(nodes, statement)
    return get_child_from_end(nodes, conclusion, operand) if nodes[conclusion].arity >= 2 else -1


@no_alloc_kernel
def _is_pattern_variable(nodes: np.ndarray, index: int, pattern: int) -> bool:
    """Return whether `nodes[index]` is a variable bound outside the subterm `nodes[pattern]`."""
    return bool(nodes[index].kind == TermKind.REL and nodes[index].binder_index < pattern)


@no_alloc_kernel
def match_pattern(
    pattern_nodes: np.ndarray,
    pattern: int,
    nodes: np.ndarray,
    term: int,
    substitution: np.ndarray,
    bound_count: int,
) -> int:
    """Match `pattern_nodes[pattern]` against `nodes[term]`; return the new `bound_count`, or -1.

    `substitution[MAX_PATTERN_VARIABLES, 2]` has a (binder, value hash) row per bound variable. Its
    first `bound_count` rows are constraints, and new bindings are appended. A pattern variable
    with arguments matches anything, and so does an evar below the root of the term.
    """
    index = pattern
    while index < pattern_nodes[pattern].end:
        expected, actual = pattern_nodes[index], nodes[term]
        if _is_pattern_variable(pattern_nodes, index, pattern):
            row = 0
            while row < bound_count and substitution[row, _BINDER] != expected.binder_index:
                row += 1
            is_leaf = expected.arity == 0
            if is_leaf and row < bound_count and substitution[row, _VALUE_HASH] != actual.hash:
                return -1
            if is_leaf and row == bound_count and bound_count < MAX_PATTERN_VARIABLES:
                substitution[row, _BINDER] = expected.binder_index
                substitution[row, _VALUE_HASH] = actual.hash
                bound_count += 1
            index, term = expected.end, actual.end
        elif actual.kind == TermKind.EVAR and index > pattern:
            index, term = expected.end, actual.end
        elif expected.name == actual.name and expected.arity == actual.arity:
            index, term = index + 1, term + 1
        else:
            return -1
    return bound_count


@no_alloc_kernel
def find_occurrence(
    pattern_nodes: np.ndarray, pattern: int, nodes: np.ndarray, root: int, substitution: np.ndarray
) -> int:
    """Return the first subterm of `nodes[root]` that matches `pattern_nodes[pattern]`, or -1.

    A `pattern` that is -1, or whose head is a bound variable, has no occurrence.
    """
    if pattern < 0 or pattern_nodes[pattern].kind == TermKind.REL:
        return -1
    for term in range(root, nodes[root].end):
        is_same_head = nodes[term].name == pattern_nodes[pattern].name
        if (
            is_same_head
            and match_pattern(pattern_nodes, pattern, nodes, term, substitution, 0) >= 0
        ):
            return term
    return -1


@no_alloc_kernel
def is_instance(
    pattern_nodes: np.ndarray, pattern: int, nodes: np.ndarray, term: int, substitution: np.ndarray
) -> bool:
    """Return whether `nodes[term]` matches `pattern_nodes[pattern]`.

    A `pattern` that is -1, or whose head is a bound variable, has no instance.
    """
    if pattern < 0 or pattern_nodes[pattern].kind == TermKind.REL:
        return False
    return match_pattern(pattern_nodes, pattern, nodes, term, substitution, 0) >= 0


@no_alloc_kernel
def has_matching_premise(
    statement_nodes: np.ndarray,
    statement: int,
    nodes: np.ndarray,
    term: int,
    substitution: np.ndarray,
) -> bool:
    """Return whether `nodes[term]` is an instance of a premise of `statement_nodes[statement]`."""
    while statement_nodes[statement].kind in (TermKind.FORALL, TermKind.ARROW):
        is_implication = statement_nodes[statement].kind == TermKind.ARROW
        if is_implication and is_instance(
            statement_nodes, statement + 1, nodes, term, substitution
        ):
            return True
        statement = statement_nodes[statement + 1].end
    return False
