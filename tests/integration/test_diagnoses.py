"""`why` names the cause of a failure, and offers only fixes that Coq accepts."""

import pytest
from helpers import is_compilable, run_whytac_json, write_files

import whytac
from whytac.rendering import goals, markdown

PRELUDE = """Fixpoint triple n := match n with 0 => 0 | S k => S (S (S (triple k))) end.
Fixpoint pour n total := match n with 0 => total | S k => pour k (S total) end.
Definition ninefold n := triple (triple n).
Inductive even : nat -> Prop := zero : even 0 | skip n : even n -> even (S (S n)).
"""
# The line on which a test's own text starts.
FIRST_LINE = PRELUDE.count("\n") + 1
POURING = """Lemma pour_sum n total : pour n total = n + total.
Proof. induction n as [|n IH].
- reflexivity.
- simpl."""
FUNCTION = "Lemma same (f : nat -> nat) (E : forall x, f x = x)"


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with whytac.Session(tmp_path_factory.mktemp("diagnoses") / "Scratch.v") as session:
        yield session


def explain_tactic(session, text, tactic):
    source = PRELUDE + text
    return session.why(tactic, source.count("\n") + 1, text=source)


def get_diagnosis(session, text, tactic):
    (diagnosis,) = explain_tactic(session, text, tactic).diagnoses
    return diagnosis


def list_fix_texts(diagnosis):
    return [fix.text for fix in diagnosis.fixes]


@pytest.mark.parametrize(
    ("statement", "tactic", "kind", "expected_fix", "expected_conclusion"),
    [
        (
            ": triple (S a) = 9",
            "rewrite H",
            "needs_simplification",
            "simpl; rewrite H",
            "S (S (S b)) = 9",
        ),
        (
            ": ninefold a = 9",
            "rewrite H",
            "needs_simplification",
            "unfold ninefold; rewrite H",
            "triple b = 9",
        ),
        (
            "(K : triple (S a) = 9) : False",
            "rewrite H in K",
            "needs_simplification",
            "simpl in K; rewrite H in K",
            "False",
        ),
        (": b < 9", "rewrite H", "wrong_direction", "rewrite <- H", "triple a < 9"),
        (": triple a < 9", "rewrite <- H", "wrong_direction", "rewrite H", "b < 9"),
        ("(K : triple a < 9) : False", "rewrite H", "wrong_location", "rewrite H in K", "False"),
        ("(K : 1 < 9) : triple a < 9", "rewrite H in K", "wrong_location", "rewrite H", "b < 9"),
    ],
)
def test_the_term_that_rewrite_seeks_is_located(
    session, statement, tactic, kind, expected_fix, expected_conclusion
):
    diagnosis = get_diagnosis(session, f"Lemma sample a b (H : triple a = b) {statement}.", tactic)
    (fix,) = diagnosis.fixes
    assert (diagnosis.kind, fix.text, fix.replaces) == (kind, expected_fix, tactic)
    assert (fix.action, fix.line, fix.closes_goal) == ("replace_tactic", FIRST_LINE, False)
    assert [goal.conclusion for goal in fix.leaves] == [expected_conclusion]


def test_the_failing_step_of_a_sequence_is_fixed(session):
    text = "Goal forall a b, triple a = b -> triple (S a) = 3 + b."
    (fix,) = get_diagnosis(session, text, "intros a b H; rewrite H; reflexivity").fixes
    assert (fix.text, fix.closes_goal) == ("intros a b H; simpl; rewrite H; reflexivity", True)


def test_a_quantified_term_is_rewritten_after_intros(session):
    diagnosis = get_diagnosis(session, f"{FUNCTION} : forall y, f y <= y.", "rewrite E")
    assert (diagnosis.kind, list_fix_texts(diagnosis)) == ("under_binder", ["intros; rewrite E"])
    assert "`f _` occurs only under a binder" in diagnosis.message


def test_setoid_rewrite_comes_with_its_import(session):
    (fix,) = get_diagnosis(session, f"{FUNCTION} : exists y, f y = 3.", "rewrite E").fixes
    assert (fix.text, fix.tactic) == ("Require Import Setoid", "setoid_rewrite E")
    assert fix.leaves[0].conclusion == "exists y : nat, y = 3"


def test_a_binder_that_no_tactic_passes_has_no_fix(session):
    diagnosis = get_diagnosis(session, f"{FUNCTION} : (fun y => S (f y)) = S.", "rewrite E")
    assert (diagnosis.kind, diagnosis.fixes) == ("under_binder", [])


def test_an_absent_term_is_not_blamed_on_a_binder_or_on_the_direction(session):
    # `rewrite <- E` works, but only because its pattern is a variable.
    explanation = explain_tactic(session, f"{FUNCTION} n : n = 2 /\\ exists y, y = 3.", "rewrite E")
    assert explanation.error and explanation.diagnoses == []


@pytest.mark.parametrize(
    ("statement", "tactic", "expected_words", "expected_fixes"),
    [
        (": (0 + a, 5) = (a, 7)", "reflexivity", "the left has `5` where the right has `7`", []),
        (
            "(H : a = b) : triple a = triple b",
            "reflexivity",
            "the left has `a` where the right has `b`",
            ["rewrite H; reflexivity"],
        ),
        (
            "(H : a = b) : b = a",
            "assumption",
            "`H` has `a` where the goal has `b`",
            ["symmetry; assumption"],
        ),
        (
            "(H : a = b) : S a = S b",
            "exact H",
            "`H` has `a` where the goal has `S a`",
            ["f_equal; exact H"],
        ),
        (
            "(E : a = b) (H : even b) : even a",
            "apply H",
            "`H` has `b` where the goal has `a`",
            ["rewrite E; apply H"],
        ),
        (
            "(H : forall x, x <= a + b) : 2 <= a + b",
            "exact H",
            "only `apply` fills in",
            ["apply H"],
        ),
        (": a + b <= a + a", "apply le_n", "has `a + b` where the goal has `a + a`", []),
        (
            "(H : a = S b) : False",
            "apply eq_add_S in H",
            "`eq_add_S` needs `S n` where `H` has `a`",
            [],
        ),
    ],
)
def test_the_differing_subterm_is_named(session, statement, tactic, expected_words, expected_fixes):
    diagnosis = get_diagnosis(session, f"Lemma sample (a b : nat) {statement}.", tactic)
    assert diagnosis.kind == "mismatch" and expected_words in diagnosis.message
    assert list_fix_texts(diagnosis) == expected_fixes
    assert all(fix.closes_goal for fix in diagnosis.fixes)


def test_an_undetermined_variable_gets_eapply(session):
    text = "Lemma chain (a b c : nat) (H : a = b) (K : b = c) : a = c."
    diagnosis = get_diagnosis(session, text, "apply eq_trans")
    assert diagnosis.kind == "missing_instance" and "`y`" in diagnosis.message
    assert list_fix_texts(diagnosis) == ["eapply eq_trans; eassumption"]


def test_a_fix_that_qed_would_refuse_is_not_offered(session):
    text = """Section Hidden. Variables a b : nat. Hypothesis H : a = b.
    Lemma flipped : b = a. Proof using a b."""
    assert get_diagnosis(session, text, "exact H").fixes == []


def test_a_fixed_induction_hypothesis_is_repaired_at_the_induction(session, tmp_path):
    diagnosis = get_diagnosis(session, POURING, "rewrite IH")
    (fix,) = diagnosis.fixes
    assert diagnosis.kind == "fixed_variable" and "fixed to this `total`" in diagnosis.message
    assert (fix.action, fix.line, fix.column) == ("replace_step", FIRST_LINE + 1, 8)
    assert fix.text == "revert total; induction n as [|n IH]; intros total"
    edited = f"{POURING.replace(fix.replaces, fix.text)} {fix.tactic}. auto. Qed."
    assert is_compilable(write_files(tmp_path, {"Edited.v": PRELUDE + edited}))


@pytest.mark.parametrize(
    ("text", "tactic", "expected_text", "expected_tactic"),
    [
        (
            "Goal forall total n, pour n total = n + total. induction n; simpl. reflexivity.",
            "rewrite IHn",
            "intros total n; revert total; induction n; intros total",
            "rewrite IHn",
        ),
        (
            """Lemma cancel extra a b (H : triple a = triple b) : a + extra = b + extra.
            induction a. destruct b; easy. destruct b. easy. simpl. f_equal.""",
            "exact IHa",
            "revert b H; induction a; intros b H",
            "apply IHa",
        ),
        (
            """Section Local. Variable k : nat. Lemma local n t : pour n t = n + t + k - k.
            induction n (* cases *) as
            [|n IH]. 2: { simpl.""",
            "rewrite IH",
            "revert t; induction n as [|n IH]; intros t",
            "rewrite IH",
        ),
    ],
)
def test_only_the_necessary_variables_are_generalized(
    session, text, tactic, expected_text, expected_tactic
):
    (fix,) = get_diagnosis(session, text, tactic).fixes
    assert (fix.text, fix.tactic) == (expected_text, expected_tactic)


def test_generalization_is_not_blamed_where_it_does_not_help(session):
    text = "Lemma bound n m : n <= n + m. induction n. apply le_0_n."
    assert get_diagnosis(session, text, "apply IHn").kind == "mismatch"


@pytest.mark.parametrize(
    ("statement", "expected_fix"),
    [
        ("n t : pour n t = n + t", "revert t; induction n; intros t"),
        ("n m (H : triple n = triple m) : n = m", "revert m H; induction n; intros m H"),
    ],
)
def test_an_induction_that_fixes_a_changing_variable_is_reported(session, statement, expected_fix):
    diagnosis = get_diagnosis(session, f"Lemma sample {statement}.", "induction n")
    assert (diagnosis.kind, list_fix_texts(diagnosis)) == ("fixed_variable", [expected_fix])


@pytest.mark.parametrize(
    ("tactic", "expected_fix"),
    [("induction H", "remember (S n) as index eqn:E; induction H"), ("destruct H", "inversion H")],
)
def test_a_forgotten_index_comes_with_a_counterexample(session, tactic, expected_fix):
    diagnosis = get_diagnosis(session, "Lemma positive n (H : even (S n)) : n <> 0.", tactic)
    assert (diagnosis.kind, list_fix_texts(diagnosis)) == ("forgotten_index", [expected_fix])
    assert diagnosis.subgoal.conclusion == "n <> 0"
    assert diagnosis.counterexample.assignment == [whytac.AssignedValue("n", "0")]


def test_a_false_disjunct_is_refuted(session):
    diagnosis = get_diagnosis(session, "Lemma choice n : n = 0 \\/ n <= S n.", "left")
    assert (diagnosis.kind, list_fix_texts(diagnosis)) == ("false_subgoal", ["right"])
    assert diagnosis.counterexample.assignment == [whytac.AssignedValue("n", "1")]


def test_a_forgotten_test_result_is_kept_with_an_equation(session):
    text = "Lemma guarded n : (if Nat.eqb n 0 then n else 0) = 0."
    diagnosis = get_diagnosis(session, text, "destruct (Nat.eqb n 0)")
    assert list_fix_texts(diagnosis) == ["destruct (Nat.eqb n 0) eqn:E"]


def test_an_alternative_that_is_false_too_is_no_fix(session):
    diagnosis = get_diagnosis(session, "Lemma choice n : n = 0 \\/ 0 < n.", "left")
    assert (diagnosis.kind, diagnosis.fixes) == ("false_subgoal", [])


def test_a_false_goal_is_not_blamed_on_the_tactic(session):
    diagnosis = get_diagnosis(session, "Lemma choice n : n = 0 \\/ n = 1.", "left")
    assert (diagnosis.kind, diagnosis.subgoal) == ("false_goal", None)
    assert diagnosis.counterexample.assignment == [whytac.AssignedValue("n", "2")]


@pytest.mark.parametrize(
    ("statement", "tactic"),
    [
        ("n t : pour n t = n + t", "revert t; induction n"),
        (": forall n t, pour n t = n + t", "induction n"),
        ("n m : n + m = m + n", "induction n"),
        ("n (H : even n) : n <> 1", "induction H"),
        ("n (H : even (S n)) : n <> 0", "remember (S n) as k; induction H"),
        ("n : n = 0 \\/ n <= S n", "right"),
        ("n : n + 0 = n", "admit"),
        ("n : n + 0 = n", "apply qqqqqqq"),
    ],
)
def test_there_is_no_diagnosis_without_a_known_cause(session, statement, tactic):
    assert explain_tactic(session, f"Lemma sample {statement}.", tactic).diagnoses == []


@pytest.mark.parametrize(
    ("tactic", "kind", "expected_fix"),
    [
        ("rewrite Hsam", "unknown_name", "rewrite Hsame"),
        ("simpl in hsame", "unknown_name", "simpl in Hsame"),
        ("unfold ninefld", "unknown_name", "unfold ninefold"),
        ("rewrite (plus_n_0 a)", "unknown_name", "rewrite (plus_n_O a)"),
        ("intors", "unknown_name", "intros"),
        ("rewrte -> Hsame", "unknown_name", "rewrite -> Hsame"),
        ("rewrite (plus_n_O c)", "not_introduced", "intros c; rewrite (plus_n_O c)"),
    ],
)
def test_an_unbound_name_is_corrected(session, tactic, kind, expected_fix):
    text = "Lemma sample a b (Hsame : a = b) : forall c, ninefold a = c."
    diagnosis = get_diagnosis(session, text, tactic)
    assert (diagnosis.kind, list_fix_texts(diagnosis)) == (kind, [expected_fix])


def test_a_corrected_name_that_fails_is_no_fix(session):
    diagnosis = get_diagnosis(session, "Goal 1 = 2.", "reflexivty")
    assert "`reflexivity`" in diagnosis.message and diagnosis.fixes == []


@pytest.mark.parametrize(
    ("statement", "tactic", "module", "closes_goal"),
    [
        ("a b : a + b = b + a", "lia", "Lia", True),
        ("a b : a + b = b + a", "ring", "Arith", True),
        ("a b : a + b = b + a", "apply Nat.add_comm", "Arith", True),
        ("(l : list nat) : app l nil = l", "apply app_nil_r", "List", True),
        ("n (H : even (S n)) : n <> 0", "dependent induction H", "Program.Equality", False),
    ],
)
def test_a_missing_import_is_checked_and_undone(session, statement, tactic, module, closes_goal):
    text = f"Lemma sample {statement}.\nProof. idtac."
    explanation = explain_tactic(session, text, tactic)
    (diagnosis,) = explanation.diagnoses
    (fix,) = diagnosis.fixes
    assert (diagnosis.kind, fix.action) == ("missing_import", "insert_command")
    assert (fix.text, fix.line, fix.tactic) == (f"Require Import {module}", FIRST_LINE, tactic)
    assert fix.closes_goal == closes_goal
    assert explain_tactic(session, text, tactic).error == explanation.error


@pytest.mark.parametrize(
    ("text", "tactic", "expected_words"),
    [
        ("Lemma wrong a : a < a.", "lia", "but it fails then too"),
        (
            "Definition rev (l : list nat) := l. Goal forall l, app (rev l) nil = rev l.",
            "apply app_nil_r",
            "would hide names",
        ),
    ],
)
def test_an_import_that_does_not_help_is_no_fix(session, text, tactic, expected_words):
    diagnosis = get_diagnosis(session, text, tactic)
    assert (diagnosis.kind, diagnosis.fixes) == ("missing_import", [])
    assert expected_words in diagnosis.message


def test_a_goal_that_is_not_in_focus_is_replayed(session):
    text = "Lemma both a b : True /\\ a + b = b + a. split. - exact I."
    (fix,) = get_diagnosis(session, text, "lia").fixes
    assert fix.closes_goal


def test_fixes_are_rendered_for_the_terminal_and_the_editor(session, capsys):
    explanation = explain_tactic(session, POURING, "rewrite IH")
    goals.print_explanation("Scratch.v", explanation, show_prolog=False)
    expected = (
        f"on line {FIRST_LINE + 1}, write `revert total; induction n as [|n IH]; intros total` "
        "for `induction n as [|n IH]`; then `rewrite IH` leaves 1 goal."
    )
    assert expected in " ".join(capsys.readouterr().out.split())
    assert expected in markdown.format_explanation(explanation)


def test_json_has_the_diagnoses(tmp_path):
    path = write_files(tmp_path, {"Choice.v": "Lemma choice n : n = 0 \\/ n <= S n."})
    (diagnosis,) = run_whytac_json("why", f"{path}:1", "left")["diagnoses"]
    assert diagnosis["counterexample"]["assignment"] == [{"name": "n", "value": "1"}]
    assert [fix["text"] for fix in diagnosis["fixes"]] == ["right"]
