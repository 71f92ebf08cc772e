"""Scripts that prove `STATEMENT -> False` from a failing case, with stock tactics and no hints."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from whytac.refuting import terms
from whytac.refuting.batches import Case
from whytac.refuting.claim import Claim, TypeVariable, Variable
from whytac.refuting.decision import DecisionCompiler
from whytac.refuting.scratch import ScratchState
from whytac.refuting.signature import Signature

_WITNESS_COUNT = 10
# A tableau search for closed propositions. Hypotheses wait in the goal until they are decomposed;
# one that cannot be stays in the context, and is reverted again once a variable is substituted.
_SEARCH = """\
let revert_all := (idtac; repeat match goal with
  H : ?P |- _ => lazymatch type of P with Prop => revert H end end) in
let witness := (idtac; {witnesses}) in
let rec search depth :=
  let resume := (idtac; subst; revert_all; search depth) in
  let descend := (idtac; lazymatch depth with {S} ?rest => revert_all; search rest end) in
  let use H := (hnf in H; lazymatch type of H with
    | {False} => destruct H
    | {True} => clear H; search depth
    | {and} _ _ => destruct H; resume
    | {or} _ _ => destruct H; resume
    | @{ex} _ _ => destruct H; resume
    | @{eq} _ ?a ?b =>
      tryif first [ is_var a; subst a | is_var b; subst b | vm_compute in H; first
        [ discriminate H | lazymatch type of H with @{eq} _ ?c ?c => clear H end
        | injection H; clear H ] ]
      then resume else search depth
    | {le} _ _ =>
      tryif (vm_compute in H; repeat apply {le_S_n} in H; lazymatch type of H with
        | {le} {O} _ => idtac | {le} _ {O} => inversion H
        | {le} ?a ({S} _) => is_var a; inversion H end; clear H)
      then resume else search depth
{permutation_hypothesis}\
    | forall _ : ?A, _ => let K := fresh in lazymatch type of A with
      | Prop => tryif (assert (K : A); [ clear H; once (search depth) | ])
        then (generalize (H K); clear H K; search depth) else search depth
      | _ => first [ unshelve epose proof (H _) as K; [ witness | clear H; descend ]
        | clear H; search depth ] end
    | _ => tryif (lazymatch depth with {S} _ => vm_compute in H; inversion H; clear H end)
      then (subst; descend) else search depth
    end) in
  let prove := (idtac; lazymatch goal with
    | |- {True} => constructor
    | |- {and} _ _ => split; search depth
    | |- {or} _ _ => (left + right); search depth
    | |- @{ex} _ _ => (eexists; search depth) + (unshelve eexists; [ witness | search depth ])
    | |- @{eq} _ _ _ => first [ vm_compute; reflexivity | reflexivity ]
    | |- {le} _ _ => cbv; repeat apply {le_n_S}; first [ apply {le_0_n} | constructor; fail ]
{permutation_goal}\
    | |- ?P ?a => tryif econstructor then descend else (tryif is_evar a then fail else
      (refine (@{eq_ind} _ _ P _ a _); shelve_unifiable; [ econstructor | ]; descend))
    | |- _ => econstructor; descend
    end) in
  let split_variable := (idtac; revert_all; once (match goal with
    |- context [ ?x ] => is_var x; destruct x end); descend) in
  let step := (hnf; lazymatch goal with
    | |- forall _ : ?A, _ => let H := fresh in intro H; lazymatch type of A with
      Prop => use H | _ => first [ {arithmetic} | search depth ] end
    | |- _ => prove + lazymatch goal with _ : _ |- _ => first [ {arithmetic} | split_variable ] end
    end) in
  idtac; lazymatch goal with |- ?G => tryif has_evar G then step else (once step) end in
revert_all; unshelve (first [ search 4%nat | search 8%nat | search 64%nat ]); repeat constructor"""

# For `Permutation`, equal heads are cancelled, and otherwise the second list is rotated.
_PERMUTATION_HYPOTHESIS = """\
    | @Permutation.Permutation _ _ _ => vm_compute in H; lazymatch type of H with
      | _ (@Datatypes.cons _ ?x _) (@Datatypes.cons _ ?x _) =>
        apply Permutation.Permutation_cons_inv in H; resume
      | _ (@Datatypes.cons _ ?x _) (@Datatypes.cons _ ?y ?m) => first
        [ exfalso; generalize (@Permutation.Permutation_in _ _ _ x H (or_introl Logic.eq_refl));
          clear; search depth
        | generalize (Permutation.Permutation_trans H (Permutation.Permutation_cons_append m y));
          clear H; descend ]
      | _ => apply Permutation.Permutation_length in H; resume end
"""
_PERMUTATION_GOAL = """\
    | |- @Permutation.Permutation _ _ _ => cbv; first
      [ apply Permutation.Permutation_refl | apply Permutation.perm_skip; search depth
      | refine (Permutation.Permutation_trans _
          (Permutation.Permutation_sym (Permutation.Permutation_cons_append _ _))); descend ]
"""


class Disproof(NamedTuple):
    """The statement is applied to `arguments`, and `finisher` closes the resulting goals."""

    arguments: Sequence[str]
    finisher: str

    def list_tactics(self) -> list[str]:
        """Return the three tactics of the proof. The last runs on all goals."""
        instance = " ".join(["H_claim", *self.arguments])
        specialize = f"unshelve epose proof ({instance}) as H_instance; clear H_claim"
        return ["intros H_claim", specialize, self.finisher]

    def format_script(self) -> str:
        """Return the proof as sentences."""
        introduce, specialize, finish = self.list_tactics()
        return f"{introduce}.\n{specialize}.\nall: {textwrap.indent(finish, '  ').lstrip()}."


def list_arguments(claim: Claim, values: Mapping[str, str]) -> list[str]:
    """Return the arguments of the statement, given the text of each variable's value by name."""
    return [
        values[binder.name]
        if isinstance(binder, Variable)
        else (binder.value if isinstance(binder, TypeVariable) else "_")
        for binder in claim.binders
    ]


def create_disproof(
    signature: Signature, claim: Claim, case: Case, compiler: DecisionCompiler
) -> Disproof:
    """Return the general script for `case`, which may or may not succeed.

    Its witnesses are the parts of `case`, and the smallest values of the quantifiers that
    `compiler` has translated.
    """
    witness_domains = compiler.witness_domains
    witnesses = [
        value for domain in witness_domains for value in domain.list_values(_WITNESS_COUNT)
    ]
    parts = [part for value in case for part in (value, *value.iterate_descendants())]
    witnesses += [part for part in parts if part.domain in witness_domains]
    choices = [f"exact {value.format_text()}" for value in dict.fromkeys(witnesses)]
    choices.append("multimatch goal with x : _ |- _ => exact x end")
    finisher = _SEARCH.format(
        witnesses=" + ".join(choices),
        arithmetic="Lia.lia" if signature.has_lia else "fail",
        permutation_hypothesis=_PERMUTATION_HYPOTHESIS if compiler.has_permutation else "",
        permutation_goal=_PERMUTATION_GOAL if compiler.has_permutation else "",
        **signature.standard_names,
    )
    values = {
        item.name: value.format_text() for item, value in zip(claim.variables, case, strict=True)
    }
    return Disproof(list_arguments(claim, values), finisher)


def is_accepted(scratch: ScratchState, statement: str, disproof: Disproof, timeout: float) -> bool:
    """Return whether `disproof` proves `statement -> False` within `timeout` seconds."""
    tactic = "; ".join(f"({tactic})" for tactic in disproof.list_tactics())
    name = terms.create_variable("whytac_disproof")
    negation = f"forall _ : ({statement}), Init.Logic.False"
    return not scratch.send(f"Definition {name} : {negation} := ltac:({tactic}).", timeout).error
