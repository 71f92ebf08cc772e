"""The tactics that a project and its libraries define."""

import itertools
from collections.abc import Iterable, Iterator

from whytac.corpus.symbols import get_base_name
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, create_move, define_generator
from whytac.search.step import Tactic

_MAX_HYPOTHESES, _MAX_TACTICS = 3, 24
_MIN_SYMBOL_LENGTH = 4


def _generate_calls(view: GoalView, names: Iterable[str]) -> Iterator[Move]:
    """Yield the first project tactics among `names`, alone or with a new hypothesis."""
    declarations = view.scope.declarations
    names = (name for name in names if declarations.tactic_arities.get(name, 2) <= 1)
    names = filter(declarations.is_project_tactic, names)
    for name in itertools.islice(names, 0 if view.conclusion.is_product else _MAX_TACTICS):
        if declarations.tactic_arities[name] == 0:
            yield create_move(name)
        else:
            for entry in view.local_propositions[:_MAX_HYPOTHESES]:
                yield create_move(Tactic(name, (entry.name,)))


@define_generator("project-tactic")
def generate_likely_tactics(view: GoalView) -> Iterator[Move]:
    """Yield the project tactics that are named after a goal's symbol, or that the file has used.

    `case_decide`, for example, is named after `decide`.
    """
    rates = view.scope.file_proofs.tactic_rates
    symbols = {
        name for name in map(get_base_name, view.global_paths) if len(name) >= _MIN_SYMBOL_LENGTH
    }
    namesakes = (
        name
        for name in view.scope.declarations.tactic_arities
        if name.partition("_")[2] in symbols or name.rpartition("_")[0] in symbols
    )
    used = sorted(rates, key=lambda name: (-rates[name], name))
    return _generate_calls(view, dict.fromkeys([*namesakes, *used]))


@define_generator("unused-tactic")
def generate_other_tactics(view: GoalView) -> Iterator[Move]:
    """Yield any project tactics. Telling them from the standard library's takes many queries."""
    return _generate_calls(view, view.scope.declarations.tactic_arities)
