"""Testing a sequent on random small values."""

import functools
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from whytac.coq.declarations import Declarations
from whytac.coq.environment import CoqEnvironment
from whytac.corpus import labels
from whytac.corpus.goal import Goal
from whytac.refuting import terms
from whytac.refuting.claim import encode_predicate
from whytac.refuting.domains import DomainBuilder
from whytac.refuting.errors import OutOfTimeError, UntestableError
from whytac.refuting.scratch import ScratchState
from whytac.refuting.screening.cases import STEP_LIMIT, CaseGenerator
from whytac.refuting.screening.interpreter import (
    ERASED,
    Bindings,
    Interpreter,
    RuntimeValue,
    StepLimitError,
)
from whytac.refuting.screening.propositions import Predicate, PropositionCompiler
from whytac.refuting.screening.samples import SamplePools
from whytac.refuting.screening.sequents import Sequent, SequentReader, Variables
from whytac.refuting.signature import Signature
from whytac.refuting.terms import Term

# The number of cases that must meet the premises.
DEFAULT_CASE_COUNT = 50
# For reading the definitions of one goal from Coq.
_PREPARATION_TIMEOUT = 0.5
# The built-in ones come from a term that only reduction gives the shape that its use needs, or from
# a conjecture that is not well typed.
SCREEN_ERRORS = (
    *(UntestableError, OutOfTimeError, RecursionError),
    *(LookupError, AttributeError, TypeError, ValueError),
)


class Verdict(Enum):
    """The result of a test. No verdict is a proof."""

    PASSED = auto()
    # No case met the premises.
    VACUOUS = auto()
    FAILED = auto()
    UNKNOWN = auto()


class GoalScreen:
    """Tests goals of the proof of `environment`, whose Coq must print kernel terms."""

    def __init__(self, environment: CoqEnvironment, declarations: Declarations) -> None:
        self._scratch = ScratchState(environment.document)
        # After the deadline that this sets, each verdict is `Verdict.UNKNOWN`.
        self.limit_time = self._scratch.limit_time
        self.signature = Signature(self._scratch, declarations)
        self.reader, self.interpreter = SequentReader(self.signature), Interpreter(self.signature)
        domains = DomainBuilder(self.signature, self._scratch.check_deadline)
        self._pools = SamplePools(domains, self.interpreter)
        self._propositions = PropositionCompiler(self.signature, domains, self.interpreter)
        self._close_term = functools.lru_cache(maxsize=2**12)(self._substitute_parameters)

    @property
    def is_past_deadline(self) -> bool:
        """Whether the time of the current `limit_time` is over."""
        return self._scratch.remaining_seconds <= 0

    def test_goal(self, goal: Goal) -> Verdict:
        """Return the verdict on `goal`, or `Verdict.UNKNOWN` if it cannot be read in time."""
        try:
            with self.limit_time(_PREPARATION_TIMEOUT):
                self._scratch.check_deadline()
                return self.test_sequent(self.reader.parse_goal(goal).sequent)
        except SCREEN_ERRORS:
            return Verdict.UNKNOWN

    def test_sequent(self, sequent: Sequent, case_count: int = DEFAULT_CASE_COUNT) -> Verdict:
        """Return the verdict on `sequent` from up to `case_count` cases."""
        verdict = Verdict.VACUOUS
        try:
            for _, holds in self.iterate_cases(sequent, case_count):
                if not holds:
                    return Verdict.FAILED
                verdict = Verdict.PASSED
        except SCREEN_ERRORS:
            return Verdict.UNKNOWN
        return verdict

    def get_pool(self, type_: Term, variables: Variables) -> list[RuntimeValue]:
        """Return the values of `type_`, with `nat` for each type among `variables`."""
        return self._pools.get_pool(self.reader.expand_type(self.close_term(type_, variables)))

    def close_term(self, term: Term, variables: Variables) -> Term:
        """Return `term` as it is evaluated: with `nat` for each type among `variables`."""
        return self._close_term(term, self._list_parameters(variables))

    def _list_parameters(self, variables: Variables) -> tuple[tuple[Term, Term], ...]:
        """Return those of `variables` that are types or predicates, with their types."""
        expanded = ((item, self.reader.expand_type(type_)) for item, type_ in variables.items())
        return tuple(
            (variable, type_)
            for variable, type_ in expanded
            if terms.split_product(type_)[1].text in terms.SORTS
        )

    def _substitute_parameters(self, term: Term, parameters: Sequence[tuple[Term, Term]]) -> Term:
        """Return `term` with `nat` for each type in `parameters`, and each predicate encoded."""
        values: dict[str, Term] = {}
        for variable, type_ in parameters:
            values[variable.text] = (
                self.signature.get_standard_term("nat")
                if type_.text in terms.TYPE_SORTS
                else encode_predicate(
                    self.signature, variable, terms.substitute_names(type_, values)
                )
            )
        return terms.substitute_names(term, values) if values else term

    def iterate_cases(self, sequent: Sequent, case_count: int) -> Iterator[tuple[Bindings, bool]]:
        """Yield up to `case_count` cases that meet the premises, and whether the conclusion holds.

        It raises one of `SCREEN_ERRORS` at a case that it cannot decide. A premise that is
        quantified or cannot be evaluated is consulted only where the conclusion fails.
        """
        self._scratch.check_deadline()
        variables, premises, conclusion = self.reader.introduce_binders(sequent)
        parameters = self._list_parameters(variables)

        def compile_predicate(
            proposition: Term, unreliable_result: bool | None = None
        ) -> Predicate:
            closed = self._close_term(proposition, parameters)
            return self._propositions.compile_predicate(closed, unreliable_result)

        pools = {
            variable.text: [ERASED]
            if type_.text in terms.TYPE_SORTS
            else self._pools.get_pool(self.reader.expand_type(self._close_term(type_, parameters)))
            for variable, type_ in variables.items()
        }
        holds = compile_predicate(conclusion, unreliable_result=False)
        deferred = [compile_predicate(item) for item in premises if item.kind == "forall"]
        generator = CaseGenerator(self.interpreter, pools)
        for premise in sorted(premises, key=lambda item: len(terms.list_variables(item))):
            closed = self._close_term(premise, parameters)
            is_equation = self.signature.get_path(closed) == labels.EQ
            is_solved = is_equation and generator.add_equation(*closed.arguments[1:])
            if premise.kind != "forall" and not is_solved:
                generator.add_stage(terms.list_variables(premise), compile_predicate(premise))
        generator.add_stage(terms.list_variables(conclusion), None)
        is_complete = all(pools.values())
        for case in generator.generate_cases(case_count):
            try:
                if self.interpreter.run_function(STEP_LIMIT, holds, case):
                    yield case, True
                    continue
                if not is_complete:
                    raise UntestableError("a variable that it does not mention has no test values")
                generator.complete_case(case)
                remaining = [*generator.undecided, *deferred]
                if all(self.interpreter.run_function(STEP_LIMIT, item, case) for item in remaining):
                    yield case, False
            except StepLimitError:
                generator.slow_count += 1
        if generator.slow_count and not generator.has_decided_case:
            raise UntestableError(f"most cases take more than {STEP_LIMIT} calls")
