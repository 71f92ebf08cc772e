import numpy as np
import pytest
from toy_corpus import LIBRARY, build_corpus, build_premise_index, build_query

from whytac.corpus.tables import CorpusFile
from whytac.ranking.binned_features import WEIGHTS_SHAPE
from whytac.ranking.compiled_model import compile_model
from whytac.ranking.default_ranker import DefaultRanker
from whytac.ranking.model import Model, group_weights_by_feature
from whytac.ranking.replay import OfflineNameResolver
from whytac.ranking.settings import Settings
from whytac.ranking.visibility import is_not_dependent
from whytac.rules.clause import Rule


def create_ranker(examples, lemmas=(), rules=(), weights=None):
    """Return a ranker whose model has a one-step proof for each (state, tactic) of `examples`."""
    model = Model(
        settings=Settings(from_scratch=True),
        rules=list(rules),
        evidence=group_weights_by_feature(
            np.zeros(WEIGHTS_SHAPE, np.float32) if weights is None else weights
        ),
        stored_corpus=build_corpus([[example] for example in examples]).to_stored(),
    )
    ranker = DefaultRanker([compile_model(model)], CorpusFile(library="Main"), is_not_dependent)
    resolver = OfflineNameResolver(current_library="Main", libraries={"Toy"})
    ranker.enter_proof(build_corpus(library="Main"), 0, build_premise_index(lemmas), resolver)
    return ranker


def list_tactics(ranker, state):
    return [ranked.tactic for ranked in ranker.rank(build_query(state))]


def test_example_is_aligned_to_the_most_similar_hypothesis_and_then_varied():
    ranker = create_ranker([("n : nat, H : even n, H0 : odd n |- le n n", "inversion H")])
    tactics = list_tactics(ranker, "k : nat, Hodd : odd k, Heven : even k |- le k k")
    assert tactics == ["inversion Heven", "inversion Hodd"]


def test_example_is_dropped_if_its_slots_cannot_have_distinct_hypotheses():
    ranker = create_ranker([("H : even O, H0 : odd O |- le O O", "rewrite H in H0")])
    assert list_tactics(ranker, "k : nat, H : even k |- le k k") == []
    assert list_tactics(ranker, "H1 : even O, H2 : odd O |- le O O") == [
        "rewrite H1 in H2",
        "rewrite H2 in H1",
    ]


def test_template_is_tried_with_matching_lemmas_and_goal_constants():
    lemmas = [("le_refl", "forall n : nat, le n n", LIBRARY), ("even_O", "even O", LIBRARY)]
    ranker = create_ranker([("odd O", "apply old"), ("odd O", "unfold old")], lemmas)
    assert set(list_tactics(ranker, "le (add x x) (add x x)")) == {
        "apply old",
        "apply le_refl",
        "unfold old",
        "unfold add",
    }


def test_intros_is_generated_for_each_prefix_of_the_binders():
    tactics = list_tactics(create_ranker([]), "forall (n : nat) (_ : even n), le n n")
    assert tactics == ["intros n", "intros n H", "intro n"]


def test_requested_tactic_is_scored_without_being_listed():
    ranker = create_ranker([("even O", "auto")], rules=[Rule(tactic="lia", body=(), weight=2.0)])
    too_many = "H1 : odd O, H2 : odd O, H3 : odd O, H4 : odd O, H5 : odd O, H6 : odd O, H7 : odd O"
    requested = ["lia", "auto", "clear H1 H2 H3 H4 H5 H6 H7"]
    ranking = ranker.rank(build_query(f"{too_many} |- even O"), requested)
    lia, auto, without_template = ranking.requested
    assert list(ranking) == [auto]
    assert (lia.score, auto.score, without_template) == (2, 0, None)
    assert lia.probability == pytest.approx(np.exp(2) / (np.exp(2) + 2))


def test_precedents_are_nearest_first():
    weights = np.random.default_rng(0).normal(size=WEIGHTS_SHAPE).astype(np.float32)
    examples = [("even O", "auto"), ("le O O", "auto"), ("odd O", "lia")]
    ranker = create_ranker(examples, rules=[Rule(tactic="auto", body=())], weights=weights)
    ranking = ranker.rank(build_query("even O"), ["auto"])
    steps = ranking.find_similar_steps(ranking.requested[0])
    lemmas = dict.fromkeys(step.precedent.lemma for step in steps)
    assert list(lemmas)[:2] == ["lemma0", "lemma1"]
