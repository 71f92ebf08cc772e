"""A patched source keeps its text and its sentences consistent."""

import pytest

from whytac.context.locations import ProofLocation, find_admits, replace_admit
from whytac.context.patched_source import PatchedSource
from whytac.coq.syntax.sentences import split_sentences


def create_source(text):
    return PatchedSource(original=text, sentences=split_sentences(text))


def locate_hole(source, index):
    admits = find_admits(source.sentences[index])
    return ProofLocation(sentence_index=index, line=1, admit=admits[0] if admits else None)


def format_checked(source):
    text = source.format_text()
    expected = [sentence.text for sentence in split_sentences(text)]
    assert [sentence.text for sentence in source.sentences] == expected
    return text


@pytest.mark.parametrize(
    ("text", "index", "expected"),
    [
        ("Goal P.\n  - admit.\nAdmitted.", 2, "Goal P.\n  - a.\n    b.\nAdmitted."),
        ("Goal P.\r\nProof.\r\nAdmitted.", 2, "Goal P.\r\nProof.\r\n  a.\r\n  b.\r\nAdmitted."),
        ("Goal P.\n\tx. (* c *)\nAdmitted.", 2, "Goal P.\n\tx.\n\ta.\n\tb. (* c *)\nAdmitted."),
        ("Goal P.\n+\nAdmitted.", 2, "Goal P.\n+ a.\n  b.\nAdmitted."),
    ],
)
def test_a_script_is_aligned_in_its_hole(text, index, expected):
    source = create_source(text)
    assert format_checked(source.fill_hole(locate_hole(source, index), ["a.", "b."])) == expected


def test_a_script_that_would_overflow_starts_on_a_new_line():
    source = create_source(f"Goal P.\n  {'x' * 80}. admit.")
    text = format_checked(source.fill_hole(locate_hole(source, 2), ["y" * 40 + ".", "z."]))
    assert text.splitlines()[2:] == ["    " + "y" * 40 + ".", "    z."]


def test_a_long_tactic_inside_a_sentence_is_wrapped():
    source = create_source("Goal P.\n  split; admit.")
    location, tactic = locate_hole(source, 1), f"({'; '.join(['rewrite lemma'] * 20)})"
    text = source.fill_hole(location, [f"split; {tactic}."]).format_text()
    assert text.split() == f"Goal P. split; {tactic}.".split()
    assert max(map(len, text.splitlines())) <= 100


def test_two_admits_of_one_sentence_are_replaced_in_turn():
    source = create_source("Goal P. split; [ admit | (* c *) admit ]. Admitted (* d *).")
    for tactic in ("a", "(much longer)"):
        location = locate_hole(source, 1)
        sentence = replace_admit(source.sentences[1], location.admit, tactic)
        source = source.fill_hole(location, [sentence.text])
    expected = "Goal P. split; [ a | (* c *) (much longer) ]. Qed (* d *)."
    assert format_checked(source.replace_keyword(2, "Qed")) == expected


def test_commands_inserted_at_one_offset_keep_their_order():
    source = create_source("Goal P.\nGoal Q.")
    source = source.fill_hole(locate_hole(source, 1), ["a."])
    source = source.insert_command(1, "Proof.", 0).insert_command(3, "Qed.", 0)
    assert format_checked(source) == "Goal P.\nProof.\n  a.\nQed.\nGoal Q."
