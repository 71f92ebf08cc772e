"""The main tactic of a step's text: its standard name, its first argument and its target."""

import functools
from typing import NamedTuple

from whytac.tactics.lexer import Token, is_name, tokenize

# Spellings of one tactic share its rules.
_SYNONYMS = {
    synonym: name
    for name, synonyms in {
        "apply": "eapply exact eexact refine",
        "assumption": "eassumption",
        "auto": "trivial",
        "constructor": "econstructor",
        "destruct": "edestruct case case_eq",
        "induction": "elim",
        "intros": "intro move",
        "inversion": "inversion_clear",
        "lia": "Lia.lia",
        "rewrite": "erewrite setoid_rewrite",
        "simpl": "cbn",
    }.items()
    for synonym in synonyms.split()
}
_WRAPPERS = frozenset({"now", "by", "try", "repeat", "progress", "solve", "functional", "(", "["})
# Before a `;`, these only prepare the main tactic.
PREPARATIONS = frozenset({"revert", "clear", "remember"})
_TWO_WORD_NAMES = frozenset({"pose proof", "eauto using", "auto using", "auto with", "eauto with"})
_MODIFIERS = frozenset({"<-", "->", "-", "!", "?", ":", "dependent"})
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")


class TacticCall(NamedTuple):
    """`name`, applied to the text `argument`, in the hypothesis `target` if that is not empty."""

    name: str
    argument: str = ""
    # The first identifier of `argument`.
    head: str = ""
    target: str = ""
    # The names that the step reverts before its main tactic.
    reverted: frozenset[str] = frozenset()
    remembers: bool = False


def _split_sequence(tokens: list[Token]) -> list[list[Token]]:
    """Return `tokens` split at each outer `;`, without the wrappers at the start of each part."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        if token.text == ";" and depth <= 0:
            parts.append([])
            depth = 0
        elif parts[-1] or token.text not in _WRAPPERS:
            parts[-1].append(token)
            depth += (token.text in _OPENERS) - (token.text in _CLOSERS)
    return [part for part in parts if part]


def _find_argument_end(tokens: list[Token]) -> int:
    """Return the number of leading `tokens` that make one argument."""
    depth = 0
    for count, token in enumerate(tokens, 1):
        depth += (token.text in _OPENERS) - (token.text in _CLOSERS)
        if depth <= 0 and token.text != "@":
            return count
    return len(tokens)


@functools.lru_cache(maxsize=2**15)
def parse_call(text: str) -> TacticCall:
    """Return the main tactic of the step `text`."""
    parts, prepared = _split_sequence(list(tokenize(text))), list[list[str]]()
    while len(parts) > 1 and parts[0][0].text in PREPARATIONS:
        prepared.append([token.text for token in parts.pop(0)])
    # Only `by []` has no tactic inside its wrappers.
    if not parts or not is_name(parts[0][0].text):
        return TacticCall("done")
    words = [token.text for token in parts[0]]
    length = 2 if " ".join(words[:2]) in _TWO_WORD_NAMES else 1
    name, rest = " ".join(words[:length]), parts[0][length:]
    name = _SYNONYMS.get(name, name)
    while rest and rest[0].text in _MODIFIERS:
        if rest.pop(0).text in ("<-", "-") and name == "rewrite":
            name = "rewrite <-"
    if name == "rewrite" and words[1:2] == ["/"]:
        name, rest = ("simpl", []) if words[2:3] == ["="] else ("unfold", rest[1:])
    if name == "induction" and "using" in words:
        name = "induction using"
    # ssreflect's `apply/view` and `rewrite {1}H`.
    rest = rest[1:] if words[1:2] == ["/"] and name not in ("simpl", "unfold") else rest
    rest = rest[_find_argument_end(rest) :] if rest and rest[0].text == "{" else rest
    argument = [] if rest and rest[0].text == "in" else rest[: _find_argument_end(rest)]
    return TacticCall(
        name=name,
        argument=text[argument[0].start : argument[-1].end] if argument else "",
        head=next((token.text for token in argument if is_name(token.text)), ""),
        target=words[words.index("in") + 1] if "in" in words[:-1] else "",
        reverted=frozenset(word for part in prepared if part[0] == "revert" for word in part[1:]),
        remembers=any(part[0] == "remember" for part in prepared),
    )
