"""Enumerating terms by size, and finding one that has given values on a list of cases."""

import functools
import itertools
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from whytac.discovery.conjectures.symbols import Symbol
from whytac.discovery.theory import LOWEST_PRECEDENCE, Precedence
from whytac.refuting import terms
from whytac.refuting.screening.interpreter import RuntimeValue
from whytac.refuting.terms import Term

# A value for each case.
type Vector = tuple[RuntimeValue, ...]

_MAX_ARGUMENT_SIZE = 4
# Bounds the combinations that are evaluated: for all terms of one type and size, and for one query.
_MAX_STORED_COMBINATIONS, _MAX_QUERY_COMBINATIONS = 1200, 12_000
# Functions take too long on numbers above this.
_MAX_NUMBER = 64


class Entry(NamedTuple):
    """A term with its values. Bit `i` of `mask` is set if it has the variable at index `i`."""

    term: Term
    values: Vector
    mask: int
    # The highest of its functions.
    precedence: Precedence


def _generate_partitions(total: int, count: int) -> Iterator[tuple[int, ...]]:
    """Yield each way to write `total` as `count` sizes of arguments."""
    sizes = range(1, min(total - count + 1, _MAX_ARGUMENT_SIZE) + 1)
    return (item for item in itertools.product(sizes, repeat=count) if sum(item) == total)


class TermBank:
    """The terms over `symbols` and `variables`, which maps each to its type and its values.

    Of the terms with equal values, only the first is an argument of larger ones.
    """

    def __init__(
        self, symbols: Sequence[Symbol], variables: Mapping[Term, tuple[Term, Vector]]
    ) -> None:
        self._symbols = defaultdict[Term, list[Symbol]](list)
        self._atoms = defaultdict[Term, list[Entry]](list)
        self._known_values = defaultdict[Term, set[Vector]](set)
        self._list_entries = functools.cache(self._enumerate_entries)
        self._case_count = max((len(values) for _, values in variables.values()), default=1)
        for index, (variable, (type_, values)) in enumerate(variables.items()):
            self._atoms[type_].append(Entry(variable, values, 1 << index, LOWEST_PRECEDENCE))
        for symbol in sorted(symbols, key=lambda item: item.precedence):
            values = (symbol.value,) * self._case_count
            self._atoms[symbol.type].append(Entry(symbol.function, values, 0, symbol.precedence))
            if symbol.argument_types:
                self._symbols[symbol.result_type].append(symbol)

    def _enumerate_entries(self, type_: Term, size: int) -> list[Entry]:
        """Return the terms of `type_` with `size` nodes whose values no smaller term has."""
        known = self._known_values[type_]
        if size == 1:
            known.update(entry.values for entry in self._atoms[type_])
            return self._atoms[type_]
        self._list_entries(type_, size - 1)
        entries = []
        combinations = (
            (symbol, arguments)
            for symbol in self._symbols[type_]
            for arguments in self._combine_arguments(symbol, size, lambda _entry: True)
        )
        for symbol, arguments in itertools.islice(combinations, _MAX_STORED_COMBINATIONS):
            results = map(symbol.call, *(entry.values for entry in arguments), strict=True)
            values = tuple(itertools.takewhile(_is_usable, results))
            if len(values) == self._case_count and values not in known:
                known.add(values)
                term = terms.apply_term(symbol.function, [entry.term for entry in arguments])
                precedence = max(symbol.precedence, *(entry.precedence for entry in arguments))
                entries.append(Entry(term, values, _combine_masks(arguments), precedence))
        return entries

    def _combine_arguments(
        self, symbol: Symbol, size: int, is_allowed: Callable[[Entry], bool]
    ) -> Iterator[tuple[Entry, ...]]:
        """Yield the tuples of allowed arguments with which `symbol` makes a term of `size`."""
        for sizes in _generate_partitions(size - 1, len(symbol.argument_types)):
            pools = map(self._list_entries, symbol.argument_types, sizes, strict=True)
            yield from itertools.product(*(filter(is_allowed, pool) for pool in pools))

    def generate_entries(self, type_: Term, max_size: int) -> Iterator[Entry]:
        """Yield the terms of `type_` up to `max_size` that have distinct values, smallest first."""
        for size in range(1, max_size + 1):
            yield from self._list_entries(type_, size)

    def generate_terms(
        self,
        type_: Term,
        target: Vector,
        max_size: int,
        *,
        mask: int | None = None,
        max_precedence: Precedence | None = None,
    ) -> Iterator[Term]:
        """Yield the terms of `type_` up to `max_size` whose values are `target`, smallest first.

        They have exactly the variables of `mask`, and no function above `max_precedence`.
        """

        def is_low_enough(item: Entry | Symbol) -> bool:
            return max_precedence is None or item.precedence <= max_precedence

        def is_allowed(entry: Entry) -> bool:
            return (mask is None or entry.mask | mask == mask) and is_low_enough(entry)

        yield from (entry.term for entry in self._atoms[type_] if entry.values == target)
        # A rare value rules out most terms.
        counts, remaining_count = Counter(target), _MAX_QUERY_COMBINATIONS
        case_indices = sorted(range(len(target)), key=lambda index: counts[target[index]])
        symbols = [*filter(is_low_enough, self._symbols[type_])]
        for size, symbol in itertools.product(range(2, max_size + 1), symbols):
            generated = self._combine_arguments(symbol, size, is_allowed)
            candidates = [*itertools.islice(generated, remaining_count)]
            remaining_count -= len(candidates)
            if mask is not None:
                candidates = [item for item in candidates if _combine_masks(item) == mask]
            for index in case_indices:
                call, expected = symbol.call, target[index]
                candidates = [
                    item
                    for item in candidates
                    if call(*[e.values[index] for e in item]) == expected
                ]
                if not candidates:
                    break
            for arguments in candidates:
                yield terms.apply_term(symbol.function, [entry.term for entry in arguments])
            if not remaining_count:
                return


def _is_usable(value: RuntimeValue) -> bool:
    """Return whether `value` was computed, and is small enough to be an argument."""
    return value is not None and not (isinstance(value, int) and value > _MAX_NUMBER)


def _combine_masks(entries: Sequence[Entry]) -> int:
    """Return the union of the masks of `entries`."""
    return functools.reduce(operator.or_, [entry.mask for entry in entries])
