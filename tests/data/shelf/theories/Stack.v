Inductive stack := Empty | Push (top : nat) (rest : stack).

Fixpoint height s := match s with Empty => 0 | Push _ r => S (height r) end.
Fixpoint onto s t := match s with Empty => t | Push x r => Push x (onto r t) end.
Fixpoint bump s := match s with Empty => Empty | Push x r => Push (S x) (bump r) end.
Fixpoint blank s := match s with Empty => Empty | Push _ r => Push 0 (blank r) end.
Fixpoint weight s := match s with Empty => 0 | Push x r => x + weight r end.

Ltac pile := simpl; congruence.

Lemma onto_empty s : onto s Empty = s.
Proof. induction s. - reflexivity. - pile. Qed.

Lemma onto_assoc s t u : onto (onto s t) u = onto s (onto t u).
Proof. induction s. - reflexivity. - pile. Qed.

Lemma height_onto s t : height (onto s t) = height s + height t.
Proof. induction s. - reflexivity. - pile. Qed.

Lemma height_bump s : height (bump s) = height s.
Proof. induction s. - reflexivity. - pile. Qed.

Lemma height_blank s : height (blank s) = height s.
Proof. induction s. - reflexivity. - pile. Qed.

Lemma bump_onto s t : bump (onto s t) = onto (bump s) (bump t).
Proof. induction s. - reflexivity. - pile. Qed.

Lemma blank_onto s t : blank (onto s t) = onto (blank s) (blank t).
Proof. induction s. - reflexivity. - pile. Qed.

Lemma blank_bump s : blank (bump s) = blank s.
Proof. induction s. - reflexivity. - pile. Qed.

Lemma blank_blank s : blank (blank s) = blank s.
Proof. induction s. - reflexivity. - pile. Qed.

Lemma weight_blank s : weight (blank s) = 0.
Proof. induction s. - reflexivity. - simpl. assumption. Qed.
