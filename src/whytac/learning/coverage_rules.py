"""Coverage rules, which explain the top-1 predictions that no high-precision rule matches.

A rule that is grown against errors is narrow, and is silent where the ranking is already correct.
These cover as many predictions as they can while they keep a high precision, and are then fitted
like the others.
"""

from collections.abc import Sequence

import numpy as np

from whytac.base.kernels import kernel
from whytac.learning.heads import Head
from whytac.learning.rule_search import RuleSearch
from whytac.learning.training_set import GROUP_SHIFT, IS_CORRECT, IS_GROUP_CORRECT
from whytac.ranking.score import RuleActivations
from whytac.rules.clause import Rule, get_precision_threshold, is_high_precision
from whytac.tactics.templates import is_family

# A rule is less precise on validation proofs than on those that it was grown on.
_PRECISION_MARGIN = 1.2
# The reward for covering one unexplained prediction, in correct candidates; tried in this order.
_COVERAGE_REWARDS = (4.0, 1.5, 0.6, 0.25)
_MAX_RULES, _MIN_COVERED = 4, 4
_INITIAL_WEIGHT = 0.5
# A group index comes from a 16-bit value.
_GROUP_BITS = 16


def find_unexplained_predictions(
    rules: Sequence[Rule],
    activations: RuleActivations,
    probabilities: np.ndarray,
    candidate_offsets: np.ndarray,
) -> np.ndarray:
    """Return a mask of the top-1 candidates that no high-precision, positive rule matches."""
    is_explanatory = np.array(
        [bool(rule.body) and rule.weight > 0 and is_high_precision(rule) for rule in rules]
    )
    return _find_unexplained(is_explanatory, activations, probabilities, candidate_offsets)


@kernel
def _find_unexplained(
    is_explanatory: np.ndarray,
    activations: RuleActivations,
    probabilities: np.ndarray,
    candidate_offsets: np.ndarray,
) -> np.ndarray:
    """Return a `[candidate]` mask of each state's most probable one, if no rule explains it.

    `is_explanatory` is `[rule]`, `probabilities` `[candidate]`, `candidate_offsets` `[state + 1]`.
    """
    is_unexplained = np.zeros(len(probabilities), np.bool_)
    for state in range(len(candidate_offsets) - 1):
        start, stop = candidate_offsets[state], candidate_offsets[state + 1]
        if start < stop:
            best = start + np.argmax(probabilities[start:stop])
            rules = activations.rules[activations.offsets[best] : activations.offsets[best + 1]]
            is_unexplained[best] = not is_explanatory[rules].any()
    return is_unexplained


def learn_coverage_rules(
    head: Head,
    *,
    search: RuleSearch,
    is_counted: np.ndarray,
    is_unexplained: np.ndarray,
    use_support: bool,
    seed: int,
) -> list[Rule]:
    """Return rules for `head` that cover candidates in the mask `is_unexplained`.

    Their precision is high on the candidates in the mask `is_counted`, as `measure_rules` counts
    it. They may have support conditions if `use_support` is set.
    """
    bias_rule, candidates = head.bias_rule, head.candidates
    if bias_rule.name or is_unexplained[candidates].sum() < _MIN_COVERED:
        return []
    candidates, flag = candidates[is_counted[candidates] | is_unexplained[candidates]], IS_CORRECT
    if is_family(bias_rule.tactic):
        candidates = _select_one_per_group(search, candidates, is_unexplained)
        flag = IS_GROUP_CORRECT
    is_correct = search.training_set.label_flags[candidates] & flag > 0
    # The sum of these over a rule's matches is at least 0 if its precision is high enough.
    margins = is_correct - _PRECISION_MARGIN * get_precision_threshold(is_correct.mean())
    importances = np.where(is_unexplained[candidates], 1.0, np.abs(margins))
    sample = search.sample_candidates(
        bias_rule, candidates, importances, is_correct, use_support, seed
    )
    margins, is_pending = margins[sample.is_sampled], is_unexplained[candidates][sample.is_sampled]
    rules, rewards = list[Rule](), list(_COVERAGE_REWARDS)
    while rewards and len(rules) < _MAX_RULES and is_pending.sum() >= _MIN_COVERED:
        grown = search.grow_rule(
            sample, margins + rewards[0] * is_pending, np.zeros_like(margins), 1
        )
        if (
            grown.gain > 0
            and np.sum(margins / sample.inclusion_probabilities, where=grown.is_covered) >= 0
            and np.sum(is_pending & grown.is_covered) >= _MIN_COVERED
        ):
            rules.append(search.decode_rule(bias_rule, grown.refinements, _INITIAL_WEIGHT))
            is_pending &= ~grown.is_covered
        else:
            del rewards[0]
    return rules


def _select_one_per_group(
    search: RuleSearch, candidates: np.ndarray, is_preferred: np.ndarray
) -> np.ndarray:
    """Return one of `candidates` for each state and group, from the mask `is_preferred` if any."""
    candidates = candidates[np.argsort(~is_preferred[candidates], kind="stable")]
    states = search.state_indices[candidates].astype(np.int64)
    groups = search.training_set.label_flags[candidates] >> GROUP_SHIFT
    _, first_indices = np.unique(states << _GROUP_BITS | groups, return_index=True)
    return np.asarray(np.sort(candidates[first_indices]))
