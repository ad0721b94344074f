"""Samples the neighbors of an entity in three groups, relative to a directed relation."""

import numpy as np

from reasoner.graph.csr import Adjacency
from reasoner.paths.adjacency import EdgeMask, find_edge_range, sample_edge, sample_entity_edges
from reasoner.runtime.kernels import inline_kernel

# The neighbors along the relation, along its inverse, and along any edge.
GROUP_COUNT, SAMPLE_SIZE = 3, 8
SOURCE_GROUPS = "known_answers", "source_inverse_answers", "source_neighbors"  # relative to the query's relation
CANDIDATE_GROUPS = "competing_sources", "candidate_answers", "candidate_neighbors"  # relative to its inverse


@inline_kernel
def sample_neighbors(
    adjacency: Adjacency, entity: int, directed_relation: int, group: int, mask: EdgeMask, other: int, out: np.ndarray
) -> int:
    """Write up to len(out) neighbors of one group to `out`, without the entity `other`. Return their count."""
    if group < 2:
        start, size, masked_edge = find_edge_range(adjacency, entity, directed_relation ^ group, mask)
        edge_count = min(size, len(out))
        for index in range(edge_count):
            out[index] = sample_edge(start, size, masked_edge, index, edge_count, 0)
    else:
        edge_count = sample_entity_edges(adjacency, entity, mask, out)[0]
    count = 0
    for index in range(edge_count):
        out[count] = adjacency.target[out[index]]
        count += out[count] != other
    return count
