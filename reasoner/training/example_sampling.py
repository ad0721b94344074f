"""Selects and batches the training triples of a reranker."""

import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Edges, Triples
from reasoner.runtime.arrays import split_evenly

RUN_LENGTH = 8  # adjacent queries of one relation share most path sequences, which are encoded only once
PRIOR_COUNT = 20  # pseudo-observations that shrink a validation frequency towards the training one


def compute_importance_weights(graph: Graph, train: Triples, valid: Triples) -> np.ndarray:
    """Return weights (train_count,) of mean about 1, under which `train` is distributed like `valid`.

    They match whether another triple links the same two entities and, halfway, the frequency of each relation.
    """
    if not len(valid):
        return np.ones(len(train))

    def encode_pairs(triples: Triples) -> np.ndarray:
        return np.minimum(triples.head, triples.tail) * graph.n_entities + np.maximum(triples.head, triples.tail)

    train_pairs = np.sort(encode_pairs(train))

    def count_links(triples: Triples) -> np.ndarray:
        pairs = encode_pairs(triples)
        return np.searchsorted(train_pairs, pairs, "right") - np.searchsorted(train_pairs, pairs)

    def compute_ratio(train_class: np.ndarray, valid_class: np.ndarray, class_count: int) -> np.ndarray:
        train_frequency = np.bincount(train_class, minlength=class_count) / len(train)
        valid_count = np.bincount(valid_class, minlength=class_count) + PRIOR_COUNT * train_frequency
        return (valid_count / (len(valid) + PRIOR_COUNT))[train_class] / train_frequency[train_class]

    link_ratio = compute_ratio((count_links(train) > 1).astype(int), (count_links(valid) > 0).astype(int), 2)
    return link_ratio * (1 + compute_ratio(train.relation, valid.relation, graph.n_relations)) / 2


def sample_by_weight(weight: np.ndarray, max_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return up to `max_count` distinct indices. An index is selected with probability at most 2 * weight."""
    priority = rng.random(len(weight)) / np.maximum(weight, 1e-9)
    order = np.argsort(priority)[:max_count]
    return order[priority[order] < 2]


def batch_by_relation(edges: Edges, batch_size: int, rng: np.random.Generator) -> list[Edges]:
    """Return shuffled batches of about `batch_size` edges, each made of runs that share a directed relation."""
    edges = edges[rng.permutation(len(edges))]
    edges = edges[np.argsort(edges.directed_relation, kind="stable")]
    run_position = rng.permutation(len(edges) // RUN_LENGTH + 1)[np.arange(len(edges)) // RUN_LENGTH]
    return split_evenly(edges[np.argsort(run_position, kind="stable")], batch_size)
