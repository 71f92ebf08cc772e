"""The search's entry point: from one goal to a minimized, readable script."""

import functools
from collections.abc import Callable, Iterator, Sequence

from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.corpus.environment import StateId
from whytac.corpus.goal import Goal, Hypothesis
from whytac.search import style
from whytac.search.budget import Budget
from whytac.search.config import SearchConfig
from whytac.search.engine import ProofSearch
from whytac.search.false_goals import FalseGoalFilter
from whytac.search.file_proofs import list_base_names
from whytac.search.goal_view import GoalView
from whytac.search.graph import Edge
from whytac.search.minimizer import (
    EditGenerator,
    ProofEditor,
    generate_hint_reductions,
    generate_reductions,
    measure_proof,
)
from whytac.search.move import MoveGenerator
from whytac.search.moves.lemmas import generate_fixed_uses
from whytac.search.moves.registry import GENERATORS
from whytac.search.scope import SearchScope
from whytac.search.scoring.ranker import GoalRanker
from whytac.search.scoring.scorer import PolicyScorer
from whytac.search.script import ProofScript, build_script
from whytac.search.statistics import SearchObserver

# The search gets this fraction of the time, so that some is always left for editing its proof.
_SEARCH_FRACTION = 0.95
EDITING_TIMEOUT = 5.0
# A goal closed by `pose proof` is searched again without that generator, within these limits.
_REPLACEMENT_TIMEOUT, _REPLACEMENT_TACTIC_CALLS = 1.5, 2500
_REPLACEMENT_GENERATORS = (
    *("trivial", "normalization", "automation", "hypothesis", "introduction"),
    *("lemma-forward", "hinted-search"),
)
_WARM_UP_GOAL = Goal(
    conclusion="forall P : Prop, P",
    hypotheses=(Hypothesis(name="H", type="forall (P : Prop) (_ : P), P", is_proposition=True),),
)


def warm_up_search(context: ProofContext) -> None:
    """Load or compile the search's kernels. Call it before the `Budget` is constructed."""
    GoalView(SearchScope(context), TracedGoal(goal=_WARM_UP_GOAL), ()).facts.warm_up()


class Solver:
    """Searches in `scope` with one `config`, and edits the proofs that it finds."""

    def __init__(
        self,
        scope: SearchScope,
        config: SearchConfig,
        observer: SearchObserver | None = None,
        generators: Sequence[MoveGenerator] = GENERATORS,
    ) -> None:
        self._scope, self._config, self._observer = scope, config, observer
        self.environment, self._generators = scope.context.environment, generators
        self._scorer = PolicyScorer(scope.context.policy)

    def find_script(
        self,
        state: StateId,
        goal: TracedGoal,
        budget: Budget,
        accept: Callable[[ProofScript], bool] = lambda _script: True,
    ) -> ProofScript | None:
        """Return the first minimized script for `goal` at `state` that passes `accept`, or None."""
        return self.resume_search(self.create_search(state, goal, budget), budget, accept)

    def resume_search(
        self,
        search: ProofSearch,
        budget: Budget,
        accept: Callable[[ProofScript], bool],
        must_pause: Callable[[], bool] = lambda: False,
    ) -> ProofScript | None:
        """Return the next minimized script of `search` that passes `accept`, or None at a pause."""
        state, rejected = search.root.state, search.rejected_texts
        for edges, script, seconds in self._check_proofs(search, must_pause):
            editing_budget = budget.create_child(timeout=EDITING_TIMEOUT)
            edited = self.minimize_and_restyle(script, state, editing_budget, seconds)
            if (text := edited.format_tactic()) not in rejected and accept(edited):
                if self._observer:
                    self._observer.record_proof([edge.generator_name for edge in edges])
                return edited
            rejected.add(text)
            # Editing may have turned notations on, and the search queries kernel terms.
            self.environment.get_goals(state)
        return None

    def create_ranker(self, goal: TracedGoal, state: StateId) -> GoalRanker:
        """Return the ranker for `goal`, which is the first in focus at `state`."""
        return GoalRanker(GoalView(self._scope, goal, state), self._scorer)

    def _create_search_ranker(self, goal: TracedGoal, state: StateId) -> GoalRanker:
        """Return the ranker for a search, in which the scores at a trivial goal do not matter."""
        ranker = self.create_ranker(goal, state)
        ranker.view.is_known_nontrivial = True
        return ranker

    def generate_scripts(
        self, state: StateId, goal: TracedGoal, budget: Budget
    ) -> Iterator[tuple[list[Edge], ProofScript, float]]:
        """Yield the edges, the script and the run time of each proof that leaves no hole."""
        return self._check_proofs(self._build_search(state, goal, budget), lambda: False)

    def create_search(self, state: StateId, goal: TracedGoal, budget: Budget) -> ProofSearch:
        """Return a search for `goal` at `state`, which leaves some of `budget` for editing."""
        search_budget = budget.create_child(timeout=budget.remaining_seconds * _SEARCH_FRACTION)
        return self._build_search(state, goal, search_budget)

    def _build_search(self, state: StateId, goal: TracedGoal, budget: Budget) -> ProofSearch:
        """Return a search for `goal` at `state`, which may use all of `budget`."""
        return ProofSearch(
            self.environment,
            state,
            goal,
            generators=self._generators,
            create_ranker=self._create_search_ranker,
            policy=self._scorer.policy,
            config=self._config,
            budget=budget,
            is_allowed=self._scope.is_allowed,
            is_false=FalseGoalFilter(self._scope.screen, goal.goal, budget).is_false,
            observer=self._observer,
        )

    def _check_proofs(
        self, search: ProofSearch, must_pause: Callable[[], bool]
    ) -> Iterator[tuple[list[Edge], ProofScript, float]]:
        """Yield the edges, the script and the run time of each proof of `search`, until a pause."""
        state = search.root.state
        for edges in search.generate_proofs(must_pause):
            script = build_script(edges)
            if script and (seconds := measure_proof(self.environment, state, script)) is not None:
                yield edges, script, seconds

    def minimize_and_restyle(
        self,
        script: ProofScript,
        state: StateId,
        budget: Budget,
        seconds: float,
        *,
        may_merge: bool = True,
    ) -> ProofScript:
        """Return `script`, which takes `seconds` to run, minimized and restyled within `budget`.

        Unless `may_merge`, no step is moved behind a `;`, where hypotheses could change its effect.
        """
        environment = self.environment
        editor = ProofEditor(environment, budget, seconds)
        replace_facts = functools.partial(self._generate_replacements, budget)
        passes: list[EditGenerator] = [
            functools.partial(generate_hint_reductions, environment, budget),
            generate_reductions,
            replace_facts,
            functools.partial(style.generate_notation_edits, environment),
            generate_reductions,
            functools.partial(style.generate_naming_edits, environment),
            style.generate_simp_edits,
            *(self._list_merging_passes() if may_merge else ()),
        ]
        edited = script
        required_texts = {passes[0]: "eauto using", replace_facts: "pose proof"}
        for generate in passes:
            if required_texts.get(generate, "") in edited.format_tactic():
                edited = editor.apply_edits(edited, state, generate)
        # Edits are checked for open goals, but not for unresolved existential variables.
        is_whole = edited == script or measure_proof(environment, state, edited) is not None
        return edited if is_whole else script

    def _list_merging_passes(self) -> list[EditGenerator]:
        """Return the last passes over a script, which join its steps."""
        if self._scope.uses_ssreflect:
            spellings, closers = (
                style.generate_ssreflect_spellings,
                style.generate_ssreflect_closers,
            )
            return [style.generate_merges, spellings, closers]
        return [style.generate_merges, style.generate_rewrite_merges]

    def merge_branches(
        self, script: ProofScript, state: StateId, budget: Budget, seconds: float
    ) -> ProofScript:
        """Return `script`, which takes `seconds`, after the passes that `may_merge` leaves out."""
        editor = ProofEditor(self.environment, budget, seconds)
        for generate in self._list_merging_passes():
            script = editor.apply_edits(script, state, generate)
        return script

    def _generate_replacements(
        self, budget: Budget, proof: ProofScript, state: StateId
    ) -> Iterator[ProofScript]:
        """Yield another proof of the goal at `state`, if `proof` starts with `pose proof`.

        The first search has only the lemmas of that step, so it can go deep. The second has all.
        """
        goals = self.environment.get_goals(state) if proof.step[0].name == "pose proof" else ()
        if len(goals) != 1 or goals[0].has_evars:
            return
        names = dict.fromkeys(list_base_names(proof.steps[0]))
        restricted = [item for item in GENERATORS if item.name in _REPLACEMENT_GENERATORS]
        general = [item for item in GENERATORS if item.name not in ("instances", "induction")]
        for scope, generators in (
            (self._scope.restrict_lemmas(names), [*restricted, generate_fixed_uses]),
            (self._scope, general),
        ):
            solver = Solver(scope, self._config, generators=generators)
            limit = budget.create_child(
                timeout=min(_REPLACEMENT_TIMEOUT, budget.remaining_seconds / 2),
                max_tactic_calls=_REPLACEMENT_TACTIC_CALLS,
            )
            scripts = solver.generate_scripts(state, TracedGoal(goal=goals[0]), limit)
            for _, script, _ in scripts:
                yield script
                return
