"""Runs the ranker's tactics in Coq at recorded steps, through the checking of `suggest`."""

import bisect
import itertools
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whytac.base.errors import WhytacError
from whytac.base.files import read_source
from whytac.base.workers import Workers
from whytac.coq.environment import CoqEnvironment
from whytac.coq.open_file import OpenFile
from whytac.coq.project.layout import Binding
from whytac.coq.recording.document import Document
from whytac.coq.syntax.instrumentation import truncate_before_step
from whytac.corpus.goal import Goal
from whytac.corpus.tables import Corpus
from whytac.evaluation.metrics import MAX_K, NOT_RANKED, StepOutcomes, count_confusion
from whytac.evaluation.sources import compute_line_offsets
from whytac.learning.preselection import Preselection
from whytac.rules.clause import Rule
from whytac.suggesting.checking import Candidate, SuggestionTimeouts, check_candidates
from whytac.suggesting.paper_advisor import create_ranked_candidate
from whytac.tactics.lexer import normalize_tactic

# Without the total timeout, the result does not depend on the machine's load.
_TIMEOUTS = SuggestionTimeouts(total=math.inf)

# The suggestions at one step, in order. Each is the tactic shown, then those with equal subgoals.
type Suggestions = list[tuple[str, ...]]


class SourceFiles(NamedTuple):
    """The source path of corpus files, by file index, and the load path to run them with."""

    paths: Mapping[int, Path]
    bindings: Sequence[Binding] = ()


class StepCandidates(NamedTuple):
    """The input of `check_candidates` at one step, as arrays to save memory.

    The first `ranked_count` tactics are the ranking, and the rest are the closers. The rules that
    match tactic `i` are at `rule_indices[rule_offsets[i] : rule_offsets[i + 1]]`.
    """

    tactics: list[str]
    ranked_count: int
    scores: np.ndarray
    rule_offsets: np.ndarray
    rule_indices: np.ndarray

    def generate_candidates(self, rules: Sequence[Rule]) -> Iterator[Candidate]:
        """Yield a candidate for each tactic. `rule_indices` refer to `rules`."""
        spans = itertools.pairwise(self.rule_offsets.tolist())
        for tactic, score, (start, stop) in zip(self.tactics, self.scores, spans, strict=True):
            matched_rules = (rules[index] for index in self.rule_indices[start:stop].tolist())
            conditional_rules = [rule for rule in matched_rules if rule.body]
            yield create_ranked_candidate(tactic, float(score), conditional_rules)


class _StepCheck(NamedTuple):
    """A step to check. A written tactic runs once per goal; `run_index` counts those runs."""

    step: int
    line: int
    column: int
    run_index: int
    candidates: StepCandidates


class _FileTask(NamedTuple):
    """The steps to check in the source file at `path`, in order."""

    path: Path
    bindings: Sequence[Binding]
    rules: Sequence[Rule]
    checks: list[_StepCheck]


def check_steps(
    corpus: Corpus,
    candidates_by_step: Mapping[int, StepCandidates],
    rules: Sequence[Rule],
    sources: SourceFiles,
    workers: Workers,
) -> dict[int, Suggestions]:
    """Return the suggestions that users see at each step of `candidates_by_step`.

    A step is omitted if Coq cannot be stopped at its state.
    """
    tasks = [
        _FileTask(
            path=sources.paths[int(file_index)],
            bindings=sources.bindings,
            rules=rules,
            checks=[_build_check(corpus, step, candidates_by_step[step]) for step in steps],
        )
        for file_index, steps in itertools.groupby(
            sorted(candidates_by_step), key=corpus.step_files.__getitem__
        )
    ]
    tasks.sort(key=lambda task: -len(task.checks))
    results = workers.map("Checking", _check_file, tasks, processes=True)
    return dict(itertools.chain.from_iterable(results))


def compute_checked_outcomes(
    test: Preselection,
    tactic_texts: Sequence[str],
    unchecked_ranks: np.ndarray,
    is_accepted: np.ndarray,
    suggestions_by_step: Mapping[int, Suggestions],
    *,
    match_equivalents: bool,
) -> StepOutcomes:
    """Return the outcomes at the `test` steps when only the suggestions count.

    A tactic matches a suggestion with its text or, if `match_equivalents`, with its subgoals. It
    stays in the mask `is_accepted` only if it matches one. A step that is not in
    `suggestions_by_step` keeps its unchecked outcome.
    """
    ranks, is_accepted = unchecked_ranks.copy(), is_accepted.copy()
    for row, step in enumerate(test.steps.tolist()):
        if step not in suggestions_by_step:
            continue
        tactic_ranks = {
            normalize_tactic(tactic): rank
            for rank, tactics in enumerate(suggestions_by_step[step], 1)
            for tactic in (tactics if match_equivalents else tactics[:1])
        }
        ranks[row] = tactic_ranks.get(normalize_tactic(tactic_texts[test.labels[row]]), NOT_RANKED)
        for column in np.flatnonzero(is_accepted[row]):
            tactic = tactic_texts[test.tactics[row, column]]
            is_accepted[row, column] = normalize_tactic(tactic) in tactic_ranks
    return StepOutcomes(ranks=ranks, confusion_counts=count_confusion(is_accepted, test.is_correct))


def _build_check(corpus: Corpus, step: int, candidates: StepCandidates) -> _StepCheck:
    """Return the check of `candidates` at the source position of `step`."""
    proof, line, column = corpus.steps[step][["proof", "line", "column"]].item()
    earlier_steps = corpus.steps[np.searchsorted(corpus.steps["proof"], proof) : step]
    run_index = np.sum((earlier_steps["line"] == line) & (earlier_steps["column"] == column))
    return _StepCheck(
        step=step, line=line, column=column, run_index=int(run_index), candidates=candidates
    )


def _check_file(task: _FileTask) -> list[tuple[int, Suggestions]]:
    """Run the file of `task` once, and return each step that is reached, with its suggestions."""
    source, results = read_source(task.path), []
    line_offsets = compute_line_offsets(source)
    with closing(OpenFile(task.path, task.bindings)) as file:
        sentences, document = file.load(source), file.document

        def get_offset(check: _StepCheck) -> int:
            """Return the offset of the tactic of `check` in the source."""
            return line_offsets[check.line - 1] + check.column - 1

        def find_sentence_index(check: _StepCheck) -> int:
            """Return the index of the sentence that contains the tactic of `check`."""
            return bisect.bisect(sentences, get_offset(check), key=lambda s: s.start) - 1

        for index, checks in itertools.groupby(task.checks, key=find_sentence_index):
            sentence = sentences[index]
            document.advance_to(sentences[: index + 1])
            trace_steps = document.proof.trace.steps if document.proof else ()
            document.advance_to(sentences[:index])
            for check in checks:
                goals = [
                    step.state
                    for step in trace_steps
                    if (step.line, step.column) == (check.line, check.column)
                ]
                if check.run_index >= len(goals) or (goal := goals[check.run_index]) is None:
                    continue
                prefix = truncate_before_step(sentence.text, get_offset(check) - sentence.start)
                try:
                    suggestions = _check_goal(document, prefix, goal, check.candidates, task.rules)
                except WhytacError as error:
                    logging.getLogger("whytac").warning(f"{task.path}:{check.line}: {error}")
                    continue
                if suggestions is not None:
                    results.append((check.step, suggestions))
    return results


def _check_goal(
    document: Document, prefix: str, goal: Goal, candidates: StepCandidates, rules: Sequence[Rule]
) -> Suggestions | None:
    """Return the suggestions for `goal` after the sentence `prefix`, or None if it is not there."""
    with document.temporary_state():
        document.send(prefix)
        environment = CoqEnvironment(document)
        if goal not in (goals := environment.get_goals(environment.root)):
            return None
        ranked_and_closers = list(candidates.generate_candidates(rules))
        results = check_candidates(
            environment,
            environment.focus_goal(environment.root, goals.index(goal)),
            ranked_and_closers[: candidates.ranked_count],
            ranked_and_closers[candidates.ranked_count :],
            top=MAX_K,
            timeouts=_TIMEOUTS,
        )
    return [
        tuple(dict.fromkeys([result.candidate.tactic, *result.equivalent_tactics]))
        for result in results
    ]
