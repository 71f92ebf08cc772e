"""The entry points of proving: all holes of a file, or the one at a cursor."""

from collections.abc import Callable
from contextlib import closing

from whytac.base.cancellation import CancellationCheck, never_cancel
from whytac.base.errors import SourceError, WhytacError
from whytac.context.edits import TextEdit
from whytac.context.file_context import FileContext
from whytac.context.locations import ProofLocation, raise_first_error
from whytac.context.patched_source import PatchedSource
from whytac.context.source_writer import require_writable, write_source
from whytac.coq.verifier import ProofVerifier
from whytac.proving import lifting
from whytac.proving.file_prover import FileProver, HoleFilter
from whytac.proving.hole_prover import prove_hole
from whytac.proving.hole_search import HoleHistory, HoleSearch, ProverOptions
from whytac.proving.hole_solver import HoleSolver, StepExplainer
from whytac.proving.regressions import RegressionChecker
from whytac.proving.results import ProofResult, ProvingError, ProvingInterrupted


def prove_file(
    context: FileContext,
    source: str,
    *,
    lemma: str | None = None,
    line: int | None = None,
    timeout: float,
    write: bool = False,
    allow_admitted: bool = False,
    lift_lemmas: bool = False,
    explain: StepExplainer | None = None,
    check_cancelled: CancellationCheck = never_cancel,
    on_result: Callable[[ProofResult], None] = lambda _result: None,
    create_solver: Callable[..., HoleSolver] = HoleSolver,
) -> list[ProofResult]:
    """Return a result for each hole and broken proof of `source`, of `lemma` or on `line` if given.

    Each hole gets `timeout` seconds. With `write`, the proofs go into the file, and conditional
    ones too with `allow_admitted`; `lift_lemmas` puts their helper lemmas above them.
    An interrupt raises ProvingInterrupted, and a failure outside any proof raises ProvingError,
    both after the proofs found before it have been written.
    """
    path = context.file.path
    if lift_lemmas and not write:
        raise WhytacError("lifting helper lemmas changes the file, so it needs --write")
    if write:
        require_writable(path)
    options = ProverOptions(
        timeout=timeout,
        allow_admitted=allow_admitted,
        explain=explain,
        check_cancelled=check_cancelled,
        create_solver=create_solver,
    )
    hole_filter, is_interrupted = HoleFilter(lemma=lemma, line=line), False
    with closing(FileProver(context, source, options, hole_filter, on_result)) as prover:
        try:
            prover.prove_remaining()
            prover.finish(will_write=write)
        except KeyboardInterrupt:
            is_interrupted = True
            prover.stop_searching()
            prover.finish(will_write=write)
    is_written = write and bool(prover.source.edits)
    results, text = prover.list_results(is_written=is_written), prover.source.format_text()
    if is_written:
        # The proofs are saved first, since lifting compiles the file again and may be interrupted.
        write_source(path, source, text)
    lemmas = [lemma for result in results if result.written for lemma in result.lemmas]
    if lift_lemmas and lemmas and not is_interrupted and not prover.error:
        try:
            write_source(path, text, lifting.lift_lemmas(context.file, prover.source, lemmas))
        except KeyboardInterrupt:
            is_interrupted = True
    if is_interrupted:
        raise ProvingInterrupted(results)
    # An error after the holes that were asked for does not matter.
    if prover.error and not (results and hole_filter != HoleFilter()):
        cause = _relocate_error(prover.error, prover.source) if is_written else prover.error
        error = ProvingError(cause.file, cause.line, cause.cause)
        error.results = results
        raise error
    if not results:
        raise_first_error(context)
        if lemma is not None:
            raise WhytacError(f"{path}: no lemma `{lemma}` with a gap in its proof")
        if line is not None:
            raise SourceError(str(path), line, "no `admit` or unfinished proof ends here")
    return results


def _relocate_error(error: SourceError, source: PatchedSource) -> SourceError:
    """Return `error` with its line in the written `source`, and a note that it was written."""
    line_start = sum(len(text) + 1 for text in source.original.split("\n")[: error.line - 1])
    added_line_count = sum(
        edit.text.count("\n") - source.original.count("\n", edit.start, edit.end)
        for edit in source.edits
        if edit.start < line_start
    )
    cause = f"{error.cause}\nThe proofs found before that line are in the file."
    return SourceError(error.file, error.line + added_line_count, cause)


def prove_location(
    context: FileContext,
    source: str,
    location: ProofLocation,
    *,
    timeout: float,
    allow_admitted: bool = False,
    check_cancelled: CancellationCheck = never_cancel,
) -> tuple[ProofResult, list[TextEdit]]:
    """Return the result for the goal at `location` of `source`, where Coq is, and its edits.

    The edits are in ascending order, and leave the file and its dependents compiling as far as
    before. There are none for a conditional proof without `allow_admitted`.
    """
    history = [checkpoint.sentence for checkpoint in context.document.history[1:]]
    original = PatchedSource(original=source, sentences=context.file.load(source))
    # `load` may move the document.
    context.document.advance_to(history, check_cancelled)
    options = ProverOptions(
        timeout=timeout,
        allow_admitted=allow_admitted,
        explain=None,
        check_cancelled=check_cancelled,
    )
    with closing(ProofVerifier(context.document.launch, check_cancelled)) as verifier:
        search = HoleSearch(
            context=context,
            verifier=verifier,
            options=options,
            source=original,
            location=location,
            history=HoleHistory(),
            conditional_names=set(),
            find_regression=RegressionChecker(context.file, original, verifier).find_regression,
            allows_effect=lambda _effect: False,
            only_first=True,
        )
        outcome = prove_hole(search, timeout)
    return outcome.result, list(outcome.source.edits) if outcome.source else []
