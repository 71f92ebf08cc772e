"""The globals that a statement mentions: their paths, sorts, bodies and constructors."""

import functools
from typing import NamedTuple

from whytac.coq.declarations import Declarations
from whytac.coq.protocol import query_names
from whytac.coq.versions import canonicalize_path
from whytac.refuting import terms
from whytac.refuting.errors import UntestableError
from whytac.refuting.parser import parse_term
from whytac.refuting.scratch import ScratchState
from whytac.refuting.terms import Term

_STANDARD_NAMES = (
    *(f"Init.Logic.{name}" for name in ("True", "False", "and", "or", "ex", "eq", "eq_ind")),
    *("Init.Logic.not", "Init.Logic.iff", "Init.Nat.add"),
    *(f"Init.Datatypes.{name}" for name in ("negb", "andb", "orb", "xorb", "app")),
    *(f"Init.Datatypes.{name}" for name in ("nat", "O", "S", "bool", "true", "false")),
    *(f"Init.Peano.{name}" for name in ("le", "le_S_n", "le_n_S", "le_0_n")),
)


class Inductive(NamedTuple):
    """An inductive declaration. `constructors` maps each name to its type."""

    parameter_count: int
    constructors: dict[str, Term]


class DataConstructor(NamedTuple):
    """A constructor of a type with `parameters`, and the normalized types of its fields."""

    name: str
    parameters: tuple[Term, ...]
    field_types: tuple[Term, ...]

    def format_pattern(self, fields: list[str]) -> str:
        """Return the pattern of this constructor with the subpatterns `fields`."""
        return f"(@{' '.join([self.name, *('_' for _ in self.parameters), *fields])})"


def describe_term(term: Term) -> str:
    """Return `term` as it is quoted in a message."""
    text = terms.strip_suffixes(str(term))
    return f"`{text if term.kind == 'name' else text[1:-1]}`"


class Signature:
    """Cached queries in `scratch`. The answers stay valid for all goals of one proof."""

    def __init__(self, scratch: ScratchState, declarations: Declarations) -> None:
        self._scratch, self._declarations = scratch, declarations
        self.check_deadline = scratch.check_deadline
        # By printed name: a letter for a constant, inductive type or constructor, and the path.
        self._paths: dict[str, tuple[str, str]] = {}
        self.get_inductive = functools.cache(self._query_inductive)
        self.get_constructors = functools.cache(self._query_constructors)
        self.get_type = functools.cache(self._query_type)
        self._evaluate = functools.cache(self._query_evaluation)

    @functools.cached_property
    def standard_names(self) -> dict[str, str]:
        """The shortest valid name of each global that tests use, by its base name."""
        answers = query_names(self._scratch, "shortest_names", _STANDARD_NAMES)
        names = {path.rpartition(".")[2]: name.strip("()@") for path, name in answers}
        if len(names) < len(_STANDARD_NAMES):
            raise UntestableError("the file does not load Coq's prelude")
        return names

    @functools.cached_property
    def has_lia(self) -> bool:
        """Whether the file has loaded `lia`."""
        return self._scratch.document.send("Print Ltac Lia.lia.", persistent=False).error is None

    def get_standard_term(self, base_name: str, *arguments: Term) -> Term:
        """Return the global `base_name` of `standard_names`, applied to `arguments`."""
        prefix = "@" if arguments else ""
        return terms.apply_term(
            terms.create_name(prefix + self.standard_names[base_name]), arguments
        )

    def _resolve_head(self, term: Term) -> tuple[str, str]:
        """Return the kind and the path of the head of `term`, or empty strings for a non-global."""
        if not term.name or terms.is_variable(term.name) or term.name in terms.SORTS:
            return "", ""
        if term.name not in self._paths:
            names = [name for name in terms.list_names(term) if name not in self._paths]
            names = [name for name in names if not terms.is_variable(name)]
            answers = dict(query_names(self._scratch, "paths", [n for n in names if '"' not in n]))
            for name in names:
                kind, _, path = answers.get(name, "").partition(".")
                self._paths[name] = kind, path
        return self._paths[term.name]

    def get_path(self, term: Term) -> str:
        """Return the canonical path of the head of `term`, or an empty string."""
        return canonicalize_path(self._resolve_head(term)[1])

    def is_inductive(self, term: Term) -> bool:
        """Return whether the head of `term` is an inductive type or predicate."""
        return self._resolve_head(term)[0] == "i"

    def is_constructor(self, term: Term) -> bool:
        """Return whether the head of `term` is a constructor."""
        return self._resolve_head(term)[0] == "k"

    def _query_evaluation(self, reduction: str, term: str) -> str:
        """Return the printed result of `reduction` on the closed `term`."""
        output = self._scratch.run_query(f"Eval {reduction} in {term}.")
        return output.partition("=")[2].rpartition("\n     : ")[0].strip()

    def _query_type(self, name: str) -> Term:
        """Return the normalized type of the global `name`."""
        return parse_term(self._evaluate("cbv", f"ltac:(let T := type of @{name} in exact T)"))

    def unfold_head(self, term: Term) -> Term | None:
        """Return `term` with its head constant unfolded, or None if that is not possible."""
        if self._resolve_head(term)[0] != "c":
            return None
        try:
            body = parse_term(self._evaluate(f"cbv delta [ {term.name} ]", f"@{term.name}"))
        except UntestableError:
            return None
        self.check_deadline()
        unfolded = terms.apply_term(body, term.arguments)
        # An opaque constant unfolds to itself, and so does a primitive projection.
        return None if self.get_path(unfolded) == self.get_path(term) else unfolded

    def is_proposition(self, type_: Term) -> bool:
        """Return whether `type_` has the sort `Prop`. A `match` or a `fix` is assumed to."""
        _, conclusion = terms.split_product(type_)
        if not self._resolve_head(conclusion)[0]:
            return conclusion.name not in terms.SORTS
        return terms.split_product(self.get_type(conclusion.name))[1].name == "Prop"

    def normalize_type(self, type_: Term) -> Term:
        """Return the normal form of `type_`. Raise `UntestableError` if it has a free variable."""
        nodes = list(terms.iterate_subterms(type_))
        bound = {node.children[0].text for node in nodes if node.kind in ("forall", "fun")}
        if any(terms.is_variable(node.name) and node.name not in bound for node in nodes):
            raise UntestableError(f"the type {describe_term(type_)} depends on a value")
        is_normal = all(
            node.kind == "forall" or node.name in {"_", *terms.SORTS} or self.is_inductive(node)
            for node in nodes
        )
        return type_ if is_normal else parse_term(self._evaluate("cbv", str(type_)))

    def _query_inductive(self, name: str) -> Inductive:
        """Return the declaration of the inductive type or predicate `name`."""
        module = self._resolve_head(terms.create_name(name))[1].rpartition(".")[0]
        constructors, parameter_count = {}, 0
        for constructor in self._declarations.get_constructors(name):
            path = f"{module}.{constructor.name.rpartition('.')[2]}"
            printed_name, _, type_ = self._scratch.run_query(f"Check @{path}.").partition(":")
            rule = constructors[printed_name.strip().removeprefix("@")] = parse_term(type_)
            parameter_count = len(terms.split_product(rule)[0]) - constructor.arity
        return Inductive(parameter_count=parameter_count, constructors=constructors)

    def _query_constructors(self, type_: Term) -> list[DataConstructor]:
        """Return the constructors of the normalized `type_`, which must be plain data."""
        if not self.is_inductive(type_):
            raise UntestableError(f"{describe_term(type_)} is not an inductive type")
        inductive, parameters = self.get_inductive(type_.name), type_.arguments
        if inductive.constructors and len(parameters) != inductive.parameter_count:
            raise UntestableError(f"the type {describe_term(type_)} has indices")
        constructors = []
        for name, rule in inductive.constructors.items():
            fields, _ = terms.split_product(terms.instantiate_product(rule, parameters))
            if any(self.is_proposition(field_type) for _, field_type in fields):
                raise UntestableError(f"the values of `{type_.name}` contain proofs")
            field_types = tuple(self.normalize_type(field_type) for _, field_type in fields)
            constructors.append(DataConstructor(name, parameters, field_types))
        return constructors
