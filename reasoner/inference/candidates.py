"""Selects the queries that complete a graph, and generates their candidate triples."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from reasoner.evaluation.scorer import TripleScorer, compute_queries_per_call
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import EntityTypes
from reasoner.graph.triples import Edges, QueryBatch, Triples
from reasoner.paths.missing_answers import get_missing_answer_estimator
from reasoner.runtime.arrays import iterate_groups, split_into_batches
from reasoner.runtime.top_k import select_top_k

DEFAULT_MAX_QUERIES = 60_000
MIN_EXPECTED_MISSING_COUNT = 1e-3  # of a query that is worth running
MIN_CANDIDATE_COUNT, MAX_CANDIDATE_COUNT = 8, 64
QUERIES_PER_CALL, TRIPLES_PER_CALL = 2048, 8192
PROBE_COUNT = 32  # candidates that are scored both ways
INVERSE_QUERY_RATIO = 3  # a relation with this many more tails than heads is queried from its tails


class SelectedQueries(NamedTuple):
    queries: QueryBatch  # sorted by directed relation
    expected_missing_count: np.ndarray  # (n,)
    dropped_count: int  # queries beyond the limit


class CandidateBatch(NamedTuple):
    query_count: int
    query_index: np.ndarray  # (n,)
    triples: Triples
    query_score: np.ndarray  # (n,) of `find_top_targets`, or NaN


def batch_by_query(triples: Triples) -> list[np.ndarray]:
    """Return the indices of `triples` in batches for one call, in the order that scorers are fastest in."""
    return split_into_batches(np.lexsort((triples.head, triples.relation)), TRIPLES_PER_CALL)


def compute_scores(scorer: TripleScorer, graph: Graph, triples: Triples) -> np.ndarray:
    """Return (n,): `score_triples` of any number of triples."""
    scores = np.empty(len(triples), np.float32)
    for rows in batch_by_query(triples):
        scores[rows] = scorer.score_triples(graph, triples[rows]).cpu().numpy()
    return scores


def batch_query_rows(rows: np.ndarray, graph: Graph, max_size: int = QUERIES_PER_CALL) -> list[np.ndarray]:
    """Split the indices of queries into batches for one call."""
    return split_into_batches(rows, max(min(compute_queries_per_call(graph), max_size, QUERIES_PER_CALL), 1))


class CandidateSearch:
    """The search for missing triples in one graph."""

    def __init__(self, graph: Graph, types: EntityTypes) -> None:
        self.graph, self.types, self._estimator = graph, types, get_missing_answer_estimator(graph)

    def choose_directed_relation(self, relation: int) -> int:
        head_count, tail_count = (len(self._estimator.get_sources(2 * relation + side)[0]) for side in (0, 1))
        return 2 * relation + (tail_count > INVERSE_QUERY_RATIO * head_count)

    def compute_type_mask(self, directed_relation: int) -> np.ndarray:
        """Return (entity_count,): whether each is untyped, or shares a type with a source of `directed_relation`."""
        return self.types.compute_compatibility_mask(self.graph, self._estimator.get_sources(directed_relation)[0])

    def select_queries(
        self,
        relations: Iterable[int],
        max_queries: int = DEFAULT_MAX_QUERIES,
        side: int | None = None,
        sources: np.ndarray | None = None,
    ) -> SelectedQueries:
        """Return the `max_queries` (0 for all) queries with the most expected missing answers.

        `side` 0 asks for tails and 1 for heads. `sources` restricts the queries to those entities, and includes them
        however few answers they are expected to lack.
        """
        batches, estimates = [QueryBatch(np.empty(0, np.int64), np.empty(0, np.int64))], [np.empty(0)]
        total, threshold = 0, -np.inf
        for relation in relations:
            directed_relation = self.choose_directed_relation(relation) if side is None else 2 * relation + side
            queries, estimate = self._list_queries(directed_relation, sources)
            total += len(queries)
            batches.append(queries[estimate > threshold])
            estimates.append(estimate[estimate > threshold])
            if 0 < 2 * max_queries < sum(map(len, batches)):  # bounds the memory
                queries, estimate = _keep_top_queries(batches, estimates, max_queries)
                batches, estimates, threshold = [queries], [estimate], estimate.min()
        queries, estimate = _keep_top_queries(batches, estimates, max_queries)
        return SelectedQueries(queries, estimate, total - len(queries))

    def generate_candidates(
        self, scorer: TripleScorer, queries: QueryBatch, targets: np.ndarray | None = None, min_count: int = 0
    ) -> Iterator[CandidateBatch]:
        """Yield the scorer's best unknown answers, at least `min_count` for each query, or else all of `targets`."""
        graph = self.graph
        for relation, relation_rows in iterate_groups(queries.directed_relation):
            sources, sizes = self._estimator.get_sources(relation)
            size_biased_mean = (sizes**2).sum() / max(sizes.sum(), 1)
            count = max(int(np.clip(size_biased_mean, MIN_CANDIDATE_COUNT, MAX_CANDIDATE_COUNT)), min_count)
            is_eligible = self.compute_type_mask(relation ^ 1) & ((graph.degree > 0) | (graph.type_set_ids > 0))
            is_reflexive = graph.contains(Edges(sources, np.full_like(sources, relation), sources)).any()
            listed = None if targets is None else targets[is_eligible[targets]]
            batch_size = QUERIES_PER_CALL if listed is None else 8 * TRIPLES_PER_CALL // max(len(listed), 1)
            for rows in batch_query_rows(relation_rows, graph, batch_size):
                if listed is None:
                    row, entity, top_scores = scorer.find_top_targets(graph, queries[rows], count)
                    scores = top_scores.cpu().numpy()
                else:
                    row, entity = np.repeat(np.arange(len(rows)), len(listed)), np.tile(listed, len(rows))
                    scores = np.full(len(row), np.nan, np.float32)
                edges = queries[rows[row]].to_edges(entity)
                is_kept = is_eligible[entity] & (is_reflexive | (edges.source != entity)) & ~graph.contains(edges)
                yield CandidateBatch(len(rows), rows[row[is_kept]], edges[is_kept].to_triples(), scores[is_kept])

    def score_candidates(self, scorer: TripleScorer, queries: QueryBatch) -> tuple[np.ndarray, Triples, np.ndarray]:
        """Return the query index, the triple and the `score_triples` of every candidate of `generate_candidates`."""
        empty = CandidateBatch(0, np.empty(0, np.int64), Triples.from_array([]), np.empty(0, np.float32))
        _, indices, triple_parts, score_parts = zip(empty, *self.generate_candidates(scorer, queries), strict=True)
        query_index, triples = np.concatenate(indices), Triples.concatenate(triple_parts)
        scores = np.concatenate(score_parts)
        # Most scorers give a tail query's answers their triples' scores. A probe confirms it, and saves a second pass.
        is_stale = queries.directed_relation[query_index] & 1 == 1
        probe = np.flatnonzero(~is_stale)[:: max(len(triples) // PROBE_COUNT, 1)]
        is_stale |= not np.allclose(scores[probe], compute_scores(scorer, self.graph, triples[probe]), atol=1e-3)
        scores[is_stale] = compute_scores(scorer, self.graph, triples[is_stale])
        return query_index, triples, scores

    def _list_queries(self, directed_relation: int, sources: np.ndarray | None) -> tuple[QueryBatch, np.ndarray]:
        """Return the eligible queries of one directed relation, and their expected missing counts."""
        answered, sizes = self._estimator.get_sources(directed_relation)
        is_eligible = self.compute_type_mask(directed_relation) & (len(answered) > 0)
        entities = (
            np.flatnonzero(is_eligible & (self.graph.degree > 0)) if sources is None else sources[is_eligible[sources]]
        )
        queries = QueryBatch(entities, np.full_like(entities, directed_relation))
        answer_count = np.zeros(self.graph.n_entities, np.int64)
        answer_count[answered] = sizes
        estimate = self._estimator.estimate_empirical(queries, answer_count[entities])
        is_kept = (estimate >= MIN_EXPECTED_MISSING_COUNT) | (sources is not None)
        return queries[is_kept], estimate[is_kept]


def _keep_top_queries(
    batches: list[QueryBatch], estimates: list[np.ndarray], count: int
) -> tuple[QueryBatch, np.ndarray]:
    """Return the `count` queries (0 for all) of highest estimate, in their given order."""
    queries, estimate = QueryBatch.concatenate(batches), np.concatenate(estimates)
    if not 0 < count < len(queries):
        return queries, estimate
    best = np.sort(select_top_k(estimate[None], count, -np.inf)[0])
    return queries[best], estimate[best]
