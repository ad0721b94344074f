import numpy as np
import pytest

from reasoner.features.temporal import IntervalMask, compute_pair_time_features
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.paths.masking import build_masked_queries

ID_COUNT = 4  # of entities, and of relations


@pytest.mark.parametrize("seed", range(3))
def test_masking_one_interval_of_a_triple_gives_the_features_of_a_graph_without_it(seed):
    rng = np.random.default_rng(seed)
    ids, intervals = rng.integers(ID_COUNT, size=(50, 3)), rng.integers(9, size=(50, 1)) + np.arange(2)
    triples = Triples.from_array(*np.hsplit(np.unique(np.hstack([ids, intervals]), axis=0), [3]))
    graph = Graph.from_triples(triples, ID_COUNT, ID_COUNT)
    for row in range(len(triples)):
        masked_queries = build_masked_queries(graph, triples[[row] * ID_COUNT].to_edges())
        candidates = masked_queries.to_edges(np.arange(ID_COUNT))
        reduced_graph = Graph.from_triples(triples[np.arange(len(triples)) != row], ID_COUNT, ID_COUNT)
        empty_mask = IntervalMask.from_queries(graph, candidates.to_queries())
        actual = compute_pair_time_features(graph, candidates, IntervalMask.from_queries(graph, masked_queries))
        np.testing.assert_array_equal(actual, compute_pair_time_features(reduced_graph, candidates, empty_mask))
        assert not np.array_equal(actual, compute_pair_time_features(graph, candidates, empty_mask))
