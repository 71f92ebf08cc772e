"""The tactics that may close a goal at once."""

from whytac.context.goal_encoder import TracedGoal
from whytac.corpus.environment import StateId
from whytac.discovery.view import SequentView
from whytac.refuting import terms
from whytac.search.goal_view import GoalView
from whytac.search.step import Step, Tactic
from whytac.tactics.templates import PremiseUsage

TRIVIAL_CLOSERS: list[Step] = [
    (Tactic(name),) for name in ("reflexivity", "assumption", "discriminate", "contradiction")
]
_COMPOUND_CONNECTIVES = ("or", "and", "iff", "not", "ex")
_MAX_LIBRARY_LEMMAS = 8


def list_solvers(view: SequentView) -> list[Step]:
    """Return the decision procedures and the searches that the goal's symbols call for."""
    theory = view.theory
    propositions = [view.conclusion, *view.hypotheses.values()]
    nodes = [item for root in propositions for item in terms.iterate_subterms(root)]
    paths = {theory.get_path(node) for node in nodes}
    has_arithmetic = any(map(theory.is_arithmetic, nodes)) or (
        theory.has_lia and "Coq.Init.Datatypes.S" in paths
    )
    deciders = ["congruence", *["lia"] * has_arithmetic]
    solvers = [Tactic(name) for name in ("auto", *deciders)]
    goals = terms.iterate_subterms(view.conclusion)
    predicates = dict.fromkeys(item.name for item in goals if theory.is_derivation(item))
    constructors = [
        c for name in predicates for c in theory.signature.get_inductive(name).constructors
    ]
    has_rule = any(rule.premises for rule in view.rules)
    if constructors:
        solvers.append(
            Tactic("eauto using", tuple(constructors), ", ", has_optional_arguments=True)
        )
    elif has_rule or theory.get_connective(view.conclusion) == "ex":
        solvers.append(Tactic("eauto"))
    has_implication = view.facts != view.ground_hypotheses
    if has_implication or any(
        theory.get_connective(node) in _COMPOUND_CONNECTIVES for node in nodes
    ):
        alternatives = ("tauto", *(f"intuition {name}" for name in deciders))
        solver = deciders[0] if len(deciders) == 1 else f"({' || '.join(deciders)})"
        solvers.append(Tactic(f"intuition {solver}", alternatives=alternatives))
    if has_arithmetic and any(path.endswith((".mul", ".pow")) for path in paths):
        solvers.append(Tactic("nia"))
    return [(solver,) for solver in solvers]


def list_library_closers(view: SequentView, state: StateId) -> list[Step]:
    """Return steps that may prove the statement of `view`, at `state`, by an existing lemma."""
    facts = GoalView(view.theory.scope, TracedGoal(goal=view.goal), state).facts
    steps: list[Step] = []
    for fact, sizes in facts.match_lemmas():
        if len(steps) >= _MAX_LIBRARY_LEMMAS:
            break
        application = Tactic("apply", (fact.name,))
        if sizes[PremiseUsage.CONCLUSION]:
            steps.append(
                (application, Tactic("assumption")) if fact.has_premise else (application,)
            )
        elif sizes[PremiseUsage.LEFT] and sizes[PremiseUsage.RIGHT] and not fact.has_premise:
            steps.append((Tactic("symmetry"), application))
    return steps
