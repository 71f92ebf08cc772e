"""Sharing one goal's time between the general search and the inductive prover."""

import math
from collections.abc import Callable
from contextlib import suppress

from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.corpus.environment import StateId
from whytac.discovery.assembly import ProofAssembler
from whytac.discovery.expansion import STEP_ERRORS
from whytac.discovery.lemmas import LemmaStore
from whytac.discovery.partial import PartialScript, assemble_partial_script
from whytac.discovery.prover import InductiveProver
from whytac.refuting import terms
from whytac.refuting.screening.screen import Verdict
from whytac.search.budget import Budget
from whytac.search.config import get_config
from whytac.search.minimizer import measure_proof
from whytac.search.partial import edit_partial_script, extract_partial_script
from whytac.search.scope import SearchScope
from whytac.search.script import ADMIT, ProofScript
from whytac.search.solver import EDITING_TIMEOUT, Solver
from whytac.search.statistics import SearchObserver

# The two alternate in slices. The general search is first, since its short proofs read better.
_SLICE_FRACTION, _MAX_SLICE_SECONDS = 0.05, 0.5
# For reading the definitions that decide the quota.
_SETUP_FRACTION, _MAX_SETUP_SECONDS = 0.05, 2.0
# The inductive prover finds most of its proofs early. So it has the first share of the time until
# it has had its quota of the whole, and then the second.
_EARLY_SHARE, _LATE_SHARE = 0.6, 0.05
# The quota at a goal about the file's own recursive definitions, or that passes tests: in a file
# with few proofs, and in one whose lemmas the general search can use. Other goals have none.
_LARGE_QUOTA, _SMALL_QUOTA, _MAX_FEW_PROOFS = 0.5, 0.15, 8
_PARTIAL_TIMEOUT = 0.5


def find_script(
    context: ProofContext,
    state: StateId,
    goal: TracedGoal,
    *,
    budget: Budget,
    accept: Callable[[ProofScript], bool] = lambda _script: True,
    is_excluded: Callable[[str], bool] = lambda _name: False,
    variant: int = 0,
    store: LemmaStore | None = None,
    on_failure: Callable[[PartialScript], None] | None = None,
    observer: SearchObserver | None = None,
) -> ProofScript | None:
    """Return a minimized script that closes `goal`, the only goal in focus at `state`, or None.

    The search goes on until `accept` returns True for a script. No step names a global for which
    `is_excluded` holds. Each `variant` is a different search configuration. `store` keeps proved
    conjectures for later calls. If there is no proof, `on_failure` gets the best partial script.
    """
    scope = SearchScope(context, is_excluded)
    solver = Solver(scope, get_config(variant), observer)
    # Only one of the processes that search a goal runs the inductive prover.
    portfolio = _Portfolio(scope, solver, state, goal, budget, {} if store is None else store)
    script = portfolio.find_script(accept, is_inductive=not variant)
    if script is None and on_failure:
        with budget.pause(), suppress(*STEP_ERRORS):
            on_failure(portfolio.build_partial_script())
    return script


class _Portfolio:
    """The two searches for `goal` at `state`, which share `budget`."""

    def __init__(
        self,
        scope: SearchScope,
        solver: Solver,
        state: StateId,
        goal: TracedGoal,
        budget: Budget,
        store: LemmaStore,
    ) -> None:
        self._scope, self._solver, self._store = scope, solver, store
        self._state, self._goal, self._budget = state, goal.goal, budget
        self._search = solver.create_search(state, goal, budget)
        self._prover: InductiveProver | None = None

    def find_script(
        self, accept: Callable[[ProofScript], bool], *, is_inductive: bool
    ) -> ProofScript | None:
        """Return the first script from either search that passes `accept`, or None."""
        budget, search = self._search.budget, self._search
        # A budget with a limit on tactic calls is shared by those, so the slices are reproducible.
        is_counted = budget.max_tactic_calls < math.inf
        total = budget.max_tactic_calls if is_counted else budget.timeout
        slice_length = min(total * _SLICE_FRACTION, math.inf if is_counted else _MAX_SLICE_SECONDS)
        quota, inductive_usage = None, 0.0

        def get_usage() -> float:
            return budget.tactic_calls if is_counted else budget.elapsed_seconds

        def must_pause() -> bool:
            return budget.is_exhausted() or get_usage() >= start + slice_length

        while not budget.is_exhausted():
            start, prover = get_usage(), self._prover
            is_early = quota is not None and inductive_usage < quota * total
            is_behind = inductive_usage < start * (_EARLY_SHARE if is_early else _LATE_SHARE)
            is_active = prover and not (prover.root.proof or prover.is_exhausted)
            if prover and is_active and (is_behind or search.is_exhausted):
                if (script := self._run_prover(prover, must_pause)) and accept(script):
                    return script
                inductive_usage += get_usage() - start
            elif script := self._solver.resume_search(search, self._budget, accept, must_pause):
                return script
            elif quota is None and is_inductive and not budget.is_exhausted():
                timeout = min(budget.timeout * _SETUP_FRACTION, _MAX_SETUP_SECONDS)
                quota = self._create_prover(timeout)
            elif search.is_exhausted and not is_active:
                break
        return None

    def _create_prover(self, timeout: float) -> float:
        """Create the inductive prover within `timeout` seconds; return its quota of the time."""
        with suppress(*STEP_ERRORS), self._scope.screen.limit_time(timeout):
            budget = self._search.budget
            prover = InductiveProver(self._scope, self._state, self._goal, budget, self._store)
            theory, (_, premises, conclusion) = prover.workspace.theory, prover.statement
            nodes = (
                item for root in (conclusion, *premises) for item in terms.iterate_subterms(root)
            )
            subjects = [
                item for item in nodes if theory.is_recursive_call(item) and theory.is_call(item)
            ]
            subjects += [
                p for p in premises if theory.is_derivation(p) and theory.is_recursive_type(p)
            ]
            subjects = [item for item in subjects if not theory.is_arithmetic(item)]
            if not subjects:
                return 0.0
            self._prover = prover
            is_own = any(
                theory.get_path(s).startswith(self._scope.library_prefix) for s in subjects
            )
            is_tested = is_own or theory.screen.test_sequent(prover.statement) is Verdict.PASSED
            has_few_proofs = len(self._scope.file_proofs.proofs) <= _MAX_FEW_PROOFS
            return is_tested * (_LARGE_QUOTA if has_few_proofs else _SMALL_QUOTA)
        return 0.0

    def _run_prover(
        self, prover: InductiveProver, must_pause: Callable[[], bool]
    ) -> ProofScript | None:
        """Run `prover` until `must_pause` holds, and return its assembled proof or None."""
        if proof := prover.find_proof(must_pause):
            with suppress(*STEP_ERRORS):
                budget = self._budget.create_child(timeout=EDITING_TIMEOUT)
                return ProofAssembler(prover, self._solver, self._state).assemble_script(
                    proof, budget
                )
        return None

    def build_partial_script(self) -> PartialScript:
        """Return the inductive prover's partial script if it has progress, or else the search's."""
        solver, state = self._solver, self._state
        budget = Budget(timeout=_PARTIAL_TIMEOUT, check_cancelled=self._budget.check_cancelled)
        if self._prover and (partial := assemble_partial_script(self._prover, solver, budget)):
            return partial
        script = edit_partial_script(
            solver, extract_partial_script(self._search.root), state, budget
        )
        is_valid = measure_proof(solver.environment, state, script) is not None
        return PartialScript(script if is_valid else ADMIT, [])
