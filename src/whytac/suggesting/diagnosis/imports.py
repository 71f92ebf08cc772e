"""A tactic, a lemma or a hint database that needs a module of the standard library."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from whytac.coq.protocol import query_names
from whytac.coq.syntax.term_parser import TERM_TOKEN
from whytac.coq.versions import canonicalize_path
from whytac.corpus.environment import StateUnavailableError
from whytac.search.missing_imports import IMPORT_TIMEOUT, format_import
from whytac.suggesting.diagnosis.modules import is_common_module, list_providing_modules
from whytac.suggesting.diagnosis.replay import abort_proof, list_proof_sentences, replay_sentences
from whytac.suggesting.diagnosis.request import DiagnosisRequest
from whytac.suggesting.diagnosis.step import TacticStep
from whytac.suggesting.records import Diagnosis, Fix
from whytac.tactics.lexer import is_name

_RING_ERROR = "find a declared ring structure"
# For each error that names no unbound name: the modules that may remove it.
_MODULES_BY_ERROR = {
    "Setoid library not loaded": ("Setoid",),
    "Program.Equality": ("Program.Equality",),
    "No such Hint database: arith": ("Arith",),
    "No such Hint database: zarith": ("ZArith",),
    "No such Hint database: bool": ("Bool",),
    "No such Hint database: datatypes": ("List",),
    _RING_ERROR: ("Arith", "ZArith"),
}


_ERROR_CONTEXT = re.compile(r"^In environment .*?(?=Unable to|The term|Cannot)")


class ImportResult(NamedTuple):
    """What an import does for a tactic. `error` is None if that is not known.

    `changes_goal` means that the proof so far then fails, or leads to another goal.
    """

    fixes: list[Fix]
    error: str | None = None
    changes_goal: bool = False


def _resolve_goal(request: DiagnosisRequest) -> list[str]:
    """Return the tokens of the goal of `request`, with each global as its full path."""
    goals = request.environment.get_goals(request.state)
    text = " ".join(goal.canonical_text for goal in goals)
    tokens = [token.removeprefix("@") for token in TERM_TOKEN.findall(text)]
    names = [*filter(is_name, dict.fromkeys(tokens))]
    answers = query_names(request.environment.document, "paths", names)
    paths = {name: canonicalize_path(answer.partition(".")[2]) for name, answer in answers}
    return [paths.get(token, token) for token in tokens]


def check_import(request: DiagnosisRequest, module: str, tactic: str) -> ImportResult:
    """Import `module` above the lemma, replay the proof, and run `tactic` on the same goal."""
    document, command = request.environment.document, format_import(module)
    sentences, expected_goal = list_proof_sentences(document), _resolve_goal(request)
    with abort_proof(request), suppress(StateUnavailableError):
        if not request.remaining_seconds or document.send(command, IMPORT_TIMEOUT).error:
            return ImportResult([])
        if not (replayed := replay_sentences(request, sentences)):
            return ImportResult([], "" if request.remaining_seconds else None, changes_goal=True)
        fixes = [
            replace(
                fix,
                action="insert_command",
                text=command.removesuffix("."),
                line=sentences[0].line,
                column=sentences[0].column,
                replaces=None,
                tactic=fix.text,
            )
            for fix in replayed.iterate_fixes([tactic])
        ]
        error = "" if fixes else replayed.get_error(request.state, tactic)
        if _resolve_goal(replayed) != expected_goal:
            return ImportResult([], error, changes_goal=True)
        return ImportResult(fixes, error)
    return ImportResult([])


def _diagnose_modules(
    step: TacticStep, subject: str, modules: Iterable[str], symptom: str
) -> list[Diagnosis]:
    """Return the diagnosis that `subject` needs one of `modules`, if one removes `symptom`."""
    diagnoses = []
    for module in modules:
        result = check_import(step.request, module, step.request.tactic)
        message = f"`{subject}` needs `{format_import(module).removesuffix('.')}`"
        if result.fixes:
            return [Diagnosis(kind="missing_import", message=f"{message}.", fixes=result.fixes)]
        if result.error is None or symptom in result.error or _RING_ERROR in result.error:
            continue
        # A rare module that does not help is likely to bind the same name by coincidence.
        if not is_common_module(module):
            continue
        if result.changes_goal:
            message += ", but above this lemma that would hide names that it uses."
        else:
            error = _ERROR_CONTEXT.sub("", result.error)
            message += f", but it fails then too{f': {error}' if error else '.'}"
        diagnoses.append(Diagnosis(kind="missing_import", message=message))
    return diagnoses[:1]


def diagnose_missing_import(step: TacticStep, name: str) -> Iterator[Diagnosis]:
    """Yield a diagnosis if a module of the standard library binds `name`, unbound at `step`."""
    symptom = "Syntax error" if "Syntax error" in step.error else f" {name} was not found"
    if symptom in step.error:
        yield from _diagnose_modules(step, name, list_providing_modules(name), symptom)


def diagnose_missing_library(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield a diagnosis if the error of `step` is one that an import removes."""
    for symptom, modules in _MODULES_BY_ERROR.items():
        if symptom in step.error:
            yield from _diagnose_modules(step, step.text, modules, symptom)
