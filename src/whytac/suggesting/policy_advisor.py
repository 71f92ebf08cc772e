"""The default advisor: the search's moves under the policy, explained by outcome rules."""

import functools
import math
from collections.abc import Iterator

from msgspec.structs import replace

from whytac.base import limits
from whytac.base.cancellation import CancellationCheck
from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.context.notation import LiveNotation
from whytac.context.records import RuleMatch
from whytac.corpus.environment import StateId, TacticSuccess
from whytac.ranking.policy import OutcomeRule, Stage
from whytac.search.attempt import add_lookahead
from whytac.search.config import SearchConfig
from whytac.search.exploration import list_generators, rank_generators
from whytac.search.internals import mentions_proof_mode_internal
from whytac.search.move import Phase, create_move
from whytac.search.moves.standard import generate_standard_tactics
from whytac.search.predicates import wording
from whytac.search.predicates.effects import Effect
from whytac.search.scope import SearchScope
from whytac.search.scoring.call import parse_call
from whytac.search.scoring.introduced_step import introduce_all, introduce_goal
from whytac.search.scoring.ranker import RankedMove
from whytac.search.scoring.scorer import is_known_at
from whytac.search.scoring.written_terms import register_written_term
from whytac.search.script import ProofScript
from whytac.search.solver import Solver
from whytac.search.step import format_step
from whytac.suggesting import spelling
from whytac.suggesting.advisor import Assessment
from whytac.suggesting.audit import StepAuditor
from whytac.suggesting.checking import CLOSERS, Candidate, SuggestionTimeouts
from whytac.suggesting.differences import describe_difference
from whytac.suggesting.lookahead import examine_goal
from whytac.suggesting.reasons import RuleFormatter, iterate_negative_rules, select_reasons
from whytac.suggesting.records import ClosestRule

# A step with more characters is not suggested.
_MAX_TACTIC_LENGTH = 120
_INTRODUCING_TACTICS = (
    *("auto", "eauto", "congruence", "contradiction", "discriminate"),
    *("firstorder", "intuition", "lia", "tauto"),
)


def _describe_as_introduced(rule: RuleMatch) -> RuleMatch:
    """Return `rule`, which holds after `intros`, for the goal before that."""
    return replace(rule, english=f"after `intros`, {rule.english}", marks=[])


class PolicyAdvisor:
    """An `Advisor` for `goal`, alone in focus at `state`. `auditor` checks its proofs."""

    def __init__(
        self, context: ProofContext, goal: TracedGoal, state: StateId, auditor: StepAuditor
    ) -> None:
        self._environment, self._forbidden = context.environment, auditor.forbidden_hypotheses
        self._context, self._auditor = context, auditor
        self._is_clean_proof = functools.cache(auditor.is_clean_proof)
        scope = SearchScope(context, self._forbidden.__contains__)
        scope.tactic_filter = functools.partial(spelling.is_idiomatic, scope)
        self._solver = Solver(scope, SearchConfig())
        self._ranker = self._solver.create_ranker(goal, state)
        self._view, self._scorer = self._ranker.view, self._ranker.scorer
        self._notation = LiveNotation(context, goal, state, self._view.query)
        # The move behind each text that was offered.
        self._moves: dict[str, RankedMove] = {}

    def _create_candidate(self, tactic: str, ranked: RankedMove, proof: str = "") -> Candidate:
        """Return the candidate that writes `ranked` as `tactic`, and begins the script `proof`."""
        ranked = self._moves.setdefault(tactic, ranked)
        has_rule = bool(
            self._ranker.find_best_precision(ranked) or self._explain_after_intros(tactic)
        )
        return Candidate(tactic=tactic, score=ranked.score, has_rule=has_rule, proof=proof)

    def _generate_move_candidate(
        self, ranked: RankedMove, proof: str = "", *, may_respell: bool = True
    ) -> Iterator[Candidate]:
        """Yield the candidate for the main part of `ranked`, unless its text is too long.

        With `may_respell`, another spelling is tried in Coq, unless it must begin `proof`.
        """
        tactic = spelling.format_for_user(self._view, spelling.strip_normalization(ranked.move))
        tactic = (
            spelling.respell_for_ssreflect(self._view, tactic)
            if may_respell and not proof
            else tactic
        )
        if len(tactic) <= _MAX_TACTIC_LENGTH:
            yield self._create_candidate(tactic, ranked, proof)

    @functools.cached_property
    def _generated_moves(self) -> list[RankedMove]:
        """All the moves at the goal, by their scores before they are run."""
        first = rank_generators(self._ranker, list_generators(Phase.QUICK, Phase.SAFE))
        return sorted([*first, *self._later_moves], key=lambda ranked: -ranked.score)

    @functools.cached_property
    def _later_moves(self) -> list[RankedMove]:
        """The moves that are neither quick nor safe, and the standard tactics, the best first."""
        generators = [*list_generators(Phase.UNSAFE, Phase.REPLAY), generate_standard_tactics]
        return rank_generators(self._ranker, generators)

    def list_unchecked(self) -> Iterator[Candidate]:
        """Yield the best move for each action, best first."""
        keys = set()
        for ranked in self._generated_moves:
            if ranked.action.key not in keys:
                keys.add(ranked.action.key)
                yield from self._generate_move_candidate(ranked, may_respell=False)

    def list_candidates(
        self, timeouts: SuggestionTimeouts, check_cancelled: CancellationCheck
    ) -> tuple[Iterator[Candidate], list[Candidate]]:
        """Return the steps that begin a proof or are likely to, and those that close the goal."""
        findings = examine_goal(
            self._solver,
            self._ranker,
            lambda: self._later_moves,
            self._is_clean_proof,
            timeouts,
            check_cancelled,
        )
        closers = [
            candidate
            for move in findings.closers
            for candidate in self._generate_move_candidate(move)
        ]
        if self._forbidden:
            # A closer might use a forbidden hypothesis that it does not need.
            prefix = f"clear {' '.join(reversed(list(self._forbidden)))}; "
            texts = (prefix + closer for closer in CLOSERS)
            closers += [self._create_candidate(text, self._describe_tactic(text)) for text in texts]

        def generate_candidates() -> Iterator[Candidate]:
            keys = set()
            for candidate in (
                self._generate_proof_candidate(findings.proof) if findings.proof else ()
            ):
                if candidate.proof:
                    keys.add(self._moves[candidate.tactic].action.key)
                yield candidate
            for ranked in (*findings.near_closers, *findings.others):
                if ranked.action.key not in keys:
                    keys.add(ranked.action.key)
                    is_near_closer = ranked in findings.near_closers
                    yield from self._generate_move_candidate(
                        ranked, self._format_closing_sentence(ranked) if is_near_closer else ""
                    )

        return generate_candidates(), closers

    def _format_closing_sentence(self, ranked: RankedMove) -> str:
        """Return the sentence in which `ranked` closes the goal, or "" if that has a finding."""
        tactic = spelling.format_for_user(self._view, add_lookahead(ranked.generator, ranked.move))
        is_clean = self._is_clean_proof(tactic)
        return f"{self._environment.adapt_to_proof_mode(tactic)}." if is_clean else ""

    def _generate_proof_candidate(self, proof: ProofScript) -> Iterator[Candidate]:
        """Yield `proof` if it is one short sentence, or else the main part of its first step."""
        tactic, script = format_step(proof.step), ""
        if proof.branches or len(tactic) > _MAX_TACTIC_LENGTH:
            tactic = format_step(spelling.truncate_after_main_tactic(proof.step))
            lines = proof.format_lines(self._environment.adapt_to_proof_mode, self._list_bullets())
            script = "\n".join(lines) if self._is_clean_proof(proof.format_tactic()) else ""
        if len(tactic) <= _MAX_TACTIC_LENGTH:
            yield self._create_candidate(
                tactic, self._rank_tactic(tactic, self._run_tactic(tactic)), script
            )

    def _list_bullets(self) -> set[str]:
        """Return the bullets that the user's proof has used so far."""
        history = self._environment.document.history[self._context.proof.statement_index :]
        return {entry.sentence.text for entry in history if entry.sentence.is_bullet_or_brace}

    def _describe_tactic(self, tactic: str) -> RankedMove:
        """Return the move that is written `tactic`; as a standard step if no generator has it."""
        register_written_term(self._view, tactic)
        (written,) = self._ranker.rank_moves(generate_standard_tactics, [create_move(tactic)])
        action = written.action
        equals = (
            ranked
            for ranked in self._generated_moves
            if ranked.action.key == action.key and ranked.facts == written.facts
        )
        return next(equals, written)

    def _rank_tactic(self, tactic: str, effect: Effect | None) -> RankedMove:
        """Return the move that is written `tactic`, scored by its `effect` too if it has one."""
        ranked = self._describe_tactic(tactic)
        return self._ranker.rank_result(ranked, effect.subgoals) if effect else ranked

    def _run_tactic(self, tactic: str) -> Effect | None:
        """Return the effect of `tactic`, or None if it fails or leaves no subgoal."""
        view = self._view
        (outcome,) = self._environment.try_tactics(
            view.state, [tactic], timeout=limits.TACTIC_TIMEOUT, strict=False, known_goal=view.goal
        )
        subgoals = outcome.subgoals if isinstance(outcome, TacticSuccess) else ()
        return Effect(view, subgoals, case_count=1) if subgoals else None

    def assess_tactic(self, tactic: str, *, is_run: bool) -> Assessment:
        """Return the assessment of `tactic`. Rules are tested on it exactly as it is written."""
        effect = self._run_tactic(tactic) if is_run else None
        ranked = self._moves.get(tactic) or self._rank_tactic(tactic, effect)
        if introduced := self._assess_introduced(tactic):
            return introduced._replace(components=self._ranker.list_components(ranked))
        stage, family = ranked.stage, ranked.action.family
        formatter = RuleFormatter(self._view, self._notation, ranked.action, effect)
        matched = self._scorer.match_rules(family, ranked.facts)
        negative_rules = iterate_negative_rules(matched, stage)
        opposing = [*filter(formatter.is_displayable_match, negative_rules)]
        # Only the rules that a user is shown decide whether the step is accepted.
        shown = [*(rule for rule in matched if rule.is_reason), *opposing]
        return Assessment(
            components=self._ranker.list_components(ranked),
            supporting=self._explain_action(formatter) or self._explain_after_intros(tactic),
            opposing=map(formatter.describe_rule, opposing),
            rule_weight=math.fsum(rule.weights[stage] for rule in shown),
        )

    def _explain_action(self, formatter: RuleFormatter) -> list[RuleMatch]:
        """Return the reasons that hold of the step of `formatter`, the most precise first."""
        rules = self._scorer.list_rules(formatter.action.family)
        reasons = select_reasons(r for r in rules if r.is_reason and formatter.is_match(r))
        return [*filter(self._has_no_internal, map(formatter.describe_rule, reasons))]

    @functools.cached_property
    def _introduced_advisor(self) -> PolicyAdvisor:
        """The advisor for the goal that `intros` leaves."""
        state, traced = introduce_all(self._environment, self._view.state, self._view.traced)
        return PolicyAdvisor(self._context, traced, state, self._auditor)

    def _explain_after_intros(self, tactic: str) -> list[RuleMatch]:
        """Return the reasons that hold after `intros`, if `tactic` runs that by itself."""
        name = parse_call(tactic).name.partition(" ")[0]
        if not self._view.conclusion.is_product or name not in _INTRODUCING_TACTICS:
            return []
        advisor = self._introduced_advisor
        action = advisor._ranker.actions.resolve_step(tactic)
        formatter = RuleFormatter(advisor._view, advisor._notation, action, None)
        return [*map(_describe_as_introduced, advisor._explain_action(formatter))]

    def _assess_introduced(self, tactic: str) -> Assessment | None:
        """Return the assessment after `intros` of a `tactic` on a quantified variable, or None."""
        view = self._view
        step = introduce_goal(self._environment, view.state, view.traced, tactic)
        if step.state == view.state:
            return None
        reversion = f"revert {' '.join(sorted(step.generalized))}; " * bool(step.generalized)
        assessment = self._introduced_advisor.assess_tactic(reversion + step.tactic, is_run=False)

        def qualify_rule(rule: RuleMatch) -> RuleMatch:
            """Return `rule`, with its prefix if it names a hypothesis that is not introduced."""
            names = {mark.hypothesis for mark in rule.marks if mark.hypothesis}
            return rule if names <= view.context.keys() else _describe_as_introduced(rule)

        return assessment._replace(
            supporting=[*map(qualify_rule, assessment.supporting)],
            opposing=map(qualify_rule, assessment.opposing),
        )

    def _has_no_internal(self, rule: RuleMatch) -> bool:
        """Return whether the English of `rule` names nothing that is internal to a proof mode."""
        return not mentions_proof_mode_internal(self._view.goal, rule.english)

    def find_closest_rule(self, tactic: str) -> ClosestRule | None:
        """Return the reason for `tactic` with the fewest failing conditions, if none holds."""
        action = self._describe_tactic(tactic).action
        formatter = RuleFormatter(self._view, self._notation, action, None)

        def list_failures(rule: OutcomeRule) -> list[str]:
            return [name for name in rule.required if not formatter.find_witnesses(name)]

        reasons = [
            rule
            for rule in self._scorer.list_rules(action.family)
            if rule.is_reason and list_failures(rule)
            if is_known_at(rule, Stage.BEFORE)
        ]
        if not reasons:
            return None
        rule = min(reasons, key=lambda r: (len(list_failures(r)), -r.precision * r.matches))
        failures, arguments = list_failures(rule), formatter.get_arguments()
        return ClosestRule(
            rule=formatter.describe_rule(rule),
            needs=wording.join_conditions(
                [wording.describe_predicate(n, arguments) for n in failures]
            ),
            instead=describe_difference(self._view, formatter, failures[0]),
        )
