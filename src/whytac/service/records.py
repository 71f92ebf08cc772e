"""The result records of the jobs about one file. Importing them does not load Numba."""

from typing import NamedTuple

import msgspec

from whytac.context.edits import TextEdit
from whytac.context.records import ExplainedStep, GoalText, HypothesisText, RuleMatch
from whytac.corpus.locations import Precedent
from whytac.explaining.highlight import Highlight
from whytac.proving.results import (
    HelperLemma,
    OpenGoal,
    PartialProof,
    ProofResult,
    ProvingError,
    ProvingInterrupted,
)
from whytac.refuting.records import AssignedValue, Counterexample, EvaluatedTerm, RefutationResult
from whytac.suggesting.records import (
    ClosestRule,
    Diagnosis,
    FalseGoal,
    Fix,
    Suggestion,
    TacticExplanation,
    UnsafeStep,
)

__all__ = [
    "AssignedValue",
    "ClosestRule",
    "Counterexample",
    "Diagnosis",
    "EvaluatedTerm",
    "ExplainedStep",
    "FalseGoal",
    "Fix",
    "GoalSuggestions",
    "GoalText",
    "HelperLemma",
    "Highlight",
    "HypothesisText",
    "OpenGoal",
    "PartialProof",
    "Precedent",
    "ProofResult",
    "ProvingError",
    "ProvingInterrupted",
    "RefutationResult",
    "RuleMatch",
    "SkippedItem",
    "StepExplanation",
    "Suggestion",
    "SuggestionEdit",
    "TacticExplanation",
    "TextEdit",
    "UnsafeStep",
]


class GoalSuggestions(msgspec.Struct, kw_only=True):
    """The suggestions for one goal. `goal` is None where nothing is left to prove.

    `first` lists the bullets and braces that bring the goal into focus. Where no proof was found,
    `hint` names an import that would close the goal, or else `false_goal` is set if it is false.
    """

    lemma: str
    line: int
    goal: GoalText | None = None
    suggestions: list[Suggestion] = []
    first: list[str] = []
    hint: str | None = None
    false_goal: FalseGoal | None = None


class SkippedItem(msgspec.Struct, frozen=True, kw_only=True):
    """A broken proof, with Coq's error in `reason`, or a goal that exceeds a limit."""

    lemma: str
    line: int
    reason: str


class SuggestionEdit(NamedTuple):
    """A suggestion, with the edit that writes it into the source."""

    suggestion: Suggestion
    edit: TextEdit
    replaces_admit: bool


class StepExplanation(NamedTuple):
    """The explanation of the tactic that is written between the offsets `start` and `end`."""

    explanation: TacticExplanation
    start: int
    end: int
