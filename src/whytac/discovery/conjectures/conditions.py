"""Finding the premise that makes a generalization true, where it is false without one.

The premise must hold of the terms that were generalized, and fail on every counterexample.
"""

import itertools

from whytac.discovery import matching
from whytac.discovery.conjectures.enumeration import TermBank
from whytac.discovery.conjectures.equations import CONFIRMATION_CASE_COUNT
from whytac.discovery.conjectures.generalization import Generalization, Generalizer
from whytac.discovery.conjectures.symbols import PROPOSITION, SymbolTable
from whytac.discovery.theory import Theory
from whytac.refuting import terms
from whytac.refuting.screening.cases import STEP_LIMIT
from whytac.refuting.screening.interpreter import Bindings, StepLimitError
from whytac.refuting.screening.screen import SCREEN_ERRORS
from whytac.refuting.terms import Term

_EXAMPLE_COUNT, _COUNTEREXAMPLE_COUNT = 24, 16
_MAX_CONDITION_SIZE, _MAX_CANDIDATES, _MAX_VARIABLES = 6, 6, 6


def find_conditional_generalization(
    theory: Theory, symbols: SymbolTable, base: Generalization
) -> Generalization | None:
    """Return `base` with variables for its linked calls and a premise about them, or None."""
    generalizer = Generalizer(theory)
    general = _replace_linked_calls(theory, Generalization(base.sequent, {}))
    sequent = general.sequent.drop_unused_variables()
    variables = {
        v: t for v in sequent.variables if (t := theory.get_data_type(v, sequent.variables))
    }
    if not general.values or len(variables) > _MAX_VARIABLES:
        return None
    try:
        examples = _list_examples(theory, base, general)
        cases = theory.screen.iterate_cases(sequent, CONFIRMATION_CASE_COUNT)
        failures = [
            *itertools.islice((c for c, holds in cases if not holds), _COUNTEREXAMPLE_COUNT)
        ]
    except (StepLimitError, *SCREEN_ERRORS):
        return None
    if not examples or not failures:
        return None
    columns = {
        variable: (type_, tuple(case[variable.text] for case in examples + failures))
        for variable, type_ in variables.items()
    }
    symbols.add_terms(base.propositions, base.sequent.variables)
    atoms = [s for s in symbols.symbols if theory.get_connective(s.function) in ("", "eq")]
    target = (True,) * len(examples) + (False,) * len(failures)
    conditions = TermBank(atoms, columns).generate_terms(PROPOSITION, target, _MAX_CONDITION_SIZE)
    # An equation is found in both directions, and reads better with its constructor on the right.
    conditions = (
        c for c in conditions if not any(map(theory.is_constructor, theory.get_sides(c)[:1]))
    )
    for condition in itertools.islice(conditions, _MAX_CANDIDATES):
        candidate = general.replace_premises([*sequent.premises, condition])
        if condition != sequent.conclusion and generalizer.passes_tests(
            candidate, CONFIRMATION_CASE_COUNT
        ):
            values = {
                variable: matching.substitute_variables(value, base.values)
                for variable, value in general.values.items()
            }
            return generalizer.generalize_fully(candidate._replace(values=base.values | values))
    return None


def _list_linked_calls(theory: Theory, candidate: Generalization) -> list[Term]:
    """Return the calls in the conclusion that only a premise lets become variables.

    Those are the repeated calls, the largest first, or else the innermost that share a variable.
    """
    conclusion, variables = candidate.sequent.conclusion, candidate.sequent.variables
    calls = [
        term
        for term in matching.list_subterms([conclusion])
        if theory.is_call(term) and theory.get_data_type(term, variables)
    ]
    if repeated := [term for term in calls if candidate.count_occurrences(term) > 1]:
        return sorted(repeated, key=lambda term: -matching.count_nodes(term))
    arguments = {
        term: {item for item in terms.list_variables(term) if theory.get_data_type(item, variables)}
        for term in calls
        if term not in theory.get_sides(conclusion)
        and not any(map(theory.is_call, matching.list_occurrences(term)[1:]))
    }
    return [a for a in arguments if any(a != b and arguments[a] & arguments[b] for b in arguments)]


def _replace_linked_calls(theory: Theory, candidate: Generalization) -> Generalization:
    """Return `candidate` with a variable for each linked call, and for the calls on their parts.

    A premise that mentions a variable that is thereby hidden is dropped.
    """
    conclusion, hidden = candidate.sequent.conclusion, set[Term]()
    linked, subterms = _list_linked_calls(theory, candidate), matching.list_subterms([conclusion])
    for term in [*linked, *filter(theory.is_call, subterms)]:
        type_ = theory.get_data_type(term, candidate.sequent.variables)
        is_linked = term in linked and candidate.count_occurrences(term) > 0
        is_hidden = hidden.issuperset(terms.list_variables(term))
        if type_ and (is_linked or (is_hidden and candidate.count_occurrences(term))):
            candidate = candidate.replace_term(term, type_)
            hidden.update(terms.list_variables(term))
    hidden.difference_update(terms.list_variables(candidate.sequent.conclusion))
    premises = candidate.sequent.premises
    return candidate.replace_premises(
        [p for p in premises if hidden.isdisjoint(terms.list_variables(p))]
    )


def _list_examples(theory: Theory, base: Generalization, general: Generalization) -> list[Bindings]:
    """Return distinct cases of `base`, with values for the variables that `general` adds."""
    screen, variables = theory.screen, base.sequent.variables
    compiled = {
        variable.text: screen.interpreter.compile_term(screen.close_term(term, variables))
        for variable, term in general.values.items()
    }
    examples = {}
    for case, _ in screen.iterate_cases(base.sequent.drop_unused_variables(), 3 * _EXAMPLE_COUNT):
        values = {
            k: screen.interpreter.run_function(STEP_LIMIT, item, case)
            for k, item in compiled.items()
        }
        examples[*case.values()] = case | values
    return [*examples.values()][-_EXAMPLE_COUNT:]
