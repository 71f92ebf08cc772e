"""Parses rules that are written in the paper's Prolog syntax; see prolog.py."""

import difflib
import functools
import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

import lark
import msgspec

from whytac.base.errors import SourceError
from whytac.corpus.nodes import NodeRegion
from whytac.explaining.prolog import RULES_HEADER
from whytac.rules.clause import (
    Literal,
    Pattern,
    Rule,
    Variable,
    build_body,
    split_connected_patterns,
)
from whytac.rules.predicates import PREDICATES
from whytac.tactics.templates import SlotKind, parse_template

_GRAMMAR = r"""
start: clause*
clause: call (":-" goals)? _END
goals: (call | negation) ("," (call | negation))*
negation: "\\+" (call | "(" goals ")")
call: ATOM ("(" term ("," term)* ")")?
?term: ATOM | VARIABLE | STRING | list
list: "[" (VARIABLE ("," VARIABLE)*)? "]"
_END: "."
ATOM: /[a-z]\w*|'(?:[^'\\\n]|\\x[0-9a-f]+\\|\\.)*'/
VARIABLE: /[A-Z_]\w*/
STRING: /"(?:[^"\\\n]|\\x[0-9a-f]+\\|\\.)*"/
%ignore /\s+|%[^\n]*|\/\*(.|\n)*?\*\//
"""
_ESCAPE = re.compile(r"\\x([0-9a-f]+)\\|\\(.)")
_BACKGROUND = re.compile(rf"\A.*^{re.escape(RULES_HEADER)}$", re.DOTALL | re.MULTILINE)
_DIRECTIVE = re.compile(r"^:-[^\n]*\.$", re.MULTILINE)
# The parameters of each node literal. The last one is optional.
_NODE_PARAMETERS = {
    "goal_node": ("label", "state", "position", "name"),
    "hyp_node": ("label", "state", "hypothesis", "position", "name"),
}
# The predicate that holds between two nodes that share the variable of a parameter.
_SHARING_PREDICATES = {"name": "same_name", "hypothesis": "same_hyp"}

type _Tree = lark.Tree[lark.Token]


class _Call(NamedTuple):
    """A Prolog goal or head. The members of a list count as `terms` of their own."""

    name: str
    terms: list[lark.Token]
    line: int


class _InvalidRuleError(Exception):
    """The clause on `line` is valid Prolog, but not a rule."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@functools.cache
def _build_parser() -> lark.Lark:
    """Return the parser for `_GRAMMAR`."""
    return lark.Lark(_GRAMMAR, parser="lalr")


def _unquote(token: lark.Token) -> str:
    """Return the text of an atom or a string, with its escapes decoded."""
    if token[0] not in "'\"":
        return str(token)
    return _ESCAPE.sub(
        lambda escape: chr(min(int(escape[1], 16), sys.maxunicode)) if escape[1] else escape[2],
        token[1:-1],
    )


def _parse_call(tree: _Tree) -> _Call:
    """Return the call that a `call` node of the syntax tree holds."""
    name, *terms = tree.scan_values(lambda value: isinstance(value, lark.Token))
    return _Call(name=_unquote(name), terms=terms, line=name.line or 1)


def _parse_label(term: lark.Token, call: _Call) -> str:
    """Return the label that `term` gives in `call`, which is empty for an anonymous variable."""
    if term.type == "VARIABLE" and term[0] != "_":
        raise _InvalidRuleError(call.line, f"the label of {call.name} must be an atom or `_`")
    return "" if term.type == "VARIABLE" else _unquote(term)


def _get_subtrees(tree: _Tree) -> list[_Tree]:
    """Return the children of `tree` that are not tokens."""
    return [child for child in tree.children if isinstance(child, lark.Tree)]


class _ConjunctionParser:
    """Parses one conjunction. `state` and `arguments` are the variables of the clause's head."""

    def __init__(self, state: str, arguments: Sequence[tuple[str, NodeRegion]]) -> None:
        self._state, self._argument_count = state, len(arguments)
        self._indices = {name: index for index, (name, _) in enumerate(arguments)}
        self._variables = [Variable(region=region) for _, region in arguments]
        self._literals: list[Literal] = []
        # The first node with each (parameter, Prolog variable) of `_SHARING_PREDICATES`.
        self._first_nodes: dict[tuple[str, str], int] = {}

    def get_local_names(self) -> set[str]:
        """Return the Prolog variables of the parsed calls that are not in the head."""
        positions = {name for name, index in self._indices.items() if index >= self._argument_count}
        return positions | {name for _, name in self._first_nodes}

    def parse_patterns(self, calls: Sequence[_Call]) -> list[Pattern]:
        """Return the connected patterns of the conjunction of `calls`."""
        for call in sorted(calls, key=lambda call: call.name not in _NODE_PARAMETERS):
            if call.name in _NODE_PARAMETERS:
                self._add_node(call)
            elif call.name == "last_step" and len(call.terms) == 2:
                label = _parse_label(call.terms[0], call)
                self._variables.append(Variable(region=NodeRegion.STEP, label=label))
            elif call.name != "true":
                self._literals.append(self._parse_literal(call))
        return split_connected_patterns(self._variables, self._literals, self._argument_count)

    def _add_node(self, call: _Call) -> None:
        """Add the variable of a `goal_node` or `hyp_node` call, with the literals it implies."""
        parameters = _NODE_PARAMETERS[call.name]
        if len(call.terms) not in (len(parameters) - 1, len(parameters)):
            message = f"{call.name} takes {len(parameters) - 1} or {len(parameters)} arguments"
            raise _InvalidRuleError(call.line, message)
        terms = dict(zip(parameters, call.terms, strict=False))
        if terms["state"] != self._state or any(term.type != "VARIABLE" for term in call.terms[1:]):
            message = f"after its label, {call.name} takes the head's state and then variables"
            raise _InvalidRuleError(call.line, message)
        region = NodeRegion.GOAL if call.name == "goal_node" else NodeRegion.HYP
        label, position = _parse_label(terms["label"], call), terms["position"]
        index = len(self._variables)
        if position != "_":
            index = self._indices.setdefault(position, index)
        if index == len(self._variables):
            self._variables.append(Variable(region=region))
        declared = self._variables[index]
        if declared.region != region or (label and declared.label not in ("", label)):
            raise _InvalidRuleError(call.line, f"{position} is given two different nodes")
        self._variables[index] = Variable(region=region, label=label or declared.label)
        for parameter, predicate in _SHARING_PREDICATES.items():
            if (name := terms.get(parameter, "_")) != "_":
                first = self._first_nodes.setdefault((parameter, name), index)
                if first != index:
                    self._literals.append(Literal(predicate=predicate, variables=(first, index)))

    def _parse_literal(self, call: _Call) -> Literal:
        """Return the literal for a `call` whose positions have all been declared."""
        name, terms = call.name, call.terms
        hypothesis_keys = [("hypothesis", str(term)) for term in terms]
        if name == "dif" and len(terms) == 2 and {*hypothesis_keys} <= self._first_nodes.keys():
            variables = tuple(self._first_nodes[key] for key in hypothesis_keys)
            return Literal(predicate="other_hyp", variables=variables)
        if name not in PREDICATES:
            similar = difflib.get_close_matches(name, [*PREDICATES, *_NODE_PARAMETERS], 1)
            hint = f"; did you mean {similar[0]}?" if similar else ""
            raise _InvalidRuleError(call.line, f"unknown predicate {name}{hint}")
        predicate = PREDICATES[name]
        if len(terms) != (arity := len(predicate.regions) + predicate.takes_state):
            raise _InvalidRuleError(call.line, f"{name} takes {arity} arguments")
        if predicate.takes_state and terms[0] != self._state:
            message = f"the first argument of {name} must be the state, {self._state}"
            raise _InvalidRuleError(call.line, message)
        positions = terms[predicate.takes_state :]
        if undeclared := [term for term in positions if term not in self._indices]:
            message = f"{undeclared[0]} in {name} is not the position in any goal_node or hyp_node"
            raise _InvalidRuleError(call.line, message)
        return Literal(predicate=name, variables=tuple(self._indices[term] for term in positions))


def _parse_negation(negation: _Tree, parser: _ConjunctionParser, outer_names: set[str]) -> Pattern:
    """Return the one pattern of `negation`, which may share none of `outer_names`."""
    calls = [_parse_call(tree) for tree in negation.find_data("call")]
    patterns = parser.parse_patterns(calls)
    is_nested = len(list(negation.find_data("negation"))) > 1
    if len(patterns) != 1 or parser.get_local_names() & outer_names or is_nested:
        message = "a negation must be one linked group of nodes that occur nowhere else in the rule"
        raise _InvalidRuleError(calls[0].line, message)
    return msgspec.structs.replace(patterns[0], negated=True)


def _parse_clause(clause: _Tree) -> Rule:
    """Return the rule that a `clause` node of the syntax tree holds."""
    head_tree, *body = _get_subtrees(clause)
    head = _parse_call(head_tree)
    if head.name != "tac" or [term.type for term in head.terms[:2]] != ["VARIABLE", "STRING"]:
        raise _InvalidRuleError(head.line, 'a head must be tac(State, "tactic")')
    state, tactic, argument_names = head.terms[0], _unquote(head.terms[1]), head.terms[2:]
    regions = [
        NodeRegion.GLOBAL if slot == SlotKind.GLOBAL else NodeRegion.HYP
        for slot in parse_template(tactic).slots
    ]
    if len(argument_names) > len(regions):
        raise _InvalidRuleError(head.line, "the head has more arguments than its tactic has slots")
    arguments = list(zip(map(str, argument_names), regions, strict=False))
    goals = [goal for conjunction in body for goal in _get_subtrees(conjunction)]
    calls = [_parse_call(goal) for goal in goals if goal.data == "call"]
    name_calls = [call for call in calls if call.name == "is_named" and len(call.terms) == 3]
    support_calls = [call for call in calls if call.name == "backed" and call.terms]
    try:
        parser = _ConjunctionParser(state, arguments)
        patterns = parser.parse_patterns([c for c in calls if c not in name_calls + support_calls])
        patterns += (
            _parse_negation(goal, _ConjunctionParser(state, arguments), parser.get_local_names())
            for goal in goals
            if goal.data == "negation"
        )
        return Rule(
            tactic=tactic,
            body=build_body(patterns),
            name=_unquote(name_calls[0].terms[2]) if name_calls else "",
            backing=tuple(_unquote(call.terms[0]) for call in support_calls),
        )
    except ValueError as error:
        raise _InvalidRuleError(head.line, str(error)) from None


def parse_rules(text: str, file: str) -> list[Rule]:
    """Return the rules in `text`, or raise a `SourceError` that names `file` and the line.

    Directives, and the background knowledge of a program that whytac printed, are skipped.
    """
    text = _BACKGROUND.sub(lambda background: "\n" * background[0].count("\n"), text)
    text = _DIRECTIVE.sub("", text).rstrip()
    # The paper leaves the period off its last rule.
    text += "." * text.endswith(")")
    try:
        tree = _build_parser().parse(text)
        return [_parse_clause(clause) for clause in _get_subtrees(tree)]
    except lark.UnexpectedInput as error:
        token = getattr(error, "token", None) or getattr(error, "char", "")
        message = f"syntax error at `{token}`" if token else "the file ends inside a rule"
        raise SourceError(file, max(error.line, 1), message) from None
    except RecursionError:
        raise SourceError(file, 1, "negations are nested too deeply") from None
    except _InvalidRuleError as error:
        raise SourceError(file, error.line, str(error)) from None
