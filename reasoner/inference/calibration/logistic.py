"""Maximum a posteriori fits of generalised linear models with Gaussian priors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit
lazy from scipy.optimize import minimize

TYPICAL_CURVATURE = 0.03  # of one row's loss, for preconditioning

type Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]  # from the linear outputs to the loss and its gradient


class WeightPrior(NamedTuple):
    mean: float
    std: float
    lower_bound: float = -np.inf


def build_indicators(ids: np.ndarray, count: int) -> sparse.csr_array:
    """Return the one-hot matrix (n, count) of `ids`."""
    return sparse.csr_array((np.ones(len(ids)), ids, np.arange(len(ids) + 1)), shape=(len(ids), count))


def build_logistic_loss(is_true: np.ndarray, offset: np.ndarray | float = 0, weight: np.ndarray | float = 1) -> Loss:
    def compute_loss(output: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = output + offset
        loss = weight * (np.logaddexp(0, log_odds) - is_true * log_odds)
        return loss.sum(), weight * (expit(log_odds) - is_true)

    return compute_loss


def fit_weights(design: sparse.sparray, loss: Loss, priors: Sequence[WeightPrior]) -> np.ndarray:
    """Return the weights that minimise `loss(design @ weights)` plus the negative log prior."""
    mean, std, lower_bounds = np.array(priors).T
    design = sparse.csr_array(design)
    scale = (TYPICAL_CURVATURE * design.power(2).sum(axis=0) + std**-2) ** -0.5

    def compute_loss_and_gradient(scaled_weights: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled_weights * scale
        value, gradient = loss(design @ weights)
        prior_gradient = (weights - mean) / std**2
        return value + (weights - mean) @ prior_gradient / 2, (gradient @ design + prior_gradient) * scale

    bounds = [(bound, None) for bound in lower_bounds / scale]
    return minimize(compute_loss_and_gradient, mean / scale, jac=True, method="L-BFGS-B", bounds=bounds).x * scale
