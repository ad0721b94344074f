"""The value of each structural feature against `structural_reference`."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from structural_reference import (
    ENTITY_COUNT,
    RELATION_COUNT,
    ReferenceGraph,
    build_random_graph,
    compute_reference_features,
)

from reasoner.features.base import CandidatePairs
from reasoner.features.structural import StructuralSource
from reasoner.graph.triples import QueryBatch
from reasoner.paths.masking import build_masked_queries
from reasoner.paths.neighborhood import MAX_BRANCHES

TRIPLE_COUNTS = 2, 6, 14, 40  # from disconnected to dense


def build_pairs(graph, query_type):
    """Return every candidate of every query, and the triples that each query masks."""
    if query_type == "unmasked":
        queries = QueryBatch.from_array(list(product(range(ENTITY_COUNT), range(2 * RELATION_COUNT))))
        masked_triples, width = [graph.triples[:0]] * len(queries), ENTITY_COUNT
    else:
        edges = graph.triples.to_bidirectional_edges() if query_type == "masked" else graph.triples.to_edges()
        queries, width = build_masked_queries(graph, edges), ENTITY_COUNT
        masked_triples = [edges[[index]].to_triples() for index in range(len(edges))]
        if query_type == "masked_relation":
            queries, width = replace(queries, target=edges.target), RELATION_COUNT
    return queries, CandidatePairs.from_table(queries, np.tile(np.arange(width), (len(queries), 1))), masked_triples


@cache
def compute_features_and_reference(query_type):
    """Return the features (pair_count, feature_count) of all graphs, and each pair's expected features by name."""
    source, features, expected = StructuralSource(), [], []
    for seed, triple_count in enumerate(TRIPLE_COUNTS):
        graph = build_random_graph(seed, triple_count)
        assert graph.degree.max() <= MAX_BRANCHES  # the lowest degree above which edges are sampled
        queries, pairs, masked_triples = build_pairs(graph, query_type)
        features.append(source.compute_features(source.score_queries(graph, queries), pairs).numpy())
        population = ReferenceGraph(graph)
        visible_graphs = [ReferenceGraph(graph.exclude_triples(triples)) for triples in masked_triples]
        for query, edge in zip(pairs.query_index, pairs.lists.edges.to_array().tolist(), strict=True):
            expected.append(compute_reference_features(visible_graphs[query], population, *edge))
    return np.concatenate(features), expected


def test_the_reference_defines_exactly_the_named_features():
    features, expected = compute_features_and_reference("unmasked")
    assert sorted(expected[0]) == sorted(StructuralSource.feature_names)
    assert (features.shape, features.dtype) == ((len(expected), 30), np.float32)


@pytest.mark.parametrize("name", StructuralSource.feature_names)
@pytest.mark.parametrize("query_type", ["unmasked", "masked", "masked_relation"])
def test_a_feature_matches_the_brute_force_reference(query_type, name):
    features, expected = compute_features_and_reference(query_type)
    expected_values = np.array([values[name] for values in expected], float)
    assert expected_values.min() < expected_values.max()
    column = StructuralSource.feature_names.index(name)
    np.testing.assert_allclose(features[:, column], expected_values, rtol=1e-5, atol=1e-5)
