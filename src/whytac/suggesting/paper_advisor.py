"""The advisor of the paper preset: the ranker's tactics, explained by its rules."""

import math
from collections.abc import Iterable, Iterator, Sequence

from whytac.base.cancellation import CancellationCheck
from whytac.context.notation import LiveNotation
from whytac.context.records import RuleMatch
from whytac.explaining import prolog
from whytac.explaining.english import verbalize_body
from whytac.explaining.highlight import Highlight
from whytac.explaining.matches import RuleExplainer
from whytac.ranking.examples import Query
from whytac.ranking.paper_ranker import PaperRanker, PaperRanking
from whytac.ranking.ranker import RankedTactic
from whytac.rules.clause import Rule, is_high_precision, sort_rules_for_display
from whytac.suggesting.advisor import Assessment
from whytac.suggesting.checking import CLOSERS, Candidate, SuggestionTimeouts
from whytac.suggesting.records import ClosestRule

# A rule supports an unsafe tactic from this precision, if that is this multiple of its base rate.
_MIN_SUPPORT_PRECISION, _MIN_SUPPORT_LIFT = 0.04, 4


def create_ranked_candidate(tactic: str, score: float, matched_rules: Sequence[Rule]) -> Candidate:
    """Return the candidate for a ranker's `tactic`, which has `matched_rules` with a body."""

    def is_supporting(rule: Rule) -> bool:
        threshold = max(_MIN_SUPPORT_PRECISION, _MIN_SUPPORT_LIFT * rule.base_rate)
        return rule.weight > 0 and (rule.precision >= threshold or is_high_precision(rule))

    is_net_positive = math.fsum(rule.weight for rule in matched_rules) > 0
    has_rule = is_net_positive and any(map(is_supporting, matched_rules))
    return Candidate(tactic=tactic, score=score, has_rule=has_rule)


def _create_rule_match(rule: Rule, english: str, marks: list[Highlight]) -> RuleMatch:
    """Return the result record for `rule`, worded as `english` with the highlights `marks`."""
    return RuleMatch(
        prolog=prolog.format_clause(rule),
        english=english,
        precision=rule.precision,
        matches=rule.matches,
        base_rate=rule.base_rate,
        weight=rule.weight,
        marks=marks,
        predicts="choice",
    )


def _explain_rules(explainer: RuleExplainer, rules: Iterable[Rule]) -> Iterator[RuleMatch]:
    """Yield each of the matched `rules` that can be worded truthfully, without repeating a text."""
    sentences = set()
    for rule in rules:
        if (explanation := explainer.explain_rule(rule)) and explanation[0] not in sentences:
            sentences.add(explanation[0])
            yield _create_rule_match(rule, *explanation)


class PaperAdvisor:
    """An `Advisor` for the goal that is encoded as `query`, and is printed by `notation`."""

    def __init__(self, ranker: PaperRanker, query: Query, notation: LiveNotation) -> None:
        self._ranker, self._query, self._notation = ranker, query, notation

    def _create_candidates(
        self, ranking: PaperRanking, tactics: Iterable[RankedTactic | None]
    ) -> Iterator[Candidate]:
        """Yield the candidate for each of `tactics`."""
        for ranked in filter(None, tactics):
            rules = ranking.select_rules(ranked, is_matched=True)
            yield create_ranked_candidate(ranked.tactic, ranked.score, rules)

    def list_unchecked(self) -> Iterator[Candidate]:
        """Yield the ranker's tactics, best first."""
        ranking = self._ranker.rank(self._query)
        return self._create_candidates(ranking, ranking)

    def list_candidates(
        self, _timeouts: SuggestionTimeouts, _check_cancelled: CancellationCheck
    ) -> tuple[Iterator[Candidate], list[Candidate]]:
        """Return the ranker's tactics, and the standard closers."""
        ranking = self._ranker.rank(self._query, CLOSERS)
        closers = list(self._create_candidates(ranking, ranking.requested))
        return self._create_candidates(ranking, ranking), closers

    def _rank_tactic(self, tactic: str) -> tuple[PaperRanking, RankedTactic, RuleExplainer]:
        """Return a ranking that includes `tactic`, its entry there, and an explainer."""
        ranking = self._ranker.rank(self._query, [tactic])
        (ranked,) = ranking.requested
        assert ranked, "the paper's ranker scores any text"
        return ranking, ranked, RuleExplainer(self._query.nodes, self._notation)

    def assess_tactic(self, tactic: str, *, is_run: bool) -> Assessment:
        """Return the assessment of `tactic`."""
        ranking, ranked, explainer = self._rank_tactic(tactic)
        rules = ranking.select_rules(ranked, is_matched=True)
        return Assessment(
            components=ranking.list_components(ranked),
            supporting=_explain_rules(explainer, sort_rules_for_display(rules)),
            opposing=(),
            rule_weight=math.fsum(rule.weight for rule in rules),
        )

    def find_closest_rule(self, tactic: str) -> ClosestRule | None:
        """Return the rule with the fewest failing patterns; of those, the most precise."""
        ranking, ranked, explainer = self._rank_tactic(tactic)
        failures = [
            (rule, patterns)
            for rule in ranking.select_rules(ranked, is_matched=False)
            if (patterns := explainer.find_failing_patterns(rule))
        ]
        if not failures:
            return None
        rule, patterns = min(failures, key=lambda pair: (len(pair[1]), -pair[0].precision))
        instead, marks = explainer.describe_mismatch(patterns[0])
        return ClosestRule(
            rule=_create_rule_match(rule, verbalize_body(rule.body, names=()), marks),
            needs=verbalize_body(patterns, names=()),
            instead=instead,
        )
