import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.paths.constant_rule_counts import count_constant_rules


def test_counts_equal_those_of_set_operations():
    rng = np.random.default_rng(0)
    triples = Triples.from_array(rng.integers([12, 2, 5], size=(50, 3)))
    edges = triples.to_bidirectional_edges().to_array().tolist()
    body, head = rng.integers([6, 4], size=(2, 200, 2))

    def get_answers(query):
        return {target for *edge_query, target in edges if edge_query == query.tolist()}

    def get_sources(directed_relation):
        return {source for source, relation, _ in edges if relation == directed_relation}

    graph = Graph.from_triples(triples, 12, 2)
    support, body_support = count_constant_rules(graph, QueryBatch.from_array(body), QueryBatch.from_array(head))
    assert support.tolist() == [len(get_answers(a) & get_answers(b)) for a, b in zip(body, head, strict=True)]
    assert body_support.tolist() == [
        len(get_answers(a) & get_sources(b[1] ^ 1)) for a, b in zip(body, head, strict=True)
    ]
    assert (support < body_support).any()
