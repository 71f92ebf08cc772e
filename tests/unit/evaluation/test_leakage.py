"""Lemma scopes, copies of proofs, and the match between a corpus and its source."""

import pytest
from corpus_fixtures import ZERO, append_step, intern_tree

from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.tables import CorpusFile
from whytac.evaluation import leakage
from whytac.evaluation.sources import find_mismatched_line

FILE = CorpusFile(library="Sample", path="Sample.v")


def build_proof(name="lemma", goal="cLib.statement", tactic="auto"):
    """Return a corpus with one proof, whose one step is at line 2, column 8."""
    builder = CorpusBuilder()
    builder.begin_proof(name, 1)
    builder.add_step(2, 8, tactic, tactic, intern_tree(builder, goal), -1, -1, 0)
    return builder.build(FILE)


def test_lemma_is_out_of_scope_until_after_its_own_proof():
    builder = CorpusBuilder()
    for name in ("first", "second"):
        builder.begin_proof(name, 1)
        append_step(builder, ZERO)
    for name, since in (("axiom", 0), ("second", 0), ("first", 1)):
        builder.declare_lemma(name, intern_tree(builder, ZERO), since)
    corpus = builder.build(FILE)
    leakage.exclude_lemmas_from_own_proofs(corpus)
    assert corpus.lemmas["since"].tolist() == [0, 2, 1]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"name": "renamed", "goal": "cCopy.statement"}, True),
        ({"tactic": "trivial", "goal": "cCopy.statement"}, True),
        ({"goal": "cLib.other"}, True),
        ({"name": "other", "goal": "cLib.other"}, False),
        ({"name": "other", "tactic": "trivial"}, False),
    ],
)
def test_copy_agrees_in_two_of_name_statement_and_tactics(changes, expected):
    hashes = map(leakage.compute_proof_hashes, (build_proof(**changes), build_proof()))
    assert leakage.find_copies(*hashes).tolist() == [expected]


@pytest.mark.parametrize(
    ("proof_text", "expected_line"),
    [
        ("\nProof. apply H.", None),
        ("\r\nProof. apply (* comment *)\r\n  H.", None),
        ("\nProof. apply G.", 2),
        ("\nProof. idtac; apply H.", 2),
        ("", 2),
    ],
)
def test_source_must_have_each_tactic_at_its_position(proof_text, expected_line):
    source = f"Lemma lemma : statement.{proof_text}"
    assert find_mismatched_line(build_proof(tactic="apply H"), 0, source) == expected_line
