import numpy as np
import pytest

from reasoner.training.reranker_examples import subsample_negatives


def test_weighted_negatives_are_an_unbiased_sample_of_all_candidates():
    query_count, answer, width, entity_count = 4000, 7, 20, 200
    table, answers = np.tile(np.arange(width), (query_count, 1)), np.full(query_count, answer)
    sample, log_weight = subsample_negatives(table, answers, 3.0, 2, entity_count, np.random.default_rng(0))
    assert (sample[:, 0] == answer).all()
    negatives, weight = sample[:, 1:], np.exp(log_weight[:, 1:])
    mean_weight = np.bincount(negatives[negatives >= 0], weight[negatives >= 0], entity_count) / query_count
    assert mean_weight[answer] == 0
    assert np.delete(mean_weight[:width], answer) == pytest.approx(1, abs=0.15)
    assert mean_weight[width:].mean() == pytest.approx(1, abs=0.05)
