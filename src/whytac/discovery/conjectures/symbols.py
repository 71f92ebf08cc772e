"""The functions that conjectures are built from: those of a goal, and of their definitions."""

import functools
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from whytac.discovery import matching
from whytac.discovery.theory import Precedence, Theory
from whytac.refuting import terms
from whytac.refuting.errors import UntestableError
from whytac.refuting.screening.interpreter import (
    ERASED,
    Erased,
    RuntimeValue,
    StepLimitError,
    apply_value,
)
from whytac.refuting.screening.sequents import Variables
from whytac.refuting.terms import Term

PROPOSITION = terms.create_name("Prop")
_MAX_FUNCTIONS, _MAX_CONSTRUCTORS = 16, 8
_STEP_LIMIT, _CACHED_CALL_COUNT = 200, 2**16
# The operations of the prelude that come with each of its types.
_PRELUDE_OPERATIONS = {
    "Coq.Init.Datatypes.bool": ("negb", "andb", "orb", "xorb"),
    "Coq.Init.Datatypes.nat": ("add",),
    "Coq.Init.Datatypes.list": ("app",),
}


class Symbol(NamedTuple):
    """A global with its type arguments. `call` returns None where evaluation fails."""

    function: Term
    type: Term
    argument_types: tuple[Term, ...]
    result_type: Term
    precedence: Precedence
    value: RuntimeValue
    call: Callable[..., RuntimeValue]


class SymbolTable:
    """The `symbols` that have been met so far, in the order of their discovery."""

    def __init__(self, theory: Theory) -> None:
        self._theory = theory
        self.symbols: list[Symbol] = []
        self._visited: set[object] = set()
        self._function_count = 0

    def add_terms(self, roots: Iterable[Term], variables: Variables) -> None:
        """Add the functions in `roots`, what they call, and the constructors of their types."""
        theory = self._theory
        subterms = (item for root in roots for item in terms.iterate_subterms(root))
        queue = deque(filter(theory.get_definition, subterms))
        while queue and self._function_count < _MAX_FUNCTIONS:
            call = queue.popleft()
            types = call.arguments[: theory.count_type_parameters(call.name)]
            function = terms.apply_term(call.head, [*map(theory.reader.expand_type, types)])
            if matching.is_closed(function) and self._add_symbol(function, variables):
                self._function_count += 1
                queue += theory.iterate_callees(function)

    def _add_symbol(self, function: Term, variables: Variables) -> bool:
        """Add `function` and its types, and return True, if it is new and is simply typed."""
        theory, interpreter = self._theory, self._theory.screen.interpreter
        if (key := (theory.get_path(function), function.arguments)) in self._visited:
            return False
        self._visited.add(key)
        type_ = theory.reader.infer_type(function, variables) or PROPOSITION
        binders, result = terms.split_product(type_)
        if result.text in terms.TYPE_SORTS or any(name.text != "_" for name, _ in binders):
            return False
        try:
            head = interpreter.get_global(function.head.text)
            value = interpreter.run_function(
                _STEP_LIMIT, apply_value, head, [ERASED] * len(function.arguments)
            )
        except StepLimitError, UntestableError:
            return False

        @functools.lru_cache(maxsize=_CACHED_CALL_COUNT)
        def call(*arguments: RuntimeValue) -> RuntimeValue:
            try:
                returned = interpreter.run_function(_STEP_LIMIT, apply_value, value, arguments)
            except StepLimitError, UntestableError:
                return None
            return None if isinstance(returned, Erased) else returned

        argument_types = tuple(item for _, item in binders)
        precedence = theory.get_precedence(function)
        self.symbols.append(
            Symbol(function, type_, argument_types, result, precedence, value, call)
        )
        for item in (*argument_types, result):
            self.add_type(item, variables)
        return True

    def add_type(self, type_: Term, variables: Variables) -> None:
        """Add the constructors of `type_`, its equality, and the prelude's operations on it."""
        theory, get_standard_term = self._theory, self._theory.signature.get_standard_term
        if type_ in self._visited or type_.kind == "forall":
            return
        self._visited.add(type_)
        if type_ == PROPOSITION:
            functions = [*map(get_standard_term, ("True", "False", "or", "and", "not"))]
        else:
            names = _PRELUDE_OPERATIONS.get(theory.get_path(type_), ())
            functions = [get_standard_term(name, *type_.arguments) for name in names]
            functions.append(get_standard_term("eq", type_))
        if theory.is_inductive_type(type_):
            constructors = [*theory.signature.get_inductive(type_.name).constructors]
            prefix = "@" * bool(type_.arguments)
            heads = (terms.create_name(prefix + name) for name in constructors[:_MAX_CONSTRUCTORS])
            functions += [terms.apply_term(head, type_.arguments) for head in heads]
        for function in functions:
            self._add_symbol(function, variables)
