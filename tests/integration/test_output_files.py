"""An output replaces whytac's earlier output, and never another file."""

from pathlib import Path

import pytest

import whytac

CORPUS = Path(__file__).parents[1] / "data" / "format-1" / "shelf.corpus"
REFUSAL = "will not be replaced"


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize(
    "content", [b"notes\n", b'{"file": "a.v"}\n', b"\xff\xfe", b"\n", CORPUS.read_bytes()]
)
def test_jsonl_export_refuses_an_unrelated_file(tmp_path, content):
    (output := tmp_path / "steps.jsonl").write_bytes(content)
    with pytest.raises(whytac.WhytacError, match=REFUSAL):
        whytac.export_jsonl(CORPUS, output)
    assert read_directory(tmp_path) == {"steps.jsonl": content}


def test_jsonl_export_replaces_an_export_unless_it_was_extended(tmp_path):
    output = tmp_path / "steps.jsonl"
    assert whytac.export_jsonl(CORPUS, output) == whytac.export_jsonl(CORPUS, output) > 0
    output.write_text(output.read_text() + "a note\n")
    with pytest.raises(whytac.WhytacError, match=REFUSAL):
        whytac.export_jsonl(CORPUS, output)


@pytest.mark.parametrize(
    "write_output",
    [whytac.export_jsonl, whytac.learn, lambda _corpus, output: whytac.extract(["A.v"], output)],
    ids=["export", "learn", "extract"],
)
@pytest.mark.parametrize("create", [Path.mkdir, lambda path: path.symlink_to("missing")])
def test_output_refuses_a_path_that_is_not_a_regular_file(tmp_path, write_output, create):
    create(output := tmp_path / "output")
    with pytest.raises(whytac.WhytacError, match=REFUSAL):
        write_output(CORPUS, output)


@pytest.mark.parametrize("name", ["background.pl", "task00000.b", "task00001.n"])
def test_aleph_export_refuses_a_users_file_before_writing(tmp_path, name):
    (tmp_path / name).write_text("mine.\n")
    with pytest.raises(whytac.WhytacError, match=rf"{name}.*{REFUSAL}"):
        whytac.export_aleph(CORPUS, tmp_path, count=2)
    assert read_directory(tmp_path) == {name: b"mine.\n"}


def test_aleph_export_replaces_an_export_unless_it_was_edited(tmp_path):
    (tmp_path / "notes.txt").write_text("mine\n")
    assert whytac.export_aleph(CORPUS, tmp_path, count=1) == 1
    assert whytac.export_aleph(CORPUS, tmp_path, count=3) == 3
    background = tmp_path / "background.pl"
    background.write_text(background.read_text() + "my_predicate.\n")
    expected = read_directory(tmp_path)
    with pytest.raises(whytac.WhytacError, match=REFUSAL):
        whytac.export_aleph(CORPUS, tmp_path, count=4)
    assert read_directory(tmp_path) == expected


@pytest.mark.parametrize("name", ["index.html", "results.json", "rules.csv", "talk.svg"])
def test_reproduce_refuses_a_users_file_before_the_experiments(tmp_path, name):
    (tmp_path / name).write_text("mine\n")
    with pytest.raises(whytac.WhytacError, match=rf"{name}.*{REFUSAL}"):
        whytac.reproduce(tmp_path, tmp_path / "missing.corpus")
    assert read_directory(tmp_path) == {name: b"mine\n"}
