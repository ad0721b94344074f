"""Direct links: the edges that already connect a query's source to one of its candidates."""

import numpy as np

from reasoner.graph.csr import Adjacency, Graph
from reasoner.paths.adjacency import get_edge_range, match_candidates
from reasoner.paths.candidates import CandidateLists, PackedLists
from reasoner.paths.masking import locate_mask
from reasoner.runtime.kernels import kernel


def find_direct_links(graph: Graph, lists: CandidateLists) -> tuple[np.ndarray, np.ndarray]:
    """Return the pair index and the directed relation (link_count,) of each unmasked link, sorted by both."""
    pair_index, directed_relation = _find_links(graph.adjacency, lists.packed)
    order = np.argsort(pair_index, kind="stable")
    return pair_index[order], directed_relation[order]


@kernel
def _find_links(adjacency: Adjacency, lists: PackedLists) -> tuple[np.ndarray, np.ndarray]:
    group_offsets, group_relation, edge_offsets, target, _ = adjacency
    queries, pair_offsets, candidates = lists
    pair_by_entity, matches = np.full(len(group_offsets), -1, np.int32), np.empty(len(candidates) + 1, np.int64)
    pairs, relations = [], []
    for row, source in enumerate(queries.source):
        low, high, mask = pair_offsets[row], pair_offsets[row + 1], locate_mask(adjacency, queries, row)
        for pair in range(low, high):
            pair_by_entity[candidates[pair]] = pair
        for group in range(group_offsets[source], group_offsets[source + 1]):
            edge_range = get_edge_range(edge_offsets, group, mask)
            for match in range(match_candidates(target, edge_range, candidates, (low, high), pair_by_entity, matches)):
                pairs.append(matches[match])
                relations.append(group_relation[group])
        for pair in range(low, high):
            pair_by_entity[candidates[pair]] = -1
    return np.array(pairs, np.int64), np.array(relations, np.int64)
