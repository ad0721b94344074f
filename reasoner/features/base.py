"""The interfaces of feature sources and candidate generators."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from torch import Tensor

from reasoner.evaluation.scorer import Observation
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch
from reasoner.paths.candidates import CandidateLists


@dataclass(frozen=True, eq=False)
class QueryScores:
    """What a source computes once for a batch of queries, before their candidates are known."""

    graph: Graph
    queries: QueryBatch
    is_scored: np.ndarray | None = None  # (query_count,) whether `log_prob` has a row for the query
    # (scored_count, width) over the first `width` entities, or over the relations for relation queries. It orders the
    # answers that are not reranked.
    log_prob: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class CandidatePairs:
    """Candidate answers of the queries of a `QueryScores`."""

    # The same pairs as entity queries. Each candidate of a relation query is a query of its own here.
    lists: CandidateLists
    query_index: np.ndarray  # (pair_count,) ascending, into `QueryScores.queries`
    answer: np.ndarray  # (pair_count,) an entity id or, for a relation query, a relation id

    @classmethod
    def from_table(cls, queries: QueryBatch, table: np.ndarray) -> CandidatePairs:
        """Return the pairs of a table (query_count, width) of entities or relations, padded with -1."""
        row, answer = np.nonzero(table >= 0)[0], table[table >= 0]
        if queries.target is None:
            return cls(CandidateLists(queries, row, answer), row, answer)
        repeated = queries[row]
        entity_queries = QueryBatch(repeated.source, 2 * answer, repeated.masked_edge, repeated.interval)
        return cls(CandidateLists(entity_queries, np.arange(len(row)), queries.target[row]), row, answer)

    def __len__(self) -> int:
        return len(self.answer)

    def __getitem__(self, rows: slice | np.ndarray) -> CandidatePairs:
        return CandidatePairs(self.lists[rows], self.query_index[rows], self.answer[rows])


class FeatureSource(Protocol):
    """A source of evidence. If it is an `nn.Module`, a run saves its weights. Its methods are called from threads."""

    name: str  # its key in an explanation's `parts`; sources with the same name are attributed together
    feature_names: tuple[str, ...]  # unique among all sources; saved in the run, and checked on load
    requires_cross_fitting: bool = False  # whether it is a `CrossFittedSource`

    def score_queries(self, graph: Graph, queries: QueryBatch) -> QueryScores:
        return QueryScores(graph, queries)

    def compute_features(self, scores: QueryScores, pairs: CandidatePairs) -> Tensor:
        """Return float32 (pair_count, len(feature_names)), scaled to about 1. It must ignore the masked edges."""
        raise NotImplementedError


@runtime_checkable
class CrossFittedSource(FeatureSource, Protocol):
    """A source that overfits the triples it is fitted on, so the reranker trains on its out-of-fold features.

    It must be an `nn.Module`. Arrays whose shape depends on `fit` belong in its dict `mined`, which a run also saves.
    """

    requires_cross_fitting: bool = True

    def fit(self, graph: Graph) -> None:
        """Replace the source's state with one that is fitted on `graph`."""
        raise NotImplementedError


@runtime_checkable
class ObservingSource(Protocol):
    def describe_pairs(self, scores: QueryScores, pairs: CandidatePairs) -> list[list[Observation]]:
        """Return the observations that support each pair, the strongest first."""


@runtime_checkable
class CandidateGenerator(Protocol):
    def generate_candidates(self, scores: QueryScores, width: int) -> np.ndarray:
        """Return a candidate table (query_count, at most `width`) for entity queries, without visible answers.

        Its width sets the generator's proportion of the merged list. Entities that are in no triple may follow in
        further columns; they are reranked in addition.
        """
