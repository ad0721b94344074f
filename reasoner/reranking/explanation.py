"""The evidence of a path model for given triples: their paths, score contributions and observations."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch

from reasoner.evaluation.scorer import Evidence, Observation, Path
from reasoner.features.base import CandidatePairs, ObservingSource
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Edges, QueryBatch, Triples
from reasoner.nn.batch import move_tensors
from reasoner.nn.parallel import map_batches
from reasoner.paths.collection import CONSTANT_RULE
from reasoner.paths.constant_rule_counts import count_constant_rules
from reasoner.paths.rules import RuleTrie
from reasoner.paths.sampler import Paths
from reasoner.reranking.batch_builder import BuiltBatch, RerankerBatchBuilder, ScoredQueries
from reasoner.reranking.path_effects import measure_effects

if TYPE_CHECKING:
    from reasoner.reranking.scorer import RerankingScorer, TripleBatch


def explain_triples(
    scorer: RerankingScorer, graph: Graph, triples: Triples, is_detailed: bool = False
) -> list[Evidence]:
    """Return each triple's evidence. `is_detailed` adds effects, links, observations and exact constant rule counts."""
    evidence, builder = [Evidence([]) for _ in range(len(triples))], scorer.create_batch_builder(graph)

    def explain_batch(batch: TripleBatch) -> None:
        scored = builder.score_queries(batch.pairs.lists.queries)
        built = builder.build_batch([(scored, batch.pairs)])
        if not built.is_included.any():
            return
        pairs = batch.pairs[built.is_included]
        explained = _explain_pairs(scorer, graph, built, pairs.lists.edges, is_detailed)
        if is_detailed:
            observations = _collect_observations(builder, scored, pairs, [item.parts for item in explained])
            explained = [replace(item, observations=each) for item, each in zip(explained, observations, strict=True)]
        by_pair = dict(zip(np.flatnonzero(built.is_included), explained, strict=True))
        for row, pair in zip(batch.triple_index, batch.pair_index, strict=True):
            evidence[row] = by_pair.get(pair, evidence[row])

    map_batches(explain_batch, list(scorer.batch_triples(graph, triples)))
    return evidence


def _explain_pairs(
    scorer: RerankingScorer, graph: Graph, built: BuiltBatch, edges: Edges, is_detailed: bool
) -> list[Evidence]:
    """Return the evidence of the pairs of `built`, which propose `edges`."""
    batch, paths = move_tensors(built.batch, scorer.device), built.paths
    scores, attention = scorer.network(batch)
    parts = {name: values.tolist() for name, values in scorer.attribute_scores(batch).items()}
    evidence = [
        Evidence([], {name: values[pair] for name, values in parts.items()}, score)
        for pair, score in enumerate(scores.tolist())
    ]
    path_count, counts = len(paths.pair_index), _get_rule_counts(scorer.rules.trie, paths)
    is_constant, path_effects = paths.rule_index == CONSTANT_RULE, [None] * path_count
    if is_detailed:
        counts[:, is_constant] = _count_constant_paths(graph, paths, np.flatnonzero(is_constant), edges)
        effects, links = measure_effects(scorer.network, built.batch, paths, scores.cpu().numpy())
        path_effects = effects[:path_count].tolist()
        for pair, relation, item in zip(*links, strict=True):
            edge = np.array([[edges.source[pair], relation, edges.target[pair]]])
            evidence[pair].links.append(Path(edge, 0.0, effect=float(effects[item])))
    attention, walks = torch.atleast_2d(attention), _build_walks(paths, edges.source)
    weights, hop_weights = attention.mean(0).tolist(), map(tuple, attention.T.tolist())
    columns = walks, weights, *counts.tolist(), is_constant.tolist(), hop_weights, path_effects
    for pair, path in zip(paths.pair_index.tolist(), map(Path, *columns, strict=True), strict=True):
        evidence[pair].paths.append(path)
    for item in evidence:
        item.paths.sort(key=lambda path: -path.weight)
    return evidence


def _build_walks(paths: Paths, sources: np.ndarray) -> list[np.ndarray]:
    """Return the `Path.edges` of each path, given the source (pair_count,) of each pair."""
    body, targets = paths.body, paths.entities
    hops = np.stack([np.column_stack([sources[paths.pair_index], targets[:, :-1]]), body, targets], axis=2)
    return [walk[:length] for walk, length in zip(hops, (body >= 0).sum(axis=1).tolist(), strict=True)]


def _get_rule_counts(trie: RuleTrie, paths: Paths) -> np.ndarray:
    """Return (2, path_count): support and body support. A mined rule has those that `export` lists, of all folds."""
    counts, is_mined = np.stack([paths.support, paths.body_support]), paths.rule_index != CONSTANT_RULE
    counts[:, is_mined] = trie.support[paths.rule_index[is_mined]], trie.body_support[paths.rule_index[is_mined]]
    return counts.astype(np.int64)


def _count_constant_paths(graph: Graph, paths: Paths, rows: np.ndarray, edges: Edges) -> tuple[np.ndarray, np.ndarray]:
    body = QueryBatch(paths.entities[rows, 0], paths.body[rows, 0] ^ 1)
    return count_constant_rules(graph, body, edges[paths.pair_index[rows]].reverse().to_queries())


def _collect_observations(
    builder: RerankerBatchBuilder, scored: ScoredQueries, pairs: CandidatePairs, parts: list[dict[str, float]]
) -> list[list[Observation]]:
    """Return each pair's observations from the sources whose part is positive, in descending order of that part."""
    observations: list[list[Observation]] = [[] for _ in parts]
    for selected, scores in zip(builder.sources, scored.source_scores, strict=True):
        source = selected.source
        if selected.is_enabled and isinstance(source, ObservingSource):
            rows = np.flatnonzero([pair_parts.get(source.name, 0) > 0 for pair_parts in parts])
            for row, described in zip(
                rows, source.describe_pairs(scores, pairs[rows]) if len(rows) else [], strict=True
            ):
                observations[row] += described
    for pair_observations, pair_parts in zip(observations, parts, strict=True):
        pair_observations.sort(key=lambda observation: -pair_parts.get(observation.source, 0))
    return observations
