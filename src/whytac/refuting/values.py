"""Test values: enumeration by size, random generation, and shrinking."""

import functools
import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

# How a value is written: as a term, as a pattern, or as a term with booleans for propositions.
type Syntax = Literal["term", "pattern", "test"]

_MAX_SIZE = 200
_MAX_VALUES_PER_SIZE = 2000
# The largest random size of an element of a recursive value.
_MAX_ELEMENT_SIZE = 4
_SMALL_REPLACEMENT_COUNT = 6


@dataclass(frozen=True, eq=False)
class Production:
    """One way to build a value. Each of `templates` has a `{}` for each of `fields`."""

    templates: dict[Syntax, str]
    fields: tuple[Domain, ...] = ()


@dataclass(frozen=True)
class Value:
    """A `production` of `domain` applied to `children`. `size` counts the nodes."""

    domain: Domain
    production: Production
    children: tuple[Value, ...]
    size: int

    def format_text(self, syntax: Syntax = "term") -> str:
        """Return the value in `syntax`."""
        template = self.production.templates[syntax]
        return template.format(*[child.format_text(syntax) for child in self.children])

    def iterate_descendants(self) -> Iterator[Value]:
        """Yield the proper subvalues in preorder."""
        for child in self.children:
            yield child
            yield from child.iterate_descendants()


@dataclass(eq=False)
class Domain:
    """A grammar of values. `type` is their type in the `test` syntax."""

    type: str
    productions: list[Production] = field(default_factory=list)
    # Raises if the test has no time left for enumerating values.
    check_deadline: Callable[[], None] = lambda: None
    _tuples: dict[tuple[tuple[Domain, ...], int], list[tuple[Value, ...]]] = field(
        default_factory=dict
    )
    _values_by_size: dict[int, list[Value]] = field(default_factory=dict)

    @functools.cached_property
    def reachable(self) -> frozenset[Domain]:
        """The domains of all proper subvalues."""
        visited, stack = set[Domain](), [self]
        while stack:
            fields = {domain for item in stack.pop().productions for domain in item.fields}
            stack += fields - visited
            visited |= fields
        return frozenset(visited)

    @functools.cached_property
    def smallest(self) -> Value | None:
        """The first value, or None if there is none."""
        return next(self.iterate_values(), None)

    def _create_value(self, production: Production, children: Sequence[Value]) -> Value:
        """Return `production` applied to `children`."""
        return Value(self, production, tuple(children), 1 + sum(child.size for child in children))

    def _list_sized_values(self, size: int) -> list[Value]:
        """Return the values with exactly `size` nodes, at most `_MAX_VALUES_PER_SIZE`."""
        if size not in self._values_by_size:
            self._values_by_size[size] = [
                self._create_value(production, children)
                for production in self.productions
                for children in self._list_tuples(production.fields, size - 1)
            ]
        return self._values_by_size[size]

    def _list_tuples(self, fields: tuple[Domain, ...], size: int) -> list[tuple[Value, ...]]:
        """Return the first tuples of values of `fields` that have `size` nodes in total."""
        if not fields:
            return [()] * (size == 0)
        if (fields, size) not in self._tuples:
            self.check_deadline()
            first, rest = fields[0], fields[1:]
            tuples = (
                (head, *tail)
                for first_size in range(1 if rest else max(size, 1), size - len(rest) + 1)
                if (heads := first._list_sized_values(first_size))
                for tail in self._list_tuples(rest, size - first_size)
                for head in heads
            )
            limit = _MAX_VALUES_PER_SIZE // len(self.productions) + 1
            self._tuples[fields, size] = list(itertools.islice(tuples, limit))
        return self._tuples[fields, size]

    def iterate_values(self) -> Iterator[Value]:
        """Yield the values in order of size."""
        for size in range(1, _MAX_SIZE + 1):
            yield from self._list_sized_values(size)

    def list_values(self, count: int) -> list[Value]:
        """Return the first `count` values."""
        return list(itertools.islice(self.iterate_values(), count))

    def generate_value(self, generator: random.Random, size: int) -> Value:
        """Return a random value with about `size` recursive productions. One must exist."""
        assert self.smallest, "callers check that the domain is inhabited"
        usable = [item for item in self.productions if all(f.smallest for f in item.fields)]
        recursive = [item for item in usable if any(self in f.reachable for f in item.fields)]
        leaves = [item for item in usable if item not in recursive]
        if size < 0 or (size == 0 and not leaves):
            return self.smallest
        production = generator.choice(recursive if size and recursive else leaves)
        count = sum(self in domain.reachable for domain in production.fields)
        cuts = sorted(generator.randint(0, max(size - 1, 0)) for _ in range(count - 1))
        shares = (end - start for start, end in itertools.pairwise([0, *cuts, size - 1]))
        element_size = _MAX_ELEMENT_SIZE if recursive else size
        children = [
            domain.generate_value(
                generator,
                next(shares) if self in domain.reachable else generator.randint(0, element_size),
            )
            for domain in production.fields
        ]
        return self._create_value(production, children)

    def list_shrinks(self, value: Value) -> list[Value]:
        """Return values smaller than `value`: the first few, its subvalues, and those with one
        child shrunk. They are in order of size."""
        candidates = self.list_values(_SMALL_REPLACEMENT_COUNT)
        candidates += [item for item in value.iterate_descendants() if item.domain is self]
        for index, child in enumerate(value.children):
            before, after = value.children[:index], value.children[index + 1 :]
            candidates += [
                self._create_value(value.production, (*before, smaller, *after))
                for smaller in child.domain.list_shrinks(child)
            ]
        smaller_values = (item for item in dict.fromkeys(candidates) if item.size < value.size)
        return sorted(smaller_values, key=lambda item: item.size)


def create_production(template: str, *fields: Domain) -> Production:
    """Return a production that has the same `template` in each syntax."""
    return Production({"term": template, "pattern": template, "test": template}, fields)


def escape_braces(text: object) -> str:
    """Return `text` as a literal part of a template."""
    return str(text).replace("{", "{{").replace("}", "}}")
