"""Both learners, on recorded proofs."""

import functools

import numpy as np
import pytest
from helpers import record_path, run_prolog, run_whytac_json, write_files

import whytac
from whytac.base.workers import Workers
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.tables import Corpus
from whytac.explaining import prolog_facts
from whytac.learning.paper import PaperLearner
from whytac.ranking.model import Model
from whytac.ranking.settings import BUNDLED_MODEL_PATH, Settings
from whytac.rules.matcher import find_match
from whytac.rules.unary import encode_states_with_predicates


def matches_body(nodes, body):
    return all(find_match(nodes, pattern) for pattern in body)


@pytest.mark.parametrize(
    ("vocabulary", "pos", "neg"), [("AF", 1, 32), ("AR", 4, 2), ("OF", 8, 4), ("OR", 2, 0)]
)
def test_rule_covers_a_positive_of_its_task_and_no_negative(library_corpus, vocabulary, pos, neg):
    settings, steps = Settings("paper", vocabulary=vocabulary, pos=pos, neg=neg), np.arange(300)
    encoder = StateEncoder(Corpus.load(library_corpus))
    learner = PaperLearner(encoder, steps, settings, Workers())
    states, tasks = encode_states_with_predicates(encoder, steps), learner.build_tasks(settings)
    solutions = learner.get_inducer(vocabulary).solve_tasks(tasks)
    assert max(len(task.positives) for task in tasks) == pos
    assert sum(map(bool, solutions)) > 20
    for task, bodies in zip(tasks, solutions, strict=True):
        assert {learner.labels[example] for example in task.positives} == {task.tactic}
        assert task.tactic not in learner.labels[list(task.negatives)]
        for body in bodies:
            examples = (*task.positives, *task.negatives)
            covered = {index for index in examples if matches_body(states.get_state(index), body)}
            assert body and covered and covered <= set(task.positives)


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        ("(H : R x x y) : P x", "(H : R x y y) : P x"),
        ("(H : Q x y) (I : Q y z) : Q x z", "(H : Q x y) (I : Q z y) : Q x z"),
        ("(H : Q x y) (I : Q y x) : P x", "(H : Q x y) (I : Q y z) : P x"),
    ],
)
def test_induction_finds_a_rule_that_needs_several_literals_at_once(tmp_path, positive, negative):
    source = f"""
    Parameters (P : nat -> Prop) (Q : nat -> nat -> Prop) (R : nat -> nat -> nat -> Prop).
    Axiom any : forall A : Prop, A.
    Lemma positive (x y z : nat) {positive}. Proof. apply any. Qed.
    Lemma negative (x y z : nat) {negative}. Proof. exact (any _). Qed."""
    encoder = StateEncoder(record_path(write_files(tmp_path, {"Similar.v": source})).load_corpus())
    settings, steps = Settings("paper"), np.arange(2)
    learner = PaperLearner(encoder, steps, settings, Workers())
    states = encode_states_with_predicates(encoder, steps)
    (body,), _ = learner.get_inducer("AF").solve_tasks(learner.build_tasks(settings))
    assert [matches_body(states.get_state(step), body) for step in steps] == [True, False]


@pytest.mark.parametrize("settings", [Settings("paper", pos=2), Settings(from_scratch=True)])
def test_model_does_not_depend_on_the_worker_count(library_corpus, tmp_path, settings):
    for jobs in (1, 3):
        path = tmp_path / f"{jobs}.model"
        result = whytac.learn(
            library_corpus, path, settings=settings, budget=0, workers=Workers(jobs)
        )
        assert result.rules > 10
    assert (tmp_path / "1.model").read_bytes() == (tmp_path / "3.model").read_bytes()


def test_paper_preset_prunes_rules_and_then_suggests(library_corpus, tmp_path, exercises):
    model_path = tmp_path / "paper.model"
    run_whytac_json(
        "learn", library_corpus, "-o", model_path, "--preset", "paper", "--qualt", "0.3"
    )
    assert min(rule.precision for rule in whytac.list_rules(model_path)) >= 0.3
    program = prolog_facts.format_program(Model.load(model_path).rules)
    assert run_prolog(tmp_path, program, "clause(tac(_, _), _)") == ""
    with whytac.Session(exercises, model_path) as session:
        assert session.suggest(21)[0].suggestions[0].closes_goal
        assert session.why("assumption", 21).error


def test_project_model_learns_the_projects_tactic(project):
    directory = project / "theories"
    learn = functools.partial(run_whytac_json, "learn", "--budget", "5", cwd=directory)
    assert learn()["work"] == "learned"
    rules = run_whytac_json("rules", cwd=directory)["rules"]
    new_rules = [rule for rule in rules if not rule["inherited"]]
    assert any(rule["tactic"].startswith("pile") for rule in new_rules)
    assert all(rule["precision"] for rule in new_rules if rule["matches"] and rule["weight"] > 0)
    assert len(rules) - len(new_rules) == len(whytac.list_rules(BUNDLED_MODEL_PATH))
    assert learn()["work"] == "unchanged"
    source = """Require Import Stack.
    Lemma more s : blank (bump (bump s)) = blank s.
    Proof. induction s. reflexivity."""
    with whytac.Session(write_files(directory, {"More.v": source})) as session:
        (unchecked,), (checked,) = session.suggest(check=False), session.suggest()
    assert "pile" in [suggestion.tactic for suggestion in unchecked.suggestions[:3]]
    assert checked.suggestions[0].tactic == "pile"
    assert checked.suggestions[0].precedents[0].file == "theories/Stack.v"
    write_files(directory, {"More.v": source + " pile. Qed."})
    assert learn()["work"] == "updated"
    assert {path.name for path in project.iterdir()} == {"_CoqProject", "theories", ".whytac"}
    assert (project / ".whytac" / ".gitignore").read_text() == "*\n"


def test_learning_needs_one_proof(tmp_path):
    write_files(tmp_path, {"One.v": "Lemma one : True. Proof. exact I. Qed.", "None.v": "Check 0."})
    for preset in ("default", "paper"):
        result = whytac.learn(tmp_path / "One.v", tmp_path / "model", settings=Settings(preset))
        assert result.steps == 1
    with pytest.raises(whytac.WhytacError, match="no finished tactic proofs"):
        whytac.learn(tmp_path / "None.v", tmp_path / "model")


def test_aleph_task_loads_and_its_modes_have_solutions(library_corpus, tmp_path):
    settings = Settings("paper", neg=3)
    assert whytac.export_aleph(library_corpus, tmp_path, settings=settings, count=2) == 2
    (positive,) = (tmp_path / "task00000.f").read_text().splitlines()
    assert len((tmp_path / "task00000.n").read_text().splitlines()) == 3
    stubs = ":- op(500, fy, #).\nset(_, _). modeh(_, _). modeb(_, _). determination(_, _).\n"
    program = f"{stubs}:- ['task00000.b'].\n{positive}\n"
    assert run_prolog(tmp_path, program, "tac(S, _), goal_node(_, S, [0], _), write(yes)") == "yes"
