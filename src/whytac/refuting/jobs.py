"""The entry point of refuting a file: each of its holes, or one position."""

from collections.abc import Callable, Iterator
from contextlib import closing

from whytac.base.errors import WhytacError
from whytac.context.file_context import FileContext
from whytac.context.holes import BrokenProof, visit_holes
from whytac.context.locations import ProofLocation, raise_first_error
from whytac.coq.verifier import ProofVerifier
from whytac.refuting.hole_refuter import refute_location
from whytac.refuting.records import RefutationResult


def refute_file(
    context: FileContext,
    source: str,
    *,
    locate: Callable[[], ProofLocation] | None = None,
    lemma: str | None = None,
    timeout: float,
    on_result: Callable[[RefutationResult], None] = lambda _result: None,
) -> list[RefutationResult]:
    """Return a result for each hole and broken proof of `source`, or of `lemma` if it is given.

    `locate` instead moves Coq to the one location to test. Each test gets `timeout` seconds.
    """
    if not timeout >= 0:
        raise WhytacError(f"invalid timeout={timeout}: expected a number of seconds, at least 0")
    sentences, check_cancelled = context.file.load(source), context.file.check_cancelled
    items: Iterator[ProofLocation | BrokenProof] = (
        iter([locate()])
        if locate
        else visit_holes(context, sentences, check_cancelled=check_cancelled)
    )
    results: list[RefutationResult] = []
    with closing(ProofVerifier(context.document.launch, check_cancelled)) as verifier:
        for item in items:
            proof = context.document.proof
            name = item.lemma if isinstance(item, BrokenProof) else proof and proof.name
            if lemma not in (None, name):
                continue
            if isinstance(item, BrokenProof):
                result = RefutationResult(
                    file=str(context.file.path),
                    lemma=item.lemma,
                    line=item.line,
                    status="untestable",
                    reason=f"its proof is broken: {item.error}",
                )
            else:
                context.file.workers.progress(task := f"Testing {name}, line {item.line}", 0, 1)
                result = refute_location(context, verifier, sentences, item, timeout=timeout)
                context.file.workers.progress(task, 1, 1)
            results.append(result)
            on_result(result)
    if not results:
        raise_first_error(context)
        if lemma is not None:
            where = "at that line" if locate else "with a gap in its proof"
            raise WhytacError(f"{context.file.path}: no lemma `{lemma}` {where}")
    return results
