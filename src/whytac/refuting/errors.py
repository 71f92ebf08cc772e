"""The two reasons for which a test stops early."""


class UntestableError(Exception):
    """A goal cannot be tested. The message says why."""


class OutOfTimeError(Exception):
    """The deadline of a test has passed."""
