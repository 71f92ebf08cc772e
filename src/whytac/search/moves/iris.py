"""The tactics of the Iris proof mode, with the goal's named hypotheses as their arguments."""

import itertools
from collections.abc import Iterable, Iterator

from whytac.corpus.nodes import hash_label
from whytac.corpus.symbols import TermKind
from whytac.search.goal_view import GoalView
from whytac.search.iris_goal import (
    IrisGoal,
    IrisHypothesis,
    get_binder,
    get_connective,
    get_operands,
    parse_iris_goal,
    split_implication,
)
from whytac.search.move import Move, Phase, create_library_move, define_generator
from whytac.search.step import Tactic
from whytac.search.terms import Term, match_term

_ENTAILMENTS = ("bi_entails", "bi_emp_valid")
_ENTAILMENT_HASHES = {hash_label(f"iris.bi.interface.{name}") for name in _ENTAILMENTS}
_UPDATES = ("bupd", "fupd", "bi_except_0")
_LATERS = ("bi_later", "bi_laterN")
_BOXES = ("bi_intuitionistically", "bi_persistently", "plainly")
_MODALITIES = (*_UPDATES, *_BOXES, "bi_affinely", "bi_absorbingly", "embed")
# The tactic that executes each constructor of HeapLang's expressions.
_PROGRAM_STEPS = {
    "Store": "wp_store",
    "Load": "wp_load",
    "AllocN": 'wp_alloc {} as "{}"',
    "FAA": "wp_faa",
    "Free": "wp_free",
    "App": "wp_lam",
}
_MAX_LEMMAS, _MAX_SPLITS, _MAX_WITNESSES, _MAX_INDUCTIONS = 8, 4, 4, 2
# Only this many hypotheses are tried on both sides of a `∗`; the others go to the likelier side.
_MAX_UNDECIDED_HYPOTHESES = 4


class _NameSupply:
    """Creates distinct names that neither Coq's context nor `hypotheses` has."""

    def __init__(self, view: GoalView, hypotheses: Iterable[IrisHypothesis]) -> None:
        self._used = {*view.context, *(hypothesis.name for hypothesis in hypotheses)}

    def create_name(self, stem: str) -> str:
        """Return `stem`, with a numeric suffix if it is in use."""
        names = itertools.chain([stem], (f"{stem}{index}" for index in itertools.count(1)))
        name = next(name for name in names if name not in self._used)
        self._used.add(name)
        return name

    def create_pattern(self, term: Term) -> str:
        """Return the pattern that destructs the proposition `term` as far as it has one case."""
        if operands := get_operands(term, "bi_sep"):
            return f"[{' '.join(map(self.create_pattern, operands))}]"
        if binder := get_binder(term, "bi_exist"):
            return f"[{self.create_binder(binder)} {self.create_pattern(binder.arguments[1])}]"
        content = term.arguments[-1] if get_connective(term) == "bi_affinely" else term
        if get_connective(content) == "bi_pure":
            return f"%{self.create_name('H')}"
        if get_connective(term) in _BOXES:
            return f"#{self.create_pattern(term.arguments[-1]).lstrip('#')}"
        return self.create_hypothesis_name(term)

    def create_hypothesis_name(self, term: Term) -> str:
        """Return a name for a hypothesis that states `term`: `HP` for `P`."""
        return self.create_name(f"H{term.name}" if term.kind == TermKind.VAR else "H")

    def create_binder(self, binder: Term) -> str:
        """Return the pattern that introduces the variable of the `fun` term `binder`."""
        return f"%{self.create_name(binder.name.strip('_') or 'x')}"

    def list_introductions(self, term: Term, *, destructs: bool = True) -> list[str]:
        """Return a pattern for each leading quantifier and premise of `term`.

        Without `destructs`, the pattern of a premise is only a name.
        """
        create_pattern = self.create_pattern if destructs else self.create_hypothesis_name
        patterns, term = [], term.arguments[-1] if get_connective(term) == "bi_emp_valid" else term
        while True:
            if binder := get_binder(term, "bi_forall"):
                patterns.append(self.create_binder(binder))
                term = binder.arguments[1]
            elif operands := get_operands(term, "bi_entails", "bi_wand", "bi_impl"):
                patterns.append(create_pattern(operands[0]))
                term = operands[1]
            else:
                return patterns


def _quote_names(hypotheses: Iterable[IrisHypothesis]) -> str:
    """Return the names of `hypotheses` as one string literal."""
    return f'"{" ".join(hypothesis.name for hypothesis in hypotheses)}"'


def _list_named(goal: IrisGoal) -> list[IrisHypothesis]:
    """Return the hypotheses of `goal` that a tactic can refer to."""
    return [hypothesis for hypothesis in goal.hypotheses if hypothesis.name]


@define_generator("iris-normalization", Phase.SAFE)
def generate_iris_normalizations(view: GoalView) -> Iterator[Move]:
    """Yield the introductions and destructions that lose nothing, and the proof mode's start."""
    goal = parse_iris_goal(view.conclusion)
    if goal is None and get_connective(view.conclusion) not in _ENTAILMENTS:
        return
    hypotheses, conclusion = goal or IrisGoal(hypotheses=[], conclusion=view.conclusion)
    if patterns := _NameSupply(view, hypotheses).list_introductions(conclusion):
        yield create_library_move(0.9, f'iIntros "{" ".join(patterns)}"')
        # In a logic that is not affine, a pure or boxed premise may have to stay spatial.
        if any(sign in pattern for pattern in patterns for sign in "%#"):
            names = _NameSupply(view, hypotheses)
            plain = names.list_introductions(conclusion, destructs=False)
            yield create_library_move(0.5, f'iIntros "{" ".join(plain)}"')
    elif goal is None:
        yield create_library_move(0.5, "iStartProof")
    for hypothesis in _list_named(goal) if goal else ():
        names = _NameSupply(view, (other for other in hypotheses if other is not hypothesis))
        if operands := get_operands(hypothesis.type, "bi_or"):
            pattern = f"[{'|'.join(map(names.create_pattern, operands))}]"
        else:
            pattern = names.create_pattern(hypothesis.type)
        if pattern[0] in "[%#":
            yield create_library_move(0.8, f'iDestruct "{hypothesis.name}" as "{pattern}"')


@define_generator("iris")
def generate_iris_moves(view: GoalView) -> Iterator[Move]:
    """Yield the proof-mode tactics that the conclusion and the hypotheses call for."""
    if goal := parse_iris_goal(view.conclusion):
        yield from _generate_closers(goal)
        for hypothesis in _list_named(goal):
            yield from _generate_applications(view, goal, hypothesis)
            yield from _generate_eliminations(view, goal, hypothesis)
        yield from _generate_introductions(view, goal)
        yield from _generate_lemma_applications(view)
        yield from _generate_inductions(view, goal)
    elif any(get_connective(term) == "bi_car" for term in view.conclusion.arguments[:1]):
        # An equivalence of two propositions.
        yield create_library_move(0.8, "iSplit")


def _generate_closers(goal: IrisGoal) -> Iterator[Move]:
    """Yield the tactics that close `goal` with a hypothesis, or cancel hypotheses against it."""
    for hypothesis in goal.hypotheses:
        if hypothesis.type is goal.conclusion:
            text = f'iExact "{hypothesis.name}"' if hypothesis.name else "iAssumption"
            yield create_library_move(0.9, text, max_subgoals=0)
    parts = set(goal.conclusion.iterate_subterms())
    framed = [hypothesis for hypothesis in _list_named(goal) if hypothesis.type in parts]
    if intuitionistic := [hypothesis for hypothesis in framed if not hypothesis.is_spatial]:
        ordered = [*intuitionistic, *(hypothesis for hypothesis in framed if hypothesis.is_spatial)]
        yield create_library_move(0.7, f"iFrame {_quote_names(ordered)}")
    yield create_library_move(0.7 if framed else 0.1, "iFrame")
    yield create_library_move(0.2, "iAssumption", max_subgoals=0)
    yield create_library_move(0.2, "done", max_subgoals=0)


def _generate_applications(
    view: GoalView, goal: IrisGoal, hypothesis: IrisHypothesis
) -> Iterator[Move]:
    """Yield `hypothesis` applied to the conclusion, and specialized with other hypotheses."""
    binder_count, premises, conclusion = split_implication(hypothesis.type)
    if not premises and not binder_count:
        return
    name, bindings, arguments = f'"{hypothesis.name}"', dict[int, Term](), list[IrisHypothesis]()
    is_match = match_term(conclusion, goal.conclusion, binder_count, {})
    yield create_library_move(0.8 if is_match else 0.1, f"iApply {name}")
    for premise in premises:
        for other in _list_named(goal):
            is_consumed, extended = other.is_spatial and other in arguments, dict(bindings)
            if not is_consumed and match_term(premise, other.type, binder_count, extended):
                arguments, bindings = [*arguments, other], extended
                break
        else:
            break
    if len(premises) > 1:
        # By default the last premise gets every spatial hypothesis.
        yield create_library_move(0.3 if is_match else 0.03, f'iApply ({name} with "[$]")')
        for subset in _list_partitions(goal, premises[0], premises[-1], excluded=hypothesis):
            names = " ".join(other.name for other in subset)
            yield create_library_move(
                0.2 if is_match else 0.02, f'iApply ({name} with "[{names}]")'
            )
    if arguments:
        specialized = f"({name} with {_quote_names(arguments)})"
        if len(premises) > 1:
            yield create_library_move(0.85 if is_match else 0.1, f"iApply {specialized}")
        if hypothesis.is_spatial:
            yield create_library_move(0.3, f"iSpecialize {specialized}")
        else:
            result = _NameSupply(view, goal.hypotheses).create_name("H")
            yield create_library_move(0.3, f'iPoseProof {specialized} as "{result}"')


def _generate_eliminations(
    view: GoalView, goal: IrisGoal, hypothesis: IrisHypothesis
) -> Iterator[Move]:
    """Yield the tactics that remove a modality of `hypothesis`, or may take it apart."""
    name, connective = f'"{hypothesis.name}"', get_connective(hypothesis.type)
    names = _NameSupply(view, goal.hypotheses)
    if connective in (*_UPDATES, *_LATERS):
        yield create_library_move(0.8 if connective in _UPDATES else 0.2, f"iMod {name}")
    if operands := get_operands(hypothesis.type, "bi_and"):
        left, right = map(names.create_pattern, operands)
        for pattern in (f"[{left} {right}]", f"[{left} _]", f"[_ {right}]"):
            yield create_library_move(0.4, f'iDestruct {name} as "{pattern}"')
    elif connective in _LATERS or (not connective and hypothesis.type.kind != TermKind.VAR):
        # Iris looks through definitions and through `▷`, so Coq decides which pattern fits.
        first, second, variable = map(names.create_name, ("H", "H", "x"))
        for pattern in (f"[%{variable} {first}]", f"[{first} {second}]", f"[{first}|{second}]"):
            yield create_library_move(0.2, f'iDestruct {name} as "{pattern}"')
    if hypothesis.is_spatial and not connective:
        yield create_library_move(0.02, f'iDestruct {name} as "#{hypothesis.name}"')


def _list_partitions(
    goal: IrisGoal, left: Term, right: Term, excluded: IrisHypothesis | None = None
) -> list[list[IrisHypothesis]]:
    """Return the likeliest sets of spatial hypotheses to prove `left` with, and not `right`.

    A hypothesis is drawn to the side whose variables it shares, directly or through another one.
    """
    spatial = [h for h in reversed(_list_named(goal)) if h.is_spatial and h is not excluded]
    common = left.variables & right.variables

    def compute_affinity(hypothesis: IrisHypothesis, side: Term) -> int:
        """Return how strongly `hypothesis` is connected to `side`."""
        direct, variables = side.variables - common, hypothesis.type.variables
        linked = (other.type.variables for other in spatial if other.type.variables & direct)
        indirect = direct.union(*linked) - common
        return 2 * (hypothesis.type is side) + len(variables & direct) + len(variables & indirect)

    margins = {h: compute_affinity(h, left) - compute_affinity(h, right) for h in spatial}
    undecided = sorted(spatial, key=lambda h: abs(margins[h]))[:_MAX_UNDECIDED_HYPOTHESES]
    fixed = [h for h in spatial if margins[h] > 0 and h not in undecided]
    subsets = (
        [h for h in spatial if h in chosen or h in fixed]
        for size in range(len(undecided) + 1)
        for chosen in itertools.combinations(undecided, size)
    )
    return sorted(subsets, key=lambda subset: -sum(map(margins.__getitem__, subset)))[:_MAX_SPLITS]


def _generate_introductions(view: GoalView, goal: IrisGoal) -> Iterator[Move]:
    """Yield the tactics that prove the connective at the head of the conclusion."""
    conclusion, connective = goal.conclusion, get_connective(goal.conclusion)
    if operands := get_operands(conclusion, "bi_sep"):
        spatial = [h for h in reversed(_list_named(goal)) if h.is_spatial]
        for rank, left in enumerate(_list_partitions(goal, operands[0], operands[1]), 1):
            right = [hypothesis for hypothesis in spatial if hypothesis not in left]
            side, subset = ("L", left) if len(left) <= len(right) else ("R", right)
            yield create_library_move(
                0.5 / rank, f"iSplit{side} {_quote_names(subset)}".removesuffix(' ""')
            )
        yield create_library_move(0.1, "iSplit")
    elif connective in ("bi_and", "bi_iff", "bi_wand_iff"):
        yield create_library_move(0.8, "iSplit")
    elif connective == "bi_or":
        yield from (create_library_move(0.5, name) for name in ("iLeft", "iRight"))
    elif operands := get_operands(conclusion, "bi_exist"):
        witnesses = (entry.name for entry in view.variables if entry.type is operands[0])
        for witness in (*itertools.islice(witnesses, _MAX_WITNESSES), "_"):
            yield create_library_move(0.4, f"iExists {witness}")
    elif connective == "bi_pure":
        yield create_library_move(0.6, "iPureIntro")
    elif connective in _LATERS:
        yield create_library_move(0.7, "iNext")
    elif connective in _MODALITIES:
        yield create_library_move(0.6, "iModIntro")
    elif connective in ("wp", "twp"):
        location, name = map(_NameSupply(view, goal.hypotheses).create_name, ("l", "Hl"))
        constructors = set(map(get_connective, conclusion.iterate_subterms()))
        steps = (
            step for constructor, step in _PROGRAM_STEPS.items() if constructor in constructors
        )
        yield from (create_library_move(0.8, step.format(location, name)) for step in steps)
        yield create_library_move(0.8, "wp_pures")
    elif not connective and conclusion.kind == TermKind.CONST:
        name = _NameSupply(view, goal.hypotheses).create_name("H")
        for text in (f'iIntros "{name}"', "iSplit", "iExists _", "iLeft", "iRight"):
            yield create_library_move(0.1, text)
    implications = (split_implication(hypothesis.type) for hypothesis in goal.hypotheses)
    if any(i.premises and get_connective(i.conclusion) == "bi_pure" for i in implications):
        yield create_library_move(0.05, "iExFalso")


def _generate_lemma_applications(view: GoalView) -> Iterator[Move]:
    """Yield `iApply` with the entailments of Coq's context, and with the most relevant lemmas."""
    for entry in view.propositions:
        if get_connective(entry.type.get_conclusion()) in _ENTAILMENTS:
            yield create_library_move(0.4, Tactic("iApply", (entry.name,)))
    lemmas = (fact for fact in view.facts.lemmas if fact.conclusion["name"] in _ENTAILMENT_HASHES)
    # A stable sort: the file's own lemmas first.
    for fact in sorted(lemmas, key=lambda fact: not fact.is_in_current_file)[:_MAX_LEMMAS]:
        yield create_library_move(
            0.05 if fact.is_in_current_file else 0.02, Tactic("iApply", (fact.name,))
        )


def _generate_inductions(view: GoalView, goal: IrisGoal) -> Iterator[Move]:
    """Yield `iInduction` on the variables of recursive types that the goal mentions."""
    name = _NameSupply(view, goal.hypotheses).create_name("IH")
    subjects = (
        entry.name
        for entry in view.variables
        if entry.name in view.conclusion.variables - view.parameters
        and entry.type.kind == TermKind.IND
        and view.scope.may_be_recursive(entry.type)
    )
    for subject in itertools.islice(subjects, _MAX_INDUCTIONS):
        yield create_library_move(0.1, f'iInduction {subject} as [] "{name}"')
