"""Solving the holes of a file, verifying each proof in a fresh Coq, and writing it safely."""
