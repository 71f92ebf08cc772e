from toy_corpus import LIBRARY, build_premise_index, build_query

from whytac.corpus.printing import TermPrinter
from whytac.premises.selection import PremiseSelector, find_instances, find_matching_hypotheses


def select_names(lemmas, state, proof_index=0, count=10):
    index = build_premise_index(lemmas)
    selected = PremiseSelector(index, proof_index).select_premises(build_query(state).nodes, count)
    return [index.names[lemma] for lemma in selected]


def encode_statement(text):
    return build_premise_index([("lemma", text, LIBRARY)]).trees.get_state(0)


def test_goal_symbols_rank_above_hypothesis_symbols_and_unrelated_lemmas_are_omitted():
    lemmas = [("of_even", "even O", LIBRARY), ("of_odd", "odd O", LIBRARY)]
    lemmas += [("of_le", "le O O", LIBRARY)]
    assert select_names(lemmas, "H : odd x |- even x") == ["of_even", "of_odd"]
    assert select_names(lemmas, "H : even x |- odd x", count=1) == ["of_odd"]


def test_lemma_of_the_current_file_ranks_first_once_in_scope():
    lemmas = [("local", "even O", 1), ("imported", "even O", LIBRARY)]
    assert select_names(lemmas, "even O", proof_index=0) == ["imported"]
    assert select_names(lemmas, "even O", proof_index=1) == ["local", "imported"]


def test_empty_index_selects_nothing():
    assert select_names([], "even O") == []


def test_instances_assign_every_variable():
    query = build_query("H : odd (mul a (S b)) |- even (add a a)")
    statement = encode_statement("forall n m : nat, le (mul n m) (S n)")
    ((size, *values),) = find_instances(statement, 0, query.nodes)
    texts = [TermPrinter(query.corpus).format_term(query.nodes["term"][node]) for node in values]
    assert (size, texts) == (1, ["a", "S b"])


def test_statement_without_variables_has_no_instances():
    assert len(find_instances(encode_statement("even O"), 0, build_query("even O").nodes)) == 0


def test_matching_hypotheses_are_instances_of_a_premise():
    query = build_query("x : nat, H1 : even x, H2 : even (S x), H3 : odd (S x) |- odd x")
    statement = encode_statement("forall (n : nat) (_ : even (S n)), odd n")
    roots = find_matching_hypotheses(statement, 0, query.nodes)
    assert [query.hypotheses[root] for root in roots] == ["H2"]
