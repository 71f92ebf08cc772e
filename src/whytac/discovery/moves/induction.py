"""Induction on a derivation, or on a variable that a function recurses on."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from whytac.discovery import matching
from whytac.discovery.view import INDUCTED, Proposal, SequentView
from whytac.refuting import terms
from whytac.refuting.terms import Term
from whytac.search.step import Tactic

_MAX_VARIABLES = 3
_NESTED_INDUCTION_COST = 1.5
# What a call adds to the score of a variable: that it recurses on, that it also inspects, that it
# passes on, and that is in an argument that it changes.
_DECREASING_SCORE, _MATCHED_SCORE, _PASSIVE_SCORE, _CHANGING_SCORE = 1.0, 0.5, -0.2, -0.45
_HYPOTHESIS_FACTOR, _ARITHMETIC_FACTOR = 0.8, 0.3


def generate_inductions(view: SequentView) -> Iterator[Proposal]:
    """Yield inductions on derivations, and then on variables, with what must vary generalized."""
    cost = _NESTED_INDUCTION_COST * view.marks.count(INDUCTED)
    steps = [*_generate_on_derivations(view), *_generate_on_variables(view)]
    for tactics in dict.fromkeys(steps):
        introduction = ["intros"] * any(tactic.name == "revert" for tactic in tactics)
        yield Proposal(step=view.simplify_after(*tactics, *introduction), cost=cost, mark=INDUCTED)


def _list_data_variables(view: SequentView) -> list[Term]:
    """Return the variables in use that an induction may generalize."""
    theory, fixed = view.theory, view.theory.scope.section_variables
    return [
        variable
        for variable in view.sequent.drop_unused_variables().variables
        if theory.reader.expand_type(view.variables[variable]).text not in terms.SORTS
        and matching.format_term(variable) not in fixed
    ]


def _create_reversion(
    view: SequentView, variables: Collection[Term], extra_names: Collection[str] = ()
) -> tuple[Tactic, ...]:
    """Return the `revert` of `variables`, of the hypotheses about them, and of `extra_names`."""
    names = {matching.format_term(variable) for variable in variables}
    for name, statement in view.hypotheses.items():
        if any(variable in variables for variable in terms.list_variables(statement)):
            names.add(name)
    ordered = [entry.name for entry in view.goal.hypotheses if entry.name in names]
    reverted = (*ordered, *extra_names)
    return (Tactic("revert", reverted, has_optional_arguments=True),) * bool(reverted)


def _generate_on_derivations(view: SequentView) -> Iterator[tuple[Tactic, ...]]:
    """Yield an induction on each recursive derivation, with its compound indices remembered."""
    theory = view.theory
    for name, fact in view.facts.items():
        if not theory.is_derivation(fact) or not theory.is_recursive_type(fact):
            continue
        compound = [item for item in theory.get_indices(fact) if not terms.is_variable(item.text)]
        remembering, equations = [], []
        for index, term in enumerate(compound):
            equations.append(view.create_fresh_name(f"E{index or ''}"))
            clause = f"as {view.create_fresh_name(f'i{index or ""}')} eqn:{equations[-1]}"
            remembering.append(Tactic("remember", (matching.format_term(term),), clause=clause))
        fixed = {
            v for item in fact.arguments if item not in compound for v in terms.list_variables(item)
        }
        others = [item for item in _list_data_variables(view) if item not in fixed]
        reversion = _create_reversion(view, others, equations)
        # Once its indices are remembered, the derivation mentions no variable of `others`.
        reversion = tuple(
            Tactic(
                "revert", tuple(n for n in item.arguments if n != name), has_optional_arguments=True
            )
            for item in reversion
        )
        yield *remembering, *reversion, Tactic("induction", (name,))


def _score_variables(view: SequentView) -> tuple[dict[Term, float], set[Term]]:
    """Return the score of an induction on each term that is inspected, and the changing variables.

    Those are in an argument that a recursive call changes, or are what such a call recurses on.
    """
    theory, scores, changing = view.theory, defaultdict[Term, float](float), set[Term]()
    inspected, in_conclusion = set[Term](), matching.list_occurrences(view.conclusion)
    for term in view.subterms:
        decreasing, definition = theory.get_decreasing_argument(term), theory.get_definition(term)
        if not decreasing or not definition:
            continue
        factor = 1.0 if term in in_conclusion else _HYPOTHESIS_FACTOR
        factor *= _ARITHMETIC_FACTOR if theory.is_arithmetic(term) else 1.0
        for index, argument in enumerate(term.arguments):
            if index == definition.recursive_index or index in definition.matched_indices:
                inspected.add(argument)
                is_decreasing = index == definition.recursive_index
                scores[argument] += factor * (
                    _DECREASING_SCORE if is_decreasing else _MATCHED_SCORE
                )
            else:
                scores[argument] += factor * _PASSIVE_SCORE
            if index in definition.changing_indices:
                changing.update(terms.list_variables(argument), terms.list_variables(decreasing))
                for variable in terms.list_variables(argument):
                    is_other = terms.is_variable(decreasing.text) and variable != decreasing
                    scores[variable] += factor * _CHANGING_SCORE * is_other
    return {term: scores[term] for term in inspected}, changing


def _generate_on_variables(view: SequentView) -> Iterator[tuple[Tactic, ...]]:
    """Yield inductions that generalize what must vary, and then one that generalizes all."""
    theory, variables = view.theory, _list_data_variables(view)
    scores, changing = _score_variables(view)
    types = {
        variable: theory.reader.expand_type(view.variables[variable]) for variable in variables
    }
    recursive = [variable for variable in variables if theory.is_recursive_type(types[variable])]
    subjects = sorted(filter(scores.__contains__, recursive), key=lambda item: -scores[item])
    # A premise holds of the parts of one variable only if its other variables may vary.
    changing.update(v for fact in view.facts.values() for v in terms.list_variables(fact))
    if theory.is_derivation(view.conclusion):
        changing.update(variables)

    def create_induction(subject: Term, generalized: Collection[Term]) -> tuple[Tactic, ...]:
        others = [item for item in variables if item in generalized and item != subject]
        induction = Tactic("induction", (matching.format_term(subject),))
        return *_create_reversion(view, others), induction

    data = [
        variable for variable in changing if variable in types and types[variable].kind != "forall"
    ]
    for subject in subjects[:_MAX_VARIABLES]:
        yield create_induction(subject, data)
    for subject in subjects[:1] or recursive[:_MAX_VARIABLES]:
        yield create_induction(subject, variables)
