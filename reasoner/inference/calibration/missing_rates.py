"""Splits each relation's *plateau*, the unknown triples for each known one at the highest scores, into its two causes.

The plateau is the relation's missing triples, plus any exceptions that look exactly like its known ones. One relation
cannot tell them apart. A hierarchical model does: the relations' missing ratios are log-normal around the graph's, and
a plateau well above the others is more likely to contain exceptions. Everything is summed over a grid.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

RATIOS = np.geomspace(0.002, 4, 48)
GRAPH_RATIO_MEDIAN, GRAPH_LOG_RATIO_STD = 0.06, 1.5  # the prior, which decides where the data cannot
RELATION_LOG_RATIO_STDS, STD_PRIOR = np.array([0.1, 0.3, 0.6, 1.0]), np.array([0.4, 0.25, 0.2, 0.15])
EXCEPTION_PRIOR = 0.25  # the probability that a relation has exceptions
IMPURITY_PER_RATE = 0.15  # the more a graph lacks, the more false triples reach its plateau
MIN_EXCEPTION_RATIO = 0.03
NEGLIGIBLE_RATIO = 0.012  # any graph has about this many exceptions, so a lower plateau is no evidence of omissions


class RatioEstimates(NamedTuple):
    missing: np.ndarray  # (relation_count,)
    plateau: np.ndarray


def estimate_ratios(log_likelihood: np.ndarray) -> RatioEstimates:
    """`log_likelihood` (relation_count, len(RATIOS)) is that of each plateau."""
    log_ratios = np.log(RATIOS)
    excess = RATIOS - RATIOS[:, None]
    exceptions = (excess > MIN_EXCEPTION_RATIO) * RATIOS / np.maximum(excess, MIN_EXCEPTION_RATIO)  # log-uniform
    exceptions *= EXCEPTION_PRIOR / exceptions.sum(axis=1, keepdims=True).clip(1e-9)
    transition = (1 - EXCEPTION_PRIOR) * np.eye(len(RATIOS)) + exceptions  # (missing ratio, plateau)
    plateau_likelihood = softmax(log_likelihood, axis=1).clip(1e-100)
    likelihood = plateau_likelihood @ transition.T

    # (std, graph ratio, relation ratio)
    prior = softmax(-0.5 * ((log_ratios - log_ratios[:, None]) / RELATION_LOG_RATIO_STDS[:, None, None]) ** 2, axis=2)
    evidence = prior @ likelihood.T
    log_hyperprior = -0.5 * ((log_ratios - np.log(GRAPH_RATIO_MEDIAN)) / GRAPH_LOG_RATIO_STD) ** 2
    hyperposterior = softmax(np.log(evidence).sum(axis=2) + log_hyperprior + np.log(STD_PRIOR)[:, None])
    relation_prior = np.einsum("sgr,sgm->rm", hyperposterior[..., None] / evidence, prior)  # given the other relations

    plateau = _compute_median(relation_prior @ transition * plateau_likelihood)
    has_exceptions = (relation_prior @ exceptions * plateau_likelihood).sum(axis=1) > 0.5
    missing = np.where(has_exceptions, _compute_median(relation_prior * likelihood), plateau)
    is_incomplete = hyperposterior[:, RATIOS > NEGLIGIBLE_RATIO].sum()
    missing *= 1 - IMPURITY_PER_RATE * missing / (1 + missing)
    return RatioEstimates(missing * is_incomplete**2, plateau)


def _compute_median(posterior: np.ndarray) -> np.ndarray:
    """Return (n,) for distributions (n, len(RATIOS))."""
    cumulative = np.cumsum(posterior, axis=1) - posterior / 2
    return np.exp([np.interp(0.5, row, np.log(RATIOS)) for row in cumulative])
