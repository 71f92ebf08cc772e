"""One file with a warm Coq: what the command line, the editor and the Python API all use."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from whytac.base.cancellation import CancellationCheck
from whytac.base.errors import SourceError, WhytacError
from whytac.base.files import get_file_stamp, read_source
from whytac.base.workers import Workers
from whytac.context import holes, locations
from whytac.context.file_context import FileContext, ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.context.holes import BrokenProof
from whytac.context.locations import ProofLocation
from whytac.context.models import find_model
from whytac.coq.open_file import OpenFile
from whytac.coq.project.layout import Binding
from whytac.coq.protocol import UnreadableStateError
from whytac.corpus.environment import StateId
from whytac.proving.jobs import prove_file
from whytac.proving.parallel_search import FileConfig, SearchWorkers
from whytac.ranking.compiled_model import CompiledModel, open_model
from whytac.refuting.jobs import refute_file
from whytac.search.missing_imports import describe_missing_import
from whytac.service.records import (
    GoalSuggestions,
    ProofResult,
    RefutationResult,
    SkippedItem,
    TacticExplanation,
)
from whytac.suggesting.checking import SuggestionTimeouts
from whytac.suggesting.engine import SuggestionEngine
from whytac.suggesting.false_goal import describe_false_goal
from whytac.suggesting.steps import explain_steps
from whytac.suggesting.why import explain_tactic
from whytac.tactics.lexer import strip_comments

_logger = logging.getLogger(__name__)


class GoalLimitError(SourceError):
    """A goal is too large for whytac to read."""


def describe_broken_proof(proof: BrokenProof) -> SkippedItem:
    """Return the record that names `proof` with Coq's error."""
    reason = f"the proof is broken, and is treated as admitted: {proof.error}"
    return SkippedItem(lemma=proof.lemma, line=proof.line, reason=reason)


def _log_skipped_item(item: SkippedItem) -> None:
    """Log `item` as a warning."""
    _logger.warning("%s, line %d: %s", item.lemma, item.line, item.reason)


class Session:
    """The jobs about `file`, with the project's model or the one at `model`.

    Lines and columns count from 1. Each job's `text` replaces the saved content of the file.
    """

    def __init__(
        self,
        file: str | os.PathLike[str] | OpenFile,
        model: str | os.PathLike[str] | None = None,
        bindings: Sequence[Binding] = (),
        workers: Workers | None = None,
    ) -> None:
        open_file = file if isinstance(file, OpenFile) else OpenFile(Path(file), bindings, workers)
        self.file, self._model_path = open_file.path, Path(model) if model else None
        self.context = FileContext(open_file, self._load_models, uses_installed_libraries=True)
        self.timeouts = SuggestionTimeouts()
        # The stamp of the model's file, and the models that were loaded from it.
        self._cached_models: tuple[object, list[CompiledModel]] | None = None
        if self._model_path:
            # A missing model is an error now, and not only at the first goal.
            get_file_stamp(self._model_path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop Coq."""
        self.context.file.close()

    @property
    def check_cancelled(self) -> CancellationCheck:
        """The callback that is polled while a job runs. Assign one that raises to cancel."""
        return self.context.file.check_cancelled

    @check_cancelled.setter
    def check_cancelled(self, callback: CancellationCheck) -> None:
        """Poll `callback` in later jobs."""
        self.context.file.check_cancelled = callback

    def suggest(
        self,
        line: int | None = None,
        column: int | None = None,
        *,
        top: int = 5,
        check: bool = True,
        text: str | None = None,
        on_result: Callable[[GoalSuggestions], None] = lambda _result: None,
        on_skipped: Callable[[SkippedItem], None] = _log_skipped_item,
    ) -> list[GoalSuggestions]:
        """Return the `top` suggestions at `line` and `column`, or with no `line` at each hole.

        With `check`, Coq tries each. `on_result` receives each result as it is found, and
        `on_skipped` each broken proof on the way and each hole whose goal exceeds a limit.
        """
        source, results = self._read_source(text), []
        items: Iterator[ProofLocation | BrokenProof]
        if line is None:
            items = holes.visit_holes(self.context, self.context.file.load(source))
        else:
            location = self.move_to(source, line, column)
            items = iter([*holes.find_broken_proofs(self.context.document), location])
        for item in items:
            if isinstance(item, BrokenProof):
                on_skipped(describe_broken_proof(item))
                continue
            try:
                results.append(self.suggest_at(item, top=top, check=check))
            except GoalLimitError as error:
                proof = self.context.document.proof
                if line is not None or proof is None:
                    raise
                on_skipped(SkippedItem(lemma=proof.name, line=error.line, reason=error.cause))
            else:
                on_result(results[-1])
        if not results:
            locations.raise_first_error(self.context)
        return results

    def why(
        self, tactic: str, line: int, column: int | None = None, *, text: str | None = None
    ) -> TacticExplanation:
        """Return why `tactic` fits the goal at `line` and `column`, or which condition fails."""
        return self.explain_tactic_at(self.move_to(self._read_source(text), line, column), tactic)

    def prove(
        self,
        lemma: str | None = None,
        *,
        line: int | None = None,
        timeout: float = 10.0,
        write: bool = False,
        allow_admitted: bool = False,
        lift_lemmas: bool = False,
        explain: bool = False,
        jobs: int = 1,
        text: str | None = None,
        on_result: Callable[[ProofResult], None] = lambda _result: None,
    ) -> list[ProofResult]:
        """Search each hole, of `lemma` or on `line`, for `timeout` seconds; return the results.

        With `write` the proofs are saved, the conditional ones only with `allow_admitted`. That
        also happens before `ProvingInterrupted` or `ProvingError` is raised. `lift_lemmas` saves
        each helper lemma as a `Lemma` above its proof.
        `jobs` processes search each hole. `on_result` receives each result as it is found.
        """
        source = self._read_source(text)
        config = FileConfig(
            path=self.file,
            source=source,
            bindings=self.context.file.bindings,
            model=self._model_path,
        )
        with closing(SearchWorkers(config, count=jobs - 1)) as workers:
            return prove_file(
                self.context,
                source,
                lemma=lemma,
                line=line,
                timeout=timeout,
                write=write,
                allow_admitted=allow_admitted,
                lift_lemmas=lift_lemmas,
                explain=explain_steps if explain else None,
                check_cancelled=self.check_cancelled,
                on_result=on_result,
                create_solver=workers.create_solver,
            )

    def refute(
        self,
        lemma: str | None = None,
        *,
        line: int | None = None,
        timeout: float = 10.0,
        text: str | None = None,
        on_result: Callable[[RefutationResult], None] = lambda _result: None,
    ) -> list[RefutationResult]:
        """Seek a counterexample at each hole, at those of `lemma`, or at the end of `line`.

        Each test takes at most `timeout` seconds. `on_result` receives each result as it is found.
        """
        source = self._read_source(text)
        return refute_file(
            self.context,
            source,
            locate=None if line is None else lambda: self.move_to(source, line, None),
            lemma=lemma,
            timeout=timeout,
            on_result=on_result,
        )

    def move_to(self, source: str, line: int, column: int | None) -> ProofLocation:
        """Move Coq to `line` and `column` of `source`, or to the line's end; return the location.

        Raise a `SourceError` if that is outside a proof, or after a command that failed.
        """
        offset = locations.get_offset(source, line, column, str(self.file))
        location = locations.move_to_offset(self.context, source, offset, whole_line=column is None)
        locations.raise_first_error(self.context)
        locations.require_open_proof(self.context, location)
        return location

    def suggest_at(
        self, location: ProofLocation, *, top: int, check: bool = True
    ) -> GoalSuggestions:
        """Return the `top` suggestions at `location`, where Coq must already be."""
        with self._focus_goal(location) as (context, goal, state, bullets):
            if goal is None:
                return GoalSuggestions(lemma=context.proof.name, line=location.line)
            engine = SuggestionEngine(context, goal, state)
            suggestions = (
                engine.suggest_checked(top, self.timeouts, self.check_cancelled)
                if check
                else engine.suggest_unchecked(top)
            )
            result = GoalSuggestions(
                lemma=context.proof.name,
                line=location.line,
                goal=engine.goal,
                suggestions=suggestions,
                first=bullets,
            )
            is_proved = any(item.closes_goal or item.proof for item in suggestions)
            is_unproved = check and self.timeouts.lookahead and not is_proved
            result.hint = describe_missing_import(context, goal) if is_unproved else None
        if is_unproved and not result.hint:
            result.false_goal = describe_false_goal(self.context, location)
        return result

    def explain_tactic_at(self, location: ProofLocation, tactic: str) -> TacticExplanation:
        """Return the explanation of `tactic` at `location`, where Coq must already be."""
        with self._focus_goal(location) as (context, goal, state, _):
            if goal is None:
                raise SourceError(str(self.file), location.line, "there is no goal left here")
            tactic = strip_comments(tactic).removesuffix(".")
            return explain_tactic(context, goal, state, location.line, tactic)

    @contextmanager
    def _focus_goal(
        self, location: ProofLocation
    ) -> Iterator[tuple[ProofContext, TracedGoal | None, StateId, list[str]]]:
        """Yield the open proof's context, and the goal of `location` if there is one.

        Also yield the state in which that goal alone is in focus, and the bullets that lead to it.
        """
        try:
            with self.context.open_proof_context() as context:
                environment, index = context.environment, location.goal_indices[0]
                state, bullets = environment.focus_next_goal(environment.root)
                goal = next(iter(context.get_traced_goals(state)[index:]), None)
                yield context, goal, environment.focus_goal(state, index), bullets
        except UnreadableStateError as error:
            cause = f"this goal exceeds a limit: {error}"
            raise GoalLimitError(str(self.file), location.line, cause) from None

    def _load_models(self) -> list[CompiledModel]:
        """Return the models to rank with, loaded again if their file has changed."""
        path = self._model_path or find_model(self.file.parent)
        stamp = get_file_stamp(path)
        if self._cached_models is None or self._cached_models[0] != stamp:
            self._cached_models = stamp, open_model(path)
        return self._cached_models[1]

    def _read_source(self, text: str | None) -> str:
        """Return `text`, or if that is None the saved content of the file."""
        if text is not None:
            return text
        if self.file.suffix != ".v" and self.file.exists():
            raise WhytacError(f"{self.file}: not a Coq source file (.v)")
        return read_source(self.file)
