"""The results of `suggest` and `why`. Importing them does not load Numba."""

from typing import Literal

import msgspec

from whytac.context.records import GoalText, RuleMatch
from whytac.corpus.locations import Precedent
from whytac.refuting.records import Counterexample

type DiagnosisKind = Literal[
    "needs_simplification",
    "under_binder",
    "wrong_direction",
    "wrong_location",
    "mismatch",
    "missing_instance",
    "fixed_variable",
    "forgotten_index",
    "false_subgoal",
    "false_goal",
    "unknown_name",
    "not_introduced",
    "missing_import",
]


class Suggestion(msgspec.Struct, frozen=True, kw_only=True):
    """One tactic. `parts` sum to `score`. `leaves` are its subgoals, or None if it was not run.

    `closes_goal` also means that `Qed` can still succeed. `assumes` names the admitted lemmas and
    axioms through which it closes the goal. `warnings` are sentences for the user. `proof` is a
    script that closes the goal and begins with this step, if the step leaves subgoals and one was
    found.
    """

    tactic: str
    score: float
    closes_goal: bool
    risky: bool
    rules: list[RuleMatch]
    precedents: list[Precedent]
    parts: dict[str, float]
    leaves: list[GoalText] | None
    assumes: list[str] = []
    warnings: list[str] = []
    proof: str | None = None


class UnsafeStep(msgspec.Struct, frozen=True, kw_only=True):
    """The `tactic` at `line` and `column`, which made a goal that passes tests false."""

    tactic: str
    line: int
    column: int


class FalseGoal(msgspec.Struct, frozen=True, kw_only=True):
    """A goal's `counterexample`. Neither other field is set if an earlier goal cannot be tested."""

    counterexample: Counterexample
    unsafe_step: UnsafeStep | None = None
    is_statement_false: bool = False


class ClosestRule(msgspec.Struct, frozen=True, kw_only=True):
    """The rule nearest to holding: what it `needs` and lacks, and what is there `instead`."""

    rule: RuleMatch
    needs: str
    instead: str


class Fix(msgspec.Struct, frozen=True, kw_only=True):
    """An edit that Coq has accepted. `text` has no final period.

    With `replace_tactic`, `text` replaces the explained tactic, and `column` is None. With
    `replace_step`, it replaces the earlier step `replaces`, which starts at `line` and `column`.
    With `insert_command`, it is a new sentence before that position. After either of those two,
    `tactic` works where the explained tactic was tried, and may differ from it.

    `closes_goal`, `leaves` and `warnings` are as in a `Suggestion`, for the explained goal.
    """

    action: Literal["replace_tactic", "replace_step", "insert_command"]
    text: str
    line: int
    column: int | None = None
    replaces: str | None = None
    tactic: str | None = None
    closes_goal: bool
    leaves: list[GoalText]
    warnings: list[str] = []


class Diagnosis(msgspec.Struct, frozen=True, kw_only=True):
    """One cause for which a tactic fails or leads nowhere, with alternative `fixes`.

    `counterexample` refutes `subgoal`, or if that is None the goal itself.
    """

    kind: DiagnosisKind
    message: str
    fixes: list[Fix] = []
    subgoal: GoalText | None = None
    counterexample: Counterexample | None = None


class TacticExplanation(msgspec.Struct, kw_only=True):
    """The result of `why`. `leaves` are the subgoals; if the tactic fails there is an `error`.

    `accepted` means that it works and that the rules for it outweigh those against it. `rules`
    support it, and are empty if it fails; those in `against` have a negative weight.
    `closes_goal`, `assumes` and `warnings` are as in a `Suggestion`.
    """

    lemma: str
    line: int
    tactic: str
    goal: GoalText
    accepted: bool = False
    rules: list[RuleMatch] = []
    against: list[RuleMatch] = []
    nearest: ClosestRule | None = None
    rank: int | None = None
    score: float | None = None
    parts: dict[str, float] = {}
    precedents: list[Precedent] = []
    leaves: list[GoalText] | None = None
    error: str | None = None
    closes_goal: bool = False
    assumes: list[str] = []
    warnings: list[str] = []
    diagnoses: list[Diagnosis] = []
