import pytest
from corpus_fixtures import EQ, NAT, SUCCESSOR, ZERO, build_corpus, intern_tree

from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.printing import TermPrinter
from whytac.corpus.symbols import BINDER_KINDS, TermKind
from whytac.corpus.tables import CorpusFile

ADD = "cCoq.Init.Nat.add"


def format_term(term):
    corpus = build_corpus(term)
    return TermPrinter(corpus).format_term(int(corpus.steps["goal"][0]))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ((EQ, NAT, (ADD, (ADD, "va", "vb"), (SUCCESSOR, ZERO)), "e1"), "(a + b) + S O = ?e1"),
        (("h", ("h", "vP", "vQ"), "vR"), "(P -> Q) -> R"),
        (("px", NAT, ("lx", NAT, (ADD, "r2", "r1"))), "forall x : nat, fun x1 : nat => x + x1"),
        (("dy", NAT, ZERO, "r1"), "let y := O in y"),
        (("m", "vn", ZERO, "vn"), "match n with O | n end"),
        (("f", (SUCCESSOR, "r1")), "fix (S rec)"),
        (("t", ZERO, NAT), "cast O nat"),
    ],
)
def test_format_term_uses_coq_syntax(term, expected):
    assert format_term(term) == expected


@pytest.mark.parametrize("kind", sorted(set(TermKind) - BINDER_KINDS))
def test_format_term_accepts_unnamed_symbol_of_any_kind(kind):
    assert "O" in format_term((chr(kind), ZERO))


def test_format_term_exceeds_recursion_limit():
    builder = CorpusBuilder()
    term = intern_tree(builder, ZERO)
    for _ in range(1500):
        term = builder.intern_term((builder.intern_symbol(SUCCESSOR), term))
    text = TermPrinter(builder.build(CorpusFile(library="Sample"))).format_term(term)
    assert text.count("S") == 1500
