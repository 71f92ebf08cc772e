"""Converting labelled goals to their stored form."""

import random

import numpy as np

from whytac.context.recorded_theorems import RecordedTheorem
from whytac.corpus.outcomes import (
    BITS_PER_WORD,
    OUTCOME_DTYPE,
    OutcomeGoal,
    OutcomeLabel,
    Outcomes,
    count_words,
)
from whytac.corpus.schema import convert_to_matrix
from whytac.learning.outcomes.labeller import LabelledGoal
from whytac.search.predicates.registry import PREDICATES

# One failed step in this many is stored. Most steps fail, and failures differ little.
_FAILURE_MULTIPLICITY = 3
_MICROSECONDS_PER_SECOND = 1_000_000
# Steps with many hints are cut to this length; the text is only for readers of the corpus.
_MAX_TACTIC_LENGTH = 80


class OutcomeEncoder:
    """Accumulates the `Outcomes` of the file `library`."""

    def __init__(self, library: str) -> None:
        self._library, self._random = library, random.Random(library)
        self._goals, self._texts = list[OutcomeGoal](), dict[str, int]()
        self._rows, self._facts = list[tuple[int, ...]](), list[int]()
        self._evidence: list[tuple[int, float]] = []

    def _intern_text(self, text: str) -> int:
        """Return the index of `text`, which is added if it is new."""
        return self._texts.setdefault(text, len(self._texts))

    def add_goal(self, theorem: RecordedTheorem, goal: LabelledGoal) -> None:
        """Add the steps at `goal`, of `theorem`, unless none of them is known to be good."""
        if all(label < OutcomeLabel.GOOD for _, label in goal.moves):
            return
        for (ranked, _, outcome), label in goal.moves:
            multiplicity = _FAILURE_MULTIPLICITY if label == OutcomeLabel.BAD else 1
            if self._random.randrange(multiplicity):
                continue
            move, family = ranked.move, ranked.action.family
            texts = move.text[:_MAX_TACTIC_LENGTH], family, ranked.generator.name, move.timing_group
            evidence = [
                (self._intern_text(name), value) for name, value in ranked.evidence if value
            ]
            microseconds = round(outcome.seconds * _MICROSECONDS_PER_SECOND, -2)
            self._rows.append(
                (
                    *(len(self._goals), *map(self._intern_text, texts), label),
                    *(int(microseconds), multiplicity, len(evidence)),
                )
            )
            self._facts.append(ranked.facts)
            self._evidence += evidence
        path, parent = [], goal.traced.parent
        while parent:
            path.append(parent.tactic)
            parent = parent.source.parent
        self._goals.append(OutcomeGoal(theorem.name, theorem.line, tuple(reversed(path))))

    def build_outcomes(self) -> Outcomes:
        """Return all that was added."""
        shifts = [BITS_PER_WORD * word for word in range(count_words(len(PREDICATES)))]
        words = [facts >> shift & 2**BITS_PER_WORD - 1 for facts in self._facts for shift in shifts]
        return Outcomes(
            library=self._library,
            goals=self._goals,
            texts=list(self._texts),
            table=convert_to_matrix(np.array(self._rows, OUTCOME_DTYPE)),
            predicates=list(PREDICATES),
            facts=np.array(words, np.int64).reshape(-1, len(shifts)),
            evidence_names=np.array([name for name, _ in self._evidence], np.int32),
            # Half precision compresses far better, and the weights need no more.
            evidence_values=np.array([v for _, v in self._evidence], np.float16).astype(np.float32),
        )
