"""Detects steps that instantiate an existential variable which another goal shares."""

import re
from collections import Counter
from collections.abc import Iterable

from whytac.coq.environment import CoqEnvironment
from whytac.corpus.environment import StateId

# Coq's list does not say which goal is in focus, so that one gets a last hypothesis as a marker.
_MARKER_TACTIC, _MARKER = "pose proof Prop as whytac_goal", "whytac_goal : Type |-"
_ENTRY = re.compile(r"Existential \d+ = (\?\S+) : \[(.*?)\](?: \([^()]*\))?(?= Existential \d|$)")
_EVAR = re.compile(r"\?[^\W\d][\w']*")


def _list_existentials(environment: CoqEnvironment, state: StateId) -> dict[str, str]:
    """Return the context and type of each undefined evar at `state`, admitted goals included."""
    output = environment.run_query(state, "Show Existentials.").output
    text = " ".join(output.split())
    return dict(_ENTRY.findall(text[: text.rfind("]") + 1]))


def _erase_names(statement: str) -> str:
    """Return `statement` without its evars' names, which Coq renumbers from state to state."""
    return _EVAR.sub("?", statement)


def _find_evars(statements: Iterable[str]) -> set[str]:
    """Return the names of the evars in `statements`."""
    return {name for statement in statements for name in _EVAR.findall(statement)}


class SharedEvarDetector:
    """Watches the goals with evars other than the only goal in focus at `state`."""

    def __init__(self, environment: CoqEnvironment, state: StateId) -> None:
        self._environment = environment
        self._other_goals: list[str] = []
        if _find_evars(_list_existentials(environment, state).values()):
            entries = _list_existentials(
                environment, environment.apply_tactic(state, _MARKER_TACTIC)
            )
            witnesses = _find_evars(entries.values())
            self._other_goals = [
                statement
                for name, statement in entries.items()
                if name not in witnesses and _MARKER not in statement and _EVAR.search(statement)
            ]

    def changes_other_goal(self, after: StateId) -> bool:
        """Return whether the step to `after` instantiated or merged evars of another goal."""
        if not self._other_goals:
            return False
        expected = Counter(map(_erase_names, self._other_goals))
        statements = _list_existentials(self._environment, after).values()
        kept = [statement for statement in statements if _erase_names(statement) in expected]
        is_merged = len(_find_evars(kept)) < len(_find_evars(self._other_goals))
        return is_merged or not expected <= Counter(map(_erase_names, kept))
