"""The search for the most probable missing triples, within the filters that a user sets."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reasoner.formatting import format_count, format_list
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.inference.candidates import MAX_CANDIDATE_COUNT, CandidateSearch
from reasoner.inference.estimator import ScoredTriples, TripleEstimator
from reasoner.inference.likely_answers import estimate_candidates
from reasoner.inference.notes import TruncationNote
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.runtime.progress import ProgressCallback

MIRROR_DISCOUNT = 0.1
MIRROR_NOTE = "A suggestion that only mirrors a known fact ranks as if a tenth as probable. --mirrors ranks it in full."


@dataclass(frozen=True, eq=False)
class CompletionScope:
    relations: list[int]
    heads: np.ndarray | None  # entity ids; None means any
    tails: np.ndarray | None
    per_entity: int  # answers to one query; 0 means all
    min_probability: float
    top: int  # 0 means all
    excluded_graph: Graph  # triples that are never suggested
    ranks_mirrors: bool = False  # whether mirrors of known triples are ranked by their full probability

    @property
    def side(self) -> int | None:
        """0 if the queries start from heads, 1 if from tails, and None if each relation chooses."""
        if self.heads is None and self.tails is not None:
            return 1
        return 0 if self.heads is not None or self.per_entity else None

    def restrict_to_tail_queries(self) -> CompletionScope:
        """Return the scope for queries that start from heads, which the caller selects."""
        return replace(self, heads=np.empty(0, np.int64))

    def select_queries(
        self, search: CandidateSearch, vocabulary: GraphVocabulary, max_queries: int
    ) -> tuple[QueryBatch, list[str]]:
        """Return the queries, and notes on what they omit.

        A filter runs up to `max_queries` queries from its own side. It also runs those queries of the unfiltered search
        that can yield a matching row, since the two directions of a relation have different candidate lists.
        """
        sources = self.tails if self.side else self.heads
        queries, _, dropped_count = search.select_queries(self.relations, max_queries, self.side, sources)
        if self.side is not None and (dropped_count or self.heads is None or self.tails is None):
            # Unless some were dropped, `queries` already cover the relations that are queried from this side.
            relations = [
                relation
                for relation in self.relations
                if dropped_count or search.choose_directed_relation(relation) & 1 != self.side
            ]
            unfiltered, _, unfiltered_dropped_count = search.select_queries(relations, max_queries)
            is_head, is_tail = (_is_allowed(unfiltered.source, allowed) for allowed in (self.heads, self.tails))
            matches = unfiltered[np.where(unfiltered.directed_relation & 1, is_tail, is_head)]
            queries, _ = QueryBatch.concatenate([queries, matches]).deduplicate()
            dropped_count = dropped_count or unfiltered_dropped_count
        notes: list[str] = []
        if dropped_count:
            notes.append(TruncationNote.from_counts(len(queries), dropped_count))
        for side, (role, given) in enumerate({"head": self.heads, "tail": self.tails}.items()):
            if given is not None:
                masks = [search.compute_type_mask(2 * relation + side)[given] for relation in self.relations]
                if len(labels := vocabulary.entities.labels[given[~np.any(masks, axis=0)]]):
                    notes.append(
                        f"Omitted {format_count(len(labels), role)} of the wrong type ({format_list(labels)})."
                    )
        return queries, notes


def find_suggestions(
    estimator: TripleEstimator, queries: QueryBatch, scope: CompletionScope, progress: ProgressCallback | None
) -> ScoredTriples:
    """Return the answers to `queries` that lie within the scope, in the order of `_compute_priority`."""
    collector, mirrors, completed = _SuggestionCollector(estimator, scope), estimator.list_mirrors(), 0
    is_match = _is_allowed(mirrors.head, scope.heads) & _is_allowed(mirrors.tail, scope.tails)
    collector.add_batch(estimator.estimate_triples(mirrors[is_match & np.isin(mirrors.relation, scope.relations)]))
    for side, allowed in enumerate((scope.tails, scope.heads)):
        targets, min_count = allowed, 0
        if side == scope.side:
            min_count = 2 * scope.per_entity
            if targets is None and min_count > MAX_CANDIDATE_COUNT:  # more than a candidate list reliably contains
                targets = np.arange(estimator.graph.n_entities)
        elif allowed is not None and len(allowed) > MAX_CANDIDATE_COUNT:  # the candidate list is cheaper than all pairs
            targets = None
        side_queries = queries[queries.directed_relation & 1 == side]
        batches = estimate_candidates(estimator, side_queries, targets, min_count, lambda: collector.min_probability)
        for query_count, batch in batches:
            collector.add_batch(batch[_is_allowed(batch.triples.head if side else batch.triples.tail, allowed)])
            completed += query_count
            if progress:
                progress(completed, len(queries))
    return collector.select_suggestions()


class _SuggestionCollector:
    """Keeps the candidates that can still be among the scope's suggestions."""

    def __init__(self, estimator: TripleEstimator, scope: CompletionScope) -> None:
        self._estimator, self._scope, self.min_probability = estimator, scope, scope.min_probability
        self._batches = [ScoredTriples(Triples.from_array([]), np.empty(0, np.float32), np.empty(0))]

    def add_batch(self, batch: ScoredTriples) -> None:
        is_likely = (batch.probability >= self.min_probability) & (batch.probability > 0)
        self._batches.append(batch[is_likely & ~self._scope.excluded_graph.contains(batch.triples)])
        if self._scope.top:
            self._batches = [best := self.select_suggestions()]
            if len(best) == self._scope.top:
                self.min_probability = max(self.min_probability, self._compute_priority(best).min())

    def select_suggestions(self) -> ScoredTriples:
        """Return the distinct suggestions within `per_entity` and `top`, by priority and then by score."""
        suggestions, scope = ScoredTriples.concatenate(self._batches), self._scope
        keys = self._estimator.graph.encode_edges(suggestions.triples.to_edges())
        suggestions = suggestions[np.unique(keys, return_index=True)[1]]
        suggestions = suggestions[np.lexsort((-suggestions.score, -suggestions.probability))]
        if scope.per_entity:
            triples = suggestions.triples
            queries = pd.DataFrame(
                {"source": triples.tail if scope.side else triples.head, "relation": triples.relation}
            )
            suggestions = suggestions[queries.groupby(list(queries)).cumcount().to_numpy() < scope.per_entity]
        return suggestions[np.argsort(-self._compute_priority(suggestions), kind="stable")[: scope.top or None]]

    def _compute_priority(self, suggestions: ScoredTriples) -> np.ndarray:
        """Return (n,): the probability, discounted for a mirror, which tells a reviewer nothing new."""
        is_discounted = self._estimator.find_mirrored(suggestions.triples) & (not self._scope.ranks_mirrors)
        return suggestions.probability * np.where(is_discounted, MIRROR_DISCOUNT, 1)


def _is_allowed(entities: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
    return np.full(len(entities), True) if allowed is None else np.isin(entities, allowed)
