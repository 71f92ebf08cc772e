"""Coq's automation, given the relevant lemmas or their instances."""

from collections.abc import Iterator

from whytac.corpus.nodes import Connective
from whytac.corpus.symbols import TermKind
from whytac.search.facts import Fact
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, define_generator
from whytac.search.moves.closers import create_closer, list_deciders
from whytac.search.step import Tactic
from whytac.tactics.lexer import get_tactic_name

# How many facts each attempt gets.
_FACT_COUNTS = (5, 14, 40)
_MAX_HINT_CANDIDATES, _MAX_EQUATION_CANDIDATES = 60, 60


def _is_usable_hint(fact: Fact) -> bool:
    """Return whether Coq takes `fact` as a hint, and it does not apply to every equality."""
    if fact.conclusion["name"] == Connective.EQ and fact.has_premise:
        sizes = fact.get_operand_sizes()
        return min(sizes) > 1 or max(sizes) > 2 or (fact.has_specific_premise and max(sizes) == 1)
    return bool(fact.conclusion["kind"] != TermKind.REL)


@define_generator("hinted-search")
def generate_hinted_searches(view: GoalView) -> Iterator[Move]:
    """Yield `eauto` with the most relevant lemmas as hints."""
    facts = [*filter(_is_usable_hint, view.facts.lemmas[:_MAX_HINT_CANDIDATES])]
    for count in _FACT_COUNTS if facts else ():
        names = tuple(fact.name for fact in facts[:count])
        tactic = Tactic(
            "eauto using", names, ", ", has_optional_arguments=True, alternatives=("eauto",)
        )
        move = create_closer(tactic)
        move.timing_group = f"{tactic.name} {count}"
        yield move


@define_generator("instances")
def generate_decisions_with_facts(view: GoalView) -> Iterator[Move]:
    """Yield decision procedures after `pose proof` of lemma instances, or of whole equations."""
    if view.conclusion.is_product:
        return
    deciders = list_deciders(view)
    solver = Tactic(
        f"intuition ({' || '.join([*deciders, 'eauto 2'])})",
        alternatives=(
            *deciders,
            "auto",
            "tauto",
            "intuition",
            *(f"intuition {d}" for d in deciders),
        ),
    )
    instances = [text for text, _ in view.facts.instances]
    lemmas = view.facts.lemmas[:_MAX_EQUATION_CANDIDATES]
    equations = [f"@{fact.name}" for fact in lemmas if fact.conclusion["name"] == Connective.EQ]
    # `intuition` splits on every implication, so it gets fewer facts than the others.
    attempts = [
        *((instances, 20, Tactic(name)) for name in deciders[1:]),
        *((instances, count, solver) for count in (6, 14)),
        *((equations, count, Tactic("congruence")) for count in (6, 16)),
    ]
    for facts, count, closer in attempts:
        if facts:
            move = create_closer(*(Tactic("pose proof", (fact,)) for fact in facts[:count]), closer)
            move.timing_group = f"pose proof {get_tactic_name(closer.name)} {count}"
            yield move
