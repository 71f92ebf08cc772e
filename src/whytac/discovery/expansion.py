"""Running the proposals at a goal in Coq, one at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from whytac.base.errors import SourceError
from whytac.coq.protocol import UnreadableStateError
from whytac.corpus.environment import StateId, StateUnavailableError, TacticSuccess
from whytac.corpus.goal import Goal
from whytac.discovery.graph import Attempt, GoalNode
from whytac.discovery.lemmas import Lemma, assume_lemmas
from whytac.discovery.moves import closers
from whytac.discovery.moves.normalization import generate_normalizations
from whytac.discovery.moves.strategy import generate_proposals
from whytac.discovery.view import Proposal, SequentView, Workspace
from whytac.refuting.screening.screen import SCREEN_ERRORS
from whytac.search.budget import Budget
from whytac.search.step import Step, format_step

# A goal that is too large, or a term that cannot be translated, ends only the step that met it.
STEP_ERRORS = (*SCREEN_ERRORS, SourceError, StateUnavailableError, UnreadableStateError)
_TACTIC_TIMEOUT, _SOLVER_TIMEOUT = 0.3, 0.08
_MIN_MAX_CHARACTERS, _MAX_DEPTH, _MAX_SUBGOALS = 30_000, 48, 16


class Expander:
    """Finds the attempts at goals below `goal`, which is alone in focus at `state`."""

    def __init__(self, workspace: Workspace, state: StateId, goal: Goal, budget: Budget) -> None:
        self._workspace, self._scope, self._budget = workspace, workspace.theory.scope, budget
        self._environment = self._scope.context.environment
        self._max_characters = max(_MIN_MAX_CHARACTERS, 3 * goal.character_count)
        names = [entry.name for entry in reversed(goal.hypotheses)]
        self.local_names = tuple(n for n in names if n not in self._scope.section_variables)
        clearing = f"; clear {' '.join(self.local_names)}" if self.local_names else ""
        self.empty_state = self._environment.apply_tactic(state, f"exfalso{clearing}")

    def open_lemma(self, lemma: Lemma) -> GoalNode | None:
        """Return the root of a proof of `lemma`, or None if Coq rejects its statement."""
        with suppress(*STEP_ERRORS):
            (outcome,) = self._environment.try_tactics(
                self.empty_state, [f"assert {lemma.text}"], timeout=_TACTIC_TIMEOUT, strict=False
            )
            if isinstance(outcome, TacticSuccess):
                view = SequentView(workspace=self._workspace, goal=outcome.subgoals[0], lemma=lemma)
                state = self._environment.focus_goal(outcome.state, 0)
                return GoalNode(view=view, state=state, is_in_lemma=True)
        return None

    def generate_attempts(self, node: GoalNode) -> Iterator[Attempt]:
        """Yield the steps that work at `node`: one that closes it or is safe, or else all."""
        with suppress(*STEP_ERRORS):
            for attempt in self._generate_attempts(node):
                yield attempt
                if attempt.proposal.is_safe or not (attempt.children or attempt.proposal.lemma):
                    return

    def _generate_attempts(self, node: GoalNode) -> Iterator[Attempt]:
        """Yield the steps that work at `node`, in the order in which they are to be used."""
        view = node.view
        normalizations = [*generate_normalizations(view)]
        if node.parent is None and view.conclusion.kind != "forall":
            normalizations.insert(0, Proposal(step=view.simplify_after(), is_safe=True))
        solvers = [] if normalizations else closers.list_solvers(view)
        yield from self._run_closers(node, [*closers.TRIVIAL_CLOSERS, *solvers], normalizations[:1])
        for proposal in normalizations[1:]:
            yield from self._run_proposal(node, proposal)
        yield from self._run_closers(node, closers.list_solvers(view) if normalizations else [])
        is_lemma_root = node.is_in_lemma and not view.marks
        if is_lemma_root and not view.split_depths:
            yield from self._run_closers(node, closers.list_library_closers(view, node.state))
        tried = set[object]()
        for proposal in generate_proposals(view, is_lemma_root=is_lemma_root):
            # A step whose subgoals did not pass may return with a weaker requirement.
            if {proposal.step, key := (proposal.step, proposal.verdicts)}.isdisjoint(tried):
                attempts = [*self._run_proposal(node, proposal)]
                tried.add(proposal.step if attempts else key)
                yield from attempts

    def _run_closers(
        self, node: GoalNode, steps: Sequence[Step], others: Sequence[Proposal] = ()
    ) -> Iterator[Attempt]:
        """Yield the first of `steps` that closes `node`, or else those of `others` that work."""
        proposals = {f"solve [ {format_step(step)} ]": Proposal(step=step) for step in steps}
        proposals |= {format_step(proposal.step): proposal for proposal in others}
        yield from self._run_batch(node, node.state, proposals, _SOLVER_TIMEOUT)

    def _run_proposal(self, node: GoalNode, proposal: Proposal) -> Iterator[Attempt]:
        """Yield the attempt of `proposal` at `node`, if it works."""
        with suppress(*STEP_ERRORS):
            state = assume_lemmas(node.state, [proposal.lemma] if proposal.lemma else [])
            batch = {format_step(proposal.step): proposal}
            yield from self._run_batch(node, state, batch, _TACTIC_TIMEOUT)

    def _run_batch(
        self, node: GoalNode, state: StateId, proposals: Mapping[str, Proposal], timeout: float
    ) -> list[Attempt]:
        """Run the tactics that key `proposals` in one call, and return the useful attempts."""
        tactics = [*filter(self._scope.is_allowed, proposals)]
        if not tactics:
            return []
        outcomes = self._environment.try_tactics(
            state, tactics, timeout=timeout, strict=False, known_goal=node.view.goal
        )
        self._budget.add_tactic_calls(len(outcomes))
        return [
            Attempt(proposals[tactic], self._create_children(node, proposals[tactic], outcome))
            for tactic, outcome in zip(tactics, outcomes, strict=False)
            if isinstance(outcome, TacticSuccess)
            and self._is_useful(node, proposals[tactic], outcome.subgoals)
        ]

    def _is_useful(self, node: GoalNode, proposal: Proposal, subgoals: Sequence[Goal]) -> bool:
        """Return whether `subgoals` are new, are within the limits, and pass the required tests."""
        ancestors = [ancestor.view.goal.canonical_text for ancestor in node.iterate_ancestry()]
        if subgoals and (len(ancestors) > _MAX_DEPTH or len(subgoals) > _MAX_SUBGOALS):
            return False
        for goal in subgoals:
            is_readable = not goal.has_evars and goal.has_fix <= node.view.goal.has_fix
            is_small = goal.character_count <= self._max_characters
            if not is_readable or not is_small or goal.canonical_text in ancestors:
                return False
        verdicts = map(self._scope.screen.test_goal, subgoals)
        return proposal.verdicts is None or all(item in proposal.verdicts for item in verdicts)

    def _create_children(
        self, node: GoalNode, proposal: Proposal, outcome: TacticSuccess
    ) -> list[GoalNode]:
        """Return a node for each subgoal that `proposal` has left at `node`."""
        view, children = node.view, []
        types = {entry.name: entry.type for entry in view.goal.hypotheses}
        split_type = types.pop(proposal.split_name, None)
        depth = view.split_depths.get(proposal.split_name, 0) + 1
        for index, goal in enumerate(outcome.subgoals):
            added = (entry for entry in goal.hypotheses if split_type and entry.name not in types)
            depths = {entry.name: depth * (entry.type == split_type) for entry in added}
            child_view = SequentView(
                workspace=self._workspace,
                goal=goal,
                lemma=view.lemma,
                marks=view.marks if proposal.mark is None else (*view.marks, proposal.mark),
                split_depths={**view.split_depths, **depths},
            )
            state = outcome.state
            if len(outcome.subgoals) > 1:
                state = self._environment.focus_goal(state, index)
            children.append(
                GoalNode(view=child_view, state=state, parent=node, is_in_lemma=node.is_in_lemma)
            )
        return children
