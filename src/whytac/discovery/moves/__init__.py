"""The steps that the inductive prover proposes at a goal."""
