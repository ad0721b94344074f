"""The `entity` and `relation` protocols: each held-out answer is ranked among all candidates."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from reasoner.evaluation.metrics import compute_rank_metrics
from reasoner.evaluation.ranks import Cells, CompetitorCounts, compute_expected_precisions, count_competitors
from reasoner.evaluation.scorer import TripleScorer, compute_queries_per_call
from reasoner.evaluation.split import Split
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Columns, QueryBatch
from reasoner.runtime.arrays import find_matches, iterate_groups
from reasoner.runtime.distributed import get_world_size, map_in_processes
from reasoner.runtime.progress import track_progress

RELATION_SCORES_PER_CALL = 250_000  # low, since a model may score each as a separate triple
MAX_BATCH_SIZE = 8192
MANY_ANSWERS = 1.5  # the mean answer count from which one side of a relation is "N"
CATEGORIES = ("1-1", "1-N", "N-1", "N-N")


@dataclass(frozen=True, eq=False)
class RankedAnswers(Columns):
    query_index: np.ndarray  # (answer_count,)
    score: np.ndarray
    higher: np.ndarray  # competitors with a higher score
    tied: np.ndarray

    def compute_metrics(self) -> dict[str, Any]:
        """The rows must include all the held-out answers of their queries."""
        ranks = CompetitorCounts(torch.from_numpy(self.higher), torch.from_numpy(self.tied)).compute_ranks()
        precisions = compute_expected_precisions(self.query_index, self.score, self.higher, self.tied)
        return {**compute_rank_metrics(ranks), "map": float(precisions.mean())}


def compute_entity_metrics(scorer: TripleScorer, split: Split, breakdown: bool = True) -> dict[str, Any]:
    """Rank (h, r, ?) and (?, r, t). `breakdown` adds the metrics by side, by category and by relation."""
    edges = split.triples.to_bidirectional_edges()

    def score_queries(queries: QueryBatch) -> Tensor:
        scores = scorer.score_targets(split.graph, queries)
        if split.first_entity or split.types:
            for relation, rows in iterate_groups(queries.directed_relation):
                is_excluded = torch.as_tensor(~split.get_candidate_mask(relation), device=scores.device)
                scores[rows[0] : rows[-1] + 1].masked_fill_(is_excluded, torch.finfo(scores.dtype).min)
        return scores

    batch_size, get_known = compute_queries_per_call(split.graph), split.filter_graph.get_answers_at_time
    ranked = _rank_answers(edges.to_queries(), edges.target, score_queries, get_known, batch_size)
    if not breakdown:
        return ranked.compute_metrics()

    def compute_by_group(group: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
        return {names[index]: ranked[rows].compute_metrics() for index, rows in iterate_groups(group)}

    relation = edges.directed_relation >> 1
    return {
        **ranked.compute_metrics(),
        "by_side": compute_by_group(edges.directed_relation & 1, ("tail", "head")),
        "by_category": compute_by_group(classify_relations(split.filter_graph)[relation], CATEGORIES),
        "by_relation": compute_by_group(relation, split.relation_names),
    }


def compute_relation_metrics(scorer: TripleScorer, split: Split) -> dict[str, Any]:
    """Rank (h, ?, t)."""
    known, entity_count, triples = split.filter_graph.triples, split.filter_graph.n_entities, split.triples
    known = known[np.argsort(known.head * entity_count + known.tail)]
    known_keys = known.head * entity_count + known.tail

    def get_known(queries: QueryBatch) -> Cells:
        row, index = find_matches(known_keys, queries.source * entity_count + queries.target)
        return row, known.relation[index]

    def score_queries(queries: QueryBatch) -> Tensor:
        assert queries.target is not None
        return scorer.score_pair_relations(split.graph, queries.source, queries.target)

    queries = QueryBatch(triples.head, np.zeros_like(triples.head), target=triples.tail)
    batch_size = RELATION_SCORES_PER_CALL // split.graph.n_relations
    return _rank_answers(queries, triples.relation, score_queries, get_known, batch_size).compute_metrics()


def classify_relations(graph: Graph) -> np.ndarray:
    """Return (relation_count,): each relation's index in `CATEGORIES`."""
    groups, count = graph.edge_groups, graph.directed_relation_count
    query_count = np.bincount(groups.directed_relation, minlength=count).clip(min=1)
    mean_answer_count = np.bincount(groups.directed_relation, groups.size, count) / query_count
    has_many_tails, has_many_heads = (mean_answer_count >= MANY_ANSWERS).reshape(-1, 2).T
    return has_many_tails + 2 * has_many_heads


def _rank_answers(
    queries: QueryBatch,
    answer: np.ndarray,
    score_queries: Callable[[QueryBatch], Tensor],
    get_known: Callable[[QueryBatch], Cells],
    batch_size: int,
) -> RankedAnswers:
    """Rank each query's `answer` (n,). Each distinct query is scored once, by one process."""
    distinct, query_index = queries.deduplicate()
    batch_size = min(max(batch_size, 1), MAX_BATCH_SIZE, math.ceil(len(distinct) / get_world_size()))

    def rank_batch(start: int) -> tuple[np.ndarray, RankedAnswers]:
        batch = distinct[start : start + batch_size]
        rows = np.flatnonzero((query_index >= start) & (query_index < start + batch_size))
        cells, scores = (query_index[rows] - start, answer[rows]), score_queries(batch)
        higher, tied = count_competitors(scores, cells, get_known(batch))
        own = scores[cells].cpu().double()
        report_progress(start + len(batch), len(distinct))
        return rows, RankedAnswers(query_index[rows], own.numpy(), higher.numpy(), tied.numpy())

    with track_progress("Ranking queries") as report_progress:
        rows, ranked = zip(*map_in_processes(rank_batch, range(0, len(distinct), batch_size)), strict=True)
    return RankedAnswers.concatenate(ranked)[np.argsort(np.concatenate(rows))]
