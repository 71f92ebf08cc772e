"""Making one readable script of a proof and its lemmas, each of those as an `assert`."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from whytac.base import limits
from whytac.context.notation import strip_parentheses
from whytac.corpus.environment import StateId, TacticSuccess
from whytac.discovery.lemmas import Lemma, assume_lemmas
from whytac.discovery.prover import InductiveProver
from whytac.search import style
from whytac.search.budget import Budget
from whytac.search.minimizer import ProofEditor, measure_proof
from whytac.search.partial import edit_partial_script
from whytac.search.script import ADMIT, ProofScript, create_assertion
from whytac.search.solver import Solver
from whytac.search.step import Tactic, rename_step

# The editing of the lemmas and the main proof leaves this share of the time for the whole.
_SUBPROOF_SHARE = 0.8
_SHOW_IMPLICIT_ARGUMENTS = "Set Printing Implicit."


class ProofAssembler:
    """Assembles proofs that `prover` has found for the goal at `state`. `solver` edits them."""

    def __init__(self, prover: InductiveProver, solver: Solver, state: StateId) -> None:
        self._prover, self._solver, self._state = prover, solver, state
        self._lemmas = prover.lemmas
        self._environment = prover.workspace.theory.scope.context.environment
        self.format_statement = functools.cache(self._format_uncached)

    def assemble_script(self, proof: ProofScript, budget: Budget) -> ProofScript | None:
        """Return `proof` after the lemmas that it needs, edited within `budget`.

        It is None unless Coq accepts it, with a goal for each `ADMIT`.
        """
        subproof_budget = budget.create_child(timeout=budget.remaining_seconds * _SUBPROOF_SHARE)
        for editing_budget in (subproof_budget, Budget(timeout=0.0)):
            script = self._compose_script(proof, editing_budget)
            if (seconds := measure_proof(self._environment, self._state, script)) is not None:
                return self._solver.merge_branches(script, self._state, budget, seconds)
        return None

    def _compose_script(self, proof: ProofScript, budget: Budget) -> ProofScript:
        """Return `proof` after the assertions of its lemmas, each edited on its own."""
        subproofs: dict[Lemma, ProofScript] = {}

        def add_subproofs(script: ProofScript) -> None:
            for lemma in self._lemmas.list_used(script):
                if lemma not in subproofs:
                    root = self._prover.get_lemma_root(lemma)
                    assert root and lemma.proof, "a proof names only proved lemmas"
                    add_subproofs(edited := self._edit_subproof(lemma.proof, root.state, budget))
                    subproofs[lemma] = edited

        add_subproofs(script := self._edit_subproof(proof, self._state, budget))
        local_names = self._prover.expander.local_names
        for lemma, subproof in reversed(subproofs.items()):
            if local_names:
                subproof = ProofScript((Tactic("clear", local_names),), (subproof,))
            script = create_assertion(lemma.name, self.format_statement(lemma), subproof, script)
        return script

    def _edit_subproof(self, proof: ProofScript, state: StateId, budget: Budget) -> ProofScript:
        """Return `proof`, of the goal at `state`, minimized and with library lemmas by name."""
        state = assume_lemmas(state, self._lemmas.list_used(proof))
        if budget.is_exhausted():
            return proof
        if ADMIT in proof.iterate_subtrees():
            return edit_partial_script(self._solver, proof, state, budget)
        if (seconds := measure_proof(self._environment, state, proof)) is None:
            return proof
        editor = ProofEditor(self._environment, budget, seconds)
        if any(map(_find_library_use, self._lemmas.list_used(proof))):
            proof = editor.apply_edits(proof, state, self._generate_library_edits)
        return self._solver.minimize_and_restyle(proof, state, budget, seconds, may_merge=False)

    def _generate_library_edits(self, proof: ProofScript, _state: StateId) -> Iterator[ProofScript]:
        """Yield `proof` with a conjecture of its first step replaced by an existing lemma."""
        for lemma in self._lemmas.list_used(ProofScript(proof.step)):
            if use := _find_library_use(lemma):
                name, is_reversed = use
                step = rename_step(proof.step, {lemma.name: name})
                yield proof._replace(step=_reverse_direction(step) if is_reversed else step)

    def _format_uncached(self, lemma: Lemma) -> str:
        """Return the statement of `lemma` in the user's notation, if Coq reads that back."""
        environment, state = self._environment, self._prover.expander.empty_state
        root = self._prover.get_lemma_root(lemma)
        for printing_state in (state, (*state, _SHOW_IMPLICIT_ARGUMENTS)) if root else ():
            printed = style.format_in_notation(environment, printing_state, lemma.text)
            (outcome,) = environment.try_tactics(
                state, [f"assert {printed}"], timeout=limits.TACTIC_TIMEOUT, strict=False
            )
            goals = outcome.subgoals[:1] if isinstance(outcome, TacticSuccess) else ()
            if root and [goal.canonical_text for goal in goals] == [root.view.goal.canonical_text]:
                return strip_parentheses(printed)
        return strip_parentheses(lemma.text)


def _find_library_use(lemma: Lemma) -> tuple[str, bool] | None:
    """Return the one lemma that proves `lemma`, and whether its sides are swapped, or None."""
    subtrees = [*lemma.proof.iterate_subtrees()] if lemma.proof else []
    if not subtrees or len(subtrees) > 2:
        return None
    tactics = {tactic.name: tactic.arguments for tactic in subtrees[-1].step}
    return (tactics["apply"][0], "symmetry" in tactics) if "apply" in tactics else None


def _reverse_direction(step: Sequence[Tactic]) -> tuple[Tactic, ...]:
    """Return `step` as it must be written for the converse of the equation that it starts with."""
    first, *others = step
    if first.name.startswith("rewrite"):
        return replace(first, name="rewrite <-"), *others
    return Tactic("symmetry"), *step
