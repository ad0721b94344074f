"""From queries to candidate lists, and from candidates to the tensors that a path network scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from reasoner.features.base import CandidatePairs, QueryScores
from reasoner.features.feature_set import SelectedSource
from reasoner.features.temporal import compute_path_time_features
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch
from reasoner.nn.batch import PairBatch, PathBatch
from reasoner.paths.candidates import CandidateLists, compact_table, interleave_tables
from reasoner.paths.missing_answers import get_missing_answer_estimator
from reasoner.paths.rules import RuleTrie
from reasoner.paths.sampler import Paths, PathSampler
from reasoner.reranking.generators import PriorGenerator, RecurrenceGenerator, RuleGenerator
from reasoner.reranking.neighborhoods import build_neighborhood_batch
from reasoner.runtime.top_k import select_top_k


class ScoredQueries(NamedTuple):
    queries: QueryBatch
    source_scores: list[QueryScores]  # one for each feature source


class BuiltBatch(NamedTuple):
    batch: PairBatch
    paths: Paths
    is_included: np.ndarray  # for each requested pair, whether it is in the batch


@dataclass(frozen=True, eq=False)
class RerankerBatchBuilder:
    graph: Graph
    entity_tokens: np.ndarray  # (entity_count,)
    trie: RuleTrie
    sampler: PathSampler
    sources: Sequence[SelectedSource]
    entity_count: int  # that the model was trained on
    relation_count: int  # that the model knows
    max_entities: int  # candidates of an entity query
    max_relations: int  # candidates of a relation query
    uses_neighborhood: bool
    uses_time: bool
    includes_pathless: bool  # whether the network scores pairs that have no path

    def score_queries(self, queries: QueryBatch) -> ScoredQueries:
        return ScoredQueries(queries, [source.score_queries(self.graph, queries) for source in self.sources])

    def generate_rule_candidates(self, queries: QueryBatch, width: int) -> np.ndarray:
        generator = RuleGenerator(self.sampler, self.trie, self.includes_pathless)
        return generator.generate_candidates(QueryScores(self.graph, queries), width)

    def generate_entity_candidates(self, scored: ScoredQueries) -> np.ndarray:
        """Return the candidate table of up to `max_entities` for each query, interleaved from all generators.

        Entities without any triple come after those, so that their existence changes no other entity's score.
        """
        width, unscored = self.max_entities, QueryScores(self.graph, scored.queries)
        tables = [self.generate_rule_candidates(scored.queries, width)]
        isolated = [tables[0][:, :0]]
        for source, scores in zip(self.sources, scored.source_scores, strict=True):
            table = source.generate_candidates(scores, width)
            if (is_isolated := (table >= self.entity_count) & (self.graph.degree[table] == 0)).any():
                isolated.append(np.where(is_isolated, table, -1))
                table = compact_table(np.where(is_isolated, -1, table), width)
            tables.append(table)
        tables.append(RecurrenceGenerator().generate_candidates(unscored, width))
        if not self.includes_pathless:
            return interleave_tables(tables, width)
        # The prior gets a small proportion of the list, and then fills what remains empty.
        by_prior = PriorGenerator().generate_candidates(unscored, width)
        table = interleave_tables([*tables, by_prior[:, : width // 4]], width)
        return np.hstack([interleave_tables([np.hstack([table, by_prior])], width), interleave_tables(isolated, width)])

    def generate_relation_candidates(self, scored: ScoredQueries) -> tuple[np.ndarray, np.ndarray]:
        """Return the first-stage scores (query_count, relation_count) of relation queries, and the candidate table."""
        estimator = get_missing_answer_estimator(self.graph)
        log_prior = estimator.compute_relation_log_prior(scored.queries, self.relation_count)
        for scores in scored.source_scores:
            if scores.log_prob is not None:
                log_prior[scores.is_scored] += scores.log_prob
        return log_prior, select_top_k(log_prior, min(self.max_relations, self.relation_count), -np.inf)

    def build_batch(self, groups: Sequence[tuple[ScoredQueries, CandidatePairs]]) -> BuiltBatch:
        """Return one batch for the pairs of all groups, in order."""
        lists = CandidateLists.concatenate([pairs.lists for _, pairs in groups])
        paths = self.sampler.sample_paths(self.graph, self.entity_tokens, self.trie, lists)
        features = [
            torch.cat([source.compute_features(scored.source_scores[index], pairs) for scored, pairs in groups])
            for index, source in enumerate(self.sources)
        ]
        is_relation_query = np.concatenate([np.full(len(p), s.queries.target is not None) for s, p in groups])
        is_included = np.full(len(lists), self.includes_pathless)
        if not self.includes_pathless:
            is_included[paths.pair_index] = True
            pair_index = (np.cumsum(is_included) - 1)[paths.pair_index]
            paths = replace(paths, pair_index=pair_index, rule_summary=paths.rule_summary[is_included])
            lists, is_relation_query = lists[is_included], is_relation_query[is_included]
            features = [values[is_included] for values in features]
        batch = PairBatch(
            torch.from_numpy(lists.queries.directed_relation[lists.query_index]),
            torch.from_numpy(is_relation_query),
            self._build_path_batch(lists, paths),
            tuple(features),
            build_neighborhood_batch(self.graph, lists, self.relation_count) if self.uses_neighborhood else None,
        )
        return BuiltBatch(batch, paths, is_included)

    def _build_path_batch(self, lists: CandidateLists, paths: Paths) -> PathBatch:
        features = paths.compute_features()
        if self.uses_time:
            features = np.hstack([features, compute_path_time_features(self.graph, lists, paths)])
        indices = paths.sequences, paths.sequence_index, paths.pair_index, paths.rule_index
        return PathBatch(*map(torch.from_numpy, (*indices, paths.probability.copy(), features, paths.rule_summary)))
