"""Goals as parsed terms, and the types of their subterms."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from whytac.corpus.goal import UNQUALIFIED_NAME, Goal
from whytac.refuting import terms
from whytac.refuting.errors import UntestableError
from whytac.refuting.parser import parse_term
from whytac.refuting.signature import Signature
from whytac.refuting.terms import Term

# The type of each variable. A variable comes after those that its type mentions.
type Variables = Mapping[Term, Term]

_CACHED_TERM_COUNT = 2**12


class Sequent(NamedTuple):
    """For all `variables`, the `premises` imply the `conclusion`."""

    variables: Variables
    premises: tuple[Term, ...]
    conclusion: Term

    def drop_unused_variables(self) -> Sequent:
        """Return this with only the variables that its propositions depend on."""
        roots = (*self.premises, self.conclusion)
        used = {variable for root in roots for variable in terms.list_variables(root)}
        for variable, type_ in reversed([*self.variables.items()]):
            used.update(terms.list_variables(type_) if variable in used else ())
        return self._replace(variables={v: t for v, t in self.variables.items() if v in used})


class ParsedGoal(NamedTuple):
    """A goal's `sequent`, and the name of each of its premises. Local definitions are inlined."""

    sequent: Sequent
    premise_names: tuple[str, ...]


class SequentReader:
    """Parses goals and infers types, with the globals of `signature`."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        cache = functools.lru_cache(maxsize=_CACHED_TERM_COUNT)
        self._parse_text = cache(self._parse_uncached)
        self.expand_type = cache(self._expand_uncached)
        # The first term with binders that was read, by its text up to the bound names.
        self._representatives: dict[str, Term] = {}

    def parse_goal(self, goal: Goal) -> ParsedGoal:
        """Return `goal` parsed, or raise `UntestableError`."""
        if goal.has_evars:
            raise UntestableError("it has an existential variable")
        scope: dict[str, Term] = {}
        variables, premises = {}, {}

        def parse(text: str) -> Term:
            names = dict.fromkeys(UNQUALIFIED_NAME.findall(text))
            return self._parse_text(text, tuple((n, scope[n]) for n in names if n in scope))

        for entry in goal.hypotheses:
            variable = terms.create_local(entry.name)
            if entry.is_proposition:
                premises[entry.name] = parse(entry.type)
            elif entry.body is None:
                variables[variable] = parse(entry.type)
            is_inlined = entry.body is not None and not entry.is_proposition
            scope[entry.name] = parse(entry.body or "") if is_inlined else variable
        sequent = Sequent(variables, tuple(premises.values()), parse(goal.conclusion))
        return ParsedGoal(sequent, tuple(premises))

    def _parse_uncached(self, text: str, scope: tuple[tuple[str, Term], ...]) -> Term:
        """Return the term `text`, in which the names of `scope` stand for their terms."""
        return self._share_binders(parse_term(text, dict(scope)))

    def _share_binders(self, term: Term) -> Term:
        """Return `term`, so that subterms that differ only in their bound names are equal."""
        is_implication = term.kind == "forall" and term.children[0].text == "_"
        if term.kind == "app" or is_implication:
            return Term(term.kind, tuple(map(self._share_binders, term.children)))
        if term.kind == "name":
            return term
        return self._representatives.setdefault(terms.anonymize_bound_names(term), term)

    def _expand_uncached(self, type_: Term) -> Term:
        """Return `type_` with its abbreviations unfolded."""
        while unfolded := self._signature.unfold_head(type_):
            type_ = unfolded
        if type_.kind in ("app", "forall"):
            first, *others = type_.children
            return Term(type_.kind, (first, *map(self.expand_type, others)))
        return type_

    def infer_type(self, term: Term, variables: Variables) -> Term | None:
        """Return the expanded type of `term`, or None if that needs more than its head's type."""
        head = term.head
        if term.kind == "forall":
            variable, type_, body = term.children
            return self.infer_type(body, {**variables, variable: type_})
        if term.kind == "match":
            types = (self.infer_type(item.children[1], variables) for item in term.children[2:])
            return next(filter(None, types), None)
        if head in variables:
            result = self.expand_type(variables[head])
        elif self._signature.get_path(head):
            result = self._signature.get_type(head.name)
        else:
            return None
        for argument in term.arguments:
            if result.kind != "forall":
                return None
            variable, type_, result = result.children
            if variable.text != "_":
                value = self.expand_type(argument) if type_.name in terms.SORTS else argument
                result = terms.substitute_names(result, {variable.text: value})
        return result

    def is_proposition(self, term: Term, variables: Variables) -> bool:
        """Return whether `term` is known to have the sort `Prop`."""
        type_ = self.infer_type(term, variables)
        return type_ is not None and type_.text == "Prop"

    def introduce_binders(self, sequent: Sequent) -> Sequent:
        """Return `sequent` with the leading products of its conclusion in its context."""
        variables, premises, conclusion = dict(sequent.variables), [], sequent.conclusion
        while conclusion.kind == "forall":
            variable, type_, conclusion = conclusion.children
            if self.is_proposition(type_, variables):
                premises.append(type_)
            else:
                variables[variable] = type_
        return Sequent(variables, (*sequent.premises, *premises), conclusion)
