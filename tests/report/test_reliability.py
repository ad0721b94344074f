import numpy as np
import pytest
from scipy.stats import beta

from reasoner.report.reliability import compute_reliability, compute_reliability_bins


def test_precision_is_corrected_for_true_triples_that_are_not_held_out():
    probability, is_held_out = np.array([0.1] * 40 + [0.9] * 20), np.isin(np.arange(60), [0, 40, 41, 42, 43])
    low, high = compute_reliability_bins(probability, is_held_out, held_out_fraction=0.25).itertuples()
    assert (low.label, low.suggestion_count, low.hit_count, high.hit_count) == ("0.05–0.20", 40, 1, 4)
    assert [low.precision, high.precision, high.expected_hit_count] == pytest.approx([0.1, 0.8, 4.5])
    assert [low.lower_bound, low.upper_bound] == pytest.approx(beta.ppf([0.025, 0.975], 1.5, 39.5) * 4)


def test_reliability_masks_the_test_triples_without_changing_the_model(markup_model):
    calibration, dataset = markup_model.calibration, markup_model.dataset
    assert compute_reliability(markup_model, max_queries=0)["hit_count"].sum() == len(dataset.test) == 15
    assert markup_model.calibration is calibration
    assert markup_model.graph.contains(dataset.get_triples("test")).all()
