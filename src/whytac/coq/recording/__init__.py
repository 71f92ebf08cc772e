"""Running a file in Coq, and recording its proof steps and lemmas into a corpus."""
