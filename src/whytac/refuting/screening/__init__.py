"""Testing goals in Python, in about a millisecond each. The verdicts guide searches only."""
