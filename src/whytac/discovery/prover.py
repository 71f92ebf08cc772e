"""Depth-first search for an inductive proof and its lemmas, with a growing cost limit.

The steps at a goal come in a fixed order. Each that is passed over has a cost, and so does each
conjecture that has no proof yet. A conjecture is attempted only once the goal that assumed
it is solved, so no time goes into lemmas that do not help.
"""

import itertools
from collections.abc import Callable
from contextlib import suppress

from whytac.corpus.environment import StateId
from whytac.corpus.goal import Goal
from whytac.discovery.conjectures.equations import EquationFinder
from whytac.discovery.conjectures.symbols import SymbolTable
from whytac.discovery.expansion import STEP_ERRORS, Expander
from whytac.discovery.graph import Attempt, GoalNode
from whytac.discovery.lemmas import Lemma, LemmaStore, LemmaTable, assume_lemmas
from whytac.discovery.theory import Theory
from whytac.discovery.view import SequentView, Workspace
from whytac.search.budget import Budget
from whytac.search.minimizer import measure_proof
from whytac.search.scope import SearchScope
from whytac.search.script import ProofScript

_FIRST_COST_LIMIT, _COST_LIMIT_STEP = 1.9, 0.8
# The cost of passing over one working step.
_DISCREPANCY_COST = 0.9


class _PauseError(Exception):
    """Unwinds the search. Its nodes keep all that it has found."""


class InductiveProver:
    """A search for a proof of `goal`, which is alone in focus at `state`.

    It takes proofs of conjectures from `store`, and adds its own. The constructor raises one of
    `STEP_ERRORS` if `goal` cannot be translated.
    """

    def __init__(
        self, scope: SearchScope, state: StateId, goal: Goal, budget: Budget, store: LemmaStore
    ) -> None:
        theory = Theory(scope)
        symbols = SymbolTable(theory)
        self.lemmas = LemmaTable(theory, [entry.name for entry in goal.hypotheses])
        self.workspace = Workspace(
            theory=theory,
            symbols=symbols,
            equations=EquationFinder(theory, symbols),
            lemmas=self.lemmas,
        )
        self.expander = Expander(self.workspace, state, goal, budget)
        self.statement = theory.reader.introduce_binders(theory.reader.parse_goal(goal).sequent)
        theorem, _ = self.lemmas.close_sequent(self.statement)
        view = SequentView(workspace=self.workspace, goal=goal, lemma=theorem)
        self.root = GoalNode(view=view, state=state)
        variables, premises, conclusion = self.statement
        symbols.add_terms([conclusion, *premises], variables)
        self._lemma_roots: dict[Lemma, GoalNode | None] = {}
        # The conjectures whose proofs are in progress. They must not be assumed.
        self._open_lemmas = [theorem]
        self._cost_limit = _FIRST_COST_LIMIT
        # Whether the current cost limit has kept some step from being tried.
        self._is_limited = False
        self._must_pause: Callable[[], bool] = lambda: False
        self.is_exhausted = False
        self._store, self._environment = store, scope.context.environment
        self._budget, self._limit_time = budget, scope.screen.limit_time

    def find_proof(self, must_pause: Callable[[], bool]) -> ProofScript | None:
        """Search until `must_pause` holds. Return a proof, which may name `lemmas`, or None."""
        self._must_pause = must_pause
        with suppress(_PauseError), self._limit_time(self._budget.remaining_seconds):
            while not self.is_exhausted and not self._solve_node(self.root, self._cost_limit):
                self.is_exhausted = not self.root.is_limited
                self._cost_limit += _COST_LIMIT_STEP
        return self.root.proof

    def _solve_node(self, node: GoalNode, cost_limit: float) -> bool:
        """Return whether `node` has a proof, after a search with this `cost_limit`."""
        if node.proof or cost_limit <= node.failed_cost_limit:
            self._is_limited |= not node.proof and node.is_limited
            return node.proof is not None
        was_limited, self._is_limited, remaining = self._is_limited, False, cost_limit
        for index in itertools.count():
            if remaining < 0:
                self._is_limited = True
                break
            if not (attempt := self._get_attempt(node, index)):
                break
            lemma = attempt.proposal.lemma
            if lemma and not lemma.proof and self._is_circular(lemma):
                continue
            if self._solve_attempt(attempt, remaining - attempt.proposal.cost):
                branches = tuple(child.proof for child in attempt.children if child.proof)
                node.proof = ProofScript(attempt.proposal.step, branches)
                self._is_limited = was_limited
                return True
            remaining -= _DISCREPANCY_COST
        node.failed_cost_limit, node.is_limited = cost_limit, self._is_limited
        self._is_limited |= was_limited
        return False

    def _get_attempt(self, node: GoalNode, index: int) -> Attempt | None:
        """Return the attempt at `index` of `node`, or None if it has no more."""
        if index == len(node.attempts):
            if self._must_pause():
                raise _PauseError
            node.pending = node.pending or self.expander.generate_attempts(node)
            node.attempts += itertools.islice(node.pending, 1)
        return node.attempts[index] if index < len(node.attempts) else None

    def _is_circular(self, lemma: Lemma) -> bool:
        """Return whether `lemma` is an instance of a conjecture whose proof is in progress."""
        theory = self.workspace.theory
        return any(other.subsumes(theory, lemma.sequent) for other in self._open_lemmas)

    def _solve_attempt(self, attempt: Attempt, cost_limit: float) -> bool:
        """Return whether the subgoals of `attempt`, and then its lemma, have proofs."""
        lemma = attempt.proposal.lemma
        lemma_cost_limit = cost_limit - attempt.proposal.lemma_cost
        if lemma and not lemma.proof:
            root = self._lemma_roots.get(lemma)
            if lemma_cost_limit < 0 or (root and lemma_cost_limit <= root.failed_cost_limit):
                self._is_limited |= lemma_cost_limit < 0 or (root is not None and root.is_limited)
                return False
        if not all(self._solve_node(child, cost_limit) for child in attempt.children):
            return False
        return lemma is None or self._prove_lemma(lemma, lemma_cost_limit)

    def _prove_lemma(self, lemma: Lemma, cost_limit: float) -> bool:
        """Return whether `lemma` has a proof, after a search with this `cost_limit`."""
        if not lemma.proof and (root := self.get_lemma_root(lemma)):
            if not root.attempts:
                root.proof = self._reuse_proof(lemma, root.state)
            self._open_lemmas.append(lemma)
            try:
                self._solve_node(root, cost_limit)
            finally:
                self._open_lemmas.pop()
            lemma.proof = root.proof
            if root.proof:
                self._store[lemma.text] = lemma, self.lemmas.list_used(root.proof)
        return lemma.proof is not None

    def _reuse_proof(self, lemma: Lemma, state: StateId) -> ProofScript | None:
        """Return the stored proof of `lemma`, if it and its lemmas still hold at `state`."""
        stored, used = self._store.pop(lemma.text, (lemma, []))
        with suppress(*STEP_ERRORS):
            lemmas = {item.name: self.lemmas.add_conjecture(item.sequent)[0] for item in used}
            is_supported = all(
                item not in self._open_lemmas and self._prove_lemma(item, -1.0)
                for item in lemmas.values()
            )
            if stored.proof and is_supported:
                proof = stored.proof.rename({old: item.name for old, item in lemmas.items()})
                is_allowed = all(map(self.workspace.theory.scope.is_allowed, proof.steps))
                state = assume_lemmas(state, [*lemmas.values()])
                if is_allowed and measure_proof(self._environment, state, proof) is not None:
                    return proof
        return None

    def get_lemma_root(self, lemma: Lemma) -> GoalNode | None:
        """Return the first goal of the proof of `lemma`, or None if Coq rejects its statement."""
        if lemma not in self._lemma_roots:
            self._lemma_roots[lemma] = self.expander.open_lemma(lemma)
        return self._lemma_roots[lemma]
