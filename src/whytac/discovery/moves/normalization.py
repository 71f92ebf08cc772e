"""Steps that keep a goal provable and make it simpler. The first that works is kept."""

from collections.abc import Iterator

from whytac.discovery import matching
from whytac.discovery.rules import is_induction_name
from whytac.discovery.view import Proposal, SequentView
from whytac.refuting import terms
from whytac.refuting.terms import Term
from whytac.search.moves.normalization import create_inversion
from whytac.search.step import Step, Tactic


def generate_normalizations(view: SequentView) -> Iterator[Proposal]:
    """Yield the safe steps, those that do not split the goal first."""
    for step in _generate_steps(view):
        yield Proposal(step=step, is_safe=True)


def _generate_steps(view: SequentView) -> Iterator[Step]:
    """Yield the steps of `generate_normalizations`."""
    theory, connective = view.theory, view.theory.get_connective(view.conclusion)
    if view.conclusion.kind == "forall" or connective == "not":
        yield view.simplify_after("intro" if connective else "intros")
        return
    for name, fact in view.facts.items():
        if theory.get_connective(fact) in ("and", "ex"):
            yield view.simplify_after(Tactic("destruct", (name,)))
        elif theory.get_connective(fact) == "eq":
            yield from _generate_equation_steps(view, name, *fact.arguments[1:])
    for name, statement in view.ground_hypotheses.items():
        if statement.kind == "forall" and (proof := _find_proof(view, statement.children[1])):
            yield (Tactic("specialize", (f"({name} {proof})",)),)
    for name in dict.fromkeys(term.name for term in view.subterms if _is_abbreviation(view, term)):
        yield view.simplify_after(Tactic("unfold", (name,), clause="in *"))
    for name, fact in view.facts.items():
        if has_constructor_index(view, fact) and len(theory.list_applicable_constructors(fact)) < 2:
            yield view.simplify_after(*create_inversion(name))
    for name, fact in view.facts.items():
        if theory.get_connective(fact) == "or":
            yield (Tactic("destruct", (name,)),)
    # Before an induction, the proof of each conjunct may need the hypothesis for the other.
    if connective in ("and", "iff") and view.is_below_induction:
        yield (Tactic("split"),)


def has_constructor_index(view: SequentView, fact: Term) -> bool:
    """Return whether `fact` is a derivation of which an index starts with a constructor."""
    theory = view.theory
    return theory.is_derivation(fact) and any(map(theory.is_constructor, theory.get_indices(fact)))


def _generate_equation_steps(
    view: SequentView, name: str, left: Term, right: Term
) -> Iterator[Step]:
    """Yield the safe uses of the hypothesis `name`, which equates `left` and `right`."""
    theory, fixed = view.theory, view.theory.scope.section_variables
    if left == right:
        return
    if theory.is_constructor(left) and left.name == right.name:
        injection = Tactic("injection", (name,)), Tactic("clear", (name,))
        yield view.simplify_after(*injection, "intros", "subst")
    for is_reversed, old, new in ((False, left, right), (True, right, left)):
        if old in matching.list_occurrences(new):
            continue
        if terms.is_variable(old.text):
            if matching.format_term(old) not in fixed:
                yield view.simplify_after("subst")
        elif theory.is_constructor(new) and not theory.is_constructor(old):
            others = [item for other, item in view.ground_hypotheses.items() if other != name]
            # An induction hypothesis about a compound value is a rewrite in either direction.
            is_value = not is_induction_name(name) or not terms.list_variables(new)
            if is_value and old in matching.list_subterms([view.conclusion, *others]):
                yield view.simplify_after(
                    view.create_rewrite(name, is_reversed=is_reversed, target="*")
                )


def _find_proof(view: SequentView, proposition: Term) -> str | None:
    """Return a hypothesis that states `proposition`, or `eq_refl` if that proves it."""
    is_equation = view.theory.get_connective(proposition) == "eq"
    is_trivial = is_equation and proposition.arguments[1] == proposition.arguments[2]
    return "eq_refl" if is_trivial else view.proofs.get(proposition)


def _is_abbreviation(view: SequentView, term: Term) -> bool:
    """Return whether `term` fully applies a definition that inspects none of its arguments."""
    theory, definition = view.theory, view.theory.get_definition(term)
    if not definition or definition.recursive_index is not None or definition.matched_indices:
        return False
    type_ = theory.reader.infer_type(term, view.variables)
    is_value = type_ is not None and type_.kind != "forall" and type_.text not in terms.TYPE_SORTS
    return is_value and not theory.is_arithmetic(term)
