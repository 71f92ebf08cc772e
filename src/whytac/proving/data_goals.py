"""Distinguishing a goal that asks for plain data from one that carries a specification.

A type carries a specification if it is a proposition, a function into such a type, or an inductive
type each of whose constructors has an argument that carries one and no unconstrained data
argument. So `sig`, `sumbool`, `reflect` and a record of laws do, and `option (sig P)` does not.
"""

from whytac.context.section_variables import CommandRunner, run_on_goal
from whytac.coq.environment import CoqEnvironment
from whytac.corpus.environment import StateId

_MAX_TYPE_DEPTH = 5
# Ltac has no arithmetic, and numerals depend on the open scopes, so depth is a chain of products.
_FUEL = "forall _ : Prop, " * _MAX_TYPE_DEPTH + "Prop"
_IS_PROPOSITION = """
    lazymatch goal with |- ?G =>
      let sort := type of G in let sort := eval hnf in sort in
      lazymatch sort with Prop => idtac | SProp => idtac end
    end"""
# A family of types applied to a value, as in `P n` or `le_in_type n m`.
_IS_FAMILY = """
    lazymatch goal with |- _ ?x =>
      let T := type of x in let T := eval hnf in T in
      lazymatch T with Set => fail | Prop => fail | Type => fail | _ => idtac end
    end"""
_IS_INHABITED = f"""solve [ do {_MAX_TYPE_DEPTH} (
    intros; hnf; intros; first [ assumption | exact (forall P : Prop, P) | constructor ] ) ]"""


def _format_specification_test(*, is_theorem: bool) -> str:
    """Return a tactic that succeeds if its goal carries a specification.

    With `is_theorem`, a family of types applied to a value counts as a relation, not as data.
    """
    tactic = f"""
    let rec specified fuel :=
      first [ {_IS_PROPOSITION}
      | hnf; lazymatch goal with
        | |- forall x : ?D, _ => intro; specified fuel
        | |- ?T => first [ {_IS_FAMILY if is_theorem else "fail"}
          | lazymatch fuel with forall _ : _, ?rest =>
              let x := fresh in
              assert (forall x : T, Prop); [ intro x; case x; arguments rest Set | ]
            end ]
        end ]
    with arguments fuel seen :=
      let check A := assert_succeeds (assert A; [ specified fuel | ]) in
      lazymatch goal with
      | |- forall _ : ?A, ?B => check A; intro; arguments fuel Prop
      | |- forall x : ?A, _ =>
          tryif check A then (intro; arguments fuel Prop) else (intro; arguments fuel seen)
      | _ => lazymatch seen with Prop => idtac end
      end
    in let fuel := constr:({_FUEL}) in specified fuel"""
    return " ".join(tactic.split())


def is_data_goal(
    environment: CoqEnvironment, state: StateId, goal_index: int, *, is_theorem: bool
) -> bool:
    """Return whether the goal at `goal_index` of `state` is plain data.

    `is_theorem` tells whether the proof was opened by `Lemma` or one of its synonyms.
    """
    tactics = (_IS_PROPOSITION, _format_specification_test(is_theorem=is_theorem))
    return all(
        environment.run_query(state, f"{goal_index + 1}: ({tactic}).").error for tactic in tactics
    )


def is_inhabited_data(send: CommandRunner, constant: str) -> bool:
    """Return whether the type of `constant` is plain data with an obvious inhabitant.

    Assuming such a constant proves nothing false.
    """
    statement = f"ltac:(let T := type of (@{constant}) in exact T)"
    is_specified = _format_specification_test(is_theorem=False)
    tactic = f"tryif assert_succeeds ({is_specified}) then fail else {_IS_INHABITED}"
    return run_on_goal(send, statement, f"({tactic})").error is None
