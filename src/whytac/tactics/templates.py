"""Tactic templates: `rewrite IHn in H0` is `rewrite $H in $H2` with two arguments.

The slot `$H` takes a hypothesis that is a proposition, `$x` one that is data, and `$L` the lemma
or definition that is the tactic's main argument. `$b2` is the name of the goal's second binder.
Any other name that a tactic introduces is made fresh when the template is instantiated.
"""

import functools
import itertools
import re
from collections.abc import Container, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from whytac.base.hashing import hash_text
from whytac.tactics.lexer import Token, normalize_tactic, splice_text
from whytac.tactics.roles import INTRO_TACTICS, TokenRole, assign_token_roles


class SlotKind(IntEnum):
    """The kind of argument that a template slot takes."""

    NONE = 0
    PROPOSITION = 1
    VARIABLE = 2
    GLOBAL = 3


class PremiseUsage(IntEnum):
    """How a tactic uses its global, which determines the part of it that must match the goal."""

    CONCLUSION = 0
    LEFT = 1
    RIGHT = 2
    DEFINITION = 3
    OTHER = 4


MAX_SLOTS, MAX_BINDERS = 6, 31
# Stored rules contain these names.
SLOT_NAMES = {
    SlotKind.PROPOSITION: ("H", "H2", "H3", "H4", "H5", "H6"),
    SlotKind.VARIABLE: ("x", "y", "z", "u", "v", "w"),
    SlotKind.GLOBAL: ("L",),
}
_SLOT_KIND_BY_NAME = {name: kind for kind, names in SLOT_NAMES.items() for name in names}
# `$$` escapes a dollar sign of the original tactic.
_PLACEHOLDER = re.compile(r"\$(\$|\w+)")
_BINDER_PLACEHOLDER = re.compile(r"b[1-9]\d?")
_DEFAULT_HYPOTHESIS_NAME = re.compile(r"H\d*")
_VERBATIM_ROLES = (TokenRole.OTHER, TokenRole.TACTIC_NAME)


class Template(NamedTuple):
    """A tactic with placeholders, and the properties that `parse_template` derives from it."""

    text: str
    # A hash of `text` that ignores whitespace.
    key: int
    slots: tuple[SlotKind, ...]
    slot_names: tuple[str, ...]
    # The prefix that similar templates share, such as `destruct $H ...`. Its rules apply to all.
    family: str
    # Bit `i` is set if the template names the goal's binder `i`.
    binder_mask: int
    # The number of top-level intro patterns of an `intros`; 0 for other tactics.
    introduced_count: int
    usage: PremiseUsage
    token_count: int


class TemplateInstance(NamedTuple):
    """A template with one name for each of its slots."""

    template: Template
    arguments: tuple[str, ...]


@functools.lru_cache(maxsize=2**16)
def parse_template(text: str) -> Template:
    """Return the Template of `text`, a tactic that may contain placeholders."""
    placeholders = list(dict.fromkeys(_PLACEHOLDER.findall(text)))
    slot_names = tuple(name for name in placeholders if name in _SLOT_KIND_BY_NAME)[:MAX_SLOTS]
    token_roles = assign_token_roles(text)
    tokens = [token.text for token, _ in token_roles]
    name_prefix = itertools.takewhile(lambda pair: pair[1] == TokenRole.TACTIC_NAME, token_roles)
    tactic_names = [token.text for token, _ in name_prefix]
    is_reversed = "<-" in tokens[: len(tactic_names) + 1]
    binder_mask = sum(
        1 << (int(name[1:]) - 1) for name in placeholders if _BINDER_PLACEHOLDER.fullmatch(name)
    )
    is_intro = not INTRO_TACTICS.isdisjoint(tactic_names)
    uses_global_on_goal = slot_names[:1] == ("L",) and "in" not in tokens
    return Template(
        text=text,
        key=hash_text(normalize_tactic(text)),
        slots=tuple(_SLOT_KIND_BY_NAME[name] for name in slot_names),
        slot_names=slot_names,
        family=_format_family(tokens, tactic_names, slot_names, is_reversed),
        binder_mask=binder_mask % 2**MAX_BINDERS,
        introduced_count=_count_intro_patterns(tokens[len(tactic_names) :]) if is_intro else 0,
        usage=_get_usage(tactic_names, is_reversed) if uses_global_on_goal else PremiseUsage.OTHER,
        token_count=max(len(tokens) - tokens.count("$"), 1),
    )


def _format_family(
    tokens: Sequence[str], tactic_names: Sequence[str], slot_names: Sequence[str], is_reversed: bool
) -> str:
    """Return the family of the template with `tokens`, such as `rewrite <- $H in ...`.

    It keeps the leading `tactic_names`, `<-` if `is_reversed`, the first of `slot_names`, and `in`.
    """
    arguments = [f"${name}" for name in slot_names[:1]]
    if "in" in tokens:
        slot_precedes_in = "$" in tokens[: tokens.index("in")]
        arguments = [*arguments, "in"] if slot_precedes_in else ["in", *arguments]
    return " ".join([*tactic_names, *["<-"] * is_reversed, *arguments, "..."])


def _get_usage(tactic_names: Sequence[str], is_reversed: bool) -> PremiseUsage:
    """Return how the last of `tactic_names` uses its global. `is_reversed` means `<-`."""
    name = tactic_names[-1] if tactic_names else ""
    if name.endswith("rewrite"):
        return PremiseUsage.RIGHT if is_reversed else PremiseUsage.LEFT
    if name in ("apply", "eapply", "exact"):
        return PremiseUsage.CONCLUSION
    return PremiseUsage.DEFINITION if name == "unfold" else PremiseUsage.OTHER


def _count_intro_patterns(tokens: Sequence[str]) -> int:
    """Return the number of top-level items in `tokens`. A bracketed group counts as one."""
    depth = count = 0
    for token in tokens:
        count += depth == 0 and token != "$"
        depth += (token in "([") - (token in ")]")
    return count


def _replace_tokens(text: str, replacements: Sequence[tuple[Token, str]]) -> str:
    """Return `text` with each (token, new text) of `replacements`, in source order, applied."""
    return splice_text(text, ((new, token.start, token.end) for token, new in replacements))


def abstract_tactic(
    tactic: str, is_proposition: Mapping[str, bool], binders: Sequence[str]
) -> TemplateInstance | None:
    """Return `tactic` as a template with arguments, or None if it needs over `MAX_SLOTS` slots.

    `is_proposition` has an entry for each hypothesis name. `binders` are the goal's binder names.
    """
    names = _get_argument_names(tactic)
    hypotheses = tuple((name, is_proposition[name]) for name in names if name in is_proposition)
    binder_indices = tuple(
        (name, binders.index(name)) for name in names if name in binders[:MAX_BINDERS]
    )
    instance, renumbered = _build_instances(tactic, hypotheses, binder_indices)
    if renumbered and instantiate_template(renumbered, is_proposition, binders) == tactic:
        return renumbered
    return instance


@functools.lru_cache(maxsize=2**16)
def _get_argument_names(tactic: str) -> list[str]:
    """Return the identifiers of `tactic` that a placeholder may replace."""
    return [token.text for token, role in assign_token_roles(tactic) if role not in _VERBATIM_ROLES]


@functools.lru_cache(maxsize=2**16)
def _build_instances(
    tactic: str, hypotheses: tuple[tuple[str, bool], ...], binders: tuple[tuple[str, int], ...]
) -> tuple[TemplateInstance | None, TemplateInstance | None]:
    """Return the instance for `tactic`, and a variant with new `H<n>` names renumbered from `H`.

    The variant of `intros H0` is `intros H`; it is None if no name changes. Both are None past
    `MAX_SLOTS`. `hypotheses` has (name, is proposition) pairs, and `binders` (name, index) pairs.
    """
    is_proposition, binder_indices = dict(hypotheses), dict(binders)
    unused_slots = {kind: iter(names) for kind, names in SLOT_NAMES.items()}
    slot_by_argument: dict[str, str] = {}
    default_names: dict[str, str] = {}
    replacements = []
    token_roles = assign_token_roles(tactic)
    for token, role in token_roles:
        name = token.text
        if role in _VERBATIM_ROLES:
            replacements.append((token, name.replace("$", "$$")))
            continue
        needs_slot = name in is_proposition or role == TokenRole.MAIN_ARGUMENT
        if needs_slot and name not in slot_by_argument:
            if len(slot_by_argument) == MAX_SLOTS:
                return None, None
            kind = SlotKind.GLOBAL
            if name in is_proposition:
                kind = SlotKind.PROPOSITION if is_proposition[name] else SlotKind.VARIABLE
            slot_by_argument[name] = next(unused_slots[kind])
        if name in slot_by_argument:
            replacements.append((token, "$" + slot_by_argument[name]))
        elif role == TokenRole.NEW_NAME and name in binder_indices:
            replacements.append((token, f"$b{binder_indices[name] + 1}"))
        elif role == TokenRole.NEW_NAME and _DEFAULT_HYPOTHESIS_NAME.fullmatch(name):
            default_names.setdefault(name, f"H{len(default_names) - 1}" if default_names else "H")
    template = parse_template(_replace_tokens(tactic, replacements))
    instance = TemplateInstance(template=template, arguments=tuple(slot_by_argument))
    if all(old == new for old, new in default_names.items()):
        return instance, None
    replacements += [
        (token, default_names[token.text])
        for token, _ in token_roles
        if token.text in default_names
    ]
    replacements.sort(key=lambda replacement: replacement[0].start)
    return instance, instance._replace(
        template=parse_template(_replace_tokens(tactic, replacements))
    )


def instantiate_template(
    instance: TemplateInstance, context: Container[str], binders: Sequence[str]
) -> str:
    """Return the tactic text of `instance`, for a goal whose binder names are `binders`.

    Other introduced names are renamed, if necessary, to avoid the hypothesis names in `context`.
    """
    text = instance.template.text
    values = dict(zip(instance.template.slot_names, instance.arguments, strict=True))
    values |= {f"b{position}": name for position, name in enumerate(binders, 1)}
    used_names = {values.get(name) for name in _PLACEHOLDER.findall(text)}
    fresh_names: dict[str, str] = {}
    replacements = []
    for token, role in assign_token_roles(text):
        if role != TokenRole.NEW_NAME or text[token.start - 1] == "$":
            continue
        if token.text not in fresh_names:
            stem = token.text.rstrip("0123456789")
            candidates = itertools.chain([token.text], (f"{stem}{n}" for n in itertools.count()))
            fresh_names[token.text] = next(
                name for name in candidates if name not in context and name not in used_names
            )
            used_names.add(fresh_names[token.text])
        replacements.append((token, fresh_names[token.text]))
    renamed_text = _replace_tokens(text, replacements)
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[1]), renamed_text)


@functools.lru_cache(maxsize=2**12)
def generate_intro_templates(is_named: tuple[bool, ...]) -> list[TemplateInstance]:
    """Return an `intros` for each non-empty prefix of the goal's binders, and then one `intro`.

    `is_named[i]` is whether binder `i` has a name. These are generated because a recorded `intros`
    seldom has the right number of names.
    """
    default_names = itertools.chain(["H"], (f"H{suffix}" for suffix in itertools.count()))
    names = [
        f"$b{position}" if has_name else next(default_names)
        for position, has_name in enumerate(is_named, 1)
    ]
    texts = [f"intros {' '.join(names[:count])}" for count in range(1, len(names) + 1)]
    texts += [f"intro {name}" for name in names[:1]]
    return [TemplateInstance(template=parse_template(text), arguments=()) for text in texts]


def is_family(head: str) -> bool:
    """Return whether the rule head `head` denotes a template family instead of one template."""
    return head.endswith("...")
