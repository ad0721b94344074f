"""Calibration on a synthetic graph in which every triple's true probability is known."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from calibration_helpers import LookupScorer, build_dataset
from inference_helpers import SAVED_RUNS

from reasoner import Reasoner
from reasoner.errors import ReasonerError
from reasoner.graph.dataset import Dataset
from reasoner.graph.triples import Triples
from reasoner.inference.calibration.fitting import fit_calibration
from reasoner.inference.calibration.model import CALIBRATION_FILE
from reasoner.inference.calibration.storage import load_calibration
from reasoner.inference.estimator import TripleEstimator

ENTITY_COUNT, RELATION_COUNT, MISSING_FRACTION = 120, 8, 0.3


class GroundTruth(NamedTuple):
    dataset: Dataset
    log_odds: np.ndarray  # (entity_count, relation_count, entity_count)
    is_true: np.ndarray


@pytest.fixture(scope="module")
def ground_truth():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-7, 4, (ENTITY_COUNT, RELATION_COUNT, ENTITY_COUNT))
    is_true = rng.logistic(size=log_odds.shape) < log_odds
    triples = rng.permutation(np.argwhere(is_true))
    observed = triples[: round(len(triples) * (1 - MISSING_FRACTION))]
    return GroundTruth(build_dataset(log_odds.shape, observed, (0.7, 0.9)), log_odds, is_true)


def compute_probabilities(calibration, dataset, scores):
    """Return the triples (n, 3) that the data set lacks, and their probabilities (n,)."""
    triples = np.argwhere(np.ones(scores.shape))
    triples = triples[~dataset.full_graph.contains(Triples.from_array(triples))]
    return triples, calibration.compute_probability(dataset.full_graph, Triples.from_array(triples), scores[*triples.T])


@pytest.mark.parametrize("transform", [lambda x: x, lambda x: 40 * x - 500, lambda x: np.where(x < -3, -1000, x)])
def test_precision_matches_probability_in_each_bin_for_any_score_scale(ground_truth, transform):
    dataset, log_odds, is_true = ground_truth
    calibration = fit_calibration(LookupScorer(transform(log_odds)), dataset, MISSING_FRACTION, seed=0)
    triples, probability = compute_probabilities(calibration, dataset, transform(log_odds))
    assert not calibration.warning
    for lower_bound in 0, 0.2, 0.4, 0.6, 0.8:
        in_bin = (probability > lower_bound) & (probability <= lower_bound + 0.2)
        assert is_true[*triples[in_bin].T].mean() == pytest.approx(probability[in_bin].mean(), abs=0.08)


def test_probabilities_increase_with_the_missing_fraction(ground_truth):
    dataset, log_odds, _ = ground_truth
    calibrations = (fit_calibration(LookupScorer(log_odds), dataset, missing, seed=0) for missing in (0, 0.1, 0.5))
    low, medium, high = (compute_probabilities(each, dataset, log_odds)[1].sum() for each in calibrations)
    assert 10 * low < medium < high / 2


def test_the_fit_uses_only_the_size_of_the_test_split(ground_truth):
    dataset, log_odds, _ = ground_truth
    modified = replace(dataset, test=dataset.test[:, ::-1] % RELATION_COUNT, false_triples={"test": dataset.test})
    expected, actual = (fit_calibration(LookupScorer(log_odds), each, None, 1) for each in (dataset, modified))
    assert actual == expected


def test_relations_without_validation_triples_are_calibrated(ground_truth):
    dataset, log_odds, is_true = ground_truth
    held_out = np.concatenate([dataset.valid, dataset.test])
    dataset = replace(
        dataset,
        train=np.concatenate([dataset.train, held_out[held_out[:, 1] >= 3]]),
        valid=dataset.valid[dataset.valid[:, 1] < 3],
        test=dataset.test[dataset.test[:, 1] < 3],
    )
    calibration = fit_calibration(LookupScorer(log_odds), dataset, MISSING_FRACTION, seed=0)
    triples, probability = compute_probabilities(calibration, dataset, log_odds)
    in_bin = (probability > 0.3) & (triples[:, 1] >= 3)
    assert is_true[*triples[in_bin].T].mean() == pytest.approx(probability[in_bin].mean(), abs=0.1)


def test_an_empty_validation_split_gives_a_usable_ranking_and_a_warning(ground_truth):
    dataset, log_odds, is_true = ground_truth
    dataset = replace(dataset, valid=dataset.valid[:0], test=dataset.test[:0])
    calibration = fit_calibration(LookupScorer(log_odds), dataset, MISSING_FRACTION, seed=0)
    triples, probability = compute_probabilities(calibration, dataset, log_odds)
    assert "with 0 validation facts" in calibration.warning
    assert is_true[*triples[np.argsort(-probability)[:200]].T].mean() > 0.8


def test_a_calibration_round_trips_and_a_corrupt_file_is_an_error(ground_truth, tmp_path):
    calibration = fit_calibration(LookupScorer(ground_truth.log_odds), ground_truth.dataset, MISSING_FRACTION, seed=0)
    calibration = replace(calibration, false_triple_weights={1 << 58: -0.5})
    calibration.save(tmp_path)
    assert load_calibration(tmp_path) == calibration
    (tmp_path / CALIBRATION_FILE).write_text("{")
    with pytest.raises(ReasonerError, match=f"{CALIBRATION_FILE} is missing or damaged"):
        load_calibration(tmp_path)


def fit_separable_graph(missing_rates, exception_rates=0.0, false_triple_count=0):
    """Return an estimator whose scores separate true triples, except for the false ones of `exception_rates`.

    Both rates are by relation. Also return the hidden triples and the exceptions, which have high scores too.
    """
    rng, shape = np.random.default_rng(0), (150, RELATION_COUNT, 150)
    is_plausible = rng.random(shape) < rng.uniform(0.01, 0.06, (*shape[:2], 1))
    is_exception = is_plausible & (rng.random(shape) < np.reshape(exception_rates, (-1, 1)))
    is_hidden = is_plausible & ~is_exception & (rng.random(shape) < np.reshape(missing_rates, (-1, 1)))
    observed = rng.permutation(np.argwhere(is_plausible & ~is_exception & ~is_hidden))
    exceptions = rng.permutation(np.argwhere(is_exception))
    dataset = replace(
        build_dataset(shape, observed, (0.8, 0.9)), false_triples={"train": exceptions[:false_triple_count]}
    )
    scorer = LookupScorer(rng.normal(size=shape) + 8 * is_plausible)
    estimator = TripleEstimator(scorer, fit_calibration(scorer, dataset, None, seed=0), dataset, dataset.full_graph)
    return estimator, Triples.from_array(np.argwhere(is_hidden)), Triples.from_array(exceptions[false_triple_count:])


def get_missing_rates(estimator):
    ratios = estimator.calibration.get_missing_ratios(np.arange(RELATION_COUNT))
    return ratios / (1 + ratios)


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.4])
def test_the_missing_rate_is_estimated(rate):
    estimator, hidden, _ = fit_separable_graph(rate)
    assert get_missing_rates(estimator).mean() == pytest.approx(rate, abs=0.035)
    assert np.median(estimator.estimate_triples(hidden).probability) > 0.85


def test_each_relation_has_its_own_missing_rate():
    rates = np.linspace(0.05, 0.5, RELATION_COUNT)
    estimator = fit_separable_graph(rates)[0]
    assert np.abs(get_missing_rates(estimator) - rates).mean() < 0.05
    assert f"7 {get_missing_rates(estimator)[7]:.0%}" in estimator.describe_missing_rates([1, 2, 3, 7])[0]


def test_exceptions_of_one_relation_in_a_complete_graph_are_improbable():
    estimator, _, exceptions = fit_separable_graph(0, exception_rates=0.15 * (np.arange(RELATION_COUNT) == 0))
    assert get_missing_rates(estimator).max() < 0.02
    assert estimator.estimate_triples(exceptions).probability.max() < 0.2


def test_false_triples_of_the_data_set_lower_their_relation():
    exception_rates = 0.1 * (np.arange(RELATION_COUNT) == 0)
    before, _, _ = fit_separable_graph(0.3, exception_rates)
    after, hidden, exceptions = fit_separable_graph(0.3, exception_rates, false_triple_count=20)
    others = hidden[hidden.relation > 0]
    assert (
        after.estimate_triples(exceptions).probability.mean()
        < 0.5
        < before.estimate_triples(exceptions).probability.mean()
    )
    assert after.estimate_triples(others).probability.mean() > 0.8


def test_a_format_1_run_is_recalibrated_only_on_request():
    saved, given, estimated = (
        Reasoner.load(SAVED_RUNS / "complex", missing=missing) for missing in (None, 0.5, "auto")
    )
    assert [model.calibration.missing for model in (saved, given, estimated)] == [0.2, 0.5, None]
    assert any("50.0%, as set" in note for note in given.complete(top=1).attrs["notes"])
    assert any("an estimated" in note for note in estimated.complete(top=1).attrs["notes"])
    with pytest.raises(ReasonerError, match=r"missing must be in \[0, 1\), got 20"):
        Reasoner.load(SAVED_RUNS / "complex", missing=20)
