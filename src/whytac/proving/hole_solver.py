"""Searching for a script for each goal of one hole, and formatting the text that fills it."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from whytac.base.cancellation import CancellationCheck, never_cancel
from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.context.locations import ProofLocation, is_bare_admit, replace_admit
from whytac.context.notation import format_goal
from whytac.context.patched_source import MAX_LINE_WIDTH
from whytac.context.records import ExplainedStep
from whytac.context.section_variables import find_forbidden_hypotheses, hide_hypotheses
from whytac.coq.syntax.sentences import Sentence
from whytac.corpus.environment import StateId
from whytac.corpus.goal import Goal
from whytac.discovery.lemmas import LemmaStore
from whytac.discovery.partial import PartialScript
from whytac.discovery.portfolio import find_script
from whytac.proving.results import HelperLemma, OpenGoal
from whytac.search.budget import Budget
from whytac.search.script import (
    ADMIT,
    ProofScript,
    enclose_in_braces,
    indent_lines,
    list_assertions,
)
from whytac.search.solver import warm_up_search
from whytac.tactics.properties import parenthesize_tactic

# Explains each tactic of a script that closes the goal, which is alone in focus at the state.
type StepExplainer = Callable[
    [ProofContext, StateId, TracedGoal, Sequence[str]], list[ExplainedStep]
]

# `accept` is not charged to the timeout, so the number of its rejections needs a limit.
_MAX_REJECTIONS = 20
# The share of the remaining time that the other goals get for one choice of a shared witness.
_BACKTRACKING_FRACTION = 1 / 3
# These stand for `admit`, which no search may run, to reach the goals after an unproved one.
_ASSUMING_AXIOM, _ASSUMING_TACTIC = "Axiom whytac_any : forall T : Type, T.", "apply whytac_any"


class HoleSolution(NamedTuple):
    """`lines` replace the hole's sentence, or precede it if the hole has no `admit`."""

    lines: list[str]
    steps: list[ExplainedStep]
    # False if some of the hole's goals are still open or admitted after `lines`.
    is_complete: bool = True
    lemmas: Sequence[HelperLemma] = ()
    # The goals at the `admit`s of `lines`, if they are a partial proof.
    open_goals: Sequence[OpenGoal] = ()


class _SolvedGoal(NamedTuple):
    """A `script` that closes `goal`, alone in focus at `state`, and its form as one `tactic`."""

    state: StateId
    goal: TracedGoal
    script: ProofScript
    tactic: str


class _PartialSolution(NamedTuple):
    """The `state` and the `lines` after the goals in `solved`. `goal_index` is the next goal."""

    state: StateId
    goal_index: int | None
    lines: tuple[str, ...] = ()
    solved: tuple[_SolvedGoal, ...] = ()
    # The bullet that must precede the script for the next goal.
    bullet: str = ""

    def create_solution(self) -> HoleSolution:
        """Return the solution so far, with no explanations."""
        pairs = (pair for item in self.solved for pair in list_assertions(item.script))
        return HoleSolution(
            lines=list(self.lines),
            steps=[],
            is_complete=self.goal_index is None,
            lemmas=[HelperLemma(*pair) for pair in pairs],
        )


class _Hole(NamedTuple):
    """The arguments of one call of `HoleSolver.solve_hole`."""

    location: ProofLocation
    # The sentence that has the `admit`, if it has more than that.
    enclosing_sentence: Sentence | None
    used_bullets: frozenset[str]
    only_first: bool
    accept: Callable[[HoleSolution], bool]
    is_excluded: Callable[[str], bool]
    inspect_goal: Callable[[StateId, int], None]

    @property
    def is_single(self) -> bool:
        """Whether the goals after the first one that it has are no part of it."""
        return self.location.admit is not None or self.only_first


class HoleSolver:
    """Solves one hole of the open proof of `context`, within `timeout` seconds of search.

    `variant` selects the search configuration, and `explain` provides the solution's steps. The
    search sees neither the hypotheses `hidden_names` nor those that `Proof using` forbids.
    Lines are broken to fit `width` columns. `store` shares proved conjectures among holes.
    """

    def __init__(
        self,
        context: ProofContext,
        timeout: float,
        check_cancelled: CancellationCheck = never_cancel,
        explain: StepExplainer | None = None,
        variant: int = 0,
        hidden_names: Sequence[str] = (),
        width: int = MAX_LINE_WIDTH,
        store: LemmaStore | None = None,
        needs_partial: bool = False,
    ) -> None:
        self._store, self._needs_partial = store, needs_partial and not variant
        # With `needs_partial`, what a failed search has found, with `admit` for the rest.
        self.partial_solution: HoleSolution | None = None
        self._context, self._environment = context, context.environment
        self._explain, self._variant, self._width = explain, variant, width
        self._hidden_names = [*find_forbidden_hypotheses(self._environment), *hidden_names]
        self._rejection_count = 0
        warm_up_search(context)
        # The solver's own budget, and then those of the nested searches in progress.
        self._budgets = [Budget(timeout=timeout, check_cancelled=check_cancelled)]

    @property
    def seconds(self) -> float:
        """The search time so far."""
        return round(self._budgets[0].elapsed_seconds, 2)

    def solve_hole(
        self,
        location: ProofLocation,
        sentences: Sequence[Sentence],
        only_first: bool = False,
        *,
        accept: Callable[[HoleSolution], bool] = lambda _solution: True,
        is_excluded: Callable[[str], bool] = lambda _name: False,
        inspect_goal: Callable[[StateId, int], None] = lambda _state, _goal_index: None,
    ) -> HoleSolution | None:
        """Return a solution for the hole at `location` in `sentences`, or None.

        Without an `admit`, the hole is all remaining goals, or with `only_first` the first one.
        `accept` gets the solution after each goal, and the search goes on if it returns False.
        No step uses a name for which `is_excluded` holds. `inspect_goal` gets the state and the
        index of each goal before a search, that of the searched goal last, and may raise.
        """
        index, admit = location.sentence_index, location.admit
        proof_sentences = sentences[self._context.proof.statement_index : index]
        is_enclosed = admit is not None and not is_bare_admit(sentences[index], admit)
        hole = _Hole(
            location=location,
            enclosing_sentence=sentences[index] if is_enclosed else None,
            used_bullets=frozenset(s.text for s in proof_sentences if s.is_bullet_or_brace),
            only_first=only_first,
            accept=accept,
            is_excluded=is_excluded,
            inspect_goal=inspect_goal,
        )
        start = _PartialSolution(state=self._environment.root, goal_index=location.goal_indices[0])
        result = self._solve_goals(hole, start if admit else self._focus_next_goal(start))
        if result is None or not result.solved:
            return None
        steps: list[ExplainedStep] = []
        with self._budgets[0].pause():
            for state, goal, script, _ in result.solved:
                if self._explain:
                    steps += self._explain(self._context, state, goal, script.steps)
        return result.create_solution()._replace(steps=steps)

    def _focus_next_goal(self, partial: _PartialSolution) -> _PartialSolution:
        """Return `partial` after the bullets and braces that lead to the proof's next goal."""
        state, markers = self._environment.focus_next_goal(partial.state)
        bullet = markers.pop() if markers and markers[-1] != "}" else ""
        return partial._replace(
            state=state,
            goal_index=0 if self._environment.get_goals(state) else None,
            lines=(*partial.lines, *markers),
            bullet=bullet,
        )

    def _solve_goals(self, hole: _Hole, start: _PartialSolution) -> _PartialSolution | None:
        """Return `start` extended to all remaining goals of `hole`, or None."""
        partial: _PartialSolution | None = start
        while partial and partial.goal_index is not None:
            partial = self._solve_goal(hole, partial, partial.goal_index)
        return partial

    def _solve_goal(
        self, hole: _Hole, partial: _PartialSolution, goal_index: int
    ) -> _PartialSolution | None:
        """Return `partial` extended by a script for the goal at `goal_index`, or None.

        If the goal has existential variables, a script counts only if the later goals can be
        solved after it, and the result includes those.
        """
        environment = self._environment
        goals = self._context.get_traced_goals(partial.state)
        if goal_index >= len(goals):
            return None
        with self._budgets[0].pause():
            others = () if hole.is_single else (i for i in range(len(goals)) if i != goal_index)
            for index in (*others, goal_index):
                hole.inspect_goal(partial.state, index)
        state = environment.focus_goal(partial.state, goal_index)
        state = hide_hypotheses(environment, state, self._hidden_names)
        goal = goals[goal_index]
        visible_goal = goal._replace(goal=environment.get_goals(state)[0])
        visible_names = {hypothesis.name for hypothesis in visible_goal.goal.hypotheses}
        hidden_names = [h.name for h in goal.goal.hypotheses if h.name not in visible_names]
        # Automation may pick a hidden hypothesis once it is visible again; then it is cleared.
        prefixes = ["", f"clear {' '.join(hidden_names)}"] if hidden_names else [""]
        result: _PartialSolution | None = None
        # The goals that were left by each script after which they could not be solved.
        failed_goals: set[tuple[Goal, ...]] = set()

        def accept_script(script: ProofScript) -> bool:
            """Set `result` if `script` is acceptable. Return whether the search must stop."""
            nonlocal result
            for prefix in prefixes:
                tactic = "; ".join(filter(None, [prefix, script.format_tactic()]))
                solved = _SolvedGoal(state=state, goal=visible_goal, script=script, tactic=tactic)
                with self._budgets[0].pause():
                    extended = self._extend_solution(hole, partial, solved, prefix, len(goals))
                    is_complete = extended.goal_index is None
                    must_look_ahead = goal.goal.has_evars and not is_complete
                    goals_left = environment.get_goals(extended.state) if must_look_ahead else ()
                    if goals_left in failed_goals:
                        return False
                    is_accepted = hole.accept(extended.create_solution())
                if is_accepted:
                    result = (
                        self._solve_remaining_goals(hole, extended) if must_look_ahead else extended
                    )
                    failed_goals.add(goals_left)
                    break
            self._rejection_count += result is None
            return result is not None or self._rejection_count >= _MAX_REJECTIONS

        def record_failure(script: PartialScript) -> None:
            """Set `partial_solution`, unless nothing has been achieved."""
            if script.script != ADMIT or partial.solved:
                solved = _SolvedGoal(state, visible_goal, script.script, _ASSUMING_TACTIC)
                self.partial_solution = self._admit_goals(
                    hole, partial, solved, prefixes[-1], script
                )

        is_nested = hole.enclosing_sentence or goal.goal.has_evars or len(self._budgets) > 1
        find_script(
            self._context,
            state,
            visible_goal,
            budget=self._budgets[-1],
            accept=accept_script,
            is_excluded=hole.is_excluded,
            variant=self._variant,
            store=self._store,
            on_failure=record_failure if self._needs_partial and not is_nested else None,
        )
        return result

    def _admit_goals(
        self,
        hole: _Hole,
        partial: _PartialSolution,
        first: _SolvedGoal,
        prefix: str,
        script: PartialScript,
    ) -> HoleSolution:
        """Return `partial` with `script` for its `first` goal, and `admit` for each later one."""
        environment = self._environment
        after = environment.apply_tactic(first.state, script.script.format_tactic())
        goals = [*environment.get_goals(after, notation=True)]
        partial = partial._replace(state=(*partial.state, _ASSUMING_AXIOM))
        partial = self._extend_solution(
            hole, partial, first, prefix, len(environment.get_goals(partial.state))
        )
        while partial.goal_index is not None:
            remaining = environment.get_goals(partial.state, notation=True)
            goals.append(remaining[0])
            partial = self._extend_solution(
                hole, partial, first._replace(script=ADMIT), "", len(remaining)
            )
        open_goals = [
            OpenGoal(
                goal=format_goal(goal), conjectures=[HelperLemma(*item) for item in lemmas or ()]
            )
            for goal, lemmas in itertools.zip_longest(goals, script.conjectures)
        ]
        return HoleSolution([*partial.lines], [], is_complete=False, open_goals=open_goals)

    def _solve_remaining_goals(
        self, hole: _Hole, partial: _PartialSolution
    ) -> _PartialSolution | None:
        """Return `partial` extended to all goals within a fraction of the time left, or None."""
        budget = self._budgets[-1]
        timeout = budget.remaining_seconds * _BACKTRACKING_FRACTION
        self._budgets.append(budget.create_child(timeout=timeout))
        try:
            return self._solve_goals(hole, partial)
        finally:
            self._budgets.pop()

    def _extend_solution(
        self,
        hole: _Hole,
        partial: _PartialSolution,
        solved: _SolvedGoal,
        prefix: str,
        goal_count: int,
    ) -> _PartialSolution:
        """Return `partial` with its next goal, one of `goal_count` in focus, closed by `solved`.

        `prefix` is a tactic to write before the script, or empty.
        """
        extended = partial._replace(
            state=self._environment.apply_tactic(
                partial.state, solved.tactic, partial.goal_index or 0
            ),
            goal_index=None,
            solved=(*partial.solved, solved),
        )
        if hole.enclosing_sentence:
            return self._format_enclosed(hole.enclosing_sentence, hole.location, extended)
        lines = self._format_script(hole, partial, solved.script, prefix, goal_count)
        extended = extended._replace(lines=(*partial.lines, *lines))
        return extended if hole.is_single else self._focus_next_goal(extended)

    def _format_script(
        self,
        hole: _Hole,
        partial: _PartialSolution,
        script: ProofScript,
        prefix: str,
        goal_count: int,
    ) -> list[str]:
        """Return the lines of `prefix` and `script`, for the next goal of `partial`."""
        adapt = self._environment.adapt_to_proof_mode
        bullet_prefix = f"{partial.bullet} " if partial.bullet else ""
        has_braces = goal_count > 1
        width = self._width - len(bullet_prefix) - (len("{  }") if has_braces else 0)
        lines = script.format_lines(adapt, () if has_braces else hole.used_bullets, width)
        lines = [f"{adapt(prefix)}.", *lines] if prefix else lines
        return indent_lines(enclose_in_braces(lines) if has_braces else lines, bullet_prefix)

    def _format_enclosed(
        self, sentence: Sentence, location: ProofLocation, partial: _PartialSolution
    ) -> _PartialSolution:
        """Return `partial` with its next goal index, and with `sentence` rewritten as its lines."""
        assert location.admit, "only a hole with an `admit` has an enclosing sentence"
        solved_count = len(partial.solved)
        remaining = location.goal_indices[solved_count:]
        tactics = " | ".join(dict.fromkeys(solved.tactic for solved in partial.solved))
        if remaining:
            tactic = f"first [ solve [ {tactics} ] | admit ]"
        elif solved_count > 1:
            tactic = f"solve [ {tactics} ]"
        elif sentence.text.split() == ["by", "admit."]:
            tactic = tactics.removeprefix("by ")
        else:
            tactic = parenthesize_tactic(tactics) if " " in tactics else tactics
        tactic = self._environment.adapt_to_proof_mode(tactic)
        next_index = None
        if remaining:
            # A script also removes the goals of the existential variables that it instantiates.
            get_goals = self._environment.get_goals
            removed_count = len(get_goals(self._environment.root)) - len(get_goals(partial.state))
            next_index = max(remaining[0] - removed_count, 0)
        return partial._replace(
            goal_index=next_index, lines=(replace_admit(sentence, location.admit, tactic).text,)
        )
