"""Predicates on the logical form of the goal, and on what its context offers."""

import functools
import itertools
from collections.abc import Callable, Iterator

from whytac.corpus import labels
from whytac.corpus.symbols import TermKind
from whytac.rules.unary import UnaryPredicate
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.predicates.definition import Domain, PredicateTable, get_first
from whytac.search.scoring.action import resolve_lemma
from whytac.search.terms import Term, is_variable_equation

ON_GOAL = PredicateTable(Domain.GOAL)
_CONNECTIVES = (labels.AND, labels.OR, labels.NOT, labels.IFF)
_MAX_CONSTRUCTORS = 12


def _has_head(paths: tuple[str, ...], view: GoalView) -> bool:
    """Return whether the head of the conclusion is one of `paths`."""
    return view.conclusion.has_head(*paths)


for _name, _english, _paths in (
    ("goal_is_negation", "a negation", (labels.NOT,)),
    ("goal_is_conjunction", "a conjunction", (labels.AND,)),
    ("goal_is_disjunction", "a disjunction", (labels.OR,)),
    ("goal_is_equivalence", "an equivalence", (labels.IFF,)),
    ("goal_is_true", "`True`", (labels.TRUE,)),
    ("goal_is_false", "`False`", (labels.FALSE,)),
    ("goal_is_proper", "that a function respects a relation", ("Coq.Classes.Morphisms.Proper",)),
):
    ON_GOAL.add(_name, f"the goal is {_english}", functools.partial(_has_head, _paths))
ON_GOAL.add(
    "goal_is_existential",
    "the goal asks for a witness",
    functools.partial(_has_head, (labels.EXISTS, "Coq.Init.Specif.sig", "Coq.Init.Specif.sigT")),
)
ON_GOAL.add(
    "goal_is_product",
    "the goal starts with `forall` or an implication",
    lambda view: view.conclusion.is_product,
)
for _name, _english, _test in (
    ("goal_is_equation", "the goal is an equation", lambda view: view.conclusion.is_equation),
    (
        "goal_is_defined",
        "the goal's head is a definition",
        lambda view: view.conclusion.kind == TermKind.CONST,
    ),
    ("has_evars", "the goal has an existential variable", lambda view: view.goal.has_evars),
    ("has_no_hypothesis", "there is no hypothesis", lambda view: not view.local_propositions),
):
    ON_GOAL.add(_name, _english, _test, is_explanatory=False)


def _get_sides(view: GoalView) -> tuple[Term, ...]:
    """Return the last two arguments of the conclusion if it may be a relation, or else nothing."""
    conclusion = view.conclusion.get_conclusion()
    is_relation = conclusion.kind in (TermKind.IND, TermKind.CONST, TermKind.VAR)
    is_relation &= len(conclusion.arguments) >= 2
    is_relation &= not conclusion.has_head(labels.AND, labels.OR, labels.EXISTS)
    return conclusion.arguments[-2:] if is_relation else ()


@ON_GOAL.define("sides_identical", "the goal relates {term} to itself")
def find_repeated_side(view: GoalView) -> Term | None:
    """Return the side of a conclusion whose two sides are the same term."""
    sides = _get_sides(view)
    return sides[0] if sides and sides[0] is sides[1] else None


def _find_shared_head(kinds: tuple[TermKind, ...], view: GoalView) -> Term | None:
    """Return a side of an equation whose different sides have one head, which is among `kinds`."""
    if not view.conclusion.is_equation:
        return None
    _, left, right = view.conclusion.arguments
    is_shared = left is not right and left.kind in kinds and left.name == right.name
    return left if is_shared else None


ON_GOAL.add(
    "sides_share_constructor",
    "both sides start with {constructor}",
    functools.partial(_find_shared_head, (TermKind.CONSTRUCT,)),
)
ON_GOAL.add(
    "sides_share_function",
    "both sides apply {function}",
    functools.partial(_find_shared_head, (TermKind.CONST, TermKind.VAR)),
)


@ON_GOAL.define(
    "denies_clash", "the goal assumes or denies that two different constructors are equal"
)
def denies_clash(view: GoalView) -> bool:
    """Return whether the conclusion negates, or assumes, an equation of distinct constructors."""
    conclusion = view.conclusion.get_conclusion()
    equations = list(conclusion.arguments if conclusion.has_head(labels.NOT) else ())
    term = view.conclusion
    while term.is_product:
        equations.append(term.arguments[0])
        term = term.arguments[1]
    return any(
        left.kind == right.kind == TermKind.CONSTRUCT and left.name != right.name
        for _, left, right in (equation.arguments for equation in equations if equation.is_equation)
    )


def _are_congruent(left: Term, right: Term, equal_pairs: set[tuple[Term, Term]]) -> bool:
    """Return whether `left` and `right` differ only in subterms that are among `equal_pairs`."""
    if left is right or (left, right) in equal_pairs:
        return True
    has_same_head = left.name == right.name and len(left.arguments) == len(right.arguments) > 0
    return has_same_head and all(
        _are_congruent(*pair, equal_pairs)
        for pair in zip(left.arguments, right.arguments, strict=True)
    )


@ON_GOAL.define("sides_equated", "the two sides differ only in terms that the hypotheses equate")
def has_equated_sides(view: GoalView) -> bool:
    """Return whether one or two equations of the context equate each difference of the sides."""
    if not view.conclusion.is_equation or find_repeated_side(view):
        return False
    equations = [e.type.arguments[1:] for e in view.propositions if e.type.is_equation]
    pairs = {pair for left, right in equations for pair in ((left, right), (right, left))}
    pairs |= {(a, d) for (a, b), (c, d) in itertools.product(pairs, repeat=2) if b is c}
    return _are_congruent(view.conclusion.arguments[1], view.conclusion.arguments[2], pairs)


def _iterate_atoms(term: Term) -> Iterator[Term]:
    """Yield the largest subterms of `term` that are not propositional connectives."""
    if term.kind == TermKind.ARROW or term.has_head(*_CONNECTIVES):
        for argument in term.arguments:
            yield from _iterate_atoms(argument)
    elif not term.has_head(labels.FALSE, labels.TRUE):
        yield term


@ON_GOAL.define(
    "is_propositional", "the goal is logic on facts that each occur again, in it or in a hypothesis"
)
def is_propositional(view: GoalView) -> bool:
    """Return whether each atom of the conclusion occurs again, in it or in a hypothesis."""
    body = view.conclusion
    while body.kind == TermKind.FORALL:
        body = body.arguments[1]
    atoms = list(_iterate_atoms(body))
    types = [entry.type for entry in view.local_propositions]
    assumed = {atom for type_ in types for atom in _iterate_atoms(type_)}
    is_compound = atoms != [view.conclusion] or view.conclusion not in types
    return bool(atoms) and is_compound and all(a in assumed or atoms.count(a) > 1 for a in atoms)


def _is_provable(view: GoalView, node: int) -> bool:
    """Return whether the subgoal at index `node` is reflexive, or follows from one hypothesis."""
    return bool(view.query.nodes["unary_mask"][node] & UnaryPredicate.FOLLOWS)


def _is_disjunct_provable(index: int, view: GoalView) -> bool:
    """Return whether the conclusion is a disjunction whose side at `index` follows in one step."""
    if not view.conclusion.has_head(labels.OR):
        return False
    return _is_provable(view, int(view.query.nodes["end"][1]) if index else 1)


for _index, _side in enumerate(("left", "right")):
    ON_GOAL.add(
        f"{_side}_disjunct_follows",
        f"the {_side} side of the disjunction is immediate",
        functools.partial(_is_disjunct_provable, _index),
    )


@ON_GOAL.define(
    "follows_by_logic", "the goal breaks down into parts that are reflexive or match a hypothesis"
)
def follows_by_logic(view: GoalView) -> bool:
    """Return whether a compound conclusion follows by `intro`, `split`, `left` and `right`."""
    is_compound = view.conclusion.is_product or view.conclusion.has_head(labels.AND, labels.OR)
    return is_compound and _is_provable(view, 0)


@ON_GOAL.define("constructor_concludes", "{constructor} can conclude the goal")
def find_concluding_constructor(view: GoalView) -> str | None:
    """Return the first constructor, of a predicate other than a connective, that matches."""
    is_connective = view.conclusion.has_head(*_CONNECTIVES, labels.EQ, labels.EXISTS)
    constructors = [] if is_connective else view.scope.get_constructors(view.conclusion)
    subjects = (resolve_lemma(view, item.name) for item in constructors[:_MAX_CONSTRUCTORS])
    return get_first(s.name for s in subjects if s and s.satisfies(UnaryPredicate.CONCLUDES_GOAL))


def _is_contradictory(view: GoalView, entry: ContextEntry) -> bool:
    """Return whether `entry` denies that a term equals itself, or denies another hypothesis."""
    if entry.satisfies(UnaryPredicate.CONTRADICTED):
        return True
    denied = (
        entry.type.arguments[0]
        if entry.type.has_head(labels.NOT) and entry.type.arguments
        else None
    )
    return bool(denied and denied.is_equation and denied.arguments[1] is denied.arguments[2])


def _find_hypothesis(
    test: Callable[[GoalView, ContextEntry], object], view: GoalView
) -> ContextEntry | None:
    """Return the newest hypothesis that passes `test`."""
    return get_first(entry for entry in view.propositions if test(view, entry))


_HYPOTHESIS_TESTS: dict[tuple[str, str], Callable[[GoalView, ContextEntry], object]] = {
    ("goal_is_assumed", "is exactly the goal"): lambda view, e: e.type is view.conclusion,
    ("hypothesis_proves", "concludes the goal, and each of its premises matches a hypothesis"): (
        lambda _view, e: (
            e.type.is_product
            and e.satisfies(UnaryPredicate.CONCLUDES_GOAL)
            and e.satisfies(UnaryPredicate.PREMISES_ASSUMED)
        )
    ),
    ("hypothesis_concludes", "has a conclusion that matches the goal"): (
        lambda _view, e: e.satisfies(UnaryPredicate.CONCLUDES_GOAL)
    ),
    ("converse_is_assumed", "is the goal with its sides swapped"): (
        lambda view, e: (
            e.type is not view.conclusion
            and not view.conclusion.is_product
            and e.type.name == view.conclusion.name
            and e.type.arguments[:-2] == view.conclusion.arguments[:-2]
            and e.type.arguments[:-3:-1] == _get_sides(view) != ()
        )
    ),
    ("hypothesis_clashes", "equates two different constructors, which is impossible"): (
        lambda _view, e: e.satisfies(UnaryPredicate.DISTINCT_CONSTRUCTORS)
    ),
    ("hypothesis_contradicts", "is false, or denies something that holds"): _is_contradictory,
    ("hypothesis_defines_variable", "equates a variable with another term"): (
        lambda _view, e: is_variable_equation(e.type)
    ),
    ("hypothesis_refutes", "concludes a negation, which may give a contradiction"): (
        lambda _view, e: e.type.get_conclusion().has_head(labels.NOT)
    ),
}
for (_name, _english), _hypothesis_test in _HYPOTHESIS_TESTS.items():
    ON_GOAL.add(
        _name, f"{{hypothesis}} {_english}", functools.partial(_find_hypothesis, _hypothesis_test)
    )


@ON_GOAL.define("is_in_induction", "there is an induction hypothesis", is_explanatory=False)
def has_induction_hypothesis(view: GoalView) -> bool:
    """Return whether the context has an induction hypothesis."""
    return any(entry.is_induction_hypothesis for entry in view.local_propositions)


@ON_GOAL.define(
    "is_unrelated", "no hypothesis shares a variable with the goal", is_explanatory=False
)
def is_unrelated(view: GoalView) -> bool:
    """Return whether there are hypotheses, and none has a variable of the conclusion."""
    variables = view.conclusion.variables - view.parameters
    entries = view.local_propositions
    return bool(entries) and all(variables.isdisjoint(entry.type.variables) for entry in entries)
