"""Predicates on how the goal computes, which come from the definitions in the environment."""

from collections.abc import Iterable, Iterator

from whytac.corpus.environment import TacticSuccess
from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.predicates.definition import Domain, PredicateTable, get_first
from whytac.search.scoring.action import Action
from whytac.search.terms import Term

ON_GOAL, ON_TERM = PredicateTable(Domain.GOAL), PredicateTable(Domain.TERM)
ON_DEFINITION, ON_ACTION = PredicateTable(Domain.DEFINITION), PredicateTable(Domain.ACTION)
_CONVERSION_TIMEOUT = 0.05


def _iterate_recursions(view: GoalView, terms: Iterable[Term]) -> Iterator[tuple[Term, Term]]:
    """Yield each call of a fixpoint among `terms`, with the argument that it recurses on."""
    for call in terms:
        definition = view.scope.get_definition(call) if call.variables else None
        if definition and (index := definition.recursive_index) is not None:
            yield from ((call, argument) for argument in call.arguments[index : index + 1])


def _is_redex(view: GoalView, term: Term) -> bool:
    """Return whether `term` is a beta redex, or a `match` or a call that inspects a constructor."""
    if term.kind in (TermKind.CASE, TermKind.APP):
        return term.arguments[0].kind in (TermKind.CONSTRUCT, TermKind.LAMBDA)
    if all(argument.kind != TermKind.CONSTRUCT for argument in term.arguments):
        return False
    if not (definition := view.scope.get_definition(term)):
        return False
    index = definition.recursive_index
    indices = definition.matched_indices if index is None else [index]
    return bool(indices) and all(
        index < len(term.arguments) and term.arguments[index].kind == TermKind.CONSTRUCT
        for index in indices
    )


@ON_GOAL.define("reduces", "{term} reduces by computation")
def find_redex(view: GoalView) -> Term | None:
    """Return the first subterm of the conclusion that reduces."""
    return get_first(term for term in view.conclusion_subterms if _is_redex(view, term))


@ON_GOAL.define("reduces_in_hypothesis", "{term} in {hypothesis} reduces by computation")
def find_hypothesis_redex(view: GoalView) -> tuple[Term, ContextEntry] | None:
    """Return the first subterm of a hypothesis that reduces, and that hypothesis."""
    return get_first(
        (term, entry)
        for entry in view.local_propositions
        for term in entry.type.iterate_subterms()
        if _is_redex(view, term)
    )


@ON_GOAL.define("sides_convertible", "the two sides are equal after computation")
def has_convertible_sides(view: GoalView) -> bool:
    """Return whether the conclusion is an equation of different terms that Coq can convert."""
    conclusion = view.conclusion.get_conclusion()
    if not conclusion.is_equation or conclusion.arguments[1] is conclusion.arguments[2]:
        return False
    if view.is_known_nontrivial or view.goal.has_evars:
        return False
    outcomes = view.scope.context.environment.try_tactics(
        view.state, ["intros; exact Logic.eq_refl"], timeout=_CONVERSION_TIMEOUT, strict=False
    )
    return isinstance(outcomes[0], TacticSuccess)


@ON_GOAL.define("has_stuck_match", "a `match` in the goal is stuck on {term}")
def find_stuck_scrutinee(view: GoalView) -> Term | None:
    """Return the first scrutinee in the conclusion that is not a constructor."""
    scrutinees = (t.arguments[0] for t in view.conclusion_subterms if t.kind == TermKind.CASE)
    return get_first(term for term in scrutinees if term.kind != TermKind.CONSTRUCT)


@ON_GOAL.define(
    "is_closed", "the goal has no variables, so it can be computed", is_explanatory=False
)
def is_closed(view: GoalView) -> bool:
    """Return whether the conclusion has arguments, but no variable and no binder."""
    conclusion = view.conclusion
    has_binder = any(term.free_depth or term.is_product for term in view.conclusion_subterms)
    return bool(conclusion.arguments) and not conclusion.variables and not has_binder


@ON_TERM.define("recurses_on", "{function} recurses on {subject}")
def find_recursion(view: GoalView, term: Term) -> Term | None:
    """Return the first call in the conclusion that recurses on `term`."""
    recursions = _iterate_recursions(view, view.conclusion_subterms)
    return get_first(call for call, argument in recursions if argument is term)


@ON_TERM.define("recurses_on_in_hypothesis", "{function} recurses on {subject} in {hypothesis}")
def find_hypothesis_recursion(view: GoalView, term: Term) -> tuple[Term, ContextEntry] | None:
    """Return the first call in a hypothesis that recurses on `term`, and that hypothesis."""
    return get_first(
        (call, entry)
        for entry in view.local_propositions
        if term.variables <= entry.type.variables
        for call, argument in _iterate_recursions(view, entry.type.iterate_subterms())
        if argument is term
    )


@ON_TERM.define(
    "only_recursed_on", "every function that the goal applies to {subject} recurses on it"
)
def is_only_recursed_on(view: GoalView, term: Term) -> bool:
    """Return whether the conclusion has several calls on `term`, and all recurse on it."""
    calls = [
        t
        for t in view.conclusion_subterms
        if t.kind in (TermKind.CONST, TermKind.VAR) and term in t.arguments
    ]
    recursions = [call for call, argument in _iterate_recursions(view, calls) if argument is term]
    return len(recursions) == len(calls) > 1


@ON_TERM.define("is_inspected_by", "{function} is defined by cases on {subject}")
def find_inspecting_call(view: GoalView, term: Term) -> Term | None:
    """Return the first call that matches on `term`, and does not recurse on it."""
    return get_first(
        call
        for call in view.subterms
        if term in call.arguments and (definition := view.scope.get_definition(call))
        for index in definition.matched_indices
        if index != definition.recursive_index and call.arguments[index : index + 1] == (term,)
    )


def _has_match_on(terms: Iterable[Term], scrutinee: Term) -> bool:
    """Return whether one of `terms` is a `match` on `scrutinee`."""
    return any(term.kind == TermKind.CASE and term.arguments[0] is scrutinee for term in terms)


@ON_TERM.define("blocks_match", "an `if` or a `match` in the goal is stuck on {subject}")
def is_scrutinee(view: GoalView, term: Term) -> bool:
    """Return whether a `match` in the conclusion inspects `term`."""
    return _has_match_on(view.conclusion_subterms, term)


@ON_TERM.define(
    "blocks_match_in_hypothesis", "an `if` or a `match` in {hypothesis} is stuck on {subject}"
)
def find_blocked_hypothesis(view: GoalView, term: Term) -> ContextEntry | None:
    """Return the first hypothesis with a `match` that inspects `term`."""
    entries = view.local_propositions if _has_match_on(view.subterms, term) else ()
    return get_first(e for e in entries if _has_match_on(e.type.iterate_subterms(), term))


def _iterate_changing(view: GoalView, action: Action) -> Iterator[tuple[Term, Term]]:
    """Yield each variable that changes in a recursion on the subject of `action`, and the call."""
    subject = action.subject.term if action.subject else None
    for call, argument in _iterate_recursions(view, view.subterms) if subject else ():
        if argument is subject and (definition := view.scope.get_definition(call)):
            for index, other in enumerate(call.arguments):
                if (
                    index in definition.changing_indices
                    and other.is_variable
                    and other is not subject
                ):
                    yield other, call


@ON_ACTION.define(
    "generalizes_changing",
    "{variable} changes in the recursive call of {function}, so it is generalized",
)
def find_generalized_change(view: GoalView, action: Action) -> tuple[Term, Term] | None:
    """Return a variable that `action` reverts, and the call in whose recursion it changes."""
    pairs = _iterate_changing(view, action) if action.reverted else ()
    return get_first(pair for pair in pairs if pair[0].name in action.reverted)


@ON_ACTION.define(
    "fixes_changing",
    "{variable} changes in the recursive call of {function}, but stays fixed",
    is_explanatory=False,
)
def find_fixed_change(view: GoalView, action: Action) -> tuple[Term, Term] | None:
    """Return a variable that an induction leaves fixed, and the call in which it changes."""
    pairs = _iterate_changing(view, action) if action.family.startswith("induction") else ()
    return get_first(pair for pair in pairs if pair[0].name not in action.reverted)


@ON_DEFINITION.define("heads_goal", "the goal is stated through the definition {subject}")
def is_goal_head(view: GoalView, term: Term) -> bool:
    """Return whether the conclusion applies the definition of `term`."""
    return view.conclusion.get_conclusion().name == term.name


@ON_DEFINITION.define("heads_side", "a side of the goal applies the definition {subject}")
def is_side_head(view: GoalView, term: Term) -> bool:
    """Return whether one of the last two arguments of the conclusion applies it."""
    return any(side.name == term.name for side in view.conclusion.get_conclusion().arguments[-2:])


@ON_DEFINITION.define("heads_hypothesis", "{hypothesis} is stated through the definition {subject}")
def find_defined_hypothesis(view: GoalView, term: Term) -> ContextEntry | None:
    """Return the first hypothesis that applies the definition of `term`."""
    return get_first(entry for entry in view.local_propositions if entry.type.name == term.name)


@ON_DEFINITION.define("hides_match", "the definition {subject} hides a `match` on its argument")
def hides_match(view: GoalView, term: Term) -> bool:
    """Return whether the definition of `term` matches on a parameter, and is not recursive."""
    definition = view.scope.get_definition(term)
    return bool(definition and definition.matched_indices and definition.recursive_index is None)


@ON_DEFINITION.define("is_defined_here", "{subject} is defined in this file", is_explanatory=False)
def is_defined_in_file(view: GoalView, term: Term) -> bool:
    """Return whether the definition of `term` is local, or in the open file."""
    return term.kind == TermKind.VAR or term.name.startswith(view.scope.library_prefix)
