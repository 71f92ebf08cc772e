(* Every statement here is false. *)
Require Import List NArith ZArith String Sorted Permutation.
Import ListNotations.

Record interval := { low : nat; high : nat }.
Definition width (i : interval) := high i - low i.

Inductive rose (A : Type) := Rose : A -> list (rose A) -> rose A.
Arguments Rose {A}.
Fixpoint mirror {A} (t : rose A) : rose A :=
  match t with Rose x children => Rose x (rev (map mirror children)) end.

Inductive node := Branch : forest -> node
with forest := Empty : forest | More : node -> forest -> forest.
Definition drop_first (n : node) :=
  match n with Branch (More _ (More t rest)) => Branch (More t rest) | _ => n end.

Inductive even : nat -> Prop := even_O : even 0 | even_S n : odd n -> even (S n)
with odd : nat -> Prop := odd_S n : even n -> odd (S n).

Inductive term := Const (n : nat) | Plus (a b : term).
Inductive evaluates : term -> nat -> Prop :=
| evaluates_const n : evaluates (Const n) n
| evaluates_plus a b m n : evaluates a m -> evaluates b n -> evaluates (Plus a b) (m + n).

Fixpoint all {A : Type} (P : A -> Prop) (l : list A) : Prop :=
  match l with [] => True | x :: rest => P x /\ all P rest end.
Definition injective {A B} (f : A -> B) := forall x y, f x = f y -> x = y.
Definition registers := nat -> nat.

Lemma closed : 2 + 2 = 5. Admitted.
Lemma binary_natural : forall n : N, (N.succ (N.pred n) = n)%N. Admitted.
Lemma binary_positive : forall p : positive, (p < p * p)%positive. Admitted.
Lemma integer : forall z : Z, (z <> 0 -> Z.abs z = z)%Z. Admitted.
Lemma strings : forall s t : string, (s ++ t = t ++ s)%string. Admitted.
Lemma pairs : forall p : option bool * nat, fst p = None -> snd p < 3. Admitted.
Lemma record : forall i, low i + width i = high i. Admitted.
Lemma nested : forall A (t : rose A), mirror t = t. Admitted.
Lemma mutual : forall n, drop_first n = n. Admitted.
Lemma mutual_predicate : forall m n, odd m -> odd n -> odd (m + n). Admitted.
Lemma computed_index : forall a b n, evaluates (Plus a b) n -> evaluates a n. Admitted.
Lemma recursive_predicate : forall l, all (fun x => x < 2) l -> List.length l < 3. Admitted.
Lemma unfolded : injective (fun n => n / 2). Admitted.
Lemma function_alias : forall (r : registers) x y, x <= y -> r x <= r y. Admitted.
Lemma propositions : forall P Q : Prop, (P -> Q) -> Q -> P. Admitted.
Lemma predicates : forall (P : nat -> Prop) l, Exists P l -> Forall P l. Admitted.
Lemma bounded : forall l, (forall i, i < List.length l -> nth i l 0 <= i) -> list_sum l < 2. Admitted.
Lemma inclusion : forall l m : list nat, incl l m -> List.length l <= List.length m. Admitted.
Lemma no_witness : forall n, exists m, n = 2 * m. Admitted.
Lemma witness : forall a b : Z, (a | b)%Z -> (a <= b)%Z. Admitted.
Lemma distinct : forall l m : list nat, NoDup l -> NoDup m -> NoDup (l ++ m). Admitted.
Lemma sorted : forall l, Sorted le l -> Sorted le (rev l). Admitted.
Lemma permutation : forall l m : list nat, Permutation l m -> l = m. Admitted.
Lemma no_permutation : forall l, Permutation (map (fun x => 1 - x) l) l \/ List.length l <> 3. Admitted.
Lemma equivalence : forall a b, a * b = 0 <-> a = 0 /\ b = 0. Admitted.
Lemma large : forall l : list bool, List.length l < 13. Admitted.

Lemma mid_proof : forall l : list nat, rev l = l.
Proof.
  induction l as [|x l IH]; [reflexivity|]. set (tail := rev l).
  admit.
Admitted.

Section Removal.
  Variable A : Type.
  Hypothesis eq_dec : forall x y : A, {x = y} + {x <> y}.
  Variable limit : nat.
  Hypothesis limit_positive : 0 < limit.
  Definition trim (x : A) l := firstn limit (remove eq_dec x l).

  Lemma in_section : forall x l, ~ In x l -> trim x l = l. Admitted.
End Removal.
