"""Where a suggestion goes in the source, given the cursor, and the text that it becomes."""

import bisect
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from whytac.context import locations
from whytac.context.locations import ProofLocation
from whytac.coq.syntax import commands
from whytac.coq.syntax.sentences import Sentence
from whytac.service.records import Suggestion, TextEdit
from whytac.tactics.lexer import Token, get_token_texts
from whytac.tactics.properties import takes_sequence

# The start of one tactic. Anything longer, or with a comment, is not a completion's to replace.
_TYPED_PREFIX = re.compile(r"[^\r\n;:\"(\[]+")
_LINE_END = re.compile(r"[ \t]*(?:[\r\n]|\Z)")


class EditSite(NamedTuple):
    """The range from `start` to `end` that a suggestion replaces.

    It is before the sentence at `sentence_index` or, with `is_in_sentence`, a part of it: its
    `admit`, or else the start of a tactic that is being typed.
    """

    sentence_index: int
    start: int
    end: int
    is_in_sentence: bool = False
    admit: Token | None = None
    # How many goals reach `admit`.
    goal_count: int = 1


def find_sentence_index(sentences: Sequence[Sentence], offset: int) -> int:
    """Return the number of complete `sentences` that end at or before `offset`."""
    index = bisect.bisect_right(sentences, offset, key=lambda sentence: sentence.end)
    return index - (index > 0 and not sentences[index - 1].is_complete)


def is_in_comment_or_string(source: str, sentences: Sequence[Sentence], offset: int) -> bool:
    """Return whether `offset` is inside a comment or a string of `source`."""
    index = find_sentence_index(sentences, offset)
    tokens = get_token_texts(source[sentences[index - 1].end if index else 0 : offset])
    last = tokens[-1] if tokens else ""
    return (
        last == "(*"
        or last.count('"') == 1
        # Between the characters of `(*`, or of `""`, which is a quote inside a string.
        or (offset > 0 and source[offset - 1 : offset + 1] in ("(*", '""'))
    )


def snap_to_admit(source: str, sentences: Sequence[Sentence], offset: int) -> int:
    """Return the start of the next sentence on the line if it has an `admit`, or else `offset`.

    Only blanks and bullets may lie between.
    """
    position = offset
    for sentence in itertools.islice(sentences, find_sentence_index(sentences, offset), None):
        if source[position : sentence.start].strip(" \t"):
            break
        if not sentence.is_bullet_or_brace or sentence.text == "}":
            return max(offset, sentence.start) if locations.find_admits(sentence) else offset
        position = sentence.end
    return offset


def find_edit_site(
    sentences: Sequence[Sentence], location: ProofLocation, offset: int, *, is_completion: bool
) -> EditSite | None:
    """Return where the suggestions at `location` go for a cursor at `offset`, or None.

    At an `admit`, the site is that token. For a cursor inside a sentence it is the start of the
    sentence, or with `is_completion` the part of the sentence that was typed before `offset`.
    """
    index = location.sentence_index
    if admit := location.admit:
        return EditSite(
            sentence_index=index,
            start=sentences[index].start + admit.start,
            end=sentences[index].start + admit.end,
            is_in_sentence=True,
            admit=admit,
            goal_count=len(location.goal_indices),
        )
    following = sentences[index] if index < len(sentences) else None
    # `location` may be after the cursor, because it moves past a `Proof`.
    start = max(offset, sentences[index - 1].end)
    if _precedes_proof_command(sentences, index):
        return None
    if following is None or start <= following.start:
        return EditSite(sentence_index=index, start=start, end=start)
    if not is_completion:
        return EditSite(sentence_index=index, start=following.start, end=following.start)
    prefix, rest = (
        following.text[: offset - following.start],
        following.text[offset - following.start :],
    )
    is_at_end = rest == "." or _LINE_END.match(rest) or _starts_with_command(rest)
    if following.keyword in commands.COMMAND_KEYWORDS or following.is_bullet_or_brace:
        return None
    if not (is_at_end and _TYPED_PREFIX.fullmatch(prefix)):
        return None
    end = offset + (rest == ".")
    return EditSite(sentence_index=index, start=following.start, end=end, is_in_sentence=True)


def _precedes_proof_command(sentences: Sequence[Sentence], index: int) -> bool:
    """Return whether the open proof has a `Proof` from `sentences[index]` on.

    That sentence may be an unfinished tactic that runs into the `Proof`.
    """
    boundaries = commands.PROOF_TERMINATORS | commands.THEOREM_KEYWORDS
    rest = itertools.takewhile(lambda s: s.keyword not in boundaries, sentences[index:])
    return any(s.keyword != "Show" and "Proof" in get_token_texts(s.text) for s in rest)


def _starts_with_command(text: str) -> bool:
    """Return whether `text` is white space and then a command, such as `Qed`."""
    return text[:1].isspace() and any(
        word in commands.COMMAND_KEYWORDS for word in get_token_texts(text)[:1]
    )


def is_site_malformed(site: EditSite, sentences: Sequence[Sentence]) -> bool:
    """Return whether `site` is in a sentence that has no period yet, and runs into a command."""
    if not site.is_in_sentence or site.admit:
        return False
    sentence = sentences[site.sentence_index]
    return not sentence.is_complete or _starts_with_command(
        sentence.text[site.end - sentence.start :]
    )


def build_suggestion_edit(
    source: str,
    sentences: Sequence[Sentence],
    site: EditSite,
    suggestion: Suggestion,
    bullets: Sequence[str],
) -> tuple[TextEdit, list[str]]:
    """Return the edit that puts `bullets` and `suggestion` at `site`, and the resulting sentences.

    Those replace the site's sentence if `site.is_in_sentence`, and otherwise go before it.
    """
    texts = [*bullets, f"{suggestion.tactic}."]
    if not site.admit:
        leading = " " if source[site.start - 1 : site.start].strip() else ""
        trailing = " " if source[site.end : site.end + 1].strip() else ""
        edit = TextEdit(start=site.start, end=site.end, text=leading + " ".join(texts) + trailing)
        rest = source[site.end : sentences[site.sentence_index].end] if site.is_in_sentence else ""
        return edit, [*texts, rest] if rest.strip() else texts
    sentence = sentences[site.sentence_index]
    if not locations.is_bare_admit(sentence, site.admit):
        text = _format_nested_tactic(suggestion, site.admit.text, site.goal_count)
        edit = TextEdit(start=site.start, end=site.end, text=text)
        return edit, [locations.replace_admit(sentence, site.admit, text).text]
    # Each new goal gets an `admit`, so that the rest of the proof sees the same goals.
    subgoal_count, admit_sentence = len(suggestion.leaves or []), f"{site.admit.text}."
    texts += [admit_sentence] if subgoal_count == 1 else ["{", admit_sentence, "}"] * subgoal_count
    if subgoal_count > 1:
        return TextEdit(start=site.start, end=sentence.end, text=" ".join(texts)), texts
    edit = TextEdit(start=site.start, end=site.end, text=" ".join(texts).removesuffix("."))
    return edit, [*texts[:-1], texts[-1].removesuffix(".") + source[site.end : sentence.end]]


def _format_nested_tactic(suggestion: Suggestion, admit: str, goal_count: int) -> str:
    """Return the tactic that replaces a nested `admit`, which `goal_count` goals reach."""
    tactic = suggestion.tactic
    if goal_count > 1:
        return f"(try ({tactic}); {admit})"
    if not suggestion.leaves:
        return f"({tactic})" if " " in tactic else tactic
    return f"(({tactic}); {admit})" if takes_sequence(tactic) else f"({tactic}; {admit})"
