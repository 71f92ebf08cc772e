"""An induction hypothesis that does not apply because an earlier step fixed a variable."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from whytac.coq.recording.trace import NO_PARENT, TraceStep
from whytac.coq.syntax.instrumentation import truncate_before_step
from whytac.coq.syntax.sentences import Sentence
from whytac.corpus.environment import StateUnavailableError
from whytac.corpus.goal import UNQUALIFIED_NAME, Goal, Hypothesis
from whytac.search.scoring.call import parse_call
from whytac.suggesting.diagnosis.generalization import format_names, list_generalizations
from whytac.suggesting.diagnosis.replay import abort_proof, list_proof_sentences, replay_sentences
from whytac.suggesting.diagnosis.request import DiagnosisRequest
from whytac.suggesting.diagnosis.step import TacticStep, introduce_subject
from whytac.suggesting.records import Diagnosis, Fix
from whytac.tactics.lexer import get_token_texts, splice_text, strip_comments, tokenize
from whytac.tactics.validation import is_allowed_tactic

# Before all variables are generalized together, this many smaller sets are tried.
_MAX_VARIABLE_SETS = 8


@dataclasses.dataclass(frozen=True, kw_only=True)
class _WrittenStep:
    """The recorded `step`, which is from `start` to `end` of the text of `sentences[index]`."""

    step: TraceStep
    sentences: list[Sentence]
    index: int
    start: int
    end: int

    @property
    def text(self) -> str:
        """The step as it is written."""
        return self.sentences[self.index].text[self.start : self.end]

    def substitute_step(self, replacement: str) -> list[Sentence]:
        """Return the sentences with `replacement` instead of the step."""
        sentences, sentence = [*self.sentences], self.sentences[self.index]
        text = splice_text(sentence.text, [(replacement, self.start, self.end)])
        sentences[self.index] = sentence._replace(text=text)
        return sentences

    def list_preceding(self) -> list[Sentence]:
        """Return the sentences up to the step, without it."""
        sentence = self.sentences[self.index]
        truncated = sentence._replace(text=truncate_before_step(sentence.text, self.start))
        return [*self.sentences[: self.index], truncated]


def diagnose_induction_hypothesis(step: TacticStep) -> Iterator[Diagnosis]:
    """Yield a diagnosis if the failing `step` works once an earlier induction is generalized."""
    if step.call.name not in ("apply", "rewrite", "rewrite <-", "assumption"):
        return
    names = step.list_propositions() if step.call.name == "assumption" else [step.call.head]
    for recorded, added in _iterate_inductions(step.request):
        hypotheses = [entry for entry in added if entry.name in names]
        written = _locate_step(step.request, recorded) if hypotheses else None
        if written and (diagnosis := _generalize_induction(step, written, hypotheses[-1])):
            yield diagnosis
            return


def _iterate_inductions(request: DiagnosisRequest) -> Iterator[tuple[TraceStep, list[Hypothesis]]]:
    """Yield the inductions that led to the goal, the latest first, with the hypotheses they add."""
    steps, parent = request.context.proof.trace.steps, request.traced.parent
    indices = (i for i, item in enumerate(steps) if parent and item.state is parent.source.goal)
    index, result = next(indices, NO_PARENT), request.traced.goal
    while index != NO_PARENT and (source := steps[index].state):
        if parse_call(steps[index].tactic).name.startswith("induction"):
            known = {entry.name for entry in source.hypotheses}
            added = [e for e in result.hypotheses if e.is_proposition and e.name not in known]
            yield steps[index], added
        index, result = steps[index].previous, source


def _locate_step(request: DiagnosisRequest, step: TraceStep) -> _WrittenStep | None:
    """Return where `step` is in the sentences of the proof, or None if it is in none."""
    sentences, expected = (
        list_proof_sentences(request.environment.document),
        get_token_texts(step.tactic),
    )
    for index, sentence in enumerate(sentences):
        tokens = list(tokenize(sentence.text))
        for position, token in enumerate(tokens):
            if sentence.get_position(token.start) == (step.line, step.column):
                span = tokens[position : position + len(expected)]
                if [item.text for item in span] == expected:
                    return _WrittenStep(
                        step=step,
                        sentences=sentences,
                        index=index,
                        start=token.start,
                        end=span[-1].end,
                    )
    return None


def _revisit_induction(request: DiagnosisRequest, written: _WrittenStep) -> TacticStep | None:
    """Return the induction `written` with its subject introduced. Its state is no longer valid."""
    goal = written.step.state
    with abort_proof(request):
        replayed = replay_sentences(request, written.list_preceding())
        goals = replayed.environment.get_goals(replayed.environment.root) if replayed else ()
        if not replayed or goal not in goals:
            return None
        state = replayed.environment.focus_goal(replayed.environment.root, goals.index(goal))
        text = strip_comments(written.text)
        return introduce_subject(
            TacticStep(request=replayed, before=(), text=text, after=(), state=state, goal=goal)
        )


def _list_variable_sets(goal: Goal, subject: str, hypothesis: Hypothesis) -> list[tuple[str, ...]]:
    """Return sets of the variables of `goal` that are free in `hypothesis`, the smallest first."""
    subject_type = next(entry.type for entry in goal.hypotheses if entry.name == subject)
    free = set(UNQUALIFIED_NAME.findall(hypothesis.type))
    free -= {subject, *UNQUALIFIED_NAME.findall(subject_type)}
    names = [
        e.name for e in goal.hypotheses if e.name in free and not e.is_proposition and not e.body
    ]
    subsets = (
        subset for size in range(1, len(names)) for subset in itertools.combinations(names, size)
    )
    return [*itertools.islice(subsets, _MAX_VARIABLE_SETS), tuple(names)] if names else []


def _list_later_tactics(step: TacticStep, name: str) -> list[str]:
    """Return the tactics to try instead of `step` once the hypothesis `name` is generalized.

    Those that work already are left out, because they would not show that it is needed.
    """
    if target := step.call.target:
        tactics = [step.text, f"simpl in {target}; {step.text}"]
    elif step.call.name.startswith("rewrite"):
        tactics = [step.text, f"simpl; {step.text}"]
    else:
        applications = (f"{prefix}apply {name}" for prefix in ("", "f_equal; ", "simpl; f_equal; "))
        tactics = [step.text, *applications, f"rewrite {name}"]
    candidates = map(step.substitute_step, dict.fromkeys(tactics))
    return [
        tactic for tactic in candidates if not step.request.run_tactic(step.request.state, tactic)
    ]


def _check_replacement(
    request: DiagnosisRequest, written: _WrittenStep, replacement: str, tactics: Sequence[str]
) -> Fix | None:
    """Replay the proof with `replacement` for `written`; return a fix if one of `tactics` works.

    Return None if the replay does not lead to the conclusion of `request`.
    """
    if not is_allowed_tactic(replacement):
        return None
    with abort_proof(request), suppress(StateUnavailableError):
        replayed = replay_sentences(request, written.substitute_step(replacement))
        goals = replayed.environment.get_goals(request.state) if replayed else ()
        if not replayed or [goal.conclusion for goal in goals] != [request.traced.goal.conclusion]:
            return None
        for fix in replayed.iterate_fixes(tactics):
            return replace(
                fix,
                action="replace_step",
                text=replacement,
                line=written.step.line,
                column=written.step.column,
                replaces=written.text,
                tactic=fix.text,
            )
    return None


def _generalize_induction(
    step: TacticStep, written: _WrittenStep, hypothesis: Hypothesis
) -> Diagnosis | None:
    """Return the diagnosis with the fewest variables that `written` must generalize, if any."""
    if not (induction := _revisit_induction(step.request, written)):
        return None
    tactics = _list_later_tactics(step, hypothesis.name)
    for variables in _list_variable_sets(induction.goal, induction.call.argument, hypothesis):
        for generalization in list_generalizations(induction, variables):
            replacement = induction.substitute_step(generalization)
            if fix := _check_replacement(step.request, written, replacement, tactics):
                message = (
                    f"The induction hypothesis `{hypothesis.name}` is fixed to this "
                    f"{format_names(variables)}, so generalize {'them' if variables[1:] else 'it'} "
                    f"before the induction on line {written.step.line}."
                )
                return Diagnosis(kind="fixed_variable", message=message, fixes=[fix])
    return None
