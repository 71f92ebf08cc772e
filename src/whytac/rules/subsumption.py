"""θ-subsumption: a rule is redundant if a variable substitution maps another rule into it."""

import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from whytac.base.kernels import kernel
from whytac.corpus.nodes import NodeRegion, hash_label
from whytac.rules.binary import BinaryPredicate
from whytac.rules.clause import Body, Pattern, Rule
from whytac.rules.matcher import build_relation_matrix, build_unary_masks

# The columns of a graph's variable table. No label is 0, and no argument index is -1.
_REGION, _LABEL, _UNARY_MASK, _ARGUMENT = range(4)
_SAME_NAME_BIT = 1 << BinaryPredicate.SAME_NAME
_SAME_HYPOTHESIS_BIT = 1 << BinaryPredicate.SAME_HYPOTHESIS


@functools.lru_cache(maxsize=2**15)
def _build_graph(pattern: Pattern) -> tuple[np.ndarray, np.ndarray]:
    """Return the variable table int64[n, 4] and the relation masks int64[n, n] of `pattern`."""
    arguments = [*pattern.arguments, *[-1] * len(pattern.variables)]
    variables = [
        (variable.region, hash_label(variable.label) if variable.label else 0, unary_mask, argument)
        for variable, unary_mask, argument in zip(
            pattern.variables, build_unary_masks(pattern), arguments, strict=False
        )
    ]
    relations = np.array(build_relation_matrix(pattern), np.int64)
    # In Prolog these two relations are a shared variable, so they are reflexive and transitive.
    for index, variable in enumerate(pattern.variables):
        is_in_hypothesis = variable.region == NodeRegion.HYP
        relations[index, index] |= _SAME_NAME_BIT | _SAME_HYPOTHESIS_BIT * is_in_hypothesis
    transitive_bits = _SAME_NAME_BIT | _SAME_HYPOTHESIS_BIT
    for middle in range(len(relations)):
        relations |= relations[:, middle, None] & relations[None, middle, :] & transitive_bits
    return np.array(variables, np.int64), relations


@kernel
def _has_homomorphism(
    general: np.ndarray,
    general_relations: np.ndarray,
    specific: np.ndarray,
    specific_relations: np.ndarray,
) -> bool:
    """Return whether a map from `general[m, 4]` to `specific[n, 4]` preserves every constraint.

    The arguments are two results of `_build_graph`; the relation masks are [m, m] and [n, n].
    """
    mapping = np.full(len(general), -1)
    variable = 0
    while 0 <= variable < len(general):
        mapping[variable] += 1
        target = mapping[variable]
        if target == len(specific):
            mapping[variable] = -1
            variable -= 1
            continue
        region, label, unary_mask, argument = general[variable]
        is_valid = (
            region == specific[target, _REGION]
            and label in (0, specific[target, _LABEL])
            and unary_mask & ~specific[target, _UNARY_MASK] == 0
            and argument in (-1, specific[target, _ARGUMENT])
        )
        for earlier in range(variable + 1):
            available = specific_relations[mapping[earlier], target]
            is_valid = is_valid and general_relations[earlier, variable] & ~available == 0
        variable += is_valid
    return variable == len(general)


def _subsumes_pattern(general: Pattern, specific: Pattern) -> bool:
    """Return whether `general` θ-subsumes `specific`. Negated patterns must be equal."""
    if specific.negated or general.negated:
        return specific == general
    return _has_homomorphism(*_build_graph(general), *_build_graph(specific))


def subsumes(general: Body, specific: Body) -> bool:
    """Return whether the body `general` θ-subsumes the body `specific`."""
    # A pattern is connected, so its image lies within a single pattern.
    return all(
        any(_subsumes_pattern(pattern, target) for target in specific) for pattern in general
    )


def remove_subsumed_rules(rules: Sequence[Rule]) -> list[Rule]:
    """Return the `rules` that no other rule for the same tactic subsumes, sorted by tactic.

    Of two equivalent rules, the shorter is kept.
    """
    retained_by_tactic: dict[str, list[tuple[set[str], Rule]]] = defaultdict(list)
    for rule in sorted(rules, key=lambda rule: (rule.length, rule.body)):
        labels = {variable.label for pattern in rule.body for variable in pattern.variables} - {""}
        retained = retained_by_tactic[rule.tactic]
        if not any(
            other_labels <= labels and subsumes(other.body, rule.body)
            for other_labels, other in retained
        ):
            retained[:] = [
                (other_labels, other)
                for other_labels, other in retained
                if not (labels <= other_labels and subsumes(rule.body, other.body))
            ]
            retained.append((labels, rule))
    return [rule for tactic in sorted(retained_by_tactic) for _, rule in retained_by_tactic[tactic]]
