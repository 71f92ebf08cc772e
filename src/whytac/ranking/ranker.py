"""The interface of a ranker, which orders the tactics at a live state and finds precedents."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from whytac.corpus.locations import Precedent, StepLocations
from whytac.corpus.tables import Corpus, CorpusFile
from whytac.premises.index import NameResolver, PremiseIndex
from whytac.ranking.examples import Query
from whytac.tactics.templates import TemplateInstance


class RankedTactic(NamedTuple):
    """A tactic's text and its score at one state."""

    tactic: str
    score: float
    # The estimated probability that a proof's author would write it here.
    probability: float
    candidate_index: int
    # The index in the `PremiseIndex` of the lemma that it uses, or -1 if none is known.
    lemma: int = -1


class RecordedStep(NamedTuple):
    """A possible precedent. Its tactic is the step's label; the author wrote `written_tactic`."""

    precedent: Precedent
    written_tactic: str
    subgoal_count: int
    file: CorpusFile

    @staticmethod
    def from_locations(locations: StepLocations, step: int) -> RecordedStep:
        """Return the step with index `step` in `locations`."""
        row = locations.steps[step]
        return RecordedStep(
            precedent=locations.get_precedent(step),
            written_tactic=locations.texts[row["tactic"]],
            subgoal_count=int(row["subgoals"]),
            file=locations.files[locations.proofs["file"][row["proof"]]],
        )


class Ranking(Protocol):
    """The scored tactics at one state."""

    # For each requested tactic, its score, or None if the ranker cannot represent it.
    requested: list[RankedTactic | None]

    def __iter__(self) -> Iterator[RankedTactic]:
        """Yield the generated tactics, best first."""

    def get_template_instance(self, ranked: RankedTactic) -> TemplateInstance:
        """Return the template and the arguments of `ranked`, which comes from this ranking."""

    def find_similar_steps(self, ranked: RankedTactic) -> Iterator[RecordedStep]:
        """Yield the steps with the template and the global base name of `ranked`, best first."""

    def list_continuations(self) -> list[tuple[list[str], float]]:
        """Return the tactics that followed each of the most similar states, with its weight."""


class Ranker(Protocol):
    """Ranks tactics for the states of one file, one proof at a time."""

    def enter_proof(
        self,
        corpus: Corpus,
        unchanged_step_count: int,
        premises: PremiseIndex,
        resolver: NameResolver,
    ) -> None:
        """Prepare for the proof that follows the file's proofs in `corpus`.

        The first `unchanged_step_count` steps of `corpus` are the same as in the previous call.
        """

    def rank(self, query: Query, requested: Sequence[str] = ()) -> Ranking:
        """Return the ranking at `query`, which also scores the tactic texts `requested`."""
