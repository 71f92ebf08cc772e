"""The English of rules in the rule book, where no proof state is known."""

import pytest

from whytac.explaining import english, wording
from whytac.explaining.prolog_parser import parse_rules
from whytac.rules.predicates import PREDICATES
from whytac.rules.support import SUPPORT_CONDITIONS

GOAL_ROOT = "goal_node(_, S, G), is_goal_root(S, G)"
HYPOTHESIS_ROOT = "hyp_node(_, S, _, P), is_hyp_root(S, P)"


def verbalize(body):
    (rule,) = parse_rules(f'tac(S, "t $H", [H]) :- {body}.', "rules.pl")
    return english.verbalize_body(rule.body, ["H"], backing=rule.backing)


def test_every_predicate_and_support_condition_has_a_wording():
    assert wording.WORDINGS.keys() == PREDICATES.keys()
    assert wording.SUPPORT_WORDINGS.keys() == SUPPORT_CONDITIONS.keys()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("true", "always"),
        ("is_newest(S, H), has_premise(S, H)", "`H` has a premise and is last in the context"),
        (
            "is_equation(S, H), left_in_goal(S, H)",
            "`H` concludes with `=` or `<->` and the left side of `H` occurs in the goal",
        ),
        ("left_in_goal(S, H)", "`H` states a relation whose left operand occurs in the goal"),
        (
            f"{GOAL_ROOT}, {HYPOTHESIS_ROOT}, eq_goal_hyp_term(S, G, P)",
            "the goal is the same as some hypothesis",
        ),
        (
            "goal_node(coq_Init_Logic_eq, S, G), is_goal_root(S, G), sides_equal(S, G)",
            "the goal is an equation and the two sides of the goal are the same",
        ),
        ("last_step(after_intros, S)", "the last step began with `intros`"),
        (
            'is_newest(S, H), backed(repeated, S, "t $H", [H])',
            "`H` is last in the context; the last step had the same form",
        ),
    ],
)
def test_affirmed_conditions(body, expected):
    assert verbalize(body) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("is_newest(S, H)", "`H` is not last in the context"),
        ("goal_node(evar, S, G)", "the goal contains no existential variable"),
        (
            "goal_node(construct, S, G)",
            "the goal contains no constructor (other than `true` or `false`)",
        ),
        (
            f"{GOAL_ROOT}, {HYPOTHESIS_ROOT}, eq_goal_hyp_term(S, G, P)",
            "the goal is not the same as any hypothesis",
        ),
        (
            "hyp_node(_, S, _, P), is_inspected(S, P)",
            "no hypothesis is what a `match` in the goal inspects",
        ),
        (
            "hyp_node(_, S, _, P), applies_in(S, H, P)",
            "`H` does not have an explicit premise that matches any other hypothesis",
        ),
        (
            "hyp_node(_, S, _, P), applies_in(S, P, H)",
            "no other hypothesis has an explicit premise that matches `H`",
        ),
        (
            "hyp_node(_, S, _, P), is_newest(S, P), has_premise(S, P)",
            "it is not the case that some hypothesis `A` has a premise"
            " and `A` is last in the context",
        ),
        ("last_step(after_start, S)", "this is not the first step of the proof"),
    ],
)
def test_negation_covers_the_whole_pattern(body, expected):
    assert verbalize(f"\\+ ({body})") == expected
