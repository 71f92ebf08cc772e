"""Completing a pattern to an equation that passes the tests, and whose right side is simpler."""

import functools
import itertools
import operator
import random
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from whytac.discovery import matching
from whytac.discovery.conjectures.enumeration import TermBank, Vector
from whytac.discovery.conjectures.patterns import Pattern, get_continuation
from whytac.discovery.conjectures.symbols import PROPOSITION, Symbol, SymbolTable
from whytac.discovery.theory import Theory
from whytac.refuting import terms
from whytac.refuting.screening.cases import STEP_LIMIT
from whytac.refuting.screening.interpreter import RuntimeValue, StepLimitError
from whytac.refuting.screening.screen import SCREEN_ERRORS, Verdict
from whytac.refuting.screening.sequents import Sequent, Variables
from whytac.refuting.terms import Term

# A conjecture must pass this many cases before a proof is attempted.
CONFIRMATION_CASE_COUNT = 200
_CASE_COUNT = 28
# The largest number, and the share of any other pool. The second is for functions that grow fast.
_SAMPLING_LIMITS = ((3, 0.75), (2, 0.3))
# A right side may be this much larger than its left side.
_MAX_GROWTH, _MAX_SIZE = 2, 8
_MAX_CANDIDATES, _MAX_STATE_SIZE = 8, 5


class _Problem(NamedTuple):
    """The `left` side of an equation at `type`. `bank` has the variables' values in `columns`."""

    left: Term
    type: Term
    variables: Variables
    columns: Mapping[Term, Vector]
    bank: TermBank


class EquationFinder:
    """Finds and caches the equations for patterns, over the functions of `symbols`."""

    def __init__(self, theory: Theory, symbols: SymbolTable) -> None:
        self._theory, self._symbols = theory, symbols
        self._equations: dict[Pattern, Sequent | None] = {}
        self._banks: dict[object, TermBank] = {}

    def find_equation(self, pattern: Pattern, context: Variables) -> Sequent | None:
        """Return the equation for `pattern`, whose types are in `context`, or None."""
        if pattern not in self._equations:
            variables, self._equations[pattern] = {**context, **dict(pattern.variables)}, None
            for limits in _SAMPLING_LIMITS:
                with suppress(StepLimitError, *SCREEN_ERRORS):
                    self._equations[pattern] = self._complete_pattern(pattern, variables, limits)
                    break
        return self._equations[pattern]

    def create_equation(self, left: Term, right: Term, variables: Variables) -> Sequent | None:
        """Return the equation, or the equivalence, of `left` and `right` if it passes the tests."""
        theory, get_standard_term = self._theory, self._theory.signature.get_standard_term
        if not (type_ := theory.reader.infer_type(left, variables)):
            return None
        if type_ == PROPOSITION:
            conclusion = get_standard_term("iff", left, right)
        else:
            conclusion = get_standard_term("eq", type_, left, right)
        sequent = Sequent(variables, (), conclusion).drop_unused_variables()
        verdict = theory.screen.test_sequent(sequent, CONFIRMATION_CASE_COUNT)
        return sequent if verdict is Verdict.PASSED else None

    def _draw_values(
        self, variable: Term, variables: Variables, limits: tuple[int, float]
    ) -> Vector:
        """Return the values of `variable` in the cases, which depend only on its name."""
        max_number, share = limits
        pool = self._theory.screen.get_pool(variables[variable], variables)
        if pool and isinstance(pool[0], int):
            pool = [value for value in pool if value <= max_number]
        else:
            pool = pool[: int(len(pool) * share) + 1]
        return tuple(random.Random(variable.text).choices(pool, k=_CASE_COUNT) if pool else ())

    def _complete_pattern(
        self, pattern: Pattern, variables: Variables, limits: tuple[int, float]
    ) -> Sequent | None:
        """Return the first equation for `pattern` that simplifies it and passes the tests."""
        theory, left = self._theory, pattern.term
        columns = {
            item: self._draw_values(item, variables, limits) for item, _ in pattern.variables
        }
        type_ = theory.reader.infer_type(left, variables)
        if not type_ or not all(columns.values()):
            return None
        self._symbols.add_terms([left], variables)
        key = pattern.variables, limits, len(self._symbols.symbols)
        if key not in self._banks:
            typed = {item: (variables[item], values) for item, values in columns.items()}
            self._banks[key] = TermBank(self._symbols.symbols, typed)
        problem = _Problem(left, type_, variables, columns, self._banks[key])
        target = tuple(self._evaluate_term(problem, left, columns))
        rights = itertools.chain(
            self._generate_simpler_terms(problem, target),
            self._generate_continuations(problem, target),
        )
        equations = (self.create_equation(left, right, variables) for right in rights)
        return next(filter(None, itertools.islice(equations, _MAX_CANDIDATES)), None)

    def _evaluate_term(
        self, problem: _Problem, term: Term, columns: Mapping[Term, Vector]
    ) -> Iterator[RuntimeValue]:
        """Yield the value of `term` in each case, where its variables have those of `columns`."""
        screen, names = self._theory.screen, [variable.text for variable in columns]
        compiled = screen.interpreter.compile_term(screen.close_term(term, problem.variables))
        for row in zip(*columns.values(), strict=True):
            yield screen.interpreter.run_function(
                STEP_LIMIT, compiled, dict(zip(names, row, strict=True))
            )

    def _generate_simpler_terms(self, problem: _Problem, target: Vector) -> Iterator[Term]:
        """Yield the terms with the values `target` that are below the left side in the order."""
        theory, (left, type_, _, columns, bank) = self._theory, problem
        mask = 0
        for index, (variable, values) in enumerate(columns.items()):
            rotated = {**columns, variable: values[1:] + values[:1]}
            mask |= (tuple(self._evaluate_term(problem, left, rotated)) != target) << index
        generate_terms = functools.partial(
            bank.generate_terms,
            max_size=min(_count_data_nodes(theory, left) + _MAX_GROWTH, _MAX_SIZE),
            max_precedence=max(map(theory.get_precedence, terms.iterate_subterms(left))),
        )
        is_simpler = functools.partial(theory.is_greater, left)
        yield from filter(is_simpler, generate_terms(type_, target, mask=mask))
        if constructor := self._get_tuple_constructor(type_):
            _, *field_columns = zip(*target, strict=True)
            pairs = zip(constructor.argument_types, field_columns, strict=True)
            fields = [next(generate_terms(*pair), None) for pair in pairs]
            whole = terms.apply_term(constructor.function, [*filter(None, fields)])
            yield from filter(is_simpler, [whole] * all(fields))

    def _generate_continuations(self, problem: _Problem, target: Vector) -> Iterator[Term]:
        """Yield `f rest new_state` for a left side like `f (g start rest) state`."""
        theory, (left, _, variables, columns, bank) = self._theory, problem
        rest, definition = get_continuation(theory, left), theory.get_definition(left)
        if not rest or not definition:
            return
        arguments, index = [*left.arguments], theory.get_decreasing_index(left)
        if variables[rest] != theory.get_data_type(arguments[index], variables):
            return
        arguments[index] = rest
        call = terms.apply_term(left.head, arguments)
        for state in (item for i, item in enumerate(arguments) if i in definition.changing_indices):
            entries = (
                bank.generate_entries(variables[state], _MAX_STATE_SIZE) if state in columns else ()
            )
            for entry in entries:
                if state not in terms.list_variables(entry.term):
                    continue
                with suppress(StepLimitError):
                    values = self._evaluate_term(problem, call, {**columns, state: entry.values})
                    if all(map(operator.eq, values, target, strict=True)):
                        yield matching.substitute_variables(call, {state: entry.term})

    def _get_tuple_constructor(self, type_: Term) -> Symbol | None:
        """Return the constructor of `type_`, if it has no other."""
        theory = self._theory
        symbols = self._symbols.symbols if theory.is_tuple_type(type_) else ()
        results = (symbol for symbol in symbols if symbol.result_type == type_)
        return next((symbol for symbol in results if theory.is_constructor(symbol.function)), None)


def _count_data_nodes(theory: Theory, term: Term) -> int:
    """Return the size of `term` without its type arguments."""
    return 1 + sum(_count_data_nodes(theory, item) for item in theory.get_data_arguments(term))
