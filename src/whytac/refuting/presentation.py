"""A failing case as a `Counterexample`: in the user's notation, and with a short script."""

import re
from collections.abc import Iterator

from whytac.coq.protocol import RECORDER, parse_messages
from whytac.refuting import terms
from whytac.refuting.batches import Case
from whytac.refuting.claim import Claim, TypeVariable
from whytac.refuting.disproof import Disproof, is_accepted, list_arguments
from whytac.refuting.records import AssignedValue, Counterexample, EvaluatedTerm
from whytac.refuting.scratch import ScratchState
from whytac.refuting.signature import Signature
from whytac.refuting.terms import Term

_COMMAND_TIMEOUT = 0.5
_CONNECTIVES = frozenset(f"Coq.Init.Logic.{name}" for name in ("not", "and", "or", "iff"))
_MAX_VALUE_LENGTH = 400
_LINE_BREAK = re.compile(r"\s*\n\s*")


class CounterexamplePresenter:
    """Presents failing cases of `claim`, which is `statement`. It turns notations on."""

    def __init__(
        self, scratch: ScratchState, signature: Signature, statement: str, claim: Claim
    ) -> None:
        self._scratch, self._signature = scratch, signature
        self._statement, self._claim = statement, claim
        # The name to show for each variable.
        self._names: dict[str, str] = {}
        for binder in claim.binders:
            if not isinstance(binder, Term):
                name = terms.strip_suffixes(binder.name)
                while name in self._names.values():
                    name += "'"
                self._names[binder.name] = name

    def present_case(self, case: Case, disproof: Disproof) -> Counterexample:
        """Return the counterexample for `case`, for which Coq has accepted `disproof`."""
        variables = self._claim.variables
        values = {
            item.name: value.format_text() for item, value in zip(variables, case, strict=True)
        }
        has_predicate = any(variable.is_predicate for variable in variables)
        sides = [] if has_predicate else list(self._iterate_sides(self._claim.conclusion))
        self._scratch.run_command("Unset Printing All.")
        descriptions = {item.name: item.description for item in variables if item.description}
        printed = values | {
            name: next(iter(self._print_terms("", f"{RECORDER}.report_term {text}")), text)
            for name, text in values.items()
            if name not in descriptions
        }
        types = {
            item.name: item.value for item in self._claim.binders if isinstance(item, TypeVariable)
        }
        descriptions = printed | types | descriptions
        evaluations = (self._evaluate_side(side, values) for side in dict.fromkeys(sides))
        return Counterexample(
            assignment=[
                AssignedValue(name, _strip_parentheses(descriptions[key]))
                for key, name in self._names.items()
            ],
            evaluations=[item for item in evaluations if item],
            statement=self._statement,
            script=self._simplify_disproof(disproof, printed).format_script(),
        )

    def _iterate_sides(self, proposition: Term) -> Iterator[Term]:
        """Yield the last two arguments of each atom of `proposition`, if they compute data."""
        if self._signature.get_path(proposition) in _CONNECTIVES:
            for operand in proposition.arguments:
                yield from self._iterate_sides(operand)
        else:
            for side in proposition.arguments[-2:]:
                if side.kind != "fun" and side.text not in self._names:
                    yield side

    def _print_terms(self, context: str, tactic: str) -> list[str]:
        """Return the terms that `tactic` reports under the binders `context`."""
        reply = self._scratch.send(f"Check {context}ltac:({tactic}; exact Prop).", _COMMAND_TIMEOUT)
        return [_LINE_BREAK.sub(" ", text).strip() for _, text in parse_messages(reply.output)]

    def _evaluate_side(self, side: Term, values: dict[str, str]) -> EvaluatedTerm | None:
        """Return `side` with its value under `values`, or None if that adds no information."""
        context = "".join(f"let {self._names[name]} := {text} in " for name, text in values.items())
        renaming = {key: terms.create_name(name) for key, name in self._names.items()}
        printed = self._print_terms(
            context,
            f"let whytac_side := constr:({terms.substitute_names(side, renaming)}) in "
            "let whytac_value := eval vm_compute in whytac_side in "
            f"{RECORDER}.report_term whytac_side; {RECORDER}.report_term whytac_value",
        )
        texts = [_strip_parentheses(terms.strip_suffixes(text)) for text in printed]
        if len(set(texts)) != 2 or len(texts[1]) > _MAX_VALUE_LENGTH:
            return None
        return EvaluatedTerm(*texts)

    def _simplify_disproof(self, disproof: Disproof, printed: dict[str, str]) -> Disproof:
        """Return `disproof` with the values `printed` and a one-line finisher, where they work."""
        arguments = list_arguments(self._claim, printed)
        finishers = ["vm_compute in *; intuition congruence"]
        if self._signature.has_lia:
            finishers.append("vm_compute in *; Lia.lia")
        candidates = (Disproof(arguments, item) for item in [*finishers, disproof.finisher])
        return next(
            (
                candidate
                for candidate in candidates
                if is_accepted(self._scratch, self._statement, candidate, _COMMAND_TIMEOUT)
            ),
            disproof,
        )


def _strip_parentheses(text: str) -> str:
    """Return `text` without the parentheses that Ltac prints around a compound term."""
    depth = 0
    has_comma = False
    for character in text[:-1]:
        depth += (character in "([{") - (character in ")]}")
        has_comma |= depth == 1 and character == ","
        if depth == 0:
            return text
    return text[1:-1] if text.startswith("(") and not has_comma else text
