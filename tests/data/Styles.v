(* One proof in each style that the recorder must follow. *)
Require Import Program.Tactics.

Lemma sequenced (A B : Prop) : A /\ B -> B /\ A.
Proof. intros [a b]; split; [exact b | exact a]. Qed.

Lemma selected : True /\ 1 = 1.
Proof. split. 2: reflexivity. 1: { exact I. } Qed.

Lemma undone (n : nat) : n = n /\ True.
Proof. split; try (symmetry; fail); constructor. Qed.

Lemma defaulted (A : Prop) : A -> A /\ A.
Proof with assumption. intro. split... Qed.

Lemma admitted : False.
Proof. exfalso. Admitted.

Lemma aborted : False.
Proof. exfalso. Abort.

Section Local.
  Variable P : Prop.
  Hypothesis holds : P.
  Lemma in_section : P \/ False. Proof. left. (* a. b *) exact holds. Qed.
End Local.

Module Type Pointed. Parameter t : Type. Parameter point : t. End Pointed.
Module Facts (M : Pointed).
  Lemma in_functor : exists x : M.t, x = x. Proof. exists M.point. trivial. Qed.
End Facts.

Inductive even : nat -> Prop := Zero : even 0 | Next n : odd n -> even (S n)
with odd : nat -> Prop := Later n : even n -> odd (S n).
Lemma mutual n : even n -> True with other n : odd n -> True.
Proof. - intros. exact I. - intros. exact I. Qed.

Obligation Tactic := idtac.
Program Definition positive : {n : nat | n > 0} := 1.
Next Obligation. apply le_n. Qed.

Require Import ssreflect.
Lemma reflected (A B : Prop) : A /\ B -> B /\ A.
Proof. case=> a b; split; last by []. by []. Qed.

From Ltac2 Require Import Ltac2.
Lemma second : True /\ True.
Proof. split; exact I. Qed.
