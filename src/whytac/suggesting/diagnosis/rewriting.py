"""Why `rewrite` does not find the term that it seeks."""

import re
from collections.abc import Iterator

from whytac.context.notation import strip_parentheses
from whytac.corpus.symbols import BINDER_KINDS, TermKind
from whytac.search.terms import Term
from whytac.suggesting.diagnosis.imports import check_import
from whytac.suggesting.diagnosis.request import CHECK_TIMEOUT
from whytac.suggesting.diagnosis.step import TacticStep
from whytac.suggesting.diagnosis.syntax import split_before
from whytac.suggesting.records import Diagnosis, Fix

_NO_MATCH = re.compile(
    r'no subterm matching "(?P<standard>.*)" in |HS of \S+ (?P<ssreflect>.*) does not match any'
    r"|[Nn]othing to rewrite"
)
_PATTERN_VARIABLE = re.compile(r"\?[^\W\d][\w']*")
_KEYWORD = re.compile(r"\be?rewrite\b")
_KEYWORD_AND_ARROW = re.compile(r"\b(e?rewrite)\b\s*(<-|->|-)?\s*")
_BINDING_KINDS = (BINDER_KINDS - {TermKind.ARROW}) | {TermKind.CASE, TermKind.FIX}
_MATCH_MARKER = "whytac_match"
_MAX_DEFINITIONS, _MAX_LOCATIONS = 8, 2


def diagnose_hidden_term(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield a diagnosis if the term that `step` seeks needs reduction, or is under a binder."""
    if _is_unmatched_rewrite(step):
        yield from [*_diagnose_simplification(step)] or _diagnose_binder(step)


def diagnose_misdirected_rewrite(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield diagnoses if `step` rewrites in the wrong direction, or in the wrong location."""
    if _is_unmatched_rewrite(step):
        yield from _diagnose_direction(step)
        yield from _diagnose_location(step)


def _is_unmatched_rewrite(step: TacticStep) -> bool:
    """Return whether `step` is a `rewrite` that finds nothing to replace."""
    return bool(_KEYWORD.search(step.text) and _NO_MATCH.search(step.error))


def _parse_pattern(error: str) -> str:
    """Return the term that a `rewrite` sought according to `error`, or "" if it names none."""
    match = _NO_MATCH.search(error)
    return strip_parentheses(match["standard"] or match["ssreflect"] or "") if match else ""


def _describe_pattern(step: TacticStep) -> str:
    """Return a noun phrase for the term that `step` seeks."""
    pattern = _PATTERN_VARIABLE.sub("_", _parse_pattern(step.error))
    return f"`{pattern}`" if pattern else "the term"


def _describe_target(step: TacticStep) -> str:
    """Return a noun phrase for where `step` rewrites."""
    return f"`{step.call.target}`" if step.call.target in step.view.context else "the goal"


def _get_target(step: TacticStep) -> Term:
    """Return the type of the hypothesis in which `step` rewrites, or else the conclusion."""
    entry = step.view.context.get(step.call.target)
    return entry.type if entry else step.view.conclusion


def _replace_clause(tactic: str, clause: str) -> str:
    """Return the `rewrite` `tactic` with `clause`, which may be empty, as its `in` clause."""
    keyword = _KEYWORD.search(tactic)
    assert keyword, "the step is a rewrite"
    rewrite, side_tactic = split_before(tactic[keyword.start() :], ("by",))
    parts = (split_before(rewrite, ("in",))[0], clause, side_tactic)
    return tactic[: keyword.start()] + " ".join(filter(None, parts))


def _diagnose_simplification(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield a diagnosis if the rewrite works once its target or its equation is reduced."""
    call, view = step.call, step.view
    clause = f" in {call.target}" if call.target else ""
    constants = (t for t in _get_target(step).iterate_subterms() if t.kind == TermKind.CONST)
    names = [*dict.fromkeys(map(view.scope.get_head_name, constants))][:_MAX_DEFINITIONS]
    reductions = [name + clause for name in ("simpl", "cbn", *(f"unfold {n}" for n in names))]
    if call.head in view.context:
        reductions += [f"simpl in {call.head}", "simpl in *"]
    for reduction in reductions:
        if fixes := step.find_fixes([f"{reduction}; {step.text}"]):
            message = (
                f"`rewrite` seeks {_describe_pattern(step)} as it is written, and finds a match "
                f"in {_describe_target(step)} only after `{reduction}`."
            )
            yield Diagnosis(kind="needs_simplification", message=message, fixes=fixes)
            return


def _occurs_under_binder(step: TacticStep) -> bool:
    """Return whether the target has a binder, and Ltac's matching finds the pattern in it."""
    pattern = _parse_pattern(step.error)
    # Only a wildcard matches a bound variable, and it cannot express that two subterms are equal.
    variables = _PATTERN_VARIABLE.findall(pattern)
    has_binder = any(term.kind in _BINDING_KINDS for term in _get_target(step).iterate_subterms())
    if not pattern or not has_binder or len(set(variables)) < len(variables):
        return False
    subject = f"type of {step.call.target} with" if step.call.target else "goal with |-"
    wildcards = _PATTERN_VARIABLE.sub("_", pattern)
    test = f'lazymatch {subject} context [ {wildcards} ] => idtac "{_MATCH_MARKER}" end'
    output = step.request.environment.get_output(step.state, test, timeout=CHECK_TIMEOUT)
    return _MATCH_MARKER in output


def _diagnose_binder(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield a diagnosis if the pattern occurs only with a bound variable in it."""
    setoid_rewrite = _KEYWORD.sub("setoid_rewrite", step.text, count=1)
    fixes = step.find_fixes([f"intros; {step.text}", f"intros; simpl; {step.text}"])
    is_under_binder = bool(fixes) or _occurs_under_binder(step)
    fixes += step.find_fixes([setoid_rewrite])
    if is_under_binder and not fixes and "Setoid library" in _get_error(step, setoid_rewrite):
        fixes = check_import(step.request, "Setoid", step.substitute_step(setoid_rewrite)).fixes
    if is_under_binder or fixes:
        obstacle = "a binder" if is_under_binder else "a binder or a definition"
        message = (
            f"In {_describe_target(step)}, {_describe_pattern(step)} occurs only under "
            f"{obstacle}, where `rewrite` does not reach."
        )
        yield Diagnosis(kind="under_binder", message=message, fixes=fixes)


def _get_error(step: TacticStep, tactic: str) -> str:
    """Return Coq's error for `tactic` on the goal of `step`."""
    return step.request.get_error(step.state, tactic)


def _reverse_arrow(match: re.Match[str]) -> str:
    """Return the start of a rewrite in the direction opposite to that of `match`."""
    return f"{match[1]} " if match[2] in ("<-", "-") else f"{match[1]} <- "


def _diagnose_direction(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield a diagnosis if the target has the other side of the equation."""
    opposite = _KEYWORD_AND_ARROW.sub(_reverse_arrow, step.text, count=1)
    if not (fixes := step.find_fixes([opposite])):
        return
    # On `False` the error shows the other side. One that is only a variable matches any term.
    other_side = _parse_pattern(_get_error(step, f"exfalso; {_replace_clause(opposite, '')}"))
    if not _PATTERN_VARIABLE.fullmatch(other_side):
        message = (
            f"`rewrite` seeks {_describe_pattern(step)}, but {_describe_target(step)} has the "
            "other side of the equation, so rewrite in the other direction."
        )
        yield Diagnosis(kind="wrong_direction", message=message, fixes=fixes)


def _diagnose_location(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield a diagnosis if the pattern is in another hypothesis, or in the conclusion."""
    call = step.call
    names = [name for name in step.list_propositions() if name not in (call.head, call.target)]
    clauses = {"the goal": ""} if call.target else {}
    clauses |= {f"`{name}`": f"in {name}" for name in names}
    fixes: dict[str, Fix] = {}
    for location, clause in clauses.items():
        for fix in step.find_fixes([_replace_clause(step.text, clause)]):
            fixes[location] = fix
        if len(fixes) == _MAX_LOCATIONS:
            break
    if fixes:
        message = (
            f"`rewrite` seeks {_describe_pattern(step)} in {_describe_target(step)}, but it is "
            f"in {' and in '.join(fixes)}."
        )
        yield Diagnosis(kind="wrong_location", message=message, fixes=[*fixes.values()])
