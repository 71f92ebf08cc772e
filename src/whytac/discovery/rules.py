"""Hypotheses as rules: matching their parts against a goal, and writing their instances."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from whytac.discovery import matching
from whytac.discovery.matching import Substitution
from whytac.discovery.theory import Theory
from whytac.refuting import terms
from whytac.refuting.screening.sequents import Variables
from whytac.refuting.terms import Term


def is_induction_name(name: str) -> bool:
    """Return whether `name` is one that Coq gives to an induction hypothesis."""
    return name.startswith("IH")


class Rule(NamedTuple):
    """The hypothesis `name`. Each of `binders` is one of its `variables` or of its `premises`."""

    name: str
    binders: tuple[Term, ...]
    variables: frozenset[Term]
    premises: tuple[Term, ...]
    conclusion: Term

    @property
    def is_induction_hypothesis(self) -> bool:
        """Whether it is named as Coq names those."""
        return is_induction_name(self.name)

    def format_instance(self, values: Substitution, proofs: Mapping[Term, str]) -> str:
        """Return the rule applied to `values`, and to `proofs` up to the first missing one."""
        arguments = []
        for binder in self.binders:
            if binder in self.variables:
                arguments.append(matching.format_term(values[binder]))
            elif proof := proofs.get(matching.substitute_variables(binder, values)):
                arguments.append(proof)
            else:
                break
        return f"({' '.join([self.name, *arguments])})"


def parse_rule(theory: Theory, name: str, statement: Term, context: Variables) -> Rule:
    """Return the hypothesis `name`, whose `statement` is well formed in `context`."""
    known, binders, variables = dict(context), [], []
    while statement.kind == "forall":
        variable, type_, statement = statement.children
        if theory.reader.is_proposition(type_, known):
            binders.append(type_)
        else:
            known[variable] = type_
            binders.append(variable)
            variables.append(variable)
    premises = tuple(binder for binder in binders if binder not in variables)
    return Rule(name, tuple(binders), frozenset(variables), premises, statement)


def generate_instances(
    theory: Theory, rule: Rule, facts: Sequence[Term], subterms: Sequence[Term]
) -> Iterator[dict[Term, Term]]:
    """Yield values for all variables of `rule`, by its premises or by the calls that it mentions.

    A premise is matched against `facts`, and a call against `subterms`.
    """
    calls = (
        item for root in (rule.conclusion, *rule.premises) for item in terms.iterate_subterms(root)
    )
    triggers = [(premise, facts) for premise in rule.premises]
    triggers += [
        (call, subterms) for call in dict.fromkeys(calls) if theory.is_recursive_call(call)
    ]

    def extend_values(values: dict[Term, Term], start: int) -> Iterator[dict[Term, Term]]:
        if not (missing := rule.variables.difference(values)):
            yield values
        for index in range(start, len(triggers)) if missing else ():
            pattern, targets = triggers[index]
            if not missing.isdisjoint(terms.list_variables(pattern)):
                for extended in matching.iterate_matches(pattern, targets, rule.variables, values):
                    yield from extend_values(extended, index + 1)

    return extend_values({}, 0)
