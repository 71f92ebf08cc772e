"""The nodes of one proof state, with their structure and their names in the user's notation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from whytac.corpus import labels
from whytac.corpus.nodes import NodeRegion, find_hypothesis_roots
from whytac.corpus.symbols import GLOBAL_KINDS, TermKind
from whytac.explaining import lexicon
from whytac.tactics.lexer import get_token_texts

_MAX_TERM_LENGTH = 60
_ELLIPSIS = " ..."
_NAME_KINDS = GLOBAL_KINDS | {TermKind.VAR, TermKind.REL}


class UnexplainableError(Exception):
    """No true sentence expresses a rule's condition at this state."""


class Notation(Protocol):
    """Prints the nodes of one state as the user reads them."""

    # The names in the context, oldest first.
    hypotheses: Sequence[str]

    def format_node(self, node: int) -> str | None:
        """Return the subterm at `node`, or None if it cannot be printed."""

    def format_head(self, node: int) -> str | None:
        """Return the name or operator at the head of `node`, or None if it cannot be printed."""


class StateDescription:
    """A state's `nodes`, which are printed by `notation`."""

    def __init__(self, nodes: np.ndarray, notation: Notation) -> None:
        self.nodes, self.notation = nodes, notation
        self.hypothesis_roots: list[int] = find_hypothesis_roots(nodes).tolist()
        self.root_names = dict(zip(self.hypothesis_roots, notation.hypotheses, strict=True))
        # The hypothesis name and the text of each subterm that a phrase has mentioned.
        self.mentions: list[tuple[str, str]] = []

    def get_node(self, index: int) -> NodeDescription:
        """Return the description of the node at `index`."""
        return NodeDescription(state=self, index=index)


@dataclass(frozen=True, kw_only=True)
class NodeDescription:
    """One node of `state`. Formatting it fills a template field; see wording.py.

    The further field kind `location` is the goal or hypothesis that contains the node.
    """

    state: StateDescription
    index: int

    def _get_field(self, field: str) -> int:
        """Return one field of the node's record."""
        return int(self.state.nodes[field][self.index])

    @property
    def kind(self) -> TermKind:
        """The kind of the node's head."""
        return TermKind(self._get_field("kind"))

    @property
    def region(self) -> NodeRegion:
        """The part of the state that contains the node."""
        return NodeRegion(self._get_field("region"))

    @property
    def root(self) -> NodeDescription:
        """The root of the goal or hypothesis that contains the node."""
        return self.state.get_node(self._get_field("root_index"))

    @property
    def parent(self) -> NodeDescription | None:
        """The enclosing term, if there is one."""
        return self.state.get_node(index) if (index := self._get_field("parent")) >= 0 else None

    @property
    def children(self) -> list[NodeDescription]:
        """The direct subterms, from left to right."""
        indices = np.flatnonzero(self.state.nodes["parent"] == self.index)
        return [*map(self.state.get_node, indices.tolist())]

    @property
    def is_root(self) -> bool:
        """Whether the node is the whole goal or a whole hypothesis."""
        return self._get_field("root_index") == self.index

    @property
    def is_data(self) -> bool:
        """Whether the node is the type of a context entry that is no proof."""
        is_entry = self.is_root and self.region == NodeRegion.HYP
        return is_entry and not self._get_field("is_proposition")

    @property
    def is_name(self) -> bool:
        """Whether the node is a name, with arguments or without."""
        return self.kind in _NAME_KINDS

    @property
    def is_open(self) -> bool:
        """Whether the subterm has an existential variable, or a variable bound outside it."""
        subtree = self.state.nodes[self.index : self._get_field("end")]
        is_outer = (subtree["kind"] == TermKind.REL) & (subtree["binder_index"] < self.index)
        return bool(np.any(is_outer | (subtree["kind"] == TermKind.EVAR)))

    @property
    def text(self) -> str | None:
        """The subterm in the user's notation, if it can be printed."""
        return self.state.notation.format_node(self.index)

    def record_mention(self) -> None:
        """Add the subterm to the state's `mentions`, if it can be printed."""
        if text := self.text:
            self.state.mentions.append((self.state.root_names.get(self.root.index, ""), text))

    def quote(self) -> str:
        """Return the subterm in backticks, truncated if it is long, and record the mention."""
        if not (text := self.text):
            raise UnexplainableError(f"node {self.index} cannot be printed")
        self.record_mention()
        if len(text) > _MAX_TERM_LENGTH:
            text = text[: _MAX_TERM_LENGTH - len(_ELLIPSIS)] + _ELLIPSIS
        return f"`{text}`"

    def quote_head(self) -> str:
        """Return the head of a name's application in backticks, and record the mention."""
        if not (head := self.state.notation.format_head(self.index)):
            raise UnexplainableError(f"the head of node {self.index} cannot be printed")
        self.record_mention()
        return f"`{head}`"

    def __format__(self, kind: str) -> str:
        """Return the noun phrase for the template field `kind`."""
        return {
            "": self._format_term,
            "name": self._format_name,
            "head": self._format_head,
            "location": self._format_location,
        }[kind]()

    def _format_term(self) -> str:
        """Return a phrase for the term, which for a variable of the context is its type."""
        return "the type of " * self.is_data + self._format_name()

    def _format_name(self) -> str:
        """Return a phrase for the goal, the context entry or the subterm."""
        if self.index == 0:
            return "the goal"
        if not self.is_root:
            location = f" in {self:location}" if self.region != NodeRegion.GOAL else ""
            return self.quote() + self.format_hidden_note() + location
        name = self.state.root_names[self.index]
        self.state.mentions.append((name, ""))
        return f"`{name}`" if self.is_data else f"hypothesis `{name}`"

    def _format_location(self) -> str:
        """Return a phrase for the goal, hypothesis, type or definition that contains the node."""
        root = self.root
        if root.index == 0:
            return "the goal"
        name = f"`{self.state.root_names[root.index]}`"
        if self.index >= root._get_field("end"):
            return f"the definition of {name}"
        return "the type of " * root.is_data + name

    def _format_head(self) -> str:
        """Return a phrase for the head symbol, or for the whole subterm if that is no name."""
        if not self.is_name:
            return self.quote() + self.format_hidden_note()
        head = self.quote_head() + self.format_hidden_note()
        if self.kind == TermKind.IND:
            return head
        if self.kind == TermKind.CONST:
            return f"the {'function' if self._get_field('arity') else 'constant'} {head}"
        return f"the {lexicon.get_noun(labels.CATEGORIES[self.kind])} {head}"

    def format_hidden_note(self) -> str:
        """Return a remark if the enclosing term does not show this one, as `x = y` its type."""
        parent = self.parent
        if not (parent and parent.is_name and self.text and parent.text):
            return ""
        is_hidden = {*get_token_texts(self.text)}.isdisjoint(get_token_texts(parent.text))
        return " (hidden by notation)" * is_hidden
