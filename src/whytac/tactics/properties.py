"""The table of what whytac knows about Coq's standard tactics and tactic keywords.

Kernel modules must not import this one: every edit here would recompile them.
"""

from collections.abc import Collection, Iterable
from enum import Flag, IntEnum, auto

from whytac.tactics.lexer import get_tactic_name, get_token_texts


class TacticProperty(Flag):
    """A fact about every tactic in which a given keyword occurs."""

    NONE = 0
    # Can turn a provable goal into an unprovable one.
    UNSAFE = auto()
    # Takes no argument and often closes a goal, so `suggest` tries it whatever its rank.
    CLOSER = auto()
    # In `TACTIC; REST`, may take `REST` as part of its last argument.
    TAKES_SEQUENCE = auto()
    # The three automation levels above `AutomationLevel.ELEMENTARY`.
    COMPOUND = auto()
    SEARCH = auto()
    SOLVER = auto()


class AutomationLevel(IntEnum):
    """How much a tactic does by itself. Of two with the same result, the lower is preferred."""

    ELEMENTARY = 0
    COMPOUND = 1
    SEARCH = 2
    SOLVER = 3


# Closers are tried in the order in which they stand here.
_KEYWORDS = {
    TacticProperty.UNSAFE: """
        clear clearbody exfalso elimtype absurd contradict left right constructor econstructor
        exists transitivity etransitivity f_equal assert eassert cut enough replace have suff
        suffices""",
    TacticProperty.CLOSER: """
        assumption reflexivity discriminate contradiction auto congruence lia tauto""",
    TacticProperty.TAKES_SEQUENCE: "now by intuition firstorder let fun || + have =>",
    TacticProperty.COMPOUND: """
        trivial contradiction now easy try repeat by done inversion elim setoid_rewrite""",
    TacticProperty.SEARCH: "auto eassumption congruence tauto solve first",
    TacticProperty.SOLVER: "eauto lia ring field lra intuition firstorder nia nra order",
}
_LEVELS = {
    TacticProperty.COMPOUND: AutomationLevel.COMPOUND,
    TacticProperty.SEARCH: AutomationLevel.SEARCH,
    TacticProperty.SOLVER: AutomationLevel.SOLVER,
}


def get_keywords(tactic_property: TacticProperty) -> tuple[str, ...]:
    """Return the keywords that have the single property `tactic_property`, in table order."""
    return tuple(_KEYWORDS[tactic_property].split())


def _combine_properties(properties: Iterable[TacticProperty]) -> TacticProperty:
    """Return the union of `properties`."""
    return TacticProperty(sum({member.value for flags in properties for member in flags}))


_PROPERTIES_BY_KEYWORD = {
    keyword: _combine_properties(flag for flag in _KEYWORDS if keyword in get_keywords(flag))
    for keyword in " ".join(_KEYWORDS.values()).split()
}


def get_properties(tactic: str, hypothesis_names: Collection[str] = ()) -> TacticProperty:
    """Return the union of the properties of the keywords in `tactic`.

    An argument in `hypothesis_names` is no keyword: a hypothesis may be called `left` or `absurd`.
    """
    keywords = {*get_token_texts(tactic)}.difference(hypothesis_names) | {get_tactic_name(tactic)}
    return _combine_properties(
        _PROPERTIES_BY_KEYWORD.get(word, TacticProperty.NONE) for word in keywords
    )


def is_unsafe(tactic: str, hypothesis_names: Collection[str] = ()) -> bool:
    """Return whether `tactic` can turn a provable goal into an unprovable one."""
    return TacticProperty.UNSAFE in get_properties(tactic, hypothesis_names)


def takes_sequence(tactic: str) -> bool:
    """Return whether `tactic` needs parentheses to be followed by `; REST`."""
    return TacticProperty.TAKES_SEQUENCE in get_properties(tactic)


def get_automation_level(tactic: str, hypothesis_names: Collection[str] = ()) -> AutomationLevel:
    """Return the highest automation level among the keywords of `tactic`."""
    properties = get_properties(tactic, hypothesis_names)
    levels = (level for flag, level in _LEVELS.items() if flag in properties)
    return max(levels, default=AutomationLevel.ELEMENTARY)


def parenthesize_tactic(tactic: str) -> str:
    """Return `tactic` in parentheses, with a space where `*)` would end a comment."""
    return f"({tactic}{' ' * tactic.endswith('*')})"
