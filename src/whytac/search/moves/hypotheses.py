"""Moves that use a hypothesis: backward, forward, and as a rewrite rule."""

import itertools
import string
from collections.abc import Iterator

from whytac.corpus import labels
from whytac.corpus.symbols import TermKind
from whytac.rules.unary import UnaryPredicate
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.move import Move, create_move, define_generator
from whytac.search.step import Tactic
from whytac.search.terms import Term

_MAX_HYPOTHESES = 14
_MAX_PAIRS = 24


def _generate_rewrites(view: GoalView, entry: ContextEntry) -> Iterator[Move]:
    """Yield the rewrites with `entry`, in either direction, in the conclusion or everywhere."""
    statement = entry.type.get_conclusion()
    if len(statement.arguments) < 2 or statement.has_head(labels.AND, labels.OR, labels.EXISTS):
        return
    left, right = statement.arguments[-2:]
    for is_reversed, pattern, predicate in (
        (False, left, UnaryPredicate.LEFT_IN_GOAL),
        (True, right, UnaryPredicate.RIGHT_IN_GOAL),
    ):
        is_constant = pattern.kind == TermKind.CONSTRUCT and not pattern.variables
        evidence = {"its generator: rewrites a constant": is_constant and not pattern.free_depth}
        rewrite = view.scope.create_rewrite(entry.name, is_reversed=is_reversed)
        if entry.satisfies(predicate):
            yield create_move(rewrite, evidence=evidence)
            if entry.type.is_product:
                yield create_move(Tactic(f"e{rewrite.name}", (entry.name,)), "try eassumption")
            if any(term.free_depth for term in view.conclusion_subterms):
                yield create_move(Tactic(f"setoid_{rewrite.name}", (entry.name,)))
        if statement.has_head(labels.EQ, labels.IFF):
            for target in view.local_propositions[:_MAX_HYPOTHESES]:
                if target is not entry and _may_occur(pattern, target.type):
                    clause = f"in {target.name}"
                    tactic = view.scope.create_rewrite(
                        entry.name, is_reversed=is_reversed, clause=clause
                    )
                    yield create_move(tactic, evidence=evidence)


def _generate_joint_rewrites(view: GoalView) -> Iterator[Move]:
    """Yield, for each direction, one step that rewrites with every induction hypothesis."""
    entries = [
        entry
        for entry in view.local_propositions
        if entry.is_induction_hypothesis and entry.type.get_conclusion().is_equation
    ]
    for is_reversed in (False, True) if len(entries) > 1 else ():
        rewrites = (
            view.scope.create_rewrite(entry.name, is_reversed=is_reversed) for entry in entries
        )
        first, *others = rewrites
        # A conditional rewrite leaves side conditions, in which the later ones find nothing.
        tried = (
            Tactic(f"try {tactic.format()}", alternatives=(tactic.format(),)) for tactic in others
        )
        yield create_move(first, *tried)


def _may_occur(pattern: Term, term: Term) -> bool:
    """Return whether `term` contains `pattern`, or its head if `pattern` has bound variables."""
    if pattern.free_depth:
        return any(subterm.name == pattern.name for subterm in term.iterate_subterms())
    return pattern.variables <= term.variables and pattern in term.iterate_subterms()


@define_generator("hypothesis")
def generate_hypothesis_uses(view: GoalView) -> Iterator[Move]:
    """Yield `apply`, `eapply`, `destruct` and `rewrite` with the newest hypotheses."""
    if view.conclusion.is_product:
        return
    yield from _generate_joint_rewrites(view)
    for entry in view.propositions[:_MAX_HYPOTHESES]:
        name, statement = (entry.name,), entry.type.get_conclusion()
        if entry.type.is_product or statement.kind == TermKind.CONST:
            yield create_move(Tactic("apply", name))
            yield create_move(Tactic("eapply", name), "try eassumption")
            yield create_move(Tactic("eapply", name))
        if statement.has_head(labels.NOT, labels.FALSE) and not view.conclusion.has_head(
            labels.FALSE
        ):
            yield create_move("exfalso", Tactic("eapply", name), "try eassumption")
        if entry.type.is_product and statement.has_head(labels.AND, labels.OR, labels.EXISTS):
            yield create_move(Tactic("edestruct", name), "try eassumption")
        yield from _generate_rewrites(view, entry)


@define_generator("hypothesis-forward")
def generate_forward_steps(view: GoalView) -> Iterator[Move]:
    """Yield `apply H in H2` where a premise of `H` has the head of `H2`, and instantiations."""
    if view.conclusion.is_product:
        return
    entries = view.propositions[:_MAX_HYPOTHESES]
    pairs = (
        (rule, target)
        for rule, target in itertools.permutations(entries, 2)
        if not target.is_section_variable and target.type.name in _list_premise_heads(rule.type)
    )
    for rule, target in itertools.islice(pairs, _MAX_PAIRS):
        clause = f"in {target.name}"
        yield create_move(Tactic("apply", (rule.name,), clause=clause))
        yield create_move(Tactic("eapply", (rule.name,), clause=clause), "try eassumption")
    for entry in view.local_propositions[:_MAX_HYPOTHESES]:
        if names := _find_namesakes(view, entry.type):
            yield create_move(Tactic("specialize", (f"({entry.name} {' '.join(names)})",)))
    for fact in view.facts.hypotheses[:_MAX_HYPOTHESES]:
        for instance in view.facts.instantiate_fact(fact):
            yield create_move(Tactic("specialize", (instance,)))


def _find_namesakes(view: GoalView, statement: Term) -> list[str]:
    """Return the names of the leading binders of `statement`, if the context has them all."""
    names = []
    while statement.kind == TermKind.FORALL:
        names.append(statement.name)
        statement = statement.arguments[1]
    # Coq adds digits to the name of a binder if the context has that name.
    names = [name if name in view.context else name.rstrip(string.digits) for name in names]
    return names if all(name in view.context for name in names) else []


def _list_premise_heads(statement: Term) -> list[str]:
    """Return the head names of the premises of `statement`, and of the sides of an `iff`."""
    heads = []
    while statement.is_product:
        premise, body = statement.arguments
        heads += [premise.name] * (statement.kind == TermKind.ARROW)
        statement = body
    return heads + [side.name for side in statement.arguments] * statement.has_head(labels.IFF)
