from math import exp, log, log1p

import pytest
import torch

from reasoner.nn.losses import EXCLUSION_PENALTY, LOSSES


def compute_softplus(x):
    return log1p(exp(x))


# The positive scores 1, the negatives 2 and -3, and the margin is 0.5.
EXPECTED = {
    "softmax": log(exp(1) + exp(2) + exp(-3)) - 1,
    "margin": (1.5 + 0) / 2,
    "softplus": compute_softplus(-1.5) + (compute_softplus(2.5) + compute_softplus(-2.5)) / 2,
    "bce": compute_softplus(-1.5) + compute_softplus(2.5) + compute_softplus(-2.5),
    "adversarial": compute_softplus(-1.5)
    + (exp(2) * compute_softplus(2.5) + exp(-3) * compute_softplus(-2.5)) / (exp(2) + exp(-3)),
}


@pytest.mark.parametrize("name", LOSSES)
def test_loss_matches_its_formula_and_ignores_excluded_scores(name):
    scores = torch.tensor([[2.0, 1.0, 7.0 - EXCLUSION_PENALTY, -3.0]])
    assert LOSSES[name](scores, torch.tensor([1]), 0.5).item() == pytest.approx(EXPECTED[name], rel=1e-5)


@pytest.mark.parametrize("name", LOSSES)
def test_positive_without_negatives_has_a_finite_gradient(name):
    scores = torch.tensor([[1.0, -EXCLUSION_PENALTY]], requires_grad=True)
    LOSSES[name](scores, torch.tensor([0]), 0.5).backward()
    assert scores.grad.isfinite().all()
