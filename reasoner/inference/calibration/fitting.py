"""Fits a `Calibration` to the ratio of unknown candidates to masked validation triples, as a function of the features.

The sampled graph also lacks the test triples, whose expected ratio is part of every plateau, and is subtracted.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse
from scipy.special import logsumexp

from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.dataset import Dataset
from reasoner.graph.triples import Triples
from reasoner.inference.calibration.features import NO_CAP, compute_ramp_features
from reasoner.inference.calibration.logistic import (
    Loss,
    WeightPrior,
    build_indicators,
    build_logistic_loss,
    fit_weights,
)
from reasoner.inference.calibration.missing_rates import GRAPH_RATIO_MEDIAN, RATIOS, estimate_ratios
from reasoner.inference.calibration.model import MIN_MISSING_RATIO, Calibration, LogOddsModel
from reasoner.inference.calibration.sampling import MIN_LABEL_COUNT, CalibrationSample, LabelledRows, draw_sample
from reasoner.inference.calibration.verdicts import fit_false_triples
from reasoner.runtime.arrays import iterate_groups

CAP_QUANTILE = 0.98
POSITIVE_QUANTILES, LOW_QUANTILES = [0.02, 0.06, 0.15, 0.3, 0.5, 0.75, 0.9, 1.0], [0.0, 0.1, 0.5, 0.9]  # of the knots
RAMP_PRIOR = WeightPrior(1.0, 2.0, 0.05)
# While the plateau is estimated, the link must be steep: a flat one would fit the same ratios without any plateau.
STEEP_LINK_PRIOR, LINK_PRIOR = WeightPrior(2.0, 1.5, 1.5), WeightPrior(2.0, 0.6, 0.05)
STEEP_RAMP_COUNT = 5  # at the top of the link
QUERY_PRIORS = [
    WeightPrior(0.4, 0.7, 0.0),
    WeightPrior(0.4, 0.7, 0.0),
    WeightPrior(0.0, 1.0),
    WeightPrior(0.0, 0.5),
] * 2
BIAS_PRIOR, PLATEAU_PRIOR = WeightPrior(3.0, 10.0), WeightPrior(np.log(GRAPH_RATIO_MEDIAN), 2.0)
RELATION_BIAS_STD, RELATION_LOG_PLATEAU_STD = 0.35, 0.7
BIAS_GRID = np.linspace(-2.5, 2.5, 11) * RELATION_BIAS_STD
MIN_BLANK_LABEL_COUNT = 5

type LinearFit = Callable[[np.ndarray, list[WeightPrior]], tuple[np.ndarray, np.ndarray]]


@torch.inference_mode()
def fit_calibration(scorer: TripleScorer, dataset: Dataset, missing: float | None, seed: int) -> Calibration:
    """Fit a scorer's probabilities. `missing`, the fraction of true triples that the graph lacks, is optional."""
    rng = np.random.default_rng(seed)
    sample = draw_sample(scorer, dataset, rng)
    calibration = fit_sample(sample, len(dataset.entities), dataset.sheet is not None, missing)
    false_triples = Triples.concatenate(
        [Triples.from_array(dataset.false_triples.get(split, [])) for split in ("train", "valid")]
    )
    false_triples = false_triples[dataset.is_seen_in_training(false_triples)]
    true_triples = sample.rows.triples[sample.rows.is_positive]
    weights = fit_false_triples(scorer, calibration, sample.graph, false_triples, true_triples, rng)
    return replace(calibration, false_triple_weights=weights)


def fit_sample(
    sample: CalibrationSample, entity_count: int, has_records: bool, missing_rate: float | None = None
) -> Calibration:
    rows, relation_count, warning = sample.rows, sample.graph.n_relations, sample.warning
    if not warning and (label_count := int(rows.is_positive.sum())) < MIN_LABEL_COUNT:
        warning = f"Probabilities are rough: the model found only {label_count} validation facts to fit them on."
    model, ramps = _fit_additive_model(rows, lambda features, priors: _fit_ratios(sample, features, priors))
    growth = 1 + sample.test_ratios  # from the sampled graph to the whole graph
    if missing_rate is None:
        priors = ([RAMP_PRIOR] * ramps.shape[1] + [STEEP_LINK_PRIOR] * STEEP_RAMP_COUNT)[-ramps.shape[1] :]
        weights, biases = _fit_ratios(sample, ramps, priors)
        missing, plateau = estimate_ratios(_compute_plateau_log_likelihood(sample, ramps @ weights + biases[-1]))
    else:
        missing = plateau = growth * max(missing_rate / (1 - missing_rate), MIN_MISSING_RATIO)
    weights, biases = _fit_ratios(sample, ramps, [LINK_PRIOR] * ramps.shape[1], plateau)
    biases += np.log([*growth, 1])
    known_count = np.bincount(sample.graph.triples.relation, minlength=relation_count)
    return Calibration(
        replace(model, link_weights=weights.tolist(), relation_biases=biases.tolist()),
        _fit_blanks(sample.blank_rows, relation_count),
        (missing / growth).tolist(),
        ((plateau - missing) / growth).tolist(),
        float(np.average(missing / growth, weights=known_count)),
        entity_count,
        has_records,
        missing_rate,
        warning=warning,
    )


def _select_knots(values: np.ndarray, is_positive: np.ndarray) -> list[float]:
    """Return quantiles of the positives' values, so that any scale of scores works, and below them of the others'."""
    knots = np.quantile(values[is_positive] if is_positive.any() else np.append(values, 0), POSITIVE_QUANTILES)
    low_values = values[values < knots[0]]
    low_knots = np.quantile(low_values, LOW_QUANTILES) if len(low_values) else [knots[0] - 1]
    return np.unique([*low_knots, *knots]).tolist()


def _fit_additive_model(rows: LabelledRows, fit_linear: LinearFit) -> tuple[LogOddsModel, np.ndarray]:
    """Return the model without its link weights and biases, and the link's ramps (n, ramp_count) for `rows`."""
    caps = np.full(len(QUERY_PRIORS), NO_CAP)
    if rows.is_positive.sum() >= MIN_LABEL_COUNT:
        caps = np.quantile(rows.counts[rows.is_positive].compute_features(), CAP_QUANTILE, axis=0, method="higher")
    model = LogOddsModel(_select_knots(rows.score, rows.is_positive), caps.tolist(), [], [], [], [])
    features = model.compute_features(rows.score, rows.counts)
    weights, _ = fit_linear(features, [RAMP_PRIOR] * (len(model.score_knots) - 1) + QUERY_PRIORS)
    link_knots = _select_knots(features @ weights, rows.is_positive)
    model = replace(model, weights=weights.tolist(), link_knots=link_knots)
    return model, compute_ramp_features(features @ weights, link_knots)


def _build_intercepts(relations: np.ndarray, relation_count: int) -> sparse.sparray:
    """Return the design matrix (n, relation_count + 1) of an offset for each relation, and a shared intercept."""
    return sparse.hstack([build_indicators(relations, relation_count), np.ones((len(relations), 1))])


def _fit_linear(
    features: np.ndarray, priors: list[WeightPrior], relations: np.ndarray, count: int, loss: Loss, fits_plateau: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights, and `relation_biases` for `count` relations. With `fits_plateau`, `loss` gets 2n outputs."""
    design = sparse.hstack([sparse.csr_array(features), _build_intercepts(relations, count)])
    all_priors = [*priors, *[WeightPrior(0.0, RELATION_BIAS_STD)] * count, BIAS_PRIOR]
    if fits_plateau:
        design = sparse.block_diag([design, _build_intercepts(relations, count)])
        all_priors += [*[WeightPrior(0.0, RELATION_LOG_PLATEAU_STD)] * count, PLATEAU_PRIOR]
    weights, offsets, intercept, _ = np.split(fit_weights(design, loss, all_priors), np.cumsum([len(priors), count, 1]))
    return weights, np.append(offsets, 0) + intercept


def _fit_ratios(
    sample: CalibrationSample, features: np.ndarray, priors: list[WeightPrior], plateau: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the ratio `test_ratio + plateau + exp(-log_odds)`. Without `plateau` (relation_count,), it is fitted too."""
    relations = sample.rows.triples.relation
    log_test_ratio = np.log(sample.test_ratios.clip(1e-9))[relations]
    compute_logistic_loss = build_logistic_loss(~sample.rows.is_positive, sample.log_rate_ratio)

    def compute_loss(output: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, log_plateau = output.reshape(2, -1) if plateau is None else (output, np.log(plateau)[relations])
        log_ratio = np.logaddexp(np.logaddexp(log_test_ratio, log_plateau), -log_odds)
        loss, gradient = compute_logistic_loss(log_ratio)
        gradients = -gradient * np.exp(-log_odds - log_ratio), gradient * np.exp(log_plateau - log_ratio)
        return loss, np.concatenate(gradients) if plateau is None else gradients[0]

    return _fit_linear(features, priors, relations, sample.graph.n_relations, compute_loss, plateau is None)


def _compute_plateau_log_likelihood(sample: CalibrationSample, log_odds: np.ndarray) -> np.ndarray:
    """Return (relation_count, len(RATIOS)), marginal over each relation's bias, which `log_odds` (n,) excludes."""
    result = np.zeros((sample.graph.n_relations, len(RATIOS)))
    for relation, rows in iterate_groups(sample.rows.triples.relation):
        # Rows of similar log-odds and sampling rate are counted together.
        keys = np.column_stack([log_odds[rows].clip(-50, 50), sample.log_rate_ratio[rows]]).round(1)
        keys, index = np.unique(keys, axis=0, return_inverse=True)
        row_count, unknown_count = np.bincount(index), np.bincount(index, ~sample.rows.is_positive[rows])
        flat = (RATIOS + sample.test_ratios[relation])[:, None, None]
        separable = np.exp(-keys[:, 0] - BIAS_GRID[:, None])
        odds = (flat + separable) * np.exp(keys[:, 1])
        log_likelihood = np.log(odds) @ unknown_count - np.log1p(odds) @ row_count
        result[relation] = logsumexp(log_likelihood - 0.5 * (BIAS_GRID / RELATION_BIAS_STD) ** 2, axis=1)
    return result


def _fit_blanks(rows: LabelledRows, relation_count: int) -> LogOddsModel | None:
    if rows.is_positive.sum() < MIN_BLANK_LABEL_COUNT:
        return None

    def fit_linear(features: np.ndarray, priors: list[WeightPrior]) -> tuple[np.ndarray, np.ndarray]:
        loss = build_logistic_loss(rows.is_positive)
        return _fit_linear(features, priors, rows.triples.relation, relation_count, loss, fits_plateau=False)

    model, ramps = _fit_additive_model(rows, fit_linear)
    weights, biases = fit_linear(ramps, [RAMP_PRIOR] * ramps.shape[1])
    return replace(model, link_weights=weights.tolist(), relation_biases=biases.tolist())
