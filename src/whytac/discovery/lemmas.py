"""Conjectures as closed statements with readable names, each known once."""

import functools
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from whytac.corpus.environment import StateId, StateUnavailableError
from whytac.discovery import matching
from whytac.discovery.matching import count_names
from whytac.discovery.theory import Theory
from whytac.refuting import terms
from whytac.refuting.screening.sequents import Sequent
from whytac.refuting.terms import Term
from whytac.search.script import ProofScript
from whytac.tactics.lexer import get_token_texts
from whytac.tactics.validation import is_allowed_tactic

_NUMBER_NAMES, _LIST_NAMES = ("n", "m", "k", "j"), ("xs", "ys", "zs", "ws")
_NAMES_BY_TYPE = {"nat": _NUMBER_NAMES, "list": _LIST_NAMES, "bool": ("b", "c"), "": ("f", "g")}
_ELEMENT_NAMES = ("x", "y", "z", "w")
_MAX_NAME_PARTS = 3


@dataclass(eq=False, kw_only=True)
class Lemma:
    """The conjecture `sequent`, which is quantified over `binders`. `text` is its statement."""

    name: str
    sequent: Sequent
    binders: tuple[Term, ...]
    text: str
    # It may name other lemmas.
    proof: ProofScript | None = None

    def embeds_lemma(self, other: Lemma) -> bool:
        """Return whether its statement results from that of `other` by adding nodes."""
        conclusions = other.sequent.conclusion, self.sequent.conclusion
        return matching.is_embedded(*conclusions) and all(
            any(matching.is_embedded(premise, own) for own in self.sequent.premises)
            for premise in other.sequent.premises
        )

    def format_instance(self, sources: Sequence[Term], values: matching.Substitution) -> str:
        """Return the lemma applied to `sources`, each replaced by its entry in `values` if any."""
        arguments = (matching.format_term(values.get(source, source)) for source in sources)
        return f"(@{' '.join([self.name, *arguments])})"

    def match_conclusion(self, theory: Theory, conclusion: Term) -> dict[Term, Term] | None:
        """Return the values with which it concludes `conclusion` or its converse, or None."""
        variants = [conclusion]
        if sides := theory.get_sides(conclusion):
            variants.append(Term("app", (*conclusion.children[:-2], *sides[::-1])))
        return next(
            matching.iterate_matches(self.sequent.conclusion, variants, self.binders, {}), None
        )

    def subsumes(self, theory: Theory, other: Sequent) -> bool:
        """Return whether `other` is an instance of this lemma, with perhaps more premises."""
        values = self.match_conclusion(theory, other.conclusion)
        candidates = [] if values is None else [values]
        for premise in self.sequent.premises:
            candidates = [
                extended
                for item in candidates
                for extended in matching.iterate_matches(
                    premise, other.premises, self.binders, item
                )
            ]
        return bool(candidates)


# By statement: a proved lemma, and those that its proof names.
type LemmaStore = dict[str, tuple[Lemma, list[Lemma]]]


def assume_lemmas(state: StateId, lemmas: Sequence[Lemma]) -> StateId:
    """Return `state` with `lemmas` declared as axioms, which automation does not see."""
    for lemma in lemmas:
        if not is_allowed_tactic(f"assert {lemma.text}"):
            raise StateUnavailableError(f"`{lemma.text}` is not an allowed statement")
    declarations = (f"Axiom {lemma.name} : {lemma.text}." for lemma in lemmas)
    return *state, *(item for item in declarations if item not in state)


class LemmaTable:
    """The lemmas of one search. None is named like a global or one of `local_names`."""

    def __init__(self, theory: Theory, local_names: Collection[str]) -> None:
        self._theory, self._local_names = theory, local_names
        self._by_key: dict[str, Lemma] = {}
        self.by_name: dict[str, Lemma] = {}

    def close_sequent(self, sequent: Sequent, name: str = "") -> tuple[Lemma, list[Term]]:
        """Return a new lemma for `sequent`, and the variable of `sequent` for each binder."""
        sequent, fixed = sequent.drop_unused_variables(), self._theory.scope.section_variables
        propositions = (sequent.conclusion, *sequent.premises)
        used = [item for root in propositions for item in terms.list_variables(root)]
        parameters = {
            v for type_ in sequent.variables.values() for v in terms.list_variables(type_)
        }
        ordered = [
            v for v, t in sequent.variables.items() if v in parameters or t.text in terms.SORTS
        ]
        quantified = [
            v for v in dict.fromkeys(ordered + used) if matching.format_term(v) not in fixed
        ]
        names = (item.name for root in propositions for item in terms.iterate_subterms(root))
        taken = {terms.strip_suffixes(item) for item in names if not terms.is_local(item)}
        taken |= {*fixed, *map(matching.format_term, ordered)}
        renaming = {}
        for variable in (item for item in quantified if item not in ordered):
            candidates = self._generate_variable_names(sequent.variables[variable])
            taken.add(new_name := next(item for item in candidates if item not in taken))
            renaming[variable] = terms.create_local(new_name)
        rename = functools.partial(matching.substitute_variables, values=renaming)
        renamed = Sequent(
            {rename(variable): type_ for variable, type_ in sequent.variables.items()},
            tuple(map(rename, sequent.premises)),
            rename(sequent.conclusion),
        )
        binders, statement = tuple(map(rename, quantified)), renamed.conclusion
        for premise in reversed(renamed.premises):
            statement = Term("forall", (terms.create_name("_"), premise, statement))
        for binder in reversed(binders):
            statement = Term("forall", (binder, renamed.variables[binder], statement))
        text = matching.format_term(statement)
        return Lemma(name=name, sequent=renamed, binders=binders, text=text), quantified

    def add_conjecture(self, sequent: Sequent) -> tuple[Lemma, list[Term]]:
        """Return the lemma for `sequent`, and the variable of `sequent` for each binder."""
        lemma, variables = self.close_sequent(sequent)
        if (known := self._by_key.setdefault(lemma.text, lemma)) is lemma:
            lemma.name = self._create_name(lemma.sequent)
            self.by_name[lemma.name] = lemma
        return known, variables

    def list_used(self, script: ProofScript) -> list[Lemma]:
        """Return the lemmas that `script` names."""
        names = dict.fromkeys(item.lstrip("@") for item in get_token_texts(" ".join(script.steps)))
        return [self.by_name[name] for name in names if name in self.by_name]

    def _generate_variable_names(self, type_: Term) -> Iterator[str]:
        """Yield names that are customary for a variable of `type_`."""
        expanded = self._theory.reader.expand_type(type_)
        base_name = matching.format_term(type_.head).rpartition(".")[2].lstrip("@").lower()
        if terms.is_variable(expanded.name):
            names: tuple[str, ...] = _ELEMENT_NAMES
        else:
            key = "" if expanded.kind == "forall" else base_name
            names = _NAMES_BY_TYPE.get(key, (base_name[0] if base_name[0].isalpha() else "v",))
        yield from names
        yield from (f"{names[0]}{index}" for index in itertools.count(1))

    def _create_name(self, sequent: Sequent) -> str:
        """Return an unused name that is made of the leading functions of `sequent`."""
        theory = self._theory
        sides = theory.get_sides(sequent.conclusion)
        parts = []
        for root in (*sides[:1], *(() if sides else [sequent.conclusion]), *sequent.premises):
            for term in terms.iterate_subterms(root):
                is_data = theory.is_constructor(term) and term.name not in ("true", "false")
                if (
                    is_data
                    or theory.get_definition(term)
                    or (theory.is_derivation(term) and term == root)
                ):
                    parts.append(term.name.rpartition(".")[2])
        parts = [*dict.fromkeys(parts)][:_MAX_NAME_PARTS] or ["helper"]
        if len(parts) == 1:
            parts.append(_describe_law(sides) if sides and not sequent.premises else "fact")
        stem = "_".join(parts)
        for name in itertools.chain([stem], (f"{stem}_{index}" for index in itertools.count(2))):
            is_taken = name in self.by_name or name in self._local_names
            if not is_taken and not theory.scope.declarations.has_global(name):
                break
        return name


def _describe_law(sides: tuple[Term, ...]) -> str:
    """Return a word for the equation of `sides`, whose left one has a single function."""
    left, right = sides
    if count_names(left) == count_names(right):
        if terms.list_variables(left) == terms.list_variables(right):
            return "assoc"
        return "swap" if count_names(left)[left.name] > 1 else "comm"
    return "twice" if count_names(left)[left.name] > 1 else "spec"
