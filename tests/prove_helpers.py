"""Running `prove` on a source text, and checking its results."""

import math

from helpers import is_compilable, limit_tactic_calls, write_files

import whytac

# The tactic call limit where a search is expected to fail.
FEW_CALLS = 200


def prove_source(tmp_path, source, other_files=None, max_calls=math.inf, **options):
    """Prove `source` as a file in `tmp_path`; return the results and the file's path."""
    path = write_files(tmp_path, {"Holes.v": source, **(other_files or {})})
    with whytac.Session(path) as session, limit_tactic_calls(max_calls):
        return session.prove(**{"write": True, "timeout": 30, **options}), path


def list_statuses(results):
    """Return the lemma and the status of each of `results`."""
    return [(result.lemma, result.status) for result in results]


def assert_all_proved(results, path):
    """Assert that all `results` were written, and that `path` compiles with no hole."""
    assert results and all(result.proved and result.written for result in results), results
    assert "dmit" not in path.read_text() and is_compilable(path)
