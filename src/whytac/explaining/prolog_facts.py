"""Prints proof states as Prolog facts, with the background knowledge that reads them."""

from collections.abc import Iterable, Iterator
from importlib import resources

import numpy as np

from whytac.corpus import labels
from whytac.corpus.nodes import NodeRegion, find_hypothesis_roots, get_step_label
from whytac.corpus.symbols import BINDER_KINDS, TermKind, get_symbol_kind
from whytac.corpus.tables import Corpus
from whytac.explaining.prolog import RULES_HEADER, format_clause, quote_atom, quote_label
from whytac.rules.clause import Rule


def read_background() -> str:
    """Return the text of background.pl, which defines every predicate."""
    return resources.files("whytac.explaining").joinpath("background.pl").read_text("utf-8")


def format_program(rules: Iterable[Rule], other_clauses: str = "") -> str:
    """Return a Prolog program: the background knowledge, `other_clauses`, and then `rules`."""
    lines = [
        read_background() + other_clauses,
        f"{RULES_HEADER}\n",
        ":- dynamic tac/2, tac/3.",
        ":- discontiguous tac/2, tac/3.",
        ":- style_check(-singleton).\n",
    ]
    for rule in rules:
        lines.append(
            f"% weight {rule.weight:.2f}, precision {rule.precision:.2f} in {rule.matches} matches"
        )
        lines.append(format_clause(rule))
    return "\n".join(lines) + "\n"


def format_positions(nodes: np.ndarray, names: Iterable[str]) -> list[str]:
    """Return the Prolog position of each node of the goal and of the hypotheses called `names`."""
    root_names = dict(zip(find_hypothesis_roots(nodes).tolist(), names, strict=True))
    paths: list[str] = []
    child_counts = [0] * len(nodes)
    # The last node stands for the previous step, and has no position.
    term_nodes = nodes[["parent", "root_index", "region"]][:-1].tolist()
    for node, (parent, root, region) in enumerate(term_nodes):
        if parent >= 0:
            paths.append(f"{paths[parent]},{child_counts[parent]}")
            child_counts[parent] += 1
        elif region == NodeRegion.GOAL:
            paths.append("0")
        else:
            paths.append(f"{quote_atom(root_names[root])},{'type' if root == node else 'body'},0")
    return [f"[{path}]" for path in paths]


def generate_state_facts(corpus: Corpus, step: int, nodes: np.ndarray) -> Iterator[str]:
    """Yield the facts of the state `nodes`, which Prolog knows by the index of its `step`."""
    names = [entry.name for entry in corpus.get_context(int(corpus.steps["context"][step]))]
    positions = format_positions(nodes, names)
    terms = nodes[["term", "binder_index"]].tolist()
    for position, (term, binder) in zip(positions, terms, strict=False):
        symbol = corpus.get_symbol(term)
        kind = get_symbol_kind(symbol)
        category = quote_label(labels.get_category(symbol))
        identifier = quote_label(labels.get_identifier(symbol))
        # The name of a bound variable plays no part in equality.
        equality_key = quote_atom(chr(kind) if kind in BINDER_KINDS else symbol)
        yield f"node({step},{position},{category},{identifier},{equality_key})."
        if kind == TermKind.REL and binder >= 0:
            yield f"bound_by({step},{position},{positions[binder]})."
    hypotheses = list(zip(find_hypothesis_roots(nodes).tolist(), names, strict=True))
    for age, (root, name) in enumerate(reversed(hypotheses)):
        sort = "prop" if nodes["is_proposition"][root] else "data"
        identifier = quote_label(labels.get_identifier(chr(TermKind.VAR) + name))
        yield f"statement({step},{positions[root]},{identifier},{sort})."
        yield f"age({step},{positions[root]},{age})."
        if nodes["is_new"][root]:
            yield f"is_new({step},{positions[root]})."
    yield from _generate_history_facts(corpus, step)


def _generate_history_facts(corpus: Corpus, step: int) -> Iterator[str]:
    """Yield the facts about the step that produced the goal of `step`."""
    previous = corpus.steps["previous"][step]
    tactic = corpus.texts[corpus.steps["tactic"][previous]] if previous >= 0 else ""
    yield f"last_step({quote_label(get_step_label(tactic))},{step})."
    if previous >= 0:
        truth_values = {
            "is_one_of_several": corpus.steps["subgoals"][previous] > 1,
            "is_later_goal": corpus.branch_indices[step] > 0,
            "is_unchanged": corpus.steps["goal"][previous] == corpus.steps["goal"][step],
        }
        yield from (f"{name}({step},[0])." for name, holds in truth_values.items() if holds)
