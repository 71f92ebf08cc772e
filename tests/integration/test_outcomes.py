"""Running steps at recorded goals: their labels, their storage, and resuming that work."""

import pytest
from helpers import write_files

import whytac
from whytac.corpus.outcomes import OutcomeLabel
from whytac.corpus.tables import Corpus
from whytac.learning.outcomes import collection, encoding
from whytac.learning.outcomes.planning import plan_tasks
from whytac.ranking.model import Model

SOURCE = """Fixpoint double n := match n with 0 => 0 | S m => S (S (double m)) end.
Lemma double_positive n : 0 < double (S n) /\\ True.
Proof. split. - simpl. apply le_n_S, le_0_n. - exact I. Qed.
Lemma double_bound n : n <= double n.
Proof. induction n as [|n IH]. - apply le_n. - simpl. apply le_n_S, le_S, IH. Qed.
"""
SERIAL = whytac.Workers(jobs=1)


@pytest.fixture
def source_path(tmp_path):
    # The cache is keyed by the text, so each test gets its own.
    return write_files(
        tmp_path, {"Double.v": f"(* {tmp_path} {tmp_path.stat().st_mtime} *) {SOURCE}"}
    )


def index_labels(outcomes, lemma):
    goal = next(
        i for i, item in enumerate(outcomes.goals) if (item.lemma, item.path) == (lemma, ())
    )
    rows = outcomes.steps[outcomes.steps["goal"] == goal]
    return {outcomes.texts[tactic]: label for tactic, label in rows[["tactic", "label"]].tolist()}


def test_labels_say_what_coq_did_and_no_proof_sees_itself(source_path, tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "_FAILURE_MULTIPLICITY", 1)
    monkeypatch.setattr("whytac.learning.outcomes.planning._MAX_GOALS_PER_PROOF", 9)
    whytac.extract([source_path], tmp_path / "corpus", budget=600, workers=SERIAL)
    (outcomes,) = Corpus.load(tmp_path / "corpus").outcomes
    labels = index_labels(outcomes, "double_bound")
    assert labels["induction n"] == OutcomeLabel.GOOD
    assert labels["reflexivity"] == labels["simpl"] == labels["intros"] == OutcomeLabel.BAD
    assert not any("double_bound" in text for text in outcomes.texts)


def test_learn_stores_outcomes_and_a_second_run_reuses_them(source_path, tmp_path, monkeypatch):
    first = whytac.learn(source_path, tmp_path / "first", budget=600, workers=SERIAL)
    (outcomes,) = Model.load(tmp_path / "first").stored_corpus.outcomes
    assert first.outcomes == len(outcomes.goals) > 0
    monkeypatch.delattr(collection, "TheoremLabeller")
    whytac.learn(source_path, tmp_path / "second", budget=600, workers=SERIAL)
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_outcomes_are_not_reused_after_a_required_file_changes(tmp_path):
    def plan_source_key(definition):
        user = "Require Import P.Base. Lemma bound : size <= 9. Proof. repeat constructor. Qed."
        files = {"_CoqProject": "-Q . P", "Base.v": definition, "User.v": user}
        write_files(tmp_path, files)
        whytac.extract([tmp_path], tmp_path / "p.corpus", workers=SERIAL)
        corpus = Corpus.load(tmp_path / "p.corpus")
        (task,) = plan_tasks(corpus, lambda index: tmp_path / corpus.files[index].path, seed=0)
        return task.source_key

    first, second, third = (plan_source_key(f"Definition size := {n}.") for n in (1, 2, 1))
    assert first == third != second


def test_a_zero_budget_runs_no_step(source_path, tmp_path, monkeypatch):
    monkeypatch.delattr(collection, "TheoremLabeller")
    assert whytac.learn(source_path, tmp_path / "model", budget=0, workers=SERIAL).outcomes == 0
    assert Model.load(tmp_path / "model").policy is None


@pytest.mark.parametrize("budget", [-1, float("inf"), float("nan")])
def test_an_invalid_budget_is_refused(source_path, tmp_path, budget):
    with pytest.raises(whytac.WhytacError, match="budget="):
        whytac.learn(source_path, tmp_path / "model", budget=budget)


def test_suggest_protocol_counts_a_closing_step_as_having_the_effect(source_path):
    evaluation = whytac.evaluate_suggesting(source_path, workers=SERIAL)
    closing = [result for result in evaluation.results if result.suggestion.closes_goal]
    assert closing and all(result.has_effect for result in closing)
    assert evaluation.effect >= evaluation.exact
    assert not any(result.lemma in result.suggestion.tactic for result in evaluation.results)
