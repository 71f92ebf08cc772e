"""Generating the candidate tactics, with their features, for each state of one proof."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from whytac.base.hashing import hash_text
from whytac.base.kernels import concatenate_records, kernel
from whytac.base.lookup import find_nonzero
from whytac.corpus.nodes import NodeRegion
from whytac.corpus.symbols import TermKind, get_base_name
from whytac.premises.index import NameResolver, PremiseIndex
from whytac.ranking.alignment import (
    align_arguments,
    compute_hypothesis_features,
    find_hypothesis_slots,
)
from whytac.ranking.binned_features import compute_feature_bins
from whytac.ranking.candidates import (
    MAX_RETRIEVED_GLOBALS,
    CandidateStatistics,
    compute_candidate_key,
    expand_seeds,
    retrieve_lemmas,
)
from whytac.ranking.examples import MAX_ANCESTORS, Query
from whytac.ranking.neighbors import Neighbors, NeighborSearcher
from whytac.ranking.rule_inputs import encode_rule_inputs
from whytac.ranking.tactic_records import TACTIC_DTYPE, encode_tactic
from whytac.ranking.weight_table import (
    GRANULARITY_COUNT,
    WeightTable,
    build_weight_table,
    compute_tactic_key,
)
from whytac.tactics.lexer import normalize_tactic
from whytac.tactics.templates import (
    MAX_BINDERS,
    PremiseUsage,
    SlotKind,
    TemplateInstance,
    abstract_tactic,
    generate_intro_templates,
    instantiate_template,
    parse_template,
)

# For each similarity metric.
_LIBRARY_NEIGHBOR_COUNT, _FILE_NEIGHBOR_COUNT = 32, 16
_MAX_INTRODUCED_NAMES = 16
# [age, AncestorColumn]
_ANCESTOR_WEIGHTS = np.array([(age == 0, 0.5**age) for age in range(MAX_ANCESTORS)], np.float32)

_normalize_tactic = functools.lru_cache(maxsize=2**14)(normalize_tactic)


class Candidates(NamedTuple):
    """The tactics to score at the state of `query`."""

    query: Query
    # [candidate]: `TACTIC_DTYPE`
    tactics: np.ndarray
    # The state's nodes, followed by those of the candidates' globals.
    nodes: np.ndarray
    # [candidate, slot]: an index into `nodes`, or -1.
    arguments: np.ndarray
    # [candidate, granularity]: the keys under which its rules are indexed.
    heads: np.ndarray
    # [candidate, column]: see `compute_feature_bins`.
    bins: np.ndarray
    # For each requested tactic, its candidate index, or -1 if it has no template.
    requested_indices: np.ndarray
    # Candidates from this index on are present only because they were requested.
    generated_count: int
    file_neighbors: Neighbors
    library_neighbors: Neighbors
    # The tactics of the file's neighbors and then the library's, aligned to this state.
    neighbor_tactics: np.ndarray


class CandidateGenerator:
    """Generates candidates for the states of a file's proof at `proof_index`.

    `library` has the visible examples of other files, and `file` those of the earlier proofs.
    """

    def __init__(
        self,
        library: NeighborSearcher,
        file: NeighborSearcher,
        premises: PremiseIndex,
        proof_index: int,
        resolver: NameResolver,
    ) -> None:
        self.library, self.file = library, file
        self._premises, self._proof_index, self._resolver = premises, proof_index, resolver
        # The texts of hashes that come from a query rather than from an example.
        self._query_texts: dict[int, str] = {}
        indexes = (*file.indexes, *library.indexes)
        self._text_tables = [self._query_texts, *(index.texts for index in indexes)]
        self._intro_tactics: dict[tuple[bool, ...], np.ndarray] = {}
        self._frequent_examples = [
            searcher.take_examples(searcher.frequent_tactic_rows) for searcher in (file, library)
        ]

    def generate_candidates(self, query: Query, requested: Sequence[str] = ()) -> Candidates:
        """Return the candidates at `query`, with the tactic texts `requested` included."""
        premises, proof_index, binders = self._premises, self._proof_index, query.names.binders
        file_neighbors, library_neighbors = self._find_neighbors(query.features)
        examples = self._align_examples(query.nodes, file_neighbors, library_neighbors)
        file_count = len(file_neighbors.rows)
        neighbor_tactics = examples[: file_count + len(library_neighbors.rows)]
        statistics = CandidateStatistics(
            library_votes=_sum_weights(neighbor_tactics[file_count:], library_neighbors.votes),
            file_votes=_sum_weights(neighbor_tactics[:file_count], file_neighbors.votes),
            library_counts=self.library.counts,
            file_counts=self.file.counts,
            ancestors=_sum_weights(query.ancestors, _ANCESTOR_WEIGHTS),
        )
        match_sizes = premises.match_premises(query.nodes, proof_index)
        retrieved = retrieve_lemmas(premises.rows, match_sizes, statistics, proof_index)
        self._fill_goal_constants(query, retrieved[PremiseUsage.DEFINITION])
        seeds = concatenate_records(
            [examples, self._get_ancestor_tactics(query), self._get_intro_tactics(binders)]
        )
        premises.resolve_lemmas(seeds, match_sizes, proof_index)
        named_binder_mask = sum(1 << i for i, name in enumerate(binders[:MAX_BINDERS]) if name)
        tactics = expand_seeds(seeds, query.nodes, retrieved, statistics, named_binder_mask)
        generated_count, requested_indices = len(tactics), np.empty(0, np.int64)
        if requested:
            requested_tactics = self._encode_tactics(query, requested, match_sizes)
            tactics, requested_indices = _append_missing_tactics(tactics, requested_tactics)
        nodes, arguments, heads = encode_rule_inputs(tactics, query.nodes, premises.trees)
        bins = compute_feature_bins(
            tactics, statistics, premises.rows, match_sizes, retrieved, proof_index, len(binders)
        )
        return Candidates(
            query=query,
            tactics=tactics,
            nodes=nodes,
            arguments=arguments,
            heads=heads,
            bins=bins,
            requested_indices=requested_indices,
            generated_count=generated_count,
            file_neighbors=file_neighbors,
            library_neighbors=library_neighbors,
            neighbor_tactics=neighbor_tactics,
        )

    def sort_candidates(
        self, candidates: Candidates, scores: np.ndarray
    ) -> Iterator[tuple[str, int]]:
        """Yield the text and index of each generated candidate, by descending `scores`.

        Of the candidates with the same text up to white space, only the first is yielded.
        """
        query, seen_texts = candidates.query, set()
        for index in np.argsort(-scores[: candidates.generated_count], kind="stable").tolist():
            instance = self.get_template_instance(query, candidates.tactics[index])
            text = instantiate_template(instance, *query.names)
            if (normalized := _normalize_tactic(text)) not in seen_texts:
                seen_texts.add(normalized)
                yield text, index

    def get_template_instance(self, query: Query, tactic: np.void) -> TemplateInstance:
        """Return the template and the argument names of the record `tactic` at `query`."""
        template = parse_template(self._get_text(int(tactic["template"])))
        if not template.slots:
            return TemplateInstance(template=template, arguments=())
        hypothesis_names = list(query.names.is_proposition)
        arguments = tuple(
            self._get_global_name(tactic) if kind == SlotKind.GLOBAL else hypothesis_names[argument]
            for kind, argument in zip(template.slots, tactic["arguments"].tolist(), strict=False)
        )
        return TemplateInstance(template=template, arguments=arguments)

    def _find_neighbors(self, features: np.ndarray) -> tuple[Neighbors, Neighbors]:
        """Return the examples nearest to `features` in the file, and those in the library."""
        library_weights = self.library.similarity.compute_idf(features)
        file_weights = library_weights + self.file.similarity.compute_idf(features)
        return (
            self.file.find_neighbors(features, file_weights, _FILE_NEIGHBOR_COUNT),
            self.library.find_neighbors(features, library_weights, _LIBRARY_NEIGHBOR_COUNT),
        )

    def _align_examples(
        self, nodes: np.ndarray, file_neighbors: Neighbors, library_neighbors: Neighbors
    ) -> np.ndarray:
        """Return the neighbors' tactics, then the frequent ones, aligned to the state `nodes`."""
        tactic_parts, feature_parts = zip(
            self.file.take_examples(file_neighbors.rows),
            self.library.take_examples(library_neighbors.rows),
            *self._frequent_examples,
            strict=True,
        )
        tactics, (_, slot_kinds) = concatenate_records(tactic_parts), find_hypothesis_slots(nodes)
        align_arguments(
            tactics, np.concatenate(feature_parts), compute_hypothesis_features(nodes), slot_kinds
        )
        return tactics

    def _get_ancestor_tactics(self, query: Query) -> np.ndarray:
        """Return the ancestors of `query` that have a template, and register their texts."""
        tactics: np.ndarray = query.ancestors[query.ancestors["template"] != 0]
        keys = (*tactics["template"].tolist(), *tactics["name"].tolist())
        self._query_texts |= {key: query.texts[key] for key in keys if key}
        return tactics

    def _get_intro_tactics(self, binders: Sequence[str]) -> np.ndarray:
        """Return the records of an `intros` for each prefix of `binders`, and of one `intro`."""
        is_named = tuple(map(bool, binders[:_MAX_INTRODUCED_NAMES]))
        if is_named not in self._intro_tactics:
            instances = generate_intro_templates(is_named)
            records = [encode_tactic(instance, (), self._query_texts) for instance in instances]
            self._intro_tactics[is_named] = np.array(records, TACTIC_DTYPE)
        return self._intro_tactics[is_named]

    def _fill_goal_constants(self, query: Query, entries: np.ndarray) -> None:
        """Write the first constants in the goal of `query` to `entries`, of `GLOBAL_DTYPE`."""
        nodes = query.nodes
        mask = (nodes["region"] == NodeRegion.GOAL.value) & (nodes["kind"] == TermKind.CONST.value)
        for rank, symbol in enumerate(query.get_symbols(mask)[:MAX_RETRIEVED_GLOBALS]):
            name = self._resolver.resolve_constant(symbol)
            self._query_texts[hash_text(name)] = name
            entries[rank] = hash_text(name), hash_text(get_base_name(name)), -1

    def _encode_tactics(
        self, query: Query, texts: Sequence[str], match_sizes: np.ndarray
    ) -> np.ndarray:
        """Return the records of the tactic `texts` at `query`, with their lemmas resolved."""
        hypothesis_names = list(query.names.is_proposition)
        instances = (abstract_tactic(text, *query.names) for text in texts)
        records = [encode_tactic(item, hypothesis_names, self._query_texts) for item in instances]
        tactics = np.array(records, TACTIC_DTYPE)
        self._premises.resolve_lemmas(tactics, match_sizes, self._proof_index)
        return tactics

    def _get_text(self, key: int) -> str:
        """Return the template or name whose hash is `key`."""
        for texts in self._text_tables:
            if key in texts:
                return texts[key]
        raise KeyError(key)

    @functools.cached_property
    def _last_written_names(self) -> dict[int, int]:
        """The hash of the file's latest spelling of each global, by the hash of its base name."""
        tactics, rows = self.file.tactics, self.file.rows
        base_names, names = tactics["base_name_hash"][rows], tactics["name"][rows]
        return dict(zip(base_names.tolist(), names.tolist(), strict=True))

    def _get_global_name(self, tactic: np.void) -> str:
        """Return the name to write for the global argument of the record `tactic`."""
        lemma = int(tactic["lemma"])
        if lemma < 0:
            return self._get_text(int(tactic["name"]))
        name_hash = self._last_written_names.get(int(tactic["base_name_hash"]))
        last_written = self._get_text(name_hash) if name_hash else ""
        return self._premises.get_written_name(lemma, self._resolver, last_written)


def _sum_weights(tactics: np.ndarray, weights: np.ndarray) -> WeightTable:
    """Return a table that adds `weights[i]` under all the keys of `tactics[i]`."""
    return build_weight_table(tactics, np.arange(len(tactics)), weights, GRANULARITY_COUNT)


@kernel
def _append_missing_tactics(
    candidates: np.ndarray, requested: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the records `candidates` followed by those of `requested` that they lack.

    Also return the index in that array of each of `requested`, or -1 if it has no template.
    """
    tactics, count = np.concatenate((candidates, requested)), len(candidates)
    indices = np.full(len(requested), -1)
    keys = np.array([compute_candidate_key(tactics, row) for row in range(len(tactics))])
    for row in range(len(requested)):
        if requested[row].template != 0:
            tactics[count], keys[count] = requested[row], compute_candidate_key(requested, row)
            indices[row] = find_nonzero(keys[: count + 1] == keys[count])[0]
            count += indices[row] == count
    return tactics[:count], indices


@kernel
def compute_tactic_keys(tactics: np.ndarray, granularity: int) -> np.ndarray:
    """Return the key at `granularity` of each record of `tactics`."""
    return np.array([compute_tactic_key(tactics, row, granularity) for row in range(len(tactics))])
