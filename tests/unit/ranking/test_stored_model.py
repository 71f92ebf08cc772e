import lzma
from pathlib import Path

import msgspec
import pytest

from whytac.base.errors import WhytacError
from whytac.ranking.binned_features import FEATURE_NAMES
from whytac.ranking.model import Model, group_weights_by_feature
from whytac.ranking.settings import BUNDLED_MODEL_PATH

FORMAT_1_MODEL = Path(__file__).parents[2] / "data" / "format-1" / "shelf.model"


def decode_archive(path):
    return msgspec.msgpack.decode(lzma.decompress(path.read_bytes().partition(b"\n")[2]))


def load_edited_model(directory, edit):
    fields, path = decode_archive(FORMAT_1_MODEL), directory / "edited.model"
    edit(fields)
    path.write_bytes(b"whytac model 1\n" + lzma.compress(msgspec.msgpack.encode(fields), preset=0))
    return Model.load(path)


def test_feature_names_equal_the_keys_of_the_bundled_model():
    assert tuple(decode_archive(BUNDLED_MODEL_PATH)["evidence"]) == FEATURE_NAMES


def test_format_1_model_keeps_every_stored_weight():
    model = Model.load(FORMAT_1_MODEL)
    tables = group_weights_by_feature(model.feature_weights)
    assert all((tables.pop(name) == table).all() for name, table in model.evidence.items())
    assert [table.any() for table in tables.values()] == [False, False]


def test_paper_model_has_zero_feature_weights(tmp_path):
    model = load_edited_model(
        tmp_path, lambda fields: fields.update(settings={"preset": "paper"}, evidence={})
    )
    assert not model.feature_weights.any()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda fields: fields.update(extra=1), "unknown field `extra`"),
        (lambda fields: fields["settings"].update(extra=1), "unknown field `extra`"),
        (lambda fields: fields["settings"].update(preset="paper"), "unknown features"),
        (
            lambda fields: fields["evidence"].update(extra=fields["evidence"]["the lemma: fit"]),
            r"unknown features .*\['extra'\]",
        ),
        (lambda fields: fields["evidence"].pop("the lemma: fit"), "missing .*the lemma: fit"),
        (lambda fields: fields["evidence"]["the lemma: fit"][1].reverse(), r"shape \(32, 3\)"),
        (lambda fields: fields["rules"][0].update(weight=float("nan")), "finite weights"),
    ],
)
def test_invalid_model_error_names_the_key(tmp_path, edit, message):
    with pytest.raises(WhytacError, match=rf"edited\.model: .*{message}"):
        load_edited_model(tmp_path, edit)
