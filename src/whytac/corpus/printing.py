"""A printer for corpus terms, used when no Coq process can print them in the user's notation."""

from enum import IntEnum
from typing import NamedTuple

from whytac.corpus.symbols import GLOBAL_KINDS, TermKind, get_base_name, get_symbol_kind
from whytac.corpus.tables import Corpus


class _Precedence(IntEnum):
    """Precedence levels, from the tightest binding to the loosest."""

    ATOM = 0
    APPLICATION = 1
    OPERATION = 2
    RELATION = 3
    CONNECTIVE = 4
    BINDER = 5


class _Operator(NamedTuple):
    """An infix notation. `arity` includes implicit arguments."""

    text: str
    arity: int
    level: _Precedence


class _PrintedTerm(NamedTuple):
    """A term's text, and the precedence level of its outermost construct."""

    text: str
    level: _Precedence


_OPERATORS = {
    "Coq.Init.Logic.eq": _Operator(text="=", arity=3, level=_Precedence.RELATION),
    "Coq.Init.Logic.and": _Operator(text="/\\", arity=2, level=_Precedence.CONNECTIVE),
    "Coq.Init.Logic.or": _Operator(text="\\/", arity=2, level=_Precedence.CONNECTIVE),
    "Coq.Init.Logic.iff": _Operator(text="<->", arity=2, level=_Precedence.CONNECTIVE),
    "Coq.Init.Peano.le": _Operator(text="<=", arity=2, level=_Precedence.RELATION),
    "Coq.Init.Peano.lt": _Operator(text="<", arity=2, level=_Precedence.RELATION),
    "Coq.Init.Nat.add": _Operator(text="+", arity=2, level=_Precedence.OPERATION),
    "Coq.Init.Nat.sub": _Operator(text="-", arity=2, level=_Precedence.OPERATION),
    "Coq.Init.Nat.mul": _Operator(text="*", arity=2, level=_Precedence.OPERATION),
    "Coq.Init.Datatypes.cons": _Operator(text="::", arity=3, level=_Precedence.OPERATION),
    "Coq.Init.Datatypes.app": _Operator(text="++", arity=3, level=_Precedence.OPERATION),
}
# The head that is printed for a symbol without a name.
_DEFAULT_HEADS = {
    TermKind.VAR: "var",
    TermKind.REL: "rel",
    TermKind.SORT: "sort",
    TermKind.APP: "",
    TermKind.CASE: "case",
    TermKind.FIX: "fix",
    TermKind.CAST: "cast",
    TermKind.ARRAY: "array",
    TermKind.LITERAL: "literal",
}


class TermPrinter:
    """Formats the terms of `corpus` in approximate Coq syntax, and caches the results."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        # Keyed by a term index and the names of the enclosing binders.
        self._cache: dict[tuple[int, tuple[str, ...]], _PrintedTerm] = {}

    def format_term(self, term: int) -> str:
        """Return the text of the term with index `term`."""
        # An explicit stack, because terms can nest deeper than Python's recursion limit.
        stack: list[tuple[int, tuple[str, ...]]] = [(term, ())]
        while stack:
            if stack[-1] in self._cache:
                stack.pop()
                continue
            subterm, scope = stack[-1]
            symbol, children = self._corpus.get_symbol(subterm), self._corpus.get_children(subterm)
            kind, child_keys = get_symbol_kind(symbol), [(child, scope) for child in children]
            if kind in (TermKind.FORALL, TermKind.LAMBDA, TermKind.LET):
                child_keys[-1] = (children[-1], (*scope, _make_fresh_name(symbol[1:], scope)))
            elif kind == TermKind.FIX:
                body_scope = scope + (_make_fresh_name("rec", scope),) * len(children)
                child_keys = [(child, body_scope) for child in children]
            if missing_keys := [key for key in child_keys if key not in self._cache]:
                stack += missing_keys
            else:
                inner_scope = child_keys[-1][1] if child_keys else scope
                printed_children = [self._cache[key] for key in child_keys]
                self._cache[subterm, scope] = _format_node(symbol, printed_children, inner_scope)
        return self._cache[term, ()].text


def _make_fresh_name(name: str, scope: tuple[str, ...]) -> str:
    """Return `name`, with the binder depth as a suffix if it is empty or already in `scope`."""
    return f"{name or 'x'}{len(scope)}" if not name or name in scope else name


def _parenthesize_term(term: _PrintedTerm, max_level: int) -> str:
    """Return the text of `term`, in parentheses if its precedence level exceeds `max_level`."""
    return term.text if term.level <= max_level else f"({term.text})"


def _format_node(symbol: str, children: list[_PrintedTerm], scope: tuple[str, ...]) -> _PrintedTerm:
    """Return `symbol` applied to `children`. `scope` has the names bound in the last child."""
    kind, texts = get_symbol_kind(symbol), [child.text for child in children]
    operator, level = _OPERATORS.get(symbol[1:]), _Precedence.BINDER
    if kind == TermKind.FORALL:
        text = f"forall {scope[-1]} : {texts[0]}, {texts[1]}"
    elif kind == TermKind.LAMBDA:
        text = f"fun {scope[-1]} : {texts[0]} => {texts[1]}"
    elif kind == TermKind.LET:
        text = f"let {scope[-1]} := {texts[1]} in {texts[2]}"
    elif kind == TermKind.ARROW:
        text = f"{_parenthesize_term(children[0], _Precedence.CONNECTIVE)} -> {texts[1]}"
    elif kind == TermKind.CASE and children:
        text, level = f"match {texts[0]} with {' | '.join(texts[1:])} end", _Precedence.ATOM
    elif operator and len(children) == operator.arity:
        left, right = (_parenthesize_term(child, operator.level - 1) for child in children[-2:])
        text, level = f"{left} {operator.text} {right}", operator.level
    else:
        arguments = [_parenthesize_term(child, _Precedence.ATOM) for child in children]
        text = " ".join(filter(None, [_format_head(symbol, scope), *arguments]))
        level = _Precedence.APPLICATION if children else _Precedence.ATOM
    return _PrintedTerm(text=text, level=level)


def _format_head(symbol: str, scope: tuple[str, ...]) -> str:
    """Return the printed name of the non-binder `symbol`; de Bruijn indices refer to `scope`."""
    kind, name = get_symbol_kind(symbol), symbol[1:]
    if kind == TermKind.REL and name.isdecimal() and 0 < int(name) <= len(scope):
        return scope[-int(name)]
    if kind == TermKind.EVAR:
        return f"?e{name}"
    if kind in GLOBAL_KINDS:
        return get_base_name(name)
    return name or _DEFAULT_HEADS[kind]
