"""The scorer of the path models: generate candidates, collect their paths and features, and rerank by a network."""

import copy
import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from reasoner.config.models import RerankerConfig
from reasoner.evaluation.scorer import Evidence, Rule, TopTargets, TripleScorer, compute_queries_per_call
from reasoner.features.base import CandidatePairs, FeatureSource
from reasoner.features.feature_set import SelectedSource, disable_cross_fitted, select_features
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.nn.batch import PairBatch, move_tensors
from reasoner.nn.parallel import map_batches
from reasoner.nn.path_network import PathNetwork
from reasoner.paths.candidates import CandidateLists
from reasoner.paths.masking import build_masked_queries
from reasoner.paths.missing_answers import get_missing_answer_estimator
from reasoner.paths.rules import Rules
from reasoner.paths.sampler import PathSampler
from reasoner.reranking.batch_builder import RerankerBatchBuilder, ScoredQueries
from reasoner.reranking.explanation import explain_triples
from reasoner.reranking.merging import FLOOR, compute_floor_scores, merge_reranked_scores
from reasoner.reranking.training_triples import TrainingTriples, build_leave_one_out_trie
from reasoner.runtime.arrays import compute_offsets, iterate_groups, split_into_batches
from reasoner.runtime.top_k import select_top_k_in_segments

MIN_BATCH_SIZE, MAX_BATCH_SIZE = 8, 96  # queries in one task of a thread
RELATION_PAIRS_PER_BATCH = 16 * MAX_BATCH_SIZE
UNSEEN_SCORE = 2 * FLOOR  # of a relation or entity that the first stage cannot score
_SOURCES_DISABLED = "cross_fitted_sources_disabled"  # a key of `mined`


class TripleBatch(NamedTuple):
    pairs: CandidatePairs  # the distinct triples
    triple_index: np.ndarray  # the input triples that it covers
    pair_index: np.ndarray  # the pair of each of those


class RerankingScorer(TripleScorer):
    """A triple's score is the log-odds that it is missing from the graph, given that its query lacks an answer.

    A subclass implements `build_network`, and may override `build_feature_sources`.
    """

    system_class = "reasoner.models.path.reranker_system.RerankerSystem"
    uses_graph = provides_paths = supports_new_entities = True

    def __init__(self, sizes: Sizes, config: RerankerConfig, uses_time: bool = False) -> None:
        super().__init__()
        self.sizes, self.config, self.uses_time = sizes, config, uses_time
        self.sources = select_features(self.build_feature_sources(), config.features)
        self.config = config.replace(features=[name for source in self.sources for name in source.feature_names])
        self.network = self.build_network()
        self.source_modules = nn.ModuleDict()
        for index, source in enumerate(selected.source for selected in self.sources):
            if isinstance(source, nn.Module):  # sources may share a name
                key = f"{source.name}_{index}" if source.name in self.source_modules else source.name
                self.source_modules[key] = source
        self._rules: Rules | None = None
        self._training_triples: TrainingTriples | None = None
        self._leaves_one_out = False  # whether this is a copy for scoring training triples

    def build_feature_sources(self) -> list[FeatureSource]:
        return []

    def build_network(self) -> PathNetwork:
        raise NotImplementedError

    def attribute_scores(self, batch: PairBatch) -> dict[str, Tensor]:
        """Return the contribution (pair_count,) of each source of evidence, if the model has several."""
        return {}

    @property
    def rules(self) -> Rules:
        if self._rules is None or self._rules.body is not self.mined["body"]:
            self._rules = Rules.from_arrays(self.mined)
        return self._rules

    def disable_cross_fitted_sources(self) -> None:
        """Give the network zeros for these sources from now on, also after the run is saved and loaded."""
        self.mined[_SOURCES_DISABLED] = np.array(True)

    @property
    def active_sources(self) -> list[SelectedSource]:
        is_disabled = self._leaves_one_out or _SOURCES_DISABLED in self.mined
        return disable_cross_fitted(self.sources) if is_disabled else self.sources

    def set_training_triples(self, triples: Triples) -> None:
        self._training_triples = TrainingTriples(triples, self.sizes)

    def split_by_masking(self, graph: Graph, triples: Triples) -> Iterator[tuple[Self, np.ndarray]]:
        """A known training triple is scored without the cross-fitted sources, and without its count in any rule.

        The network is trained for that, on the examples that have those sources disabled.
        """
        is_fitted = np.zeros(len(triples), bool)
        if self._training_triples is not None:
            is_known = graph.contains_at_time(self.drop_unused_intervals(triples))
            is_fitted[is_known] = self._training_triples.contains(triples[is_known])
        if not is_fitted.all():
            yield self, np.flatnonzero(~is_fitted)
        if is_fitted.any():
            masked = self._copy_shallow()
            masked._training_triples, masked._leaves_one_out = None, True
            yield masked, np.flatnonzero(is_fitted)

    def widen_candidate_lists(self, count: int) -> Self:
        if count <= self.config.shortlist.entities:
            return self
        widened = self._copy_shallow()
        widened.config = self.config.replace(shortlist=self.config.shortlist.replace(entities=count))
        return widened

    def get_rules(self) -> list[Rule]:
        rules = self.rules
        columns = rules.head, rules.body, rules.fold_support.sum(axis=1), rules.body_support
        return [
            Rule(head, [relation for relation in body if relation >= 0], support, body_support)
            for head, body, support, body_support in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def create_batch_builder(self, graph: Graph) -> RerankerBatchBuilder:
        paths, candidates = self.config.paths, self.config.shortlist
        return RerankerBatchBuilder(
            graph,
            self.network.get_entity_tokens(graph.type_set_ids),
            build_leave_one_out_trie(self.rules) if self._leaves_one_out else self.rules.trie,
            PathSampler(paths.keep, paths.keep_anchored, paths.walks, paths.revisit, paths.min_probability),
            self.active_sources,
            entity_count=self.sizes.entities,
            relation_count=self.sizes.relations,
            max_entities=candidates.entities,
            max_relations=candidates.relations,
            uses_neighborhood=self.network.uses_neighborhood,
            uses_time=self.uses_time,
            includes_pathless=self.config.pathless,
        )

    def score_triples(self, graph: Graph, triples: Triples) -> Tensor:
        scores = np.empty(len(triples), np.float32)
        for scorer, rows in self.split_by_masking(graph, triples):
            scores[rows] = scorer._score_triples(graph, triples[rows])
        return self.tensor(scores)

    def score_targets(self, graph: Graph, queries: QueryBatch) -> Tensor:
        queries, builder = self.drop_unused_intervals(queries), self.create_batch_builder(graph)
        scores = np.empty((len(queries), graph.n_entities), np.float32)
        scores[queries.directed_relation >= 2 * self.sizes.relations] = UNSEEN_SCORE

        def score_batch(rows: np.ndarray) -> None:
            scored = builder.score_queries(queries[rows])
            _write_first_stage_scores(graph, scored, scores, rows)
            query_index, entity, reranked = self._rerank_targets(builder, scored)
            merge_reranked_scores(torch.from_numpy(scores), rows[query_index], entity, torch.from_numpy(reranked))

        map_batches(score_batch, self._batch_queries(graph, queries))
        return self.tensor(scores)

    def find_top_targets(self, graph: Graph, queries: QueryBatch, k: int) -> TopTargets:
        queries, builder = queries.with_interval(None), self.widen_candidate_lists(k).create_batch_builder(graph)

        def rerank_batch(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            query_index, entity, scores = self._rerank_targets(builder, builder.score_queries(queries[rows]))
            best = select_top_k_in_segments(scores, compute_offsets(np.bincount(query_index)), k)
            return rows[query_index[best]], entity[best], scores[best]

        empty = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)
        columns = zip(empty, *map_batches(rerank_batch, self._batch_queries(graph, queries)), strict=True)
        row, entity, scores = map(np.concatenate, columns)
        order = np.argsort(row, kind="stable")
        return TopTargets(row[order], entity[order], self.tensor(scores[order]))

    def score_pair_relations(self, graph: Graph, head: np.ndarray, tail: np.ndarray) -> Tensor:
        scores = np.full((len(head), graph.n_relations), UNSEEN_SCORE, np.float32)
        queries, builder = QueryBatch(head, np.zeros_like(head), target=tail), self.create_batch_builder(graph)

        def score_batch(rows: np.ndarray) -> None:
            scored = builder.score_queries(queries[rows])
            log_prior, table = builder.generate_relation_candidates(scored)
            scores[rows, : log_prior.shape[1]] = FLOOR + log_prior
            pairs = CandidatePairs.from_table(scored.queries, table)
            is_included, reranked = self._rerank_pairs(builder, scored, pairs)
            cells = rows[pairs.query_index[is_included]], pairs.answer[is_included]
            merge_reranked_scores(torch.from_numpy(scores), *cells, torch.from_numpy(reranked))

        batch_size = max(RELATION_PAIRS_PER_BATCH // builder.max_relations, 1)
        map_batches(score_batch, split_into_batches(np.arange(len(head)), batch_size))
        return self.tensor(scores)

    def explain_triples(self, graph: Graph, triples: Triples) -> list[Evidence]:
        return self._collect_evidence(graph, triples, is_detailed=False)

    def measure_evidence(self, graph: Graph, triples: Triples) -> list[Evidence]:
        return self._collect_evidence(graph, triples, is_detailed=True)

    def _copy_shallow(self) -> Self:
        """Return a scorer that shares the weights and the rules."""
        result = copy.copy(self)
        result._rules = self.rules
        return result

    def _collect_evidence(self, graph: Graph, triples: Triples, is_detailed: bool) -> list[Evidence]:
        evidence: dict[int, Evidence] = {}
        for scorer, rows in self.split_by_masking(graph, triples):
            evidence.update(zip(rows, explain_triples(scorer, graph, triples[rows], is_detailed), strict=True))
        return [evidence[row] for row in range(len(triples))]

    def _score_triples(self, graph: Graph, triples: Triples) -> np.ndarray:
        scores, builder = np.full(len(triples), UNSEEN_SCORE, np.float32), self.create_batch_builder(graph)

        def score_batch(batch: TripleBatch) -> None:
            lists = batch.pairs.lists
            pair_scores = compute_floor_scores(graph, lists.pair_queries, lists.candidate)
            is_included, reranked = self._rerank_pairs(builder, builder.score_queries(lists.queries), batch.pairs)
            pair_scores[is_included] = reranked
            scores[batch.triple_index] = pair_scores[batch.pair_index]

        map_batches(score_batch, list(self.batch_triples(graph, triples)))
        return scores

    def _rerank_targets(
        self, builder: RerankerBatchBuilder, scored: ScoredQueries
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the query index, the entity and the score of each candidate that the network scores."""
        pairs = CandidatePairs.from_table(scored.queries, builder.generate_entity_candidates(scored))
        is_included, scores = self._rerank_pairs(builder, scored, pairs)
        return pairs.query_index[is_included], pairs.answer[is_included], scores

    def _rerank_pairs(
        self, builder: RerankerBatchBuilder, scored: ScoredQueries, pairs: CandidatePairs
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return whether the network scores each pair (pair_count,), and the scores of those pairs."""
        batch, _, is_included = builder.build_batch([(scored, pairs)])
        if not is_included.any():
            return is_included, np.empty(0, np.float32)
        return is_included, self.network(move_tensors(batch, self.device))[0].cpu().numpy()

    def _batch_queries(self, graph: Graph, queries: QueryBatch) -> list[np.ndarray]:
        """Return the indices of the queries whose relation the model knows, in batches sorted by directed relation."""
        rows = np.argsort(queries.directed_relation, kind="stable")
        rows = rows[queries.directed_relation[rows] < 2 * self.sizes.relations]
        half = math.ceil(min(compute_queries_per_call(graph), len(rows)) / 2)  # enough batches for two threads
        return split_into_batches(rows, min(max(half, MIN_BATCH_SIZE), MAX_BATCH_SIZE))

    def batch_triples(self, graph: Graph, triples: Triples) -> Iterator[TripleBatch]:
        """Group the triples by query, so that each distinct query is walked once."""
        edges = self.drop_unused_intervals(triples).to_edges()
        queries, query_index = build_masked_queries(graph, edges).deduplicate()
        pair_keys, pair_index = np.unique(query_index * graph.n_entities + edges.target, return_inverse=True)
        pair_query, candidate = np.divmod(pair_keys, graph.n_entities)
        order = np.argsort(pair_index)
        for rows in self._batch_queries(graph, queries):  # consecutive, since `deduplicate` sorts by relation
            start, stop = np.searchsorted(pair_query, [rows[0], rows[-1] + 1])
            triple_index = order[slice(*np.searchsorted(pair_index, [start, stop], sorter=order))]
            lists = CandidateLists(queries[rows], pair_query[start:stop] - rows[0], candidate[start:stop])
            pairs = CandidatePairs(lists, lists.query_index, lists.candidate)
            yield TripleBatch(pairs, triple_index, pair_index[triple_index] - start)


def _write_first_stage_scores(graph: Graph, scored: ScoredQueries, scores: np.ndarray, rows: np.ndarray) -> None:
    """Fill `scores[rows]` from the first source that scores each query, or else from the relation's prior."""
    is_pending = np.ones(len(rows), bool)
    for source in scored.source_scores:
        if source.is_scored is not None and source.log_prob is not None:
            for row, log_prob in zip(np.flatnonzero(source.is_scored), source.log_prob, strict=True):
                if is_pending[row]:
                    row_scores = scores[rows[row]]
                    row_scores[: len(log_prob)], row_scores[len(log_prob) :] = FLOOR + log_prob, UNSEEN_SCORE
            is_pending &= ~source.is_scored
    for relation, index in iterate_groups(scored.queries.directed_relation[is_pending]):
        scores[rows[is_pending][index]] = FLOOR + get_missing_answer_estimator(graph).compute_log_prior(relation)
