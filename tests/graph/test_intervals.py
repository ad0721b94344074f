"""Time bins, and the answers of a graph whose triples have intervals."""

import numpy as np
import pytest

from reasoner.graph.csr import Graph
from reasoner.graph.intervals import OPEN_END, UNBOUNDED, build_time_bins, compute_bin_overlap
from reasoner.graph.triples import Triples


@pytest.mark.parametrize("seed", range(5))
def test_bins_are_consecutive_and_each_has_the_minimum_size(seed):
    intervals = np.sort(np.random.default_rng(seed).integers(-50, 50, (200, 2)))
    bins = build_time_bins(np.vstack([intervals, [UNBOUNDED]]), 30)
    assert (bins[1:, 0] == bins[:-1, 1] + 1).all()
    assert (bins[0, 0], bins[-1, 1]) == (intervals.min(), intervals.max())
    assert 30 <= min(((start <= intervals) & (intervals <= end)).sum() for start, end in bins) < 40
    expected_overlap = (intervals[:, :1] <= bins[:, 1]) & (intervals[:, 1:] >= bins[:, 0])
    np.testing.assert_array_equal(compute_bin_overlap(bins, intervals), expected_overlap)
    open_ended_overlap = compute_bin_overlap(bins, np.array([[bins[2, 1], OPEN_END]]))[0]
    np.testing.assert_array_equal(open_ended_overlap, np.arange(len(bins)) >= 2)


@pytest.mark.parametrize("seed", range(5))
def test_answers_at_a_time_are_those_that_overlap_the_query_interval(seed):
    rng = np.random.default_rng(seed)
    triples = Triples.from_array(rng.integers(4, size=(60, 3)), np.sort(rng.integers(30, size=(60, 2))))
    edges, queries = triples[5:].to_bidirectional_edges(), triples[:20].to_bidirectional_edges().to_queries()
    excluded_edges = triples[:5].to_bidirectional_edges().to_array().tolist()
    expected = {
        (index, edge[2])
        for index, (query, (start, end)) in enumerate(zip(queries.to_array().tolist(), queries.interval, strict=True))
        for edge, (edge_start, edge_end) in zip(edges.to_array().tolist(), edges.interval, strict=True)
        if edge[:2] == query and edge_start <= end and start <= edge_end and edge not in excluded_edges
    }
    graph = Graph.from_triples(triples, 4, 4).exclude_triples(triples[:5])
    assert expected
    assert set(zip(*graph.get_answers_at_time(queries), strict=True)) == expected
