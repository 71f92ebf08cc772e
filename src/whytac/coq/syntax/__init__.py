"""Coq syntax: sentences, command keywords, tactic instrumentation, and printed terms."""
