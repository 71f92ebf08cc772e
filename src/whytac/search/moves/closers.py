"""Coq's own automation, which counts only where it closes the goal."""

from collections.abc import Iterator

from whytac.corpus import labels
from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, Phase, create_library_move, create_move, define_generator
from whytac.search.predicates.arithmetic import INTEGER_MODULES, REAL_MODULES
from whytac.search.step import Tactic

TRIVIAL_CLOSERS = ("assumption", "reflexivity", "discriminate", "contradiction")
_PROPER = "Coq.Classes.Morphisms.Proper"
_PRODUCT_SUFFIXES = (".mul", ".pow", "mult")
_CONNECTIVES = frozenset({labels.AND, labels.OR, labels.IFF, labels.NOT, labels.EXISTS})
# Each is used only if it is loaded: solvers of the standard library, and others with an estimate.
_OPTIONAL_SOLVERS = ("order", "btauto")
_LIBRARY_SOLVERS = {"done": 0.6, "naive_solver": 0.6, "set_solver": 0.15, "sauto": 0.2}


def has_integers(view: GoalView) -> bool:
    """Return whether `lia` is loaded, and the goal mentions a type or operator that it knows."""
    is_relevant = any(path.startswith(INTEGER_MODULES) for path in view.global_paths)
    return is_relevant and view.scope.has_tactic("lia")


def has_reals(view: GoalView) -> bool:
    """Return whether `lra` is loaded, and the goal mentions real or rational numbers."""
    is_relevant = any(path.startswith(REAL_MODULES) for path in view.global_paths)
    return is_relevant and view.scope.has_tactic("lra")


def list_deciders(view: GoalView) -> list[str]:
    """Return the decision procedures that suit the goal."""
    return ["congruence", *["lia"] * has_integers(view), *["lra"] * has_reals(view)]


def create_closer(*tactics: str | Tactic) -> Move:
    """Return the move that runs `tactics` in sequence, and must close the goal."""
    return create_move(*tactics, max_subgoals=0)


@define_generator("trivial", Phase.QUICK)
def generate_trivial_closers(view: GoalView) -> Iterator[Move]:
    """Yield the closers that fail in well under a millisecond."""
    if not view.goal.has_evars:
        yield from (create_closer(name) for name in TRIVIAL_CLOSERS)
        yield create_closer(Tactic("auto", alternatives=("trivial",)))


@define_generator("automation")
def generate_automation(view: GoalView) -> Iterator[Move]:
    """Yield the decision procedures and searches that the goal's symbols call for."""
    paths, conclusion = view.global_paths, view.conclusion.get_conclusion()
    deciders = list_deciders(view)
    if view.goal.has_evars:
        yield from (create_closer(name) for name in ("eassumption", "reflexivity"))
    yield from (
        create_closer(name) for name in deciders if name != "congruence" or labels.EQ in paths
    )
    yield create_closer("eauto")
    yield create_closer("easy")
    if conclusion.has_head(_PROPER):
        yield create_closer("solve_proper")
    if conclusion.kind in (TermKind.CONST, TermKind.IND) and not conclusion.is_equation:
        yield create_closer("typeclasses eauto")
    if not _CONNECTIVES.isdisjoint(paths):
        solver = " || ".join([*deciders, "eauto 3"])
        alternatives = (
            "tauto",
            "intuition",
            *(f"intuition {name}" for name in (*deciders, "eauto")),
        )
        yield create_closer(Tactic(f"intuition ({solver})", alternatives=alternatives))
    yield create_closer("firstorder")
    yield from (create_closer(f"firstorder {name}") for name in (*deciders, "eauto"))
    databases = view.scope.declarations.hint_databases
    for name in ("auto", "eauto"):
        alternatives = (name, *(f"{name} with {database}" for database in databases))
        move = create_closer(Tactic(f"{name} with *", alternatives=alternatives))
        move.timing_group = move.text
        yield move
    is_nonlinear = any(path.endswith(_PRODUCT_SUFFIXES) for path in paths)
    if is_nonlinear:
        yield from (create_closer(f"n{name[1:]}") for name in deciders[1:])
    if len(conclusion.arguments) >= 2 and not view.conclusion.is_product:
        yield create_closer("ring")
        if any(path.startswith(REAL_MODULES) for path in paths):
            yield create_closer("field", Tactic("auto with real", alternatives=("auto",)))
    if "lia" in deciders and any(path.endswith(("Z.div", "Z.modulo")) for path in paths):
        yield create_closer("Z.div_mod_to_equations", Tactic("nia", alternatives=("lia",)))
    yield from (create_closer(name) for name in _OPTIONAL_SOLVERS if view.scope.has_tactic(name))


@define_generator("library-solver")
def generate_library_solvers(view: GoalView) -> Iterator[Move]:
    """Yield the general-purpose solvers of the libraries that are loaded."""
    for name, estimate in _LIBRARY_SOLVERS.items():
        if view.scope.has_tactic(name):
            yield create_library_move(estimate, name, max_subgoals=0)
