"""Parsing project files and the compiler's messages."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whytac.base.errors import WhytacError
from whytac.coq.project import project_files
from whytac.coq.project.compiler import parse_compile_error

TOKENS = "-Q -R -w -set -arg . \" ' # ( ) coq.theory env _ coq name A flags ;"
WARNING = 'File "/a/A.v", line 1, characters 0-3:\nWarning: old.\n'


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(text=st.lists(st.sampled_from([*TOKENS.split(), " ", " ", "\n"]), max_size=25).map("".join))
def test_arbitrary_text_is_parsed_or_rejected(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "project-file"
    path.write_text(text)
    with suppress(WhytacError):
        assert len(project_files.parse_coq_project(path).warning_flags) % 2 == 0
    with suppress(WhytacError):
        theory = project_files.parse_dune_theory(path)
        assert theory is None or theory.name in text


def test_coq_project_flags_are_classified(tmp_path):
    path = tmp_path / "_CoqProject"
    path.write_text(
        """-R src Lib -arg "-w +deprecated" -arg -noinit -arg "-set 'Dump Arith=/a'" """
    )
    options = project_files.parse_coq_project(path)
    assert options.load_paths == [("-R", tmp_path / "src", "Lib")]
    assert (options.flags, options.warning_flags) == (["-noinit"], ["-w", "+deprecated"])


def test_dune_warning_flags(tmp_path):
    path = tmp_path / "dune"
    path.write_text("(env (_ (coq (flags -w +a)))) (coq.theory (name L) (flags :standard -w -b))")
    assert project_files.parse_dune_environment(path).warning_flags == ["-w", "+a"]
    assert project_files.parse_dune_theory(path).options.warning_flags == ["-w", "-b"]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (WARNING + 'File "/a/A.v", line 7, characters 2-5:\nError:\nNo x.', (7, 2, "No x.")),
        (WARNING + "Error: There are pending proofs", (0, 0, "There are pending proofs")),
        ('File "/a/Loaded.v", line 7, characters 2-5:\nError: No x.', (0, 0, "No x.")),
        ("Killed", (0, 0, "Killed")),
    ],
)
def test_compile_error_position(output, expected):
    assert parse_compile_error(output, Path("/a/A.v")) == expected
