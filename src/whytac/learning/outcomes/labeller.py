"""Labelling the candidate steps at goals of one theorem, whose own proof the search cannot see."""

import functools
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whytac.base import limits
from whytac.context.author_proof import AuthorProof
from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import ParentStep, TracedGoal
from whytac.coq.recording.trace import TraceStep
from whytac.corpus.environment import StateId, TacticSuccess
from whytac.corpus.goal import Goal
from whytac.corpus.outcomes import OutcomeLabel
from whytac.corpus.symbols import get_base_name
from whytac.search.budget import Budget
from whytac.search.config import SearchConfig
from whytac.search.exploration import GoalExplorer, TriedMove, list_generators, rank_generators
from whytac.search.minimizer import ProofEditor, generate_subtrees
from whytac.search.move import Phase
from whytac.search.moves.standard import generate_standard_tactics
from whytac.search.scope import SearchScope
from whytac.search.scoring.introduced_step import IntroducedStep, introduce_goal
from whytac.search.scoring.written_terms import register_written_term
from whytac.search.script import ProofScript
from whytac.search.solver import Solver

# Limits, as seconds and tactic calls: on the search from a goal of the author's, on running the
# moves at one goal, and on the short search that decides whether one of them is good.
_SEARCH_LIMITS, _EXPLORATION_LIMITS, _ROLLOUT_LIMITS = (0.7, 500), (0.35, 100), (0.15, 90)
# A goal's lower-ranked moves are sampled, so that the policy also learns how poor they are.
_SAMPLED_MOVE_COUNT = 20
_TACTIC_TIMEOUT, _TESTING_TIMEOUT = 0.03, 0.15
_MAX_GOALS_PER_PROOF, _MAX_ROLLOUTS = 3, 2
# The search runs from this share of the author's goals.
_SEARCH_RATE = 0.35
# This share of the searches cannot use the lemmas of their own file, as a learner has none.
_HIDDEN_LEMMA_RATE = 0.5


class LabelledGoal(NamedTuple):
    """The moves that were run at `traced`, each with its label."""

    traced: TracedGoal
    moves: list[tuple[TriedMove, OutcomeLabel]]


def _create_budget(bounds: tuple[float, int]) -> Budget:
    """Return a budget of the seconds and the tactic calls in `bounds`."""
    return Budget(timeout=bounds[0], max_tactic_calls=bounds[1])


class TheoremLabeller:
    """Labels goals of the theorem that is open in `context`, whose author wrote `steps`."""

    def __init__(self, context: ProofContext, steps: Sequence[TraceStep]) -> None:
        self._context, self._environment = context, context.environment
        self._author, self._random = AuthorProof(context, steps), random.Random(context.proof.name)
        self._scope = SearchScope(context)
        self._solver = Solver(self._scope, SearchConfig())
        # The canonical texts of the goals whose proofs are known.
        self._proved: set[str] = set()

    def generate_goals(self, step_index: int) -> Iterator[LabelledGoal]:
        """Yield the goal of the author's step at `step_index`, and some of a proof found for it."""
        if not (start := self._author.reach_goal(step_index)):
            return
        self._proved = {goal.canonical_text for goal in start.descendants}
        step = introduce_goal(self._environment, start.state, start.traced, start.step.tactic)
        is_searched = self._random.random() < _SEARCH_RATE
        hides_lemmas = self._random.random() < _HIDDEN_LEMMA_RATE
        solver = self._solver_without_helpers if hides_lemmas else self._solver
        goals = self._search_proof(solver, step) if is_searched else []
        # Without the helper lemmas, the author's subgoals may have no proof.
        yield self._label_goal(solver if goals else self._solver, step.state, step.traced, step)
        for state, traced in self._sample_goals(goals[1:], _MAX_GOALS_PER_PROOF):
            yield self._label_goal(solver, state, traced)

    @functools.cached_property
    def _solver_without_helpers(self) -> Solver:
        """A solver that names no lemma that was proved earlier in the file."""
        hidden = {proof.name for proof in self._scope.file_proofs.proofs}
        scope = SearchScope(self._context, lambda name: get_base_name(name) in hidden)
        return Solver(scope, SearchConfig())

    def _sample_goals[T](self, goals: Sequence[T], count: int) -> list[T]:
        """Return up to `count` of `goals` at random."""
        return self._random.sample(goals, min(count, len(goals)))

    def _search_proof(
        self, solver: Solver, start: IntroducedStep
    ) -> list[tuple[StateId, TracedGoal]]:
        """Return the goals of a shortened proof of `start`, and note them as proved."""
        budget = _create_budget(_SEARCH_LIMITS)
        for _, script, seconds in solver.generate_scripts(start.state, start.traced, budget):
            editor = ProofEditor(self._environment, _create_budget(_ROLLOUT_LIMITS), seconds)
            shortened = editor.apply_edits(script, start.state, generate_subtrees)
            return list(self._iterate_goals(shortened, start.state, start.traced))
        return []

    def _iterate_goals(
        self, script: ProofScript, state: StateId, traced: TracedGoal
    ) -> Iterator[tuple[StateId, TracedGoal]]:
        """Yield the goals of `script`, a proof of `traced` at `state`, and note them as proved."""
        yield state, traced
        if not script.branches:
            return
        environment, tactic = self._environment, script.steps[0]
        after = environment.apply_tactic(state, tactic)
        goals = environment.get_goals(after)[: len(script.branches)]
        self._proved.update(goal.canonical_text for goal in goals)
        # A later goal with existential variables depends on how the earlier ones are proved.
        count = 1 if any(goal.has_evars for goal in goals) else len(goals)
        for index, (goal, branch) in enumerate(zip(goals[:count], script.branches, strict=False)):
            child = TracedGoal(goal, ParentStep(traced, tactic, index, len(goals)))
            yield from self._iterate_goals(branch, environment.focus_goal(after, index), child)

    def _label_goal(
        self,
        solver: Solver,
        state: StateId,
        traced: TracedGoal,
        author: IntroducedStep | None = None,
    ) -> LabelledGoal:
        """Run the moves at `traced`, and return their labels. `author` has the author's step."""
        ranker = solver.create_ranker(traced, state)
        explorer = GoalExplorer(ranker)
        is_trivial = explorer.run_first_moves()
        explorer.run_moves(
            rank_generators(ranker, [generate_standard_tactics]), Budget(), _TACTIC_TIMEOUT
        )
        if not is_trivial:
            moves = rank_generators(ranker, list_generators(Phase.UNSAFE, Phase.REPLAY))
            count = _EXPLORATION_LIMITS[1] - _SAMPLED_MOVE_COUNT
            selected = [*moves[:count], *self._sample_goals(moves[count:], _SAMPLED_MOVE_COUNT)]
            library_moves = [ranked for ranked in selected if ranked.move.estimate]
            explorer.run_moves(library_moves, _create_budget(_SEARCH_LIMITS), limits.TACTIC_TIMEOUT)
            selected = [ranked for ranked in selected if not ranked.move.estimate]
            explorer.run_moves(selected, _create_budget(_EXPLORATION_LIMITS), _TACTIC_TIMEOUT)
            explorer.drop_false_moves(_TESTING_TIMEOUT)
            self._run_rollouts(solver, traced, explorer.tried)
        if author:
            # No move is described after this, so the author's argument reaches no feature.
            register_written_term(ranker.view, author.tactic)
        good_texts = {
            tried.ranked.move.text
            for tried in explorer.tried
            if tried.subgoals is not None
            and (
                self._are_proved(tried.subgoals)
                or (
                    author
                    and author.is_same(ranker, ranker.actions.resolve_step(tried.ranked.move.text))
                )
            )
        }
        return LabelledGoal(
            traced, [(item, _get_label(item, good_texts)) for item in explorer.tried]
        )

    def _are_proved(self, goals: Sequence[Goal]) -> bool:
        """Return whether a proof of each of `goals` is known."""
        return all(goal.canonical_text in self._proved for goal in goals)

    def _run_rollouts(self, solver: Solver, traced: TracedGoal, tried: Sequence[TriedMove]) -> None:
        """Search briefly below the best-scored moves that are not yet known to be good.

        That is not needed where one move closes the goal.
        """
        if any(item.subgoals == () for item in tried):
            return
        unknown = {
            item.subgoals: item
            for item in sorted(tried, key=lambda item: item.ranked.score)
            if item.subgoals and not self._are_proved(item.subgoals)
            if not any(goal.has_evars for goal in item.subgoals)
        }
        best = sorted(unknown.values(), key=lambda item: -item.ranked.score)[:_MAX_ROLLOUTS]
        for ranked, subgoals, outcome in best:
            assert subgoals and isinstance(outcome, TacticSuccess), "it left subgoals"
            budget = _create_budget(_ROLLOUT_LIMITS)
            for index, goal in enumerate(subgoals):
                child = TracedGoal(goal, ParentStep(traced, ranked.move.text, index, len(subgoals)))
                state = self._environment.focus_goal(outcome.state, index)
                if not (
                    self._are_proved([goal]) or any(solver.generate_scripts(state, child, budget))
                ):
                    break
                self._proved.add(goal.canonical_text)


def _get_label(tried: TriedMove, good_texts: set[str]) -> OutcomeLabel:
    """Return the label of `tried`. `good_texts` are the moves that are good in some form."""
    if tried.subgoals is None:
        return OutcomeLabel.BAD
    if not tried.subgoals:
        return OutcomeLabel.CLOSES
    return OutcomeLabel.GOOD if tried.ranked.move.text in good_texts else OutcomeLabel.UNKNOWN
