"""Premise selection for one goal, and the instances of the selected facts at its subterms."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from whytac.corpus.nodes import Connective, Operand, hash_label
from whytac.corpus.symbols import TermKind
from whytac.premises.selection import find_instances, find_matching_hypotheses
from whytac.rules.term_matching import find_conclusion, find_operand
from whytac.search.file_proofs import list_base_names

if TYPE_CHECKING:
    from whytac.search.goal_view import GoalView

IS_TRUE = "Coq.Init.Datatypes.is_true"
_IS_TRUE_HASH = hash_label(IS_TRUE)
_SIDES = (Operand.LEFT, Operand.RIGHT)
_MAX_LEMMAS, _PREFETCHED_LEMMAS = 160, 45
# Of the lemmas with one base name, a precedent votes for the latest this many.
_MAX_NAMESAKES = 2
# Such lemmas match nearly every goal, and tactics of their own do their job.
_LOGIC_LIBRARY = "Coq.Init.Logic"
# Induction principles, and the statements behind the standard library's deprecated names.
_EXCLUDED_SUFFIXES = ("_ind", "_sind", "_stt")
_COMPARISONS = {
    Connective.EQ.value,
    *(hash_label(f"Coq.Init.Peano.{name}") for name in ("le", "lt")),
    *(hash_label(f"Coq.ZArith.BinInt.Z.{name}") for name in ("le", "lt")),
    *(hash_label(f"Coq.Reals.Rdefinitions.{name}") for name in ("Rle", "RbaseSymbolsImpl.Rlt")),
}
_MAX_INSTANTIATED_FACTS = 40
_MAX_INSTANCES_PER_FACT = 3
# Reciprocal rank fusion: a source adds `weight / (_RANK_OFFSET + rank)` to a lemma's score.
_RANK_OFFSET = 4
_OVERLAP_WEIGHT, _RANKER_WEIGHT, _PRECEDENT_WEIGHT, _RECENCY_WEIGHT = 1.0, 1.0, 0.8, 0.5


class Fact:
    """A lemma or a hypothesis, whose statement is at index `root` of `nodes`."""

    def __init__(self, view: GoalView, nodes: np.ndarray, root: int, lemma_index: int = -1) -> None:
        self._view, self.nodes, self.root, self.lemma_index = view, nodes, root, lemma_index

    @property
    def name(self) -> str:
        """Its name, as it is written in the proof."""
        if self.lemma_index < 0:
            return self._view.query.hypotheses[self.root]
        return self._view.scope.get_lemma_name(self.lemma_index)

    @functools.cached_property
    def conclusion(self) -> np.void:
        """The node of its conclusion."""
        node: np.void = self.nodes[find_conclusion(self.nodes, self.root)]
        return node

    @property
    def is_equation(self) -> bool:
        """Whether it concludes an equality or an equivalence."""
        return self.conclusion["name"] in (Connective.EQ, Connective.IFF)

    @functools.cached_property
    def has_premise(self) -> bool:
        """Whether it has an implication before its conclusion."""
        index = self.root
        while self.nodes["kind"][index] == TermKind.FORALL:
            index = self.nodes["end"][index + 1]
        return bool(self.nodes["kind"][index] == TermKind.ARROW)

    def _is_generic(self, index: int) -> bool:
        """Return whether the proposition at `index` only compares variables, as `x <= y` does."""
        nodes = self.nodes
        index += nodes["name"][index] == Connective.NOT
        operands = nodes["kind"][nodes["end"][index] - 2 : nodes["end"][index]]
        is_comparison = int(nodes["name"][index]) in _COMPARISONS
        type_size = nodes["end"][index + 1] - index - 1 if is_comparison else 0
        is_binary = nodes["end"][index] - index - 1 in (2, 2 + type_size)
        return bool(is_comparison and is_binary and (operands == TermKind.REL).all())

    @functools.cached_property
    def has_specific_premise(self) -> bool:
        """Whether it has a premise that does more than compare two variables."""
        index, kinds, ends = self.root, self.nodes["kind"], self.nodes["end"]
        while kinds[index] in (TermKind.FORALL, TermKind.ARROW):
            if kinds[index] == TermKind.ARROW and not self._is_generic(index + 1):
                return True
            index = ends[index + 1]
        return False

    @functools.cached_property
    def has_generic_conclusion(self) -> bool:
        """Whether its conclusion only compares two variables, and so matches very many goals."""
        return self._is_generic(find_conclusion(self.nodes, self.root))

    @property
    def is_in_current_file(self) -> bool:
        """Whether it is a hypothesis, or a lemma of the file that is being proved."""
        rows = self._view.scope.context.get_premise_selector().premises.rows
        return self.lemma_index < 0 or bool(rows["since"][self.lemma_index] >= 0)

    def get_heads(self) -> tuple[int, int, int]:
        """Return the `name` hashes at the head of its conclusion, and of the terms it rewrites.

        Those are its left and right operand, or the boolean under `is_true`; 0 stands for none.
        """
        names, index = self.nodes["name"], find_conclusion(self.nodes, self.root)
        if names[index] == _IS_TRUE_HASH:
            return int(names[index + 1]), int(names[index + 1]), 0
        sides = (find_operand(self.nodes, self.root, side.value) for side in _SIDES)
        left, right = (int(names[side]) if side >= 0 else 0 for side in sides)
        return int(names[index]), left, right

    def list_operations(self) -> list[tuple[int, int]]:
        """Return the `name` hash and arity of each operation in a conclusion like `commutative f`.

        Those are the last two arguments of a definition, which may unfold to an equation.
        """
        index = find_conclusion(self.nodes, self.root)
        if self.conclusion["kind"] != TermKind.CONST or self.conclusion["name"] == _IS_TRUE_HASH:
            return []
        return list(self._get_arguments(index)[-2:][["name", "arity"]].tolist())

    def _get_arguments(self, index: int) -> np.ndarray:
        """Return the child nodes of the node at `index`."""
        children, child = [], index + 1
        while child < self.nodes["end"][index]:
            children.append(child)
            child = self.nodes["end"][child]
        return self.nodes[children]

    def has_constructor_argument(self, *, is_reversed: bool) -> bool:
        """Return whether the side that it rewrites applies a function to a constructor's value."""
        side = find_operand(self.nodes, self.root, _SIDES[is_reversed].value)
        is_call = side >= 0 and self.nodes["kind"][side] == TermKind.CONST
        return bool(is_call and (self._get_arguments(side)["kind"] == TermKind.CONSTRUCT).any())

    def get_operand_sizes(self) -> tuple[int, int]:
        """Return the node counts of the left and the right operand of its conclusion."""
        left, right = (find_operand(self.nodes, self.root, side.value) for side in _SIDES)
        return int(self.nodes["end"][left]) - left, int(self.nodes["end"][right]) - right


class FactSelector:
    """The facts for the goal of `view`, the most relevant first."""

    def __init__(self, view: GoalView) -> None:
        self._view = view
        self._selector = view.scope.context.get_premise_selector()
        self._premises = self._selector.premises

    def _select_lemmas(self) -> list[int]:
        """Return lemma indices by symbol overlap, the ranker, use in similar proofs and recency."""
        view, scores = self._view, dict[int, float]()
        sources = (
            (_OVERLAP_WEIGHT, self._selector.select_premises(view.query.nodes, _MAX_LEMMAS)),
            (_RANKER_WEIGHT, [ranked.lemma for ranked in view.ranked_tactics if ranked.lemma >= 0]),
            (_PRECEDENT_WEIGHT, self._list_precedent_lemmas()),
            (_RECENCY_WEIGHT, view.scope.recent_lemmas),
        )
        for weight, indices in sources:
            for rank, index in enumerate(dict.fromkeys(indices)):
                scores[index] = scores.get(index, 0.0) + weight / (_RANK_OFFSET + rank)
        return sorted(scores, key=scores.__getitem__, reverse=True)

    @functools.cached_property
    def lemmas(self) -> list[Fact]:
        """The selected lemmas that may be used, one for each statement."""
        view, trees = self._view, self._premises.trees
        fixed = view.scope.fixed_lemmas
        indices = self._select_lemmas() if fixed is None else fixed
        # Modules that include each other have one statement under many names.
        distinct: dict[int, int] = {}
        for key, index in zip(
            trees.nodes["hash"][trees.offsets[indices]].tolist(), indices, strict=True
        ):
            name = self._premises.names[index]
            is_generic = self._premises.libraries[index] == _LOGIC_LIBRARY
            is_generic |= name.endswith(_EXCLUDED_SUFFIXES)
            if not is_generic and not view.scope.is_excluded(name):
                distinct.setdefault(key, index)
        libraries, names = self._premises.libraries, self._premises.names
        leading = [*distinct.values()][:_PREFETCHED_LEMMAS]
        imported = (index for index in leading if self._premises.rows["since"][index] < 0)
        view.scope.context.encoder.prefetch_lemmas((libraries[i], names[i]) for i in imported)
        return [Fact(view, trees.get_state(index), 0, index) for index in distinct.values()]

    def _list_precedent_lemmas(self) -> list[int]:
        """Return the lemmas in scope that the proofs of similar goals used, the most used first."""
        votes, scope = defaultdict[int, float](float), self._view.scope
        for tactics, weight in self._view.ranking.list_continuations():
            for distance, tactic in enumerate(tactics):
                for name in list_base_names(tactic)[1:]:
                    for index in scope.list_namesakes(name)[-_MAX_NAMESAKES:]:
                        votes[index] += weight / (_RANK_OFFSET + distance)
        return sorted(votes, key=votes.__getitem__, reverse=True)

    @functools.cached_property
    def hypotheses(self) -> list[Fact]:
        """The hypotheses that are products, newest first."""
        entries = (entry for entry in self._view.propositions if entry.type.is_product)
        return [Fact(self._view, self._view.query.nodes, entry.root) for entry in entries]

    def match_lemmas(self, root: int = 0) -> Iterator[tuple[Fact, list[int]]]:
        """Yield each of `lemmas` that matches in the conclusion, or in the hypothesis at `root`.

        With it comes the size of its match for each `PremiseUsage`, or 0 where it has none.
        """
        nodes = self._view.query.nodes
        if root:
            nodes = nodes[root : nodes["end"][root]].copy()
            nodes["end"] -= root
        sizes = self._premises.match_premises(nodes, self._view.scope.proof_index)
        rows = sizes[[fact.lemma_index for fact in self.lemmas]].tolist()
        return ((fact, row) for fact, row in zip(self.lemmas, rows, strict=True) if any(row))

    @functools.cached_property
    def instances(self) -> list[tuple[str, Fact]]:
        """Facts applied to the subterms at which a part of them occurs, each with its fact."""
        facts = itertools.islice((*self.hypotheses, *self.lemmas), _MAX_INSTANTIATED_FACTS)
        return [(text, fact) for fact in facts for text in self.instantiate_fact(fact)]

    def warm_up(self) -> None:
        """Call each kernel once, so that it is loaded or compiled."""
        fact, nodes = self.hypotheses[0], self._view.query.nodes
        list(self.match_lemmas())
        self.instantiate_fact(fact)
        find_matching_hypotheses(nodes, fact.root, nodes)
        fact.get_operand_sizes()
        _ = fact.conclusion

    def instantiate_fact(self, fact: Fact) -> list[str]:
        """Return `fact` applied to arguments, for the largest of its matches in the goal."""
        view, texts = self._view, dict[str, None]()
        matches = find_instances(fact.nodes, fact.root, view.query.nodes).tolist()
        for _, *roots in sorted(matches, key=lambda match: -match[0]):
            arguments = [view.format_argument(view.get_term(root)) for root in roots]
            if all(arguments):
                texts[f"(@{fact.name} {' '.join(arguments)})"] = None
            if len(texts) == _MAX_INSTANCES_PER_FACT:
                break
        return list(texts)
