"""The section variables that a constant depends on, and those that `Proof using` forbids."""

import re
from collections.abc import Callable, Sequence

from whytac.coq.environment import CoqEnvironment
from whytac.coq.process.toplevel import Reply
from whytac.corpus.environment import StateId

# Runs one command in a Coq whose state the caller rolls back.
type CommandRunner = Callable[[str], Reply]

_PRINT_HYPOTHESES = 'try match reverse goal with H : _ |- _ => idtac "#v" H; fail end'
_PRINTED_HYPOTHESIS = re.compile(r"#v\s+([^\s<]+)")


def run_on_goal(send: CommandRunner, statement: str, tactic: str) -> Reply:
    """Return Coq's reply to the Ltac1 `tactic` on a temporary goal `statement`."""
    reply = send(f"Goal {statement}.")
    if reply.error:
        return reply
    send('Proof Mode "Classic".')
    reply = send(f"1: {tactic}.")
    send("Abort.")
    return reply


def list_used_variables(send: CommandRunner, constant: str) -> list[str]:
    """Return the section variables that `End` will generalize `constant` over, oldest first."""
    # `clear` keeps what the conclusion depends on. `About` tells this only in recent versions.
    reply = run_on_goal(send, f"let _ := @{constant} in Prop", f"clear; {_PRINT_HYPOTHESES}")
    return _PRINTED_HYPOTHESIS.findall(reply.output)


def find_forbidden_hypotheses(environment: CoqEnvironment) -> list[str]:
    """Return the section variables that `Proof using` forbids in the open proof, oldest first."""
    document = environment.document
    if not document.proof or not document.history[-1].scope.sections:
        return []
    with document.temporary_state():
        # `Admitted` then keeps the declared variables, or without `Proof using` all in the goal.
        document.send("Set Keep Admitted Variables.")
        if document.send("Admitted.").error:
            return []
        allowed = list_used_variables(document.send, document.proof.name)
        reply = run_on_goal(document.send, "Prop", _PRINT_HYPOTHESES)
    declared = _PRINTED_HYPOTHESIS.findall(reply.output)
    return [name for name in declared if name not in allowed]


def hide_hypotheses(environment: CoqEnvironment, state: StateId, names: Sequence[str]) -> StateId:
    """Return `state` with those of `names`, oldest first, cleared that goal 1 can do without."""
    if not names:
        return state
    return environment.apply_tactic(state, "; ".join(f"try clear {name}" for name in names[::-1]))
