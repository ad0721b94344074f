"""A hash function and an open-addressing hash table for kernels."""

import numpy as np

from reasoner.runtime.kernels import inline_kernel, kernel

EMPTY_SLOT = -1


@inline_kernel
def hash_pair(seed: int, value: int) -> int:
    """Return a hash of both integers, in [0, 2**62)."""
    bits = (np.uint64(seed) + np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64((bits ^ (bits >> np.uint64(32))) >> np.uint64(2))  # type: ignore[return-value]


@inline_kernel
def compute_slot_count(key_count: int) -> int:
    """Return the power of two that keeps a table of `key_count` keys at most half full."""
    slot_count = 2
    while slot_count < 2 * key_count:
        slot_count *= 2
    return slot_count


@kernel
def create_hash_table(key_count: int) -> np.ndarray:
    """Return an empty table for up to `key_count` keys. A slot holds a row index into the caller's array of keys."""
    return np.full(compute_slot_count(key_count), EMPTY_SLOT, np.int32)


@inline_kernel
def find_slot(table: np.ndarray, keys: np.ndarray, row: int, width: int) -> int:
    """Return the slot that holds a row equal to `keys[row, :width]`, or else the empty slot for it."""
    combined = 0
    for column in range(width):
        combined = combined * 1_000_003 + keys[row, column]
    slot = hash_pair(0, combined) & (len(table) - 1)
    while table[slot] != EMPTY_SLOT:
        column = 0
        while column < width and keys[table[slot], column] == keys[row, column]:
            column += 1
        if column == width:
            break
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inline_kernel
def insert_row(table: np.ndarray, keys: np.ndarray, row: int, width: int) -> int:
    """Return the first inserted row that equals `keys[row, :width]`. If there is none, insert and return `row`."""
    slot = find_slot(table, keys, row, width)
    if table[slot] == EMPTY_SLOT:
        table[slot] = row
    return table[slot]
