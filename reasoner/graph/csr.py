"""The graph that models reason over, in compressed sparse rows (CSR), and the array functions of the plug-in API."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from reasoner.graph.attributes import NO_ATTRIBUTES, EntityAttributes
from reasoner.graph.intervals import UNBOUNDED, compute_interval_distance
from reasoner.graph.triples import Edges, QueryBatch, Triples
from reasoner.runtime.arrays import compute_offsets, expand_ranges, find_matches


def as_steps(facts: np.ndarray) -> np.ndarray:
    """Return the forward edges (n, 3) of an array of triples (n, 3): head, directed relation and tail."""
    return Triples.from_array(facts).to_edges().to_array()


def both_ways(facts: np.ndarray) -> np.ndarray:
    """Return (2n, 3): the forward edges of an array of triples (n, 3), then their inverse edges."""
    return Triples.from_array(facts).to_bidirectional_edges().to_array()


class Adjacency(NamedTuple):
    """The kernels' view of a graph. An *edge group* is the edges that share a source and a directed relation."""

    group_offsets: np.ndarray  # (entity_count + 1,) the start of each entity's groups
    group_relation: np.ndarray  # (group_count,) directed relations, sorted within an entity
    edge_offsets: np.ndarray  # (group_count + 1,) the start of each group's edges
    target: np.ndarray  # (edge_count,) sorted within a group
    inverse_group: np.ndarray  # (edge_count,) the group that contains each edge's inverse


class EdgeGroups(NamedTuple):
    source: np.ndarray  # (group_count,)
    directed_relation: np.ndarray
    size: np.ndarray


class Timeline(NamedTuple):
    """One row for each interval of each edge, sorted by key."""

    keys: np.ndarray  # (row_count,) as in `Graph.keys`
    intervals: np.ndarray  # (row_count, 2)


@dataclass(frozen=True, eq=False)
class Graph:
    """An immutable set of triples. Build one with `Graph.from_triples`."""

    keys: np.ndarray  # (edge_count,) sorted: (source * directed_relation_count + directed_relation) * entities + target
    n_entities: int
    n_relations: int
    type_set_ids: np.ndarray  # (entity_count,) each entity's row of `EntityTypes.type_sets`; 0 is untyped
    timeline: Timeline | None = None  # present if the triples have intervals
    attributes: EntityAttributes = NO_ATTRIBUTES

    @classmethod
    def from_triples(
        cls,
        triples: Triples,
        entity_count: int,
        relation_count: int,
        type_set_ids: np.ndarray | None = None,
        attributes: EntityAttributes = NO_ATTRIBUTES,
    ) -> Graph:
        """Return the graph of `triples`. Duplicates count once."""
        type_set_ids = np.zeros(entity_count, np.int32) if type_set_ids is None else type_set_ids.astype(np.int32)
        edges, timeline = triples.to_bidirectional_edges(), None
        keys = cls(np.empty(0, np.int64), entity_count, relation_count, type_set_ids).encode_edges(edges)
        if edges.interval is not None:
            rows = np.unique(np.column_stack([keys, edges.interval]), axis=0)
            timeline = Timeline(rows[:, 0].copy(), rows[:, 1:].copy())
        keys.sort()
        return cls(
            keys[np.diff(keys, prepend=-1) > 0], entity_count, relation_count, type_set_ids, timeline, attributes
        )

    @property
    def directed_relation_count(self) -> int:
        return 2 * self.n_relations

    @property
    def triple_count(self) -> int:
        return len(self.keys) // 2

    @cached_property
    def adjacency(self) -> Adjacency:
        group_key, target = np.divmod(self.keys, self.n_entities)
        edge_offsets = np.flatnonzero(np.diff(group_key, prepend=-1, append=np.iinfo(np.int64).max))
        distinct_keys = group_key[edge_offsets[:-1]]
        source, group_relation = np.divmod(distinct_keys, self.directed_relation_count)
        group_offsets = compute_offsets(np.bincount(source, minlength=self.n_entities))
        inverse_key = target * self.directed_relation_count + (group_key % self.directed_relation_count ^ 1)
        arrays = group_offsets, group_relation, edge_offsets, target, np.searchsorted(distinct_keys, inverse_key)
        return Adjacency(*(array.astype(np.int32) for array in arrays))

    @cached_property
    def triples(self) -> Triples:
        """The distinct triples, sorted, without intervals."""
        group_key, tail = np.divmod(self.keys, self.n_entities)
        is_forward = group_key % 2 == 0
        head, relation = np.divmod(group_key[is_forward] // 2, self.n_relations)
        return Triples(head, relation, tail[is_forward])

    @cached_property
    def edge_groups(self) -> EdgeGroups:
        group_offsets, group_relation, edge_offsets, _, _ = self.adjacency
        source = np.repeat(np.arange(self.n_entities), np.diff(group_offsets))
        return EdgeGroups(source, group_relation.astype(np.int64), np.diff(edge_offsets).astype(np.int64))

    @cached_property
    def degree(self) -> np.ndarray:
        """(entity_count,) the number of edges that leave each entity."""
        return np.diff(self.adjacency.edge_offsets[self.adjacency.group_offsets])

    def contains(self, rows: Triples | Edges) -> np.ndarray:
        """Return (n,): whether the graph has each triple or edge, at any time."""
        keys = self.encode_edges(rows.to_edges())
        if not len(self.keys):
            return np.zeros(keys.shape, bool)
        return self.keys.take(np.searchsorted(self.keys, keys), mode="clip") == keys

    def contains_at_time(self, rows: Triples | Edges) -> np.ndarray:
        """Return (n,): as `contains`, but a row with an interval must overlap one of its intervals in the graph."""
        if rows.interval is None:
            return self.contains(rows)
        row, intervals = self.get_intervals(rows)
        overlaps = compute_interval_distance(intervals, rows.interval[row]) == 0
        return np.bincount(row[overlaps], minlength=len(rows)) > 0

    def get_intervals(self, rows: Triples | Edges) -> tuple[np.ndarray, np.ndarray]:
        """Return the row index (matches,) and the interval (matches, 2) of each occurrence of `rows` in the graph."""
        if self.timeline is None:
            row = np.flatnonzero(self.contains(rows))
            return row, np.tile(UNBOUNDED, (len(row), 1))
        row, index = find_matches(self.timeline.keys, self.encode_edges(rows.to_edges()))
        return row, self.timeline.intervals[index]

    def count(self, queries: np.ndarray) -> np.ndarray:
        """The plug-in API's `count_answers`, for an array (n, 2) of source and directed relation."""
        return self.count_answers(QueryBatch.from_array(queries[:, :2]))

    def count_answers(self, queries: QueryBatch) -> np.ndarray:
        """Return (n,): the number of known answers of each entity query."""
        return self._find_edge_ranges(queries)[1]

    def get_answers(self, queries: QueryBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return the query index and the entity (answers,) of each known answer, at any time."""
        row, edge = expand_ranges(*self._find_edge_ranges(queries))
        return row, self.keys[edge] % self.n_entities

    def get_answers_at_time(self, queries: QueryBatch) -> tuple[np.ndarray, np.ndarray]:
        """As `get_answers`, but for queries with intervals only the answers that overlap them."""
        row, entity = self.get_answers(queries)
        if queries.interval is None:
            return row, entity
        overlaps = self.contains_at_time(queries[row].to_edges(entity))
        return row[overlaps], entity[overlaps]

    def exclude_triples(self, triples: Triples) -> Graph:
        """Return the graph without `triples`, at all times."""
        edges = triples.to_bidirectional_edges()
        keys = np.delete(self.keys, np.searchsorted(self.keys, self.encode_edges(edges)[self.contains(edges)]))
        timeline = self.timeline
        if timeline is not None:
            is_kept = np.isin(timeline.keys, keys)
            timeline = Timeline(timeline.keys[is_kept], timeline.intervals[is_kept])
        return Graph(keys, self.n_entities, self.n_relations, self.type_set_ids, timeline, self.attributes)

    def encode_edges(self, edges: Edges) -> np.ndarray:
        """Return (n,): the key of each edge, as in `keys`."""
        return self._compute_first_key(edges) + edges.target

    def _compute_first_key(self, rows: Edges | QueryBatch) -> np.ndarray:
        return (rows.source.astype(np.int64) * self.directed_relation_count + rows.directed_relation) * self.n_entities

    def _find_edge_ranges(self, queries: QueryBatch) -> tuple[np.ndarray, np.ndarray]:
        first_key = self._compute_first_key(queries)
        start = np.searchsorted(self.keys, first_key)
        return start, np.searchsorted(self.keys, first_key + self.n_entities) - start


def cache_per_graph[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Cache a function whose first argument is a graph, while that graph lives. The result must not refer to it."""
    results: WeakKeyDictionary[Graph, dict[object, Result]] = WeakKeyDictionary()

    @wraps(function)
    def get_result(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        graph_results, key = results.setdefault(args[0], {}), (*args[1:], *kwargs.items())  # type: ignore[arg-type]
        if key not in graph_results:
            graph_results[key] = function(*args, **kwargs)
        return graph_results[key]

    return get_result
