"""The one ranking of moves: each is described by facts and evidence, and scored by the policy."""

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from whytac.corpus.goal import Goal
from whytac.ranking.policy import Stage
from whytac.search.goal_view import GoalView
from whytac.search.internals import is_proof_mode_internal
from whytac.search.move import Move, MoveGenerator, Phase, encode_rate
from whytac.search.predicates.definition import Domain
from whytac.search.predicates.effects import Effect
from whytac.search.predicates.registry import compute_facts, iterate_subject_domains
from whytac.search.scoring.action import Action, ActionResolver, Subject
from whytac.search.scoring.call import parse_call
from whytac.search.scoring.scorer import Evidence, PolicyScorer
from whytac.search.step import Step
from whytac.tactics.lexer import get_tactic_name

_MAX_COUNTED_STEPS = 3
# By `Stage`. Estimates are on a scale on which those of one goal sum to well over 1.
_ESTIMATE_OFFSETS = (-1.5, 0.0)


@dataclass(frozen=True, kw_only=True, slots=True)
class RankedMove:
    """A `move` of `generator`. `score` is the log odds that it is the one to take, at `stage`."""

    move: Move
    generator: MoveGenerator
    action: Action
    # The bits of the predicates that hold of it.
    facts: int = 0
    evidence: Evidence = ()
    score: float = 0.0
    stage: Stage = Stage.BEFORE


def create_unranked_move(generator: MoveGenerator, move: Move) -> RankedMove:
    """Return `move` with even odds and no description, for a move that is always tried."""
    return RankedMove(move=move, generator=generator, action=Action(""))


@functools.lru_cache(maxsize=2**12)
def _describe_form(names: tuple[tuple[str, str], ...]) -> str:
    """Return the first word of each tactic and clause in `names`, without consecutive repeats."""
    words = (f"{get_tactic_name(name)} {get_tactic_name(clause)}".strip() for name, clause in names)
    return "; ".join(word for word, _ in itertools.groupby(words))


def describe_form(step: Step) -> str:
    """Return the tactics of `step` without their arguments."""
    return _describe_form(tuple((tactic.name, tactic.clause) for tactic in step))


class GoalRanker:
    """Ranks moves at the goal of `view`. The names of the evidence are stored in policies."""

    def __init__(self, view: GoalView, scorer: PolicyScorer) -> None:
        self.view, self.scorer, self.actions = view, scorer, ActionResolver(view)
        # Set it once a safe move has worked here, before ranking the others.
        self.is_normalizable = False
        self._get_subject_facts = functools.cache(self._compute_subject_facts)
        self._describe_action = functools.cache(self._compute_description)

    def generate_moves(self, generator: MoveGenerator) -> list[Move]:
        """Return the moves of `generator` that name no excluded global, and no internal."""
        view = self.view
        return [
            move
            for move in generator.generate(view)
            if view.scope.is_allowed(move.text) and not is_proof_mode_internal(view.goal, move.text)
        ]

    def rank_moves(self, generator: MoveGenerator, moves: Iterable[Move]) -> list[RankedMove]:
        """Return `moves`, which are in the order of `generator`, each with its score."""
        ranked, counts, source = [], Counter[str](), generator.name
        shared = [(f"its generator: {source}", 1.0)]
        if self.is_normalizable and generator.phase is not Phase.SAFE:
            shared += [("a safe step: applies", 1.0), (f"a safe step: applies, {source}", 1.0)]
        for move in moves:
            action = self.actions.resolve_step(move.text)
            facts, action_evidence = self._describe_action(action)
            form = f"{source}, {action.family}, {describe_form(move.step)}"
            evidence = [*shared, *action_evidence, (f"its generator: {form}", 1.0)]
            if counts[form]:
                evidence.append((f"its generator: {source}, order", math.log1p(counts[form])))
                evidence.append((f"its generator: {form}, order", math.log1p(counts[form])))
            counts[form] += 1
            if move.evidence:
                evidence += [(f"{name}, {source}", value) for name, value in move.evidence.items()]
            score = self.scorer.compute_score(Stage.BEFORE, action.family, facts, evidence)
            score = max(score, self._get_min_score(generator, move, Stage.BEFORE))
            ranked.append(
                RankedMove(
                    move=move,
                    generator=generator,
                    action=action,
                    facts=facts,
                    evidence=evidence,
                    score=score,
                )
            )
        return ranked

    def rank_result(self, ranked: RankedMove, subgoals: Sequence[Goal]) -> RankedMove:
        """Return `ranked` with the score that it has, given that it left these `subgoals`."""
        effect, family = Effect(self.view, subgoals, ranked.move.case_count), ranked.action.family
        facts = ranked.facts | compute_facts(Domain.EFFECT, effect)
        evidence = [*ranked.evidence]
        for name, value in (("growth", effect.growth), ("count", math.log2(len(subgoals)))):
            if value:
                evidence += [(f"its subgoals: {name}{part}", value) for part in ("", f", {family}")]
        score = self.scorer.compute_score(Stage.AFTER, family, facts, evidence)
        score = max(score, self._get_min_score(ranked.generator, ranked.move, Stage.AFTER))
        return replace(ranked, facts=facts, evidence=evidence, score=score, stage=Stage.AFTER)

    def find_best_precision(self, ranked: RankedMove) -> float:
        """Return the highest precision of a reason for `ranked`, or 0 if it has none."""
        rules = self.scorer.match_rules(ranked.action.family, ranked.facts)
        return max((rule.precision for rule in rules if rule.is_reason), default=0.0)

    def list_components(self, ranked: RankedMove) -> dict[str, float]:
        """Return the named components whose sum is the score of `ranked`."""
        family = ranked.action.family
        components = self.scorer.list_components(
            ranked.stage, family, ranked.facts, ranked.evidence
        )
        if not math.isclose(total := sum(components.values()), ranked.score, abs_tol=1e-6):
            components["its generator's estimate"] = ranked.score - total
        return components

    def _get_min_score(self, generator: MoveGenerator, move: Move, stage: Stage) -> float:
        """Return the score that the estimate of `move` stands for, if that still counts."""
        if not move.estimate or generator.name in self.scorer.policy.generator_scores:
            return -math.inf
        return math.log(move.estimate) + _ESTIMATE_OFFSETS[stage]

    @functools.cached_property
    def _goal_facts(self) -> int:
        """The bits of the predicates on the goal alone."""
        return compute_facts(Domain.GOAL, self.view)

    @functools.cached_property
    def _author_probabilities(self) -> dict[object, float]:
        """The ranker's probability for each family, and for each `Action.key`."""
        probabilities = defaultdict[object, float](float)
        for ranked in self.view.ranked_tactics:
            action = self.actions.resolve_step(ranked.tactic)
            probabilities[action.family] += ranked.probability
            probabilities[action.key] += ranked.probability
        return probabilities

    @functools.cached_property
    def _history(self) -> list[tuple[str, str]]:
        """The name and the argument of the main tactic of each earlier step, the latest first."""
        return [parse_call(tactic)[:2] for tactic in self.view.iterate_history()]

    def _compute_subject_facts(self, subject: Subject) -> int:
        """Return the bits of the predicates on `subject`."""
        domains = iterate_subject_domains(subject)
        return sum(compute_facts(domain, self.view, argument) for domain, argument in domains)

    def _compute_description(self, action: Action) -> tuple[int, Evidence]:
        """Return the facts of `action`, and the evidence that does not depend on its generator."""
        view, family, facts = self.view, action.family, self._goal_facts
        if action.subject:
            facts |= self._get_subject_facts(action.subject)
            facts |= compute_facts(Domain.ACTION, view, action)
        name, probabilities = family.partition(" $")[0], self._author_probabilities
        previous = self._history[0][0] if self._history else "nothing"
        same_names = [argument for other, argument in self._history if other == name]
        repeat_count = same_names.count(action.subject.name) if action.subject else 0
        rate = view.scope.file_proofs.tactic_rates.get(name.partition(" ")[0], 0.0)
        evidence = (
            ("the tactic itself: any", 1.0),
            (f"the tactic itself: {family}", 1.0),
            ("authors' choices: family", encode_rate(probabilities.get(family, 0.0))),
            ("authors' choices: step", encode_rate(probabilities.get(action.key, 0.0))),
            ("use in this file: tactic", encode_rate(rate)),
            (f"the steps before: {name} after {previous}", 1.0),
            (f"the steps before: {name} again", min(len(same_names), _MAX_COUNTED_STEPS)),
            ("the steps before: same argument", min(repeat_count, _MAX_COUNTED_STEPS)),
        )
        return facts, [item for item in evidence if item[1]]
