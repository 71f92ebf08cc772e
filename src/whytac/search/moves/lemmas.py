"""Moves that apply, or rewrite with, the lemmas that bear on a goal."""

import functools
import itertools
import math
from collections.abc import Iterator

from whytac.corpus.nodes import Connective, hash_label
from whytac.premises.selection import find_matching_hypotheses
from whytac.search.facts import IS_TRUE
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, create_library_move, create_move, define_generator
from whytac.search.step import Tactic
from whytac.tactics.templates import PremiseUsage

_MAX_MATCHES, _MAX_HYPOTHESIS_MATCHES, _MAX_TARGETS = 24, 5, 5
_MAX_UNMATCHED, _MAX_FORWARD_LEMMAS, _MAX_NORMALIZING_EQUATIONS = 70, 60, 8
_MAX_WITH_LEMMAS, _MAX_WITH_VARIABLES = 4, 5
_SPECIFICATIONS = ("Coq.Init.Datatypes.BoolSpec", "Coq.Init.Datatypes.CompareSpec")
_DESTRUCTIBLE = {
    Connective.OR,
    Connective.EXISTS,
    Connective.AND,
    *map(hash_label, _SPECIFICATIONS),
}


def _describe_match(rank: int, size: int) -> dict[str, float]:
    """Return the evidence for the lemma at `rank`, from 1, whose match fixes `size` nodes."""
    return {"the lemma: rank": math.log(rank), "the lemma: fit": math.log(size)}


def _list_directions(sizes: list[int]) -> list[tuple[bool, int]]:
    """Return whether each matching side in `sizes` is the right one, and the size of its match."""
    sides = (False, sizes[PremiseUsage.LEFT]), (True, sizes[PremiseUsage.RIGHT])
    return [(is_reversed, size) for is_reversed, size in sides if size]


@define_generator("lemma")
def generate_lemma_uses(view: GoalView) -> Iterator[Move]:
    """Yield `apply` and `rewrite` with the relevant lemmas that match the conclusion."""
    matches = list(itertools.islice(view.facts.match_lemmas(), _MAX_MATCHES))
    has_binder = any(term.free_depth for term in view.conclusion_subterms)
    applicable = [fact for fact, sizes in matches if sizes[PremiseUsage.CONCLUSION]]
    for rank, (fact, sizes) in enumerate(matches, 1):
        name = (fact.name,)
        if size := sizes[PremiseUsage.CONCLUSION]:
            create = functools.partial(create_move, evidence=_describe_match(rank, size))
            yield create(Tactic("apply", name))
            if fact.has_premise:
                yield create(Tactic("eapply", name), "try eassumption")
                yield create(Tactic("eapply", name))
            if fact.has_premise and fact in applicable[:_MAX_WITH_LEMMAS]:
                for entry in view.variables[:_MAX_WITH_VARIABLES]:
                    yield create(Tactic("apply", name, clause=f"with {entry.name}"))
        for is_reversed, size in _list_directions(sizes):
            create = functools.partial(create_move, evidence=_describe_match(rank, size))
            rewrite = view.scope.create_rewrite(fact.name, is_reversed=is_reversed)
            yield create(rewrite)
            if fact.has_premise and not is_reversed:
                yield create(Tactic("erewrite", name), "try eassumption")
            if has_binder and not view.conclusion.is_product:
                yield create(Tactic(f"setoid_{rewrite.name}", name))


@define_generator("normal-form")
def generate_normal_forms(view: GoalView) -> Iterator[Move]:
    """Yield a move that rewrites with the relevant shrinking equations until none applies."""
    if view.conclusion.is_product:
        return
    equations = (fact for fact in view.facts.lemmas if fact.is_equation and not fact.has_premise)
    shrinking = (fact for fact in equations if (sizes := fact.get_operand_sizes())[1] < sizes[0])
    names = [fact.name for fact in itertools.islice(shrinking, _MAX_NORMALIZING_EQUATIONS)]
    if len(names) > 1:
        separator = " " if view.scope.uses_ssreflect else ", "
        optional = tuple(f"?{name}" for name in names)
        tactic = Tactic("rewrite", optional, separator, has_optional_arguments=True)
        yield create_move(tactic)


def _get_arities(view: GoalView) -> dict[int, int]:
    """Return the largest arity of each function in the conclusion, by its `name` hash."""
    nodes = view.query.nodes[: view.query.nodes["end"][0]]
    return dict(sorted(nodes[nodes["arity"] > 0][["name", "arity"]].tolist()))


@define_generator("algebraic-law")
def generate_law_rewrites(view: GoalView) -> Iterator[Move]:
    """Yield rewrites with lemmas such as `commutative add`, the form of ssreflect's laws."""
    if view.conclusion.is_product or not view.scope.uses_ssreflect:
        return
    arities = _get_arities(view)
    laws = (
        fact
        for fact in view.facts.lemmas
        if any(arities.get(name, 0) > arity for name, arity in fact.list_operations())
    )
    for rank, fact in enumerate(itertools.islice(laws, _MAX_MATCHES), 1):
        for is_reversed, estimate in ((False, 0.2), (True, 0.06)):
            rewrite = view.scope.create_rewrite(fact.name, is_reversed=is_reversed)
            yield create_library_move(estimate / math.sqrt(rank), rewrite)


@define_generator("lemma-unification")
def generate_unified_uses(view: GoalView) -> Iterator[Move]:
    """Yield `apply` and `rewrite` with relevant lemmas that match only in their head symbol.

    Coq's unification may still find a match, through definitions, coercions, canonical structures
    and type classes. A lemma that states `is_true b` rewrites `b` to `true`.
    """
    if view.conclusion.is_product:
        return
    heads = _get_arities(view)
    goal_head = int(view.query.nodes["name"][int(view.conclusion.has_head(IS_TRUE))])
    matches = dict(view.facts.match_lemmas())
    tactics = []
    for fact in view.facts.lemmas[:_MAX_UNMATCHED]:
        sizes, (head, left_head, right_head) = matches.get(fact, (0, 0, 0)), fact.get_heads()
        if head == goal_head and not sizes[PremiseUsage.CONCLUSION] and not fact.is_equation:
            tactics.append(Tactic("apply", (fact.name,)))
        if left_head in heads and not sizes[PremiseUsage.LEFT]:
            tactics.append(view.scope.create_rewrite(fact.name))
        if right_head in heads and not sizes[PremiseUsage.RIGHT] and fact.is_equation:
            tactics.append(view.scope.create_rewrite(fact.name, is_reversed=True))
    yield from (Move(step=(tactic,), timing_group="unification") for tactic in tactics)


@define_generator("fixed-lemma")
def generate_fixed_uses(view: GoalView) -> Iterator[Move]:
    """Yield every use of the lemmas, matching or not. It is for a scope with only a few."""
    for fact in () if view.conclusion.is_product else view.facts.lemmas[:_MAX_MATCHES]:
        yield create_move(view.scope.create_rewrite(fact.name))
        yield create_move(view.scope.create_rewrite(fact.name, is_reversed=True))
        yield create_move(Tactic("apply", (fact.name,)))


@define_generator("lemma-forward")
def generate_forward_uses(view: GoalView) -> Iterator[Move]:
    """Yield lemmas applied to hypotheses, rewrites in hypotheses, and splits on lemma instances."""
    if view.conclusion.is_product:
        return
    nodes, names = view.query.nodes, view.query.hypotheses
    applications = (
        (fact, names[root])
        for fact in view.facts.lemmas[:_MAX_FORWARD_LEMMAS]
        if fact.has_specific_premise
        for root in find_matching_hypotheses(fact.nodes, fact.root, nodes).tolist()
        if names[root] not in view.scope.section_variables
    )
    for fact, target in itertools.islice(applications, _MAX_MATCHES):
        tactic = Tactic(
            "eapply",
            (fact.name,),
            clause=f"in {target}",
            alternatives=(f"apply {fact.name} in {target}",),
        )
        yield create_move(tactic, "try eassumption", max_subgoals=2)
    targets = (entry for entry in view.local_propositions if not entry.type.is_product)
    for entry in itertools.islice(targets, _MAX_TARGETS):
        matches = (m for m in view.facts.match_lemmas(entry.root) if m[0].is_equation)
        for rank, (fact, sizes) in enumerate(itertools.islice(matches, _MAX_HYPOTHESIS_MATCHES), 1):
            for is_reversed, size in _list_directions(sizes):
                clause = f"in {entry.name}"
                rewrite = view.scope.create_rewrite(
                    fact.name, is_reversed=is_reversed, clause=clause
                )
                if fact.conclusion["name"] == Connective.IFF:
                    rewrite = Tactic("apply", (fact.name,), clause=clause)
                yield create_move(rewrite, evidence=_describe_match(rank, size))
    splits = (item for item in view.facts.instances if item[1].conclusion["name"] in _DESTRUCTIBLE)
    for instance, _ in itertools.islice(splits, _MAX_MATCHES):
        yield create_move(Tactic("destruct", (instance,)), "try assumption")
