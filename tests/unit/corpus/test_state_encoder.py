import pytest
from corpus_fixtures import EQ, NAT, SUCCESSOR, ZERO, append_step, build_corpus, intern_tree

from whytac.base.errors import WhytacError
from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.nodes import (
    NodeRegion,
    Operand,
    StateEncoder,
    find_hypothesis_roots,
    get_child_from_end,
    hash_label,
)
from whytac.corpus.tables import CorpusFile


def encode_state(goal, hypotheses=()):
    return StateEncoder(build_corpus(goal, hypotheses)).encode_states([0]).get_state(0)


def test_state_is_goal_then_hypotheses_then_parent_step():
    nodes = encode_state((EQ, NAT, (SUCCESSOR, "vn"), ZERO), [("n", NAT)])
    assert nodes["parent"].tolist() == [-1, 0, 0, 2, 0, -1, -1]
    assert nodes["end"].tolist() == [5, 2, 4, 4, 5, 6, 7]
    assert nodes["region"].tolist() == [NodeRegion.GOAL] * 5 + [NodeRegion.HYP, NodeRegion.STEP]
    assert find_hypothesis_roots(nodes).tolist() == [5]
    assert (nodes["binder_index"][3], nodes["first_use_index"][5]) == (5, 3)
    assert nodes["next_equal"].tolist() == [0, 5, 2, 3, 4, 1, 6]
    assert [get_child_from_end(nodes, 0, side.value) for side in (Operand.LEFT, Operand.RIGHT)] == [
        2,
        4,
    ]


def test_de_bruijn_indices_skip_implications():
    nodes = encode_state(("px", NAT, ("h", "r1", ("ly", NAT, ("cf", "r1", "r2")))))
    assert nodes["binder_index"][[3, 7, 8]].tolist() == [0, 4, 0]


def test_hash_ignores_binder_names_but_not_argument_order():
    def compute_hash(binder, *arguments):
        return encode_state((binder, NAT, ("cf", *arguments)))["hash"][0]

    assert compute_hash("px", "r1", ZERO) == compute_hash("py", "r1", ZERO)
    assert compute_hash("px", "r1", ZERO) != compute_hash("px", ZERO, "r1")


def test_state_is_compared_with_its_parent_step():
    builder = CorpusBuilder()
    builder.begin_proof("sample", 1)
    append_step(builder, ZERO, [("n", NAT)])
    append_step(builder, ZERO, [("n", NAT), ("m", NAT)], previous=0)
    nodes = (
        StateEncoder(builder.build(CorpusFile(library="Sample"))).encode_states([1]).get_state(0)
    )
    assert nodes["is_new"][find_hypothesis_roots(nodes)].tolist() == [False, True]
    assert nodes["name"][-1] == hash_label("after.auto")


def test_exponentially_large_state_is_rejected():
    builder = CorpusBuilder()
    builder.begin_proof("sample", 1)
    term = intern_tree(builder, ZERO)
    for _ in range(80):
        term = builder.intern_term((builder.intern_symbol("cf"), term, term))
    builder.add_step(1, 1, "auto", "auto", term, -1, -1, 0)
    with pytest.raises(WhytacError, match=r"a state of \d+ nodes: expected at most"):
        StateEncoder(builder.build(CorpusFile(library="Sample"))).encode_states([0])
