"""Evaluating kernel terms in Python, with types and proofs erased.

A value of a type that is declared like `nat` is an `int`, and a `bool` or a proposition is a
`bool`. Any other constructor gives a tuple of its index and its fields.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, Never, Self

from whytac.refuting import terms
from whytac.refuting.errors import UntestableError
from whytac.refuting.signature import Signature
from whytac.refuting.terms import Term

type RuntimeValue = Any
# The value of each free variable, by its name.
type Bindings = dict[str, RuntimeValue]
type CompiledTerm = Callable[[Bindings], RuntimeValue]
type CompiledPattern = Callable[[RuntimeValue, Bindings], bool]

_CACHED_CALL_COUNT, _CACHED_INSTANCE_COUNT = 20_000, 64


class StepLimitError(Exception):
    """An evaluation took more recursive calls than it was allowed."""


def _raise_untestable(*_operands: object) -> Never:
    """Raise `UntestableError` for an operation on a value that cannot be inspected."""
    raise UntestableError("it depends on a value that cannot be computed")


class Erased:
    """A type, a proof or an axiom. It may be passed on and applied, but not inspected."""

    __hash__ = object.__hash__
    __eq__ = __bool__ = __add__ = __gt__ = __le__ = __ge__ = __getitem__ = _raise_untestable


# Every type. Each other erased value is an object of its own, since a tuple takes an object to
# equal itself.
ERASED = Erased()


class Function:
    """A function value. `call` takes exactly `arity` arguments."""

    __slots__ = ("arity", "call")
    __hash__ = object.__hash__
    __eq__ = _raise_untestable

    def __init__(self, arity: int, call: Callable[..., RuntimeValue]) -> None:
        self.arity, self.call = arity, call

    def fix_arguments(self, arguments: Sequence[RuntimeValue]) -> Self:
        """Return this function with its first `arguments` given."""
        return type(self)(self.arity - len(arguments), functools.partial(self.call, *arguments))


def apply_value(function: RuntimeValue, arguments: Sequence[RuntimeValue]) -> RuntimeValue:
    """Return the value `function` applied to any number of `arguments`."""
    while arguments:
        if isinstance(function, Erased):
            return ERASED if function is ERASED else Erased()
        if (arity := function.arity) == len(arguments):
            return function.call(*arguments)
        if arity > len(arguments):
            return function.fix_arguments(arguments)
        function, arguments = function.call(*arguments[:arity]), arguments[arity:]
    return function


EQUALITY = Function(2, operator.eq)
_PRIMITIVES = {
    "Coq.Init.Logic.True": True,
    "Coq.Init.Logic.False": False,
    "Coq.Init.Logic.not": Function(1, operator.not_),
    "Coq.Init.Logic.and": Function(2, lambda left, right: bool(left) and bool(right)),
    "Coq.Init.Logic.or": Function(2, lambda left, right: bool(left) or bool(right)),
    "Coq.Init.Logic.eq": Function(3, lambda _type, left, right: left == right),
    "Coq.Init.Peano.le": Function(2, operator.le),
}


class _Layout(Enum):
    """The representation of an inductive type's values."""

    NUMBER = auto()
    BOOLEAN = auto()
    TUPLE = auto()


class _Constructor(NamedTuple):
    """The constructor at `position` of its type's `sibling_count` constructors."""

    layout: _Layout
    position: int
    sibling_count: int
    parameter_count: int
    arity: int


class _Branch(NamedTuple):
    """A branch of a `match`, which binds the fields to `names`."""

    names: list[str]
    body: CompiledTerm


class Interpreter:
    """Evaluates terms over the globals of `signature`. Calls of recursive functions are cached."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._remaining_steps = 0
        self.get_global = functools.cache(self._evaluate_global)
        self._get_constructor = functools.cache(self._describe_constructor)

    def run_function[T](self, step_limit: int, function: Callable[..., T], *arguments: object) -> T:
        """Return `function(*arguments)`, or raise `StepLimitError` after `step_limit` calls."""
        self._remaining_steps = step_limit
        try:
            return function(*arguments)
        except RecursionError:
            raise StepLimitError from None

    def _describe_constructor(self, name: str) -> _Constructor:
        """Return the representation of the constructor `name`."""
        signature = self._signature
        if not signature.is_constructor(terms.create_name(name)):
            _raise_untestable()
        type_ = terms.split_product(signature.get_type(name))[1]
        inductive = signature.get_inductive(type_.name)
        fields = [
            [field for _, field in terms.split_product(rule)[0][inductive.parameter_count :]]
            for rule in inductive.constructors.values()
        ]
        base_names = [other.rpartition(".")[2] for other in inductive.constructors]
        position = base_names.index(name.rpartition(".")[2])
        layout = _Layout.TUPLE
        if type_.kind == "name" and fields == [[], [type_]]:
            layout = _Layout.NUMBER
        elif signature.get_path(type_) == "Coq.Init.Datatypes.bool":
            layout = _Layout.BOOLEAN
        return _Constructor(
            layout, position, len(fields), inductive.parameter_count, len(fields[position])
        )

    def _evaluate_global(self, name: str) -> RuntimeValue:
        """Return the value of the global that is printed as `name`, with or without `@`."""
        term = terms.create_name(name)
        if (path := self._signature.get_path(term)) in _PRIMITIVES:
            return _PRIMITIVES[path]
        if not self._signature.is_constructor(term):
            body = self._signature.unfold_head(term)
            if body is None:
                is_type = name in terms.SORTS or self._signature.is_inductive(term)
                return ERASED if is_type else Erased()
            value = self.compile_term(body)({})
            # Each instance of a polymorphic fixpoint must be one object, to keep its cache.
            is_cached = body.kind == "fun"
            return (
                Function(value.arity, _cache_calls(value.call, _CACHED_INSTANCE_COUNT))
                if is_cached
                else value
            )
        layout, position, _, skipped_count, arity = self._get_constructor(term.name)
        if layout is _Layout.BOOLEAN:
            return position == 0
        if layout is _Layout.NUMBER:
            return Function(1, lambda number: number + 1) if position else 0
        if not skipped_count + arity:
            return (position,)
        return Function(skipped_count + arity, lambda *items: (position, *items[skipped_count:]))

    def compile_term(self, term: Term) -> CompiledTerm:
        """Return the function that evaluates `term`. A global is looked up at its first use."""
        match term.kind:
            case "name" if terms.is_variable(term.text):
                return operator.itemgetter(term.text)
            case "name":
                name, get_global = term.text, self.get_global
                return lambda _bindings: get_global(name)
            case "app":
                head, *arguments = map(self.compile_term, term.children)
                return lambda bindings: apply_value(
                    head(bindings), [argument(bindings) for argument in arguments]
                )
            case "fun":
                return self._compile_function(term)
            case "fix":
                return self._compile_fixpoint(term)
            case "match":
                return self._compile_match(term)
            case _:
                return self._compile_product(term)

    def compile_pattern(self, pattern: Term, unknowns: set[Term]) -> CompiledPattern:
        """Return the function that matches a value against `pattern`, and binds its `unknowns`.

        Each one that it will bind is removed from `unknowns`. Any other part is compared.
        """
        if pattern in unknowns:
            unknowns.remove(pattern)
            return lambda value, bindings: bindings.update({pattern.text: value}) is None
        if not self.is_pattern(pattern, unknowns):
            evaluate = self.compile_term(pattern)
            return lambda value, bindings: value == evaluate(bindings)
        layout, position, _, skipped_count, _ = self._get_constructor(pattern.name)
        fields = [
            self.compile_pattern(item, unknowns) for item in pattern.arguments[skipped_count:]
        ]
        if layout is _Layout.NUMBER:
            return lambda value, bindings: value > 0 and fields[0](value - 1, bindings)
        return lambda value, bindings: (
            value[0] == position
            and all(field(item, bindings) for field, item in zip(fields, value[1:], strict=True))
        )

    def is_pattern(self, term: Term, unknowns: set[Term]) -> bool:
        """Return whether `term` has some of `unknowns`, and only below constructors."""
        parts = [
            item for item in term.arguments if not unknowns.isdisjoint(terms.list_variables(item))
        ]
        is_constructor = bool(parts) and self._signature.is_constructor(term)
        return term in unknowns or (
            is_constructor and all(self.is_pattern(p, unknowns) for p in parts)
        )

    def _compile_product(self, term: Term) -> CompiledTerm:
        """Return the code of an implication. Any other product is erased."""
        if term.children[0].text != "_":
            return lambda _bindings: ERASED
        premise, conclusion = map(self.compile_term, term.children[1:])

        def evaluate(bindings: Bindings) -> RuntimeValue:
            holds = premise(bindings)
            return ERASED if isinstance(holds, Erased) else not holds or conclusion(bindings)

        return evaluate

    def _compile_function(self, term: Term) -> CompiledTerm:
        """Return the code of a `fun`, whose arity is that of all its leading binders."""
        names = []
        while term.kind == "fun":
            names.append(term.children[0].text)
            term = term.children[2]
        body = self.compile_term(term)
        return lambda bindings: Function(
            len(names), lambda *values: body(bindings | dict(zip(names, values, strict=True)))
        )

    def _compile_fixpoint(self, term: Term) -> CompiledTerm:
        """Return the code of a `fix`. Each call that is not cached counts as a step."""
        own_name, body = term.children[0].text, self.compile_term(term.children[3])
        names = [parameter.children[0].text for parameter in term.children[4:]]

        def evaluate(bindings: Bindings) -> Function:
            def call(*values: RuntimeValue) -> RuntimeValue:
                self._remaining_steps -= 1
                if self._remaining_steps < 0:
                    raise StepLimitError
                frame = closure.copy()
                frame.update(zip(names, values, strict=True))
                return body(frame)

            function = Function(len(names), _cache_calls(call, _CACHED_CALL_COUNT))
            closure = bindings | {own_name: function}
            return function

        return evaluate

    def _compile_match(self, term: Term) -> CompiledTerm:
        """Return the code of a `match`."""
        scrutinee = self.compile_term(term.children[0])
        cases = [branch.children for branch in term.children[2:]]
        if not cases:
            return _raise_untestable
        first = self._get_constructor(cases[0][0].children[0].name)
        branches = [_Branch([], _raise_untestable)] * first.sibling_count
        for pattern, body in reversed(cases):
            head, *variables = pattern.children
            if head.text == "_":
                branches = [_Branch([], self.compile_term(body))] * first.sibling_count
                continue
            constructor = self._get_constructor(head.name)
            names = [item.text for item in variables[len(variables) - constructor.arity :]]
            branches[constructor.position] = _Branch(names, self.compile_term(body))

        def match_scalar(bindings: Bindings) -> RuntimeValue:
            value = scrutinee(bindings)
            names, body = branches[bool(value) is not is_boolean]
            return body(bindings | {names[0]: value - 1} if names else bindings)

        def match_tuple(bindings: Bindings) -> RuntimeValue:
            value = scrutinee(bindings)
            if isinstance(value, Erased) and len(branches) == 1:
                value = (0, *(Erased() for _ in range(first.arity)))
            names, body = branches[value[0]]
            return body(bindings | dict(zip(names, value[1:], strict=False)) if names else bindings)

        is_boolean = first.layout is _Layout.BOOLEAN
        return match_tuple if first.layout is _Layout.TUPLE else match_scalar


def _cache_calls(call: Callable[..., RuntimeValue], count: int) -> Callable[..., RuntimeValue]:
    """Return `call` with its latest `count` results cached."""
    return functools.lru_cache(maxsize=count)(call)
