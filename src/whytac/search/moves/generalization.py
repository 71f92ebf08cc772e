"""Replacing a repeated subterm by a variable, so that induction becomes possible on it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, define_generator
from whytac.search.step import Tactic
from whytac.search.terms import Term
from whytac.tactics.lexer import get_token_texts

_MAX_TERMS = 3


def _list_blocking_calls(view: GoalView) -> list[Term]:
    """Return the calls that occur twice, and that a function in the conclusion recurses on."""
    counts = Counter(argument for term in view.subterms for argument in term.arguments)
    calls = dict[Term, None]()
    for term in view.conclusion_subterms:
        definition = view.scope.get_definition(term) if term.variables else None
        if definition and definition.recursive_index is not None:
            for index in definition.matched_indices:
                for argument in term.arguments[index : index + 1]:
                    is_constructor = argument.kind == TermKind.CONSTRUCT
                    calls |= dict.fromkeys(
                        argument.arguments[-1:] if is_constructor else [argument]
                    )
    return [
        call
        for call in calls
        if call.kind == TermKind.CONST
        and call.variables
        and not call.free_depth
        and counts[call] > 1
    ][:_MAX_TERMS]


def _create_generalization(view: GoalView, terms: Sequence[Term]) -> Move:
    """Return the move that generalizes `terms`, in the hypotheses that mention them too.

    An induction hypothesis that a rewrite has used is cleared instead: it would hinder the next.
    """
    entries = [
        entry
        for entry in reversed(view.local_propositions)
        if any(subterm in terms for subterm in entry.type.iterate_subterms())
    ]
    history = get_token_texts(
        " ".join(step for step in view.iterate_history() if "rewrite" in step)
    )
    hypotheses = (e.name for e in view.local_propositions if e.is_induction_hypothesis)
    used = tuple(name for name in hypotheses if name in history)
    reverted = tuple(entry.name for entry in entries if entry.name not in used)
    step = (
        *[Tactic("clear", used)] * bool(used),
        *[Tactic("revert", reverted, has_optional_arguments=True)] * bool(reverted),
        Tactic("generalize", (*map(view.format_argument, terms),)),
        Tactic("intros"),
    )
    return Move(step=step, normalization_count=1)


@define_generator("generalization")
def generate_generalizations(view: GoalView) -> Iterator[Move]:
    """Yield `generalize` of all the blocking calls together, and of each alone."""
    if view.conclusion.is_product or view.goal.has_evars:
        return
    calls = [*filter(view.format_argument, _list_blocking_calls(view))]
    if len(calls) > 1:
        yield _create_generalization(view, calls)
    for call in calls:
        yield _create_generalization(view, [call])
