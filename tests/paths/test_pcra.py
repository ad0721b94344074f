"""PCRA and its pattern statistics against an enumeration of all walks."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Edges, Triples
from reasoner.paths.pattern_statistics import compute_pattern_statistics, count_connected_pairs
from reasoner.paths.pcra import PCRA, decode_patterns

ENTITY_COUNT, RELATION_COUNT = 7, 3


def build_graph(triples, entity_count, relation_count):
    return Graph.from_triples(Triples.from_array(triples), entity_count, relation_count)


def build_random_graph(seed):
    triples = np.random.default_rng(seed).integers([ENTITY_COUNT, RELATION_COUNT, ENTITY_COUNT], size=(18, 3))
    return build_graph(triples, ENTITY_COUNT, RELATION_COUNT)


def enumerate_walks(graph, source, pcra):
    """Return the directed relations, the entities and the resource of each walk from `source`."""
    edges = graph.triples.to_bidirectional_edges().to_array().tolist()
    edges = [edge for edge in edges if pcra.inverses or edge[1] % 2 == 0]
    group_size = Counter((start, relation) for start, relation, _ in edges)
    walks, frontier = [], [((), (source,), 1.0)]
    for _ in range(pcra.max_length):
        frontier = [
            ((*body, relation), (*visited, end), resource / group_size[start, relation])
            for body, visited, resource in frontier
            for start, relation, end in edges
            if start == visited[-1] and (pcra.revisits or end not in visited)
        ]
        walks += frontier
    return walks


def compute_expected_reliabilities(graph, edge, pcra):
    source, _, target = edge
    reduced_graph = graph.exclude_triples(Edges.from_array([edge]).to_triples())
    resources = defaultdict(float)
    for body, visited, resource in enumerate_walks(reduced_graph, source, pcra):
        if visited[-1] == target:
            resources[body] += resource
    return {body: resource / sum(resources.values()) for body, resource in resources.items()}


def list_bodies(patterns):
    return [tuple(relation for relation in body if relation >= 0) for body in decode_patterns(patterns).tolist()]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pcra", [PCRA(2), PCRA(3), PCRA(3, revisits=False), PCRA(3, inverses=False)], ids=str)
def test_reliabilities_match_a_brute_force_enumeration(seed, pcra):
    graph = build_random_graph(seed)
    random_edges = np.random.default_rng(seed).integers([ENTITY_COUNT, 2 * RELATION_COUNT, ENTITY_COUNT], size=(15, 3))
    edges = Edges.concatenate([graph.triples.to_bidirectional_edges(), Edges.from_array(random_edges)])
    paths = pcra.find_paths(graph, edges, 0.0)
    for index, edge in enumerate(edges.to_array().tolist()):
        pair_paths = paths[paths.pair_index == index]
        reliabilities = dict(zip(list_bodies(pair_paths.pattern), pair_paths.reliability, strict=True))
        assert reliabilities == pytest.approx(compute_expected_reliabilities(graph, edge, pcra), rel=1e-5)


def test_min_reliability_applies_after_normalisation():
    graph = build_random_graph(0)
    edges = graph.triples.to_bidirectional_edges()
    all_paths, kept = (PCRA(3).find_paths(graph, edges, min_reliability) for min_reliability in (0.0, 0.101))
    assert 0 < len(kept) < len(all_paths)
    np.testing.assert_array_equal(kept.reliability, all_paths.reliability[all_paths.reliability > 0.101])


def test_the_best_walk_of_a_pattern_has_the_maximum_resource():
    graph = build_graph([[0, 0, 1], [0, 0, 2], [1, 1, 3], [1, 1, 4], [2, 1, 3]], 5, 3)
    edge = Edges.from_array([[0, 4, 3]])
    (walk,) = PCRA().find_best_walks(graph, edge, PCRA().find_paths(graph, edge, 0.0).pattern)
    assert walk.to_array().tolist() == [[0, 0, 2], [2, 2, 3]]


def test_the_resource_of_sampled_hub_edges_is_extrapolated_to_all_of_them():
    middles = range(2, 402)
    triples = [[0, 2, 1], *([0, 0, middle] for middle in middles), *([middle, 1, 1] for middle in middles)]
    paths = PCRA(max_scanned_edges=20).find_paths(build_graph(triples, 402, 3), Edges.from_array([[0, -1, 1]]), 0.0)
    assert list_bodies(paths.pattern) == [(4,), (0, 2)]
    assert paths.reliability == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.parametrize("pcra", [PCRA(2), PCRA(3)], ids=str)
def test_support_and_body_support_match_a_brute_force_enumeration(pcra):
    graph = build_random_graph(4)
    edges = graph.triples.to_bidirectional_edges()
    statistics, _ = compute_pattern_statistics(graph, edges, pcra, 0.01)
    connected_pairs = {
        (body, source, visited[-1])
        for source in range(ENTITY_COUNT)
        for body, visited, _ in enumerate_walks(graph, source, pcra)
    }
    body_support = Counter(body for body, _, _ in connected_pairs)
    support = Counter(
        (body, edge[1])
        for edge in edges.to_array().tolist()
        for body in compute_expected_reliabilities(graph, edge, pcra)
    )
    bodies = list_bodies(statistics.pattern)
    assert dict(zip(zip(bodies, statistics.head, strict=True), statistics.support, strict=True)) == support
    assert statistics.body_support.tolist() == [body_support[body] for body in bodies]


def test_the_pair_count_through_a_hub_is_extrapolated():
    graph = build_graph([[leaf, 0, 0] for leaf in range(1, 1001)], 1001, 1)
    sibling_pattern = PCRA().find_paths(graph, Edges.from_array([[1, -1, 2]]), 0.0).pattern
    assert count_connected_pairs(graph, sibling_pattern).tolist() == [1000 * 1000]
