"""What a successful tactic means for `Qed` and for the other goals, which Coq does not report."""

import functools
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from whytac.base import limits
from whytac.context.section_variables import find_forbidden_hypotheses, hide_hypotheses
from whytac.coq.environment import CoqEnvironment
from whytac.coq.listings import parse_axioms
from whytac.corpus.environment import StateId, TacticSuccess
from whytac.suggesting.existentials import SharedEvarDetector
from whytac.suggesting.libraries import find_defining_libraries
from whytac.tactics.lexer import NAME_PATTERN, get_token_texts

_QUALIFIED_NAME = re.compile(rf"(?<![\w'?]){NAME_PATTERN}(?:\.{NAME_PATTERN})*")
_FIX = re.compile(r"\b(?:co)?fix\s")
# Rocq 9 does not show the outer fixpoint of these statements in the proof term.
_RECURSIVE_STATEMENT_WORDS = frozenset({"Fixpoint", "CoFixpoint", "with"})
_STRUCT_ANNOTATION = re.compile(r"\{struct\s+\S+?\}")
_EVAR_WITH_INSTANCE = re.compile(rf"\?{NAME_PATTERN}(?:@\{{[^{{}}]*\}})?")


@dataclass(frozen=True, kw_only=True)
class StepAudit:
    """The findings about one successful tactic."""

    # Why `Qed` would fail because of this step.
    error: str | None = None
    instantiates_shared_evar: bool = False
    follows_unguarded_step: bool = False
    # The admitted lemmas and axioms of the user's project through which it closes the goal.
    assumptions: tuple[str, ...] = ()

    @property
    def allows_qed(self) -> bool:
        """Whether `Qed` can still succeed if it could before, whatever the other goals need."""
        return not (self.error or self.instantiates_shared_evar or self.follows_unguarded_step)

    @property
    def severity(self) -> tuple[bool, bool]:
        """A sort key that is lowest for a step with no findings."""
        return not self.allows_qed, bool(self.assumptions)

    def format_warnings(self) -> list[str]:
        """Return a sentence for each finding other than `error`."""
        warnings = []
        if self.instantiates_shared_evar:
            warnings.append("It instantiates an existential variable that another goal shares.")
        if self.follows_unguarded_step:
            warnings.append("`Qed` will fail: an earlier step violates the guard condition.")
        if self.assumptions:
            names = ", ".join(f"`{name}`" for name in self.assumptions)
            warnings.append(f"It depends on an admitted lemma or an axiom: {names}.")
        return warnings


class StepAuditor:
    """Audits tactics that succeed on the only goal in focus at `state`.

    Admitted lemmas are sought in the open file and in `project_libraries`.
    """

    def __init__(
        self, environment: CoqEnvironment, state: StateId, project_libraries: Collection[str] = ()
    ) -> None:
        self._environment, self._state = environment, state
        self.forbidden_hypotheses = find_forbidden_hypotheses(environment)
        document = environment.document
        assert document.proof, "an environment belongs to an open proof"
        self._project_libraries = {document.launch.library, *project_libraries}
        statement = document.history[document.proof.statement_index].sentence.text
        words = get_token_texts(statement)
        self._may_be_recursive = not _RECURSIVE_STATEMENT_WORDS.isdisjoint(words)
        # The start of the proof term of a recursive statement that names no decreasing argument.
        self._inferred_fix_prefix = (
            f"(fix {document.proof.name} "
            if self._may_be_recursive and "struct" not in words
            else None
        )
        self._get_proof_term = functools.cache(self._show_proof)
        self._get_assumptions = functools.cache(self._query_assumptions)

    def audit(self, outcome: TacticSuccess) -> StepAudit:
        """Return the findings about the step from the auditor's state to `outcome.state`."""
        is_guarded = not self._has_open_fix or self._is_guarded(outcome.state)
        if not is_guarded and self._is_guarded(self._state):
            return StepAudit(error="`Qed` would refuse it, since it violates the guard condition.")
        if name := self._find_forbidden_name(outcome.state):
            cause = f"it uses `{name}`, which `Proof using` excludes"
            return StepAudit(error=f"`Qed` would refuse it, since {cause}.")
        return StepAudit(
            instantiates_shared_evar=self._evar_detector.changes_other_goal(outcome.state),
            follows_unguarded_step=not is_guarded,
            assumptions=() if outcome.subgoals else self._find_assumptions(outcome.state),
        )

    def is_clean_proof(self, tactic: str) -> bool:
        """Return whether `tactic` closes the goal, and its audit has no finding."""
        timeout = limits.REQUESTED_TACTIC_TIMEOUT
        (outcome,) = self._environment.try_tactics(self._state, [tactic], timeout=timeout)
        if not isinstance(outcome, TacticSuccess) or outcome.subgoals:
            return False
        return self.audit(outcome) == StepAudit()

    @functools.cached_property
    def _evar_detector(self) -> SharedEvarDetector:
        """The detector for the auditor's state."""
        return SharedEvarDetector(self._environment, self._state)

    def _show_proof(self, state: StateId) -> str:
        """Return the partial proof term at `state`, printed in full."""
        output = self._environment.run_query(state, "Show Proof.").output
        return " ".join(output.split())

    @functools.cached_property
    def _has_open_fix(self) -> bool:
        """Whether the goal may be in the body of a fixpoint or a cofixpoint."""
        return self._may_be_recursive or bool(_FIX.search(self._get_proof_term(self._state)))

    def _is_guarded(self, state: StateId) -> bool:
        """Return whether the partial proof at `state` satisfies the guard condition."""
        if not self._environment.run_query(state, "Guarded.").error:
            return True
        # If the statement names no decreasing argument, `Qed` tries each, but Coq 8.16's `Guarded`
        # only the last. Without its annotations, the term is checked as `Qed` checks it.
        term = self._get_proof_term(state)
        if not (self._inferred_fix_prefix and term.startswith(self._inferred_fix_prefix)):
            return False
        term = _EVAR_WITH_INSTANCE.sub("_", _STRUCT_ANNOTATION.sub("", term))
        return not self._environment.run_query(state, f"Check {term}.").error

    def _find_new_names(self, after: StateId) -> list[str]:
        """Return the names that the step to `after` added to the proof term."""
        old_names, new_names = (
            Counter(_QUALIFIED_NAME.findall(self._get_proof_term(state)))
            for state in (self._state, after)
        )
        return list(new_names - old_names)

    def _select_project_globals(self, names: list[str]) -> list[str]:
        """Return those of `names` that are globals of the open file or of its project."""
        libraries = find_defining_libraries(self._environment.document, names)
        return [name for name, library in libraries.items() if library in self._project_libraries]

    def _find_forbidden_name(self, after: StateId) -> str | None:
        """Return a forbidden section hypothesis in the step, a lemma that needs one, or None.

        The proof term decides: `assumption` and `lia` may use a hypothesis that they do not need.
        """
        if not self.forbidden_hypotheses:
            return None
        names = self._find_new_names(after)
        if forbidden := [name for name in names if name in self.forbidden_hypotheses]:
            return forbidden[0]
        hidden = hide_hypotheses(self._environment, self._state, self.forbidden_hypotheses)
        for name in self._select_project_globals(names):
            if not self._is_usable(name, hidden) and self._is_usable(name, self._state):
                return name
        return None

    def _is_usable(self, name: str, state: StateId) -> bool:
        """Return whether the goal at `state` has all the section variables that `name` needs."""
        return not self._environment.run_query(state, f"Check @{name}.").error

    def _find_assumptions(self, after: StateId) -> tuple[str, ...]:
        """Return the admitted lemmas and axioms behind the project's globals that the step uses.

        Those in the goal itself, such as a `Parameter`, are not due to the step.
        """
        (goal,) = self._environment.get_goals(self._state)
        goal_names = set(_QUALIFIED_NAME.findall(" ".join(goal.iterate_terms())))
        names = [name for name in self._find_new_names(after) if name not in goal_names]
        assumptions = (
            assumption
            for name in self._select_project_globals(names)
            for assumption in self._get_assumptions(name)
        )
        return tuple(name for name in dict.fromkeys(assumptions) if name not in goal_names)

    def _query_assumptions(self, name: str) -> list[str]:
        """Return the admitted lemmas and axioms on which the global `name` depends."""
        reply = self._environment.run_query(self._state, f"Print Assumptions {name}.")
        return parse_axioms(reply.output)
