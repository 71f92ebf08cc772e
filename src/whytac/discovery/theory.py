"""What the inductive prover knows of the functions and the types in a proof."""

import functools
import itertools
from collections.abc import Iterator

from whytac.coq.declarations import Definition
from whytac.refuting import terms
from whytac.refuting.screening.sequents import Variables
from whytac.refuting.terms import Term
from whytac.search.scope import SearchScope

# Functions compare by: has an accumulator, depth of its definition, changes the type, name.
type Precedence = tuple[bool, int, bool, str]

LOWEST_PRECEDENCE: Precedence = (False, 0, False, "")
_ORDER = "Coq.Init.Peano."
_ARITHMETIC = ("Coq.Init.Nat.", "Coq.Arith.PeanoNat.", _ORDER)
# The binary representation of these types is of no use in a proof.
_BINARY_ARITHMETIC = ("Coq.ZArith.", "Coq.NArith.", "Coq.PArith.", "Coq.QArith.", "Coq.Numbers.")
_MAX_DEFINITION_DEPTH = 6


class Theory:
    """Cached facts about the globals of `scope`. Methods raise `UntestableError` if Coq fails."""

    def __init__(self, scope: SearchScope) -> None:
        self.scope, self.screen = scope, scope.screen
        self.signature, self.reader = self.screen.signature, self.screen.reader
        self.has_lia = scope.has_tactic("lia")
        self._get_path = functools.cache(
            lambda name: self.signature.get_path(Term("name", (), name))
        )
        self._get_precedence = functools.cache(self._compute_precedence)
        self.list_binary_operators = functools.cache(self._find_binary_operators)
        self.is_greater = functools.cache(self._compare_terms)
        self.count_type_parameters = functools.cache(self._count_type_parameters)

    def get_path(self, term: Term) -> str:
        """Return the path of the global at the head of `term`, or an empty string."""
        return self._get_path(term.name)

    def get_connective(self, term: Term) -> str:
        """Return the base name of the head of `term` if that is `eq`, `and` or the like, or ""."""
        path = self.get_path(term)
        return path.removeprefix(terms.LOGIC_PREFIX) if path.startswith(terms.LOGIC_PREFIX) else ""

    def get_sides(self, proposition: Term) -> tuple[Term, ...]:
        """Return the two sides of an equation or an equivalence, and otherwise nothing."""
        is_equation = self.get_connective(proposition) in ("eq", "iff")
        return proposition.arguments[-2:] if is_equation else ()

    def is_constructor(self, term: Term) -> bool:
        """Return whether the head of `term` is a constructor."""
        return bool(self.get_path(term)) and self.signature.is_constructor(term)

    def is_binary_arithmetic(self, term: Term) -> bool:
        """Return whether the head of `term` belongs to the library of binary numbers."""
        return self.get_path(term).startswith(_BINARY_ARITHMETIC)

    def is_arithmetic(self, term: Term) -> bool:
        """Return whether the head of `term` is left to `lia`."""
        return self.has_lia and self.get_path(term).startswith(_ARITHMETIC + _BINARY_ARITHMETIC)

    def get_definition(self, term: Term) -> Definition | None:
        """Return the shape of the function at the head of `term`, unless that is primitive."""
        path = self.get_path(term)
        if not path or path.startswith((terms.LOGIC_PREFIX, _ORDER, *_BINARY_ARITHMETIC)):
            return None
        if self.signature.is_inductive(term) or self.signature.is_constructor(term):
            return None
        return self.scope.declarations.get_definition(term.name)

    def is_call(self, term: Term) -> bool:
        """Return whether `term` applies a defined function to a variable, at any depth."""
        return bool(terms.list_variables(term)) and self.get_definition(term) is not None

    def is_recursive_call(self, term: Term) -> bool:
        """Return whether `term` applies a fixpoint to its decreasing argument at least."""
        definition = self.get_definition(term)
        index = definition.recursive_index if definition else None
        return index is not None and index < len(term.arguments)

    def get_decreasing_index(self, call: Term) -> int:
        """Return the index of the argument that the recursive `call` recurses on."""
        definition = self.get_definition(call)
        assert definition and definition.recursive_index is not None, "callers check the call"
        return definition.recursive_index

    def get_decreasing_argument(self, term: Term) -> Term | None:
        """Return the argument that `term` recurses on, if it is a recursive call."""
        is_call = self.is_recursive_call(term)
        return term.arguments[self.get_decreasing_index(term)] if is_call else None

    def is_derivation(self, proposition: Term) -> bool:
        """Return whether the head of `proposition` is an inductive predicate that is not logic."""
        if not self.is_inductive_type(proposition) or self.get_connective(proposition):
            return False
        sort = terms.split_product(self.signature.get_type(proposition.name))[1]
        return sort.text == "Prop" and not self.is_arithmetic(proposition)

    def is_recursive_type(self, type_: Term) -> bool:
        """Return whether `type_` is an inductive type or predicate that occurs in itself."""
        return self.is_inductive_type(type_) and self.scope.declarations.is_recursive(type_.name)

    def is_tuple_type(self, type_: Term) -> bool:
        """Return whether `type_` is an inductive type with one constructor and no recursion."""
        is_finite = self.is_inductive_type(type_) and not self.is_recursive_type(type_)
        return is_finite and len(self.signature.get_inductive(type_.name).constructors) == 1

    def is_inductive_type(self, type_: Term) -> bool:
        """Return whether a value of `type_` is worth splitting into its constructors."""
        is_global = bool(self.get_path(type_)) and not self.is_binary_arithmetic(type_)
        return is_global and self.signature.is_inductive(type_)

    def get_data_type(self, term: Term, variables: Variables) -> Term | None:
        """Return the type of `term`, or None if it is a type, a proposition or a function."""
        type_ = self.reader.infer_type(term, variables)
        if type_ is None or type_.kind == "forall" or type_.text in terms.SORTS:
            return None
        return None if self.reader.is_proposition(type_, variables) else type_

    def _count_type_parameters(self, name: str) -> int:
        """Return how many leading arguments of the global `name` are types."""
        if not self._get_path(name):
            return 0
        binders, _ = terms.split_product(self.signature.get_type(name))
        return len([*itertools.takewhile(lambda item: item[1].text in terms.TYPE_SORTS, binders)])

    def get_data_arguments(self, term: Term) -> tuple[Term, ...]:
        """Return the arguments of `term` after its leading types."""
        return term.arguments[self.count_type_parameters(term.name) :]

    def get_indices(self, derivation: Term) -> tuple[Term, ...]:
        """Return the arguments of the inductive predicate `derivation` after its parameters."""
        count = self.signature.get_inductive(derivation.name).parameter_count
        return derivation.arguments[count:]

    def list_applicable_constructors(self, derivation: Term) -> list[str]:
        """Return the constructors whose conclusions have no clash with `derivation`."""
        rules = self.signature.get_inductive(derivation.name).constructors
        conclusions = ((name, terms.split_product(rule)[1]) for name, rule in rules.items())
        return [name for name, item in conclusions if not self._has_clash(item, derivation)]

    def _has_clash(self, left: Term, right: Term) -> bool:
        """Return whether two arguments of `left` and `right` differ in a constructor."""
        return any(
            self.get_path(first) != self.get_path(second) or self._has_clash(first, second)
            for first, second in zip(left.arguments, right.arguments, strict=False)
            if self.is_constructor(first) and self.is_constructor(second)
        )

    def iterate_callees(self, function: Term) -> Iterator[Term]:
        """Yield the calls in the body of `function`, which has its type arguments and no other."""
        return filter(self.get_definition, self._iterate_body(function))

    def _find_binary_operators(self, function: Term) -> list[str]:
        """Return the operators on binary numbers in the body of `function`."""
        return [
            term.name for term in self._iterate_body(function) if self.is_binary_operation(term)
        ]

    def is_binary_operation(self, term: Term) -> bool:
        """Return whether `term` applies a function of the library of binary numbers."""
        is_call = bool(term.arguments) and self.is_binary_arithmetic(term)
        return is_call and not self.is_constructor(term)

    def _iterate_body(self, function: Term) -> Iterator[Term]:
        """Yield the subterms of the body of `function`, which has only its type arguments."""
        body = self.signature.unfold_head(function) if self.get_definition(function) else None
        if body and body.head.kind == "fix":
            names = (parameter.children[0].text for parameter in body.head.children[4:])
            values = dict(zip(names, body.arguments, strict=False))
            body = terms.substitute_names(body.head.children[3], values)
        yield from terms.iterate_subterms(body) if body else ()

    def get_precedence(self, term: Term) -> Precedence:
        """Return the precedence of the head of `term`. Rewriting eliminates higher ones first."""
        return self._get_precedence(term.name, _MAX_DEFINITION_DEPTH)

    def _compute_precedence(self, name: str, max_depth: int) -> Precedence:
        """Return the precedence of `name`, with its definition followed for `max_depth` levels."""
        function = terms.create_name(name)
        if not max_depth or not (definition := self.get_definition(function)):
            return LOWEST_PRECEDENCE
        callees = [
            self._get_precedence(c.name, max_depth - 1) for c in self.iterate_callees(function)
        ]
        binders, result = terms.split_product(self.signature.get_type(name))
        index = definition.recursive_index
        return (
            bool(definition.changing_indices.difference(definition.matched_indices)),
            1 + max((precedence[1] for precedence in callees), default=0),
            index is not None and index < len(binders) and binders[index][1] != result,
            name,
        )

    def _compare_terms(self, left: Term, right: Term) -> bool:
        """Return whether `left` exceeds `right` in the lexicographic path order.

        Rewriting from left to right with equations in that order terminates.
        """
        if left == right or terms.is_variable(left.text):
            return False
        if terms.is_variable(right.text):
            return right in terms.list_variables(left)
        first, second = self._order_arguments(left), self._order_arguments(right)
        if any(item == right or self.is_greater(item, right) for item in first):
            return True
        if left.name == right.name:
            differences = (pair for pair in zip(first, second, strict=False) if pair[0] != pair[1])
            is_ahead = self.is_greater(*next(differences, (left, left)))
        else:
            is_ahead = self.get_precedence(left) > self.get_precedence(right)
        return is_ahead and all(self.is_greater(left, item) for item in second)

    def _order_arguments(self, term: Term) -> list[Term]:
        """Return the data arguments of `term`, with the decreasing one first."""
        decreasing = self.get_decreasing_argument(term)
        return [*filter(None, [decreasing]), *self.get_data_arguments(term)]
