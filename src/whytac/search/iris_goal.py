"""A goal of the Iris proof mode, read from its kernel term."""

from collections.abc import Iterator
from typing import NamedTuple

from whytac.corpus.symbols import GLOBAL_KINDS, TermKind, get_base_name
from whytac.search.terms import Term

_TRUE = "Coq.Init.Datatypes.true"
_IMPLICATIONS = ("bi_wand", "bi_impl")


class IrisHypothesis(NamedTuple):
    """A hypothesis of the proof mode. `name` has no quotes, and is empty if it is anonymous."""

    name: str
    type: Term
    is_spatial: bool


class IrisGoal(NamedTuple):
    """The `hypotheses` of both contexts, each newest first, and the `conclusion` below them."""

    hypotheses: list[IrisHypothesis]
    conclusion: Term


class Implication(NamedTuple):
    """A proposition without its `binder_count` leading `∀`s, split at its wands and arrows."""

    binder_count: int
    premises: list[Term]
    conclusion: Term


def get_connective(term: Term) -> str:
    """Return the base name of the head of `term`, such as `bi_sep`, if Iris defines it; else ""."""
    is_iris = term.kind in GLOBAL_KINDS and term.name.startswith("iris.")
    return get_base_name(term.name) if is_iris else ""


def get_operands(term: Term, *connectives: str) -> tuple[Term, ...]:
    """Return the two operands of `term` if its head is one of the binary `connectives`, else ()."""
    is_match = get_connective(term) in connectives and len(term.arguments) >= 2
    return term.arguments[-2:] if is_match else ()


def get_binder(term: Term, quantifier: str) -> Term | None:
    """Return the `fun` under `term` if its head is `quantifier`, such as `bi_exist`."""
    operands = get_operands(term, quantifier)
    return operands[1] if operands and operands[1].kind == TermKind.LAMBDA else None


def split_implication(term: Term) -> Implication:
    """Return the quantifiers, premises and conclusion of the Iris proposition `term`."""
    binder_count, premises = 0, []
    while binder := get_binder(term, "bi_forall"):
        binder_count, term = binder_count + 1, binder.arguments[1]
    while operands := get_operands(term, *_IMPLICATIONS):
        premises.append(operands[0])
        term = operands[1]
    return Implication(binder_count=binder_count, premises=premises, conclusion=term)


def _decode_name(identifier: Term) -> str:
    """Return the string in the Iris `identifier`, or "" if it is anonymous."""
    if get_connective(identifier) != "INamed":
        return ""
    codes, string = bytearray(), identifier.arguments[0]
    while len(string.arguments) == 2 and len(bits := string.arguments[0].arguments) == 8:
        codes.append(sum(bit.has_head(_TRUE) << position for position, bit in enumerate(bits)))
        string = string.arguments[1]
    return codes.decode(errors="replace")


def _iterate_context(environment: Term, *, is_spatial: bool) -> Iterator[IrisHypothesis]:
    """Yield the hypotheses of the term `environment`, newest first."""
    while get_connective(environment) == "Esnoc":
        environment, identifier, type_ = environment.arguments[-3:]
        yield IrisHypothesis(name=_decode_name(identifier), type=type_, is_spatial=is_spatial)


def parse_iris_goal(conclusion: Term) -> IrisGoal | None:
    """Return the proof-mode goal that Coq's `conclusion` encodes, or None if it is not one."""
    operands = get_operands(conclusion, "envs_entails")
    if not operands or get_connective(operands[0]) != "Envs":
        return None
    intuitionistic, spatial, _counter = operands[0].arguments[-3:]
    hypotheses = [
        *_iterate_context(spatial, is_spatial=True),
        *_iterate_context(intuitionistic, is_spatial=False),
    ]
    return IrisGoal(hypotheses=hypotheses, conclusion=operands[1])
