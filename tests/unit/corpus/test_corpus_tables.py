import msgspec
import numpy as np
import pytest
from corpus_fixtures import EQ, NAT, SUCCESSOR, ZERO, append_step, build_corpus, intern_tree

from whytac.corpus.builder import UNBOUNDED, CorpusBuilder
from whytac.corpus.printing import TermPrinter
from whytac.corpus.sampling import split_train_validation, subsample_repeated_steps
from whytac.corpus.tables import Corpus, CorpusFile, concatenate_corpora

FILE = CorpusFile(library="Sample", path="Sample.v")
GOAL = (EQ, NAT, "vn", (SUCCESSOR, ZERO))
HYPOTHESES = [("n", NAT), ("H", ("px", NAT, (EQ, NAT, "r1", "vn")))]


def format_states(corpus):
    """Return the printed goal and hypotheses of each step of `corpus`."""
    printer = TermPrinter(corpus)
    return [
        (
            printer.format_term(goal),
            [
                (entry.name, printer.format_term(entry.type))
                for entry in corpus.get_context(context)
            ],
        )
        for goal, context in corpus.steps[["goal", "context"]].tolist()
    ]


def test_builder_shares_equal_terms():
    builder = CorpusBuilder()
    term = intern_tree(builder, ("cf", GOAL, GOAL))
    assert intern_tree(builder, ("cf", GOAL, GOAL)) == term
    assert (builder.get_term_size(term), len(builder.build(FILE).terms)) == (11, 6)


def test_rollback_restores_every_builder_attribute():
    builder, expected = CorpusBuilder(), CorpusBuilder()
    for instance in (builder, expected):
        instance.begin_proof("first", 1)
        append_step(instance, ZERO)
    savepoint = builder.create_savepoint()
    builder.begin_proof("second", 2)
    append_step(builder, GOAL, HYPOTHESES)
    builder.declare_lemma("second", 0, since=2)
    builder.rollback(savepoint)
    assert vars(builder) == vars(expected)


def test_lemma_scope_ends_at_next_change_of_its_name():
    builder = CorpusBuilder()
    statement = intern_tree(builder, GOAL)
    for term, since in ((statement, 0), (-1, 2), (statement, 5)):
        builder.declare_lemma("lemma", term, since=since)
    assert builder.build(FILE).lemmas[["since", "until"]].tolist() == [(0, 2), (5, UNBOUNDED)]


def test_corpus_round_trips_through_archive(tmp_path):
    build_corpus(GOAL, HYPOTHESES).save(tmp_path / "sample.corpus")
    assert format_states(Corpus.load(tmp_path / "sample.corpus")) == [
        ("n = S O", [("n", "nat"), ("H", "forall x : nat, x = n")])
    ]


def test_concatenation_preserves_states():
    corpora = [build_corpus(ZERO, [("m", NAT)]), build_corpus(GOAL, HYPOTHESES)]
    combined = concatenate_corpora(corpora)
    assert format_states(combined) == format_states(corpora[0]) + format_states(corpora[1])
    assert combined.step_files.tolist() == [0, 1]


def test_drop_lemmas_removes_only_statement_terms():
    builder = CorpusBuilder()
    builder.declare_lemma("lemma", intern_tree(builder, ("cunused", ZERO)), since=0)
    builder.begin_proof("sample", 1)
    append_step(builder, GOAL, HYPOTHESES)
    corpus = builder.build(FILE)
    reduced = corpus.drop_lemmas()
    assert (len(reduced.lemmas), len(reduced.terms)) == (0, len(corpus.terms) - 1)
    assert format_states(reduced) == format_states(corpus)


@pytest.mark.parametrize(
    ("table", "column", "value", "message"),
    [
        ("steps", "goal", 99, r"steps.goal\[0\]: expected 0 <= index < \d+, got 99"),
        ("steps", "previous", 0, r"steps.previous\[0\]: expected -1 <= index < 0, got 0"),
        ("hypotheses", "type", -1, r"hypotheses.type\[0\]: expected 0 <= index < \d+, got -1"),
    ],
)
def test_invalid_reference_error_names_field_and_value(table, column, value, message):
    corpus = build_corpus(GOAL, HYPOTHESES)
    getattr(corpus, table)[column][0] = value
    with pytest.raises(ValueError, match=message):
        corpus.to_stored()


@pytest.mark.parametrize(
    ("goal", "message"),
    [(("px", NAT), r"terms.arity\[1\]: expected 2, got 1"), ("?", r"symbols\[0\]: .* got '\?'")],
)
def test_invalid_term_error_names_field_and_value(goal, message):
    with pytest.raises(ValueError, match=message):
        build_corpus(goal).to_stored()


def test_corpus_file_keeps_stored_field_names():
    assert msgspec.to_builtins(FILE) == {"library": "Sample", "path": "Sample.v", "requires": ()}


def test_subsampling_keeps_evenly_spaced_steps_per_location():
    builder = CorpusBuilder()
    builder.begin_proof("sample", 1)
    for line in [1] * 9 + [2]:
        append_step(builder, ZERO, line=line)
    assert subsample_repeated_steps(builder.build(FILE), np.arange(10), 3).tolist() == [0, 3, 6, 9]


@pytest.mark.parametrize(("proof_count", "validation_proof_count"), [(1, 0), (2, 1), (20, 3)])
def test_validation_split_keeps_proofs_whole(proof_count, validation_proof_count):
    builder = CorpusBuilder()
    for index in range(proof_count):
        builder.begin_proof(f"proof{index}", index)
        append_step(builder, ZERO)
        append_step(builder, ZERO)
    training, validation = split_train_validation(
        builder.build(FILE), np.arange(2 * proof_count), 0
    )
    assert sorted([*training, *validation]) == list(range(2 * proof_count))
    assert set(training // 2).isdisjoint(validation // 2)
    assert len(validation) == 2 * validation_proof_count
