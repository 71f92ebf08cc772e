"""The language bias: which labels and predicates a learned rule may use."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from whytac.corpus.nodes import NodeRegion
from whytac.corpus.symbols import TermKind
from whytac.rules.binary import CONVERSE
from whytac.rules.predicates import (
    FEATURE_PREDICATES,
    PREDICATES,
    REPRESENTATION_PREDICATES,
    Predicate,
)
from whytac.rules.unary import UnaryPredicate

# The kinds of node for which the paper has a fact.
PAPER_KINDS = (
    *(TermKind.CONST, TermKind.IND, TermKind.CONSTRUCT, TermKind.VAR, TermKind.REL),
    *(TermKind.FORALL, TermKind.ARROW, TermKind.LAMBDA, TermKind.EVAR),
)


class LanguageBias(NamedTuple):
    """The allowed predicates, as bit masks for the kernels."""

    # [region of the first node, region of the second]: a bit for each `BinaryPredicate`.
    relation_masks: np.ndarray
    # [region]: the union of the `UnaryPredicate` flags.
    unary_masks: np.ndarray


class Vocabulary(NamedTuple):
    """Predicate names, with labels that are categories if `anonymous` and else identifiers."""

    anonymous: bool
    predicates: tuple[str, ...]


def build_language_bias(predicate_names: Iterable[str]) -> LanguageBias:
    """Return the masks that allow `predicate_names`, each relation in both directions."""
    relation_masks = np.zeros((len(NodeRegion), len(NodeRegion)), np.int64)
    unary_masks = np.zeros(len(NodeRegion), np.int64)
    for predicate in map(PREDICATES.__getitem__, predicate_names):
        if isinstance(predicate.test, UnaryPredicate):
            unary_masks[list(predicate.regions[0])] |= predicate.test.value
            continue
        for first in predicate.regions[0]:
            for second in predicate.regions[1]:
                relation_masks[first, second] |= 1 << predicate.test
                relation_masks[second, first] |= 1 << CONVERSE[predicate.test]
    return LanguageBias(relation_masks=relation_masks, unary_masks=unary_masks)


def _build_vocabulary(predicates: Sequence[Predicate], *, anonymous: bool) -> Vocabulary:
    """Return the vocabulary of `predicates`, without `same_name` where labels are identifiers."""
    names = (predicate.name for predicate in predicates)
    return Vocabulary(
        anonymous=anonymous,
        predicates=tuple(name for name in names if anonymous or name != "same_name"),
    )


# These relate a node to nearly every other, which makes the default learner's search slow.
_DENSE_PREDICATES = {"dif", "other_hyp", "same_hyp", "similar_goal_terms"}
DEFAULT_PREDICATES = tuple(name for name in PREDICATES if name not in _DENSE_PREDICATES)

VOCABULARIES = {
    "AF": _build_vocabulary(REPRESENTATION_PREDICATES + FEATURE_PREDICATES, anonymous=True),
    "AR": _build_vocabulary(REPRESENTATION_PREDICATES, anonymous=True),
    "OF": _build_vocabulary(REPRESENTATION_PREDICATES + FEATURE_PREDICATES, anonymous=False),
    "OR": _build_vocabulary(REPRESENTATION_PREDICATES, anonymous=False),
}
