"""A bounded breadth-first search along any relations. It supplies candidates and distances where no rule applies."""

from typing import NamedTuple

import numpy as np

from reasoner.graph.csr import Adjacency
from reasoner.paths.adjacency import EdgeMask, sample_entity_edges
from reasoner.runtime.kernels import inline_kernel, kernel

MAX_VISITED = 512  # entities
MAX_BRANCHES = 48  # edges followed from each entity


class Neighborhood(NamedTuple):
    entity: np.ndarray  # (MAX_VISITED,) in visiting order
    distance: np.ndarray  # (entity_count,) 1 for the source, and 0 if not visited
    probability: np.ndarray  # (entity_count,) that a random walk arrives by a shortest path
    edge_buffer: np.ndarray  # (MAX_BRANCHES,)


@kernel
def allocate_neighborhood(entity_count: int) -> Neighborhood:
    entity, edge_buffer = np.zeros(MAX_VISITED, np.int64), np.zeros(MAX_BRANCHES, np.int64)
    return Neighborhood(entity, np.zeros(entity_count, np.int32), np.zeros(entity_count, np.float32), edge_buffer)


@inline_kernel
def search_neighborhood(adjacency: Adjacency, neighborhood: Neighborhood, source: int, mask: EdgeMask) -> int:
    """Overwrite `neighborhood` with that of `source`, and return the number of visited entities."""
    queue, distance, probability, edges = neighborhood
    for entity in queue:
        distance[entity] = probability[entity] = 0
    queue[0], distance[source], probability[source] = source, 1, 1
    expanded_count, visited_count = 0, 1
    while expanded_count < visited_count < MAX_VISITED:
        entity = queue[expanded_count]
        sample_size, degree = sample_entity_edges(adjacency, entity, mask, edges)
        for index in range(sample_size):
            neighbor = adjacency.target[edges[index]]
            if distance[neighbor] == 0 and visited_count < MAX_VISITED:
                queue[visited_count], distance[neighbor] = neighbor, distance[entity] + 1
                visited_count += 1
            if distance[neighbor] > distance[entity]:
                probability[neighbor] += probability[entity] / degree
        expanded_count += 1
    return visited_count
