"""Forward reasoning for normalization: giving a hypothesis the proof of one of its premises."""

from collections.abc import Iterator

from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.step import Tactic
from whytac.search.terms import Term, match_term

_MAX_HYPOTHESES = 12


def _is_reflexive(statement: Term, bindings: dict[int, Term], binder_count: int) -> bool:
    """Return whether `statement` concludes an equation that `bindings` make trivial."""
    while statement.is_product:
        binder_count += statement.kind == TermKind.FORALL
        statement = statement.arguments[1]
    if not statement.is_equation:
        return False
    _, left, right = statement.arguments
    return any(
        not term.free_depth and match_term(pattern, term, binder_count, dict(bindings))
        for pattern, term in ((left, right), (right, left))
    )


def list_specializations(view: GoalView, rule: ContextEntry) -> list[Tactic]:
    """Return a `specialize` of `rule` for each proof of its first premise that has any."""
    statement, binder_count, premise_number = rule.type, 0, 0
    while statement.is_product:
        premise, body = statement.arguments
        is_premise = statement.kind == TermKind.ARROW
        statement, binder_count = body, binder_count + (not is_premise)
        premise_number += is_premise
        tactics = []
        for proof, bindings in _find_proofs(view, premise, binder_count) if is_premise else ():
            if proof == rule.name or _is_reflexive(body, bindings, binder_count):
                continue
            if premise_number == 1 and len(bindings) == binder_count:
                application = f"({rule.name} {'_ ' * binder_count}{proof})"
                tactics.append(Tactic("specialize", (application,)))
            elif proof != "eq_refl":
                arguments = (rule.name, f"with ({premise_number} := {proof})")
                tactics.append(Tactic("specialize", arguments))
            if proof == "eq_refl" and tactics:
                break
        if tactics:
            return tactics
    return []


def _find_proofs(
    view: GoalView, premise: Term, binder_count: int
) -> Iterator[tuple[str, dict[int, Term]]]:
    """Yield `eq_refl` and each hypothesis if it proves an instance of `premise`, with that."""
    bindings: dict[int, Term] = {}
    if premise.is_equation:
        term, pattern = sorted(premise.arguments[1:], key=lambda side: side.free_depth)
        if not term.free_depth and match_term(pattern, term, binder_count, bindings):
            yield "eq_refl", bindings
    for entry in view.propositions:
        if match_term(premise, entry.type, binder_count, bindings := {}):
            yield entry.name, bindings


def list_rules(view: GoalView) -> list[ContextEntry]:
    """Return the newest local hypotheses that are products, induction hypotheses first."""
    rules = [entry for entry in view.local_propositions if entry.type.is_product]
    return sorted(rules[:_MAX_HYPOTHESES], key=lambda entry: not entry.is_induction_hypothesis)
