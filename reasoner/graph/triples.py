"""Batches of triples, edges and queries, as named int64 columns.

A triple (h, r, t) has two edges: h to t along the *directed relation* 2r, and t to h along 2r + 1. So `d ^ 1` is the
inverse of d, a head query is a tail query on the inverse, and no id depends on the relation count.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from reasoner.graph.intervals import UNBOUNDED


@dataclass(frozen=True, eq=False)
class Columns:
    """Base class of row-aligned columns. The first is always present, and an optional one may be None."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: slice | np.ndarray | list[int]) -> Self:
        return type(self)(*[None if column is None else column[rows] for column in vars(self).values()])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join at least one part. If any part has intervals, the rows of the others become unbounded."""
        columns: dict[str, Any] = {}
        for name in vars(parts[0]):
            values = [getattr(part, name) for part in parts]
            if all(value is None for value in values):
                continue
            if name == "interval":
                values = [get_intervals(part) for part in parts]
            columns[name] = values[0].concatenate(values) if isinstance(values[0], Columns) else np.concatenate(values)
        return cls(**columns)

    def with_interval(self, interval: np.ndarray | tuple[int, int] | None) -> Self:
        """Return the rows with one `interval` for all or one for each (n, 2), or with none."""
        changes: dict[str, Any] = {"interval": None}
        if interval is not None:
            changes["interval"] = np.array(np.broadcast_to(interval, (len(self), 2)), np.int64, order="C")
        return replace(self, **changes)


def get_intervals(rows: Any) -> np.ndarray:
    """Return the intervals (n, 2) of triples, edges or queries; unbounded ones if they have none."""
    return np.tile(UNBOUNDED, (len(rows), 1)) if rows.interval is None else rows.interval


@dataclass(frozen=True, eq=False)
class Triples(Columns):
    head: np.ndarray  # (n,) entity ids
    relation: np.ndarray  # (n,) relation ids
    tail: np.ndarray  # (n,) entity ids
    interval: np.ndarray | None = None  # (n, 2) inclusive

    @classmethod
    def from_array(cls, array: Any, interval: np.ndarray | None = None) -> Triples:
        """Return the triples of an array (n, 3) of head, relation and tail."""
        head, relation, tail = np.asarray(array, np.int64).T if len(array) else np.empty((3, 0), np.int64)
        return cls(head, relation, tail, interval)

    def to_array(self) -> np.ndarray:
        """Return (n, 3): head, relation and tail."""
        return np.column_stack([self.head, self.relation, self.tail])

    def to_edges(self) -> Edges:
        return Edges(self.head, 2 * self.relation, self.tail, self.interval)

    def to_bidirectional_edges(self) -> Edges:
        """Return 2n edges: the forward edges, then the inverse ones."""
        forward = self.to_edges()
        return Edges.concatenate([forward, forward.reverse()])


@dataclass(frozen=True, eq=False)
class Edges(Columns):
    source: np.ndarray  # (n,) entity ids
    directed_relation: np.ndarray  # (n,) 2r, or 2r + 1 for the inverse of r
    target: np.ndarray  # (n,) entity ids
    interval: np.ndarray | None = None  # (n, 2) inclusive

    @classmethod
    def from_array(cls, array: Any) -> Edges:
        """Return the edges of an array (n, 3) of source, directed relation and target."""
        source, directed_relation, target = np.asarray(array, np.int64).T
        return cls(source, directed_relation, target)

    def to_array(self) -> np.ndarray:
        """Return (n, 3): source, directed relation and target."""
        return np.column_stack([self.source, self.directed_relation, self.target])

    def reverse(self) -> Edges:
        return Edges(self.target, self.directed_relation ^ 1, self.source, self.interval)

    def to_edges(self) -> Edges:
        return self

    def to_triples(self) -> Triples:
        is_inverse = (self.directed_relation & 1).astype(bool)
        head, tail = np.where(is_inverse, self.target, self.source), np.where(is_inverse, self.source, self.target)
        return Triples(head, self.directed_relation >> 1, tail, self.interval)

    def to_queries(self) -> QueryBatch:
        """Return the queries that these edges answer."""
        return QueryBatch(self.source, self.directed_relation, interval=self.interval)


@dataclass(frozen=True, eq=False)
class MaskedEdges(Columns):
    """One edge from each query's source that the query must not see, in either direction."""

    directed_relation: np.ndarray  # (n,) -1 where nothing is masked
    target: np.ndarray  # (n,) -1 where nothing is masked
    # (n,) bool: only the edge's intervals that cover the query's are masked. It has others, so walks still use it.
    is_partial: np.ndarray


@dataclass(frozen=True, eq=False)
class QueryBatch(Columns):
    """Entity queries (source, directed_relation, ?) or, if `target` is set, relation queries (source, ?, target)."""

    source: np.ndarray  # (n,) entity ids
    directed_relation: np.ndarray  # (n,) a relation query ignores it
    masked_edge: MaskedEdges | None = None  # excluded from walks and features
    interval: np.ndarray | None = None  # (n, 2) inclusive
    target: np.ndarray | None = None  # (n,) entity ids

    @classmethod
    def from_array(cls, array: Any) -> QueryBatch:
        """Return the entity queries of an array (n, 2) of source and directed relation."""
        source, directed_relation = np.asarray(array, np.int64).T
        return cls(source, directed_relation)

    def to_array(self) -> np.ndarray:
        """Return (n, 2): source and directed relation."""
        return np.column_stack([self.source, self.directed_relation])

    def to_edges(self, target: np.ndarray) -> Edges:
        """Return the edge from each query to its `target` (n,)."""
        return Edges(self.source, self.directed_relation, target, self.interval)

    def deduplicate(self) -> tuple[QueryBatch, np.ndarray]:
        """Return the distinct queries, sorted by directed relation, and the index (n,) of each query among them."""
        mask = [] if self.masked_edge is None else vars(self.masked_edge).values()
        optional = [column for column in (self.target, self.interval) if column is not None]
        keys = np.column_stack([self.directed_relation, self.source, *mask, *optional])
        _, first, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return self[first], inverse


def combine_with_relations(head: np.ndarray, tail: np.ndarray, relation_count: int) -> Triples:
    """Return n * relation_count triples: each of n pairs with every relation in turn."""
    relation = np.tile(np.arange(relation_count), len(head))
    return Triples(head.repeat(relation_count), relation, tail.repeat(relation_count))
