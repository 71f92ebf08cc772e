"""What one search has seen of each tactic text, which adjusts the policy's cost for it."""

import math
from collections import Counter

from whytac.search.config import SearchConfig
from whytac.search.move import Move


class MoveHistory:
    """The failures of each move, and the moves that have proved some goal."""

    def __init__(self, config: SearchConfig) -> None:
        self._config = config
        # By text: the failures since its last success.
        self._failure_counts = Counter[str]()
        # Pairs of a text and a conclusion.
        self._failures: set[tuple[str, str]] = set()
        self._proving_texts: set[str] = set()

    def record_outcome(self, move: Move, conclusion: str, *, is_success: bool) -> None:
        """Record that `move` ran at a goal with this `conclusion`."""
        if is_success:
            self._failure_counts.pop(move.text, None)
        # A closer fails at every goal but the last, so its failures say nothing.
        elif move.max_subgoals:
            self._failure_counts[move.text] += 1
            if " in " not in move.text:
                self._failures.add((move.text, conclusion))

    def record_proof(self, text: str) -> None:
        """Record that the move `text` begins the proof of some goal."""
        self._proving_texts.add(text)

    def get_cost_factor(self, move: Move) -> float:
        """Return the factor on the costs of `move`."""
        return self._config.proving_move_factor if move.text in self._proving_texts else 1.0

    def compute_failure_cost(self, move: Move, conclusion: str) -> float:
        """Return what earlier failures add to the cost of trying `move` on `conclusion`."""
        cost = self._config.failure_cost * math.log1p(self._failure_counts[move.text])
        is_repeated = (move.text, conclusion) in self._failures
        return cost + self._config.repeated_failure_cost * is_repeated
