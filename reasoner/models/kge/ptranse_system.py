"""Trains PTransE: counts its patterns, adds a path loss, and chooses the reward and cost on validation."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from reasoner.evaluation.ranks import compute_filtered_ranks, rank_within_lists
from reasoner.graph.triples import Edges, combine_with_relations
from reasoner.models.kge.ptranse import (
    ENTITY_COEFFICIENTS,
    RELATION_COEFFICIENTS,
    PTransE,
    combine_terms,
    compute_pattern_confidence,
)
from reasoner.models.kge.system import EmbeddingBatch, EmbeddingSystem
from reasoner.paths.pattern_statistics import compute_pattern_statistics
from reasoner.reranking.merging import select_candidates
from reasoner.runtime.arrays import split_into_batches
from reasoner.training.budget import Budget
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.mining_cache import load_or_compute
from reasoner.training.system import Stage

# The grid, in search order. Ties go to the earliest, so the first values apply if there is no validation split.
REWARDS = (64.0, 0.0, 4.0, 8.0, 16.0, 32.0, 128.0, 256.0, 512.0, 2048.0, 8192.0)
COSTS = (0.25, 1.0, 0.0625)
SEARCH_TRIPLE_COUNT, SEARCH_BATCH_SIZE = 500, 64


class PTransESystem(EmbeddingSystem[PTransE]):
    _cumulative_weight: np.ndarray  # (rule_count,) of the rules, for an average training edge

    def stages(self, data: GraphDataModule, budget: Budget) -> Iterator[Stage]:
        scorer, min_reliability = self.scorer, self.scorer.config.min_reliability
        edges = Edges.concatenate(scorer.get_directions(data.graph.triples.to_edges()))

        def count_patterns() -> dict[str, np.ndarray]:
            statistics, reliability = compute_pattern_statistics(data.graph, edges, scorer.pcra, min_reliability)
            return statistics._asdict() | {"reliability": reliability}

        key = scorer.pcra, min_reliability
        scorer.mined = load_or_compute(data.checkpoint_directory, data.graph, key, count_patterns)
        statistics, reliability = scorer.statistics, scorer.mined.pop("reliability")
        # Leave out the training pair itself, or a pattern that occurs once would have confidence 1.
        weight = reliability * compute_pattern_confidence(statistics.support - 1, statistics.body_support - 1)
        self._cumulative_weight = np.cumsum(weight) / len(edges)
        yield from super().stages(data, budget)
        if scorer.config.predict_with_paths:
            scorer.mined[ENTITY_COEFFICIENTS], scorer.mined[RELATION_COEFFICIENTS] = self._search_coefficients(data)

    def training_step(self, batch: EmbeddingBatch) -> Tensor:
        """Add the weighted margin loss of the paths, estimated from a sample in proportion to their weights."""
        loss, scorer, relation_count = super().training_step(batch), self.scorer, self.scorer.sizes.relations
        if not self._cumulative_weight.any() or relation_count == 1:
            return loss
        total, draws = self._cumulative_weight[-1], torch.rand(len(batch.triples), dtype=torch.float64).numpy()
        rule, statistics = np.searchsorted(self._cumulative_weight, total * draws), scorer.statistics
        path, head = scorer.compose_patterns(statistics.pattern[rule]), self.tensor(statistics.head[rule])
        other = (head + 2 * torch.randint_like(head, 1, relation_count)) % (2 * relation_count)
        positive, negative = (scorer.compute_norms(path - scorer.get_translations(each)) for each in (head, other))
        return (
            loss + scorer.config.path_weight * total * F.relu(scorer.config.path_margin + (positive - negative)).mean()
        )

    @torch.no_grad()
    def _search_coefficients(self, data: GraphDataModule) -> np.ndarray:
        """Return (2, 2): the reward and cost with the best validation MRR for entity queries, and for relation ones."""
        scorer, config, graph = self.scorer, self.scorer.config, data.graph
        rewards, costs = (
            REWARDS if config.reward is None else [config.reward],
            COSTS if config.cost is None else [config.cost],
        )
        grid = np.array(list(product(rewards, costs)), float)
        reciprocal_sums = np.zeros((len(grid), 2))
        sample = data.sample_validation_triples(SEARCH_TRIPLE_COUNT if len(grid) > 1 else 0)
        for triples in split_into_batches(sample, SEARCH_BATCH_SIZE):
            edges = triples.to_bidirectional_edges()
            entity_scores = scorer.score_targets(graph, edges.to_queries())
            lists = select_candidates(graph, edges.to_queries(), entity_scores, config.rerank, scorer.sizes.entities)
            entity_scores = entity_scores[lists.query_index, lists.candidate]
            entity_terms = scorer.compute_triple_terms(graph, lists.edges.to_triples())
            labels = lists.candidate == edges.target[lists.query_index], data.filter_graph.contains(lists.edges)
            relation_scores = scorer.score_pair_relations(graph, triples.head, triples.tail)
            relation_terms = scorer.compute_relation_terms(graph, triples.head, triples.tail)
            is_known = data.filter_graph.contains(combine_with_relations(triples.head, triples.tail, graph.n_relations))
            known = np.divmod(np.flatnonzero(is_known), graph.n_relations)
            for index, coefficients in enumerate(grid):
                scores = entity_scores + combine_terms(entity_terms, coefficients)
                reciprocal_sums[index, 0] += float((1 / rank_within_lists(scores, lists.query_index, *labels)).sum())
                scores = relation_scores + combine_terms(relation_terms, coefficients)
                reciprocal_sums[index, 1] += float((1 / compute_filtered_ranks(scores, triples.relation, known)).sum())
        return grid[reciprocal_sums.argmax(axis=0)]
