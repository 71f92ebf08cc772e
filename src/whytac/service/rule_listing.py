"""Lists the rules of a model, and measures hand-written rules on a corpus."""

from collections import defaultdict
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from whytac.base.files import read_source
from whytac.base.workers import Workers
from whytac.context.models import find_model, load_bundled_policy
from whytac.corpus.nodes import StateEncoder
from whytac.corpus.tables import Corpus, concatenate_corpora
from whytac.explaining import english, lexicon, prolog
from whytac.explaining.prolog_facts import format_program
from whytac.explaining.prolog_parser import parse_rules
from whytac.learning.coverage import RuleCoverage
from whytac.learning.default import DefaultLearner
from whytac.learning.precision import PRECISION_DECIMALS, measure_rules
from whytac.learning.preselection import Preselection
from whytac.ranking.knn import TacticTable
from whytac.ranking.model import Model
from whytac.ranking.policy import OutcomeRule
from whytac.ranking.replay import CorpusReplay
from whytac.ranking.score import index_rules
from whytac.ranking.settings import BUNDLED_MODEL_PATH
from whytac.ranking.visibility import is_not_dependent
from whytac.rules.clause import Rule
from whytac.search.predicates import wording
from whytac.search.scoring.scorer import get_display_weight, get_rule_key
from whytac.service.inputs import PathLike, open_corpus_source
from whytac.tactics.lexer import get_tactic_name, normalize_tactic
from whytac.tactics.templates import is_family, parse_template

type AnyRule = Rule | OutcomeRule


class RuleEntry(msgspec.Struct, frozen=True, kw_only=True):
    """A rule in Prolog and in English. A negative `weight` lowers the score of its tactic."""

    tactic: str
    prolog: str
    english: str
    weight: float
    precision: float
    matches: int
    base_rate: float
    # Whether it is one of the bundled rules that the model adds to.
    inherited: bool = False
    # Whether `precision` counts the steps that were good, or those that an author chose.
    predicts: Literal["outcome", "choice"] = "choice"


class RuleListing(NamedTuple):
    """The rules of each head, the best first. Choice rules have example steps in `corpus`."""

    rules_by_head: dict[str, list[AnyRule]]
    corpus: Corpus
    inherited_rules: Container[AnyRule] = ()

    def get_entry(self, rule: AnyRule) -> RuleEntry:
        """Return the entry of `rule`, marked if it is inherited."""
        entry = build_rule_entry(rule) if isinstance(rule, Rule) else _build_outcome_entry(rule)
        return msgspec.structs.replace(entry, inherited=rule in self.inherited_rules)

    @property
    def entries(self) -> list[RuleEntry]:
        """The entry of each of `rules`."""
        return [*map(self.get_entry, self.rules)]

    @property
    def rules(self) -> list[AnyRule]:
        """All rules, grouped by head."""
        return [rule for head_rules in self.rules_by_head.values() for rule in head_rules]

    def format_program(self) -> str:
        """Return the rules as a Prolog program, with the background knowledge."""
        outcome_rules = [rule for rule in self.rules if isinstance(rule, OutcomeRule)]
        choice_rules = [rule for rule in self.rules if isinstance(rule, Rule)]
        return format_program(choice_rules, wording.format_outcome_program(outcome_rules))


def _get_head(rule: AnyRule) -> str:
    """Return the tactic, with placeholders, that `rule` is for."""
    return rule.head if isinstance(rule, Rule) else rule.family


def _get_weight(rule: AnyRule) -> float:
    """Return what `rule` adds to a score."""
    return rule.weight if isinstance(rule, Rule) else get_display_weight(rule)


def _build_outcome_entry(rule: OutcomeRule) -> RuleEntry:
    """Return the outcome rule `rule` in Prolog and in English, with its statistics."""
    return RuleEntry(
        tactic=lexicon.format_rule_head(rule.family),
        prolog=wording.format_outcome_clause(rule),
        english=wording.describe_rule(rule),
        weight=_get_weight(rule),
        precision=rule.precision,
        matches=rule.matches,
        base_rate=rule.base_rate,
        predicts="outcome",
    )


def build_rule_entry(rule: Rule) -> RuleEntry:
    """Return `rule` in Prolog and in English, with its statistics."""
    argument_names = [
        rule.name if slot_name == "L" and rule.name else slot_name
        for slot_name in parse_template(rule.tactic).slot_names
    ]
    return RuleEntry(
        tactic=lexicon.format_rule_head(rule.head),
        prolog=prolog.format_clause(rule),
        english=english.verbalize_body(rule.body, argument_names, backing=rule.backing),
        weight=rule.weight,
        precision=rule.precision,
        matches=rule.matches,
        base_rate=rule.base_rate,
    )


def _matches_tactic(rule: AnyRule, tactic: str) -> bool:
    """Return whether `tactic` is the head of `rule`, or the bare name of its tactic."""
    head_text = lexicon.format_rule_head(head := _get_head(rule))
    spellings = head, head_text, head_text.removesuffix(" ..."), get_tactic_name(head)
    return normalize_tactic(tactic.strip().removesuffix(".")) in map(normalize_tactic, spellings)


def _compute_importance(rule: AnyRule) -> float:
    """Return the correct matches of `rule`, times the distance of its precision from base rate."""
    return rule.matches * rule.precision * abs(rule.precision - rule.base_rate)


def _build_listing(
    rules: Sequence[AnyRule], corpus: Corpus, tactic: str | None, inherited: Container[AnyRule] = ()
) -> RuleListing:
    """Return the listing of `rules`, or of those for `tactic`, with the `inherited` ones last."""
    rules_by_head = defaultdict(list)
    for rule in sorted(
        rules, key=lambda r: (r in inherited, -_compute_importance(r), _get_head(r))
    ):
        if tactic is None or _matches_tactic(rule, tactic):
            rules_by_head[_get_head(rule)].append(rule)
    for head_rules in rules_by_head.values():
        head_rules.sort(key=lambda rule: (rule in inherited, _get_weight(rule) <= 0))
    return RuleListing(rules_by_head=dict(rules_by_head), corpus=corpus, inherited_rules=inherited)


def list_learned_rules(
    model: PathLike | None = None, tactic: str | None = None, *, include_all: bool = False
) -> RuleListing:
    """Return the rules of `model` for `tactic`, with the bundled ones that it adds to.

    The defaults are the model that `suggest` uses in the current directory, and all tactics.
    Unless `include_all` is set, these are the reasons. Choice rules are then listed only for a
    tactic with no reason, if they are a project's own or `tactic` asks for them.
    """
    path = Path(model) if model else find_model(Path.cwd())
    loaded_model, is_bundled = Model.load(path), path == BUNDLED_MODEL_PATH
    corpus, inherited = loaded_model.stored_corpus.corpus, list[AnyRule]()
    choice_rules = [rule for rule in loaded_model.rules if rule.body]
    if loaded_model.settings.preset == "paper":
        return _build_listing(choice_rules, corpus, tactic)
    outcome_rules = (loaded_model.policy or load_bundled_policy()).rules
    if not is_bundled:
        bundled_keys = set(map(get_rule_key, load_bundled_policy().rules))
        inherited += [rule for rule in outcome_rules if get_rule_key(rule) in bundled_keys]
    if loaded_model.settings.adds_to_bundled and (include_all or tactic):
        bundled_model, offset = Model.load(BUNDLED_MODEL_PATH), len(corpus.steps)
        corpus = concatenate_corpora([corpus, bundled_model.stored_corpus.corpus])
        bundled_rules = [
            msgspec.structs.replace(rule, examples=tuple(step + offset for step in rule.examples))
            for rule in bundled_model.rules
            if rule.body
        ]
        choice_rules, inherited = [*choice_rules, *bundled_rules], [*inherited, *bundled_rules]
    if not include_all:
        outcome_rules = [rule for rule in outcome_rules if rule.is_reason]
        explained = {get_tactic_name(rule.family) for rule in outcome_rules}
        choice_rules = [
            rule
            for rule in (choice_rules if tactic or not is_bundled else ())
            if get_tactic_name(rule.head) not in explained
        ]
    return _build_listing([*outcome_rules, *choice_rules], corpus, tactic, set(inherited))


def list_rules(
    model: PathLike | None = None, tactic: str | None = None, *, include_all: bool = False
) -> list[RuleEntry]:
    """Return the rules that `suggest` shows with `model`, or those of them for `tactic`.

    `include_all` adds those that only rank.
    """
    return list_learned_rules(model, tactic, include_all=include_all).entries


def try_rules(
    file: PathLike, corpus: PathLike | None = None, workers: Workers | None = None
) -> list[RuleEntry]:
    """Return the rules in the Prolog `file`, measured on `corpus`.

    That is a corpus file or a directory; by default the standard library.
    """
    return measure_written_rules(file, corpus, None, workers or Workers()).entries


def measure_written_rules(
    file: PathLike, corpus: PathLike | None, tactic: str | None, workers: Workers
) -> RuleListing:
    """Return the rules in the Prolog `file`, or those for `tactic`, measured on `corpus`."""
    rules = parse_rules(read_source(Path(file)), str(file))
    loaded_corpus = open_corpus_source(corpus, workers).load_corpus()
    state_rules = [rule for rule in rules if not _needs_candidates(rule)]
    candidate_rules = [rule for rule in rules if _needs_candidates(rule)]
    measured_rules = [
        *_measure_on_states(state_rules, loaded_corpus, workers),
        *_measure_on_candidates(candidate_rules, loaded_corpus, workers),
    ]
    return _build_listing(measured_rules, loaded_corpus, tactic)


def _needs_candidates(rule: Rule) -> bool:
    """Return whether `rule` depends on a candidate's arguments or precedents, not only a state."""
    return is_family(rule.tactic) or "$" in rule.tactic or bool(rule.backing)


def _measure_on_candidates(rules: Sequence[Rule], corpus: Corpus, workers: Workers) -> list[Rule]:
    """Return `rules` with their statistics on the default method's candidates in `corpus`."""
    if not rules:
        return []
    replay, steps = CorpusReplay(corpus), np.arange(len(corpus.steps))
    learner = DefaultLearner(
        replay=replay,
        examples=replay.build_example_index(steps),
        visibility=is_not_dependent,
        workers=workers,
    )
    training_set = learner.build_training_set(steps, seed=0)
    bias_rules = {rule.head: Rule(tactic=rule.tactic, body=(), name=rule.name) for rule in rules}
    all_rules = [*rules, *bias_rules.values()]
    activations = training_set.match_rules(index_rules(all_rules), workers)
    is_counted = np.ones(training_set.candidate_count, bool)
    return measure_rules(all_rules, activations, training_set, is_counted)[: len(rules)]


def _measure_on_states(rules: Sequence[Rule], corpus: Corpus, workers: Workers) -> list[Rule]:
    """Return `rules` with their statistics on every state of `corpus`."""
    if not rules:
        return []
    tactics = TacticTable()
    labels = tactics.intern_step_tactics(corpus)
    rule_tactics = np.unique([tactics.intern_tactic(rule.tactic) for rule in rules])
    preselection = Preselection(
        steps=np.arange(len(labels)),
        labels=labels,
        tactics=np.broadcast_to(rule_tactics, (len(labels), len(rule_tactics))),
    )
    coverage = RuleCoverage(rules, tactics, StateEncoder(corpus), preselection, workers)
    return coverage.get_measured_rules(np.arange(len(rules)), PRECISION_DECIMALS)
