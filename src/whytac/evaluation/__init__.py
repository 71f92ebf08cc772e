"""Evaluation: splits, metrics, the prediction and prove protocols, and the paper's report."""
