"""The part of a proof that a failed search has found."""

import functools
from collections.abc import Iterator

from whytac.base import limits
from whytac.corpus.environment import StateId, TacticSuccess
from whytac.search.budget import Budget
from whytac.search.graph import Edge, Node
from whytac.search.script import ADMIT, ProofScript, build_script
from whytac.search.solver import Solver
from whytac.search.style import generate_notation_edits

# A path has at most this many steps that are not safe.
_MAX_SPLITS = 2


def extract_partial_script(node: Node, max_splits: int = _MAX_SPLITS) -> ProofScript:
    """Return a script for `node` that normalizes, and splits where that closes some case.

    It has an `ADMIT` for each goal that is left.
    """
    if node.solution and (script := build_script(node.solution)):
        return script
    edges = [edge for edge in node.edges if _has_own_children(edge)]
    candidates = [edge for edge in edges if edge.is_safe]
    if not candidates and max_splits:
        splits = (edge for edge in edges if not edge.may_be_unsafe)
        candidates = [e for e in splits if e.has_closed_case or any(c.solution for c in e.children)]
    if not candidates:
        return ADMIT
    edge = min(candidates, key=lambda item: item.cost)
    branches = (extract_partial_script(c, max_splits - (not edge.is_safe)) for c in edge.children)
    return ProofScript(edge.step, tuple(branches))


def _has_own_children(edge: Edge) -> bool:
    """Return whether each subgoal of `edge` is a node of its own, and none is known to be false."""
    is_tree = all(
        child.parent is edge and not child.goals[0].goal.has_evars for child in edge.children
    )
    return is_tree and len(edge.children) == edge.subgoal_count > 0 and not edge.is_refuted


def edit_partial_script(
    solver: Solver, script: ProofScript, state: StateId, budget: Budget
) -> ProofScript:
    """Return `script` in the user's notation, with each branch that has no `ADMIT` minimized."""
    environment = solver.environment
    if script == ADMIT or budget.is_exhausted():
        return script
    if ADMIT not in script.iterate_subtrees():
        return solver.minimize_and_restyle(script, state, budget, 0.0, may_merge=False)
    after = environment.apply_tactic(state, script.steps[0])
    expected_goals = environment.get_goals(after)
    for generate in (functools.partial(generate_notation_edits, environment), _drop_last_tactic):
        for variant in generate(ProofScript(script.step), state):
            (outcome,) = environment.try_tactics(
                state, variant.steps, timeout=limits.TACTIC_TIMEOUT, strict=False
            )
            if isinstance(outcome, TacticSuccess) and outcome.subgoals == expected_goals:
                script = script._replace(step=variant.step)
    branches = (
        edit_partial_script(solver, branch, environment.focus_goal(after, index), budget)
        for index, branch in enumerate(script.branches)
    )
    return script._replace(branches=tuple(branches))


def _drop_last_tactic(proof: ProofScript, _state: StateId) -> Iterator[ProofScript]:
    """Yield `proof` without the last tactic of its first step, if that has several."""
    if len(proof.step) > 1:
        yield proof._replace(step=proof.step[:-1])
