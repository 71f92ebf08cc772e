"""Finding the atomic steps of a tactic sentence, and wrapping each so that it reports its state.

Only sequences, branches, selectors and `try` are split. The text between steps is kept as written.
Coq's grammar is extensible, so the split can be wrong; then the wrapped sentence or a later one
fails, and the proof is run again at a coarser level.
"""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from whytac.base import limits
from whytac.coq.protocol import RECORDER
from whytac.coq.syntax.controls import parse_control_flags
from whytac.tactics.lexer import (
    NAME_PATTERN,
    Token,
    get_tactic_name,
    splice_text,
    strip_comments,
    tokenize,
)

# In a step's `upstream`, stands for a goal that existed before the sentence.
SENTENCE_START = -1

_SELECTOR = re.compile(rf"(?:(all|par|!|\d[\d\s,-]*|\[\s*{NAME_PATTERN}\s*\])\s*:(?![=:]))?\s*")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "match": "end", "lazymatch": "end", "multimatch": "end"}
_ITEM_TERMINATORS = ("", ";", "|", "]", ")", "..")
_UNRECORDED_TACTICS = {
    *("idtac", "fail", "gfail", "admit", "give_up", "shelve", "shelve_unifiable"),
    *("cycle", "swap", "revgoals", "guard"),
}
# These take the rest of a sequence as their argument, at any position in a step.
_GREEDY_KEYWORDS = {"now", "let", "fun"}
# These do so at the start of a step, if they have a tactic argument at all.
_GREEDY_HEADS = {"by", "intuition", "dintuition", "firstorder", "naive_solver"}
# After these ssreflect tactics, `by` does so.
_FORWARD_TACTICS = {"have", "suff", "suffices", "wlog", "gen", "without"}


class InstrumentationLevel(Enum):
    """How a sentence is recorded: by atomic step, as one step, as one Ltac2 step, or not at all."""

    SPLIT = 1
    WHOLE = 2
    LTAC2 = 3
    PLAIN = 4


class WrittenStep(NamedTuple):
    """A step at `offset` in its sentence. `upstream` has the ids of its possible parents."""

    text: str
    offset: int
    upstream: frozenset[int]


class Instrumented(NamedTuple):
    """The `text` to send for a sentence, its `steps` by id, and the index of its first goal."""

    text: str
    steps: dict[int, WrittenStep]
    first_goal: int = 0


class _SplitError(Exception):
    """A tactic does not fit the grammar of `_StepSplitter`."""


class _StepSplitter:
    """A recursive-descent parser that collects the `steps` of the tactic `text`.

    Each `_parse` method takes the ids of the steps that may run just before its construct, and
    returns the ids of those that may run last in it.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [*tokenize(text), Token(text="", start=len(text), end=len(text))]
        self._position = self._depth = 0
        self._insertions: list[tuple[int, str]] = []
        self.steps: dict[int, WrittenStep] = {}

    def instrument(self) -> str:
        """Return the text with each step wrapped, or raise `_SplitError`."""
        self._parse_sequence(frozenset({SENTENCE_START}))
        self._expect("")
        return splice_text(self._text, ((new, offset, offset) for offset, new in self._insertions))

    def _peek(self, distance: int = 0) -> str:
        """Return the token `distance` after the next one, or `""` past the end."""
        return self._tokens[min(self._position + distance, len(self._tokens) - 1)].text

    def _expect(self, token: str) -> None:
        """Consume the next token, which must be `token`."""
        if self._peek() != token:
            raise _SplitError
        self._position += 1

    def _parse_sequence(self, upstream: frozenset[int]) -> frozenset[int]:
        """Parse items separated by `;`."""
        upstream = self._parse_item(upstream)
        while self._peek() == ";":
            self._position += 1
            if self._peek() in ("first", "last") and self._peek(1) != "[":
                upstream |= self._parse_ssreflect_selector(upstream)
            else:
                upstream = self._parse_item(upstream)
        return upstream

    def _parse_item(self, upstream: frozenset[int]) -> frozenset[int]:
        """Parse branches, a parenthesized sequence, `try`, `only`, or an atomic step."""
        self._depth += 1
        if self._depth > limits.MAX_TACTIC_NESTING:
            raise _SplitError
        token = self._peek()
        if token == "[":
            last = self._parse_branches(upstream)
        elif token == "(" and self._ends_item(self._find_group_end(self._position)):
            self._position += 1
            last = self._parse_sequence(upstream)
            self._expect(")")
        elif token == "try":
            # `try` cuts the choice points of the steps inside it, so it needs one of its own.
            start, mark_id = self._tokens[self._position].start, len(self._insertions)
            self._insertions.append((start, f"(ltac2:({RECORDER}.mark {mark_id}); "))
            self._position += 1
            last = upstream | self._parse_item(upstream)
            self._insertions.append((self._tokens[self._position - 1].end, ")"))
        elif token == "only":
            while self._peek() not in (":", ""):
                self._position += 1
            self._expect(":")
            last = upstream | self._parse_item(upstream)
        else:
            last = self._parse_step(upstream)
        self._depth -= 1
        return last

    def _parse_branches(self, upstream: frozenset[int]) -> frozenset[int]:
        """Parse `[ a | b .. ]` or `[> a | b .. ]`."""
        self._position += 1 + (self._peek(1) == ">")
        last: frozenset[int] = frozenset()
        while True:
            is_empty = self._peek() in ("|", "]", "..")
            last |= upstream if is_empty else self._parse_sequence(upstream)
            self._position += self._peek() == ".."
            if self._peek() != "|":
                self._expect("]")
                return last
            self._position += 1

    def _parse_ssreflect_selector(self, upstream: frozenset[int]) -> frozenset[int]:
        """Parse `first t`, which has a step, or `last first` or `last 2 [...]`, which do not."""
        self._position += 1
        if self._peek() in ("first", "last") or self._peek().isdigit():
            self._position = self._find_step_end()
            return upstream
        return self._parse_item(upstream)

    def _parse_step(self, upstream: frozenset[int]) -> frozenset[int]:
        """Parse an atomic step, and wrap it unless it only manages goals."""
        first_index, self._position = self._position, self._find_step_end()
        if self._position == first_index:
            raise _SplitError
        head, start, _ = self._tokens[first_index]
        if head in _UNRECORDED_TACTICS:
            return upstream
        step_id, end = len(self._insertions), self._tokens[self._position - 1].end
        text = strip_comments(self._text[start:end])
        self.steps[step_id] = WrittenStep(text=text, offset=start, upstream=upstream)
        prefix, suffix = _format_wrapper(step_id)
        self._insertions += [(start, prefix), (end, suffix)]
        return frozenset({step_id})

    def _find_step_end(self) -> int:
        """Return the index of the token after the atomic step that starts at the next token."""
        head, index = self._peek(), self._position
        is_greedy = head in _GREEDY_HEADS and self._peek(1) not in (";", "with", "using")
        while not self._ends_item(index) or (is_greedy and self._tokens[index].text == ";"):
            token = self._tokens[index].text
            is_greedy |= token in _GREEDY_KEYWORDS or (token == "by" and head in _FORWARD_TACTICS)
            index = self._find_group_end(index)
        return index

    def _find_group_end(self, index: int) -> int:
        """Return the index after the token at `index`, or after the brackets that it opens."""
        expected_closers: list[str] = []
        while token := self._tokens[index].text:
            index += 1
            if token in _CLOSERS:
                expected_closers.append(_CLOSERS[token])
            elif expected_closers and token == expected_closers[-1]:
                expected_closers.pop()
            if not expected_closers:
                return index
        raise _SplitError

    def _ends_item(self, index: int) -> bool:
        """Return whether the token at `index` ends an item of a sequence."""
        return self._tokens[index].text in _ITEM_TERMINATORS


def truncate_before_step(sentence: str, offset: int) -> str:
    """Return `sentence` with `idtac` in place of all from `offset` on, and its brackets closed."""
    closers: list[str] = []
    for token in tokenize(sentence[:offset]):
        if token.text in ("(", "["):
            closers.append(" )" if token.text == "(" else " | .. ]")
        elif token.text in (")", "]"):
            del closers[-1:]
    return f"{sentence[:offset]}idtac{''.join(reversed(closers))}."


def _format_wrapper(step_id: int) -> tuple[str, str]:
    """Return the text before and after the step `step_id` that makes it report its state.

    The spaces keep these brackets from forming a token of some notation with the user's.
    """
    return f" ( [ > ( ltac2:({RECORDER}.before {step_id}); ( ", f" ); {RECORDER}.after ) .. ] ) "


def generate_instrumentations(
    sentence: str, default_tactic: str, finest: InstrumentationLevel
) -> Iterator[tuple[InstrumentationLevel, Instrumented]]:
    """Yield each way to run the tactic `sentence`, from the level `finest` to `PLAIN`.

    `default_tactic` is that of `Proof with`, which a sentence that ends in `...` runs last.
    """
    selector_start = parse_control_flags(sentence)[1]
    match = _SELECTOR.match(sentence, selector_start)
    assert match, "every part of the pattern is optional"
    selector, offset = (match[1] or "").strip(), match.end()
    first_goal = int(selector) - 1 if selector.isdecimal() else 0
    # `par:` would report from other processes.
    prefix = sentence[:selector_start] + ("all: " if selector == "par" else match[0])
    body = sentence[offset:].rstrip(".")
    ending = sentence[offset + len(body) :]

    if finest == InstrumentationLevel.SPLIT:
        is_expanded = ending == "..." and bool(default_tactic)
        opening = "( " if is_expanded else ""
        splitter = _StepSplitter(f"{opening}{body} ); ( {default_tactic} )" if opening else body)
        try:
            text = prefix + splitter.instrument() + ("." if is_expanded else ending)
        except _SplitError:
            pass
        else:
            # The steps of the default tactic are located at the `...`.
            steps = {
                step_id: step._replace(offset=offset + min(step.offset - len(opening), len(body)))
                for step_id, step in splitter.steps.items()
            }
            yield finest, Instrumented(text=text, steps=steps, first_goal=first_goal)
    plain = Instrumented(text=sentence, steps={}, first_goal=first_goal)
    if finest != InstrumentationLevel.PLAIN and get_tactic_name(body) not in _UNRECORDED_TACTICS:
        upstream = frozenset({SENTENCE_START})
        steps = {0: WrittenStep(text=strip_comments(body), offset=offset, upstream=upstream)}
        if finest != InstrumentationLevel.LTAC2:
            text = prefix + body.join(_format_wrapper(0)) + ending
            yield InstrumentationLevel.WHOLE, plain._replace(text=text, steps=steps)
        text = f"{prefix}{RECORDER}.step 0 (fun () => ( {body} )){ending}"
        yield InstrumentationLevel.LTAC2, plain._replace(text=text, steps=steps)
    yield InstrumentationLevel.PLAIN, plain
