"""Edge masking: a query that scores a known triple must not see that triple's two edges.

`build_masked_queries` decides what is masked. NumPy code then asks `is_masked`, and kernels ask `locate_mask`.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reasoner.graph.csr import Adjacency, Graph
from reasoner.graph.intervals import is_dated
from reasoner.graph.triples import Edges, MaskedEdges, QueryBatch
from reasoner.paths.adjacency import EdgeMask, locate_edge
from reasoner.runtime.kernels import inline_kernel


class PackedQueries(NamedTuple):
    """A `QueryBatch` at a kernel's boundary: contiguous int64 arrays (n,)."""

    source: np.ndarray
    directed_relation: np.ndarray
    masked_relation: np.ndarray  # -1 where no edge is removed from walks
    masked_target: np.ndarray


def build_masked_queries(graph: Graph, edges: Edges) -> QueryBatch:
    """Return the queries that `edges` answer. Each masks its own edge if the graph contains it.

    For a dated edge, only the graph's intervals that cover its interval are masked.
    """
    is_known, is_partial = graph.contains(edges), np.zeros(len(edges), bool)
    if edges.interval is not None and graph.timeline is not None:
        row, known = graph.get_intervals(edges)
        queried = edges.interval[row]
        is_partial[row[is_dated(queried) & ((known[:, 0] > queried[:, 0]) | (known[:, 1] < queried[:, 1]))]] = True
    directed_relation, target = np.where(is_known, [edges.directed_relation, edges.target], -1)
    return replace(edges.to_queries(), masked_edge=MaskedEdges(directed_relation, target, is_partial))


def pack_queries(queries: QueryBatch) -> PackedQueries:
    mask = queries.masked_edge
    if mask is None:
        relation = target = np.full(len(queries), -1)
    else:
        relation, target = np.where(mask.is_partial, -1, [mask.directed_relation, mask.target])
    columns = queries.source, queries.directed_relation, relation, target
    return PackedQueries(*(np.array(column, np.int64) for column in columns))


@inline_kernel
def locate_mask(adjacency: Adjacency, queries: PackedQueries, row: int) -> EdgeMask:
    return locate_edge(adjacency, queries.source[row], queries.masked_relation[row], queries.masked_target[row])


def is_masked(queries: QueryBatch, row: np.ndarray, edges: Edges) -> np.ndarray:
    """Return (n,): whether the query of index `row` (n,) masks each edge."""
    if queries.masked_edge is None:
        return np.zeros(len(row), bool)
    source, _, relation, target = pack_queries(queries)
    masked, result = Edges(source, relation, target), np.zeros(len(row), bool)
    for side in masked, masked.reverse():
        index = np.flatnonzero(side.target[row] == edges.target)
        query = row[index]
        result[index] |= (side.source[query] == edges.source[index]) & (
            side.directed_relation[query] == edges.directed_relation[index]
        )
    return result


def is_visible(graph: Graph, queries: QueryBatch, row: np.ndarray, edges: Edges) -> np.ndarray:
    """Return (n,): whether the graph contains each edge and the query of index `row` (n,) does not mask it."""
    return graph.contains(edges) & ~is_masked(queries, row, edges)


def get_visible_answers(graph: Graph, queries: QueryBatch) -> tuple[np.ndarray, np.ndarray]:
    """Return `graph.get_answers(queries)` without the masked answers."""
    row, entity = graph.get_answers(queries)
    is_kept = ~is_masked(queries, row, Edges(queries.source[row], queries.directed_relation[row], entity))
    return row[is_kept], entity[is_kept]


def get_masked_relations(queries: QueryBatch, entities: np.ndarray) -> np.ndarray:
    """Return (2, n, ...): the directed relations along which `entities` (n, ...) lose an edge to their query's mask.

    The first is for an entity that is the masked edge's source, and the second for its target. -1 means none.
    """
    shape = (-1,) + (1,) * (entities.ndim - 1)
    source, _, relation, target = (column.reshape(shape) for column in pack_queries(queries))
    return np.stack([np.where(entities == source, relation, -1), np.where(entities == target, relation ^ 1, -1)])
