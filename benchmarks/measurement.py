"""The row type of the benchmark table."""

from typing import NamedTuple

BYTES_PER_MEGABYTE = 1e6


class Measurement(NamedTuple):
    """One row: a description, with the seconds and the megabytes that were measured, if any."""

    name: str
    seconds: float | None = None
    megabytes: float | None = None
