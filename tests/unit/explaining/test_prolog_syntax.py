"""Rules round-trip through printing and parsing, and a parse error has a line number."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whytac.base.errors import SourceError
from whytac.explaining.diagram import build_diagram
from whytac.explaining.prolog import format_clause
from whytac.explaining.prolog_facts import format_program
from whytac.explaining.prolog_parser import parse_rules
from whytac.rules.clause import Rule

SEEDED = settings(derandomize=True, max_examples=200, deadline=None, database=None)
CLAUSES = [
    'tac(A, "auto").',
    'tac(A, "rewrite $H in $H2", [B, C]) :- rewrites_in(A, B, C), \\+ (has_premise(A, B)).',
    'tac(A, "apply $L", [B]) :- is_named(A, B, \'Odd\'), backed(in_use, A, "apply $L", [B]).',
    'tac(A, "f_equal") :- goal_node(const, A, B, D), goal_node(const, A, C, D), dif(B, C).',
    'tac(A, "split") :- last_step(after_intros, A).',
]
GOALS = [
    *("goal_node(const, A, B, C)", "goal_node(_, A, D, C)", "hyp_node(var, A, E, B)"),
    *("hyp_node(_, A, E, F, _)", "dif(B, D)", "is_hyp_root(A, F)", "is_leaf(A)", "is_lef(A, B)"),
    *("\\+ is_leaf(A, B)", "\\+ (goal_node(evar, A, G))", "backed(often)", "last_step(X, A)"),
]
TOKENS = [*GOALS, 'tac(A, "t")', ":-", "\\+", *'(),.[]B%" \n']


@pytest.mark.parametrize("clause", CLAUSES)
def test_a_clause_prints_as_it_was_written(clause):
    (rule,) = parse_rules(clause, "rules.pl")
    assert format_clause(rule) == clause


def test_the_rules_of_a_whole_program_are_read_back():
    rules = parse_rules("\n".join(CLAUSES), "rules.pl")
    assert parse_rules(format_program(rules), "program.pl") == rules


@SEEDED
@given(st.text(max_size=12))
def test_any_tactic_text_round_trips_through_quoting(tactic):
    rule = Rule(tactic=tactic, body=())
    assert parse_rules(format_clause(rule), "rules.pl") == [rule]


@SEEDED
@given(
    st.lists(st.sampled_from(TOKENS), max_size=20).map("".join)
    | st.lists(st.sampled_from(GOALS), max_size=5).map(
        lambda goals: f'tac(A, "t") :- {", ".join(goals)}.'
    )
)
def test_random_text_is_parsed_or_refused_with_a_line(text):
    try:
        rules = parse_rules(text, "rules.pl")
    except SourceError as error:
        assert 1 <= error.line <= text.count("\n") + 1
    else:
        assert all(rule.tactic == "t" for rule in rules)


def test_a_diagram_puts_a_child_below_its_parent():
    body = "goal_node(const, A, B), hyp_node(_, A, _, D), goal_node(var, A, C), goal_child(A, B, C)"
    diagram = build_diagram(*parse_rules(f'tac(A, "t") :- {body}.', "rules.pl"))
    (line,) = diagram.lines
    assert (line.start.text, line.end.text, line.style) == ("const", "var", "child")
    assert line.start.y < line.end.y < diagram.height
    assert [box.style for box in diagram.boxes] == ["goal", "goal", "hyp"]
