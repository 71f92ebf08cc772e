"""The Python evaluator against real Coq, and its verdicts in `suggest` and in the search."""

import random
from contextlib import contextmanager

import pytest
from helpers import run_whytac, write_files

import whytac
from whytac.coq.declarations import Declarations
from whytac.refuting.screening.screen import GoalScreen, Verdict
from whytac.search import engine
from whytac.search.budget import Budget
from whytac.search.config import SearchConfig
from whytac.search.moves.registry import GENERATORS
from whytac.search.scope import SearchScope
from whytac.search.solver import Solver, warm_up_search

PRELUDE = """Require Import Arith ZArith List. Import ListNotations.
Inductive shape := Dot | Box (size : nat) (left right : shape).
Fixpoint area s := match s with Dot => 0 | Box n l r => n + area l + area r end.
Fixpoint flip s := match s with Dot => Dot | Box n l r => Box n (flip r) (flip l) end.
Fixpoint is_even n := match n with 0 => true | S m => is_odd m end
with is_odd n := match n with 0 => false | S m => is_even m end.
Inductive prefix : list nat -> list nat -> Prop :=
| prefix_nil l : prefix [] l
| prefix_cons a p l : prefix p l -> prefix (a :: p) (a :: l).
#[projections(primitive)] Record carrier := { element : Type }.
Parameters secret other_secret : nat.
Definition add_both a b :=
  let add := fun o k => match o with Some v => k + v | None => k end in add a (add b 0).
"""


@pytest.fixture(scope="module")
def open_goal(tmp_path_factory):
    path = write_files(tmp_path_factory.mktemp("screen"), {"Screen.v": PRELUDE})
    with whytac.Session(path) as session:

        @contextmanager
        def open_statement(statement, steps=""):
            context = session.context
            sentences = context.file.load(f"{PRELUDE}Goal {statement}. {steps}")
            context.document.advance_to(sentences)
            with context.open_proof_context() as proof_context:
                yield proof_context

        yield open_statement


def get_verdict(open_goal, statement, steps=""):
    with open_goal(statement, steps) as context:
        environment = context.environment
        screen = GoalScreen(environment, Declarations(environment))
        return screen.test_sequent(
            screen.reader.parse_goal(environment.get_goals(environment.root)[0]).sequent
        )


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("forall s, area (flip s) = area s", Verdict.PASSED),
        ("forall s, flip s = s", Verdict.FAILED),
        ("forall n, is_even (S n) = negb (is_even n)", Verdict.PASSED),
        ("forall n, is_even n = is_odd n", Verdict.FAILED),
        ("forall x y : Z, (x + y - y = x)%Z", Verdict.PASSED),
        ("forall x : Z, (0 <= x * x * x)%Z", Verdict.FAILED),
        ("forall A (f : A -> A) l, map f (rev l) = rev (map f l)", Verdict.PASSED),
        ("forall (p : nat -> bool) l, filter p l = l", Verdict.FAILED),
        ("forall p l, prefix p l -> length p <= length l", Verdict.PASSED),
        ("forall p l, prefix p l -> prefix l p", Verdict.FAILED),
        ("forall (l : list nat) a r, rev l = a :: r -> In a l", Verdict.PASSED),
        ("forall (l : list nat) a r, rev l = a :: r -> length r < 2", Verdict.FAILED),
        ("forall n m, n < m -> m < n -> False", Verdict.VACUOUS),
        # A bounded search finds no witness, which does not show that there is none.
        ("forall n, exists m, m > n + 20", Verdict.UNKNOWN),
        ("forall n, n = secret", Verdict.UNKNOWN),
        ("forall n, n = secret -> n = 0", Verdict.UNKNOWN),
        ("forall f g : nat -> nat, f = g", Verdict.UNKNOWN),
        ("forall (c : carrier) (x : element c), [x] = []", Verdict.UNKNOWN),
        ("[secret] <> [other_secret]", Verdict.UNKNOWN),
        ("forall F : (nat -> nat) -> nat, F (fun x => x) = F (fun y => y + 0)", Verdict.UNKNOWN),
        ("prefix (repeat 0 70) (repeat 0 70)", Verdict.UNKNOWN),
        ("forall a b, add_both a b = add_both b a", Verdict.PASSED),
        ("forall n (w : {m | m < n}), 0 < n", Verdict.UNKNOWN),
        ("forall n, (forall m, m < n -> False) -> n = 0", Verdict.PASSED),
    ],
)
def test_verdict(open_goal, statement, expected):
    assert get_verdict(open_goal, statement) is expected
    assert get_verdict(open_goal, statement, "intros.") is expected


def generate_number(generator, depth):
    """Return a random closed term of type `nat`."""
    if not depth:
        return str(generator.randrange(4))
    a, b, c = (generate_number(generator, depth - 1) for _ in range(3))
    return generator.choice(
        [
            *(f"({a} + {b})", f"({a} - {b})", f"({a} / {b})", f"(Nat.max {a} {b})"),
            f"(if Nat.eq_dec {a} {b} then {c} else 1)",
            f"(if is_even {a} then {b} else {c})",
            f"(area (flip (Box {a} Dot (Box {b} Dot Dot))))",
            f"(nth {a} (rev (map (fun x => x + {b}) [{c}; 1])) 2)",
            f"(let (x, y) := ({a}, {b}) in Z.to_nat (Z.of_nat x - Z.of_nat y))",
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_evaluation_agrees_with_coq(open_goal, seed):
    term = generate_number(random.Random(seed), 2)
    value = f"ltac:(let v := eval vm_compute in {term} in exact v)"
    assert get_verdict(open_goal, f"{term} = {value}") is Verdict.PASSED
    assert get_verdict(open_goal, f"{term} = S {value}") is Verdict.FAILED


def test_nested_terms_take_no_exponential_time(open_goal):
    matches = "n"
    for _ in range(60):
        matches = f"match n with 0 => 0 | S _ => {matches} end"
    assert get_verdict(open_goal, f"forall n, {matches} = n") is Verdict.PASSED
    doublings = "forall n, " + "let n := n + n in " * 60 + "n = 1"
    with open_goal(doublings) as context:
        goal = context.environment.get_goals(context.environment.root)[0]
        assert SearchScope(context).screen.test_goal(goal) is Verdict.UNKNOWN


def test_search_does_not_expand_false_subgoals(open_goal):
    with open_goal("forall s, area s = 0 \\/ flip (flip (flip s)) = flip s", "intros.") as context:
        warm_up_search(context)
        scope, root = SearchScope(context), context.environment.root
        solver, (goal,) = Solver(scope, SearchConfig()), context.get_traced_goals(root)
        search = engine.ProofSearch(
            context.environment,
            root,
            goal,
            generators=GENERATORS,
            create_ranker=solver.create_ranker,
            policy=context.policy,
            config=SearchConfig(generator_costs={"induction": float("inf")}),
            budget=Budget(max_tactic_calls=400),
            is_false=lambda item: scope.screen.test_goal(item) is Verdict.FAILED,
        )
        next(search.generate_proofs(), None)
        edges = {
            edge.children[0].goals[0].goal.conclusion: edge
            for edge in search.root.edges
            if edge.children
        }
        false_edge, true_edge = (
            edges["(@eq nat (area s) O)"],
            edges["(@eq shape (flip (flip (flip s))) (flip s))"],
        )
        assert false_edge.is_refuted and not false_edge.children[0].ranker
        assert not true_edge.is_refuted and true_edge.children[0].ranker


LOST = f"""{PRELUDE}Lemma pick : forall s, area s = 0 \\/ flip (flip s) = s.
Proof.
  intros s.
  left.
  symmetry.
Admitted.
Lemma wrong : forall s, flip s = s.
Proof.
  intros s.
Admitted.
"""
FIRST_LINE = PRELUDE.count("\n") + 1


def test_suggest_drops_a_step_that_leaves_a_false_goal(tmp_path):
    with whytac.Session(write_files(tmp_path, {"Lost.v": LOST})) as session:
        session.timeouts = session.timeouts._replace(total=20.0, lookahead=0.0)
        (result,) = session.suggest(FIRST_LINE + 2, top=30)
    subgoals = [goal.conclusion for item in result.suggestions for goal in item.leaves]
    assert "flip (flip s) = s" in subgoals and "area s = 0" not in subgoals


@pytest.mark.parametrize(
    ("statement", "steps"),
    [
        ("forall n, n = 500 -> n < 10", "intros. subst."),
        ("forall n : nat, n = n \\/ n < 0", "intros. right. idtac. Undo."),
    ],
    ids=["premise that no test meets", "steps that were not recorded"],
)
def test_suggest_names_no_cause_that_it_does_not_know(tmp_path, statement, steps):
    path = write_files(tmp_path, {"Lost.v": f"Goal {statement}.\n{steps}\nAdmitted.\n"})
    with whytac.Session(path) as session:
        session.timeouts = session.timeouts._replace(lookahead=0.05)
        (result,) = session.suggest()
    assert result.false_goal.unsafe_step is None and not result.false_goal.is_statement_false


def test_suggest_names_the_step_that_lost_the_goal(tmp_path):
    path = write_files(tmp_path, {"Lost.v": LOST})
    with whytac.Session(path) as session:
        session.timeouts = session.timeouts._replace(lookahead=0.05)
        lost, wrong = (result.false_goal for result in session.suggest())
    assert lost.unsafe_step == whytac.UnsafeStep(tactic="left", line=FIRST_LINE + 3, column=3)
    assert not lost.is_statement_false
    assert lost.counterexample.assignment == [whytac.AssignedValue("s", "Box 1 Dot Dot")]
    assert wrong.is_statement_false and wrong.unsafe_step is None
    output = run_whytac("suggest", f"{path}:{FIRST_LINE + 4}", "--lookahead", "0.05").stdout
    assert f"lost at `left`, on line {FIRST_LINE + 3}." in " ".join(output.split())
