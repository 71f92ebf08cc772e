"""English for one binary literal of a paper rule, made true of the nodes that satisfy it.

A predicate's template fits most nodes. Each function here handles the nodes that it does not fit,
and returns None for the rest.
"""

from collections.abc import Callable

from whytac.corpus.symbols import TermKind
from whytac.explaining import wording
from whytac.explaining.descriptions import NodeDescription, UnexplainableError

_ANCESTRY_PREDICATES = ("goal_above", "hyp_above")


def describe_literal(predicate: str, first: NodeDescription, second: NodeDescription) -> list[str]:
    """Return true clauses for `predicate(first, second)`, or raise `UnexplainableError`."""
    describe = _DESCRIBERS.get(predicate)
    if clauses := describe and describe(first, second):
        return clauses
    if predicate not in _ANCESTRY_PREDICATES and f"{first}" == f"{second}":
        raise UnexplainableError(f"{predicate} would compare {first} with itself")
    return [wording.WORDINGS[predicate].affirmed.format(first, second)]


def _describe_child(parent: NodeDescription, child: NodeDescription) -> list[str]:
    """Return clauses that call a direct subterm of an applied name its argument."""
    argument = "a term headed by " * bool(child.is_name and child.children) + f"{child:head}"
    if not parent.is_name:
        return [f"{parent} has {argument} as a direct subterm"]
    if parent.is_root:
        return [f"{parent} has {argument} as an argument"]
    return [f"{parent.quote_head()} in {parent:location} is applied to {argument}"]


def _describe_repetition(first: NodeDescription, second: NodeDescription) -> list[str] | None:
    """Return clauses that call two subterms that print alike one repeated term, or None."""
    if first == second or first.is_root or second.is_root:
        return None
    if first.text is None or first.text != second.text:
        return None
    second.record_mention()
    term = first.quote() + (first.format_hidden_note() or second.format_hidden_note())
    if f"{first:location}" == f"{second:location}":
        return [f"{term} occurs more than once in {first:location}"]
    return [f"{term} occurs both in {first:location} and in {second:location}"]


def _describe_same_head(first: NodeDescription, second: NodeDescription) -> list[str] | None:
    """Return clauses for `same_name`, or None. The matcher ignores the names of bound variables."""
    if first.text != second.text and first.kind in (TermKind.REL, TermKind.EVAR):
        raise UnexplainableError("the heads may be different variables")
    return _describe_comparison(first, second)


def _describe_matching_terms(first: NodeDescription, second: NodeDescription) -> list[str] | None:
    """Return clauses for equal or similar terms, or None.

    The matcher's comparison ignores the names of bound variables.
    """
    if first.text != second.text and (first.is_open or second.is_open):
        raise UnexplainableError("the terms may contain different variables")
    return _describe_comparison(first, second)


def _describe_comparison(first: NodeDescription, second: NodeDescription) -> list[str] | None:
    """Return clauses for a comparison of two terms, or None."""
    if first.root == second.root and first.root in (first, second) and first.root.index > 0:
        raise UnexplainableError("the clause would compare a hypothesis with a part of it")
    for variable, subterm in ((first, second), (second, first)):
        is_type = variable.is_data and not subterm.is_root
        if is_type and subterm.text and subterm.text == variable.text:
            subterm.record_mention()
            return [f"{variable} occurs in {subterm:location}{subterm.format_hidden_note()}"]
    return _describe_repetition(first, second)


def _describe_same_hypothesis(first: NodeDescription, second: NodeDescription) -> list[str] | None:
    """Return clauses for `same_hyp` that name the common hypothesis, or None."""
    subterms = [node for node in (first, second) if not node.is_root]
    if first == second:
        return None
    return _describe_repetition(first, second) or [
        f"{node:location} contains {node.quote()}{node.format_hidden_note()}" for node in subterms
    ]


def _describe_reference(node: NodeDescription, statement: NodeDescription) -> list[str]:
    """Return clauses for `refers_to` that name where the reference is."""
    node.record_mention()
    return [f"{node:location} mentions {statement:name}"]


_DESCRIBERS: dict[str, Callable[[NodeDescription, NodeDescription], list[str] | None]] = {
    **dict.fromkeys(("goal_child", "hyp_child"), _describe_child),
    **dict.fromkeys(("dif", "goal_left", "hyp_left", "other_hyp"), _describe_repetition),
    **dict.fromkeys(
        ("eq_goal_term", "eq_hyp_term", "eq_goal_hyp_term", "similar_goal_terms"),
        _describe_matching_terms,
    ),
    "same_name": _describe_same_head,
    "same_hyp": _describe_same_hypothesis,
    "refers_to": _describe_reference,
}
