import random

import numpy as np
from toy_corpus import build_query, parse_state

from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.incremental import IncrementalCorpus
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.tables import CorpusFile
from whytac.ranking.examples import MAX_ANCESTORS, StepFeaturizer
from whytac.ranking.live_queries import AncestorStep, LiveQueryBuilder

TACTICS = ["intros m H0", "induction n", "rewrite H", "apply  foo", "simpl in H", "destruct  n"]
CONTEXTS = ["", "n : nat", "n : nat, H : even n", "H : odd O, n : nat", "n : nat, H : le n {}"]
GOALS = ["even n", "odd {}", "forall (m : nat) (_ : odd m), le m {}"]


def generate_term(generator, depth):
    if depth == 0:
        return generator.choice(["n", "O"])
    left, right = (generate_term(generator, generator.randrange(depth)) for _ in range(2))
    return f"({generator.choice(['add', 'mul'])} {left} {right})"


def test_features_do_not_depend_on_variable_names():
    first = build_query("n : nat, H : even n |- le n (S n)")
    renamed = build_query("k : nat, Hk : even k |- le k (S k)")
    different = build_query("n : nat, H : odd n |- le n (S n)")
    assert first.features.tolist() == renamed.features.tolist() != different.features.tolist()


def test_ancestor_arguments_refer_to_the_current_context():
    history = [("H : even O |- odd O", "apply H"), ("H : even O, H0 : odd O |- odd O", "clear H")]
    query = build_query("H0 : odd O, H : even O |- even O", history)
    assert [query.texts[key] for key in query.ancestors["template"]] == ["clear $H", "apply $H"]
    assert query.ancestors["arguments"][:, 0].tolist() == [1, 1]


def test_live_queries_equal_those_of_the_recorded_proof():
    generator, builder, corpus = random.Random(0), CorpusBuilder(), IncrementalCorpus()
    query_builder, live_queries = LiveQueryBuilder(corpus), []
    builder.begin_proof("lemma", 1)
    open_goals = [(-1, [])]
    while open_goals and builder.step_count < 300:
        parent, ancestors = open_goals.pop()
        text = f"{generator.choice(CONTEXTS)} |- {generator.choice(GOALS)}"
        text = text.replace("{}", generate_term(generator, 5))
        tactic = generator.choice(TACTICS)
        subgoal_count = generator.choice([0, 0, 0, 1, 2, 6]) if len(ancestors) > 10 else 2
        builder.add_step(1, 0, tactic, tactic, *parse_state(builder, text), parent, subgoal_count)
        state = parse_state(corpus, text)
        live_queries.append(query_builder.build_query(state, ancestors[-MAX_ANCESTORS:]))
        for index in reversed(range(subgoal_count)):
            step = AncestorStep(
                state=state, tactic=tactic, branch_index=index, subgoal_count=subgoal_count
            )
            open_goals.append((builder.step_count - 1, [*ancestors, step]))

    featurizer = StepFeaturizer(StateEncoder(builder.build(CorpusFile(library="Toy"))), range(300))
    for live, recorded in zip(
        live_queries, featurizer.generate_queries(np.arange(300)), strict=True
    ):
        assert live.nodes.tolist() == recorded.nodes.tolist()
        assert live.features.tolist() == recorded.features.tolist()
        assert live.ancestors.tobytes() == recorded.ancestors.tobytes()
        assert live.names == recorded.names
        is_term = live.nodes["term"] >= 0
        assert live.get_symbols(is_term) == recorded.get_symbols(is_term)
