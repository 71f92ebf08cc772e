"""Coq subprocesses: supervision, the toplevel protocol, and restart after a crash."""
