"""Chooses the recorded steps that use a suggestion's tactic for the same purpose."""

from whytac.coq.recording.document import Document
from whytac.coq.versions import canonicalize_library
from whytac.corpus.locations import Precedent
from whytac.corpus.tables import CorpusFile
from whytac.ranking.ranker import RankedTactic, Ranking, RecordedStep
from whytac.suggesting.libraries import find_defining_libraries
from whytac.tactics.lexer import get_token_texts, normalize_tactic
from whytac.tactics.templates import SlotKind, TemplateInstance

_MAX_PRECEDENTS = 2


def get_global_name(instance: TemplateInstance) -> str | None:
    """Return the lemma or definition that `instance` is about, if there is one."""
    arguments = zip(instance.template.slots, instance.arguments, strict=False)
    return next((name for slot, name in arguments if slot == SlotKind.GLOBAL), None)


def select_precedents(
    document: Document, ranking: Ranking, ranked: RankedTactic, *, closes_goal: bool | None
) -> list[Precedent]:
    """Return the best steps, from distinct proofs, whose authors wrote the tactic `ranked`.

    They name the same global, and agree with `closes_goal` unless that is None.
    """
    name = get_global_name(ranking.get_template_instance(ranked))
    library = find_defining_libraries(document, [name]).get(name, "") if name else ""
    library_file = CorpusFile(library=canonicalize_library(library))

    def is_equivalent(step: RecordedStep) -> bool:
        """Return whether `step`, whose label has the same template, may be shown."""
        # The label may be a simpler tactic that would also have worked.
        if normalize_tactic(step.precedent.tactic) != normalize_tactic(step.written_tactic):
            return False
        if closes_goal is not None and closes_goal != (step.subgoal_count == 0):
            return False
        if name is None:
            return True
        # A user's own `app_nil_r` is not the one in a library proof. Standard names are trusted,
        # because versions define them in different files.
        is_visible = library_file.library in (step.file.library, *step.file.requires)
        is_same_global = is_visible or library_file.is_standard
        return is_same_global and name in get_token_texts(step.precedent.tactic)

    precedents: dict[tuple[str, str], Precedent] = {}
    for step in filter(is_equivalent, ranking.find_similar_steps(ranked)):
        precedents.setdefault((step.precedent.file, step.precedent.lemma), step.precedent)
        if len(precedents) == _MAX_PRECEDENTS:
            break
    return list(precedents.values())
