"""A goal as Coq prints it, split into its conclusion and its hypotheses."""

import functools
import re
from collections.abc import Iterator, Sequence

import msgspec

from whytac.tactics.lexer import NAME_PATTERN

_EVAR = re.compile(r"(?<![\w'<=>])\?[^\W\d]")
UNQUALIFIED_NAME = re.compile(rf"(?<![.\w']){NAME_PATTERN}")
_BINDERS = re.compile(rf"(?:\bforall \(?|\bfun \(?|\) \()((?:{NAME_PATTERN} )+): ")


@functools.lru_cache(maxsize=2**12)
def anonymize_binders(term: str) -> str:
    """Return the printed `term` with the variables of its `forall`s and `fun`s numbered.

    Coq chooses those names to avoid the context's, so they differ between equal terms.
    """
    names = dict.fromkeys(" ".join(_BINDERS.findall(term)).split())
    indices = {name: f"%{index}" for index, name in enumerate(names)}
    return UNQUALIFIED_NAME.sub(lambda name: indices.get(name[0], name[0]), term) if names else term


class Hypothesis(msgspec.Struct, frozen=True, kw_only=True, cache_hash=True):
    """One context entry. `body` is the value of a local definition, and otherwise None."""

    name: str
    type: str
    body: str | None = None
    is_proposition: bool = False


class Goal(msgspec.Struct, frozen=True, kw_only=True, cache_hash=True, dict=True):
    """A conclusion and its hypotheses, oldest first, with each term as printed text."""

    conclusion: str
    hypotheses: tuple[Hypothesis, ...] = ()

    def iterate_terms(self) -> Iterator[str]:
        """Yield the conclusion, and then the type and the body of each hypothesis."""
        yield self.conclusion
        for hypothesis in self.hypotheses:
            yield hypothesis.type
            if hypothesis.body:
                yield hypothesis.body

    @functools.cached_property
    def character_count(self) -> int:
        """The total length of the printed terms."""
        return sum(map(len, self.iterate_terms()))

    @functools.cached_property
    def has_evars(self) -> bool:
        """Whether any term contains an existential variable."""
        return any("?" in term and _EVAR.search(term) for term in self.iterate_terms())

    @functools.cached_property
    def canonical_text(self) -> str:
        """A key that is equal for goals that differ only in the names of their variables."""
        indices = {entry.name: f"#{index}" for index, entry in enumerate(self.hypotheses)}
        text = "\n".join(map(anonymize_binders, self.iterate_terms()))
        return UNQUALIFIED_NAME.sub(lambda name: indices.get(name[0], name[0]), text)

    @functools.cached_property
    def has_fix(self) -> bool:
        """Whether any term contains an anonymous `fix`."""
        return any("(fix " in term for term in self.iterate_terms())


def is_progress(goal: Goal, subgoals: Sequence[Goal]) -> bool:
    """Return whether no subgoal equals `goal` up to names, or exposes a `fix` that it lacks."""
    return not any(
        subgoal.canonical_text == goal.canonical_text or (subgoal.has_fix and not goal.has_fix)
        for subgoal in subgoals
    )
