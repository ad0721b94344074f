"""The `time` protocol: (h, r, t, ?) among the time bins."""

import numpy as np
import torch
from torch import Tensor

from reasoner.evaluation.ranks import count_competitors
from reasoner.evaluation.scorer import TripleScorer
from reasoner.evaluation.split import Split
from reasoner.graph.intervals import compute_bin_overlap, is_dated
from reasoner.graph.triples import get_intervals
from reasoner.runtime.arrays import split_into_batches

BATCH_SIZE = 512


def compute_time_metrics(
    scorer: TripleScorer, split: Split, bins: np.ndarray, train_intervals: np.ndarray
) -> dict[str, float]:
    """Return the mean rank of the best true bin of the dated triples, and the same for `compute_fixed_order`."""
    triples = split.triples[is_dated(get_intervals(split.triples))]
    batches = split_into_batches(triples.with_interval(None), BATCH_SIZE)
    scores = torch.cat([scorer.score_time_bins(split.graph, batch) for batch in batches])
    is_true = compute_bin_overlap(bins, get_intervals(triples))
    fixed_scores = torch.from_numpy(-np.argsort(compute_fixed_order(bins, train_intervals))).expand(is_true.shape)
    mr, mr_fixed = (float(rank_best_answers(each, is_true).mean()) for each in (scores, fixed_scores))
    return {"mr": mr, "mr_fixed": mr_fixed, "queries": len(triples), "bins": len(bins)}


def rank_best_answers(scores: Tensor, is_true: np.ndarray) -> Tensor:
    """Return (n,): the expected rank of each row's first true column."""
    true_scores = torch.where(torch.from_numpy(is_true), scores.cpu().double(), -torch.inf)
    best_score, best_column = true_scores.max(dim=1, keepdim=True)
    row, column = np.nonzero(is_true)
    counts = count_competitors(scores, (np.arange(len(scores)), best_column[:, 0].numpy()), (row, column))
    return counts.compute_ranks((true_scores == best_score).sum(1))


def compute_fixed_order(bins: np.ndarray, intervals: np.ndarray) -> list[int]:
    """Return the bins in greedy set-cover order: each overlaps the most intervals that no earlier bin overlaps."""
    distinct, count = np.unique(intervals[is_dated(intervals)], axis=0, return_counts=True)
    overlap, remaining, order = compute_bin_overlap(bins, distinct), list(range(len(bins))), []
    while remaining:
        order.append(remaining.pop(int((count @ overlap[:, remaining]).argmax())))
        count = count * ~overlap[:, order[-1]]
    return order
