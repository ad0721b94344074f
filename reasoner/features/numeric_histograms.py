"""Histograms of each measure over each directed relation's known pairs, and their leave-one-out density ratios.

The density is that of a Pólya tree: each level splits a range of bins in four, and is shrunk towards the background by
its count. So it resolves a narrow peak where many pairs agree, and stays near the background where few are known.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reasoner.features.numeric_measures import (
    BIN_COUNT,
    MeasureSet,
    compute_measure,
    compute_measures,
    get_measure_set,
)
from reasoner.graph.csr import Graph, cache_per_graph
from reasoner.graph.triples import Edges, QueryBatch
from reasoner.paths.masking import pack_queries
from reasoner.runtime.arrays import compute_offsets, index_within_segments
from reasoner.runtime.kernels import inline_kernel

MIN_PAIR_COUNT = 5  # of a histogram
MAX_SAMPLE_SIZE, MIN_RELATION_SAMPLE_SIZE, MAX_RELATION_SAMPLE_SIZE = 1 << 20, 200, 20_000  # edges
MAX_HISTOGRAMS, MIN_RELATION_HISTOGRAMS, MAX_RELATION_HISTOGRAMS = 1 << 15, 4, 32  # the most concentrated are kept

LEVEL_BITS, LEVEL_COUNT, COARSE_LEVEL = 2, 5, 2  # BIN_COUNT is 2 ** (LEVEL_BITS * LEVEL_COUNT)
PRIOR_COUNT = 2.0  # of a split, times the square of its level
# A *concentration* is how much more often two known pairs share a range of bins than they would under the background.
RANGE_WIDTHS = 16, 1  # in bins: the concentration is the larger of the two
PRIOR_COLLISIONS = 4.0  # shrinks it towards 1


class Histograms(NamedTuple):
    """The kernels' view. Rows are sorted by directed relation."""

    values: np.ndarray  # `MeasureSet.values`
    relation_offsets: np.ndarray  # (directed_relation_count + 1,) the start of each one's histograms
    measure: np.ndarray  # (histogram_count, 3) the fields of a `Measure`
    cumulative: np.ndarray  # (histogram_count, BIN_COUNT + 1) the known pairs in the bins before each
    collisions: np.ndarray  # (histogram_count, len(RANGE_WIDTHS)) the sum over ranges of n (n - 1) / probability
    background_index: np.ndarray  # (histogram_count,) into the next two, which stack the fields of `Background`
    boundaries: np.ndarray
    background: np.ndarray


@dataclass(frozen=True, eq=False)
class NumericStatistics:
    measure_set: MeasureSet
    histograms: Histograms
    samples: list[np.ndarray]  # for each histogram, the sorted measures of its pairs
    edge_keys: np.ndarray  # sorted: the edges that were counted

    def find_masked_pairs(self, graph: Graph, queries: QueryBatch) -> np.ndarray:
        """Return (n, 2): the source and target of the masked edge in each query's histograms, or -1 if none is."""
        source, relation, masked_relation, target = pack_queries(queries)
        pairs = np.where(masked_relation == relation, [source, target], [target, source])
        keys = graph.encode_edges(Edges(pairs[0], relation, pairs[1]))
        is_counted = np.searchsorted(self.edge_keys, keys, "right") > np.searchsorted(self.edge_keys, keys)
        return np.where(is_counted & (masked_relation >> 1 == relation >> 1), pairs, -1).T.copy()

    def compute_pair_measures(self, histogram: int, sources: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Return (n,): the histogram's measure of each pair; NaN where the source is -1."""
        sources, candidates = np.array(sources, np.int64), np.array(candidates, np.int64)
        result = compute_measures(self.histograms.values, *self.histograms.measure[histogram], sources, candidates)
        return np.where(sources < 0, np.nan, result)


class _MeasureCounts(NamedTuple):
    measure_index: int  # into `MeasureSet.measures`
    relations: np.ndarray  # (n,) the directed relations with enough pairs
    counts: np.ndarray  # (n, BIN_COUNT)
    collisions: np.ndarray  # (n, len(RANGE_WIDTHS))
    sample: np.ndarray  # the measures of the pairs, grouped by relation


@cache_per_graph
def get_numeric_statistics(graph: Graph, trained_count: int) -> NumericStatistics:
    measure_set = get_measure_set(graph.attributes, trained_count)
    edges = _sample_edges(graph, measure_set)
    relations, measure_indices = _select_histograms(graph, measure_set, edges)
    used, background_index = np.unique(measure_indices, return_inverse=True)
    cumulative = np.zeros((len(relations), BIN_COUNT + 1), np.int32)
    collisions, samples = np.zeros((len(relations), len(RANGE_WIDTHS))), [np.empty(0)] * len(relations)
    for counted in _count_measures(measure_set, edges, used):
        rows = np.flatnonzero(measure_indices == counted.measure_index)
        selected = np.searchsorted(counted.relations, relations[rows])
        cumulative[rows, 1:], collisions[rows] = counted.counts[selected].cumsum(axis=1), counted.collisions[selected]
        offsets = compute_offsets(counted.counts.sum(axis=1))
        for row, index in zip(rows, selected, strict=True):
            samples[row] = np.sort(counted.sample[offsets[index] : offsets[index + 1]])
    backgrounds = [measure_set.get_background(measure_set.measures[index]) for index in used]
    histograms = Histograms(
        measure_set.values,
        compute_offsets(np.bincount(relations, minlength=graph.directed_relation_count)),
        np.array(measure_set.measures, np.int64).reshape(-1, 3)[measure_indices],
        cumulative,
        collisions,
        background_index,
        np.reshape([background.boundaries for background in backgrounds], (-1, BIN_COUNT - 1)),
        np.reshape([background.cumulative for background in backgrounds], (-1, BIN_COUNT + 1)),
    )
    return NumericStatistics(measure_set, histograms, samples, np.sort(graph.encode_edges(edges)))


@inline_kernel
def find_bin(histograms: Histograms, histogram: int, source: int, candidate: int) -> int:
    """Return the bin of a pair's measure, or -1 if a value is missing or `source` is -1."""
    if source < 0:
        return -1
    measure, background_index = histograms.measure, histograms.background_index[histogram]
    value = compute_measure(
        histograms.values, measure[histogram, 0], measure[histogram, 1], measure[histogram, 2], source, candidate
    )
    if math.isnan(value):
        return -1
    index, step = 0, BIN_COUNT // 2
    while step:
        index += step * (histograms.boundaries[background_index, index + step - 1] < value)
        step //= 2
    return index


@inline_kernel
def _measure_range(
    histograms: Histograms, histogram: int, index: int, width: int, masked_bin: int
) -> tuple[int, float]:
    """Return the unmasked pair count and the background probability of the aligned range that contains bin `index`."""
    start, background_index = index & -width, histograms.background_index[histogram]
    count = histograms.cumulative[histogram, start + width] - histograms.cumulative[histogram, start]
    probability = (
        histograms.background[background_index, start + width] - histograms.background[background_index, start]
    )
    return count - (masked_bin & -width == start), probability


@inline_kernel
def compute_concentration(histograms: Histograms, histogram: int, masked_bin: int) -> float:
    """Return at least 1, which means that the histogram is no evidence."""
    pair_count = histograms.cumulative[histogram, BIN_COUNT] - (masked_bin >= 0)
    if pair_count < MIN_PAIR_COUNT:
        return 1.0
    result = 1.0
    for column, width in enumerate(RANGE_WIDTHS):
        collisions, prior = histograms.collisions[histogram, column], PRIOR_COLLISIONS * BIN_COUNT / width
        if masked_bin >= 0:
            count, probability = _measure_range(histograms, histogram, masked_bin, width, masked_bin)
            collisions -= 2 * count / probability
        result = max(result, (collisions + prior) / (float(pair_count) * (pair_count - 1) + prior))
    return result


@inline_kernel
def compute_density_ratios(histograms: Histograms, histogram: int, index: int, masked_bin: int) -> tuple[float, float]:
    """Return the density of bin `index` relative to the background, at `COARSE_LEVEL` and at the last level."""
    parent_count, parent_probability = histograms.cumulative[histogram, BIN_COUNT] - (masked_bin >= 0), 1.0
    numerator = denominator = coarse = 1.0
    for level in range(1, LEVEL_COUNT + 1):
        count, probability = _measure_range(histograms, histogram, index, BIN_COUNT >> LEVEL_BITS * level, masked_bin)
        prior = PRIOR_COUNT * level * level
        numerator *= count * parent_probability + prior * probability
        denominator *= (parent_count + prior) * probability
        parent_count, parent_probability = count, probability
        if level == COARSE_LEVEL:
            coarse = numerator / denominator
    return coarse, numerator / denominator


def _sample_edges(graph: Graph, measure_set: MeasureSet) -> Edges:
    """Return a bounded sample of the edges whose target has a value, sorted by directed relation."""
    edges = graph.triples.to_bidirectional_edges()
    edges = edges[~np.isnan(measure_set.values).all(axis=1)[edges.target]]
    order = np.random.default_rng(0).permutation(len(edges))
    edges = edges[order[np.argsort(edges.directed_relation[order], kind="stable")]]
    size = np.clip(MAX_SAMPLE_SIZE // graph.directed_relation_count, MIN_RELATION_SAMPLE_SIZE, MAX_RELATION_SAMPLE_SIZE)
    return edges[index_within_segments(edges.directed_relation) < size]


def _select_histograms(graph: Graph, measure_set: MeasureSet, edges: Edges) -> tuple[np.ndarray, np.ndarray]:
    """Return the directed relation (n,), ascending, and the measure index (n,) of the histograms to keep."""
    parts = [np.empty((3, 0))]
    for counted in _count_measures(measure_set, edges, range(len(measure_set.measures))):
        pair_count, prior = (
            counted.counts.sum(axis=1, keepdims=True),
            PRIOR_COLLISIONS * BIN_COUNT / np.array(RANGE_WIDTHS),
        )
        concentration = ((counted.collisions + prior) / (pair_count * (pair_count - 1) + prior)).max(axis=1)
        parts.append(np.stack([counted.relations, np.full(len(concentration), counted.measure_index), concentration]))
    relations, measure_indices, concentrations = np.hstack(parts)
    order = np.lexsort([-concentrations, relations])
    limit = np.clip(MAX_HISTOGRAMS // graph.directed_relation_count, MIN_RELATION_HISTOGRAMS, MAX_RELATION_HISTOGRAMS)
    order = order[index_within_segments(relations[order]) < limit]
    return relations[order].astype(np.int64), measure_indices[order].astype(np.int64)


def _count_measures(measure_set: MeasureSet, edges: Edges, indices: Iterable[int]) -> Iterator[_MeasureCounts]:
    """Yield the histograms of each of these measures that has enough pairs in some relation."""
    measures, values = measure_set.measures, measure_set.values
    column, column_edges = -1, edges
    for index in sorted(indices, key=lambda index: measures[index].candidate_column):
        measure = measures[index]
        if measure.candidate_column != column:
            column = measure.candidate_column
            column_edges = edges[np.flatnonzero(np.isfinite(values[:, column])[edges.target])]
        sample = compute_measures(values, *measure, column_edges.source, column_edges.target)
        sample, relation = sample[~np.isnan(sample)], column_edges.directed_relation[~np.isnan(sample)]
        is_frequent = np.bincount(relation) >= MIN_PAIR_COUNT
        if not is_frequent.any():
            continue
        sample, row = sample[is_frequent[relation]], (np.cumsum(is_frequent) - 1)[relation[is_frequent[relation]]]
        boundaries, background = measure_set.get_background(measure)
        bins = row * BIN_COUNT + np.searchsorted(boundaries, sample)
        counts = np.bincount(bins, minlength=is_frequent.sum() * BIN_COUNT).reshape(-1, BIN_COUNT)
        ranges = {width: counts.reshape(len(counts), -1, width).sum(axis=2) for width in RANGE_WIDTHS}
        collisions = [(n * (n - 1) / np.diff(background[::width])).sum(axis=1) for width, n in ranges.items()]
        yield _MeasureCounts(index, np.flatnonzero(is_frequent), counts, np.column_stack(collisions), sample)
