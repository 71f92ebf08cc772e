"""Lemma discovery, partial proofs and lifted lemmas, against real Coq."""

import pytest
from helpers import is_compilable, limit_tactic_calls, run_whytac, write_files
from prove_helpers import assert_all_proved, prove_source

import whytac
from whytac.discovery.prover import InductiveProver
from whytac.search.budget import Budget
from whytac.search.scope import SearchScope
from whytac.search.solver import warm_up_search

PRELUDE = """Require Import Arith Lia List. Import ListNotations.
Inductive rope := Empty | Knot (a : rope) (n : nat) (b : rope).
Fixpoint weight r := match r with Empty => 0 | Knot a n b => weight a + n + weight b end.
Fixpoint weigh r total :=
  match r with Empty => total | Knot a n b => weigh a (weigh b (n + total)) end.
Inductive queue := Nobody | Wait (n : nat) (q : queue).
Fixpoint join p q := match p with Nobody => q | Wait n r => Wait n (join r q) end.
Fixpoint turn q := match q with Nobody => Nobody | Wait n r => join (turn r) (Wait n Nobody) end.
Fixpoint size q := match q with Nobody => 0 | Wait _ r => S (size r) end.
Fixpoint mix p q :=
  match p, q with Wait n r, Wait m s => Wait (n + m) (mix r s) | _, _ => Nobody end.
Inductive order := Put (n : nat) | Merge.
Fixpoint plan r :=
  match r with
  | Empty => [Put 0]
  | Knot a n b => plan a ++ Put n :: Merge :: plan b ++ [Merge]
  end.
Fixpoint obey orders (pile : list nat) :=
  match orders, pile with
  | [], _ => pile
  | Put n :: rest, _ => obey rest (n :: pile)
  | Merge :: rest, y :: x :: others => obey rest (x + y :: others)
  | Merge :: _, _ => []
  end.
Fixpoint gather (r : rope) (l : list nat) :=
  match r with Empty => l | Knot a n b => gather a (n :: gather b l) end.
Fixpoint items r := match r with Empty => [] | Knot a n b => items a ++ n :: items b end.
"""
WEIGH = "Lemma weigh_zero : forall r, weigh r 0 = weight r.\nProof.\nAdmitted.\n"
MAX_CALLS = 3000


def prove(tmp_path, source, **options):
    options = {"max_calls": MAX_CALLS, "timeout": 120, **options}
    return prove_source(tmp_path, PRELUDE + source, **options)


@pytest.mark.parametrize(
    ("statement", "expected_part"),
    [
        ("forall r, weigh r 0 = weight r", "weigh r n = "),
        ("forall p q, turn (join (turn p) q) = join (turn q) p", "turn (join "),
        ("forall r, obey (plan r) [] = [weight r]", "obey (plan r ++ "),
        ("forall p q, size p = size q -> turn (mix p q) = mix (turn p) (turn q)", " -> "),
    ],
    ids=["accumulator", "equation", "continuation", "condition"],
)
def test_a_missing_lemma_is_found_and_proved(tmp_path, statement, expected_part):
    (result,), path = prove(tmp_path, f"Lemma goal : {statement}.\nProof.\nAdmitted.\n")
    assert_all_proved([result], path)
    assert any(expected_part in lemma.statement for lemma in result.lemmas), result.lemmas
    for lemma in result.lemmas:
        assert result.script.count(lemma.name) > 1 and "@" not in lemma.statement


def test_a_lemma_of_the_library_is_used_by_its_name(tmp_path):
    source = "Lemma goal : forall r, gather r [] = items r.\nProof.\nAdmitted.\n"
    (result,), path = prove(tmp_path, source)
    assert_all_proved([result], path)
    assert [lemma.name for lemma in result.lemmas] == ["gather_spec"]
    assert "app_assoc" in result.script


def test_a_lemma_avoids_the_names_of_the_context_and_the_file(tmp_path):
    source = """Definition weigh_spec := 0.
Section Local. Variable n : nat.
Lemma goal : forall r (weigh_spec_2 : bool), n = 0 -> weigh r 0 = weight r /\\ True.
Proof. intros r weigh_spec_2 H. split.
- admit.
- exact I.
Admitted.
End Local.
"""
    (result,), path = prove(tmp_path, source)
    assert_all_proved([result], path)
    assert [lemma.name for lemma in result.lemmas] == ["weigh_spec_3"]


def test_a_proved_conjecture_is_reused_for_a_later_goal(tmp_path):
    source = PRELUDE + "Goal forall q, turn (turn q) = q."
    store, call_counts = {}, []
    with whytac.Session(write_files(tmp_path, {"Shared.v": source})) as session:
        sentences = session.context.file.load(source)
        session.context.document.advance_to(sentences)
        for _ in range(2):
            with session.context.open_proof_context() as context:
                warm_up_search(context)
                root, budget = context.environment.root, Budget(max_tactic_calls=MAX_CALLS)
                (goal,) = context.environment.get_goals(root)
                prover = InductiveProver(SearchScope(context), root, goal, budget, store)
                assert prover.find_proof(budget.is_exhausted)
                call_counts.append(budget.tactic_calls)
    assert store and call_counts[1] < call_counts[0] / 2


def test_lemmas_are_lifted_above_the_comment_and_only_once(tmp_path):
    newline = "\r\n"
    second = "Lemma again : forall r, weigh r 1 = S (weight r).\nProof.\n  intros r.\nAdmitted.\n"
    source = f"{PRELUDE}\n(* The first. *)\n{WEIGH}\n{second}".replace("\n", newline)
    path = tmp_path / "Lift.v"
    path.write_bytes(source.encode())
    with whytac.Session(path) as session, limit_tactic_calls(MAX_CALLS):
        results = session.prove(write=True, lift_lemmas=True, timeout=120)
    assert_all_proved(results, path)
    text = path.read_bytes().decode()
    assert text.count("\n") == text.count(newline) and "assert" not in text
    assert text.count("Lemma weigh_spec") == 1
    assert f"Qed.{newline * 2}(* The first. *){newline}Lemma weigh_zero" in text


def test_an_assertion_stays_if_its_lemma_would_break_later_code(tmp_path):
    (result,), path = prove(tmp_path, f"{WEIGH}Definition weigh_spec := 0.\n", lift_lemmas=True)
    assert_all_proved([result], path)
    assert "assert (weigh_spec :" in path.read_text()


def test_lifting_leaves_the_users_own_assertion(tmp_path):
    _, path = prove(tmp_path, WEIGH.replace("weigh_zero", "finished"))
    finished = path.read_text().removeprefix(PRELUDE).replace("{ ", "{ (* mine *) ")
    comment = "(* Two\n\n   paragraphs. *)\n"
    (result,), path = prove(tmp_path, comment + WEIGH + finished, lift_lemmas=True)
    assert_all_proved([result], path)
    assert "assert (weigh_spec :" in finished and path.read_text().endswith(finished)
    assert f"Qed.\n\n{comment}Lemma weigh_zero" in path.read_text()


def test_lifting_needs_writing(tmp_path):
    path = write_files(tmp_path, {"Lift.v": PRELUDE + WEIGH})
    result = run_whytac("prove", str(path), "--lift-lemmas")
    assert result.returncode == 2 and "--write" in result.stderr


# It needs facts about `Nat.sqrt` and `Nat.log2`, which the search has too few calls to find.
HARD = """\
Definition root n := Nat.log2 (2 ^ Nat.sqrt (n * n)).
Fixpoint stairs n := match n with 0 => 0 | S m => stairs m + root m - m end.
Lemma flat : forall n, stairs n = 0.
Proof.
Admitted.
"""


def test_a_failed_search_gives_a_partial_proof_that_compiles(tmp_path):
    source = f"Require Import Arith.\n{HARD}"
    (result,), path = prove_source(tmp_path, source, max_calls=300, timeout=120)
    assert result.status == "unproved" and not result.script and path.read_text() == source
    assert result.partial.script.count("admit.") == len(result.partial.goals) == 1
    assert "induction n" in result.partial.script
    (open_goal,) = result.partial.goals
    assert "n" in [hypothesis.name for hypothesis in open_goal.goal.hypotheses]
    assert any("Nat.sqrt" in lemma.statement for lemma in open_goal.conjectures)
    path.write_text(source.replace("Admitted.", f"{result.partial.script}\nAdmitted."))
    assert is_compilable(path)


def test_a_partial_proof_admits_the_later_goals(tmp_path):
    source = "Parameters P Q : Prop.\nGoal True /\\ P /\\ Q.\nsplit; [| split].\n"
    (result,), path = prove_source(tmp_path, f"{source}Admitted.\n", max_calls=100)
    assert [item.goal.conclusion for item in result.partial.goals] == ["P", "Q"]
    path.write_text(f"{source}{result.partial.script}\nall: fail.\nAdmitted.\n")
    assert is_compilable(path)


def test_a_goal_with_no_recursion_has_a_partial_proof_too(tmp_path):
    source = (
        "Lemma half : forall P Q : Prop, P -> P /\\ ~ ~ (Q -> P) /\\ (~ ~ Q -> Q).\nAdmitted.\n"
    )
    (result,), _ = prove_source(tmp_path, source, max_calls=200)
    assert [item.goal.conclusion for item in result.partial.goals] == ["Q"]
