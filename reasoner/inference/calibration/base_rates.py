"""Probabilities for triples whose score carries no information, because the model was not trained on one of its ids."""

import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples

MAX_BASE_RATE = 0.5  # frequency alone never makes a triple more likely true than false
BASE_RATE_NOTE = (
    "The probability is a base rate, independent of the score, where the model was not trained on the entity or "
    "relation. Train again to include it."
)


def compute_base_rates(graph: Graph, triples: Triples, entity_limit: float, relation_limit: int) -> np.ndarray:
    """Return (n,). Ids at or above the limits are untrained.

    With one untrained entity, the base rate is the fraction of all entities that have the same edge to the other
    entity. Otherwise it is the relation's density over all entity pairs. A known triple is excluded from its own rate.
    """
    edges, entity_count, is_known = triples.to_edges(), np.count_nonzero(graph.degree) + 1, graph.contains(triples)
    triple_count = np.bincount(graph.triples.relation, minlength=graph.n_relations)[triples.relation] - is_known
    density = (triple_count + 1) / entity_count**2
    is_new_head, is_new_tail = triples.head >= entity_limit, triples.tail >= entity_limit
    head_count, tail_count = (graph.count_answers(each.to_queries()) for each in (edges.reverse(), edges))
    edge_count = np.where(is_new_head, head_count, tail_count) - is_known
    has_one_new_entity = (is_new_head != is_new_tail) & (triples.relation < relation_limit)
    return np.minimum(np.where(has_one_new_entity, (edge_count + density) / entity_count, density), MAX_BASE_RATE)
