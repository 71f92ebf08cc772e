"""Predicates on the hypothesis or the lemma that a tactic uses."""

import functools
from collections.abc import Callable

import numpy as np

from whytac.corpus import labels
from whytac.corpus.nodes import Connective, Operand
from whytac.corpus.symbols import GLOBAL_KINDS, TermKind, get_base_name
from whytac.premises.selection import find_instances
from whytac.rules.binary import BinaryPredicate, find_use_in_hypothesis
from whytac.rules.term_matching import SUBSTITUTION_SHAPE, find_occurrence, find_operand
from whytac.rules.unary import UnaryPredicate
from whytac.search.facts import IS_TRUE, Fact
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.predicates.definition import Domain, PredicateTable, get_first
from whytac.search.scoring.action import Action, Subject
from whytac.search.terms import Term, is_variable_equation

ON_STATEMENT, ON_HYPOTHESIS = PredicateTable(Domain.STATEMENT), PredicateTable(Domain.HYPOTHESIS)
ON_ACTION = PredicateTable(Domain.ACTION)
_BOOLEANS = ("Coq.Init.Datatypes.true", "Coq.Init.Datatypes.false")
_Unary = UnaryPredicate


def _get_fact(subject: Subject) -> Fact:
    """Return the statement of `subject`."""
    assert subject.fact, "a predicate on statements is tested only on a subject that has one"
    return subject.fact


def _satisfies_all(
    predicates: tuple[UnaryPredicate, ...], _view: GoalView, subject: Subject
) -> bool:
    """Return whether all `predicates` hold of `subject`."""
    return all(map(subject.satisfies, predicates))


for _name, _english, _predicates, _is_explanatory in (
    (
        "concludes_goal",
        "the conclusion of {subject} matches the goal",
        (_Unary.CONCLUDES_GOAL,),
        True,
    ),
    (
        "premises_assumed",
        "each premise that {subject} leaves for this goal matches a hypothesis",
        (_Unary.PREMISES_ASSUMED, _Unary.HAS_PREMISE),
        True,
    ),
    (
        "simplifies",
        "the right side of {subject} is smaller than its left, with implicit arguments counted",
        (_Unary.SHRINKS, _Unary.EQUATION),
        True,
    ),
    (
        "clashes",
        "{subject} equates two different constructors",
        (_Unary.DISTINCT_CONSTRUCTORS,),
        True,
    ),
    (
        "same_constructor",
        "both sides of {subject} start with the same constructor, which is injective",
        (_Unary.SAME_CONSTRUCTOR,),
        True,
    ),
    (
        "is_contradicted",
        "{subject} is false, or denies another hypothesis",
        (_Unary.CONTRADICTED,),
        True,
    ),
    ("is_determined", "the goal fixes every variable of {subject}", (_Unary.DETERMINED,), False),
    ("fits_closely", "{subject} matches a large part of the goal", (_Unary.CLOSE_MATCH,), False),
    ("has_premise", "{subject} has a premise", (_Unary.HAS_PREMISE,), False),
    ("is_equation", "{subject} is an equation or an equivalence", (_Unary.EQUATION,), True),
    ("is_new", "the last step produced {subject}", (_Unary.NEW,), False),
    ("is_newest", "{subject} is last in the context", (_Unary.NEWEST,), False),
):
    ON_STATEMENT.add(
        _name,
        _english,
        functools.partial(_satisfies_all, _predicates),
        is_explanatory=_is_explanatory,
    )


def _create_substitution() -> np.ndarray:
    """Return a work array for the matching kernels."""
    return np.empty(SUBSTITUTION_SHAPE, np.int64)


def _get_rewritable_term(view: GoalView, fact: Fact, index: int) -> Term | None:
    """Return the term at node `index`, which an operand of `fact` matches, unless it is a type.

    The last two arguments of a law such as `@commutative nat nat addn` are no sides to rewrite.
    """
    term = view.get_term(index)
    is_type = term.kind == TermKind.IND or view.is_parameter_term(term)
    return None if is_type and not fact.is_equation else term


def _find_rewritten_term(
    operand: Operand, predicate: UnaryPredicate, view: GoalView, subject: Subject
) -> Term | None:
    """Return the subterm of the conclusion that the side `operand` of `subject` matches."""
    if not subject.satisfies(predicate):
        return None
    fact = _get_fact(subject)
    side = find_operand(fact.nodes, fact.root, operand.value)
    index = find_occurrence(fact.nodes, side, fact.nodes, 0, _create_substitution())
    return _get_rewritable_term(view, fact, index)


def _find_use_in_target(relation: BinaryPredicate, view: GoalView, action: Action) -> Term | None:
    """Return the subterm of the target of `action` at which its subject applies by `relation`."""
    if not (action.target and action.subject and (fact := action.subject.fact)):
        return None
    index = find_use_in_hypothesis(
        fact.nodes, relation.value, fact.root, action.target.root, _create_substitution()
    )
    if index < 0:
        return None
    is_rewrite = relation is not BinaryPredicate.APPLIES_IN
    return _get_rewritable_term(view, fact, index) if is_rewrite else view.get_term(index)


for _side, _operand, _predicate, _relation in (
    ("left", Operand.LEFT, _Unary.LEFT_IN_GOAL, BinaryPredicate.REWRITES),
    ("right", Operand.RIGHT, _Unary.RIGHT_IN_GOAL, BinaryPredicate.REWRITES_BACK),
):
    ON_STATEMENT.add(
        f"{_side}_matches",
        f"the {_side} {{side}} of {{subject}} matches {{term}} in the goal",
        functools.partial(_find_rewritten_term, _operand, _predicate),
    )
    ON_ACTION.add(
        f"{_side}_matches_target",
        f"the {_side} {{side}} of {{subject}} matches {{term}} in {{target}}",
        functools.partial(_find_use_in_target, _relation),
    )
ON_ACTION.add(
    "premise_matches_target",
    "{target} is a premise of {subject}",
    functools.partial(_find_use_in_target, BinaryPredicate.APPLIES_IN),
)


@ON_STATEMENT.define(
    "is_constructor", "{subject} is one of the rules that define the goal's predicate"
)
def is_goal_constructor(view: GoalView, subject: Subject) -> bool:
    """Return whether `subject` is a constructor of the inductive type of the conclusion."""
    names = (get_base_name(item.name) for item in view.scope.get_constructors(view.conclusion))
    return subject.entry is None and get_base_name(subject.name) in names


@ON_STATEMENT.define("describes_term", "{subject} states a fact about {term}, which occurs here")
def find_described_term(view: GoalView, subject: Subject) -> Term | None:
    """Return a call of the goal or of a hypothesis that a call in the lemma `subject` matches."""
    fact = _get_fact(subject)
    if subject.entry or subject.satisfies(_Unary.CONCLUDES_GOAL):
        return None
    if not len(find_instances(fact.nodes, fact.root, view.query.nodes)):
        return None
    statement, substitution = fact.nodes[fact.root :], _create_substitution()
    is_call = (statement["kind"] == TermKind.CONST) & (statement["arity"] > 0)
    occurrences = (
        find_occurrence(fact.nodes, pattern, fact.nodes, root, substitution)
        for pattern in (fact.root + np.flatnonzero(is_call)).tolist()[::-1]
        for root in (0, *(entry.root for entry in view.local_propositions))
    )
    return get_first(view.get_term(index) for index in occurrences if index >= 0)


@ON_STATEMENT.define(
    "shares_predicate", "{subject} concludes a fact about {function}, as the goal does"
)
def find_shared_predicate(view: GoalView, subject: Subject) -> Term | None:
    """Return the conclusion if it has the head, not `=`, of the conclusion of `subject`."""
    conclusion = view.conclusion
    is_shared = _get_fact(subject).conclusion["name"] == view.query.nodes["name"][0]
    is_specific = conclusion.kind in GLOBAL_KINDS and not conclusion.has_head(labels.EQ, IS_TRUE)
    return conclusion if is_shared and is_specific else None


_FACT_TESTS: dict[tuple[str, str], Callable[[Fact], object]] = {
    ("is_local", "is stated in this file"): lambda fact: fact.is_in_current_file,
    ("is_generic", "only compares two variables"): lambda fact: fact.has_generic_conclusion,
    ("is_equivalence", "is an equivalence"): lambda fact: fact.conclusion["name"] == Connective.IFF,
    ("moves_constructor", "rewrites a call on a constructor"): (
        lambda fact: fact.is_equation and fact.has_constructor_argument(is_reversed=False)
    ),
    ("moves_constructor_back", "rewrites to a call on a constructor"): (
        lambda fact: fact.is_equation and fact.has_constructor_argument(is_reversed=True)
    ),
}
for (_name, _english), _fact_test in _FACT_TESTS.items():
    ON_STATEMENT.add(
        _name,
        f"{{subject}} {_english}",
        lambda _view, subject, test=_fact_test: test(_get_fact(subject)),
        is_explanatory=False,
    )
for _name, _english, _connective in (
    ("gives_conjunction", "a conjunction", Connective.AND),
    ("gives_disjunction", "a disjunction, with one case for each side", Connective.OR),
    ("gives_witness", "that a witness exists", Connective.EXISTS),
    ("gives_negation", "a negation", Connective.NOT),
):
    ON_STATEMENT.add(
        _name,
        f"{{subject}} concludes {_english}",
        lambda _view, subject, name=_connective: _get_fact(subject).conclusion["name"] == name,
    )


def _is_boolean_fact(_view: GoalView, entry: ContextEntry) -> bool:
    """Return whether `entry` gives the value of a boolean call."""
    type_ = entry.type
    is_equation = type_.is_equation and type_.arguments[2].has_head(*_BOOLEANS)
    return type_.has_head(IS_TRUE) or (is_equation and bool(type_.arguments[1].arguments))


ON_HYPOTHESIS.add(
    "is_goal", "{subject} is exactly the goal", lambda view, e: e.type is view.conclusion
)
ON_HYPOTHESIS.add(
    "is_induction_hypothesis",
    "{subject} is the induction hypothesis",
    lambda _view, e: e.is_induction_hypothesis,
)
ON_HYPOTHESIS.add(
    "defines_variable",
    "{subject} equates a variable with another term",
    lambda _view, e: is_variable_equation(e.type),
)
ON_HYPOTHESIS.add(
    "is_boolean_fact", "{subject} gives the result of a boolean test", _is_boolean_fact
)
ON_HYPOTHESIS.add(
    "is_quantified",
    "{subject} holds for all values",
    lambda _view, e: e.type.kind == TermKind.FORALL,
    is_explanatory=False,
)
ON_HYPOTHESIS.add(
    "is_of_section",
    "{subject} is assumed by the section",
    lambda _view, e: e.is_section_variable,
    is_explanatory=False,
)
ON_HYPOTHESIS.add(
    "is_order",
    "{subject} is an inequality",
    lambda _view, e: e.type.has_head("Coq.Init.Peano.le", "Coq.Init.Peano.lt"),
    is_explanatory=False,
)
ON_HYPOTHESIS.add(
    "was_used",
    "an earlier step used {subject}",
    lambda view, e: e.name in view.used_names,
    is_explanatory=False,
)
ON_ACTION.add(
    "target_is_boolean_fact",
    "{target} gives the result of a boolean test",
    lambda view, a: a.target and _is_boolean_fact(view, a.target),
)


@ON_HYPOTHESIS.define("hides_structure", "{subject} is stated through {definition}")
def find_hiding_definition(view: GoalView, entry: ContextEntry) -> Term | None:
    """Return the type of `entry` if its head is a transparent constant other than `not`."""
    is_defined = not entry.type.has_head(labels.NOT, IS_TRUE) and view.scope.get_definition(
        entry.type
    )
    return entry.type if is_defined else None


@ON_HYPOTHESIS.define("has_assumed_premise", "{hypothesis} is a premise of {subject}")
def find_assumed_premise(view: GoalView, entry: ContextEntry) -> ContextEntry | None:
    """Return the newest hypothesis that is an instance of a premise of `entry`."""
    nodes, relation = view.query.nodes, BinaryPredicate.APPLIES_IN.value
    others = view.local_propositions if entry.satisfies(_Unary.HAS_PREMISE) else ()
    substitution = _create_substitution()
    return get_first(
        other
        for other in others
        if find_use_in_hypothesis(nodes, relation, entry.root, other.root, substitution) >= 0
    )
