import pytest

from whytac.tactics import lexer


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "rewrite <-Nat.add_0_r in H'|-*.",
            ["rewrite", "<-", "Nat.add_0_r", "in", "H'", "|-", "*", "."],
        ),
        ('a (* b (* c *) "*)" *) d', ["a", "d"]),
        ('idtac "(* a"', ["idtac", '"(* a"']),
        ("auto (* unterminated", ["auto", "(*"]),
        ("exact α1...", ["exact", "α1", "..."]),
    ],
)
def test_tokenize_yields_texts_and_offsets(text, expected):
    assert lexer.get_token_texts(text) == expected
    assert all(text.startswith(token.text, token.start) for token in lexer.tokenize(text))


def test_strip_comments_collapses_whitespace():
    assert lexer.strip_comments("  apply(* why *)f;\n  auto ") == "apply f; auto"


def test_normalize_tactic_ignores_only_layout():
    assert lexer.normalize_tactic("split;auto") == lexer.normalize_tactic("split ;\n auto")
    assert lexer.normalize_tactic("apply f x") != lexer.normalize_tactic("apply fx")


def test_splice_text_applies_edits_in_order():
    assert lexer.splice_text("abcdef", [("X", 0, 2), ("", 3, 4), ("Y", 6, 6)]) == "XcefY"


@pytest.mark.parametrize(("tactic", "expected"), [("2: (eauto 3)", "eauto"), ("[ _ ]", "")])
def test_get_tactic_name_returns_first_identifier(tactic, expected):
    assert lexer.get_tactic_name(tactic) == expected
