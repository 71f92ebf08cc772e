"""Best-first search over an AND/OR graph of goals.

The subgoals of a step are solved one after another, each as its own node. A path costs the sum of
its steps' costs under the policy, and the cheapest untried move of any needed node is tried next.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from whytac.base.errors import SourceError
from whytac.context.goal_encoder import ParentStep, TracedGoal
from whytac.coq.protocol import UnreadableStateError
from whytac.corpus.environment import (
    ProofEnvironment,
    StateId,
    StateUnavailableError,
    TacticSuccess,
    TacticTimeout,
)
from whytac.corpus.goal import Goal
from whytac.ranking.policy import Policy
from whytac.search.agenda import Agenda
from whytac.search.attempt import LOOKAHEAD, add_lookahead, format_attempt, makes_progress
from whytac.search.budget import Budget
from whytac.search.config import SearchConfig
from whytac.search.false_goals import may_be_unsafe
from whytac.search.goal_cache import REUSE, GoalCache
from whytac.search.graph import Edge, Node, PendingMove
from whytac.search.move import MoveGenerator, Phase
from whytac.search.scoring.ranker import GoalRanker, RankedMove
from whytac.search.statistics import SearchObserver
from whytac.search.step import Step

_MIN_TIMEOUT = 0.005


class _Success(NamedTuple):
    """A move that worked."""

    ranked: RankedMove
    outcome: TacticSuccess


class ProofSearch:
    """A search for proofs of `goal`, which must be the only goal in focus at `state`.

    It drops each step that leaves a subgoal for which `is_false` holds.
    """

    def __init__(
        self,
        environment: ProofEnvironment,
        state: StateId,
        goal: TracedGoal,
        *,
        generators: Sequence[MoveGenerator],
        create_ranker: Callable[[TracedGoal, StateId], GoalRanker],
        policy: Policy,
        config: SearchConfig,
        budget: Budget,
        is_allowed: Callable[[str], bool] = lambda _tactic: True,
        is_false: Callable[[Goal], bool] = lambda _goal: False,
        observer: SearchObserver | None = None,
    ) -> None:
        self._is_false = is_false
        self._environment, self._create_ranker = environment, create_ranker
        self._config, self.budget, self._observer = config, budget, observer
        self._agenda = Agenda(generators, policy, config, observer)
        self._may_look_ahead = is_allowed(LOOKAHEAD.name)
        self.root = Node(goals=(goal,), state=state)
        self._nodes = {goal.goal: self.root}
        self._cache = GoalCache()
        self._max_characters = max(config.max_goal_characters, 3 * goal.goal.character_count)
        # One heap for each of `config.depth_costs`; they take turns.
        self._queues: list[list[tuple[float, int, Node]]] = [[] for _ in config.depth_costs]
        # Nodes that left the queues below a solved one, whose proof may still be rejected.
        self._unneeded_nodes: list[Node] = []
        self._entry_ids = itertools.count()
        self._call_counts = [0] * len(self._queues)
        # The edited scripts of its proofs that a caller has rejected.
        self.rejected_texts: set[str] = set()
        # Whether no move is left to try.
        self.is_exhausted = False
        self._activate_node(self.root, 0.0)

    def generate_proofs(
        self, must_pause: Callable[[], bool] = lambda: False
    ) -> Iterator[list[Edge]]:
        """Yield proofs until the budget ends or `must_pause` holds. A later call goes on.

        Each step is for the first goal that is left. Asking for the next proof rejects the last.
        """
        call_counts = self._call_counts
        while not self.budget.is_exhausted() and not must_pause():
            index, start_count = call_counts.index(min(call_counts)), self.budget.tactic_calls
            if not (node := self._pop_node(index)):
                self.is_exhausted = True
                return
            with suppress(SourceError, StateUnavailableError, UnreadableStateError):
                self._expand_node(node)
            call_counts[index] += self.budget.tactic_calls - start_count
            if proof := self.root.solution:
                yield proof
                self._reject_proof(proof)

    def _pop_node(self, queue_index: int) -> Node | None:
        """Remove and return the first needed node of a queue, or None. All hold the same nodes."""
        queue = self._queues[queue_index]
        while queue:
            _, entry_id, node = heapq.heappop(queue)
            if entry_id == node.queue_entry_id:
                node.queue_entry_id = -1
                self._drop_false_edges(node)
                if self._is_needed(node, set()):
                    return node
                self._unneeded_nodes.append(node)
        return None

    def _drop_false_edges(self, node: Node) -> None:
        """Stop `node` from being needed by the edges that have a false subgoal."""
        for edge in node.waiting_edges:
            goals = (child.goals[0].goal for child in edge.children)
            edge.is_refuted = edge.may_be_unsafe and any(map(self._is_false, goals))
        node.waiting_edges = [edge for edge in node.waiting_edges if not edge.is_refuted]

    def _reject_proof(self, proof: Sequence[Edge]) -> None:
        """Make the goals of `proof` unsolved again. Its closing steps are not tried again."""
        self._cache.clear_solutions()
        for edge in proof:
            edge.source.solution = []
            edge.source.results.discard(())
            self._enqueue_node(edge.source)
        self._restore_unneeded_nodes()
        for edge in proof:
            if edge.children:
                self._advance_edge(edge)

    def _restore_unneeded_nodes(self) -> None:
        """Queue again the nodes that were dropped because an ancestor was solved."""
        while self._unneeded_nodes:
            self._enqueue_node(self._unneeded_nodes.pop())

    def _is_needed(self, node: Node, visited: set[Node]) -> bool:
        """Return whether a chain of unsolved nodes leads from the root to `node`."""
        if node.solution or node in visited:
            return False
        visited.add(node)
        return node is self.root or any(
            self._is_needed(edge.source, visited) for edge in node.waiting_edges
        )

    def _activate_node(self, node: Node, cost: float) -> None:
        """Queue `node` for a path of that `cost`, unless it is queued for a cheaper one."""
        if cost < node.cost or node.queue_entry_id < 0:
            node.cost = min(cost, node.cost)
            self._enqueue_node(node)

    def _enqueue_node(self, node: Node) -> None:
        """Queue `node` at the cost of its next move, if it has one."""
        if node.ranker is None or node.pending:
            node.queue_entry_id = next(self._entry_ids)
            cost = node.cost + (node.pending[0].cost if node.pending else self._config.visit_cost)
            for queue, depth_cost in zip(self._queues, self._config.depth_costs, strict=True):
                heapq.heappush(queue, (cost + depth_cost * node.depth, node.queue_entry_id, node))

    def _expand_node(self, node: Node) -> None:
        """Try the node's next batch of moves, and queue it again."""
        if node.ranker is None:
            node.ranker = self._create_ranker(node.goals[0], node.state)
            node.is_duplicate = self._cache.add_node(node)
            reused = [
                PendingMove(0.0, 0, REUSE, ranked) for ranked in self._cache.suggest_moves(node)
            ]
            batch = [*reused, *self._agenda.list_first_moves(node)]
            if any(entry.generator.phase is Phase.SAFE for entry in batch):
                # Their outcome is evidence for the scores of the other moves.
                self._try_batch(node, batch)
                self._agenda.schedule_generators(node)
            else:
                self._agenda.schedule_generators(node)
                self._try_batch(node, [*batch, *self._agenda.pop_batch(node)])
        elif node.pending:
            self._try_batch(node, self._agenda.pop_batch(node))
        if not node.solution:
            self._enqueue_node(node)

    def _get_step(self, ranked: RankedMove) -> Step:
        """Return the tactics that the search runs for `ranked`."""
        move = ranked.move
        return add_lookahead(ranked.generator, move) if self._may_look_ahead else move.step

    def _try_batch(self, node: Node, batch: Sequence[PendingMove]) -> None:
        """Run the moves of `batch`, add an edge for each useful result, and schedule retries."""
        if not batch:
            return
        config = self._config
        timeout = config.tactic_timeout * config.timeout_factor ** batch[0].timeout_count
        entries = [(entry, entry.ranked) for entry in batch if entry.ranked]
        outcomes = self._environment.try_tactics(
            node.state,
            [format_attempt(ranked.move, self._get_step(ranked)) for _, ranked in entries],
            timeout=max(_MIN_TIMEOUT, min(timeout, self.budget.remaining_seconds)),
            strict=False,
            total_timeout=self.budget.remaining_seconds,
            known_goal=node.goals[0].goal,
        )
        self.budget.add_tactic_calls(len(outcomes))
        successes, conclusion = [], node.goals[0].goal.conclusion
        for (entry, ranked), outcome in zip(entries, outcomes, strict=False):
            move = ranked.move
            # A move that timed out would have taken longer.
            factor = config.timeout_factor if isinstance(outcome, TacticTimeout) else 1
            self._agenda.timing.record_time(move.timing_group, outcome.seconds * factor)
            if self._observer:
                self._observer.record_move(entry.generator.name, move, outcome)
            if not isinstance(outcome, TacticTimeout):
                self._agenda.history.record_outcome(
                    move, conclusion, is_success=isinstance(outcome, TacticSuccess)
                )
            if isinstance(outcome, TacticSuccess) and len(outcome.subgoals) <= move.max_subgoals:
                successes.append(_Success(ranked, outcome))
            elif isinstance(outcome, TacticTimeout) and timeout < config.max_tactic_timeout:
                self._agenda.schedule_move(node, ranked, entry.timeout_count + 1)
        # The batch stopped at a step that closed the first goal, but that proof may be rejected.
        for entry, ranked in entries[len(outcomes) :]:
            node.tried_texts.discard((ranked.move.text, ranked.move.max_subgoals == 0))
            self._agenda.schedule_move(node, ranked, entry.timeout_count)
        self._add_edges(node, successes)

    def _add_edges(self, node: Node, successes: Sequence[_Success]) -> None:
        """Add an edge for each of `successes` with a new, useful result; at most one is safe."""
        assert node.ranker, "a node is visited before it has edges"
        kept = []
        for success in sorted(successes, key=lambda item: bool(item.outcome.subgoals)):
            is_safe = success.ranked.generator.phase is Phase.SAFE
            if is_safe and node.ranker.is_normalizable:
                continue
            goals = success.outcome.subgoals
            if len(node.goals) > 1:
                # The step may have instantiated variables in the other goals.
                goals = self._environment.get_goals(success.outcome.state)
            result = tuple(goal.canonical_text for goal in goals)
            if result not in node.results and self._makes_progress(node, goals):
                node.results.add(result)
                node.ranker.is_normalizable |= is_safe
                kept.append((success, goals))
        costs = self._agenda.record_results(
            node, [(success.ranked, success.outcome.subgoals) for success, _ in kept]
        )
        for (success, goals), cost in zip(kept, costs, strict=True):
            self._add_edge(node, success, goals, cost)

    def _add_edge(self, node: Node, success: _Success, goals: Sequence[Goal], cost: float) -> None:
        """Add the edge for `success`, which has this `cost` and leaves `goals` in focus."""
        ranked, outcome = success
        generator, move = ranked.generator, ranked.move
        count = len(goals) - len(node.goals) + 1
        parents = [
            *(ParentStep(node.goals[0], move.text, index, count) for index in range(count)),
            *(goal.parent for goal in node.goals[1 - min(count, 0) :]),
        ]
        traced = [TracedGoal(goal, parent) for goal, parent in zip(goals, parents, strict=True)]
        edge = Edge(
            source=node,
            step=self._get_step(ranked),
            generator_name=generator.name,
            move_text=move.text,
            subgoal_count=count,
            cost=node.cost + cost,
            may_be_unsafe=generator.phase is not Phase.SAFE
            and may_be_unsafe(node.goals[0].goal, move.text, count),
            is_safe=generator.phase is Phase.SAFE,
            has_closed_case=count < move.case_count,
        )
        node.edges.append(edge)
        depth = node.depth + (generator.phase is not Phase.SAFE)
        if any(goal.has_evars for goal in goals):
            # Equal text does not make existential variables equal, so such nodes are not shared.
            edge.children = [
                Node(goals=tuple(traced), state=outcome.state, parent=edge, depth=depth)
            ]
        else:
            for index, goal in enumerate(traced):
                if goal.goal not in self._nodes:
                    state = outcome.state
                    state = self._environment.focus_goal(state, index) if len(goals) > 1 else state
                    self._nodes[goal.goal] = Node(
                        goals=(goal,), state=state, parent=edge, depth=depth
                    )
                edge.children.append(self._nodes[goal.goal])
        self._advance_edge(edge)

    def _makes_progress(self, node: Node, goals: Sequence[Goal]) -> bool:
        """Return whether `goals` are small enough, and none repeats `node` or an ancestor."""
        if any(goal.character_count > self._max_characters for goal in goals):
            return False
        ancestors = {ancestor.goals[0].goal.canonical_text for ancestor in node.iterate_ancestry()}
        return makes_progress(node.goals[0].goal, goals, ancestors)

    def _advance_edge(self, edge: Edge) -> None:
        """Activate the first unsolved child of `edge`; if there is none, its source is solved."""
        for solved_count, child in enumerate(edge.children):
            if not child.solution:
                if edge not in child.waiting_edges:
                    if child.ranker and not self._is_needed(child, set()):
                        self._restore_unneeded_nodes()
                    child.waiting_edges.append(edge)
                rebate = self._config.solved_sibling_rebate * math.sqrt(solved_count)
                # A subgoal that cost less than its parent would start an endless descent.
                floor = min(edge.cost, edge.source.cost + self._config.min_split_cost)
                self._activate_node(child, max(edge.cost - rebate, floor))
                return
        node = edge.source
        if not node.solution:
            node.solution = [edge, *(step for child in edge.children for step in child.solution)]
            self._agenda.history.record_proof(edge.move_text)
            for duplicate in self._cache.add_solution(node):
                self._schedule_proof_reuse(duplicate)
            for waiting_edge in list(node.waiting_edges):
                self._advance_edge(waiting_edge)

    def _schedule_proof_reuse(self, node: Node) -> None:
        """Schedule the moves that reuse an equivalent goal's proof, and queue `node`."""
        for ranked in self._cache.suggest_moves(node):
            self._agenda.schedule_move(node, ranked)
        self._enqueue_node(node)
