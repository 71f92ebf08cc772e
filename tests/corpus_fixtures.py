"""Construction of small corpora without Coq.

A term is a symbol, or a tuple of a symbol and its child terms.
"""

from whytac.corpus import labels
from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.tables import CorpusFile

NAT, ZERO, SUCCESSOR = "iA.nat", "kA.O", "kA.S"
EQ = f"i{labels.EQ}"


def intern_tree(builder, term):
    """Return the index of `term` in `builder`."""
    symbol, *children = (term,) if isinstance(term, str) else term
    child_indices = [intern_tree(builder, child) for child in children]
    return builder.intern_term((builder.intern_symbol(symbol), *child_indices))


def append_step(builder, goal, hypotheses=(), *, line=1, previous=-1):
    """Add a step on `goal`. `hypotheses` has (name, type) pairs; upper case is a proposition."""
    context = -1
    for name, type_term in hypotheses:
        type_index = intern_tree(builder, type_term)
        context = builder.intern_hypothesis(context, name, type_index, -1, name.isupper())
    builder.add_step(line, 1, "auto", "auto", intern_tree(builder, goal), context, previous, 1)


def build_corpus(goal, hypotheses=()):
    """Return a corpus with one step, whose state is `goal` under `hypotheses`."""
    builder = CorpusBuilder()
    builder.begin_proof("sample", 1)
    append_step(builder, goal, hypotheses)
    return builder.build(CorpusFile(library="Sample", path="Sample.v"))
