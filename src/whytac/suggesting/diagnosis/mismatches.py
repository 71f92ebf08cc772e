"""The subterm at which `reflexivity`, `assumption`, `exact` or `apply` fails to unify."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whytac.corpus import labels
from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import ContextEntry
from whytac.search.terms import Term, match_term
from whytac.suggesting.diagnosis.step import MAX_HYPOTHESES, TacticStep
from whytac.suggesting.diagnosis.syntax import split_before
from whytac.suggesting.differences import find_difference
from whytac.suggesting.records import Diagnosis, Fix

_NO_UNIFIER = re.compile(
    "Unable to unify|Unable to apply lemma|is expected to have type|not have enough premises"
    "|No such assumption|Cannot apply lemma"
)
_APPLICATION = re.compile(r"\b(e?apply|e?exact|refine)\b:?")
_FACT_NAME = "whytac_fact"
_MAX_CLOSE_HYPOTHESES = 4


class _Difference(NamedTuple):
    """A statement has `actual` where the target has `expected`, after `shared_count` nodes."""

    actual: Term
    expected: Term
    shared_count: int


def diagnose_mismatch(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield where the two terms differ that the failing `step` needs to be equal."""
    diagnose = {
        "reflexivity": _diagnose_reflexivity,
        "assumption": _diagnose_assumption,
        "apply": _diagnose_application,
    }.get(step.call.name)
    if diagnose and _NO_UNIFIER.search(step.error):
        yield from diagnose(step)


def _are_convertible(step: TacticStep, first: Term, second: Term) -> bool:
    """Return whether Coq unifies `first` and `second`; False if either has a bound variable."""
    if first is second:
        return True
    arguments = [*map(step.view.format_argument, (first, second))]
    return all(arguments) and bool(
        step.request.run_tactic(step.state, f"unify {' '.join(arguments)}")
    )


def _list_rewrites(step: TacticStep, clause: str = "") -> list[str]:
    """Return a rewrite in each direction, with `clause`, for each equation in the context."""
    names = [
        entry.name
        for entry in step.view.propositions[:MAX_HYPOTHESES]
        if entry.type.get_conclusion().has_head(labels.EQ, labels.IFF)
        and entry.name != step.call.target
    ]
    return [f"rewrite {arrow}{name}{clause}" for arrow in ("", "<- ") for name in names]


def _diagnose_reflexivity(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield the first subterms of the equation's sides that are not convertible."""
    if step.view.conclusion.is_product:
        step = step.prepend_tactic("intros") or step
    if not step.view.conclusion.is_equation:
        return
    sides = step.view.conclusion.arguments[1:]
    left, right, _ = find_difference(*sides, is_equal=lambda a, b: _are_convertible(step, a, b))
    message = (
        f"The two sides do not compute to the same term: the left has {step.describe_term(left)} "
        f"where the right has {step.describe_term(right)}."
    )
    rewrites = [f"{rewrite}; {step.text}" for rewrite in _list_rewrites(step)]
    replacements = ["assumption", "symmetry; assumption", *rewrites]
    replacements += [*(f"simpl; {rewrite}" for rewrite in rewrites), "congruence", "lia"]
    yield Diagnosis(kind="mismatch", message=message, fixes=step.find_fixes(replacements))


def _count_products(term: Term) -> int:
    """Return the number of leading `forall`s and implications of `term`."""
    count = 0
    while term.is_product:
        term, count = term.arguments[1], count + 1
    return count


def _iterate_patterns(
    statement: Term, target: Term, *, is_forward: bool
) -> Iterator[tuple[Term, int]]:
    """Yield each part of `statement` that `apply` matches with `target`, and its binder count.

    Those are the premises if `is_forward`, and otherwise the conclusion; and the sides of a `<->`.
    """
    binder_count = 0
    for _ in range(_count_products(statement) - (0 if is_forward else _count_products(target))):
        if is_forward and statement.kind == TermKind.ARROW:
            yield statement.arguments[0], binder_count
        binder_count += statement.kind == TermKind.FORALL
        statement = statement.arguments[1]
    if not is_forward:
        yield statement, binder_count
    if statement.has_head(labels.IFF):
        yield from ((side, binder_count) for side in statement.arguments)


def _compare_pattern(
    step: TacticStep, pattern: Term, binder_count: int, target: Term
) -> _Difference | None:
    """Return where `target` is no instance of `pattern`, or None if it is one."""
    bindings: dict[int, Term] = {}

    def instantiate(term: Term) -> Term:
        """Return the value of `term` if it is a pattern variable that has one, or else `term`."""
        is_variable = term.kind == TermKind.REL and not term.arguments
        return bindings.get(binder_count - int(term.name), term) if is_variable else term

    def is_instance(first: Term, second: Term) -> bool:
        """Return whether `second` matches `first`, syntactically or by conversion."""
        return (
            first.kind == TermKind.EVAR
            or match_term(first, second, binder_count, bindings)
            or _are_convertible(step, instantiate(first), second)
        )

    if is_instance(pattern, target):
        return None
    actual, expected, shared_count = find_difference(pattern, target, is_equal=is_instance)
    return _Difference(instantiate(actual), expected, shared_count)


def _find_closest_difference(step: TacticStep, fact: ContextEntry) -> _Difference | None:
    """Return the deepest difference between `fact` and the target of `step`, if they differ."""
    entry = step.view.context.get(step.call.target)
    target = entry.type if entry else step.view.conclusion
    differences = []
    for pattern, binder_count in _iterate_patterns(fact.type, target, is_forward=bool(entry)):
        if not (difference := _compare_pattern(step, pattern, binder_count, target)):
            return None
        differences.append(difference)
    return max(differences, key=lambda item: item.shared_count, default=None)


def _describe_difference(
    step: TacticStep, name: str, fact: ContextEntry, difference: _Difference
) -> str:
    """Return a sentence on the `difference` between `fact`, written `name`, and the target."""
    # A bound variable takes its name from the statement that it is in.
    start = fact.root if difference.actual.free_depth else 0
    actual = step.describe_term(difference.actual, start)
    expected = step.describe_term(difference.expected)
    if step.call.target in step.view.context:
        return f"`{name}` needs {actual} where `{step.call.target}` has {expected}."
    if difference.shared_count:
        return f"`{name}` has {actual} where the goal has {expected}."
    return f"`{name}` proves {actual}, but the goal is {expected}."


def _find_fixes(step: TacticStep, fact: str, tactics: Sequence[str]) -> list[Fix]:
    """Return the best fix that prepares the goal for one of `tactics`, which use `fact`."""
    clause = f" in {step.call.target}" if step.call.target else ""
    preparations = [f"symmetry{clause}", *_list_rewrites(step, clause)]
    if clause:
        return step.find_fixes(f"{preparation}; {step.text}" for preparation in preparations)
    preparations[1:1] = ["intros", "f_equal", "simpl; f_equal"]
    # A rewrite with the fact itself would leave nothing for it to prove.
    preparations = [item for item in preparations if item.split()[-1] != fact]
    replacements = [f"{item}; {tactic}" for tactic in tactics for item in preparations]
    replacements += (f"{item} {fact}; reflexivity" for item in ("rewrite", "simpl; rewrite"))
    return step.find_fixes([f"apply {fact}", *replacements])


def _create_diagnoses(step: TacticStep, fact: str) -> Iterator[Diagnosis]:
    """Yield how the statement of the term `fact` differs from the target of `step`."""
    is_quantified = step.view.conclusion.kind == TermKind.FORALL and not step.call.target
    posed, name = (is_quantified and step.prepend_tactic("intros")) or step, fact
    if fact not in step.view.context:
        term, name = f"@{fact}" if fact == step.call.head else fact, _FACT_NAME
        posed = posed.prepend_tactic(f"epose proof ({term}) as {name}") or posed
    if not (entry := posed.view.context.get(name)):
        return
    fixes = _find_fixes(step, fact, [step.text, f"apply {fact}"])
    if difference := _find_closest_difference(posed, entry):
        message = _describe_difference(posed, fact, entry, difference)
    elif not fixes:
        return
    elif entry.type.is_product and "apply" not in step.text:
        message = f"`{fact}` has variables or premises, which only `apply` fills in."
    else:
        message = f"`{fact}` does not match the goal as it stands."
    yield Diagnosis(kind="mismatch", message=message, fixes=fixes)


def _diagnose_assumption(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield how the hypothesis that is closest to the conclusion differs from it."""

    def measure_similarity(entry: ContextEntry) -> float:
        """Return how many nodes `entry` shares with the conclusion; infinity if it matches."""
        difference = _find_closest_difference(step, entry)
        return difference.shared_count if difference else float("inf")

    entries = step.view.propositions[:MAX_HYPOTHESES]
    similarities = {entry.name: measure_similarity(entry) for entry in entries}
    names = sorted(filter(similarities.get, similarities), key=lambda name: -similarities[name])
    # The hypothesis that a fix applies is the relevant one, even if another shares more nodes.
    for name in names[:_MAX_CLOSE_HYPOTHESES]:
        if _find_fixes(step, name, [f"apply {name}"]):
            names = [name]
            break
    for name in names[:1]:
        yield from _create_diagnoses(step, name)


def _diagnose_application(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield how the statement of the applied term differs from the target."""
    if keyword := _APPLICATION.search(step.text):
        fact, _ = split_before(step.text[keyword.end() :], ("with", "in", "as", ",", ";"))
        yield from _create_diagnoses(step, fact)
