"""The English of a paper rule at a state is true of that state."""

import itertools
import re

import pytest
from corpus_fixtures import NAT, SUCCESSOR, ZERO, build_corpus

from whytac.corpus.nodes import NodeRegion, StateEncoder
from whytac.corpus.printing import TermPrinter
from whytac.explaining.highlight import Highlight
from whytac.explaining.matches import RuleExplainer
from whytac.explaining.prolog_parser import parse_rules
from whytac.rules.clause import Literal, Pattern, Rule, Variable
from whytac.rules.predicates import FEATURE_PREDICATES, REPRESENTATION_PREDICATES
from whytac.rules.unary import encode_states_with_predicates

ODD, LESS = "iA.odd", "cA.less"
NEXT = (SUCCESSOR, "vn")
GOAL_IS_ASSUMED = (
    "goal_node(ind, S, G), is_goal_root(S, G), hyp_node(ind, S, _, P), is_hyp_root(S, P),"
    " eq_goal_hyp_term(S, G, P)"
)
PAPER_PREDICATES = REPRESENTATION_PREDICATES + FEATURE_PREDICATES


class PlainNotation:
    def __init__(self, corpus, nodes, names):
        self.corpus, self.nodes = corpus, nodes
        self.hypotheses = names

    def format_node(self, node):
        return TermPrinter(self.corpus).format_term(int(self.nodes["term"][node]))

    def format_head(self, node):
        return self.corpus.get_symbol(int(self.nodes["term"][node]))[1:].rpartition(".")[2]


def create_explainer(goal, statement):
    """Return the explainer for `goal` in the context `n : nat, H : statement`."""
    corpus = build_corpus(goal, [("n", NAT), ("H", statement)])
    nodes = encode_states_with_predicates(StateEncoder(corpus), [0]).get_state(0)
    notation = PlainNotation(corpus, nodes, ["n", "H"])
    return RuleExplainer(nodes, notation)


def parse_rule(body):
    return parse_rules(f'tac(S, "t") :- {body}.', "rules.pl")[0]


def explain(body, goal, statement):
    explanation = create_explainer(goal, statement).explain_rule(parse_rule(body))
    return explanation and explanation[0]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (GOAL_IS_ASSUMED, "the goal is the same as hypothesis `H`"),
        ("hyp_node(construct, S, _, P)", "`H` contains the constructor `S`"),
        (
            "goal_node(construct, S, A), goal_node(var, S, B), goal_child(S, A, B)",
            "`S` in the goal is applied to the variable `n`",
        ),
        (
            "goal_node(var, S, A), hyp_node(ind, S, _, P), refers_to(S, A, P)",
            "the goal mentions `n`",
        ),
    ],
)
def test_a_match_is_described_with_the_terms_of_the_state(body, expected):
    assert explain(body, (ODD, NEXT), (ODD, NEXT)).endswith(expected)


def test_a_term_is_not_compared_with_itself():
    shared_name = "hyp_node(var, S, _, H, N), hyp_node(var, S, _, P, N)"
    assert explain(shared_name, (ODD, ZERO), (ODD, "vn")) is None
    repeated = "goal_node(var, S, A), goal_node(var, S, B), eq_goal_term(S, A, B)"
    assert explain(repeated, (LESS, "vn", "vn"), (ODD, ZERO)) == (
        "`n` is a variable and occurs more than once in the goal"
    )


def test_a_mismatch_names_and_highlights_the_first_difference():
    explainer = create_explainer((ODD, NEXT), (ODD, "vn"))
    (pattern,) = explainer.find_failing_patterns(parse_rule(GOAL_IS_ASSUMED))
    text, highlights = explainer.describe_mismatch(pattern)
    assert text == "hypothesis `H` differs: it has `n` where the goal has `S n`"
    assert Highlight(hypothesis="", text="S n") in highlights


def generate_single_literal_patterns():
    """Yield each paper predicate on each combination of regions and labels."""
    for predicate in PAPER_PREDICATES:
        operands = [
            [
                Variable(region=region, label=label)
                for region in regions
                if region != NodeRegion.GLOBAL
                for label in ("const", "ind", "construct", "var", "rel", "prod")
            ]
            for regions in predicate.regions
        ]
        literal = Literal(predicate=predicate.name, variables=tuple(range(len(operands))))
        for variables in itertools.product(*operands):
            yield Pattern(variables=variables, literals=(literal,))


@pytest.mark.parametrize(
    "statement",
    [(ODD, "vn"), (LESS, "vn", NEXT), ("pm", NAT, ("h", (ODD, "r1"), (LESS, "r1", "r1")))],
)
def test_no_description_compares_a_hypothesis_with_itself(statement):
    explainer, sentences = create_explainer((LESS, NEXT, NEXT), statement), []
    for pattern in generate_single_literal_patterns():
        if explanation := explainer.explain_rule(Rule(tactic="t", body=(pattern,))):
            sentences.append(explanation[0])
    assert len(sentences) > len(PAPER_PREDICATES)
    assert [text for text in sentences if re.search(r"[{}]", text)] == []
    comparison = re.compile(r"`H` (?:is the same|has the same head) as (?:hypothesis )?`H`")
    assert list(filter(comparison.search, sentences)) == []
