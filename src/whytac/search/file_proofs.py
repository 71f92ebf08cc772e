"""The finished proofs earlier in the file, and the habits of their author."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from whytac.coq.recording.document import Document
from whytac.coq.recording.trace import TraceStep
from whytac.coq.syntax.sentences import Sentence
from whytac.corpus.goal import Goal
from whytac.corpus.symbols import get_base_name
from whytac.tactics.lexer import NAME_PATTERN, get_tactic_name

INDUCTION = re.compile(r"\b(?:induction|elim)\b")
IDENTIFIER = re.compile(rf"{NAME_PATTERN}(?:\.{NAME_PATTERN})*")
_RECENT_PROOF_COUNT = 15
_MAX_COMPARED_TOKENS = 400


class EarlierProof(NamedTuple):
    """A finished proof, with its first `goal` and the `features` of that."""

    name: str
    steps: Sequence[TraceStep]
    sentences: Sequence[Sentence]
    goal: Goal
    features: frozenset[str]


def list_identifiers(goal: Goal) -> list[str]:
    """Return the last `_MAX_COMPARED_TOKENS` identifiers of the propositions and conclusion."""
    terms = [hypothesis.type for hypothesis in goal.hypotheses if hypothesis.is_proposition]
    return IDENTIFIER.findall(" ".join([*terms, goal.conclusion]))[-_MAX_COMPARED_TOKENS:]


@functools.lru_cache(maxsize=2**12)
def compute_features(goal: Goal) -> frozenset[str]:
    """Return the identifiers of `goal` and their adjacent pairs."""
    identifiers = list_identifiers(goal)
    return frozenset((*identifiers, *map(" ".join, itertools.pairwise(identifiers))))


@functools.lru_cache(maxsize=2**14)
def list_base_names(text: str) -> tuple[str, ...]:
    """Return the last component of each identifier in `text`, in order."""
    return tuple(map(get_base_name, IDENTIFIER.findall(text)))


class FileProofs:
    """`proofs` has the finished proofs of `document` before the open one, in order."""

    def __init__(self, document: Document) -> None:
        history = document.history
        self.proofs = [
            EarlierProof(
                name=proof.name,
                steps=steps,
                sentences=[entry.sentence for entry in history[proof.statement_index : end]],
                goal=steps[0].state,
                features=compute_features(steps[0].state),
            )
            for end, (before, after) in enumerate(itertools.pairwise(history), 1)
            if after.saved_proof_count > before.saved_proof_count
            for proof in before.proofs[-1:]
            if (steps := proof.trace.steps) and steps[0].state
        ]
        self.count_uses = functools.cache(self._count_uses)

    @functools.cached_property
    def closing_tactics(self) -> list[tuple[str, float]]:
        """The tactics that closed goals in several proofs, each with its rate, the highest first.

        The rate is the fraction of the proofs with it, in which later proofs weigh more.
        """
        weights, counts, total = defaultdict[str, float](float), Counter[str](), 1.0
        for distance, proof in enumerate(reversed(self.proofs)):
            weight = _RECENT_PROOF_COUNT / (_RECENT_PROOF_COUNT + distance)
            total += weight
            for tactic in {step.tactic for step in proof.steps if step.subgoals == 0}:
                weights[tactic] += weight
                counts[tactic] += 1
        rates = ((tactic, weights[tactic] / total) for tactic in counts if counts[tactic] > 1)
        return sorted(rates, key=lambda item: (-item[1], item[0]))

    @functools.cached_property
    def tactic_rates(self) -> dict[str, float]:
        """The fraction of the proofs that have a step that starts with each tactic name."""
        counts = Counter(
            name
            for proof in self.proofs
            for name in {get_tactic_name(s.tactic) for s in proof.steps}
        )
        return {name: count / (len(self.proofs) + 1) for name, count in counts.items()}

    @functools.cached_property
    def induction_rate(self) -> float:
        """The fraction of the latest proofs that use induction. The open proof counts as one."""
        proofs = self.proofs[-_RECENT_PROOF_COUNT:]
        count = sum(any(INDUCTION.search(step.tactic) for step in proof.steps) for proof in proofs)
        return (count + 1) / (len(proofs) + 1)

    def _count_uses(self, name: str) -> tuple[int, int]:
        """Count the latest proofs whose statements have `name`, and those whose tactics do too."""
        proofs = [proof for proof in self.proofs if name in proof.features][-_RECENT_PROOF_COUNT:]
        return len(proofs), sum(
            any(get_base_name(name) in list_base_names(step.tactic) for step in proof.steps)
            for proof in proofs
        )
