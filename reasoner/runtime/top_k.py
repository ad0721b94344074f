"""Top-k selection. Ties go to the lower index, so the result is deterministic."""

import numpy as np

from reasoner.runtime.kernels import kernel

BLOCK_SIZE = 64  # scores that are compared with the threshold at once, in a few SIMD instructions


@kernel
def _keep_best(scores: np.ndarray, indices: np.ndarray, count: int, k: int) -> int:
    """Move the `k` best of `indices[:count]` to the front, in descending order of score. Return how many remain."""
    best = indices[np.argsort(-scores[indices[:count]], kind="mergesort")[:k]]
    for position in range(len(best)):
        indices[position] = best[position]
    return len(best)


@kernel
def _select_in_row(scores: np.ndarray, k: int, min_score: float, buffer: np.ndarray) -> int:
    """Write the indices of the top `k` scores above `min_score` to `buffer` (2k,), and return their count."""
    threshold, count = scores.dtype.type(min_score), 0
    for start in range(0, len(scores) if k else 0, BLOCK_SIZE):
        block, has_candidate = scores[start : start + BLOCK_SIZE], False
        for index in range(len(block)):
            has_candidate |= block[index] > threshold
        for index in range(len(block) if has_candidate else 0):
            if block[index] > threshold:
                buffer[count] = start + index
                count += 1
                if count == 2 * k:
                    count = _keep_best(scores, buffer, count, k)
                    threshold = scores[buffer[k - 1]]
    return _keep_best(scores, buffer, count, k)


@kernel
def select_top_k(scores: np.ndarray, k: int, min_score: float) -> np.ndarray:
    """Return (n, k), padded with -1: the columns of each row's highest scores above `min_score`, best first."""
    columns, buffer = np.full((len(scores), k), -1), np.empty(2 * k, np.int64)
    for row in range(len(scores)):
        for position in range(_select_in_row(scores[row], k, min_score, buffer)):
            columns[row, position] = buffer[position]
    return columns


@kernel
def select_top_k_in_segments(scores: np.ndarray, offsets: np.ndarray, k: int) -> np.ndarray:
    """Return the indices of the `k` highest scores above -inf in each segment, by segment and then best first."""
    k = min(k, len(scores))
    selected, buffer, count = np.empty(len(scores), np.int64), np.empty(2 * k, np.int64), 0
    for segment in range(len(offsets) - 1):
        start, stop = offsets[segment], offsets[segment + 1]
        for position in range(_select_in_row(scores[start:stop], k, -np.inf, buffer)):
            selected[count] = start + buffer[position]
            count += 1
    return selected[:count]
