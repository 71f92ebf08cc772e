import pytest

from whytac.base.module_version import compute_module_version

SOURCES = {
    "app/__init__.py": "",
    "app/unrelated.py": "from app.core.kernel import run\n",
    "app/core/__init__.py": "",
    "app/core/sibling.py": "from .transitive import VALUE\n",
    "app/core/transitive.py": "from . import sibling\n",
    "app/shared/__init__.py": "from .exported import VALUE\n",
    "app/shared/exported.py": "",
}


def is_dependency(tmp_path, import_statement, edited_path):
    """Return whether editing `edited_path` changes the key of a module with `import_statement`."""
    versions = []
    for root, suffix in ((tmp_path / "before", ""), (tmp_path / "after", "VALUE = 2\n")):
        for name, source in (SOURCES | {"app/core/kernel.py": import_statement + "\n"}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(source + suffix * (name == edited_path))
        versions.append(compute_module_version("app.core.kernel", root))
    return versions[0] != versions[1]


@pytest.mark.parametrize(
    ("import_statement", "edited_path"),
    [
        ("", "app/core/kernel.py"),
        ("from app.core.sibling import VALUE", "app/core/sibling.py"),
        ("from app.core.sibling import VALUE", "app/core/transitive.py"),
        ("from app.core import (\n    VALUE,\n    sibling,\n)", "app/core/sibling.py"),
        ("import os, app.core.sibling as alias", "app/core/sibling.py"),
        ("def load():\n    from . import sibling", "app/core/sibling.py"),
        ("from ..shared import VALUE", "app/shared/__init__.py"),
        ("from app.shared import VALUE", "app/shared/exported.py"),
    ],
)
def test_version_changes_with_imported_module(tmp_path, import_statement, edited_path):
    assert is_dependency(tmp_path, import_statement, edited_path)


@pytest.mark.parametrize("edited_path", ["app/unrelated.py", "app/core/sibling.py"])
def test_version_ignores_module_that_is_not_imported(tmp_path, edited_path):
    assert not is_dependency(tmp_path, "from app.shared import VALUE", edited_path)
