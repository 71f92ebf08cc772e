"""A step as rules see it: the family of its main tactic, and what that tactic is applied to."""

import functools
from dataclasses import dataclass
from enum import Enum

import numpy as np

from whytac.corpus.symbols import TermKind, get_base_name
from whytac.premises.global_nodes import append_globals
from whytac.rules.unary import UnaryPredicate
from whytac.search.facts import Fact
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.scoring.call import TacticCall, parse_call
from whytac.search.terms import Term


class SubjectKind(Enum):
    """What a tactic's first argument is. The value is its placeholder in a family's name."""

    VARIABLE = "$x"
    TERM = "$t"
    HYPOTHESIS = "$H"
    LEMMA = "$L"
    DEFINITION = "$f"


_TAKES_TERM = frozenset({"induction", "induction using", "destruct", "exists", "generalize"})
_TAKES_TARGET = frozenset({"apply", "rewrite", "rewrite <-"})
_TAKES_SUBJECT = _TAKES_TERM.union(
    _TAKES_TARGET,
    ("inversion", "injection", "specialize", "unfold", "pose proof", "eauto using", "auto using"),
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Subject:
    """The first argument of a tactic, which is written `name`."""

    kind: SubjectKind
    name: str
    # A variable, a term, or an occurrence of a definition, if the goal has it.
    term: Term | None = None
    # A variable or a hypothesis.
    entry: ContextEntry | None = None
    # A hypothesis or a lemma. Its nodes start with those of the goal.
    fact: Fact | None = None

    def satisfies(self, predicate: UnaryPredicate) -> bool:
        """Return whether it is a hypothesis or a lemma of which `predicate` holds."""
        return bool(self._unary_mask & predicate)

    @functools.cached_property
    def _unary_mask(self) -> int:
        """The bits of the predicates that hold of its statement."""
        return int(self.fact.nodes["unary_mask"][self.fact.root]) if self.fact else 0


@dataclass(frozen=True, eq=False)
class Action:
    """A tactic of `family`, applied to `subject` and in the hypothesis `target`."""

    family: str
    subject: Subject | None = None
    target: ContextEntry | None = None
    reverted: frozenset[str] = frozenset()
    remembers: bool = False
    # The first argument of a tactic that rules give no subject, and the hypothesis after `in`.
    other_arguments: tuple[str, str] = ("", "")

    @property
    def key(self) -> tuple[str, str | Term, str]:
        """What two steps share if they do the same thing, however they prepare it."""
        subject, (argument, target) = self.subject, self.other_arguments
        if subject and subject.kind is SubjectKind.TERM and subject.term:
            return self.family, subject.term, target
        return self.family, get_base_name(subject.name) if subject else argument, target


def resolve_lemma(view: GoalView, name: str) -> Subject | None:
    """Return the lemma that is written `name` as a subject at the goal of `view`, or None."""
    if (index := view.scope.find_lemma(name)) < 0:
        return None
    trees = view.scope.context.get_premise_selector().premises.trees
    nodes, roots = append_globals(
        view.query.nodes, trees, np.array([index]), np.zeros(1, np.int64), np.ones(1, bool)
    )
    return Subject(kind=SubjectKind.LEMMA, name=name, fact=Fact(view, nodes, int(roots[0]), index))


class ActionResolver:
    """Resolves the steps at the goal of `view`. Equal calls have the same `Action` object."""

    def __init__(self, view: GoalView) -> None:
        self._view = view
        self._resolve_call = functools.cache(self._create_action)
        self._resolve_name = functools.cache(self._create_named_subject)

    def resolve_step(self, text: str) -> Action:
        """Return the action of the step `text`."""
        call = parse_call(text)
        term = self._view.terms_by_text.get(call.argument) if call.name in _TAKES_TERM else None
        return self._resolve_call(call, term)

    def _create_action(self, call: TacticCall, term: Term | None) -> Action:
        """Return the action of `call`, whose argument is known to denote `term`, if that is set."""
        location = call.target if call.target in self._view.context else ""
        if call.name not in _TAKES_SUBJECT or not call.argument:
            # The arguments of `intros` only give names.
            argument = "" if call.name == "intros" else call.argument
            return Action(call.name, other_arguments=(argument, location))
        subject = self._resolve_subject(call, term)
        target = self._view.context.get(call.target) if call.name in _TAKES_TARGET else None
        family = f"{call.name} {subject.kind.value}{' in $H2' * bool(target)}"
        return Action(family, subject, target, call.reverted, call.remembers, ("", location))

    def _resolve_subject(self, call: TacticCall, term: Term | None) -> Subject:
        """Return the subject of `call`. One that cannot be resolved has only a kind and a name."""
        view = self._view
        if call.name == "unfold":
            constants = (t for t in view.subterms if t.kind in (TermKind.CONST, TermKind.VAR))
            name = get_base_name(call.head)
            term = next((t for t in constants if get_base_name(t.name) == name), None)
            return Subject(kind=SubjectKind.DEFINITION, name=call.head, term=term)
        if term and not term.is_variable:
            return Subject(kind=SubjectKind.TERM, name=call.argument, term=term)
        subject = self._resolve_name(call.head) if call.head else None
        if subject and (subject.fact or call.argument == call.head):
            return subject
        if call.name in _TAKES_TERM:
            return Subject(kind=SubjectKind.TERM, name=call.argument)
        return Subject(kind=SubjectKind.LEMMA, name=call.head)

    def _create_named_subject(self, name: str) -> Subject | None:
        """Return the hypothesis, the variable or the lemma that is written `name`, or None."""
        view = self._view
        if not (entry := view.context.get(name)):
            return resolve_lemma(view, name)
        if entry.is_proposition:
            fact = Fact(view, view.query.nodes, entry.root)
            return Subject(kind=SubjectKind.HYPOTHESIS, name=name, entry=entry, fact=fact)
        term = next((t for t in view.subterms if t.is_variable and t.name == name), None)
        return Subject(kind=SubjectKind.VARIABLE, name=name, entry=entry, term=term)
