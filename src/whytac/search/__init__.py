"""Proof search: the engine, move generators, minimization, and script formatting."""
