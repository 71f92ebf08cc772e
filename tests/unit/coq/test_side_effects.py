"""Removing the commands that write files from source text."""

import pytest

from whytac.coq.syntax.side_effects import remove_side_effects

PREFIXES = ["", "Time ", "Fail(* c. *)Timeout 5", 'Succeed Profile "p"\n', "Instructions "]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize(
    "command",
    [
        'Extraction (* c *) "/a/b.ml" k.',
        "Extraction\nLibrary M.",
        "Recursive Extraction Library M.",
        "Separate (* c *) Extraction k.",
        "Extraction TestCompile k.",
        'Cd"/a".',
        'Print Sorted Universes Subgraph (u) "/a/b.dot".',
        '#[export] Set Extraction Output Directory "/a".',
        'Global Set NativeCompute Profile Filename "/a/b".',
        'Export Set Dump Arith "/a/b".',
    ],
)
def test_writing_command_is_blanked(prefix, command):
    source = f"Check 0. {prefix}{command} Check 1."
    result = remove_side_effects(source, {})
    assert result.split() == ["Check", "0.", "Check", "1."]
    assert (len(result), result.count("\n")) == (len(source), source.count("\n"))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('Time Redirect"a""b"Definition k := 1.', "Time Definition k := 1."),
        ('Redirect "a" Profile "b" Fail Redirect "c" auto.', "Fail auto."),
        ('2: (* c *) { Redirect "a" auto.', "2: (* c *) { auto."),
        ('Check 0!.. Redirect "a" Check 1.', "Check 0!.. Check 1."),
        ('Time Load Verbose "known".', 'Time Load "/cache/known.v".'),
        ('Load "/cache/known.v".', 'Load "/cache/known.v".'),
        ('Load "/a/unknown.v".', 'Load "./_a_unknown.v".'),
    ],
)
def test_command_is_kept_without_its_path(source, expected):
    result = remove_side_effects(source, {"known": "/cache/known.v"})
    assert " ".join(result.split()) == expected


@pytest.mark.parametrize(
    "source",
    [
        'Definition r := Redirect "/login".',
        "Require Extraction. Extraction Language OCaml. Extraction Inline k. Extraction k.",
        'Check "a. Cd ""b"". c". (* Cd "a". *) Print Universes.',
    ],
)
def test_source_without_side_effects_is_unchanged(source):
    assert remove_side_effects(source, {}) == source
