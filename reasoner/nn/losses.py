"""Losses that contrast one positive with its negatives.

Each takes `scores` (n, m), the column `answer` (n,) of each row's positive, and a margin, and returns the mean over the
rows. A score that was lowered by `EXCLUSION_PENALTY` is not a negative.
"""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor

EXCLUSION_PENALTY = 1e4


def compute_softmax_loss(scores: Tensor, answer: Tensor, margin: float) -> Tensor:
    """The cross-entropy of the answer within its row. It ignores the margin."""
    return F.cross_entropy(scores, answer)


def compute_margin_loss(scores: Tensor, answer: Tensor, margin: float) -> Tensor:
    """The mean over the negatives of max(0, margin - positive + negative)."""
    negative_count = (_count_included(scores) - 1).clamp_(min=1)
    losses = F.multi_margin_loss(scores, answer, margin=margin, reduction="none")
    return (losses * (scores.shape[1] / negative_count)).mean()


def compute_softplus_loss(scores: Tensor, answer: Tensor, margin: float) -> Tensor:
    """The logistic loss of score + margin. A row's negatives together weigh as much as its positive."""
    positive, negatives = _split_scores(scores + margin, answer)
    return (F.softplus(-positive) + F.softplus(negatives).sum(1) / _count_included(negatives).clamp(min=1)).mean()


def compute_bce_loss(scores: Tensor, answer: Tensor, margin: float) -> Tensor:
    """The binary cross-entropy of score + margin, with equal weights."""
    positive, negatives = _split_scores(scores + margin, answer)
    return (F.softplus(-positive) + F.softplus(negatives).sum(1)).mean()


def compute_adversarial_loss(scores: Tensor, answer: Tensor, margin: float) -> Tensor:
    """The logistic loss, with the negatives weighted by the softmax of their own scores (Sun et al. 2019)."""
    positive, negatives = _split_scores(scores + margin, answer)
    return (F.softplus(-positive) + (negatives.detach().softmax(1) * F.softplus(negatives)).sum(1)).mean()


LOSSES: dict[str, Callable[[Tensor, Tensor, float], Tensor]] = {
    "softmax": compute_softmax_loss,
    "margin": compute_margin_loss,
    "softplus": compute_softplus_loss,
    "bce": compute_bce_loss,
    "adversarial": compute_adversarial_loss,
}


def _split_scores(scores: Tensor, answer: Tensor) -> tuple[Tensor, Tensor]:
    """Return the positive scores (n,), and the scores (n, m) with the positives excluded."""
    return scores.gather(1, answer[:, None]).squeeze(1), scores.scatter(1, answer[:, None], -EXCLUSION_PENALTY)


def _count_included(scores: Tensor) -> Tensor:
    return (scores > -EXCLUSION_PENALTY / 2).sum(1)
