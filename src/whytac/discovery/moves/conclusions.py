"""Decomposing the conclusion, where tests say that the parts are true."""

import itertools
from collections.abc import Iterator

from whytac.discovery import matching
from whytac.discovery.view import NOT_FAILED, PASSED, Proposal, SequentView
from whytac.refuting import terms
from whytac.refuting.screening.screen import Verdict
from whytac.refuting.terms import Term
from whytac.search.step import Tactic

_STEP_COST, _CONSTRUCTOR_COST = 0.03, 0.15
_MAX_WITNESS_TESTS, _MAX_WITNESSES = 120, 2


def generate_congruences(view: SequentView) -> Iterator[Proposal]:
    """Yield `f_equal`, if the sides have one head and their arguments seem to be equal."""
    theory = view.theory
    if theory.get_connective(view.conclusion) != "eq":
        return
    _, left, right = view.conclusion.arguments
    if left.kind == right.kind == "app" and left.head == right.head:
        is_injective = theory.is_constructor(left)
        step = (Tactic("f_equal"),)
        if is_injective:
            yield Proposal(step=step, is_safe=True)
            return
        for first, second in zip(left.arguments, right.arguments, strict=False):
            type_ = theory.get_data_type(first, view.variables)
            if first != second and not (
                type_
                and view.test_proposition(
                    theory.signature.get_standard_term("eq", type_, first, second)
                )
                is Verdict.PASSED
            ):
                return
        yield Proposal(step=step, cost=_STEP_COST)


def generate_introductions(view: SequentView) -> Iterator[Proposal]:
    """Yield the constructors, the operands and the witnesses that may prove the conclusion."""
    theory, conclusion = view.theory, view.conclusion
    if theory.is_derivation(conclusion):
        for name in theory.list_applicable_constructors(conclusion):
            application = Tactic("eapply", (name,), alternatives=(f"apply {name}",))
            step = view.simplify_after(application, "try eassumption")
            yield Proposal(step=step, cost=_CONSTRUCTOR_COST, verdicts=NOT_FAILED)
    elif theory.get_connective(conclusion) in ("and", "iff"):
        yield Proposal(step=(Tactic("split"),))
    elif theory.get_connective(conclusion) == "or":
        for name in ("left", "right"):
            yield Proposal(step=(Tactic(name),), cost=_STEP_COST, verdicts=PASSED)
    elif theory.get_connective(conclusion) == "ex":
        yield from itertools.islice(_generate_witnesses(view), _MAX_WITNESSES)


def _generate_witnesses(view: SequentView) -> Iterator[Proposal]:
    """Yield `exists` with small terms for all leading quantifiers, if the rest then passes."""
    theory, body, pools = view.theory, view.conclusion, {}
    while theory.get_connective(body) == "ex":
        type_, predicate = body.arguments
        pools[variable := terms.create_variable()] = _list_small_terms(view, type_)
        body = terms.apply_term(predicate, [variable])
    combinations = itertools.islice(itertools.product(*pools.values()), _MAX_WITNESS_TESTS**2)
    ordered = sorted(combinations, key=lambda items: sum(map(matching.count_nodes, items)))
    for witnesses in ordered[:_MAX_WITNESS_TESTS]:
        values = dict(zip(pools, witnesses, strict=True))
        verdict = view.test_proposition(matching.substitute_variables(body, values))
        if verdict is Verdict.PASSED:
            tactic = Tactic("exists", tuple(map(matching.format_term, witnesses)), ", ")
            yield Proposal(step=view.simplify_after(tactic), cost=_STEP_COST)
        elif verdict is not Verdict.FAILED:
            return


def _list_small_terms(view: SequentView, type_: Term) -> list[Term]:
    """Return the goal's terms of `type_`, and its constructors applied to variables."""
    theory, type_ = view.theory, view.theory.reader.expand_type(type_)

    def select_terms(candidates: list[Term], expected: Term) -> list[Term]:
        return [t for t in candidates if theory.get_data_type(t, view.variables) == expected]

    view.workspace.symbols.add_type(type_, view.variables)
    variables, small_terms = (
        [*view.variables],
        select_terms([*view.variables, *view.subterms], type_),
    )
    for symbol in view.workspace.symbols.symbols:
        if symbol.result_type == type_ and theory.is_constructor(symbol.function):
            pools = [select_terms(variables, item) for item in symbol.argument_types]
            products = itertools.islice(itertools.product(*pools), _MAX_WITNESS_TESTS)
            small_terms += [terms.apply_term(symbol.function, items) for items in products]
    return [*dict.fromkeys(small_terms)]
