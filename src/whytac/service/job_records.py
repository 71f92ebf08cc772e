"""The result records of the project-wide jobs, which the layers below define."""

from whytac.coq.recording.batch import RecordingSummary
from whytac.evaluation.metrics import PredictionMetrics
from whytac.evaluation.prediction import Evaluation
from whytac.evaluation.suggestions import GoalResult, SuggestionEvaluation
from whytac.evaluation.theorems import ProofEvaluation, TheoremResult

__all__ = [
    "Evaluation",
    "GoalResult",
    "PredictionMetrics",
    "ProofEvaluation",
    "RecordingSummary",
    "SuggestionEvaluation",
    "TheoremResult",
]
