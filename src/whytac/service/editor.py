"""The jobs of an interactive front end, which addresses unsaved text by offsets."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from whytac.base import limits
from whytac.base.cancellation import CancellationCheck, never_cancel
from whytac.base.errors import SourceError, WhytacError
from whytac.context import holes, locations
from whytac.context.locations import ProofLocation
from whytac.coq.syntax import commands
from whytac.coq.syntax.instrumentation import (
    InstrumentationLevel,
    generate_instrumentations,
    truncate_before_step,
)
from whytac.proving.jobs import prove_location
from whytac.service import edit_sites
from whytac.service.edit_checker import EditChecker
from whytac.service.records import (
    ProofResult,
    StepExplanation,
    SuggestionEdit,
    TacticExplanation,
    TextEdit,
)
from whytac.service.session import Session, describe_broken_proof
from whytac.suggesting.checking import SuggestionTimeouts
from whytac.tactics.lexer import strip_comments
from whytac.tactics.validation import is_allowed_tactic

_SUGGESTION_COUNT = 5
_SUGGESTION_TIMEOUTS = SuggestionTimeouts(per_tactic=0.05, total=0.04, lookahead=0.0)


class EditorSession:
    """Answers requests about a `source` that is being edited, with the Coq of `session`.

    An error in the source does not fail a request; `list_errors` reports it afterwards. Every
    edit returned keeps the file and its dependents compiling as far as they did.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._context = session, session.context
        self._edit_checker = EditChecker(session.context)
        session.timeouts = _SUGGESTION_TIMEOUTS
        # The explanations of tactics that ran into their timeout, by the text before and tactic.
        self._slow_explanations: dict[tuple[str, str], TacticExplanation] = {}

    def close(self) -> None:
        """Stop Coq."""
        self._session.close()

    @contextmanager
    def cancellable(self, check_cancelled: CancellationCheck) -> Iterator[None]:
        """Poll `check_cancelled` during the requests of the block."""
        self._session.check_cancelled = check_cancelled
        try:
            yield
        finally:
            self._session.check_cancelled = never_cancel

    def warm_up(self, source: str) -> None:
        """Run `source` into its first proof and rank that goal, so that later requests are fast."""
        sentences = self._context.file.load(source)
        statement = next((s for s in sentences if s.keyword in commands.THEOREM_KEYWORDS), None)
        if statement and (location := self._move_to(source, statement.end)):
            self._session.suggest_at(location, top=1, check=False)

    def suggest_edits(
        self, source: str, offset: int, *, is_completion: bool = False
    ) -> list[SuggestionEdit] | None:
        """Return the suggestions at `offset` with their edits, or None if no goal is there.

        With `is_completion`, an edit replaces the start of a tactic that ends at `offset`.
        """
        sentences = self._context.file.load(source)
        if edit_sites.is_in_comment_or_string(source, sentences, offset):
            return None
        offset = edit_sites.snap_to_admit(source, sentences, offset)
        location = self._move_to(source, offset)
        if location is None:
            return None
        site = edit_sites.find_edit_site(sentences, location, offset, is_completion=is_completion)
        if site is None:
            return None
        result = self._session.suggest_at(location, top=_SUGGESTION_COUNT)
        if result.goal is None:
            return None
        edits = [
            edit_sites.build_suggestion_edit(source, sentences, site, suggestion, result.first)
            for suggestion in result.suggestions
        ]
        safe_flags = self._edit_checker.check_edits(source, site, edits)
        return [
            SuggestionEdit(suggestion=suggestion, edit=edit, replaces_admit=bool(site.admit))
            for suggestion, (edit, _), is_safe in zip(
                result.suggestions, edits, safe_flags, strict=True
            )
            if is_safe
        ]

    def explain_step(self, source: str, offset: int) -> StepExplanation | None:
        """Return the explanation of the tactic that is written at `offset`, or None."""
        sentences = self._context.file.load(source)
        index = edit_sites.find_sentence_index(sentences, offset)
        if index == len(sentences):
            return None
        sentence = sentences[index]
        is_command = sentence.keyword in commands.COMMAND_KEYWORDS | commands.ADMIT_TACTICS
        if is_command or sentence.is_bullet_or_brace or not sentence.is_complete:
            return None
        _, split = next(generate_instrumentations(sentence.text, "", InstrumentationLevel.SPLIT))
        # Inside brackets, it cannot be determined which goal a step runs on.
        steps = [
            step
            for step in split.steps.values()
            if sentence.start + step.offset <= offset
            and is_allowed_tactic(strip_comments(f"{sentence.text[: step.offset]} idtac"))
        ]
        if not steps:
            return None
        step = steps[-1]
        start = sentence.start + step.offset
        end = min(start + len(step.text), sentence.end)
        if offset > end:
            return None
        truncated = sentence._replace(text=truncate_before_step(sentence.text, step.offset))
        self._context.document.advance_to([*sentences[:index], truncated])
        if not self._is_in_valid_proof():
            return None
        location = ProofLocation(
            sentence_index=index, line=sentence.line, goal_indices=(split.first_goal,)
        )
        explanation = self._explain_tactic(location, step.text, source[:start])
        return StepExplanation(explanation=explanation, start=start, end=end)

    def prove_goal(
        self, source: str, offset: int, *, timeout: float
    ) -> tuple[ProofResult, list[TextEdit]] | None:
        """Search the goal at `offset` for `timeout` seconds. Return None if no proof is open there.

        Return the result, and the edits that write it unless it is conditional.
        """
        offset = edit_sites.snap_to_admit(source, self._context.file.load(source), offset)
        location = self._move_to(source, offset)
        if location is None:
            return None
        return prove_location(
            self._context,
            source,
            location,
            timeout=timeout,
            check_cancelled=self._session.check_cancelled,
        )

    def list_errors(self) -> list[WhytacError]:
        """Return the broken proofs and the first failed command, among the sentences run so far.

        What fails after that command is left out, because it is usually a consequence.
        """
        file = str(self._session.file)
        items = map(describe_broken_proof, holes.find_broken_proofs(self._context.document))
        errors = [SourceError(file, item.line, f"{item.lemma}: {item.reason}") for item in items]
        try:
            locations.raise_first_error(self._context)
        except SourceError as command_error:
            return [*(error for error in errors if error.line < command_error.line), command_error]
        return [*errors]

    def get_last_line(self) -> int:
        """Return the line of the last sentence that Coq has run."""
        return self._context.document.history[-1].sentence.line

    def _is_in_valid_proof(self) -> bool:
        """Return whether Coq is in a proof none of whose sentences has failed."""
        proof = self._context.document.proof
        return proof is not None and not proof.is_broken

    def _move_to(self, source: str, offset: int) -> ProofLocation | None:
        """Move Coq to `offset`. Return the location, or None outside a valid proof."""
        location = locations.move_to_offset(self._context, source, offset)
        return location if self._is_in_valid_proof() else None

    def _explain_tactic(
        self, location: ProofLocation, tactic: str, preceding_text: str
    ) -> TacticExplanation:
        """Return the explanation of `tactic` at `location`. One that loops is run only once."""
        key, start_time = (preceding_text, tactic), time.monotonic()
        if key in self._slow_explanations:
            return self._slow_explanations[key]
        explanation = self._session.explain_tactic_at(location, tactic)
        if explanation.error and time.monotonic() - start_time >= limits.REQUESTED_TACTIC_TIMEOUT:
            self._slow_explanations[key] = explanation
        return explanation
