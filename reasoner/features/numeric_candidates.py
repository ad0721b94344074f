"""Finds the entities whose values fit a query, by search in an index, where one measure nearly decides the answer."""

import numpy as np
lazy from scipy.spatial import KDTree

from reasoner.features.numeric_histograms import (
    Histograms,
    NumericStatistics,
    compute_concentration,
    find_bin,
    get_numeric_statistics,
)
from reasoner.features.numeric_measures import AXIS_COUNT, DISTANCE, RATIO, VALUE
from reasoner.graph.csr import Graph, cache_per_graph
from reasoner.graph.triples import QueryBatch
from reasoner.runtime.arrays import iterate_groups
from reasoner.runtime.kernels import kernel

# A histogram is decisive if its concentration narrows the entities with a value down to the pool, within these bounds.
MIN_CONCENTRATION, SUFFICIENT_CONCENTRATION = 2, 200


def find_candidate_pool(
    graph: Graph, queries: QueryBatch, trained_count: int, size: int, is_isolated: bool = False
) -> np.ndarray:
    """Return a candidate table (query_count, size) in no order. A query without a decisive histogram gets none.

    It has either the unseen entities that are in no triple, if `is_isolated`, or the others.
    """
    statistics = get_numeric_statistics(graph, trained_count)
    histograms, masked_pairs = statistics.histograms, statistics.find_masked_pairs(graph, queries)
    min_concentration = np.clip(_count_values(graph, trained_count) / size, MIN_CONCENTRATION, SUFFICIENT_CONCENTRATION)
    sources, relations = (np.array(column, np.int64) for column in (queries.source, queries.directed_relation))
    selected = _select_decisive_histograms(histograms, sources, relations, masked_pairs, min_concentration)
    pool = np.full((len(queries), size), -1)
    for histogram, rows in iterate_groups(selected):
        if histogram < 0:
            continue
        operation, source_column, column = histograms.measure[histogram].tolist()
        if operation == DISTANCE:
            entities, tree = _get_position_index(graph, trained_count, column, is_isolated)
            indices = tree.query(histograms.values[sources[rows], column : column + AXIS_COUNT], size)[1]
        else:
            entities, sorted_values = _get_value_index(graph, trained_count, column, is_isolated)
            quantiles = _compute_quantiles(statistics, histogram, masked_pairs[rows], size)
            source_values = histograms.values[sources[rows], source_column, None]
            expected = source_values * quantiles if operation == RATIO else source_values + quantiles
            # Each quantile takes the entity just below its expected value, or the next that no other has taken.
            indices, ranks = np.maximum(np.searchsorted(sorted_values, expected) - 1, 0), np.arange(size)
            indices = np.maximum.accumulate(indices - ranks, axis=1) + ranks
        pool[rows] = np.append(entities, -1).take(indices, mode="clip").reshape(len(rows), size)
    return pool


def _compute_quantiles(
    statistics: NumericStatistics, histogram: int, masked_pairs: np.ndarray, count: int
) -> np.ndarray:
    """Return (n, count): evenly spaced quantiles of the histogram's measure, without each query's masked pair."""
    sample = statistics.samples[histogram]
    masked_rank = np.searchsorted(sample, statistics.compute_pair_measures(histogram, *masked_pairs.T))[:, None]
    ranks = (2 * np.arange(count) + 1) * (len(sample) - (masked_rank < len(sample))) // (2 * count)  # NaN sorts last
    return sample[ranks + (ranks >= masked_rank)]


def _select_entities(graph: Graph, entities: np.ndarray, trained_count: int, is_isolated: bool) -> np.ndarray:
    return entities[((entities >= trained_count) & (graph.degree[entities] == 0)) == is_isolated]


@cache_per_graph
def _count_values(graph: Graph, trained_count: int) -> np.ndarray:
    return np.isfinite(get_numeric_statistics(graph, trained_count).histograms.values[:trained_count]).sum(axis=0)


@cache_per_graph
def _get_value_index(graph: Graph, trained_count: int, column: int, is_isolated: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the graph's entities that have a value in `column`, and their values, in ascending order."""
    measure_set = get_numeric_statistics(graph, trained_count).measure_set
    entities = _select_entities(graph, measure_set.find_entities(column, graph.n_entities), trained_count, is_isolated)
    entities = entities[np.argsort(measure_set.values[entities, column], kind="stable")]
    return entities, measure_set.values[entities, column]


@cache_per_graph
def _get_position_index(graph: Graph, trained_count: int, column: int, is_isolated: bool) -> tuple[np.ndarray, KDTree]:
    measure_set = get_numeric_statistics(graph, trained_count).measure_set
    entities = _select_entities(graph, measure_set.find_entities(column, graph.n_entities), trained_count, is_isolated)
    return entities, KDTree(measure_set.values[entities, column : column + AXIS_COUNT])


@kernel
def _select_decisive_histograms(
    histograms: Histograms,
    sources: np.ndarray,
    relations: np.ndarray,
    masked_pairs: np.ndarray,
    min_concentration: np.ndarray,
) -> np.ndarray:
    """Return (n,): each query's most concentrated histogram above the `min_concentration` of its column, or -1."""
    selected = np.full(len(sources), -1)
    for row, relation in enumerate(relations):
        best = 0.0
        for histogram in range(histograms.relation_offsets[relation], histograms.relation_offsets[relation + 1]):
            operation, source_column, column = histograms.measure[histogram]
            if operation != VALUE and not np.isnan(histograms.values[sources[row], source_column]):
                masked_bin = find_bin(histograms, histogram, masked_pairs[row, 0], masked_pairs[row, 1])
                concentration = compute_concentration(histograms, histogram, masked_bin)
                if concentration > max(best, min_concentration[column]):
                    selected[row], best = histogram, concentration
    return selected
