"""Boolean equality for an inductive type, derived from its declaration."""

from whytac.refuting import gallina, terms
from whytac.refuting.errors import UntestableError
from whytac.refuting.signature import Signature, describe_term
from whytac.refuting.terms import Term

_MAX_NESTING = 12


def derive_equality(signature: Signature, type_: Term, enclosing: dict[Term, Term]) -> str:
    """Return a function that compares two values of the normalized `type_`.

    `enclosing` maps each type whose comparison is being defined to its fixpoint. Fixpoints are
    nested, which Coq accepts for mutual and for nested types.
    """
    if type_ in enclosing:
        return str(enclosing[type_])
    if not signature.is_inductive(type_) or len(enclosing) > _MAX_NESTING:
        raise UntestableError(f"equality on {describe_term(type_)} cannot be computed")
    function, left, right = (terms.create_variable() for _ in range(3))
    constructors, branches = signature.get_constructors(type_), []
    for constructor in constructors:
        left_fields = [str(terms.create_variable()) for _ in constructor.field_types]
        right_fields = [str(terms.create_variable()) for _ in constructor.field_types]
        comparisons = [
            f"({derive_equality(signature, field_type, enclosing | {type_: function})} {a} {b})"
            for field_type, a, b in zip(
                constructor.field_types, left_fields, right_fields, strict=True
            )
        ]
        body = gallina.format_case(
            right,
            constructor.format_pattern(right_fields),
            gallina.format_conjunction(comparisons),
            is_exhaustive=len(constructors) == 1,
        )
        branches.append(f"| {constructor.format_pattern(left_fields)} => {body} ")
    body = f"match {left} return {gallina.BOOL} with {''.join(branches)}end"
    if str(function) not in body:
        return f"(fun {left} {right} : {type_} => {body})"
    header = f"fix {function} ({left} {right} : {type_}) {{struct {left} }} : {gallina.BOOL}"
    return f"({header} := {body})"
