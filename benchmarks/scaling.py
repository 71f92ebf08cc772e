"""Measure how the CPU time of a first whole-file `suggest` grows with the file.

python benchmarks/scaling.py [--proofs N...] [--holes N...]

`--proofs N` puts N short proofs before one hole. `--holes N` alternates N proofs with N holes.
Times are user plus system seconds, with child processes. The kernels, the model index and the
library lemmas are cached beforehand, and nothing is cached for the measured file.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from whytac.coq.project import installation

PROOFS = (
    "Lemma p{0} : forall n : nat, n + {1} = n + {1}.\nProof. intros n. reflexivity. Qed.\n",
    "Lemma p{0} (A B : Prop) : A /\\ B -> B /\\ A.\nProof. intros [a b]. split; assumption. Qed.\n",
    "Lemma p{0} : forall n : nat, n <= {1} + n -> True.\nProof. auto. Qed.\n",
)
HOLE = "Lemma h{0} (A B : Prop) : A -> B -> A /\\ B.\nProof.\nAdmitted.\n"


def format_proof(index):
    """Return a short proof whose name and form depend on `index`."""
    return PROOFS[index % len(PROOFS)].format(index, index % 10)


def measure_command(command, directory):
    """Run `command` in `directory`, and return its CPU seconds and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def measure_source(source, hole_count):
    """Return the CPU seconds of a plain compile of `source`, and of `suggest` at its holes."""
    with tempfile.TemporaryDirectory() as directory:
        # A new name gives a new key in the recording cache.
        name = f"Scaling{uuid.uuid4().hex}.v"
        Path(directory, name).write_text(source)
        suggest = [sys.executable, "-m", "whytac", "suggest", "--json", name]
        suggest_seconds, output = measure_command(suggest, directory)
        assert len(json.loads(output)["goals"]) == hole_count
        compiler = installation.find_installation().get_command("compile")
        return measure_command([*compiler, name], directory)[0], suggest_seconds


def main():
    """Print one table row for each size on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proofs", type=int, nargs="*", default=[150, 1500])
    parser.add_argument("--holes", type=int, nargs="*", default=[30, 300])
    arguments = parser.parse_args()
    measure_source(format_proof(0) + HOLE.format(0), hole_count=1)
    cases = [(count, 1) for count in arguments.proofs]
    cases += [(count, count) for count in arguments.holes]
    print("| Proofs | Holes | Compile (s) | Suggest (s) | Ratio |\n|---|---|---|---|---|")
    for proof_count, hole_count in cases:
        source = "".join(
            format_proof(index) + (HOLE.format(index) if index >= proof_count - hole_count else "")
            for index in range(proof_count)
        )
        compile_seconds, suggest_seconds = measure_source(source, hole_count)
        figures = compile_seconds, suggest_seconds, suggest_seconds / compile_seconds
        cells = proof_count, hole_count, *(f"{figure:.1f}" for figure in figures)
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
