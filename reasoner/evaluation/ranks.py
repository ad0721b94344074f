"""Tie-aware ranks and average precision.

An answer's *competitors* are the candidates of its query that are neither answers nor filtered. Ranks and average
precision are expectations over the orders of tied candidates.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
lazy from scipy.special import digamma

from reasoner.errors import DivergenceError
from reasoner.runtime.arrays import compute_offsets, index_within_segments
from reasoner.runtime.kernels import kernel
from reasoner.runtime.threads import map_in_threads

type Cells = tuple[np.ndarray, np.ndarray]  # row and column indices into a table of scores

_CHUNK_SIZE = 2_000_000  # scores in one task of a thread
_DEVICE_CHUNK_SIZE = 1 << 26  # scores compared at once on an accelerator
_NOT_FINITE_MESSAGE = "A score is NaN or infinite. If training diverged, lower the model's learning rate."


class CompetitorCounts(NamedTuple):
    higher: Tensor  # (answer_count,) float64, on the CPU
    tied: Tensor

    def compute_ranks(self, tied_answer_count: Tensor | int = 1) -> Tensor:
        """Return the expected rank, from 1, of the first of `tied_answer_count` answers that have this score."""
        return 1 + self.higher + self.tied / (tied_answer_count + 1)


class _CellsByRow(NamedTuple):
    column: np.ndarray  # (cell_count,)
    order: np.ndarray  # (cell_count,) sorts the cells by row
    offsets: np.ndarray  # (row_count + 1,) into `order`


def require_finite(scores: Tensor) -> Tensor:
    """Return `scores`, or raise `DivergenceError` if any is NaN or infinite."""
    if scores.numel() and not torch.stack([scores.amin(), scores.amax()]).isfinite().all():
        raise DivergenceError(_NOT_FINITE_MESSAGE)
    return scores


def count_competitors(scores: Tensor, answers: Cells, filtered: Cells) -> CompetitorCounts:
    """Return how many competitors score higher than each answer, and how many tie, on the device of `scores`."""
    scores = scores.detach().to(torch.promote_types(scores.dtype, torch.float32))
    count = _count_with_kernel if scores.is_cpu else _count_with_torch
    return CompetitorCounts(*count(scores, answers, filtered))


def compute_filtered_ranks(scores: Tensor, answer: np.ndarray, filtered: Cells) -> Tensor:
    """Return (n,): the rank of `answer` (n,) in each row of `scores` (n, candidate_count)."""
    return count_competitors(scores, (np.arange(len(answer)), answer), filtered).compute_ranks()


def rank_within_lists(
    scores: Tensor, query_index: np.ndarray, is_answer: np.ndarray, is_filtered: np.ndarray | None = None
) -> Tensor:
    """Return (answer_count,): the ranks of the answers among ragged lists. All arguments have shape (pair_count,)."""
    column = index_within_segments(query_index)
    shape = int(query_index.max(initial=0)) + 1, int(column.max(initial=0)) + 1
    table = scores.new_full(shape, torch.finfo(scores.dtype).min)
    table[query_index, column] = scores
    filtered = slice(0) if is_filtered is None else is_filtered
    cells = ((query_index[rows], column[rows]) for rows in (is_answer, filtered))
    return count_competitors(table, *cells).compute_ranks()


def compute_expected_precisions(
    query: np.ndarray, score: np.ndarray, higher: np.ndarray, tied: np.ndarray
) -> np.ndarray:
    """Return the average precision of each query that has an answer, in the order of query ids.

    Each argument has shape (answer_count,). `higher` and `tied` count competitors.
    """
    order = np.lexsort((-score, query))
    query, score, higher, tied = query[order], score[order], higher[order], tied[order]
    starts_query = np.diff(query, prepend=query[:1] - 1) != 0
    group_start = np.flatnonzero(starts_query | (np.diff(score, prepend=score[:1]) != 0))  # groups of tied answers
    query_index = (np.cumsum(starts_query) - 1)[group_start]
    answer_count = np.diff(group_start, append=len(query))
    answers_before = group_start - np.flatnonzero(starts_query)[query_index]
    size, before = answer_count + tied[group_start], answers_before + higher[group_start]
    # Position j of a group is an answer with probability answer_count / size, and then follows (j - 1) * density more.
    density = (answer_count - 1) / np.maximum(size - 1, 1)
    reciprocal_sum = digamma(before + size + 1) - digamma(before + 1)
    precisions = answer_count / size * (density * size + (answers_before + 1 - density * (before + 1)) * reciprocal_sum)
    return np.bincount(query_index, precisions) / np.bincount(query_index, answer_count)


def compute_average_precisions(query: np.ndarray, score: np.ndarray, is_true: np.ndarray) -> np.ndarray:
    """Return `compute_expected_precisions` for labelled candidates. Each argument has shape (n,)."""
    levels, level = np.unique(score, return_inverse=True)
    key = query.astype(np.int64) * len(levels) + level
    false_keys = np.sort(key[~is_true])
    tie_start, tie_stop = np.searchsorted(false_keys, key[is_true]), np.searchsorted(false_keys, key[is_true], "right")
    query_stop = np.searchsorted(false_keys, (query[is_true].astype(np.int64) + 1) * len(levels))
    return compute_expected_precisions(query[is_true], level[is_true], query_stop - tie_stop, tie_stop - tie_start)


def _count_with_torch(scores: Tensor, answers: Cells, filtered: Cells) -> Tensor:
    """Return (2, answer_count): the fields of `CompetitorCounts`."""
    competitors, counts = require_finite(scores).clone(), [torch.empty(2, 0, dtype=torch.long)]
    competitors[answers] = competitors[filtered] = -torch.inf
    row, own = torch.as_tensor(answers[0], device=scores.device), scores[answers][:, None]
    size = max(_DEVICE_CHUNK_SIZE // max(scores.shape[1], 1), 1)
    for rows, values in zip(row.split(size), own.split(size), strict=True):
        others = competitors[rows]
        counts.append(torch.stack([(others > values).sum(1), (others == values).sum(1)]).cpu())
    return torch.cat(counts, dim=1).double()


def _count_with_kernel(scores: Tensor, answers: Cells, filtered: Cells) -> Tensor:
    """The CPU version of `_count_with_torch`."""
    table, counts = np.ascontiguousarray(scores.numpy()), np.empty((2, len(answers[0])))
    cells = _sort_cells(answers, table), _sort_cells(filtered, table)
    size = max(_CHUNK_SIZE // max(table.shape[1], 1), 1)
    if not all(
        map_in_threads(lambda start: _count_rows(table, start, size, *cells, counts), range(0, len(table), size))
    ):
        raise DivergenceError(_NOT_FINITE_MESSAGE)
    return torch.from_numpy(counts)


def _sort_cells(cells: Cells, table: np.ndarray) -> _CellsByRow:
    row, column = (np.array(index, np.int64) for index in cells)
    np.ravel_multi_index((row, column), table.shape)  # the kernel does not check bounds
    offsets = compute_offsets(np.bincount(row, minlength=len(table)))
    return _CellsByRow(column, np.argsort(row, kind="stable"), offsets)


@kernel
def _count_rows(
    table: np.ndarray, start: int, size: int, answers: _CellsByRow, filtered: _CellsByRow, counts: np.ndarray
) -> bool:
    """Fill `counts` for the answers in `size` rows from `start`. Return whether those rows are finite."""
    competitors, non_finite_count = np.empty(table.shape[1], table.dtype), 0
    for row in range(start, min(start + size, len(table))):
        scores, row_answers = table[row], answers.order[answers.offsets[row] : answers.offsets[row + 1]]
        for column in range(len(scores)):
            competitors[column] = scores[column]
            non_finite_count += scores[column] - scores[column] != 0
        for cell in row_answers:
            competitors[answers.column[cell]] = -np.inf
        for cell in filtered.order[filtered.offsets[row] : filtered.offsets[row + 1]]:
            competitors[filtered.column[cell]] = -np.inf
        for cell in row_answers:
            own, higher, tied = scores[answers.column[cell]], 0, 0
            for column in range(len(competitors)):
                higher += competitors[column] > own
                tied += competitors[column] == own
            counts[0, cell], counts[1, cell] = higher, tied
    return non_finite_count == 0
