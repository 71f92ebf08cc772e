"""Tactic suggestions for Coq and Rocq, each explained by a learned rule. See docs/api.md.

A name is imported when it is first used, so that `import whytac` is instant.
"""

import importlib
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whytac.api import *  # noqa: F403


def __getattr__(name: str) -> object:
    """Return the member `name` of `whytac.api`, which is imported at the first call."""
    if name == "__all__" or not (name.startswith("_") or find_spec(f"whytac.{name}")):
        api = importlib.import_module("whytac.api")
        if name in (*api.__all__, "__all__"):
            return getattr(api, name)
    raise AttributeError(f"module 'whytac' has no attribute {name!r}")
