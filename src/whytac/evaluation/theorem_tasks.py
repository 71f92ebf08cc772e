"""Running a protocol on recorded theorems: each in its own file, with a model that never saw it."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whytac.base.errors import WhytacError
from whytac.base.workers import Workers
from whytac.context.file_context import FileContext
from whytac.context.recorded_theorems import RecordedTheorem, TheoremFile, get_recorded_theorem
from whytac.coq.open_file import OpenFile
from whytac.coq.project.layout import Binding
from whytac.coq.syntax.sentences import Sentence
from whytac.corpus.nodes import StateEncoder
from whytac.evaluation.checking import SourceFiles
from whytac.evaluation.fold_models import FoldModels, ModelReference
from whytac.evaluation.leakage import hash_statement
from whytac.ranking.visibility import is_dependency_or_standard


class EvaluatedTheorem(NamedTuple):
    """A `theorem` of the file at `display_path`, with the hash of its first state if it has one."""

    theorem: RecordedTheorem
    display_path: str
    first_state_hash: int | None

    def open_in(self, file: TheoremFile) -> list[Sentence]:
        """Open the theorem in `file`, and return the sentences that were run.

        Raise `WhytacError` if its goal is not the recorded first state. They can be compared only
        if the first step starts the next sentence.
        """
        prefix = file.open_theorem(self.theorem)
        following = file.sentences[len(prefix)]
        if self.theorem.first_step_position == (following.line, following.column):
            with file.context.open_proof_context() as context:
                goal = context.get_traced_goals(context.environment.root)[0]
                state_hash = hash_statement(context.encoder.encode_query(goal).nodes)
            if state_hash != self.first_state_hash:
                raise WhytacError(
                    f"its statement in {file.context.file.path} is not the recorded one; "
                    "run `extract` again"
                )
        return prefix


# Given an open file and the stack that closes its processes, returns the function for one theorem.
type AttemptFactory[Result] = Callable[
    [TheoremFile, ExitStack], Callable[[EvaluatedTheorem], Result]
]


class _FileTask[Result](NamedTuple):
    """The theorems to attempt in the source file at `path`, in order."""

    path: Path
    bindings: Sequence[Binding]
    theorems: list[EvaluatedTheorem]
    model: ModelReference
    create_attempt: AttemptFactory[Result]


def run_on_theorems[Result](
    description: str,
    create_attempt: AttemptFactory[Result],
    models: FoldModels,
    sources: SourceFiles,
    workers: Workers,
) -> list[tuple[EvaluatedTheorem, Result | str]]:
    """Return each theorem that `models` holds out, with its result or else an error message."""
    corpus, encoder = models.corpus, StateEncoder(models.corpus)
    tasks = [
        _FileTask(
            path=sources.paths[file_index],
            bindings=sources.bindings,
            theorems=[_build_theorem(encoder, proof) for proof in file_proofs],
            model=models.prepare_model(file_index),
            create_attempt=create_attempt,
        )
        for file_index, file_proofs in itertools.groupby(
            models.evaluated_proofs, key=lambda proof: int(corpus.proofs["file"][proof])
        )
    ]
    tasks.sort(key=lambda task: -len(task.theorems))
    file_results = workers.map(description, _attempt_file, tasks, processes=True)
    return sorted(itertools.chain(*file_results), key=lambda pair: pair[0].display_path)


def _build_theorem(encoder: StateEncoder, proof: int) -> EvaluatedTheorem:
    """Return the theorem of the proof at index `proof` in the corpus of `encoder`."""
    corpus = encoder.corpus
    steps = np.flatnonzero(corpus.steps["proof"] == proof)[:1]
    return EvaluatedTheorem(
        theorem=get_recorded_theorem(corpus, proof),
        display_path=corpus.files[corpus.proofs["file"][proof]].path,
        first_state_hash=hash_statement(encoder.encode_states(steps).nodes) if len(steps) else None,
    )


def _attempt_file[Result](task: _FileTask[Result]) -> list[tuple[EvaluatedTheorem, Result | str]]:
    """Return the result of each theorem of `task`. An exception fails only its own theorem."""
    results: list[tuple[EvaluatedTheorem, Result | str]] = []
    attempt, components = None, task.model.load_components()
    with ExitStack() as processes:
        for theorem in task.theorems:
            try:
                if attempt is None:
                    file = processes.enter_context(closing(OpenFile(task.path, task.bindings)))
                    context = FileContext(file, lambda: components, is_dependency_or_standard)
                    attempt = task.create_attempt(TheoremFile(context), processes)
                results.append((theorem, attempt(theorem)))
            except Exception as error:
                message = str(error) if isinstance(error, WhytacError) else repr(error)
                results.append((theorem, message))
                # Coq's state is unknown, so the next theorem starts with new processes.
                processes.close()
                attempt = None
    return results
