"""Searching one hole: without admitted lemmas, then with them, and verifying each solution."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from whytac.base.cancellation import CancellationCheck
from whytac.context.file_context import FileContext, ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.context.locations import ProofLocation
from whytac.context.patched_source import PatchedSource
from whytac.coq.syntax import commands
from whytac.coq.verifier import ProofVerifier, VerifierCrashedError
from whytac.corpus.environment import StateId
from whytac.discovery.lemmas import LemmaStore
from whytac.proving.assumptions import (
    AssumptionAnalyzer,
    AssumptionsUnavailableError,
    list_admitted_names,
)
from whytac.proving.data_goals import is_data_goal
from whytac.proving.hole_solver import HoleSolution, HoleSolver, StepExplainer
from whytac.proving.results import PartialProof
from whytac.proving.solution_checker import (
    OpenGoals,
    RejectedSolutionError,
    SolutionChecker,
    UnguardedCallError,
    VerifiedSolution,
)
from whytac.tactics.lexer import get_token_texts, is_name

SHARED_EVAR_REFUSAL = "it instantiates an existential variable that an unproved goal shares"
# The share of the timeout for the search without admitted lemmas, if there are any.
_UNCONDITIONAL_FRACTION = 0.8
# The share of the remaining time for the search without the hypotheses of fixpoints.
_NONRECURSIVE_FRACTION = 0.7
# `Goal` and `Example` also serve to define terms.
_LEMMA_KEYWORDS = commands.THEOREM_KEYWORDS - {"Goal", "Example"}
# These use hint databases or instances, and so lemmas that the script does not name.
_HINT_TACTICS = frozenset(
    {"auto", "eauto", "trivial", "autorewrite", "typeclasses", "intuition", "firstorder"}
    | {"easy", "now", "done", "by"}
)
_VERIFICATION_ERRORS = (RejectedSolutionError, AssumptionsUnavailableError, VerifierCrashedError)


class SkippedHoleError(Exception):
    """A hole must not be searched. The message says why."""


class _RestartSearchError(Exception):
    """Ends a search so that it can start again without a hypothesis, a lemma or hints."""


@dataclass(frozen=True, kw_only=True)
class ProverOptions:
    """The settings of one run. `timeout` is the search time for each hole, in seconds."""

    timeout: float
    allow_admitted: bool
    explain: StepExplainer | None
    check_cancelled: CancellationCheck
    # Takes the arguments of `HoleSolver`.
    create_solver: Callable[..., HoleSolver] = HoleSolver
    # The conjectures that have been proved for the holes so far.
    store: LemmaStore = field(default_factory=dict)


@dataclass(kw_only=True)
class HoleHistory:
    """What the earlier attempts at one hole have spent and learned."""

    seconds: float = 0.0
    # The last solution, which is tried again before any search.
    solution: HoleSolution | None = None
    has_evars: bool = False
    # The number of times that a solution was found to break code outside its proof.
    regression_count: int = 0
    refusal: str | None = None


class EvarEffect(NamedTuple):
    """The goals left at the end of a proof `before` and `after` a solution."""

    before: OpenGoals
    after: OpenGoals
    # The number of given-up goals that the solution itself closes.
    solved_count: int

    @property
    def is_constraining(self) -> bool:
        """Whether the solution changes a goal that is left."""
        return self.before.is_constrained_in(self.after, self.solved_count)


class VerifiedCandidate(NamedTuple):
    """A complete `solution` that has passed verification."""

    solution: HoleSolution
    verified: VerifiedSolution
    effect: EvarEffect | None


@dataclass(kw_only=True)
class HoleSearch:
    """The search for the hole at `location` of `source`. Coq must be at that location."""

    context: FileContext
    verifier: ProofVerifier
    options: ProverOptions
    source: PatchedSource
    location: ProofLocation
    history: HoleHistory
    # Names that are known to depend on an admitted lemma. The attempt adds to them.
    conditional_names: set[str]
    # Returns what a candidate source breaks outside the proof, or None.
    find_regression: Callable[[PatchedSource], str | None]
    # Returns whether a solution may change the goals that are left in that way.
    allows_effect: Callable[[EvarEffect], bool]
    only_first: bool = False
    # The first conditional candidate, or the last one that adds no admitted lemma.
    best: VerifiedCandidate | None = field(default=None, init=False)
    # Whether some solution has used an admitted lemma without naming it.
    _avoids_hints: bool = field(default=False, init=False)
    # The fixpoints that some solution has called in violation of the guard condition.
    _unguarded_names: list[str] = field(default_factory=list, init=False)
    # The goal of the latest search.
    last_goal: TracedGoal | None = field(default=None, init=False)
    # The first search for a solution that ends gives the partial solution.
    _needs_partial: bool = field(default=False, init=False)
    _partial_solution: HoleSolution | None = field(default=None, init=False)

    def get_partial_proof(self) -> PartialProof | None:
        """Return how far the search came, if a fresh Coq accepts that in the hole."""
        if solution := self._partial_solution:
            with suppress(*_VERIFICATION_ERRORS):
                self._create_checker().check_steps(solution)
                return PartialProof(script="\n".join(solution.lines), goals=[*solution.open_goals])
        return None

    def search_from_admitted(self, timeout: float) -> None:
        """Set `best` if the refuted goal follows within `timeout` from lemmas of the project."""
        if list_admitted_names(self.context.document) or self.context.file.get_required_sources():
            checker = self._create_checker()
            with self.context.open_proof_context() as context:
                self._run_conditional_phase(context, checker, timeout)

    def _run_conditional_phase(
        self, context: ProofContext, checker: SolutionChecker, timeout: float
    ) -> None:
        """Search for `timeout` seconds, with admitted lemmas allowed."""
        self._run_phase(
            context,
            timeout,
            lambda solution: self._accept_solution(checker, solution, is_admitted_allowed=True),
            lambda _name: False,
        )

    def _create_checker(self) -> SolutionChecker:
        """Return the checker for this hole."""
        document = self.context.document
        analyzer = AssumptionAnalyzer(
            self.verifier,
            self.source.sentences,
            document.launch.library,
            self.context.file.get_required_sources(),
        )
        return SolutionChecker(
            verifier=self.verifier,
            analyzer=analyzer,
            source=self.source,
            location=self.location,
            proofs=document.history[-1].proofs,
            is_in_section=bool(document.history[-1].scope.sections),
            find_regression=self.find_regression,
        )

    def search_solution(self, timeout: float) -> None:
        """Set `best`, searching first without admitted lemmas and then, if need be, with them."""
        checker = self._create_checker()
        if self.history.solution and self._accept_solution(checker, self.history.solution):
            return
        end_seconds, self._needs_partial = self.history.seconds + timeout, True
        with self.context.open_proof_context() as context:
            admitted_names = list_admitted_names(self.context.document)
            # An admitted definition that the goal mentions is no lemma to avoid.
            for goal in context.environment.get_goals(context.environment.root):
                admitted_names.difference_update(*map(get_token_texts, goal.iterate_terms()))
            may_be_conditional = bool(admitted_names or self.conditional_names)
            self._run_phase(
                context,
                timeout * (_UNCONDITIONAL_FRACTION if may_be_conditional else 1),
                lambda solution: self._accept_solution(checker, solution),
                lambda name: (
                    name in admitted_names
                    or name in self.conditional_names
                    or (self._avoids_hints and name in _HINT_TACTICS)
                ),
            )
            if self.best is None and may_be_conditional:
                self._run_conditional_phase(context, checker, end_seconds - self.history.seconds)

    def _run_phase(
        self,
        context: ProofContext,
        timeout: float,
        accept: Callable[[HoleSolution], bool],
        is_excluded: Callable[[str], bool],
    ) -> None:
        """Search for `timeout` seconds, or until `accept` takes a complete solution.

        The hypothesis of a fixpoint closes its own goal in countless circular ways. So once such a
        solution has been found, the search runs without that hypothesis first.
        """
        end_seconds = self.history.seconds + timeout
        is_hiding = True
        while True:
            hidden_names = list(self._unguarded_names) if is_hiding else []
            timeout = end_seconds - self.history.seconds
            timeout *= _NONRECURSIVE_FRACTION if hidden_names else 1
            with suppress(_RestartSearchError):
                is_solved = self._run_solver(context, timeout, accept, is_excluded, hidden_names)
                if is_solved or not hidden_names:
                    return
                is_hiding = False

    def _count_restrictions(self) -> int:
        """Return the number of restrictions that rejected solutions have put on the search."""
        return len(self._unguarded_names) + len(self.conditional_names) + self._avoids_hints

    def _run_solver(
        self,
        context: ProofContext,
        timeout: float,
        accept: Callable[[HoleSolution], bool],
        is_excluded: Callable[[str], bool],
        hidden_names: list[str],
    ) -> bool:
        """Run one search without the hypotheses `hidden_names`; return whether it succeeded."""
        restriction_count = self._count_restrictions()

        def accept_or_restart(solution: HoleSolution) -> bool:
            """Return what `accept` does, but raise if `solution` calls for a new restriction."""
            is_accepted = accept(solution)
            if self._count_restrictions() != restriction_count:
                raise _RestartSearchError
            return is_accepted

        solver = self.options.create_solver(
            context,
            max(timeout, 0.0),
            check_cancelled=self.options.check_cancelled,
            explain=self.options.explain,
            hidden_names=hidden_names,
            width=self.source.get_script_width(self.location),
            store=self.options.store,
            needs_partial=self._needs_partial,
        )
        try:
            solution = solver.solve_hole(
                self.location,
                self.source.sentences,
                self.only_first,
                accept=accept_or_restart,
                is_excluded=is_excluded,
                inspect_goal=lambda state, index: self._inspect_goal(context, state, index),
            )
        finally:
            self.history.seconds += solver.seconds
        if self._needs_partial:
            self._needs_partial, self._partial_solution = False, solver.partial_solution
        if solution and self.best:
            # Only the returned solution has the explanations of its steps.
            self.best = self.best._replace(solution=solution)
        return solution is not None

    def _inspect_goal(self, context: ProofContext, state: StateId, goal_index: int) -> None:
        """Raise if the goal at `goal_index` of `state` is plain data or past a limit.

        Otherwise set `history.has_evars` if the goal has existential variables.
        """
        keyword = self.source.sentences[context.proof.statement_index - 1].keyword
        is_theorem = keyword in _LEMMA_KEYWORDS
        if is_data_goal(context.environment, state, goal_index, is_theorem=is_theorem):
            raise SkippedHoleError("its goal is plain data, which is for the user to define")
        goal = context.get_traced_goals(state)[goal_index]
        context.encoder.encode_query(goal)
        self.last_goal = goal
        self.history.has_evars |= goal.goal.has_evars

    def _accept_solution(
        self, checker: SolutionChecker, solution: HoleSolution, is_admitted_allowed: bool = False
    ) -> bool:
        """Return whether the search may stop at `solution`, and record it in `best` if valid.

        Unless `is_admitted_allowed`, it may not if the script adds an admitted lemma to the proof.
        """
        try:
            verified = checker.verify(solution)
            effect = self._compute_effect(checker, verified) if solution.is_complete else None
            if effect and effect.is_constraining and not self.allows_effect(effect):
                raise RejectedSolutionError(SHARED_EVAR_REFUSAL)
            admitted = set(verified.assumptions.admitted)
            is_accepted = (
                is_admitted_allowed or not admitted or admitted <= checker.original_admitted
            )
        except _VERIFICATION_ERRORS as error:
            self.history.refusal = str(error)
            name = error.name if isinstance(error, UnguardedCallError) else None
            if name and name not in self._unguarded_names:
                self._unguarded_names.append(name)
            return False
        if solution.is_complete and (is_accepted or self.best is None):
            self.best = VerifiedCandidate(solution=solution, verified=verified, effect=effect)
        if not is_accepted:
            names = set(filter(is_name, get_token_texts("\n".join(solution.lines))))
            with suppress(*_VERIFICATION_ERRORS):
                self.conditional_names |= checker.find_conditional_names(names)
            self._avoids_hints |= names.isdisjoint(self.conditional_names)
        return is_accepted

    def _compute_effect(
        self, checker: SolutionChecker, verified: VerifiedSolution
    ) -> EvarEffect | None:
        """Return the open goals before and after `verified`, or None if the hole has no evars."""
        if not self.history.has_evars:
            return None
        return EvarEffect(
            before=checker.list_open_goals(),
            after=checker.list_open_goals(verified),
            solved_count=len(self.location.goal_indices) if self.location.admit else 0,
        )
