import doctest
import re
import shutil
from pathlib import Path

from whytac.rules.predicates import PREDICATES

ROOT = Path(__file__).parents[2]


def test_api_examples_run(project, monkeypatch):
    shutil.copytree(ROOT / "examples", project.parent / "examples")
    monkeypatch.chdir(project.parent)
    text = re.sub("```.*", "", (ROOT / "docs" / "api.md").read_text())
    examples = doctest.DocTestParser().get_doctest(text, {}, "api.md", None, 0)
    failure_count, example_count = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert failure_count == 0 and example_count > 10


def test_every_predicate_is_documented():
    text = (ROOT / "docs" / "choice-rules.md").read_text()
    assert [name for name in PREDICATES if f"`{name}`" not in text] == []
