"""Errors, limits, file access, caches, kernel helpers and parallel execution."""
