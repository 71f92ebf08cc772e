import subprocess
import sys

import pytest

from whytac.cli.main import is_json_requested
from whytac.cli.options import PaperOptions
from whytac.service.configuration import Settings


def test_paper_options_have_the_defaults_of_settings():
    assert PaperOptions().create_settings() == Settings()


def test_explicit_paper_option_overrides_the_protocol_default():
    assert PaperOptions().create_settings(knn="jaccard").knn == "jaccard"
    assert PaperOptions(knn="tfidf").create_settings(knn="jaccard").knn == "tfidf"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("prove --json --bad", True), ("rules --format json", True), ("prove -- --json", False)],
)
def test_json_is_detected_before_parsing(arguments, expected):
    assert is_json_requested(arguments.split()) == expected


@pytest.mark.parametrize(
    ("modules", "deferred_module"),
    [
        ("whytac.cli.main", "numpy"),
        ("whytac.lsp.handlers", "numpy"),
        ("whytac.service.startup, whytac.service.records, whytac.rendering.goals", "numba"),
    ],
)
def test_startup_modules_defer_expensive_imports(modules, deferred_module):
    code = f"import sys, {modules}; print({deferred_module!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
