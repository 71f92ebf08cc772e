"""The record for a subterm that satisfies a rule. Importing it does not load Numba."""

import msgspec


class Highlight(msgspec.Struct, frozen=True):
    """A subterm as Coq prints it, in `hypothesis`, or in the goal if that is empty.

    An empty `text` stands for the whole hypothesis.
    """

    hypothesis: str
    text: str
