"""One goal as the move generators see it. Each property is computed on first use."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from whytac.context.goal_encoder import TracedGoal
from whytac.corpus import labels
from whytac.corpus.environment import StateId
from whytac.corpus.goal import UNQUALIFIED_NAME, Goal, anonymize_binders
from whytac.corpus.symbols import GLOBAL_KINDS, TermKind
from whytac.ranking.examples import Query
from whytac.ranking.ranker import RankedTactic, Ranking
from whytac.rules.unary import UnaryPredicate
from whytac.search.facts import FactSelector
from whytac.search.file_proofs import INDUCTION
from whytac.search.scope import SearchScope
from whytac.search.terms import Term
from whytac.tactics.lexer import get_token_texts

_MAX_RANKED_TACTICS = 60
_NOT_DERIVATIONS = (labels.AND, labels.OR, labels.EXISTS, labels.EQ, labels.FALSE, labels.TRUE)
_SPLIT_SUBJECT = re.compile(r"\b(?:induction|destruct|elim|case):? ([\w']+)")
# Larger subterms make unreadable arguments.
MAX_ARGUMENT_SIZE = 120


@dataclass(frozen=True, kw_only=True, slots=True)
class ContextEntry:
    """A hypothesis or a variable, whose `type` is at index `root` of the query's nodes."""

    name: str
    type: Term
    root: int
    is_proposition: bool
    has_body: bool
    # The names that occur in its type or its body.
    dependencies: frozenset[str]
    is_section_variable: bool
    unary_mask: int
    is_induction_hypothesis: bool

    @property
    def is_derivation(self) -> bool:
        """Whether it is a proof of an inductive predicate other than a connective."""
        is_inductive = self.is_proposition and self.type.kind == TermKind.IND
        return is_inductive and not self.type.has_head(*_NOT_DERIVATIONS)

    def satisfies(self, predicate: UnaryPredicate) -> bool:
        """Return whether the rule `predicate` holds of it."""
        return bool(self.unary_mask & predicate)


def _find_globals(goal: Goal, term: str) -> set[str]:
    """Return the names in the printed `term` that are neither bound nor declared in `goal`."""
    names = set(UNQUALIFIED_NAME.findall(anonymize_binders(term)))
    return names.difference((entry.name for entry in goal.hypotheses), ["forall", "_"])


class GoalView:
    """The terms of `traced.goal`, the ranker's tactics for it, and the relevant facts.

    The goal is the first in focus at `state`.
    """

    def __init__(self, scope: SearchScope, traced: TracedGoal, state: StateId) -> None:
        self.scope, self.traced, self.goal, self.state = scope, traced, traced.goal, state
        # The term that each result of `format_argument` denotes.
        self.terms_by_text: dict[str, Term] = {}
        # The arguments in the user's notation that Coq has been asked about.
        self.written_arguments: set[str] = set()
        # Set it if the trivial closers fail, which saves asking Coq what they would show.
        self.is_known_nontrivial = False

    @functools.cached_property
    def query(self) -> Query:
        """The goal as flat nodes. Raises `UnreadableStateError` past a limit."""
        return self.scope.context.encoder.encode_query(self.traced)

    @functools.cached_property
    def _rows(self) -> dict[int, int]:
        """The corpus row of each subterm, by its key. Rows depend on the names of binders."""
        return dict(self.query.nodes[["hash", "term"]].tolist())

    def find_node(self, term: Term, start: int = 0) -> int:
        """Return the index of the first occurrence of `term` in the query's nodes from `start`."""
        return start + int((self.query.nodes["hash"][start:] == term.key).argmax())

    def get_term(self, root: int) -> Term:
        """Return the term at index `root` of the query's nodes."""
        return self.scope.terms.convert_term(self.query.corpus, self.query.nodes, root)

    @functools.cached_property
    def conclusion(self) -> Term:
        """The goal's conclusion."""
        return self.get_term(0)

    @functools.cached_property
    def context(self) -> dict[str, ContextEntry]:
        """The context by name, oldest first."""
        masks, restated = self.query.nodes["unary_mask"], set(self._iterate_restated_goals())
        return {
            hypothesis.name: ContextEntry(
                name=hypothesis.name,
                type=self.get_term(root),
                root=root,
                is_proposition=hypothesis.is_proposition,
                has_body=hypothesis.body is not None,
                dependencies=self.get_term(root).variables.union(
                    UNQUALIFIED_NAME.findall(hypothesis.body or "")
                ),
                is_section_variable=hypothesis.name in self.scope.section_variables,
                unary_mask=int(masks[root]),
                is_induction_hypothesis=hypothesis.is_proposition
                and (hypothesis.name.startswith("IH") or hypothesis.name in restated),
            )
            for hypothesis, root in zip(self.goal.hypotheses, self.query.hypotheses, strict=True)
        }

    def _iterate_restated_goals(self) -> Iterator[str]:
        """Yield, for each induction, the last hypothesis it added with all globals of its goal."""
        traced = self.traced
        while parent := traced.parent:
            if INDUCTION.search(parent.tactic):
                source = parent.source.goal
                expected = _find_globals(source, source.conclusion)
                names = {entry.name for entry in source.hypotheses}
                added = [entry for entry in traced.goal.hypotheses if entry.name not in names]
                # The induction may have introduced binders, whose types its hypothesis lacks.
                for entry in (entry for entry in added if not entry.is_proposition):
                    expected -= _find_globals(source, entry.type)
                # Where Coq's own names are in use, they decide.
                if expected and not any(entry.name.startswith("IH") for entry in added):
                    restated = [e for e in added if expected <= _find_globals(source, e.type)]
                    # A subderivation may have those globals too, and comes before its hypothesis.
                    yield from (entry.name for entry in restated[-1:])
            traced = parent.source

    @functools.cached_property
    def propositions(self) -> list[ContextEntry]:
        """The hypotheses that are proofs, newest first."""
        return [entry for entry in reversed(self.context.values()) if entry.is_proposition]

    @functools.cached_property
    def local_propositions(self) -> list[ContextEntry]:
        """The `propositions` that are not hypotheses of a section, which most proofs ignore."""
        return [entry for entry in self.propositions if not entry.is_section_variable]

    @functools.cached_property
    def parameters(self) -> frozenset[str]:
        """The names of the context entries that the types of other variables depend on."""
        entries = (entry for entry in self.context.values() if not entry.is_proposition)
        return frozenset().union(*(entry.type.variables for entry in entries))

    @functools.cached_property
    def variables(self) -> list[ContextEntry]:
        """The context entries that are data and not types, newest first."""
        return [
            entry
            for entry in reversed(self.context.values())
            if not entry.is_proposition and entry.type.get_conclusion().kind != TermKind.SORT
        ]

    @functools.cached_property
    def conclusion_subterms(self) -> list[Term]:
        """The distinct subterms of the conclusion, in preorder."""
        return list(self.conclusion.iterate_subterms())

    @functools.cached_property
    def subterms(self) -> list[Term]:
        """The distinct subterms of the conclusion, and then of `local_propositions`."""
        others = (entry.type.iterate_subterms() for entry in self.local_propositions)
        return list(dict.fromkeys(itertools.chain(self.conclusion_subterms, *others)))

    @functools.cached_property
    def used_variables(self) -> frozenset[str]:
        """The variables that occur in the conclusion or in a local proposition."""
        return self.conclusion.variables.union(*(e.type.variables for e in self.local_propositions))

    @functools.cached_property
    def global_paths(self) -> frozenset[str]:
        """The paths of the globals in `subterms`."""
        return frozenset(term.name for term in self.subterms if term.kind in GLOBAL_KINDS)

    @functools.cached_property
    def ranking(self) -> Ranking:
        """The learned ranking at the goal."""
        return self.scope.context.ranker.rank(self.query)

    @functools.cached_property
    def ranked_tactics(self) -> list[RankedTactic]:
        """The ranker's best tactics, best first."""
        return list(itertools.islice(self.ranking, _MAX_RANKED_TACTICS))

    @functools.cached_property
    def facts(self) -> FactSelector:
        """The lemmas and quantified hypotheses that bear on the goal."""
        return FactSelector(self)

    def is_parameter_term(self, term: Term) -> bool:
        """Return whether `term` has variables, all of them `parameters`, as a coercion has."""
        return bool(term.variables) and term.variables <= self.parameters

    def iterate_history(self) -> Iterator[str]:
        """Yield the steps that led to the goal, the latest first."""
        parent = self.traced.parent
        while parent:
            yield parent.tactic
            parent = parent.source.parent

    @functools.cached_property
    def used_names(self) -> frozenset[str]:
        """The tokens of the steps that led to the goal."""
        return frozenset(get_token_texts(" ".join(self.iterate_history())))

    def list_indices(self, entry: ContextEntry) -> list[Term]:
        """Return the indices of the derivation `entry` that are not types; none for another."""

        def is_type(term: Term) -> bool:
            other = self.context.get(term.name) if term.kind == TermKind.VAR else None
            sort = other and other.type.get_conclusion().kind == TermKind.SORT
            return bool(sort) or term.kind == TermKind.IND

        if not entry.is_derivation:
            return []
        arguments = entry.type.arguments[self.scope.count_parameters(entry.type) :]
        return [term for term in arguments if not is_type(term)]

    def count_splits(self, name: str) -> int:
        """Return how many splits of a value of the same type led to the variable `name`."""
        count, parent = 0, self.traced.parent
        type_ = next((entry.type for entry in self.goal.hypotheses if entry.name == name), "")
        while parent:
            types = {entry.name: entry.type for entry in parent.source.goal.hypotheses}
            split = _SPLIT_SUBJECT.search(parent.tactic)
            if split and types.get(split[1]) == type_ and (name == split[1] or name not in types):
                count, name = count + 1, split[1]
            elif name not in types:
                break
            parent = parent.source.parent
        return count

    def format_argument(self, term: Term) -> str:
        """Return `term` as a tactic's argument, or an empty string if it is open or too large."""
        text = self._format_term(term)
        self.terms_by_text[text] = term
        return text

    def _format_term(self, term: Term) -> str:
        """Return the result of `format_argument`."""
        if term.free_depth or term.size > MAX_ARGUMENT_SIZE or term.kind == TermKind.EVAR:
            return ""
        if term.kind not in GLOBAL_KINDS and term.kind != TermKind.VAR:
            return self.scope.context.encoder.format_argument(
                self.goal, self._rows.get(term.key, -1)
            )
        name = self.scope.get_head_name(term)
        if not term.arguments:
            return name
        arguments = [*map(self._format_term, term.arguments)]
        prefix = "" if term.kind == TermKind.VAR else "@"
        return f"({prefix}{name} {' '.join(arguments)})" if all(arguments) else ""

    def create_fresh_name(self, stem: str) -> str:
        """Return `stem`, with a numeric suffix if the context already has that name."""
        names = itertools.chain([stem], (f"{stem}{index}" for index in itertools.count()))
        return next(name for name in names if name not in self.context)
