"""Aligning a search with the proofs of similar statements earlier in the file."""

import bisect
import difflib
import functools
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whytac.context.goal_encoder import TracedGoal
from whytac.corpus.goal import Goal
from whytac.corpus.symbols import get_base_name
from whytac.search.file_proofs import IDENTIFIER, EarlierProof, compute_features, list_identifiers
from whytac.tactics.lexer import get_tactic_name

_MAX_ANALOGUES = 4
_MIN_SIMILARITY = 0.2
# How many steps of an analogue may be skipped, and how many foreign steps may come between two.
_MAX_SKIPPED_STEPS, _MAX_INSERTED_STEPS = 3, 3
_MAX_SENTENCE_LENGTH = 400
# The weight of the two lemmas' names in their similarity, and of their distance in the file.
_NAME_WEIGHT, _DISTANCE_WEIGHT = 0.2, 0.15


class Replay(NamedTuple):
    """A `tactic` of an analogue, and the index of the step at each goal that it left there."""

    tactic: str
    next_indices: Sequence[int]
    # False if the tactic has the earlier proof's names, although some map to others.
    is_renamed: bool


class Analogue:
    """An earlier `proof` as a tree of steps, with the `renaming` from its statement to the goal.

    `fragments` maps parts of its lemma's name, between underscores, to those of the goal's.
    """

    def __init__(
        self,
        proof: EarlierProof,
        similarity: float,
        renaming: dict[str, str],
        fragments: dict[str, str],
    ) -> None:
        self.steps, self.similarity, self._renaming = proof.steps, similarity, renaming
        self._sentences = proof.sentences
        self._sentence_starts = [(sentence.line, sentence.column) for sentence in proof.sentences]
        self.children = defaultdict[int, list[int]](list)
        for index, step in enumerate(proof.steps):
            self.children[step.previous].append(index)
        aligned = itertools.starmap(_align_fragments, renaming.items())
        self._fragments = dict(itertools.chain.from_iterable(aligned)) | fragments
        self.list_replays = functools.cache(self._list_replays)

    def _find_sentence(self, step_index: int) -> int:
        """Return the index of the sentence that has the step at `step_index`; -1 for no step."""
        if step_index < 0:
            return -1
        step = self.steps[step_index]
        return bisect.bisect_right(self._sentence_starts, (step.line, step.column)) - 1

    def _iterate_exits(self, step_index: int) -> Iterator[int]:
        """Yield the first descendants of the step at `step_index` that are in later sentences."""
        pending, sentence_index = [step_index], self._find_sentence(step_index)
        while pending:
            if self._find_sentence(index := pending.pop()) == sentence_index:
                pending += reversed(self.children[index])
            else:
                yield index

    def _list_replays(self, step_index: int) -> list[Replay]:
        """Return the sentence that the step at `step_index` starts, if any, and then the step.

        A whole sentence keeps the `try` and `repeat` that let it fit a different goal.
        """
        step, sentence_index = self.steps[step_index], self._find_sentence(step_index)
        next_indices: dict[str, Sequence[int]] = {}
        if self._find_sentence(step.previous) != sentence_index:
            text = " ".join(self._sentences[sentence_index].text.removesuffix(".").split())
            if len(text) <= _MAX_SENTENCE_LENGTH and "(*" not in text:
                next_indices[text] = list(self._iterate_exits(step_index))
        next_indices[step.tactic] = self.children[step_index]
        replays = []
        for tactic, indices in next_indices.items():
            renamed = self._rename_tactic(tactic)
            replays.append(Replay(tactic=renamed, next_indices=indices, is_renamed=True))
            if renamed != tactic:
                replays.append(Replay(tactic=tactic, next_indices=indices, is_renamed=False))
        return replays

    def _rename_tactic(self, tactic: str) -> str:
        """Return `tactic` with identifiers and the parts of lemma names renamed."""

        def rename(match: re.Match[str]) -> str:
            if match[0] in self._renaming:
                return self._renaming[match[0]]
            if match.start() == 0:
                return match[0]
            parts = re.split(r"([_.])", match[0])
            return (
                "".join(self._fragments.get(part, part) for part in parts)
                if parts[1:]
                else match[0]
            )

        return IDENTIFIER.sub(rename, tactic)

    def iterate_descendants(self, step_index: int) -> Iterator[tuple[int, int]]:
        """Yield `step_index` and the steps soon after it, each with the count of steps skipped."""
        level = [step_index]
        for skipped_count in range(_MAX_SKIPPED_STEPS + 1):
            yield from ((index, skipped_count) for index in level)
            level = [child for index in level for child in self.children[index]][:4]


class Position(NamedTuple):
    """The step of `analogue` that a goal corresponds to, after `inserted_count` foreign steps."""

    analogue: Analogue
    step_index: int
    inserted_count: int


def _align_items(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the pairs of items that a diff from `old` to `new` replaces one for one."""
    matcher = difflib.SequenceMatcher(a=old, b=new, autojunk=False)
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if operation == "replace" and old_end - old_start == new_end - new_start:
            yield from zip(old[old_start:old_end], new[new_start:new_end], strict=True)


def _align_fragments(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yield the differing parts of two names: `and` and `or` for `bits_and` and `bits_or`."""
    return _align_items(get_base_name(old).split("_"), get_base_name(new).split("_"))


class AnalogyIndex:
    """Finds the analogues, among the earlier `proofs`, of the lemma named `lemma_name`."""

    def __init__(self, proofs: Sequence[EarlierProof], lemma_name: str) -> None:
        self._proofs, self._lemma_name = proofs, lemma_name
        counts = Counter(feature for proof in self._proofs for feature in proof.features)
        total = len(self._proofs) + 2
        self._weights = defaultdict(
            lambda: math.log(total / 2), {key: math.log(total / n) for key, n in counts.items()}
        )
        self._positions: dict[int, tuple[TracedGoal, list[Position]]] = {}

    def _rank_proofs(self, goal: Goal) -> list[tuple[float, EarlierProof]]:
        """Return the earlier proofs that are most similar to `goal`, with their similarities."""
        features, name_parts = compute_features(goal), set(self._lemma_name.split("_"))
        weigh = self._weights.__getitem__
        scored = []
        for distance, proof in enumerate(reversed(self._proofs), 1):
            union = sum(map(weigh, features | proof.features))
            similarity = sum(map(weigh, features & proof.features)) / max(union, 1e-9)
            parts = set(proof.name.split("_"))
            similarity += _NAME_WEIGHT * len(parts & name_parts) / len(parts | name_parts)
            scored.append((similarity + _DISTANCE_WEIGHT / distance, proof))
        return sorted(scored, key=lambda item: -item[0])[:_MAX_ANALOGUES]

    def _create_analogues(self, goal: Goal) -> Iterator[Analogue]:
        """Yield the analogues for a proof that starts at `goal`."""
        identifiers = list_identifiers(goal)
        for similarity, proof in self._rank_proofs(goal):
            if similarity >= _MIN_SIMILARITY:
                pairs = Counter(_align_items(list_identifiers(proof.goal), identifiers))
                renaming = {old: new for (old, new), _ in reversed(pairs.most_common())}
                fragments = dict(_align_fragments(proof.name, self._lemma_name))
                yield Analogue(proof, similarity, renaming, fragments)

    def find_positions(self, traced: TracedGoal) -> list[Position]:
        """Return the step of each analogue that corresponds to `traced`, given its history."""
        if id(traced) not in self._positions:
            if traced.parent is None:
                analogues = self._create_analogues(traced.goal)
                positions = [Position(analogue, 0, 0) for analogue in analogues]
            else:
                source, tactic, branch_index, _ = traced.parent
                advanced = (
                    _advance_position(p, tactic, branch_index) for p in self.find_positions(source)
                )
                positions = list(itertools.chain.from_iterable(advanced))[: 2 * _MAX_ANALOGUES]
            self._positions[id(traced)] = traced, positions
        return self._positions[id(traced)][1]


def _advance_position(position: Position, tactic: str, branch_index: int) -> Iterator[Position]:
    """Yield the positions of the subgoal at `branch_index`, after `tactic` ran at `position`."""
    analogue, step_index, inserted_count = position
    for index, _ in analogue.iterate_descendants(step_index):
        for replayed, children, _ in analogue.list_replays(index):
            if replayed == tactic:
                for child in children[min(branch_index, len(children) - 1) :][:1]:
                    yield Position(analogue, child, 0)
                return
    if inserted_count < _MAX_INSERTED_STEPS:
        children = analogue.children[step_index]
        is_replacement = get_tactic_name(tactic) == get_tactic_name(
            analogue.steps[step_index].tactic
        )
        if is_replacement and children:
            step_index = children[min(branch_index, len(children) - 1)]
        yield Position(analogue, step_index, inserted_count + 1)
