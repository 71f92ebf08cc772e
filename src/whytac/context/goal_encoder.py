"""Encoding live goals, with the steps that led to them, as queries for a ranker."""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from whytac.coq.environment import CoqEnvironment
from whytac.coq.recording.lemmas import query_statements
from whytac.coq.recording.state_parser import StateParser
from whytac.coq.recording.trace import Trace, TraceStep
from whytac.coq.syntax.term_parser import TERM_TOKEN, TermParser
from whytac.corpus.goal import Goal
from whytac.corpus.incremental import IncrementalCorpus
from whytac.corpus.symbols import get_base_name
from whytac.corpus.tables import ProofState
from whytac.ranking.examples import MAX_ANCESTORS, Query
from whytac.ranking.live_queries import AncestorStep, LiveQueryBuilder

# A subterm with this many tokens or more has no recorded text.
_SUBTERM_TOKEN_LIMIT = 400
_MAX_CACHED_SUBTERM_TABLES = 32


class TracedGoal(NamedTuple):
    """A goal, with the step that produced it if there is one."""

    goal: Goal
    parent: ParentStep | None = None


class ParentStep(NamedTuple):
    """`tactic`, run on `source`, made `subgoal_count` goals; this is the one at `branch_index`."""

    source: TracedGoal
    tactic: str
    branch_index: int
    subgoal_count: int


def find_parent_step(trace: Trace, goal_index: int) -> ParentStep | None:
    """Return the step of `trace` that produced the open goal at `goal_index`, with its ancestors.

    Return None if no step produced it, or if that step's state was not recorded.
    """
    chain: list[tuple[Goal, TraceStep, int]] = []
    index, end = trace.get_parent_index(goal_index), len(trace.steps)
    open_siblings = trace.parent_indices[:goal_index].count(index)
    while index >= 0 and len(chain) < MAX_ANCESTORS and (goal := trace.steps[index].state):
        earlier_siblings = sum(step.previous == index for step in trace.steps[index:end])
        chain.append((goal, trace.steps[index], open_siblings + earlier_siblings))
        index, end, open_siblings = trace.steps[index].previous, index, 0
    parent = None
    for goal, step, branch_index in reversed(chain):
        parent = ParentStep(
            source=TracedGoal(goal=goal, parent=parent),
            tactic=step.tactic,
            branch_index=branch_index,
            subgoal_count=step.subgoals,
        )
    return parent


class Subterm(NamedTuple):
    """A subterm's fully explicit text, and the variables in it that are bound outside it."""

    text: str
    bound_variables: tuple[str, ...]


class _SpanParser(TermParser):
    """A parser that records in `subterms` the source text of each term that it interns."""

    subterms: dict[int, Subterm]

    def intern_node(self, symbol: str, children: list[int], start: int) -> int:
        """Return the row of the node parsed since token `start`, and record its text if new."""
        term = super().intern_node(symbol, children, start)
        if term not in self.subterms and self.position - start < _SUBTERM_TOKEN_LIMIT:
            tokens = self.tokens[start : self.position]
            bound = tuple(name for name in self.bound if name in tokens)
            self.subterms[term] = Subterm(text=" ".join(tokens), bound_variables=bound)
        return term


class GoalEncoder:
    """Encodes the goals of the proof open in `environment`, and is that proof's `NameResolver`."""

    def __init__(self, environment: CoqEnvironment) -> None:
        self._corpus = IncrementalCorpus()
        self._query_builder = LiveQueryBuilder(self._corpus)
        self._state_parser = StateParser(environment.document, self._corpus)
        self._state_parser.clear_name_cache(environment.document.history[-1].scope.sections)
        self._get_state = functools.cache(self._parse_state)
        self._get_subterms = functools.lru_cache(_MAX_CACHED_SUBTERM_TABLES)(self._parse_subterms)
        self._get_constant_name = functools.cache(self._find_constant_name)
        self._environment = environment
        self._shortest_names: dict[tuple[str, str], str] = {}

    def encode_query(self, goal: TracedGoal) -> Query:
        """Return the query for `goal`; raise UnreadableStateError if a state exceeds a limit."""
        ancestors = [
            AncestorStep(
                state=self._get_state(step.source.goal),
                tactic=step.tactic,
                branch_index=step.branch_index,
                subgoal_count=step.subgoal_count,
            )
            for step in reversed(list(_iterate_ancestors(goal)))
        ]
        return self._query_builder.build_query(self._get_state(goal.goal), ancestors)

    def find_subterms(self, goal: Goal) -> dict[int, Subterm]:
        """Return the subterms of an encoded `goal`, by the `term` field of its query's nodes."""
        return self._get_subterms(goal)

    def format_argument(self, goal: Goal, term: int) -> str:
        """Return `term` of `goal` as a tactic argument; "" if too long or with a bound variable."""
        subterm = self.find_subterms(goal).get(term)
        if subterm is None or subterm.bound_variables:
            return ""
        text = subterm.text.replace("( ", "(").replace(" )", ")")
        return f"({text})" if " " in text or text[0] == "@" else text

    def resolve_constant(self, symbol: str) -> str:
        """Return the name by which Coq printed `symbol`, a global of an encoded goal."""
        return self._get_constant_name(symbol)

    def resolve_lemma(self, library: str, name: str, last_written: str) -> str:
        """Return the shortest name in scope for the lemma `library.name`, or else `name`."""
        self.prefetch_lemmas([(library, name)])
        return self._shortest_names[library, name]

    def prefetch_lemmas(self, lemmas: Iterable[tuple[str, str]]) -> None:
        """Look up, in one query, the shortest names of `lemmas`: pairs of library and name."""
        # The standard library's root depends on the version, and Coq needs only the rest.
        paths = {
            (library, name): f"{library.removeprefix('Coq.')}.{name}"
            for library, name in lemmas
            if (library, name) not in self._shortest_names
        }
        shortest = self._environment.find_shortest_names([*paths.values()])
        self._shortest_names |= {key: shortest.get(path, key[1]) for key, path in paths.items()}
        self._prefer_aliases([key for key in paths if not key[0].startswith("Coq.")])

    def _prefer_aliases(self, lemmas: Iterable[tuple[str, str]]) -> None:
        """Name each of `lemmas` by its base name, if that is an imported alias in its library.

        MathComp exports `GRing.addrC` as `addrC`, a second constant with the same statement.
        """
        names = {key: self._shortest_names[key] for key in lemmas}
        aliases = {key: get_base_name(name) for key, name in names.items() if "." in name}
        queried = [*dict.fromkeys([*aliases.values(), *(names[key] for key in aliases)])]
        printed = {
            item.name: item for item in query_statements(self._environment.document, queried)
        }
        for key, alias in aliases.items():
            found, original = printed.get(alias), printed.get(names[key])
            is_equivalent = found and original and found.statement == original.statement
            if found and is_equivalent and found.path.startswith(f"{key[0]}."):
                self._shortest_names[key] = alias

    def _parse_state(self, goal: Goal) -> ProofState:
        """Resolve the global names in `goal`, and return its rows in the corpus."""
        self._state_parser.resolve_goal_names([goal])
        return self._state_parser.parse_state(goal)

    def _parse_subterms(self, goal: Goal) -> dict[int, Subterm]:
        """Parse each term of `goal` again, and return the text of every subterm."""
        subterms: dict[int, Subterm] = {}
        hypothesis_names = {hypothesis.name for hypothesis in goal.hypotheses}
        for text in dict.fromkeys(goal.iterate_terms()):
            tokens, symbols = TERM_TOKEN.findall(text), self._state_parser.symbols
            parser = _SpanParser(tokens, self._corpus, symbols, hypothesis_names)
            parser.subterms = subterms
            parser.parse()
        return subterms

    def _find_constant_name(self, symbol: str) -> str:
        """Return the first name that was resolved to `symbol`."""
        return next(name for name, other in self._state_parser.symbols.items() if other == symbol)


def _iterate_ancestors(goal: TracedGoal) -> Iterator[ParentStep]:
    """Yield up to `MAX_ANCESTORS` steps that led to `goal`, the latest first."""
    for _ in range(MAX_ANCESTORS):
        if goal.parent is None:
            return
        yield goal.parent
        goal = goal.parent.source
