"""All that touches Coq: installation, projects, sentences, recording and live goals."""
