Require Import Stack.

Fixpoint tower n := match n with 0 => Empty | S m => Push 0 (tower m) end.

Lemma height_tower n : height (tower n) = n.
Proof. induction n. - reflexivity. - pile. Qed.

Lemma blank_tower n : blank (tower n) = tower n.
Proof. induction n. - reflexivity. - pile. Qed.

Lemma tower_sum n m : onto (tower n) (tower m) = tower (n + m).
Proof. induction n. - reflexivity. - pile. Qed.

Lemma tower_height s : tower (height s) = blank s.
Proof. induction s. - reflexivity. - pile. Qed.

Lemma height_bump_tower n : height (bump (tower n)) = n.
Proof. rewrite height_bump. apply height_tower. Qed.

Lemma empty_or_push s : s = Empty \/ exists x r, s = Push x r.
Proof. destruct s as [|x r]; [left; reflexivity | right; exists x, r; reflexivity]. Qed.

Lemma push_not_empty x r : Push x r <> Empty.
Proof. intro H. discriminate H. Qed.
