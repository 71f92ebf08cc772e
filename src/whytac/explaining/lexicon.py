"""English for node labels and rule heads."""

import re

from whytac.corpus import labels
from whytac.corpus.symbols import get_base_name

_CATEGORY_NOUNS = {
    "const": "defined name",
    "ind": "inductive type",
    "construct": "constructor",
    "var": "variable",
    "rel": "bound variable",
    "evar": "existential variable",
    "sort": "sort",
    "prod": "`forall` or implication",
    "lambda": "`fun`",
    "let": "`let`",
    "app": "application of a compound term",
    "case": "`match`",
    "fix": "`fix`",
    "cast": "cast",
    "array": "array",
    "literal": "literal",
}
_CONNECTIVE_NOUNS = {
    labels.EQ: "equation",
    labels.IFF: "equivalence",
    labels.NOT: "negation",
    labels.AND: "conjunction",
    labels.OR: "disjunction",
    labels.EXISTS: "`exists`",
}
_NOUNS = {
    labels.convert_to_atom(label): noun
    for label, noun in (_CATEGORY_NOUNS | _CONNECTIVE_NOUNS).items()
}
# Terms of these categories are names, which may be applied to arguments.
NAME_CATEGORIES = frozenset({"const", "ind", "construct", "var", "rel"})
# Each of `labels.BASIC_GLOBALS` is its own category, so a negated label says nothing about those.
CATEGORY_EXCEPTIONS = {
    "const": "`~` or `<->`",
    "ind": "`=` or a logical connective",
    "construct": "`true` or `false`",
}
# A path with more modules than this, such as `Coq.ZArith.BinInt.Z.add`, is in an inner module.
_LIBRARY_PATH_LENGTH = 3
_PLACEHOLDER = re.compile(r"\$(\$|\w+)")


def add_article(noun: str) -> str:
    """Return `noun` with its indefinite article."""
    return f"{'an' if noun.lstrip('`')[:1] in 'aeiou' else 'a'} {noun}"


def is_identifier(label: str) -> bool:
    """Return whether `label` is neither a category nor a connective."""
    return labels.convert_to_atom(label) not in _NOUNS


def shorten_identifier(label: str) -> str:
    """Return the base name of `label`, with its module if that is no file: `Z.add`, but `app`."""
    *modules, name = label.split(".")
    is_in_inner_module = len(modules) > _LIBRARY_PATH_LENGTH or modules[-1:] == ["Nat"]
    return f"{modules[-1]}.{name}" if is_in_inner_module else get_base_name(label)


def get_noun(label: str) -> str:
    """Return a noun with no article for a node with `label`, such as "equation" or "`S`"."""
    return _NOUNS.get(labels.convert_to_atom(label)) or f"`{shorten_identifier(label)}`"


def get_noun_phrase(label: str) -> str:
    """Return an indefinite noun phrase for `label`, such as "an equation" or "`S`"."""
    return get_noun(label) if is_identifier(label) else add_article(get_noun(label))


def get_complement(label: str) -> str:
    """Return what follows "is" for a term with `label`: "an equation", "headed by `S`"."""
    is_name = is_identifier(label) or label in NAME_CATEGORIES
    return f"headed by {get_noun_phrase(label)}" if is_name else get_noun_phrase(label)


def format_rule_head(head: str) -> str:
    """Return `head` without its dollar signs: `rewrite $H in $H2` gives `rewrite H in H2`."""
    return _PLACEHOLDER.sub(r"\1", head)
