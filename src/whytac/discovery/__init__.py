"""Proving by induction with helper lemmas that are conjectured, tested and proved on the way."""
