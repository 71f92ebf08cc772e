import numpy as np
import pytest

from whytac.ranking.generator import compute_tactic_keys
from whytac.ranking.tactic_records import TACTIC_DTYPE, encode_tactic
from whytac.ranking.weight_table import (
    GRANULARITY_COUNT,
    KeyGranularity,
    build_weight_table,
    get_top_rows,
    get_weight,
)
from whytac.tactics.templates import abstract_tactic

CONTEXT = {"n": False, "H": True, "H0": True}
TEXTS = ["apply foo", "apply bar", "apply M.foo in H", "rewrite H", "rewrite H0", "apply foo"]


def encode_tactics(texts):
    instances = [abstract_tactic(text, CONTEXT, []) for text in texts]
    return np.array([encode_tactic(item, list(CONTEXT), {}) for item in instances], TACTIC_DTYPE)


def build_table(weights):
    columns = np.array(weights, np.float32)[:, np.newaxis].copy()
    rows = np.arange(len(TEXTS))
    return build_weight_table(encode_tactics(TEXTS), rows, columns, GRANULARITY_COUNT)


@pytest.mark.parametrize(
    ("text", "granularity", "expected_rows"),
    [
        ("apply foo", KeyGranularity.EXACT, [0, 5]),
        ("apply baz", KeyGranularity.EXACT, []),
        ("apply baz", KeyGranularity.TEMPLATE, [0, 1, 5]),
        ("apply N.foo", KeyGranularity.TEMPLATE_AND_GLOBAL, [0, 5]),
        ("exact foo", KeyGranularity.GLOBAL, [0, 2, 5]),
        ("rewrite H", KeyGranularity.GLOBAL, []),
        ("rewrite H", KeyGranularity.EXACT, [3]),
        ("rewrite H at 1", KeyGranularity.FAMILY, [3, 4]),
        ("rewrite H0 at 1", KeyGranularity.FAMILY_AND_FIRST_ARGUMENT, [4]),
        ("destruct H", KeyGranularity.HYPOTHESIS, [2, 3]),
    ],
)
def test_weight_is_the_sum_over_tactics_with_the_same_key(text, granularity, expected_rows):
    table = build_table([2**row for row in range(len(TEXTS))])
    (key,) = compute_tactic_keys(encode_tactics([text]), granularity.value)
    assert get_weight(table, key, 0) == sum(2**row for row in expected_rows)


def test_top_rows_are_the_last_use_of_each_key_by_sum_and_then_recency():
    table, granularity = build_table([1] * len(TEXTS)), KeyGranularity.TEMPLATE_AND_GLOBAL.value
    assert get_top_rows(table, granularity, 0, 10).tolist() == [5, 4, 2, 1]
    assert get_top_rows(table, granularity, 0, 1).tolist() == [5]
