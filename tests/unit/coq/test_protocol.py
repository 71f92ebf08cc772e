"""Parsing the recorder's messages about a batch of tactics."""

from whytac.coq.protocol import parse_batch
from whytac.corpus.goal import Goal, Hypothesis

GOAL = Goal(conclusion="P", hypotheses=(Hypothesis(name="H", type="Q", is_proposition=True),))
OUTPUT = "#w:try#w. #w:state R#w;{}#w,=#w. #w:proof whole#w."


def test_unchanged_hypothesis_is_restored_from_the_goal():
    expected = Goal(conclusion="R", hypotheses=GOAL.hypotheses)
    assert parse_batch(OUTPUT.format("H"), GOAL) == [("whole", (expected,))]


def test_tactic_that_ran_on_another_goal_counts_as_failed():
    assert parse_batch(OUTPUT.format("other"), GOAL) == [("failed", ())]
