"""Choosing the values of a batch: the smallest, random ones, or those smaller than a case."""

import heapq
import math
import random
from collections.abc import Sequence

from whytac.refuting.batches import Case, Pools
from whytac.refuting.values import Domain, Value

# Coq takes far longer to read a value than to test it, so a batch is also limited in nodes.
_RANDOM_NODES = 2000
_SMALL_VALUE_COUNT = 3
_SHRINK_CASES, _MAX_SHRINKS = 50_000, 100


def count_cases(pools: Pools) -> int:
    """Return the size of the product of `pools`."""
    return math.prod(map(len, pools))


def select_smallest(domains: Sequence[Domain], max_cases: int, max_nodes: int) -> Pools:
    """Return the smallest values of each of `domains`, within `max_cases` and `max_nodes`."""
    iterators = [domain.iterate_values() for domain in domains]
    pools = [[next(iterator)] for iterator in iterators]
    queue: list[tuple[int, int, int, Value]] = []

    def enqueue_next(index: int) -> None:
        """Queue the next value for the pool at `index`, by size and then by the pool's length."""
        if value := next(iterators[index], None):
            heapq.heappush(queue, (value.size, len(pools[index]), index, value))

    for index in range(len(pools)):
        enqueue_next(index)
    # Equal pools are sent once, so a domain's nodes are divided among its variables.
    node_count = 0.0
    while queue and node_count < max_nodes:
        size, length, index, value = heapq.heappop(queue)
        if count_cases(pools) // length * (length + 1) <= max_cases:
            pools[index].append(value)
            node_count += size / domains.count(domains[index])
            enqueue_next(index)
    return pools


def select_random(
    domains: Sequence[Domain], generator: random.Random, max_cases: int, max_size: int
) -> Pools:
    """Return random values up to `max_size` for each of `domains`, within `max_cases`.

    Variables of one domain share a pool, so that they are sometimes equal.
    """
    length = max(int(max_cases ** (1 / len(domains))), 2)
    pools: dict[Domain, list[Value]] = {}
    for domain in dict.fromkeys(domains):
        values = domain.list_values(min(_SMALL_VALUE_COUNT, length // 3))
        node_count = 0
        while len(values) < length and node_count < _RANDOM_NODES / len(set(domains)):
            values.append(domain.generate_value(generator, generator.randint(0, max_size)))
            node_count += values[-1].size
        pools[domain] = sorted(dict.fromkeys(values), key=lambda value: value.size)
    return [pools[domain] for domain in domains]


def select_shrinks(case: Case) -> Pools:
    """Return each value of `case`, after an even sample of the values that it shrinks to."""
    length = min(max(int(_SHRINK_CASES ** (1 / len(case))) - 1, 1), _MAX_SHRINKS)
    pools = []
    for value in case:
        shrinks = value.domain.list_shrinks(value)
        pools.append([*shrinks[:: len(shrinks) // (length + 1) + 1], value])
    return pools
