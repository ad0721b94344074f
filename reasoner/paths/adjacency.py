"""Inline kernels that read an `Adjacency` with one triple masked, and sample its edges deterministically."""

from typing import NamedTuple

import numpy as np

from reasoner.graph.csr import Adjacency
from reasoner.runtime.kernels import inline_kernel

NO_EDGE = np.iinfo(np.int32).max  # a masked edge index above every real one
SCAN_RATIO = 12  # a group with more edges than this for each candidate is searched instead of scanned


class EdgeMask(NamedTuple):
    """The indices of the two edges of a masked triple, and of their groups. All are -1 if nothing is masked."""

    group: int
    edge: int
    inverse_group: int
    inverse_edge: int


@inline_kernel
def search_sorted(values: np.ndarray, start: int, stop: int, value: int) -> int:
    """Return the index of `value` in the sorted `values[start:stop]`, or -1."""
    index, size = np.int64(start), np.int64(stop - start)
    if size == 0:
        return -1
    while size > 1:
        half = size >> 1
        index += half * (values[np.uint64(index + half)] <= value)  # unsigned indices skip numba's wraparound check
        size -= half
    return index if values[np.uint64(index)] == value else -1  # type: ignore[return-value]


@inline_kernel
def find_group(group_offsets: np.ndarray, group_relation: np.ndarray, entity: int, directed_relation: int) -> int:
    """Return the edge group of `entity` along `directed_relation`, or -1."""
    start, stop = group_offsets[np.uint64(entity)], group_offsets[np.uint64(entity + 1)]
    return search_sorted(group_relation, start, stop, directed_relation)


@inline_kernel
def locate_edge(adjacency: Adjacency, source: int, directed_relation: int, target: int) -> EdgeMask:
    """Return the mask of an edge and its inverse. It is empty if the graph lacks the edge."""
    offsets = adjacency.edge_offsets
    group = find_group(adjacency.group_offsets, adjacency.group_relation, source, directed_relation)
    edge = search_sorted(adjacency.target, offsets[group], offsets[group + 1], target) if group >= 0 else -1
    if edge < 0:
        return EdgeMask(-1, -1, -1, -1)
    inverse_group = np.int64(adjacency.inverse_group[edge])
    inverse_edge = search_sorted(adjacency.target, offsets[inverse_group], offsets[inverse_group + 1], source)
    return EdgeMask(group, edge, inverse_group, inverse_edge)  # type: ignore[arg-type]


@inline_kernel
def get_edge_range(edge_offsets: np.ndarray, group: int, mask: EdgeMask) -> tuple[int, int, int]:
    """Return a group's first edge, its unmasked edge count, and its masked edge or `NO_EDGE`. Group -1 is empty."""
    if group < 0:
        return 0, 0, NO_EDGE
    start = np.int64(edge_offsets[np.uint64(group)])
    masked_edge = mask.edge if group == mask.group else mask.inverse_edge if group == mask.inverse_group else NO_EDGE
    size = edge_offsets[np.uint64(group + 1)] - start - (masked_edge != NO_EDGE)
    return start, size, masked_edge  # type: ignore[return-value]


@inline_kernel
def find_edge_range(adjacency: Adjacency, entity: int, directed_relation: int, mask: EdgeMask) -> tuple[int, int, int]:
    """Return `get_edge_range` of the group of `entity` along `directed_relation`."""
    group = find_group(adjacency.group_offsets, adjacency.group_relation, entity, directed_relation)
    return get_edge_range(adjacency.edge_offsets, group, mask)


@inline_kernel
def sample_edge(start: int, size: int, masked_edge: int, index: int, sample_size: int, seed: int) -> int:
    """Return edge number `index` of `sample_size` evenly spaced edges of an edge range. `seed` sets the offset."""
    if sample_size < size:
        index = (index * size + seed % size) // sample_size
    return start + index + (start + index >= masked_edge)


@inline_kernel
def sample_entity_edges(adjacency: Adjacency, entity: int, mask: EdgeMask, out: np.ndarray) -> tuple[int, int]:
    """Write up to len(out) evenly spaced edges of `entity` to `out`. Return their count and the unmasked degree."""
    offsets = adjacency.edge_offsets
    start, stop = offsets[adjacency.group_offsets[entity]], offsets[adjacency.group_offsets[entity + 1]]
    low, high = min(mask.edge, mask.inverse_edge), max(mask.edge, mask.inverse_edge)
    has_low, has_high = start <= low < stop, start <= high < stop
    degree = stop - start - has_low - has_high
    sample_size = min(degree, len(out))
    for index in range(sample_size):
        edge = start + (index if sample_size == degree else index * degree // sample_size)
        edge += has_low and edge >= low
        out[index] = edge + (has_high and edge >= high)
    return sample_size, degree


@inline_kernel
def match_candidates(
    target: np.ndarray,
    edge_range: tuple[int, int, int],
    candidates: np.ndarray,
    pair_range: tuple[int, int],
    pair_by_entity: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write to `out` the pairs in `pair_range` whose candidate is a target of `edge_range`, and return their count.

    `pair_by_entity` maps those pairs' candidates to their pairs, and every other entity to -1.
    """
    start, size, masked_edge = edge_range
    stop, count = start + size + (masked_edge != NO_EDGE), 0
    if size > SCAN_RATIO * (pair_range[1] - pair_range[0]):
        for pair in range(pair_range[0], pair_range[1]):
            edge = search_sorted(target, start, stop, candidates[pair])
            out[count] = pair
            count += edge >= 0 and edge != masked_edge
    else:
        for edge in range(start, stop):
            out[count] = pair_by_entity[np.uint64(target[np.uint64(edge)])]
            count += (out[count] >= 0) & (edge != masked_edge)
    return count
