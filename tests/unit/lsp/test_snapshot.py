import pytest
from hypothesis import given, strategies
from lsprotocol import types
from pygls.workspace import PositionCodec

from whytac.lsp.snapshot import Snapshot


def create_snapshot(text, encoding="utf-16"):
    return Snapshot(text, PositionCodec(encoding))


@pytest.mark.parametrize("character", ["\f", "\v", "\x1c", "\x85", "\u2028", "\u2029"])
def test_unicode_separators_do_not_end_a_line(character):
    snapshot = create_snapshot(f"a{character}b\nc")
    assert snapshot.get_offset(types.Position(1, 0)) == 4
    assert snapshot.get_position(2) == types.Position(0, 2)


@pytest.mark.parametrize("terminator", ["\n", "\r\n", "\r"])
def test_each_protocol_terminator_ends_a_line(terminator):
    snapshot = create_snapshot(f"ab{terminator}c{terminator}")
    assert snapshot.get_offset(types.Position(1, 0)) == 2 + len(terminator)
    assert snapshot.get_offset(types.Position(0, 99)) == 2
    assert snapshot.get_position(len(snapshot.text)) == types.Position(2, 0)


@given(
    strategies.text("a\n\r\f\u2028é\U0001f642", max_size=12),
    strategies.sampled_from(["utf-8", "utf-16", "utf-32"]),
)
def test_offsets_round_trip(text, encoding):
    snapshot = create_snapshot(text, encoding)
    offsets = [i for i in range(len(text) + 1) if text[max(i - 1, 0) : i + 1] != "\r\n"]
    assert [snapshot.get_offset(snapshot.get_position(i)) for i in offsets] == offsets


def test_end_of_an_unterminated_line_is_on_that_line():
    assert create_snapshot("a\nbc").get_position(4) == types.Position(1, 2)


def test_change_counts_code_units_and_keeps_the_byte_order_mark():
    snapshot = create_snapshot("\ufeff\U0001f642 ab")
    replaced = types.Range(types.Position(0, 4), types.Position(0, 5))
    change = types.TextDocumentContentChangePartial(range=replaced, text="x")
    assert snapshot.apply_change(change) == "\ufeff\U0001f642 xb"
    assert snapshot.source == " \U0001f642 ab"
