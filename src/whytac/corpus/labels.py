"""The two labels by which a rule can match a node: its identifier and its category."""

from whytac.corpus.symbols import GLOBAL_KINDS, TermKind, get_symbol_kind

# Stored rules contain these literals.
CATEGORIES = {
    TermKind.CONST: "const",
    TermKind.IND: "ind",
    TermKind.CONSTRUCT: "construct",
    TermKind.VAR: "var",
    TermKind.REL: "rel",
    TermKind.EVAR: "evar",
    TermKind.SORT: "sort",
    TermKind.FORALL: "prod",
    TermKind.ARROW: "prod",
    TermKind.LAMBDA: "lambda",
    TermKind.LET: "let",
    TermKind.APP: "app",
    TermKind.CASE: "case",
    TermKind.FIX: "fix",
    TermKind.CAST: "cast",
    TermKind.ARRAY: "array",
    TermKind.LITERAL: "literal",
}

EQ, IFF, NOT, FALSE, TRUE, AND, OR = (
    f"Coq.Init.Logic.{name}" for name in ("eq", "iff", "not", "False", "True", "and", "or")
)
EXISTS = "Coq.Init.Logic.ex"
# These keep their names as their category; all other identifiers are anonymized.
BASIC_GLOBALS = (
    EQ,
    IFF,
    NOT,
    FALSE,
    TRUE,
    AND,
    OR,
    "Coq.Init.Datatypes.true",
    "Coq.Init.Datatypes.false",
)
_NAMED_KINDS = {TermKind.VAR, TermKind.SORT, TermKind.LITERAL}


def get_identifier(symbol: str) -> str:
    """Return the specific label of `symbol`, such as `Coq.Init.Nat.add`, `var.n` or `prod`."""
    kind = get_symbol_kind(symbol)
    if kind in GLOBAL_KINDS:
        return symbol[1:]
    return f"{CATEGORIES[kind]}.{symbol[1:]}" if kind in _NAMED_KINDS else CATEGORIES[kind]


def get_category(symbol: str) -> str:
    """Return the anonymized label of `symbol`, such as `const`, or its name if it is basic."""
    kind = get_symbol_kind(symbol)
    return symbol[1:] if kind in GLOBAL_KINDS and symbol[1:] in BASIC_GLOBALS else CATEGORIES[kind]


def convert_to_atom(label: str) -> str:
    """Return `label` as the paper's Prolog atom, such as `coq_Init_Logic_eq`. Idempotent."""
    return label[:1].lower() + label[1:].replace(".", "_")
