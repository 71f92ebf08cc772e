"""The axioms and the admitted lemmas that a proof depends on."""

import functools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from whytac.base.files import read_source
from whytac.coq.listings import parse_axioms, parse_listed_names
from whytac.coq.recording.document import Document
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence, split_sentences
from whytac.coq.verifier import ProofVerifier
from whytac.corpus.symbols import get_base_name
from whytac.proving.data_goals import is_inhabited_data
from whytac.tactics.lexer import NAME_PATTERN, get_token_texts, is_name

# Coq gives an admitted constant the kind of a conjecture.
_SEARCH_ADMITTED = "Search is:Conjecture."
_QUALIFIED_NAME = rf"{NAME_PATTERN}(?:\.{NAME_PATTERN})*"
_CONSTANT_PATH = re.compile(rf"Constant\s+({_QUALIFIED_NAME})")
# An existential variable, or a label in its instance, as in `?Goal@{n:=0}`.
_EVAR_NAME = re.compile(rf"\?{NAME_PATTERN}|{NAME_PATTERN}:=")
_PROBE_NAME = "whytac_probe"
_CONJECTURE_KEYWORDS = frozenset({"Conjecture", "Conjectures"})
_AXIOM_KEYWORDS = frozenset(
    {"Axiom", "Axioms", "Parameter", "Parameters", "Hypothesis", "Variable", "Context", "Declare"}
)
_PROOF_KEYWORDS = commands.THEOREM_KEYWORDS | {"Definition", "Fixpoint", "Instance"}


class AssumptionsUnavailableError(Exception):
    """Coq could not list the assumptions of a proof."""


class Assumptions(NamedTuple):
    """The `names` of all axioms and admitted constants, and the `admitted` lemmas among them."""

    names: list[str]
    admitted: list[str]


def list_admitted_names(document: Document) -> set[str]:
    """Return the shortest names of the admitted constants in scope in `document`."""
    return set(parse_listed_names(document.send(_SEARCH_ADMITTED, persistent=False).output))


class AssumptionAnalyzer:
    """Lists assumptions in the current state of `verifier`, whose queries must be configured.

    `sentences` are those of the file, which is the library `library`. `sources` maps the other
    libraries of the project to their source files.
    """

    def __init__(
        self,
        verifier: ProofVerifier,
        sentences: Sequence[Sentence],
        library: str,
        sources: Mapping[str, Path],
    ) -> None:
        self._send, self._sentences = verifier.send, sentences
        self._library, self._sources = library, sources

    def define_probe(self, text: str) -> str:
        """Define a constant that uses each global in the term `text`, and return its name.

        `Print Assumptions` needs a constant, which an unfinished proof does not have. No proof
        may be open, because its hypotheses would count as globals.
        """
        tokens = dict.fromkeys(get_token_texts(_EVAR_NAME.sub("", text)))
        names = [name for name in tokens if is_name(name) and self._is_global(name)]
        body = "".join(f"let _ := @{name} in " for name in names)
        if error := self._send(f"Definition {_PROBE_NAME} := {body}Prop.").error:
            raise AssumptionsUnavailableError(error)
        return _PROBE_NAME

    def _is_global(self, name: str) -> bool:
        """Return whether `name` refers to a global or to a section variable."""
        return self._send(f"Check let _ := @{name} in Prop.").error is None

    def list_assumptions(self, constant: str) -> Assumptions:
        """Return the assumptions of `constant`, direct or not."""
        reply = self._send(f"Print Assumptions {constant}.")
        if reply.error:
            raise AssumptionsUnavailableError(reply.error)
        names = parse_axioms(reply.output)
        conjectures = parse_listed_names(self._send(_SEARCH_ADMITTED).output) if names else []
        admitted = [
            name
            for name in names
            if self._is_admitted(name, conjectures) and not is_inhabited_data(self._send, name)
        ]
        return Assumptions(names=names, admitted=admitted)

    def find_conditional_names(self, names: Iterable[str]) -> set[str]:
        """Return those of `names` that are globals and depend on an admitted lemma."""
        return {
            name for name in names if self._is_global(name) and self.list_assumptions(name).admitted
        }

    def _is_admitted(self, name: str, conjectures: Collection[str]) -> bool:
        """Return whether the assumption `name` was admitted rather than declared.

        `conjectures` holds the names that Coq finds for `_SEARCH_ADMITTED`.
        """
        located = _CONSTANT_PATH.search(self._send(f"Locate Term {name}.").output)
        # A name that a module's signature hides cannot be located, and is printed in full.
        path = located[1] if located else name
        keywords = _find_declaring_keywords(self._get_sentences(path), get_base_name(path))
        if name in conjectures:
            return not keywords or not keywords <= _CONJECTURE_KEYWORDS
        # `Search` misses blacklisted names, and sees only the signature of a sealed module.
        return bool(keywords) and keywords <= _PROOF_KEYWORDS

    def _get_sentences(self, path: str) -> Sequence[Sentence]:
        """Return the sentences of the project's library that holds the constant at `path`."""
        while path := path.rpartition(".")[0]:
            if path == self._library:
                return self._sentences
            if path in self._sources:
                return _split_source(read_source(self._sources[path]))
        return []


_split_source = functools.lru_cache(maxsize=16)(split_sentences)


def _find_declaring_keywords(sentences: Iterable[Sentence], name: str) -> set[str]:
    """Return the keywords of the `sentences` that declare `name` outside any module type."""
    keywords, signature = set(), None
    for sentence in sentences:
        if name not in sentence.text and not sentence.text.startswith(("Module", "End")):
            continue
        keyword, tokens = sentence.keyword, get_token_texts(sentence.text)
        if signature:
            signature = None if tokens[:2] == ["End", signature] else signature
        elif tokens[:2] == ["Module", "Type"] and ":=" not in tokens:
            signature = tokens[2]
        elif keyword in _AXIOM_KEYWORDS | _CONJECTURE_KEYWORDS:
            if name in get_token_texts(sentence.text.partition(":")[0]):
                keywords.add(keyword)
        elif keyword in _PROOF_KEYWORDS and name in tokens[tokens.index(keyword) + 1 :][:1]:
            keywords.add(keyword)
    return keywords
