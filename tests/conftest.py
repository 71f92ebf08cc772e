"""Fixtures that several test files share."""

import os
import shutil
import signal
from pathlib import Path

import pytest

# Separate from the user's cache, and persistent because compiling the kernels takes minutes.
os.environ.setdefault("WHYTAC_CACHE", str(Path(__file__).parents[1] / ".pytest_cache" / "whytac"))
# Otherwise results would depend on how far a background job has got.
os.environ["WHYTAC_NO_LIBRARY_PRECEDENTS"] = "1"

# A shell starts a background job with SIGINT ignored, and subprocesses would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(__file__).parent / "data"


@pytest.fixture
def project(tmp_path):
    """Return the directory of a temporary copy of the sample project."""
    return shutil.copytree(DATA / "shelf", tmp_path / "shelf")


@pytest.fixture
def exercises(tmp_path):
    """Return the path of a temporary copy of examples/Exercises.v."""
    return Path(shutil.copy(DATA.parents[1] / "examples" / "Exercises.v", tmp_path))


@pytest.fixture(scope="session")
def library_corpus(tmp_path_factory):
    """Return the path of a standard library corpus with files for each transfer protocol split."""
    from whytac.coq.project import installation
    from whytac.service.inputs import extract

    root = installation.find_installation().find_standard_library()
    names = (
        *("Structures/OrdersLists.v", "Structures/OrdersAlt.v", "Structures/DecidableType.v"),
        *("Relations/Operators_Properties.v", "Logic/Decidable.v"),
        *("Wellfounded/Union.v", "Wellfounded/Lexicographic_Product.v"),
    )
    path = tmp_path_factory.mktemp("library") / "library.corpus"
    assert extract([root / name for name in names], path).failed == []
    return path
