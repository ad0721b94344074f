"""Negatives for embedding models: corruptions of each triple, or candidates that a whole batch shares."""

from typing import NamedTuple

import numpy as np

from reasoner.graph.csr import Adjacency, Graph
from reasoner.graph.triples import Triples
from reasoner.paths.adjacency import locate_edge
from reasoner.runtime.hashing import create_hash_table, hash_pair, insert_row
from reasoner.runtime.kernels import kernel

MAX_ATTEMPTS = 8  # to sample a corruption that the graph lacks; there may be none


class TripleCorrupter:
    """Generates negatives by replacing one component of a triple.

    The relation is replaced in `relation_fraction` of them. Otherwise head and tail are equally likely or, with
    `bernoulli`, the head is replaced with probability tph / (tph + hpt) (Wang et al. 2014).
    """

    def __init__(self, graph: Graph, bernoulli: bool = False, relation_fraction: float = 0.0) -> None:
        self.graph, self.relation_fraction = graph, relation_fraction
        source_counts = np.bincount(graph.edge_groups.directed_relation, minlength=graph.directed_relation_count)
        head_count, tail_count = source_counts.reshape(-1, 2).T
        uniform = np.full(graph.n_relations, 0.5)
        self.head_probability = tail_count / np.maximum(head_count + tail_count, 1) if bernoulli else uniform

    def corrupt_triples(self, triples: Triples, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return each triple followed by `k` corruptions (n, 1 + k, 3), and whether each of those is false (n, k)."""
        graph, original = self.graph, triples.to_array()
        corrupted, pending = np.repeat(original, k, axis=0), np.arange(len(triples) * k)
        sizes = np.array([graph.n_entities, graph.n_relations, graph.n_entities])
        component_seed, *value_seeds = rng.integers(2**62, size=1 + MAX_ATTEMPTS)
        distribution = self.head_probability, self.relation_fraction, sizes
        for seed in value_seeds:
            pending = _resample_rows(graph.adjacency, original, corrupted, pending, *distribution, component_seed, seed)
            if triples.interval is not None:  # a triple that holds only in other intervals is false
                known = Triples.from_array(corrupted[pending], triples.interval[pending // k])
                pending = pending[graph.contains_at_time(known)]
            if not len(pending):
                break
        is_false = np.ones(len(corrupted), bool)
        is_false[pending] = False
        return np.hstack([original[:, None], corrupted.reshape(-1, k, 3)]), is_false.reshape(-1, k)


@kernel
def _resample_rows(
    adjacency: Adjacency,
    original: np.ndarray,
    corrupted: np.ndarray,
    rows: np.ndarray,
    head_probability: np.ndarray,
    relation_fraction: float,
    sizes: np.ndarray,
    component_seed: int,
    value_seed: int,
) -> np.ndarray:
    """Replace one component in these `rows` of `corrupted`, and return the rows that the graph then contains."""
    known_rows, count, k = np.empty_like(rows), 0, len(corrupted) // len(original)
    for row in rows:
        draw = hash_pair(component_seed, row) / 2**62 - relation_fraction
        component = (
            1 if draw < 0 else 0 if draw < head_probability[original[row // k, 1]] * (1 - relation_fraction) else 2
        )
        corrupted[row, component] = hash_pair(value_seed, row) % sizes[component]
        known_rows[count] = row
        count += locate_edge(adjacency, corrupted[row, 0], 2 * corrupted[row, 1], corrupted[row, 2]).edge >= 0
    return known_rows[:count]


@kernel
def reindex_entities(triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct entities of `triples` (n, 3), and the triples with indices into those as head and tail."""
    entities, table = np.empty((2 * len(triples) + 1, 1), np.int64), create_hash_table(2 * len(triples))
    reindexed, count = triples.copy(), 0
    for row in range(len(triples)):
        for column in (0, 2):
            entities[count, 0] = triples[row, column]
            reindexed[row, column] = insert_row(table, entities, count, 1)
            count += reindexed[row, column] == count
    return entities[:count].ravel(), reindexed


class SharedCandidates(NamedTuple):
    entities: np.ndarray  # (m,) distinct and sorted
    log_weight: np.ndarray  # (m,) minus the log of each one's inclusion probability


class SharedCandidateSampler:
    """Samples the candidates of all queries of a batch: the batch's own entities, and `uniform_count` uniform ones.

    If that would be about the whole graph, it returns the whole graph.
    """

    def __init__(self, graph: Graph, batch_size: int, uniform_count: int) -> None:
        self.uniform_count, self.uses_all = uniform_count, graph.n_entities <= batch_size + uniform_count
        frequency = graph.degree / max(graph.degree.sum(), 1)
        exclusion = (1 - frequency) ** (2 * batch_size) * (1 - 1 / graph.n_entities) ** uniform_count
        inclusion = np.ones(graph.n_entities) if self.uses_all else np.maximum(1 - exclusion, 1e-9)
        self.log_weight = -np.log(inclusion).astype(np.float32)

    def sample_candidates(self, triples: Triples, rng: np.random.Generator) -> SharedCandidates:
        entity_count = len(self.log_weight)
        if self.uses_all:
            return SharedCandidates(np.arange(entity_count), self.log_weight)
        uniform = rng.integers(entity_count, size=self.uniform_count)
        entities = np.unique(np.concatenate([triples.head, triples.tail, uniform]))
        return SharedCandidates(entities, self.log_weight[entities])
