"""Candidate lists. A *candidate table* is (query_count, width) entity ids, best first, padded with -1."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reasoner.graph.triples import Edges, QueryBatch
from reasoner.paths.masking import PackedQueries, pack_queries
from reasoner.runtime.arrays import compute_offsets


class PackedLists(NamedTuple):
    """`CandidateLists` at a kernel's boundary."""

    queries: PackedQueries
    pair_offsets: np.ndarray  # (query_count + 1,) the start of each query's pairs
    candidate: np.ndarray  # (pair_count,)


@dataclass(frozen=True, eq=False)
class CandidateLists:
    """Entity queries and their candidates. A query with one of its candidates is a *pair*."""

    queries: QueryBatch
    query_index: np.ndarray  # (pair_count,) ascending
    candidate: np.ndarray  # (pair_count,) entity ids, distinct within a query

    @classmethod
    def from_table(cls, queries: QueryBatch, table: np.ndarray) -> CandidateLists:
        return cls(queries, np.nonzero(table >= 0)[0], table[table >= 0])

    @classmethod
    def concatenate(cls, parts: Sequence[CandidateLists]) -> CandidateLists:
        if len(parts) == 1:
            return parts[0]
        offsets = compute_offsets(np.array([len(part.queries) for part in parts]))
        return cls(
            QueryBatch.concatenate([part.queries for part in parts]),
            np.concatenate([part.query_index + offset for part, offset in zip(parts, offsets, strict=False)]),
            np.concatenate([part.candidate for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.candidate)

    def __getitem__(self, pairs: slice | np.ndarray) -> CandidateLists:
        return CandidateLists(self.queries, self.query_index[pairs], self.candidate[pairs])

    @cached_property
    def pair_queries(self) -> QueryBatch:
        """The query of each pair."""
        return self.queries[self.query_index]

    @property
    def edges(self) -> Edges:
        """The edge that each pair proposes."""
        return self.pair_queries.to_edges(self.candidate)

    @cached_property
    def packed(self) -> PackedLists:
        pair_offsets = compute_offsets(np.bincount(self.query_index, minlength=len(self.queries)))
        return PackedLists(pack_queries(self.queries), pair_offsets, np.array(self.candidate, np.int64))


def interleave_tables(tables: list[np.ndarray], width: int) -> np.ndarray:
    """Return the first `width` distinct candidates, taken from the tables in proportion to their widths."""
    position = np.concatenate([np.arange(table.shape[1]) / max(table.shape[1], 1) for table in tables])
    table = np.hstack(tables)[:, np.argsort(position, kind="stable")]
    order = np.argsort(table, axis=1, kind="stable")
    is_duplicate = np.empty(table.shape, bool)
    np.put_along_axis(is_duplicate, order, np.diff(np.take_along_axis(table, order, 1), prepend=-1) == 0, 1)
    return compact_table(np.where(is_duplicate, -1, table), width)


def compact_table(table: np.ndarray, width: int) -> np.ndarray:
    """Return the first `width` columns, after moving the padding to the right."""
    return np.take_along_axis(table, np.argsort(table < 0, axis=1, kind="stable")[:, :width], 1)
