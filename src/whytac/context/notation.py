"""Goals and their subterms in the user's notation, as Coq prints them."""

import functools
import re
import textwrap
from collections.abc import Sequence

import numpy as np

from whytac.context.file_context import ProofContext
from whytac.context.goal_encoder import TracedGoal
from whytac.context.records import GoalText, HypothesisText
from whytac.corpus.environment import StateId
from whytac.corpus.goal import Goal
from whytac.corpus.symbols import BINDER_KINDS, GLOBAL_KINDS, TermKind, get_symbol_kind
from whytac.ranking.examples import Query

_PLACEHOLDER_OR_SCOPE = re.compile(r"(?<![\w'])_(?![\w'])|%\w+")
_IRIS_SEPARATOR = re.compile(r"-{20}[□∗]\n")
# Bounds the recursion into the types of binders.
_MAX_BINDER_NESTING = 20
_BINDER_SYNTAX = {
    TermKind.FORALL: "forall ( {} : {} ) ,",
    TermKind.ARROW: "forall ( {} : {} ) ,",
    TermKind.LAMBDA: "fun ( {} : {} ) =>",
}


def strip_parentheses(text: str, *, keeps_lines: bool = False) -> str:
    """Return `text` without Coq's parentheses around a lone term, on one line by default."""
    text, depth = text.strip() if keeps_lines else " ".join(text.split()), 0
    for index, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return text[1:-1] if 0 < index == len(text) - 1 else text
    return text


def _format_conclusion(text: str) -> str:
    """Return the printed conclusion `text` on one line, or on Iris's lines if it has any."""
    if not _IRIS_SEPARATOR.search(text):
        return strip_parentheses(text)
    # Coq indents all lines but the first, by the column at which the term began.
    first, _, rest = strip_parentheses(text, keeps_lines=True).partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}"


def format_goal(goal: Goal) -> GoalText:
    """Return `goal` without outer parentheses, and with each term on one line.

    A goal of the Iris proof mode keeps the lines of its hypotheses and separators.
    """
    hypotheses = [
        HypothesisText(
            name=hypothesis.name,
            type=strip_parentheses(hypothesis.type),
            body=hypothesis.body and strip_parentheses(hypothesis.body),
        )
        for hypothesis in goal.hypotheses
    ]
    return GoalText(conclusion=_format_conclusion(goal.conclusion), hypotheses=hypotheses)


class LiveNotation:
    """The `Notation` of `goal`, which is first in focus at `state` and is encoded as `query`."""

    def __init__(
        self, context: ProofContext, goal: TracedGoal, state: StateId, query: Query
    ) -> None:
        self._context, self._state = context, state
        self._nodes, self._corpus = query.nodes, query.corpus
        self.hypotheses: Sequence[str] = list(query.names.is_proposition)
        self._get_subterms = functools.partial(context.encoder.find_subterms, goal.goal)
        self._format_term = functools.cache(self._print_in_coq)

    def _print_in_coq(self, term: str, bound_names: tuple[str, ...]) -> str | None:
        """Return the kernel `term` in the user's notation, or None if Coq cannot print it.

        `bound_names` are the bound variables that are free in `term`.
        """
        if not bound_names:
            text = self._context.environment.format_term(self._state, term)
            return text and strip_parentheses(text)
        # The variables are bound again for Coq, and their binders are then cut off the result.
        binders = " ".join(bound_names)
        text = self._format_term(f"fun {binders} whytac => whytac ( {term} )", ())
        return text and strip_parentheses(text.partition(" whytac ")[2].partition("whytac ")[2])

    def format_node(self, node: int) -> str | None:
        """Return the subterm at `node`, or None if it is too long or Coq cannot print it."""
        term = self._get_kernel_text(node)
        return term and self._format_term(term, self._list_outer_names(node))

    def format_head(self, node: int) -> str | None:
        """Return the operator or the name at the head of `node`, or None if it is unknown."""
        symbol, arity = self._get_symbol(node), int(self._nodes["arity"][node])
        if (kind := get_symbol_kind(symbol)) == TermKind.REL:
            return self._get_bound_name(node) or None
        if kind not in GLOBAL_KINDS:
            return symbol[1:]
        name = self._context.encoder.resolve_constant(symbol)
        text = self._format_term(f"@{name}{' _' * arity}", ()) or name
        operator = strip_parentheses(_PLACEHOLDER_OR_SCOPE.sub("", text)).strip()
        # A notation that binds a variable makes no sense without its arguments.
        has_binder = "," in operator or " | " in operator
        return name if not operator or has_binder else operator

    def _get_symbol(self, node: int) -> str:
        """Return the symbol at the head of `node`."""
        return self._corpus.get_symbol(int(self._nodes["term"][node]))

    def _get_bound_name(self, node: int) -> str:
        """Return the name of the bound variable at `node`; it is empty under a `fix`."""
        binder = int(self._nodes["binder_index"][node])
        is_named = binder >= 0 and self._nodes["kind"][binder] in BINDER_KINDS
        return self._get_symbol(binder)[1:] if is_named else ""

    def _list_outer_names(self, node: int) -> tuple[str, ...]:
        """Return the variables of the subterm at `node` that are bound outside it, in order."""
        subtree = self._nodes[node : self._nodes["end"][node]]
        is_outer = (subtree["kind"] == TermKind.REL) & (subtree["binder_index"] < node)
        variables = (node + np.flatnonzero(is_outer)).tolist()
        return tuple(dict.fromkeys(map(self._get_bound_name, variables)))

    def _get_kernel_text(self, node: int, depth: int = 0) -> str | None:
        """Return the subterm at `node` in Coq's full syntax, with its own variable names.

        Return None if a part has no recorded text, or if `depth` reaches `_MAX_BINDER_NESTING`.
        `depth` counts the binder types that enclose `node`.
        """
        # Coq merges consecutive binders, so an inner one has no text of its own.
        binders = []
        while syntax := _BINDER_SYNTAX.get(TermKind(self._nodes["kind"][node])):
            if depth == _MAX_BINDER_NESTING:
                return None
            if (domain := self._get_kernel_text(node + 1, depth + 1)) is None:
                return None
            binders.append(syntax.format(self._get_symbol(node)[1:] or "_", domain))
            node = int(self._nodes["end"][node + 1])
        body = self._get_span(node)
        return body and " ".join([*binders, body])

    def _get_span(self, node: int) -> str | None:
        """Return the text that Coq printed for the subterm at `node`, if it was kept."""
        subterm = self._get_subterms().get(int(self._nodes["term"][node]))
        if subterm is None:
            return None
        # Terms that differ only in the names of outer variables share their first one's text.
        text, bound_names = subterm
        words, actual_names = text.split(), self._list_outer_names(node)
        names = tuple(dict.fromkeys(word for word in words if word in bound_names))
        would_capture = not {*actual_names}.difference(names).isdisjoint(words)
        if len(names) != len(actual_names) or "" in actual_names or would_capture:
            return None
        renaming = dict(zip(names, actual_names, strict=True))
        return " ".join(renaming.get(word, word) for word in words)
