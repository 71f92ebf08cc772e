"""The values that the screen gives to a variable of each type."""

import functools
import random

from whytac.refuting import terms
from whytac.refuting.domains import DomainBuilder
from whytac.refuting.errors import UntestableError
from whytac.refuting.parser import parse_term
from whytac.refuting.screening.interpreter import CompiledTerm, Function, Interpreter, RuntimeValue
from whytac.refuting.terms import Term
from whytac.refuting.values import Production, Value

# A pool has the smallest values, and random ones with few recursive constructors.
_SMALL_VALUE_COUNT, _MAX_SMALL_SIZE = 12, 6
_RANDOM_VALUE_COUNT, _MAX_RANDOM_SIZE = 48, 5
_FUNCTION_COUNT, _RESULT_COUNT = 12, 4


class SamplePools:
    """Converts values of `domains` for `interpreter`. The pools are the same in every run."""

    def __init__(self, domains: DomainBuilder, interpreter: Interpreter) -> None:
        self._domains, self._interpreter = domains, interpreter
        self.get_pool = functools.cache(self._build_pool)
        self._get_builder = functools.cache(self._compile_production)

    def _build_pool(self, type_: Term) -> list[RuntimeValue]:
        """Return values of the closed, expanded `type_`, if it has any, the smallest first."""
        binders, result = terms.split_product(type_)
        # A function has no value that a test function could pick its result by.
        if any(variable.text != "_" or item.kind == "forall" for variable, item in binders):
            return []
        if binders:
            results = self.get_pool(result)[:_RESULT_COUNT]
            seeds = range(_FUNCTION_COUNT if results else 0)
            return [_create_function(len(binders), results, seed) for seed in seeds]
        try:
            domain, generator = self._domains.get_domain(type_), random.Random(0)
            values = domain.list_values(_SMALL_VALUE_COUNT)
            values = [value for value in values if value.size <= _MAX_SMALL_SIZE]
            for index in range(_RANDOM_VALUE_COUNT if domain.smallest else 0):
                values.append(domain.generate_value(generator, index % (_MAX_RANDOM_SIZE + 1)))
            values = sorted(dict.fromkeys(values), key=lambda value: value.size)
            return list(map(self._convert_value, values))
        except UntestableError:
            return []

    def _convert_value(self, value: Value) -> RuntimeValue:
        """Return `value` as the interpreter represents it."""
        names, build = self._get_builder(value.production)
        return build(dict(zip(names, map(self._convert_value, value.children), strict=True)))

    def _compile_production(self, production: Production) -> tuple[list[str], CompiledTerm]:
        """Return a name for each field of `production`, and the code that builds its value."""
        names = [terms.create_variable().text for _ in production.fields]
        term = parse_term(production.templates["test"].format(*names))
        if term.kind == "fun":
            raise UntestableError("its values contain functions")
        return names, self._interpreter.compile_term(term)


def _create_function(arity: int, results: list[RuntimeValue], seed: int) -> Function:
    """Return a function that picks one of `results` by the hash of its arguments and `seed`."""
    return Function(arity, lambda *items: results[(hash((seed, items)) >> 8) % len(results)])
