"""Tracking which of a file's own lemmas are in scope in which of its proofs.

Listing the names in scope is slow, so it is done once at the end of each segment: a run of
sentences in which names are only added. Each new name is then attributed to the command that
declared it. Where that is uncertain the latest candidate is taken, so that a lemma is never in
scope in its own proof or in an earlier one.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from whytac.coq.protocol import UnreadableStateError
from whytac.coq.recording import lemmas
from whytac.coq.recording.state_parser import StateParser
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence, iterate_command_tokens
from whytac.corpus.builder import UNBOUNDED

# In place of a statement: the name is in scope but is not a readable lemma, or is out of scope.
_NOT_A_LEMMA, _OUT_OF_SCOPE = -1, -2
_OBLIGATION_INFIX = "_obligation_"


class _Block(NamedTuple):
    """An open section or module, with the builder's count of scope changes at its start."""

    name: str
    is_section: bool
    first_change: int


class Scope(NamedTuple):
    """The open sections and modules, and the current segment."""

    blocks: tuple[_Block, ...] = ()
    # The history index of the segment's first sentence, and the number of proofs saved before it.
    start: int = 0
    first_proof: int = 0
    # An `End` may have generalized the statements from this scope change of the builder on.
    first_stale_change: int = UNBOUNDED
    # The history index of the last sentence that may have changed names or open proofs.
    last_change_index: int = 0

    @property
    def sections(self) -> tuple[str, ...]:
        """The names of the open sections, outermost first."""
        return tuple(block.name for block in self.blocks if block.is_section)

    def clear_staleness(self) -> Scope:
        """Return this scope with every statement in the builder considered current."""
        return self._replace(first_stale_change=UNBOUNDED)

    def apply_command(self, sentence: Sentence, change_count: int) -> Scope:
        """Return the scope after `sentence`, when the builder has `change_count` scope changes."""
        if sentence.keyword not in commands.BLOCK_KEYWORDS:
            return self
        keyword, *tokens = iterate_command_tokens(sentence.text)
        name = next(token for token in tokens if token not in ("Type", "Import", "Export"))
        if keyword != "End":
            block = _Block(name=name, is_section=keyword == "Section", first_change=change_count)
            return self._replace(blocks=(*self.blocks, block))
        # `Module M := N.` has no `End`, so it is dropped with the block around it.
        for depth, block in reversed(list(enumerate(self.blocks))):
            if block.name == name:
                first_stale_change = min(self.first_stale_change, block.first_change)
                return self._replace(
                    blocks=self.blocks[:depth], first_stale_change=first_stale_change
                )
        return self


class _NewName(NamedTuple):
    """A name that is in scope from proof `since` on. `statement` is None unless it is a lemma."""

    since: int
    name: str
    statement: str | None


class ScopeSnapshot(NamedTuple):
    """The names that a segment removed from the scope, and those that it added or changed."""

    removed: list[str]
    added: list[_NewName]


class DeclarationIndex:
    """The first proof in which each name of a segment is in scope.

    Each of `declarations` is the names that a command declares, or None if they are unknown, with
    the number of proofs saved once it is complete. `first_proof` is that number at the start.
    """

    def __init__(
        self, declarations: Sequence[tuple[list[str] | None, int]], first_proof: int
    ) -> None:
        self.declared: dict[str, int] = {}
        self._first_proof = self._after_unknown_commands = first_proof
        for names, proof_count in declarations:
            if names is None:
                self._after_unknown_commands = proof_count
            for name in names or ():
                self.declared[name] = proof_count
                # A `Program` definition exists only after its last obligation.
                self.declared[name.partition(_OBLIGATION_INFIX)[0]] = proof_count

    def get_first_proof(self, name: str, was_in_scope: bool) -> int:
        """Return the index of the first proof in which `name` is certainly in scope."""
        if name in self.declared:
            return self.declared[name]
        # A qualified name comes from a module that ended before the segment.
        if was_in_scope or "." in name:
            return self._first_proof
        stems = (name[:index] for index, character in enumerate(name) if character == "_")
        return max([self._after_unknown_commands, *(self.declared.get(stem, 0) for stem in stems)])


def take_snapshot(
    scope: Scope, declarations: Sequence[tuple[list[str] | None, int]], parser: StateParser
) -> ScopeSnapshot:
    """Return the file's names that Coq has added or removed relative to `parser.builder`.

    `declarations` are those of the segment of `scope`, as `DeclarationIndex` takes them.
    """
    coq, builder = parser.coq, parser.builder
    index = DeclarationIndex(declarations, scope.first_proof)
    visible = set(lemmas.search_names(coq, "outside", lemmas.list_loaded_libraries(coq)))
    known = {name for name, term in builder.get_declarations().items() if term != _OUT_OF_SCOPE}
    stale = builder.get_declarations(scope.first_stale_change).keys() | index.declared.keys()
    names = sorted(visible - (known - stale))
    statements = {lemma.name: lemma.statement for lemma in lemmas.query_statements(coq, names)}
    added = (
        _NewName(
            since=index.get_first_proof(name, was_in_scope=name in known),
            name=name,
            statement=statements.get(name),
        )
        for name in names
    )
    return ScopeSnapshot(removed=sorted(known - visible), added=sorted(added))


def declare_lemmas(snapshot: ScopeSnapshot, scope: Scope, parser: StateParser) -> None:
    """Add the changes in `snapshot`, taken in the segment of `scope`, to the parser's builder."""
    builder = parser.builder
    known = builder.get_declarations()
    for name in snapshot.removed:
        builder.declare_lemma(name, _OUT_OF_SCOPE, scope.first_proof)
    parser.resolve_names(entry.statement for entry in snapshot.added if entry.statement)
    for since, name, statement in snapshot.added:
        term = _NOT_A_LEMMA
        if statement:
            with suppress(UnreadableStateError):
                term = parser.parse_statement(statement, builder)
        if known.get(name) != term:
            builder.declare_lemma(name, term, since)
