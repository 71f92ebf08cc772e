"""A name that is unbound: not yet introduced, not imported, or misspelt."""

import difflib
import re
from collections.abc import Iterable, Iterator

from whytac.coq.protocol import RECORDER
from whytac.corpus.symbols import get_base_name
from whytac.suggesting.diagnosis.imports import diagnose_missing_import
from whytac.suggesting.diagnosis.step import TacticStep
from whytac.suggesting.records import Diagnosis
from whytac.tactics.lexer import NAME_PATTERN, get_tactic_name, splice_text, tokenize
from whytac.tactics.validation import is_allowed_tactic

_QUALIFIED_NAME = rf"{NAME_PATTERN}(?:\.{NAME_PATTERN})*"
_UNBOUND_NAME = re.compile(
    rf"The (?:reference|variable) ({_QUALIFIED_NAME}) was not found"
    rf"|No such hypothesis: ({NAME_PATTERN})"
)
_LISTED_NAME = re.compile(rf"^ *({_QUALIFIED_NAME})$", re.MULTILINE)
# The first word of a production in the output of `Print Grammar`.
_PRODUCTION_KEYWORD = re.compile(rf'^ *[|\[] (?:IDENT )?"({NAME_PATTERN})"', re.MULTILINE)
# The tokens after which a tactic's name stands.
_TACTIC_PREFIXES = frozenset({";", "[", "|", "||", "try", "now", "by", "repeat", "progress"})
# Hypotheses have short names, in which one wrong character weighs more.
_MIN_LOCAL_SIMILARITY, _MIN_SIMILARITY = 0.5, 0.7
# A global that is much less similar than the nearest is another name, even if it works.
_MAX_SIMILARITY_GAP = 0.1
_MAX_CANDIDATES, _MAX_SHOWN_NAMES = 8, 3


def find_unbound_name(step: TacticStep) -> str | None:
    """Return the name that the error of `step` is due to, or None if it has another cause."""
    if match := _UNBOUND_NAME.search(step.error):
        return match[1] or match[2]
    # The arguments of an unknown tactic are parsed as terms, which they may not be.
    name = get_tactic_name(step.text)
    return name if "Syntax error" in step.error and name not in _list_tactics(step) else None


def diagnose_unbound_name(step: TacticStep, name: str) -> Iterator[Diagnosis]:
    """Yield the causes for which `name` is unbound at `step`."""
    if diagnosis := _diagnose_quantified_name(step, name):
        yield diagnosis
        return
    imports = [*diagnose_missing_import(step, name)]
    yield from imports
    if not any(diagnosis.fixes for diagnosis in imports):
        spelling = _diagnose_spelling(step, name)
        if spelling and (spelling.fixes or not imports):
            yield spelling


def _diagnose_quantified_name(step: TacticStep, name: str) -> Diagnosis | None:
    """Return a diagnosis if `intros` brings `name` into the context."""
    introduced = step.prepend_tactic("intros")
    entries = introduced.goal.hypotheses[len(step.goal.hypotheses) :] if introduced else ()
    names = [entry.name for entry in entries]
    if name not in names:
        return None
    prefixes = (names[: names.index(name) + 1], names)
    fixes = step.find_fixes(f"intros {' '.join(prefix)}; {step.text}" for prefix in prefixes)
    message = f"`{name}` is not in the context yet, so introduce it first."
    return Diagnosis(kind="not_introduced", message=message, fixes=fixes)


def _list_tactics(step: TacticStep) -> set[str]:
    """Return the names of the Ltac definitions in scope, and the keywords of tactic syntax."""
    grammar = step.request.environment.run_scope_query("Print Grammar tactic.").output
    return {*step.request.scope.declarations.tactic_arities, *_PRODUCTION_KEYWORD.findall(grammar)}


def _list_globals(step: TacticStep) -> list[str]:
    """Return the shortest name of each constant, inductive type and constructor that is loaded."""
    reply = step.request.environment.run_scope_query(f"Search _ outside {RECORDER}.")
    return _LISTED_NAME.findall(reply.output)


def _measure_similarities(name: str, candidates: Iterable[str], minimum: float) -> dict[str, float]:
    """Return the similarity to `name` of each of `candidates` that has at least `minimum`.

    Case is ignored, and a qualifier that `name` lacks.
    """
    matcher, similarities = difflib.SequenceMatcher(b=name.casefold()), {}
    for candidate in candidates:
        matcher.set_seq1((candidate if "." in name else get_base_name(candidate)).casefold())
        if matcher.real_quick_ratio() >= minimum and matcher.quick_ratio() >= minimum:
            similarities[candidate] = matcher.ratio()
    return {key: value for key, value in similarities.items() if value >= minimum and key != name}


def _select_nearest(name: str, candidates: Iterable[str]) -> dict[str, float]:
    """Return the similarity to `name` of each of the nearest `candidates`."""
    similarities = _measure_similarities(name, candidates, _MIN_SIMILARITY)
    minimum = max(similarities.values(), default=0.0) - _MAX_SIMILARITY_GAP
    return {key: value for key, value in similarities.items() if value >= minimum}


def _list_similar_names(step: TacticStep, name: str) -> list[str]:
    """Return the names in scope that could stand where `name` does, the most similar first."""
    tokens = [";", *(token.text for token in tokenize(step.text))]
    if name not in tokens:
        return []
    if tokens[tokens.index(name) - 1] in _TACTIC_PREFIXES:
        tactics = filter(is_allowed_tactic, _list_tactics(step))
        similarities = _select_nearest(name, sorted(tactics))
    else:
        local_names = [entry.name for entry in reversed(step.goal.hypotheses)]
        similarities = _measure_similarities(name, local_names, _MIN_LOCAL_SIMILARITY)
        if "No such hypothesis" not in step.error:
            similarities |= _select_nearest(name, _list_globals(step))
    ranked = sorted(similarities, key=lambda other: (-similarities[other], other.count(".")))
    return ranked[:_MAX_CANDIDATES]


def _diagnose_spelling(step: TacticStep, name: str) -> Diagnosis | None:
    """Return the names that are nearest to `name`, with a fix for the first that works."""
    if not (candidates := _list_similar_names(step, name)):
        return None
    occurrences = [token for token in tokenize(step.text) if token.text == name]
    for candidate in candidates:
        corrected = splice_text(step.text, ((candidate, t.start, t.end) for t in occurrences))
        if fixes := step.find_fixes([corrected]):
            message = f"Nothing here is called `{name}`; you probably mean `{candidate}`."
            return Diagnosis(kind="unknown_name", message=message, fixes=fixes)
    nearest = " or ".join(f"`{candidate}`" for candidate in candidates[:_MAX_SHOWN_NAMES])
    message = f"Nothing here is called `{name}`; you may mean {nearest}, but that fails too."
    return Diagnosis(kind="unknown_name", message=message)
