"""Count the library files that still compile after `prove --write` on a third of their proofs.

    python benchmarks/safe_writes.py [--seed N] [--timeout S]

Each file is a copy of a small file of an installed library, in which a seeded third of the proofs
is replaced by `Admitted`. A copy that does not compile in that form is skipped.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from whytac.base.files import read_source
from whytac.context.edits import TextEdit, apply_edits
from whytac.coq.project import installation
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import split_sentences
from whytac.tactics.lexer import tokenize

CONTRIBUTED_LIBRARIES = ("stdpp", "Flocq", "mathcomp")
FILES_PER_LIBRARY = 5
MIN_PROOF_COUNT = 6


def find_proof_bodies(source: str) -> list[tuple[int, int]]:
    """Return the span from after `Proof` to after `Qed` of each theorem in `source`."""
    spans, start = [], None
    sentences = split_sentences(source)
    for previous, sentence in itertools.pairwise(sentences):
        if previous.keyword in commands.THEOREM_KEYWORDS and sentence.keyword == "Proof":
            start = sentence.end
        if commands.closes_proof(sentence):
            if start is not None and sentence.keyword == "Qed":
                spans.append((start, sentence.end))
            start = None
    return spans


def admit_random_proofs(source: str, generator: random.Random) -> str:
    """Return `source` with a third of its proofs, chosen by `generator`, admitted."""
    spans = find_proof_bodies(source)
    chosen = sorted(generator.sample(spans, len(spans) // 3))
    edits = (TextEdit(start=start, end=end, text="\nAdmitted.") for start, end in chosen)
    return apply_edits(source, edits)


def qualify_imports(source: str, library: Path) -> str:
    """Return `source` requiring the files of `library` by full name, as a copy outside it must."""
    full_names = {
        path.stem: ".".join(path.relative_to(library.parent).with_suffix("").parts)
        for path in library.rglob("*.v")
    }
    edits = (
        TextEdit(start=sentence.start + start, end=sentence.start + end, text=full_names[name])
        for sentence in split_sentences(source)
        if sentence.text.startswith("Require")
        for name, start, end in tokenize(sentence.text)
        if name in full_names
    )
    return apply_edits(source, edits)


def is_compilable(path: Path) -> bool:
    """Return whether Coq compiles the file at `path`."""
    command = [*installation.find_installation().get_command("compile"), path.name]
    return subprocess.run(command, cwd=path.parent, capture_output=True).returncode == 0


def create_inputs(library: Path, directory: Path, seed: int) -> Iterator[tuple[Path, Path]]:
    """Yield the smallest usable files of `library`, each with its edited copy in `directory`."""
    count = 0
    for original in sorted(library.rglob("*.v"), key=lambda path: (path.stat().st_size, path)):
        source = read_source(original)
        if len(find_proof_bodies(source)) < MIN_PROOF_COUNT:
            continue
        copy = Path(tempfile.mkdtemp(dir=directory), original.name)
        edited = admit_random_proofs(source, random.Random(f"{seed} {original.name}"))
        if library.name in CONTRIBUTED_LIBRARIES:
            edited = qualify_imports(edited, library)
        copy.write_bytes(edited.encode(errors="surrogateescape"))
        if is_compilable(copy):
            yield original, copy
            count += 1
        if count == FILES_PER_LIBRARY:
            return


def prove_copy(path: Path, timeout: float) -> Counter[str]:
    """Run `prove --write` on `path`, and return the count of each status and of written proofs."""
    command = [sys.executable, "-m", "whytac", "prove", str(path), "--write", "--json"]
    process = subprocess.run([*command, "--timeout", str(timeout)], capture_output=True, text=True)
    if not process.stdout or "results" not in (output := json.loads(process.stdout)):
        print(process.stdout, process.stderr, file=sys.stderr)
        return Counter(failed_runs=1)
    counts = Counter(result["status"] for result in output["results"])
    return counts + Counter(written=sum(result["written"] for result in output["results"]))


def main() -> None:
    """Print a line for each file and the totals. Exit with 1 if a file no longer compiles."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=0.5, help="seconds for each hole")
    arguments = parser.parse_args()
    coq = installation.find_installation()
    libraries = [coq.find_standard_library()]
    libraries += [coq.where / "user-contrib" / name for name in CONTRIBUTED_LIBRARIES]
    totals = Counter[str]()
    with tempfile.TemporaryDirectory() as directory:
        for library in libraries:
            for original, copy in create_inputs(library, Path(directory), arguments.seed):
                counts = prove_copy(copy, arguments.timeout)
                counts["compiling"] = int(is_compilable(copy))
                totals += counts + Counter(files=1)
                print(original.relative_to(library.parent), dict(counts), flush=True)
    print(f"{totals['compiling']} of {totals['files']} files still compile.", dict(totals))
    sys.exit(totals["compiling"] < totals["files"] or totals["failed_runs"] > 0)


if __name__ == "__main__":
    main()
