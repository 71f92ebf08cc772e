"""The results of proving."""

from typing import Literal

import msgspec

from whytac.base.errors import SourceError
from whytac.context.records import ExplainedStep, GoalText
from whytac.refuting.records import Counterexample

type ProofStatus = Literal["proved", "conditional", "refuted", "unproved", "skipped"]


class HelperLemma(msgspec.Struct, frozen=True):
    """A `statement` that whytac conjectured, in the user's notation."""

    name: str
    statement: str


class OpenGoal(msgspec.Struct, frozen=True, kw_only=True):
    """A `goal` at an `admit`. Each of `conjectures` passed the tests and would close it."""

    goal: GoalText
    conjectures: list[HelperLemma] = []


class PartialProof(msgspec.Struct, frozen=True, kw_only=True):
    """A `script` that can replace the hole, with an `admit` for each of `goals`."""

    script: str
    goals: list[OpenGoal]


class ProofResult(msgspec.Struct, kw_only=True):
    """The outcome for one hole or broken proof. `line` refers to the text before any write.

    A `conditional` proof depends on an admitted lemma, so `proved` is False for it.
    """

    file: str
    lemma: str
    line: int
    proved: bool = False
    status: ProofStatus = "unproved"
    script: str = ""
    # The search time, without verification.
    seconds: float = 0.0
    # The axioms and admitted constants that the proof depends on.
    assumes: list[str] = []
    # Those of `assumes` that make the proof conditional.
    admitted: list[str] = []
    steps: list[ExplainedStep] = []
    # For an unproved hole, why the last script that was found is rejected.
    refusal: str | None = None
    # Why the hole is skipped, or why `Admitted` is kept although no hole is left.
    reason: str | None = None
    written: bool = False
    # For a refuted hole, the values for which its goal is false.
    counterexample: Counterexample | None = None
    # For an unproved hole, a sentence that names an import that would close its goal.
    hint: str | None = None
    # The helper lemmas that `script` asserts and proves.
    lemmas: list[HelperLemma] = []
    # For an unproved hole, how far the search came.
    partial: PartialProof | None = None


class ProvingError(SourceError):
    """A command outside any proof failed, which ended proving. `results` are those before it."""

    results: list[ProofResult]


class ProvingInterrupted(KeyboardInterrupt):
    """The user interrupted proving. `results` are final, and written if that was requested."""

    def __init__(self, results: list[ProofResult]) -> None:
        super().__init__()
        self.results = results
