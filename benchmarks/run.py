"""Time every feature through every interface, and print the table.

python benchmarks/run.py [PART...] [--library DIR]

The parts are commands, api, editor, project, scale and recording; the default is all but the last.
"Cold" is the first run on that input, with the kernels compiled. Memory is the peak of the largest
process, which may be Coq.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from editor import measure_editor
from measurement import Measurement

import whytac
from whytac.coq.project import installation
from whytac.coq.recording import batch
from whytac.corpus.tables import Corpus, concatenate_corpora

EXAMPLE_PATH = Path(__file__).parents[1] / "examples" / "Exercises.v"
EXAMPLE_HOLE_LINE = 15
KILOBYTES_PER_MEGABYTE = 1e3
# The stride and the lowest line at which ranking is timed in the long file.
RANKING_LINE_STEP, RANKING_FIRST_LINE = 40, 100
# The small corpus has this fraction of the steps, from files with at most half as many.
SMALL_CORPUS_FRACTION = 0.1


class BenchmarkInputs(NamedTuple):
    """An empty scratch `directory`, the directory of a `library`, and a long source file."""

    directory: Path
    library: Path
    long_file: Path


def measure_command(name, *arguments, **options):
    """Run whytac with `arguments` and the `Popen` `options`; return its measurement as `name`."""
    start_time = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "whytac", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **options,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"whytac {arguments} ended with wait status {status}"
    return Measurement(
        name=name,
        seconds=time.perf_counter() - start_time,
        megabytes=usage.ru_maxrss / KILOBYTES_PER_MEGABYTE,
    )


def measure_cold_and_warm(name, *arguments, **options):
    """Yield the measurements of two runs of one command; see `measure_command`."""
    yield measure_command(f"{name}, cold", *arguments, **options)
    yield measure_command(name, *arguments, **options)


def find_last_proof_line(path):
    """Return the last line of the file at `path` that is `Proof.` alone."""
    lines = enumerate(path.read_text().splitlines(), 1)
    return max(line for line, text in lines if text.strip() == "Proof.")


def measure_commands(inputs):
    """Yield the measurements of `--help`, `suggest`, `why`, `prove` and `rules`."""
    example = shutil.copy(EXAMPLE_PATH, inputs.directory)
    hole = f"{example}:{EXAMPLE_HOLE_LINE}"
    last_proof = f"{inputs.long_file}:{find_last_proof_line(inputs.long_file)}"
    yield measure_command("--help", "--help")
    yield from measure_cold_and_warm("suggest, 30 lines", "suggest", hole)
    yield measure_command("why, 30 lines", "why", hole, "assumption")
    yield measure_command("prove, 30 lines and 3 holes", "prove", example)
    yield from measure_cold_and_warm("suggest, end of List.v", "suggest", last_proof)
    for output_format in ("text", "prolog", "html"):
        yield measure_command(f"rules, {output_format}", "rules", "--format", output_format)


def measure_api(inputs):
    """Yield the measurements of a `Session` on the long file."""
    line, source = find_last_proof_line(inputs.long_file), inputs.long_file.read_text()
    with whytac.Session(inputs.directory / "Copy.v") as session:
        for name, call in (
            ("Session.suggest, end of List.v, cold", lambda: session.suggest(line, text=source)),
            ("Session.suggest, end of List.v", lambda: session.suggest(line, text=source)),
            ("Session.why, end of List.v", lambda: session.why("auto", line, text=source)),
        ):
            start_cpu, start_time = time.process_time(), time.perf_counter()
            call()
            seconds, cpu_seconds = time.perf_counter() - start_time, time.process_time() - start_cpu
            yield Measurement(name=name, seconds=seconds)
            yield Measurement(name="  of which whytac's CPU", seconds=cpu_seconds)
        lines = range(line, RANKING_FIRST_LINE, -RANKING_LINE_STEP)
        seconds = statistics.median(time_ranking(session, source, lines))
    yield Measurement(name="ranking one state, median", seconds=seconds)


def time_ranking(session, source, lines):
    """Yield the seconds to rank the first goal at each of `lines` of `source` that has one."""
    for line in lines:
        try:
            session.move_to(source, line, None)
        except whytac.SourceError:
            continue
        with session.context.open_proof_context() as context:
            for goal in context.get_traced_goals(context.environment.root)[:1]:
                query, start_time = context.encoder.encode_query(goal), time.perf_counter()
                next(iter(context.ranker.rank(query)))
                yield time.perf_counter() - start_time


def measure_project(inputs):
    """Yield the measurements of the library as a user's project that is already built."""
    name, corpus_path = inputs.library.name, inputs.directory / "library.corpus"
    root = shutil.copytree(inputs.library, inputs.directory / "project", symlinks=True)
    now = time.time()
    for compiled_file in root.rglob("*.vo"):
        os.utime(compiled_file, (now, now))
    (root / "_CoqProject").write_text(f"-R . {name}\n")
    yield from measure_cold_and_warm(f"extract, {name}", "extract", root, "-o", corpus_path)
    yield measure_command(f"export, {name}", "export", corpus_path)
    yield measure_command(f"learn, {name}, once recorded", "learn", cwd=root)
    yield measure_command("learn, unchanged", "learn", cwd=root)
    files = Corpus.load(corpus_path).files
    required = {library for file in files for library in file.requires}
    leaf = root / next(file.path for file in files if file.path and file.library not in required)
    leaf.write_text(leaf.read_text() + "\nLemma added : True. Proof. exact I. Qed.\n")
    leaf_corpus_path = inputs.directory / "leaf.corpus"
    yield measure_command("extract, one leaf file edited", "extract", leaf, "-o", leaf_corpus_path)
    leaf.write_text(leaf.read_text() + "\nLemma added' : True. Proof. exact I. Qed.\n")
    yield measure_command("learn, that file edited again", "learn", cwd=root)


def measure_scale(inputs):
    """Yield the measurements of learning on a tenth of the library, and on all of it."""
    sources = batch.find_sources([inputs.library], installation.find_installation())
    parts = [*map(Corpus.load, batch.record_sources(sources, whytac.Workers()).parts)]
    step_counts = np.array([len(part.steps) for part in parts])
    max_steps = SMALL_CORPUS_FRACTION * step_counts.sum()
    order = np.random.default_rng(0).permutation(len(parts))
    short_files = order[step_counts[order] <= max_steps / 2]
    sampled_files = short_files[np.cumsum(step_counts[short_files]) <= max_steps]
    # The parts without steps hold the lemmas of the required libraries.
    subset = np.union1d(sampled_files, np.flatnonzero(step_counts == 0))
    corpus_path = inputs.directory / "part.corpus"
    for run_index, indices in enumerate((subset, subset, np.arange(len(parts)))):
        concatenate_corpora([parts[index] for index in indices]).save(corpus_path)
        for preset in ("default", "paper"):
            measurement = measure_command(
                f"learn, {preset}, {step_counts[indices].sum()} steps",
                *("learn", corpus_path, "-o", inputs.directory / preset, "--preset", preset),
            )
            # The first run only compiles the kernels.
            if run_index > 0:
                yield measurement


def time_plain_compile(sources, directory):
    """Return the seconds to compile `sources` into `directory`, scheduled as recording is."""

    def compile_source(indexed_source):
        """Compile one source file against its installed dependencies."""
        index, source = indexed_source
        (binding,), coq = source.workspace.project.bindings, source.workspace.coq
        output = directory / str(index) / source.file.with_suffix(".vo").name
        output.parent.mkdir()
        # Coq 8.16 names a library after its output, and some files need their own name.
        prefix = binding.get_library_name(source.file).rpartition(".")[0]
        load_path = binding.flag, binding.directory, binding.name, "-Q", output.parent, prefix
        flags = *load_path, "-noglob", "-w", "-all", "-o", output
        command = [*coq.get_command("compile"), *flags, source.file]
        subprocess.run(command, cwd=output.parent, capture_output=True, check=True)

    longest_first = sorted(sources, key=lambda source: -source.file.stat().st_size)
    start_time = time.perf_counter()
    whytac.Workers().map_threads(compile_source, [*enumerate(longest_first)])
    return time.perf_counter() - start_time


def measure_recording(inputs):
    """Yield the measurements of compiling the library, and of recording it with an empty cache."""
    coq, library = installation.find_installation(), inputs.library
    is_standard = library == coq.find_standard_library()
    sources = (
        batch.find_standard_sources(coq) if is_standard else batch.find_sources([library], coq)
    )
    compile_seconds = time_plain_compile(sources, inputs.directory)
    yield Measurement(name=f"plain compile, {library.name}", seconds=compile_seconds)
    os.environ["WHYTAC_CACHE"], start_time = str(inputs.directory / "cache"), time.perf_counter()
    paths = [] if is_standard else [library]
    summary = whytac.extract(paths, inputs.directory / "corpus", stdlib=is_standard)
    assert not summary.failed, summary.failed
    proofs = f"{summary.proofs - summary.unrecorded_proofs} of {summary.proofs} proofs"
    yield Measurement(
        name=f"extract, {summary.files} files, {proofs}, {summary.steps} steps",
        seconds=time.perf_counter() - start_time,
    )
    cpu_times = [worker.cpu_times() for worker in psutil.Process().children(recursive=True)]
    worker_seconds = sum(times.user + times.system for times in cpu_times)
    coq_seconds = sum(times.children_user + times.children_system for times in cpu_times)
    yield Measurement(name="  CPU of whytac's workers", seconds=worker_seconds)
    yield Measurement(name="  CPU of their Coqs", seconds=coq_seconds)


PARTS = {
    "commands": measure_commands,
    "api": measure_api,
    "editor": measure_editor,
    "project": measure_project,
    "scale": measure_scale,
    "recording": measure_recording,
}


def print_rows(part, library):
    """Run the benchmark `part` on `library`, and print a Markdown row for each measurement."""
    long_file = installation.find_installation().find_standard_library() / "Lists" / "List.v"
    with tempfile.TemporaryDirectory() as directory:
        inputs = BenchmarkInputs(directory=Path(directory), library=library, long_file=long_file)
        for name, seconds, megabytes in PARTS[part](inputs):
            seconds_cell = "" if seconds is None else f"{seconds:.3g}"
            memory_cell = "" if megabytes is None else f"{megabytes:.0f}"
            print(f"| {name} | {seconds_cell} | {memory_cell} |", flush=True)


def main():
    """Run the parts that the command line selects, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS)[:-1])
    parser.add_argument(
        "--library",
        type=lambda path: Path(path).resolve(),
        default=installation.find_installation().where / "user-contrib" / "stdpp",
    )
    parser.add_argument("--rows", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rows:
        print_rows(*arguments.parts, arguments.library)
        return
    print("| What | Seconds | MB |\n|---|--:|--:|", flush=True)
    # Each part runs in a new process, because a command's peak memory starts from its parent's.
    for part in arguments.parts:
        command = [sys.executable, __file__, part, "--rows", "--library", arguments.library]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
