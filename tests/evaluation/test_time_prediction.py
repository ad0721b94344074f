"""The ranks and the baseline of the `time` protocol."""

import itertools

import numpy as np
import pytest
import torch

from reasoner.evaluation.time_prediction import compute_fixed_order, rank_best_answers


def test_rank_of_the_best_true_bin_is_the_mean_over_all_orders_of_ties():
    scores, is_true = torch.tensor([3.0, 2, 2, 2, 2, 1]), np.array([False, True, False, True, False, True])
    values = scores.tolist()
    orders = [sorted(order, key=lambda index: -values[index]) for order in itertools.permutations(range(6))]
    expected = np.mean([is_true[order].argmax() + 1 for order in orders])
    assert rank_best_answers(scores[None], is_true[None]).item() == pytest.approx(expected)


def test_fixed_order_prefers_intervals_that_no_earlier_bin_overlaps():
    intervals = np.array([[1, 2]] * 3 + [[2, 2], [3, 3], [3, 3]])
    assert compute_fixed_order(np.array([[1, 1], [2, 2], [3, 3]]), intervals) == [1, 2, 0]
