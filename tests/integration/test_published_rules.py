"""The rules that the paper and the talk print, on a positive and a negative state each."""

import pytest
from helpers import record_path, write_files

import whytac
from whytac.corpus.nodes import StateEncoder
from whytac.explaining.prolog_parser import parse_rules
from whytac.rules.matcher import find_match
from whytac.rules.unary import encode_states_with_predicates

POWER = "coq_Reals_Rpow_def_pow"
PLUS = "coq_Reals_Rdefinitions_RbaseSymbolsImpl_Rplus"
# For each rule: its body, a statement that satisfies it, and a similar one that does not.
CASES = {
    "simpl": (
        """goal_node(const, A, B, C), goal_node(construct, A, D, E), goal_above(A, B, D),
        goal_node(construct, A, F, E), dif(F, D), goal_above(A, B, F)""",
        "(x y : nat) : S x - S y = x - y",
        "(x y : nat) : S x - y = x - y",
    ),
    "trivial": (
        """goal_node(prod, A, B, C), goal_node(const, A, D, E), goal_above(A, B, D),
        goal_node(const, A, F, E), goal_above(A, B, F), eq_goal_term(A, F, D)""",
        ": A -> B = B",
        ": A -> B = C",
    ),
    "auto": (
        """goal_node(coq_Init_Logic_or, A, B, C), goal_node(const, A, D, E), goal_above(A, B, D),
        hyp_node(const, A, F, G, E), eq_goal_hyp_term(A, D, G)""",
        "(H : B) : A \\/ B",
        "(H : C) : A \\/ B",
    ),
    "intuition": (
        """goal_node(coq_Init_Logic_iff, A, B, C), goal_node(const, A, D, E), goal_above(A, B, D),
        goal_node(const, A, F, E), eq_goal_term(A, F, D)""",
        ": A <-> A",
        ": A <-> B",
    ),
    "reflexivity": ("goal_node(coq_Init_Logic_eq, A, B, C)", ": A = B", ": A <-> B"),
    "talk_1": (
        """goal_node(coq_Init_Peano_lt, A, B), hyp_node(coq_Init_Peano_lt, A, C, D),
        eq_goal_hyp_term(A, B, D)""",
        "(n i : nat) (H : i < n) : i < n",
        "(n i : nat) (H : n < i) : i < n",
    ),
    "talk_2": (
        f"""hyp_node(coq_Init_Peano_le, A, B, C), goal_node(coq_Init_Datatypes_O, A, D),
        goal_node({POWER}, A, E), goal_above(A, E, D), goal_node(coq_Init_Datatypes_S, A, F),
        goal_above(A, F, D)""",
        "(i N : nat) (y : R) (H1 : i <= N) : (y = y ^ 1)%R",
        "(i N : nat) (y : R) (H1 : i <= N) : (y = y ^ 0)%R",
    ),
    "talk_3": (
        f"""goal_node(coq_Init_Datatypes_O, A, B), goal_node({PLUS}, A, C),
        goal_node({POWER}, A, D), goal_above(A, D, C), goal_node(coq_Init_Datatypes_S, A, E),
        goal_node({PLUS}, A, F), dif(F, C)""",
        "(x y : R) : (x + y = (x + y) ^ 1)%R",
        "(x y : R) : (x + y = x ^ 1)%R",
    ),
}


@pytest.fixture(scope="module")
def states(tmp_path_factory):
    source = 'Require Import Rdefinitions Rpow_def.\nInfix "^" := pow : R_scope.\n'
    source += "Parameters A B C : Prop.\nAxiom anything : forall P : Prop, P.\n"
    for name, (_, *statements) in CASES.items():
        for index, statement in enumerate(statements):
            source += f"Lemma {name}_{index} {statement}. Proof. apply anything. Qed.\n"
    corpus = record_path(
        write_files(tmp_path_factory.mktemp("published"), {"Published.v": source})
    ).load_corpus()
    batch = encode_states_with_predicates(StateEncoder(corpus), range(len(corpus.steps)))
    assert batch.state_count == 2 * len(CASES)
    return {
        name: (batch.get_state(2 * index), batch.get_state(2 * index + 1))
        for index, name in enumerate(CASES)
    }


@pytest.mark.parametrize("name", CASES)
def test_rule_matches_only_its_positive_state(states, name):
    (rule,) = parse_rules(f'tac(A, "{name}") :- {CASES[name][0]}.', "paper.pl")
    results = [all(find_match(nodes, pattern) for pattern in rule.body) for nodes in states[name]]
    assert results == [True, False]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("goal_abov(A, B, C)", "did you mean goal_above"),
        ("goal_node(const, A, B, C), is_goal_root(A, D)", "D in is_goal_root is not the position"),
        ("goal_node(const, A, B, C), is_hyp_root(A, B)", "wrong kind"),
        ("goal_node(const, A)", "takes 3 or 4 arguments"),
        ("goal_node(const A)", "syntax error"),
    ],
)
def test_malformed_rule_error_has_line_and_cause(body, cause):
    with pytest.raises(whytac.SourceError, match=cause) as raised:
        parse_rules(f'% comment\ntac(A, "t").\ntac(A, "t") :- {body}.', "user.pl")
    assert raised.value.line == 3


def test_user_rule_is_evaluated_on_corpus(tmp_path, project):
    rules = """
    tac(A, "assumption") :- goal_node(_, A, B, _), is_goal_root(A, B),
        hyp_node(_, A, _, C, _), is_hyp_root(A, C), eq_goal_hyp_term(A, B, C).
    tac(A, "induction $x", [B]) :- is_under_function(A, B)."""
    rules_path = write_files(tmp_path, {"user.pl": rules})
    entries = {entry.tactic: entry for entry in whytac.try_rules(rules_path, project)}
    assert (entries["assumption"].precision, entries["assumption"].matches) == (1, 1)
    assert entries["assumption"].english == "the goal is the same as some hypothesis"
    assert entries["induction x"].precision > entries["induction x"].base_rate > 0
