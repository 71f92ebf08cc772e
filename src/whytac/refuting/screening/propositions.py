"""Compiling a proposition to a Python predicate on the values of its variables."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from whytac.refuting import terms
from whytac.refuting.decision import DecisionCompiler
from whytac.refuting.domains import DomainBuilder
from whytac.refuting.errors import UntestableError
from whytac.refuting.gallina import NAT
from whytac.refuting.parser import parse_term
from whytac.refuting.screening.interpreter import EQUALITY, Bindings, CompiledTerm, Interpreter
from whytac.refuting.signature import Signature
from whytac.refuting.terms import Term

type Predicate = Callable[[Bindings], bool]

_WITNESS_COUNT, _CACHED_PREDICATE_COUNT = 6, 2**12


class _Search(NamedTuple):
    """A bounded search for a proof, with the `constants` that `decide` needs."""

    decide: CompiledTerm
    constants: Bindings
    is_exact: bool


class PropositionCompiler:
    """Compiles propositions in which each type variable has been replaced by a closed type.

    What `interpreter` cannot evaluate, a quantifier or an inductive predicate, is translated to
    the search that `refute` runs in Coq.
    """

    def __init__(
        self, signature: Signature, domains: DomainBuilder, interpreter: Interpreter
    ) -> None:
        self._signature, self._domains, self._interpreter = signature, domains, interpreter
        cache = functools.lru_cache(maxsize=_CACHED_PREDICATE_COUNT)
        self.compile_predicate = cache(self._compile_uncached)
        self._get_search = cache(self._compile_search)
        # The heads of the atoms that need a search.
        self._searched_heads: set[str] = set()

    def _compile_uncached(self, proposition: Term, unreliable_result: bool | None) -> Predicate:
        """Return the predicate for `proposition`. It raises `UntestableError` if it cannot decide.

        That includes an inexact search that gives `unreliable_result`.
        """
        operands = proposition.arguments
        negated = None if unreliable_result is None else not unreliable_result
        match self._signature.get_path(proposition).removeprefix(terms.LOGIC_PREFIX), operands:
            case "not", (operand,):
                inner = self.compile_predicate(operand, negated)
                return lambda bindings: not inner(bindings)
            case "and" | "or" as connective, (_, _):
                left, right = (self.compile_predicate(item, unreliable_result) for item in operands)
                if connective == "and":
                    return lambda bindings: left(bindings) and right(bindings)
                return lambda bindings: left(bindings) or right(bindings)
            case "iff", (_, _):
                left, right = (self.compile_predicate(item, False) for item in operands)
                return lambda bindings: left(bindings) == right(bindings)
        return self._compile_atom(proposition, unreliable_result)

    def _compile_atom(self, atom: Term, unreliable_result: bool | None) -> Predicate:
        """Return the predicate for `atom`: its evaluation, or else a search."""
        evaluate = self._interpreter.compile_term(atom)
        is_equation = self._signature.get_path(atom) == f"{terms.LOGIC_PREFIX}eq"
        key = atom.name or str(atom)

        @functools.cache
        def prepare_search() -> tuple[_Search | None, dict[str, CompiledTerm]]:
            pattern, arguments = self._abstract_arguments(atom)
            compile_term = self._interpreter.compile_term
            return self._get_search(pattern), {k: compile_term(v) for k, v in arguments.items()}

        def decide(bindings: Bindings) -> bool:
            if key not in self._searched_heads:
                try:
                    return bool(evaluate(bindings))
                except UntestableError:
                    if is_equation:
                        raise
                    self._searched_heads.add(key)
            search, arguments = prepare_search()
            if search:
                values = {name: argument(bindings) for name, argument in arguments.items()}
                result = bool(search.decide(search.constants | bindings | values))
                if search.is_exact or result is not unreliable_result:
                    return result
            raise UntestableError("a bounded search cannot decide it")

        return decide

    def _abstract_arguments(self, atom: Term) -> tuple[Term, dict[str, Term]]:
        """Return `atom` with a variable for each data argument, and those arguments by name.

        Atoms of one predicate then share a search.
        """
        if atom.kind != "app" or not self._signature.get_path(atom):
            return atom, {}
        binders, _ = terms.split_product(self._signature.get_type(atom.name))
        children, arguments = list(atom.children), {}
        for index, (_, type_) in enumerate(binders[: len(atom.arguments)], 1):
            if terms.split_product(type_)[1].name not in terms.SORTS:
                variable = terms.create_local(f"whytac_argument{index}")
                arguments[variable.text], children[index] = children[index], variable
        return Term("app", tuple(children)), arguments

    def _compile_search(self, proposition: Term) -> _Search | None:
        """Return the search for `proposition`, or None if it has none."""
        # A type is erased, so inspecting it instead of a boolean ends the test.
        compiler = DecisionCompiler(self._signature, self._domains, _WITNESS_COUNT, NAT)
        interpreter, constants = self._interpreter, {}
        try:
            text = compiler.compile_proposition(proposition)
            scope = {name: terms.create_local(name) for name in compiler.definitions}
            for name, definition in compiler.definitions.items():
                constants[scope[name].text] = (
                    EQUALITY
                    if name in compiler.equality_names
                    else interpreter.compile_term(parse_term(definition))({})
                )
            decide = interpreter.compile_term(parse_term(text, scope))
        except UntestableError, ValueError, IndexError:
            return None
        return _Search(decide, constants, compiler.is_exact)
