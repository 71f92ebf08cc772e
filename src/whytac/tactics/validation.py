"""Validation of tactic text before it is run. Models and corpora are untrusted input."""

import functools
import re

from whytac.tactics.lexer import is_name, tokenize

REJECTION_MESSAGE = "whytac runs only single tactics that go through Coq's kernel"
MAX_TACTIC_LENGTH = 20_000
# These bypass the kernel, can yield a proof that `Qed` rejects, or have effects outside the proof.
FORBIDDEN_TACTICS = {
    *("admit", "give_up", "shelve", "fix", "cofix", "native_compute", "Admitted", "Abort"),
    *("external", "ltac2", "elpi", "transparent_abstract", "debug", "Redirect"),
}
_RECORDER_MESSAGE_PREFIX = "#w"
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_SENTENCE_END = re.compile(r"\.(?:\s|$)")


@functools.lru_cache(maxsize=2**14)
def is_allowed_tactic(tactic: str) -> bool:
    """Return whether `tactic` is a single one-line tactic that uses none of `FORBIDDEN_TACTICS`.

    It must have no sentence terminator and only balanced brackets, so that it remains one tactic
    when it is embedded in a command.
    """
    if len(tactic) > MAX_TACTIC_LENGTH or not tactic.isprintable():
        return False
    # A comment could hide tokens from the checks below.
    if "(*" in tactic or _RECORDER_MESSAGE_PREFIX in tactic:
        return False
    expected_brackets, has_name = [], False
    for text, _, end in tokenize(tactic):
        is_unterminated_string = text[0] == '"' and (len(text) == 1 or text[-1] != '"')
        ends_sentence = text in (".", "...") and _SENTENCE_END.match(tactic, end - 1)
        base_name = text.rpartition(".")[2]
        is_forbidden = base_name in FORBIDDEN_TACTICS or base_name.endswith("_no_check")
        if is_unterminated_string or ends_sentence or is_forbidden:
            return False
        if text in _CLOSING_BRACKETS:
            expected_brackets.append(_CLOSING_BRACKETS[text])
        elif text in _CLOSING_BRACKETS.values() and (
            not expected_brackets or expected_brackets.pop() != text
        ):
            return False
        has_name = has_name or is_name(text)
    return has_name and not expected_brackets
