"""Which moves a node tries next: its generators run lazily, and cheap moves go first."""

import heapq
import itertools
import math
import time
from collections.abc import Iterator, Sequence

from whytac.corpus.goal import Goal
from whytac.ranking.policy import Policy
from whytac.search.config import SearchConfig
from whytac.search.goal_cache import REUSE
from whytac.search.graph import Node, PendingMove
from whytac.search.move import MoveGenerator, Phase
from whytac.search.move_history import MoveHistory
from whytac.search.scoring.ranker import RankedMove, create_unranked_move
from whytac.search.scoring.scorer import convert_to_cost
from whytac.search.statistics import SearchObserver
from whytac.search.timing import TimingModel

MAX_SAFE_MOVES = 4
# A generator's first run, or a longer one, was filling caches and says nothing about the next.
_MAX_GENERATION_SECONDS = 0.003


class Agenda:
    """Maintains the `pending` heap of each node, and gives the costs of its moves and edges."""

    def __init__(
        self,
        generators: Sequence[MoveGenerator],
        policy: Policy,
        config: SearchConfig,
        observer: SearchObserver | None,
    ) -> None:
        costs = config.generator_costs
        self._generators = [item for item in generators if costs.get(item.name, 0.0) < math.inf]
        self._policy, self._config, self._observer = policy, config, observer
        self._started_generators: set[str] = set()
        self._entry_ids = itertools.count()
        self.history = MoveHistory(config)
        self.timing = TimingModel(config, policy.seconds)

    def _compute_extra_cost(self, node: Node, generator: MoveGenerator) -> float:
        """Return what the configuration adds to the policy's cost of a move of `generator`."""
        config, cost = self._config, self._config.generator_costs.get(generator.name, 0.0)
        if generator.phase is Phase.REPLAY:
            return cost
        assert node.ranker, "the engine sets the ranker at the first visit"
        if generator.name == "induction":
            rate = node.ranker.view.scope.file_proofs.induction_rate
            cost += config.rare_induction_cost * max(1 - rate / config.usual_induction_rate, 0.0)
        cost += config.deferral_cost * node.ranker.is_normalizable
        return cost + config.duplicate_goal_cost * node.is_duplicate

    def list_first_moves(self, node: Node) -> list[PendingMove]:
        """Return the quick moves of `node`, and then its first few safe moves."""

        def generate(phase: Phase) -> Iterator[PendingMove]:
            for generator in self._generators:
                for ranked in self._rank_moves(node, generator) if generator.phase is phase else ():
                    yield PendingMove(cost=0.0, entry_id=0, generator=generator, ranked=ranked)

        return [*generate(Phase.QUICK), *itertools.islice(generate(Phase.SAFE), MAX_SAFE_MOVES)]

    def schedule_generators(self, node: Node) -> None:
        """Add each unsafe or replay generator to the heap of `node`."""
        for generator in self._generators:
            if generator.phase in (Phase.UNSAFE, Phase.REPLAY):
                cost = convert_to_cost(self._policy.generator_scores.get(generator.name, 0.0))
                cost += self._compute_extra_cost(node, generator)
                cost += self.timing.compute_cost(f"generate {generator.name}")
                heapq.heappush(node.pending, PendingMove(cost, next(self._entry_ids), generator))

    def schedule_move(self, node: Node, ranked: RankedMove, timeout_count: int = 0) -> None:
        """Add `ranked`, which has timed out `timeout_count` times, to the heap of `node`."""
        cost = self._compute_cost(node, ranked, timeout_count)
        entry = PendingMove(cost, next(self._entry_ids), ranked.generator, ranked, timeout_count)
        heapq.heappush(node.pending, entry)

    def _compute_cost(self, node: Node, ranked: RankedMove, timeout_count: int) -> float:
        """Return the cost at which a move is tried, from its score, time, history and retries."""
        cost = convert_to_cost(ranked.score) + self._compute_extra_cost(node, ranked.generator)
        cost += self.timing.compute_cost(ranked.move.timing_group)
        cost += self.history.compute_failure_cost(ranked.move, node.goals[0].goal.conclusion)
        cost *= self.history.get_cost_factor(ranked.move)
        return cost + timeout_count * self._config.retry_cost

    def record_results(
        self, node: Node, results: Sequence[tuple[RankedMove, Sequence[Goal]]]
    ) -> list[float]:
        """Return the cost of the edge for each move in `results`, which left the goals beside it.

        The moves are counted in `node`, and so raise the costs of its later edges.
        """
        config, costs = self._config, []
        policy_costs = [self._record_result(node, *result) for result in results]
        normalization = math.log(config.untried_probability + node.total_probability)
        for (ranked, subgoals), cost in zip(results, policy_costs, strict=True):
            if ranked.generator.phase is Phase.SAFE:
                costs.append(config.safe_step_cost + config.min_split_cost * (len(subgoals) > 1))
            elif cost is None:
                costs.append(config.step_cost)
            else:
                cost = config.result_cost_factor * (cost + normalization)
                cost = max(cost + self._compute_extra_cost(node, ranked.generator), 0.0)
                costs.append(config.step_cost + cost * self.history.get_cost_factor(ranked.move))
        return costs

    def _record_result(
        self, node: Node, ranked: RankedMove, subgoals: Sequence[Goal]
    ) -> float | None:
        """Count `ranked` in `node`, and return its cost given `subgoals`; None if it has none."""
        assert node.ranker, "a node is visited before it has edges"
        if not subgoals or ranked.generator is REUSE or ranked.generator.phase is Phase.SAFE:
            return None
        node.action_counts[ranked.action.key] += 1
        cost = convert_to_cost(node.ranker.rank_result(ranked, subgoals).score)
        cost += self._config.repeated_action_cost * math.log(node.action_counts[ranked.action.key])
        node.total_probability += math.exp(-cost)
        return cost

    def pop_batch(self, node: Node) -> list[PendingMove]:
        """Remove and return the moves within the margin of the node's cheapest entry.

        All moves of a batch share one timeout, so a retry makes a batch of its own.
        """
        batch: list[PendingMove] = []
        limit = (node.pending[0].cost if node.pending else 0.0) + self._config.batch_margin
        while node.pending and node.pending[0].cost <= limit:
            if len(batch) == self._config.max_batch_size:
                break
            if batch and node.pending[0].timeout_count != batch[0].timeout_count:
                break
            entry = heapq.heappop(node.pending)
            _, _, generator, ranked, timeout_count = entry
            if ranked is None:
                for generated in self._rank_moves(node, generator):
                    self.schedule_move(node, generated)
                continue
            key = ranked.move.text, ranked.move.max_subgoals == 0
            if self._compute_cost(node, ranked, timeout_count) > limit:
                # It has failed elsewhere, or proved slower, since it was scheduled.
                self.schedule_move(node, ranked, timeout_count)
            elif timeout_count or key not in node.tried_texts:
                node.tried_texts |= {key, (ranked.move.text, True)}
                batch.append(entry)
        return batch

    def _rank_moves(self, node: Node, generator: MoveGenerator) -> list[RankedMove]:
        """Return the moves of `generator` at `node`. Those that are always tried get no score."""
        assert node.ranker, "the engine sets the ranker at the first visit"
        start_time = time.monotonic()
        moves = node.ranker.generate_moves(generator)
        if generator.phase in (Phase.QUICK, Phase.SAFE):
            ranked = [create_unranked_move(generator, move) for move in moves]
        else:
            ranked = node.ranker.rank_moves(generator, moves)
        seconds = time.monotonic() - start_time
        if generator.name in self._started_generators:
            self.timing.record_time(
                f"generate {generator.name}", min(seconds, _MAX_GENERATION_SECONDS)
            )
        self._started_generators.add(generator.name)
        if self._observer:
            self._observer.record_generation(generator.name, seconds)
        return ranked
