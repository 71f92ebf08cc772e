"""Proving the holes of a file in order, so that each proof can use those before it."""

import bisect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import msgspec

from whytac.base.errors import SourceError
from whytac.context.file_context import FileContext
from whytac.context.holes import BrokenProof, HoleFinder
from whytac.context.locations import ProofLocation
from whytac.context.patched_source import PatchedSource
from whytac.coq.verifier import ProofVerifier
from whytac.proving.hole_prover import prove_hole
from whytac.proving.hole_search import (
    SHARED_EVAR_REFUSAL,
    EvarEffect,
    HoleHistory,
    HoleSearch,
    ProverOptions,
)
from whytac.proving.regressions import RegressionChecker
from whytac.proving.results import ProofResult
from whytac.proving.solution_checker import OpenGoals

# How many instantiations of a shared existential variable are tried.
_MAX_WITNESSES = 4
# The share of a hole's remaining time that it gets under one such instantiation.
_TENTATIVE_FRACTION = 0.5


class HoleFilter(NamedTuple):
    """Selects the holes of `lemma` and on `line`; None selects all."""

    lemma: str | None = None
    line: int | None = None

    def matches(self, lemma: str, line: int) -> bool:
        """Return whether a hole of `lemma` on `line` is selected."""
        return self.lemma in (None, lemma) and self.line in (None, line)


class _Entry(NamedTuple):
    """The `result` for the item that ends at `offset`, and the `source` after it."""

    result: ProofResult
    source: PatchedSource
    offset: int
    is_applied: bool = False
    is_broken: bool = False


class FileProver:
    """Proves the holes of the text `source` of the file in `context` that `hole_filter` selects.

    `on_result` gets each result, and gets it again if `finish` revises it.
    """

    def __init__(
        self,
        context: FileContext,
        source: str,
        options: ProverOptions,
        hole_filter: HoleFilter,
        on_result: Callable[[ProofResult], None],
    ) -> None:
        self._context, self._options = context, options
        self._filter, self._on_result = hole_filter, on_result
        self._original = PatchedSource(original=source, sentences=context.file.load(source))
        self._verifier = ProofVerifier(context.document.launch, options.check_cancelled)
        self._regressions = RegressionChecker(context.file, self._original, self._verifier)
        self._entries: list[_Entry] = []
        # These two are keyed by `_Entry.offset`.
        self._histories = defaultdict[int, HoleHistory](HoleHistory)
        self._reported: dict[int, ProofResult] = {}
        self._conditional_names: set[str] = set()
        self._max_offset = len(source) + 1
        # A failure outside any proof, which ended the run early.
        self.error: SourceError | None = None

    def close(self) -> None:
        """Stop the verifier's Coq."""
        self._verifier.close()

    @property
    def source(self) -> PatchedSource:
        """The source with the proofs applied so far."""
        return self._entries[-1].source if self._entries else self._original

    def list_results(self, *, is_written: bool) -> list[ProofResult]:
        """Return the results so far. With `is_written`, the applied ones are marked as written."""
        return [
            msgspec.structs.replace(entry.result, written=is_written and entry.is_applied)
            for entry in self._entries
        ]

    def prove_remaining(self) -> None:
        """Attempt each selected hole after the last one that has a result."""
        self.error = None
        try:
            while entries := self._prove_next():
                self._entries += entries
                for entry in entries:
                    # `finish` must first rule out that an edit broke this proof.
                    if not (entry.is_broken and entry.source.edits):
                        self._report_result(entry)
        except SourceError as error:
            self.error = error

    def stop_searching(self) -> None:
        """After an interrupt, make `finish` use only the proofs that have been found."""
        self._options = replace(self._options, timeout=0.0)
        solved_offsets = [offset for offset, history in self._histories.items() if history.solution]
        self._max_offset = max([0, *self._reported, *solved_offsets])
        # The interrupt may have landed in the middle of the verifier's bookkeeping.
        self._verifier.close()

    def finish(self, *, will_write: bool) -> None:
        """Replace or drop each proof that breaks later code, and report all unreported results.

        That takes one compilation if there is none. Unless `will_write`, it is done only if an
        error has appeared, which an edit may have caused.
        """
        has_errors = self.error is not None or any(entry.is_broken for entry in self._entries)
        while (will_write or has_errors) and self._regressions.find_regression(self.source):
            applied = [index for index, entry in enumerate(self._entries) if entry.is_applied]
            first_bad = bisect.bisect_left(
                applied[:-1],
                True,
                key=lambda i: bool(self._regressions.find_regression(self._entries[i].source)),
            )
            index = applied[first_bad]
            self._histories[self._entries[index].offset].regression_count += 1
            # Holes that share an existential variable are attempted again together.
            while index and self._may_share_evar(self._entries[index - 1], self._entries[index]):
                index -= 1
            del self._entries[index:]
            self.prove_remaining()
        for entry in self._entries:
            self._report_result(entry)

    def _may_share_evar(self, first: _Entry, second: _Entry) -> bool:
        """Return whether two adjacent entries may share an existential variable."""
        return first.result.lemma == second.result.lemma and self._histories[first.offset].has_evars

    def _report_result(self, entry: _Entry) -> None:
        """Pass the result of `entry` to `on_result`, unless that has been done."""
        if self._reported.get(entry.offset) != entry.result:
            self._reported[entry.offset] = entry.result
            self._on_result(entry.result)

    def _find_selected_item(
        self, source: PatchedSource, offset: int
    ) -> tuple[ProofLocation | BrokenProof, int] | None:
        """Return the next hole or broken proof of `source` that the filter selects, or None.

        The search starts at `offset`, and the offset after the item is returned with it.
        """
        finder = HoleFinder(self._context, source.sentences, self._options.check_cancelled)
        while offset < self._max_offset and (next_item := finder.find_next(offset)):
            item, offset = next_item
            if self._filter.matches(self._get_lemma(item), item.line):
                return next_item
            if self._filter.line is not None and item.line > self._filter.line:
                break
        return None

    def _get_lemma(self, item: ProofLocation | BrokenProof) -> str:
        """Return the name of the lemma that `item`, the last one found, belongs to."""
        if isinstance(item, BrokenProof):
            return item.lemma
        assert self._context.document.proof, "a hole is in an open proof"
        return self._context.document.proof.name

    def _prove_next(self) -> list[_Entry]:
        """Return the entry of the next item, with those of the holes that are solved with it."""
        source = self.source
        start_offset = self._entries[-1].offset if self._entries else 0
        failed_witnesses: list[OpenGoals] = []

        def allows_effect(effect: EvarEffect) -> bool:
            """Return whether the other holes are still to be tried under `effect`."""
            is_new = effect.after not in failed_witnesses
            return is_new and len(failed_witnesses) < _MAX_WITNESSES

        while next_item := self._find_selected_item(source, start_offset):
            item, offset = next_item
            if isinstance(item, BrokenProof):
                return [self._create_broken_entry(item, source, offset)]
            statement_index = self._get_statement_index()
            entry, effect = self._prove_hole(source, item, offset, allows_effect)
            if effect is None or not effect.is_constraining:
                return [entry]
            if followers := self._prove_constrained(entry, effect, statement_index):
                return [entry, *followers]
            failed_witnesses.append(effect.after)
            self._histories[offset].refusal = SHARED_EVAR_REFUSAL
        return []

    def _get_statement_index(self) -> int | None:
        """Return the index that identifies the open proof, or None if there is none."""
        proof = self._context.document.proof
        return proof.statement_index if proof else None

    def _prove_constrained(
        self, first: _Entry, effect: EvarEffect, statement_index: int | None
    ) -> list[_Entry]:
        """Prove the holes after `first` until no goal that its `effect` changed is left.

        Return their entries, or none if that fails within the proof at `statement_index`.
        """
        entries = [first]
        while effect.is_constraining:
            source = entries[-1].source
            next_item = self._find_selected_item(source, entries[-1].offset)
            if next_item is None or self._get_statement_index() != statement_index:
                return []
            item, offset = next_item
            if isinstance(item, BrokenProof):
                return []
            self._histories[offset].has_evars = True
            entry, next_effect = self._prove_hole(
                source, item, offset, lambda _effect: True, _TENTATIVE_FRACTION
            )
            entries.append(entry)
            if next_effect:
                solved_count = effect.solved_count + next_effect.solved_count
                effect = effect._replace(after=next_effect.after, solved_count=solved_count)
        return entries[1:]

    def _prove_hole(
        self,
        source: PatchedSource,
        location: ProofLocation,
        offset: int,
        allows_effect: Callable[[EvarEffect], bool],
        time_fraction: float = 1.0,
    ) -> tuple[_Entry, EvarEffect | None]:
        """Attempt the hole at `location`, which ends at `offset`, with Coq at that location.

        It gets `time_fraction` of its remaining time. Return its entry, and its solution's effect.
        """
        history = self._histories[offset]
        task = f"Proving {self._get_lemma(location)}, line {location.line}"
        self._context.file.workers.progress(task, 0, 1)

        def find_regression(candidate: PatchedSource) -> str | None:
            """Return what `candidate` breaks outside the proof, or None.

            It is checked only if this hole has caused one regression before; after two, it is
            rejected.
            """
            if history.regression_count > 1:
                return "the file or a file that requires it would no longer compile"
            return (
                self._regressions.find_regression(candidate) if history.regression_count else None
            )

        search = HoleSearch(
            context=self._context,
            verifier=self._verifier,
            options=self._options,
            source=source,
            location=location,
            history=history,
            conditional_names=self._conditional_names,
            find_regression=find_regression,
            allows_effect=allows_effect,
        )
        outcome = prove_hole(search, (self._options.timeout - history.seconds) * time_fraction)
        self._context.file.workers.progress(task, 1, 1)
        entry = _Entry(
            result=outcome.result,
            source=outcome.source or source,
            offset=offset,
            is_applied=outcome.source is not None,
        )
        return entry, outcome.effect

    def _create_broken_entry(
        self, proof: BrokenProof, source: PatchedSource, offset: int
    ) -> _Entry:
        """Return the entry that names the broken `proof`."""
        result = ProofResult(
            file=str(self._context.file.path),
            lemma=proof.lemma,
            line=proof.line,
            status="skipped",
            reason=f"its proof is broken, and is treated as admitted: {proof.error}",
        )
        return _Entry(result=result, source=source, offset=offset, is_broken=True)
