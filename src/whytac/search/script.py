"""A proof as a tree of steps, and its layout as a script."""

import functools
import itertools
import re
import textwrap
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from whytac.search.graph import Edge
from whytac.search.step import Step, Tactic, enclose_for_sequence, format_step, rename_step
from whytac.tactics.lexer import is_name

# Consecutive sentences share a line up to this length.
_MAX_JOINED_LENGTH = 64
_DEFAULT_WIDTH = 96
_MIN_WIDTH = 40
_QUANTIFIED_STATEMENT = re.compile(r"((?:assert \(|Lemma )\S+ : forall [^,]*,) (.*)")


class ProofScript(NamedTuple):
    """`step`, and then one of `branches` for each goal that it leaves."""

    step: Step
    branches: tuple[ProofScript, ...] = ()

    def iterate_subtrees(self) -> Iterator[ProofScript]:
        """Yield this tree and all trees inside it, in preorder."""
        yield self
        for branch in self.branches:
            yield from branch.iterate_subtrees()

    @property
    def steps(self) -> list[str]:
        """The text of each step. Each is for the first goal that those before it leave."""
        return [format_step(subtree.step) for subtree in self.iterate_subtrees()]

    @property
    def is_assertion(self) -> bool:
        """Whether its step only asserts a statement, which its first branch proves."""
        return len(self.step) == 1 and self.step[0].name == "assert" and len(self.branches) == 2

    def replace_branch(self, index: int, branch: ProofScript) -> ProofScript:
        """Return a copy with `branch` at `index`."""
        return self._replace(branches=(*self.branches[:index], branch, *self.branches[index + 1 :]))

    def rename(self, renaming: dict[str, str]) -> ProofScript:
        """Return a copy with each name in `renaming` replaced."""
        branches = tuple(branch.rename(renaming) for branch in self.branches)
        return ProofScript(rename_step(self.step, renaming), branches)

    def replace_tactic(self, index: int, tactic: Tactic) -> ProofScript:
        """Return a copy with `tactic` at `index` of its first step."""
        return self._replace(step=(*self.step[:index], tactic, *self.step[index + 1 :]))

    def format_tactic(self, *, counts_goals: bool = False) -> str:
        """Return the proof as one Ltac1 tactic, with no final period.

        With `counts_goals`, it fails unless each step, run once, leaves one goal for each branch.
        An `ADMIT` leaves its goal open.
        """
        text = "idtac" if self == ADMIT else format_step(self.step)
        # A later sentence cannot backtrack into an earlier one, as `;` would.
        text = f"once ( {text} )" if counts_goals else text
        if not self.branches:
            return text
        branches = [branch.format_tactic(counts_goals=counts_goals) for branch in self.branches]
        rest = (
            branches[0] if len(branches) == 1 and not counts_goals else f"[{' | '.join(branches)}]"
        )
        return f"{enclose_for_sequence(text)}; {rest}"

    def format_lines(
        self,
        adapt: Callable[[str], str],
        used_bullets: Collection[str] = (),
        width: int = _DEFAULT_WIDTH,
    ) -> list[str]:
        """Return the proof as lines of at most `width` columns, where they can be broken.

        `adapt` rewrites each tactic for the proof mode. No bullet is one of `used_bullets`.
        """
        chain, lines = [self], [""]
        while len(chain[-1].branches) == 1:
            chain.append(chain[-1].branches[0])
        for subtree in chain:
            sentence = f"{adapt(format_step(subtree.step))}."
            is_long = len(lines[-1]) + len(sentence) >= min(width, _MAX_JOINED_LENGTH)
            if lines[-1] and (is_long or subtree.is_assertion):
                lines.append("")
            lines[-1] = f"{lines[-1]} {sentence}".lstrip()
        lines = [part for line in lines for part in wrap_sentence(line, width)]
        if chain[-1].is_assertion:
            proof, rest = chain[-1].branches
            lines += enclose_in_braces(proof.format_lines(adapt, (), width - len("{  }")))
            return lines + rest.format_lines(adapt, used_bullets, width)
        bullets = (sign * length for length in itertools.count(1) for sign in "-+*")
        bullet = next(bullet for bullet in bullets if bullet not in used_bullets)
        for branch in chain[-1].branches:
            inner = branch.format_lines(adapt, {*used_bullets, bullet}, width - len(bullet) - 1)
            lines += indent_lines(inner, f"{bullet} ")
        return lines


# A goal that a partial script leaves open.
ADMIT = ProofScript((Tactic("admit"),))


def create_assertion(
    name: str, statement: str, proof: ProofScript, rest: ProofScript
) -> ProofScript:
    """Return the script that asserts the lemma `name` by `proof`, and goes on with `rest`."""
    return ProofScript((Tactic("assert", (f"({name} : {statement})",)),), (proof, rest))


def list_assertions(script: ProofScript) -> list[tuple[str, str]]:
    """Return the name and the statement of each lemma that `script` begins by asserting."""
    if not script.is_assertion or script.step[0].clause:
        return []
    name, _, statement = script.step[0].arguments[0][1:-1].partition(" : ")
    if not is_name(name) or not statement:
        return []
    return [(name, statement), *list_assertions(script.branches[1])]


def build_script(edges: Sequence[Edge]) -> ProofScript | None:
    """Return the tree of a proof's `edges`, or None if a step closed other goals than its own."""
    remaining = iter(edges)

    def build_subtree() -> ProofScript:
        edge = next(remaining)
        return ProofScript(edge.step, tuple([build_subtree() for _ in range(edge.subgoal_count)]))

    return build_subtree() if all(edge.subgoal_count >= 0 for edge in edges) else None


def wrap_sentence(line: str, width: int) -> list[str]:
    """Return `line` broken at spaces to fit `width`. One that has a string literal stays whole."""
    if '"' in line:
        return [line]
    wrap = functools.partial(
        textwrap.wrap,
        width=max(width, _MIN_WIDTH),
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    if len(line) > width and (statement := _QUANTIFIED_STATEMENT.fullmatch(line)):
        return [*wrap(statement[1]), *wrap(statement[2], initial_indent="  ")]
    return wrap(line)


def indent_lines(lines: Sequence[str], prefix: str) -> list[str]:
    """Return `lines` with `prefix` before the first, and the others aligned under it."""
    return [prefix + lines[0], *(" " * len(prefix) + line for line in lines[1:])]


def enclose_in_braces(lines: Sequence[str]) -> list[str]:
    """Return `lines` between `{` and `}`."""
    *leading, last = indent_lines(lines, "{ ")
    return [*leading, last + " }"]
