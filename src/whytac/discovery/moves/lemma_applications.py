"""Closing a goal with a conjecture that generalizes it."""

import itertools
from collections.abc import Iterator

from whytac.discovery import matching
from whytac.discovery.conjectures.conditions import find_conditional_generalization
from whytac.discovery.conjectures.generalization import Generalization, Generalizer
from whytac.discovery.conjectures.refolding import refold_matches
from whytac.discovery.rules import is_induction_name
from whytac.discovery.view import Proposal, SequentView
from whytac.refuting import terms
from whytac.refuting.screening.sequents import Sequent
from whytac.refuting.terms import Term
from whytac.search.step import Tactic

_LEMMA_COST = 0.4
# Added for a conjecture that is a larger version of the statement that it helps to prove.
_DIVERGENCE_COST = 0.8
# Added for a statement that shows a `match`.
_MATCH_COST = 0.3
_MAX_INSTANCES = 2


def _list_premises(view: SequentView) -> list[Term]:
    """Return the facts other than `t = t`, in the order in which they should be dropped."""
    names = sorted(view.facts, key=lambda name: not is_induction_name(name))
    facts = dict.fromkeys(view.facts[name] for name in names)
    return [fact for fact in facts if len(set(view.theory.get_sides(fact))) != 1]


def _generate_application(view: SequentView, candidate: Generalization) -> Iterator[Proposal]:
    """Yield the step that applies `candidate`, unless that is an instance of the current lemma."""
    if view.lemma and view.lemma.subsumes(view.theory, candidate.sequent):
        return
    lemma, sources = view.workspace.lemmas.add_conjecture(candidate.sequent)
    # Unification does not see through a `match` that has been refolded.
    is_determined = set(lemma.binders) <= set(terms.list_variables(lemma.sequent.conclusion))
    if is_determined and not matching.has_match(view.conclusion):
        application = Tactic("apply", (lemma.name,))
    else:
        instance = lemma.format_instance(sources, candidate.values)
        application = Tactic("apply", (instance,), alternatives=(f"eauto using {lemma.name}",))
    connectives = map(view.theory.get_connective, (lemma.sequent.conclusion, view.conclusion))
    is_absurd = [name == "False" for name in connectives] == [True, False]
    is_divergent = view.lemma is not None and lemma.embeds_lemma(view.lemma)
    yield Proposal(
        step=(*[Tactic("exfalso")] * is_absurd, application),
        lemma=lemma,
        lemma_cost=_LEMMA_COST
        + _DIVERGENCE_COST * is_divergent
        + _MATCH_COST * ("(match " in lemma.text),
    )


def generate_identifications(view: SequentView) -> Iterator[Proposal]:
    """Yield a conjecture that turns a fact `f x y = true` into `x = y`, where tests say so."""
    theory = view.theory
    for name, fact in view.facts.items():
        call = next(iter(theory.get_sides(fact)), None)
        operands = theory.get_data_arguments(call) if call and theory.is_call(call) else ()
        types = {theory.get_data_type(item, view.variables) for item in operands}
        if len(set(operands)) != 2 or len(types) != 1 or not (type_ := types.pop()):
            continue
        equation = theory.signature.get_standard_term("eq", type_, *operands)
        sequent = Sequent(view.variables, (fact,), equation)
        for general in Generalizer(theory).list_generalizations(sequent)[:1]:
            lemma, _ = view.workspace.lemmas.add_conjecture(general.sequent)
            step = (Tactic("apply", (lemma.name,), clause=f"in {name}"),)
            yield Proposal(step=step, lemma=lemma, lemma_cost=_LEMMA_COST)


def generate_contradictions(view: SequentView) -> Iterator[Proposal]:
    """Yield a conjecture that the facts exclude each other, if no test meets them all."""
    theory = view.theory
    if theory.get_connective(view.conclusion) == "False":
        return
    premises = [
        item
        for item in _list_premises(view)
        if not theory.is_derivation(item) and not matching.has_match(item)
    ]
    sequent = Sequent(view.variables, tuple(premises), theory.signature.get_standard_term("False"))
    for candidate in Generalizer(theory).list_generalizations(sequent) if premises else ():
        yield from _generate_application(view, candidate)


def generate_generalizations(view: SequentView) -> Iterator[Proposal]:
    """Yield the generalizations of the goal, the simplest first, with a new premise if need be."""
    theory, generalizer = view.theory, Generalizer(view.theory)
    instances = [
        matching.substitute_variables(rule.conclusion, values)
        for rule in view.rules
        if rule.variables and not rule.premises
        for values in view.list_instances(rule)[:_MAX_INSTANCES]
    ]
    *premises, conclusion = (
        refold_matches(theory, view.workspace.symbols, item, view.variables)
        for item in (*instances, *_list_premises(view), view.conclusion)
    )
    sequent = Sequent(view.variables, tuple(dict.fromkeys(premises)), conclusion)
    candidates = generalizer.list_generalizations(sequent)
    if not candidates:
        assumed = [rule.name for rule in view.rules if not rule.is_induction_hypothesis]
        rules = [view.hypotheses[name] for name in assumed if name not in view.facts]
        sequent = sequent._replace(premises=(*sequent.premises, *rules))
        candidates = generalizer.list_generalizations(sequent) if rules else []
    if candidates and generalizer.measure_complexity(candidates[0])[0] > 1:
        bases = candidates[0], Generalization(sequent, {})
        conditionals = (
            find_conditional_generalization(theory, view.workspace.symbols, b) for b in bases
        )
        candidates += itertools.islice(filter(None, conditionals), 1)
        candidates.sort(key=generalizer.measure_complexity)
    for candidate in candidates:
        yield from _generate_application(view, candidate)
