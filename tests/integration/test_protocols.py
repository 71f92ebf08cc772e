"""The prediction protocols and the paper's report."""

import json
import shutil

import numpy as np
import pytest
from helpers import record_path, run_whytac_json, write_files

import whytac
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.tables import Corpus
from whytac.evaluation import checking, grid, prediction, splits
from whytac.learning import paper
from whytac.ranking.compiled_model import open_model
from whytac.ranking.replay import CorpusReplay, build_library_searcher
from whytac.ranking.settings import BUNDLED_MODEL_PATH

METHODS = {"frequency", "knn", "paper", "default", "default-no-rules", "default-rules-only"}


def train_default_models(corpus, split, base_model=None):
    replay, workers = CorpusReplay(corpus), whytac.Workers()
    models = prediction.train_default_models(replay, split, base_model, 0, workers).values()
    return [(model.rules, model.scorers[-1].feature_weights.tobytes()) for model in models]


def train_all_models(corpus, split):
    paper_rules = paper.learn_rules(
        StateEncoder(corpus),
        split.paper_training_steps,
        split.paper_validation_steps,
        whytac.Settings("paper"),
        whytac.Workers(),
    )
    return paper_rules, train_default_models(corpus, split)


def permute_steps(corpus_path, steps):
    """Return the corpus in which each of `steps` has the state and tactic of another."""
    corpus = Corpus.load(corpus_path)
    for column in ("goal", "context", "tactic", "label"):
        corpus.steps[column][steps] = np.roll(corpus.steps[column][steps], 7)
    return corpus


def get_pooled_results(results):
    return {result["method"]: result for result in results if result["theory"] == "all"}


@pytest.mark.parametrize("protocol", splits.PROTOCOLS)
def test_training_does_not_depend_on_test_steps(library_corpus, protocol):
    corpus = Corpus.load(library_corpus)
    split = splits.PROTOCOLS[protocol](corpus, 0)
    expected = train_all_models(corpus, split)
    assert train_all_models(permute_steps(library_corpus, split.test_steps), split) == expected
    permuted_corpus = permute_steps(library_corpus, split.paper_training_steps)
    assert train_all_models(permuted_corpus, split) != expected


def test_training_on_top_of_the_bundled_model_does_not_depend_on_test_steps(project, tmp_path):
    whytac.extract([project], path := tmp_path / "project.corpus")
    corpus, base_model = Corpus.load(path), open_model(BUNDLED_MODEL_PATH)[0]
    split = splits.split_project(corpus, np.arange(len(corpus.steps)), 0)
    expected = train_default_models(corpus, split, base_model)
    permuted_corpus = permute_steps(path, split.test_steps)
    assert train_default_models(permuted_corpus, split, base_model) == expected
    permuted_corpus = permute_steps(path, split.paper_training_steps)
    assert train_default_models(permuted_corpus, split, base_model) != expected


def generate_precedents(corpus, split, file_index):
    """Yield each step of the file, with its precedents from that file and from other files."""
    replay = CorpusReplay(corpus)
    examples = replay.build_example_index(split.precedent_steps)
    locations = splits.PrecedentLocator(corpus, split).get_locations(file_index)
    library = build_library_searcher(
        [(examples, locations)], corpus.files[file_index], split.visibility
    )
    steps = np.flatnonzero(corpus.step_files == file_index)
    for generator, query in replay.generate_contexts(steps, library, True):
        file_precedents = generator.file.indexes[0].steps[generator.file.rows]
        yield query.step, file_precedents, examples.steps[library.rows]


def test_online_precedents_come_from_earlier_proofs_and_required_files(library_corpus):
    corpus = Corpus.load(library_corpus)
    split = splits.split_online(corpus, 0)
    file_index, proofs = corpus.step_files[split.training_steps[-1]], corpus.steps["proof"]
    precedents = list(generate_precedents(corpus, split, file_index))
    assert any(len(file_precedents) for _, file_precedents, _ in precedents)
    for step, file_precedents, library_precedents in precedents:
        assert (proofs[file_precedents] < proofs[step]).all()
        libraries = {corpus.files[file].library for file in corpus.step_files[library_precedents]}
        assert libraries <= set(corpus.files[file_index].requires)


def test_online_precedents_exclude_copied_proofs(tmp_path):
    copied = "Lemma copied : True /\\ True. Proof. split; exact I. Qed.\n"
    files = {
        "Base.v": copied + "Lemma unrelated : 0 = 0. Proof. reflexivity. Qed.",
        "Copy.v": "Require Base.\n" + copied,
    }
    corpus = record_path(write_files(tmp_path, files).parent).load_corpus()
    split = splits.split_project(corpus, np.arange(len(corpus.steps)), 0)
    _, _, precedents = next(generate_precedents(corpus, split, 1))
    assert [corpus.texts[tactic] for tactic in corpus.steps["tactic"][precedents]] == [
        "reflexivity"
    ]


def test_later_require_supplies_nothing_to_an_earlier_proof(tmp_path):
    files = {
        "Base.v": "Lemma base : True /\\ True. Proof. split; exact I. Qed.",
        "Late.v": """
            Lemma before : True /\\ True. Proof. repeat constructor. Qed.
            Require Import Base.
            Lemma after : 2 = 2. Proof. reflexivity. Qed.""",
    }
    corpus = record_path(write_files(tmp_path, files).parent).load_corpus()
    split = splits.split_project(corpus, np.arange(len(corpus.steps)), 0)
    _, _, precedents = next(generate_precedents(corpus, split, 1))
    assert len(precedents) == 0


@pytest.mark.parametrize("protocol", ["transfer", "online"])
def test_every_method_is_measured(library_corpus, protocol):
    results = run_whytac_json("evaluate", "--protocol", protocol, library_corpus)["results"]
    pooled = get_pooled_results(results)
    assert pooled.keys() == METHODS
    assert {result["theory"] for result in results} == {"all", "Wellfounded"}
    assert all(0 <= result["top1"] <= result["top10"] <= 1 for result in results)
    assert pooled["default"]["top1"] > pooled["knn"]["top1"]


def test_later_proofs_of_a_project_are_predicted_from_earlier_ones(project):
    results = whytac.evaluate("online", project).results
    pooled = {result.method: result for result in results if result.theory == "all"}
    assert pooled["default"].steps < len(record_path(project).load_corpus().steps) / 2
    assert pooled["default"].top1 >= pooled["knn"].top1 > 0


def test_report_is_complete_and_a_second_run_uses_the_cache(library_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "POS_VALUES", (1, 32))
    monkeypatch.setattr(grid, "NEG_VALUES", (0, 32))
    # A new path, so that the reduced grid has its own cache entries.
    corpus_path = shutil.copy(library_corpus, tmp_path)
    page = whytac.reproduce(tmp_path, corpus_path)
    page_text, results = page.read_text(), json.loads((tmp_path / "results.json").read_text())
    point_count = 4 * len(grid.POS_VALUES) * len(grid.NEG_VALUES) * len(grid.QUALT_VALUES)
    assert len(results["grid"]) == point_count
    assert len((tmp_path / "grid.csv").read_text().splitlines()) == 1 + point_count
    for best in results["best"]:
        points = [point for point in results["grid"] if point["vocabulary"] == best["vocabulary"]]
        assert best["f1"] == max(point["f1"] for point in points)
    assert page_text.count('<img src="data:') == len(list(tmp_path.glob("*.svg"))) == 4
    monkeypatch.delattr(paper, "PaperLearner")
    assert whytac.reproduce(tmp_path, corpus_path).read_text() == page_text


def test_candidates_are_checked_at_the_exact_state_of_each_step(tmp_path):
    source = """Goal forall (A B : Prop) (a : A) (b : B), (A /\\ B) /\\ B.
    Proof. intros. split; [ split; assumption | try (simpl; exact b) ]. Qed."""
    path = write_files(tmp_path, {"Steps.v": source})
    corpus = record_path(path).load_corpus()
    candidates = checking.StepCandidates(
        tactics=["exact a", "exact b", "idtac", "nonsense"],
        ranked_count=4,
        scores=np.zeros(4),
        rule_offsets=np.zeros(5, int),
        rule_indices=np.zeros(0, int),
    )
    suggestions = checking.check_steps(
        corpus,
        dict.fromkeys(range(len(corpus.steps)), candidates),
        [],
        checking.SourceFiles(paths={0: path}),
        whytac.Workers(1),
    )
    assert [*suggestions.values()] == [[]] * 3 + [[("exact a",)]] + [[("exact b",)]] * 3


def test_checking_moves_the_label_above_tactics_that_fail(library_corpus):
    evaluation = run_whytac_json("evaluate", "--protocol", "transfer", library_corpus, "--checked")
    top1 = {name: r["top1"] for name, r in get_pooled_results(evaluation["results"]).items()}
    assert top1["default-checked-equivalent"] >= top1["default-checked"] > top1["default"]
    assert evaluation["reached"] > 0.9
