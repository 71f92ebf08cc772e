"""The two learners, each from a corpus to a model: boosted weighted rules, and the paper's ILP."""
