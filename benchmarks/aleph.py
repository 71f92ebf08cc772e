"""Compare whytac's learner with Aleph, on the same tasks drawn from Structures.

python benchmarks/aleph.py ALEPH.pl [--tasks 20] [--limit 600] [--corpus CORPUS]
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from whytac.base.workers import Workers
from whytac.corpus.nodes import StateEncoder
from whytac.evaluation.splits import TRAINING_THEORIES, select_theory_steps
from whytac.learning.paper import PaperLearner
from whytac.ranking.settings import Settings
from whytac.service.aleph import sample_tasks, write_tasks
from whytac.service.inputs import open_corpus_source

ALEPH_GOAL = """read_all({stem}), set(verbosity, 0), Start is cputime,
    catch(call_with_time_limit({timeout}, induce), time_limit_exceeded, true),
    Seconds is cputime - Start,
    ( '$aleph_global'(theory, theory(_, _, (_ :- _), _, _)) -> HasRule = 1 ; HasRule = 0 ),
    format("~nRESULT ~w ~w~n", [Seconds, HasRule])"""


class TaskResult(NamedTuple):
    """A learner's CPU time on one task, and whether it found a rule with a body."""

    seconds: float
    has_rule: bool


def run_aleph(aleph_path, stem, timeout):
    """Return Aleph's result on the task files at `stem`, not counting the time to load them."""
    goal = ALEPH_GOAL.format(stem=stem.name, timeout=timeout)
    command = ["swipl", "-q", "-g", goal, "-t", "halt", aleph_path]
    process = subprocess.run(command, cwd=stem.parent, capture_output=True, text=True, check=True)
    seconds, has_rule = process.stdout.rpartition("RESULT")[2].split()
    return TaskResult(seconds=float(seconds), has_rule=has_rule == "1")


def run_whytac(learner, all_tasks, tasks):
    """Solve `all_tasks` with `learner`, and return the result of each of `tasks`."""
    inducer, start_time = learner.get_inducer("AF"), time.process_time()
    inducer.solve_tasks(all_tasks)
    # Saturating the states and decoding the clauses is shared by all tasks.
    overhead = time.process_time() - start_time - inducer.get_cpu_seconds(all_tasks)
    return [
        TaskResult(
            seconds=inducer.get_cpu_seconds([task]) + overhead / len(all_tasks),
            has_rule=bool(inducer.solve_tasks([task])[0]),
        )
        for task in tasks
    ]


def print_comparison(tactics, aleph_results, whytac_results):
    """Print a row for the task of each of `tactics`, and the totals."""
    print(f"{'tactic':30} {'Aleph s':>9} rule {'whytac ms':>10} rule")
    missed_count = 0
    for tactic, aleph, whytac in zip(tactics, aleph_results, whytac_results, strict=True):
        aleph_cells = f"{aleph.seconds:9.2f} {aleph.has_rule:4}"
        print(f"{tactic[:30]:30} {aleph_cells} {1000 * whytac.seconds:10.2f} {whytac.has_rule:4}")
        missed_count += aleph.has_rule and not whytac.has_rule
    aleph_seconds, aleph_rule_count = map(sum, zip(*aleph_results, strict=True))
    whytac_seconds, whytac_rule_count = map(sum, zip(*whytac_results, strict=True))
    print(
        f"{aleph_seconds / whytac_seconds:,.0f} times faster. Rules: Aleph {aleph_rule_count}, "
        f"whytac {whytac_rule_count}, missed {missed_count}."
    )


def main():
    """Run both learners on the tasks that the command line selects, and print the comparison."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aleph", type=Path)
    parser.add_argument("--tasks", type=int, default=20)
    parser.add_argument("--limit", type=int, default=600, help="Aleph's timeout for a task")
    parser.add_argument("--corpus")
    arguments = parser.parse_args()
    source = open_corpus_source(arguments.corpus, Workers(), theories=TRAINING_THEORIES)
    corpus, settings = source.load_corpus(), Settings("paper")
    steps = select_theory_steps(corpus, TRAINING_THEORIES, "training")
    # The first run loads the kernels.
    for _ in range(2):
        learner = PaperLearner(StateEncoder(corpus), steps, settings, Workers(jobs=1))
        all_tasks = learner.build_tasks(settings)
        tasks = sample_tasks(all_tasks, arguments.tasks, settings.seed)
        whytac_results = run_whytac(learner, all_tasks, tasks)
    with tempfile.TemporaryDirectory() as directory:
        aleph_results = [
            run_aleph(arguments.aleph.resolve(), stem, arguments.limit)
            for stem in write_tasks(learner, tasks, settings, Path(directory))
        ]
    tactics = [learner.tactics.texts[task.tactic] for task in tasks]
    print_comparison(tactics, aleph_results, whytac_results)


if __name__ == "__main__":
    main()
