"""The interface between `suggest` or `why` and what ranks and explains tactics for them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from whytac.base.cancellation import CancellationCheck
from whytac.context.records import RuleMatch
from whytac.suggesting.checking import Candidate, SuggestionTimeouts
from whytac.suggesting.records import ClosestRule


class Assessment(NamedTuple):
    """What the rules say of one tactic. The `components` sum to its score."""

    components: dict[str, float]
    # The matching rules that support it, and those against it, the best first.
    supporting: Iterable[RuleMatch]
    opposing: Iterable[RuleMatch]
    # The total weight of the rules that decide whether it is accepted.
    rule_weight: float


class Advisor(Protocol):
    """Ranks and explains tactics at one goal."""

    def list_unchecked(self) -> Iterator[Candidate]:
        """Yield the candidates, best first, without running any."""

    def list_candidates(
        self, timeouts: SuggestionTimeouts, check_cancelled: CancellationCheck
    ) -> tuple[Iterator[Candidate], list[Candidate]]:
        """Return the candidates to check, best first, and those to show only if they close."""

    def assess_tactic(self, tactic: str, *, is_run: bool) -> Assessment | None:
        """Return the assessment of `tactic`, or None if it cannot be scored.

        With `is_run`, what it leaves in Coq may count too.
        """

    def find_closest_rule(self, tactic: str) -> ClosestRule | None:
        """Return the supporting rule for `tactic` that is nearest to holding, if there is one."""
