"""The results of refuting."""

from typing import Literal

import msgspec

type RefutationStatus = Literal["refuted", "not_refuted", "untestable"]


class AssignedValue(msgspec.Struct, frozen=True):
    """The `value` of the variable `name`, in the user's notation."""

    name: str
    value: str


class EvaluatedTerm(msgspec.Struct, frozen=True):
    """A side of the conclusion, and its `value` under the assignment."""

    term: str
    value: str


class Counterexample(msgspec.Struct, frozen=True, kw_only=True):
    """An `assignment` that violates the closed `statement`.

    `script` proves `statement -> False` outside the goal's proof and sections.
    """

    assignment: list[AssignedValue]
    evaluations: list[EvaluatedTerm]
    statement: str
    script: str


class RefutationResult(msgspec.Struct, kw_only=True):
    """The outcome for one hole or position. A refuted one has the fields of its counterexample."""

    file: str
    lemma: str
    line: int
    refuted: bool = False
    status: RefutationStatus = "not_refuted"
    assignment: list[AssignedValue] = []
    evaluations: list[EvaluatedTerm] = []
    statement: str = ""
    script: str = ""
    # The test time, without verification.
    seconds: float = 0.0
    # How many cases were tested, and how many of those met the premises.
    cases: int = 0
    cases_meeting_premises: int = 0
    # Why the goal cannot be tested, or what limits the test.
    reason: str | None = None

    @property
    def counterexample(self) -> Counterexample | None:
        """The counterexample, if the goal is refuted."""
        fields = {name: getattr(self, name) for name in Counterexample.__struct_fields__}
        return Counterexample(**fields) if self.refuted else None
