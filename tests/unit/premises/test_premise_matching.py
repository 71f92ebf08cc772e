import numpy as np
import pytest
from toy_corpus import LIBRARY, build_premise_index, build_query

from whytac.corpus.nodes import NodeRegion
from whytac.premises.global_nodes import append_globals
from whytac.ranking.replay import OfflineNameResolver
from whytac.ranking.tactic_records import TACTIC_DTYPE, encode_tactic
from whytac.tactics.templates import abstract_tactic

ADD_ZERO = "forall n : nat, @eq nat (add n O) n"
LE_REFL = "forall n : nat, le n n"


def resolve_lemma(index, name, goal, proof_index=0):
    record = encode_tactic(abstract_tactic(f"apply {name}", {}, []), [], {})
    tactics = np.array([record], TACTIC_DTYPE)
    match_sizes = index.match_premises(build_query(goal).nodes, proof_index)
    index.resolve_lemmas(tactics, match_sizes, proof_index)
    return tactics["lemma"][0]


@pytest.mark.parametrize(
    ("statement", "goal", "expected"),
    [
        (ADD_ZERO, "@eq nat (add x O) x", [4, 2, 0]),
        (ADD_ZERO, "le (add (S x) O) y", [0, 2, 0]),
        (ADD_ZERO, "le (add O x) y", [0, 0, 0]),
        (ADD_ZERO, "H : le (add x O) y |- le x y", [0, 0, 0]),
        (LE_REFL, "le x x", [1, 0, 0]),
        (LE_REFL, "le x y", [0, 0, 0]),
        (LE_REFL, "iff (le x x) (odd x)", [0, 0, 0]),
        ("forall n : nat, iff (even (S n)) (odd n)", "even (S x)", [2, 2, 0]),
        ("forall n : nat, iff (even (S n)) (odd n)", "odd x", [1, 0, 1]),
        ("forall n : nat, le (add (S (S n)) O) n", "odd (add (S (S x)) O)", [0, 2, 0]),
    ],
)
def test_match_sizes_for_conclusion_left_and_right(statement, goal, expected):
    index = build_premise_index([("lemma", statement, LIBRARY)])
    assert index.match_premises(build_query(goal).nodes, 0).tolist() == [expected]


def test_lemma_matches_only_while_in_scope():
    index = build_premise_index([("le_refl", LE_REFL, 2), ("le_refl", None, 4)])
    nodes = build_query("le x x").nodes
    is_matched = [index.match_premises(nodes, proof_index).any() for proof_index in range(5)]
    assert is_matched == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("name", "goal", "expected"),
    [("B.fact", "le x x", 1), ("fact", "le x x", 0), ("fact", "odd x", 1), ("other", "le x x", -1)],
)
def test_resolution_prefers_equal_name_then_match_then_latest(name, goal, expected):
    lemmas = [("A.fact", LE_REFL, LIBRARY), ("B.fact", ADD_ZERO, LIBRARY), ("C.fact", LE_REFL, 5)]
    assert resolve_lemma(build_premise_index(lemmas), name, goal) == expected


def test_only_a_library_lemma_is_named_by_the_resolver():
    index = build_premise_index([("Nat.le_refl", LE_REFL, LIBRARY), ("M.add_zero", ADD_ZERO, 0)])
    resolver = OfflineNameResolver(current_library="Main", libraries={"Toy"})
    assert index.get_written_name(0, resolver, "le_refl") == "le_refl"
    assert index.get_written_name(0, resolver, "Z.le_refl") == "Nat.le_refl"
    assert index.get_written_name(1, resolver, "add_zero") == "M.add_zero"


def test_lemma_appended_as_a_leaf_keeps_the_predicates_of_its_statement():
    index, state = build_premise_index([("le_refl", LE_REFL, LIBRARY)]), build_query("le x x").nodes
    lemmas, hashes = np.zeros(2, np.int64), index.rows["base_name_hash"].repeat(2)
    nodes, (tree, leaf) = append_globals(
        state, index.trees, lemmas, hashes, np.array([True, False])
    )
    assert (tree, leaf, len(nodes)) == (len(state), tree + len(index.trees.nodes), leaf + 1)
    assert (nodes["region"][tree:] == NodeRegion.GLOBAL).all()
    assert nodes["unary_mask"][tree] != 0
    assert nodes["unary_mask"][tree] & ~nodes["unary_mask"][leaf] == 0
