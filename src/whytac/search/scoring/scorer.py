"""A policy in the form that scores steps: a sum over matching rules and named evidence."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from whytac.base.errors import WhytacError
from whytac.ranking.policy import OutcomeRule, Policy, Stage
from whytac.search.predicates.registry import BITS, EFFECTS

# The family of the rules that apply to every step.
ANY_FAMILY = "any tactic"
# A rule with fewer matches in held-out proofs is never shown.
MIN_HELD_OUT_MATCHES = 20
# Pairs of a name and a value. The text before the first colon names a component of the score.
type Evidence = Sequence[tuple[str, float]]
_NO_WEIGHTS = (0.0, 0.0)
_MAX_CACHED_SUMS = 2**16


def convert_to_cost(score: float) -> float:
    """Return the negative logarithm of the probability whose log odds are `score`."""
    return max(-score, 0.0) + math.log1p(math.exp(-abs(score)))


def is_known_at(rule: OutcomeRule, stage: Stage) -> bool:
    """Return whether the conditions of `rule` can be tested at `stage`."""
    return stage is Stage.AFTER or EFFECTS.isdisjoint((*rule.required, *rule.forbidden))


def get_display_weight(rule: OutcomeRule) -> float:
    """Return the one weight that users see for `rule`: that of larger magnitude."""
    return max(rule.weights, key=abs)


def get_rule_key(rule: OutcomeRule) -> tuple[str, frozenset[str], frozenset[str]]:
    """Return what two rules share if they match the same steps."""
    return rule.family, frozenset(rule.required), frozenset(rule.forbidden)


def _encode_predicates(names: Iterable[str]) -> int:
    """Return the bits of the predicates `names`, or raise `WhytacError` for an unknown one."""
    if unknown := sorted(set(names) - BITS.keys()):
        raise WhytacError(f"the model's rules have unknown predicates: {unknown}; upgrade whytac")
    return sum(BITS[name] for name in set(names))


class PolicyScorer:
    """Scores a step of a family from its `facts`, the bits of its predicates, and its evidence."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._rules = defaultdict[str, list[tuple[int, int, OutcomeRule]]](list)
        for rule in policy.rules:
            required, forbidden = map(_encode_predicates, (rule.required, rule.forbidden))
            self._rules[rule.family].append((required | forbidden, required, rule))
        self._rule_sums: dict[tuple[str, int, Stage], float] = {}

    def list_rules(self, family: str) -> list[OutcomeRule]:
        """Return the rules for `family` alone."""
        return [rule for _, _, rule in self._rules.get(family, ())]

    def match_rules(self, family: str, facts: int) -> list[OutcomeRule]:
        """Return the rules that match a step of `family` with these `facts`."""
        return [
            rule
            for name in (family, ANY_FAMILY)
            for mask, required, rule in self._rules.get(name, ())
            if facts & mask == required
        ]

    def compute_score(self, stage: Stage, family: str, facts: int, evidence: Evidence) -> float:
        """Return the log odds that the step is the one to take, at `stage`."""
        if (total := self._rule_sums.get((family, facts, stage))) is None:
            if len(self._rule_sums) > _MAX_CACHED_SUMS:
                self._rule_sums.clear()
            total = sum(rule.weights[stage] for rule in self.match_rules(family, facts))
            self._rule_sums[family, facts, stage] = total
        weights = self.policy.evidence
        return total + sum(
            weights.get(name, _NO_WEIGHTS)[stage] * value for name, value in evidence
        )

    def list_components(
        self, stage: Stage, family: str, facts: int, evidence: Evidence
    ) -> dict[str, float]:
        """Return the named components whose sum is `compute_score` of the same arguments."""
        components = defaultdict[str, float](float)
        components["rules"] = self.compute_score(stage, family, facts, ())
        for name, value in evidence:
            weight = self.policy.evidence.get(name, _NO_WEIGHTS)[stage]
            components[name.partition(":")[0]] += weight * value
        return dict(components)
