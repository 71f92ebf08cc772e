"""Counterexamples: testing a goal on concrete values, and proving that it fails on them."""
