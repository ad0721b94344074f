"""Top-k selection of a tensor's rows on its own device."""

import numpy as np
import torch
from torch import Tensor

from reasoner.runtime.top_k import select_top_k


def find_top_k(scores: Tensor, k: int, min_score: float = -np.inf) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the column of each row's `k` highest scores above `min_score`, by row and then best first."""
    k = min(k, scores.shape[1])
    if scores.is_cpu:
        columns = select_top_k(scores.detach().float().contiguous().numpy(), k, float(min_score))
    else:  # `torch.topk` breaks ties arbitrarily
        values, indices = scores.sort(descending=True, stable=True)
        columns = torch.where(values[:, :k] > min_score, indices[:, :k], -1).cpu().numpy()
    return np.nonzero(columns >= 0)[0], columns[columns >= 0]
