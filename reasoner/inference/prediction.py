"""The most probable answers to queries, among the best of the scorer calls that evaluation measures."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from reasoner.evaluation.ranks import Cells
from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.constraint_checker import ConstraintChecker
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Columns, Triples
from reasoner.inference.calibration.format1 import Format1Calibration
from reasoner.inference.candidates import CandidateSearch, batch_query_rows, compute_scores
from reasoner.inference.estimator import ScoredTriples, TripleEstimator
from reasoner.inference.likely_answers import GROWTH_FACTOR, MAX_LIST_LENGTH
from reasoner.inference.vocabulary import QUERY_PLACEHOLDER_ID
from reasoner.io.columns import ROLES
from reasoner.nn.top_k import find_top_k
from reasoner.reranking.merging import FLOOR
from reasoner.runtime.arrays import index_within_segments, iterate_groups

# A query's *pool* is its best answers by score. Only those get a probability, which is much slower to compute.
MIN_POOL_SIZE, POOL_FACTOR = 24, 2  # the pool has this multiple of the requested answers
LIST_FACTOR = 2  # the scorer reranks this multiple of the pool
# The pool grows while an answer in its last quarter is likely, and close to the last requested answer.
TAIL_START, MIN_TAIL_PROBABILITY, MIN_TAIL_RATIO = 0.75, 0.05, 0.8


@dataclass(frozen=True, eq=False)
class Predictions(Columns):
    query_index: np.ndarray  # (n,) ascending
    scored: ScoredTriples  # `score` is in the direction of the query


def predict_answers(
    estimator: TripleEstimator, queries: Triples, k: int, include_known: bool, removed: np.ndarray
) -> Predictions:
    """Return `k` answers (0 for all) to each of `queries`, by probability and then by score.

    One component of each query is `QUERY_PLACEHOLDER_ID`. The `removed` entities are never answers.
    """
    parts = [Predictions(np.empty(0, np.int64), ScoredTriples(queries[:0], np.empty(0, np.float32), np.empty(0)))]
    order = np.argsort(queries.relation, kind="stable")
    for role in ROLES:
        for rows in batch_query_rows(order[getattr(queries, role)[order] == QUERY_PLACEHOLDER_ID], estimator.graph):
            if isinstance(estimator.calibration, Format1Calibration):  # such a run keeps its order, by score
                scores = _score_answers(estimator.scorer, estimator.graph, queries[rows], role, include_known, removed)
                best = _estimate_best(estimator, queries[rows], role, scores, k)
            else:
                best = _rank_by_probability(estimator, queries[rows], role, k, include_known, removed)
            parts.append(replace(best, query_index=rows[best.query_index]))
    predictions = Predictions.concatenate(parts)
    return predictions[np.argsort(predictions.query_index, kind="stable")]


def _rank_by_probability(
    estimator: TripleEstimator, queries: Triples, role: str, k: int, include_known: bool, removed: np.ndarray
) -> Predictions:
    parts, rows, pool_size = [], np.arange(len(queries)), max(POOL_FACTOR * k, MIN_POOL_SIZE) if k else 0
    while len(rows):
        scorer = estimator.scorer.widen_candidate_lists(min(LIST_FACTOR * pool_size, MAX_LIST_LENGTH))
        scores = _score_answers(scorer, estimator.graph, queries[rows], role, include_known, removed)
        pools = [
            _estimate_best(estimator, queries[rows], role, part, pool_size, replaces_floor_scores=True)
            for part in _split_off_isolated_answers(estimator, queries[rows], role, scores)
        ]
        best = Predictions.concatenate(pools)
        best = best[np.lexsort((-best.scored.score, -best.scored.probability, best.query_index))]
        best = best[index_within_segments(best.query_index) < k] if k else best
        is_extended = _has_likely_tail(pools[0], best, len(rows), pool_size) & (0 < pool_size < MAX_LIST_LENGTH)
        best = best[~is_extended[best.query_index]]
        parts.append(replace(best, query_index=rows[best.query_index]))
        rows, pool_size = rows[is_extended], GROWTH_FACTOR * pool_size
    return Predictions.concatenate(parts)


def _split_off_isolated_answers(
    estimator: TripleEstimator, queries: Triples, role: str, scores: Tensor
) -> list[Tensor]:
    """Return `scores` and, for a pool of their own, the scores of entities that have the right type but no triple.

    No path leads to those, so their first-stage scores would keep them out of a common pool.
    """
    graph = estimator.graph
    if role == "relation" or graph.degree.all():
        return [scores]
    search, is_isolated = CandidateSearch(graph, estimator.dataset.types), torch.zeros_like(scores, dtype=torch.bool)
    for relation, rows in iterate_groups(queries.relation):
        is_eligible = search.compute_type_mask(2 * relation + (role == "tail")) & (graph.degree == 0)
        is_isolated[rows] = torch.as_tensor(is_eligible, device=scores.device)
    return [scores.masked_fill(is_isolated, -torch.inf), scores.masked_fill(~is_isolated, -torch.inf)]


def _has_likely_tail(pool: Predictions, best: Predictions, query_count: int, pool_size: int) -> np.ndarray:
    """Return (query_count,): whether an answer beyond each full pool may belong among the `best`."""
    cutoff, tail_probability = np.ones(query_count), np.zeros(query_count)
    np.minimum.at(cutoff, best.query_index, best.scored.probability)
    tail = pool[index_within_segments(pool.query_index) >= TAIL_START * pool_size]
    np.maximum.at(tail_probability, tail.query_index, tail.scored.probability)
    is_full = np.bincount(pool.query_index, minlength=query_count) == pool_size
    return is_full & (tail_probability >= np.maximum(MIN_TAIL_RATIO * cutoff, MIN_TAIL_PROBABILITY))


def _score_answers(
    scorer: TripleScorer, graph: Graph, queries: Triples, role: str, include_known: bool, removed: np.ndarray
) -> Tensor:
    """Return (n, candidate_count), with -inf for an excluded answer."""
    scores, known = _score_all_answers(scorer, graph, queries, role)
    if not include_known:
        scores[known] = -torch.inf
    elif scorer.uses_graph:  # a known triple must not be its own evidence
        masked_scores = _score_masked_answers(scorer, graph, _fill_role(queries[known[0]], role, known[1]), role)
        scores[known] = torch.as_tensor(masked_scores).to(scores)
    if role != "relation":
        scores[:, removed] = -torch.inf
    return scores


def _estimate_best(
    estimator: TripleEstimator,
    queries: Triples,
    role: str,
    scores: Tensor,
    count: int,
    replaces_floor_scores: bool = False,
) -> Predictions:
    """Return each query's `count` best answers (0 for all), in descending order of score within the constraints."""
    priority = _apply_constraints(estimator.checker, queries, role, scores) if estimator.dataset.constraints else scores
    row, answer = find_top_k(priority, count or scores.shape[1])
    scored = estimator.estimate_triples(_fill_role(queries[row], role, answer))
    query_score = scores[row, answer].cpu().numpy()
    if replaces_floor_scores:  # an answer outside the candidate list has none but its triple's reranked score
        query_score = np.where((query_score < FLOOR / 2) & (scored.score > FLOOR / 2), scored.score, query_score)
    return Predictions(row, replace(scored, score=query_score))


def _apply_constraints(checker: ConstraintChecker, queries: Triples, role: str, scores: Tensor) -> Tensor:
    """Return `scores`, shifted so that entailed answers are first and those that break a constraint are last."""
    priority, answers = scores.clone(), np.arange(scores.shape[1])
    for row, row_scores in enumerate(priority):
        triples = _fill_role(queries[np.full(len(answers), row)], role, answers)
        direction = np.where(checker.find_violations(triples) > 0, -1, checker.find_entailed(triples))
        finite = row_scores.nan_to_num(neginf=0)
        row_scores += torch.as_tensor(direction).to(scores) * (finite.max() - finite.min() + 1)
    return priority


def _score_all_answers(scorer: TripleScorer, graph: Graph, queries: Triples, role: str) -> tuple[Tensor, Cells]:
    """Return the scores (n, candidate_count), and the cells of the known answers."""
    if role == "relation":
        row, relation = np.divmod(np.arange(len(queries) * graph.n_relations), graph.n_relations)
        is_known = graph.contains_at_time(_fill_role(queries[row], role, relation))
        return scorer.score_pair_relations(graph, queries.head, queries.tail), (row[is_known], relation[is_known])
    batch = (queries.to_edges() if role == "tail" else queries.to_edges().reverse()).to_queries()
    return scorer.score_targets(graph, batch), graph.get_answers_at_time(batch)


def _score_masked_answers(scorer: TripleScorer, graph: Graph, triples: Triples, role: str) -> np.ndarray:
    """Return (n,): the scores of known answers, each with its own triple masked."""
    if role != "relation":
        return compute_scores(scorer, graph, triples)
    scores = np.empty(len(triples), np.float32)
    for masked_scorer, rows in scorer.split_by_masking(graph, triples):
        for row in rows:
            triple = triples[[row]]
            by_relation = masked_scorer.score_pair_relations(graph.exclude_triples(triple), triple.head, triple.tail)
            scores[row] = float(by_relation[0, triple.relation[0]])
    return scores


def _fill_role(queries: Triples, role: str, answers: np.ndarray) -> Triples:
    return replace(queries, **{role: answers})
