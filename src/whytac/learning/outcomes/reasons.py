"""Learning the rules that are shown as reasons: few, short, and confirmed on held-out proofs.

For each family, sequential covering takes the one predicate that best separates the good steps from
the others, among those that no earlier reason covers. That is a reason, and so are its few most
precise specializations.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy import special

from whytac.corpus.outcomes import OutcomeLabel
from whytac.learning.outcomes.dataset import HELD_OUT_FOLD, PREDICATE_COLUMNS, OutcomeDataset
from whytac.ranking.policy import OutcomeRule
from whytac.search.predicates.definition import Domain
from whytac.search.predicates.modes import QUALIFIERS, may_explain
from whytac.search.predicates.registry import EFFECTS, PREDICATES
from whytac.search.scoring.scorer import ANY_FAMILY, MIN_HELD_OUT_MATCHES, get_rule_key

_MAX_GENERAL_REASONS, _MAX_SPECIALIZATIONS = 7, 3
# A reason newly covers at least this many good training steps, and this share of those it could.
_MIN_GOOD_COUNT, _MIN_GOOD_SHARE = 6, 0.025
_MIN_HELD_OUT_GOOD_COUNT, _MIN_PRECISION = 3, 0.02
# The odds of a good step are at least this many times higher with a condition than without.
_MIN_ODDS_RATIO = 2.0
# A condition adds this much to the training log likelihood: a significance level of about 0.005.
_MIN_LIKELIHOOD_GAIN = 4.0
# A tactic needs a condition that holds in this share of the steps at which it works.
_MIN_NECESSITY = 0.85
# A second condition must multiply by this the precision of each condition alone.
_MIN_PRECISION_FACTOR = 1.15
_PRECISION_DECIMALS = 4


class _Coverage(NamedTuple):
    """The count of stored rows that a rule matches, of the steps they stand for, and good ones."""

    row_count: int
    matches: int
    good_count: int

    @property
    def precision(self) -> float:
        """The share of good steps among the matches."""
        return self.good_count / max(self.matches, 1)

    @property
    def log_likelihood(self) -> float:
        """The log likelihood of the labels of the matches, if each is good with `precision`."""
        counts = np.array([self.good_count, self.matches - self.good_count])
        return float(special.xlogy(counts, counts / max(self.matches, 1)).sum())

    @property
    def odds(self) -> float:
        """The smoothed odds that a match is good."""
        return (self.good_count + 0.5) / (self.matches - self.good_count + 0.5)


def _measure_coverage(dataset: OutcomeDataset, rows: np.ndarray, *, is_held_out: bool) -> _Coverage:
    """Return the coverage of the examined steps among `rows`, in held-out or training proofs."""
    rows = rows[((dataset.folds[rows] == HELD_OUT_FOLD) == is_held_out) & dataset.is_examined[rows]]
    matches = int(dataset.steps["multiplicity"][rows].sum())
    return _Coverage(len(rows), matches, int(dataset.is_good[rows].sum()))


def measure_rule(dataset: OutcomeDataset, rule: OutcomeRule) -> OutcomeRule:
    """Return `rule` with its statistics in the held-out proofs of `dataset`.

    Copied steps are left out if enough others match.
    """
    row_sets = dataset.match_rule(rule), dataset.rows_by_family[rule.family]
    generated = [rows[~dataset.is_copied[rows]] for rows in row_sets]
    if _measure_coverage(dataset, generated[0], is_held_out=True).row_count >= MIN_HELD_OUT_MATCHES:
        row_sets = generated[0], generated[1]
    coverage, base = (_measure_coverage(dataset, rows, is_held_out=True) for rows in row_sets)
    return msgspec.structs.replace(
        rule,
        precision=round(coverage.precision, _PRECISION_DECIMALS),
        matches=coverage.matches,
        base_rate=round(base.precision, _PRECISION_DECIMALS),
    )


def _rank_conditions(
    dataset: OutcomeDataset, rows: np.ndarray, all_rows: np.ndarray, names: Sequence[str]
) -> list[str]:
    """Return predicates among `names`, those with most information on which `rows` are good first.

    `rows` are those of `all_rows` that no earlier reason covers. Each predicate must multiply the
    odds of a good step there by `_MIN_ODDS_RATIO`, in the training proofs and in the held-out
    ones, and have enough held-out matches among `all_rows`.
    """
    gains, min_count = {}, _compute_min_count(dataset, all_rows)
    base_likelihood = _measure_coverage(dataset, rows, is_held_out=False).log_likelihood
    for name in names:
        holds = dataset.facts[rows, PREDICATE_COLUMNS[name]]
        if (holds & dataset.is_good[rows]).sum() < min_count or holds.all():
            continue
        covered, other, held_out, held_out_other = (
            _measure_coverage(dataset, part, is_held_out=is_held_out)
            for is_held_out in (False, True)
            for part in (rows[holds], rows[~holds])
        )
        matches = all_rows[dataset.facts[all_rows, PREDICATE_COLUMNS[name]]]
        gain = covered.log_likelihood + other.log_likelihood - base_likelihood
        is_confirmed = (
            _measure_coverage(dataset, matches, is_held_out=True).row_count >= MIN_HELD_OUT_MATCHES
            and held_out.good_count >= _MIN_HELD_OUT_GOOD_COUNT
            and held_out.precision >= _MIN_PRECISION
            and held_out.odds >= _MIN_ODDS_RATIO * held_out_other.odds
        )
        if (
            is_confirmed
            and gain >= _MIN_LIKELIHOOD_GAIN
            and covered.good_count >= min_count
            and covered.odds >= _MIN_ODDS_RATIO * other.odds
        ):
            gains[name] = gain
    return sorted(gains, key=gains.__getitem__, reverse=True)


def _compute_min_count(dataset: OutcomeDataset, rows: np.ndarray) -> float:
    """Return how many good training steps among `rows` a condition must cover."""
    good_count = _measure_coverage(dataset, rows, is_held_out=False).good_count
    return max(_MIN_GOOD_COUNT, _MIN_GOOD_SHARE * good_count)


def _cover_rows(dataset: OutcomeDataset, rows: np.ndarray, names: Sequence[str]) -> Iterator[str]:
    """Yield predicates among `names`, each for good `rows` that the earlier ones leave."""
    all_rows = rows
    while ranked := _rank_conditions(dataset, rows, all_rows, names):
        yield ranked[0]
        rows = rows[~dataset.facts[rows, PREDICATE_COLUMNS[ranked[0]]]]


def _specialize_rule(
    dataset: OutcomeDataset, rule: OutcomeRule, names: Sequence[str]
) -> Iterator[OutcomeRule]:
    """Yield `rule` with a second condition among `names`, the most informative first.

    A second condition that is as precise alone is yielded alone.
    """
    rows = dataset.match_rule(rule)
    for name in _rank_conditions(dataset, rows, rows, names):
        specialization, second = (
            msgspec.structs.replace(rule, required=required)
            for required in ((*rule.required, name), (name,))
        )
        precision, *others = (
            _measure_coverage(dataset, dataset.match_rule(item), is_held_out=True).precision
            for item in (specialization, rule, second)
        )
        if precision > _MIN_PRECISION_FACTOR * max(others):
            yield specialization
        elif (
            name not in QUALIFIERS
            and others[1] > _MIN_PRECISION_FACTOR * others[0]
            and name not in EFFECTS
        ):
            yield second


def _cover_family(dataset: OutcomeDataset, family: str) -> Iterator[OutcomeRule]:
    """Yield the reasons for `family`.

    They are about the tactic's own argument if it has one, and then about the goal only where the
    tactic seldom works otherwise. A further condition may be about the step's effect too.
    """
    predicates = [item for item in PREDICATES.values() if may_explain(item, family)]
    effects = [item.name for item in predicates if item.name in EFFECTS]
    names = [
        item.name
        for item in predicates
        if item.name not in effects and (item.domain is Domain.GOAL) != ("$" in family)
    ]
    rows = dataset.rows_by_family[family]
    working_rows = rows[dataset.steps["label"][rows] != OutcomeLabel.BAD]
    names += [
        item.name
        for item in predicates
        if item.domain is Domain.GOAL and item.name not in names
        if dataset.facts[working_rows, PREDICATE_COLUMNS[item.name]].sum()
        >= _MIN_NECESSITY * len(working_rows)
    ]
    first_names = [name for name in names if name not in QUALIFIERS]
    for name in itertools.islice(_cover_rows(dataset, rows, first_names), _MAX_GENERAL_REASONS):
        yield (rule := OutcomeRule(family=family, required=(name,), is_reason=True))
        yield from itertools.islice(
            _specialize_rule(dataset, rule, [*names, *effects]), _MAX_SPECIALIZATIONS
        )


def learn_reasons(dataset: OutcomeDataset) -> list[OutcomeRule]:
    """Return the reasons of all families that beat their base rate, without weights."""
    families = (family for family in dataset.rows_by_family if family != ANY_FAMILY)
    rules = (rule for family in families for rule in _cover_family(dataset, family))
    measured = {get_rule_key(rule): measure_rule(dataset, rule) for rule in rules}
    return [rule for rule in measured.values() if rule.precision > rule.base_rate]
