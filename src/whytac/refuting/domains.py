"""The domain of test values for each type, derived from its declaration."""

from collections.abc import Callable, Sequence

from whytac.refuting import terms
from whytac.refuting.errors import UntestableError
from whytac.refuting.signature import DataConstructor, Signature, describe_term
from whytac.refuting.terms import Term
from whytac.refuting.values import Domain, Production, create_production, escape_braces

# Bounds the unfolding of a type whose parameters grow at each level.
_MAX_TYPE_LENGTH = 600
# The declaration of `ascii` would start with 256 characters of one size, the first unprintable.
_ASCII_PATH, _CHARACTERS = "Coq.Strings.Ascii.ascii", "abA0 "
_ARGUMENT_NAMES = "xyzuvw"


class DomainBuilder:
    """Builds and caches domains, with the declarations in `signature`."""

    def __init__(self, signature: Signature, check_deadline: Callable[[], None]) -> None:
        self._signature, self._check_deadline = signature, check_deadline
        self._domains: dict[Term, Domain] = {}

    def get_domain(self, type_: Term) -> Domain:
        """Return the domain of the normalized `type_`, or raise `UntestableError`."""
        complete = dict(self._domains)
        try:
            return self._build_domain(type_)
        except BaseException:
            # The new domains may refer to an incomplete one.
            self._domains = complete
            raise

    def _build_domain(self, type_: Term) -> Domain:
        """Return the domain of `type_`, which is still incomplete in a recursive call."""
        if type_ in self._domains:
            return self._domains[type_]
        binders, result = terms.split_product(type_)
        if len(str(type_)) > _MAX_TYPE_LENGTH or len(binders) > len(_ARGUMENT_NAMES):
            raise UntestableError(f"a type that is built from `{result.name}` is too large")
        if any(variable.text != "_" for variable, _ in binders):
            raise UntestableError(f"{describe_term(type_)} is a dependent function type")
        names = self._signature.standard_names
        test_type = names["bool"] if result.name == "Prop" else result
        arrows = "".join(f"forall _ : {argument_type}, " for _, argument_type in binders)
        domain = Domain(type=f"({arrows}{test_type})", check_deadline=self._check_deadline)
        self._domains[type_] = domain
        if binders:
            domain.productions = [self._build_function([item for _, item in binders], result)]
        elif result.name == "Prop":
            domain.productions = [
                Production({"term": names[name], "test": names[name.lower()]})
                for name in ("False", "True")
            ]
        elif self._signature.get_path(type_) == _ASCII_PATH:
            (constructor,) = self._signature.get_constructors(type_)
            for code in _CHARACTERS.encode():
                bits = (names["true" if code >> index & 1 else "false"] for index in range(8))
                domain.productions.append(create_production(constructor.format_pattern([*bits])))
        else:
            for constructor in self._signature.get_constructors(type_):
                if any(terms.split_product(t)[1].name == "Prop" for t in constructor.field_types):
                    raise UntestableError(f"the values of `{type_.name}` contain propositions")
                fields = tuple(map(self._build_domain, constructor.field_types))
                domain.productions.append(self._build_application(constructor, fields))
        return domain

    def _build_application(
        self, constructor: DataConstructor, fields: tuple[Domain, ...]
    ) -> Production:
        """Return the production that applies `constructor` to values of `fields`."""
        holes = ["{}"] * len(fields)
        parts = [constructor.name, *map(escape_braces, constructor.parameters), *holes]
        term = f"(@{' '.join(parts)})"
        pattern = constructor.format_pattern(holes)
        return Production({"term": term, "test": term, "pattern": pattern}, fields)

    def _build_function(self, argument_types: Sequence[Term], result_type: Term) -> Production:
        """Return the production of the functions from `argument_types` to `result_type`.

        A body is a constant, an argument, a constructor around another body, or a test of one
        argument against one value. Nested tests form a finite table with a default.
        """
        result = self._build_domain(result_type)
        body = Domain(type=result.type, productions=[create_production("{}", result)])
        binders = list(zip(_ARGUMENT_NAMES, argument_types, strict=False))
        for name, type_ in binders:
            if type_ == result_type and type_.name != "Prop":
                body.productions.append(create_production(name))
            if patterns := self._build_patterns(type_):
                test = f"(match {name} with {{}} => {{}} | _ => {{}} end)"
                body.productions.append(create_production(test, patterns, result, body))
        if result_type in argument_types and self._signature.is_inductive(result_type):
            for constructor in self._signature.get_constructors(result_type):
                if result_type in constructor.field_types:
                    types = constructor.field_types
                    fields = (body if t == result_type else self._build_domain(t) for t in types)
                    body.productions.append(self._build_application(constructor, tuple(fields)))
        header = " ".join(terms.format_binder(*binder) for binder in binders)
        return create_production(f"(fun {escape_braces(header)} => {{}})", body)

    def _build_patterns(self, type_: Term) -> Domain | None:
        """Return the domain of refutable patterns for `type_`, or None if it has none."""
        try:
            # A separate builder, because the domain of `type_` may be incomplete in this one.
            source = DomainBuilder(self._signature, self._check_deadline)._build_first_order(type_)
        except UntestableError:
            return None
        if len(source.list_values(2)) < 2:
            return None
        copies = {domain: Domain(type=domain.type) for domain in (source, *source.reachable)}
        for domain, copy in copies.items():
            copy.productions = [
                create_production(item.templates["pattern"], *map(copies.__getitem__, item.fields))
                for item in domain.productions
            ]
        return copies[source]

    def _build_first_order(self, type_: Term) -> Domain:
        """Return the domain of `type_`. Raise `UntestableError` if a field is not inductive."""
        stack, visited = [type_], set[Term]()
        while stack:
            if (current := stack.pop()) not in visited and len(str(current)) <= _MAX_TYPE_LENGTH:
                visited.add(current)
                constructors = self._signature.get_constructors(current)
                stack += [field for item in constructors for field in item.field_types]
        return self._build_domain(type_)
