"""Precision, counted by hand on two states."""

import numpy as np

from whytac.learning.precision import compute_precision, measure_rules
from whytac.learning.training_set import GROUP_SHIFT, IS_CORRECT, IS_GROUP_CORRECT, TrainingSet
from whytac.ranking.score import RuleActivations
from whytac.rules.clause import Rule
from whytac.tactics.templates import parse_template


def test_precision_is_zero_without_a_match():
    assert compute_precision(np.array([1, 0]), np.array([4, 0])).tolist() == [0.25, 0]


def test_family_rule_counts_once_for_each_group():
    # The first state has two candidates of one group, and the second is its label.
    flags = [IS_GROUP_CORRECT, IS_GROUP_CORRECT | IS_CORRECT, 1 << GROUP_SHIFT, 0]
    training_set = TrainingSet(
        steps=np.array([10, 11]),
        states=None,
        candidate_offsets=np.array([0, 3, 4]),
        head_keys=None,
        arguments=None,
        bins=None,
        label_flags=np.array(flags, np.uint16),
        bias_rules={},
    )
    template = parse_template("apply $H")
    rules = [Rule(tactic=template.text, body=()), Rule(tactic=template.family, body=())]
    activations = RuleActivations(offsets=np.arange(0, 9, 2), rules=np.array([0, 1] * 4, np.int32))
    measured_rules = measure_rules(rules, activations, training_set, np.ones(4, bool))
    assert [(rule.matches, rule.precision) for rule in measured_rules] == [(4, 0.25), (3, 0.3333)]
