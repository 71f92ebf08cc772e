"""Locating the model to use for a source file, and the policy to use with it."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from whytac.coq.project.layout import DATA_DIRECTORY
from whytac.ranking.policy import Policy
from whytac.ranking.settings import BUNDLED_MODEL_PATH

if TYPE_CHECKING:
    from whytac.ranking.compiled_model import CompiledModel


def get_project_model_path(root: Path) -> Path:
    """Return the path at which the project in the directory `root` stores its model."""
    return root / DATA_DIRECTORY / "project.model"


def find_model(directory: Path) -> Path:
    """Return the path of the nearest project model at or above `directory`, or the bundled one."""
    directory = directory.resolve()
    paths = (get_project_model_path(root) for root in (directory, *directory.parents))
    return next((path for path in paths if path.is_file()), BUNDLED_MODEL_PATH)


@functools.cache
def load_bundled_policy() -> Policy:
    """Return the policy of the bundled model."""
    # It loads Numba, which the other users of this module do not need.
    from whytac.ranking.compiled_model import open_model

    return open_model(BUNDLED_MODEL_PATH)[0].policy or Policy()


def select_policy(models: Sequence[CompiledModel]) -> Policy:
    """Return the policy of the last of `models` that has one, or else the bundled policy."""
    return next((model.policy for model in reversed(models) if model.policy), None) or (
        load_bundled_policy()
    )


def replace_policy(models: Sequence[CompiledModel], policy: Policy) -> list[CompiledModel]:
    """Return copies of `models` for which `select_policy` returns `policy`."""
    encoded = msgspec.msgpack.encode(policy)
    return [*models[:-1], msgspec.structs.replace(models[-1], encoded_policy=encoded)]
