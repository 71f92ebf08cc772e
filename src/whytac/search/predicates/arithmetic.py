"""Predicates on goals about numbers."""

from collections.abc import Iterator

from whytac.corpus import labels
from whytac.corpus.symbols import TermKind, get_base_name
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.predicates.definition import Domain, PredicateTable, get_first
from whytac.search.terms import Term

ON_GOAL = PredicateTable(Domain.GOAL)
INTEGER_MODULES = (
    *("Coq.Init.Peano.", "Coq.Init.Nat.", "Coq.Init.Datatypes.nat", "Coq.Arith.PeanoNat."),
    *("Coq.Numbers.BinNums.", "Coq.ZArith.", "Coq.NArith.", "Coq.PArith."),
)
REAL_MODULES = ("Coq.Reals.", "Coq.QArith.")
_ORDERS = frozenset(["le", "lt", "ge", "gt", "Rle", "Rlt", "Rge", "Rgt", "Qle", "Qlt", "Qeq"])
_PRODUCTS = frozenset(["mul", "Rmult", "Qmult"])
# These are linear only if their last operand is a constant.
_LINEAR_IN_CONSTANTS = frozenset({"div", "modulo", "quot", "rem"})
_SUMS = frozenset({"add", "sub", "opp", "Rplus", "Rminus", "Ropp", "Qplus", "Qminus", "Qopp"})
_RING_OPERATIONS = _PRODUCTS | _SUMS | {"succ"}
_CONVERSIONS = frozenset({"of_nat", "to_nat", "of_N", "to_N", "IZR"})
_OPERATIONS = _RING_OPERATIONS | _CONVERSIONS | {"pred", "max", "min", "abs"}
_CONNECTIVES = (labels.NOT, labels.AND, labels.OR, labels.IFF)
_SUCCESSOR = "Coq.Init.Datatypes.S"


def _list_sides(term: Term, modules: tuple[str, ...]) -> list[Term]:
    """Return the sides of the comparisons that `term` consists of; empty if it has other atoms.

    The numbers that they compare must be defined in `modules`.
    """
    if term.has_head(*_CONNECTIVES):
        parts = [_list_sides(argument, modules) for argument in term.arguments]
        return [side for part in parts for side in part] if all(parts) else []
    is_equation = term.is_equation and term.arguments[0].name.startswith(modules)
    is_order = term.name.startswith(modules) and get_base_name(term.name) in _ORDERS
    return list(term.arguments[-2:]) if is_equation or is_order else []


def _get_operation(term: Term) -> str:
    """Return the base name of the head of `term` if that is defined on numbers, or else ""."""
    return get_base_name(term.name) if term.name.startswith(INTEGER_MODULES + REAL_MODULES) else ""


def _iterate_unknowns(term: Term, operations: frozenset[str] = _OPERATIONS) -> Iterator[Term]:
    """Yield the largest subterms of `term` that are neither numerals nor among `operations`."""
    name = _get_operation(term)
    if name in operations or (name and term.kind == TermKind.CONSTRUCT) or term.name == _SUCCESSOR:
        for argument in term.arguments:
            yield from _iterate_unknowns(argument, operations)
    elif term.variables or term.free_depth:
        yield term


def _is_nonlinear(term: Term) -> bool:
    """Return whether `term` multiplies unknowns, divides by one, or is a power with one."""
    name = _get_operation(term)
    unknowns = [bool(operand.variables or operand.free_depth) for operand in term.arguments]
    if name in _PRODUCTS:
        return all(unknowns)
    return any(unknowns) if name == "pow" else name in _LINEAR_IN_CONSTANTS and any(unknowns[-1:])


def _find_product(sides: list[Term]) -> Term | None:
    """Return the first subterm of `sides` that is not linear."""
    return get_first(
        term for side in sides for term in side.iterate_subterms() if _is_nonlinear(term)
    )


def _list_goal_sides(view: GoalView, modules: tuple[str, ...]) -> list[Term]:
    """Return the sides of the comparisons in the conclusion; see `_list_sides`."""
    return _list_sides(view.conclusion.get_conclusion(), modules)


@ON_GOAL.define("is_linear_arithmetic", "the goal is linear arithmetic on integers")
def is_linear(view: GoalView) -> bool:
    """Return whether the conclusion compares integers, with no product of unknowns."""
    sides = _list_goal_sides(view, INTEGER_MODULES)
    return bool(sides) and not _find_product(sides)


@ON_GOAL.define("is_nonlinear_arithmetic", "the goal compares integers, with {term} in it")
def find_nonlinear_term(view: GoalView) -> Term | None:
    """Return a product of unknowns in a conclusion that compares integers."""
    return _find_product(_list_goal_sides(view, INTEGER_MODULES))


@ON_GOAL.define("is_real_arithmetic", "the goal compares real or rational numbers")
def is_real(view: GoalView) -> bool:
    """Return whether the conclusion compares real or rational numbers."""
    return bool(_list_goal_sides(view, REAL_MODULES))


@ON_GOAL.define(
    "unknowns_constrained",
    "each unknown in the goal is on both of its sides or in an arithmetic assumption",
)
def has_constrained_unknowns(view: GoalView) -> bool:
    """Return whether the conclusion is arithmetic, and no unknown of it is unconstrained."""
    modules = INTEGER_MODULES + REAL_MODULES
    unknowns = [set(_iterate_unknowns(side)) for side in _list_goal_sides(view, modules)]
    if not any(unknowns):
        return False
    premises = (term.arguments[0] for term in view.conclusion_subterms if term.is_product)
    assumptions = (*premises, *(entry.type for entry in view.propositions))
    sides = (side for assumption in assumptions for side in _list_sides(assumption, modules))
    constrained = {unknown for side in sides for unknown in _iterate_unknowns(side)}
    return set[Term]().union(*unknowns) <= constrained.union(set.intersection(*unknowns))


@ON_GOAL.define("is_polynomial_equation", "both sides are polynomials in the same terms")
def is_polynomial_equation(view: GoalView) -> bool:
    """Return whether the conclusion equates different polynomials with the same unknowns."""
    conclusion = view.conclusion.get_conclusion()
    sides = _list_goal_sides(view, INTEGER_MODULES + REAL_MODULES)
    if not sides or not (conclusion.is_equation or conclusion.name.endswith(".Qeq")):
        return False
    left, right = (set(_iterate_unknowns(side, _RING_OPERATIONS)) for side in sides)
    return left == right and bool(left) and sides[0] is not sides[1]


@ON_GOAL.define("has_arithmetic_hypothesis", "{hypothesis} is an arithmetic constraint")
def find_constraint(view: GoalView) -> ContextEntry | None:
    """Return the newest hypothesis that compares integers."""
    return get_first(e for e in view.local_propositions if _list_sides(e.type, INTEGER_MODULES))
