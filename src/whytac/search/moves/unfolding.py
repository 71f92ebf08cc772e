"""Unfolding the definitions that a goal mentions."""

import math
from collections.abc import Iterable, Iterator, Mapping

from whytac.corpus import labels
from whytac.corpus.symbols import TermKind
from whytac.search.facts import IS_TRUE
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, create_move, define_generator
from whytac.search.step import Tactic
from whytac.search.terms import Term

_MAX_CONSTANTS = 8
# The rate of unfolding that is assumed for a constant of another file, before any evidence.
_FOREIGN_RATE = 0.5
# Constants that are unfolded at least this often are also unfolded together.
_LIKELY_RATE = 0.4
_CONNECTIVES = (labels.AND, labels.OR, labels.NOT, labels.IFF, labels.EQ, labels.EXISTS, IS_TRUE)
# Lemmas and decision procedures know these better than their definitions.
_PRIMITIVE_MODULES = (
    "Coq.ZArith.BinInt.",
    "Coq.NArith.BinNat.",
    "Coq.PArith.BinPos.",
    "Coq.Reals.Rdefinitions.",
    "Coq.Init.Peano.",
    "Coq.Init.Logic.",
    IS_TRUE,
)


def _iterate_atoms(term: Term) -> Iterator[Term]:
    """Yield the largest subterms of `term` that are not connectives, products or equalities."""
    if term.is_product or term.kind == TermKind.LAMBDA or term.has_head(*_CONNECTIVES):
        is_typed = term.kind in (TermKind.FORALL, TermKind.LAMBDA) or term.has_head(
            labels.EQ, labels.EXISTS
        )
        for argument in term.arguments[is_typed:]:
            yield from _iterate_atoms(argument)
    else:
        yield term


def _weigh_constants(view: GoalView, terms: Iterable[Term]) -> dict[str, float]:
    """Return the transparent, non-recursive constants at the heads of `terms`, by their names.

    Each has its rate: how often the file's proofs about it unfolded it.
    """
    rates = dict[str, float]()
    for term in terms:
        is_opaque = term.name.startswith(_PRIMITIVE_MODULES) or view.is_parameter_term(term)
        if term.kind == TermKind.CONST and not is_opaque:
            definition = view.scope.get_definition(term)
            if definition and definition.recursive_index is None:
                name = view.scope.get_head_name(term)
                stated_count, used_count = view.scope.file_proofs.count_uses(name)
                is_local = term.name.startswith(view.scope.library_prefix)
                rates[name] = (used_count + (1.0 if is_local else _FOREIGN_RATE)) / (
                    stated_count + 1
                )
        if len(rates) == _MAX_CONSTANTS:
            break
    return rates


def _create_unfolding(rates: Mapping[str, float], clause: str = "") -> Move:
    """Return the move that unfolds the constants in `rates`."""
    evidence = {
        "use in this file: unfolding": math.log(min(rates.values())),
        "its generator: several constants": len(rates) > 1,
    }
    tactic = Tactic("unfold", tuple(rates), ", ", clause, has_optional_arguments=True)
    return create_move(tactic, evidence=evidence)


@define_generator("unfolding")
def generate_unfoldings(view: GoalView) -> Iterator[Move]:
    """Yield unfoldings of the atoms' heads together, of each alone, and of inner constants."""
    if view.conclusion.is_product:
        return
    in_conclusion = _weigh_constants(view, _iterate_atoms(view.conclusion))
    atoms = (atom for entry in view.local_propositions for atom in _iterate_atoms(entry.type))
    heads = in_conclusion | _weigh_constants(view, atoms)
    constants = heads | _weigh_constants(view, view.subterms)
    inner = sorted(constants.keys() - heads.keys(), key=lambda name: (-constants[name], name))
    yield from (_create_unfolding({name: constants[name]}, "in *") for name in (*heads, *inner))
    groups = (
        {name: rate for name, rate in rates.items() if rate >= minimum}
        for rates in (heads, constants)
        for minimum in (_LIKELY_RATE, 0.0)
    )
    distinct_groups = {tuple(group): group for group in groups if len(group) > 1}
    yield from (_create_unfolding(group, "in *") for group in distinct_groups.values())
    yield from (_create_unfolding({name: rate}) for name, rate in in_conclusion.items())
    for entry in view.context.values():
        if entry.has_body and entry.name in view.used_variables:
            yield _create_unfolding({entry.name: 1.0}, "in *")
