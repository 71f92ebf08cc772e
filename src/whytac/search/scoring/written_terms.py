"""Finding the subterm of the goal that a tactic's argument, in the user's notation, denotes."""

from whytac.base import limits
from whytac.coq.syntax.term_parser import TERM_TOKEN
from whytac.search.goal_view import GoalView
from whytac.search.scoring.call import parse_call

_MARKER = "whytac_term"


def _get_key(text: str) -> tuple[str, ...]:
    """Return the tokens of the kernel term `text`, without parentheses."""
    return tuple(token for token in TERM_TOKEN.findall(text) if token not in ("(", ")"))


def register_written_term(view: GoalView, tactic: str) -> None:
    """Add the compound argument of `tactic` to `view.terms_by_text`, if the goal contains it."""
    argument = parse_call(tactic).argument
    if not argument.startswith("(") or argument in view.written_arguments:
        return
    view.written_arguments.add(argument)
    context = view.scope.context
    # A split on `eqb_spec a b` is a split on `eqb a b`.
    term = argument.replace("_spec ", " ", 1)
    query = f'let {_MARKER} := constr:({term}) in idtac "{_MARKER}" {_MARKER} "{_MARKER}"'
    output = context.environment.get_output(view.state, query, timeout=limits.TACTIC_TIMEOUT)
    key = _get_key(output.partition(_MARKER)[2].partition(_MARKER)[0])
    for row, subterm in context.encoder.find_subterms(view.goal).items():
        is_row = view.query.nodes["term"] == row
        if key and not subterm.bound_variables and _get_key(subterm.text) == key and is_row.any():
            view.terms_by_text[argument] = view.get_term(int(is_row.argmax()))
            return
