"""Estimates of how long a move takes, learned during one search."""

import math
from collections.abc import Mapping

from whytac.search.config import SearchConfig

# The estimate for a group that the policy has not timed.
_DEFAULT_SECONDS = 0.001
# The weight of the latest measurement in the moving average.
_SMOOTHING = 0.25


class TimingModel:
    """An exponential moving average of the run time of each timing group, from `seconds` on."""

    def __init__(self, config: SearchConfig, seconds: Mapping[str, float]) -> None:
        self._config = config
        self._seconds = dict(seconds)

    def record_time(self, group: str, seconds: float) -> None:
        """Update the estimate of `group` with a measurement."""
        estimate = self._seconds.get(group, _DEFAULT_SECONDS)
        self._seconds[group] = estimate + _SMOOTHING * (seconds - estimate)

    def compute_cost(self, group: str) -> float:
        """Return the cost by which a move of `group` is delayed for its expected run time."""
        seconds = self._seconds.get(group, _DEFAULT_SECONDS)
        return self._config.time_cost * math.log1p(seconds / self._config.reference_seconds)
