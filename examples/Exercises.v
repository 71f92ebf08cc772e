(* Exercises with gaps. Try `whytac suggest`, `whytac why` and `whytac prove` on this file. *)
Require Import List.
Import ListNotations.

Fixpoint total (l : list nat) : nat :=
  match l with [] => 0 | x :: rest => x + total rest end.

Fixpoint copies (x n : nat) : list nat :=
  match n with 0 => [] | S m => x :: copies x m end.

Lemma copies_length x n : length (copies x n) = n.
Proof.
  induction n as [|n shorter].
  - reflexivity.
  - simpl. admit.
Admitted.

Lemma relay (P Q R : Prop) (onward : P -> Q -> R) (both : P /\ Q) : R.
Proof.
  destruct both as [p q].
  admit.
Admitted.

Lemma total_zeros n : total (copies 0 n) = 0.
Proof.
  admit.
Admitted.
