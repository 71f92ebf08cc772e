import itertools
import random
import re
import time
from pathlib import Path

import msgspec
import pytest
from helpers import is_compilable, run_whytac, run_whytac_json, write_files
from prove_helpers import FEW_CALLS, list_statuses, prove_source

import whytac
from whytac.coq.environment import CoqEnvironment
from whytac.coq.verifier import ProofVerifier
from whytac.corpus.goal import Goal
from whytac.refuting.tester import QUICK_ROUND_COUNT, GoalTester
from whytac.refuting.verification import verify_counterexample

WRONG = (Path(__file__).parents[1] / "data" / "refuting" / "Wrong.v").read_text()


def refute_source(directory, source, **options):
    """Return the results of `refute` for `source`, by lemma."""
    with whytac.Session(write_files(directory, {"Claims.v": source})) as session:
        return {result.lemma: result for result in session.refute(**{"timeout": 30, **options})}


def get_assignment(result):
    """Return the value of each variable of `result`, by name."""
    return {item.name: item.value for item in result.assignment}


@pytest.fixture(scope="module")
def wrong_results(tmp_path_factory):
    return refute_source(tmp_path_factory.mktemp("wrong"), WRONG)


def test_each_false_statement_is_refuted(wrong_results):
    expected = dict.fromkeys(re.findall(r"Lemma (\w+)", WRONG), "refuted")
    assert {name: result.status for name, result in wrong_results.items()} == expected


def test_scripts_compile_against_the_lemmas_own_statements(wrong_results, tmp_path):
    disproofs = [
        f"Goal ltac:(let T := type of @{name} in exact T) -> False.\n{result.script}\nQed."
        for name, result in wrong_results.items()
        if name != "mid_proof"
    ]
    result = wrong_results["mid_proof"]
    disproofs.append(f"Goal ({result.statement}) -> False.\n{result.script}\nQed.")
    assert is_compilable(write_files(tmp_path, {"Checked.v": "\n".join([WRONG, *disproofs])}))


def test_counterexamples_are_small_and_in_the_users_notation(wrong_results):
    assert get_assignment(wrong_results["integer"]) == {"z": "(-1)%Z"}
    assert get_assignment(wrong_results["pairs"]) == {"p": "(None, 3)"}
    assert get_assignment(wrong_results["propositions"]) == {"P": "False", "Q": "True"}
    assert get_assignment(wrong_results["large"])["l"].count(";") == 12
    assert list(get_assignment(wrong_results["in_section"])) == ["A", "eq_dec", "limit", "x", "l"]
    assert wrong_results["record"].evaluations == [
        whytac.EvaluatedTerm("low i + width i", "1"),
        whytac.EvaluatedTerm("high i", "0"),
    ]


def test_true_statements_are_not_refuted_even_where_bounded_search_fails(tmp_path):
    source = """
        Lemma lie : False. Admitted.
        #[export] Hint Extern 0 => destruct lie : core.
        Lemma far_witness : forall n, exists m, m = n + 50 /\\ 0 < m \\/ 100 < m. Admitted.
        Lemma far_exception : (forall n, Nat.ltb n 90 = true) -> 0 = 1. Admitted.
        Section Hypotheses.
          Variable b : bool.
          Hypothesis is_set : b = true.
          Lemma uses_hypothesis : forall c, andb b c = c. Admitted.
        End Hypotheses.
    """
    results = refute_source(tmp_path, source, timeout=1)
    assert [name for name, result in results.items() if result.refuted] == ["lie"]
    finite = results["uses_hypothesis"]
    assert (finite.status, finite.cases, finite.cases_meeting_premises) == ("not_refuted", 4, 2)


def test_untestable_goals_have_a_reason(tmp_path):
    source = """
        Parameter (T : Type) (f : nat -> nat) (P : nat -> Prop).
        Lemma abstract_type : forall x y : T, x = y. Admitted.
        Lemma abstract_function : forall n, f n = n. Admitted.
        Lemma abstract_predicate : forall n, P n. Admitted.
        Lemma functions : forall g h : nat -> nat, g = h. Admitted.
        Lemma subset : forall x : {n | n < 2}, proj1_sig x = 0. Admitted.
        Lemma existential : exists n, n = 1. Proof. eexists. admit. Admitted.
        Definition data : nat. Admitted.
        Lemma broken : 0 = 1. Proof. reflexivity. Qed.
    """
    expected = {
        "abstract_type": "`T` is not an inductive type",
        "abstract_function": "blocked by an axiom",
        "abstract_predicate": "`P` has no definition",
        "functions": "equality on",
        "subset": "contain proofs",
        "existential": "existential variable",
        "data": "not a proposition",
        "broken": "its proof is broken",
    }
    results = refute_source(tmp_path, source)
    for name, reason in expected.items():
        assert results[name].status == "untestable" and reason in results[name].reason


def test_constructor_with_many_fields_is_enumerated(tmp_path):
    source = f"""Inductive wide := Wide : {"nat -> " * 40} wide.
    Lemma all_equal : forall a b : wide, a = b. Admitted."""
    assert refute_source(tmp_path, source)["all_equal"].cases > 0


def test_mutual_fixpoints_of_type_prop_are_decided(tmp_path):
    source = """Fixpoint is_even n : Prop := match n with 0 => True | S k => is_odd k end
    with is_odd n : Prop := match n with 0 => False | S k => is_even k end.
    Lemma positive_is_odd : forall n, is_odd (S n). Admitted."""
    assert get_assignment(refute_source(tmp_path, source)["positive_is_odd"]) == {"n": "1"}


def test_slow_function_ends_only_its_own_test(tmp_path):
    source = """
        Fixpoint spin n b := match n with 0 => negb b | S k => spin k (spin k b) end.
        Lemma slow : forall b, spin 60 b = b. Admitted.
        Lemma next : forall n, n + n = n. Admitted.
    """
    start_time = time.monotonic()
    results = refute_source(tmp_path, source, timeout=1)
    assert results["slow"].status == "untestable" and results["next"].refuted
    assert time.monotonic() - start_time < 20


def test_shadowed_names_and_settings_do_not_matter(tmp_path):
    source = """
        From Ltac2 Require Import Ltac2.
        Set Implicit Arguments.
        Set Default Goal Selector "!".
        Inductive list (A : Type) := nil | cons (_ : A) (_ : list A).
        Inductive nat := O | S (_ : nat).
        Inductive bool := true | false.
        Inductive le : list nat -> Prop := le_one x : le (cons x (nil _)).
        Lemma shadowed : forall l (b : bool), le l -> b = true. Admitted.
    """
    result = refute_source(tmp_path, source)["shadowed"]
    assert get_assignment(result) == {"l": "cons O (nil nat)", "b": "false"}


def test_verification_rejects_a_disproof_that_uses_an_assumption(tmp_path):
    source = "Lemma lie : False. Admitted. Axiom myth : False. Lemma claim : 0 = 1."
    with whytac.Session(tmp_path / "Draft.v") as session:
        (result,) = session.refute("claim", text=source)
        verifier = ProofVerifier(session.context.document.launch)
        sentences = session.context.file.load(source)
        scripts = [result.script, "destruct lie.", "destruct myth.", "intro."]
        try:
            errors = [
                verify_counterexample(
                    verifier,
                    sentences,
                    ["Abort All."],
                    msgspec.structs.replace(result.counterexample, script=script),
                )
                for script in scripts
            ]
        finally:
            verifier.close()
    assert errors[:3] == [None, "it depends on lie", "it depends on myth"]
    assert "incomplete proof" in errors[3]


def test_tester_takes_conjectures_and_leaves_the_proof_unchanged(tmp_path):
    source = "Lemma open : forall n : nat, n = n. intro n."
    with whytac.Session(tmp_path / "Draft.v") as session:
        session.move_to(source, 1, None)
        environment = CoqEnvironment(session.context.document)
        state = environment.apply_tactic(environment.root, "destruct n")
        goals, tester = environment.get_goals(state), GoalTester(environment)
        conjecture = Goal(conclusion="forall n : nat, @eq nat (Nat.mul n n) n")
        verdicts = [
            tester.test_goal(goal, timeout=30, round_count=QUICK_ROUND_COUNT, describe=False)
            for goal in (*goals, conjecture)
        ]
        assert [verdict.is_refuted for verdict in verdicts] == [False, False, True]
        assert environment.get_goals(state) == goals


def test_prove_reports_a_false_lemma_and_proves_the_next(tmp_path):
    source = """
        Lemma wrong : forall m n, m - n + n = m. Admitted.
        Lemma right : forall n : nat, n = n. Admitted.
    """
    results, path = prove_source(tmp_path, source, max_calls=FEW_CALLS)
    assert list_statuses(results) == [("wrong", "refuted"), ("right", "proved")]
    assert get_assignment(results[0].counterexample) == {"m": "0", "n": "1"}
    assert not results[0].script and "m - n + n = m. Admitted." in path.read_text()


def test_command_prints_the_counterexample_at_a_line(tmp_path):
    source = """\
        Lemma either : forall b, b = true \\/ b = false.
        Proof.
          intro b. left.
        Abort.
    """
    path = write_files(tmp_path, {"Cursor.v": source})
    process = run_whytac("refute", f"{path}:3")
    assert process.returncode == 1 and "b := false" in process.stdout
    (result,) = run_whytac_json("refute", f"{path}:1")["results"]
    assert (result["lemma"], result["refuted"], result["cases"]) == ("either", False, 2)
    failure = run_whytac_json("refute", path, "--lemma", "missing", status=2)
    assert "no lemma `missing`" in failure["error"]["message"]


def generate_formula(generator, names, depth):
    """Return a random proposition about the booleans `names`, in Coq and in Python."""
    if depth == 0:
        a, b, c = generator.choices(names, k=3)
        coq_operator, operator = generator.choice([("andb", "&"), ("orb", "|"), ("xorb", "^")])
        return f"({coq_operator} {a} {b} = {c})", f"(({a} {operator} {b}) == {c})"
    if generator.random() < 0.3:
        name = f"v{depth}"
        coq, python = generate_formula(generator, [*names, name, name], depth - 1)
        quantifier, function = generator.choice([("forall", "all"), ("exists", "any")])
        return f"({quantifier} {name} : bool, {coq})", f"{function}({python} for {name} in (0, 1))"
    coq, python = zip(*(generate_formula(generator, names, depth - 1) for _ in "ab"), strict=True)
    templates = generator.choice(
        [("/\\", "and"), ("\\/", "or"), ("->", "<="), ("<->", "=="), ("\\/ ~", ">=")]
    )
    return f"({f' {templates[0]} '.join(coq)})", f"({f' {templates[1]} '.join(python)})"


def test_random_finite_statements_are_refuted_exactly_if_false(tmp_path):
    generator = random.Random(0)
    formulas = [generate_formula(generator, ["a", "b"], 2 + index % 2) for index in range(20)]
    source = "\n".join(
        f"Lemma claim{index} : forall a b : bool, {coq}. Admitted."
        for index, (coq, _) in enumerate(formulas)
    )
    results = refute_source(tmp_path, source).values()
    assert {result.refuted for result in results} == {False, True}
    for result, (coq, python) in zip(results, formulas, strict=True):
        cases = itertools.product((0, 1), repeat=2)
        failures = [(a, b) for a, b in cases if not eval(python, {"a": a, "b": b})]
        assert result.refuted == bool(failures), coq
        if result.refuted:
            assert tuple(item.value == "true" for item in result.assignment[:2]) in failures, coq
