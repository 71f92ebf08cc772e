"""The recorder's wire format: the sentences that call ltac2/Recorder.v, and what it prints."""

import contextlib
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from whytac.corpus.goal import Goal, Hypothesis

RECORDER = "WhyTac.Recorder"
# Printed before each tactic of a batch.
TACTIC_START_MARKER = b"#w:try"
_MESSAGE = re.compile(r"#w:(\w+) ?(.*?)#w\.", re.DOTALL)
_EVAR_NAME = re.compile(r"\?[\w']+")
_ENTRY_SEPARATOR, _FIELD_SEPARATOR = "#w;", "#w,"
# Ltac2 type-checks a list literal in superlinear time.
_NAMES_PER_QUERY = 200


class UnreadableStateError(Exception):
    """A proof state exceeds a limit, or contains text that is not a term."""


class QueryRunner(Protocol):
    """Runs Coq queries."""

    def run_query(self, command: str) -> str:
        """Return the output of `command`, which must leave Coq's state unchanged."""


def parse_messages(output: str) -> list[tuple[str, str]]:
    """Return the kind and the content of each recorder message in Coq's `output`."""
    return _MESSAGE.findall(output)


def parse_goal(content: str) -> Goal:
    """Return the goal that the `content` of a `state` message describes."""
    conclusion, _, context = content.partition(_ENTRY_SEPARATOR)
    return Goal(conclusion=conclusion, hypotheses=_parse_context(context) if context else ())


def parse_goals(output: str) -> tuple[Goal, ...]:
    """Return the goal of each `state` message in Coq's `output`."""
    return tuple(parse_goal(content) for kind, content in parse_messages(output) if kind == "state")


@functools.lru_cache(maxsize=64)
def _parse_context(context: str) -> tuple[Hypothesis, ...]:
    """Return the hypotheses of a `state` message. An entry with no type repeats the one before."""
    hypotheses, tagged_type = [], "D"
    for entry in context.split(_ENTRY_SEPARATOR):
        name, *fields = entry.split(_FIELD_SEPARATOR)
        tagged_type = fields[0] if fields else tagged_type
        hypotheses.append(
            Hypothesis(
                name=name,
                type=tagged_type[1:],
                body=fields[1][1:] if len(fields) > 1 else None,
                is_proposition=tagged_type[:1] == "P",
            )
        )
    return tuple(hypotheses)


def format_batch(tactics: Sequence[str], *, strict: bool, only_changes: bool = False) -> str:
    """Return one tactic that runs each of `tactics` in turn, reports its subgoals, and undoes it.

    With `only_changes`, the type of a hypothesis that a tactic keeps is not printed. The result
    always fails at its end, so that a `Fail` in front leaves Coq's state unchanged.
    """
    runner = "attempt" if strict else "probe_changes" if only_changes else "probe"
    calls = (f"{RECORDER}.{runner} ltac:(idtac; ( {tactic} ) ); " for tactic in tactics)
    return f"{''.join(calls)}fail"


def _restore_unchanged(subgoal: Goal, hypotheses: Mapping[str, Hypothesis]) -> Goal:
    """Return `subgoal` with each hypothesis that has no printed type taken from `hypotheses`."""
    restored = tuple(
        entry if entry.type else hypotheses[entry.name] for entry in subgoal.hypotheses
    )
    return Goal(conclusion=subgoal.conclusion, hypotheses=restored)


def _parse_status(content: str) -> str:
    """Return "whole" or "open" for a `proof` message, which is that word, or a term and a goal."""
    term, separator, goal = content.partition(_ENTRY_SEPARATOR)
    if not separator:
        return content
    return "whole" if set(_EVAR_NAME.findall(term)) <= set(_EVAR_NAME.findall(goal)) else "open"


def parse_batch(output: str, goal: Goal | None = None) -> list[tuple[str, tuple[Goal, ...]]]:
    """Return a status and the subgoals for each tactic that a batch started.

    The status is "failed", "whole", or "open" if the proof term has a hole that is not a subgoal.
    A batch with `only_changes` needs the `goal` that it ran on.
    """
    known = {entry.name: entry for entry in goal.hypotheses} if goal else {}
    results: list[tuple[str, tuple[Goal, ...]]] = []
    subgoals: list[str] = []
    for kind, content in parse_messages(output):
        if kind == "try":
            results.append(("failed", ()))
            subgoals = []
        elif kind == "state":
            subgoals.append(content)
        elif kind == "proof" and results:
            # An unknown name means that a replayed step named a hypothesis differently.
            with contextlib.suppress(KeyError):
                goals = tuple(_restore_unchanged(parse_goal(text), known) for text in subgoals)
                results[-1] = _parse_status(content), goals
    return results


def query_names(coq: QueryRunner, function: str, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each of `names` for which the recorder's `function` has an answer, with the answer."""
    for start in range(0, len(names), _NAMES_PER_QUERY):
        batch = names[start : start + _NAMES_PER_QUERY]
        # The spaces are needed where a notation has made `[[` a token.
        paths = " ; ".join('[ "' + name.replace(".", '" ; "') + '" ]' for name in batch)
        output = coq.run_query(f"Check ltac2:( {RECORDER}.{function} [ {paths} ] ).")
        for _, content in parse_messages(output):
            for answer in content.split(_ENTRY_SEPARATOR)[1:]:
                index, _, text = answer.partition(" ")
                yield batch[int(index)], text
