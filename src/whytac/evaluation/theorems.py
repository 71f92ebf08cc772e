"""The prove protocol: attempts each theorem in its own file, as if its proof were missing."""

import functools
import logging
from collections.abc import Callable
from contextlib import ExitStack, closing

import msgspec

from whytac.base.cancellation import never_cancel
from whytac.base.workers import Workers
from whytac.context.locations import ProofLocation
from whytac.context.patched_source import PatchedSource
from whytac.context.recorded_theorems import TheoremFile
from whytac.coq.syntax.sentences import Sentence
from whytac.coq.verifier import ProofVerifier
from whytac.evaluation.checking import SourceFiles
from whytac.evaluation.fold_models import FoldModels
from whytac.evaluation.metrics import DECIMALS
from whytac.evaluation.theorem_tasks import EvaluatedTheorem, run_on_theorems
from whytac.proving.hole_prover import prove_hole
from whytac.proving.hole_search import HoleHistory, HoleSearch, ProverOptions


class TheoremResult(msgspec.Struct, frozen=True, kw_only=True):
    """One attempt. `seconds` is the search time; `error` is why the attempt could not finish."""

    file: str
    lemma: str
    proved: bool = False
    script: str = ""
    seconds: float = 0.0
    error: str | None = None


class ProofEvaluation(msgspec.Struct, frozen=True, kw_only=True):
    """The fraction of theorems `proved`, its 95% Wilson `interval`, and every attempt."""

    method: str
    proved: float
    interval: tuple[float, float]
    results: list[TheoremResult]


def attempt_theorems(
    models: FoldModels, sources: SourceFiles, timeout: float, workers: Workers
) -> ProofEvaluation:
    """Attempt each theorem that `models` holds out for `timeout` seconds; return the results."""
    create_attempt = functools.partial(_create_attempt, timeout)
    results = [
        TheoremResult(file=item.display_path, lemma=item.theorem.name, error=outcome)
        if isinstance(outcome, str)
        else outcome
        for item, outcome in run_on_theorems("Proving", create_attempt, models, sources, workers)
    ]
    for result in results:
        if result.error:
            logging.getLogger("whytac").warning(f"{result.file}: {result.lemma}: {result.error}")
    proved_count = sum(result.proved for result in results)
    return ProofEvaluation(
        method=models.method,
        proved=round(proved_count / len(results), DECIMALS),
        interval=_compute_wilson_interval(proved_count, len(results)),
        results=results,
    )


def _compute_wilson_interval(success_count: int, trial_count: int) -> tuple[float, float]:
    """Return the 95% Wilson interval of the proportion `success_count / trial_count`."""
    # SciPy's statistics are slow to import.
    from scipy.stats import binomtest

    low, high = binomtest(success_count, trial_count).proportion_ci(method="wilson")
    return round(float(low), DECIMALS), round(float(high), DECIMALS)


def _create_attempt(
    timeout: float, file: TheoremFile, processes: ExitStack
) -> Callable[[EvaluatedTheorem], TheoremResult]:
    """Return the function that attempts one theorem of `file`. `processes` closes its verifier."""
    # Its Coq starts when there is a first proof to verify.
    verifier = processes.enter_context(closing(ProofVerifier(file.context.document.launch)))
    return functools.partial(_attempt_theorem, file, verifier, timeout)


def _attempt_theorem(
    file: TheoremFile, verifier: ProofVerifier, timeout: float, item: EvaluatedTheorem
) -> TheoremResult:
    """Return the result of `prove` on `file` cut off at `item`, with its proof removed."""
    prefix = item.open_in(file)
    last = prefix[-1]
    terminator = Sentence(text="Qed.", start=last.end + 1, line=last.line + 1, column=1)
    text = f"{file.source[: last.start]}{last.text}\n{terminator.text}"
    search = HoleSearch(
        context=file.context,
        verifier=verifier,
        options=ProverOptions(
            timeout=timeout, allow_admitted=False, explain=None, check_cancelled=never_cancel
        ),
        source=PatchedSource(original=text, sentences=[*prefix, terminator]),
        location=ProofLocation(sentence_index=len(prefix), line=item.theorem.line),
        history=HoleHistory(),
        conditional_names=set(),
        # Nothing is written, and no other hole or file depends on the proof.
        find_regression=lambda _source: None,
        allows_effect=lambda _effect: True,
    )
    result = prove_hole(search, timeout).result
    # With a reason, `prove` leaves the theorem admitted.
    is_proved = result.proved and result.reason is None
    return TheoremResult(
        file=item.display_path,
        lemma=item.theorem.name,
        proved=is_proved,
        script=result.script if is_proved else "",
        seconds=result.seconds,
        error=None if result.counterexample else result.reason,
    )
