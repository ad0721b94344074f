"""Attributes a score to its sources of evidence, by Shapley values."""

import math
from collections.abc import Callable, Collection, Sequence

import torch
from torch import Tensor


def compute_shapley_values(
    names: Sequence[str], score_subset: Callable[[Collection[str]], Tensor]
) -> dict[str, Tensor]:
    """Return each name's mean marginal contribution to `score_subset` (n,), over all orders of adding the names."""
    masks = range(1 << len(names))  # bit i is set if the subset contains names[i]
    scores = torch.stack([score_subset({name for i, name in enumerate(names) if mask >> i & 1}) for mask in masks])
    values = {}
    for index, name in enumerate(names):
        without = [mask for mask in masks if not mask >> index & 1]
        weights = [1 / (len(names) * math.comb(len(names) - 1, mask.bit_count())) for mask in without]
        values[name] = scores.new_tensor(weights) @ (scores[[mask | 1 << index for mask in without]] - scores[without])
    return values
