"""The spelling of a step in ssreflect's tactic language."""

import re
from collections.abc import Callable

from whytac.corpus.environment import ProofEnvironment, StateId, TacticSuccess
from whytac.tactics.lexer import NAME_PATTERN, tokenize

_NAME = rf"{NAME_PATTERN}(?:\.{NAME_PATTERN})*"
_NAMES = rf"{NAME_PATTERN}(?: {NAME_PATTERN})*"
_TERM = rf"(?:{_NAME}|\(.*\))"
_CLAUSE = rf"(?P<clause>(?: in {NAME_PATTERN})?)"
_TRIVIAL_TACTICS = ("assumption", "reflexivity", "trivial", "discriminate", "contradiction", "done")


def _format_rewrite(match: re.Match[str]) -> str:
    """Return the `rewrite` of `match`, with `-` for each `<-` and no commas."""
    items = (re.sub(r"^-> *", "", re.sub(r"^<- *", "-", i)) for i in _split_text(match[1], ","))
    return f"rewrite {' '.join(items)}{match['clause']}"


def _format_unfolding(match: re.Match[str]) -> str:
    """Return the `unfold` of `match` as a `rewrite`."""
    return f"rewrite /{' /'.join(_split_text(match[1], ','))}{match['clause']}"


_SPELLINGS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"intros?", "move=> *"),
    (rf"intros? ({_NAMES})", r"move=> \1"),
    (rf"(?:revert|generalize) ({_NAMES})", r"move: \1"),
    (rf"rewrite ((?:(?! in | by | at | with ).)+){_CLAUSE}", _format_rewrite),
    (rf"unfold ({_NAME}(?:, ?{_NAME})*){_CLAUSE}", _format_unfolding),
    (rf"simpl{_CLAUSE}", r"rewrite /=\g<clause>"),
    (rf"e?apply ({_TERM})", r"apply: \1"),
    (rf"e?apply ({_NAME}) in ({NAME_PATTERN})", r"move/\1 in \2"),
    (rf"exact ({_TERM})", r"exact: \1"),
    (rf"destruct ({_TERM}) as (\[.*\])", r"case: \1 => \2"),
    (rf"destruct ({_TERM}) eqn: ?\?", r"case E: \1"),
    (rf"destruct ({_TERM}) eqn: ?({NAME_PATTERN})", r"case \2: \1"),
    (rf"destruct ({NAME_PATTERN}), ?({NAME_PATTERN})", r"case: \1; case: \2"),
    (rf"(?:destruct|case) ({_TERM})", r"case: \1"),
    (rf"induction ({_TERM}) as (\[.*\])", r"elim: \1 => \2"),
    (rf"(?:induction|elim) ({_TERM})", r"elim: \1"),
]
# Each joins two neighboring tactics that are already in ssreflect's spelling.
_CONTRACTIONS = [
    (rf"move: ({_NAMES}); (elim|case): ({NAME_PATTERN})((?: => .*)?)", r"\2: \3 \1\4"),
    (r"rewrite ((?:(?! in ).)+); rewrite ((?:(?! in ).)+)", r"rewrite \1 \2"),
    (r"((?:elim|case|move).*=>.*); rewrite /=", r"\1 /="),
    (r"(move=> [^*]*); move=> (.*)", r"\1 \2"),
    (rf"move=> ({NAME_PATTERN}); (case/{_NAME}): \1 => (.*)", r"\2=> \3"),
    (rf"move=> ({NAME_PATTERN}); (move/{_NAME}) in \1", r"\2=> \1"),
    (rf"(move/{_NAME})=> {NAME_PATTERN}; subst", r"\1->"),
]


def _split_text(text: str, separator: str) -> list[str]:
    """Return the stripped parts of `text` between the `separator` tokens outside all brackets."""
    parts, start, depth = [], 0, 0
    for token in tokenize(text):
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if token.text == separator and depth == 0:
            parts.append(text[start : token.start].strip())
            start = token.end
    return [*parts, text[start:].strip()]


def spell_tactic(tactic: str) -> str:
    """Return the single `tactic` in ssreflect's spelling, or unchanged if it has none."""
    for pattern, replacement in _SPELLINGS:
        if match := re.fullmatch(pattern, tactic):
            return match.expand(replacement) if isinstance(replacement, str) else replacement(match)
    return tactic


def contract_tactics(first: str, second: str) -> str | None:
    """Return one ssreflect tactic that does `first; second`, or None if there is none."""
    for pattern, replacement in _CONTRACTIONS:
        if match := re.fullmatch(pattern, f"{first}; {second}"):
            return match.expand(replacement)
    return None


def list_ssreflect_spellings(step: str, *, closes_goal: bool = False) -> list[str]:
    """Return the ssreflect spellings of `step` that differ from it, the most idiomatic first.

    With `closes_goal` they start with `by` or `exact`. They must be run in Coq: `case` and `elim`
    introduce no names, and fail on a variable that a hypothesis depends on.
    """
    tactics: list[str] = []
    for tactic in map(spell_tactic, _split_text(step, ";")):
        contracted = contract_tactics(tactics[-1], tactic) if tactics else None
        tactics = [*tactics[:-1], contracted] if contracted else [*tactics, tactic]
    spellings = ["; ".join(tactics)]
    if closes_goal and not spellings[0].startswith(("by ", "exact")):
        spellings.insert(0, f"by {spellings[0]}")
        if tactics[-1] in (*_TRIVIAL_TACTICS, "auto"):
            spellings.insert(0, f"by {'; '.join(tactics[:-1]) or '[]'}")
        elif len(tactics) == 1 and tactics[0].startswith("apply: "):
            spellings.insert(0, tactics[0].replace("apply", "exact", 1))
    return [spelling for spelling in spellings if spelling != step]


def find_ssreflect_spelling(
    environment: ProofEnvironment, state: StateId, step: str, *, timeout: float
) -> tuple[str, TacticSuccess] | None:
    """Return the best spelling of `step` that works at `state`, with its outcome in notation.

    One that closes the goal comes first, so `rewrite L` becomes `by rewrite L` where it can.
    Return None if no other spelling works within `timeout` seconds.
    """
    spellings = list_ssreflect_spellings(step, closes_goal=True)
    outcomes = environment.try_tactics(state, spellings, timeout=timeout, notation=True)
    for spelling, outcome in zip(spellings, outcomes, strict=True):
        if isinstance(outcome, TacticSuccess):
            return spelling, outcome
    return None
