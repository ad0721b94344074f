"""Top-k selection against a stable sort."""

from itertools import pairwise

import numpy as np
import pytest

from reasoner.runtime.top_k import select_top_k, select_top_k_in_segments


@pytest.mark.parametrize(("width", "k"), [(0, 3), (5, 0), (5, 9), (64, 1), (1000, 40)])
def test_the_top_k_columns_are_those_of_a_stable_sort(width, k):
    scores, min_score = np.random.default_rng(0).integers(50, size=(7, width)).astype(np.float32), 10.0
    for row, columns in zip(scores, select_top_k(scores, k, min_score), strict=True):
        expected = [column for column in np.argsort(-row, kind="stable")[:k] if row[column] > min_score]
        assert columns.tolist() == expected + [-1] * (k - len(expected))


def test_ascending_constant_and_infinite_rows_are_ordered_as_by_a_stable_sort():
    scores = np.array([np.arange(200), np.zeros(200), np.full(200, -np.inf)], np.float32)
    assert select_top_k(scores, 3, -np.inf).tolist() == [[199, 198, 197], [0, 1, 2], [-1, -1, -1]]


@pytest.mark.parametrize("k", [0, 1, 5, 10_000])
@pytest.mark.parametrize("sizes", [[], [0], [3, 0, 1, 200, 0, 64, 65, 0]], ids=["no_segment", "empty", "ragged"])
def test_the_top_k_of_each_segment_are_those_of_a_stable_sort(sizes, k):
    rng, offsets = np.random.default_rng(0), np.cumsum([0, *sizes])
    scores = rng.choice([-np.inf, *range(-5, 5)], sum(sizes)).astype(np.float32)
    expected = []
    for start, stop in pairwise(offsets):
        finite = [index for index in range(start, stop) if scores[index] > -np.inf]
        expected += sorted(finite, key=lambda index: -scores[index])[:k]
    assert select_top_k_in_segments(scores, offsets, k).tolist() == expected
