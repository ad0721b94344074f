"""Two-stage ranking: a costly score reorders the best candidates of a cheap first-stage score."""

import numpy as np
import torch
from torch import Tensor

from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch
from reasoner.nn.top_k import find_top_k
from reasoner.paths.candidates import CandidateLists
from reasoner.paths.missing_answers import get_missing_answer_estimator

FLOOR = -1000.0  # the offset of the scores of candidates that a path model has no evidence for


def select_candidates(graph: Graph, queries: QueryBatch, scores: Tensor, k: int, trained_count: int) -> CandidateLists:
    """Return each query's `k` best entities by `scores` (n, entity_count), other than its known answers.

    An entity beyond the `trained_count` that training saw is eligible only if it has edges.
    """
    scores = scores.clone()
    scores[graph.get_answers_at_time(queries)] = -torch.inf
    scores[:, trained_count + np.flatnonzero(graph.degree[trained_count:] == 0)] = -torch.inf
    return CandidateLists(queries, *find_top_k(scores, k))


def merge_reranked_scores(scores: Tensor, row: np.ndarray, column: np.ndarray, reranked: Tensor) -> Tensor:
    """Write `reranked` (n,) into the first-stage `scores`, in place, and return `scores`.

    A row is lowered by the most that any of its reranked scores fell, so its other candidates stay below those.
    """
    rows, index = (torch.as_tensor(array, device=scores.device) for array in np.unique(row, return_inverse=True))
    offset = scores.new_zeros(len(rows)).scatter_reduce_(0, index, scores[row, column] - reranked, "amax")
    is_lowered = offset > 0
    scores[rows[is_lowered]] -= offset[is_lowered, None]
    scores[row, column] = reranked
    return scores


def compute_floor_scores(graph: Graph, queries: QueryBatch, candidates: np.ndarray) -> np.ndarray:
    """Return (n,): the score of each query's candidate when no path supports it."""
    estimate = get_missing_answer_estimator(graph).estimate_smoothed(candidates, queries.directed_relation ^ 1, queries)
    return FLOOR + np.log(estimate.missing_count)
