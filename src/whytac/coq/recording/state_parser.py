"""Parsing printed terms and states into rows of a corpus, with each global name as a full path."""

import itertools
from collections.abc import Container, Iterable
from typing import NamedTuple

from whytac.base import limits
from whytac.coq.protocol import QueryRunner, UnreadableStateError, query_names
from whytac.coq.syntax.term_parser import TERM_TOKEN, TermParser
from whytac.coq.versions import canonicalize_path
from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.goal import Goal, Hypothesis
from whytac.corpus.tables import ProofState
from whytac.tactics.lexer import is_name

# Longer text is not parsed. A state within the node limit prints shorter, given ordinary names.
_MAX_CHARACTERS_PER_NODE = 40
_MAX_CHARACTERS = _MAX_CHARACTERS_PER_NODE * limits.MAX_STATE_NODES
_TOO_MANY_NODES = f"more than {limits.MAX_STATE_NODES} nodes"


class _ParsedContext(NamedTuple):
    """A list of hypotheses: its last row, its size, and its names that shadow globals."""

    row: int
    node_count: int
    shadowing_names: frozenset[str]


class StateParser:
    """Parses what `coq` prints into `builder`. `symbols` maps resolved names to their symbols.

    Coq prints the shortest name of a global, so resolutions are valid only in the current scope.
    """

    def __init__(self, coq: QueryRunner, builder: CorpusBuilder) -> None:
        self.coq, self.builder = coq, builder
        self.clear_name_cache(())

    def clear_name_cache(self, sections: tuple[str, ...]) -> None:
        """Discard all resolutions, after a change to a scope in which `sections` are open."""
        self._sections = sections
        self.symbols: dict[str, str] = {}
        self._queried_names: set[str] = set()
        self._resolved_texts: set[str] = set()
        self._tokens: dict[str, list[str]] = {}
        # Most hypotheses are unchanged from the previous step.
        self._terms: dict[tuple[str, frozenset[str]], int] = {}
        self._contexts: dict[tuple[Hypothesis, ...], _ParsedContext] = {}

    def invalidate_name(self, name: str) -> None:
        """Discard all resolutions if one of them is for `name`, which has just been defined."""
        if name in self._queried_names:
            self.clear_name_cache(self._sections)

    def resolve_goal_names(self, goals: Iterable[Goal]) -> None:
        """Resolve the global names in `goals`, and those that their hypotheses shadow."""
        readable = [goal for goal in goals if goal.character_count <= _MAX_CHARACTERS]
        names = (hypothesis.name for goal in readable for hypothesis in goal.hypotheses)
        self.resolve_names(itertools.chain(names, *(goal.iterate_terms() for goal in readable)))

    def resolve_names(self, printed: Iterable[str]) -> None:
        """Ask Coq which global each name in the `printed` terms refers to in this scope."""
        texts = {text for text in printed if len(text) <= _MAX_CHARACTERS} - self._resolved_texts
        tokens = set[str]().union(*map(self._tokenize, texts))
        names = sorted({token.removeprefix("@") for token in tokens} - self._queried_names)
        for name, answer in query_names(self.coq, "paths", [*filter(is_name, names)]):
            kind, _, path = answer.partition(".")
            self.symbols[name] = kind + canonicalize_path(self._remove_sections(path))
        self._resolved_texts |= texts
        self._queried_names.update(names)

    def _tokenize(self, text: str) -> list[str]:
        """Return the tokens of the printed term `text`, cached."""
        if text not in self._tokens:
            self._tokens[text] = TERM_TOKEN.findall(text)
        return self._tokens[text]

    def _remove_sections(self, path: str) -> str:
        """Return `path` without the names of open sections, which Coq drops when they end."""
        *qualifiers, name = path.split(".")
        for count in range(len(self._sections), 0, -1):
            if tuple(qualifiers[-count:]) == self._sections[:count] and len(qualifiers) > count:
                return ".".join([*qualifiers[:-count], name])
        return path

    def parse_state(self, goal: Goal | None) -> ProofState:
        """Return the rows of `goal`, whose names must be resolved.

        Raise `UnreadableStateError` if it is past a limit, or None because printing timed out.
        """
        if goal is None or goal.character_count > _MAX_CHARACTERS:
            raise UnreadableStateError(_TOO_MANY_NODES)
        if len(goal.hypotheses) > limits.MAX_HYPOTHESES:
            raise UnreadableStateError(f"more than {limits.MAX_HYPOTHESES} hypotheses")
        if goal.hypotheses not in self._contexts:
            self._contexts[goal.hypotheses] = self._parse_context(goal.hypotheses)
        context = self._contexts[goal.hypotheses]
        conclusion = self._parse_cached(goal.conclusion, context.shadowing_names)
        if context.node_count + self.builder.get_term_size(conclusion) > limits.MAX_STATE_NODES:
            raise UnreadableStateError(_TOO_MANY_NODES)
        return ProofState(goal=conclusion, context=context.row)

    def _parse_context(self, hypotheses: tuple[Hypothesis, ...]) -> _ParsedContext:
        """Add `hypotheses` to the builder; return the last row, node count and shadowing names."""
        names = frozenset(h.name for h in hypotheses if h.name in self.symbols)
        builder, row, node_count = self.builder, -1, 0
        for hypothesis in hypotheses:
            type_ = self._parse_cached(hypothesis.type, names)
            body = self._parse_cached(hypothesis.body, names) if hypothesis.body else -1
            node_count += sum(builder.get_term_size(term) for term in (type_, body) if term >= 0)
            row = builder.intern_hypothesis(
                row, hypothesis.name, type_, body, hypothesis.is_proposition
            )
        return _ParsedContext(row=row, node_count=node_count, shadowing_names=names)

    def _parse_cached(self, text: str, shadowing_names: frozenset[str]) -> int:
        """Return `_parse_term` of `text` in this parser's builder, cached."""
        key = text, shadowing_names
        if (term := self._terms.get(key)) is None:
            term = self._terms[key] = self._parse_term(text, self.builder, shadowing_names)
        return term

    def _parse_term(
        self, text: str, builder: CorpusBuilder, shadowing_names: Container[str] = ()
    ) -> int:
        """Add the term `text` to `builder` and return its row. `shadowing_names` are variables."""
        return TermParser(self._tokenize(text), builder, self.symbols, shadowing_names).parse()

    def parse_statement(self, text: str, builder: CorpusBuilder) -> int:
        """Add the statement `text` to `builder` and return its row, or raise past a limit."""
        term = self._parse_term(text, builder) if len(text) <= _MAX_CHARACTERS else -1
        if term < 0 or builder.get_term_size(term) > limits.MAX_STATE_NODES:
            raise UnreadableStateError(_TOO_MANY_NODES)
        return term
