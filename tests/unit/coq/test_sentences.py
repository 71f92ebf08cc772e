"""Splitting source text into sentences, and classifying them, without Coq."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whytac.coq.syntax import commands
from whytac.coq.syntax.declarations import parse_declared_names
from whytac.coq.syntax.dot_notations import find_dot_notations
from whytac.coq.syntax.instrumentation import InstrumentationLevel, generate_instrumentations
from whytac.coq.syntax.requirements import parse_requirements
from whytac.coq.syntax.sentences import split_sentences

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)
TOKENS = '. .. ... (* *) ( ) [ ] | ; { } - + " é try now by match end 2: all: H x Time Redirect'
SOURCES = st.lists(st.sampled_from([*TOKENS.split(), " ", " ", "\n"]), max_size=25).map("".join)


def parse_sentence(text):
    (sentence,) = split_sentences(text)
    return sentence


@pytest.mark.parametrize(
    "expected",
    [
        ["a.", "b."],
        ['idtac "a. b".', "x.y."],
        ["-", "{", "a.", "}", "++", "b...", "2: {", "c."],
        ["Notation x := (a .. b).", "d."],
        ["2 (* c *) : (* c *) {", "[goal]: {", "all: {", "Fail }", "1-2: auto."],
    ],
)
@pytest.mark.parametrize("separator", [" ", "\r\n", ' (* c. "*)" *) '])
def test_split_sentences(expected, separator):
    assert [sentence.text for sentence in split_sentences(separator.join(expected))] == expected


@seeded
@given(SOURCES)
def test_sentence_positions_match_the_source(source):
    for sentence in split_sentences(source):
        assert source[sentence.start : sentence.end] == sentence.text
        assert sentence.line == source.count("\n", 0, sentence.start) + 1


@seeded
@given(SOURCES)
def test_last_instrumentation_is_the_unchanged_sentence(text):
    *_, (level, last) = generate_instrumentations(f"{text}.", "auto", InstrumentationLevel.SPLIT)
    assert (level, last.text) == (InstrumentationLevel.PLAIN, f"{text}.")


@pytest.mark.parametrize(
    ("text", "keyword"),
    [
        ('Time Timeout 0x5 Redirect (* c *) "a""b" #[local] Program Lemma a : True.', "Lemma"),
        ('Instructions Profile "f" Qed.', "Qed"),
        ("Time Fail Qed.", "Fail"),
        ("Timer.", "Timer"),
        ("2: {", ""),
    ],
)
def test_keyword_follows_flags_and_attributes(text, keyword):
    assert parse_sentence(text).keyword == keyword


@pytest.mark.parametrize(
    ("text", "opens", "closes"),
    [
        ("Definition f (n := 1) : let m := n in nat.", True, False),
        ("Example e := 1.", False, False),
        ("Next Obligation.", True, False),
        ("Obligation Tactic := auto.", False, False),
        ("Proof using H.", False, False),
        ("Proof (fun x => x).", False, True),
        ("Abort All.", False, True),
    ],
)
def test_proof_boundaries(text, opens, closes):
    sentence = parse_sentence(text)
    assert (commands.opens_proof(sentence), commands.closes_proof(sentence)) == (opens, closes)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Lemma a (H : b) : c with d : e.", ["a", "d"]),
        ("Hypotheses (a b : P (c : T)) (d : Q).", ["a", "b", "d"]),
        ("Variant t : Prop := A (H : u).", ["t", "A", "Build_t", "Build_A"]),
        ("Hint Resolve a : core.", []),
        ("Instance : Reflexive r := p.", None),
    ],
)
def test_declared_names(text, names):
    assert parse_declared_names(parse_sentence(text)) == names


def test_requirements_are_found_under_flags_and_comments():
    source = """Timeout 9 From A (* c *) Require Import -(notations) B.C(x) D. (* Require E. *)
    Check "Require F.". Cd "sub". Time Load Verbose "g.v". Load H."""
    assert parse_requirements(source) == ([("A", "B.C"), ("A", "D")], ["g.v", "H"], ["sub"])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('Infix (* "c" *) ".*." := mult.', {(".*.", "")}),
        ("""Reserved Notation "'all' x .. y '.' p" (at level 200).""", {(".", "all")}),
        ('Tactic Notation "go" ident(x) "." tactic(t) := t.', {(".", "")}),
        (
            'Notation "[ x ; .. ; y ]" := (f x .. y). Notation "n .+1" := (S n). Check "a. b".',
            set(),
        ),
    ],
)
def test_dot_notations(source, expected):
    assert find_dot_notations(source) == expected
