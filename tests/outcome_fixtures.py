"""Synthetic outcomes, in which a known concept decides which steps are good."""

import numpy as np

from whytac.corpus.outcomes import BITS_PER_WORD, OutcomeGoal, OutcomeLabel, Outcomes, count_words
from whytac.search.predicates.registry import PREDICATES

FAMILY = "induction $x"
VARYING_PREDICATES = ("recurses_on", "generalizes_changing", "is_record", "is_parameter")


def create_outcomes(get_probability, goal_count=900, seed=0):
    """Return one step at each goal, which is good with `get_probability(true predicates)`."""
    generator, names = np.random.default_rng(seed), list(PREDICATES)
    table = np.zeros((goal_count, 9), np.int32)
    facts = np.zeros((goal_count, count_words(len(names))), np.int64)
    for row in range(goal_count):
        holding = {name for name in VARYING_PREDICATES if generator.random() < 0.5}
        for name in holding:
            word, bit = divmod(names.index(name), BITS_PER_WORD)
            facts[row, word] |= 1 << bit
        is_good = generator.random() < get_probability(holding)
        label = OutcomeLabel.GOOD if is_good else OutcomeLabel.UNKNOWN
        table[row] = row, 0, 1, 2, 3, label, 2000, 1, 1
    return Outcomes(
        library="Toy",
        goals=[OutcomeGoal(f"lemma{row}", row + 1, ()) for row in range(goal_count)],
        texts=["induction n", FAMILY, "induction", "split", "the tactic itself: any"],
        table=table,
        predicates=names,
        facts=facts,
        evidence_names=np.full(goal_count, 4, np.int32),
        evidence_values=np.ones(goal_count, np.float32),
    )
