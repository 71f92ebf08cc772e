"""Structured tactics, which the minimizer can simplify without parsing their text."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from whytac.corpus.goal import UNQUALIFIED_NAME
from whytac.tactics.properties import parenthesize_tactic, takes_sequence


@dataclass(frozen=True, slots=True)
class Tactic:
    """`name`, then `arguments` joined by `separator`, then `clause`: `rewrite a, b in *`."""

    name: str
    arguments: tuple[str, ...] = ()
    separator: str = " "
    # A trailing clause such as `in *` or `eqn:?`.
    clause: str = ""
    # Whether a proof may still work with fewer `arguments`.
    has_optional_arguments: bool = False
    # Plainer tactics that may do the same job.
    alternatives: tuple[str, ...] = ()

    def format(self) -> str:
        """Return the tactic's text, with no final period."""
        return " ".join(filter(None, (self.name, self.separator.join(self.arguments), self.clause)))

    def generate_simplifications(self) -> Iterator[Tactic]:
        """Yield the alternatives, the tactic with fewer arguments, and it without its clause."""
        yield from map(Tactic, self.alternatives)
        if self.has_optional_arguments:
            for arguments in generate_sublists(self.arguments):
                yield replace(self, arguments=arguments)
        if self.clause:
            yield replace(self, clause="")


# Tactics that are joined by `;`.
type Step = tuple[Tactic, ...]


def generate_sublists[T](items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    """Yield non-empty copies of `items` with one contiguous run removed, the longest runs first."""
    for length in (8, 4, 2, 1):
        if length < len(items):
            for start in range(len(items) - length, -1, -max(1, length // 2)):
                yield items[:start] + items[start + length :]


def rename_step(step: Step, renaming: dict[str, str]) -> Step:
    """Return `step` with each name in `renaming` replaced."""

    def rename(text: str) -> str:
        return UNQUALIFIED_NAME.sub(lambda name: renaming.get(name[0], name[0]), text)

    return tuple(
        replace(
            t, name=rename(t.name), arguments=(*map(rename, t.arguments),), clause=rename(t.clause)
        )
        for t in step
    )


@functools.lru_cache(maxsize=2**14)
def enclose_for_sequence(tactic: str) -> str:
    """Return `tactic`, in parentheses if it would absorb a following `; ...`."""
    return parenthesize_tactic(tactic) if takes_sequence(tactic) else tactic


def format_step(step: Step) -> str:
    """Return the text of `step`, with no final period."""
    *leading, last = (tactic.format() for tactic in step)
    return "; ".join([*map(enclose_for_sequence, leading), last])
