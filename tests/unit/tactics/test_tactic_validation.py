import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whytac.coq.syntax.sentences import split_sentences
from whytac.tactics.validation import MAX_TACTIC_LENGTH, is_allowed_tactic

TOKENS = [".", "..", "...", "(*", "*)", *'()[]|;{}-+"é$  \n', "try", "match", "end", "all:", "H"]


@pytest.mark.parametrize(
    "tactic", ["auto", "apply Nat.add_comm", "split; [ left | exact (f x) ]", 'idtac "a. b"']
)
def test_single_tactic_is_allowed(tactic):
    assert is_allowed_tactic(tactic)


@pytest.mark.parametrize(
    "tactic",
    [
        *("admit", "auto; give_up", "Module.admit", "exact_no_check I", "fix f 1"),
        *("auto. Axiom no : False", "auto) . (auto", "auto.\tQed", "auto\nQed", "(auto]", "(auto"),
        *("auto (* ", 'idtac "', "", "idtac #w:state"),
    ],
)
def test_forbidden_or_malformed_tactic_is_rejected(tactic):
    assert not is_allowed_tactic(tactic)


def test_length_limit_is_inclusive():
    assert is_allowed_tactic("a" * MAX_TACTIC_LENGTH)
    assert not is_allowed_tactic("a" * (MAX_TACTIC_LENGTH + 1))


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=25).map("".join))
def test_allowed_tactic_stays_inside_one_sentence(text):
    if is_allowed_tactic(text):
        (sentence,) = split_sentences(f"( {text} ).")
        assert sentence.is_complete
