"""One goal as the inductive prover's moves see it, and the form of those moves."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

from whytac.corpus.goal import Goal
from whytac.discovery import matching
from whytac.discovery.conjectures.equations import EquationFinder
from whytac.discovery.conjectures.symbols import SymbolTable
from whytac.discovery.lemmas import Lemma, LemmaTable
from whytac.discovery.rules import Rule, generate_instances, is_induction_name, parse_rule
from whytac.discovery.theory import Theory
from whytac.refuting.screening.screen import Verdict
from whytac.refuting.screening.sequents import Sequent
from whytac.refuting.terms import Term
from whytac.search.step import Step, Tactic

NOT_FAILED = frozenset(Verdict) - {Verdict.FAILED}
PASSED = frozenset({Verdict.PASSED, Verdict.VACUOUS})
_MAX_INSTANCES = 16
# The mark of an induction on the path to a goal.
INDUCTED = "inducted"


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """A step to try. It counts only if each subgoal has one of `verdicts`, where those are set."""

    step: Step
    cost: float = 0.0
    # No other step is tried at a goal where this one works.
    is_safe: bool = False
    verdicts: frozenset[Verdict] | None = None
    # The conjecture that the step assumes, and the cost of attempting its proof.
    lemma: Lemma | None = None
    lemma_cost: float = 0.0
    # It is added to the `marks` of the subgoals.
    mark: object = None
    # The variable that the step splits into its constructors.
    split_name: str = ""


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """What all goals of one search share."""

    theory: Theory
    symbols: SymbolTable
    equations: EquationFinder
    lemmas: LemmaTable


@dataclass(kw_only=True)
class SequentView:
    """`goal`, which is part of the proof of `lemma`. Properties may raise `UntestableError`."""

    workspace: Workspace
    goal: Goal
    lemma: Lemma | None = None
    marks: tuple[object, ...] = ()
    # For each variable, how many splits of recursive types led to it.
    split_depths: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.theory = self.workspace.theory
        self.sequent, names = self.theory.reader.parse_goal(self.goal)
        self.variables, self.conclusion = self.sequent.variables, self.sequent.conclusion
        self.hypotheses = dict(zip(names, self.sequent.premises, strict=True))

    @property
    def is_below_induction(self) -> bool:
        """Whether an induction, the prover's or the user's, has led to the goal."""
        return INDUCTED in self.marks or any(is_induction_name(name) for name in self.hypotheses)

    @functools.cached_property
    def rules(self) -> list[Rule]:
        """All hypotheses as rules, the oldest first."""
        items = self.hypotheses.items()
        return [parse_rule(self.theory, name, item, self.variables) for name, item in items]

    @functools.cached_property
    def ground_hypotheses(self) -> dict[str, Term]:
        """The hypotheses that quantify over no variable, other than those of a section."""
        fixed = self.theory.scope.section_variables
        names = (rule.name for rule in self.rules if not rule.variables)
        return {name: self.hypotheses[name] for name in names if name not in fixed}

    @functools.cached_property
    def facts(self) -> dict[str, Term]:
        """The `ground_hypotheses` that are no implications."""
        return {k: item for k, item in self.ground_hypotheses.items() if item.kind != "forall"}

    @functools.cached_property
    def proofs(self) -> dict[Term, str]:
        """The name of a hypothesis for each assumed proposition."""
        return {statement: name for name, statement in self.hypotheses.items()}

    @functools.cached_property
    def subterms(self) -> list[Term]:
        """The closed subterms of the conclusion, and then of the `ground_hypotheses`."""
        return matching.list_subterms([self.conclusion, *self.ground_hypotheses.values()])

    def list_instances(self, rule: Rule) -> list[dict[Term, Term]]:
        """Return the first values for `rule` that the goal suggests, and give a new fact."""
        facts, instances = [*self.facts.values()], []
        generated = generate_instances(self.theory, rule, facts, self.subterms)
        for values in itertools.islice(generated, _MAX_INSTANCES):
            conclusion = matching.substitute_variables(rule.conclusion, values)
            if matching.is_closed(conclusion) and not self.is_assumed_or_reflexive(conclusion):
                instances.append(values)
        return instances

    def is_assumed_or_reflexive(self, proposition: Term) -> bool:
        """Return whether `proposition` is assumed, or equates a term with itself."""
        return proposition in self.proofs or len(set(self.theory.get_sides(proposition))) == 1

    @functools.cached_property
    def simplification(self) -> Tactic:
        """`simpl in *`, or a `cbn` that leaves the arithmetic of binary numbers folded."""
        theory, symbols = self.theory, self.workspace.symbols.symbols
        names = [term.name for term in self.subterms if theory.is_binary_operation(term)]
        names += [name for item in symbols for name in theory.list_binary_operators(item.function)]
        operators = dict.fromkeys(names)
        name = f"cbn -[{' '.join(operators)}]" if operators else "simpl"
        return Tactic(name, clause="in *")

    def simplify_after(self, *tactics: str | Tactic) -> Step:
        """Return the step that runs `tactics`, and then simplifies."""
        converted = (Tactic(item) if isinstance(item, str) else item for item in tactics)
        return *converted, self.simplification

    def create_rewrite(self, rule: str, *, is_reversed: bool = False, target: str = "") -> Tactic:
        """Return the rewrite with `rule` in `target`, or without one in the conclusion."""
        clause = f"in {target}" if target else ""
        return self.theory.scope.create_rewrite(rule, is_reversed=is_reversed, clause=clause)

    def create_fresh_name(self, stem: str) -> str:
        """Return `stem`, with a numeric suffix if the context already has that name."""
        taken = {entry.name for entry in self.goal.hypotheses}
        names = itertools.chain([stem], (f"{stem}{index}" for index in itertools.count()))
        return next(name for name in names if name not in taken)

    def test_proposition(self, proposition: Term) -> Verdict:
        """Return the verdict on `proposition` under the goal's hypotheses."""
        sequent = Sequent(self.variables, self.sequent.premises, proposition)
        return self.theory.screen.test_sequent(sequent)
