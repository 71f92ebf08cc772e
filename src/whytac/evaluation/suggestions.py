"""The suggest protocol: asks for suggestions at goals of recorded proofs, as a user would."""

import functools
import itertools
import logging
import statistics
from collections.abc import Callable
from contextlib import ExitStack

import msgspec

from whytac.base import limits
from whytac.base.cancellation import never_cancel
from whytac.base.errors import WhytacError
from whytac.base.workers import Workers
from whytac.context.author_proof import AuthorGoal, AuthorProof
from whytac.context.file_context import ProofContext
from whytac.context.recorded_theorems import TheoremFile
from whytac.context.records import GoalText
from whytac.corpus.environment import TacticSuccess
from whytac.evaluation.checking import SourceFiles
from whytac.evaluation.fold_models import FoldModels
from whytac.evaluation.metrics import DECIMALS
from whytac.evaluation.theorem_tasks import EvaluatedTheorem, run_on_theorems
from whytac.suggesting.checking import SuggestionTimeouts
from whytac.suggesting.engine import SuggestionEngine
from whytac.suggesting.records import Suggestion
from whytac.tactics.lexer import normalize_tactic

_GOALS_PER_THEOREM = 2


class GoalResult(msgspec.Struct, frozen=True, kw_only=True):
    """The first `suggestion` at `goal`, where the author wrote `tactic` on `line`."""

    file: str
    lemma: str
    line: int
    goal: GoalText
    tactic: str
    suggestion: Suggestion | None
    # Whether it has the text of the step's label.
    is_exact: bool
    # Whether it closes the goal, or leaves what the author's step left.
    has_effect: bool


class SuggestionEvaluation(msgspec.Struct, frozen=True, kw_only=True):
    """The shares of `results` that are exact, that have the effect, and that show a rule."""

    exact: float
    effect: float
    explained: float
    # The median precision of the rule shown, or None if none is.
    precision: float | None
    results: list[GoalResult]


def evaluate_goals(
    models: FoldModels, sources: SourceFiles, workers: Workers
) -> SuggestionEvaluation:
    """Return the accuracy of `suggest` at random goals of the theorems that `models` holds out."""
    results = []
    for item, outcome in run_on_theorems("Suggesting", _create_attempt, models, sources, workers):
        if isinstance(outcome, str):
            message = f"{item.display_path}: {item.theorem.name}: {outcome}"
            logging.getLogger("whytac").warning(message)
        else:
            results += outcome
    if not results:
        raise WhytacError("no goal of these theorems could be reached")
    rules = [r.suggestion.rules[0] for r in results if r.suggestion and r.suggestion.rules]
    return SuggestionEvaluation(
        exact=round(statistics.fmean(result.is_exact for result in results), DECIMALS),
        effect=round(statistics.fmean(result.has_effect for result in results), DECIMALS),
        explained=round(len(rules) / len(results), DECIMALS),
        precision=statistics.median(rule.precision for rule in rules) if rules else None,
        results=results,
    )


def _create_attempt(
    file: TheoremFile, _processes: ExitStack
) -> Callable[[EvaluatedTheorem], list[GoalResult]]:
    """Return the function that evaluates one theorem of `file`."""
    return functools.partial(_evaluate_theorem, file)


def _evaluate_theorem(file: TheoremFile, item: EvaluatedTheorem) -> list[GoalResult]:
    """Return the results at up to `_GOALS_PER_THEOREM` goals of the proof of `item`."""
    steps = file.read_author_steps(item.theorem)
    item.open_in(file)
    with file.context.open_proof_context() as context:
        goals = AuthorProof(context, steps).sample_goals(item.theorem.name)
        return [
            _evaluate_goal(context, item, goal)
            for goal in itertools.islice(goals, _GOALS_PER_THEOREM)
        ]


def _evaluate_goal(context: ProofContext, item: EvaluatedTheorem, goal: AuthorGoal) -> GoalResult:
    """Return the first suggestion at `goal`, compared with the author's step."""
    engine = SuggestionEngine(context, goal.traced, goal.state)
    first = next(iter(engine.suggest_checked(1, SuggestionTimeouts(), never_cancel)), None)
    is_exact = has_effect = False
    if first:
        is_exact = normalize_tactic(first.tactic) == normalize_tactic(goal.step.label)
        (outcome,) = context.environment.try_tactics(
            goal.state, [first.tactic], timeout=limits.REQUESTED_TACTIC_TIMEOUT
        )
        has_effect = first.closes_goal or (
            isinstance(outcome, TacticSuccess)
            and [subgoal.canonical_text for subgoal in outcome.subgoals]
            == [subgoal.canonical_text for subgoal in goal.subgoals]
        )
    return GoalResult(
        file=item.display_path,
        lemma=item.theorem.name,
        line=goal.step.line,
        goal=engine.goal,
        tactic=goal.step.tactic,
        suggestion=first,
        is_exact=is_exact,
        has_effect=has_effect,
    )
