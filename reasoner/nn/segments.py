"""Reductions over rows that belong to segments, such as the paths of pairs. `segment_ids` has shape (row_count,)."""

import torch
from torch import Tensor


def sum_segments(values: Tensor, segment_ids: Tensor, segment_count: int) -> Tensor:
    """Return (segment_count, ...), with 0 for an empty segment. Sums are float32, also in mixed precision."""
    values = values.float()
    return values.new_zeros(segment_count, *values.shape[1:]).index_add_(0, segment_ids, values)


def compute_segment_log_softmax(values: Tensor, segment_ids: Tensor, segment_count: int) -> Tensor:
    """Return (row_count,) for `values` (row_count,)."""
    maximum = values.new_zeros(segment_count).scatter_reduce(
        0, segment_ids, values.detach(), "amax", include_self=False
    )
    shifted = values - maximum.index_select(0, segment_ids)
    return shifted - torch.log(sum_segments(shifted.exp(), segment_ids, segment_count).index_select(0, segment_ids))
