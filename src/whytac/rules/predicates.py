"""The predicate table: each predicate's Prolog name, argument regions and test.

Stored rules contain the Prolog names. The English is in explaining/wording.py.
"""

import itertools
from typing import NamedTuple

from whytac.corpus.nodes import NodeRegion
from whytac.rules.binary import CONVERSE, BinaryPredicate
from whytac.rules.unary import UnaryPredicate


class Predicate(NamedTuple):
    """A predicate that a rule literal can use."""

    name: str
    # For each argument, the regions that may contain its node.
    regions: tuple[tuple[NodeRegion, ...], ...]
    test: UnaryPredicate | BinaryPredicate
    # Whether the Prolog predicate takes the state as its first argument.
    takes_state: bool = True


_GOAL, _HYP, _TERM = (NodeRegion.GOAL,), (NodeRegion.HYP,), (NodeRegion.GOAL, NodeRegion.HYP)
_STATEMENT = (NodeRegion.HYP, NodeRegion.GLOBAL)


def _define_unary(name: str, regions: tuple[NodeRegion, ...], test: UnaryPredicate) -> Predicate:
    """Return the predicate `name`, which evaluates `test` on one node in `regions`."""
    return Predicate(name=name, regions=(regions,), test=test)


def _define_for_goal_and_hypothesis(
    name: str, test: BinaryPredicate, *, takes_state: bool = True
) -> list[Predicate]:
    """Return the predicates `goal_<name>` and `hyp_<name>`, which evaluate `test` in one region."""
    return [
        Predicate(
            name=f"{prefix}_{name}", regions=(regions, regions), test=test, takes_state=takes_state
        )
        for prefix, regions in (("goal", _GOAL), ("hyp", _HYP))
    ]


# Where possible, Prolog text expresses these two as a variable shared by two node literals.
REPRESENTATION_PREDICATES = [
    Predicate(name="same_name", regions=(_TERM, _TERM), test=BinaryPredicate.SAME_NAME),
    Predicate(name="same_hyp", regions=(_HYP, _HYP), test=BinaryPredicate.SAME_HYPOTHESIS),
]

FEATURE_PREDICATES = [
    _define_unary("is_goal_root", _GOAL, UnaryPredicate.ROOT),
    _define_unary("is_hyp_root", _HYP, UnaryPredicate.ROOT),
    *_define_for_goal_and_hypothesis("above", BinaryPredicate.DESCENDANT),
    *_define_for_goal_and_hypothesis("child", BinaryPredicate.CHILD),
    *_define_for_goal_and_hypothesis("left", BinaryPredicate.LATER_SIBLING, takes_state=False),
    Predicate(
        name="dif", regions=(_TERM, _TERM), test=BinaryPredicate.DIFFERENT, takes_state=False
    ),
    Predicate(name="other_hyp", regions=(_HYP, _HYP), test=BinaryPredicate.OTHER_HYPOTHESIS),
    Predicate(name="eq_goal_term", regions=(_GOAL, _GOAL), test=BinaryPredicate.EQUAL),
    Predicate(name="eq_hyp_term", regions=(_HYP, _HYP), test=BinaryPredicate.EQUAL),
    Predicate(name="eq_goal_hyp_term", regions=(_GOAL, _HYP), test=BinaryPredicate.EQUAL),
    Predicate(name="similar_goal_terms", regions=(_GOAL, _GOAL), test=BinaryPredicate.SIMILAR),
    Predicate(name="refers_to", regions=(_TERM, _STATEMENT), test=BinaryPredicate.REFERENT),
]

EXTENSION_PREDICATES = [
    _define_unary("is_conclusion", _TERM, UnaryPredicate.CONCLUSION),
    _define_unary("is_premise", _TERM, UnaryPredicate.PREMISE),
    _define_unary("is_implication", _TERM, UnaryPredicate.IMPLICATION),
    _define_unary("is_scrutinee", _TERM, UnaryPredicate.SCRUTINEE),
    _define_unary("is_last_argument", _TERM, UnaryPredicate.LAST_ARGUMENT),
    _define_unary("is_second_last_argument", _TERM, UnaryPredicate.SECOND_LAST_ARGUMENT),
    _define_unary("is_leaf", _TERM, UnaryPredicate.LEAF),
    _define_unary("sides_equal", _TERM, UnaryPredicate.SIDES_EQUAL),
    _define_unary("sides_alike", _TERM, UnaryPredicate.SIDES_SAME_HEAD),
    _define_unary("follows", _GOAL, UnaryPredicate.FOLLOWS),
    _define_unary("is_one_of_several", _GOAL, UnaryPredicate.HAS_SIBLING_GOALS),
    _define_unary("is_later_goal", _GOAL, UnaryPredicate.LATER_GOAL),
    _define_unary("is_unchanged", _GOAL, UnaryPredicate.CONCLUSION_UNCHANGED),
    _define_unary("is_contradicted", _HYP, UnaryPredicate.CONTRADICTED),
    _define_unary("is_proposition", _STATEMENT, UnaryPredicate.PROPOSITION),
    _define_unary("is_data", _HYP, UnaryPredicate.DATA),
    _define_unary("is_newest", _HYP, UnaryPredicate.NEWEST),
    _define_unary("is_recent", _HYP, UnaryPredicate.RECENT),
    _define_unary("is_new", _HYP, UnaryPredicate.NEW),
    _define_unary("occurs_in_goal", _STATEMENT, UnaryPredicate.IN_GOAL),
    _define_unary("is_under_function", _HYP, UnaryPredicate.UNDER_FUNCTION),
    _define_unary("is_inspected", _HYP, UnaryPredicate.INSPECTED),
    _define_unary("concludes_goal", _STATEMENT, UnaryPredicate.CONCLUDES_GOAL),
    _define_unary("left_in_goal", _STATEMENT, UnaryPredicate.LEFT_IN_GOAL),
    _define_unary("right_in_goal", _STATEMENT, UnaryPredicate.RIGHT_IN_GOAL),
    _define_unary("fits_closely", _STATEMENT, UnaryPredicate.CLOSE_MATCH),
    _define_unary("is_determined", _STATEMENT, UnaryPredicate.DETERMINED),
    _define_unary("premises_held", _STATEMENT, UnaryPredicate.PREMISES_ASSUMED),
    _define_unary("has_premise", _STATEMENT, UnaryPredicate.HAS_PREMISE),
    _define_unary("is_equation", _STATEMENT, UnaryPredicate.EQUATION),
    _define_unary("shrinks", _STATEMENT, UnaryPredicate.SHRINKS),
    _define_unary("clashes", _STATEMENT, UnaryPredicate.DISTINCT_CONSTRUCTORS),
    _define_unary("same_constructor", _STATEMENT, UnaryPredicate.SAME_CONSTRUCTOR),
    Predicate(name="rewrites_in", regions=(_STATEMENT, _HYP), test=BinaryPredicate.REWRITES),
    Predicate(
        name="rewrites_back_in", regions=(_STATEMENT, _HYP), test=BinaryPredicate.REWRITES_BACK
    ),
    Predicate(name="applies_in", regions=(_STATEMENT, _HYP), test=BinaryPredicate.APPLIES_IN),
]

PREDICATES = {
    predicate.name: predicate
    for predicate in (*REPRESENTATION_PREDICATES, *FEATURE_PREDICATES, *EXTENSION_PREDICATES)
}


def _index_predicates_by_test() -> dict[tuple[int, ...], tuple[str, bool]]:
    """Return a map from (test, *node regions) to (predicate name, whether arguments are swapped).

    A predicate that needs no swap takes precedence.
    """
    index: dict[tuple[int, ...], tuple[str, bool]] = {}
    for is_swapped in (True, False):
        for predicate in PREDICATES.values():
            name, regions, test = predicate.name, predicate.regions, predicate.test
            if isinstance(test, UnaryPredicate):
                index |= {(test.value, region): (name, False) for region in regions[0]}
                continue
            relation = CONVERSE[test] if is_swapped else test
            for region_pair in itertools.product(*(regions[::-1] if is_swapped else regions)):
                index[relation, *region_pair] = (name, is_swapped)
    return index


PREDICATES_BY_TEST = _index_predicates_by_test()
