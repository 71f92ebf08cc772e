"""Splitting a tactic's text at the tokens that are outside all brackets."""

from collections.abc import Collection, Iterator

from whytac.tactics.lexer import Token, get_tactic_name, tokenize
from whytac.tactics.properties import TacticProperty, get_keywords

_OPENERS = frozenset({"(", "[", "{", "match", "lazymatch", "multimatch"})
_CLOSERS = frozenset({")", "]", "}", "end"})
# The keywords after which a `;` may belong to the same tactic. ssreflect's `=>` only binds names.
_GREEDY_KEYWORDS = frozenset(get_keywords(TacticProperty.TAKES_SEQUENCE)) - {"=>", "+"}


def _iterate_outer_tokens(tactic: str) -> Iterator[Token]:
    """Yield the tokens of `tactic` that are outside all brackets and `match`es."""
    depth = 0
    for token in tokenize(tactic):
        depth += (token.text in _OPENERS) - (token.text in _CLOSERS)
        if depth == 0:
            yield token


def split_before(tactic: str, keywords: Collection[str]) -> tuple[str, str]:
    """Return the text of `tactic` before its first outer token among `keywords`, and the rest."""
    starts = (token.start for token in _iterate_outer_tokens(tactic) if token.text in keywords)
    start = next(starts, len(tactic))
    return tactic[:start].strip(), tactic[start:]


def split_steps(tactic: str) -> list[str]:
    """Return steps that do what `tactic` does when they are joined by `;`.

    A `rewrite` with several equations is one step for each.
    """
    steps, start = [], 0
    for token in _iterate_outer_tokens(tactic):
        if token.text in _GREEDY_KEYWORDS:
            break
        if token.text == ";" and not tactic[token.end :].lstrip().startswith("["):
            steps.append(tactic[start : token.start].strip())
            start = token.end
    return [part for step in (*steps, tactic[start:].strip()) for part in _split_rewrite(step)]


def _split_rewrite(step: str) -> list[str]:
    """Return a `rewrite` for each of the comma-separated equations of `step`, or else `step`."""
    if get_tactic_name(step) != "rewrite" or split_before(step, (";", "by"))[1]:
        return [step]
    equations, clause = split_before(step, ("in",))
    first, rest = split_before(equations, (",",))
    if not rest:
        return [step]
    remainder = f"rewrite {rest[1:].strip()} {clause}".strip()
    return [f"{first} {clause}".strip(), *_split_rewrite(remainder)]
