import numpy as np
import pytest
from corpus_fixtures import EQ, NAT, SUCCESSOR, ZERO, build_corpus

from whytac.corpus.nodes import NodeRegion, StateEncoder, find_hypothesis_roots
from whytac.rules import matcher
from whytac.rules.clause import Literal, Pattern, Variable, canonicalize_pattern
from whytac.rules.unary import encode_states_with_predicates

# f (S n) = O
GOAL = (EQ, NAT, ("cf", (SUCCESSOR, "vn")), ZERO)
CONSTRUCTOR_UNDER_CONSTANT = Pattern(
    variables=(
        Variable(region=NodeRegion.GOAL, label="const"),
        Variable(region=NodeRegion.GOAL, label="construct"),
    ),
    literals=(
        Literal(predicate="goal_above", variables=(0, 1)),
        Literal(predicate="is_last_argument", variables=(1,)),
    ),
)


def encode_batch(goal, hypotheses=()):
    return encode_states_with_predicates(StateEncoder(build_corpus(goal, hypotheses)), [0])


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (("px", NAT, (EQ, NAT, ("cf", "r1"), "r1")), {"left_in_goal", "shrinks"}),
        (("px", NAT, (EQ, NAT, "r1", ("cf", "r1"))), {"right_in_goal"}),
        # Two variables can match `f (S n)` and `O`, and one cannot.
        (("px", NAT, ("py", NAT, (EQ, NAT, "r2", "r1"))), {"concludes_goal"}),
        (("px", NAT, (EQ, NAT, "r1", "r1")), set()),
        ((EQ, NAT, (SUCCESSOR, "vm"), "kA.Other"), {"clashes", "shrinks"}),
    ],
)
def test_statement_predicates_distinguish_operands(statement, expected):
    nodes = encode_batch(GOAL, [("H", statement)]).get_state(0)

    def is_satisfied(predicate):
        pattern = Pattern(
            variables=(Variable(region=NodeRegion.HYP),),
            literals=(Literal(predicate=predicate, variables=(0,)),),
            arguments=(0,),
        )
        return matcher.find_match(nodes, pattern, find_hypothesis_roots(nodes)) is not None

    predicates = ["left_in_goal", "right_in_goal", "concludes_goal", "shrinks", "clashes"]
    assert set(filter(is_satisfied, predicates)) == expected


def test_find_match_returns_nodes_in_variable_order():
    assert matcher.find_match(encode_batch(GOAL).nodes, CONSTRUCTOR_UNDER_CONSTANT) == [2, 3]
    assert matcher.find_match(encode_batch(("cf", "vn")).nodes, CONSTRUCTOR_UNDER_CONSTANT) is None


def test_evaluate_rules_applies_negation_and_request_mask():
    absent = Pattern(variables=(Variable(region=NodeRegion.GOAL, label="lambda"),), negated=True)
    present = Pattern(variables=(Variable(region=NodeRegion.GOAL, label="var"),), negated=True)
    bodies = [(CONSTRUCTOR_UNDER_CONSTANT, absent), (CONSTRUCTOR_UNDER_CONSTANT, present), (), ()]
    results = matcher.evaluate_rules(
        encode_batch(GOAL),
        matcher.compile_rules(bodies),
        np.array([0, 0, 0, 1]),
        np.array([[True, False]]),
    )
    assert results.tolist() == [[True, False, True, False]]


def test_decompile_pattern_inverts_compile_pattern():
    rows, _ = matcher.compile_pattern(CONSTRUCTOR_UNDER_CONSTANT)
    pattern = matcher.decompile_pattern(rows, StateEncoder(build_corpus(GOAL)).label_names)
    assert canonicalize_pattern(pattern) == canonicalize_pattern(CONSTRUCTOR_UNDER_CONSTANT)
