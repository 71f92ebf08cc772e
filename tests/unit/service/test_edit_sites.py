import pytest

from whytac.context.locations import ProofLocation
from whytac.coq.syntax.sentences import split_sentences
from whytac.service import edit_sites


def parse_cursor(marked):
    source = marked.replace("|", "")
    return source, split_sentences(source), marked.index("|")


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("a. (* | *) b.", True),
        ("a. (|* *) b.", True),
        ("a. (* *|) b.", True),
        ("a. (* (* *) x. | *) b.", True),
        ('a. (* "*)" | *) b.', True),
        ("a. (* open |", True),
        ("a (* | *) b.", True),
        ('idtac "x. | y".', True),
        ('idtac "x"|"y".', True),
        ("a. (* *)| b.", False),
        ('idtac "x" |.', False),
        ("a. |(* *) b.", False),
        ("|", False),
    ],
)
def test_comments_and_strings_are_recognized(marked, expected):
    assert edit_sites.is_in_comment_or_string(*parse_cursor(marked)) == expected


@pytest.mark.parametrize(
    ("marked", "replaced"),
    [
        ("Proof. ref|", "ref"),
        ("Proof. apply H|\nQed.", "apply H"),
        ("Proof. ref| Qed.", "ref"),
        ("Proof. ref|.", "ref."),
        ("Proof. | auto.", ""),
        ("Proof. app|ly H.", None),
        ("Proof. apply |H.", None),
        ("Proof. split; ref|", None),
        ("Proof. apply\n  H|", None),
        ("Proof. ref (* why *) |", None),
        ("Proof. Qed|.", None),
        ("Goal True. ref|\nProof. Qed.", None),
    ],
)
def test_completion_replaces_only_the_start_of_a_tactic(marked, replaced):
    source, sentences, offset = parse_cursor(marked)
    location = ProofLocation(sentence_index=1, line=1)
    site = edit_sites.find_edit_site(sentences, location, offset, is_completion=True)
    assert (site and source[site.start : site.end]) == replaced


@pytest.mark.parametrize(
    ("marked", "following"),
    [
        ("a.\n|  - { admit. }", "admit. }"),
        ("a.|\nadmit.", "\nadmit."),
        ("a.| b. admit.", " b. admit."),
    ],
)
def test_cursor_snaps_to_the_admit_on_its_line(marked, following):
    source, sentences, offset = parse_cursor(marked)
    assert source[edit_sites.snap_to_admit(source, sentences, offset) :] == following
