from whytac.search.config import SearchConfig
from whytac.search.move import create_move
from whytac.search.move_history import MoveHistory


def test_a_failure_costs_most_on_the_same_conclusion_and_a_success_resets_the_rest():
    history, move = MoveHistory(SearchConfig()), create_move("apply le_S")
    history.record_outcome(move, "P", is_success=False)
    assert history.compute_failure_cost(move, "P") > history.compute_failure_cost(move, "Q") > 0
    history.record_outcome(move, "Q", is_success=True)
    assert history.compute_failure_cost(move, "P") > history.compute_failure_cost(move, "Q") == 0


def test_a_failing_closer_costs_no_more():
    history, move = MoveHistory(SearchConfig()), create_move("lia", max_subgoals=0)
    history.record_outcome(move, "P", is_success=False)
    assert history.compute_failure_cost(move, "P") == 0


def test_only_a_move_that_proved_a_goal_costs_less():
    history = MoveHistory(SearchConfig())
    history.record_proof("split")
    assert history.get_cost_factor(create_move("split")) < 1
    assert history.get_cost_factor(create_move("left")) == 1
