"""What a search reports about its moves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from whytac.corpus.environment import TacticOutcome, TacticSuccess, TacticTimeout
from whytac.search.move import Move


class SearchObserver(Protocol):
    """Receives the events of a search."""

    def record_generation(self, generator_name: str, seconds: float) -> None:
        """Note that a generator ran for `seconds`."""

    def record_move(self, generator_name: str, move: Move, outcome: TacticOutcome) -> None:
        """Note the `outcome` of a `move`."""

    def record_proof(self, generator_names: Sequence[str]) -> None:
        """Note an accepted proof, by the generator of each step before minimization."""


@dataclass(kw_only=True)
class GeneratorStatistics:
    """Totals for one generator. `seconds` covers generating its moves and running them."""

    calls: int = 0
    successes: int = 0
    timeouts: int = 0
    seconds: float = 0.0
    proofs: int = 0


class SearchStatistics:
    """A `SearchObserver` that sums the events of each generator."""

    def __init__(self) -> None:
        self.generators = defaultdict[str, GeneratorStatistics](GeneratorStatistics)

    def record_generation(self, generator_name: str, seconds: float) -> None:
        """Add `seconds` to the generator's time."""
        self.generators[generator_name].seconds += seconds

    def record_move(self, generator_name: str, move: Move, outcome: TacticOutcome) -> None:
        """Count a tactic call, with its `outcome` and its time."""
        totals = self.generators[generator_name]
        totals.calls += 1
        totals.successes += isinstance(outcome, TacticSuccess)
        totals.timeouts += isinstance(outcome, TacticTimeout)
        totals.seconds += outcome.seconds

    def record_proof(self, generator_names: Sequence[str]) -> None:
        """Count one proof for each generator that contributed a step."""
        for name in set(generator_names):
            self.generators[name].proofs += 1
