"""The CSR graph against sets of tuples."""

from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from reasoner.graph.csr import Graph, as_steps, both_ways
from reasoner.graph.triples import Edges, QueryBatch, Triples

ENTITY_COUNT, RELATION_COUNT = 5, 2
entities = st.integers(0, ENTITY_COUNT - 1)
triple_lists = st.lists(st.tuples(entities, st.integers(0, RELATION_COUNT - 1), entities), max_size=25)
deterministic_settings = settings(max_examples=50, derandomize=True, deadline=None, database=None)


def build_graph(triples):
    return Graph.from_triples(Triples.from_array(triples), ENTITY_COUNT, RELATION_COUNT)


def list_edges(triples):
    return sorted({(h, 2 * r, t) for h, r, t in triples} | {(t, 2 * r + 1, h) for h, r, t in triples})


@deterministic_settings
@given(triple_lists)
def test_the_adjacency_contains_each_edge_once_in_sorted_order(triples):
    graph = build_graph(triples)
    adjacency = graph.adjacency
    edges = [
        (source, adjacency.group_relation[group], adjacency.target[edge])
        for source in range(ENTITY_COUNT)
        for group in range(adjacency.group_offsets[source], adjacency.group_offsets[source + 1])
        for edge in range(adjacency.edge_offsets[group], adjacency.edge_offsets[group + 1])
    ]
    assert edges == list_edges(triples)
    assert list(map(tuple, graph.triples.to_array())) == sorted(set(triples))
    assert graph.degree.tolist() == [sum(edge[0] == source for edge in edges) for source in range(ENTITY_COUNT)]
    groups = sorted({edge[:2] for edge in edges})
    assert [groups[group] for group in adjacency.inverse_group] == [(end, relation ^ 1) for _, relation, end in edges]


@deterministic_settings
@given(triple_lists, triple_lists)
def test_lookups_ignore_excluded_triples(triples, excluded):
    excluded = excluded + triples[::3]
    graph = build_graph(triples).exclude_triples(Triples.from_array(excluded))
    edges = list_edges(set(triples) - set(excluded))
    candidates = list(product(range(ENTITY_COUNT), range(2 * RELATION_COUNT), range(ENTITY_COUNT)))
    queries = list(product(range(ENTITY_COUNT), range(2 * RELATION_COUNT)))
    assert graph.contains(Edges.from_array(candidates)).tolist() == [edge in edges for edge in candidates]
    assert graph.count(np.array(queries)).tolist() == [sum(edge[:2] == query for edge in edges) for query in queries]
    answers = zip(*graph.get_answers(QueryBatch.from_array(queries)), strict=True)
    assert [(*queries[row], answer) for row, answer in answers] == edges


@deterministic_settings
@given(triple_lists)
def test_both_edges_of_a_triple_convert_back_to_it(triples):
    array = np.array(triples, np.int64).reshape(-1, 3)
    assert list(map(tuple, as_steps(array))) == [(h, 2 * r, t) for h, r, t in triples]
    assert list(map(tuple, Edges.from_array(both_ways(array)).to_triples().to_array())) == triples * 2
