"""Parsing printed terms: the result is a term or `UnreadableStateError`."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whytac.base import limits
from whytac.coq.protocol import UnreadableStateError
from whytac.coq.syntax.term_parser import TERM_TOKEN, TermParser
from whytac.corpus.builder import CorpusBuilder

TOKENS = "( ) forall fun let fix match with end in for x y _ : := => , | @f ?e 3 .( @{ } % [| |]"
NESTINGS = [
    ("S (", ")"),
    ("forall _ : A, ", ""),
    ("match x with | O => ", " end"),
    ("r.(field ", ")"),
    ("fun x : ", " => x"),
]


def count_nodes(text):
    builder = CorpusBuilder()
    return builder.get_term_size(TermParser(TERM_TOKEN.findall(text), builder, {}).parse())


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from([*TOKENS.split(), " ", " ", "\n"]), max_size=25).map("".join))
def test_arbitrary_text_is_parsed_or_rejected(text):
    with suppress(UnreadableStateError):
        assert count_nodes(text) >= 1


@pytest.mark.parametrize(("opening", "closing"), NESTINGS)
def test_depth_limit(opening, closing):
    depth = limits.MAX_TERM_DEPTH // 3
    assert count_nodes(f"{opening * depth}O{closing * depth}") > depth
    depth = limits.MAX_TERM_DEPTH * 5
    with pytest.raises(UnreadableStateError, match="deeper") as error:
        count_nodes(f"{opening * depth}O{closing * depth}")
    assert len(error.traceback) < 10 and error.value.__context__ is None


def test_arrows_count_towards_the_depth():
    with pytest.raises(UnreadableStateError, match="deeper"):
        count_nodes(f"forall {'(_ : A) ' * limits.MAX_TERM_DEPTH}, A")
