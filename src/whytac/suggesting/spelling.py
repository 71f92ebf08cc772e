"""How a move of the search is written as a suggestion."""

import itertools
from dataclasses import replace

from whytac.base import limits
from whytac.search.goal_view import GoalView
from whytac.search.move import Move
from whytac.search.scope import SearchScope
from whytac.search.scoring.call import PREPARATIONS
from whytac.search.ssreflect import find_ssreflect_spelling
from whytac.search.step import Step, format_step
from whytac.search.style import format_in_notation
from whytac.tactics.lexer import get_tactic_name

# `destruct`, `induction`, `unfold`, `exists`, `assert` and `exfalso` do the jobs of these.
_LEGACY_TACTICS = frozenset({"case", "case_eq", "elim", "red", "hnf", "pattern", "cut", "elimtype"})
_LEGACY_PREFIXES = ("split with", "constructor with", "apply ex_intro")
_NORMALIZATIONS = frozenset({"intros", "simpl", "cbn", "auto"})


def is_idiomatic(scope: SearchScope, tactic: str) -> bool:
    """Return False if a commoner tactic does the job of `tactic`, and the file does not use it."""
    name = get_tactic_name(tactic)
    # In ssreflect, `case` and `elim` are the idiom.
    if name in _LEGACY_TACTICS and not scope.uses_ssreflect:
        return name in scope.file_proofs.tactic_rates
    return not tactic.startswith(_LEGACY_PREFIXES)


def strip_normalization(move: Move) -> Step:
    """Return the step of `move` without the tactics that only normalize its subgoals."""
    return move.step[: len(move.step) - move.normalization_count]


def truncate_after_main_tactic(step: Step) -> Step:
    """Return `step` without the normalizing tactics at its end, but with its main tactic."""
    names = [get_tactic_name(tactic.name) for tactic in step]
    minimum = 1 + len([*itertools.takewhile(PREPARATIONS.__contains__, names)])
    trailing = [*itertools.takewhile(_NORMALIZATIONS.__contains__, reversed(names))]
    return step[: max(minimum, len(step) - len(trailing))]


def format_for_user(view: GoalView, step: Step) -> str:
    """Return the text of `step`, with its terms in the user's notation."""
    environment = view.scope.context.environment

    def format_argument(argument: str) -> str:
        return format_in_notation(environment, view.state, argument)

    return format_step(
        tuple(
            replace(tactic, arguments=(*map(format_argument, tactic.arguments),)) for tactic in step
        )
    )


def respell_for_ssreflect(view: GoalView, tactic: str) -> str:
    """Return `tactic` in ssreflect's style if the file is in it and that works; else as it is."""
    scope = view.scope
    # Iris loads ssreflect, but has its own style.
    if not scope.uses_ssreflect or scope.has_tactic("iStartProof"):
        return tactic
    environment = scope.context.environment
    result = find_ssreflect_spelling(environment, view.state, tactic, timeout=limits.TACTIC_TIMEOUT)
    return result[0] if result else tactic
