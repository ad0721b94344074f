"""Training and validation examples of a reranker. A training triple is masked in its own queries."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from reasoner.config.models import NegativesConfig
from reasoner.features.base import CandidatePairs
from reasoner.graph.csr import Graph
from reasoner.graph.intervals import UNBOUNDED
from reasoner.graph.triples import Edges, get_intervals
from reasoner.nn.batch import PairBatch
from reasoner.paths.masking import build_masked_queries
from reasoner.reranking.batch_builder import RerankerBatchBuilder, ScoredQueries

UNDATED_FRACTION = 0.15  # of dated training queries drop their interval, as a user's query may


class Examples(NamedTuple):
    """The candidates of `query_count` queries, each with at most one positive."""

    batch: PairBatch
    query_index: Tensor  # (pair_count,) ascending
    is_positive: Tensor  # (pair_count,)
    log_weight: Tensor  # (pair_count,) minus the log of its sampling probability
    query_count: int

    def convert_features(self, dtypes: list[torch.dtype]) -> Examples:
        """Return the examples with the features of each source in its dtype."""
        features = tuple(values.to(dtype) for values, dtype in zip(self.batch.features, dtypes, strict=True))
        return self._replace(batch=self.batch._replace(features=features))


class _LabelledCandidates(NamedTuple):
    scored: ScoredQueries
    answer: np.ndarray  # (query_count,)
    table: np.ndarray  # (query_count, width)
    log_weight: np.ndarray  # (query_count, width)


def build_training_examples(
    builder: RerankerBatchBuilder, edges: Edges, negatives: NegativesConfig, rng: np.random.Generator
) -> Examples:
    """Return an entity query for each of the known `edges`, and a relation query for each forward one."""
    if builder.uses_time:
        is_undated = rng.random((len(edges), 1)) < UNDATED_FRACTION
        edges = edges.with_interval(np.where(is_undated, UNBOUNDED, get_intervals(edges)))
    groups = [_sample_entity_candidates(builder, edges, negatives, rng)]
    forward = edges[edges.directed_relation % 2 == 0].with_interval(UNBOUNDED if builder.uses_time else None)
    if negatives.relations and len(forward):
        queries, relation = build_masked_queries(builder.graph, forward), forward.directed_relation // 2
        scored = builder.score_queries(replace(queries, directed_relation=0 * relation, target=forward.target))
        _, table = builder.generate_relation_candidates(scored)
        sample = subsample_negatives(table, relation, negatives.relations, 0, 1, rng)
        groups.append(_LabelledCandidates(scored, relation, *sample))
    return _build_examples(builder, groups, builder.graph)


def build_validation_examples(builder: RerankerBatchBuilder, edges: Edges, filter_graph: Graph) -> Examples:
    """Return the whole candidate list of each edge's query, without the other answers in `filter_graph`."""
    scored = builder.score_queries(edges.to_queries())
    table = builder.generate_entity_candidates(scored)
    group = _LabelledCandidates(scored, edges.target, table, np.zeros(table.shape, np.float32))
    return _build_examples(builder, [group], filter_graph)


def subsample_negatives(
    table: np.ndarray, answer: np.ndarray, rate: float, uniform_count: int, id_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sample negatives from a candidate table (n, width), and uniformly from all `id_count` ids.

    Rank k is kept with probability `rate` / k, and `uniform_count` samples represent the ids outside the table. Return
    the candidates, padded with -1 and with the answer in column 0, and minus the log of their sampling probabilities.
    Adding that to the scores in the loss corrects for the sampling.
    """
    probability = np.minimum(rate / np.arange(1, table.shape[1] + 1), 1)
    uniform_log_weight = np.log(max(id_count / max(uniform_count, 1), 1))
    uniform = np.sort(rng.integers(id_count, size=(len(table), uniform_count)), axis=1)
    is_listed = (uniform[:, :, None] == np.column_stack([table, answer])[:, None]).any(axis=2)
    uniform[is_listed | (np.diff(uniform, prepend=-1) == 0)] = -1
    is_answer = table == answer[:, None]
    kept = np.where((rng.random(table.shape) < probability) & ~is_answer, table, -1)
    by_column = np.concatenate([[uniform_log_weight], -np.log(probability), np.full(uniform_count, uniform_log_weight)])
    log_weight = np.tile(by_column, (len(table), 1))
    row, column = np.nonzero(is_answer)
    log_weight[row, 0] = -np.log(probability[column])
    return np.column_stack([answer, kept, uniform]), log_weight.astype(np.float32)


def _sample_entity_candidates(
    builder: RerankerBatchBuilder, edges: Edges, negatives: NegativesConfig, rng: np.random.Generator
) -> _LabelledCandidates:
    scored, answer = builder.score_queries(build_masked_queries(builder.graph, edges)), edges.target
    entity_count = builder.graph.n_entities
    if negatives.shortlisted:
        table = builder.generate_entity_candidates(scored)
        sample = subsample_negatives(table, answer, negatives.shortlisted, negatives.uniform, entity_count, rng)
        return _LabelledCandidates(scored, answer, *sample)
    if builder.includes_pathless:
        empty_table = np.empty((len(edges), 0), np.int64)
        table, _ = subsample_negatives(empty_table, answer, 0, negatives.uniform, entity_count, rng)
    else:  # nearly all other entities have no path, and would be dropped
        reached = builder.generate_rule_candidates(scored.queries, entity_count)
        reached[reached == answer[:, None]] = -1
        order = np.argsort(rng.random(reached.shape) + (reached < 0), axis=1)
        table = np.column_stack([answer, np.take_along_axis(reached, order[:, : negatives.uniform], 1)])
    return _LabelledCandidates(scored, answer, table, np.zeros(table.shape, np.float32))  # no sampling correction


def _build_examples(builder: RerankerBatchBuilder, groups: list[_LabelledCandidates], filter_graph: Graph) -> Examples:
    requests, labels, query_count = [], [], 0
    for scored, answer, table, log_weight in groups:
        pairs = CandidatePairs.from_table(scored.queries, table)
        is_positive = pairs.answer == answer[pairs.query_index]
        is_kept = is_positive | ~filter_graph.contains_at_time(pairs.lists.edges)
        requests.append((scored, pairs[is_kept]))
        labels.append(
            [column[is_kept] for column in (query_count + pairs.query_index, is_positive, log_weight[table >= 0])]
        )
        query_count += len(answer)
    batch, _, is_included = builder.build_batch(requests)
    query_index, is_positive, log_weight = (np.concatenate(column)[is_included] for column in zip(*labels, strict=True))
    index_tensor, label_tensor, weight_tensor = map(torch.from_numpy, (query_index, is_positive, log_weight))
    return Examples(batch, index_tensor, label_tensor, weight_tensor, query_count)
