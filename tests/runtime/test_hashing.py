"""The hash function against Python integers, and the hash table against a dict."""

import numpy as np
import pytest
from scipy.stats import chisquare

from reasoner.runtime.hashing import EMPTY_SLOT, compute_slot_count, create_hash_table, find_slot, hash_pair, insert_row


def compute_reference_hash(seed, value):
    bits = (seed + value + 1) * 0x9E3779B97F4A7C15 % 2**64
    bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93 % 2**64
    return (bits ^ bits >> 32) >> 2


def test_hash_values_are_fixed_since_sampled_walks_and_scores_depend_on_them():
    pairs = [(0, 0), (0, -1), (2**63 - 1, 2**63 - 1), *np.random.default_rng(0).integers(2**62, size=(50, 2)).tolist()]
    assert [hash_pair(*pair) for pair in pairs] == [compute_reference_hash(*pair) for pair in pairs]


@pytest.mark.parametrize("stride", [1, 1024, 2**32])
def test_evenly_spaced_values_are_hashed_uniformly_over_the_slots(stride):
    slots = [hash_pair(0, index * stride) % 64 for index in range(6400)]
    assert chisquare(np.bincount(slots, minlength=64)).pvalue > 0.001


def test_the_slot_count_is_the_smallest_power_of_two_that_fits_twice_the_key_count():
    assert [compute_slot_count(count) for count in (0, 1, 2, 3, 4, 5, 1024, 1025)] == [2, 2, 4, 8, 8, 16, 2048, 4096]


@pytest.mark.parametrize(("width", "max_value"), [(1, 100), (1, 2**62), (3, 3), (3, 2**62)])
def test_insertion_returns_the_first_row_with_an_equal_key(width, max_value):
    keys = np.random.default_rng(0).integers(-max_value, max_value, size=(256, 4))
    table, first_rows = create_hash_table(len(keys)), {}
    for row, key in enumerate(map(tuple, keys[:, :width].tolist())):
        assert table[find_slot(table, keys, row, width)] == first_rows.get(key, EMPTY_SLOT)
        assert insert_row(table, keys, row, width) == first_rows.setdefault(key, row)
    assert sorted(table[table != EMPTY_SLOT]) == sorted(first_rows.values())


def test_distinct_keys_with_equal_hashes_stay_distinct():
    keys = np.array([[index, -1_000_003 * index] for index in range(8)] * 2)
    table = create_hash_table(8)
    assert len({find_slot(table, keys, row, 2) for row in range(8)}) == 1
    assert [insert_row(table, keys, row, 2) for row in range(16)] == list(range(8)) * 2
