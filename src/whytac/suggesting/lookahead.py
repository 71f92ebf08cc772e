"""Finding the steps worth showing at a goal: by running the best moves, and by a short search."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from whytac.base.cancellation import CancellationCheck
from whytac.search.attempt import add_lookahead
from whytac.search.budget import Budget
from whytac.search.exploration import GoalExplorer, TriedMove
from whytac.search.moves.project import generate_other_tactics
from whytac.search.scoring.ranker import GoalRanker, RankedMove
from whytac.search.scoring.scorer import convert_to_cost
from whytac.search.script import ProofScript
from whytac.search.solver import Solver
from whytac.suggesting.checking import SuggestionTimeouts
from whytac.tactics.properties import is_unsafe

_MAX_MOVES, _MAX_MOVE_TIMEOUT = 120, 0.1
_LEADING_MOVES, _MAX_NEAR_CLOSERS = 12, 2
# Minimizing a closing step gets at least this share of the time for running moves.
_EDITING_SHARE = 0.5
# Testing their subgoals gets this share.
_TESTING_SHARE = 0.25
# A step is shown if its policy's probability is at least this, and this share of the best's.
_MIN_PROBABILITY, _MIN_RELATIVE_PROBABILITY = 0.01, 0.04
# A step is ordered as if its score were this much lower for each better step of its family, and
# for having no reason.
_DEMOTION = 1.5
_BACKWARD_STEPS = ("apply $H", "apply $L", "eauto using $L", "constructor")
_SPLITS = ("induction $x", "destruct $x", "destruct $H")


class LookaheadResult(NamedTuple):
    """What running moves at a goal has shown. The lists are in the order of preference."""

    # The moves that close the goal as they are written, and need no minimization.
    closers: list[RankedMove]
    # A minimized proof of the goal, if one was found and none of the `closers` has a reason.
    proof: ProofScript | None
    # The moves that leave only goals that `auto` or normalization closes.
    near_closers: list[RankedMove]
    # The other moves that make progress, and are likely enough to be good.
    others: list[RankedMove]


def _is_plain_closer(ranked: RankedMove) -> bool:
    """Return whether the closing move `ranked` ran as it is written, and has nothing to drop."""
    move, (tactic, *others) = ranked.move, ranked.move.step
    is_unextended = add_lookahead(ranked.generator, move) == move.step
    has_options = tactic.has_optional_arguments or any(
        word in move.text for word in ("*", "||", ";")
    )
    return is_unextended and not others and not has_options


def _select_distinct(moves: Sequence[TriedMove]) -> Iterator[RankedMove]:
    """Yield, best first, one of `moves` for each action.

    It is the shortest of those with the facts and the subgoals of its best-scored move.
    """
    by_action = defaultdict[object, list[TriedMove]](list)
    for tried in sorted(moves, key=lambda tried: -tried.ranked.score):
        by_action[tried.ranked.action.key].append(tried)
    for best, *others in by_action.values():
        equals = (
            tried.ranked.move
            for tried in (best, *others)
            if tried.subgoals == best.subgoals and tried.ranked.facts == best.ranked.facts
        )
        yield replace(best.ranked, move=min(equals, key=lambda move: len(move.text)))


def _filter_by_probability(moves: Iterable[RankedMove]) -> Iterator[RankedMove]:
    """Yield the first of `moves`, which are best first, and the others that are likely enough."""
    minimum = 0.0
    for ranked in moves:
        probability = math.exp(-convert_to_cost(ranked.score))
        if probability < minimum:
            return
        minimum = max(minimum, _MIN_PROBABILITY, _MIN_RELATIVE_PROBABILITY * probability)
        yield ranked


def _may_be_shown(ranker: GoalRanker, ranked: RankedMove) -> bool:
    """Return whether `ranked` has a reason, or needs none.

    A step needs one if it may lose provability, if it is a split, which nearly always works, or if
    it is a project's tactic that nothing points to.
    """
    is_split = ranked.action.family in _SPLITS and not ranked.move.estimate
    is_arbitrary = ranked.generator is generate_other_tactics
    needs_reason = is_split or is_arbitrary or is_unsafe(ranked.move.text, ranker.view.context)
    return not needs_reason or ranker.find_best_precision(ranked) > 0


def _diversify(ranker: GoalRanker, moves: Iterable[RankedMove]) -> list[RankedMove]:
    """Return `moves`, which are best first, with repeats of a family and unexplained ones later."""
    counts, keyed = Counter[str](), []
    for ranked in moves:
        is_explained = ranked.move.estimate or ranker.find_best_precision(ranked)
        repeat_count = counts[ranked.action.family]
        counts[ranked.action.family] += 1
        keyed.append((ranked.score - _DEMOTION * (repeat_count + (not is_explained)), ranked))
    return [ranked for _, ranked in sorted(keyed, key=lambda pair: -pair[0])]


def examine_goal(
    solver: Solver,
    ranker: GoalRanker,
    list_moves: Callable[[], Sequence[RankedMove]],
    is_clean_proof: Callable[[str], bool],
    timeouts: SuggestionTimeouts,
    check_cancelled: CancellationCheck,
) -> LookaheadResult:
    """Run the best moves at the goal of `ranker` and, if none closes it, search for a proof.

    `list_moves` returns those that are neither quick nor safe. It is called after the others ran.
    The search continues until a proof, as one tactic, passes `is_clean_proof`.
    """
    explorer, view = GoalExplorer(ranker), ranker.view
    is_trivial, moves = explorer.run_first_moves(), list_moves()
    budget = Budget(
        timeout=timeouts.total, max_tactic_calls=_MAX_MOVES, check_cancelled=check_cancelled
    )
    # A library's own tactics are often slow.
    explorer.run_moves(
        [item for item in moves[:_LEADING_MOVES] if item.move.estimate], budget, timeouts.per_tactic
    )
    explorer.run_moves(moves, budget, min(timeouts.per_tactic, _MAX_MOVE_TIMEOUT))
    explorer.drop_false_moves(timeouts.total * _TESTING_SHARE)
    closing = [tried for tried in explorer.tried if tried.subgoals == ()]
    closers = [tried.ranked for tried in closing if _is_plain_closer(tried.ranked)]
    budget = Budget(
        timeout=max(timeouts.lookahead, _EDITING_SHARE * timeouts.total * bool(closing)),
        check_cancelled=check_cancelled,
    )
    proof, scripted = None, closing * (not closers)
    if closers and timeouts.lookahead and not any(ranker.find_best_precision(c) for c in closers):
        # A step that names its lemma says more than automation that has no reason.
        scripted = [
            tried
            for tried in closing
            if tried.ranked.action.family in _BACKWARD_STEPS
            and ranker.find_best_precision(tried.ranked)
        ]
    if scripted:
        # A step on lemma instances is the least readable.
        ranked, _, outcome = max(
            scripted,
            key=lambda tried: (
                tried.ranked.generator.name != "instances",
                ranker.find_best_precision(tried.ranked),
            ),
        )
        script = ProofScript(add_lookahead(ranked.generator, ranked.move))
        proof = solver.minimize_and_restyle(script, view.state, budget, outcome.seconds)
    elif not closers and timeouts.lookahead:
        proof = solver.find_script(
            view.state, view.traced, budget, lambda script: is_clean_proof(script.format_tactic())
        )
    # At a trivial goal, `auto` closes what almost any step leaves.
    near_closers = [
        t
        for t in closing
        if not is_trivial and t.ranked not in closers and t.ranked.move.max_subgoals
    ]
    others = _select_distinct(
        [t for t in explorer.tried if t.subgoals and _may_be_shown(ranker, t.ranked)]
    )
    return LookaheadResult(
        closers,
        proof,
        [*_select_distinct(near_closers)][:_MAX_NEAR_CLOSERS],
        _diversify(ranker, _filter_by_probability(others)),
    )
