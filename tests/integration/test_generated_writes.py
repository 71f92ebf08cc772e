"""On generated files, writing proofs keeps the file compiling and changes only its holes."""

import itertools
import random
import re

import pytest
from helpers import is_compilable, limit_tactic_calls, write_files

import whytac

# In a template, `«...»` marks the text that proving may change.
EDITABLE = re.compile("«(.*?)»", re.DOTALL)
COMMENTS = ["", "", " (* admit. *)", ' (* "*)" Admitted. (* Qed. *) *)', "\n(* é *)\n"]
CONJUNCTIONS = ["True /\\ 1 = 1", "(forall b, orb b b = b) /\\ 2 <= 3", "0 = 0 /\\ 0 = 1"]
# `§` marks where a comment may go.
PROOFS = [
    "«»§ «Admitted»§.",
    "\n«Proof».«»§\n«Admitted».",
    "\n«Proof». split.§\n- «admit.»§\n- «give_up.»\n«Admitted».",
    "\n«Proof». split. { «admit.» }§ «admit.» «Admitted».",
    "\n«Proof». split;§ «admit». «Admitted».",
    "\n«Proof». split; [ «admit» |§ «admit» ]. «Admitted».",
    "\n«Proof». assert (3 = 3) by «admit». split. 2: «admit».«» «Admitted».",
    "\n«Proof». split. «postpone.»§ «postpone.» «Admitted».",
    "\n«Proof». split. «admit.»§ Abort.",
]


class FileGenerator:
    """Generates the template of a file that compiles."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"x{index}" for index in itertools.count())

    def generate_file(self):
        kinds = [
            *(self.generate_lemma, self.generate_definition, self.generate_shared_evar),
            *(self.generate_nested, self.generate_section, self.generate_module),
        ]
        self.random.shuffle(kinds)
        text = "Set Nested Proofs Allowed.\nLtac postpone := admit.\n"
        text += "\n".join(generate() for generate in kinds) + "\n"
        return re.sub("§", lambda _match: self.random.choice(COMMENTS), text)

    def generate_lemma(self):
        statement = self.random.choice(CONJUNCTIONS)
        return f"Lemma {next(self.names)} : {statement}.{self.random.choice(PROOFS)}"

    def generate_definition(self):
        name = next(self.names)
        return self.random.choice(
            [
                f"Definition {name} : nat -> bool.§ Admitted.",
                f"Definition {name} : nat. Proof. exact 0.§ Admitted.",
                f"Definition {name} : {{ n | n = 1 }}. «Proof». exists 1.«»§ «Admitted».",
            ]
        )

    def generate_shared_evar(self):
        second = self.random.choice(["n = 1", "n = 2", "n = 7"])
        statement = f"Lemma {next(self.names)} : exists n, n <= 2 /\\ {second}."
        return f"{statement} «Proof». eexists. split.§ - «admit.» - «admit.» «Admitted»."

    def generate_nested(self):
        statement = f"Lemma {next(self.names)} : True /\\ 4 = 4."
        inner = self.generate_lemma()
        return f"{statement} «Proof». split. «admit.»\n{inner}\n«admit.» «Admitted»."

    def generate_section(self):
        section, name = next(self.names), next(self.names)
        return f"""Section {section}. Variable n : nat. Hypothesis positive : n > 0.
            Lemma {name} : n = n /\\ True.{self.random.choice(PROOFS[:-1])}
            {self.generate_nested() if self.random.random() < 0.5 else self.generate_lemma()}
            End {section}. Check {name} 1 (le_n 1)."""

    def generate_module(self):
        name = next(self.names)
        body = self.random.choice([self.generate_lemma, self.generate_section])()
        return f"Module {name}.§\n{body}\nEnd {name}."


def matches_template(text, template):
    """Return whether `text` has all fixed parts of `template`, in order and up to both ends."""
    first, *middle, last = EDITABLE.split(template)[::2]
    offset = len(first)
    for part in middle:
        if (offset := text.find(part, offset)) < 0:
            return False
        offset += len(part)
    return text.startswith(first) and text[offset:].endswith(last)


@pytest.mark.parametrize("seed", range(4))
def test_writing_keeps_a_file_compiling_and_changes_only_holes(tmp_path, seed):
    template = FileGenerator(seed).generate_file()
    path = write_files(tmp_path, {"Generated.v": EDITABLE.sub(r"\1", template).encode()})
    assert is_compilable(path)
    with whytac.Session(path) as session, limit_tactic_calls(100):
        results = session.prove(write=True, timeout=30)
    assert any(result.written for result in results)
    assert matches_template(path.read_text(), template)
    assert is_compilable(path)
