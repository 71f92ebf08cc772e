"""Kernel terms as trees that can be printed back into Coq.

Every bound variable has a unique name, so substitution needs no renaming.
"""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from whytac.refuting.errors import UntestableError

type Kind = Literal["name", "app", "forall", "fun", "match", "fix", "sequence"]

TYPE_SORTS = frozenset({"Set", "Type"})
SORTS = TYPE_SORTS | {"Prop", "SProp"}
LOGIC_PREFIX = "Coq.Init.Logic."
_MAX_NODES = 30_000
_UNIQUE_SUFFIX = re.compile(r"_w\d+'")
_LOCAL_SUFFIX = "_w0'"
_BOUND_NAME = re.compile(r"[\w']+_w[1-9]\d*'")
_name_indices = itertools.count(1)


class Term(NamedTuple):
    """A node. Only a `name` has `text`. The `children` of the other kinds are as follows.

    `app`: the head, and the arguments. `forall`, `fun`: the variable, its type, and the body.
    `match`: the scrutinee, the return clause, and a sequence of a pattern and a body per branch.
    `fix`: its name, the decreasing variable, the result type, the body, and a sequence of a
    variable and a type per parameter.
    """

    kind: Kind
    children: tuple[Term, ...] = ()
    text: str = ""

    @property
    def head(self) -> Term:
        """The function of an application, and otherwise the term itself."""
        return self.children[0] if self.kind == "app" else self

    @property
    def arguments(self) -> tuple[Term, ...]:
        """The arguments of an application."""
        return self.children[1:] if self.kind == "app" else ()

    @property
    def name(self) -> str:
        """The name of the head without `@`, or an empty string if the head is not a name."""
        return self.head.text.removeprefix("@")

    def __str__(self) -> str:
        """Return Coq syntax for the term, in parentheses unless it is an atom."""
        # Each child is printed once: twice would take time exponential in the nesting.
        plain_count = {"match": 2, "fix": 4}.get(self.kind)
        parts = list(map(str, self.children[:plain_count]))
        match self.kind:
            case "name":
                return self.text
            case "sequence":
                return " ".join(parts)
            case "app":
                return f"({' '.join(parts)})"
            case "forall" | "fun":
                separator = "," if self.kind == "forall" else "=>"
                return f"({self.kind} {parts[0]} : {parts[1]} {separator} {parts[2]})"
            case "match":
                cases = (branch.children for branch in self.children[2:])
                branches = "".join(f"| {pattern} => {body} " for pattern, body in cases)
                return f"(match {parts[0]} {parts[1]} with {branches}end)"
            case "fix":
                name, decreasing, result_type, body = parts
                binders = " ".join(format_binder(*item.children) for item in self.children[4:])
                return f"(fix {name} {binders} {{struct {decreasing} }} : {result_type} := {body})"


def format_binder(variable: object, type_: object) -> str:
    """Return the parenthesized binder of `variable` with `type_`."""
    return f"({variable} : {type_})"


def create_name(text: str) -> Term:
    """Return the atom `text`."""
    return Term("name", text=text)


def create_variable(base_name: str = "x") -> Term:
    """Return a new variable with a unique name that starts with `base_name`."""
    return create_name(f"{base_name}_w{next(_name_indices)}'")


def create_local(name: str) -> Term:
    """Return the variable for the context entry `name`. It is the same in every goal."""
    return create_name(name + _LOCAL_SUFFIX)


def is_local(name: str) -> bool:
    """Return whether `name` was made by `create_local`."""
    return name.endswith(_LOCAL_SUFFIX)


def is_variable(name: str) -> bool:
    """Return whether `name` was made by `create_variable` or `create_local`."""
    return _UNIQUE_SUFFIX.search(name) is not None


def strip_suffixes(text: str) -> str:
    """Return `text` with each variable under its original name."""
    return _UNIQUE_SUFFIX.sub("", text)


def anonymize_bound_names(term: Term) -> str:
    """Return the text of `term`, with the names that `create_variable` made numbered in order."""
    indices: dict[str, str] = {}
    return _BOUND_NAME.sub(lambda name: indices.setdefault(name[0], f"#{len(indices)}"), str(term))


@functools.lru_cache(maxsize=2**14)
def list_variables(term: Term) -> tuple[Term, ...]:
    """Return the distinct free variables of `term`, from left to right."""
    if term.kind == "name":
        return (term,) if is_variable(term.text) else ()
    bound: Sequence[Term] = ()
    if term.kind in ("forall", "fun"):
        bound = term.children[:1]
    elif term.kind == "fix":
        bound = [term.children[0], *(parameter.children[0] for parameter in term.children[4:])]
    elif term.kind == "match":
        clause, *branches = term.children[1:]
        patterns = [branch.children[0] for branch in branches]
        # A return clause is `as NAME`, `in PATTERN` and `return TYPE`, each of them optional.
        pairs = itertools.batched(clause.children, 2, strict=True)
        patterns += [part for keyword, part in pairs if keyword.text != "return"]
        bound = [variable for pattern in patterns for variable in list_variables(pattern)]
    variables = (variable for child in term.children for variable in list_variables(child))
    return tuple(variable for variable in dict.fromkeys(variables) if variable not in bound)


@functools.lru_cache(maxsize=2**16)
def _count_nodes(term: Term) -> int:
    """Return the size of `term` as a tree, in time linear in its distinct subterms."""
    return 1 + sum(_count_nodes(child) if child.children else 1 for child in term.children)


def require_small(term: Term) -> Term:
    """Return `term`, or raise `UntestableError` if substitution has made it too large.

    Each substitution can multiply a term's size, so a few can make it too large to traverse.
    """
    if _count_nodes(term) > _MAX_NODES:
        raise UntestableError(f"it unfolds to a term of more than {_MAX_NODES} nodes")
    return term


def apply_term(function: Term, arguments: Sequence[Term]) -> Term:
    """Return `function` applied to `arguments`, with the redexes at its head reduced."""
    while arguments and function.kind == "fun":
        variable, _, body = function.children
        function, arguments = substitute_names(body, {variable.text: arguments[0]}), arguments[1:]
        require_small(function)
    if not arguments:
        return function
    return Term("app", (function.head, *function.arguments, *arguments))


def substitute_names(term: Term, values: Mapping[str, Term]) -> Term:
    """Return `term` with each variable in `values` replaced."""
    if term.kind == "name":
        return term if term.text == "_" else values.get(term.text, term)
    children = tuple(substitute_names(child, values) for child in term.children)
    return (
        apply_term(children[0], children[1:]) if term.kind == "app" else Term(term.kind, children)
    )


def instantiate_product(product: Term, arguments: Sequence[Term]) -> Term:
    """Return the type of a function of type `product` after it is applied to `arguments`."""
    for argument in arguments:
        variable, _, body = product.children
        product = substitute_names(body, {variable.text: argument})
    return product


def split_product(product: Term) -> tuple[list[tuple[Term, Term]], Term]:
    """Return the variable and the type of each leading `forall` of `product`, and the rest."""
    binders = []
    while product.kind == "forall":
        variable, type_, product = product.children
        binders.append((variable, type_))
    return binders, product


def iterate_subterms(term: Term) -> Iterator[Term]:
    """Yield `term` and its descendants in preorder. An application's head is not yielded."""
    stack = [term]
    while stack:
        term = stack.pop()
        yield term
        is_named_call = term.kind == "app" and term.head.kind == "name"
        stack += reversed(term.children[is_named_call:])


def list_names(term: Term) -> list[str]:
    """Return the distinct names in `term`, from left to right."""
    return list(dict.fromkeys(item.name for item in iterate_subterms(term) if item.name))


def count_uniform_parameters(function: str, parameters: Sequence[Term], body: Term) -> int:
    """Return how many leading `parameters` every call of `function` in `body` passes unchanged."""
    count = len(parameters)
    for call in iterate_subterms(body):
        if call.name == function:
            pairs = zip(parameters[:count], call.arguments, strict=False)
            count = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))
    return count
