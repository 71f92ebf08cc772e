"""Verifying a solution in its proof, and choosing the commands that open and end that proof."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from whytac.context.holes import GIVEN_UP_MARKER
from whytac.context.locations import ProofLocation, is_proof_opener, is_unfinished_proof_error
from whytac.context.patched_source import PatchedSource
from whytac.context.section_variables import list_used_variables
from whytac.coq.recording.checkpoints import OpenProof
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence
from whytac.coq.verifier import ProofVerifier
from whytac.proving.assumptions import AssumptionAnalyzer, Assumptions
from whytac.proving.hole_solver import HoleSolution
from whytac.tactics.lexer import NAME_PATTERN, get_token_texts

_EXISTENTIAL_HEADER = re.compile(r"Existential \d+ =")
_EVAR = re.compile(rf"\?{NAME_PATTERN}")
_ILL_FORMED_FIXPOINT = re.compile(rf"Recursive\s+definition\s+of\s+({NAME_PATTERN})")
_SHELVED_MARKER = "(shelved"
# Proofs of these are conventionally opaque. Any other proof defines a term, and needs `Defined`.
_OPAQUE_KEYWORDS = commands.THEOREM_KEYWORDS | {"Next", "Obligation", "Add"}
_TYPE_CHANGED = "`Qed` would change the section variables that its type is generalized over"


class RejectedSolutionError(Exception):
    """A solution must not be used. The message says why."""


class _TypeChangedError(RejectedSolutionError):
    """Ending the proof would generalize the lemma over other section variables than before."""


class UnguardedCallError(RejectedSolutionError):
    """A solution violates the guard condition of the fixpoint `name`, if that is known."""

    def __init__(self, message: str, name: str | None) -> None:
        super().__init__(message)
        self.name = name


class VerifiedSolution(NamedTuple):
    """The `source` with a solution in place, and the `assumptions` of the whole proof."""

    source: PatchedSource
    assumptions: Assumptions
    # The index in `source` of the sentence that ends the proof.
    end_index: int
    # Why `Admitted` is kept although no hole is left.
    reason: str | None = None


class _CandidateProof(NamedTuple):
    """A `source` in which the proof's body ends before the sentence at `end_index`."""

    source: PatchedSource
    end_index: int

    @property
    def body(self) -> list[Sentence]:
        """All sentences of the file before `end_index`."""
        return list(self.source.sentences[: self.end_index])

    @property
    def terminator(self) -> str | None:
        """The keyword that ends the proof, or None if it has none."""
        following = self.source.sentences[self.end_index : self.end_index + 1]
        keyword = following[0].keyword if following and following[0].is_complete else None
        return keyword if keyword in commands.PROOF_TERMINATORS else None

    def replace_source(self, source: PatchedSource) -> _CandidateProof:
        """Return the proof in `source`, which differs from this one only before `end_index`."""
        shift = len(source.sentences) - len(self.source.sentences)
        return _CandidateProof(source=source, end_index=self.end_index + shift)


class OpenGoals(NamedTuple):
    """The goals and existential variables that are left at the end of a proof, as printed."""

    texts: Counter[str]
    given_up_count: int

    def is_constrained_in(self, other: OpenGoals, solved_count: int) -> bool:
        """Return whether `other` differs by more than the removal of `solved_count` admits."""
        changed = [text for text in other.texts - self.texts if _SHELVED_MARKER not in text]
        return bool(changed) or self.given_up_count - other.given_up_count > solved_count


class SolutionChecker:
    """Verifies solutions for the hole at `location` of `source`, inside the open `proofs`.

    `find_regression` returns what a candidate source breaks outside the proof, or None.
    """

    def __init__(
        self,
        *,
        verifier: ProofVerifier,
        analyzer: AssumptionAnalyzer,
        source: PatchedSource,
        location: ProofLocation,
        proofs: Sequence[OpenProof],
        is_in_section: bool,
        find_regression: Callable[[PatchedSource], str | None],
    ) -> None:
        self._verifier, self._analyzer = verifier, analyzer
        self._source, self._location, self._proof = source, location, proofs[-1]
        self._is_in_section, self._find_regression = is_in_section, find_regression
        # `OpenProof.statement_index` counts from 1.
        self._statement_index = proofs[-1].statement_index - 1
        self._outermost_index = proofs[0].statement_index - 1

    @functools.cached_property
    def _original(self) -> _CandidateProof:
        """The proof without a solution."""
        sentences, index = self._source.sentences, self._location.sentence_index
        errors = self._verifier.run_sentences(sentences[:index])
        if not self._verifier.is_in_valid_proof:
            raise RejectedSolutionError(errors[-1].message if errors else "no proof is open")
        end_index = self._verifier.find_proof_end(sentences, index)
        if end_index == len(sentences) and not sentences[-1].is_complete:
            end_index -= 1
        return _CandidateProof(source=self._source, end_index=end_index)

    @functools.cached_property
    def _original_errors(self) -> set[int]:
        """The end offsets of the sentences that fail without a solution, up to the proof's end."""
        body = self._original.body
        return {body[index].end for index, _ in self._verifier.run_sentences(body)}

    @functools.cached_property
    def _original_variables(self) -> list[str]:
        """The section variables that the lemma is generalized over if admitted as it is."""
        return self._list_variables(self._original, "Admitted") or []

    @functools.cached_property
    def original_admitted(self) -> set[str]:
        """The admitted lemmas that the proof depends on without a solution."""
        return set(self._analyzer.list_assumptions(self._define_probe(self._original)).admitted)

    def list_open_goals(self, solution: VerifiedSolution | None = None) -> OpenGoals:
        """Return what is left at the end of the proof, with `solution` or with none."""
        candidate = self._original
        if solution:
            candidate = _CandidateProof(source=solution.source, end_index=solution.end_index)
        return self._list_open_goals(candidate)

    def find_conditional_names(self, names: Iterable[str]) -> set[str]:
        """Return those of `names` that depend on an admitted lemma."""
        self._enter_proof(self._original)
        self._leave_proofs(self._original)
        return self._analyzer.find_conditional_names(names)

    def check_steps(self, solution: HoleSolution) -> _CandidateProof:
        """Return the proof with `solution`. Raise RejectedSolutionError if a step fails."""
        source = self._source.fill_hole(self._location, solution.lines)
        self._check_body(filled := self._original.replace_source(source))
        return filled

    def verify(self, solution: HoleSolution) -> VerifiedSolution:
        """Return `solution` in place, with the proof ended if no hole is left.

        Raises RejectedSolutionError if `Qed` could not succeed after it, if it would change the
        lemma's type, or if it causes a regression.
        """
        filled = self.check_steps(solution)
        is_finishable = solution.is_complete and self._verifier.is_in_valid_proof
        guard_error = self._verifier.send("Guarded.").error
        candidates = list(self._generate_proof_commands(filled))
        rejections = []
        for candidate in candidates if is_finishable else []:
            try:
                if verified := self._finish_proof(candidate):
                    return verified
                break
            except RejectedSolutionError as error:
                rejections.append(error)
        # `Qed` goes first, because unlike `Guarded` it infers the decreasing argument.
        if guard_error:
            match = _ILL_FORMED_FIXPOINT.search(guard_error)
            raise UnguardedCallError(guard_error, match[1] if match else None)
        if rejections and not isinstance(rejections[0], _TypeChangedError):
            raise rejections[0]
        reason = None
        if is_finishable:
            reason = _TYPE_CHANGED if rejections else self._explain_unfinished(filled)
        return self._leave_unfinished(candidates, solution, reason=reason)

    def _leave_unfinished(
        self, candidates: Iterable[_CandidateProof], solution: HoleSolution, *, reason: str | None
    ) -> VerifiedSolution:
        """Return the first valid one of `candidates` for `solution`, with its terminator kept."""
        candidate = next(filter(self._can_stay_unfinished, candidates), None)
        if candidate is None:
            raise RejectedSolutionError("it needs other section variables than the lemma declares")
        if solution.is_complete and (regression := self._find_regression(candidate.source)):
            raise RejectedSolutionError(regression)
        names, admitted = self._analyzer.list_assumptions(self._define_probe(candidate))
        # A lemma nested after the hole has yet to be attempted, and the script cannot use it.
        statements = filter(commands.opens_proof, candidate.body[self._location.sentence_index :])
        nested_names = {name for s in statements for name in get_token_texts(s.text)[1:2]}
        return VerifiedSolution(
            source=candidate.source,
            assumptions=Assumptions(
                names=[name for name in names if name not in nested_names],
                admitted=[name for name in admitted if name not in nested_names],
            ),
            end_index=candidate.end_index,
            reason=reason,
        )

    def _check_body(self, candidate: _CandidateProof) -> None:
        """Run `candidate` to its end. Raise if a sentence fails that did not fail before."""
        tolerated_offsets, body = self._original_errors, candidate.body
        for index, message in self._verifier.run_sentences(body):
            if body[index].end not in tolerated_offsets:
                raise RejectedSolutionError(message)

    def _generate_proof_commands(self, candidate: _CandidateProof) -> Iterator[_CandidateProof]:
        """Yield `candidate` with each `Proof` command to try, the least intrusive first."""
        source, statement_index = candidate.source, self._statement_index
        index = statement_index + 1
        has_opener = is_proof_opener(source.sentences[index])
        if has_opener or self._location.admit or self._location.sentence_index > index:
            yield candidate
        else:
            yield candidate.replace_source(source.insert_command(index, "Proof.", statement_index))
        is_declared = has_opener and "using" in get_token_texts(source.sentences[index].text)
        if not self._is_in_section or is_declared:
            return
        for variables in (["All"], self._original_variables or ["Type"]):
            opener = f"Proof using {' '.join(variables)}"
            yield candidate.replace_source(
                source.replace_keyword(index, opener)
                if has_opener
                else source.insert_command(index, f"{opener}.", statement_index)
            )

    def _finish_proof(self, candidate: _CandidateProof) -> VerifiedSolution | None:
        """Return `candidate` ended by `Qed` or `Defined`, or None if it still has a hole."""
        keyword = candidate.source.sentences[self._statement_index].keyword
        savers = ["Qed"] if keyword in _OPAQUE_KEYWORDS else ["Defined", "Qed"]
        if candidate.terminator in savers:
            savers = [candidate.terminator]
        if error := self._end_proof(candidate, savers[0]):
            if is_unfinished_proof_error(error):
                return None
            raise RejectedSolutionError(error)
        if not self._keeps_type(candidate, savers[0]):
            raise _TypeChangedError(_TYPE_CHANGED)
        regression = None
        for saver in savers:
            source = self._write_terminator(candidate, saver)
            if not (regression := self._find_regression(source)):
                self._enter_proof(candidate)
                self._verifier.send("Defined.")
                assumptions = self._analyzer.list_assumptions(self._proof.name)
                return VerifiedSolution(
                    source=source, assumptions=assumptions, end_index=candidate.end_index
                )
        raise RejectedSolutionError(regression)

    def _write_terminator(self, candidate: _CandidateProof, saver: str) -> PatchedSource:
        """Return the source of `candidate`, with `saver` for an `Admitted` or missing ending."""
        if candidate.terminator == "Admitted":
            return candidate.source.replace_keyword(candidate.end_index, saver)
        if candidate.terminator is None:
            return candidate.source.insert_command(
                candidate.end_index, f"{saver}.", self._statement_index
            )
        return candidate.source

    def _explain_unfinished(self, candidate: _CandidateProof) -> str | None:
        """Return why `candidate` cannot be ended, if that is not a remaining hole."""
        texts = self._list_open_goals(candidate).texts
        if not texts:
            return "a brace is left open"
        is_only_shelved = all(_SHELVED_MARKER in text for text in texts)
        return "an existential variable is left uninstantiated" if is_only_shelved else None

    def _can_stay_unfinished(self, candidate: _CandidateProof) -> bool:
        """Return whether `candidate` keeps the lemma's type and uses only allowed variables."""
        if not self._is_in_section:
            return True
        allowed = self._list_variables(candidate, "Admitted")
        used = list_used_variables(self._verifier.send, self._define_probe(candidate))
        is_allowed = allowed is not None and set(used) <= set(allowed)
        return is_allowed and self._keeps_type(candidate, "Admitted")

    def _keeps_type(self, candidate: _CandidateProof, terminator: str) -> bool:
        """Return whether `candidate` and `terminator` give the type that `Admitted` gave."""
        if not self._is_in_section or candidate.terminator != "Admitted":
            return True
        return self._original_variables == self._list_variables(candidate, terminator)

    def _list_variables(self, candidate: _CandidateProof, terminator: str) -> list[str] | None:
        """Return the section variables used after `candidate` and `terminator`; None on error."""
        if self._end_proof(candidate, terminator):
            return None
        self._verifier.configure_queries()
        return list_used_variables(self._verifier.send, self._proof.name)

    def _end_proof(self, candidate: _CandidateProof, terminator: str) -> str | None:
        """Run `candidate` and the keyword `terminator`, and return the first new error, if any."""
        tolerated_offsets, body = self._original_errors, candidate.body
        last = body[-1]._replace(text=f"{terminator}.")
        errors = self._verifier.run_sentences([*body, last])
        new_errors = (
            m for i, m in errors if i == len(body) or body[i].end not in tolerated_offsets
        )
        return next(new_errors, None)

    def _enter_proof(self, candidate: _CandidateProof) -> None:
        """Move the verifier to the end of the body of `candidate`, ready for queries.

        Nested lemmas end with `Defined` there, because Coq lists an opaque one as an axiom for as
        long as the enclosing proof is unfinished.
        """
        body = candidate.body
        body[self._outermost_index :] = [
            sentence._replace(text="Defined.") if sentence.keyword == "Qed" else sentence
            for sentence in body[self._outermost_index :]
        ]
        self._verifier.run_sentences(body)
        self._verifier.configure_queries()

    def _leave_proofs(self, candidate: _CandidateProof) -> None:
        """End the open proofs of `candidate`, keeping the lemmas that are nested in them."""
        if not any(map(commands.closes_proof, candidate.body[self._outermost_index :])):
            self._verifier.send("Abort All.")
        while self._verifier.send("Admitted.").error is None:
            pass

    def _define_probe(self, candidate: _CandidateProof) -> str:
        """Return a new constant that has all dependencies of the partial proof `candidate`."""
        self._enter_proof(candidate)
        proof_term = self._verifier.send("Show Proof.").output
        self._leave_proofs(candidate)
        return self._analyzer.define_probe(proof_term)

    def _list_open_goals(self, candidate: _CandidateProof) -> OpenGoals:
        """Return the goals left at the end of `candidate`, without the names of evars."""
        self._enter_proof(candidate)
        output = self._verifier.send("Show Existentials.").output
        entries = _EXISTENTIAL_HEADER.split(_EVAR.sub("?", output))[1:]
        return OpenGoals(
            texts=Counter(" ".join(entry.split()) for entry in entries),
            given_up_count=output.count(GIVEN_UP_MARKER),
        )
