"""The lemmas in scope: a head-symbol index, and premise selection."""
