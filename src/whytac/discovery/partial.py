"""The part of a proof that the inductive prover has found, and the conjectures that it lacks."""

import itertools
import statistics
from typing import NamedTuple

from whytac.discovery.assembly import ProofAssembler
from whytac.discovery.graph import Attempt, GoalNode
from whytac.discovery.lemmas import Lemma
from whytac.discovery.prover import InductiveProver
from whytac.discovery.view import INDUCTED
from whytac.refuting.tester import GoalTester
from whytac.search.budget import Budget
from whytac.search.script import ADMIT, ProofScript
from whytac.search.solver import Solver

# A step that costs more, such as the unrolling of a variable, is no part of a partial proof.
_MAX_STEP_COST = 0.15
# What a goal that a conjecture would close is worth, and the factor for each step that is not safe.
_CONJECTURE_PROGRESS, _STEP_FACTOR = 0.5, 0.95
_MAX_CONJECTURES, _MAX_TESTED_CONJECTURES, _TEST_TIMEOUT = 2, 4, 0.25


class PartialScript(NamedTuple):
    """A `script` with gaps. For each, the name and statement of conjectures that would close it."""

    script: ProofScript
    conjectures: list[list[tuple[str, str]]]


class _PartialTree(NamedTuple):
    """A `script`, and for each `ADMIT` in it the unproved conjectures that would close its goal."""

    script: ProofScript
    conjectures: list[list[Lemma]]
    # The share of the goal that is proved.
    progress: float


def assemble_partial_script(
    prover: InductiveProver, solver: Solver, budget: Budget
) -> PartialScript | None:
    """Return what `prover` has found, edited by `solver` within `budget`; None if it is nothing.

    The first few conjectures are listed, if they also pass the more thorough tests of `refute`.
    """
    tree, assembler = _extract_tree(prover.root), ProofAssembler(prover, solver, prover.root.state)
    script = (
        assembler.assemble_script(tree.script, budget)
        if tree.progress and tree.conjectures
        else None
    )
    if script is None:
        return None
    tester, statements = GoalTester(solver.environment), {}
    for lemma in [*dict.fromkeys(itertools.chain(*tree.conjectures))][:_MAX_TESTED_CONJECTURES]:
        # Printing ends with a check, which turns notations off again.
        statement, root = assembler.format_statement(lemma), prover.get_lemma_root(lemma)
        if (
            root
            and tester.test_goal(root.view.goal, timeout=_TEST_TIMEOUT, describe=False).has_passed
        ):
            statements[lemma] = lemma.name, statement
    conjectures = [
        [statements[item] for item in lemmas if item in statements] for lemmas in tree.conjectures
    ]
    return PartialScript(script, conjectures)


def _extract_tree(node: GoalNode) -> _PartialTree:
    """Return the script with the most progress at `node`, made of first choices."""
    if node.proof:
        return _PartialTree(node.proof, [], 1.0)
    conjectures = [lemma for attempt in node.attempts if (lemma := _find_missing_lemma(attempt))]
    progress = _CONJECTURE_PROGRESS * bool(conjectures)
    best = _PartialTree(ADMIT, [conjectures[:_MAX_CONJECTURES]], progress)
    for index, (proposal, children) in enumerate(node.attempts):
        is_cheap = proposal.cost <= _MAX_STEP_COST and (not proposal.lemma or proposal.lemma.proof)
        if not children or not is_cheap or (index and proposal.mark != INDUCTED):
            continue
        trees = [*map(_extract_tree, children)]
        progress = statistics.mean(tree.progress for tree in trees)
        if proposal.is_safe or (progress := progress * _STEP_FACTOR) > best.progress:
            script = ProofScript(proposal.step, tuple(tree.script for tree in trees))
            best = _PartialTree(
                script, [item for tree in trees for item in tree.conjectures], progress
            )
    return best


def _find_missing_lemma(attempt: Attempt) -> Lemma | None:
    """Return the conjecture of `attempt`, if nothing but its proof is missing."""
    lemma, is_solved = attempt.proposal.lemma, all(child.proof for child in attempt.children)
    return lemma if lemma and is_solved and not lemma.proof else None
