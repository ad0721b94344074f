import itertools

import numpy as np
import pytest
import torch
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score

from reasoner.errors import ReasonerError
from reasoner.evaluation.metrics import compute_rank_metrics
from reasoner.evaluation.ranks import (
    _count_with_torch,
    compute_average_precisions,
    compute_filtered_ranks,
    count_competitors,
    rank_within_lists,
)

NO_CELLS = np.empty(0, np.int64), np.empty(0, np.int64)


@pytest.mark.parametrize("shape", [(50, 20), (300, 4000)])
def test_filtered_ranks_with_ties_match_pykeens_realistic_ranks(shape, monkeypatch, tmp_path):
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))
    from pykeen.evaluation.ranks import Ranks

    rng = np.random.default_rng(0)
    scores = torch.tensor(rng.integers(-3, 3, shape), dtype=torch.float32)
    rows, answer = np.arange(shape[0]), rng.integers(shape[1], size=shape[0])
    known = np.nonzero(rng.random(shape) < 0.3)
    filtered = scores.clone()
    filtered[known] = torch.nan
    filtered[rows, answer] = scores[rows, answer]
    original = scores.clone()

    expected = Ranks.from_scores(scores[rows, answer][:, None], filtered).realistic
    assert compute_filtered_ranks(scores, answer, known).tolist() == expected.tolist()
    assert torch.equal(scores, original)


def test_the_cpu_kernel_counts_the_same_competitors_as_the_accelerator_implementation():
    rng, shape = np.random.default_rng(0), (30, 20)
    scores = torch.tensor(rng.integers(-3, 3, shape), dtype=torch.float32)
    answers, filtered = (np.nonzero(rng.random(shape) < density) for density in (0.1, 0.3))
    expected = _count_with_torch(scores, answers, filtered)
    assert torch.equal(torch.stack(count_competitors(scores, answers, filtered)), expected)


def test_ranks_within_ragged_lists_match_scipys_average_ranks():
    rng = np.random.default_rng(0)
    query_index, scores = np.sort(rng.integers(12, size=80)), rng.integers(-3, 3, 80).astype(np.float32)
    is_answer, is_filtered = rng.random((2, 80)) < 0.25
    expected = [
        rankdata(-np.append(scores[(query_index == query) & ~is_answer & ~is_filtered], score))[-1]
        for query, score in zip(query_index[is_answer], scores[is_answer], strict=True)
    ]
    assert rank_within_lists(torch.from_numpy(scores), query_index, is_answer, is_filtered).tolist() == expected


@pytest.mark.parametrize("score", [torch.nan, torch.inf, -torch.inf])
def test_a_non_finite_score_is_an_error(score):
    with pytest.raises(ReasonerError, match="NaN or infinite"):
        compute_filtered_ranks(torch.tensor([[1.0, score, 0.0]]), np.array([0]), NO_CELLS)


def test_rank_metrics_match_their_definitions():
    expected = {"mrr": (1 + 1 / 1.5 + 1 / 4 + 1 / 20) / 4, "mr": 26.5 / 4, "queries": 4}
    expected |= {"hits@1": 0.25, "hits@3": 0.5, "hits@10": 0.75}
    assert compute_rank_metrics(torch.tensor([1.0, 1.5, 4.0, 20.0])) == pytest.approx(expected)


def test_average_precision_without_ties_matches_scikit_learn():
    rng = np.random.default_rng(1)
    query, score, is_true = rng.integers(5, size=300), rng.normal(size=300), rng.random(300) < 0.3
    expected = [average_precision_score(is_true[query == index], score[query == index]) for index in range(5)]
    assert compute_average_precisions(query, score, is_true) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
def test_average_precision_with_ties_is_the_mean_over_their_orders(seed):
    rng = np.random.default_rng(seed)
    score, is_true = rng.integers(-1, 2, 6).astype(float), np.append(rng.random(5) < 0.4, True)
    precisions = []
    for tiebreak in itertools.permutations(range(6)):
        ranks = np.flatnonzero(is_true[np.lexsort((tiebreak, -score))]) + 1
        precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    assert compute_average_precisions(np.zeros(6, int), score, is_true) == pytest.approx([np.mean(precisions)])
