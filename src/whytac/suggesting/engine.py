"""Suggestions for one goal: ranked by the model, checked in Coq, and explained by their rules."""

import functools
import itertools
from collections.abc import Sequence

from whytac.base.cancellation import CancellationCheck
from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.context.notation import LiveNotation, format_goal
from whytac.context.records import GoalText
from whytac.corpus.environment import StateId
from whytac.corpus.locations import Precedent
from whytac.ranking.paper_ranker import PaperRanker
from whytac.suggesting.advisor import Advisor
from whytac.suggesting.audit import StepAuditor
from whytac.suggesting.checking import (
    Candidate,
    CheckedCandidate,
    SuggestionTimeouts,
    check_candidates,
)
from whytac.suggesting.paper_advisor import PaperAdvisor
from whytac.suggesting.policy_advisor import PolicyAdvisor
from whytac.suggesting.precedents import select_precedents
from whytac.suggesting.records import Suggestion
from whytac.tactics.lexer import get_token_texts
from whytac.tactics.properties import is_unsafe
from whytac.tactics.validation import is_allowed_tactic

_MAX_RULES = 3
SCORE_DIGITS = 3


def round_components(components: dict[str, float]) -> dict[str, float]:
    """Return the score `components`, rounded for display."""
    return {name: round(weight, SCORE_DIGITS) for name, weight in components.items()}


class SuggestionEngine:
    """Ranks and explains tactics for `goal`, which is the only goal in focus at `state`.

    The constructor raises `UnreadableStateError` for a goal past a limit.
    """

    def __init__(self, context: ProofContext, goal: TracedGoal, state: StateId) -> None:
        self._context, self._traced_goal, self._state = context, goal, state
        self._query = context.encoder.encode_query(goal)

    @functools.cached_property
    def goal(self) -> GoalText:
        """The goal in the user's notation."""
        return format_goal(self._context.environment.get_goals(self._state, notation=True)[0])

    @functools.cached_property
    def auditor(self) -> StepAuditor:
        """The auditor for steps on the goal."""
        context = self._context
        return StepAuditor(context.environment, self._state, context.project_libraries)

    @functools.cached_property
    def advisor(self) -> Advisor:
        """The advisor of the model's preset."""
        context, goal, state = self._context, self._traced_goal, self._state
        if isinstance(context.ranker, PaperRanker):
            notation = LiveNotation(context, goal, state, self._query)
            return PaperAdvisor(context.ranker, self._query, notation)
        return PolicyAdvisor(context, goal, state, self.auditor)

    def find_precedents(self, steps: Sequence[tuple[str, bool | None]]) -> list[list[Precedent]]:
        """Return the precedents for `steps`: pairs of a tactic and whether it closes the goal."""
        ranking = self._context.ranker.rank(self._query, [tactic for tactic, _ in steps])
        document = self._context.environment.document
        return [
            select_precedents(document, ranking, ranked, closes_goal=closes_goal) if ranked else []
            for ranked, (_, closes_goal) in zip(ranking.requested, steps, strict=True)
        ]

    def suggest_unchecked(self, top: int) -> list[Suggestion]:
        """Return the `top` ranked tactics, without running them in Coq."""
        forbidden = set(self.auditor.forbidden_hypotheses)
        allowed = (
            candidate
            for candidate in self.advisor.list_unchecked()
            if is_allowed_tactic(candidate.tactic)
            and forbidden.isdisjoint(get_token_texts(candidate.tactic))
            and (candidate.has_rule or not self._is_unsafe(candidate))
        )
        candidates = list(itertools.islice(allowed, top))
        precedents = self.find_precedents([(candidate.tactic, None) for candidate in candidates])
        return list(map(self._create_suggestion, candidates, precedents, strict=True))

    def suggest_checked(
        self, top: int, timeouts: SuggestionTimeouts, check_cancelled: CancellationCheck
    ) -> list[Suggestion]:
        """Return the `top` tactics that work in Coq, those with a known proof first."""
        results = check_candidates(
            self._context.environment,
            self._state,
            *self.advisor.list_candidates(timeouts, check_cancelled),
            top=top,
            timeouts=timeouts,
            check_cancelled=check_cancelled,
            auditor=self.auditor,
        )
        steps = [(result.candidate.tactic, not result.outcome.subgoals) for result in results]
        return [
            self._create_suggestion(result.candidate, precedents, result)
            for result, precedents in zip(results, self.find_precedents(steps), strict=True)
        ]

    def _is_unsafe(self, candidate: Candidate) -> bool:
        """Return whether the tactic of `candidate` can make a provable goal unprovable."""
        return is_unsafe(candidate.tactic, self._query.names.is_proposition)

    def _create_suggestion(
        self,
        candidate: Candidate,
        precedents: list[Precedent],
        result: CheckedCandidate | None = None,
    ) -> Suggestion:
        """Return the record for `candidate`. `result` is None if Coq has not run it."""
        has_subgoals = result is None or bool(result.outcome.subgoals)
        assessment = self.advisor.assess_tactic(
            candidate.tactic, is_run=bool(result) and has_subgoals
        )
        assert assessment, "an advisor can score its own candidates"
        proof = candidate.proof if has_subgoals else ""
        return Suggestion(
            tactic=self._context.environment.adapt_to_proof_mode(candidate.tactic),
            score=round(candidate.score, SCORE_DIGITS),
            closes_goal=result is not None and result.closes_goal,
            risky=(has_subgoals and not proof and self._is_unsafe(candidate))
            or (result is not None and result.audit.instantiates_shared_evar),
            rules=list(itertools.islice(assessment.supporting, _MAX_RULES)),
            precedents=precedents,
            parts=round_components(assessment.components),
            leaves=[*map(format_goal, result.outcome.subgoals)] if result else None,
            assumes=list(result.audit.assumptions) if result else [],
            warnings=result.audit.format_warnings() if result else [],
            proof=proof or None,
        )
