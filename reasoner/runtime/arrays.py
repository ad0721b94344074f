"""Index arithmetic on NumPy arrays. A *segment* is a run of consecutive rows that share an id."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Protocol, Self

import numpy as np


class Sliceable(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: Any, /) -> Self: ...


def compute_offsets(sizes: np.ndarray) -> np.ndarray:
    """Return (n + 1,): the start of each of n segments of these `sizes`, followed by the end of the last."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def expand_ranges(start: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the ranges [start, start + size). Return each element's range id and its value, both (total,)."""
    segment_ids = np.repeat(np.arange(len(size)), size)
    return segment_ids, np.arange(len(segment_ids)) + (start - (np.cumsum(size) - size))[segment_ids]


def find_matches(sorted_values: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index into `values` and the index into `sorted_values` of every equal pair, both (matches,)."""
    start = np.searchsorted(sorted_values, values)
    return expand_ranges(start, np.searchsorted(sorted_values, values, "right") - start)


def index_within_segments(segment_ids: np.ndarray) -> np.ndarray:
    """Return (n,): the index of each row within its segment. `segment_ids` must be sorted."""
    return np.arange(len(segment_ids)) - np.searchsorted(segment_ids, segment_ids)


def iterate_groups(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each distinct value, in ascending order, with the indices at which it occurs."""
    order = np.argsort(values, kind="stable")
    distinct, start = np.unique(values[order], return_index=True)
    yield from zip(distinct.tolist(), np.split(order, start[1:]), strict=False)


def split_into_batches[Rows: Sliceable](rows: Rows, batch_size: int) -> list[Rows]:
    """Return consecutive slices of `batch_size` rows. The last may be shorter."""
    return [rows[start : start + batch_size] for start in range(0, len(rows), batch_size)]


def split_evenly[Rows: Sliceable](rows: Rows, max_batch_size: int) -> list[Rows]:
    """Return the fewest consecutive slices of at most `max_batch_size` rows. Their sizes differ by at most 1."""
    batch_count = math.ceil(len(rows) / max_batch_size)
    size, remainder = divmod(len(rows), max(batch_count, 1))
    offsets = (index * size + min(index, remainder) for index in range(batch_count + 1))
    return [rows[start:stop] for start, stop in pairwise(offsets)]
