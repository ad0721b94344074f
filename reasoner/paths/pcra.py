"""Path-constraint resource allocation (PCRA; Lin et al. 2015): how reliably a relation sequence connects two entities.

One unit of resource starts at the source, and splits evenly over the edges of each hop. A *pattern* is a sequence of
up to three directed relations, packed into one integer.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reasoner.graph.csr import Adjacency, Graph, cache_per_graph
from reasoner.graph.triples import Columns, Edges
from reasoner.paths.adjacency import EdgeMask, get_edge_range, locate_edge
from reasoner.runtime.arrays import compute_offsets
from reasoner.runtime.hashing import EMPTY_SLOT, compute_slot_count, create_hash_table, insert_row
from reasoner.runtime.kernels import inline_kernel, kernel
from reasoner.runtime.threads import map_in_threads

BITS_PER_HOP = 20
MAX_LENGTH = 3
MAX_WALKS = 1 << 14  # of one pair
CHUNK_SIZE = 512  # pairs or patterns in one task of a thread


class _Neighbors(NamedTuple):
    """Edges sorted by (source, target), so that two entities' common neighbors are found by binary search."""

    offsets: np.ndarray  # (entity_count + 1,)
    target: np.ndarray  # (edge_count,)
    directed_relation: np.ndarray
    edge: np.ndarray  # the index in `Adjacency`
    group: np.ndarray
    inverse_group: np.ndarray
    edge_offsets: np.ndarray  # as in `Adjacency`


class _WalkBuffer(NamedTuple):
    walks: np.ndarray  # (MAX_WALKS, 3) the pattern, then up to two intermediate entities
    resource: np.ndarray  # (MAX_WALKS,)


@dataclass(frozen=True, eq=False)
class ReliablePaths(Columns):
    pair_index: np.ndarray  # (path_count,) ascending
    pattern: np.ndarray
    reliability: np.ndarray  # the pattern's fraction of all the resource that reaches the pair's target


class PCRA(NamedTuple):
    max_length: int = 2  # up to `MAX_LENGTH`
    inverses: bool = True  # whether inverse edges may be walked
    revisits: bool = True  # whether a walk may visit an entity twice
    max_scanned_edges: int = 1024  # for one pair and length; at hubs, an evenly spaced sample is scanned

    def find_paths(self, graph: Graph, edges: Edges, min_reliability: float) -> ReliablePaths:
        """Return the patterns above `min_reliability` that connect the ends of each edge, with that edge masked.

        A directed relation of -1 masks nothing.
        """
        adjacency, neighbors, rows = graph.adjacency, _get_neighbors(graph), edges.to_array()

        def allocate_chunk(start: int) -> ReliablePaths:
            chunk = rows[start : start + CHUNK_SIZE]
            row, pattern, reliability = _allocate_resource(adjacency, neighbors, self, chunk, min_reliability)
            return ReliablePaths(start + row, pattern, reliability)

        return ReliablePaths.concatenate(map_in_threads(allocate_chunk, range(0, max(len(rows), 1), CHUNK_SIZE)))

    def find_best_walks(self, graph: Graph, edge: Edges, patterns: np.ndarray) -> list[Edges]:
        """Return the walk with the most resource for each of `patterns`, which connect the ends of one `edge`."""
        buffer, (row,) = _allocate_buffer(), edge.to_array()
        count = _enumerate_walks(graph.adjacency, _get_neighbors(graph), self, row, buffer)
        walks, resource = buffer.walks[:count], buffer.resource[:count]
        best_walks = []
        for pattern, padded_body in zip(patterns, decode_patterns(patterns), strict=True):
            body = padded_body[padded_body >= 0]
            intermediate = walks[np.argmax(resource * (walks[:, 0] == pattern)), 1 : len(body)]
            best_walks.append(Edges(np.append(edge.source, intermediate), body, np.append(intermediate, edge.target)))
        return best_walks


def decode_patterns(patterns: np.ndarray) -> np.ndarray:
    """Return (n, MAX_LENGTH): the directed relations of each pattern, padded with -1."""
    return ((patterns[:, None] >> (BITS_PER_HOP * np.arange(MAX_LENGTH))) & ((1 << BITS_PER_HOP) - 1)) - 1


@cache_per_graph
def _get_neighbors(graph: Graph) -> _Neighbors:
    adjacency, groups = graph.adjacency, graph.edge_groups
    group = np.repeat(np.arange(len(groups.size)), groups.size)
    edge = np.lexsort((adjacency.target, groups.source[group]))
    group = group[edge]
    columns = adjacency.target[edge], groups.directed_relation[group], edge, group, adjacency.inverse_group[edge]
    target, relation, edge_id, group_id, inverse_group = (column.astype(np.int32) for column in columns)
    return _Neighbors(
        compute_offsets(graph.degree), target, relation, edge_id, group_id, inverse_group, adjacency.edge_offsets
    )


@kernel
def _allocate_buffer() -> _WalkBuffer:
    return _WalkBuffer(np.empty((MAX_WALKS, MAX_LENGTH), np.int64), np.empty(MAX_WALKS))


@inline_kernel
def _compute_hop_fraction(
    neighbors: _Neighbors, index: int, is_reversed: bool, mask: EdgeMask, inverses: bool
) -> float:
    """Return the fraction of an entity's resource that follows edge `index`, or its inverse if `is_reversed`."""
    is_inverse_relation = (neighbors.directed_relation[index] & 1) != is_reversed
    if (is_inverse_relation and not inverses) or neighbors.edge[index] in (mask.edge, mask.inverse_edge):
        return 0.0
    group = neighbors.inverse_group[index] if is_reversed else neighbors.group[index]
    return 1 / get_edge_range(neighbors.edge_offsets, group, mask)[1]


@inline_kernel
def _find_lower_bound(values: np.ndarray, low: int, high: int, value: int) -> int:
    """Return the first index in the sorted `values[low:high]` whose value is at least `value`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _append_two_hop_walks(
    neighbors: _Neighbors,
    pcra: PCRA,
    edge: np.ndarray,
    mask: EdgeMask,
    start: int,
    first_relation: int,
    amount: float,
    max_scanned_edges: int,
    buffer: _WalkBuffer,
    count: int,
) -> int:
    """Append the two-hop walks from `start`, which `first_relation` (or -1) reached with `amount`. Return the count."""
    offsets, target, relation = neighbors.offsets, neighbors.target, neighbors.directed_relation
    walks, resource = buffer
    source, goal = edge[0], edge[2]
    scans_goal = offsets[goal + 1] - offsets[goal] < offsets[start + 1] - offsets[start]
    scanned, searched = (goal, start) if scans_goal else (start, goal)
    stride = max(1, -(-(offsets[scanned + 1] - offsets[scanned]) // max_scanned_edges))
    low, high = offsets[searched], offsets[searched + 1]
    for index in range(offsets[scanned], offsets[scanned + 1], stride):
        middle = target[index]
        if not pcra.revisits and (middle == source or middle == start or middle == goal):  # noqa: SIM109
            continue
        low = _find_lower_bound(target, low, high, middle)
        for other in range(low, high):
            if target[other] != middle or count == len(walks):
                break
            from_start, from_goal = (other, index) if scans_goal else (index, other)
            fraction = _compute_hop_fraction(neighbors, from_start, False, mask, pcra.inverses)
            fraction *= _compute_hop_fraction(neighbors, from_goal, True, mask, pcra.inverses)
            if fraction > 0:
                pattern = np.int64(relation[from_start] + 1) | np.int64((relation[from_goal] ^ 1) + 1) << BITS_PER_HOP
                if first_relation < 0:
                    walks[count, 0], walks[count, 1] = pattern, middle
                else:
                    walks[count, 0] = first_relation + 1 | pattern << BITS_PER_HOP
                    walks[count, 1], walks[count, 2] = start, middle
                resource[count] = amount * fraction * stride
                count += 1
    return count


@kernel
def _enumerate_walks(
    adjacency: Adjacency, neighbors: _Neighbors, pcra: PCRA, edge: np.ndarray, buffer: _WalkBuffer
) -> int:
    """Fill `buffer` with the walks between the ends of `edge` (3,), which is masked, and return their count."""
    offsets, target, relation = neighbors.offsets, neighbors.target, neighbors.directed_relation
    source, goal, count, limit = edge[0], edge[2], np.int64(0), pcra.max_scanned_edges
    if source == goal and not pcra.revisits:
        return 0
    mask, low, high = locate_edge(adjacency, source, edge[1], goal), offsets[source], offsets[source + 1]
    for index in range(_find_lower_bound(target, low, high, goal), _find_lower_bound(target, low, high, goal + 1)):
        fraction = _compute_hop_fraction(neighbors, index, False, mask, pcra.inverses)
        if fraction > 0 and count < MAX_WALKS:
            buffer.walks[count, 0], buffer.resource[count] = relation[index] + 1, fraction
            count += 1
    if pcra.max_length >= 2:
        count = _append_two_hop_walks(neighbors, pcra, edge, mask, source, np.int64(-1), 1.0, limit, buffer, count)
    if pcra.max_length >= 3 and high > low:
        stride = -(-(high - low) // int(np.sqrt(limit)))
        limit = max(1, limit * stride // (high - low))
        for index in range(low, high, stride):
            start, first = np.int64(target[index]), np.int64(relation[index])
            amount = stride * _compute_hop_fraction(neighbors, index, False, mask, pcra.inverses)
            if amount > 0 and (pcra.revisits or (start != source and start != goal)):
                count = _append_two_hop_walks(neighbors, pcra, edge, mask, start, first, amount, limit, buffer, count)
    return int(count)


@kernel
def _allocate_resource(
    adjacency: Adjacency, neighbors: _Neighbors, pcra: PCRA, edges: np.ndarray, min_reliability: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the fields of `ReliablePaths` for `edges` (n, 3), by summing each edge's walks by pattern."""
    buffer, all_slots = _allocate_buffer(), create_hash_table(MAX_WALKS)
    walks, resource = buffer
    rows, patterns, reliabilities = [], [], []
    for row in range(len(edges)):
        count = _enumerate_walks(adjacency, neighbors, pcra, edges[row], buffer)
        total, table = resource[:count].sum(), all_slots[: compute_slot_count(count)]
        table[:] = EMPTY_SLOT
        for walk in range(count):
            first_walk = insert_row(table, walks, walk, 1)
            if first_walk != walk:
                resource[first_walk] += resource[walk]
                resource[walk] = 0
        for walk in range(count):
            if resource[walk] > min_reliability * total:
                rows.append(row)
                patterns.append(walks[walk, 0])
                reliabilities.append(resource[walk] / total)
    return np.array(rows, np.int64), np.array(patterns, np.int64), np.array(reliabilities, np.float32)
