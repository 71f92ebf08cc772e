"""A closed statement split into its variables, its premises and its conclusion."""

from typing import NamedTuple

from whytac.refuting import terms
from whytac.refuting.domains import DomainBuilder
from whytac.refuting.errors import UntestableError
from whytac.refuting.signature import Signature, describe_term
from whytac.refuting.terms import Term
from whytac.refuting.values import Domain, create_production, escape_braces

_MAX_VARIABLES = 16
_SUMBOOL_PATH = "Coq.Init.Specif.sumbool"
_DECIDE_EQUALITY = "ltac:(repeat (hnf; intro); hnf; repeat decide equality)"


class Variable(NamedTuple):
    """A quantified variable, which takes values from `domain`."""

    name: str
    domain: Domain
    is_predicate: bool = False
    # What is shown in place of its value, if that is not empty.
    description: str = ""


class TypeVariable(NamedTuple):
    """A quantified type, which has the same `value` in every case."""

    name: str
    value: str


class Claim(NamedTuple):
    """`binders` lists what the statement is applied to; a `Term` among them is a premise."""

    binders: list[Variable | TypeVariable | Term]
    conclusion: Term

    @property
    def premises(self) -> list[Term]:
        """The premises, in order."""
        return [binder for binder in self.binders if isinstance(binder, Term)]

    @property
    def variables(self) -> list[Variable]:
        """The variables, in an order in which each premise can be tested after few of them."""
        variables = {item.name: item for item in self.binders if isinstance(item, Variable)}
        groups = [[n for n in terms.list_names(item) if n in variables] for item in self.premises]
        names: list[str] = []
        while groups := [group for group in groups if group]:
            smallest = min(groups, key=len)
            names += smallest
            groups = [[name for name in group if name not in names] for group in groups]
        return [variables[name] for name in dict.fromkeys([*names, *variables])]


def encode_predicate(signature: Signature, variable: Term, type_: Term) -> Term:
    """Return what replaces `variable` of the normalized `type_` in a test.

    That is `variable` itself, unless it is a predicate, whose test values return booleans.
    """
    binders, result = terms.split_product(type_)
    if result.name != "Prop":
        return variable
    arguments = [terms.create_variable() for _ in binders]
    get_term = signature.get_standard_term
    body = get_term("eq", get_term("bool"), terms.apply_term(variable, arguments), get_term("true"))
    for argument, (_, argument_type) in reversed(list(zip(arguments, binders, strict=True))):
        body = Term("fun", (argument, argument_type, body))
    return body


def _expose_product(signature: Signature, statement: Term) -> Term:
    """Return `statement` unfolded to a `forall` over data, or else `statement` itself."""
    unfolded: Term | None = statement
    while unfolded and unfolded.kind != "forall":
        unfolded = signature.unfold_head(unfolded)
    return (
        unfolded if unfolded and not signature.is_proposition(unfolded.children[1]) else statement
    )


def _is_equality_decider(signature: Signature, type_: Term) -> bool:
    """Return whether the normalized `type_` is `forall x y, {x = y} + {x <> y}`."""
    binders, result = terms.split_product(type_)
    return (
        signature.get_path(result) == _SUMBOOL_PATH
        and result.arguments[0].name == signature.standard_names["eq"]
        and result.arguments[0].arguments[1:] == tuple(variable for variable, _ in binders)
    )


def split_statement(signature: Signature, domains: DomainBuilder, statement: Term) -> Claim:
    """Return the claim of the closed `statement`, with `nat` for each type variable."""
    binders: list[Variable | TypeVariable | Term] = []
    while True:
        if statement.kind != "forall":
            statement = _expose_product(signature, statement)
        if statement.kind != "forall":
            break
        variable, type_, _ = statement.children
        if signature.is_proposition(type_):
            binders.append(type_)
            statement = statement.children[2]
            continue
        variable = terms.create_variable() if variable.text == "_" else variable
        normal_type = signature.normalize_type(type_)
        if normal_type.name in terms.TYPE_SORTS:
            value = signature.get_standard_term("nat")
            binders.append(TypeVariable(variable.text, value.text))
        elif _is_equality_decider(signature, normal_type):
            template = escape_braces(f"({_DECIDE_EQUALITY} : {type_})")
            domain = Domain(type=str(normal_type), productions=[create_production(template)])
            value = variable
            binders.append(Variable(variable.text, domain, description="decidable equality"))
        else:
            domain = domains.get_domain(normal_type)
            if domain.smallest is None:
                raise UntestableError(f"no value of {describe_term(normal_type)} can be built")
            value = encode_predicate(signature, variable, normal_type)
            binders.append(Variable(variable.text, domain, is_predicate=value != variable))
        statement = terms.instantiate_product(statement, [value])
    claim = Claim(binders=binders, conclusion=statement)
    if len(claim.variables) > _MAX_VARIABLES:
        raise UntestableError(f"it has more than {_MAX_VARIABLES} variables")
    return claim
