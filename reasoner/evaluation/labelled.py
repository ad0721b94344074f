"""The `tasks` and `regions` protocols: average precision over triples that are labelled true or false."""

import math
from typing import Any

import numpy as np

from reasoner.evaluation.ranks import compute_average_precisions, require_finite
from reasoner.evaluation.scorer import TripleScorer
from reasoner.evaluation.split import Split
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset, LabelledTriples
from reasoner.graph.triples import Triples
from reasoner.runtime.arrays import split_evenly
from reasoner.runtime.distributed import get_world_size, map_in_processes

MAX_BATCH_SIZE = 50_000


def score_distinct_triples(scorer: TripleScorer, graph: Graph, triples: Triples) -> np.ndarray:
    """Return (n,), ignoring time. Each distinct triple is scored once, in a batch sorted by relation and head."""
    keys = np.column_stack([triples.relation, triples.head, triples.tail])
    distinct, index = np.unique(keys, axis=0, return_inverse=True)
    relation, head, tail = distinct.T
    batch_size = min(MAX_BATCH_SIZE, math.ceil(len(distinct) / get_world_size()))

    def score_batch(batch: Triples) -> np.ndarray:
        return require_finite(scorer.score_triples(graph, batch)).cpu().double().numpy()

    return np.concatenate(map_in_processes(score_batch, split_evenly(Triples(head, relation, tail), batch_size)))[index]


def compute_task_metrics(scorer: TripleScorer, dataset: Dataset, tasks: LabelledTriples) -> dict[str, Any]:
    """Return each task's average precision, averaged over its heads, and the mean over tasks."""
    train, held_out = Triples.from_array(dataset.train), dataset.get_triples("valid", "test", "withheld")
    by_task = {}
    for relation in np.unique(tasks.triples.relation[tasks.is_true]):
        rows = tasks.triples.relation == relation
        triples, is_true = tasks.triples[rows], tasks.is_true[rows]
        published_graph = dataset.build_graph(train, held_out[held_out.relation != relation].with_interval(None))
        metrics = {}
        for name, graph in ("map", published_graph), ("map_strict", dataset.train_graph):
            scores = score_distinct_triples(scorer, graph, triples)
            metrics[name] = float(compute_average_precisions(triples.head, scores, is_true).mean())
        by_task[dataset.relations[relation]] = metrics
    means = {name: float(np.mean([task[name] for task in by_task.values()])) for name in ("map", "map_strict")}
    return {**means, "by_task": by_task}


def compute_region_metrics(scorer: TripleScorer, split: Split, regions: np.ndarray) -> dict[str, float]:
    """Return the area under the precision-recall curve of all held-out heads, each paired with every region."""
    queries, _ = split.triples.with_interval(None).to_edges().to_queries().deduplicate()
    repeated = queries[np.arange(len(queries)).repeat(len(regions))]
    triples = repeated.to_edges(np.tile(regions, len(queries))).to_triples()
    scores, is_true = score_distinct_triples(scorer, split.graph, triples), split.filter_graph.contains(triples)
    return {"auc_pr": float(compute_average_precisions(np.zeros(len(triples), np.int64), scores, is_true).sum())}
