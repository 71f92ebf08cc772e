"""Parsing a term as Coq prints it under `Set Printing All`: without notations or implicits.

Universe levels, the instances of evars, and the type annotations of `match` and `fix` are dropped.
"""

import re
import sys
from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from whytac.base import limits
from whytac.coq.protocol import UnreadableStateError
from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.symbols import TermKind

# A name is whatever is not Coq's own punctuation: Coq allows more letters than Python does.
_NAME = r"""[^\s()\[\]{}|,:;=<>@"%.?-]+"""
TERM_TOKEN = re.compile(
    rf"""-?\d[\w.+-]* | [@?]?{_NAME}(?:\.{_NAME})* | (?:"[^"]*")+
    | := | => | <<: | <: | @\{{ | \.\( | \[\| | \|\] | \S""",
    re.VERBOSE,
)
_CASTS = {":", "<:", "<<:"}
_APPLICATION_TERMINATORS = _CASTS | {"", ")", ",", "=>", ":=", "|", "|]", ";"}
_APPLICATION_TERMINATORS |= {"in", "with", "end", "as", "return", "for"}
_SUFFIXES = {"@{", ".(", "%"}
_SORTS = {"Prop", "Set", "Type", "SProp"}
_NESTING_CHANGES = {"(": 1, ".(": 1, "match": 1, ")": -1, "end": -1}
_UNKNOWN_SYMBOL = "s_"
# Python frames for each level of a term, and for the parser's callers.
_FRAMES_PER_LEVEL, _CALLER_FRAMES = 5, 1000
_TOO_DEEP = f"a term nested deeper than {limits.MAX_TERM_DEPTH}"

# A node that is not yet interned, because arguments may follow: its symbol and its children.
_PendingNode = tuple[str, list[int]]


class _Binder(NamedTuple):
    """A bound variable, the row of its type, and the index of the token where its node starts."""

    name: str
    type: int
    start: int


class _TooDeepError(Exception):
    """A term exceeds `MAX_TERM_DEPTH`."""


class TermParser:
    """A recursive-descent parser that adds the term in `tokens` to `builder`.

    `symbols` maps each global name to its symbol, and `variables` shadow those names. `position`
    is the index of the next token, and `bound` lists the bound variables, innermost last. Each
    `_parse` method consumes its construct and returns its row.
    """

    def __init__(
        self,
        tokens: list[str],
        builder: CorpusBuilder,
        symbols: Mapping[str, str],
        variables: Container[str] = (),
    ) -> None:
        self.tokens, self.position, self._depth = [*tokens, ""], 0, 0
        self._builder, self._symbols, self._variables = builder, symbols, variables
        self.bound: list[str] = []

    def parse(self) -> int:
        """Return the row of the term. Raise `UnreadableStateError` if it is invalid or too deep."""
        frame_count = _CALLER_FRAMES + _FRAMES_PER_LEVEL * limits.MAX_TERM_DEPTH
        sys.setrecursionlimit(max(sys.getrecursionlimit(), frame_count))
        try:
            term = self._parse_term()
            self._expect("")
        except _TooDeepError, RecursionError:
            cause = _TOO_DEEP
        except IndexError, ValueError:
            cause = "a term that whytac cannot read"
        else:
            return term
        # Raised here, so that it does not hold a traceback of thousands of frames.
        raise UnreadableStateError(cause)

    def intern_node(self, symbol: str, children: list[int], start: int) -> int:
        """Return the row of a node that spans the tokens from index `start` to `position`."""
        return self._builder.intern_term((self._builder.intern_symbol(symbol), *children))

    def _take(self) -> str:
        """Consume and return the next token."""
        self.position += 1
        return self.tokens[self.position - 1]

    def _expect(self, token: str) -> None:
        """Consume the next token, and raise `ValueError` unless it is `token`."""
        if self._take() != token:
            raise ValueError(token)

    def _accept(self, token: str) -> bool:
        """Consume the next token if it is `token`, and return whether it was."""
        matches = self.tokens[self.position] == token
        self.position += matches
        return matches

    def _skip_through(self, token: str) -> None:
        """Consume all tokens up to and including the next `token`."""
        self.position = self.tokens.index(token, self.position) + 1

    def _parse_term(self) -> int:
        """Parse a binding form, or an application with an optional cast."""
        self._depth += 1
        if self._depth + len(self.bound) > limits.MAX_TERM_DEPTH:
            raise _TooDeepError
        start = self.position
        if parse_form := _BINDING_FORMS.get(self.tokens[start]):
            self.position += 1
            term = parse_form(self)
        else:
            term = self._parse_application()
            if self.tokens[self.position] in _CASTS:
                self.position += 1
                term = self.intern_node(chr(TermKind.CAST), [term, self._parse_term()], start)
        self._depth -= 1
        return term

    def _parse_application(self) -> int:
        """Parse an atom and its arguments, if any."""
        start, head = self.position, self._parse_atom()
        arguments = []
        while self.tokens[self.position] not in _APPLICATION_TERMINATORS:
            arguments.append(self._parse_argument())
        if not isinstance(head, int):
            return self.intern_node(head[0], head[1] + arguments, start)
        return self.intern_node(chr(TermKind.APP), [head, *arguments], start) if arguments else head

    def _parse_argument(self) -> int:
        """Parse an atom that takes no arguments."""
        start, atom = self.position, self._parse_atom()
        return atom if isinstance(atom, int) else self.intern_node(*atom, start)

    def _parse_atom(self) -> int | _PendingNode:
        """Parse a bracketed term, a `match` or a name. A name is returned as a pending node."""
        start, token = self.position, self._take()
        atom: int | _PendingNode
        if token == "(":
            atom = self._parse_term()
            self._expect(")")
        elif token == "match":
            atom = self._parse_match(start)
        elif token == "[|":
            items = [] if self.tokens[self.position] == "|" else [self._parse_term()]
            while self._take() != "|]":
                items.append(self._parse_term())
            atom = self.intern_node(chr(TermKind.ARRAY), items, start)
        else:
            atom = self._resolve_symbol(token), []
        while self.tokens[self.position] in _SUFFIXES:
            atom = self._parse_suffix(atom, start)
        return atom

    def _parse_suffix(self, atom: int | _PendingNode, start: int) -> int | _PendingNode:
        """Return `atom`, which began at `start`, with its scope key, instance or projection."""
        suffix = self._take()
        if suffix == "%":
            self._take()
        elif suffix == "@{":
            nesting = 1
            while nesting:
                token = self._take()
                nesting += token.endswith("{") - (token == "}")
        else:
            # `record.(field parameters)` is `field parameters record`.
            record = atom if isinstance(atom, int) else self.intern_node(*atom, start)
            field, parameters = self._resolve_symbol(self._take()), []
            while not self._accept(")"):
                parameters.append(self._parse_argument())
            return field, [*parameters, record]
        return atom

    def _resolve_symbol(self, token: str) -> str:
        """Return the symbol of the name or literal `token`: a kind letter, then its text."""
        name = token.removeprefix("@")
        if name in self.bound and name != "_":
            return f"r{self.bound[::-1].index(name) + 1}"
        if name not in self._variables and (symbol := self._symbols.get(name)):
            return symbol
        if name in _SORTS or name == "_":
            return "s" + name
        if name in _APPLICATION_TERMINATORS:
            raise ValueError(name)
        if name[0] == "?":
            return "e" + name[1:]
        return ("n" if name[0] in '0123456789-"' else "v") + name

    def _parse_binders(self, kind: TermKind, terminators: Container[str]) -> list[_Binder]:
        """Bind and return the binders `x y : A` or `(x : A) (y : B)` up to one of `terminators`."""
        binders = []
        while self.tokens[self.position] not in terminators:
            start, is_parenthesized = self.position - 1, self._accept("(")
            names = self.tokens[self.position : self.tokens.index(":", self.position)]
            type_start = self.position + len(names) + 1
            for name in names:
                # Each name extends the scope, and so changes the de Bruijn indices in the type.
                self.position = type_start
                binders.append(_Binder(name=name, type=self._parse_term(), start=start))
                if name != "_" or kind != TermKind.FORALL:
                    self.bound.append(name)
                else:
                    # An arrow binds nothing, but it is a level of the tree.
                    self._depth += 1
            self.position += is_parenthesized
        return binders

    def _close_binders(self, kind: TermKind, binders: list[_Binder], body: int) -> int:
        """Unbind `binders`, and return `body` under a node of `kind` for each."""
        for name, type_, start in reversed(binders):
            is_arrow = name == "_" and kind == TermKind.FORALL
            if is_arrow:
                self._depth -= 1
            else:
                self.bound.pop()
            symbol = chr(TermKind.ARROW if is_arrow else kind) + (name if name != "_" else "")
            body = self.intern_node(symbol, [type_, body], start)
        return body

    def _parse_abstraction(self, kind: TermKind, separator: str) -> int:
        """Parse the binders, the `separator` and the body of a `forall` or a `fun`."""
        binders = self._parse_binders(kind, {separator})
        self._expect(separator)
        return self._close_binders(kind, binders, self._parse_term())

    def _parse_let(self) -> int:
        """Parse what follows `let`."""
        start = self.position - 1
        if self.tokens[self.position] in ("fix", "cofix"):
            name = self.tokens[self.position + 1]
            type_ = self.intern_node(_UNKNOWN_SYMBOL, [], start)
        else:
            name, has_type = self._take(), self._accept(":")
            type_ = self._parse_term() if has_type else self.intern_node(_UNKNOWN_SYMBOL, [], start)
            self._expect(":=")
        value = self._parse_term()
        self._expect("in")
        self.bound.append(name)
        body = self._parse_term()
        self.bound.pop()
        return self.intern_node(chr(TermKind.LET) + name, [type_, value, body], start)

    def _parse_fix(self) -> int:
        """Parse what follows `fix` or `cofix`."""
        start, names = self.position - 1, self._peek_function_names()
        self.bound += names
        bodies: list[int] = []
        for _ in names:
            # Skip the name, and the `with` before any but the first.
            self.position += 2 if bodies else 1
            binders = self._parse_binders(TermKind.LAMBDA, {":", "{", ":="})
            if self._accept("{"):
                self._skip_through("}")
            if self._accept(":"):
                self._parse_term()
            self._expect(":=")
            bodies.append(self._close_binders(TermKind.LAMBDA, binders, self._parse_term()))
        selected = names.index(self._take()) if len(names) > 1 and self._accept("for") else 0
        del self.bound[-len(names) :]
        return self.intern_node(f"{chr(TermKind.FIX)}{selected}", bodies, start)

    def _peek_function_names(self) -> list[str]:
        """Return the names that `fix f ... with g ... for f` defines, without consuming tokens."""
        names, nesting = [self.tokens[self.position]], 0
        for index in range(self.position, len(self.tokens)):
            token = self.tokens[index]
            nesting += _NESTING_CHANGES.get(token, 0)
            if nesting == 0 and token == "with":
                names.append(self.tokens[index + 1])
            if nesting == 0 and token == "for":
                return names
            if nesting < 0:
                break
        return names[:1]

    def _parse_match(self, start: int) -> int:
        """Parse what follows the `match` at `start`. A branch is a function of its variables."""
        children, nesting = [self._parse_term()], 0
        while (token := self._take()) != "with" or nesting:
            nesting += _NESTING_CHANGES.get(token, 0)
        unknown = self.intern_node(_UNKNOWN_SYMBOL, [], start)
        while self._accept("|") or self.tokens[self.position] != "end":
            pattern_start = self.position
            self._skip_through("=>")
            pattern = self.tokens[pattern_start : self.position - 1]
            variables = [token for token in pattern if token not in ("(", "_", ")")][1:]
            self.bound += variables
            binders = [_Binder(name=name, type=unknown, start=self.position) for name in variables]
            children.append(self._close_binders(TermKind.LAMBDA, binders, self._parse_term()))
        self._expect("end")
        return self.intern_node(chr(TermKind.CASE), children, start)


_BINDING_FORMS: dict[str, Callable[[TermParser], int]] = {
    "forall": lambda parser: parser._parse_abstraction(TermKind.FORALL, ","),
    "fun": lambda parser: parser._parse_abstraction(TermKind.LAMBDA, "=>"),
    "let": TermParser._parse_let,
    "fix": TermParser._parse_fix,
    "cofix": TermParser._parse_fix,
}
