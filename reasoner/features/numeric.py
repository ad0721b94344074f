"""Numeric features: how a candidate's values, and their differences from the source's, lie among the known pairs'.

The histograms exclude a query's masked edge, so the features serve every training example.
"""

import math

import numpy as np
import torch
from torch import Tensor

from reasoner.evaluation.scorer import Observation
from reasoner.features.base import CandidatePairs, FeatureSource, QueryScores
from reasoner.features.numeric_candidates import find_candidate_pool
from reasoner.features.numeric_histograms import (
    Histograms,
    compute_concentration,
    compute_density_ratios,
    find_bin,
    get_numeric_statistics,
)
from reasoner.features.numeric_measures import DIFFERENCE, DISTANCE, RATIO, VALUE, has_numbers
from reasoner.features.numeric_observations import NUMERIC_PART, describe_pair
from reasoner.graph.csr import Graph
from reasoner.paths.candidates import CandidateLists, PackedLists
from reasoner.paths.masking import is_visible
from reasoner.runtime.kernels import kernel

__all__ = ["NumericSource", "has_numbers"]

_GROUPS = "value", "difference", "distance"
_GROUP_BY_OPERATION = np.zeros(4, np.int64)
_GROUP_BY_OPERATION[[VALUE, DIFFERENCE, RATIO, DISTANCE]] = 0, 1, 1, 2
# Over a group's measures, of the log density ratio times a weight in [0, 1) that grows with the concentration.
_AGGREGATES = "sum", "coarse_sum", "max", "min", "weight"
_SUM, _COARSE_SUM, _MAX, _MIN, _WEIGHT = range(len(_AGGREGATES))
_SHAPE = len(_GROUPS), len(_AGGREGATES)


class NumericSource(FeatureSource):
    name = NUMERIC_PART
    feature_names = tuple(f"numeric_{group}_{aggregate}" for group in _GROUPS for aggregate in _AGGREGATES)

    def __init__(self, trained_count: int) -> None:
        self.trained_count = trained_count

    def compute_features(self, scores: QueryScores, pairs: CandidatePairs) -> Tensor:
        aggregates = self._aggregate_log_ratios(scores.graph, pairs.lists)
        return torch.from_numpy(np.arcsinh(aggregates).reshape(len(pairs), len(self.feature_names)))

    def generate_candidates(self, scores: QueryScores, width: int) -> np.ndarray:
        table = self._select_candidates(scores, width, is_isolated=False)
        has_isolated = not scores.graph.degree[self.trained_count :].all()
        return np.hstack(
            [table, self._select_candidates(scores, width, True) if has_isolated else np.full_like(table, -1)]
        )

    def _select_candidates(self, scores: QueryScores, width: int, is_isolated: bool) -> np.ndarray:
        graph, queries = scores.graph, scores.queries
        pool = find_candidate_pool(graph, queries, self.trained_count, width, is_isolated)
        lists, pool_scores = CandidateLists.from_table(queries, pool), np.zeros(pool.shape, np.float32)
        log_ratios = self._aggregate_log_ratios(graph, lists)[:, :, _SUM].sum(axis=1)
        pool_scores[pool >= 0] = np.where(is_visible(graph, queries, lists.query_index, lists.edges), 0, log_ratios)
        order = np.argsort(-pool_scores, axis=1, kind="stable")[:, : width // 2]
        return np.take_along_axis(np.where(pool_scores > 0, pool, -1), order, 1)

    def describe_pairs(self, scores: QueryScores, pairs: CandidatePairs) -> list[list[Observation]]:
        statistics, edges = get_numeric_statistics(scores.graph, self.trained_count), pairs.lists.edges
        masked_pairs = statistics.find_masked_pairs(scores.graph, pairs.lists.pair_queries)
        rows = zip(edges.source, edges.directed_relation, edges.target, masked_pairs, strict=True)
        return [
            describe_pair(statistics, int(source), relation, int(target), mask)
            for source, relation, target, mask in rows
        ]

    def _aggregate_log_ratios(self, graph: Graph, lists: CandidateLists) -> np.ndarray:
        """Return (pair_count, len(_GROUPS), len(_AGGREGATES))."""
        statistics = get_numeric_statistics(graph, self.trained_count)
        return _aggregate_pairs(statistics.histograms, lists.packed, statistics.find_masked_pairs(graph, lists.queries))


@kernel
def _aggregate_pairs(histograms: Histograms, lists: PackedLists, masked_pairs: np.ndarray) -> np.ndarray:
    queries, pair_offsets, candidates = lists
    result = np.zeros((len(candidates), *_SHAPE), np.float32)
    for row, relation in enumerate(queries.directed_relation):
        source = queries.source[row]
        if pair_offsets[row] == pair_offsets[row + 1]:
            continue
        for histogram in range(histograms.relation_offsets[relation], histograms.relation_offsets[relation + 1]):
            operation, source_column = histograms.measure[histogram, 0], histograms.measure[histogram, 1]
            if operation != VALUE and math.isnan(histograms.values[source, source_column]):
                continue
            masked_bin = find_bin(histograms, histogram, masked_pairs[row, 0], masked_pairs[row, 1])
            weight, group = (
                1 - 1 / compute_concentration(histograms, histogram, masked_bin),
                _GROUP_BY_OPERATION[operation],
            )
            if weight == 0:
                continue
            for pair in range(pair_offsets[row], pair_offsets[row + 1]):
                index = find_bin(histograms, histogram, source, candidates[pair])
                if index >= 0:
                    coarse_ratio, ratio = compute_density_ratios(histograms, histogram, index, masked_bin)
                    log_ratio = weight * math.log(ratio)
                    result[pair, group, _SUM] += log_ratio
                    result[pair, group, _COARSE_SUM] += weight * math.log(coarse_ratio)
                    result[pair, group, _MAX] = max(result[pair, group, _MAX], log_ratio)
                    result[pair, group, _MIN] = min(result[pair, group, _MIN], log_ratio)
                    result[pair, group, _WEIGHT] += weight
    return result
