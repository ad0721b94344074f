import itertools

import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.training.mining_cache import load_or_compute


def test_mined_arrays_are_reused_only_for_the_same_graph_and_key(tmp_path):
    call_indices = itertools.count()

    def get_call_index(tail, *key):
        graph = Graph.from_triples(Triples.from_array(np.array([[0, 0, tail]])), 3, 1)
        return load_or_compute(tmp_path, graph, key, lambda: {"index": np.array([next(call_indices)])})["index"].item()

    assert [get_call_index(tail, key) for tail, key in [(1, 3), (2, 3), (1, 4), (1, 3)]] == [0, 1, 2, 0]
