"""Witnesses for an existential conclusion."""

import itertools
from collections.abc import Iterator

from whytac.corpus import labels
from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import GoalView
from whytac.search.move import Move, create_move, define_generator
from whytac.search.moves.closers import list_deciders
from whytac.search.step import Tactic
from whytac.search.terms import Term

_MAX_SUBTERMS, _MAX_SUBTERM_SIZE = 40, 25
_MAX_COMBINATIONS = 24
_SUBSET_TYPES = (labels.EXISTS, "Coq.Init.Specif.sig", "Coq.Init.Specif.sigT", "Coq.Init.Logic.ex2")
_NUMERALS = {
    "Coq.Init.Datatypes.nat": ("0", "1", "2", "3"),
    "Coq.Numbers.BinNums.Z": ("0%Z", "1%Z", "2%Z", "(-1)%Z"),
}
_OPERATORS = {
    "Coq.Init.Datatypes.nat": (
        "({} + {})%nat",
        "({} * {})%nat",
        "({} - {})%nat",
        "(Nat.max {} {})",
    ),
    "Coq.Numbers.BinNums.Z": ("({} + {})%Z", "({} * {})%Z", "({} - {})%Z", "(Z.max {} {})"),
    "Coq.Init.Datatypes.list": ("({} ++ {})%list",),
}


def _generate_values(view: GoalView, type_: Term) -> Iterator[tuple[str, str]]:
    """Yield terms that may have `type_`, each with its source. Coq rejects those that do not."""
    variables = [entry.name for entry in view.variables if entry.type is type_]
    yield from ((name, "variable") for name in variables)
    yield from ((numeral, "numeral") for numeral in _NUMERALS.get(type_.name, ()))
    element_constants = [
        constructor.name
        for parameter in type_.arguments
        for constructor in view.scope.get_constructors(parameter)
        if constructor.arity == 0
    ]
    for constructor in (
        view.scope.get_constructors(type_) if type_.name != "Coq.Numbers.BinNums.Z" else ()
    ):
        if constructor.arity == 0:
            yield constructor.name, "constant"
            continue
        names = [*(entry.name for entry in view.variables), *element_constants]
        tuples = itertools.permutations(names, constructor.arity) if constructor.arity <= 2 else ()
        for arguments in itertools.islice(tuples, _MAX_COMBINATIONS):
            source = "successor" if arguments[-1] in variables else "construction"
            yield f"({constructor.name} {' '.join(arguments)})", source
    applications = (
        term
        for term in view.subterms
        if term.arguments and term.size <= _MAX_SUBTERM_SIZE and term.kind != TermKind.IND
    )
    texts = filter(None, map(view.format_argument, applications))
    yield from ((text, "subterm") for text in itertools.islice(texts, _MAX_SUBTERMS))
    combinations = itertools.product(
        itertools.permutations(variables, 2), _OPERATORS.get(type_.name, ())
    )
    for pair, operator in itertools.islice(combinations, _MAX_COMBINATIONS):
        yield operator.format(*pair), "combination"


@define_generator("witness")
def generate_witnesses(view: GoalView) -> Iterator[Move]:
    """Yield `eexists`, and `exists` with variables, small constants, subterms and combinations."""
    conclusion = view.conclusion
    if conclusion.has_head(*_SUBSET_TYPES) and conclusion.arguments:
        yield create_move("eexists")
        deciders = list_deciders(view)
        decision = Tactic(f"first [{' | '.join(deciders)}]", alternatives=(*deciders,))
        for text, source in _generate_values(view, conclusion.arguments[0]):
            witness, evidence = Tactic("exists", (text,)), {f"its generator: {source}": 1.0}
            yield create_move(witness, evidence=evidence)
            if source != "subterm":
                # This takes one call, where a visit to the subgoal takes many.
                yield create_move(witness, "simpl", decision, max_subgoals=0, evidence=evidence)
    elif conclusion.has_head(labels.AND) and view.goal.has_evars:
        yield create_move("split")
