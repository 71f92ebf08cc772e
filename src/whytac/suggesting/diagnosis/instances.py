"""A lemma with a variable that the goal does not determine."""

import re
from collections.abc import Iterator

from whytac.suggesting.diagnosis.generalization import format_names
from whytac.suggesting.diagnosis.step import TacticStep
from whytac.suggesting.records import Diagnosis

_NO_INSTANCE = re.compile(r"Unable to find an instance for the variables? (.*?)\.(?: |$)")
_HAS_EVAR_VARIANT = re.compile(
    r"\b(apply|rewrite|constructor|destruct|induction|split|left|right)\b"
)


def diagnose_missing_instance(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield a diagnosis if `step` fails because Coq cannot infer a variable of its lemma."""
    if not (match := _NO_INSTANCE.search(step.error)):
        return
    names = format_names(re.split(r", | and ", match[1]))
    variant = _HAS_EVAR_VARIANT.sub(r"e\1", step.text, count=1)
    message = (
        f"Nothing in the goal determines {names}, so give a value using `with`, or leave it to "
        "later steps as an existential variable."
    )
    fixes = step.find_fixes([variant, f"{variant}; eassumption"])
    yield Diagnosis(kind="missing_instance", message=message, fixes=fixes)
