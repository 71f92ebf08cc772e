"""The prove protocol attempts the intended theorem, without access to its proof."""

import shutil

import pytest
from helpers import limit_tactic_calls, run_whytac_json, write_files

import whytac
from whytac.coq.project import installation
from whytac.corpus.tables import Corpus
from whytac.evaluation.fold_models import FoldModels
from whytac.proving import hole_solver
from whytac.ranking import default_ranker
from whytac.ranking.replay import build_library_searcher

SEQUENTIAL = whytac.Workers(jobs=1)


def attempt_theorems(corpus, **options):
    return whytac.evaluate_proving(corpus, workers=SEQUENTIAL, **options).results


def test_theorems_of_a_table_are_attempted_without_their_lemma(project, tmp_path):
    rows = "project\tfile\ttheorem\nshelf\ttheories/Tower.v\theight_tower\n"
    table = write_files(tmp_path, {"theorems.tsv": rows})
    (result,) = run_whytac_json("evaluate", "--protocol", "prove", project, "--theorems", table)[
        "results"
    ]
    assert result["proved"] and "height_tower" not in result["script"]
    table.write_text("file\ttheorem\ntheories/Tower.v\tmissing\n")
    with pytest.raises(whytac.WhytacError, match=r"theorems\.tsv:2: no tactic proof of `missing`"):
        whytac.evaluate_proving(project, table=table)


def test_line_column_selects_among_theorems_of_one_name(tmp_path):
    source = """Module A. Lemma same : False -> 1 = 2. Proof. contradiction. Qed. End A.

    Module B. Lemma same : 1 = 1. Proof. reflexivity. Qed. End B."""
    files = {"Twice.v": source, "rows.tsv": "file\ttheorem\tline\nTwice.v\tsame\t3\n"}
    (result,) = attempt_theorems(write_files(tmp_path, files), table=tmp_path / "rows.tsv")
    assert result.script == "reflexivity."


def test_theorems_on_one_line_are_distinguished(tmp_path):
    source = (
        "Definition d : nat. exact 0. Defined. "
        "Module A. Lemma same : True. Proof. exact I. Qed. End A. "
        "Module B. Lemma same : forall n : nat, n = n. Proof. intro. reflexivity. Qed. End B. "
        "Lemma other : False -> 1 = 2. Proof with contradiction. intro... Qed."
    )
    results = attempt_theorems(write_files(tmp_path, {"Line.v": source}))
    assert [(result.lemma, result.proved) for result in results] == [
        ("same", True),
        ("same", True),
        ("other", True),
    ]


def test_exception_fails_only_its_own_theorem(tmp_path, monkeypatch):
    source = "".join(f"Lemma l{n} : {n} = {n}.\nProof. reflexivity. Qed.\n" for n in range(3))
    find_script = hole_solver.find_script

    def find_script_or_raise(proof_context, *arguments, **options):
        if proof_context.proof.name == "l1":
            raise RecursionError
        return find_script(proof_context, *arguments, **options)

    monkeypatch.setattr(hole_solver, "find_script", find_script_or_raise)
    results = attempt_theorems(write_files(tmp_path, {"Three.v": source}))
    assert [(result.proved, result.error) for result in results] == [
        (True, None),
        (False, "RecursionError()"),
        (True, None),
    ]


def test_proof_that_needs_an_admitted_lemma_does_not_count(tmp_path):
    source = """
        Lemma unfinished : False. Admitted.
        Lemma conditional : False. Proof. exact unfinished. Qed.
        Section S. Variable n : nat. Hypothesis H : n = 0.
        Lemma declared : 0 = n. Proof using H. symmetry. exact H. Qed. End S."""
    with limit_tactic_calls(200):
        results = attempt_theorems(write_files(tmp_path, {"Admits.v": source}), timeout=30)
    assert [(result.lemma, result.proved, result.error) for result in results] == [
        ("conditional", False, None),
        ("declared", True, None),
    ]


def count_precedents_from(library, corpus):
    components = FoldModels(
        corpus, corpus.files[0].library, [0], "default", SEQUENTIAL
    ).prepare_model(0)
    bundled = components.load_components()[0]
    searcher = build_library_searcher(
        [(bundled.examples, bundled.locations)],
        corpus.files[0],
        lambda _file, other: other.library == library,
    )
    return searcher.visible.sum()


def test_copy_of_a_library_file_has_no_precedent_from_the_original(tmp_path):
    original = installation.find_installation().find_standard_library() / "Logic" / "Decidable.v"
    source = original.read_text().replace("dec_not_not", "renamed")
    whytac.extract([write_files(tmp_path, {"Copy.v": source})], tmp_path / "copy.corpus")
    corpus = Corpus.load(tmp_path / "copy.corpus")
    assert count_precedents_from("Coq.Logic.Decidable", corpus) == 0
    assert count_precedents_from("Coq.Lists.List", corpus) > 1000


def test_later_require_supplies_no_precedent_to_an_earlier_theorem(tmp_path, monkeypatch):
    files = {
        "Late.v": """
            Lemma before : 1 = 1. Proof. reflexivity. Qed.
            Require Import Base.
            Lemma after : 2 = 2. Proof. reflexivity. Qed.""",
        "Base.v": "Lemma base : True /\\ True. Proof. split; exact I. Qed.",
    }
    write_files(tmp_path, files)
    precedent_counts = []

    def build_and_count(*arguments):
        searcher = build_library_searcher(*arguments)
        precedent_counts.append(searcher.visible.sum())
        return searcher

    monkeypatch.setattr(default_ranker, "build_library_searcher", build_and_count)
    table = write_files(tmp_path, {"late.tsv": "file\ttheorem\nLate.v\tbefore\nLate.v\tafter\n"})
    attempt_theorems(tmp_path, table=table)
    count_before, count_after = precedent_counts
    assert count_after - count_before == 3


@pytest.fixture
def stored_corpus(tmp_path, monkeypatch):
    """A corpus of `project/Logic/Decidable.v`, which has the name of an installed library."""
    files = {
        "Logic/Decidable.v": "Lemma mine : 1 = 1.\nProof. reflexivity. Qed.\n",
        "_CoqProject": "-R . Local\n",
    }
    write_files(tmp_path / "project", files)
    whytac.extract([tmp_path / "project"], path := tmp_path / "stored.corpus")
    monkeypatch.chdir(tmp_path / "project")
    recorded_file = Corpus.load(path).files[0]
    libraries = installation.list_installed_libraries(installation.find_installation())
    installed_path = next(path for name, path in libraries.items() if name.endswith(".Decidable"))
    monkeypatch.setitem(libraries, recorded_file.library, installed_path)
    return path


def test_stored_corpus_uses_the_source_that_has_its_steps(stored_corpus):
    assert [(r.lemma, r.proved) for r in attempt_theorems(stored_corpus)] == [("mine", True)]


def test_stored_corpus_refuses_an_installed_library_that_differs(stored_corpus):
    shutil.rmtree("Logic")
    with pytest.raises(whytac.WhytacError, match="differs from the recorded steps at line 2"):
        attempt_theorems(stored_corpus)


def test_stored_corpus_reports_a_changed_statement(stored_corpus):
    write_files(".", {"Logic/Decidable.v": "Lemma mine : 2 = 2.\nProof. reflexivity. Qed.\n"})
    (result,) = attempt_theorems(stored_corpus)
    assert not result.proved and "not the recorded one" in result.error
