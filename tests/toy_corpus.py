"""Small corpora about natural numbers, built from fully explicit term text without Coq."""

import numpy as np

from whytac.coq.syntax.term_parser import TERM_TOKEN, TermParser
from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.tables import CorpusFile, ProofState
from whytac.premises.index import PremiseIndex, encode_lemma_statements
from whytac.ranking.examples import StepFeaturizer

SYMBOLS = {
    "eq": "iCoq.Init.Logic.eq",
    "iff": "cCoq.Init.Logic.iff",
    "nat": "iCoq.Init.Datatypes.nat",
    "O": "kCoq.Init.Datatypes.O",
    "S": "kCoq.Init.Datatypes.S",
    "add": "cCoq.Init.Nat.add",
    "mul": "cCoq.Init.Nat.mul",
    "le": "iCoq.Init.Peano.le",
    "even": "cToy.even",
    "odd": "cToy.odd",
}
# The `since` of a lemma that a library exports.
LIBRARY = -1


def parse_term(builder, text):
    """Intern the term `text` in `builder`, and return its index."""
    return TermParser(TERM_TOKEN.findall(text), builder, SYMBOLS).parse()


def parse_state(builder, text):
    """Intern `name : type, ... |- goal`. A name that has an `H` is a proposition."""
    hypotheses, _, goal = text.rpartition("|-")
    context = -1
    for hypothesis in filter(str.strip, hypotheses.split(",")):
        name, _, type_text = hypothesis.partition(":")
        type_term = parse_term(builder, type_text)
        context = builder.intern_hypothesis(context, name.strip(), type_term, -1, "H" in name)
    return ProofState(goal=parse_term(builder, goal), context=context)


def build_corpus(proofs=(), lemmas=(), library="Toy"):
    """Return a corpus of `proofs`, each a chain of (state, tactic), and (name, text, since)s."""
    builder = CorpusBuilder()
    for name, statement, since in lemmas:
        builder.declare_lemma(name, parse_term(builder, statement) if statement else -1, since)
    for index, steps in enumerate(proofs):
        builder.begin_proof(f"lemma{index}", index + 1)
        for position, (state, tactic) in enumerate(steps):
            parent = builder.step_count - 1 if position else -1
            builder.add_step(index + 1, 0, tactic, tactic, *parse_state(builder, state), parent, 1)
    return builder.build(CorpusFile(library=library, path=f"{library}.v"))


def build_premise_index(lemmas):
    """Return an index of `lemmas`, each (name, statement, since)."""
    corpus = build_corpus(lemmas=lemmas)
    return PremiseIndex([encode_lemma_statements(StateEncoder(corpus), corpus.lemmas)])


def build_query(state, history=()):
    """Return the query for `state`, reached by the (state, tactic) steps of `history`."""
    corpus = build_corpus([[*history, (state, "idtac")]])
    featurizer = StepFeaturizer(StateEncoder(corpus), range(len(corpus.steps)))
    return next(featurizer.generate_queries(np.array([len(history)])))
