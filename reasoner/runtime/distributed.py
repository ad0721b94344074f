"""Collective operations among the processes of a run. All call them in the same order; in one process they are free."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch.distributed as dist

from reasoner.runtime.arrays import Sliceable
from reasoner.runtime.threads import map_in_threads

# Separate from torch's state, since a caller may have a process group that is unrelated to a run.
_rank, _world_size = 0, 1


@contextmanager
def use_process_group() -> Iterator[None]:
    """Shard work among the processes of torch's default group."""
    global _rank, _world_size
    _rank, _world_size = dist.get_rank(), dist.get_world_size()
    try:
        yield
    finally:
        _rank, _world_size = 0, 1


def get_world_size() -> int:
    return _world_size


def is_rank_zero() -> bool:
    """Return whether this is the one process that writes files."""
    return _rank == 0


def shard_rows[Rows: Sliceable](rows: Rows) -> Rows:
    """Return this process's training rows. No process may be idle, so each gets all rows if there are too few."""
    return rows[_rank::_world_size] if 1 < _world_size <= len(rows) else rows


def broadcast_object[Item](value: Item) -> Item:
    """Return the `value` of rank zero."""
    values = [value]
    if _world_size > 1:
        dist.broadcast_object_list(values)
    return values[0]


def gather_objects[Item](value: Item) -> list[Item]:
    """Return the `value` of every process, by rank."""
    values = [value] * _world_size
    if _world_size > 1:
        dist.all_gather_object(values, value)
    return values


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], use_threads: bool = False
) -> list[Result]:
    """Return `function` of each item, in order. Each item is computed by exactly one process."""
    shard = items[_rank::_world_size]
    shards = gather_objects(map_in_threads(function, shard) if use_threads else list(map(function, shard)))
    return [shards[index % _world_size][index // _world_size] for index in range(len(items))]
