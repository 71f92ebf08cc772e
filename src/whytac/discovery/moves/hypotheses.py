"""Using hypotheses: as rewrite rules, backward, and forward."""

import itertools
import string
from collections.abc import Iterator

from whytac.discovery import matching
from whytac.discovery.matching import Substitution
from whytac.discovery.rules import Rule, is_induction_name
from whytac.discovery.view import NOT_FAILED, PASSED, Proposal, SequentView
from whytac.refuting import terms
from whytac.refuting.screening.screen import Verdict
from whytac.refuting.terms import Term
from whytac.search.step import Tactic

_USE_COST, _UNTESTED_COST, _EQUATION_COST = 0.03, 0.4, 0.3
# An instance of a rule costs more for each earlier use of that rule.
_INSTANCE_COST, _REPEAT_COST = 0.1, 0.4
_MAX_INSTANCES, _MAX_REPEATS = 3, 2


def _generate_rewrites(
    view: SequentView, rule: Rule, target: str, cost: float, *, may_grow: bool = True
) -> Iterator[Proposal]:
    """Yield the rewrites with `rule` that match in the hypothesis `target`, or in the conclusion.

    Unless `may_grow`, none goes against the path order.
    """
    theory = view.theory
    if not (sides := theory.get_sides(rule.conclusion)) or sides[0] == sides[1]:
        return
    subterms = matching.list_occurrences(view.hypotheses[target] if target else view.conclusion)
    for is_reversed in (True, False) if theory.is_greater(*sides[::-1]) else (False, True):
        pattern, mark = sides[is_reversed], (rule.name, target, is_reversed)
        if not may_grow and theory.is_greater(sides[not is_reversed], pattern):
            continue
        is_undone = (rule.name, target, not is_reversed) in view.marks
        if is_undone or view.marks.count(mark) >= _MAX_REPEATS or not _has_call(view, pattern):
            continue
        matches = matching.iterate_matches(pattern, subterms, rule.variables, {})
        references = dict.fromkeys(_complete_instance(view, rule, values) for values in matches)
        for reference in [*filter(None, references)][: -_MAX_REPEATS - 1 : -1]:
            rewrite = view.create_rewrite(reference, is_reversed=is_reversed, target=target)
            verdicts = NOT_FAILED if rule.premises else None
            yield Proposal(
                step=view.simplify_after(rewrite), cost=cost, verdicts=verdicts, mark=mark
            )


def _complete_instance(view: SequentView, rule: Rule, values: Substitution) -> str | None:
    """Return `rule` as `rewrite` needs it, given the `values` that its pattern determines.

    Each other variable gets its namesake of the context. The result is None if there is none.
    """
    missing = rule.variables.difference(values)
    names = {item: matching.format_term(item).rstrip(string.digits) for item in missing}
    context_variables = {item: terms.create_local(name) for item, name in names.items()}
    if not all(item in view.variables for item in context_variables.values()):
        return None
    return (
        rule.format_instance({**values, **context_variables}, view.proofs) if missing else rule.name
    )


def _has_call(view: SequentView, term: Term) -> bool:
    """Return whether `term` is more than variables and constructors."""
    if view.theory.is_constructor(term):
        return any(_has_call(view, item) for item in view.theory.get_data_arguments(term))
    return not terms.is_variable(term.text)


def _generate_applications(view: SequentView, verdicts: frozenset[Verdict]) -> Iterator[Proposal]:
    """Yield `apply` with each rule that concludes the goal, if its premises get `verdicts`."""
    for rule in view.rules:
        values = matching.match_term(rule.conclusion, view.conclusion, rule.variables)
        if values is not None and rule.binders:
            if rule.variables <= values.keys():
                step = view.simplify_after(Tactic("apply", (rule.name,)))
            else:
                step = view.simplify_after(Tactic("eapply", (rule.name,)), "try eassumption")
            cost = _USE_COST + _REPEAT_COST * view.marks.count(mark := (rule.name, "applied"))
            yield Proposal(step=step, cost=cost, verdicts=verdicts, mark=mark)


def generate_hypothesis_uses(view: SequentView) -> Iterator[Proposal]:
    """Yield `apply` with rules whose premises pass tests, and rewrites that simplify the goal."""
    yield from _generate_applications(view, PASSED)
    for rule in view.rules:
        if rule.is_induction_hypothesis or rule.variables:
            yield from _generate_rewrites(view, rule, "", _USE_COST, may_grow=False)


def generate_forward_steps(view: SequentView) -> Iterator[Proposal]:
    """Yield steps that prove the premise of an implication, or instantiate a quantified rule.

    An equation is left to rewriting, in either direction, if it has no premise or has been used so.
    """
    for rule in view.rules:
        if rule.is_induction_hypothesis or rule.variables:
            yield from _generate_rewrites(view, rule, "", _USE_COST)
    for rule in view.rules:
        if rule.premises and not rule.variables and rule.premises[0] not in view.marks:
            yield from _generate_premise_proof(view, rule)
    for rule in view.rules:
        is_rewritten = any((rule.name, "", flag) in view.marks for flag in (False, True))
        if (
            rule.variables
            and not is_rewritten
            and (rule.premises or not view.theory.get_sides(rule.conclusion))
        ):
            yield from _generate_specializations(view, rule)
    yield from _generate_applications(view, NOT_FAILED)
    for rule, target in itertools.product(view.rules, view.facts):
        if rule.is_induction_hypothesis and not is_induction_name(target):
            yield from _generate_rewrites(view, rule, target, _USE_COST)


def _generate_premise_proof(view: SequentView, rule: Rule) -> Iterator[Proposal]:
    """Yield the assertion of the first premise of `rule`, unless tests show it not to follow."""
    premise = rule.premises[0]
    if premise != view.conclusion and (verdict := view.test_proposition(premise)) in NOT_FAILED:
        clause = f"as {view.create_fresh_name('H')}"
        step = (Tactic("assert", (matching.format_term(premise),), clause=clause),)
        cost = _USE_COST if verdict is Verdict.PASSED else _UNTESTED_COST
        yield Proposal(step=step, cost=cost, mark=premise)


def _generate_specializations(view: SequentView, rule: Rule) -> Iterator[Proposal]:
    """Yield the new instances of `rule` that the goal suggests. A lone one replaces the rule."""
    theory = view.theory
    is_arithmetic = theory.is_arithmetic(rule.conclusion)
    texts = []
    for values in view.list_instances(rule):
        premises = (matching.substitute_variables(item, values) for item in rule.premises)
        if is_arithmetic or not rule.premises or any(item in view.proofs for item in premises):
            texts.append(rule.format_instance(values, view.proofs))
    texts = [text for text in dict.fromkeys(texts) if (rule.name, text) not in view.marks]
    earlier_count = sum(isinstance(mark, tuple) and mark[0] == rule.name for mark in view.marks)
    cost = _INSTANCE_COST + _REPEAT_COST * earlier_count
    for text in texts[:_MAX_INSTANCES]:
        if len(texts) == 1 and rule.is_induction_hypothesis:
            tactic = Tactic("specialize", (text,))
        else:
            tactic = Tactic("pose proof", (text,), clause=f"as {view.create_fresh_name(rule.name)}")
        yield Proposal(step=view.simplify_after(tactic), cost=cost, mark=(rule.name, text))


def generate_equation_rewrites(view: SequentView) -> Iterator[Proposal]:
    """Yield rewrites with each plain equation, and `apply` with each negated fact."""
    for rule in view.rules:
        if not rule.is_induction_hypothesis and not rule.variables:
            yield from _generate_rewrites(view, rule, "", _EQUATION_COST)
    for name, fact in (
        view.facts.items() if view.theory.get_connective(view.conclusion) == "False" else ()
    ):
        if view.theory.get_connective(fact) == "not" and name not in view.marks:
            step = (Tactic("apply", (name,)),)
            yield Proposal(step=step, cost=_EQUATION_COST, verdicts=PASSED, mark=name)
