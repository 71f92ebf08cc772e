"""The language bias of reasons: which predicates may explain which tactics.

These are determinations, as in Aleph. They only exclude a condition that describes the operation of
another tactic, and so would be true but irrelevant. Rules that only rank may use any predicate.
"""

from whytac.search.predicates.definition import Domain, OutcomePredicate

_REWRITING = ("rewrite", "rewrite <-")
_BACKWARD = ("apply", "eauto using", "auto using", "pose proof")
_DECISION = ("lia", "nia", "lra", "nra", "ring", "field", "auto with", "order")
_SPLITTING = ("destruct", "induction", "inversion")
# The tactics that introduce one connective are explained by the form of the goal alone.
_FORM_PREDICATES = {
    "split": ("goal_is_conjunction", "goal_is_equivalence", "constructor_concludes"),
    "left": ("goal_is_disjunction", "left_disjunct_follows"),
    "right": ("goal_is_disjunction", "right_disjunct_follows"),
    "intros": ("goal_is_product", "goal_is_negation"),
    "eexists": ("goal_is_existential",),
}
_TACTICS_BY_PREDICATES = {
    "left_matches right_matches simplifies is_equation": _REWRITING,
    "concludes_goal premises_assumed is_constructor is_goal shares_predicate": _BACKWARD,
    "gives_conjunction gives_disjunction gives_witness": ("destruct", "inversion"),
    "clashes same_constructor defines_variable is_contradicted": (
        "destruct",
        "inversion",
        "injection",
    ),
    "hides_structure": ("destruct", "unfold"),
    "is_recursive_derivation is_flat_derivation": _SPLITTING,
    "is_propositional": ("tauto", "intuition", "firstorder"),
    "hypothesis_defines_variable": ("subst",),
    "sides_share_constructor sides_share_function": ("f_equal",),
    "hypothesis_refutes": ("exfalso",),
    "constructor_concludes": ("constructor", "auto", "auto with", "eauto"),
    "describes_term": ("destruct", "pose proof", "eauto using"),
    "reduces reduces_in_hypothesis": ("simpl", "compute", "cbv", "lazy"),
    "is_linear_arithmetic is_nonlinear_arithmetic is_real_arithmetic": _DECISION,
    "unknowns_constrained is_polynomial_equation has_arithmetic_hypothesis": _DECISION,
    "recurses_on recurses_on_in_hypothesis only_recursed_on is_inspected_by": _SPLITTING,
    "goal_is_product goal_is_negation goal_is_equivalence goal_is_disjunction": ("tauto",),
    "is_on_both_sides links_hypothesis": ("generalize", "exists"),
    "shrinks_goal removes_function": (*_REWRITING, "simpl", "apply"),
}
# These qualify another condition, and give no reason alone.
QUALIFIERS = frozenset({"is_equation", "simplifies", "goal_is_false", "unknowns_constrained"})
_TACTICS = {
    name: tactics for names, tactics in _TACTICS_BY_PREDICATES.items() for name in names.split()
}


def may_explain(predicate: OutcomePredicate, family: str) -> bool:
    """Return whether a reason for a step of `family` may have `predicate` as a condition."""
    tactic = family.partition(" $")[0]
    if tactic in _FORM_PREDICATES:
        return predicate.name in _FORM_PREDICATES[tactic]
    # A step in a hypothesis is not about how its lemma fits the conclusion.
    if family.endswith("$H2") and predicate.domain is Domain.STATEMENT:
        return predicate.name == "simplifies" and tactic in _REWRITING
    return predicate.is_explanatory and tactic in _TACTICS.get(predicate.name, (tactic,))
