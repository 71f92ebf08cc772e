"""Running many moves at one goal, to compare them: for `suggest`, and to label them."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from whytac.corpus.environment import TacticOutcome, TacticSuccess
from whytac.corpus.goal import Goal
from whytac.search.agenda import MAX_SAFE_MOVES
from whytac.search.attempt import add_lookahead, format_attempt, makes_progress
from whytac.search.budget import Budget
from whytac.search.config import SearchConfig
from whytac.search.false_goals import FalseGoalFilter, may_be_unsafe
from whytac.search.move import MoveGenerator, Phase
from whytac.search.moves.registry import GENERATORS
from whytac.search.scoring.ranker import GoalRanker, RankedMove
from whytac.search.scoring.scorer import convert_to_cost
from whytac.search.timing import TimingModel

_CONFIG = SearchConfig()
_BATCH_SIZE = 24


class TriedMove(NamedTuple):
    """A move that Coq ran as the search would. `subgoals` is None unless it made progress."""

    # It has the score of `Stage.AFTER` if it left subgoals.
    ranked: RankedMove
    subgoals: tuple[Goal, ...] | None
    outcome: TacticOutcome


def rank_generators(ranker: GoalRanker, generators: Iterable[MoveGenerator]) -> list[RankedMove]:
    """Return the moves of `generators`, the best for the time that it takes first."""
    timing = TimingModel(_CONFIG, ranker.scorer.policy.seconds)
    moves = (ranker.rank_moves(item, ranker.generate_moves(item)) for item in generators)
    return sorted(
        itertools.chain.from_iterable(moves),
        key=lambda item: convert_to_cost(item.score) + timing.compute_cost(item.move.timing_group),
    )


def list_generators(*phases: Phase) -> list[MoveGenerator]:
    """Return the generators of the search that have one of `phases`."""
    return [generator for generator in GENERATORS if generator.phase in phases]


class GoalExplorer:
    """Runs moves at the goal of `ranker`, each distinct tactic once. `tried` has the results."""

    def __init__(self, ranker: GoalRanker) -> None:
        self.ranker, self.tried = ranker, list[TriedMove]()
        self._outcomes: dict[str, TacticOutcome] = {}
        self._ancestors, traced = {ranker.view.goal.canonical_text}, ranker.view.traced
        while traced.parent:
            traced = traced.parent.source
            self._ancestors.add(traced.goal.canonical_text)

    def run_first_moves(self) -> bool:
        """Run the quick and the safe moves, and return whether a quick one closed the goal."""
        ranker, safe = self.ranker, list[RankedMove]()
        self.run_moves(rank_generators(ranker, list_generators(Phase.QUICK)), Budget())
        is_trivial = any(tried.subgoals == () for tried in self.tried)
        for generator in list_generators(Phase.SAFE):
            safe += ranker.rank_moves(generator, ranker.generate_moves(generator))
        results = self.run_moves(safe[:MAX_SAFE_MOVES], Budget())
        ranker.is_normalizable = any(tried.subgoals is not None for tried in results)
        return is_trivial

    def run_moves(
        self, moves: Sequence[RankedMove], budget: Budget, timeout: float = _CONFIG.tactic_timeout
    ) -> list[TriedMove]:
        """Run `moves` in order, for `timeout` seconds each, within `budget`; return those run."""
        view = self.ranker.view
        texts = [format_attempt(m.move, add_lookahead(m.generator, m.move)) for m in moves]
        pending = [text for text in dict.fromkeys(texts) if text not in self._outcomes]
        while pending and not budget.is_exhausted():
            count = int(min(_BATCH_SIZE, budget.max_tactic_calls - budget.tactic_calls))
            remaining_seconds = budget.remaining_seconds
            outcomes = view.scope.context.environment.try_tactics(
                view.state,
                pending[:count],
                timeout=timeout,
                strict=False,
                total_timeout=remaining_seconds,
                known_goal=view.goal,
            )
            budget.add_tactic_calls(len(outcomes))
            # A tactic that ran into the total timeout was cut short, and has no outcome.
            end_times = itertools.accumulate(outcome.seconds for outcome in outcomes)
            for text, outcome, end_time in zip(pending, outcomes, end_times, strict=False):
                if end_time < remaining_seconds or isinstance(outcome, TacticSuccess):
                    self._outcomes[text] = outcome
            del pending[: len(outcomes)]
        results = [
            self._rank_outcome(ranked, self._outcomes[text])
            for ranked, text in zip(moves, texts, strict=True)
            if text in self._outcomes
        ]
        self.tried += results
        return results

    def drop_false_moves(self, timeout: float) -> None:
        """Count each move that leaves a false subgoal as failed, the best first, for `timeout` s.

        Nothing is dropped at a goal that fails its own test.
        """
        goal, screen = self.ranker.view.goal, self.ranker.view.scope.screen
        is_false = FalseGoalFilter(screen, goal).is_false
        by_score = sorted(enumerate(self.tried), key=lambda item: -item[1].ranked.score)
        with screen.limit_time(timeout):
            for index, tried in by_score:
                subgoals, move = tried.subgoals or (), tried.ranked.move
                is_tested = tried.ranked.generator.phase is not Phase.SAFE
                is_tested = is_tested and may_be_unsafe(goal, move.text, len(subgoals))
                if is_tested and any(map(is_false, subgoals)):
                    self.tried[index] = tried._replace(subgoals=None)

    def _rank_outcome(self, ranked: RankedMove, outcome: TacticOutcome) -> TriedMove:
        """Return `ranked` with its `outcome`, and scored again if it left subgoals."""
        if not isinstance(outcome, TacticSuccess):
            return TriedMove(ranked, None, outcome)
        subgoals = outcome.subgoals
        is_useful = len(subgoals) <= ranked.move.max_subgoals
        if not (is_useful and makes_progress(self.ranker.view.goal, subgoals, self._ancestors)):
            return TriedMove(ranked, None, outcome)
        scored = self.ranker.rank_result(ranked, subgoals) if subgoals else ranked
        return TriedMove(scored, subgoals, outcome)
