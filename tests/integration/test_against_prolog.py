"""Differential tests of the matcher against SWI-Prolog, on random states and rules."""

import itertools
import random
from typing import NamedTuple

import msgspec
import numpy as np
import pytest
from helpers import run_prolog

from whytac.corpus import labels
from whytac.corpus.builder import CorpusBuilder
from whytac.corpus.nodes import NodeRegion, StateBatch, StateEncoder, find_hypothesis_roots
from whytac.corpus.tables import Corpus, CorpusFile
from whytac.explaining import english, prolog_facts
from whytac.explaining.prolog import format_clause
from whytac.explaining.prolog_parser import parse_rules
from whytac.rules.clause import (
    Literal,
    Pattern,
    Rule,
    Variable,
    build_body,
    split_connected_patterns,
)
from whytac.rules.matcher import find_match
from whytac.rules.predicates import PREDICATES
from whytac.rules.subsumption import subsumes
from whytac.rules.unary import encode_states_with_predicates

ARITIES = {f"i{labels.AND}": 2, f"i{labels.OR}": 2, f"c{labels.NOT}": 1, f"i{labels.EQ}": 2}
ARITIES |= {"cA.f": 2, "cA.g": 1, "kA.S": 1, "kA.O": 0, "vx": 0, "vy": 0, "m": 2}
LABELS = ["", "", "", "const", "construct", "var", "prod", "rel", labels.EQ, "A.f"]


class RandomSample(NamedTuple):
    corpus: Corpus
    batch: StateBatch
    rules: list[Rule]


def generate_term(rng, builder, depth, binder_count, closed_terms):
    """Return a random term's index. It may reuse `closed_terms`, and appends new ones to it."""

    def intern_node(symbol, *children):
        return builder.intern_term((builder.intern_symbol(symbol), *children))

    def generate_child(child_depth=depth - 1, child_binder_count=binder_count):
        return generate_term(rng, builder, child_depth, child_binder_count, closed_terms)

    sample = rng.random()
    if depth == 0 or sample < 0.2:
        leaves = ["kA.O", "vx", "vy", "e1"][: 3 + (sample < 0.03)]
        bound_variables = [f"r{index + 1}" for index in range(binder_count)]
        return intern_node(rng.choice(leaves + bound_variables * 2))
    if sample < 0.35 and closed_terms:
        return rng.choice(closed_terms)
    if sample < 0.55:
        symbol, domain = rng.choice(["pn", "h"]), generate_child()
        body = generate_child(depth - (sample < 0.5), binder_count + (symbol != "h"))
        return intern_node(symbol, domain, body)
    symbol = rng.choice([*ARITIES, f"i{labels.EQ}"])
    term = intern_node(symbol, *(generate_child() for _ in range(ARITIES[symbol])))
    if binder_count == 0:
        closed_terms.append(term)
    return term


def generate_corpus(rng, step_count):
    """Return a corpus of `step_count` random states. Some repeat the goal of their parent step."""
    builder = CorpusBuilder()
    builder.begin_proof("random", 1)
    for index in range(step_count):
        closed_terms, context = [], -1
        if index % 20 != 1 or index == 1:
            goal = generate_term(rng, builder, 3, 0, closed_terms)
        for name in ["x", "y", "H", "K", "L"][: rng.randint(0, 5)]:
            type_term = generate_term(rng, builder, 3, 0, closed_terms)
            body = generate_term(rng, builder, 1, 0, closed_terms) if rng.random() < 0.1 else -1
            context = builder.intern_hypothesis(context, name, type_term, body, name.isupper())
        builder.add_step(1, 1, "t", "t", goal, context, index - 1 - (index % 4 == 3), index % 3)
    return builder.build(CorpusFile(library="Random"))


def generate_patterns(rng, predicate, argument_count):
    """Return the patterns of a literal of `predicate` and up to two random literals."""
    variables, literals = [Variable(region=NodeRegion.HYP)] * argument_count, []
    for name in [predicate, *rng.sample(sorted(PREDICATES), rng.choice([0, 0, 1, 2]))]:
        selected = []
        for regions in PREDICATES[name].regions:
            candidates = [
                index
                for index, variable in enumerate(variables)
                if variable.region in regions and index not in selected
            ]
            if not candidates or (len(variables) < 3 and rng.random() < 0.4):
                region = rng.choice([region for region in regions if region != NodeRegion.GLOBAL])
                variables.append(
                    Variable(region=region, label=labels.convert_to_atom(rng.choice(LABELS)))
                )
                candidates = [len(variables) - 1]
            selected.append(rng.choice(candidates))
        literals.append(Literal(predicate=name, variables=tuple(selected)))
    return split_connected_patterns(variables, literals, argument_count)


def generate_rule(rng, predicate, index):
    """Return a random rule for the tactic `t<index>` that uses `predicate`."""
    argument_count = int(rng.random() < 0.3)
    patterns = generate_patterns(rng, predicate, argument_count)
    if rng.random() < 0.2:
        pattern = generate_patterns(rng, rng.choice(sorted(PREDICATES)), argument_count)[0]
        patterns.append(msgspec.structs.replace(pattern, negated=True))
    return Rule(tactic=f"t{index}" + " $H" * argument_count, body=build_body(patterns))


def satisfies_body(nodes, body, argument_nodes):
    return all(
        (find_match(nodes, pattern, argument_nodes) is None) == pattern.negated for pattern in body
    )


@pytest.fixture(scope="module")
def sample():
    rng = random.Random(7)
    corpus = generate_corpus(rng, 200)
    rules = [generate_rule(rng, name, index) for index, name in enumerate(sorted(PREDICATES) * 3)]
    # A single-literal rule per predicate, so that even the rare ones match some state.
    for name, predicate in PREDICATES.items():
        variables = tuple(Variable(region=regions[0]) for regions in predicate.regions)
        literal = Literal(predicate=name, variables=tuple(range(len(variables))))
        rules.append(Rule(tactic=name, body=(Pattern(variables=variables, literals=(literal,)),)))
    batch = encode_states_with_predicates(StateEncoder(corpus), range(len(corpus.steps)))
    return RandomSample(corpus=corpus, batch=batch, rules=rules)


def test_matcher_agrees_with_prolog(sample, tmp_path):
    corpus, batch, rules = sample
    actual, facts = set(), []
    for state in range(batch.state_count):
        nodes = batch.get_state(state)
        facts += prolog_facts.generate_state_facts(corpus, state, nodes)
        names = [entry.name for entry in corpus.get_context(int(corpus.steps["context"][state]))]
        hypotheses = list(zip(names, find_hypothesis_roots(nodes).tolist(), strict=True))
        for rule in rules:
            actual |= {
                f"{state} {rule.tactic} {name}"
                for name, root in (hypotheses if "$" in rule.tactic else [("none", -1)])
                if satisfies_body(nodes, rule.body, [root])
            }
    query = """
        forall((last_step(_, S), distinct(T, clause(tac(_, T), _)), once(tac(S, T))),
               format("~w ~w none~n", [S, T])),
        forall((age(S, [H|P], _), distinct(T, clause(tac(_, T, _), _)), once(tac(S, T, [[H|P]]))),
               format("~w ~w ~w~n", [S, T, H]))"""
    program = prolog_facts.format_program(rules) + "\n".join(facts)
    assert actual == set(run_prolog(tmp_path, program, query).splitlines())
    matched_tactics = {line.split()[1] for line in actual}
    covered_predicates = {
        literal.predicate
        for rule in rules
        if rule.tactic.split()[0] in matched_tactics
        for pattern in rule.body
        for literal in pattern.literals
    }
    assert covered_predicates == set(PREDICATES)


def test_printed_rule_parses_to_equivalent_rule(sample):
    parsed_rules = parse_rules(prolog_facts.format_program(sample.rules), "rules.pl")
    for rule, parsed_rule in zip(sample.rules, parsed_rules, strict=True):
        for nodes in map(sample.batch.get_state, range(0, sample.batch.state_count, 4)):
            argument_nodes = find_hypothesis_roots(nodes)[-1:].tolist() or [-1]
            expected = satisfies_body(nodes, rule.body, argument_nodes)
            actual = satisfies_body(nodes, parsed_rule.body, argument_nodes)
            assert actual == expected, format_clause(rule)


def test_support_condition_round_trips_and_runs_in_prolog(tmp_path):
    body = (Pattern(variables=(Variable(region=NodeRegion.GOAL, label="var"),)),)
    rule = Rule(tactic="auto", body=body, backing=("like_earlier",))
    assert parse_rules(format_clause(rule), "rules.pl") == [rule]
    facts = "".join(f"node({state}, [0], var, x, x). " for state in (1, 2))
    program = prolog_facts.format_program([rule]) + facts + 'backed(like_earlier, 2, "auto", []).'
    assert run_prolog(tmp_path, program, "forall(tac(S, _), write(S))") == "2"


def test_every_rule_is_verbalized_without_placeholders(sample):
    for rule in sample.rules:
        text = english.verbalize_body(rule.body, ["H"])
        assert text and "{" not in text and text.count("`") % 2 == 0


def subsumes_by_enumeration(general, specific):
    """Return whether the pattern `general` θ-subsumes `specific`, by trying every substitution."""
    specific_literals = {(literal.predicate, literal.variables) for literal in specific.literals}
    specific_literals |= {
        (predicate, variables[::-1])
        for predicate, variables in specific_literals
        if predicate in ("dif", "eq_goal_term")
    }
    for mapping in itertools.product(range(len(specific.variables)), repeat=len(general.variables)):
        preserves_labels = all(
            variable.label in ("", specific.variables[target].label)
            for variable, target in zip(general.variables, mapping, strict=True)
        )
        mapped_literals = {
            (literal.predicate, tuple(mapping[index] for index in literal.variables))
            for literal in general.literals
        }
        if preserves_labels and mapped_literals <= specific_literals:
            return True
    return False


def test_subsumption_agrees_with_enumeration():
    rng, results = random.Random(3), []

    def generate_pattern(size):
        variables = tuple(
            Variable(region=NodeRegion.GOAL, label=rng.choice(["", "const"])) for _ in range(size)
        )
        predicates = ("goal_above", "dif", "eq_goal_term")
        literals = tuple(
            Literal(predicate=rng.choice(predicates), variables=tuple(rng.sample(range(size), 2)))
            for _ in range(2 * size - 3)
        )
        return Pattern(variables=variables, literals=literals)

    for _ in range(1500):
        general, specific = generate_pattern(rng.randint(2, 3)), generate_pattern(rng.randint(2, 4))
        results.append(subsumes_by_enumeration(general, specific))
        assert subsumes((general,), (specific,)) == results[-1]
    assert 0.1 < np.mean(results) < 0.9
