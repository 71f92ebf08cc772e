"""Stored corpora and models: format 1 compatibility, validation, and output protection."""

import lzma
import random
from pathlib import Path

import msgspec
import pytest

import whytac
from whytac.base import archive
from whytac.corpus.tables import Corpus
from whytac.ranking.compiled_model import compile_model
from whytac.ranking.model import Model

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "data" / "format-1"
CORPUS_PATH, MODEL_PATH = FORMAT_1_DIRECTORY / "shelf.corpus", FORMAT_1_DIRECTORY / "shelf.model"
BUNDLED_MODEL_PATH = Path(whytac.__file__).parent / "data" / "standard-library.model"
STEP_COUNT = 53


def read_payload(path):
    """Return the content of the archive `path` as plain lists and dictionaries."""
    return msgspec.msgpack.decode(lzma.decompress(path.read_bytes().partition(b"\n")[2]))


def write_model_payload(path, payload):
    compressed = lzma.compress(msgspec.msgpack.encode(payload), preset=0)
    path.write_bytes(b"whytac model 1\n" + compressed)


def test_format_1_corpus_and_model_load(exercises):
    steps = list(whytac.steps_in(CORPUS_PATH))
    assert len(steps) == STEP_COUNT
    assert (steps[0].tactic, steps[0].goal) == ("induction s", "onto s Empty = s")
    assert any(rule.tactic == "pile" for rule in whytac.list_rules(MODEL_PATH))
    with whytac.Session(exercises, MODEL_PATH) as session:
        assert session.suggest(15)[0].suggestions


def assert_contains_payload(actual, expected):
    """Assert that the two payloads are equal, except for keys that only `actual` has."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains_payload(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains_payload(actual_item, expected_item)
    else:
        assert actual == expected


@pytest.mark.parametrize(
    ("archive_class", "path"),
    [(Corpus, CORPUS_PATH), (Model, MODEL_PATH), (Model, BUNDLED_MODEL_PATH)],
    ids=["corpus", "model", "bundled"],
)
def test_loading_keeps_every_stored_value(tmp_path, monkeypatch, archive_class, path):
    monkeypatch.setattr(archive, "_HIGH_COMPRESSION_PRESET", 0)
    archive_class.load(path).save(tmp_path / "copy")
    assert_contains_payload(read_payload(tmp_path / "copy"), read_payload(path))


def test_bundled_rules_keep_their_support_conditions():
    expected = [tuple(rule["backing"]) for rule in read_payload(BUNDLED_MODEL_PATH)["rules"]]
    assert any(expected)
    assert [rule.backing for rule in Model.load(BUNDLED_MODEL_PATH).rules] == expected


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda content: content[: len(content) // 2], "damaged corpus"),
        (lambda content: b"PK\x03\x04" + content, "not a whytac corpus"),
        (lambda content: content.replace(b"corpus 1", b"corpus 99", 1), "newer whytac"),
        (lambda content: content.replace(b"corpus 1", b"model 1", 1), "but a model"),
        (lambda content: b"", "not a whytac corpus"),
    ],
)
def test_invalid_archive_error_names_file_and_cause(tmp_path, corrupt, message):
    path = tmp_path / "invalid.corpus"
    path.write_bytes(corrupt(CORPUS_PATH.read_bytes()))
    with pytest.raises(whytac.WhytacError, match=rf"invalid\.corpus: .*{message}"):
        Corpus.load(path)


@pytest.mark.parametrize(
    "select_record",
    [
        lambda payload: payload["rules"][0],
        lambda payload: payload["stored_corpus"],
        lambda payload: payload["stored_corpus"]["files"][0],
    ],
)
def test_unknown_stored_field_is_rejected(tmp_path, select_record):
    payload = read_payload(MODEL_PATH)
    select_record(payload)["extra"] = 1
    write_model_payload(tmp_path / "extra.model", payload)
    with pytest.raises(whytac.WhytacError, match="unknown field `extra`"):
        Model.load(tmp_path / "extra.model")


def test_mutated_model_is_rejected_or_usable(tmp_path):
    rng, path, trial_count, rejected_count = random.Random(0), tmp_path / "mutated.model", 150, 0
    for _ in range(trial_count):
        payload = read_payload(MODEL_PATH)
        corpus = payload["stored_corpus"]
        # An encoded array is [dtype, shape, bytes].
        tables = [table for table in corpus["tables"].values() if table[2]]
        array = rng.choice([corpus["children"], *tables])
        content = bytearray(array[2])
        content[rng.randrange(len(content))] = rng.randrange(256)
        array[2] = bytes(content)
        write_model_payload(path, payload)
        try:
            assert len(compile_model(Model.load(path)).examples.steps) <= STEP_COUNT
        except whytac.WhytacError:
            rejected_count += 1
    assert trial_count / 3 < rejected_count < trial_count


@pytest.mark.parametrize(
    "write_output",
    [
        lambda project, output_path: whytac.extract([project], output_path),
        lambda project, output_path: whytac.learn(project, output_path),
        lambda project, output_path: whytac.export_jsonl(CORPUS_PATH, output_path),
    ],
)
def test_output_never_replaces_file_of_another_kind(project, write_output):
    source_path = project / "theories" / "Stack.v"
    expected = source_path.read_bytes()
    with pytest.raises(whytac.WhytacError, match=r"Stack\.v"):
        write_output(project, source_path)
    assert source_path.read_bytes() == expected
