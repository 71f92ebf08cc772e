"""Random assignments that meet a sequence of premises."""

import functools
import itertools
import random
import time
from collections.abc import Iterator, Sequence

from whytac.refuting import terms
from whytac.refuting.errors import UntestableError
from whytac.refuting.screening.interpreter import (
    Bindings,
    CompiledPattern,
    CompiledTerm,
    Erased,
    Interpreter,
    RuntimeValue,
    StepLimitError,
)
from whytac.refuting.screening.propositions import Predicate
from whytac.refuting.terms import Term

# The recursive calls that one proposition may take on one case.
STEP_LIMIT = 1500
_DRAWS_PER_CASE, _SECONDS_PER_CASE = 16, 0.0008
# The variables of a premise are drawn this often before those of the earlier premises are.
_RETRY_COUNT = 8
# Each case takes its values from this many of the smallest, so that some are equal. With 0, each
# variable has its own limit.
_POOL_LIMITS = (64, 3, 0, 12, 5, 0, 30, 2, 0, 8)


def _match_value(evaluate: CompiledTerm, match: CompiledPattern, case: Bindings) -> bool:
    """Return whether the value of `evaluate` in `case` passes `match`, which extends `case`."""
    value = evaluate(case)
    if isinstance(value, Erased):
        raise UntestableError("it depends on a value that cannot be computed")
    return match(value, case)


class CaseGenerator:
    """Draws values from `pools`, and tests each premise as soon as its variables have values."""

    def __init__(self, interpreter: Interpreter, pools: dict[str, list[RuntimeValue]]) -> None:
        self._interpreter, self._pools = interpreter, pools
        self._stages: list[tuple[list[str], Predicate | None]] = []
        self._assigned: set[str] = set()
        self._random = random.Random(0).random
        # The premises that could not be evaluated, and so were ignored.
        self.undecided: list[Predicate] = []
        self.slow_count = self._case_count = self._remaining_draws = 0

    @property
    def has_decided_case(self) -> bool:
        """Whether more cases were generated than evaluations ran out of steps."""
        return self._case_count > self.slow_count

    def add_stage(self, variables: Sequence[Term], premise: Predicate | None) -> None:
        """Append a stage that draws the new ones of `variables` until `premise` holds."""
        names = [item.text for item in variables if item.text not in self._assigned]
        if all(self._pools.get(name) for name in names):
            self._assigned.update(names)
            self._stages.append((names, premise))
        elif premise:
            self.undecided.append(premise)
        else:
            raise UntestableError(f"one of the variables {names} has no test values")

    def add_equation(self, left: Term, right: Term) -> bool:
        """Append a stage that computes one side and matches the other, and return whether it can.

        Drawing the variables of both sides would seldom make them equal.
        """
        for subject, pattern in ((left, right), (right, left)):
            inputs = terms.list_variables(subject)
            outputs = {v for v in terms.list_variables(pattern) if v.text not in self._assigned}
            outputs.difference_update(inputs)
            is_drawable = all(self._pools.get(v.text) for v in (*inputs, *outputs))
            if is_drawable and self._interpreter.is_pattern(pattern, outputs):
                others = [v for v in terms.list_variables(pattern) if v not in outputs]
                # The outputs are drawn too, in case the subject cannot be evaluated.
                variables = [*dict.fromkeys([*inputs, *others, *outputs])]
                evaluate = self._interpreter.compile_term(subject)
                match = self._interpreter.compile_pattern(pattern, outputs)
                self.add_stage(variables, functools.partial(_match_value, evaluate, match))
                return True
        return False

    def complete_case(self, case: Bindings) -> None:
        """Give a value to each variable that no stage has drawn."""
        for name in self._pools.keys() - self._assigned:
            case[name] = self._pools[name][int(self._random() * len(self._pools[name]))]

    def generate_cases(self, case_count: int) -> Iterator[Bindings]:
        """Yield up to `case_count` cases, within limits on the draws and on the time."""
        self._remaining_draws = case_count * _DRAWS_PER_CASE
        # Processor time leaves out the waits for Coq, while the first cases read definitions.
        deadline = time.thread_time() + case_count * _SECONDS_PER_CASE
        for limit in itertools.cycle(_POOL_LIMITS):
            case: Bindings = {}
            if all(self._run_stage(names, premise, limit, case) for names, premise in self._stages):
                self._case_count += 1
                yield case
            is_finished = self._case_count >= case_count or self._remaining_draws <= 0
            if is_finished or time.thread_time() > deadline:
                return

    def _run_stage(
        self, names: Sequence[str], premise: Predicate | None, limit: int, case: Bindings
    ) -> bool:
        """Draw `names` into `case` from the first `limit` values until `premise` holds."""
        for _ in range(_RETRY_COUNT if names else 1):
            for name in names:
                pool = self._pools[name]
                # Without a common limit, a large value meets the smallest ones.
                bound = limit or (len(pool) if self._random() < 1 / 2 else 2)
                case[name] = pool[int(self._random() * min(bound, len(pool)))]
            if premise is None or premise in self.undecided:
                return True
            self._remaining_draws -= 1
            try:
                if self._interpreter.run_function(STEP_LIMIT, premise, case):
                    return True
            except StepLimitError:
                self.slow_count += 1
                return False
            except UntestableError:
                self.undecided.append(premise)
                return True
        return False
