"""Evaluating a claim in Coq on every combination of some values, in one call."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from whytac.coq.syntax.term_parser import TERM_TOKEN
from whytac.refuting import gallina, terms
from whytac.refuting.claim import Claim
from whytac.refuting.decision import DecisionCompiler
from whytac.refuting.errors import UntestableError
from whytac.refuting.gallina import BOOL, CONS, FALSE, LIST, NAT, NIL, PAIR, PRODUCT, TRUE
from whytac.refuting.scratch import ScratchState
from whytac.refuting.values import Value

# A value for each of `Claim.variables`.
type Case = tuple[Value, ...]
# The values to try for each of `Claim.variables`.
type Pools = Sequence[Sequence[Value]]

_MAX_FAILURES = 40
_RESULT_TOKEN = re.compile(r"\b(true|false|nil) ?(?:[\w.]*(bool))?")
# A number is a list of bits, the lowest first. The state of a loop has the count of the cases that
# met the premises, the room left for failures, and the pool indices of the failures.
_NUMBER = f"({LIST} {BOOL})"
_NUMBERS = f"({LIST} {_NUMBER})"
_FAILURES = f"({PRODUCT} {NAT} {_NUMBERS})"
_STATE = f"({PRODUCT} {_NUMBER} {_FAILURES})"
_ZERO = f"(@{NIL} {BOOL})"
_RUNTIME = {
    "whytac_increment": f"""fix loop (bits : {_NUMBER}) : {_NUMBER} := match bits with
      | @{NIL} _ => @{CONS} {BOOL} {TRUE} bits
      | @{CONS} _ low high =>
        if low then @{CONS} {BOOL} {FALSE} (loop high) else @{CONS} {BOOL} {TRUE} high end""",
    "whytac_each": f"""fun (A : Type) (path : {_NUMBERS})
        (visit : forall (_ : A) (_ : {_NUMBERS}) (_ : {_STATE}), {_STATE}) =>
      fix loop (items : {LIST} A) (index : {_NUMBER}) (state : {_STATE}) : {_STATE} :=
      match items with
      | @{NIL} _ => state
      | @{CONS} _ item rest =>
        loop rest (whytac_increment index) (visit item (@{CONS} {_NUMBER} index path) state) end""",
    "whytac_record": f"""fun (holds : {BOOL}) (path : {_NUMBERS}) (state : {_STATE}) =>
      match state with @{PAIR} _ _ count failures =>
        @{PAIR} {_NUMBER} {_FAILURES} (whytac_increment count) (if holds then failures else
          match failures with
          | @{PAIR} _ _ ({gallina.SUCCESSOR} room) paths =>
            @{PAIR} {NAT} {_NUMBERS} room (@Init.Datatypes.app {_NUMBER} path paths)
          | _ => failures end) end""",
}


class BatchResult(NamedTuple):
    """How many cases met the premises, and the first of those that seem to violate the claim."""

    met_count: int
    failures: list[Case]


class BatchRunner:
    """Defines the test of `claim` in `scratch`, and runs it."""

    def __init__(self, scratch: ScratchState, claim: Claim, compiler: DecisionCompiler) -> None:
        self._scratch, self._variables = scratch, claim.variables
        self._name = terms.create_variable("whytac_test")
        loops = self._format_loops(claim, compiler)
        definitions = (_RUNTIME | compiler.definitions).items()
        lets = "".join(f"let {name} := {term} in " for name, term in definitions)
        pools = "".join(
            f"fun whytac_pool{index} : {LIST} {variable.domain.type} => "
            for index, variable in enumerate(self._variables)
        )
        room = gallina.format_numeral(_MAX_FAILURES)
        # The path starts with a zero, so that a failure without variables is listed too.
        scratch.run_command(
            f"Definition {self._name} := {lets}{pools}"
            f"let whytac_path := {gallina.format_list(_NUMBER, [_ZERO])} in "
            f"let whytac_state := @{PAIR} _ _ {_ZERO} (@{PAIR} _ _ {room} (@{NIL} {_NUMBER})) in "
            f"match {loops} with "
            f"@{PAIR} _ _ count (@{PAIR} _ _ _ paths) => @{CONS} {_NUMBER} count paths end."
        )

    def _format_loops(self, claim: Claim, compiler: DecisionCompiler) -> str:
        """Return a nested loop per variable, with each premise tested as early as possible."""
        holds = compiler.compile_proposition(claim.conclusion)
        body, premises = f"(whytac_record {holds} whytac_path whytac_state)", claim.premises

        def guard_body(conditions: list[terms.Term]) -> str:
            """Return `body`, skipped unless all `conditions` hold."""
            test = gallina.format_conjunction(list(map(compiler.compile_proposition, conditions)))
            return f"(if {test} then {body} else whytac_state)" if conditions else body

        for index, variable in reversed(list(enumerate(self._variables))):
            dependent = [item for item in premises if variable.name in terms.list_names(item)]
            premises = [item for item in premises if item not in dependent]
            body = (
                f"(whytac_each {variable.domain.type} whytac_path "
                f"(fun {variable.name} whytac_path whytac_state => {guard_body(dependent)}) "
                f"whytac_pool{index} {_ZERO} whytac_state)"
            )
        return guard_body(premises)

    def run_batch(self, pools: Pools, timeout: float) -> BatchResult | None:
        """Return the result for the product of `pools`, or None if it exceeds time or memory."""
        lists = [
            gallina.format_list(variable.domain.type, [item.format_text("test") for item in pool])
            for variable, pool in zip(self._variables, pools, strict=True)
        ]
        shared = {text: f"whytac_pool{index}" for index, text in enumerate(lists)}
        lets = "".join(f"let {name} := {text} in " for text, name in shared.items())
        call = " ".join([f"@{self._name}", *map(shared.__getitem__, lists)])
        reply = self._scratch.send(f"Eval vm_compute in ({lets}{call}).", timeout)
        if reply.error:
            return None
        met_count, *indices = _parse_numbers(reply.output)
        # A path lists the innermost index first.
        paths = (indices[start:] for start in range(0, len(indices), len(pools) + 1))
        failures = [
            tuple(pool[path[len(pools) - 1 - depth]] for depth, pool in enumerate(pools))
            for path in paths
        ]
        return BatchResult(met_count, failures[::-1])


def _parse_numbers(output: str) -> list[int]:
    """Return the numbers of a printed list. Raise `UntestableError` if it is not a value."""
    if "match" in (tokens := TERM_TOKEN.findall(output)) or "fix" in tokens:
        raise UntestableError("its evaluation is blocked by an axiom or an opaque definition")
    numbers, number, weight = [], 0, 1
    for constructor, element_type in _RESULT_TOKEN.findall(output):
        if constructor != "nil":
            number, weight = number + weight * (constructor == "true"), weight * 2
        elif element_type:
            numbers.append(number)
            number, weight = 0, 1
    return numbers
