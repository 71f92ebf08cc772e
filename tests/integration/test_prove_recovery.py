"""An error or an interrupt in `prove` loses no other proof."""

import pytest
from helpers import write_files
from prove_helpers import prove_source

import whytac
from whytac.proving.results import ProvingInterrupted


def test_a_broken_proof_or_an_oversized_goal_affects_no_other_hole(tmp_path):
    source = """Lemma first : True. Admitted.
    Lemma broken : 1 = 2. Proof. reflexivity. Qed.
    Lemma misstated : oops. Proof. auto. Qed.
    Lemma oversized x : x = 3000 -> 3000 = x. Admitted.
    Lemma last : 0 = 0. Admitted."""
    (first, broken, misstated, oversized, last), _ = prove_source(tmp_path, source)
    assert first.written and last.written and oversized.status in ("proved", "skipped")
    assert (broken.lemma, broken.line, broken.status) == ("broken", 2, "skipped")
    assert "Unable to unify" in broken.reason
    assert misstated.lemma == "misstated" and "oops" in misstated.reason


def test_proofs_are_written_despite_an_unclosed_brace_or_comment(tmp_path):
    source = "Goal True. { admit. Admitted.\nGoal 0 = 0. Admitted. (* unclosed"
    (first, second), path = prove_source(tmp_path, source)
    assert first.written and "brace" in first.reason and second.written
    assert path.read_text().endswith("Qed. (* unclosed")


def test_an_interrupt_keeps_the_proofs_found(tmp_path):
    path = write_files(
        tmp_path, {"Two.v": "Lemma a : True. Admitted.\nLemma b : 0 = 0. Admitted.\n"}
    )

    def interrupt(_result):
        raise KeyboardInterrupt

    with whytac.Session(path) as session, pytest.raises(ProvingInterrupted) as interruption:
        session.prove(write=True, on_result=interrupt)
    assert [(result.lemma, result.written) for result in interruption.value.results] == [
        ("a", True)
    ]
    assert path.read_text().endswith("Qed.\nLemma b : 0 = 0. Admitted.\n")


FAILING_COMMAND = """Lemma first (a b : bool) : andb a b = andb b a.
Admitted.
Check oops.
Lemma second : True. Admitted.
"""


@pytest.mark.parametrize("is_written", [False, True])
def test_a_failing_command_has_its_line_and_earlier_proofs_are_kept(tmp_path, is_written):
    with pytest.raises(whytac.SourceError) as error:
        prove_source(tmp_path, FAILING_COMMAND, write=is_written)
    lines = (tmp_path / "Holes.v").read_text().splitlines()
    assert lines[error.value.line - 1] == "Check oops."
    assert lines[1] == ("Proof." if is_written else "Admitted.")


@pytest.mark.parametrize("hole_filter", [{"lemma": "first"}, {"line": 2}])
def test_an_error_after_the_requested_hole_does_not_matter(tmp_path, hole_filter):
    (result,), _ = prove_source(tmp_path, FAILING_COMMAND, **hole_filter)
    assert (result.lemma, result.proved) == ("first", True)
