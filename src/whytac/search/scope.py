"""What the move generators share across the goals of one proof."""

import copy
import functools
from bisect import bisect_left
from collections.abc import Callable, Iterable

import numpy as np

from whytac.base.hashing import hash_text
from whytac.context.file_context import ProofContext
from whytac.coq.declarations import Constructor, Declarations, Definition
from whytac.corpus.symbols import TermKind, get_base_name
from whytac.refuting.screening.screen import GoalScreen
from whytac.search.analogy import AnalogyIndex
from whytac.search.file_proofs import FileProofs
from whytac.search.step import Tactic
from whytac.search.terms import Term, TermTable
from whytac.tactics.lexer import get_token_texts

_MAX_RECENT_LEMMAS = 24
_get_tokens = functools.lru_cache(maxsize=2**15)(get_token_texts)


class SearchScope:
    """The declarations, lemmas and earlier proofs that are visible in the proof of `context`.

    No move may name a global for which `is_excluded` holds.
    """

    def __init__(
        self, context: ProofContext, is_excluded: Callable[[str], bool] = lambda _name: False
    ) -> None:
        self.context, self.is_excluded = context, is_excluded
        self.terms = TermTable()
        # Moves for whose text this is false are dropped.
        self.tactic_filter: Callable[[str], bool] = lambda _tactic: True
        # If not None, these lemma indices replace premise selection.
        self.fixed_lemmas: list[int] | None = None
        self.declarations = Declarations(context.environment)
        self.proof_index = context.environment.document.builder.proof_count
        self.library_prefix = f"{context.environment.document.launch.library}."
        self._resolve_constant = functools.cache(context.encoder.resolve_constant)
        # The lemma that each name denotes, as far as that is known; -1 for none.
        self.lemma_indices: dict[str, int] = {}
        self.list_namesakes = functools.cache(self._find_namesakes)
        self.get_lemma_name = functools.cache(self._resolve_lemma)

    def restrict_lemmas(self, base_names: Iterable[str]) -> SearchScope:
        """Return a copy in which only the lemmas with these `base_names` are selected."""
        scope = copy.copy(self)
        scope.fixed_lemmas = [i for name in base_names for i in self.list_namesakes(name)[::-1]]
        return scope

    def is_allowed(self, tactic: str) -> bool:
        """Return whether `tactic` passes `tactic_filter`, and names no excluded global."""
        return self.tactic_filter(tactic) and not any(map(self.is_excluded, _get_tokens(tactic)))

    def has_tactic(self, name: str) -> bool:
        """Return whether an Ltac definition with this name is imported."""
        return name in self.declarations.tactic_arities

    @functools.cached_property
    def uses_ssreflect(self) -> bool:
        """Whether ssreflect's tactic language is imported."""
        return self.has_tactic("ssrdone0")

    def create_rewrite(self, name: str, *, is_reversed: bool = False, clause: str = "") -> Tactic:
        """Return the tactic that rewrites with `name`, in the syntax that this file accepts."""
        # ssreflect reads a bare `rewrite L in *` as a rewrite in the conclusion alone.
        arrow = " <-" if is_reversed else " ->" * (self.uses_ssreflect and clause == "in *")
        return Tactic(f"rewrite{arrow}", (name,), clause=clause)

    @functools.cached_property
    def section_variables(self) -> frozenset[str]:
        """The names of the variables and hypotheses of the open sections."""
        environment, is_declared = self.context.environment, self.declarations.is_section_variable
        if not environment.document.history[-1].scope.sections:
            return frozenset()
        goals = environment.get_goals(environment.focus_next_goal(environment.root)[0])
        names = [hypothesis.name for goal in goals[:1] for hypothesis in goal.hypotheses]
        # They are a prefix of every context.
        return frozenset(names[: bisect_left(names, True, key=lambda name: not is_declared(name))])

    @functools.cached_property
    def screen(self) -> GoalScreen:
        """The quick tester of goals. It keeps the definitions that it reads for later requests."""
        cache = self.context.proof_cache
        if not isinstance(screen := cache.get(GoalScreen), GoalScreen):
            screen = cache[GoalScreen] = GoalScreen(self.context.environment, self.declarations)
        return screen

    @functools.cached_property
    def file_proofs(self) -> FileProofs:
        """The earlier proofs of the file."""
        return FileProofs(self.context.environment.document)

    @functools.cached_property
    def analogies(self) -> AnalogyIndex:
        """The earlier proofs whose statements are similar to this one's."""
        return AnalogyIndex(self.file_proofs.proofs, self.context.proof.name)

    def _find_namesakes(self, base_name: str) -> list[int]:
        """Return the indices of the lemmas in scope whose names end with `base_name`."""
        selector = self.context.get_premise_selector()
        is_namesake = selector.premises.rows["base_name_hash"] == hash_text(base_name)
        return list(np.flatnonzero(is_namesake & selector.is_in_scope).tolist())

    @functools.cached_property
    def recent_lemmas(self) -> list[int]:
        """The indices of the file's latest lemmas in scope, the latest first."""
        selector = self.context.get_premise_selector()
        rows = selector.premises.rows
        indices = np.flatnonzero(selector.is_in_scope & (rows["since"] >= 0))
        latest = np.argsort(rows["since"][indices], kind="stable")[::-1][:_MAX_RECENT_LEMMAS]
        return list(indices[latest].tolist())

    def _resolve_lemma(self, lemma_index: int) -> str:
        """Return the shortest name of the lemma at `lemma_index` of the premise index."""
        premises = self.context.get_premise_selector().premises
        name = premises.get_written_name(lemma_index, self.context.encoder)
        self.lemma_indices[name] = lemma_index
        return name

    def find_lemma(self, name: str) -> int:
        """Return the index of the lemma in scope that is written `name`, or -1."""
        if name not in self.lemma_indices:
            premises = self.context.get_premise_selector().premises
            indices = self.list_namesakes(get_base_name(name))
            matching = [
                index
                for index in indices
                if f".{premises.libraries[index]}.{premises.names[index]}".endswith(f".{name}")
            ]
            if len(matching) > 1:
                matching = [i for i in matching if self.get_lemma_name(i) == name] or matching
            self.lemma_indices[name] = (matching or [-1])[-1]
        return self.lemma_indices[name]

    def get_head_name(self, term: Term) -> str:
        """Return the name of the global or the variable at the head of `term`, as it is written."""
        if term.kind == TermKind.VAR:
            return term.name
        return self._resolve_constant(chr(term.kind) + term.name)

    def get_definition(self, term: Term) -> Definition | None:
        """Return the shape of the transparent constant at the head of `term`, if there is one."""
        if term.kind != TermKind.CONST:
            return None
        return self.declarations.get_definition(self.get_head_name(term))

    def may_be_recursive(self, term: Term) -> bool:
        """Return False if the head of `term` is an inductive type with no recursive argument."""
        return term.kind != TermKind.IND or self.declarations.is_recursive(self.get_head_name(term))

    def count_parameters(self, term: Term) -> int:
        """Return how many arguments of the inductive predicate `term` are its parameters."""
        constructors = self.get_constructors(term)
        if not constructors or (index := self.find_lemma(constructors[0].name)) < 0:
            return 0
        nodes = self.context.get_premise_selector().premises.trees.get_state(index)
        binder_count = position = 0
        while nodes["kind"][position] in (TermKind.FORALL, TermKind.ARROW):
            binder_count, position = binder_count + 1, nodes["end"][position + 1]
        return max(binder_count - constructors[0].arity, 0)

    def get_constructors(self, term: Term) -> list[Constructor]:
        """Return the constructors of the inductive type at the head of `term`, if there is one."""
        if term.kind != TermKind.IND:
            return []
        return self.declarations.get_constructors(self.get_head_name(term))
