"""The candidate generators that are not feature sources."""

from dataclasses import dataclass

import numpy as np

from reasoner.features.base import QueryScores
from reasoner.graph.intervals import OPEN_END, compute_interval_distance, is_dated
from reasoner.paths.candidates import compact_table
from reasoner.paths.masking import get_visible_answers, is_visible, pack_queries
from reasoner.paths.missing_answers import get_missing_answer_estimator
from reasoner.paths.rules import RuleTrie
from reasoner.paths.sampler import PathSampler
from reasoner.paths.walks import find_reachable_entities
from reasoner.runtime.arrays import index_within_segments

PRIOR_EXPONENT = 0.7  # of a candidate's expected missing count, in the order of rule candidates


@dataclass(frozen=True, eq=False)
class RuleGenerator:
    """The entities that the query's rules reach, by summed squared confidence."""

    sampler: PathSampler
    trie: RuleTrie
    include_neighbors: bool  # also propose the entities near the source

    def generate_candidates(self, scores: QueryScores, width: int) -> np.ndarray:
        graph, queries, sampler = scores.graph, scores.queries, self.sampler
        table, score = find_reachable_entities(
            graph.adjacency,
            self.trie,
            pack_queries(queries),
            self.include_neighbors,
            sampler.revisit,
            sampler.max_walks,
        )
        is_reached = table >= 0
        pair_queries, estimator = queries[np.nonzero(is_reached)[0]], get_missing_answer_estimator(graph)
        # Rules do not account for whether a candidate already has such a triple, or tends to gain them.
        estimate = estimator.estimate_smoothed(table[is_reached], pair_queries.directed_relation ^ 1, pair_queries)
        score[is_reached] *= estimate.missing_count**PRIOR_EXPONENT
        return np.take_along_axis(table, np.argsort(-score, axis=1)[:, :width], 1)


class PriorGenerator:
    """The entities that are most often missing answers of the query's relation, regardless of its source."""

    def generate_candidates(self, scores: QueryScores, width: int) -> np.ndarray:
        graph, queries = scores.graph, scores.queries
        estimator, relations = get_missing_answer_estimator(graph), queries.directed_relation
        table = np.stack([estimator.get_likely_answers(relation, 2 * width + 1) for relation in relations])
        # Reorder with each query's mask, so that a masked answer does not gain from its own edge.
        missing_count = estimator.estimate_smoothed(table, relations[:, None] ^ 1, queries).missing_count
        table = np.take_along_axis(table, np.argsort(-missing_count, axis=1, kind="stable"), 1)[:, : 2 * width]
        row = np.arange(len(queries)).repeat(table.shape[1])
        is_known = is_visible(graph, queries, row, queries[row].to_edges(table.ravel()))
        return compact_table(np.where(is_known.reshape(table.shape), -1, table), width)


class RecurrenceGenerator:
    """For a dated query, its known answers at any time, the nearest in time first."""

    def generate_candidates(self, scores: QueryScores, width: int) -> np.ndarray:
        graph, queries = scores.graph, scores.queries
        if queries.interval is None:
            return np.empty((len(queries), 0), np.int64)
        row, answer = get_visible_answers(graph, queries)
        index, intervals = graph.get_intervals(queries[row].to_edges(answer))
        distance = np.full(len(row), OPEN_END)
        np.minimum.at(distance, index, compute_interval_distance(intervals, queries.interval[row[index]]))
        order = np.lexsort([distance, row])
        order = order[is_dated(queries.interval[row[order]])]
        column, table = index_within_segments(row[order]), np.full((len(queries), width // 2), -1)
        fits = column < table.shape[1]
        table[row[order[fits]], column[fits]] = answer[order[fits]]
        return table
