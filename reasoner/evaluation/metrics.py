"""Rank metrics."""

import torch
from torch import Tensor

HITS_AT = (1, 3, 10)


def compute_rank_metrics(ranks: Tensor) -> dict[str, float]:
    """Return MRR, MR and Hits@k of ranks (n,) that start at 1, and n under "queries"."""
    ranks = ranks.cpu().double()
    names = ["mrr", "mr", *(f"hits@{k}" for k in HITS_AT)]
    means = torch.stack([1 / ranks, ranks, *(ranks <= k for k in HITS_AT)]).sum(dim=1) / max(len(ranks), 1)
    return {**dict(zip(names, means.tolist(), strict=True)), "queries": len(ranks)}
