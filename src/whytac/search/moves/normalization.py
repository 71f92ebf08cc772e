"""Moves that preserve provability. The search keeps only the first that works."""

from collections.abc import Iterator

from whytac.corpus import labels
from whytac.corpus.symbols import TermKind
from whytac.rules.unary import UnaryPredicate
from whytac.search.facts import IS_TRUE
from whytac.search.goal_view import ContextEntry, GoalView
from whytac.search.move import Move, Phase, create_move, define_generator
from whytac.search.moves.specialization import list_rules, list_specializations
from whytac.search.step import Step, Tactic
from whytac.search.terms import Term, is_variable_equation

# After these steps a goal is no longer in the form that lemmas are stated in.
_EXPOSES_REDEXES = ("induction", "destruct", "inversion", "unfold", "exists", "case", "elim")
# `simpl` expands these into matches on binary digits, which helps no other tactic.
_BINARY_ARITHMETIC = ("Coq.ZArith.", "Coq.NArith.", "Coq.QArith.")
_ANDB, _TRUE = "Coq.Init.Datatypes.andb", "Coq.Init.Datatypes.true"
_MAX_SECTION_HYPOTHESES = 6
_RECENT_STEP_COUNT, _MAX_RECENT_SPLITS = 8, 3


def create_inversion(name: str) -> Step:
    """Return the step that inverts the hypothesis `name`, substitutes, and clears it."""
    return Tactic("inversion", (name,)), Tactic("subst"), Tactic("clear", (name,))


def count_cases(view: GoalView, name: str) -> int:
    """Return the constructor count of the type of the context entry `name`, or 0 if unknown."""
    return len(view.scope.get_constructors(view.context[name].type))


def create_split(view: GoalView, *tactics: Tactic) -> Move:
    """Return the move that runs `tactics`, and introduces and simplifies in each case.

    The cases would be normalized that way next, and this saves visiting them twice before.
    """
    introduction = [Tactic("intros")] * any(tactic.name == "revert" for tactic in tactics)
    move = create_move(*tactics, *introduction, create_simplification(view, after_split=True))
    subject = tactics[-1].arguments[0]
    move.case_count = count_cases(view, subject) if subject in view.context else 2
    move.timing_group, move.normalization_count = "split", len(move.step) - len(tactics)
    return move


def create_simplification(view: GoalView, *, after_split: bool = False) -> Tactic:
    """Return `simpl in *`, or a `cbn` that leaves the goal's binary arithmetic folded.

    Many section hypotheses make `in *` slow. The others are then named, unless `after_split`,
    which may rename them.
    """
    operators = dict.fromkeys(
        view.scope.get_head_name(term)
        for term in view.subterms
        if term.kind == TermKind.CONST
        and term.name.startswith(_BINARY_ARITHMETIC)
        and term.variables
    )
    clause = "in *"
    if len(view.propositions) - len(view.local_propositions) > _MAX_SECTION_HYPOTHESES:
        names = ", ".join(entry.name for entry in view.local_propositions)
        clause = f"in {names} |- *" if names and not after_split else ""
    if not operators:
        return Tactic("simpl", clause=clause)
    name = f"cbn -[{' '.join(operators)}]"
    return Tactic(name, clause=clause, alternatives=("simpl", "simpl in *"))


def _is_true_conjunction(term: Term) -> bool:
    """Return whether `term` states that an `andb` is `true`."""
    is_true = term.has_head(IS_TRUE) or (term.is_equation and term.arguments[2].has_head(_TRUE))
    return is_true and any(argument.has_head(_ANDB) for argument in term.arguments)


def _generate_specializations(view: GoalView) -> Iterator[Move]:
    """Yield a `specialize` for each hypothesis with a premise that has exactly one proof."""
    for rule in list_rules(view):
        tactics = list_specializations(view, rule)
        if len(tactics) == 1:
            yield create_move(tactics[0])


def _is_known_value(view: GoalView, entry: ContextEntry) -> bool:
    """Return whether `entry` gives a constructor for a term that some `match` inspects."""
    if not entry.type.is_equation or entry.type.arguments[2].kind != TermKind.CONSTRUCT:
        return False
    left = entry.type.arguments[1]
    return any(term.kind == TermKind.CASE and term.arguments[0] is left for term in view.subterms)


@define_generator("normalization", Phase.SAFE)
def generate_normalizations(view: GoalView) -> Iterator[Move]:
    """Yield the safe moves, those that do not split the goal first."""
    conclusion, propositions = view.conclusion, view.local_propositions
    if conclusion.is_product or conclusion.kind == TermKind.LET:
        yield create_move("intros")
        return
    if conclusion.has_head(labels.NOT):
        yield create_move("intro")
    for entry in propositions:
        if entry.type.has_head(labels.AND, labels.EXISTS):
            yield create_move(Tactic("destruct", (entry.name,)))
    for entry in propositions:
        if _is_true_conjunction(entry.type):
            yield create_move(Tactic("apply", ("andb_prop",), clause=f"in {entry.name}"))
    if any(is_variable_equation(entry.type) for entry in propositions):
        yield create_move("subst")
    for entry in propositions:
        is_trivial = entry.satisfies(UnaryPredicate.SIDES_EQUAL)
        if entry.satisfies(UnaryPredicate.SAME_CONSTRUCTOR) and not is_trivial:
            yield create_move(*create_inversion(entry.name))
    history = list(view.iterate_history())[:_RECENT_STEP_COUNT]
    recent_steps, simplification = " ".join(history), create_simplification(view)
    is_exposed = any(word in recent_steps for word in _EXPOSES_REDEXES)
    if is_exposed and not history[0].endswith(simplification.format()):
        yield create_move(simplification)
    yield from _generate_specializations(view)
    for entry in propositions:
        if _is_known_value(view, entry):
            yield create_move(view.scope.create_rewrite(entry.name, clause="in *"))
    # Splitting a recursive type can expose the same `match` again, without end.
    may_split = recent_steps.count("destruct") < _MAX_RECENT_SPLITS
    for term in view.subterms if may_split else ():
        if term.kind == TermKind.CASE and term.arguments[0].is_variable:
            name = term.arguments[0].name
            if name not in view.parameters and name not in view.scope.section_variables:
                yield create_split(view, Tactic("destruct", (name,)))
                break
    if conclusion.has_head(labels.AND, labels.IFF) and not view.goal.has_evars:
        yield create_move("split")
    for entry in propositions:
        if entry.type.has_head(labels.OR):
            yield create_move(Tactic("destruct", (entry.name,)))
