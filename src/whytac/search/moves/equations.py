"""The tactics of the Equations plugin, for the functions that it defined."""

import itertools
from collections.abc import Iterator

from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, create_library_move, define_generator
from whytac.search.step import Tactic
from whytac.search.terms import Term

_MAX_ELIMINATIONS = 3


def _is_equations_call(view: GoalView, term: Term) -> bool:
    """Return whether `term` applies a function for which Equations generated its lemmas."""
    is_call = term.kind == TermKind.CONST and term.arguments and not term.name.startswith("Coq.")
    return bool(is_call) and view.scope.declarations.has_global(f"{term.name}_equation_1")


@define_generator("equations")
def generate_equations_moves(view: GoalView) -> Iterator[Move]:
    """Yield `simp` with the goal's Equations functions, and `funelim` on their calls."""
    if not view.scope.declarations.has_global("FunctionalElimination"):
        return
    calls = [term for term in view.subterms if _is_equations_call(view, term)]
    in_conclusion = [term for term in calls if term in view.conclusion_subterms]
    all_names = tuple(dict.fromkeys(map(view.scope.get_head_name, calls)))
    if names := tuple(dict.fromkeys(map(view.scope.get_head_name, in_conclusion))):
        yield create_library_move(0.8, Tactic("simp", names, has_optional_arguments=True))
    if any(term in calls for e in view.local_propositions for term in e.type.iterate_subterms()):
        yield create_library_move(
            0.4, Tactic("simp", all_names, clause="in *", has_optional_arguments=True)
        )
    # Elimination loses least on a call whose arguments are variables.
    calls.sort(key=lambda term: sum(not argument.is_variable for argument in term.arguments))
    for call in itertools.islice(filter(None, map(view.format_argument, calls)), _MAX_ELIMINATIONS):
        simplification = Tactic("simp", all_names, has_optional_arguments=True)
        move = create_library_move(0.3, Tactic("funelim", (call,)), simplification)
        move.normalization_count = 1
        yield move
