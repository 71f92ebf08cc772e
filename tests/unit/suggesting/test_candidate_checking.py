"""Which candidates pass checking and in what order, on a scripted environment."""

import math

import pytest

from whytac.base.cancellation import CancelledError, never_cancel
from whytac.corpus.environment import TacticFailure, TacticSuccess, TacticTimeout
from whytac.corpus.goal import Goal, Hypothesis
from whytac.suggesting.audit import StepAudit
from whytac.suggesting.checking import Candidate, CandidateChecker, SuggestionTimeouts
from whytac.tactics import properties

HYPOTHESES = (Hypothesis(name="left", type="Q"),)
TIMEOUTS = SuggestionTimeouts(per_tactic=1.0, total=math.inf)


class ScriptedEnvironment:
    """Each tactic in `subgoals` succeeds with those conclusions, given its `durations` entry."""

    def __init__(self, subgoals, durations=(), audits=()):
        self.subgoals, self.durations, self.audits = subgoals, dict(durations), dict(audits)
        self.calls = []

    def get_goals(self, state, *, notation):
        return (Goal(conclusion="P", hypotheses=HYPOTHESES),)

    def try_tactics(self, state, tactics, *, timeout, notation):
        self.calls.append((tactics, timeout))
        return [self.run_tactic(tactic, timeout) for tactic in tactics]

    def run_tactic(self, tactic, timeout):
        if self.durations.get(tactic, 0) > timeout:
            return TacticTimeout(seconds=timeout)
        if tactic not in self.subgoals:
            return TacticFailure()
        goals = (Goal(conclusion=text, hypotheses=HYPOTHESES) for text in self.subgoals[tactic])
        return TacticSuccess(state=(tactic,), subgoals=tuple(goals))

    def audit(self, outcome):
        return self.audits.get(outcome.state[0], StepAudit())


def check(environment, ranked, closers=(), check_cancelled=never_cancel, **fields):
    """Return the surviving tactics. Each of `fields` maps tactics to that field of `Candidate`."""
    order = [*ranked, *closers]

    def create_candidate(tactic):
        values = {name: values[tactic] for name, values in fields.items() if tactic in values}
        return Candidate(tactic=tactic, score=-order.index(tactic), **values)

    checker = CandidateChecker(environment, (), TIMEOUTS, check_cancelled, environment)
    results = checker.select_results(
        map(create_candidate, ranked), map(create_candidate, closers), top=5
    )
    return [result.candidate.tactic for result in results]


def test_a_closer_comes_first_and_failures_and_no_ops_are_dropped():
    environment = ScriptedEnvironment({"simpl": ["P"], "split": ["A", "B"], "lia": [], "auto": "C"})
    assert check(environment, ["red", "simpl", "split"], ["auto", "lia"]) == ["lia", "split"]


def test_the_most_elementary_of_equivalent_tactics_is_kept():
    environment = ScriptedEnvironment({"firstorder": [], "auto": [], "assumption": []})
    assert check(environment, ["firstorder", "auto"], ["assumption"]) == ["assumption"]


def test_an_unsafe_tactic_needs_a_precise_rule():
    environment = ScriptedEnvironment({"left": ["A"], "apply left": ["B"]})
    assert check(environment, ["left", "apply left"]) == ["apply left"]
    assert check(environment, ["left"], has_rule={"left": True}) == ["left"]


def test_a_step_that_begins_a_proof_comes_first_and_needs_no_rule():
    environment = ScriptedEnvironment({"left": ["A"], "simpl": ["B"]})
    assert check(environment, ["simpl", "left"], proof={"left": "left. auto."}) == ["left", "simpl"]


@pytest.mark.parametrize(
    "audit",
    [
        StepAudit(error="unguarded"),
        StepAudit(instantiates_shared_evar=True),
        StepAudit(assumptions=("wrong",)),
    ],
)
def test_a_closer_without_findings_precedes_a_more_elementary_one_with_findings(audit):
    environment = ScriptedEnvironment({"exact H": [], "lia": []}, audits={"exact H": audit})
    assert check(environment, ["exact H"], ["lia"]) == ["lia"]
    assert check(environment, ["lia", "exact H"]) == ["lia"]


def test_a_step_that_instantiates_a_shared_evar_is_not_put_first():
    audits = {"reflexivity": StepAudit(instantiates_shared_evar=True)}
    environment = ScriptedEnvironment({"simpl": ["A"], "reflexivity": []}, audits=audits)
    assert check(environment, ["simpl", "reflexivity"]) == ["simpl", "reflexivity"]


def test_a_batch_shares_one_timeout_and_a_slow_tactic_runs_again_alone():
    environment = ScriptedEnvironment({"nia": [], "loop": []}, durations={"nia": 0.9, "loop": 9})
    assert check(environment, ["loop", "red", "nia"]) == ["nia"]
    assert max(len(tactics) * timeout for tactics, timeout in environment.calls) <= 1


def test_cancellation_is_checked_before_each_call():
    environment = ScriptedEnvironment({})

    def cancel_after_first_call():
        if environment.calls:
            raise CancelledError

    with pytest.raises(CancelledError):
        check(environment, list("abcdefghij"), check_cancelled=cancel_after_first_call)
    assert len(environment.calls) == 1


@pytest.mark.parametrize(
    ("tactic", "expected"), [("now apply H", True), ("intuition", True), ("apply H", False)]
)
def test_tactics_that_take_the_rest_of_a_sequence(tactic, expected):
    assert properties.takes_sequence(tactic) == expected
