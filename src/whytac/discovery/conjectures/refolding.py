"""Turning a `match` that `simpl` has exposed back into the call that it came from."""

import itertools
from collections.abc import Iterator

from whytac.discovery import matching
from whytac.discovery.conjectures.symbols import SymbolTable
from whytac.discovery.theory import Theory
from whytac.refuting import terms
from whytac.refuting.screening.screen import Verdict
from whytac.refuting.screening.sequents import Sequent, Variables
from whytac.refuting.terms import Term

_MAX_CANDIDATES = 12


def refold_matches(theory: Theory, symbols: SymbolTable, term: Term, variables: Variables) -> Term:
    """Return `term` with a call instead of each `match` that tests find equal to one.

    Coq decides later whether the two are convertible.
    """
    for subterm in matching.list_subterms([term]):
        if subterm.kind != "match" or not (type_ := theory.get_data_type(subterm, variables)):
            continue
        for call in itertools.islice(
            _generate_calls(theory, symbols, subterm, variables), _MAX_CANDIDATES
        ):
            equation = theory.signature.get_standard_term("eq", type_, subterm, call)
            sequent = Sequent(variables, (), equation).drop_unused_variables()
            if theory.screen.test_sequent(sequent) is Verdict.PASSED:
                refolded = matching.replace_occurrences(
                    term, subterm, itertools.repeat(call).__next__
                )
                if matching.count_nodes(refolded) < matching.count_nodes(term):
                    return refold_matches(theory, symbols, refolded, variables)
    return term


def _generate_calls(
    theory: Theory, symbols: SymbolTable, match: Term, variables: Variables
) -> Iterator[Term]:
    """Yield the calls, on a constructor, of the functions that the branches of `match` call."""
    scrutinee, _, *branches = match.children
    subterms = (item for item in matching.list_subterms([match]) if not matching.has_match(item))
    parts = [(item, theory.get_data_type(item, variables)) for item in subterms]
    calls = (item for branch in branches for item in terms.iterate_subterms(branch.children[1]))
    for call in dict.fromkeys(filter(theory.is_recursive_call, calls)):
        arguments = [item if matching.is_closed(item) else scrutinee for item in call.arguments]
        binders, _ = terms.split_product(theory.signature.get_type(call.name))
        hidden = [
            b
            for b, item in zip(binders, call.arguments, strict=False)
            if not matching.is_closed(item)
        ]
        scrutinee_type = theory.get_data_type(scrutinee, variables)
        if not scrutinee_type or any(type_.name != scrutinee_type.name for _, type_ in hidden):
            continue
        index = theory.get_decreasing_index(call)
        type_ = theory.get_data_type(arguments[index], variables)
        for symbol in symbols.symbols:
            if symbol.result_type != type_ or not theory.is_constructor(symbol.function):
                continue
            pools = [
                [arguments[index]]
                if field == type_
                else [t for t, other in parts if other == field]
                for field in symbol.argument_types
            ]
            for fields in itertools.product(*pools) if type_ in symbol.argument_types else ():
                value = terms.apply_term(symbol.function, fields)
                yield terms.apply_term(
                    call.head, [*arguments[:index], value, *arguments[index + 1 :]]
                )
