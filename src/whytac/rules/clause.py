"""Rules. A rule's body is a set of patterns that share no variable but the tactic's arguments.

Models store these structs: `Rule` by field name, and the others by field order.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence

import msgspec

from whytac.base import limits
from whytac.corpus.nodes import NodeRegion
from whytac.rules.binary import CONVERSE, BinaryPredicate
from whytac.rules.predicates import PREDICATES
from whytac.rules.support import SUPPORT_CONDITIONS

# A rule can refer to this many of its tactic's arguments.
MAX_ARGUMENTS = 2
MAX_EXAMPLES = 3
# A high-precision rule has at least this precision, and this multiple of its tactic's base rate.
MIN_HIGH_PRECISION, MIN_LIFT = 0.18, 2
# The display score counts this many extra false matches, so that a small sample has little weight.
_PRIOR_FALSE_MATCHES = 2
# The display score is divided by the rule's length plus this offset.
_LENGTH_OFFSET = 3
_MAX_PERMUTATIONS = 720
# For error messages.
_REGION_NAMES = {
    NodeRegion.GOAL: "goal",
    NodeRegion.HYP: "hypothesis",
    NodeRegion.STEP: "step",
    NodeRegion.GLOBAL: "global",
}


class Variable(
    msgspec.Struct, frozen=True, order=True, array_like=True, forbid_unknown_fields=True
):
    """A node in `region`. A non-empty `label` adds a `goal_node` or `hyp_node` literal."""

    region: NodeRegion
    label: str = ""


class Literal(msgspec.Struct, frozen=True, order=True, array_like=True, forbid_unknown_fields=True):
    """A key of `PREDICATES`, applied to indices into its pattern's variables."""

    predicate: str
    variables: tuple[int, ...]


class Pattern(
    msgspec.Struct,
    frozen=True,
    order=True,
    array_like=True,
    cache_hash=True,
    forbid_unknown_fields=True,
):
    """A connected conjunction of `literals` over existentially quantified `variables`.

    Variable `i < len(arguments)` is instead bound to the tactic's argument `arguments[i]`.
    Construction raises ValueError if the pattern is malformed.
    """

    variables: tuple[Variable, ...]
    literals: tuple[Literal, ...] = ()
    arguments: tuple[int, ...] = ()
    negated: bool = False

    def __post_init__(self) -> None:
        variable_count, argument_count = len(self.variables), len(self.arguments)
        if not 0 < variable_count <= limits.MAX_RULE_VARIABLES:
            raise ValueError(
                f"variables: expected 1 to {limits.MAX_RULE_VARIABLES} linked nodes, "
                f"got {variable_count}"
            )
        if argument_count > variable_count:
            raise ValueError(
                f"arguments: expected at most {variable_count}, one per variable, "
                f"got {argument_count}"
            )
        if not all(0 <= argument < MAX_ARGUMENTS for argument in self.arguments):
            raise ValueError(
                f"arguments: expected 0 <= index < {MAX_ARGUMENTS}, got {self.arguments}"
            )
        for index in range(argument_count, variable_count):
            if self.variables[index].region == NodeRegion.GLOBAL:
                raise ValueError(
                    f"variables[{index}]: expected a goal, hypothesis or step node, "
                    "got a global that is not a tactic argument"
                )
        for literal in self.literals:
            self._validate_literal(literal)

    def _validate_literal(self, literal: Literal) -> None:
        """Raise ValueError unless `literal` applies a known predicate to variables it accepts."""
        name = literal.predicate
        if name not in PREDICATES:
            raise ValueError(f"predicate: expected a known predicate name, got {name!r}")
        signature = PREDICATES[name].regions
        if len(literal.variables) != len(signature):
            raise ValueError(
                f"{name}: expected {len(signature)} node arguments, got {len(literal.variables)}"
            )
        for variable, regions in zip(literal.variables, signature, strict=True):
            if not 0 <= variable < len(self.variables):
                raise ValueError(
                    f"{name}: expected 0 <= variable < {len(self.variables)}, got {variable}"
                )
            if (region := self.variables[variable].region) not in regions:
                expected = " or ".join(_REGION_NAMES[allowed] for allowed in regions)
                raise ValueError(
                    f"{name}: node of the wrong kind: expected a {expected} node, "
                    f"got a {_REGION_NAMES[region]} node"
                )

    @property
    def length(self) -> int:
        """The number of conditions: literals and labels."""
        return len(self.literals) + sum(bool(variable.label) for variable in self.variables)


Body = tuple[Pattern, ...]


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Adds `weight` to the score of the template or family `tactic` where `body` is satisfied.

    `precision` and `matches` are measured on proofs that the rule was not learned from.
    """

    tactic: str
    body: Body
    weight: float = 1.0
    precision: float = 0.0
    matches: int = 0
    # The precision of the tactic with an empty body.
    base_rate: float = 0.0
    # If the rule is restricted to one lemma or definition, the last component of its name.
    name: str = ""
    # Step indices in the model's corpus at which the rule matched and was correct.
    examples: tuple[int, ...] = ()
    # The keys of `SUPPORT_CONDITIONS` that must also be true.
    backing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for condition in self.backing:
            if condition not in SUPPORT_CONDITIONS:
                raise ValueError(
                    f"backing: expected one of {', '.join(SUPPORT_CONDITIONS)}, got {condition!r}"
                )
        if self.length > limits.MAX_RULE_LITERALS:
            raise ValueError(
                f"body: expected at most {limits.MAX_RULE_LITERALS} conditions, got {self.length}"
            )

    @property
    def head(self) -> str:
        """`tactic`, with `$L` replaced by `name` if the rule has one."""
        return self.tactic.replace("$L", self.name) if self.name else self.tactic

    @property
    def length(self) -> int:
        """The number of conditions, including support conditions."""
        return sum(pattern.length for pattern in self.body) + len(self.backing)


def get_precision_threshold(base_rate: float) -> float:
    """Return the minimum precision of a high-precision rule for a tactic with `base_rate`."""
    return max(MIN_HIGH_PRECISION, MIN_LIFT * base_rate)


def is_high_precision(rule: Rule) -> bool:
    """Return whether `rule` has enough precision and lift to be shown as an explanation."""
    return rule.precision >= get_precision_threshold(rule.base_rate)


def _compute_display_score(rule: Rule) -> float:
    """Return a score that favors a short `rule` with high weight and high smoothed precision."""
    smoothed_precision = rule.precision * rule.matches / (rule.matches + _PRIOR_FALSE_MATCHES)
    return rule.weight * math.sqrt(smoothed_precision) / (_LENGTH_OFFSET + rule.length)


def sort_rules_for_display(rules: Iterable[Rule]) -> list[Rule]:
    """Return `rules` sorted: high precision first, then no support conditions, then by score."""
    return sorted(
        rules,
        key=lambda rule: (
            not is_high_precision(rule),
            bool(rule.backing),
            -_compute_display_score(rule),
            -rule.weight,
        ),
    )


def _renumber_literals(pattern: Pattern, order: Sequence[int]) -> tuple[Literal, ...]:
    """Return the distinct literals of `pattern`, sorted, with variable `order[i]` renamed to `i`.

    The arguments of a symmetric predicate are sorted too.
    """
    new_indices = {old: new for new, old in enumerate(order)}
    literals = set()
    for literal in pattern.literals:
        variables = tuple(new_indices[variable] for variable in literal.variables)
        predicate = PREDICATES[literal.predicate]
        if (
            isinstance(predicate.test, BinaryPredicate)
            and CONVERSE[predicate.test] == predicate.test
            and len(set(predicate.regions)) == 1
        ):
            variables = tuple(sorted(variables))
        literals.add(Literal(predicate=literal.predicate, variables=variables))
    return tuple(
        sorted(literals, key=lambda literal: (max(literal.variables), literal.variables, literal))
    )


@functools.lru_cache(maxsize=2**16)
def canonicalize_pattern(pattern: Pattern) -> Pattern:
    """Return the canonical form of `pattern` under renaming of its non-argument variables.

    At most `_MAX_PERMUTATIONS` renamings are compared.
    """
    argument_variables = range(len(pattern.arguments))

    def get_signature(variable: int) -> tuple[Variable, list[str]]:
        """Return the renaming-invariant properties of `variable`: its type and its predicates."""
        predicates = sorted(
            literal.predicate for literal in pattern.literals if variable in literal.variables
        )
        return pattern.variables[variable], predicates

    free_variables = sorted(
        range(len(pattern.arguments), len(pattern.variables)), key=get_signature
    )
    groups = [list(group) for _, group in itertools.groupby(free_variables, key=get_signature)]
    permutations = (
        itertools.islice(itertools.permutations(group), _MAX_PERMUTATIONS) for group in groups
    )
    orders = itertools.islice(itertools.product(*permutations), _MAX_PERMUTATIONS)
    return Pattern(
        variables=tuple(
            pattern.variables[index] for index in (*argument_variables, *free_variables)
        ),
        literals=min(
            _renumber_literals(pattern, [*argument_variables, *itertools.chain(*order)])
            for order in orders
        ),
        arguments=pattern.arguments,
        negated=pattern.negated,
    )


def build_body(patterns: Iterable[Pattern]) -> Body:
    """Return `patterns` canonicalized, deduplicated and sorted."""
    return tuple(sorted(set(map(canonicalize_pattern, patterns))))


def split_connected_patterns(
    variables: Sequence[Variable], literals: Sequence[Literal], argument_count: int = 0
) -> list[Pattern]:
    """Return the connected components of the conjunction of `literals`, as patterns.

    The first `argument_count` of `variables` are the tactic's arguments, which connect nothing.
    """
    components: list[tuple[set[int], list[Literal]]] = [
        ({index}, [])
        for index, variable in enumerate(variables)
        if variable.label or index >= argument_count
    ]
    for literal in literals:
        free_variables = {index for index in literal.variables if index >= argument_count}
        connected = [component for component in components if component[0] & free_variables]
        components = [component for component in components if not component[0] & free_variables]
        members = set(literal.variables).union(*(indices for indices, _ in connected))
        merged_literals = [other for _, others in connected for other in others]
        components.append((members, [*merged_literals, literal]))
    patterns = []
    for members, component_literals in components:
        order = sorted(members)
        # An argument's label is a separate pattern, so the other patterns omit it.
        pattern_variables = tuple(
            Variable(region=variables[index].region)
            if index < argument_count and component_literals
            else variables[index]
            for index in order
        )
        pattern_literals = tuple(
            Literal(
                predicate=literal.predicate, variables=tuple(map(order.index, literal.variables))
            )
            for literal in component_literals
        )
        arguments = tuple(index for index in order if index < argument_count)
        patterns.append(
            Pattern(variables=pattern_variables, literals=pattern_literals, arguments=arguments)
        )
    return patterns
