"""Exports the paper's learning tasks as the files that stock Aleph reads."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whytac.base.errors import WhytacError
from whytac.base.workers import Workers
from whytac.corpus import labels
from whytac.corpus.nodes import NodeRegion, StateEncoder
from whytac.corpus.symbols import TermKind
from whytac.corpus.tables import Corpus
from whytac.explaining import prolog, prolog_facts
from whytac.learning.examples import Task
from whytac.learning.paper import PaperLearner
from whytac.learning.vocabulary import PAPER_KINDS, VOCABULARIES, Vocabulary
from whytac.ranking.settings import Settings
from whytac.rules.predicates import PREDICATES
from whytac.service.inputs import PathLike
from whytac.service.outputs import OutputDirectory

_BACKGROUND_NAME = "background.pl"
# Of a task's background, positive examples and negative examples.
_TASK_SUFFIXES = (".b", ".f", ".n")
_POSITION_TYPES = {NodeRegion.GOAL: "goal_position", NodeRegion.HYP: "hyp_position"}
# The paper's limits. By default Aleph learns nothing from one positive, and an empty body from no
# negative; this cost function fixes both.
_ALEPH_SETTINGS = """
:- set(clauselength, 1000).
:- set(depth, 1000).
:- set(nodes, 30000).
:- set(evalfn, user).
cost(_, [Positives, Negatives, Length], Cost) :-
    ( Length =:= 1 -> Cost is inf ; Cost is Negatives - Positives ).
"""


class _Mode(NamedTuple):
    """A body mode declaration: a predicate, and the mode and type of each argument."""

    predicate: str
    arguments: list[str]


def _generate_modes(vocabulary: Vocabulary) -> Iterator[_Mode]:
    """Yield the body mode declarations for the predicates of `vocabulary`."""
    name = ["-name"] * vocabulary.anonymous
    yield _Mode(predicate="goal_node", arguments=["#label", "+state", "-goal_position", *name])
    yield _Mode(
        predicate="hyp_node", arguments=["#label", "+state", "-hypothesis", "-hyp_position", *name]
    )
    for predicate in map(PREDICATES.__getitem__, vocabulary.predicates):
        # Aleph expresses these two by sharing a variable.
        if predicate.name in ("same_name", "same_hyp"):
            continue
        for regions in itertools.product(*predicate.regions):
            if NodeRegion.GLOBAL in regions or (predicate.name == "dif" and len(set(regions)) > 1):
                continue
            positions = [f"+{_POSITION_TYPES[region]}" for region in regions]
            yield _Mode(
                predicate=predicate.name, arguments=["+state"] * predicate.takes_state + positions
            )


def _format_task(learner: PaperLearner, task: Task, vocabulary: Vocabulary) -> list[str]:
    """Return the text of each file of `task`, in the order of `_TASK_SUFFIXES`."""
    tactic, corpus = prolog.quote_string(learner.tactics.texts[task.tactic]), learner.encoder.corpus
    lines = [
        f":- ensure_loaded('{_BACKGROUND_NAME}').",
        _ALEPH_SETTINGS,
        f":- modeh(1, tac(+state, {tactic})).",
    ]
    modes = list(_generate_modes(vocabulary))
    lines += [f":- modeb(*, {name}({', '.join(arguments)}))." for name, arguments in modes]
    lines += dict.fromkeys(
        f":- determination(tac/2, {name}/{len(arguments)})." for name, arguments in modes
    )
    hidden_categories = {labels.CATEGORIES[kind] for kind in TermKind if kind not in PAPER_KINDS}
    lines += [f"hidden({category})." for category in sorted(hidden_categories)]
    steps = learner.training_steps[[*task.positives, *task.negatives]]
    states = learner.encoder.encode_states(steps)
    for index, step in enumerate(steps.tolist()):
        lines += prolog_facts.generate_state_facts(corpus, step, states.get_state(index))
    example_files = [
        "".join(f"tac({step}, {tactic}).\n" for step in example_steps)
        for example_steps in np.split(steps, [len(task.positives)])
    ]
    return ["\n".join(lines) + "\n", *example_files]


def write_tasks(
    learner: PaperLearner, tasks: Sequence[Task], settings: Settings, output_directory: Path
) -> list[Path]:
    """Write `tasks` in `output_directory`, and return the argument of `read_all` for each."""
    stems = [f"task{index:05}" for index in range(len(tasks))]
    task_names = (stem + suffix for stem in stems for suffix in _TASK_SUFFIXES)
    directory = OutputDirectory(output_directory, [_BACKGROUND_NAME, *task_names])
    directory.write_file(_BACKGROUND_NAME, prolog_facts.read_background())
    for stem, task in zip(stems, tasks, strict=True):
        texts = _format_task(learner, task, VOCABULARIES[settings.vocabulary])
        for suffix, text in zip(_TASK_SUFFIXES, texts, strict=True):
            directory.write_file(stem + suffix, text)
    return [output_directory / stem for stem in stems]


def sample_tasks(tasks: Sequence[Task], count: int | None, seed: int) -> list[Task]:
    """Return `count` of `tasks` drawn at random, in their order; all if `count` is None."""
    indices = np.random.default_rng(seed).permutation(len(tasks))[:count]
    return [tasks[index] for index in sorted(indices)]


def export_aleph(
    corpus: PathLike,
    output_directory: PathLike,
    *,
    settings: Settings = Settings("paper"),  # noqa: B008 (it is frozen)
    count: int | None = None,
    workers: Workers | None = None,
) -> int:
    """Write the tasks of `corpus`, or `count` drawn at random, and return the task count."""
    loaded_corpus = Corpus.load(Path(corpus))
    if len(loaded_corpus.steps) == 0:
        raise WhytacError(f"{corpus}: the corpus has no steps")
    steps = np.arange(len(loaded_corpus.steps))
    learner = PaperLearner(StateEncoder(loaded_corpus), steps, settings, workers or Workers())
    tasks = sample_tasks(learner.build_tasks(settings), count, settings.seed)
    return len(write_tasks(learner, tasks, settings, Path(output_directory)))
