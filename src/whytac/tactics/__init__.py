"""Tactics as text: the lexer, templates, validation, and the table of tactic properties."""
