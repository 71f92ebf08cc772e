"""Edits that make a proof readable: notation, explicit names, merged branches, ssreflect style."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from whytac.context.notation import strip_parentheses
from whytac.corpus.environment import ProofEnvironment, StateId
from whytac.corpus.goal import Goal, Hypothesis
from whytac.search.script import ProofScript
from whytac.search.ssreflect import contract_tactics, spell_tactic
from whytac.search.step import Tactic, format_step
from whytac.tactics.lexer import get_token_texts

_NAMING_TACTICS = ("intros", "intro", "destruct", "induction")
_ANONYMOUS_EQUATION = "eqn:?"
# These leave a goal unchanged instead of failing.
_NEVER_FAILING = ("auto", "eauto", "trivial")
_MIN_REPEATED_CHAINS = 3
_EQUATION_REWRITE = re.compile(r"rewrite (\S+)_equation_\d+((?: in \S+)?)")


def format_in_notation(environment: ProofEnvironment, state: StateId, argument: str) -> str:
    """Return a tactic's `argument` in the user's notation if it is a kernel term, or unchanged."""
    if not argument.startswith(("(", "@")):
        return argument
    printed = environment.format_term(state, argument) if argument[0] == "(" else argument[1:]
    text = strip_parentheses(printed or argument)
    return f"({text})" if " " in text else text


def generate_notation_edits(
    environment: ProofEnvironment, proof: ProofScript, state: StateId
) -> Iterator[ProofScript]:
    """Yield `proof` with a kernel term of its first step written in the user's notation."""
    for index, tactic in enumerate(proof.step):
        for position, argument in enumerate(tactic.arguments):
            if (text := format_in_notation(environment, state, argument)) != argument:
                arguments = (*tactic.arguments[:position], text, *tactic.arguments[position + 1 :])
                yield proof.replace_tactic(index, replace(tactic, arguments=arguments))


def generate_simp_edits(proof: ProofScript, _state: StateId) -> Iterator[ProofScript]:
    """Yield `proof` with `simp f` for a rewrite of its first step with an equation of `f`."""
    for index, tactic in enumerate(proof.step):
        if match := _EQUATION_REWRITE.fullmatch(tactic.format()):
            yield proof.replace_tactic(index, Tactic(match.expand(r"simp \1\2")))


def _get_type_head(type_: str) -> str:
    """Return the first identifier of a printed type."""
    return type_.lstrip("(@").partition(" ")[0].rstrip(")")


def _order_pattern_names(introduced: Sequence[Hypothesis], subject_head: str) -> list[str]:
    """Return the names in pattern order: each induction hypothesis follows its argument."""
    hypotheses = iter([entry.name for entry in introduced if entry.name.startswith("IH")])
    names = []
    for entry in introduced:
        if not entry.name.startswith("IH"):
            is_recursive = _get_type_head(entry.type) == subject_head
            names += [entry.name, *itertools.islice(hypotheses, int(is_recursive))]
    return [*names, *hypotheses]


def _name_results(tactic: Tactic, goal: Goal, subgoals: Sequence[Goal]) -> Tactic | None:
    """Return `tactic` with the names that it gave in `subgoals` spelled out, if it can take any."""
    types = {entry.name: entry.type for entry in goal.hypotheses}
    subject = tactic.arguments[0] if tactic.arguments else ""
    introduced = [
        [entry for entry in subgoal.hypotheses if entry.name not in types or entry.name == subject]
        for subgoal in subgoals
    ]
    if tactic.name in ("intros", "intro") and not tactic.arguments:
        return Tactic("intros", tuple(entry.name for entry in introduced[0]))
    if tactic.name not in ("destruct", "edestruct", "induction") or "as [" in tactic.clause:
        return None
    if len(tactic.arguments) != 1:
        return None
    clause = tactic.clause
    if clause.startswith("eqn:") and clause != _ANONYMOUS_EQUATION:
        return None
    if clause == _ANONYMOUS_EQUATION and all(introduced):
        clause = f"eqn:{introduced[0][-1].name}"
        introduced = [entries[:-1] for entries in introduced]
    head = _get_type_head(types.get(subject, ""))
    branches = (" ".join(_order_pattern_names(entries, head)) for entries in introduced)
    pattern = f"as [{' | '.join(branches).strip()}] " if any(introduced) else ""
    return replace(tactic, clause=(pattern + clause).strip())


def generate_naming_edits(
    environment: ProofEnvironment, proof: ProofScript, state: StateId
) -> Iterator[ProofScript]:
    """Yield `proof` with its first step naming what it introduces, if later steps use that."""
    naming = [item for item in enumerate(proof.step) if item[1].name.endswith(_NAMING_TACTICS)]
    if not naming or not proof.branches:
        return
    mentioned = set(get_token_texts(" ".join(proof.steps[1:])))
    other_count = len(environment.get_goals(state)) - 1
    for index, tactic in naming:
        leading = proof.step[:index]
        before = environment.apply_tactic(state, format_step(leading)) if leading else state
        # After a split, the names are those of its last case.
        goals = environment.get_goals(before)
        last_index = len(goals) - other_count - 1
        if not 0 <= last_index < len(goals):
            continue
        goal = goals[last_index]
        goals = environment.get_goals(environment.apply_tactic(before, tactic.format(), last_index))
        subgoals = goals[last_index : len(goals) - other_count]
        new_names = {entry.name for subgoal in subgoals for entry in subgoal.hypotheses}
        new_names -= {entry.name for entry in goal.hypotheses} - set(tactic.arguments)
        named = _name_results(tactic, goal, subgoals) if new_names & mentioned else None
        if named and named != tactic:
            yield proof.replace_tactic(index, named)


def generate_merges(proof: ProofScript, _state: StateId) -> Iterator[ProofScript]:
    """Yield `proof` with a step that several of its branches begin with moved behind a `;`."""
    if proof.is_assertion:
        return
    if len(proof.branches) < 2 and not (proof.branches and proof.step[-1].name == "subst"):
        return
    step, count = Counter(branch.step for branch in proof.branches).most_common(1)[0]
    if count == len(proof.branches):
        branches = tuple(inner for branch in proof.branches for inner in branch.branches)
        yield ProofScript((*proof.step, *step), branches)
    elif count > 1 and ProofScript(step) in proof.branches:
        text = format_step(step)
        closer = text if text in _NEVER_FAILING else f"try {text}" if " " not in text else ""
        others = tuple(branch for branch in proof.branches if branch != ProofScript(step))
        yield ProofScript((*proof.step, Tactic(closer or f"try solve [{text}]")), others)
    branch, count = Counter(proof.branches).most_common(1)[0]
    is_chain = all(len(subtree.branches) < 2 for subtree in branch.iterate_subtrees())
    if count >= _MIN_REPEATED_CHAINS and is_chain and branch.branches:
        others = tuple(item for item in proof.branches if item != branch)
        yield ProofScript((*proof.step, Tactic(f"try solve [{branch.format_tactic()}]")), others)


def generate_rewrite_merges(proof: ProofScript, _state: StateId) -> Iterator[ProofScript]:
    """Yield `proof` with its first two steps as one `rewrite`, if both rewrite the conclusion."""
    if len(proof.step) == len(proof.branches) == 1:
        (following,) = proof.branches
        first, second = (step[0].format() for step in (proof.step, following.step))
        if all(text.startswith("rewrite ") and " in " not in text for text in (first, second)):
            merged = Tactic(f"{first}, {second.removeprefix('rewrite ')}")
            yield following.replace_tactic(0, merged)


def generate_ssreflect_closers(proof: ProofScript, _state: StateId) -> Iterator[ProofScript]:
    """Yield `proof` with `by` or `//` in place of the automation that ends its first step."""
    step, text = proof.step, format_step(proof.step)
    is_closed = text.startswith(("by ", "exact"))
    if not proof.branches and not is_closed:
        for length in range(len(step) + 1):
            yield ProofScript((Tactic(f"by {format_step(step[:length]) if length else '[]'}"),))
    elif len(proof.branches) == 1 and not proof.branches[0].branches and not is_closed:
        yield ProofScript((Tactic(f"by {text}"),))
    if len(step) == 2 and "=>" in step[0].name and step[1].name == "auto":
        yield proof._replace(step=(Tactic(f"{step[0].format()} //".replace("/= //", "//=")),))


def generate_ssreflect_spellings(proof: ProofScript, _state: StateId) -> Iterator[ProofScript]:
    """Yield `proof` with a tactic of its first step in ssreflect's spelling, or two contracted."""
    step, texts = proof.step, [tactic.format() for tactic in proof.step]
    for index, text in enumerate(texts):
        if (spelling := spell_tactic(text)) != text:
            yield proof.replace_tactic(index, Tactic(spelling))
            if spelling.startswith(("elim", "case")) and "=>" not in spelling:
                yield proof.replace_tactic(index, Tactic(f"{spelling} => *"))
    for index, pair in enumerate(itertools.pairwise(texts)):
        if contracted := contract_tactics(*pair):
            yield proof._replace(step=(*step[:index], Tactic(contracted), *step[index + 2 :]))
    if len(proof.branches) == 1:
        following, *rest = proof.branches[0].step
        if contracted := contract_tactics(texts[-1], spell_tactic(following.format())):
            yield proof.branches[0]._replace(step=(*step[:-1], Tactic(contracted), *rest))
