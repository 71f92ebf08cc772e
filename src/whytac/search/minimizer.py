"""Editing a proof, one checked change at a time: first to remove what it does not need."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from whytac.base import limits
from whytac.corpus.environment import (
    ProofEnvironment,
    StateId,
    StateUnavailableError,
    TacticSuccess,
)
from whytac.corpus.symbols import get_base_name
from whytac.search.budget import Budget
from whytac.search.file_proofs import list_base_names
from whytac.search.script import ADMIT, ProofScript
from whytac.search.step import generate_sublists

# Yields variants of a proof whose goal is the first in focus at the state, the best first.
type EditGenerator = Callable[[ProofScript, StateId], Iterable[ProofScript]]

# Automation that lacks a lemma may not terminate, so a variant gets about the proof's own time.
_MIN_TIMEOUT, _MAX_SLOWDOWN = 0.03, 3
_BATCH_SIZE = 12
_MAX_HOISTED_SUBTREES = 8


def measure_proof(
    environment: ProofEnvironment, state: StateId, proof: ProofScript
) -> float | None:
    """Return the seconds that `proof` takes, or None if it leaves more than its `ADMIT`s."""
    tactic = proof.format_tactic(counts_goals=True)
    (outcome,) = environment.try_tactics(state, [tactic], timeout=limits.REQUESTED_TACTIC_TIMEOUT)
    gap_count = [*proof.iterate_subtrees()].count(ADMIT)
    is_whole = isinstance(outcome, TacticSuccess) and len(outcome.subgoals) == gap_count
    return outcome.seconds if is_whole else None


def generate_subtrees(proof: ProofScript, _state: StateId) -> Iterator[ProofScript]:
    """Yield the branches of `proof` and its first other subtrees, the smallest first."""
    subtrees = list(itertools.islice(proof.iterate_subtrees(), 1, _MAX_HOISTED_SUBTREES + 1))
    yield from sorted(dict.fromkeys([*subtrees, *proof.branches]), key=lambda tree: len(tree.steps))


def generate_reductions(proof: ProofScript, state: StateId) -> Iterator[ProofScript]:
    """Yield `proof` replaced by a subtree, and then with its first step simplified."""
    yield from generate_subtrees(proof, state)
    step = proof.step
    yield from (proof._replace(step=shorter) for shorter in generate_sublists(step))
    for index, tactic in enumerate(step):
        for simpler in tactic.generate_simplifications():
            yield proof.replace_tactic(index, simpler)


def generate_hint_reductions(
    environment: ProofEnvironment, budget: Budget, proof: ProofScript, state: StateId
) -> Iterator[ProofScript]:
    """Yield `proof` with only the hints in the trace of the `eauto using` that it starts with.

    That takes one call, where dropping hints in turn takes many, each of which may time out.
    """
    first = proof.step[0]
    if first.name == "eauto using" and len(first.arguments) > 1:
        timeout = min(limits.REQUESTED_TACTIC_TIMEOUT, budget.remaining_seconds)
        trace = environment.get_output(state, f"info_{first.format()}", timeout=timeout)
        names = list_base_names(trace)
        if used := tuple(name for name in first.arguments if get_base_name(name) in names):
            yield proof.replace_tactic(0, replace(first, arguments=used))


class ProofEditor:
    """Applies edits to a proof that takes `proof_seconds`, keeping those after which it works."""

    def __init__(self, environment: ProofEnvironment, budget: Budget, proof_seconds: float) -> None:
        self._environment, self._budget = environment, budget
        self._get_goals = functools.cache(environment.get_goals)
        self._timeout = _MIN_TIMEOUT + _MAX_SLOWDOWN * proof_seconds
        self._tried_variants: set[tuple[StateId, str]] = set()

    def apply_edits(
        self, proof: ProofScript, state: StateId, generate: EditGenerator
    ) -> ProofScript:
        """Return `proof` after every edit of `generate` that works, at its root and below."""
        if self._budget.is_exhausted():
            return proof
        with suppress(StateUnavailableError):
            while edited := self._find_valid_variant(generate(proof, state), state):
                proof = edited
            if proof.branches and not self._budget.is_exhausted():
                proof = self._edit_branches(proof, state, generate)
        return proof

    def _edit_branches(
        self, proof: ProofScript, state: StateId, generate: EditGenerator
    ) -> ProofScript:
        """Return `proof` with its branches edited, each alone unless they share variables."""
        environment = self._environment
        after = environment.apply_tactic(state, proof.steps[0])
        if any(goal.has_evars for goal in self._get_goals(after)):
            while edited := self._find_valid_variant(
                self._edit_inside(proof, state, generate), state
            ):
                proof = edited
            return proof
        for index, branch in enumerate(proof.branches):
            focused = environment.focus_goal(after, index) if len(proof.branches) > 1 else after
            proof = proof.replace_branch(index, self.apply_edits(branch, focused, generate))
        return proof

    def _edit_inside(
        self, proof: ProofScript, state: StateId, generate: EditGenerator
    ) -> Iterator[ProofScript]:
        """Yield `proof` with one edit in one of its proper subtrees."""
        state = self._environment.apply_tactic(state, proof.steps[0])
        for index, branch in enumerate(proof.branches):
            variants = itertools.chain(
                generate(branch, state), self._edit_inside(branch, state, generate)
            )
            yield from (proof.replace_branch(index, variant) for variant in variants)
            state = self._environment.apply_tactic(state, branch.format_tactic())

    def _find_valid_variant(
        self, variants: Iterable[ProofScript], state: StateId
    ) -> ProofScript | None:
        """Return the first of `variants` that closes the goal at `state`, if time allows."""
        if self._budget.is_exhausted():
            return None
        texts = ((variant.format_tactic(counts_goals=True), variant) for variant in variants)
        untried = (pair for pair in texts if (state, pair[0]) not in self._tried_variants)
        for batch in itertools.batched(untried, _BATCH_SIZE, strict=False):
            if self._budget.is_exhausted():
                break
            outcomes = self._environment.try_tactics(
                state,
                [f"solve [ {text} ]" for text, _ in batch],
                timeout=min(self._timeout, self._budget.remaining_seconds),
                strict=False,
                total_timeout=self._budget.remaining_seconds,
            )
            for (text, variant), outcome in zip(batch, outcomes, strict=False):
                # A variant that was adopted is not tried again either, so that editing terminates.
                self._tried_variants.add((state, text))
                if isinstance(outcome, TacticSuccess):
                    return variant
        return None
