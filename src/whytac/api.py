"""All that `import whytac` offers."""

from whytac.base.errors import SourceError, WhytacError
from whytac.base.workers import Workers
from whytac.service.aleph import export_aleph
from whytac.service.configuration import Binding, Settings
from whytac.service.doctor import DiagnosticCheck, doctor
from whytac.service.evaluate import evaluate, evaluate_proving, evaluate_suggesting
from whytac.service.export import ExportedStep, export_jsonl, steps_in
from whytac.service.inputs import extract
from whytac.service.job_records import (
    Evaluation,
    GoalResult,
    PredictionMetrics,
    ProofEvaluation,
    RecordingSummary,
    SuggestionEvaluation,
    TheoremResult,
)
from whytac.service.learn import TrainingResult, learn
from whytac.service.records import (
    AssignedValue,
    ClosestRule,
    Counterexample,
    Diagnosis,
    EvaluatedTerm,
    ExplainedStep,
    FalseGoal,
    Fix,
    GoalSuggestions,
    GoalText,
    HelperLemma,
    Highlight,
    HypothesisText,
    OpenGoal,
    PartialProof,
    Precedent,
    ProofResult,
    ProvingError,
    ProvingInterrupted,
    RefutationResult,
    RuleMatch,
    SkippedItem,
    Suggestion,
    TacticExplanation,
    UnsafeStep,
)
from whytac.service.reproduce import reproduce
from whytac.service.rule_listing import RuleEntry, list_rules, try_rules
from whytac.service.session import Session

__all__ = [
    "AssignedValue",
    "Binding",
    "ClosestRule",
    "Counterexample",
    "Diagnosis",
    "DiagnosticCheck",
    "EvaluatedTerm",
    "Evaluation",
    "ExplainedStep",
    "ExportedStep",
    "FalseGoal",
    "Fix",
    "GoalResult",
    "GoalSuggestions",
    "GoalText",
    "HelperLemma",
    "Highlight",
    "HypothesisText",
    "OpenGoal",
    "PartialProof",
    "Precedent",
    "PredictionMetrics",
    "ProofEvaluation",
    "ProofResult",
    "ProvingError",
    "ProvingInterrupted",
    "RecordingSummary",
    "RefutationResult",
    "RuleEntry",
    "RuleMatch",
    "Session",
    "Settings",
    "SkippedItem",
    "SourceError",
    "Suggestion",
    "SuggestionEvaluation",
    "TacticExplanation",
    "TheoremResult",
    "TrainingResult",
    "UnsafeStep",
    "WhytacError",
    "Workers",
    "doctor",
    "evaluate",
    "evaluate_proving",
    "evaluate_suggesting",
    "export_aleph",
    "export_jsonl",
    "extract",
    "learn",
    "list_rules",
    "reproduce",
    "steps_in",
    "try_rules",
]
