"""Translating a proposition into a boolean expression that Coq can evaluate.

The result is exact, except that an unbounded quantifier ranges over a few small values, and that a
derivation has a bounded depth. So a failing case is only a candidate until it has a disproof.
"""

from collections.abc import Sequence
from typing import NamedTuple

from whytac.refuting import gallina, terms
from whytac.refuting.claim import encode_predicate
from whytac.refuting.domains import DomainBuilder
from whytac.refuting.equality import derive_equality
from whytac.refuting.errors import UntestableError
from whytac.refuting.gallina import BOOL, CONS, FALSE, LIST, NAT, NIL, SUCCESSOR, TRUE, ZERO
from whytac.refuting.parser import parse_term
from whytac.refuting.signature import Signature, describe_term
from whytac.refuting.terms import Term
from whytac.refuting.values import Domain

# The variables that a search must find values for, with their types.
type _Unknowns = dict[str, Term]

_LE, _LT, _IN = "Coq.Init.Peano.le", "Coq.Init.Peano.lt", "Coq.Lists.List.In"
# Its transitivity constructor defeats a bounded search.
_PERMUTATION = "Coq.Sorting.Permutation.Permutation"
# The depth of derivations if each recursive premise is about a smaller value, and otherwise.
_STRUCTURAL_DEPTH, _GENERAL_DEPTH = 64, 5
# How many values an unbounded quantifier ranges over: in a statement, and in a constructor.
_WITNESS_COUNT, _RULE_WITNESS_COUNT = 40, 12
_MAX_TRANSLATED_NODES = 2000
_HELPERS = {
    "whytac_exists": f"""fun (A : Type) (test : forall _ : A, {BOOL}) =>
      fix loop (items : {LIST} A) : {BOOL} := match items with
        | @{NIL} _ => {FALSE}
        | @{CONS} _ item rest => if test item then {TRUE} else loop rest end""",
    "whytac_permutes": f"""fun (A : Type) (equal : forall _ _ : A, {BOOL}) =>
      fix loop (items others : {LIST} A) {{struct items }} : {BOOL} := match items with
        | @{NIL} _ => match others with @{NIL} _ => {TRUE} | _ => {FALSE} end
        | @{CONS} _ item rest =>
          (fix find (before after : {LIST} A) {{struct after }} : {BOOL} := match after with
            | @{NIL} _ => {FALSE}
            | @{CONS} _ other tail =>
              if equal item other then loop rest (@Init.Datatypes.app A before tail)
              else find (@{CONS} A other before) tail end) (@{NIL} A) others end""",
    "whytac_range": f"""fix loop (bound : {NAT}) : {LIST} {NAT} := @{CONS} {NAT} bound
      match bound with {ZERO} => @{NIL} {NAT} | {SUCCESSOR} previous => loop previous end""",
}


class _Recursion(NamedTuple):
    """A predicate that is being translated: `call` replaces it and its first arguments."""

    call: str
    skipped_count: int


class DecisionCompiler:
    """Translates the propositions of one claim.

    The results refer to `definitions`, which maps names to closed terms. `witness_domains` lists
    the domains of the quantifiers that were met, and `has_permutation` says whether
    `Permutation` was. An unbounded quantifier ranges over at most `witness_count` values.
    A derivation on the structure of its index evaluates to `overflow` where it is too deep.
    """

    def __init__(
        self,
        signature: Signature,
        domains: DomainBuilder,
        witness_count: int = _WITNESS_COUNT,
        overflow: str = FALSE,
    ) -> None:
        self._signature, self._domains = signature, domains
        self.definitions: dict[str, str] = {}
        self.witness_domains: list[Domain] = []
        self.has_permutation = False
        self._witness_count, self._overflow = witness_count, overflow
        # The `definitions` that are structural equalities.
        self.equality_names: set[str] = set()
        # Whether every quantifier is bounded, and every derivation is on the structure of an index.
        self.is_exact = True
        self._names: dict[object, str] = {}
        # Keyed by a fixpoint's variable, or by an inductive predicate with its uniform parameters.
        self._recursions: dict[Term, _Recursion] = {}
        self._node_count = 0

    def compile_proposition(self, proposition: Term) -> str:
        """Return the boolean expression for `proposition`, or raise `UntestableError`."""
        self._node_count += 1
        if self._node_count > _MAX_TRANSLATED_NODES:
            raise UntestableError("its definitions unfold to too large a proposition")
        self._signature.check_deadline()
        head, arguments = proposition.head, terms.require_small(proposition).arguments
        path = self._signature.get_path(proposition)
        for count in range(len(arguments) + 1):
            if recursion := self._recursions.get(terms.apply_term(head, arguments[:count])):
                rest = map(str, arguments[recursion.skipped_count :])
                return f"({' '.join([recursion.call, *rest])})"
        if path.startswith(terms.LOGIC_PREFIX) and (
            result := self._compile_connective(path, proposition)
        ):
            return result
        if path == _LE:
            return f"(Init.Nat.leb {arguments[0]} {arguments[1]})"
        if path == _PERMUTATION:
            self.has_permutation = True
            type_, left, right = arguments
            function, equality = self._use_helper("whytac_permutes"), self._use_equality(type_)
            return f"({function} {type_} {equality} {left} {right})"
        if head.kind == "forall":
            return self._compile_universal(proposition)
        if head.kind == "match":
            return self._compile_match(head, arguments)
        if head.kind == "fix":
            return self._compile_fixpoint(head, arguments)
        if self._signature.is_inductive(proposition):
            return self._compile_inductive(proposition)
        if unfolded := self._signature.unfold_head(proposition):
            return self.compile_proposition(unfolded)
        raise UntestableError(f"{describe_term(head)} has no definition that can be evaluated")

    def _compile_connective(self, path: str, proposition: Term) -> str | None:
        """Return the expression for `proposition` if the global at `path` is a connective."""
        arguments = proposition.arguments
        match path.removeprefix(terms.LOGIC_PREFIX):
            case "True":
                return TRUE
            case "False":
                return FALSE
            case "not":
                return gallina.format_negation(self.compile_proposition(arguments[0]))
            case "and":
                return gallina.format_conjunction([*map(self.compile_proposition, arguments)])
            case "or":
                return gallina.format_disjunction([*map(self.compile_proposition, arguments)])
            case "ex":
                return self._compile_search([proposition], {})
            case "eq":
                return f"({self._use_equality(arguments[0])} {arguments[1]} {arguments[2]})"
        return None

    def _use_equality(self, type_: Term) -> str:
        """Add the boolean equality on `type_` to `definitions`, and return its name."""
        type_ = self._signature.normalize_type(type_)
        if type_ not in self._names:
            equality = derive_equality(self._signature, type_, {})
            self.equality_names.add(self._define_term(type_, equality))
        return self._names[type_]

    def _define_term(self, key: object, term: str) -> str:
        """Add the closed `term` to `definitions` once for `key`, and return its name."""
        name = self._names.setdefault(key, str(terms.create_variable("shared")))
        self.definitions[name] = term
        return name

    def _use_helper(self, name: str) -> str:
        """Add the helper `name` to `definitions`, and return `name`."""
        self.definitions[name] = _HELPERS[name]
        return name

    def _compile_universal(self, proposition: Term) -> str:
        """Return the expression that no values meet the premises and violate the conclusion."""
        premises, unknowns, conclusion = self._split_rule(proposition)
        violation = terms.apply_term(terms.create_name("Init.Logic.not"), [conclusion])
        return gallina.format_negation(self._compile_search([*premises, violation], unknowns))

    def _split_rule(self, rule: Term) -> tuple[list[Term], _Unknowns, Term]:
        """Return the premises, the variables and the conclusion of the product `rule`."""
        premises, unknowns = [], {}
        while rule.kind == "forall":
            variable, type_, body = rule.children
            if self._signature.is_proposition(type_):
                premises.append(type_)
                rule = body
            else:
                unknowns[variable.text] = type_ = self._signature.normalize_type(type_)
                value = encode_predicate(self._signature, variable, type_)
                rule = terms.instantiate_product(rule, [value])
        unknowns.pop("_", None)
        return premises, unknowns, rule

    def _compile_match(self, match: Term, arguments: Sequence[Term]) -> str:
        """Return the expression for `match` applied to `arguments`."""
        branches = "".join(
            f"| {pattern} => {self.compile_proposition(terms.apply_term(body, arguments))} "
            for pattern, body in (branch.children for branch in match.children[2:])
        )
        return f"(match {match.children[0]} return {BOOL} with {branches}end)"

    def _compile_fixpoint(self, fixpoint: Term, arguments: Sequence[Term]) -> str:
        """Return the expression for `fixpoint`, specialized to its uniform `arguments`."""
        function, decreasing, result_type, body, *parameters = fixpoint.children
        binders = [(item.children[0], item.children[1]) for item in parameters]
        variables = [variable for variable, _ in binders]
        candidates = variables[: variables.index(decreasing)]
        count = terms.count_uniform_parameters(function.text, candidates, body)
        values = {
            item.text: value for item, value in zip(variables[:count], arguments, strict=False)
        }
        extra = [(terms.create_variable(), t) for _, t in terms.split_product(result_type)[0]]
        header = " ".join(
            terms.format_binder(variable, terms.substitute_names(type_, values))
            for variable, type_ in [*binders[count:], *extra]
        )
        body = terms.apply_term(terms.substitute_names(body, values), [item for item, _ in extra])
        self._recursions[function] = _Recursion(function.text, count)
        decision = self.compile_proposition(body)
        del self._recursions[function]
        definition = f"fix {function} {header} {{struct {decreasing} }} : {BOOL} := {decision}"
        return f"(({definition}) {' '.join(map(str, arguments[count:]))})"

    def _compile_inductive(self, proposition: Term) -> str:
        """Return a search of bounded depth for a derivation of the inductive `proposition`."""
        name, arguments = proposition.name, proposition.arguments
        inductive = self._signature.get_inductive(name)
        # Parsed again, because a predicate may be translated inside itself.
        rules = [parse_term(str(rule)) for rule in inductive.constructors.values()]
        count = inductive.parameter_count
        for rule in rules:
            parameters = [variable for variable, _ in terms.split_product(rule)[0][:count]]
            count = terms.count_uniform_parameters(name, parameters, rule)
        arity = terms.instantiate_product(self._signature.get_type(name), arguments[:count])
        indices = [(terms.create_variable(), t) for _, t in terms.split_product(arity)[0]]
        function, depth, next_depth = (terms.create_variable() for _ in range(3))
        key = terms.apply_term(proposition.head, arguments[:count])
        self._recursions[key] = _Recursion(f"{function} {next_depth}", count)
        alternatives, is_structural = [], True
        for rule in rules:
            instance = terms.instantiate_product(rule, arguments[:count])
            premises, unknowns, conclusion = self._split_rule(instance)
            # A class method may stand for the predicate in its own constructors.
            while unfolded := self._signature.unfold_head(conclusion):
                conclusion = unfolded
            equations = [
                self._signature.get_standard_term("eq", type_, pattern, index)
                for pattern, (index, type_) in zip(
                    conclusion.arguments[count:], indices, strict=True
                )
            ]
            is_structural &= self._is_structural(premises, conclusion)
            alternatives.append(self._compile_search([*equations, *premises], unknowns))
        del self._recursions[key]
        self.is_exact &= is_structural
        cutoff = self._overflow if is_structural else FALSE
        limit = _STRUCTURAL_DEPTH if is_structural else _GENERAL_DEPTH
        header = " ".join(terms.format_binder(*binder) for binder in [(depth, NAT), *indices])
        return (
            f"((fix {function} {header} {{struct {depth} }} : {BOOL} := match {depth} with "
            f"{ZERO} => {cutoff} | {SUCCESSOR} {next_depth} => "
            f"{gallina.format_disjunction(alternatives)} end) "
            f"{self._define_term(limit, gallina.format_numeral(limit))} "
            f"{' '.join(map(str, arguments[count:]))})"
        )

    def _is_structural(self, premises: Sequence[Term], conclusion: Term) -> bool:
        """Return whether each recursive premise has a proper subterm of an index as that index."""
        return all(
            any(
                inner != outer and inner in terms.iterate_subterms(outer)
                for inner, outer in zip(premise.arguments, conclusion.arguments, strict=True)
            )
            for premise in premises
            if premise.name == conclusion.name
        )

    def _compile_search(self, conditions: list[Term], unknowns: _Unknowns) -> str:
        """Return the expression that some values of `unknowns` meet all `conditions`."""
        conditions, unknowns = self._flatten_conditions(conditions, unknowns)
        if not conditions:
            return TRUE

        def is_known(term: Term) -> bool:
            """Return whether `term` has no unknown."""
            return unknowns.keys().isdisjoint(terms.list_names(term))

        splits = [(item, conditions[:i] + conditions[i + 1 :]) for i, item in enumerate(conditions)]
        for condition, others in splits:
            if self._signature.get_path(condition) == f"{terms.LOGIC_PREFIX}eq":
                type_, left, right = condition.arguments
                for pattern, subject in ((left, right), (right, left)):
                    is_pattern = pattern.text in unknowns or self._signature.is_constructor(pattern)
                    if is_pattern and is_known(subject) and not is_known(pattern):
                        return self._compile_pattern(type_, pattern, subject, others, unknowns)
        for condition, others in splits:
            if is_known(condition):
                first = self.compile_proposition(condition)
                return gallina.format_conjunction([first, self._compile_search(others, unknowns)])
        for condition, others in splits:
            path, arguments = self._signature.get_path(condition), condition.arguments
            if path == _IN and is_known(arguments[2]):
                self._get_witness_domain(self._signature.normalize_type(arguments[0]))
                element = terms.create_variable()
                equation = self._signature.get_standard_term("eq", *arguments[:2], element)
                body = self._compile_search([equation, *others], unknowns)
                return self._format_exists(element, arguments[0], arguments[2], body)
            if path in (_LE, _LT) and arguments[0].text in unknowns and is_known(arguments[1]):
                body = self._compile_search(conditions, _remove_key(unknowns, arguments[0].text))
                self._get_witness_domain(unknowns[arguments[0].text])
                values = f"({self._use_helper('whytac_range')} {arguments[1]})"
                return self._format_exists(arguments[0], NAT, values, body)
        name = next(
            name for item in conditions for name in terms.list_names(item) if name in unknowns
        )
        domain = self._get_witness_domain(unknowns[name])
        count = min(
            _RULE_WITNESS_COUNT if self._recursions else _WITNESS_COUNT, self._witness_count
        )
        self.is_exact = False
        texts = [value.format_text("test") for value in domain.list_values(count)]
        values = self._define_term((domain, count), gallina.format_list(domain.type, texts))
        body = self._compile_search(conditions, _remove_key(unknowns, name))
        return self._format_exists(name, domain.type, values, body)

    def _get_witness_domain(self, type_: Term) -> Domain:
        """Return the domain of `type_`, and add it to `witness_domains`."""
        domain = self._domains.get_domain(type_)
        if domain not in self.witness_domains:
            self.witness_domains.append(domain)
        return domain

    def _flatten_conditions(
        self, conditions: list[Term], unknowns: _Unknowns
    ) -> tuple[list[Term], _Unknowns]:
        """Return `conditions` without conjunctions and existentials, and the extended unknowns."""
        stack, flat, unknowns = conditions[::-1], [], dict(unknowns)
        while stack:
            condition = stack.pop()
            path, arguments = self._signature.get_path(condition), condition.arguments
            if path == f"{terms.LOGIC_PREFIX}and":
                stack += reversed(arguments)
            elif path == f"{terms.LOGIC_PREFIX}ex":
                variable = terms.create_variable()
                unknowns[variable.text] = type_ = self._signature.normalize_type(arguments[0])
                value = encode_predicate(self._signature, variable, type_)
                stack.append(terms.apply_term(arguments[1], [value]))
            else:
                flat.append(condition)
        return flat, unknowns

    def _compile_pattern(
        self, type_: Term, pattern: Term, subject: Term, others: list[Term], unknowns: _Unknowns
    ) -> str:
        """Return the search for `others` in which `pattern` is matched against `subject`."""
        if pattern.text in unknowns:
            others = [terms.substitute_names(item, {pattern.text: subject}) for item in others]
            return self._compile_search(others, _remove_key(unknowns, pattern.text))
        constructors = self._signature.get_constructors(self._signature.normalize_type(type_))
        base_name = pattern.name.rpartition(".")[2]
        constructor = next(c for c in constructors if c.name.rpartition(".")[2] == base_name)
        fields = [terms.create_variable() for _ in constructor.field_types]
        subpatterns = pattern.arguments[len(constructor.parameters) :]
        equations = [
            self._signature.get_standard_term("eq", *sides)
            for sides in zip(constructor.field_types, subpatterns, fields, strict=True)
        ]
        return gallina.format_case(
            subject,
            constructor.format_pattern(list(map(str, fields))),
            self._compile_search([*equations, *others], unknowns),
            is_exhaustive=len(constructors) == 1,
        )

    def _format_exists(self, variable: object, type_: object, values: object, body: str) -> str:
        """Return the expression that `body` holds for some `variable` in the list `values`."""
        test = f"(fun {variable} : {type_} => {body})"
        return f"({self._use_helper('whytac_exists')} {type_} {test} {values})"


def _remove_key(unknowns: _Unknowns, name: str) -> _Unknowns:
    """Return `unknowns` without `name`."""
    return {other: type_ for other, type_ in unknowns.items() if other != name}
