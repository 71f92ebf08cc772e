import msgspec
import pytest

from whytac.corpus.nodes import NodeRegion
from whytac.rules.clause import (
    Literal,
    Pattern,
    Rule,
    Variable,
    canonicalize_pattern,
    sort_rules_for_display,
    split_connected_patterns,
)
from whytac.rules.subsumption import remove_subsumed_rules

GOAL_NODE = Variable(region=NodeRegion.GOAL)
CONSTANT = Variable(region=NodeRegion.GOAL, label="const")


def make_literal(predicate, *variables):
    return Literal(predicate=predicate, variables=variables)


@pytest.mark.parametrize(
    ("literal", "message"),
    [
        (make_literal("missing", 0), "predicate: expected .* got 'missing'"),
        (make_literal("goal_above", 0), "goal_above: expected 2 node arguments, got 1"),
        (make_literal("is_leaf", 1), "is_leaf: expected 0 <= variable < 1, got 1"),
        (make_literal("is_hyp_root", 0), "expected a hypothesis node, got a goal node"),
    ],
)
def test_pattern_rejects_invalid_literal(literal, message):
    with pytest.raises(ValueError, match=message):
        Pattern(variables=(GOAL_NODE,), literals=(literal,))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"support": ["repeated"]}, "unknown field `support`"),
        ({"backing": ["missing"]}, "backing: expected one of .* got 'missing'"),
        ({"body": [[[[0, "const", "extra"]]]]}, "at most length 2"),
    ],
)
def test_stored_rule_rejects_unknown_key(fields, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        msgspec.convert({"tactic": "auto", "body": []} | fields, Rule)


def test_canonical_form_is_invariant_under_renaming():
    def build_chain(first, second, third):
        literals = make_literal("goal_above", first, second), make_literal("dif", second, third)
        return canonicalize_pattern(Pattern(variables=(GOAL_NODE,) * 3, literals=literals))

    assert build_chain(0, 1, 2) == build_chain(2, 0, 1) == build_chain(2, 1, 0)


def test_tactic_arguments_do_not_connect_patterns():
    variables = [Variable(region=NodeRegion.HYP), GOAL_NODE, GOAL_NODE]
    literals = [make_literal("refers_to", 1, 0), make_literal("refers_to", 2, 0)]
    assert len(split_connected_patterns(variables, literals)) == 1
    patterns = split_connected_patterns(variables, literals, argument_count=1)
    assert [pattern.arguments for pattern in patterns] == [(0,), (0,)]


def test_display_order_prefers_high_precision_then_no_support_condition():
    expected = [
        Rule(tactic="auto", body=(), precision=0.5, matches=100),
        Rule(tactic="auto", body=(), precision=0.6, matches=1),
        Rule(tactic="auto", body=(), precision=0.9, matches=100, backing=("repeated",)),
        Rule(tactic="auto", body=(), precision=0.9, matches=100, base_rate=0.5),
    ]
    assert sort_rules_for_display(expected[::-1]) == expected


def test_subsumed_rule_is_removed_only_within_its_tactic():
    general = (Pattern(variables=(CONSTANT,)),)
    specific = (
        Pattern(variables=(GOAL_NODE, CONSTANT), literals=(make_literal("goal_above", 0, 1),)),
    )
    expected = [Rule(tactic="auto", body=general), Rule(tactic="simpl", body=specific)]
    assert remove_subsumed_rules([Rule(tactic="auto", body=specific), *expected]) == expected
