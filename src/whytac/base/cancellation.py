"""Cooperative cancellation: long work polls a callback, which raises to end it."""

from collections.abc import Callable

type CancellationCheck = Callable[[], None]

# The longest wait, in seconds, between two calls of a `CancellationCheck`.
POLL_INTERVAL = 0.05


class CancelledError(Exception):
    """The result of the work is no longer needed."""


def never_cancel() -> None:
    """Do nothing: the `CancellationCheck` of work that always runs to its end."""
