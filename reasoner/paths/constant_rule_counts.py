"""The exact counts of constant rules, for display. The sampler counts a sample that depends on the query's source."""

import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch


def count_constant_rules(graph: Graph, body: QueryBatch, head: QueryBatch) -> tuple[np.ndarray, np.ndarray]:
    """Return the support and the body support (n,) of the rules "an answer of `body` is an answer of `head`".

    The body support counts the answers of `body` that have the relation of `head` with any entity.
    """
    rules, rule_index = np.unique(np.hstack([body.to_array(), head.to_array()]), axis=0, return_inverse=True)
    body, head = QueryBatch.from_array(rules[:, :2]), QueryBatch.from_array(rules[:, 2:])
    # Enumerate the side with fewer answers, since the other may be a hub.
    is_swapped = (graph.count_answers(body) > graph.count_answers(head))[:, None]
    smaller, larger = map(QueryBatch.from_array, np.hsplit(np.where(is_swapped, np.roll(rules, 2, axis=1), rules), 2))
    rule, peer = graph.get_answers(smaller)
    support = np.bincount(rule[graph.contains(larger[rule].to_edges(peer))], minlength=len(rules))

    keys = np.column_stack([body.to_array(), head.directed_relation])  # rules that differ only in the answer share it
    _, first, key_index = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    key, peer = graph.get_answers(body[first])
    has_answer = graph.count_answers(QueryBatch(peer, head.directed_relation[first][key] ^ 1)) > 0
    return support[rule_index], np.bincount(key[has_answer], minlength=len(first))[key_index][rule_index]
