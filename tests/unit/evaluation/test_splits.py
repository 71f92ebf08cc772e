"""The splits keep the test proofs apart, and put dependencies first."""

import numpy as np
import pytest
from corpus_fixtures import ZERO, append_step

from whytac.base.errors import WhytacError
from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.tables import CorpusFile, concatenate_corpora
from whytac.evaluation import splits


def build_file(theory, proof_count=10, requires=()):
    builder = CorpusBuilder()
    for index in range(proof_count):
        builder.begin_proof(f"proof{index}", index + 1)
        append_step(builder, ZERO)
        append_step(builder, ZERO)
    return builder.build(CorpusFile(library=theory, path=f"{theory}/A.v", requires=requires))


@pytest.fixture
def corpus():
    return concatenate_corpora([*map(build_file, ("Structures", "Lists", "MSets", "Reals"))])


def get_theories(corpus, steps):
    return {corpus.files[file].theory for file in corpus.step_files[steps]}


@pytest.mark.parametrize("protocol", splits.PROTOCOLS)
def test_no_test_proof_is_used_in_training(corpus, protocol):
    split, proofs = splits.PROTOCOLS[protocol](corpus, 0), corpus.steps["proof"]
    for steps in (
        split.paper_training_steps,
        split.paper_validation_steps,
        split.training_steps,
        split.validation_steps,
        split.training_precedent_steps,
    ):
        assert len(steps) > 0
        assert set(proofs[steps]).isdisjoint(proofs[split.test_steps])


def test_transfer_and_online_splits_follow_the_papers_theories(corpus):
    transfer, online = splits.split_transfer(corpus, 0), splits.split_online(corpus, 0)
    assert get_theories(corpus, transfer.precedent_steps) == {"Structures"}
    assert get_theories(corpus, transfer.training_steps) == {"Structures", "Lists"}
    assert get_theories(corpus, online.training_steps) == {"Structures", "Lists", "Reals"}
    assert get_theories(corpus, [*transfer.test_steps, *online.test_steps]) == {"MSets"}


def test_random_split_tests_on_a_tenth_that_depends_on_the_seed(corpus):
    first, second = (splits.split_random(corpus, seed).test_steps for seed in (0, 1))
    assert len(first) == len(second) == len(corpus.steps) / 10
    assert first.tolist() != second.tolist()


def test_project_split_tests_on_the_last_proofs_of_the_dependent_file():
    corpus = concatenate_corpora([build_file("Top", requires=("Base",)), build_file("Base")])
    split = splits.split_project(corpus, np.arange(len(corpus.steps)), 0)
    assert split.test_steps.tolist() == list(range(8, 20))


def test_corpus_that_cannot_be_split_is_refused():
    corpus = build_file("Structures", proof_count=2)
    with pytest.raises(WhytacError, match="validation theories: PArith"):
        splits.split_transfer(corpus, 0)
    with pytest.raises(WhytacError, match="expected 3, got 2"):
        splits.split_random(corpus, 0)
