"""The entry point for testing one goal: rounds of cases, then shrinking and a disproof."""

import contextlib
import itertools
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass

from whytac.coq.declarations import Declarations
from whytac.coq.environment import CoqEnvironment
from whytac.corpus.goal import Goal
from whytac.refuting import pools
from whytac.refuting.batches import BatchRunner, Case, Pools
from whytac.refuting.claim import split_statement
from whytac.refuting.decision import DecisionCompiler
from whytac.refuting.disproof import Disproof, create_disproof, is_accepted
from whytac.refuting.domains import DomainBuilder
from whytac.refuting.errors import OutOfTimeError, UntestableError
from whytac.refuting.parser import parse_term
from whytac.refuting.presentation import CounterexamplePresenter
from whytac.refuting.records import Counterexample
from whytac.refuting.scratch import ScratchState
from whytac.refuting.signature import Signature

# The rounds of a complete test, and of one that only tries the smallest values.
FULL_ROUND_COUNT, QUICK_ROUND_COUNT = 60, 3
# The most cases and value nodes of each exhaustive round.
_EXHAUSTIVE_LIMITS = (
    *((1, 1), (50, 100), (1000, 400), (20_000, 1000)),
    *((400_000, 2000), (8_000_000, 4000), (160_000_000, 8000), (160_000_000, 20_000)),
)
# Random rounds alternate with the exhaustive rounds after these.
_INITIAL_ROUND_COUNT = 4
_RANDOM_CASES, _RANDOM_SIZES = 20_000, (6, 10, 4, 14, 8, 20)
_BATCH_TIMEOUT, _DISPROOF_TIMEOUT = 1.0, 0.5
# A round that takes longer than this is not followed by a larger one.
_SLOW_ROUND_SECONDS = 0.4
# The most disproofs that are attempted for one batch take this long.
_CONFIRMATION_SECONDS = 1.0
# The extra time for shrinking a counterexample, and then for presenting it.
_SHRINK_TIMEOUT, _PRESENTATION_TIMEOUT = 1.0, 10.0


@dataclass(kw_only=True)
class GoalVerdict:
    """What a test found. A goal with no `counterexample` may still be false."""

    # Whether the user's Coq accepted a disproof. `verify_counterexample` checks it independently.
    is_refuted: bool = False
    counterexample: Counterexample | None = None
    # Set if no test could be built or evaluated.
    untestable_reason: str | None = None
    case_count: int = 0
    met_count: int = 0
    # The cases that seemed to fail, but for which no disproof was found.
    unconfirmed_count: int = 0
    slow_batch_count: int = 0

    @property
    def has_passed(self) -> bool:
        """Whether some cases met the premises, and none seemed to fail."""
        return self.met_count > 0 and not self.is_refuted and not self.unconfirmed_count


class GoalTester:
    """Tests goals of the proof of `environment`. Keep one per proof: it caches declarations."""

    def __init__(self, environment: CoqEnvironment) -> None:
        self._scratch = ScratchState(environment.document)
        self._signature = Signature(self._scratch, Declarations(environment))
        self._domains = DomainBuilder(self._signature, self._scratch.check_deadline)

    def test_goal(
        self,
        goal: Goal,
        *,
        timeout: float,
        round_count: int = FULL_ROUND_COUNT,
        seed: int = 0,
        describe: bool = True,
    ) -> GoalVerdict:
        """Seek a counterexample to `goal` for `timeout` seconds or `round_count` batches.

        `goal` has kernel terms, as from `get_goals`, and may belong to any state of the proof.
        Coq's state is unchanged afterwards. With `describe`, a failing case is shrunk and returned
        as a counterexample, which takes extra time.
        """
        verdict = GoalVerdict()
        try:
            if goal.has_evars:
                raise UntestableError("it has an existential variable")
            with self._scratch.open_goal(goal, timeout) as statement:
                run = _TestRun(self._scratch, self._signature, self._domains, statement, verdict)
                failure = run.find_failure(round_count, random.Random(seed))
                verdict.is_refuted = failure is not None
                if failure and describe:
                    verdict.counterexample = run.describe_failure(*failure)
        except UntestableError as error:
            verdict.untestable_reason = None if verdict.case_count else str(error)
        except RecursionError:
            verdict.untestable_reason = "it has a term that is nested too deeply"
        except OutOfTimeError:
            pass
        if not verdict.case_count and not verdict.untestable_reason:
            verdict.untestable_reason = f"no case could be evaluated within {timeout:.2g} s"
        return verdict


class _TestRun:
    """One test of the closed `statement`, which adds its counts to `verdict`."""

    def __init__(
        self,
        scratch: ScratchState,
        signature: Signature,
        domains: DomainBuilder,
        statement: str,
        verdict: GoalVerdict,
    ) -> None:
        self._scratch, self._signature = scratch, signature
        self._statement, self._verdict = statement, verdict
        self._compiler = DecisionCompiler(signature, domains)
        try:
            self._claim = split_statement(signature, domains, parse_term(statement))
            if not signature.is_proposition(self._claim.conclusion):
                raise UntestableError("it is not a proposition")
            self._runner = BatchRunner(scratch, self._claim, self._compiler)
        except ValueError, IndexError:
            # Only reduction reveals the arguments or the binders that some term must have.
            raise UntestableError("it has a term that cannot be translated") from None
        self._unconfirmed: set[Case] = set()
        self._last_batch_seconds = 0.0

    def find_failure(
        self, round_count: int, generator: random.Random
    ) -> tuple[Case, Disproof] | None:
        """Return a failing case from `round_count` batches, with its disproof, or None."""
        verdict, repeated_count, repeated_met_count = self._verdict, 0, 0
        for batch, is_exhaustive in itertools.islice(self._plan_rounds(generator), round_count):
            start_time = time.monotonic()
            result = self._runner.run_batch(batch, _BATCH_TIMEOUT)
            self._last_batch_seconds = time.monotonic() - start_time
            if result is None:
                verdict.slow_batch_count += self._scratch.remaining_seconds > 0
                continue
            verdict.case_count += pools.count_cases(batch)
            verdict.met_count += result.met_count
            if is_exhaustive:
                # An exhaustive round includes the cases of the previous one.
                verdict.case_count -= repeated_count
                verdict.met_count -= repeated_met_count
                repeated_count, repeated_met_count = pools.count_cases(batch), result.met_count
            if failure := self._confirm_failure(result.failures):
                return failure
        return None

    def _plan_rounds(self, generator: random.Random) -> Iterator[tuple[Pools, bool]]:
        """Yield the pools of each round, and whether it is exhaustive.

        After a slow round there is no exhaustive one, and random ones have fewer cases.
        """
        domains = [variable.domain for variable in self._claim.variables]
        is_finite = not any(d in d.reachable for top in domains for d in (top, *top.reachable))
        limits, divisor, previous = list(_EXHAUSTIVE_LIMITS), 1, None
        sizes = itertools.cycle(_RANDOM_SIZES)
        for round_index in itertools.count(1):
            if limits:
                max_cases, max_nodes = limits.pop(0)
                batch = pools.select_smallest(domains, max_cases, max_nodes)
                if batch != previous:
                    yield (previous := batch), True
                elif is_finite and pools.count_cases(batch) * 2 <= max_cases:
                    return
                if self._last_batch_seconds > _SLOW_ROUND_SECONDS:
                    limits, divisor = [], max(_RANDOM_CASES * 10 // max_cases, divisor)
            if not domains:
                return
            if not limits or round_index >= _INITIAL_ROUND_COUNT:
                size = max(next(sizes) // (1 + self._verdict.slow_batch_count), 2)
                case_count = max(_RANDOM_CASES // divisor, 1)
                yield pools.select_random(domains, generator, case_count, size), False
                divisor *= 4 if self._last_batch_seconds > _SLOW_ROUND_SECONDS else 1

    def _confirm_failure(self, cases: list[Case]) -> tuple[Case, Disproof] | None:
        """Return the smallest of `cases` for which Coq accepts a disproof, or None."""
        deadline = time.monotonic() + _CONFIRMATION_SECONDS
        for case in sorted(cases, key=_measure_case):
            if case in self._unconfirmed or time.monotonic() > deadline:
                continue
            disproof = create_disproof(self._signature, self._claim, case, self._compiler)
            if is_accepted(self._scratch, self._statement, disproof, _DISPROOF_TIMEOUT):
                return case, disproof
            self._unconfirmed.add(case)
            self._verdict.unconfirmed_count += 1
        return None

    def describe_failure(self, case: Case, disproof: Disproof) -> Counterexample:
        """Return the counterexample that `case`, which has `disproof`, shrinks to."""
        self._scratch.deadline = time.monotonic() + _SHRINK_TIMEOUT
        with contextlib.suppress(OutOfTimeError, UntestableError):
            while case and (smaller := self._find_smaller_failure(case)):
                case, disproof = smaller
        self._scratch.deadline = time.monotonic() + _PRESENTATION_TIMEOUT
        presenter = CounterexamplePresenter(
            self._scratch, self._signature, self._statement, self._claim
        )
        return presenter.present_case(case, disproof)

    def _find_smaller_failure(self, case: Case) -> tuple[Case, Disproof] | None:
        """Return a failing case that is smaller than `case`, with its disproof, or None."""
        result = self._runner.run_batch(pools.select_shrinks(case), _BATCH_TIMEOUT)
        return result and self._confirm_failure([item for item in result.failures if item != case])


def _measure_case(case: Case) -> int:
    """Return the total size of the values of `case`."""
    return sum(value.size for value in case)
